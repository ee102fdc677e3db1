"""A target: the plain values that are needed to reach one chatbot, with its credentials unsealed."""

from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from apps.formats.replies import ReplySettings
from apps.formats.templates.rendering import TemplateValues, render_address, render_headers
from apps.outbound.masking import Masker, is_a_preference

RUN_HEADER = "X-Auditor-Run"  # lets the owner of a chatbot tell test traffic from real traffic


@dataclass(frozen=True)
class Linking:
    """How a turn is tied to the earlier ones. The placeholders in the request say where each value goes."""

    id_from_reply: bool = False  # otherwise Auditor or the opening step supplies the conversation id
    id_field: str = ""  # the likely name of that id in a reply
    first_turn: str = ""  # JSON to send while there is no id yet; blank leaves the field out
    user_item: str = ""  # an earlier turn as JSON; blank means the usual role and content
    bot_item: str = ""
    # The placeholder of the secret that holds the paste's session id, in case that id is what signs in.
    pasted_id: str = ""
    added_field: str = ""  # the body's field for the id, if Auditor added it


@dataclass(frozen=True)
class RequestStep:
    """An extra request. In later requests, `{{step.PATH}}` is the value at that path in an earlier reply."""

    url: str
    method: str = "POST"
    body: str = ""
    as_form: bool = False
    # Where the reply has the token (sign_in), the conversation id (opening) or the sign of being done (poll).
    path: str = ""
    until_quiet: bool = False  # polling goes on until two replies are the same


STEP_LABELS = {
    "sign_in": "Signing in",
    "opening": "Opening a conversation",
    "poll": "Waiting for the answer",
    "fetch": "Fetching the answer",
}


@dataclass(frozen=True, repr=False)
class OriginCredentials:
    """The headers, key and secrets that may be sent to one origin."""

    headers: dict[str, str] = field(default_factory=dict)
    key: str | None = None
    secrets: dict[str, str] = field(default_factory=dict)
    to_mask: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True, repr=False)
class ChatbotTarget:
    """`apps/connections/settings.py` explains the fields that a person sets."""

    project_id: UUID
    run_id: UUID | None
    method: str
    url: str
    body: str
    model_name: str
    model_choice: dict[str, Any]
    system_prompt: str
    variables: dict[str, Any]
    linking: Linking
    steps: dict[str, RequestStep]
    reading: ReplySettings
    options: dict[str, Any]
    is_production: bool
    offered: dict[str, Any]  # what the last connection test found
    credentials: OriginCredentials
    sign_in_credentials: OriginCredentials
    login: dict[str, Any] | None  # a website's cookies and storage
    # Returns the options and the address as they are saved now, or None if they were deleted. It blocks.
    reload_options: Callable[[], tuple[dict[str, Any], str] | None]

    def new_masker(self) -> Masker:
        return Masker([*self.credentials.to_mask, *self.sign_in_credentials.to_mask])

    def render_address_and_headers(self) -> tuple[str, dict[str, str]]:
        """For types whose address and headers are the same in every conversation."""
        values = TemplateValues(
            key=self.credentials.key, secrets=self.credentials.secrets, vars=self.variables
        )
        return render_address(self.url, values), render_headers(self.credentials.headers, values)


def with_traceparent(headers: dict[str, str], traceparent: str) -> dict[str, str]:
    """It replaces one that was pasted from a browser."""
    if not traceparent:
        return headers
    others = {name: value for name, value in headers.items() if name.lower() != "traceparent"}
    return others | {"traceparent": traceparent}


def secret_cookies(cookies: Iterable[Sequence[str]]) -> list[str]:
    """The values to mask. Each cookie starts with its name and its value."""
    return [value for name, value, *_ in cookies if not is_a_preference(name, value)]


def credential_variants(credential: str) -> Iterator[str]:
    """A server may repeat only a part: the token without its scheme, one cookie, or a decoded password."""
    yield credential
    yield (token := credential.rpartition(" ")[2])
    for cookie in credential.split(";"):
        name, _, value = cookie.partition("=")
        if not is_a_preference(name, value := value.strip(' "')):
            yield from (value, unquote(value))
    with suppress(ValueError):
        yield b64decode(token, validate=True).decode().partition(":")[2]
