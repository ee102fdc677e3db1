"""Agrees on a transport and a version with a server, and asks it. Import it late, as it loads the SDK."""

import json
import re
from dataclasses import dataclass
from importlib.metadata import version as installed
from secrets import token_hex
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from mcp.shared import inbound
from mcp_types import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION, LATEST_MODERN_VERSION

from apps.chatbots.inspection import Pace, RecordedCall
from apps.chatbots.mcp.messages import MalformedResponse, RpcResponse, shown
from apps.chatbots.mcp.results import wants_input
from apps.chatbots.mcp.server import McpServer, TransportMode
from apps.chatbots.mcp.transport import McpTransport
from apps.formats.json_values import dict_at, list_at, text_at
from apps.formats.replies.failures import excerpt
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import Masker

_GUESS_SECONDS = 10  # a server that speaks in another way may not answer at all
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MAX_ROUNDS = 5
_RECORDED_CHARACTERS = 2000
_CLIENT = {"name": "Auditor", "version": installed("chatbot-auditor")}


class _OnlyStateless(CallFailed):
    """The server answered the handshake with a protocol version that has no handshake."""


@dataclass(frozen=True)
class Handshake:
    """What the server answered to `initialize` or `server/discover`."""

    way: TransportMode
    version: str
    result: dict[str, Any]

    @property
    def method(self) -> str:
        return "server/discover" if self.way is TransportMode.STATELESS else "initialize"

    @property
    def capabilities(self) -> dict[str, Any]:
        return dict_at(self.result, "capabilities")

    @property
    def server(self) -> dict[str, Any]:
        stamped = dict_at(self.result, "_meta", "io.modelcontextprotocol/serverInfo")
        return stamped or dict_at(self.result, "serverInfo")

    def declares(self, capability: str) -> bool:
        return self.capabilities.get(capability) not in (None, False)


