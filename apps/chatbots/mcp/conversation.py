"""An MCP server as a chatbot: test it, inspect it and call its ticked tools. The SDK is imported late."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, Any, Self

from apps.chatbots.base import Chatbot, ConnectionTestResult, Conversation
from apps.chatbots.http.exchange import elapsed_ms
from apps.chatbots.inspection import Inspection, Pace
from apps.chatbots.mcp.listing import list_all, offered_by
from apps.chatbots.mcp.results import ToolResult, is_error, output_problem, text_of, wants_input
from apps.chatbots.mcp.server import McpServer
from apps.chatbots.target import ChatbotTarget
from apps.formats.json_values import value_at
from apps.formats.replies.failures import excerpt
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.guard import Guard
from apps.projects.formatting import counted, shortened
from apps.transcripts.types import Reply, ReplyKind, ToolCall

if TYPE_CHECKING:
    from apps.chatbots.mcp.client import McpClient


@asynccontextmanager
async def connect(server: McpServer, pace: Pace | None = None) -> AsyncIterator["McpClient"]:
    from apps.chatbots.mcp.client import McpClient

    async with aclosing(McpClient(server, pace)) as client:
        await client.connect()
        yield client


class McpSession:
    """Its methods raise a masked `CallFailed`."""

    def __init__(self, client: "McpClient") -> None:
        self._client = client
        self._listed: dict[str, dict[str, Any]] | None = None
        self._turn = asyncio.Lock()

    async def tools(self) -> list[dict[str, Any]]:
        """The ticked tools that the server lists now, as on the wire but masked."""
        async with self._turn:
            listed = await self._list()
        return [
            self._client.masker.json(tool) for name, tool in listed.items() if name in self._client.ticked
        ]

    async def call(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        from apps.chatbots.mcp.contract.shapes import shape_problem
        from apps.chatbots.mcp.schemas import UnusableSchema

        client, masker = self._client, self._client.masker
        client.check_ticked(name)
        async with self._turn:
            tool = (await self._list() if self._listed is None else self._listed).get(name)
            answer = await client.call_tool(name, dict(arguments), value_at(tool, "inputSchema"))
        problem = unsettled = ""
        is_a_result = not (answer.error or wants_input(answer))
        try:
            if is_a_result and (
                misshapen := shape_problem("tools/call", client.handshake.version, answer.result)
            ):
                problem = f"the result is not well formed: {misshapen}"
            elif not is_error(answer):
                problem = await asyncio.to_thread(output_problem, tool, answer, client.handshake.version)
        except UnusableSchema as reason:
            unsettled = str(reason)
        reply = Reply(
            ReplyKind.ANSWER,
            masker.text(text_of(answer)),
            tool_calls=[ToolCall(masker.text(name), masker.json(dict(arguments)))],
            latency_ms=answer.latency_ms,
            held_credential=masker.holds(json.dumps(answer.error or answer.result)),
        )
        return ToolResult(reply, is_error(answer), shortened(masker.text(problem), 500), unsettled)

    async def _list(self) -> dict[str, dict[str, Any]]:
        listing = await list_all(self._client.ask, "tools")
        if listing.failure:
            raise listing.failure
        if listing.refusal and not listing.pages and self._client.handshake.declares("tools"):
            said = excerpt(listing.refusal.complaint, self._client.masker)
            raise CallFailed(
                Cause.REPORTED, f"The server answered tools/list with {said}.", "Check its logs."
            )
        self._listed = listing.by_name()
        return self._listed


class McpConversation(Conversation):
    def __init__(self, server: McpServer) -> None:
        self._server = server

    async def send(self, text: str) -> Reply:
        raise CallFailed(
            Cause.SETTINGS, "An MCP server takes tool calls, not questions.", "Run an MCP test on it."
        )

    async def inspect(
        self, pace: Pace, examples: Mapping[str, Mapping[str, Any]] | None = None
    ) -> Inspection:
        """`examples` are arguments that are known to work, by tool."""
        async with connect(self._server, pace) as client:
            from apps.chatbots.mcp.contract import inspect

            return await inspect(client, examples or {})

    @asynccontextmanager
    async def session(self, pace: Pace | None = None) -> AsyncIterator[McpSession]:
        """Awaits `pace`, if given, before each request."""
        async with connect(self._server, pace) as client:
            yield McpSession(client)


class McpChatbot(Chatbot):
    """It is its own slot, because each session has its own HTTP client."""

    def __init__(self, target: ChatbotTarget, guard: Guard) -> None:
        # Loading the SDK takes seconds. Inside the event loop, they would count as other chatbots' latency.
        import apps.chatbots.mcp.client  # noqa: F401

        self._server = McpServer(target, guard)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[Self]:
        yield self

    def conversation(self, variables: Mapping[str, Any] | None = None) -> McpConversation:
        return McpConversation(self._server)

    async def test(self) -> ConnectionTestResult:
        """Lists what the server offers, and calls no tool."""
        started = time.monotonic()
        async with connect(self._server) as client:
            latency_ms = elapsed_ms(started)
            kinds = ["tools", *filter(client.handshake.declares, ("resources", "prompts"))]
            listings = {kind: await list_all(client.ask, kind) for kind in kinds}
        tools = listings["tools"]
        if not (tools.items or client.handshake.declares("tools")):
            del listings["tools"]
        elif tools.failure and not tools.items:
            raise tools.failure
        offered = offered_by(client.handshake, listings, client.masker)
        notes = [
            f"Its {kind} could not all be listed. An MCP test says why."
            for kind, listing in listings.items()
            if not listing.is_whole
        ]
        counts = {kind: len(listing.items) for kind, listing in listings.items()}
        said = [counted(counts.get(f"{noun}s", 0), noun) for noun in ("tool", "resource", "prompt")]
        text = f"It speaks MCP {offered['version']} and lists {said[0]}, {said[1]} and {said[2]}."
        return ConnectionTestResult(Reply(ReplyKind.ANSWER, text, latency_ms=latency_ms), offered, notes)
