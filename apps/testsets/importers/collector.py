"""Gathers a file's cases and notes, whatever its format."""

import json
import re
from itertools import pairwise
from typing import Any

from apps.judging.checks import KINDS, BadCheck, make_check
from apps.judging.types import Check
from apps.outbound.masking import storable
from apps.testsets.cases import MAX_TURNS, CaseData, is_storable
from apps.testsets.importers import cells, limits
from apps.testsets.importers.columns import role_of
from apps.testsets.importers.notes import excerpt, quoted_names
from apps.testsets.importers.types import ColumnRole, ImportColumn, Imported, ImportNote, NoQuestions, Table
from apps.testsets.importers.values import as_list, as_text, json_or_none

# A check starts after a line break or semicolon, but a rubric may hold both, so a kind's name must follow.
_KIND = "|".join(kind.replace("_", "[ _-]") for kind in KINDS)
_NEXT_CHECK = re.compile(rf"[;\n](?=[ \t]*(?:{_KIND})[ \t]*(?:[:;\r\n]|$))", re.IGNORECASE)
STARTS_WITH_CHECK = re.compile(rf"[ \t]*(?:{_KIND})[ \t]*(?:[:;]|$)", re.IGNORECASE)
_MAY_BE_A_CHECK = re.compile(r"[;\n](?=[ \t]*([a-z]{1,15}_[a-z_]{1,20}):)", re.IGNORECASE)
_YES, _NO = {"yes", "y", "true", "1", "x", "draft"}, {"no", "n", "false", "0"}


class Collector:
    def __init__(self, imported: Imported) -> None:
        self.imported = imported
        self._notes = dict.fromkeys(imported.notes)  # keeps the order, and each note once
        self._checks: dict[str, Check | str] = {}  # many rows share a check, and some are slow to validate
        self._check_count = 0

    @classmethod
    def for_table(cls, table: Table, roles: list[ColumnRole]) -> "Collector":
        columns = []
        for index, (name, role) in enumerate(zip(table.header, roles, strict=True)):
            example = next((row.cells[index] for row in table.rows if row.cells[index]), "")
            columns.append(ImportColumn(name, role, excerpt(example)))
        return cls(Imported(columns, [], [], table.notes, table.has_header, table.separator, table.layout))

    def note(self, text: str, row: int | None = None, left_out: bool = False) -> None:
        self.add_note(ImportNote(storable(text), row, left_out))

    def add_note(self, note: ImportNote) -> None:
        self._notes[note] = None

    def fill(self, case: CaseData, role: ColumnRole, name: str, cell: str, row: int) -> None:
        """Add what one cell holds to its row's case."""
        if not cell:
            return
        match role:
            case ColumnRole.QUESTION:
                case.turns += cells.turns(cell)
                if not all(map(cells.is_user_message, cells.chat_messages(cell))):
                    self.note("Only the user's messages of the conversation were imported.", row)
            case ColumnRole.REFERENCE:
                case.references += cells.references(cell)
            case ColumnRole.KEY_POINTS:
                case.key_points += cells.key_points(cell)
            case ColumnRole.CONTEXTS:
                case.contexts += cells.contexts(cell)
            case ColumnRole.TAGS:
                case.tags += cells.tags(cell)
            case ColumnRole.CHECKS:
                for kind, value in _written_checks(cell):
                    case.checks += self.check(kind, value, row)
            case ColumnRole.DRAFT:
                case.draft = cell.lower() in _YES
                if not case.draft and cell.lower() not in _NO:
                    self.note(f"“{excerpt(name)}” is neither yes nor no, so it is not a draft.", row)
            case ColumnRole.VARIABLE:
                several = json_or_none(cell) if role_of(name) is ColumnRole.VARIABLE else None
                variables = several if isinstance(several, dict) else {name: cell}
                case.variables.update({key: as_text(value) for key, value in variables.items()})

    def check(self, kind: str, value: Any, row: int) -> list[Check]:
        """Returns the check in a list. For an invalid check, it adds a note and returns an empty list."""
        self._check_count += 1
        limits.check_limit(self._check_count, limits.MAX_CHECKS, "checks")
        key = json.dumps([kind, value])
        if key not in self._checks:
            try:
                self._checks[key] = make_check(kind, value)
            except BadCheck as error:
                self._checks[key] = f"The check “{excerpt(kind)}” was not imported. {error}"
        check = self._checks[key]
        if isinstance(check, str):
            self.note(check, row, left_out=True)
            return []
        return [check]

    def add(self, case: CaseData, row: int) -> None:
        if not case.turns:
            self.note("It has no question, so it was not imported.", row, left_out=True)
        elif len(case.turns) > MAX_TURNS:
            text = f"It has {len(case.turns)} turns and the most is {MAX_TURNS}, so it was not imported."
            self.note(text, row, left_out=True)
        elif not is_storable(case.as_json()):  # JSON and YAML can spell such characters
            text = "It holds a null or half of a Unicode character, so it was not imported. Retype its text."
            self.note(text, row, left_out=True)
        else:
            if case.draft:
                self.note("It is a draft, so runs leave it out until it is confirmed.", row)
            self.imported.cases.append(case)
            self.imported.rows.append(row)
            limits.check_limit(len(self.imported.cases), limits.MAX_QUESTIONS, "questions")

    def finish(self, knows_question: bool) -> Imported:
        imported = self.imported
        imported.notes = sorted(self._notes, key=lambda note: note.row or 0)
        if imported.cases:
            return imported
        if not knows_question:
            names = quoted_names([column.name for column in imported.columns], length=40)
            raise NoQuestions(
                f"No column was recognised as the question. The columns are {names}. "
                "Add a header that calls one of them “question”.",
                imported,
            )
        reasons = [str(note) for note in imported.notes if note.left_out][:3]
        raise NoQuestions(
            " ".join(["No questions were found.", *(reasons or ["Add one per row."])]), imported
        )


def _split_checks(cell: str) -> list[str]:
    """A misspelt kind starts a check too. As part of the value before it, nobody would be told of it."""
    items = []
    for item in _NEXT_CHECK.split(cell):
        cuts = [
            found.start() for found in _MAY_BE_A_CHECK.finditer(item) if _is_near_a_kind(found[1].lower())
        ]
        items += [item[start + 1 : end] for start, end in pairwise([-1, *cuts, len(item)])]
    return items


def _is_near_a_kind(word: str) -> bool:
    return not _KIND_SPELLINGS.isdisjoint(_spellings(word))


def _spellings(word: str) -> set[str]:
    """The word, and the word without each letter. Two words that are one slip apart share one of these."""
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


_KIND_SPELLINGS = {spelling for kind in KINDS for spelling in _spellings(kind)}


def _written_checks(cell: str) -> list[tuple[str, Any]]:
    items = json_or_none(cell)
    checks: list[tuple[str, Any]] = []
    items = _split_checks(cell.strip(";")) if items is None else as_list(items)
    limits.check_limit(len(items), limits.MAX_CHECKS, "checks")
    for item in items:
        if isinstance(item, dict):
            checks.append((as_text(item.get("kind", item.get("type"))), item.get("value")))
        else:
            kind, _, value = as_text(item).partition(":")
            checks.append((kind.strip(), value.strip()))
    return checks
