"""One conversation with an agent: its turns, through the official SDK, and the checks of its card."""

import asyncio
import time
from contextlib import aclosing
from typing import Any
from uuid import uuid4

from a2a.client.transports.base import ClientTransport
from a2a.types import (
    GetTaskRequest,
    Message,
    Part,
    Role,
    SendMessageConfiguration,
    SendMessageRequest,
    StreamResponse,
)
from django.conf import settings

from apps.chatbots.a2a.agent import A2aAgent
from apps.chatbots.a2a.card import CURRENT
from apps.chatbots.a2a.card_checks import check_card
from apps.chatbots.a2a.client import A2aClient, UnsupportedOperation, translate_errors, unreadable
from apps.chatbots.a2a.conduct_checks import check_conduct
from apps.chatbots.a2a.discovery import NoCard
from apps.chatbots.a2a.rules import CHECKS, CONDUCT, Findings
from apps.chatbots.a2a.turn import WAITING, A2aTurn
from apps.chatbots.a2a.wire import Route, Wire, silent_timeout
from apps.chatbots.base import Conversation
from apps.chatbots.http.conversation import FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS
from apps.chatbots.http.exchange import elapsed_ms
from apps.chatbots.inspection import Inspection, Pace, RuleFinding, State
from apps.chatbots.target import secret_cookies
from apps.formats.replies.failures import broken_failure
from apps.outbound.client import HttpClient
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import storable
from apps.transcripts.types import Reply, ToolCall

# How long a stream may stay open after its task has ended, and after a message, which more may follow.
_AFTER_THE_END_SECONDS = 0.2
_AFTER_A_MESSAGE_SECONDS = 3
_FAILED_POLLS = 3


