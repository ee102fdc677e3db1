"""Data from JSON or YAML: a promptfoo file, or else a table of flat records."""

from dataclasses import dataclass
from typing import Any

from apps.testsets.importers import botium, limits
from apps.testsets.importers.columns import question_name, role_of
from apps.testsets.importers.header import filled_rows, make_table
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.types import BadFile, ColumnMapping, ImportNote, Table, TableRow
from apps.testsets.importers.values import as_list, as_text

_CONFIG_KEYS = {"prompts", "providers", "targets", "defaultTest", "scenarios", "assertionTemplates"}

Items = list[tuple[int, Any]]  # each with its row number


@dataclass
class PromptfooFile:
    config: dict[str, Any]
    tests: Items


def from_document(data: Any, mapping: ColumnMapping) -> Table | PromptfooFile:
    if not isinstance(data, dict | list):
        raise BadFile("The file holds no list of questions. Give a list of objects that have a “question”.")
    if isinstance(data, list):
        return from_items(_numbered(data), mapping)
    if botium.is_document(data):
        return botium.read_document(data)
    if ("tests" in data or not _is_test(data)) and (_CONFIG_KEYS & data.keys() or _has_promptfoo_tests(data)):
        return PromptfooFile(data, _numbered(as_list(data.get("tests"))))
    question = question_name([str(name) for name in data])
    if question is None or _is_records(data[question]):
        lists = [name for name, value in data.items() if isinstance(value, list) and value]
        if name := next((name for name in lists if _is_records(data[name])), None):
            read = from_items(_numbered(data[name]), mapping)
            if isinstance(read, Table) and len(lists) > 1:
                read.notes.append(ImportNote(f"Of the file's lists, only “{excerpt(str(name))}” was read."))
            if isinstance(read, Table):
                read.unread_keys = [excerpt(str(key)) for key, value in data.items() if key != name and value]
                read.notes += [
                    ImportNote(f"The section “{excerpt(str(key))}” was not imported.")
                    for key, value in data.items()
                    if key not in lists and value
                ]
            return read
    elif _is_frame(data):
        rows = _numbered(list(data[question]))
        limits.check_limit(len(rows) * len(data), limits.MAX_CELLS, "cells")
        return _table([(number, {name: data[name][row] for name in data}) for number, row in rows])
    elif _is_columns(data, question):
        return _from_columns(data, len(data[question]))
    return from_items([(1, data)], mapping)


def from_items(items: Items, mapping: ColumnMapping) -> Table | PromptfooFile:
    values = [item for _, item in items]
    if any(map(_is_test, values)):
        return PromptfooFile({}, items)
    if all(isinstance(item, list) for item in values):
        return make_table(filled_rows([as_text(cell) for cell in row] for row in values), mapping)
    return _table(items)


def _table(items: Items) -> Table:
    names: dict[Any, None] = {}
    for _, item in items:
        names.update(dict.fromkeys(item) if isinstance(item, dict) else {})
        limits.check_limit(
            len(names), limits.MAX_COLUMNS, "different fields", "Keep one question per object."
        )
    limits.check_limit(len(names) * len(items), limits.MAX_CELLS, "cells")
    # A bare text in the list is a question.
    question = question_name([str(name) for name in names]) or "question"
    if not all(isinstance(item, dict) for _, item in items):
        names[question] = None
    table = Table([_printable(str(name)) for name in names], [])
    for number, item in items:
        record = item if isinstance(item, dict) else {question: item}
        cells = [as_text(record.get(name)).strip() for name in names]
        if any(cells):
            table.rows.append(TableRow(number, cells))
    if not table.rows:
        raise BadFile("There is nothing to import: the list is empty. Add one object per question.")
    return table


def _is_frame(data: dict[str, Any]) -> bool:
    """Whether it is in pandas's default layout, where each column is an object keyed by row number."""
    first = next(iter(data.values()))
    alike = all(isinstance(column, dict) and column.keys() == first.keys() for column in data.values())
    return alike and all(str(row).isdigit() for row in first)


def _is_columns(data: dict[str, Any], question: str) -> bool:
    """Whether the list under `question` holds many questions, rather than the turns of one."""
    asked = data[question]
    if not isinstance(asked, list) or question == "turns" or any(isinstance(item, dict) for item in asked):
        return False
    return all(isinstance(value, list) for name, value in data.items() if role_of(str(name)))


def _from_columns(data: dict[str, Any], length: int) -> Table:
    """An object of lists, as Ragas and Hugging Face hold a data set."""
    lists = {name: value for name, value in data.items() if isinstance(value, list)}
    limits.check_limit(length, limits.MAX_QUESTIONS, "questions")
    limits.check_limit(length * len(data), limits.MAX_CELLS, "cells")
    for name, value in lists.items():
        if len(value) != length:
            raise BadFile(
                f"The list “{excerpt(str(name))}” has {len(value)} items for {length} questions. "
                "Give it one item per question, or write one object per question."
            )
    table = _table(
        _numbered([dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)])
    )
    table.notes += [
        ImportNote(f"“{excerpt(str(name))}” is not a list with an item per question, so it was not imported.")
        for name in data
        if name not in lists
    ]
    return table


def _numbered(items: list[Any]) -> Items:
    limits.check_limit(len(items), limits.MAX_QUESTIONS, "questions")
    return list(enumerate(items, 1))


def _printable(name: str) -> str:
    return name.strip().encode(errors="replace").decode()


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) and "content" not in item for item in value)


def _is_test(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    return "assert" in item or ("vars" in item and question_name([str(name) for name in item]) is None)


def _has_promptfoo_tests(data: dict[str, Any]) -> bool:
    return any(
        _is_test(test)
        or (isinstance(test, dict) and bool({"$ref", "path"} & test.keys()))
        or (isinstance(test, str) and (isinstance(data["tests"], str) or "://" in test))
        for test in as_list(data.get("tests"))
    )
