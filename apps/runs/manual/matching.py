"""Matches the rows of a table of answers to a sheet's questions: by id, then by wording."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from apps.formats.normal_forms import normalize
from apps.testsets.importers import BadFile, ColumnRole, ImportNote, Table
from apps.testsets.importers.columns import question_name, role_of
from apps.testsets.importers.notes import excerpt

MAX_ANSWER = 8000
_FIX = "Choose “Download as CSV”, fill in its answer column, and import that file."
# Spreadsheets and word processors change these as people type.
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")


@dataclass
class MatchedAnswers:
    answers: dict[str, str] = field(default_factory=dict)  # by the question's id
    notes: list[ImportNote] = field(default_factory=list)
    empty_rows: int = 0  # with no answer

    @property
    def left_out(self) -> int:
        return sum(note.left_out for note in self.notes)


@dataclass(frozen=True)
class _Row:
    number: int
    id: str
    wording: str
    answer: str


def length_problem(answer: str) -> str:
    """Returns the message to show, or an empty string if the answer fits."""
    if len(answer) <= MAX_ANSWER:
        return ""
    return f"The answer has {len(answer):,} characters, and at most {MAX_ANSWER:,} fit. Shorten it."


def match_answers(table: Table, questions: Mapping[str, str]) -> MatchedAnswers:
    """`questions` has each question's wording, by its id."""
    matched = MatchedAnswers(notes=list(table.notes))
    rows = _rows(table)
    wordings = {key: _normalise(wording) for key, wording in questions.items()}
    ids_by_wording, rows_by_wording = defaultdict(list), defaultdict(list)
    for key, wording in wordings.items():
        ids_by_wording[wording].append(key)
    for row in rows:
        if row.id in wordings:
            _take(matched, row, row.id)
        else:
            rows_by_wording[_normalise(row.wording)].append(row)
    named = {row.id for row in rows}
    for wording, same in rows_by_wording.items():
        ids = ids_by_wording[wording]
        ids = [key for key in ids if key not in named] or ids
        problem = "No question on this sheet matches it."
        if len(ids) > 1:
            problem = "Several questions have this wording. Give the row its question_id."
        for index, row in enumerate(same):
            if len(ids) in (1, len(same)):  # as many rows as questions: they pair up in order
                _take(matched, row, ids[index % len(ids)])
            elif row.answer or not ids:
                _leave_out(matched, row, problem)
    matched.notes.sort(key=lambda note: note.row or 0)
    return matched


def _take(matched: MatchedAnswers, row: _Row, key: str) -> None:
    if not row.answer:
        matched.empty_rows += 1
    elif problem := length_problem(row.answer):
        _leave_out(matched, row, problem)
    elif matched.answers.setdefault(key, row.answer) != row.answer:
        _leave_out(matched, row, "Another row already answers this question.")


def _leave_out(matched: MatchedAnswers, row: _Row, problem: str) -> None:
    named = excerpt(row.wording or row.id or row.answer)
    matched.notes.append(ImportNote(f"“{named}” was not imported. {problem}", row.number, left_out=True))


def _rows(table: Table) -> list[_Row]:
    names = table.header if table.has_header else []
    answers = _columns(names, ColumnRole.ANSWER, "answer")
    if not answers:
        raise BadFile(f"The file has no column named “answer”. {_FIX}")
    if len(answers) > 1:
        listed = "”, “".join(names[index] for index in answers)
        raise BadFile(f"The columns “{listed}” could each hold the answers. Name just one of them “answer”.")
    ids = _columns(names, ColumnRole.QUESTION_ID, "questionid")
    wording = names.index(name) if (name := question_name(names)) else None
    if not ids and wording is None:
        raise BadFile(f"The file has no column named “question_id” or “question”. {_FIX}")
    return [
        _Row(
            row.number,
            row.cells[ids[0]].lower() if ids else "",
            "" if wording is None else row.cells[wording],
            row.cells[answers[0]].replace("\r\n", "\n"),
        )
        for row in table.rows
    ]


def _columns(names: list[str], role: ColumnRole, usual: str) -> list[int]:
    """Returns the columns with the usual name, or else all whose names mean the same."""
    found = [index for index, name in enumerate(names) if role_of(name) is role]
    bare = {i: "".join(filter(str.isalnum, names[i].partition("(")[0].casefold())) for i in found}
    return [index for index in found if bare[index] == usual] or found


def _normalise(wording: str) -> str:
    folded = normalize("NFKC", wording).translate(_PLAIN).casefold()
    return " ".join(folded.replace("||", " || ").split()).rstrip("?.!。؟ ") or folded