class McpClient:
    """Its failures are masked, but its responses are not. After a failure, the next request reconnects."""

    handshake: Handshake

    def __init__(self, server: McpServer, pace: Pace | None = None) -> None:
        self._server, self._pace = server, pace
        self._transport: McpTransport | None = None
        self._version = ""
        self._is_guessing = False
        self.masker: Masker = server.masker.copy()
        self.ticked = server.ticked
        self.calls: list[RecordedCall] = []

    async def connect(self) -> None:
        await self._server.sign_in.prepare()
        failures: list[CallFailed] = []
        ways, tried = self._ways(), set()
        while ways:
            tried.add(way := ways.pop(0))
            self._is_guessing = bool(ways) and way is not TransportMode.HTTP
            try:
                self.handshake = await self._shake_hands(way)
            except CallFailed as failure:
                await self.aclose()
                if isinstance(failure, _OnlyStateless) and TransportMode.STATELESS in tried:
                    ways, failures = [TransportMode.STATELESS], []  # it may only have been slow to start
                elif not _another_way_may_work(failure, way):
                    raise
                elif way is not TransportMode.STATELESS or not ways:
                    failures.append(failure)
            else:
                self._server.way, self._is_guessing = way, False
                return
        raise min(failures, key=lambda failure: failure.status in (404, 405))

    async def ask(self, method: str, params: dict[str, Any] | None = None) -> RpcResponse:
        if method == "tools/call":
            raise ValueError("Tools are called through call_tool, which knows what is ticked.")
        return await self._ask(method, params or {})

    async def call_tool(self, name: str, arguments: Any, input_schema: Any = None) -> RpcResponse:
        self.check_ticked(name)
        return await self._ask("tools/call", {"name": name, "arguments": arguments}, input_schema)

    async def call_unknown_tool(self) -> RpcResponse:
        return await self._ask("tools/call", {"name": f"no_such_tool_{token_hex(8)}", "arguments": {}})

    def check_ticked(self, name: str) -> None:
        self._check_among(name, self.ticked)

    def _check_among(self, name: str, ticked: frozenset[str]) -> None:
        if name not in ticked:
            raise CallFailed(
                Cause.SETTINGS,
                f"The tool “{excerpt(name, self.masker)}” is not ticked, so it was not called.",
                "Tick it on the connection's page, if it is safe to call.",
            )

    async def aclose(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            # Some servers from before 2025-06-18 stop working for everyone once a session is ended.
            ends = self._version >= "2025-06-18"
            await transport.aclose({inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if ends else None)

    def _ways(self) -> list[TransportMode]:
        if self._server.way:
            return [self._server.way]
        http, chosen = [TransportMode.STATELESS, TransportMode.HTTP], self._server.transport
        if chosen != "auto":
            return http if chosen == "http" else [TransportMode.SSE]
        looks_like_sse = urlsplit(self._server.url).path.rstrip("/").endswith("/sse")
        return [TransportMode.SSE, *http] if looks_like_sse else [*http, TransportMode.SSE]

    async def _shake_hands(self, way: TransportMode) -> Handshake:
        server = self._server
        self._transport = transport = McpTransport(
            server.guard, server.sign_in, self.masker, is_sse=way is TransportMode.SSE
        )
        if way is TransportMode.STATELESS:
            self._version = LATEST_MODERN_VERSION
            answer = await self._send(transport, "server/discover", {})
            if self._version not in list_at(answer.result, "supportedVersions"):
                raise self._turned_down(answer)
            return Handshake(way, self._version, answer.result)
        self._version = ""
        hello = {"protocolVersion": LATEST_HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": _CLIENT}
        answer = await self._send(transport, "initialize", hello)
        named = text_at(answer.result, "protocolVersion")
        if answer.error or (_DATE.fullmatch(named) and named not in HANDSHAKE_PROTOCOL_VERSIONS):
            raise self._turned_down(answer)
        # The handshake check reports an invalid version. Until then, the transport's first version is used.
        self._version = (
            named if _DATE.fullmatch(named) else "2024-11-05" if way is TransportMode.SSE else "2025-03-26"
        )
        transport.tell("notifications/initialized", {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version})
        return Handshake(way, self._version, answer.result)

    def _turned_down(self, answer: RpcResponse) -> CallFailed:
        said = shown(answer.error or answer.result, self.masker)
        supported = list_at(answer.error, "data", "supported")
        if answer.error and not supported:
            detail = f"The server refused the handshake: {said}"
            return CallFailed(Cause.REPORTED, detail, "Check the address, the key and the server's logs.")
        known = ", ".join([*HANDSHAKE_PROTOCOL_VERSIONS, LATEST_MODERN_VERSION])
        detail = f"The server agreed to no version of MCP that Auditor speaks. It answered {said}"
        kind = _OnlyStateless if LATEST_MODERN_VERSION in supported and not self._version else CallFailed
        return kind(Cause.REPORTED, detail, f"Auditor speaks {known}.")

    async def _ask(self, method: str, params: dict[str, Any], input_schema: Any = None) -> RpcResponse:
        for _ in range(_MAX_ROUNDS):
            if not self._transport or self._transport.failure:
                await self.aclose()
                await self.connect()
            assert self._transport
            answer = await self._send(self._transport, method, params, input_schema)
            # A server that needs nothing from us may still hand back its state and ask to be called again.
            state = text_at(answer.result, "requestState")
            if not (wants_input(answer) and state) or answer.result.get("inputRequests"):
                break
            params = params | {"requestState": state}
        return answer

    async def _send(
        self, transport: McpTransport, method: str, params: dict[str, Any], input_schema: Any = None
    ) -> RpcResponse:
        try:
            json.dumps(params, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            raise CallFailed(
                Cause.SETTINGS, f"The {method} request holds a value that JSON cannot carry."
            ) from None
        if self._pace:
            await self._pace()
        if method == "tools/call" and params["name"] in self.ticked:  # all but the made-up name
            self._check_among(params["name"], await self._server.ticked_now())
        seconds = settings.AUDITOR_REQUEST_SECONDS
        if self._is_guessing:
            seconds = min(seconds, _GUESS_SECONDS)
        sent = shown(params, self.masker, _RECORDED_CHARACTERS)
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if self._version else {}
        if self._version == LATEST_MODERN_VERSION:
            headers |= _routing_headers(method, params, input_schema)
            meta = {
                PROTOCOL_VERSION_META_KEY: self._version,
                CLIENT_INFO_META_KEY: _CLIENT,
                CLIENT_CAPABILITIES_META_KEY: {},
            }
            params = params | {"_meta": meta}
        try:
            answer = await transport.ask(method, params, headers, seconds)
        except CallFailed as failure:
            failure.detail = self.masker.text(failure.detail)
            failure.advice = self.masker.text(failure.advice)
            self.calls.append(RecordedCall(method, sent, str(failure)))
            raise
        received = {"error": answer.error} if answer.error else answer.result
        self.calls.append(
            RecordedCall(method, sent, shown(received, self.masker, _RECORDED_CHARACTERS), answer.latency_ms)
        )
        return answer


def _routing_headers(method: str, params: dict[str, Any], input_schema: Any) -> dict[str, str]:
    """From 2026-07-28 on, a request repeats some of its body in headers."""
    headers = {inbound.MCP_METHOD_HEADER: method}
    if named_by := inbound.NAME_BEARING_METHODS.get(method):
        headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(params[named_by])
    if input_schema and not inbound.find_invalid_x_mcp_header(input_schema):
        headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(input_schema), params["arguments"])
    return headers


def _another_way_may_work(failure: CallFailed, way: TransportMode) -> bool:
    if way is TransportMode.STATELESS:  # older servers react to an unknown method in many different ways
        settled = (Cause.REFUSED_ADDRESS, Cause.CERTIFICATE, Cause.REDIRECT, Cause.SETTINGS)
        return failure.cause not in settled and failure.status not in (401, 429)
    if way is TransportMode.SSE and failure.cause in (Cause.TIMED_OUT, Cause.BROKEN):
        return True  # a stream with no endpoint
    return isinstance(failure, MalformedResponse) or failure.status in (400, 404, 405, 406, 415)
