"""What a tool call did: whether it failed or only read, and its result as text for a judge."""

from collections.abc import Iterator
from typing import Any

from apps.formats.json_values import as_text
from apps.formats.replies.body import parse_nested
from apps.formats.replies.tool_parts import error_in
from apps.formats.replies.vocabulary import word_set, words
from apps.projects.formatting import shortened
from apps.transcripts.types import ToolCall, Turn

_TURN_CHARACTERS = 30_000  # that a provider's model is shown of one turn's calls
# A tool whose name has none of these may change something.
READING_WORDS = word_set(
    "get look lookup search find list check fetch read query retrieve track show view status info details"
)
_WRITING_WORDS = word_set("update set change edit modify save add remove delete create send")


def error_of(call: ToolCall) -> str | None:
    """A trace or a Python chatbot may give a result such as {"error": …}, and no error of its own."""
    return call.error or error_in(call.result)


def only_reads(call: ToolCall) -> bool:
    name = list(words(call.name))
    if name[-2:] in (["check", "in"], ["check", "out"]):  # these are actions
        name = name[:-2]
    # The first such word decides: `update_status` writes, and `get_update` reads.
    return next((word for word in name if word in READING_WORDS | _WRITING_WORDS), "") in READING_WORDS


def has_failed_call(turns: list[Turn]) -> bool:
    return any(error_of(call) for turn in turns for call in turn.reply.tool_calls)


def as_prose(value: Any) -> str:
    """JSON as a sentence for each object, which an entailment model reads far better than brackets."""
    return "\n".join(_sentences(value, ""))


def _sentences(value: Any, name: str) -> Iterator[str]:
    value = parse_nested(value)
    if isinstance(value, list):
        for item in value:
            yield from _sentences(item, name)
    elif isinstance(value, dict):
        names = {key: " ".join(words(key)) or key for key in value}
        nested = [key for key, item in value.items() if isinstance(item, dict | list) or len(str(item)) > 100]
        facts = [
            f"{names[key]} is {as_text(item)}"
            for key, item in value.items()
            if item is not None and key not in nested
        ]
        if facts:
            yield f"{f'For the {name}, the' if name else 'The'} {', and the '.join(facts)}."
        for key in nested:
            yield from _sentences(value[key], names[key])
    elif value is not None:
        text = as_text(value)
        yield f"The {name} is {text}." if name and len(text) <= 100 else text


def for_a_model(calls: list[ToolCall]) -> str:
    length = _TURN_CHARACTERS // 2 // max(len(calls), 1)
    lines = []
    for number, call in enumerate(calls, 1):
        if call.error:
            outcome = f"error: {call.error}"
        else:
            outcome = "result not shown" if call.result is None else f"result: {as_text(call.result)}"
        arguments = "" if call.arguments is None else shortened(as_text(call.arguments), length)
        lines.append(f"{number}. {call.name}({arguments})\n{shortened(outcome, length)}")
    return "\n".join(lines) or "No tool was called."
