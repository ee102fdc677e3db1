"""Turns what a model wrote into drafts, keeping only those that code can verify."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from apps.judging.text.search import find_quote, says_something
from apps.judging.types import Check
from apps.testsets.cases import CaseData
from apps.testsets.drafting.models import Dropped
from apps.testsets.drafting.plan import PlannedQuestion, QuestionStyle

NEEDS_ANSWER = "needs-answer"
MAX_DRAFT_TURNS = 4
MAX_KEY_POINTS = 6
LONGEST_TEXT = 1500
SHORTEST_QUOTE = 12  # in bytes, so fewer Chinese characters will do; a word or two is found anywhere

_UNANSWERABLE_RUBRIC = "Says that it does not know, or points to someone who does, and makes up no answer."


@dataclass(frozen=True)
class VerifiedDraft:
    case: CaseData
    quote: str = ""
    source: str = ""


def unanswerable(turns: list[str]) -> VerifiedDraft:
    return VerifiedDraft(
        CaseData(
            turns, tags=[QuestionStyle.UNANSWERABLE.value], checks=[Check("rubric", _UNANSWERABLE_RUBRIC)]
        )
    )


def verify_entries(
    entries: list[dict[str, Any]], items: list[PlannedQuestion], description: str
) -> Iterator[VerifiedDraft | Dropped]:
    """Yields one result for each entry. Each item counts once, so drafts cannot pile up on one passage."""
    free = dict(enumerate(items, 1))
    for entry in entries:
        item = free.pop(entry["item"], None)
        yield _verify_entry(entry, item, description) if item else Dropped.MALFORMED


def _verify_entry(entry: dict[str, Any], item: PlannedQuestion, description: str) -> VerifiedDraft | Dropped:
    turns = [turn.strip() for turn in entry["turns"]]
    reference = entry["reference"].strip()
    key_points = [point.strip() for point in entry["key_points"] if says_something(point)][:MAX_KEY_POINTS]
    if not 0 < len(turns) <= MAX_DRAFT_TURNS or not all(map(says_something, turns)):
        return Dropped.MALFORMED
    if max(map(len, [*turns, *key_points, reference, entry["quote"]])) > LONGEST_TEXT:
        return Dropped.MALFORMED
    if item.style == QuestionStyle.UNANSWERABLE:
        return unanswerable(turns)
    if not item.passage and not (description and entry["quote"].strip()):
        return VerifiedDraft(CaseData(turns, tags=[NEEDS_ANSWER]))  # any answer that it gave is a guess
    quote = find_quote(item.passage or description, entry["quote"])
    if len(quote.encode()) < SHORTEST_QUOTE:
        return Dropped.QUOTE
    if not (says_something(reference) and key_points):
        return Dropped.MALFORMED
    case = CaseData(turns, [reference], key_points, contexts=[item.passage] if item.passage else [])
    return VerifiedDraft(case, quote, item.source or "Your description")
