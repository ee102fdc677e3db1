"""The requests of one conversation, and what each passes on to the next: cookies, ids and the sign-in."""

import asyncio
import json
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from apps.chatbots.http.exchange import DecodedResponse, OutgoingRequest, exchange
from apps.chatbots.http.oauth import refuses_the_client, with_basic_authentication
from apps.chatbots.target import (
    STEP_LABELS,
    ChatbotTarget,
    credential_variants,
    secret_cookies,
    with_traceparent,
)
from apps.formats.curl.names import plain
from apps.formats.replies.body import Body
from apps.formats.replies.decoder import Decoder
from apps.formats.replies.reader import check_reply
from apps.formats.replies.selectors import select
from apps.formats.templates.placeholders import carries_conversation, names_under, placeholders_in
from apps.formats.templates.rendering import (
    EarlierTurn,
    TemplateValues,
    render_address,
    render_body,
    render_headers,
)
from apps.formats.templates.validation import read_history_shape
from apps.outbound.client import Cookies, HttpClient, retry_after
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import names_a_credential

_SESSION_COOKIE = re.compile(r"sess|sid\b|conv|chat|thread|dialog|visitor|user|uid\b", re.IGNORECASE)


class HttpEndpoint:
    """What all conversations with one chatbot share."""

    def __init__(
        self, target: ChatbotTarget, write_body: Callable[[TemplateValues], Any], *, sends_history: bool
    ) -> None:
        """`sends_history` says that `write_body` adds the earlier turns, whatever the target's body holds."""
        self.target, self.write_body = target, write_body
        self.masker = target.new_masker()
        self.history_shape = read_history_shape(target.linking.user_item, target.linking.bot_item)
        self.step_bodies = {name: json.loads(step.body or "null") for name, step in target.steps.items()}
        headers, steps = target.credentials.headers, [vars(step) for step in target.steps.values()]
        self.placeholders = names = placeholders_in(
            target.url, target.body, headers, steps, target.reading.as_json()
        )
        self.sends_history = sends_history or not names.isdisjoint({"history", "conversation"})
        self.links_turns = sends_history or carries_conversation(target.url, headers, target.body)
        self.step_paths = names_under("step", names)
        self.id_header = next((name for name, value in headers.items() if value == "{{conversation_id}}"), "")
        # All conversations share one token, and only one of them at a time renews it.
        self.token: str | None = None
        self.renew_token_at = math.inf  # a value of `time.monotonic`
        self.signs_in_with_basic = False
        self.sign_in_lock = asyncio.Lock()


def find_value(body: Body, selector: str) -> str | int | None:
    """Finds an id or a token. A number stays a number, because it must be sent back unchanged."""
    values = reversed(select(body, selector)) if selector else iter(())
    return next((value for value in values if type(value) in (str, int) and value != ""), None)


def _renewal_time(body: Body) -> float:
    """A token is renewed a little early, so that it does not expire on its way to the server."""
    lifetime = str(find_value(body, "expires_in | expiresIn | data.expires_in | data.expiresIn"))
    seconds = float(lifetime) if lifetime.isdecimal() else 0
    return time.monotonic() + 0.9 * seconds if seconds else math.inf


@contextmanager
def label_failures(step: str) -> Iterator[None]:
    """Adds the name of the step to a failure."""
    try:
        yield
    except CallFailed as error:
        if not error.step:  # a sign-in can fail inside another step
            error.step, error.detail = step, f"{STEP_LABELS[step]} failed. {error.detail}"
            if step == "sign_in" and error.refuses_sign_in:  # a fresh curl command would not mend this
                error.advice = "Check the sign-in's client id and secret, or its name and password."
        raise


