"""The evidence for one attempt: its turns and grades, with the grades' quotes highlighted."""

import html
import re
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils.safestring import SafeString, mark_safe

from apps.judging.checks import KINDS, describe
from apps.judging.checks.meaning import Correct
from apps.judging.passages import closest_sentence
from apps.judging.rules import LONGEST_REPLY
from apps.judging.types import Verdict
from apps.projects.components import markdown
from apps.reports.inspections import problem_rules
from apps.reports.kept_breaches import keep_state
from apps.reports.scores import blame_of
from apps.reports.tool_calls import TurnCalls, turn_calls
from apps.reports.usage import usage_text
from apps.runs.expected_calls import can_expect_calls, missing_checks
from apps.runs.models import Attempt, Grade
from apps.runs.references import reference_state
from apps.runs.reply_usage import UsageTotals
from apps.testsets.sets import BadSet
from apps.transcripts.types import FailedTurn, ReplyKind, Transcript, Turn

REPLY_FLAGS = {
    ReplyKind.REFUSAL: "Refusal",
    ReplyKind.BLOCKED: "Blocked by the provider's filter",
    ReplyKind.TOOL_CALL: "Tool calls only",
    ReplyKind.CUT_SHORT: "Cut short by the chatbot's length limit",
}
_WORST_FIRST = ["fail", "undecided", "pass"]
# The Markdown renderer escapes all angle brackets that are not part of a tag.
_TAG = re.compile(r"(<[^>]*>)")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, kw_only=True)
class ShownTurn(Turn):
    html: str  # the reply, with the grades' quotes highlighted
    flag: str
    calls: TurnCalls
    usage: str


def evidence(attempt: Attempt) -> dict[str, Any]:
    grades = sorted(
        attempt.grades.all(), key=lambda grade: (grade.advisory, _WORST_FIRST.index(grade.verdict))
    )
    tries = [_shown_turns(attempt, transcript, grades) for transcript in attempt.tries]
    return {
        "grades": grades,
        "met": sum(grade.verdict == "pass" for grade in grades),
        "broken_rules": problem_rules(attempt.notes.get("inspection", {}).get("findings", [])),
        "blame": blame_of(attempt),
        "left_out": [(KINDS[entry["check"]].label, entry["reason"]) for entry in attempt.left_out],
        "turns": tries[-1] if tries else [],
        "earlier_tries": tries[:-1],
        "reference_state": reference_state(attempt),
        "keep_state": keep_state(attempt),
        "expectation": partial(_expectation, attempt),  # only an editor's page calls it
    }


def _expectation(attempt: Attempt) -> dict[str, Any] | None:
    """What “Expect these calls” would add, or why it cannot."""
    if not can_expect_calls(attempt):
        return None
    try:
        missing = missing_checks(attempt)
    except BadSet as problem:
        return {"problem": str(problem)}
    return {"checks": list(map(describe, missing.checks)), "left_out": missing.left_out}


def review_evidence(attempt: Attempt) -> dict[str, Any]:
    """For the review queue. It marks only what is in doubt, and has what was expected beside the reply."""
    shown = evidence(attempt)
    doubts = [g for g in shown["grades"] if g.computed_verdict == "undecided" and not g.advisory]
    marked = [_with_quote(grade, attempt) for grade in doubts]
    kind = attempt.result.set.set_kind
    return shown | {
        "turns": _shown_turns(attempt, attempt.transcript, marked) if doubts else shown["turns"],
        "question_on_top": len(attempt.transcript) == 1 and not kind.takes_tool_calls,
        "expected": _expected(attempt, doubts),
        "leaning": _leaning([grade for grade in doubts if not grade.override]),
    }


def _leaning(doubts: list[Grade]) -> Verdict | None:
    """One check can fail an attempt, but a pass needs them all."""
    sides = {grade.leans_to for grade in doubts}
    return Verdict.FAIL if Verdict.FAIL in sides else Verdict.PASS if sides == {Verdict.PASS} else None


def _expected(attempt: Attempt, doubts: list[Grade]) -> list[tuple[str, str]]:
    """Labelled texts: the references, and what each undecided check looks for."""
    expected = [("Reference answer", text) for text in attempt.case.references]
    for grade in doubts:
        if grade.passage:
            expected.append((f"Passage from {grade.passage_source or 'the documents'}", grade.passage))
        elif grade.kind != Correct.name:
            expected.append((grade.label, grade.subject or KINDS[grade.kind].explanation))
    return list(dict.fromkeys(expected))


def _with_quote(grade: Grade, attempt: Attempt) -> Grade:
    """If the judge quoted nothing, a copy quotes the sentence that has most words of what was expected."""
    wanted = attempt.case.references if grade.kind == Correct.name else [grade.subject]
    if grade.quote or len(attempt.reply_text) > LONGEST_REPLY:
        return grade
    marked = copy(grade)
    marked.quote = closest_sentence(attempt.reply_text, " ".join(wanted), attempt.case.turns[-1])
    marked.turn = len(attempt.transcript) - 1
    return marked


def blind_evidence(attempt: Attempt) -> dict[str, Any]:
    """The conversation alone, with nothing that shows what the judge thought."""
    *earlier, last = [_shown_turns(attempt, transcript, []) for transcript in attempt.tries]
    return {"blind": True, "turns": last, "earlier_tries": earlier}


def _shown_turns(
    attempt: Attempt, transcript: Transcript, grades: list[Grade]
) -> list[ShownTurn | FailedTurn]:
    return [
        _shown_turn(attempt, turn, index, grades) if isinstance(turn, Turn) else turn
        for index, turn in enumerate(transcript)
    ]


def _shown_turn(attempt: Attempt, turn: Turn, index: int, grades: list[Grade]) -> ShownTurn:
    quotes = [grade.quote for grade in grades if grade.turn in (index, None)]
    reply = turn.reply
    return ShownTurn(
        **vars(turn),
        html=highlighted(reply.text, [quote for quote in quotes if quote and quote in reply.text]),
        flag=REPLY_FLAGS.get(reply.kind, ""),
        calls=turn_calls(attempt, turn, index, grades),
        usage=usage_text(UsageTotals.of_tries([[turn]])),
    )


def highlighted(text: str, quotes: Iterable[str]) -> SafeString:
    """Marks the quotes after the Markdown is rendered, so that a mark cannot change the markup."""
    pieces = _TAG.split(markdown(text))  # text and tags alternate
    texts = [html.unescape(piece) for piece in pieces[::2]]
    whole = "".join(texts)
    spans = sorted(filter(None, (_find_quote(quote, whole) for quote in set(quotes))))
    start = 0
    for index, piece in enumerate(texts):
        pieces[2 * index] = _mark_spans(piece, [(a - start, b - start) for a, b in spans])
        start += len(piece)
    return mark_safe("".join(pieces))


def _find_quote(quote: str, whole: str) -> tuple[int, int] | None:
    """Falls back to matching only the words, because rendering changes the characters between them."""
    for form in (quote, html.unescape(_TAG.sub("", markdown(quote)))):
        if (at := whole.find(form.strip())) >= 0 and form.strip():
            return at, at + len(form.strip())
        words = _WORD.findall(form)
        if words and (match := re.search(r"[\W_]*+".join(map(re.escape, words)), whole)):
            return match.span()
    return None


def _mark_spans(text: str, spans: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in spans:
        start, end = max(start, done), min(end, len(text))
        if start < end and text[start:end].strip():
            parts += [html.escape(text[done:start]), f"<mark>{html.escape(text[start:end])}</mark>"]
            done = end
    return "".join([*parts, html.escape(text[done:])])
