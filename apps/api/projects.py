"""Projects, their settings and their secrets."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja import Query, Status
from ninja.errors import HttpError
from pydantic import Field, Strict

from apps.api.api import actor_of, token_of
from apps.api.routing import ERRORS, ApiCall, ProjectRoutes
from apps.api.schemas import Line, Page, Paging, RequestSchema, ResponseSchema, page
from apps.api.validation import clean_values
from apps.projects import models, projects, secrets
from apps.projects.access import projects_of, role_of
from apps.projects.models import Role
from apps.projects.validation import secret_fields, settings_fields, validate_settings
from apps.retention import models as retention_models
from apps.retention.registry import count_expired
from apps.retention.tasks import set_retention

route = ProjectRoutes("projects")


class ProjectChange(RequestSchema):
    name: Line = ""
    kind: models.Project.Kind = models.Project.Kind.CHATBOT
    domain: str = Field("", description="What the chatbot is for. A judge model reads this.")
    pass_mark: int = Field(80, description="In percent.")


class NewProject(ProjectChange):
    name: Line


class Project(ResponseSchema):
    id: UUID
    name: str
    kind: models.Project.Kind
    domain: str
    pass_mark: int
    role: Literal["viewer", "editor", "owner"] = Field(description="Yours.")
    created_at: datetime


Days = Annotated[int, Field(ge=1, le=retention_models.MAX_DAYS)]


class RetentionChange(RequestSchema):
    days: Annotated[Days, Strict()] | None = Field(description="Null keeps everything.")


class RetentionQuery(RequestSchema):
    preview_days: Days | None = None


class Retention(ResponseSchema):
    days: int | None
    applied_at: datetime | None = Field(description="When a worker last found nothing left to delete.")
    has_failed: bool = Field(description="Whether a deletion has failed since then.")
    expired: dict[str, int] = Field(description="What is too old now, by the labels on the settings page.")


class NewSecret(RequestSchema):
    name: str
    value: str = Field(json_schema_extra={"writeOnly": True})
    origins: list[Line] = Field(description="The addresses that it may be sent to.")


class Secret(ResponseSchema):
    id: UUID
    name: str
    placeholder: str
    last_four: str
    origins: list[str]
    changed_at: datetime


@route.router.get("/projects", response={200: Page[Project], **ERRORS}, operation_id="list_projects")
def list_projects(request: HttpRequest, paging: Query[Paging]) -> Any:
    """Those that the token opens."""
    token = token_of(request)
    found = projects_of(token.user).order_by("is_sample", "name", "pk")
    found = found.filter(pk=token.project_id) if token.project_id else found
    return page(request, paging, found, partial(_serialise, token.user))


@route.router.post("/projects", response={201: Project, **ERRORS}, operation_id="create_project")
def create_project(request: HttpRequest, body: NewProject) -> Any:
    """Needs a personal token. You become its owner."""
    user = _require_personal_token(token_of(request))
    project = models.Project(**_clean_settings(models.Project(), body))
    return Status(201, _serialise(user, projects.create_project(actor_of(token_of(request)), project)))


@route("GET", "", Project)
def read_project(call: ApiCall) -> Any:
    return _serialise(call.user, call.project)


@route("PATCH", "", Project)
def change_project(call: ApiCall, body: ProjectChange) -> Any:
    values = _clean_settings(call.project, body)
    return _serialise(call.user, projects.save_settings(call.actor, call.project, values))


@route("DELETE", "", role=Role.OWNER)
def delete_project(call: ApiCall) -> None:
    """With all that it holds. Needs an owner's personal token."""
    _require_personal_token(call.token)
    projects.remove_project(call.actor, call.project)


@route("GET", "/retention", Retention)
def read_retention(call: ApiCall, query: Query[RetentionQuery]) -> Any:
    """With `preview_days`, `expired` counts what that setting would delete. Nothing is saved."""
    return _serialise_retention(call.project, query.preview_days)


@route("PUT", "/retention", Retention, role=Role.OWNER)
def change_retention(call: ApiCall, body: RetentionChange) -> Any:
    """Workers begin to delete at once, and that cannot be undone. Needs an owner's personal token."""
    _require_personal_token(call.token)
    set_retention(call.actor, call.project, body.days)
    return _serialise_retention(call.project)


@route("GET", "/secrets", Page[Secret], role=Role.EDITOR)
def list_secrets(call: ApiCall, paging: Query[Paging]) -> Any:
    """Never their values."""
    return page(call.request, paging, call.project.secrets.all())


@route("POST", "/secrets", Secret)
def save_secret(call: ApiCall, body: NewSecret) -> Any:
    """It replaces a secret of the same name."""
    values = clean_values(secret_fields(), body.given() | {"origins": " ".join(body.origins)})
    return secrets.save_secret(call.actor, call.project, **values)


@route("DELETE", "/secrets/{uuid:secret_id}")
def delete_secret(call: ApiCall) -> None:
    secrets.delete_secret(call.actor, call.secret)


def _clean_settings(project: models.Project, body: ProjectChange) -> dict[str, Any]:
    values = clean_values(settings_fields(), vars(project) | body.given())
    validate_settings(values)
    return values


def _require_personal_token(token: models.Token) -> User:
    if token.project_id:
        raise HttpError(
            403, "A project token cannot create or delete projects, or set retention. Use a personal token."
        )
    return token.user


def _serialise(user: User, project: models.Project) -> dict[str, Any]:
    return vars(project) | {"role": (role_of(user, project) or Role.VIEWER).name.lower()}


def _serialise_retention(project: models.Project, preview_days: int | None = None) -> dict[str, Any]:
    saved = retention_models.Retention.of(project)
    cutoff = retention_models.Retention(days=preview_days or saved.days).cutoff
    return vars(saved) | {"expired": count_expired(project, cutoff)}