class HttpSession:
    def __init__(self, endpoint: HttpEndpoint, client: HttpClient, variables: Mapping[str, Any]) -> None:
        self._endpoint, self._client, self._variables = endpoint, client, variables
        self._target = endpoint.target
        self.masker = endpoint.masker.copy()
        self.id: str | int | None = None if self._target.linking.id_from_reply else str(uuid4())
        self.cookies = Cookies()
        self.traceparent = ""
        self._history: list[EarlierTurn] = []
        self._step_values: dict[str, str | int] = {}
        self._parent_id: str | int | None = None
        self._is_open = False
        self._has_signed_in = self._may_sign_in_again = False
        self._turn_id = ""
        self._started = 0.0
        self._turn_decoders: dict[str | None, Decoder] = {}  # of each step's latest response in this turn

    @property
    def has_session_cookie(self) -> bool:
        return any(_SESSION_COOKIE.search(name) for name, *_ in self.cookies.as_json())

    def _template_values(self, question: str) -> TemplateValues:
        return TemplateValues(
            question,
            self._history,
            self._endpoint.history_shape,
            self._endpoint.token or self._target.credentials.key,
            self._target.credentials.secrets,
            self._variables,
            self._step_values,
            self.id,
            self._target.linking.first_turn,
            self._turn_id,
            self._parent_id,
        )

    def _build_request(
        self, name: str | None, headers: Mapping[str, str], values: TemplateValues
    ) -> OutgoingRequest:
        """`name` is the name of a step, or None for the request that carries the question."""
        rendered = render_headers(headers, values)
        if name is None:
            rendered = with_traceparent(rendered, self.traceparent)
            url = render_address(self._target.url, values)
            return OutgoingRequest(self._target.method, url, rendered, self._endpoint.write_body(values))
        step, body = self._target.steps[name], render_body(self._endpoint.step_bodies[name], values)
        return OutgoingRequest(step.method, render_address(step.url, values), rendered, body, step.as_form)

    async def _exchange(
        self, request: OutgoingRequest, on_response: Callable[[Decoder], None] | None = None
    ) -> DecodedResponse:
        try:
            return await exchange(self._client, request, self.cookies, self._started, on_response)
        finally:
            self.masker.add(*secret_cookies(self.cookies.as_json()))

    async def _request(self, name: str | None, question: str) -> DecodedResponse:
        if token := self._endpoint.token:
            self.masker.add(token)
        request = self._build_request(name, self._target.credentials.headers, self._template_values(question))
        try:
            received = await self._exchange(request, partial(self._turn_decoders.__setitem__, name))
            if self._may_sign_in_again and (failure := self.failure_in(received)) and failure.refuses_sign_in:
                raise failure
        except CallFailed as error:
            if not (error.refuses_sign_in and self._may_sign_in_again):
                raise
            self._may_sign_in_again = self._has_signed_in = False
            await self._sign_in(refused=token)
            return await self._request(name, question)
        if received.status < 300:
            self._remember_values(received)
        return received

    def _remember_values(self, received: DecodedResponse) -> None:
        for path in self._endpoint.step_paths:
            if (value := find_value(received.body, path)) is not None:
                self._step_values[path] = value
                if names_a_credential(path):
                    self.masker.add(str(value))
        # If the reply repeats the header that carried our id, its value is the id from then on.
        issued: list[str | int | None] = [received.headers.get(self._endpoint.id_header)]
        if (linking := self._target.linking).id_from_reply:
            field = plain(linking.id_field)
            issued.insert(0, find_value(received.body, self._target.reading.conversation_id))
            issued += [v for name, v in received.headers.items() if plain(name) in (field, f"x{field}")]
        self.id = next((one for one in issued if one not in (None, "")), self.id)

    def failure_in(self, received: DecodedResponse) -> CallFailed | None:
        try:
            check_reply(received.status, received.body, self.masker, self._answer_path)
        except CallFailed as error:
            return error
        return None

    @property
    def _answer_path(self) -> str:
        path = self._target.reading.answer
        return "" if "{{" in path else path

    def _raise_for_error(self, received: DecodedResponse) -> None:
        try:
            check_reply(received.status, received.body, self.masker)
        except CallFailed as error:
            error.retry_after = retry_after(received.headers)
            raise

    def _require_value(self, received: DecodedResponse, path: str, what: str) -> str | int:
        self._raise_for_error(received)
        if (value := find_value(received.body, path)) is None:
            raise CallFailed(
                Cause.NO_ANSWER, f"The reply has no {what} at {path}.", "Correct that step's path."
            )
        return value

    async def token(self, refused: str | None = None) -> str:
        """Returns a current token, for a connection whose sign-in has a token path."""
        await self._sign_in(refused)
        assert self._endpoint.token
        return self._endpoint.token

    async def _sign_in(self, refused: str | None = None) -> None:
        """All conversations share a token. If the sign-in sets cookies instead, each signs in itself."""
        endpoint, path = self._endpoint, self._target.steps["sign_in"].path
        credentials = self._target.sign_in_credentials
        values = TemplateValues(key=credentials.key, secrets=credentials.secrets, vars=self._variables)
        with label_failures("sign_in"):
            if path:
                async with endpoint.sign_in_lock:
                    if endpoint.token == refused or time.monotonic() >= endpoint.renew_token_at:
                        received = await self._request_token(
                            self._build_request("sign_in", credentials.headers, values)
                        )
                        endpoint.token = str(self._require_value(received, path, "token"))
                        endpoint.renew_token_at = _renewal_time(received.body)
                        endpoint.masker.add(*credential_variants(endpoint.token))
            elif not self._has_signed_in:
                await self._sign_in_for_cookies(self._build_request("sign_in", credentials.headers, values))

    async def _request_token(self, request: OutgoingRequest) -> DecodedResponse:
        """Few people know which way their OAuth server takes a client, so the second way is tried too."""
        if (basic := with_basic_authentication(request)) is None:
            return await self._exchange(request)
        self.masker.add(*credential_variants(basic.headers["Authorization"]))
        if self._endpoint.signs_in_with_basic:
            return await self._exchange(basic)
        first = await self._exchange(request)
        if refuses_the_client(first) and not refuses_the_client(second := await self._exchange(basic)):
            self._endpoint.signs_in_with_basic = second.status < 300
            return second
        return first

    async def _sign_in_for_cookies(self, request: OutgoingRequest) -> None:
        # A login form answers with its cookie and a redirect, which need not be followed.
        received = await self._exchange(replace(request, may_redirect=True))
        if received.status >= 400:
            self._raise_for_error(received)
        if not self.cookies.values():
            raise CallFailed(
                Cause.SETTINGS, "The reply set no cookie.", "If it holds a token, enter its path."
            )
        self._has_signed_in = True
