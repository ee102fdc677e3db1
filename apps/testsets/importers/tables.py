"""A table's rows as cases."""

import re

from apps.testsets.cases import MAX_TURNS, CaseData
from apps.testsets.importers.collector import Collector
from apps.testsets.importers.columns import SPEAKER_COLUMNS, apply_corrections, recognise, role_of
from apps.testsets.importers.conversations import RowCase, add_conversations, conversation_id
from apps.testsets.importers.header import QUESTION_MARKS, is_comment
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.types import (
    ColumnMapping,
    ColumnRole,
    ImportColumn,
    Imported,
    ImportNote,
    Table,
    TableRow,
)

_USUAL_ORDER = [ColumnRole.QUESTION, ColumnRole.REFERENCE, ColumnRole.KEY_POINTS, ColumnRole.TAGS]
_TURN_NUMBER = re.compile(r"(?:turn|step)[ _]?(?:number|no\.?|index|id|#)?", re.IGNORECASE)
_USERS = {"user", "human", "customer", "me"}
_OTHER_SPEAKERS = {"assistant", "bot", "chatbot", "ai", "system", "tool"}


def read(table: Table, mapping: ColumnMapping) -> Imported:
    roles = apply_corrections(recognise(table.header) if table.has_header else _by_position(table), mapping)
    if ColumnRole.QUESTION not in roles:
        unused = [i for i, role in enumerate(roles) if role is ColumnRole.IGNORED and i not in mapping.roles]
        if len(asking := [i for i in unused if _mostly_asks(table, i)]) == 1:
            roles[asking[0]] = ColumnRole.QUESTION
    for index, name in enumerate(table.header):
        if index in mapping.roles:
            continue
        is_unused = roles[index] is ColumnRole.IGNORED and ColumnRole.CONVERSATION_ID not in roles
        if roles[index] is ColumnRole.CONVERSATION_ID or (is_unused and name.lower() == "conversation"):
            roles[index] = ColumnRole.CONVERSATION_ID if _holds_ids(table, index) else ColumnRole.IGNORED
    collector = Collector.for_table(table, roles)
    columns = collector.imported.columns
    collector.imported.unread_keys = table.unread_keys
    if ColumnRole.QUESTION not in roles:
        return collector.finish(knows_question=False)
    if not table.has_header and not mapping.roles and len(columns) > 1:
        order = ", ".join(role.label.lower() for role in roles)
        collector.note(f"No header was found, so the columns were read as: {order}.")
    order_column = _turn_column(table, roles)
    for index, column in enumerate(columns):
        if not column.example or index in mapping.roles or index == order_column:
            continue
        if column.role is ColumnRole.IGNORED:
            collector.note(f"The column “{excerpt(column.name)}” was not imported.")
        elif column.role is ColumnRole.QUESTION and table.has_header and role_of(column.name) is None:
            collector.note(f"The column “{excerpt(column.name)}” was taken as the questions.")
        elif column.role is ColumnRole.ANSWER:
            collector.note(
                f"The column “{column.name}” was taken as the chatbot's old answers, and not imported."
            )
        elif (
            column.role is ColumnRole.REFERENCE
            and role_of(column.name) is ColumnRole.ANSWER
            and ColumnRole.CONTEXTS in roles
        ):
            collector.note(
                f"“{column.name}” was taken as the reference. If a chatbot wrote it, set it to Ignored."
            )
    rows = _without_replies(table, collector)
    cases = [_row_case(row, columns, collector) for row in rows]
    if order_column is not None:
        cases = _in_turn_order(cases, [int(row.cells[order_column]) for row in rows])
    if ColumnRole.CONVERSATION_ID in roles:
        _tidy_conversations(cases, columns, collector)
    add_conversations(cases, collector)
    return collector.finish(knows_question=True)


