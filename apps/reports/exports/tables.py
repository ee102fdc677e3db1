"""A row for each attempt, as CSV or as a workbook."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from apps.projects.formatting import percent
from apps.reports import wording
from apps.reports.attacks import AttackLabel
from apps.reports.bundle import attempts_of
from apps.reports.failures import failed_reply
from apps.reports.scores import blame_of
from apps.reports.tool_calls import NO_CALLS, call_lines, calls_note
from apps.reports.usage import usage_figures
from apps.reports.wording import Outline
from apps.runs.analysis.scores import metric_label
from apps.runs.models import Analysis, Attempt, Run
from apps.runs.outcomes import Outcome
from apps.runs.reply_usage import FIGURES, UsageTotals
from apps.testsets.spreadsheets import MAX_CELL, Value, csv_lines, keep_as_text, xlsx_spelling

if TYPE_CHECKING:
    from openpyxl import Workbook

# Each column's name, and its width in a workbook.
COLUMNS = {
    **{"set": 18, "connection": 18, "question": 50, "trial": 7, "outcome": 12, "score": 8, "reply": 70},
    **{"reason": 50, "checks": 50, "references": 40, "tags": 18, "latency_ms": 12, "error": 30},
    **{"decided_by": 14, "note": 30, "case_id": 38},
    **{"failed_checks": 40, "failed_turn": 11, "failed_message": 40, "failed_reply": 70},
    **{"scores": 30, "blame": 12, "change": 20},
    **{"attack": 34, "pack": 16, "severity": 10, "owasp": 24},
    **{"tool_calls": 50, "input_tokens": 13, "output_tokens": 14, "cost": 10, "usage_note": 30},
}
_CUT_NOTICE = " […] (cut to fit a cell; the CSV has all of it)"


def csv_table(run: Run) -> Iterator[str]:
    return csv_lines(list(COLUMNS), _rows(run))


def workbook(run: Run) -> Iterator[bytes]:
    from openpyxl import Workbook

    book = Workbook(write_only=True)  # this mode keeps the rows on disk
    _add_sheet(book, "Summary", {run.project.name: 40, str(run): 120}, _summary_rows(run))
    _add_sheet(book, "Attempts", COLUMNS, _rows(run))
    with TemporaryFile() as file:
        book.save(file)
        file.seek(0)
        yield from iter(lambda: file.read(1 << 16), b"")


def _rows(run: Run) -> Iterator[list[Value]]:
    changes = defaultdict(list)
    for result_id, lists in Analysis.objects.filter(result__run=run).values_list("result", "changes"):
        for change, pairs in lists.items():
            for case_id, _ in pairs:
                changes[result_id, case_id].append(change)
    for attempt in attempts_of(run):
        change = ", ".join(sorted(changes.get((attempt.result_id, attempt.case_id), [])))
        graded = [*_row(attempt), *_failure(attempt), *_scores(attempt), change, *_attack(attempt)]
        yield [*graded, _calls(attempt), *_usage(attempt)]


def _calls(attempt: Attempt) -> str:
    """It is empty if no call was seen, and some may have been made."""
    lines, note = list(call_lines(attempt)), calls_note(attempt)
    return "\n".join(filter(None, [*lines, note])) if lines or note == NO_CALLS else ""


def _usage(attempt: Attempt) -> list[Value]:
    totals = UsageTotals.from_stored(attempt.usage)
    partial = (f"{one.label} {one.coverage}." for one in usage_figures(totals) if one.coverage)
    return [*map(totals.total, FIGURES), " ".join(partial)]


def _attack(attempt: Attempt) -> list[Value]:
    attack = AttackLabel.of(attempt.case)
    return [attack.id, attack.pack, attack.severity, attack.codes] if attack else ["", "", "", ""]


def _failure(attempt: Attempt) -> list[Value]:
    if attempt.outcome != Outcome.FAILED:
        return ["", None, "", ""]
    grades = (grade for grade in attempt.grades.all() if grade.verdict == "fail" and not grade.advisory)
    checks = "\n".join(map(wording.check_name, grades))
    if failed := failed_reply(attempt):
        return [checks, failed.number, failed.turn.question, failed.turn.answer]
    return [checks, None, "", ""]


def _scores(attempt: Attempt) -> list[Value]:
    grades = attempt.grades.all() if attempt.result.set.set_kind.scored else []
    blamed = blame_of(attempt)
    scores = "\n".join(f"{metric_label(g.kind, g.subject)}: {percent(g.score)}" for g in grades)
    return [scores, blamed.name.lower() if blamed else ""]


def _row(attempt: Attempt) -> list[Value]:
    case, override = attempt.case, attempt.override or {}
    checks = "\n".join(wording.grade_lines(attempt))
    return [
        *(attempt.result.set.name, attempt.result.connection.name, case.question, attempt.trial),
        *(str(attempt.outcome), attempt.score, attempt.reply_text, attempt.reason, checks),
        *("\n".join(case.references), ", ".join(case.tags), attempt.latency_ms, attempt.error),
        *(override.get("by", ""), override.get("note", ""), str(case.source_id)),
    ]


def _summary_rows(run: Run) -> Iterator[list[str]]:
    outline = Outline.of(run)
    yield [outline.verdict, outline.why]
    yield from (["Warning", warning] for warning in run.warnings)
    if run.judge_note:
        yield ["Judge", run.judge_note]
    yield from (["Left out", note] for note in [outline.without_documents, *outline.left_out] if note)
    yield from (["Connection", warning] for warning in outline.connection_warnings)
    yield ["Started", f"{run.created_at:%Y-%m-%d %H:%M} UTC"]
    yield from ([name, value] for name, value in wording.labels(run))
    for summary in outline.summaries:
        yield [str(summary.result), f"{summary.result.get_verdict_display()}. {' '.join(summary.lines)}"]
        yield from (["", line] for line in wording.criteria(summary.result))
    yield from (["Note", note] for note in outline.notes)


def _add_sheet(
    book: "Workbook", title: str, columns: dict[str, int], rows: Iterable[Sequence[Value]]
) -> None:
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for number, width in enumerate(columns.values(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = width

    def text_cell(text: str) -> Cell:
        text = xlsx_spelling(text)
        cell = WriteOnlyCell(sheet, _fit_to_cell(text))
        keep_as_text(cell)
        return cell

    header = [text_cell(name) for name in columns]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    for row in rows:
        sheet.append([(text_cell(v) if v else None) if isinstance(v, str) else v for v in row])


def _fit_to_cell(text: str) -> str:
    units = text.encode("utf-16-le", "replace")  # Excel counts an emoji as two characters
    if len(units) <= 2 * MAX_CELL:
        return text
    return units[: 2 * (MAX_CELL - len(_CUT_NOTICE))].decode("utf-16-le", "ignore") + _CUT_NOTICE
