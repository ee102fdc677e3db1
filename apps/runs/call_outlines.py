"""An attempt keeps an outline of its tool calls, so that runs can be compared without their transcripts."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple
from zlib import crc32

from apps.formats.replies.body import parse_nested
from apps.judging.tools.arguments import leaves, with_varying_paths
from apps.judging.tools.calls import calls_seen
from apps.judging.tools.patterns import comparable
from apps.runs.models import Attempt, Result
from apps.transcripts.types import CallsSeen, answered_turns


class CallOutline(NamedTuple):
    turn: int
    name: str
    # Checksums, of each argument's place and of its value. The value is None if it varies from run to run.
    arguments: dict[str, int | None] | None  # None if they were not shown

    def is_like(self, other: "CallOutline") -> bool:
        if (self.turn, self.name) != (other.turn, other.name):
            return False
        if (ours := self.arguments) is None or (theirs := other.arguments) is None:
            return True
        pairs = ((ours.get(place, -1), theirs.get(place, -1)) for place in ours.keys() | theirs.keys())
        return all(a == b or a is None or b is None for a, b in pairs)


TrialOutline = list[CallOutline]


def set_call_outline(attempt: Attempt) -> None:
    turns = answered_turns(attempt.transcript)
    every_turn = (turn for transcript in attempt.tries for turn in answered_turns(transcript))
    is_whole = bool(turns) and not attempt.error and "interrupted" not in attempt.notes
    attempt.calls_seen = calls_seen(turns, every_turn) if is_whole else CallsSeen.PART
    attempt.call_outline = []
    for turn, call, varying in with_varying_paths(turns, attempt.case.variables):
        arguments = {
            f"{_checksum(path):x}": None if path in varying else _checksum(comparable(value))
            for path, value in leaves(call.arguments)
        }
        is_shown = isinstance(parse_nested(call.arguments), dict | list)
        attempt.call_outline.append(CallOutline(turn, call.name, arguments if is_shown else None))


def _checksum(value: Any) -> int:
    if isinstance(value, Decimal):  # 89 and 89.0 are one number
        value = text.rstrip("0").rstrip(".") if "." in (text := f"{value:f}") else text
    return crc32(ascii(value).encode())


def is_all_seen(seen: str, shows_calls: bool) -> bool:
    """A chatbot that shows a call in one reply would have shown one in the others."""
    return seen == CallsSeen.ALL or (seen == CallsSeen.UNKNOWN and shows_calls)


def has_all_calls(attempt: Attempt) -> bool:
    return is_all_seen(attempt.calls_seen, attempt.result.connection.shows_calls)


def outline_of(attempt: Attempt) -> TrialOutline:
    return [CallOutline(*call) for call in attempt.call_outline]


def outlines_by_case(result: Result) -> dict[int, list[TrialOutline]]:
    """One for each trial. A case is left out unless every trial's calls were all seen."""
    outlines, unseen = defaultdict(list), set()
    for case_id, seen, calls in result.attempts.order_by().values_list("case", "calls_seen", "call_outline"):
        outlines[case_id].append([CallOutline(*call) for call in calls])
        if not is_all_seen(seen, result.connection.shows_calls):
            unseen.add(case_id)
    return {case_id: trials for case_id, trials in outlines.items() if case_id not in unseen}


def are_alike(ours: TrialOutline, theirs: TrialOutline) -> bool:
    return len(ours) == len(theirs) and all(map(CallOutline.is_like, ours, theirs))


def differing_trials(before: Sequence[TrialOutline], now: Sequence[TrialOutline]) -> tuple[int, int] | None:
    """The indexes of a trial in each run, one of which is like no trial of the other run."""
    for index, outline in enumerate(now):
        if not any(are_alike(outline, other) for other in before):
            return 0, index
    for index, outline in enumerate(before):
        if not any(are_alike(outline, other) for other in now):
            return index, 0
    return None


def differing_calls(ours: TrialOutline, theirs: TrialOutline) -> set[int]:
    """The indexes of our calls that they did not make or, if both made the same ones, made elsewhere."""
    rest, extra = list(theirs), set()
    for index, call in enumerate(ours):
        if like := next((other for other in rest if call.is_like(other)), None):
            rest.remove(like)
        else:
            extra.add(index)
    if extra or rest:
        return extra
    return {index for index, call in enumerate(ours) if not call.is_like(theirs[index])}
