"""Reads logs: JSON and JSON Lines with messages, tables, and the exports of Langfuse and LangSmith."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from apps.chatlogs.readers import entries, traces
from apps.chatlogs.readers.columns import Columns, bare_name, fields_of, vendor_format
from apps.chatlogs.readers.conversations import join_entries
from apps.chatlogs.readers.detection import choose_format, correct_columns, find_columns, used_columns
from apps.chatlogs.readers.records import read_records
from apps.chatlogs.readers.types import (
    MAX_BYTES,
    TOO_LARGE,
    LogField,
    LogFormat,
    LogMapping,
    LogNotes,
    LogRecord,
    RawConversation,
)
from apps.chatlogs.redaction import redact
from apps.testsets.importers.limits import MAX_COLUMNS
from apps.testsets.importers.source import NOT_UTF8
from apps.testsets.importers.types import BadFile

_BY_COLUMNS = {
    LogFormat.MESSAGES: entries.message_lists,
    LogFormat.PAIRS: entries.pairs,
    LogFormat.ROWS: entries.message_rows,
}
_BY_VENDOR = {LogFormat.LANGFUSE: traces.langfuse, LogFormat.LANGSMITH: traces.langsmith}
# These may be so rare that none of the first records has them.
_RARE = (LogField.FEEDBACK, LogField.COMMENT, LogField.TOOL_CALLS, LogField.PASSAGES, LogField.ERROR)
_SAMPLE = 200  # records


@dataclass
class ParsedLog:
    """Only `conversations` can hold personal data: the names and notes are redacted."""

    format: LogFormat | None = None
    names: list[str] = field(default_factory=list)  # of the file's columns or keys
    columns: Columns = field(default_factory=dict)
    conversations: list[RawConversation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_whole: bool = True  # false if only the start of the file was read

    @property
    def has_phone_ids(self) -> bool:
        name = bare_name(self.columns.get(LogField.CONVERSATION_ID, ""))
        return any(word in name for word in ("phone", "mobile", "msisdn", "waid", "whatsapp", "account"))


class BadLog(BadFile):
    """`parsed` holds what was understood, so that a page can offer the mapping."""

    def __init__(self, message: str, parsed: ParsedLog | None = None) -> None:
        super().__init__(redact(message))
        self.parsed = parsed or ParsedLog()


def read_log(
    content: bytes, filename: str = "", mapping: LogMapping | None = None, most_records: int | None = None
) -> ParsedLog:
    """Returns at least one conversation, or raises `BadLog`."""
    if len(content) > MAX_BYTES:
        raise BadLog(TOO_LARGE)
    log, notes = ParsedLog(), LogNotes()
    try:
        _read(log, content, filename, mapping or LogMapping(), most_records, notes)
    except UnicodeDecodeError:
        raise BadLog(NOT_UTF8, log) from None
    except RecursionError:
        raise BadLog("The file's lists and objects are nested too deeply.", log) from None
    except BadFile as error:
        raise BadLog(str(error), log) from None
    log.notes = list(map(redact, notes.lines()))
    return log


def _read(
    log: ParsedLog, content: bytes, filename: str, mapping: LogMapping, most: int | None, notes: LogNotes
) -> None:
    rest = read_records(content, filename, mapping, notes)
    if not (top := list(islice(rest, _SAMPLE))):
        raise BadFile("The file holds no conversations. Give one row or one line for each.")
    records = islice(chain(top, rest), most)
    sample = [entries.flat(record.values) for record in top]
    keys = list(dict.fromkeys(key for values in sample for key in values))[:MAX_COLUMNS]
    names = {redact(key): key for key in keys}  # without a header, a name can be part of the data
    log.names = list(names)
    log.format = (
        LogFormat(mapping.format) if mapping.format else None if mapping.columns else vendor_format(keys)
    )
    if log.format and log.format in _BY_VENDOR:
        found = _BY_VENDOR[log.format](records, notes)
    else:
        sample = [{name: values.get(key) for name, key in names.items()} for values in sample]
        log.columns = find_columns(sample)  # the page offers these if a correction is refused
        log.columns = correct_columns(log.columns, log.names, mapping)
        log.format = log.format or choose_format(log.columns, sample, mapping)
        log.columns = used_columns(log.columns, log.format)
        columns = {one: names[name] for one, name in log.columns.items()}
        rare = [one for one in _RARE if one not in mapping.columns]
        found = _BY_COLUMNS[log.format](_flat_records(records, columns, rare), columns, notes)
    log.conversations = join_entries(found, mapping, notes)
    log.is_whole = most is None or next(rest, None) is None


def _flat_records(
    records: Iterable[LogRecord], columns: Columns, rare: list[LogField]
) -> Iterator[LogRecord]:
    """Adds the rare fields to `columns` as they turn up."""
    for record in records:
        values = entries.flat(record.values)
        own = fields_of(tuple(values)[:MAX_COLUMNS])
        for one in rare:
            if one in own and one not in columns and own[one] not in columns.values():
                columns[one] = own[one]
        yield LogRecord(record.number, values)
