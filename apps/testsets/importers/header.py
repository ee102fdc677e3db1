"""Turn a grid of cells into a table: find its header, if it has one, below any title."""

import re
from collections.abc import Iterable
from itertools import takewhile

from apps.testsets.importers import limits
from apps.testsets.importers.columns import role_of
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.types import (
    BadFile,
    ColumnMapping,
    ColumnRole,
    ImportNote,
    Layout,
    Table,
    TableRow,
)

HEADER_WITHIN = 15  # rows that are neither empty nor comments
TOP_ROWS = 200  # how far down a header can stand below comments, or below an introduction
QUESTION_MARKS = ("?", "？", "؟")

_COMMENT = re.compile(r"#+(?:\s|$)")
_YEAR = re.compile(r"\b20\d\d\b")
_HEADER_WORD = re.compile(
    r"\b(?:ask|say|said|should|want|expect|question|answer|repl|respon|input|output|text|message)",
    re.IGNORECASE,
)
# Words of a short message, which no column's name has.
_SPOKEN = re.compile(
    r"\b(?:hello|hi|hey|bye|goodbye|thanks|thank|welcome|please|sorry|yes|sure|ok|okay|help|i|my|me|you|your"
    r"|good (?:morning|afternoon|evening|night)|hallo|guten|danke|hola|gracias|bonjour|salut|merci|ciao|olá"
    r"|hej|hoi|你好|こんにちは)\b|\d \w",
    re.IGNORECASE,
)


def filled_rows(grid: Iterable[list[str]]) -> list[TableRow]:
    """The rows that are not empty, numbered and trimmed."""
    rows: list[TableRow] = []
    cell_count = characters = 0
    for number, cells in enumerate(grid, 1):
        limits.check_lines(number)
        cell_count += len(cells)
        limits.check_limit(
            cell_count, limits.MAX_CELLS, "cells", "Delete empty rows and columns, or split it."
        )
        characters += sum(map(len, cells))
        limits.check_limit(characters, limits.MAX_CHARACTERS, "characters")
        cells = [cell.strip() for cell in cells]
        if any(cells):
            rows.append(TableRow(number, cells))
            limits.check_limit(len(rows) - TOP_ROWS, limits.MAX_QUESTIONS, "rows")
    return rows


def is_comment(row: TableRow) -> bool:
    """A lone # beside other cells names a column of numbers."""
    first = next(cell for cell in row.cells if cell)
    return _COMMENT.match(first) is not None and (first != "#" or _width(row) == 1)


def named_header(rows: list[TableRow]) -> tuple[int, int] | None:
    """The position of the row with the most column names that we know, and how many it has."""
    rows = rows[:TOP_ROWS]
    plain = [position for position, row in enumerate(rows) if not is_comment(row)]
    # Below a long introduction, only the first row of several cells can be the header.
    wide = [position for position in plain if _width(rows[position]) > 1][:1]
    below_introduction = wide if wide and wide[0] not in plain[:HEADER_WITHIN] else []
    # A comment often lists the columns, so it is the header only if no other row is.
    for positions in (plain[:HEADER_WITHIN], below_introduction, list(range(len(rows)))[:HEADER_WITHIN]):
        found = _most_names([rows[position] for position in positions])
        if found and (found[1] > 1 or positions is not below_introduction):
            return positions[found[0]], found[1]
    return None


def _most_names(rows: list[TableRow]) -> tuple[int, int] | None:
    best: tuple[int, int] | None = None
    top = [[cell for cell in row.cells[: limits.MAX_COLUMNS] if cell] for row in rows]
    first_question = next((position for position, cells in enumerate(top) if _asks(cells)), 0)
    for position, cells in enumerate(top):
        beside = [
            cell for row in top[max(position - 1, 0) : position + 2] if row is not cells for cell in row
        ]
        names = _names(cells, beside)
        tops_questions = position + 1 == first_question and len(cells) > 1 and all(map(_is_name, cells))
        if not (_is_header(cells, names, top[:position]) or (names and tops_questions)):
            continue
        if best is None or len(names) > best[1] or (len(names) == best[1] and tops_questions):
            best = (position, len(names))
    return best


def _names(cells: list[str], beside: list[str]) -> list[str]:
    # "Turn 1" names a column, but "Question 1" above "Question 2" is a row of data.
    counts_rows = any(role_of(cell) and cell[-1].isdigit() for cell in beside)
    return [cell for cell in cells if role_of(cell) and not (counts_rows and cell[-1].isdigit())]


def _is_header(cells: list[str], names: list[str], above: list[list[str]]) -> bool:
    """A lower row needs more evidence, because the rows above a header are not imported."""
    roles = {role_of(name) for name in names}
    if any(name.startswith("__") for name in names) or (ColumnRole.QUESTION in roles and len(roles) > 1):
        return True
    if not roles or any(map(_asks, [*above, cells])):
        return False
    if len(cells) == 1:
        return ColumnRole.QUESTION in roles and (not above or cells[0].lower().startswith("question"))
    if ColumnRole.QUESTION in roles and any(name.lower().startswith("question") for name in names):
        return True
    if above and len(above[0]) >= len(cells) and len(roles) < 2:
        return False
    return ColumnRole.QUESTION in roles or all(map(_is_name, cells))


