"""The SDK's client for one slot. It turns the SDK's errors into failures that a run can act on."""

import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from a2a.client.transports.base import ClientTransport
from a2a.client.transports.jsonrpc import JsonRpcTransport
from a2a.client.transports.rest import RestTransport
from a2a.compat.v0_3.jsonrpc_transport import CompatJsonRpcTransport
from a2a.compat.v0_3.rest_transport import CompatRestTransport
from a2a.types import AgentCard
from a2a.utils.errors import A2AError, MethodNotFoundError, UnsupportedOperationError

from apps.chatbots.a2a.card import CURRENT, JSON_RPC, OLDER, REST
from apps.chatbots.a2a.wire import Route
from apps.chatbots.http.exchange import DecodedResponse, status_failure
from apps.chatbots.sign_in import SignedInServer
from apps.chatbots.target import secret_cookies
from apps.formats.json_values import dict_at, object_of
from apps.formats.replies.body import WireFormat
from apps.formats.replies.decoder import Decoder, decode
from apps.formats.replies.failures import page_failure, reported_failure
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.guard import Guard
from apps.outbound.masking import Masker
from apps.outbound.sdk_clients import Streamed, streaming_client

_TRANSPORTS: dict[tuple[str, str], Callable[..., ClientTransport]] = {
    (CURRENT, JSON_RPC): JsonRpcTransport,
    (CURRENT, REST): RestTransport,
    (OLDER, JSON_RPC): CompatJsonRpcTransport,
    (OLDER, REST): CompatRestTransport,
}

# The SDK's warnings quote what an agent sent, unmasked.
logging.getLogger("a2a").setLevel(logging.CRITICAL)


def _strip_timestamp(document: bytes) -> bytes:
    """Nothing reads the time in a task's status, and the SDK refuses one that has no time zone."""
    if b'"timestamp"' not in document:
        return document
    with suppress(ValueError, RecursionError):
        data = object_of(json.loads(document))
        result = object_of(data.get("result", data))
        holders = map(object_of, (result, result.get("task"), result.get("statusUpdate")))
        if any(dict_at(holder, "status").pop("timestamp", None) for holder in holders):
            return json.dumps(data).encode()
    return document


async def _strip_event_timestamps(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    unread = bytearray()
    async for chunk in chunks:
        unread += chunk
        if (last := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
            end = len(unread) - len(chunk) + last + 1
            yield b"".join(map(_strip_line_timestamp, bytes(unread[:end]).splitlines(keepends=True)))
            del unread[:end]
    yield _strip_line_timestamp(bytes(unread))


def _strip_line_timestamp(line: bytes) -> bytes:
    if not line.startswith(b"data:"):
        return line
    content = line.rstrip(b"\r\n")
    return b"data:" + _strip_timestamp(content.removeprefix(b"data:")) + line[len(content) :]


class UnsupportedOperation(CallFailed):
    """The agent does not have this operation."""


class A2aClient:
    """For one conversation at a time."""

    def __init__(self, guard: Guard, sign_in: SignedInServer) -> None:
        self._guard, self._sign_in = guard, sign_in
        self._client: Any = None

    def open(
        self, route: Route, masker: Masker, cookies: list[list[str]], traceparent: str
    ) -> ClientTransport:
        """Switches to the masker, the cookies and the trace of a conversation."""
        self._route, self._masker, at = route, masker, route.interface
        if self._client is None:
            headers = {**route.headers, "A2A-Version": at.version}
            self._client = streaming_client(self._guard, at.url, headers, self._relay, self._authorise)
            self._client.event_hooks = {"request": [self._add_query] if route.query else []}
        if traceparent:
            self._client.headers["traceparent"] = traceparent
        self._client.cookies.clear()
        for cookie in cookies:
            self._client.cookies.set(*cookie)
        return _TRANSPORTS[at.version, at.binding](self._client, AgentCard(), at.url)

    def cookies(self) -> list[list[str]]:
        return [[c.name, c.value or "", c.domain, c.path] for c in self._client.cookies.jar]

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.aclose()

    async def _add_query(self, request: Any) -> None:
        """The SDK appends paths to the address, so that cannot hold the query."""
        request.url = request.url.copy_merge_params(self._route.query)

    async def _authorise(
        self, headers: Mapping[str, str], send: Callable[[dict[str, str]], Awaitable[Streamed]]
    ) -> Streamed:
        """The client outlasts a conversation, so the masker is looked up for each request."""
        return await self._sign_in.send(self._masker, headers, send)

    async def _relay(self, method: str, sent: bytes, send: Callable[[], Awaitable[Streamed]]) -> Streamed:
        """The SDK would drop the status and Retry-After, by which a run decides whether to try again."""
        reply = await send()
        self._masker.add(*secret_cookies(reply.cookies.items()))
        if reply.status < 400 and reply.is_event_stream:
            return replace(reply, chunks=_strip_event_timestamps(reply.chunks))
        decoder, chunks = Decoder(reply.headers.get("content-type", "")), []
        try:
            async for chunk in reply.chunks:
                decoder.feed(chunk, 0)  # this enforces the size limit of a document
                chunks.append(chunk)
            body = decoder.close()
        except CallFailed:
            if reply.status < 400:
                raise
            body = decode(b"")  # the status matters more than the page
        if reply.status >= 400:
            failure = status_failure(DecodedResponse(reply.status, reply.headers, body), self._masker)
            if self._route.is_foreign and reply.status in (401, 403):
                failure.advice = self._route.note
            raise failure
        if body.format is WireFormat.HTML:
            raise page_failure(body, self._masker)
        return reply.with_body(_strip_timestamp(b"".join(chunks)))


@contextmanager
def translate_errors(masker: Masker) -> Iterator[None]:
    """Turns whatever the SDK raises into a `CallFailed`."""
    try:
        yield
    except (UnsupportedOperationError, MethodNotFoundError) as error:
        failure = reported_failure(str(error), masker)
        raise UnsupportedOperation(failure.cause, failure.detail, failure.advice) from None
    except A2AError as error:
        if isinstance(error.__cause__, ValueError | RecursionError) or str(error).startswith(
            "Invalid JSON-RPC response"
        ):
            raise unreadable() from None
        raise reported_failure(str(error), masker) from None
    except CallFailed:
        raise
    except Exception:
        # The SDK's parsers raise many kinds, and quote only parts of the reply, which masking would miss.
        raise unreadable() from None


def unreadable() -> CallFailed:
    return CallFailed(
        Cause.BROKEN,
        "The reply is not an A2A task or message.",
        "Run the card checks, which say what is wrong with it.",
    )
