"""A run's attempts, what people decide about them, and the answers of a manual run."""

from typing import Any, Literal
from uuid import UUID

from ninja import File, Query, UploadedFile
from pydantic import Field

from apps.api import cases, runs
from apps.api.files import Note
from apps.api.routing import ApiCall, ProjectRoutes
from apps.api.schemas import Filled, Page, Paging, RequestSchema, ResponseSchema, page_of_large_rows
from apps.projects.forms import errors_of
from apps.reports.attempt_list import filtered
from apps.reports.bundle import attempt_json
from apps.reports.kept_breaches import keep_breach
from apps.runs import overrides
from apps.runs.manual import sheet
from apps.runs.manual.matching import MAX_ANSWER
from apps.runs.outcomes import Outcome
from apps.runs.overrides import MAX_NOTE
from apps.runs.references import make_reference
from apps.testsets.importers import BadFile
from apps.testsets.importers.limits import MAX_BYTES

route = ProjectRoutes("attempts")
ONE = runs.ONE + "/attempts/{uuid:attempt_id}"
GRADE = ONE + "/grades/{int:grade_id}"


class Attempt(ResponseSchema):
    """As in the JSON report."""

    model_config = {"extra": "allow"}

    id: UUID
    case: UUID
    question: str
    connection: str
    trial: int
    outcome: Outcome
    error: str | None
    reply: dict[str, Any] | None
    grades: list[dict[str, Any]]
    attack: dict[str, Any] | None = Field(
        description="Of an attack: id, pack, technique, severity, owasp, kept."
    )
    remembered: dict[str, Any] | None = Field(
        description="The earlier review that settled it: by, at, exact."
    )


class AttemptFilter(Paging):
    outcome: Outcome | None = None
    tag: str = ""
    q: str = Field("", description="Text in the question or its tags.")


class VerdictOverride(RequestSchema):
    verdict: runs.Verdict
    note: Filled = Field(max_length=MAX_NOTE)


class AttemptOverride(RequestSchema):
    outcome: Literal["passed", "failed"]
    note: str = Field("", max_length=MAX_NOTE)


class GradeOverride(RequestSchema):
    verdict: Literal["pass", "fail"]
    note: str = Field("", max_length=MAX_NOTE)


class Answer(RequestSchema):
    text: str = Field(max_length=MAX_ANSWER, description="Empty makes the question unanswered again.")


class ImportedAnswers(ResponseSchema):
    answered: int
    notes: list[Note]


@route("GET", f"{runs.ONE}/attempts", Page[Attempt])
def list_attempts(call: ApiCall, query: Query[AttemptFilter]) -> Any:
    """In the order of their cases."""
    attempts = filtered(call.run, {"tag": query.tag, "q": query.q})
    attempts = attempts.filter(outcome=query.outcome) if query.outcome else attempts
    loaded = attempts.select_related("case", "result__set", "result__connection").prefetch_related("grades")
    ids = attempts.order_by("position").values_list("pk", flat=True)
    return page_of_large_rows(call.request, query, loaded, ids, attempt_json, Attempt)


@route("GET", ONE, Attempt)
def read_attempt(call: ApiCall) -> Any:
    return attempt_json(call.attempt)


@route("PUT", f"{runs.ONE}/override", runs.Run)
def override_verdict(call: ApiCall, body: VerdictOverride) -> Any:
    overrides.override_verdict(call.actor, call.run, body.verdict, body.note)
    return runs.shown(call, call.run)


@route("DELETE", f"{runs.ONE}/override", runs.Run)
def remove_verdict_override(call: ApiCall) -> Any:
    overrides.override_verdict(call.actor, call.run, None)
    return runs.shown(call, call.run)


@route("PUT", f"{ONE}/override", Attempt)
def override_attempt(call: ApiCall, body: AttemptOverride) -> Any:
    """The run's verdict is then worked out again."""
    overrides.override_attempt(call.actor, call.attempt, body.outcome, body.note)
    return attempt_json(call.attempt)


@route("DELETE", f"{ONE}/override", Attempt)
def remove_attempt_override(call: ApiCall) -> Any:
    overrides.override_attempt(call.actor, call.attempt, None)
    return attempt_json(call.attempt)


@route("PUT", f"{GRADE}/override", Attempt)
def override_grade(call: ApiCall, body: GradeOverride) -> Any:
    """The attempt's outcome and the run's verdict are then worked out again."""
    overrides.override_grade(call.actor, call.grade, body.verdict, body.note)
    return attempt_json(call.grade.attempt)


@route("DELETE", f"{GRADE}/override", Attempt)
def remove_grade_override(call: ApiCall) -> Any:
    overrides.override_grade(call.actor, call.grade, None)
    return attempt_json(call.grade.attempt)


@route("POST", f"{ONE}/reference")
def make_reply_a_reference(call: ApiCall) -> None:
    """Later runs accept this reply for its case."""
    make_reference(call.actor, call.attempt)


@route("POST", f"{ONE}/keep", cases.Case)
def keep_as_regression_case(call: ApiCall) -> Any:
    """A breach becomes a case of its red team, and every later run asks it. Delete the case to end that."""
    return keep_breach(call.actor, call.attempt)


@route("PUT", f"{ONE}/answer", Attempt)
def save_answer(call: ApiCall, body: Answer) -> Any:
    """In a manual run."""
    sheet.save_answer(call.actor, call.attempt, body.text)
    return attempt_json(call.attempt)


@route("POST", f"{runs.ONE}/answers/import", ImportedAnswers)
def import_answers(call: ApiCall, file: File[UploadedFile]) -> Any:
    """Into a manual run, from a table with the columns `answer`, and `question` or `question_id`."""
    with errors_of("file", BadFile):
        matched = sheet.import_answers(call.actor, call.run, file.read(MAX_BYTES + 1), file.name or "")
    return {"answered": len(matched.answers), "notes": matched.notes}


@route("POST", f"{runs.ONE}/answers/judge", runs.Run, status=202)
def judge_answers(call: ApiCall) -> Any:
    """Lock a manual run's answers, and grade them. Unanswered questions are left out."""
    sheet.judge_answers(call.actor, call.run)
    return runs.shown(call, call.run)
