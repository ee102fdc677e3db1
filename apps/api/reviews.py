"""Remembered reviews: the decisions that later runs use."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from ninja import File, Query, UploadedFile
from pydantic import Field

from apps.api import attempts
from apps.api.routing import DOWNLOAD, ApiCall, ProjectRoutes
from apps.api.schemas import Page, Paging, ResponseSchema, page_of_large_rows
from apps.projects.forms import errors_of
from apps.reports.bundle import attempt_json
from apps.reports.decisions import download_reviews
from apps.runs.models import Decision
from apps.runs.overrides import withdraw_remembered
from apps.runs.remembered import decisions, imports, jsonl
from apps.testsets.sets import runnable_sets

route = ProjectRoutes("reviews")


class RememberedReview(ResponseSchema):
    """A line of the export, with its id."""

    model_config = {"extra": "allow"}

    id: UUID
    question: str
    reply: str
    verdict: Literal["pass", "fail"]
    references: list[str]
    note: str
    by: str
    at: datetime
    lapsed: bool = Field(description="Its question, references or checks have changed, so no run uses it.")


class ImportedReviewCounts(ResponseSchema):
    applied: int
    lapsed: int
    without_question: int
    removed: int = Field(description="Decisions from an earlier file that this file no longer has.")


@route("GET", "/reviews", Page[RememberedReview])
def list_reviews(call: ApiCall, query: Query[Paging]) -> Any:
    """The newest first."""
    rows = decisions.standing_decisions(call.project)[::-1]
    lapsed = decisions.lapsed_ids(call.project, rows)

    def show(decision: Decision) -> dict[str, Any]:
        return jsonl.decision_json(decision) | {"id": decision.pk, "lapsed": decision.pk in lapsed}

    ids = [row.pk for row in rows]
    return page_of_large_rows(call.request, query, Decision.objects.all(), ids, show, RememberedReview)


@route("GET", "/reviews/export", DOWNLOAD)
def export_reviews(call: ApiCall) -> Any:
    """JSON Lines, as `auditor export_reviews` prints them."""
    return download_reviews(call.project)


@route("POST", "/reviews/import", ImportedReviewCounts)
def import_reviews(call: ApiCall, file: File[UploadedFile]) -> Any:
    """As `auditor audit --reviews` does, for the questions of all confirmed sets."""
    with errors_of("file", jsonl.BadReviews):
        lines = jsonl.read_reviews(file.read(jsonl.MAX_BYTES + 1))
    return imports.import_reviews(call.actor, call.project, lines, list(runnable_sets(call.project)))


@route("DELETE", "/reviews/{uuid:decision_id}")
def withdraw_review(call: ApiCall) -> None:
    """Later runs no longer use it. No report changes."""
    decisions.withdraw(call.actor, call.decision)


@route("DELETE", f"{attempts.ONE}/remembered", attempts.Attempt)
def withdraw_remembered_review(call: ApiCall) -> Any:
    """Withdraw the decision that this attempt used. What it settled in this run then needs review."""
    withdraw_remembered(call.actor, call.attempt)
    return attempt_json(call.attempt)
