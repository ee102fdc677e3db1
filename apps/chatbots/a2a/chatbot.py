"""An A2A agent as a chatbot, and its connection test."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from apps.chatbots.a2a.agent import A2aAgent
from apps.chatbots.a2a.client import A2aClient
from apps.chatbots.a2a.conversation import A2aConversation
from apps.chatbots.a2a.discovery import NoCard, other_agent_note
from apps.chatbots.base import GREETING, Chatbot, ConnectionTestResult
from apps.chatbots.target import ChatbotTarget
from apps.outbound.errors import CallFailed
from apps.outbound.guard import Guard
from apps.transcripts.types import Reply, ReplyKind


class A2aChatbot(Chatbot):
    def __init__(self, target: ChatbotTarget, guard: Guard) -> None:
        self.agent = A2aAgent(target, guard)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator["A2aSlot"]:
        async with aclosing(A2aClient(self.agent.guard, self.agent.sign_in)) as client:
            yield A2aSlot(self.agent, client)

    async def test(self) -> ConnectionTestResult:
        """An agent that can be inspected passes even if it cannot answer, so that a run can say why."""
        agent, masker = self.agent, self.agent.masker
        agent.tested_endpoint, agent.chooses_context = None, False
        result = ConnectionTestResult(Reply(ReplyKind.ANSWER))
        try:
            await agent.route()
            result = await self._greet()
        except CallFailed as error:
            failure = masker.failure(error)
            is_elsewhere = agent.known_route and agent.known_route.is_foreign
            is_turned_away = failure.status in (401, 403, 429) and not is_elsewhere
            if is_turned_away or not (agent.card or isinstance(error, NoCard)):
                raise failure from None
            result.notes.append(
                f"The greeting got no answer, but the card checks can run. {failure.explanation}"
            )
        if route := agent.known_route:
            if route.note and route.note not in "".join(result.notes):
                result.notes.append(masker.text(route.note))
            if agent.card and (note := other_agent_note(agent.address, agent.card, route)):
                result.notes.append(masker.text(note))
        return replace(result, offered=agent.offered() | {"chooses_context": agent.chooses_context})

    async def _greet(self) -> ConnectionTestResult:
        async with self.slot() as slot:
            conversation = slot.conversation()
            result = ConnectionTestResult(await conversation.send(GREETING))
            if not conversation.is_linked:
                self.agent.chooses_context = True
                try:
                    await slot.conversation().send(GREETING)
                except CallFailed:
                    self.agent.chooses_context = False
                    result.notes.append(
                        "The agent issues no context id and took none, so follow-ups will fail."
                    )
        return result


@dataclass(frozen=True)
class A2aSlot:
    agent: A2aAgent
    client: A2aClient

    def conversation(self, variables: Mapping[str, Any] | None = None) -> A2aConversation:
        return A2aConversation(self.agent, self.client)