def make_table(rows: list[TableRow], mapping: ColumnMapping, pasted: bool = False) -> Table:
    if not rows:
        raise BadFile("There is nothing to import: it is empty. Add one question per row.")
    notes: list[ImportNote] = []
    position = _header_position(rows, mapping, pasted, notes)
    names = [] if position is None else rows[position].cells
    start = 0 if position is None else position + 1
    if position is None and mapping.has_header is None:
        start = next((at for at, row in enumerate(rows) if not is_comment(row) or _asks(row.cells)), 0)
    for row in rows[: start if position is None else position]:
        if is_comment(row):
            notes.append(ImportNote("It starts with # and was skipped as a comment.", row.number))
        else:
            text = f"“{excerpt(' '.join(row.cells))}” stands above the header and was taken as a title."
            notes.append(ImportNote(text, row.number))
    body = []
    for row in rows[start:]:
        if row.cells == names:
            notes.append(ImportNote("This repeats the header and was skipped.", row.number))
        else:
            body.append(row)

    used = sorted(
        {i for cells in [names, *(row.cells for row in body)] for i, cell in enumerate(cells) if cell}
    )
    limits.check_limit(len(used), limits.MAX_COLUMNS, "columns", "Keep one question per row.")
    limits.check_limit(len(used) * len(body), limits.MAX_CELLS, "cells")

    def pick(cells: list[str]) -> list[str]:
        return [cells[index] if index < len(cells) else "" for index in used]

    header: list[str] = []
    for index, name in zip(used, pick(names), strict=True):
        header.append(f"{name} (column {index + 1})" if name in header else name or f"Column {index + 1}")
    layout = Layout(
        None if position is None else rows[position].number,
        [(row.number, _start_of(row)) for row in rows[: start + 2 * HEADER_WITHIN][:TOP_ROWS]],
        used,
    )
    picked = [TableRow(row.number, pick(row.cells)) for row in body]
    return Table(header, picked, bool(names), notes=notes, layout=layout)


def _start_of(row: TableRow) -> str:
    return excerpt(", ".join(filter(None, row.cells)))


def _header_position(
    rows: list[TableRow], mapping: ColumnMapping, pasted: bool, notes: list[ImportNote]
) -> int | None:
    if mapping.header_row is not None:
        numbers = [row.number for row in rows]
        if mapping.header_row not in numbers:
            raise BadFile(
                f"Row {mapping.header_row} is empty, so it cannot be the header. Choose another row."
            )
        return numbers.index(mapping.header_row)
    if mapping.has_header is False:
        return None
    named = named_header(rows)
    if named and (named[1] > 1 or _width(rows[named[0]]) == 1):
        return named[0]
    top = [position for position, row in enumerate(rows[:TOP_ROWS]) if not is_comment(row)][:HEADER_WITHIN]
    guess = _guess_header(rows, top, pasted)
    # One known name can be part of a title, such as "Topic: Hours".
    if named and (guess is None or guess <= named[0] or _rank(rows[guess]) <= _rank(rows[named[0]])):
        return named[0]
    if mapping.has_header and guess is None:
        return next((position for position in top if _width(rows[position]) > 1), top[0] if top else 0)
    if guess is not None and not mapping.has_header:
        text = f"“{_start_of(rows[guess])}” was taken as the header. If it is not, choose the header row."
        notes.append(ImportNote(text, rows[guess].number))
    return guess


def _guess_header(rows: list[TableRow], top: list[int], pasted: bool) -> int | None:
    """A header of unknown names is a row of short labels, above cells that are not labels."""
    above_questions = takewhile(lambda position: not _asks(rows[position].cells), top)
    wide = [position for position in above_questions if _width(rows[position]) > 1]

    def follows_title(position: int) -> bool:
        """An empty row ends a title, and a title often holds a date."""
        above = rows[position - 1]
        return position != wide[0] and (
            rows[position].number > above.number + 1 or any(map(_YEAR.search, above.cells))
        )

    candidates = [
        position
        for position in wide
        if all(map(_is_name, filter(None, rows[position].cells)))
        and (position == wide[0] or follows_title(position) or _rank(rows[position]) > _rank(rows[wide[0]]))
    ]
    position = max(candidates, key=lambda at: (_rank(rows[at]), follows_title(at)), default=None)
    if position is None:
        return None
    labels = {index: cell for index, cell in enumerate(rows[position].cells) if cell}
    # A paste often starts below its header, where "Returns" beside "Any time" is a question and its answer.
    if pasted and any(" " in label for label in labels.values()):
        return None
    column = min(labels)
    below = [rows[at].cells for at in top if at > position and len(rows[at].cells) > column]
    return position if any(_asks(cells) or not _is_label(cells[column]) for cells in below) else None


def _rank(row: TableRow) -> tuple[int, bool]:
    """A header is wider than a title, or says what its columns hold: "Guest asks", "We say"."""
    return _width(row), sum(bool(role_of(cell) or _HEADER_WORD.search(cell)) for cell in row.cells) > 1


def _asks(cells: list[str]) -> bool:
    return any(cell.endswith(QUESTION_MARKS) for cell in cells)


def _is_name(cell: str) -> bool:
    return _is_label(cell) and (role_of(cell) is not None or not _SPOKEN.search(cell))


def _width(row: TableRow) -> int:
    return sum(map(bool, row.cells))


def _is_label(cell: str) -> bool:
    ends_sentence = cell.endswith((*QUESTION_MARKS, ".", "!", "。", "！"))
    return 0 < len(cell) <= 40 and len(cell.split()) <= 3 and not ends_sentence and not cell[0].isdigit()
