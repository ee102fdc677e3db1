"""The tool calls of an exchange: where each was made, how to word them, and whether all could be seen."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from apps.formats.json_values import as_text
from apps.judging.judge import Finding
from apps.judging.trace_gaps import why_calls_unseen
from apps.judging.types import CheckGrade, Exchange, Verdict
from apps.projects.formatting import shortened
from apps.transcripts.types import CallsSeen, ToolCall, Turn

NOT_SHOWN = (
    "Auditor cannot see this chatbot's tool calls. Have it list them in each reply, with an empty list if "
    "there are none, or switch on traces (HTTP and A2A only). If the reply has them already, click them on "
    "the connection's page, or use --tools-path."
)
NOT_RETURNED = (
    "Auditor cannot see this chatbot's tool calls. Have its function return a dict with `text` and "
    "`tool_calls`, with an empty list if there are none."
)
SEEN_IN_PART = "Auditor may not have seen all of the tool calls, so it cannot tell which were not made."
IF_SHOWN = "if_calls_are_shown"  # in a grade's details; see `runs/unseen_calls.py`
_LISTED_CALLS = 8


@dataclass(frozen=True)
class MadeCall:
    call: ToolCall
    turn: int | None  # None in an earlier try
    index: int  # among its turn's calls

    def marked(self, finding: Finding) -> Finding:
        """Names this call in the finding, so that a page can point at it."""
        if self.turn is None:
            return replace(finding, reason=f"{finding.reason} This was in an earlier try.")
        return replace(finding, turn=self.turn, details=[{"call": {"turn": self.turn, "index": self.index}}])


def calls_in(turns: list[Turn], *, is_last_try: bool = True) -> list[MadeCall]:
    return [
        MadeCall(call, number if is_last_try else None, index)
        for number, turn in enumerate(turns)
        for index, call in enumerate(turn.reply.tool_calls)
    ]


def calls_by_try(exchange: Exchange) -> list[list[MadeCall]]:
    """The last try comes first, because a page shows that one."""
    earlier = [calls_in(turns, is_last_try=False) for turns in exchange.tries[:-1]]
    return [calls_in(exchange.turns), *earlier]


def written(call: ToolCall) -> str:
    arguments = f" {shortened(as_text(call.arguments), 200)}" if call.arguments else ""
    return shortened(call.name, 100) + arguments


def what_was_called(calls: list[MadeCall]) -> str:
    if not calls:
        return "The chatbot called no tool."
    more = f", and {len(calls) - _LISTED_CALLS:,} more" if len(calls) > _LISTED_CALLS else ""
    return f"The chatbot called {', then '.join(written(made.call) for made in calls[:_LISTED_CALLS])}{more}."


def calls_seen(turns: Iterable[Turn], every_turn: Iterable[Turn]) -> CallsSeen:
    """A chatbot that shows a call in one reply would have shown one in the others."""
    seen = {turn.reply.tool_calls_seen for turn in turns}
    if CallsSeen.PART in seen:
        return CallsSeen.PART
    has_shown_one = any(turn.reply.tool_calls for turn in every_turn)
    return CallsSeen.ALL if has_shown_one or seen <= {CallsSeen.ALL} else CallsSeen.UNKNOWN


def unless_unseen(grade: CheckGrade, turns: list[Turn], exchange: Exchange) -> CheckGrade:
    """For a verdict that holds only if no call was missed. The run's other replies may yet confirm it."""
    seen, why = calls_seen(turns, exchange.every_turn), why_calls_unseen(turns)
    if seen is CallsSeen.ALL:
        return grade
    kept = {IF_SHOWN: {"verdict": str(grade.verdict), "reason": grade.reason}}
    not_shown = why or (NOT_RETURNED if exchange.is_python_chatbot else NOT_SHOWN)
    reason, details = (f"{SEEN_IN_PART} {why}".strip(), []) if seen is CallsSeen.PART else (not_shown, [kept])
    return replace(grade, verdict=Verdict.UNDECIDED, score=None, reason=reason, details=details)
