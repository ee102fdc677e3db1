"""Signing in and out, with personal tokens."""

from datetime import datetime, timedelta
from typing import Any, Literal
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Form, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from apps.api.api import Problem, actor_of, token_of
from apps.api.routing import ERRORS
from apps.api.schemas import Line
from apps.auditlog.log import Actor
from apps.auditlog.models import Via
from apps.projects.sign_in import TooManyTries, check_sign_in
from apps.projects.tokens import create_token, revoke_token

router = Router(tags=["auth"])


class Login(BaseModel):
    username: str = Field(max_length=254, description="Or the account's email address.")
    password: str = Field(max_length=4096, json_schema_extra={"format": "password"})
    name: Line = Field("", max_length=100, description="What your account page calls the token.")
    days: int = Field(7, ge=1, le=365, description="How long the token works.")


class AccessToken(BaseModel):
    access_token: str
    token_type: Literal["bearer"] = "bearer"
    expires_in: int = Field(description="In seconds.")


class Caller(BaseModel):
    username: str
    project: UUID | None = Field(description="The only project that a project token can access.")
    expires_at: datetime | None


@router.post("/auth/login", auth=None, response={200: AccessToken, **ERRORS}, operation_id="login")
def login(request: HttpRequest, response: HttpResponse, form: Form[Login]) -> Any:
    """Get a personal token. It works in all your projects, until it expires or your password changes."""
    if not settings.AUDITOR_PASSWORD_SIGN_IN:
        raise HttpError(
            403, "Passwords are switched off on this server. Create a personal token on your Account page."
        )
    try:
        user = check_sign_in(request, form.username, form.password)
    except TooManyTries as error:
        response["Retry-After"] = error.seconds
        return Status(429, Problem(detail=error.messages[0]))
    if user is None:
        raise HttpError(401, "The username or the password is wrong.")
    lifetime = timedelta(days=form.days)
    text = create_token(
        Actor(Via.API, user), None, user, name=form.name, expires_at=timezone.now() + lifetime
    )
    response["Cache-Control"] = "no-store"
    return AccessToken(access_token=text, expires_in=int(lifetime.total_seconds()))


@router.get("/auth/me", response={200: Caller, **ERRORS}, operation_id="read_caller")
def read_caller(request: HttpRequest) -> Caller:
    """Whose token this is, and until when it works."""
    token = token_of(request)
    return Caller(username=token.user.get_username(), project=token.project_id, expires_at=token.expires_at)


@router.post("/auth/logout", response={204: None, **ERRORS}, operation_id="logout")
def logout(request: HttpRequest) -> Status[None]:
    """Revoke the token that this request carries."""
    token = token_of(request)
    revoke_token(actor_of(token), token)
    return Status(204, None)
