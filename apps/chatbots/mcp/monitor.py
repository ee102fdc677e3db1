"""Reads each reply before the SDK does, because the SDK rewords failures and repairs faulty replies."""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from apps.chatbots.http.exchange import DecodedResponse, status_failure
from apps.chatbots.mcp.messages import MalformedResponse, read_message, response_problem
from apps.chatbots.target import secret_cookies
from apps.formats.json_values import value_at
from apps.formats.replies.decoder import decode
from apps.formats.replies.failures import excerpt
from apps.outbound.addresses import is_too_long
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import Masker
from apps.outbound.sdk_clients import Streamed
from apps.outbound.transport import MAX_REPLY_BYTES

# How many extra requests one call may cause: answers to the server's requests, and reopened streams.
MAX_FOLLOW_UPS = 100
_EVENT_END = re.compile(rb"(?:\r\n|\n|\r(?!\n)){2}")
_NEVER_THE_CALLS_OWN = (401, 403, 407, 408, 429, 502, 503, 504)
_CHECK_ADDRESS = "Check the address, which often ends in /mcp or /sse, and the transport."


class ResponseMonitor:
    def __init__(self, url: str, masker: Masker, fail: Callable[[CallFailed], None], *, is_sse: bool) -> None:
        self._url, self._masker, self._fail, self._is_sse = url, masker, fail, is_sse
        self._awaited: int | None = None
        self._follow_ups = 0
        self.response: dict[str, Any] | None = None
        self.stray: MalformedResponse | None = None  # if no response comes, this was probably meant to be one
        self.session_id = ""

    def expect(self, request_id: int) -> None:
        self._awaited, self.response, self.stray, self._follow_ups = request_id, None, None, 0

    async def relay(self, method: str, body: bytes, send: Callable[[], Awaitable[Streamed]]) -> Streamed:
        sent = json.loads(body or "{}")
        is_call = "id" in sent and "method" in sent
        # Over Streamable HTTP, a server may turn down notifications and the stream for its own messages.
        matters = is_call or self._is_sse
        self._follow_ups += not is_call
        try:
            if self._follow_ups > MAX_FOLLOW_UPS:
                raise CallFailed(Cause.BROKEN, "The server keeps sending requests of its own.")
            reply = await send()
            self._masker.add(*secret_cookies(reply.cookies.items()))
            if sent.get("method") == "initialize":
                self.session_id = reply.headers.get("mcp-session-id", "")
            if reply.is_event_stream and reply.status == 200:
                return replace(reply, chunks=self._events(reply.chunks, is_shared=not is_call))
            whole = await _whole(reply)
            if matters:
                self._read_whole(method, reply, whole)
            return reply.with_body(whole)
        except CallFailed as failure:
            if matters or sent:
                self._fail(failure)
            raise

    def _read_whole(self, method: str, reply: Streamed, body: bytes) -> None:
        if reply.status >= 400:
            with suppress(ValueError, CallFailed):
                if reply.status not in _NEVER_THE_CALLS_OWN and value_at(read_message(body), "error"):
                    return self._read(body)
            decoded = decode(body, reply.headers.get("content-type", ""))
            failure = status_failure(DecodedResponse(reply.status, reply.headers, decoded), self._masker)
            failure.detail = failure.detail.replace("The chatbot", "The server", 1)
            failure.advice = _advice(reply.status) or failure.advice.replace("chatbot", "server")
            raise failure
        kind = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
        if self._is_sse:
            if method == "GET":
                raise MalformedResponse(f"The reply is {kind[:60] or 'untyped'}, not a stream of events.")
        elif not body.strip():
            raise MalformedResponse(f"The reply has status {reply.status} and no body.")
        elif kind != "application/json":
            raise MalformedResponse(f"The reply is {kind[:60] or 'untyped'}, not JSON or a stream of events.")
        else:
            self._read(body)

    def _read(self, data: bytes, *, is_event: bool = False, is_shared: bool = False) -> None:
        """On a stream that all calls share, only its id says that a message is the answer."""
        if self._awaited is None or self.response:
            return
        try:
            message = read_message(data)
        except ValueError:
            message, problem = None, "is not JSON"
        else:
            problem = response_problem(message, self._awaited)
        if is_event and value_at(message, "method"):
            return
        if is_event and isinstance(message, list):  # which 2025-03-26 allows
            raise CallFailed(Cause.BROKEN, "The server sent a batch of messages, which cannot be read.")
        if not problem:
            self.response = message
        elif is_shared and str(value_at(message, "id")) != str(self._awaited):
            self.stray = self._malformed(problem, data)
        else:
            raise self._malformed(problem, data)

    def _malformed(self, problem: str, data: bytes) -> MalformedResponse:
        return MalformedResponse(
            f"The reply {problem}: {excerpt(data.decode(errors='replace'), self._masker)}"
        )

    async def _events(self, chunks: AsyncIterator[bytes], *, is_shared: bool) -> AsyncIterator[bytes]:
        unread = bytearray()
        try:
            async for chunk in chunks:
                start, search_from = 0, max(0, len(unread) - 3)
                unread += chunk
                for end in [found.end() for found in _EVENT_END.finditer(unread, search_from)]:
                    self._read_event(bytes(unread[start:end]), is_shared=is_shared)
                    start = end
                del unread[:start]
                _check_size(len(unread))
                yield chunk
        except CallFailed as failure:
            # The SDK itself resumes a stream that only broke off.
            if self._is_sse or not (is_shared or failure.cause is Cause.BROKEN):
                self._fail(failure)
            raise

    def _read_event(self, event: bytes, *, is_shared: bool) -> None:
        _check_size(len(event))
        lines = [line.partition(b":") for line in event.splitlines()]
        kind = b"".join(value.strip() for name, _, value in lines if name == b"event")
        data = b"\n".join(value for name, _, value in lines if name == b"data").strip()
        if kind == b"endpoint":
            self._check_endpoint(data.decode(errors="replace"))
        elif data and kind in (b"", b"message"):
            self._read(data, is_event=True, is_shared=is_shared)

    def _check_endpoint(self, endpoint: str) -> None:
        if not self._is_sse:
            raise MalformedResponse("The server speaks the older SSE transport, not Streamable HTTP.")
        with suppress(ValueError):
            if (
                not is_too_long(endpoint)
                and urlsplit(urljoin(self._url, endpoint))[:2] == urlsplit(self._url)[:2]
            ):
                return
        raise CallFailed(
            Cause.REFUSED_ADDRESS,
            f"The server wants its messages sent to {excerpt(endpoint.partition('?')[0], self._masker)}, "
            "which is another origin. Nothing was sent there.",
            "Make its endpoint event name a path, or connect to that origin if you trust it.",
        )


def _advice(status: int) -> str:
    if status == 401:
        return "Check the key. If the server uses OAuth, sign in with client credentials that it accepts."
    return _CHECK_ADDRESS if status in (400, 404, 405, 406, 415, 422) else ""


def _check_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise CallFailed(Cause.TOO_LARGE, f"The reply is longer than {MAX_REPLY_BYTES // 2**20} MB.")


async def _whole(reply: Streamed) -> bytes:
    body = bytearray()
    try:
        async for chunk in reply.chunks:
            body += chunk
            _check_size(len(body))
    except CallFailed:
        if reply.status < 400:
            raise
        return b""  # the status matters more than the page
    return bytes(body)
