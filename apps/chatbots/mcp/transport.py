"""One open transport of the SDK, for one request at a time. Import it late: the SDK is slow to load."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

import anyio
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp_types import (
    METHOD_NOT_FOUND,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
)

from apps.chatbots.http.exchange import elapsed_ms
from apps.chatbots.mcp.messages import RpcResponse
from apps.chatbots.mcp.monitor import ResponseMonitor
from apps.chatbots.sign_in import SignedInServer
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.guard import Guard
from apps.outbound.masking import Masker
from apps.outbound.sdk_clients import streaming_client

_GOODBYE_SECONDS = 2

# It would log pieces of replies, unmasked. Every failure reaches the caller as a `CallFailed`.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL + 1)


class McpTransport:
    """The SDK's task groups live in a task of their own, so they never wrap or cancel the caller's code."""

    def __init__(self, guard: Guard, sign_in: SignedInServer, masker: Masker, *, is_sse: bool):
        url, authorise = sign_in.url, partial(sign_in.send, masker)
        self._url, self._is_sse = url, is_sse
        self._monitor = ResponseMonitor(url, masker, self._fail, is_sse=is_sse)
        self._http = streaming_client(guard, url, sign_in.headers, self._monitor.relay, authorise)
        self._outbox: asyncio.Queue[SessionMessage] = asyncio.Queue()
        self._settled = asyncio.Event()
        self._last_id = 0
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._run())
        self.failure: CallFailed | None = None  # after one, the transport is of no more use

    async def ask(
        self, method: str, params: dict[str, Any], headers: dict[str, str], seconds: float
    ) -> RpcResponse:
        self._last_id += 1
        self._monitor.expect(self._last_id)
        started = time.monotonic()
        if not self.failure:
            self._settled.clear()
            self._post(JSONRPCRequest(jsonrpc="2.0", id=self._last_id, method=method, params=params), headers)
        try:
            async with asyncio.timeout(seconds):
                await self._settled.wait()
        except TimeoutError:
            detail = f"The server did not answer {method} within {seconds:g} seconds."
            late = CallFailed(Cause.TIMED_OUT, detail, "Check that it is running and not overloaded.")
            self._fail(self._monitor.stray or late)
        except asyncio.CancelledError:
            self._fail(_broke_off())  # or its late reply would be taken for the next request's
            raise
        if response := self._monitor.response:
            return RpcResponse(response.get("result") or {}, response.get("error"), elapsed_ms(started))
        self._fail(failure := self.failure or _broke_off())
        raise failure

    def tell(self, method: str, headers: dict[str, str]) -> None:
        self._post(JSONRPCNotification(jsonrpc="2.0", method=method), headers)

    async def aclose(self, end_session: dict[str, str] | None = None) -> None:
        """If `end_session` gives headers, it first tells the server that the session is over."""
        try:
            if end_session is not None and self._monitor.session_id and not self._is_sse:
                headers = end_session | {"mcp-session-id": self._monitor.session_id}
                with suppress(CallFailed, TimeoutError, UnicodeError):
                    async with asyncio.timeout(_GOODBYE_SECONDS):
                        await self._http.delete(self._url, headers=headers)
        finally:
            self._scope.cancel()
            await asyncio.shield(self._task)
            await self._http.aclose()

    def _post(self, message: JSONRPCMessage, headers: dict[str, str]) -> None:
        self._outbox.put_nowait(SessionMessage(message, ClientMessageMetadata(headers=headers)))

    def _fail(self, failure: CallFailed) -> None:
        self.failure = self.failure or failure
        self._settled.set()

    async def _run(self) -> None:
        try:
            # Whatever ends the SDK's tasks was seen by the monitor, or counts as a broken connection.
            with suppress(Exception), self._scope:
                async with AsyncExitStack() as stack:
                    incoming, outgoing = await stack.enter_async_context(self._transport())
                    tasks = await stack.enter_async_context(anyio.create_task_group())
                    tasks.start_soon(self._write, outgoing)
                    async for item in incoming:
                        self._take(item)
                    tasks.cancel_scope.cancel()
        finally:
            self._fail(_broke_off())

    def _transport(self) -> Any:
        if self._is_sse:
            return sse_client(
                self._url, httpx_client_factory=lambda *_, **__: self._http, max_sse_event_size=None
            )
        return streamable_http_client(
            self._url, http_client=self._http, terminate_on_close=False, max_sse_event_size=None
        )

    async def _write(self, outgoing: Any) -> None:
        while True:
            await outgoing.send(await self._outbox.get())

    def _take(self, item: SessionMessage | Exception) -> None:
        message = None if isinstance(item, Exception) else item.message
        if isinstance(message, JSONRPCRequest):
            self._post(_reply_to(message), {})
        elif self._monitor.response or getattr(message, "id", None) == self._last_id:
            self._settled.set()


def _reply_to(request: JSONRPCRequest) -> JSONRPCMessage:
    """No capability is declared, so a server gets no model, no person and no roots."""
    if request.method == "ping":
        return JSONRPCResponse(jsonrpc="2.0", id=request.id, result={})
    error = ErrorData(code=METHOD_NOT_FOUND, message="Auditor offers no sampling, elicitation or roots.")
    return JSONRPCError(jsonrpc="2.0", id=request.id, error=error)


def _broke_off() -> CallFailed:
    return CallFailed(
        Cause.BROKEN,
        "The server ended the connection before it had answered.",
        "Check its logs, and the time limit of any proxy in front of it.",
    )
