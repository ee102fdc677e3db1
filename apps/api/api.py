"""The API object, its authentication, and its error responses."""

from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS, RequestDataTooBig
from django.core.exceptions import ValidationError as BadValue
from django.http import Http404, HttpRequest, HttpResponse
from ninja import Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.security import HttpBearer

from apps.api.examples import ApiWithExamples
from apps.api.parser import StrictParser, field_name
from apps.auditlog.log import Actor
from apps.auditlog.models import Via
from apps.projects.access import role_of
from apps.projects.models import Project, Role, Token
from apps.projects.tokens import TooManyRequests, count_request, find_token, note_use
from apps.runs.baselines import CannotPin
from apps.runs.manual.sheet import CannotAnswer
from apps.runs.overrides import CannotOverride
from apps.runs.plans import CannotStart, NeedsOptIn
from apps.testsets.sets import BadSet


class Problem(Schema):
    detail: str
    field: str | None = None


class BearerToken(HttpBearer):
    """`admit` may refuse a request before its body is read.

    A limited token is refused by every operation that does not set `allows_limited`.
    """

    def __init__(
        self,
        admit: Callable[[HttpRequest], None] = lambda request: None,
        *,
        allows_limited: bool = False,
        has_rate_limit: bool = True,
    ) -> None:
        super().__init__()
        self.admit, self.allows_limited, self.has_rate_limit = admit, allows_limited, has_rate_limit

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        if found := find_token(token.strip()):
            (count_request if self.has_rate_limit else note_use)(found)
            if found.rights != Token.Rights.FULL and not self.allows_limited:
                raise HttpError(
                    403,
                    "This token is limited to starting runs and reading reports, at /jobs and /gate. "
                    "For this request, create one with full rights in the project's settings.",
                )
            vars(request)["auth"] = found
            self.admit(request)
        return found


@dataclass(frozen=True)
class Access:
    actor: Actor
    project: Project


def token_of(request: HttpRequest) -> Token:
    token: Token = vars(request)["auth"]
    return token


def actor_of(token: Token) -> Actor:
    return Actor(Via.API, token.user, token=str(token))


def require_access(request: HttpRequest, project_id: UUID, role: Role) -> Access:
    """Every operation on a project starts with this."""
    token = token_of(request)
    project = token.project or Project.objects.filter(pk=project_id).first()
    if project is None or project.pk != project_id or not (held := role_of(token.user, project)):
        raise Http404
    if held < role:
        raise HttpError(403, f"This needs the {role.label.lower()} role, which the token's creator lacks.")
    return Access(actor_of(token), project)


api = ApiWithExamples(
    title="Auditor",
    version="1",
    description="Send a project token, or a personal one from `POST /v1/auth/login`, as `Authorization: "
    "Bearer <token>`. A PATCH changes only the fields that it names. Every error has `detail` and `field`.",
    auth=BearerToken(),
    parser=StrictParser(),
    docs_url=None,
    urls_namespace="api",
)


def _problem(request: HttpRequest, status: int, detail: str, field: str | None = None) -> HttpResponse:
    return api.create_response(request, {"detail": detail, "field": field}, status=status)


@api.exception_handler(AuthenticationError)
def _no_token(request: HttpRequest, error: Exception) -> HttpResponse:
    detail = (
        "Send a valid token, as “Authorization: Bearer <token>”. "
        "A token stops working when it expires or is revoked, or when its creator loses access."
    )
    response = _problem(request, 401, detail)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(TooManyRequests)
def _too_many(request: HttpRequest, error: TooManyRequests) -> HttpResponse:
    response = _problem(request, 429, str(error))
    response["Retry-After"] = error.seconds
    return response


@api.exception_handler(RequestDataTooBig)
def _too_large(request: HttpRequest, error: Exception) -> HttpResponse:
    limit = (settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0) // 2**20
    return _problem(request, 413, f"The body is larger than {limit} MB. Send less at once.")


@api.exception_handler(Http404)
def _not_found(request: HttpRequest, error: Exception) -> HttpResponse:
    return _problem(request, 404, "This does not exist, or this token has no access to it.")


def _conflict(request: HttpRequest, error: object) -> HttpResponse:
    """The request is well formed, but the state of things does not allow it."""
    advice = ' Send {"attack_production": true} to allow it.' if isinstance(error, NeedsOptIn) else ""
    return _problem(request, 409, f"{error}{advice}")


for conflict in (BadSet, CannotAnswer, CannotOverride, CannotPin, CannotStart):
    api.add_exception_handler(conflict, _conflict)


@api.exception_handler(HttpError)
def _refused(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error.__cause__, BadValue):  # django-ninja wraps whatever the parser raises
        return _bad_value(request, error.__cause__)
    if isinstance(error.__cause__, ValueError | RecursionError):
        return _problem(request, 400, "The body is not valid JSON. Send one JSON object, in UTF-8.")
    return _problem(request, error.status_code, error.message)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    first = error.errors[0]
    source, *path = first["loc"]
    if source == "body":
        del path[:1]  # the name of the view's argument
    detail = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        detail = "There is no such field here. Check its spelling at /v1/docs."
    if not (field := field_name(path)):
        detail = "Send the body as one JSON object."
    return _problem(request, 422, detail, field or None)


@api.exception_handler(BadValue)
def _bad_value(request: HttpRequest, error: BadValue) -> HttpResponse:
    field = next(iter(getattr(error, "error_dict", {})), None)
    return _problem(request, 422, error.messages[0], None if field == NON_FIELD_ERRORS else field)
