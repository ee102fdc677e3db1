"""One sheet of an Excel workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from apps.testsets.importers import limits
from apps.testsets.importers.columns import role_of
from apps.testsets.importers.header import QUESTION_MARKS, filled_rows, make_table
from apps.testsets.importers.notes import excerpt, quoted_names
from apps.testsets.importers.number_formats import format_number
from apps.testsets.importers.source import ImportSource
from apps.testsets.importers.types import (
    BadFile,
    ColumnMapping,
    ColumnRole,
    Imported,
    ImportNote,
    Layout,
    NoQuestions,
    Table,
)
from apps.testsets.spreadsheets import from_xlsx_cell

MAX_UNPACKED = 25_000_000
# openpyxl builds an object for each XML element, and those outside the cells cost it far more.
MAX_CELL_ELEMENTS = 300_000
MAX_OTHER_ELEMENTS = 30_000
MAX_ATTRIBUTES = 1_000_000

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_CELL_TAGS = (b"row", b"c", b"v", b"f", b"is", b"si", b"t", b"r")
_MERGE = re.compile(rb'<(?:x:)?mergeCell ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')
_HIDDEN = re.compile(rb'<(?:x:)?(row|col)(?=[^<>]*\shidden="(?:1|true)")\s([^<>]*)>')
_NUMBER_ATTRIBUTE = re.compile(rb'\b(r|min|max)="(\d{1,7})"')
_UNREADABLE = (
    "The file cannot be read as an Excel workbook: it is damaged, protected by a password, or in another "
    "format. Save it again as “Excel Workbook (.xlsx)” with no password, or as “CSV UTF-8”."
)
_TOO_BIG = "The workbook is too large once unpacked. Copy just the questions' rows to a new workbook."


def accepts(source: ImportSource) -> bool:
    return source.content.startswith((_ZIP, _OLD_OFFICE)) or source.extension == ".xlsx"


def read(source: ImportSource, mapping: ColumnMapping) -> Table:
    try:
        _refuse_bombs(source.content)
        with warnings.catch_warnings(action="ignore"):  # about features that openpyxl would not save
            return _table(source.content, mapping)
    except BadFile:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise BadFile(_UNREADABLE) from error


def cells_of(source: ImportSource, sheet: str | None) -> Iterator[list[str]]:
    """A sheet's rows, for a caller that finds the header itself."""
    try:
        _refuse_bombs(source.content)
        with warnings.catch_warnings(action="ignore"):
            sheets = _visible_sheets(source.content, results=False)
            name = _chosen_name(list(sheets), sheet)
            return iter(list(_Sheet(sheets[name], _results(source.content, name)).rows()))
    except BadFile as error:
        too_big = "The workbook is too large once unpacked. Save the sheet as “CSV UTF-8”."
        raise BadFile(too_big if str(error) == _TOO_BIG else str(error)) from None
    except Exception:
        raise BadFile(_UNREADABLE) from None


def _table(content: bytes, mapping: ColumnMapping) -> Table:
    sheets = _visible_sheets(content, results=False)
    names = list(sheets)
    try:
        name = _chosen_name(names, mapping.sheet)
        sheet = _Sheet(sheets[name], _results(content, name))
        rows = filled_rows(sheet.rows())
        if not rows and len(names) > 1:
            raise BadFile(f"The sheet “{name}” is empty. Choose one of {quoted_names(names)}.")
        table = make_table(rows, mapping)
    except BadFile as error:  # a page can still offer the other sheets
        raise NoQuestions(str(error), Imported([], layout=Layout(sheets=names))) from None
    table.layout.sheet, table.layout.sheets = name, names
    sheet.tidy(table)
    if len(names) > 1 and mapping.sheet is None:
        others = quoted_names(names[1:])
        text = f"Only the first sheet, “{name}”, was read. You can choose another: {others}."
        table.notes.append(ImportNote(text))
    return table