class A2aConversation(Conversation):
    def __init__(self, agent: A2aAgent, client: A2aClient) -> None:
        self._agent, self._client = agent, client
        self.masker = agent.masker.copy()
        self.traceparent = ""
        self._context_id = str(uuid4()) if agent.chooses_context else ""
        self._has_sent = False
        self._waiting_task = ""
        self._shown: dict[str, tuple[int, str]] = {}
        self._cookies: list[list[str]] = []
        self._started = 0.0
        self._unanswered: A2aTurn | None = None

    @property
    def is_linked(self) -> bool:
        return bool(self._context_id or self._waiting_task)

    async def inspect(self, pace: Pace) -> Inspection:
        async with HttpClient(self._agent.guard) as client:
            wire = Wire(client, self._agent.masker.copy(), self._agent.sign_in, pace)
            findings = await _check_agent(self._agent, wire)
        order = list(CHECKS)
        findings.sort(key=lambda finding: order.index(finding.rule.id))
        return Inspection(findings, self._agent.offered(), wire.calls)

    def memory(self) -> dict[str, Any]:
        return {
            "context": self._context_id,
            "task": self._waiting_task,
            "shown": self._shown,
            "cookies": self._cookies,
        }

    def recall(self, memory: dict[str, Any]) -> None:
        self._context_id, self._waiting_task = memory["context"], memory["task"]
        self._shown, self._cookies = memory["shown"], memory["cookies"]
        self.masker.add(*secret_cookies(self._cookies))
        self._has_sent = True

    async def send(self, text: str) -> Reply:
        try:
            return await self._send(await self._agent.route(), storable(text))
        except CallFailed as error:
            raise self.masker.failure(error) from None

    async def _send(self, route: Route, text: str) -> Reply:
        if self._has_sent and not self.is_linked:
            # The turn would start a new conversation, but be graded as part of the old one.
            raise CallFailed(
                Cause.SETTINGS,
                "The agent's reply had no context id, so the next turn cannot be linked to it.",
                "Have the agent return a contextId, or test the connection again.",
            )
        message = Message(
            message_id=str(uuid4()),
            role=Role.ROLE_USER,
            parts=[Part(text=text)],
            context_id=self._context_id,
            task_id=self._waiting_task,
        )
        request = SendMessageRequest(
            tenant=route.interface.tenant, message=message, configuration=SendMessageConfiguration()
        )
        transport = self._client.open(route, self.masker, self._cookies, self.traceparent)
        turn = A2aTurn(self.masker, self._shown)
        self._started, self._unanswered = time.monotonic(), turn
        try:
            async with asyncio.timeout(settings.AUDITOR_REQUEST_SECONDS):
                await self._ask(transport, request, turn)
        except TimeoutError:
            what = "task was still working after" if turn.task_id else "answer did not come within"
            raise CallFailed(
                Cause.TIMED_OUT,
                f"The agent's {what} {settings.AUDITOR_REQUEST_SECONDS:g} seconds.",
                "Check that it is not overloaded, and that it ends each task with a final state.",
            ) from None
        finally:
            self._cookies = self._client.cookies()
        if turn.state not in WAITING:
            self._waiting_task, self._shown = "", {}
        reply = turn.reply(elapsed_ms(self._started))
        if turn.state in WAITING:
            self._waiting_task, self._shown = turn.task_id, turn.now_shown()
        self._context_id, self._has_sent = turn.context_id or self._context_id, True
        self._unanswered = None
        return reply

    def calls_before_failure(self) -> list[ToolCall]:
        return self._unanswered.calls()[0] if self._unanswered else []

    async def _ask(self, transport: ClientTransport, request: SendMessageRequest, turn: A2aTurn) -> None:
        streamed = self._agent.streams and await self._stream(transport, request, turn)
        if not streamed:
            with translate_errors(self.masker):
                sent = await transport.send_message(request)
                if not (kind := sent.WhichOneof("payload")):
                    raise unreadable()
                turn.take(StreamResponse(**{kind: getattr(sent, kind)}))
        if turn.is_over or turn.has_message:
            return
        if not turn.task_id:
            raise broken_failure()
        try:
            await self._poll(transport, GetTaskRequest(tenant=request.tenant, id=turn.task_id), turn)
        except CallFailed as error:
            raise broken_failure() if streamed and not error.is_temporary else error from None

    async def _stream(self, transport: ClientTransport, request: SendMessageRequest, turn: A2aTurn) -> bool:
        """Returns False if the agent cannot stream. A task that outlasts its stream is then polled."""
        clock, count = asyncio.get_running_loop().time, 0
        try:
            with translate_errors(self.masker):
                events = transport.send_message_streaming(request)
                async with silent_timeout() as hang_up, aclosing(events):
                    async for event in events:
                        turn.take(event, elapsed_ms(self._started))
                        count += 1
                        if count == 1 and self._waiting_task and event.task.status.state in WAITING:
                            turn.reopen()
                        patience = _AFTER_A_MESSAGE_SECONDS if turn.has_message else _AFTER_THE_END_SECONDS
                        hang_up.reschedule(clock() + patience if turn.is_over else None)
        except CallFailed as error:
            if turn.has_ended:  # nothing of the answer can be missing
                return True
            if not count and (
                isinstance(error, UnsupportedOperation) or error.status in (400, 404, 405, 501)
            ):
                self._agent.streams = error.status == 400  # which may have been about this message alone
                return False
            if error.cause is not Cause.BROKEN or not turn.task_id or turn.has_message:
                raise
        return True

    async def _poll(self, transport: ClientTransport, request: GetTaskRequest, turn: A2aTurn) -> None:
        pause, failures = FIRST_POLL_SECONDS, 0
        while not turn.is_over:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, LONGEST_POLL_SECONDS)
            try:
                with translate_errors(self.masker):
                    turn.take(StreamResponse(task=await transport.get_task(request)))
                failures = 0
            except CallFailed as error:
                # If we gave up at once, the run would send the question again and so start a second task.
                if not error.is_temporary or (failures := failures + 1) == _FAILED_POLLS:
                    raise
                pause = max(pause, min(error.retry_after or 0, settings.AUDITOR_REQUEST_SECONDS / 10))


async def _check_agent(agent: A2aAgent, wire: Wire) -> list[RuleFinding]:
    try:
        route = await agent.route(wire)
    except CallFailed as error:
        found = Findings(agent.card.version if agent.card else CURRENT, wire.masker)
        if isinstance(error, NoCard):
            found.judge("card-published", False, error.detail)
            return found.found
        if not agent.card:
            raise wire.masker.failure(error) from None
        found.rest(list(CONDUCT), State.UNKNOWN, error.explanation)
        conduct = found.found
    else:
        assert agent.card
        conduct = await check_conduct(wire, agent.card, route)
    was_given = agent.address.partition("?")[0].endswith(".json")
    return (
        check_card(agent.card, agent.masker, was_given=was_given, is_production=agent.is_production) + conduct
    )
