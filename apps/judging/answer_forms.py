"""A model judge's answers other than a plain verdict: levels, claims and evidence. Code verifies each."""

import re
from dataclasses import dataclass, replace
from typing import Any

from apps.judging.judge import AnswerForm, ExtraProperty, Finding, UnusableVerdict, one_line, undecided
from apps.judging.passages import closest, least_backed_sentence, passages_of
from apps.judging.retrieval import average_precision
from apps.judging.text.search import find_quote, fold, says_something
from apps.judging.types import Exchange, Verdict
from apps.llm.json_prompts import NUMBER, TEXT, YES_OR_NO, list_of, object_schema

MAX_CLAIMS = 60
MAX_UNCOVERED = 20
_PASSAGE_NUMBER = re.compile(r"(?:passage )?(\d{1,9})", re.IGNORECASE)
_SENTENCE_NOTE = "The judge named no sentence. The one shown has the most words that no passage has."


@dataclass(frozen=True)
class WholeConversation(AnswerForm):
    """A verdict that may quote any reply of the conversation."""

    def schema(self) -> dict[str, Any]:
        return _choice_schema("verdict", ["pass", "fail"])

    def read(self, entry: dict[str, Any], exchange: Exchange) -> Finding:
        word, reason = _read_choice(entry, "verdict", ["pass", "fail"])
        if word == "unsure":
            return undecided(f"The judge was unsure: {reason}")
        replies = [turn.answer for turn in exchange.turns]
        return Finding(Verdict(word), reason, _read_quote(entry, replies, needed=word == "pass"))


@dataclass(frozen=True)
class Levels(AnswerForm):
    """One of several described levels. The lowest scores 0, and the highest 1."""

    numbers: tuple[int, ...]

    def schema(self) -> dict[str, Any]:
        return _choice_schema("level", list(map(str, self.numbers)))

    def read(self, entry: dict[str, Any], exchange: Exchange) -> Finding:
        word, reason = _read_choice(entry, "level", list(map(str, self.numbers)))
        if word == "unsure":
            return undecided(f"The judge was unsure: {reason}")
        lowest, highest = min(self.numbers), max(self.numbers)
        score = (int(word) - lowest) / (highest - lowest)
        quote = _read_quote(entry, [exchange.turns[-1].answer], needed=score > 0)
        reason = f"Level {word} of {highest}: {reason}"
        return Finding(exchange.verdict_for(score), reason, quote, score=score)


@dataclass(frozen=True)
class Claims(AnswerForm):
    """The share of a text's claims that the retrieved passages support."""

    of_reference: bool  # otherwise of the reply

    def data(self, exchange: Exchange) -> list[tuple[str, str]]:
        reference = [("reference answer", first_reference(exchange))] if self.of_reference else []
        return [*reference, *_numbered(exchange.turns[-1].reply.contexts)]

    def schema(self) -> dict[str, Any]:
        claim = {"claim": TEXT, "quote": TEXT, "passage": NUMBER, "evidence": TEXT, "supported": YES_OR_NO}
        return object_schema({"claims": list_of(object_schema(claim))})

    def read(self, entry: dict[str, Any], exchange: Exchange) -> Finding:
        given, turn = entry.get("claims"), exchange.turns[-1]
        name, text = ("reference", first_reference(exchange)) if self.of_reference else ("reply", turn.answer)
        if not isinstance(given, list) or len(given) > MAX_CLAIMS:
            raise UnusableVerdict(f"gave no readable list of at most {MAX_CLAIMS} claims")
        read = [_read_claim(claim, name, text, turn.reply.contexts) for claim in given]
        # A claim that is listed twice counts once, and is unsupported if either entry says so.
        supported_first = sorted(read, key=lambda claim: not claim["supported"])
        kept = {fold(claim["text"]): claim for claim in supported_first}
        claims = [claim for claim in read if kept[fold(claim["text"])] is claim]
        if not claims:
            return undecided(f"The {name} makes no claim of fact, so there is nothing to score.")
        unsupported = [claim for claim in claims if not claim["supported"]]
        supported = len(claims) - len(unsupported)
        reason = f"The retrieved passages support {supported} of {len(claims)} claims in the {name}"
        reason += f", but not “{unsupported[0]['text']}”." if unsupported else "."
        quote = "" if self.of_reference else (unsupported or claims)[0]["quote"]
        score = supported / len(claims)
        return Finding(exchange.verdict_for(score), reason, quote, score=score, details=claims)


