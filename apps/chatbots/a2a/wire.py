"""Sends raw requests and reads raw replies. The SDK's client would hide the faults that checks look for."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from uuid import uuid4

from apps.chatbots.a2a.card import CURRENT, JSON_RPC, Interface
from apps.chatbots.http.exchange import DecodedResponse, OutgoingRequest, elapsed_ms, exchange
from apps.chatbots.inspection import MAX_EVIDENCE, Pace, RecordedCall
from apps.chatbots.sign_in import SignedInServer
from apps.chatbots.target import RUN_HEADER, secret_cookies
from apps.formats.json_values import as_text, object_of
from apps.formats.replies.body import WireFormat
from apps.formats.replies.decoder import Decoder
from apps.formats.replies.picker import load_body, store_body
from apps.outbound.client import Cookies, HttpClient
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import Masker
from apps.outbound.transport import MAX_STREAM_BYTES

# How long a stream gets to close by itself, once it shows a state after which it need not stay open.
CLOSING_SECONDS = 5.0
_LAST_STATE = re.compile(rb'"state"\s*:\s*"\w*(?:completed|failed|cancell?ed|rejected|[-_]required)"', re.I)

# Each operation's JSON-RPC method in 1.0 and in 0.3, and its HTTP+JSON request.
_OPERATIONS = {
    "send": ("SendMessage", "message/send", "POST /message:send"),
    "stream": ("SendStreamingMessage", "message/stream", "POST /message:stream"),
    "get": ("GetTask", "tasks/get", "GET /tasks/{}"),
    "cancel": ("CancelTask", "tasks/cancel", "POST /tasks/{}:cancel"),
    "unknown": ("AuditorNoSuchMethod", "auditor/no-such-method", "POST /auditor:no-such-method"),
}


@dataclass(frozen=True, repr=False)
class Route:
    """Where requests go and what they carry, which may be credentials."""

    interface: Interface  # its address has no query
    named_url: str  # as the card has it
    headers: Mapping[str, str]
    query: Mapping[str, str]
    note: str = ""  # why this is not simply the address in the card
    is_foreign: bool = False  # on another origin than the connection's

    def without_credentials(self) -> "Route":
        """Any of the connection's headers, and any part of its query, may be a credential."""
        headers = {name: value for name, value in self.headers.items() if name == RUN_HEADER}
        return replace(self, headers=headers, query=dict(parse_qsl(urlsplit(self.named_url).query)))

    def request(self, operation: str, params: dict[str, Any]) -> OutgoingRequest:
        at, is_current = self.interface, self.interface.version == CURRENT
        current, older, rest = _OPERATIONS[operation]
        accepted = "text/event-stream" if operation == "stream" else "application/json"
        headers = {**self.headers, "A2A-Version": at.version, "Accept": accepted}
        query = f"?{urlencode(self.query)}" if self.query else ""
        if at.binding == JSON_RPC:
            params = params | ({"tenant": at.tenant} if at.tenant else {})
            method = current if is_current else older
            body = {"jsonrpc": "2.0", "id": str(uuid4()), "method": method, "params": params}
            return OutgoingRequest("POST", at.url + query, headers, body)
        verb, path = rest.format(_segment(params.get("id", ""))).split(" ")
        before = (f"/{_segment(at.tenant)}" if at.tenant else "") if is_current else "/v1"
        fields = {name: value for name, value in params.items() if name != "id"}
        url = at.url.removesuffix("/") + before + path + query
        return OutgoingRequest(verb, url, headers, fields if verb == "POST" else None)

    def message(self, text: str, **ids: str) -> dict[str, Any]:
        """The parameters that send a text. `ids` are its taskId and contextId."""
        shape: dict[str, Any]
        if self.interface.version == CURRENT:
            shape = {"role": "ROLE_USER", "parts": [{"text": text}]}
        elif self.interface.binding == JSON_RPC:
            shape = {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}
        else:
            shape = {"role": "ROLE_USER", "content": [{"text": text}]}
        waits = {} if self.interface.version == CURRENT else {"configuration": {"blocking": True}}
        return {"message": {"messageId": str(uuid4()), **shape, **ids}, **waits}


