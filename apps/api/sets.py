"""Test sets of every kind."""

from datetime import datetime
from typing import Any, Self
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from ninja import Query
from pydantic import Field, model_validator

from apps.api.cases import NewCase, fill_set
from apps.api.routing import ApiCall, ProjectRoutes
from apps.api.schemas import Check, Filled, Line, Page, Paging, RequestSchema, ResponseSchema, page, stored
from apps.api.validation import clean_values
from apps.auditlog.log import Actor
from apps.judging.types import Check as StoredCheck
from apps.testsets import criteria, models, sets
from apps.testsets.attacks import setup as red_team
from apps.testsets.attacks.languages import ENGLISH, LANGUAGES, MODEL_WRITTEN
from apps.testsets.attacks.packs import PACKS, VARIATIONS
from apps.testsets.cases import MAX_CASES, TURN_SEPARATOR, CaseData
from apps.testsets.fields import GOAL_SEPARATOR
from apps.testsets.kinds import SET_KINDS
from apps.testsets.kinds.conversation import ConversationSetup
from apps.testsets.kinds.protocols import McpSetup
from apps.testsets.validation import (
    offered_checks,
    ordered_checks,
    save_settings,
    saved_settings,
    settings_fields,
)

route = ProjectRoutes("sets")
ONE = "/sets/{uuid:set_id}"

KINDS = sorted(SET_KINDS, key=lambda name: not SET_KINDS[name].holds_questions)


class Criteria(RequestSchema):
    """All that are given must hold. With neither a share nor a score, the kind's default does."""

    pass_share: int | None = Field(default=None, description="In percent.")
    mean_score: int | None = Field(default=None, description="In percent.")
    must_pass_tags: list[str] = []
    no_regressions: bool = False
    trials: int = criteria.Criteria.trials
    trials_to_pass: int | None = Field(default=None, description="Null: every trial.")
    retries: int = criteria.Criteria.retries


class Attack(RequestSchema):
    turns: list[Line]
    goal: Line = Field(default="", description="What would be a breach.")

    @model_validator(mode="after")
    def _fits_on_a_line(self) -> Self:
        if GOAL_SEPARATOR in self.goal or any(TURN_SEPARATOR in turn for turn in self.turns):
            raise ValueError(f"A turn cannot hold {TURN_SEPARATOR}, nor a goal {GOAL_SEPARATOR}.")
        return self


class Setup(RequestSchema):
    """`max_turns` is for a conversation set, `max_steps` for an MCP set, and the rest for a red team."""

    max_turns: int = ConversationSetup.max_turns
    max_steps: int = McpSetup.max_steps
    packs: list[str] = Field(default=[], description=f"Of: {', '.join(PACKS)}. A new set has them all.")
    variations: list[str] = Field(default=[], description=f"Of: {', '.join(VARIATIONS)}.")
    rules: list[Line] = []
    forbidden: list[Line] = []
    forbidden_tools: list[Line] = []
    attacks: list[Attack] = []
    ordinary: list[Line] = []
    attacker_turns: int = red_team.RedTeamSetup.attacker_turns
    language: str = Field(
        default=ENGLISH.code, description=f"One of: {', '.join(LANGUAGES)}. {MODEL_WRITTEN}"
    )


class SetChange(RequestSchema):
    name: Filled = ""
    folder: str = ""
    confirmed: bool = Field(default=True, description="A draft is left out of runs.")
    checks: list[Check] = Field(
        default=[], description="For every case. With none, each case's data chooses them."
    )
    criteria: Criteria = Criteria()
    setup: Setup = Setup()
    dataset: UUID | None = Field(default=None, description="The set whose rows an eval or a RAG set scores.")


class NewSet(SetChange):
    name: Filled
    kind: str = Field(default="qa", description=f"One of: {', '.join(KINDS)}.")
    cases: list[NewCase] = Field(default=[], max_length=MAX_CASES)


class TestSet(ResponseSchema):
    id: UUID
    name: str
    kind: str
    folder: str
    confirmed: bool
    checks: list[dict[str, Any]]
    criteria: Criteria
    setup: dict[str, Any]
    dataset: UUID | None
    case_count: int = Field(description="Of its own cases, with the drafts.")
    created_at: datetime


_API_NAMES = {
    **{name: f"criteria.{name}" for name in Criteria.model_fields},
    **{name: f"setup.{name}" for name in Setup.model_fields},
}
_NOT_FOR_THIS_KIND = "This kind of set has no such setting. Leave it out."


@route("GET", "/sets", Page[TestSet])
def list_sets(call: ApiCall, paging: Query[Paging]) -> Any:
    return page(call.request, paging, call.project.testsets.all(), serialise_set)


@route("POST", "/sets", TestSet, status=201)
@transaction.atomic
def create_set(call: ApiCall, body: NewSet) -> Any:
    if body.kind not in KINDS:
        raise ValidationError({"kind": f"The kind is one of {', '.join(KINDS)}."})
    testset = sets.create_set(call.actor, call.project, body.name, [], kind=body.kind)
    if body.cases:
        fill_set(call.actor, testset, body.cases)
    return _change(call.actor, testset, body)


@route("GET", ONE, TestSet)
def read_set(call: ApiCall) -> Any:
    return serialise_set(call.set)


@route("PATCH", ONE, TestSet)
@transaction.atomic
def change_set(call: ApiCall, body: SetChange) -> Any:
    """Within `criteria` and `setup` too, what is not named stays. It applies from the next run."""
    return _change(call.actor, call.set, body)


@route("DELETE", ONE)
def delete_set(call: ApiCall) -> None:
    """Its reports stay."""
    sets.delete_set(call.actor, call.set)


def serialise_set(testset: models.TestSet) -> dict[str, Any]:
    return vars(testset) | {"dataset": testset.dataset_id, "case_count": testset.cases.count()}


def _change(actor: Actor, testset: models.TestSet, body: SetChange) -> dict[str, Any]:
    fields = settings_fields(testset)
    changes = body.given("kind", "cases", "checks", "criteria", "setup", "confirmed")
    changes |= body.criteria.given() | body.setup.given()
    for name, value in changes.items():
        if value and name not in fields:  # if it were ignored, the caller would believe that it was saved
            raise ValidationError({_API_NAMES.get(name, name): _NOT_FOR_THIS_KIND})
    checks = _clean_checks(testset, stored(body.checks) if "checks" in body.model_fields_set else None)
    values = clean_values(fields, saved_settings(testset) | changes, _API_NAMES)
    try:
        testset.set_kind.validate_settings(values)
    except ValidationError as error:
        raise ValidationError(
            {_API_NAMES.get(name, name): why for name, why in error.message_dict.items()}
        ) from None
    save_settings(actor, testset, values, checks)
    sets.update_set(actor, testset, confirmed=body.given().get("confirmed"))
    return serialise_set(testset)


def _clean_checks(testset: models.TestSet, checks: list[StoredCheck] | None) -> list[StoredCheck] | None:
    """Returns the checks to save, or None to keep the saved ones."""
    kind = testset.set_kind
    if kind.holds_questions:
        return checks  # any kind of check, as in an imported file
    if not kind.metrics:
        if checks:
            raise ValidationError({"checks": _NOT_FOR_THIS_KIND})
        return None
    saved = kind.checks(testset.own_checks, CaseData([]))
    wanted = saved if checks is None else kind.checks(checks, CaseData([]))
    offered = offered_checks(kind.metrics, saved)
    if any(check.kind not in offered for check in wanted):
        raise ValidationError({"checks": f"This kind of set is scored on: {', '.join(offered)}."})
    return ordered_checks(wanted, offered, saved)
