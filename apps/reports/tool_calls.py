"""Tool calls as pages and exports show them, with how much of them Auditor could see."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from apps.formats.json_values import as_text
from apps.judging.checks import KINDS
from apps.judging.tools.calls import calls_seen, written
from apps.judging.tools.results import error_of
from apps.judging.trace_gaps import why_calls_unseen
from apps.projects.formatting import shortened
from apps.runs.call_outlines import is_all_seen
from apps.runs.models import Attempt, Grade
from apps.transcripts.types import CallsSeen, ToolCall, Turn, answered_turns

MAX_SHOWN = 2000  # characters of arguments or of a result; the JSON report has the rest
NO_CALLS = "No tool calls."
NOT_SEEN = "Auditor could not see the tool calls, so it cannot tell whether there were any."
SEEN_IN_PART = "Auditor may not have seen all of the tool calls."


@dataclass(frozen=True)
class ShownCall:
    name: str
    arguments: str  # these three are empty if there is none to show
    result: str
    error: str
    duration_ms: int | None
    failed_checks: list[str]  # the labels of those that point at this call


@dataclass(frozen=True)
class TurnCalls:
    calls: list[ShownCall]
    note: str = ""  # that there were none, or that some may be missing
    is_doubtful: bool = False


def turn_calls(attempt: Attempt, turn: Turn, index: int, grades: Iterable[Grade]) -> TurnCalls:
    """`grades` mark the calls that they failed on. Their marks are about the last try only."""
    is_last_try = any(turn is own for own in attempt.transcript)
    marks = [
        (detail["call"]["index"], grade.label)
        for grade in (grades if is_last_try else [])
        for detail in grade.details
        if grade.verdict == "fail" and "call" in detail and detail["call"]["turn"] == index
    ]
    calls = [
        _shown(call, [label for at, label in dict.fromkeys(marks) if at == place])
        for place, call in enumerate(turn.reply.tool_calls)
    ]
    if not (doubt := _doubt_about(attempt, [turn])):
        return TurnCalls(calls, "" if calls else NO_CALLS)
    # Most chatbots have no tools, and a warning under each of their replies would only be in the way.
    matters = calls or turn.trace or any(KINDS[check.kind].reads_tools for check in attempt.case.all_checks)
    if not matters and turn.reply.tool_calls_seen is CallsSeen.UNKNOWN:
        return TurnCalls([])
    return TurnCalls(calls, f"{doubt} {why_calls_unseen([turn])}".strip(), is_doubtful=True)


def _doubt_about(attempt: Attempt, turns: list[Turn]) -> str:
    """It is empty if Auditor saw all the calls of these turns of the attempt."""
    shows_calls = attempt.result.connection.shows_calls or bool(attempt.call_outline)
    if is_all_seen(calls_seen(turns, turns), shows_calls):
        return ""
    return SEEN_IN_PART if any(turn.reply.tool_calls for turn in turns) else NOT_SEEN


def _shown(call: ToolCall, failed_checks: list[str]) -> ShownCall:
    error = shortened(error_of(call) or "", MAX_SHOWN)
    result = "" if call.result == error_of(call) else _text(call.result)
    return ShownCall(call.name, _text(call.arguments), result, error, call.duration_ms, failed_checks)


def _text(value: Any) -> str:
    return "" if value is None else shortened(as_text(value) or '""', MAX_SHOWN)


def call_lines(attempt: Attempt) -> Iterator[str]:
    """One line for each call of the last try."""
    for number, turn in enumerate(turns := answered_turns(attempt.transcript), 1):
        for call in turn.reply.tool_calls:
            place = f"Turn {number}: " if len(turns) > 1 else ""
            yield f"{place}{written(call)}{' (error)' if error_of(call) else ''}"


def calls_note(attempt: Attempt) -> str:
    """Says that the attempt had no calls, or that some may be missing. Otherwise it is empty."""
    turns = answered_turns(attempt.transcript)
    has_calls = any(turn.reply.tool_calls for turn in turns)
    if attempt.error or not turns:
        return SEEN_IN_PART if has_calls else NOT_SEEN
    return _doubt_about(attempt, turns) or ("" if has_calls else NO_CALLS)
