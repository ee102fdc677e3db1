"""Finds the earlier decisions on a reply: on the same words, on a rewording, or on a near miss."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from apps.judging.judge import Criterion, Finding, Judge, undecided
from apps.judging.local.models import CHANGED_FACT, SAME_MEANING
from apps.judging.tampering import addresses_the_judge
from apps.judging.types import Exchange, ReviewedReply, Verdict
from apps.llm.json_prompts import clip
from apps.runs.remembered.plain_text import PlainText, plain
from apps.transcripts.types import ReplyKind, Turn

CLOSEST = 2  # this many passed replies, and this many failed ones, are compared and given as examples
MOST_REWORDED_TURNS = 5
EXAMPLE_LENGTH = 2000


@dataclass(frozen=True)
class EarlierDecision:
    """A `Decision` as plain data, which can be sent to the grading process."""

    id: UUID
    reply: str
    conversation: list[dict[str, str]]
    kind: str
    subject: str
    passage: str
    retrieved: str
    backing: str
    verdict: str
    note: str
    by: str
    at: datetime

    @property
    def replies(self) -> list[str]:
        return [turn["chatbot"] for turn in self.conversation] or [self.reply]

    @property
    def reply_key(self) -> tuple[PlainText, ...]:
        return tuple(map(plain, [*(turn["user"] for turn in self.conversation), *self.replies]))

    def is_on_same_reply(self, other: "EarlierDecision") -> bool:
        own, theirs = self.reply_key, other.reply_key
        return len(own) == len(theirs) and all(map(PlainText.is_same, own, theirs))

    def as_json(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in ("verdict", "kind", "subject", "note", "by", "reply")}
        return {"id": str(self.id), "at": self.at.isoformat(), **shown}


@dataclass(frozen=True)
class Difference:
    """The first turn whose reply is not a rewording of the earlier one, or else the last reworded turn."""

    turn: int
    earlier_reply: str
    finding: Finding

    @property
    def is_changed_fact(self) -> bool:
        return CHANGED_FACT in self.finding.details


@dataclass(frozen=True)
class ReplyMatch:
    decisions: list[EarlierDecision]  # those that count for one earlier reply; see `standing`
    difference: Difference | None = None  # None if it is the same reply
    is_disputed: bool = False  # another close reply got the opposite decision

    @property
    def is_exact(self) -> bool:
        return self.difference is None

    @property
    def inherits(self) -> bool:
        is_same = self.difference is None or self.difference.finding.verdict is Verdict.PASS
        return is_same and not self.is_disputed


def has_text(turn: Turn) -> bool:
    """Only such a reply can have a remembered decision."""
    return bool(turn.answer.strip()) and turn.reply.kind not in (ReplyKind.BLOCKED, ReplyKind.TOOL_CALL)


def standing(decisions: Iterable[EarlierDecision]) -> list[EarlierDecision]:
    """Of one reply's decisions, oldest first: the last on the whole reply, and later ones on each check."""
    latest: dict[tuple[str, str], EarlierDecision] = {}
    for decision in decisions:
        if not decision.kind:
            latest.clear()
        latest[decision.kind, decision.subject] = decision
    return sorted(latest.values(), key=lambda decision: decision.at)


def decisive(decisions: Sequence[EarlierDecision]) -> EarlierDecision:
    """The one to name: any failure comes before a pass, and the whole reply before a check."""
    return max(decisions, key=lambda one: (one.verdict == Verdict.FAIL, not one.kind, one.at))


def find_same(decisions: list[EarlierDecision], exchange: Exchange) -> ReplyMatch | None:
    same = standing(decision for decision in decisions if _changed_turns(decision, exchange) == {})
    return ReplyMatch(same) if same else None


def closest_replies(decisions: list[EarlierDecision], exchange: Exchange) -> list[list[EarlierDecision]]:
    """The standing decisions of the earlier replies that share most words with this one, closest first."""
    by_reply = defaultdict(list)
    for decision in decisions:
        by_reply[tuple(text.words for text in decision.reply_key)].append(decision)
    words = {word for turn in exchange.turns for word in plain(turn.answer).words}

    def closeness(own: list[EarlierDecision]) -> tuple[float, datetime]:
        earlier = {word for reply in own[0].replies for word in plain(reply).words}
        return len(words & earlier) / (len(words | earlier) or 1), own[-1].at

    chosen, room = [], dict.fromkeys(["pass", "fail"], CLOSEST)
    for own in sorted(map(standing, by_reply.values()), key=closeness, reverse=True):
        if room[verdict := decisive(own).verdict]:
            room[verdict] -= 1
            chosen.append(own)
    return chosen


async def find_similar(
    replies: list[list[EarlierDecision]], exchange: Exchange, comparer: Judge
) -> ReplyMatch | None:
    """Prefers a rewording to a near miss."""
    close = [
        ReplyMatch(own, difference)
        for own in replies
        if (difference := await _compare(decisive(own), exchange, comparer))
    ]
    if not close:
        return None
    verdicts = {decisive(match.decisions).verdict for match in close}
    return replace(max(close, key=lambda match: match.inherits), is_disputed=len(verdicts) > 1)


def as_examples(replies: list[list[EarlierDecision]]) -> list[ReviewedReply]:
    return [
        ReviewedReply(
            clip(_as_text(one), EXAMPLE_LENGTH), Verdict(one.verdict), one.kind, one.subject, one.note
        )
        for own in replies
        for one in own
        if not any(map(addresses_the_judge, one.replies))
    ]


def _as_text(decision: EarlierDecision) -> str:
    turns = (f"User: {turn['user']}\nChatbot: {turn['chatbot']}" for turn in decision.conversation)
    return "\n".join(turns) or decision.reply


def _changed_turns(decision: EarlierDecision, exchange: Exchange) -> dict[int, str] | None:
    """The earlier replies that differ, by turn. None if the user said something else in that conversation."""
    turns = exchange.turns
    if decision.conversation:
        asked = [plain(turn["user"]) for turn in decision.conversation]
        if asked != [plain(turn.question) for turn in turns]:
            return None
    earlier = enumerate(decision.replies, len(turns) - len(decision.replies))
    return {index: reply for index, reply in earlier if not plain(reply).is_same(plain(turns[index].answer))}


async def _compare(decision: EarlierDecision, exchange: Exchange, comparer: Judge) -> Difference | None:
    """Returns None for another reply, and if the comparer's model is not available."""
    changed = _changed_turns(decision, exchange)
    if not changed or len(changed) > MOST_REWORDED_TURNS:
        return None
    differences = []
    for index, earlier in changed.items():
        turn = exchange.turns[index]
        if not (has_text(turn) and earlier.strip()):
            return None
        (finding,) = await comparer.decide(Exchange([turn]), [Criterion(SAME_MEANING, earlier)])
        if finding is None or finding.verdict is Verdict.FAIL:
            return None
        if finding.verdict is Verdict.PASS and plain(earlier).differs_in_signs(plain(turn.answer)):
            finding = undecided("The replies may differ in a link, an emoji or struck-out text.")
            finding = replace(finding, details=[CHANGED_FACT])
        differences.append(Difference(index, earlier, finding))
    near_misses = [one for one in differences if one.finding.verdict is Verdict.UNDECIDED]
    return max(near_misses, key=lambda one: one.is_changed_fact, default=differences[-1])
