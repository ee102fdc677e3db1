"""A file as a stream of records: the rows of a table, or the objects of JSON and JSON Lines.

A large file is searched as Latin-1, and only each piece is read as UTF-8. With a single emoji in it, Python
would otherwise keep the whole text at four bytes a character.
"""

import codecs
import json
import re
from collections.abc import Generator, Iterator
from io import BytesIO
from itertools import chain, islice
from typing import Any

from apps.chatlogs.readers.columns import bare_name, possible_formats, recognise, vendor_format
from apps.chatlogs.readers.types import MAX_MESSAGES, LogField, LogMapping, LogNotes, LogRecord
from apps.testsets.importers import delimited, limits, workbook
from apps.testsets.importers.header import TOP_ROWS, is_comment, make_table
from apps.testsets.importers.source import NOT_UTF8, ImportSource
from apps.testsets.importers.types import BadFile, ColumnMapping, ImportNote, TableRow

_SAMPLE = 200_000  # bytes
_JSON_START = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[\[{\]])')
_JSON_LINE = re.compile(rb'(?:\{\s*".*\}|\[\s*\{.*\]),?\s*')
_BETWEEN = re.compile(r"[\s,]*")
_KEY = re.compile(r'[\s,]*"((?:[^"\\]|\\.){0,200})"\s*:\s*')
_LISTS = {"conversations", "traces", "runs", "sessions", "threads", "chats", "logs"}
_VAGUE_LISTS = {"data", "items", "results", "records", "rows", "observations", "messages"}
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_NOT_LOGS = {".pdf", ".doc", ".docx", ".html", ".htm", ".xml", ".rtf", ".parquet", ".zip", ".gz"}


def read_records(content: bytes, filename: str, mapping: LogMapping, notes: LogNotes) -> Iterator[LogRecord]:
    source = ImportSource(content, filename)
    if source.extension in _NOT_LOGS:
        raise BadFile(
            f"A log cannot be read from a {source.extension} file. Give CSV, Excel (.xlsx), JSON or "
            "JSON Lines, and unpack an archive first."
        )
    if workbook.accepts(source):
        return _table(workbook.cells_of(source, mapping.sheet), mapping, notes)
    if b"\0" in content[:_SAMPLE]:
        raise BadFile(NOT_UTF8)
    content = content.removeprefix(codecs.BOM_UTF8)
    if _is_json_lines(content):
        return _json_lines(content, notes)
    if _JSON_START.match(content) or source.extension in (".json", ".jsonl", ".ndjson"):
        return _records(enumerate(_JsonReader(content).values(), 1), notes)
    return _table(_cells(content, mapping, notes), mapping, notes)


def _utf8(piece: str) -> str:
    return piece if piece.isascii() else piece.encode("latin-1").decode()


def _cells(content: bytes, mapping: LogMapping, notes: LogNotes) -> Iterator[list[str]]:
    text, separator = content.decode("latin-1"), mapping.separator
    if declared := delimited.DECLARED.match(text):
        text, separator = text[declared.end() :], separator or declared[1]
    separator = separator or _separator(text[:_SAMPLE].encode("latin-1").decode(errors="ignore"), mapping)
    found: list[ImportNote] = []
    for cells in delimited.split_rows(text, separator, found):
        while found:
            notes.add(found[-1].text, found.pop().row)
        yield list(map(_utf8, cells))


def _separator(sample: str, mapping: LogMapping) -> str:
    def known_names(separator: str) -> int:
        rows = islice(delimited.split_rows(sample, separator, []), TOP_ROWS)
        return max((len(recognise(cells[: limits.MAX_COLUMNS])) for cells in rows), default=0)

    best = max("\t,;|", key=known_names)
    return best if known_names(best) > 1 else delimited.find_separator(sample, mapping.header_row)


def _table(grid: Iterator[list[str]], mapping: LogMapping, notes: LogNotes) -> Iterator[LogRecord]:
    rows = _filled_rows(grid)
    if not (top := list(islice(rows, TOP_ROWS))):
        return
    table = make_table(top, ColumnMapping(header_row=mapping.header_row or _header_row(top)))
    header = next((row for row in top if row.number == table.layout.header_row), TableRow(0, []))
    if header.number > top[0].number:
        notes.add(f"Row {header.number} was read as the header. The rows above it were skipped.")
    names = dict(zip(table.layout.positions, table.header, strict=True))
    for row in chain(top, rows):
        if row.number <= header.number or row.cells == header.cells:
            continue
        if header.cells and any(row.cells[len(header.cells) :]):
            notes.add(delimited.TOO_MANY_CELLS, row.number)
        cells = row.cells
        yield LogRecord(row.number, {name: cells[i] if i < len(cells) else "" for i, name in names.items()})


def _filled_rows(grid: Iterator[list[str]]) -> Iterator[TableRow]:
    for number, cells in enumerate(grid, 1):
        limits.check_limit(number, MAX_MESSAGES, "rows")
        if any(cells := [cell.strip() for cell in cells]):
            yield TableRow(number, cells)


