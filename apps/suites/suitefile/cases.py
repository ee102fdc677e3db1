"""Reads the cases and checks of a suite's set: those written in the suite, and those in a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from apps.formats.templates.placeholders import Path as KeyPath
from apps.judging.checks import make_check
from apps.judging.checks.python import PythonCheck
from apps.judging.types import Check
from apps.projects.commands import BadInput, Say, as_bad_input, read_file
from apps.projects.formatting import did_you_mean
from apps.suites.dropped import as_warnings, dropped_parts, loses_a_test, name_of, unread_columns
from apps.suites.python.processes import FunctionName
from apps.suites.sets import import_questions, table_mapping
from apps.suites.suitefile.chatbots import python_function
from apps.suites.suitefile.model import CaseSection, SetSection
from apps.suites.suitefile.source import SuiteSource
from apps.testsets.cases import TURN_SEPARATOR, CaseData, call_case
from apps.testsets.importers import BadFile, ColumnMapping, ImportNote, read_table
from apps.testsets.importers.limits import MAX_BYTES
from apps.testsets.importers.notes import group_notes
from apps.testsets.importers.safe_yaml import load_yaml, yaml_lines
from apps.testsets.importers.values import json_or_none
from apps.testsets.kinds import SetKind
from apps.testsets.kinds.protocols import RESULT_CHECKS, tool_call_fields
from apps.testsets.validation import goal_case, validate_turns

_QUESTION_KEYS = {"question", "reference", "key_points", "contexts", "tags", "checks", "variables"}
_LIST_COLUMNS = {"criteria", "checks", "tags"}


class CaseReader:
    """Reads the cases of one set. A mistake becomes a problem of `source`."""

    def __init__(
        self, source: SuiteSource, place: KeyPath, section: SetSection, kind: SetKind, say: Say
    ) -> None:
        self._source, self._place, self._section, self._kind, self._say = source, place, section, kind, say
        self.warnings: list[str] = []
        self.functions: dict[FunctionName, KeyPath] = {}  # of the Python checks, with a place that names it

    def cases(self) -> list[CaseData]:
        cases, kind = [], self._kind
        if name := self._section.file:
            with self._source.at(*self._place, "file"):
                has_questions = kind.holds_questions or kind.uses_dataset
                cases = self._import_questions(name) if has_questions else self._import_goals(name)
        for index, section in enumerate(self._section.cases):
            with self._source.at(*(place := (*self._place, "cases", index))):
                cases.append(self._case(section, place))
        return cases

    def checks(self, written: list[Any], place: KeyPath) -> list[Check]:
        checks = []
        for index, one in enumerate(written):
            with self._source.at(*place, "checks", index):
                checks.append(self._check(one, (*place, "checks", index)))
        return checks

    def _check(self, written: Any, place: KeyPath) -> Check:
        value: Any
        if isinstance(written, str):
            kind, _, value = written.partition(":")
        elif isinstance(written, dict) and "kind" in written and written.keys() <= {"kind", "value"}:
            kind, value = written["kind"], written.get("value")
        elif isinstance(written, dict) and len(written) == 1:
            [(kind, value)] = written.items()
        else:
            raise BadInput("Write a check as KIND, KIND:VALUE or {KIND: VALUE}.")
        if str(kind).strip().lower() != PythonCheck.name:
            return make_check(kind, value)
        function = python_function(self._source, str(value))
        self.functions.setdefault(function, place)
        return Check(PythonCheck.name, str(function))

    def _case(self, section: CaseSection, place: KeyPath) -> CaseData:
        kind = self._kind
        is_call = kind.takes_tool_calls and not section.goal
        fields = tool_call_fields() if is_call else kind.goal_fields()
        if fields:
            takes = {*fields, "tags", "checks"} if is_call else {*fields, "tags"}
        else:
            takes = _QUESTION_KEYS - {"checks"} if kind.scored else _QUESTION_KEYS
        for key in section.given().keys() - takes:
            raise BadInput(
                f"In a set of the kind {kind.name}, a case has no “{key}”. "
                f"It can have: {', '.join(sorted(takes))}."
            )
        if not getattr(section, first := next(iter(fields), "question")):
            raise BadInput(f"The key “{first}” is missing.")
        checks = self.checks(section.checks, place)
        values = {name: field.clean(getattr(section, name)) for name, field in fields.items()}
        if is_call:
            for check in (check for check in checks if check.kind not in (*RESULT_CHECKS, PythonCheck.name)):
                raise BadInput(
                    f"“{check.kind}” cannot check a tool's result. Use one of: {', '.join(RESULT_CHECKS)}."
                )
            return replace(call_case(checks=checks, **values), tags=section.tags)
        if fields:
            return replace(goal_case(values), tags=section.tags)
        turns = section.question[0].split(TURN_SEPARATOR) if len(section.question) == 1 else section.question
        if not all(turns := [turn.strip() for turn in turns]):
            raise BadInput("A turn cannot be empty.")
        validate_turns(turns)
        references, key_points, contexts, tags = (
            [text.strip() for text in texts]
            for texts in (section.reference, section.key_points, section.contexts, section.tags)
        )
        return CaseData(turns, references, key_points, contexts, tags, checks, section.variables)

    def _import_questions(self, name: str) -> list[CaseData]:
        section, path = self._section, self._source.file(name)
        imported = import_questions(path, table_mapping(section.sheet, section.header_row))
        dropped = dropped_parts(imported)
        if self._kind.scored and any(case.checks for case in imported.cases):
            dropped.append(ImportNote("The rows' own “checks” are not used: all rows get the set's metrics."))
        self._refuse_or_warn(name, dropped, has_lines=imported.rows_are_items)
        said = set(dropped)
        others = (note for note in imported.notes if note not in said and not note.is_about_provider)
        for group in group_notes(others):
            self._say(f"Warning: {name}: {group}")
        return [case for case in imported.cases if not case.draft]

    def _import_goals(self, name: str) -> list[CaseData]:
        """The columns are named like the keys of a case."""
        section, content = self._section, read_file(self._source.file(name), MAX_BYTES)
        mapping = ColumnMapping(has_header=True, header_row=section.header_row or None, sheet=section.sheet)
        with as_bad_input(BadFile, subject=name):
            table = read_table(content, Path(name).name, mapping)
            if table.separator == "" and "," in table.header[0]:  # “goal, persona” was taken for a sentence
                table = read_table(content, Path(name).name, replace(mapping, separator=","))
        keys = ["_".join(column.lower().split()) for column in table.header]
        unknown = [
            column
            for column, key in zip(table.header, keys, strict=True)
            if key not in CaseSection.model_fields
        ]
        dropped = [*filter(loses_a_test, table.notes), *unread_columns(unknown, CaseSection.model_fields)]
        self._refuse_or_warn(name, dropped)
        if unknown:
            self._say(f"Warning: {name}: These columns were not imported: {', '.join(unknown)}.")
        cases = []
        for row in table.rows:
            cells: dict[str, Any] = {
                key: cell
                for key, cell in zip(keys, row.cells, strict=True)
                if cell and key in CaseSection.model_fields
            }
            for key in cells.keys() & {*_LIST_COLUMNS, "arguments"}:
                parsed = json_or_none(cells[key])
                cells[key] = (
                    [line for line in cells[key].splitlines() if line.strip()] if parsed is None else parsed
                )
            try:
                written = CaseSection.model_validate(cells)
            except ValidationError as error:
                first = error.errors()[0]
                raise BadInput(f"{name}, row {row.number}: {first['loc'][0]}: {first['msg']}.") from None
            with as_bad_input(BadInput, subject=f"{name}, row {row.number}"):
                cases.append(self._case(written, (*self._place, "file")))
                if any(check.kind == PythonCheck.name for check in cases[-1].checks):
                    raise BadInput("Write a Python check in the suite file itself.")
        return cases

    def _refuse_or_warn(self, name: str, dropped: list[ImportNote], *, has_lines: bool = True) -> None:
        allowed = {one.casefold() for one in self._section.allow_dropped}
        refused = [
            note for note in dropped if allowed.isdisjoint({name_of(note).casefold(), f"row {note.row}"})
        ]
        lines = _lines_of_items(self._source.file(name)) if refused and has_lines else {}
        assertions = {note.text: note.assertion for note in refused}
        for group in group_notes(refused):
            row = group.rows[0] if group.rows else None
            where = f", line {lines[row]}" if row in lines else f", row {row}" if row else ""
            more = f" (and {len(group.rows) - 1:,} more)" if len(group.rows) > 1 else ""
            to_allow = name_of(ImportNote(group.text, row))
            guess = _nearest_assertion(assertions.get(group.text, ""))
            self._source.add(
                (*self._place, "file"),
                f"{name}{where}{more}: {group.text}{guess} "
                f"To run without it, add “{to_allow}” to the set's `allow_dropped`.",
            )
        self.warnings += as_warnings(name, dropped)


def _nearest_assertion(name: str) -> str:
    if not name:
        return ""
    from apps.testsets.importers.promptfoo.assertions import TYPES  # slow to load

    return "" if name.removeprefix("not-") in TYPES else did_you_mean(name, TYPES)


def _lines_of_items(path: str) -> dict[int | None, int]:
    """In YAML and JSON, a row is an item's position in the list of tests. Empty for other files."""
    if Path(path).suffix.lower() not in (".yaml", ".yml", ".json"):
        return {}
    text = read_file(path, MAX_BYTES).decode("utf-8-sig")
    try:
        data = load_yaml(text)
    except BadFile:  # YAML refuses some JSON, as with tabs
        return {}
    lists = [key for key, value in data.items() if isinstance(value, list)] if isinstance(data, dict) else []
    parent = () if isinstance(data, list) else ("tests",) if "tests" in lists else tuple(lists[:1])
    if "scenarios" in lists:
        return {}
    return {
        place[-1] + 1: line
        for place, line in yaml_lines(text).items()
        if place[:-1] == parent and isinstance(place[-1], int)
    }