def _segment(text: str) -> str:
    return quote(text, safe="", errors="replace")


def document_in(received: DecodedResponse) -> dict[str, Any]:
    """The JSON object that a reply is, or an empty one."""
    body = received.body
    return object_of(body.events[0].data) if body.format is WireFormat.JSON else {}


@dataclass
class Wire:
    """Sends requests and keeps a masked record of them."""

    client: HttpClient
    masker: Masker
    sign_in: SignedInServer
    pace: Pace | None = None
    calls: list[RecordedCall] = field(default_factory=list)
    cookies: Cookies = field(default_factory=Cookies)

    async def send(self, request: OutgoingRequest, *, with_cookies: bool = True) -> DecodedResponse:
        cookies = self.cookies if with_cookies else None
        return await self._recorded(request, lambda sent, at: exchange(self.client, sent, cookies, at))

    async def listen(self, request: OutgoingRequest) -> tuple[DecodedResponse, bool]:
        """Returns a stream's events, and whether the stream stayed open."""
        stayed_open = False

        async def read(request: OutgoingRequest, started: float) -> DecodedResponse:
            nonlocal stayed_open
            decoder, tail, response = Decoder(), b"", None
            headers = {**request.headers, "Content-Type": "application/json"}
            content = json.dumps(request.body).encode()
            try:
                async with (
                    self.client.request(
                        "POST", request.url, headers=headers, content=content, cookies=self.cookies
                    ) as response,
                    silent_timeout() as quiet,
                ):
                    async for chunk in response.chunks(MAX_STREAM_BYTES):
                        decoder.feed(chunk, elapsed_ms(started))
                        if quiet.when() is None and _LAST_STATE.search(tail := tail[-60:] + chunk):
                            quiet.reschedule(asyncio.get_running_loop().time() + CLOSING_SECONDS)
                stayed_open = quiet.expired()
            except CallFailed as error:
                if not (stayed_open := error.cause is Cause.TIMED_OUT) or response is None:
                    raise
            body = decoder.close()
            if stayed_open and not body.events:
                raise CallFailed(Cause.TIMED_OUT, "The stream brought no event in time.")
            return DecodedResponse(response.status, response.headers, body, elapsed_ms(started))

        return await self._recorded(request, read), stayed_open

    async def _recorded(
        self, request: OutgoingRequest, read: Callable[[OutgoingRequest, float], Awaitable[DecodedResponse]]
    ) -> DecodedResponse:
        if self.pace:
            await self.pace()
        started, outcome = time.monotonic(), "No whole reply."

        async def read_with(headers: dict[str, str]) -> DecodedResponse:
            return await read(replace(request, headers={**request.headers, **headers}), started)

        try:
            received = await self.sign_in.send(self.masker, request.headers, read_with)
        except CallFailed as error:
            outcome = str(error)
            raise
        else:
            masked = load_body(store_body(received.body, self.masker))  # also where parts split a credential
            events = "\n".join(as_text(event.data) for event in masked.ends(10, 10).events)
            outcome = f"HTTP {received.status}\n{events}"
            return received
        finally:
            self.masker.add(*secret_cookies(self.cookies.as_json()))
            self._record(request, outcome, elapsed_ms(started))

    def _record(self, request: OutgoingRequest, outcome: str, latency_ms: int) -> None:
        # The query may hold a key that is too short to be masked.
        line = f"{request.method} {request.url.partition('?')[0]}"
        sent = line if request.body is None else f"{line}\n{as_text(request.body)}"
        texts = (object_of(request.body).get("method", line), sent, outcome)
        method, sent, outcome = (self.masker.text(text)[:MAX_EVIDENCE] for text in texts)
        self.calls.append(RecordedCall(method, sent, outcome, latency_ms))


@asynccontextmanager
async def silent_timeout() -> AsyncIterator[asyncio.Timeout]:
    """A timeout that ends its block without an error. The caller sets the time."""
    with suppress(TimeoutError):
        async with asyncio.timeout(None) as timeout:
            yield timeout
