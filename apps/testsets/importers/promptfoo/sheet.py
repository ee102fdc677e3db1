"""promptfoo's CSV files and workbooks, whose special columns start with two underscores."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from apps.testsets.importers.collector import Collector
from apps.testsets.importers.columns import apply_corrections
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.promptfoo.assertions import TYPES
from apps.testsets.importers.promptfoo.cases import make_cases, variable_roles
from apps.testsets.importers.promptfoo.config import PromptfooTest, SheetRow, note_settings
from apps.testsets.importers.types import ColumnMapping, ColumnRole, ImportColumn, Imported, Table, TableRow

_SPECIAL = re.compile(
    r"__(expected|description|prefix|suffix|metric|threshold|provideroutput|metadata|config)"
)
_OLD_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_NAMES = "|".join(sorted([*TYPES, *_OLD_NAMES], key=len, reverse=True))
_ASSERTION = re.compile(rf"((?:not-)?(?:{_NAMES}))(?:\(([0-9.]+)\))?(?::(.*))?", re.DOTALL | re.IGNORECASE)


def is_sheet(table: Table) -> bool:
    return any(_special(name) for name in table.header)


def read_sheet(table: Table, mapping: ColumnMapping) -> Imported:
    names = [name for name in table.header if not _special(name)]
    recognised = iter(variable_roles(names))
    roles = apply_corrections([_special_role(name) or next(recognised) for name in table.header], mapping)
    collector = Collector.for_table(table, roles)
    columns = collector.imported.columns
    tests = [_test(row, columns, collector) for row in table.rows]
    return make_cases(tests, [], {column.name: column.role for column in columns}, collector)


def row_tests(
    table: Table, collector: Collector, complete: Callable[[PromptfooTest], None]
) -> list[SheetRow]:
    """For a table that a config names. `complete` may change each test."""
    columns = [ImportColumn(name, _special_role(name) or ColumnRole.VARIABLE) for name in table.header]

    def read(cells: list[str], number: int) -> PromptfooTest:
        complete(test := _test(TableRow(number, cells), columns, collector))
        return test

    return [SheetRow(partial(read, row.cells)) for row in table.rows]


def _special(name: str) -> str:
    found = _SPECIAL.match(name.lower())
    return found[1] if found else ""


def _special_role(name: str) -> ColumnRole | None:
    if _special(name) == "metadata" and name.partition(":")[2] == "conversationId":
        return ColumnRole.CONVERSATION_ID
    roles = {
        "": None,
        "expected": ColumnRole.CHECKS,
        "metadata": ColumnRole.TAGS,
        "provideroutput": ColumnRole.ANSWER,
    }
    return roles.get(_special(name), ColumnRole.IGNORED)


def _test(row: TableRow, columns: list[ImportColumn], collector: Collector) -> PromptfooTest:
    test = PromptfooTest(row.number)
    for column, cell in zip(columns, row.cells, strict=True):
        special = _special(column.name)
        if not special or (special != "expected" and column.role is not _special_role(column.name)):
            test.variables[column.name] = cell
        elif not cell:
            continue
        elif special == "expected":
            _add_expected(test, cell, column.role, collector)
        elif special in ("prefix", "suffix"):
            # Cells are trimmed, so the space that stood between the two texts is put back.
            test.options[special] = f"{cell} " if special == "prefix" else f" {cell}"
        elif special == "metadata":
            key = column.name.partition(":")[2]
            items = [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell)]
            test.metadata[key.removesuffix("[]")] = items if key.endswith("[]") else cell
        elif special in ("metric", "config"):
            collector.note(f"The column “{excerpt(column.name)}” was not imported.")
        else:
            note_settings({special.replace("output", "Output"): cell}, collector)
    return test


def _add_expected(test: PromptfooTest, cell: str, role: ColumnRole, collector: Collector) -> None:
    if role not in (ColumnRole.CHECKS, ColumnRole.REFERENCE):
        return
    if assertion := _assertion(cell):
        test.assertions.append(assertion)
    elif role is ColumnRole.REFERENCE:
        test.references.append(cell)
    else:
        test.assertions.append({"type": "equals", "value": cell})
        collector.note(
            "Its expected text names no assertion, so the reply must equal it, as in promptfoo. "
            "To accept other wordings, make its column the reference.",
            test.row,
        )


def _assertion(cell: str) -> dict[str, Any] | None:
    if cell.startswith("file://"):
        return {"type": "python" if ".py" in cell else "javascript"}
    found = _ASSERTION.fullmatch(cell)
    # "Cost: 5 euros" is an answer. Types are lower case, though a spreadsheet may capitalise "Contains:".
    if not found or (not found[1].islower() and "contains" not in found[1].lower() and "-" not in found[1]):
        return None
    name, threshold, value = found[1].lower(), found[2], (found[3] or "").strip()
    return {"type": _OLD_NAMES.get(name, name), "value": value or None, "threshold": threshold}