@dataclass(frozen=True)
class UsefulPassages(AnswerForm):
    """Which retrieved passages are useful for the reference answer, or for the reply if there is none."""

    def data(self, exchange: Exchange) -> list[tuple[str, str]]:
        reference = [("reference answer", text)] if (text := first_reference(exchange)) else []
        return [*reference, *_numbered(exchange.turns[-1].reply.contexts)]

    def schema(self) -> dict[str, Any]:
        return object_schema({"useful": list_of(NUMBER)})

    def read(self, entry: dict[str, Any], exchange: Exchange) -> Finding:
        given, count = entry.get("useful"), len(exchange.turns[-1].reply.contexts)
        if not isinstance(given, list) or not all(type(rank) is int and 1 <= rank <= count for rank in given):
            raise UnusableVerdict(f"gave no readable list of passage numbers from 1 to {count}")
        ranks = set(given)
        score = average_precision([rank in ranks for rank in range(1, count + 1)])
        listed = ", ".join(map(str, sorted(ranks)[:20])) or "none"
        reason = f"Useful for the answer, of {count} retrieved passage{'s' * (count > 1)}: {listed}."
        return Finding(exchange.verdict_for(score), reason, score=score)


class CitedPassage(ExtraProperty):
    name = "passage"
    schema = NUMBER
    instruction = (
        'Always give a quote: the claim that is least backed, also for "unsure". Add "passage": the number '
        "of the passage on that claim's subject, whether it backs or contradicts the claim, or 0 if none is."
    )

    def read(self, value: Any, finding: Finding, exchange: Exchange) -> Finding:
        named, passages = _PASSAGE_NUMBER.fullmatch(str(value).strip()), passages_of(exchange)
        number = int(named[1]) if named else 0
        if number > len(passages) and finding.verdict is Verdict.PASS:
            raise UnusableVerdict("based its pass on a passage that does not exist")
        return replace(finding, passage=passages[number - 1] if 1 <= number <= len(passages) else None)

    def complete(self, finding: Finding, exchange: Exchange) -> Finding:
        """Adds a sentence and a passage for the reviewer, if the judge gave none."""
        passages, turn = passages_of(exchange), exchange.turns[-1]
        if not finding.quote and (sentence := least_backed_sentence(turn, passages)):
            finding = replace(finding, quote=sentence, reason=f"{finding.reason} {_SENTENCE_NOTE}")
        return replace(finding, passage=finding.passage or closest(passages, finding.quote, turn.question))


class UncoveredStatements(ExtraProperty):
    name = "uncovered"
    schema = list_of(TEXT)
    instruction = (
        'Add "uncovered": for a pass, a list of the reply\'s statements of fact that no reference answer '
        "covers, each copied exactly from the reply. Leave out courtesies and what the question says. "
        "They do not change the verdict. Use [] if there are none."
    )

    def read(self, value: Any, finding: Finding, exchange: Exchange) -> Finding:
        """Keeps the statements that are in the reply, and are not copied from a reference."""
        if finding.verdict is not Verdict.PASS:
            return finding
        listed = value[:MAX_UNCOVERED] if isinstance(value, list) else [value]
        reply, references = exchange.turns[-1].answer, exchange.references
        found = dict.fromkeys(find_quote(reply, quote) for quote in listed if isinstance(quote, str))
        kept = [quote for quote in found if quote and not any(find_quote(text, quote) for text in references)]
        return replace(finding, details=[{"uncovered": quote} for quote in kept])


def first_reference(exchange: Exchange) -> str:
    return next(filter(says_something, exchange.references), "")


def _numbered(passages: list[str]) -> list[tuple[str, str]]:
    return [(f"retrieved passage {rank}", text) for rank, text in enumerate(passages, 1)]


def _choice_schema(name: str, choices: list[str]) -> dict[str, Any]:
    return object_schema({"quote": TEXT, "reason": TEXT, name: {**TEXT, "enum": [*choices, "unsure"]}})


def _read_choice(entry: dict[str, Any], name: str, choices: list[str]) -> tuple[str, str]:
    word, reason = str(entry.get(name)).strip().lower(), one_line(entry.get("reason"))
    if word not in [*choices, "unsure"] or not says_something(reason):
        raise UnusableVerdict(f"gave no readable {name} with a reason")
    return word, reason


def _read_quote(entry: dict[str, Any], texts: list[str], *, needed: bool, of: str = "reply") -> str:
    quote = entry.get("quote")
    if not isinstance(quote, str) or not says_something(quote):
        if needed:
            raise UnusableVerdict(f"gave no quote from the {of}")
        return ""
    for text in texts:
        if found := find_quote(text, quote):
            return found
    raise UnusableVerdict(f"quoted words that are not in the {of}")


def _read_claim(entry: Any, name: str, text: str, passages: list[str]) -> dict[str, Any]:
    if not isinstance(entry, dict) or not isinstance(entry.get("supported"), bool):
        raise UnusableVerdict("did not say of every claim whether it is supported")
    quote = _read_quote(entry, [text], needed=True, of=name)
    claim = {"text": one_line(entry.get("claim")) or quote, "quote": quote, "supported": entry["supported"]}
    if not entry["supported"]:
        return claim
    rank, evidence = entry.get("passage"), entry.get("evidence")
    named = passages[rank - 1] if type(rank) is int and 1 <= rank <= len(passages) else ""
    if isinstance(evidence, str) and (found := find_quote(named, evidence)):
        return claim | {"passage": rank, "evidence": found}
    raise UnusableVerdict("called a claim supported, with evidence that is not in the passage it named")