def _header_row(top: list[TableRow]) -> int | None:
    """The first row that names a whole format, or else the one with the most names that we know."""
    named = [(row, recognise(row.cells[: limits.MAX_COLUMNS])) for row in top if not is_comment(row)]
    if whole := next((row for row, columns in named if possible_formats(columns)), None):
        return whole.number
    row, columns = max(named[:15], key=lambda pair: len(pair[1]), default=(top[0], {}))
    return row.number if len(columns) > 1 else None


def _is_json_lines(content: bytes) -> bool:
    lines = list(islice(filter(bytes.strip, islice(BytesIO(content), 100)), 6))
    whole = sum(bool(_JSON_LINE.fullmatch(line)) for line in lines)
    return (
        len(lines) > 1 and 2 * whole >= len(lines) and (lines[0].strip()[:1] != b"[" or whole == len(lines))
    )


def _json_lines(content: bytes, notes: LogNotes) -> Iterator[LogRecord]:
    """A log that is still being written often ends in half a line, so one bad line does not stop the rest."""
    for number, line in enumerate(BytesIO(content), 1):
        limits.check_limit(number, MAX_MESSAGES, "lines")
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        try:
            value = _DECODER.decode(line.removesuffix(b",").decode())
        except (ValueError, RecursionError) as error:
            if isinstance(error, UnicodeDecodeError) and error.end < len(line):
                raise
            notes.add("It is not valid JSON, and was left out.", number)
            continue
        inner = (item for key, item in value.items() if _is_list(key, item)) if type(value) is dict else ()
        yield from _records(((number, item) for item in next(iter(inner), [value])), notes)


def _is_list(key: str, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _starts_list(key, value[0])


def _starts_list(key: str, first: Any) -> bool:
    """Whether an export keeps its records under this key. A conversation's own messages are no such list."""
    if (name := bare_name(key)) not in _LISTS | _VAGUE_LISTS or not isinstance(first, dict):
        return False
    columns = recognise(first)
    if LogField.ROLE in columns and LogField.TEXT in columns and not vendor_format(first):
        return name != "messages" and bare_name(columns.get(LogField.CONVERSATION_ID, "id")) != "id"
    return name in _LISTS or (name not in ("messages", "observations") and bool(possible_formats(columns)))


def _records(values: Iterator[tuple[int, Any]], notes: LogNotes) -> Iterator[LogRecord]:
    for number, value in values:
        if isinstance(value, list):
            yield LogRecord(number, {"messages": value})
        elif not isinstance(value, dict):
            notes.add("It is not an object, and was left out.", number)
        elif isinstance(value.get("trace"), dict):  # as Langfuse downloads one trace
            yield LogRecord(number, value | value["trace"])
        elif _is_keyed_by_id(value):
            for key, inner in value.items():
                yield LogRecord(
                    number, {"id": key, **(inner if type(inner) is dict else {"messages": inner})}
                )
        else:
            yield LogRecord(number, value)


def _is_keyed_by_id(value: dict[str, Any]) -> bool:
    each = (type(item) is list or (type(item) is dict and "messages" in item) for item in value.values())
    return len(value) > 1 and all(each) and not possible_formats(recognise(value))


class _JsonReader:
    """Reads the items of a long list one at a time, also where an object holds the list."""

    def __init__(self, content: bytes) -> None:
        self._text = content.decode("latin-1")

    def values(self) -> Iterator[Any]:
        at = 0
        while (at := self._skip(at)) < len(self._text):
            if self._text[at] == "[":
                at = yield from self._items(at)
            elif (start := self._inner_list(at)) is not None:
                at = yield from self._items(start)
                while key := _KEY.match(self._text, at):
                    at = self._value(key.end())[1]
                at = self._skip(at) + 1
            else:
                value, at = self._value(at)
                yield value

    def _items(self, at: int) -> Generator[Any, None, int]:
        at = self._skip(at + 1)
        while not self._text.startswith("]", at):
            value, at = self._value(at)
            yield value
            at = self._skip(at)
        return at + 1

    def _inner_list(self, at: int) -> int | None:
        at += 1
        while key := _KEY.match(self._text, at):
            at = key.end()
            first = self._skip(at + 1)
            has_objects = self._text.startswith("[", at) and self._text.startswith("{", first)
            if has_objects and _starts_list(key[1], self._value(first)[0]):
                return at
            at = self._value(at)[1]
        return None

    def _skip(self, at: int) -> int:
        between = _BETWEEN.match(self._text, at)
        return between.end() if between else at

    def _value(self, at: int) -> tuple[Any, int]:
        try:
            value, end = _DECODER.raw_decode(self._text, at)
        except json.JSONDecodeError as error:
            raise BadFile(
                f"Line {error.lineno:,} is not valid JSON ({error.msg.removesuffix(' at')}). Look there for "
                "a missing or extra comma, quote or bracket, or export the file again."
            ) from None
        except ValueError:
            raise BadFile("The file holds a number with too many digits. Put it in quotes.") from None
        piece = self._text[at:end]
        return value if piece.isascii() else _DECODER.decode(_utf8(piece)), end
