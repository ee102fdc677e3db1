"""The cases of a set."""

from dataclasses import replace
from typing import Any, Literal
from uuid import UUID

from django.core.exceptions import ValidationError
from ninja import Query
from pydantic import Field

from apps.api.routing import ApiCall, ProjectRoutes
from apps.api.schemas import Check, Filled, Line, Page, Paging, RequestSchema, ResponseSchema, page, stored
from apps.api.validation import clean_values
from apps.auditlog.log import Actor
from apps.projects.forms import errors_of
from apps.testsets import case_changes, models, sets, validation
from apps.testsets.case_list import filter_rows, number_cases
from apps.testsets.cases import MAX_CASES, CaseData, call_case
from apps.testsets.fields import Fields
from apps.testsets.kinds.protocols import RESULT_CHECKS, tool_call_fields

route = ProjectRoutes("cases")
ALL = "/sets/{uuid:set_id}/cases"
ONE = ALL + "/{uuid:case_id}"


class Scenario(RequestSchema):
    """A conversation has the first three. An MCP goal has `criteria`, and a tool call the last three."""

    persona: str = ""
    criteria: list[Line] = Field(default=[], description="Success criteria. Only the judge sees them.")
    opening: Line = Field(default="", description="The first message. Empty: the simulated user writes it.")
    tool: str = ""
    arguments: dict[str, Any] = {}
    expects_error: bool = False


_API_NAMES = {"goal": "turns"} | {name: f"setup.{name}" for name in Scenario.model_fields}


class CaseChange(RequestSchema):
    turns: list[Filled] = Field(default=[], description="For a conversation or an MCP goal, one: the goal.")
    references: list[str] = []
    key_points: list[Filled] = []
    contexts: list[str] = []
    tags: list[Filled] = []
    checks: list[Check] = []
    variables: dict[str, str] = {}
    setup: Scenario = Field(default=Scenario(), description="Only in a conversation set or an MCP set.")
    confirmed: bool = Field(default=True, description="A draft is left out of runs.")


class NewCase(CaseChange):
    """It takes the same fields as a change."""


class Case(ResponseSchema):
    id: UUID
    turns: list[str]
    references: list[str]
    key_points: list[str]
    contexts: list[str]
    tags: list[str]
    checks: list[dict[str, Any]]
    variables: dict[str, str]
    setup: dict[str, Any]
    confirmed: bool


class CaseFilter(Paging):
    q: str = Field(default="", max_length=500, description="Words that must all occur.")
    tag: str = ""
    show: Literal["", "drafts", "duplicates"] = ""


class BulkChange(RequestSchema):
    action: Literal["confirm", "draft", "tag", "untag", "delete"]
    cases: list[UUID] = Field(max_length=MAX_CASES, description="Ids that are not in the set are ignored.")
    tags: list[Filled] = []


class Changed(ResponseSchema):
    changed: int


@route("GET", ALL, Page[Case])
def list_cases(call: ApiCall, query: Query[CaseFilter]) -> Any:
    rows = filter_rows(
        number_cases(list(call.set.cases.all())), search=query.q, tag=query.tag, show=query.show
    )
    return page(call.request, query, rows, lambda row: row.case)


@route("POST", ALL, Case, status=201)
def add_case(call: ApiCall, body: NewCase) -> Any:
    """To add many, import a file."""
    return case_changes.add_cases(
        call.actor, call.set, [_clean_case(call.set, body)], confirmed=body.confirmed
    )[0]


@route("POST", f"{ALL}/bulk", Changed)
def change_cases(call: ApiCall, body: BulkChange) -> Any:
    arguments = (call.actor, call.set, body.cases)
    if body.action == "delete":
        return Changed(changed=case_changes.delete_cases(*arguments))
    if body.action in ("confirm", "draft"):
        return Changed(changed=case_changes.confirm_cases(*arguments, confirmed=body.action == "confirm"))
    if not body.tags:
        raise ValidationError({"tags": "Name at least one tag."})
    return Changed(changed=case_changes.tag_cases(*arguments, body.tags, remove=body.action == "untag"))


