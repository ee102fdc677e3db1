"""Declares the operations on a project, so that none can forget its access check."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, TypeVar
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Router, Status

from apps.api.api import BearerToken, Problem, require_access, token_of
from apps.automation.models import Schedule, Webhook
from apps.chatlogs.models import ChatLog
from apps.connections.models import Connection
from apps.projects.models import Role, Secret
from apps.runs.models import Attempt, Decision, Grade, Run
from apps.testsets.models import Case, Document, TestSet

Operation = TypeVar("Operation", bound=Callable[..., Any])

ERRORS = dict.fromkeys([400, 401, 403, 404, 409, 422, 429], Problem)
DOWNLOAD = object()  # the `response` of an operation that returns a file
_FILE_RESPONSE: dict[str, Any] = {"responses": {200: {"content": {"*/*": {}}}}}
# For each id in an address: the id of its parent, and the parent's relation that must hold it.
_PARENTS = {
    "connection_id": ("project_id", "connections"),
    "secret_id": ("project_id", "secrets"),
    "set_id": ("project_id", "testsets"),
    "case_id": ("set_id", "cases"),
    "document_id": ("project_id", "documents"),
    "log_id": ("project_id", "logs"),
    "run_id": ("project_id", "runs"),
    "attempt_id": ("run_id", "attempts"),
    "grade_id": ("attempt_id", "grades"),
    "decision_id": ("project_id", "decisions"),
    "schedule_id": ("project_id", "schedules"),
    "webhook_id": ("project_id", "webhooks"),
}


class ApiCall:
    """Who is calling, and the things that the address names."""

    connection: Connection
    secret: Secret
    set: TestSet
    case: Case
    document: Document
    log: ChatLog
    run: Run
    attempt: Attempt
    grade: Grade
    decision: Decision
    schedule: Schedule
    webhook: Webhook

    def __init__(self, request: HttpRequest, role: Role) -> None:
        ids = request.resolver_match.kwargs if request.resolver_match else {}
        granted = require_access(request, UUID(ids["project_id"]), role)
        self.request, self.actor, self.project = request, granted.actor, granted.project
        self.token = token_of(request)
        self.user = self.token.user
        for name, (parent, relation) in _PARENTS.items():
            if name in ids:
                related = getattr(getattr(self, parent.removesuffix("_id")), relation)
                setattr(self, name.removesuffix("_id"), get_object_or_404(related, pk=ids[name]))


class ProjectRoutes:
    """Declares operations. By default, GET needs the viewer role and other methods the editor role."""

    def __init__(self, tag: str) -> None:
        self.router = Router(tags=[tag])

    def __call__(
        self, method: str, path: str, response: Any = None, *, status: int = 200, role: Role | None = None
    ) -> Callable[[Operation], Operation]:
        path = "/projects/{uuid:project_id}" + path
        status = status if response else 204
        needed = role or (Role.VIEWER if method == "GET" else Role.EDITOR)
        ids = {name: UUID if kind == "uuid" else int for kind, name in re.findall(r"{(\w+):(\w+)}", path)}

        def admit(request: HttpRequest) -> None:
            vars(request)["call"] = ApiCall(request, needed)

        def declare(operation: Operation) -> Operation:
            self.router.add_api_operation(
                path,
                [method],
                _as_view(operation, ids, status),
                auth=BearerToken(admit),
                response={status: None if response is DOWNLOAD else response, **ERRORS},
                openapi_extra=_FILE_RESPONSE if response is DOWNLOAD else None,
                operation_id=operation.__name__,
            )
            return operation

        return declare


def _as_view(operation: Callable[..., Any], ids: Mapping[str, type], status: int) -> Callable[..., Any]:
    @wraps(operation)
    def view(request: HttpRequest, **given: Any) -> Any:
        result = operation(vars(request)["call"], **{k: v for k, v in given.items() if k not in ids})
        return result if isinstance(result, HttpResponseBase) else Status(status, result)

    # django-ninja reads a route's parameters from its view's signature.
    named = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    own = list(inspect.signature(operation).parameters.values())[1:]
    vars(view)["__signature__"] = inspect.Signature(
        [
            named("request"),
            *(named(name, annotation=kind) for name, kind in ids.items()),
            *(named(p.name, annotation=p.annotation, default=p.default) for p in own),
        ]
    )
    return view
