"""Which checks grade a log, which of its conversations a model reads, and what that will cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from random import Random

from apps.chatlogs.models import ChatLog
from apps.chatlogs.redaction import find_details
from apps.judging.checks import KINDS, Needs, value_text
from apps.judging.log_grading import INSTRUCTIONS, LOG_CHECKS, MOST_TURNS_READ
from apps.judging.log_signs import GROUNDED, NO_NEGATIVE_FEEDBACK, NO_REFUSAL
from apps.judging.registry import JUDGES, StoredJudge
from apps.judging.types import Check
from apps.runs.plans import CannotStart

DEFAULT_SAMPLE = 200
DEFAULT_MAX_SUSPICIOUS = 1000
# The built-in judge's time for one reply, on one core; docs/evidence.md has the method.
_SECONDS = {NO_REFUSAL: 0.14, GROUNDED: 0.28}
_CHARACTERS_PER_TOKEN = 4
_PROMPT_TOKENS, _TOKENS_PER_CHECK, _PASSAGE_TOKENS = 300, 170, 2500
_NEVER_IN_LOGS = (Needs.REFERENCE, Needs.KEY_POINTS, Needs.SYSTEM_PROMPT, Needs.SOURCES, Needs.VOICE)


def default_checks(*, has_documents: bool, has_feedback: bool) -> list[Check]:
    applies = {GROUNDED: has_documents, NO_NEGATIVE_FEEDBACK: has_feedback}
    return [Check(kind) for kind in LOG_CHECKS if applies.get(kind, True)]


def require_possible(checks: Sequence[Check]) -> None:
    """Raises `CannotStart` for a check that could only give an empty or a wrong result."""
    for check in checks:
        kind = KINDS[check.kind]
        if kind.needs in _NEVER_IN_LOGS:
            raise CannotStart(f"“{kind.label}” needs {kind.needs}, which a log lacks. Leave it out.")
        if not kind.asks_judge and find_details(value_text(check)):
            raise CannotStart(
                f"“{kind.label}” looks for an address or a number, but these are replaced by placeholders "
                "before a log is graded. Leave it out."
            )


@dataclass(frozen=True)
class ConversationSelection:
    """Positions of conversations. The same log and numbers always give the same ones."""

    sample: frozenset[int]
    suspicious: frozenset[int]
    read: frozenset[int]  # the sample, and as many other suspicious ones as are allowed

    @classmethod
    def of(
        cls, log: ChatLog, checks: Sequence[Check], sample: int, max_suspicious: int
    ) -> "ConversationSelection":
        random, kinds = Random(log.pk.int), {check.kind for check in checks}
        drawn = frozenset(random.sample(range(log.total), min(sample, log.total)))
        signs = log.conversations.exclude(suspected="").values_list("position", "suspected")
        suspicious = frozenset(position for position, names in signs if kinds.intersection(names.split()))
        others = sorted(suspicious - drawn)
        return cls(drawn, suspicious, drawn.union(random.sample(others, min(max_suspicious, len(others)))))


@dataclass(frozen=True)
class LogPlan:
    conversations: int
    sample: int
    suspicious: int
    read_by_model: int
    seconds: int | None  # with the built-in judge
    tokens: int | None  # with a provider's model
    summary: str


def plan_grading(
    log: ChatLog, checks: Sequence[Check], judge: StoredJudge, sample: int, max_suspicious: int
) -> LogPlan:
    selection, kind = ConversationSelection.of(log, checks, sample, max_suspicious), JUDGES[judge["kind"]]
    asking = [
        c.kind for c in checks if (KINDS[c.kind].asks_judge or c.kind in INSTRUCTIONS) and kind.reads(c.kind)
    ]
    rows = log.conversations.values_list("position", "replies", "characters") if asking else []
    sizes = [(replies, size) for position, replies, size in rows if position in selection.read and replies]
    seconds = tokens = None
    said = [
        f"Code checks all {log.total:,} conversations." if log.total > 1 else "Code checks the conversation."
    ]
    if not asking:
        said.append(f"No model reads {'them' if log.total > 1 else 'it'}.")
        if any(KINDS[check.kind].asks_judge for check in checks):
            said.append("Checks that need one stay undecided, unless code finds a certain failure.")
    else:
        if kind.calls_provider:
            each = _PROMPT_TOKENS + _TOKENS_PER_CHECK * len(asking) + _PASSAGE_TOKENS * (GROUNDED in asking)
            tokens = sum(each + size // _CHARACTERS_PER_TOKEN for _, size in sizes)
            cost = f"about {round(tokens, -3) or tokens:,} tokens"
        else:
            replies = sum(min(count, MOST_TURNS_READ) for count, _ in sizes)
            seconds = ceil(replies * sum(_SECONDS.get(name, 0) for name in asking))
            cost = "under a minute" if seconds < 60 else f"about {ceil(seconds / 60):,} min"
        more = len(selection.read - selection.sample)
        parts = f"a random sample of {len(selection.sample):,}, and {more:,} more that look suspicious"
        which = f"{len(selection.read):,}: {parts}"
        if len(selection.sample) == log.total:
            which = "all of them" if log.total > 1 else "it"
        said.append(f"{judge['label']} reads {which}. Estimate: {cost}.")
        if unread := len(selection.suspicious - selection.read):
            said.append(f"Another {unread:,} look suspicious, but are past the limit of {max_suspicious:,}.")
    read = len(selection.read) if asking else 0
    counts = log.total, len(selection.sample), len(selection.suspicious), read
    return LogPlan(*counts, seconds, tokens, " ".join(said))