@route("GET", ONE, Case)
def read_case(call: ApiCall) -> Any:
    return call.case


@route("PATCH", ONE, Case)
def change_case(call: ApiCall, body: CaseChange) -> Any:
    data = _clean_case(call.set, body, call.case.data)
    case_changes.update_case(call.actor, call.case, data, confirmed=body.given().get("confirmed"))
    return call.case


@route("DELETE", ONE)
def delete_case(call: ApiCall) -> None:
    case_changes.delete_cases(call.actor, call.set, [call.case.pk])


def fill_set(actor: Actor, testset: models.TestSet, bodies: list[NewCase]) -> None:
    cases = []
    for index, body in enumerate(bodies):
        try:
            cases.append(_clean_case(testset, body))
        except ValidationError as error:
            raise ValidationError(
                {f"cases.{index}.{name}": why for name, why in error.message_dict.items()}
            ) from None
    added = case_changes.add_cases(actor, testset, cases)
    drafts = [case.pk for case, body in zip(added, bodies, strict=True) if not body.confirmed]
    case_changes.confirm_cases(actor, testset, drafts, confirmed=False)


def _clean_case(testset: models.TestSet, body: CaseChange, saved: CaseData | None = None) -> CaseData:
    given = body.given("confirmed", "setup", "checks")
    given |= {"checks": stored(body.checks)} if "checks" in body.model_fields_set else {}
    case = replace(saved or CaseData([]), **given)
    kind, setup = testset.set_kind, {**case.setup, **body.setup.given()}
    if kind.takes_tool_calls and "tool" in setup:
        return _clean_tool_call(case, setup, body)
    if not case.turns:
        raise ValidationError({"turns": "Give at least one turn."})
    if fields := kind.goal_fields():
        return _clean_goal(fields, case, setup, body)
    if not kind.holds_questions:
        raise sets.BadSet(f"A set of the kind {testset.kind} has no cases of its own to add to.")
    if body.setup.given():
        raise ValidationError(
            {"setup": "Only the cases of conversation and MCP sets have this. Leave it out."}
        )
    return _clean_question(case)


def _clean_question(case: CaseData) -> CaseData:
    variables = validation.tidy_variables(case.variables.items())
    with errors_of("turns"):
        validation.validate_turns(case.turns)
    with errors_of("variables"):
        validation.validate_variables(variables)
    references, contexts = validation.tidy_texts(case.references), validation.tidy_texts(case.contexts)
    return replace(case, references=references, contexts=contexts, variables=dict(variables))


def _clean_goal(fields: Fields, case: CaseData, setup: dict[str, Any], body: CaseChange) -> CaseData:
    _refuse_other_fields(body, fields, "turns")
    if len(case.turns) != 1:
        raise ValidationError({"turns": "Give one turn: the goal."})
    goal = validation.goal_case(clean_values(fields, setup | {"goal": case.turns[0]}, _API_NAMES))
    return replace(case, turns=goal.turns, setup=goal.setup)


def _clean_tool_call(case: CaseData, setup: dict[str, Any], body: CaseChange) -> CaseData:
    fields = tool_call_fields()
    _refuse_other_fields(body, fields, "checks")
    if unfit := [check.kind for check in case.checks if check.kind not in RESULT_CHECKS]:
        raise ValidationError({"checks": f"A result takes {', '.join(RESULT_CHECKS)}, but not {unfit[0]}."})
    call = call_case(**clean_values(fields, setup, _API_NAMES), checks=case.checks)
    return replace(case, turns=call.turns, setup=call.setup)


def _refuse_other_fields(body: CaseChange, setup_fields: Fields, allowed: str) -> None:
    """If they were ignored, the caller would believe that they were saved."""
    others = [name for name in ("turns", "references", "key_points", "contexts", "checks") if name != allowed]
    given = [name for name in others if getattr(body, name)]
    given += [
        f"setup.{name}" for name, value in body.setup.given().items() if value and name not in setup_fields
    ]
    if given:
        raise ValidationError({given[0]: "This kind of case has no such field. Leave it out."})