def _chosen_name(names: list[str], chosen: str | None) -> str:
    """A name comes before a number, as a sheet can be called "2"."""
    if chosen is None:
        return names[0]
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if name := chosen if chosen in names else known.get(chosen.strip().casefold()):
        return name
    raise BadFile(f"The workbook shows no sheet “{excerpt(chosen)}”. Choose one of {quoted_names(names)}.")


def _refuse_bombs(content: bytes) -> None:
    if content.count(b"PK\x01\x02") > 2000:  # entries in the archive's directory
        raise BadFile(_TOO_BIG)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED:
            raise BadFile(_TOO_BIG)
        rows = in_cells = elements = attributes = 0
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise BadFile(_UNREADABLE)  # zipfile cannot bound what other methods unpack
            with archive.open(part) as file:
                xml = file.read(part.file_size)
            if xml.startswith((b"\x89PNG", b"\xff\xd8", b"GIF8")):
                continue
            xml = xml.replace(b"<x:", b"<")  # the prefix that .NET gives to every tag
            rows += xml.count(b"<row")
            elements += xml.count(b"<") - xml.count(b"</")
            attributes += xml.count(b"=")
            if elements <= MAX_CELL_ELEMENTS + MAX_OTHER_ELEMENTS:  # beyond that it is refused anyway
                in_cells += len(re.findall(rb"<(?:%b)[ />]" % b"|".join(_CELL_TAGS), xml))
    limits.check_lines(rows)
    if (
        in_cells > MAX_CELL_ELEMENTS
        or elements - in_cells > MAX_OTHER_ELEMENTS
        or attributes > MAX_ATTRIBUTES
    ):
        raise BadFile(_TOO_BIG)


def _visible_sheets(content: bytes, results: bool) -> dict[str, Any]:
    from openpyxl import load_workbook

    workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=results, keep_links=False)
    sheets: list[Any] = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    return {sheet.title: sheet for sheet in sheets}


class _Sheet:
    """A sheet's texts, and what its looks say about them."""

    def __init__(self, sheet: Any, results: Iterator[tuple[int, Any]]) -> None:
        # openpyxl gives formulas or their saved results, never both, so `results` is read only when needed.
        self._sheet, self._results = sheet, results
        self._notes: list[ImportNote] = []
        self._lone_bold_rows: set[int] = set()
        with sheet._get_source() as file:  # openpyxl reads these only where it loads the whole workbook
            xml = file.read()
        self._merged = _Merged(xml)
        self._hidden_columns: list[range] = []
        self._hidden_rows: set[int] = set()
        for tag, attributes in _HIDDEN.findall(xml):
            numbers = {name: int(number) for name, number in _NUMBER_ATTRIBUTE.findall(attributes)}
            if tag == b"row":
                self._hidden_rows.add(numbers.get(b"r", 0))
            else:
                self._hidden_columns.append(range(numbers.get(b"min", 1) - 1, numbers.get(b"max", 0)))

    def rows(self) -> Iterator[list[str]]:
        for number, row in enumerate(self._sheet.iter_rows(), 1):
            texts = [_shown(cell) for cell in row]
            fonts = [cell.font for cell, text in zip(row, texts, strict=True) if text.strip()]
            if any(font.strike for font in fonts):
                self._note("Its text is struck through, and was still imported.", number)
            if len(fonts) == 1 and fonts[0].bold:
                self._lone_bold_rows.add(number)
            if formulas := [index for index, cell in enumerate(row) if cell.data_type == "f"]:
                saved = next(cells for at, cells in self._results if at == number)
                for index in formulas:
                    if saved[index].value is not None or saved[index].data_type == "str":
                        texts[index] = _shown(saved[index])
                    else:
                        self._note(
                            "A formula has no saved result, so its own text was kept.",
                            number,
                            is_garbled=True,
                        )
                row = saved
            if errors := [cell.value for cell in row if cell.data_type == "e"]:
                self._note(
                    f"A cell holds the error {errors[0]} in place of a value.", number, is_garbled=True
                )
            if self._merged.fill(texts, number):
                self._note("A merged cell reaches into this row, so its text was repeated here.", number)
            yield texts

    def tidy(self, table: Table) -> None:
        """Removes the headings of sections, and adds the notes."""
        positions, rows = table.layout.positions, []
        for row in table.rows:
            filled = [(position, cell) for position, cell in zip(positions, row.cells, strict=True) if cell]
            if len(filled) == 1 and not filled[0][1].endswith(QUESTION_MARKS):
                if self._is_heading(row.number, filled[0][0], table.layout):
                    text = "It is a heading in merged cells, and was not imported."
                    self._notes.append(ImportNote(text, row.number, left_out=True, holds_no_test=True))
                    continue
                if row.number in self._lone_bold_rows:
                    self._note("It is bold and stands alone. If it is a heading, delete it.", row.number)
            # A filter that was left on must not make the test smaller.
            if row.number in self._hidden_rows:
                self._note("It is hidden in the sheet, and was still imported.", row.number)
            rows.append(row)
        table.rows = rows
        for name, position in zip(table.header, positions, strict=True):
            if any(position in hidden for hidden in self._hidden_columns):
                self._note(f"The column “{excerpt(name)}” is hidden in the sheet, and was read too.", None)
        table.notes += self._notes

    def _is_heading(self, row: int, position: int, layout: Layout) -> bool:
        """Whether the cell is wider than the header's cell or, with no header, covers another column."""
        last = self._merged.last_column(row, position)
        if layout.header_row:
            return last > self._merged.last_column(layout.header_row, position)
        return any(position < other <= last for other in layout.positions)

    def _note(self, text: str, row: int | None, *, is_garbled: bool = False) -> None:
        self._notes.append(ImportNote(text, row, is_garbled=is_garbled))


