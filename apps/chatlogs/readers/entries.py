"""Turns records into the entries of conversations, for the formats that columns describe."""

from collections.abc import Iterable, Iterator
from typing import Any

from apps.chatlogs.readers.columns import Columns, bare_name
from apps.chatlogs.readers.messages import (
    add_details,
    parsed,
    read_input,
    read_messages,
    read_output,
    role_in,
    text_of,
)
from apps.chatlogs.readers.roles import CHATBOT, TOOL, USER, is_user_role
from apps.chatlogs.readers.times import CLOCK, oldest_first, time_text
from apps.chatlogs.readers.types import LogEntry, LogField, LogMessage, LogNotes, LogRecord
from apps.formats.normal_forms import normalize
from apps.testsets.importers.conversations import NO_ID

_MAX_NESTED = 50  # keys
_DATE_NAMES = ("date", "day", "datum", "fecha", "data")


def flat(values: dict[str, Any]) -> dict[str, Any]:
    """Also gives the keys of inner objects, as "metadata.session_id"."""
    inner = {
        f"{name}.{key}": item
        for name, value in values.items()
        if type(value) is dict and len(value) <= _MAX_NESTED
        for key, item in value.items()
    }
    return values | inner if inner else values


def id_text(value: Any) -> str:
    text = normalize("NFKC", str(value)).strip() if isinstance(value, str | int | float) else ""
    text = text.removesuffix(".0") if text[:-2].isdigit() else text  # as a spreadsheet rewrites a number
    return "" if text.lower() in NO_ID else text


def _entry(record: LogRecord, columns: Columns, messages: list[LogMessage]) -> LogEntry:
    values = record.values
    order = id_text(values.get(columns.get(LogField.ORDER, "")))
    return LogEntry(
        record.number,
        id_text(values.get(columns.get(LogField.CONVERSATION_ID, ""))),
        messages,
        _time(values, columns),
        float(order) if order.isdecimal() and len(order) < 18 else None,
    )


def _time(values: dict[str, Any], columns: Columns) -> str:
    """The date may have a column of its own."""
    time = time_text(values.get(columns.get(LogField.TIME, "")))
    if not CLOCK.fullmatch(time):
        return time
    date = next((time_text(value) for name, value in values.items() if bare_name(name) in _DATE_NAMES), "")
    return f"{date} {time}".strip()


def _stand_alone(entry: LogEntry, record: LogRecord) -> LogEntry:
    own_id = next((value for name, value in record.values.items() if bare_name(name) == "id"), "")
    entry.conversation = entry.conversation or id_text(own_id)
    entry.is_whole = True
    return entry


def message_lists(records: Iterable[LogRecord], columns: Columns, notes: LogNotes) -> Iterator[LogEntry]:
    for record in records:
        messages = oldest_first(read_messages(parsed(record.values.get(columns[LogField.MESSAGES]))))
        if not messages:
            notes.add("It holds no list of messages, and was left out.", record.number)
            continue
        messages += _beside_list(record, columns, messages, notes)
        entry = _entry(record, columns, messages)
        messages[0].time = messages[0].time or entry.time
        last = next(
            (message for message in reversed(messages) if not is_user_role(message.role)), messages[-1]
        )
        add_details(last, record.values, {f: name for f, name in columns.items() if f is not LogField.TIME})
        yield _stand_alone(entry, record)


def _beside_list(
    record: LogRecord, columns: Columns, listed: list[LogMessage], notes: LogNotes
) -> list[LogMessage]:
    """The last question and answer may stand beside the list. Returns those that the list lacks."""
    asked = read_input(record.values.get(columns.get(LogField.QUESTION, "")))[-1:]
    replies = read_output(record.values.get(columns.get(LogField.ANSWER, "")))
    if is_user_role(listed[-1].role) and (not asked or asked[0].text == listed[-1].text):
        return replies
    if not asked or LogField.ANSWER not in columns:
        return []
    texts = {message.text for message in listed}
    if asked[0].text in texts and all(reply.text in texts for reply in replies):
        return []
    if asked[0].text == next((one.text for one in reversed(listed) if is_user_role(one.role)), None):
        notes.add("Its list of messages already answers its question, so only that was read.", record.number)
        return []
    return asked + replies


def add_exchange(entry: LogEntry, given: Any, returned: Any) -> LogMessage | None:
    """Fills the entry from an input and an output. Returns the reply, or None if there is no question."""
    asked = read_input(given)
    starts = [index for index, message in enumerate(asked) if is_user_role(message.role) and message.text]
    if not starts:
        return None
    replies = read_output(returned) or [LogMessage(CHATBOT)]
    entry.history, entry.messages = tuple(asked[: starts[-1]]), [*asked[starts[-1] :], *replies]
    entry.messages[0].time = entry.time
    return replies[-1]


def pairs(records: Iterable[LogRecord], columns: Columns, notes: LogNotes) -> Iterator[LogEntry]:
    for record in records:
        entry = _entry(record, columns, [])
        question, answer = (record.values.get(columns[f]) for f in (LogField.QUESTION, LogField.ANSWER))
        reply = add_exchange(entry, _or_text(question, USER), _or_text(answer, CHATBOT))
        if reply is None and entry.conversation and (replies := read_output(answer)):
            entry.messages, reply = replies, replies[-1]  # a greeting, or a second reply
        if reply is None:
            notes.add("It has no question, and was left out.", record.number)
            continue
        add_details(reply, record.values, columns)
        yield entry if entry.conversation else _stand_alone(entry, record)


def _or_text(value: Any, role: str) -> Any:
    """A user may paste JSON, and a chatbot may answer in it. A text in quotes keeps them."""
    if not isinstance(value, str):
        return value
    is_wrapped = value[:1] in ("{", "[") and (read_input if role == USER else read_output)(value)
    return value if is_wrapped else [{"role": role, "content": value}] * bool(value.strip())


def message_rows(records: Iterable[LogRecord], columns: Columns, notes: LogNotes) -> Iterator[LogEntry]:
    last_id = ""
    for record in records:
        values = record.values
        role = role_in(values.get(columns[LogField.ROLE]), columns[LogField.ROLE])
        message = LogMessage(role, text_of(values.get(columns[LogField.TEXT])))
        entry = _entry(record, columns, [message])
        message.time = entry.time
        if not role or not (entry.conversation or last_id):
            notes.add("It has no role or no conversation id, and was left out.", record.number)
            continue
        if not entry.conversation:
            notes.add("It has no conversation id, so it was joined to the row above.", record.number)
        entry.conversation = last_id = entry.conversation or last_id
        add_details(message, values, columns)
        if role == TOOL:
            message.tools += ({**values, "role": TOOL, "content": message.text},)
        yield entry