def _row_case(row: TableRow, columns: list[ImportColumn], collector: Collector) -> RowCase:
    read = RowCase(row.number, CaseData([]))
    for column, cell in zip(columns, row.cells, strict=True):
        collector.fill(read.case, column.role, column.name, cell, row.number)
        if column.role is ColumnRole.CONVERSATION_ID:
            read.conversation = conversation_id(cell)
    if any("\\n" in reference for reference in read.case.references):
        collector.note("Its reference holds a written \\n, which was kept as typed.", row.number)
    if len(columns) > 1 and read.case.turns and not any(row.cells[1:]) and is_comment(row):
        collector.note(
            "It starts with #, but was imported. A comment must stand above the header.", row.number
        )
    return read


def _without_replies(table: Table, collector: Collector) -> list[TableRow]:
    """A chat log has a row for each message, and a column that says whose it is."""
    for index, name in enumerate(table.header):
        speakers = (
            {row.cells[index].lower() for row in table.rows} if name.lower() in SPEAKER_COLUMNS else set()
        )
        if speakers & _USERS and speakers & _OTHER_SPEAKERS:
            rows = []
            for row in table.rows:
                if row.cells[index].lower() in _USERS:
                    rows.append(row)
                else:
                    text = "It is not the user's message, so it was not imported."
                    collector.add_note(ImportNote(text, row.number, left_out=True, holds_no_test=True))
            return rows
    return table.rows


def _turn_column(table: Table, roles: list[ColumnRole]) -> int | None:
    """The column that numbers the turns of each conversation."""
    if ColumnRole.CONVERSATION_ID not in roles:
        return None
    named = (index for index, name in enumerate(table.header) if _TURN_NUMBER.fullmatch(name))
    return next((i for i in named if all(re.fullmatch(r"\d{1,9}", row.cells[i]) for row in table.rows)), None)


def _in_turn_order(cases: list[RowCase], numbers: list[int]) -> list[RowCase]:
    starts = {case.conversation: case.row for case in reversed(cases) if case.conversation}
    places = {
        case.row: (starts.get(case.conversation, case.row), n) for case, n in zip(cases, numbers, strict=True)
    }
    return sorted(cases, key=lambda case: places[case.row])


def _tidy_conversations(cases: list[RowCase], columns: list[ImportColumn], collector: Collector) -> None:
    last = {case.conversation: case for case in cases if case.conversation and case.case.turns}
    references = [column.name for column in columns if column.role is ColumnRole.REFERENCE]
    # As in Copilot Studio, earlier responses only show how the conversation may go.
    shows_history = all(role_of(name) is ColumnRole.ANSWER for name in references)
    for case in cases:
        if last and not case.conversation:
            collector.note("It has no conversation id, so it is asked by itself.", case.row)
        elif shows_history and case.case.references and last.get(case.conversation, case) is not case:
            case.case.references = []
            text = (
                f"Only the last “{references[0]}” of a conversation is its reference. "
                "To have this one checked too, name the column “reference”."
            )
            collector.note(text, case.row, left_out=True)


def _holds_ids(table: Table, index: int) -> bool:
    """One value all the way down a long table is a setting, such as a session to use."""
    values = {row.cells[index] for row in table.rows}
    return (len(values) > 1 or len(table.rows) <= MAX_TURNS) and all(len(value) <= 200 for value in values)


def _mostly_asks(table: Table, index: int) -> bool:
    return 2 * sum(row.cells[index].endswith(QUESTION_MARKS) for row in table.rows) > len(table.rows)


def _by_position(table: Table) -> list[ColumnRole]:
    """The usual order, starting at the column that asks the most questions and is not just a numbering."""

    def question_score(index: int) -> tuple[int, bool]:
        cells = [row.cells[index] for row in table.rows]
        asked = sum(cell.endswith(QUESTION_MARKS) for cell in cells)
        # One reference that ends in a question mark is no reason to pass over the first column.
        return (asked if asked * 2 > len(cells) else 0), not all(cell[-1:].isdigit() for cell in cells)

    width = len(table.header)
    first = max(range(width), key=question_score)
    return ([ColumnRole.IGNORED] * first + _USUAL_ORDER + [ColumnRole.IGNORED] * width)[:width]