class _Merged:
    """A cell merged over several rows shows in all of them, but is stored only in the first."""

    def __init__(self, xml: bytes) -> None:
        from openpyxl.utils import column_index_from_string

        self._starting: dict[int, dict[int, int]] = defaultdict(dict)  # by row: columns and their last rows
        self._open: dict[int, tuple[int, str]] = {}  # by column: the last row and the text
        self._last_columns: dict[tuple[int, int], int] = {}  # by the first row and column
        for left, first, right, last in _MERGE.findall(xml):
            column = column_index_from_string(left.decode()) - 1
            self._starting[int(first)][column] = int(last)
            self._last_columns[int(first), column] = column_index_from_string(right.decode()) - 1

    def last_column(self, row: int, column: int) -> int:
        return self._last_columns.get((row, column), column)

    def fill(self, texts: list[str], number: int) -> bool:
        """A row that has no text of its own only continues the merged row above, so it stays empty."""
        if not any(map(str.strip, texts)):
            return False
        self._open = {column: cell for column, cell in self._open.items() if cell[0] >= number}
        for column, (_, text) in self._open.items():
            texts += [""] * (column + 1 - len(texts))
            texts[column] = text
        repeated = bool(self._open)
        for column, last in self._starting.get(number, {}).items():
            # A header of two rows must not make a question of the word "Question".
            if column < len(texts) and texts[column] and role_of(texts[column]) is not ColumnRole.QUESTION:
                self._open[column] = last, texts[column]
        return repeated


def _results(content: bytes, name: str) -> Iterator[tuple[int, Any]]:
    yield from enumerate(_visible_sheets(content, results=True)[name].iter_rows(), 1)


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return from_xlsx_cell(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return format_number(value, cell.number_format or "")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(":00").removesuffix(" 00:00")
    if isinstance(value, datetime.time):
        return value.isoformat("seconds").removesuffix(":00")
    return str(getattr(value, "text", value))  # a duration, or an array formula
