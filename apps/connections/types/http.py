"""The base of the types that send plain HTTP requests. Their test also finds where the answer is."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from apps.chatbots.base import GREETING, ConnectionTestResult
from apps.chatbots.http.chatbot import HttpChatbot
from apps.chatbots.http.conversation import HttpConversation
from apps.chatbots.http.exchange import DecodedResponse
from apps.chatbots.http.session import HttpEndpoint
from apps.chatbots.target import ChatbotTarget
from apps.connections.conversation_ids import (
    learn_linking,
    other_ids,
    without_unused_pasted_id,
)
from apps.connections.settings import Settings
from apps.connections.types.answer_path import find_reading
from apps.connections.types.base import ConnectionTest, ConnectionType
from apps.formats.replies.failures import refused_sign_in
from apps.formats.replies.picker import store_body
from apps.formats.replies.sign_in import is_only_a_refused_sign_in
from apps.formats.replies.signals import message_in
from apps.formats.templates.placeholders import PLACEHOLDER
from apps.formats.templates.rendering import TemplateValues
from apps.outbound.errors import CallFailed
from apps.outbound.guard import Guard


class HttpType(ConnectionType):
    takes_curl = sends_traceparent = True

    @abstractmethod
    def body_writer(self, target: ChatbotTarget) -> Callable[[TemplateValues], Any]:
        """Returns the function that makes the body of each question."""

    @abstractmethod
    def describes_a_request(self, settings: Settings) -> bool:
        """Whether a person has entered enough for a fill-in to try these settings as they are."""

    @abstractmethod
    def sample_body(self, settings: Settings) -> Any:
        """Returns the body of a first question, with its placeholders not yet filled."""

    def open(self, target: ChatbotTarget, guard: Guard) -> HttpChatbot:
        endpoint = HttpEndpoint(target, self.body_writer(target), sends_history=self.sends_history)
        return HttpChatbot(endpoint, guard)

    def test(self, target: ChatbotTarget, guard: Guard, test: ConnectionTest) -> ConnectionTestResult:
        chatbot, settings = self.open(target, guard), test.settings
        variables = test.fill_variables(chatbot.endpoint.placeholders)

        def greet(tried: Settings, conversation_id: str | None = None) -> _Greeting:
            changed = self.open(_target_with(target, tried), guard)
            changed.endpoint.token = chatbot.endpoint.token
            return asyncio.run(_greet(changed, variables, conversation_id))

        def greet_with_id(conversation_id: str) -> DecodedResponse | None:
            again = greet(settings, conversation_id)
            return None if again.failure else again.received

        greeting = asyncio.run(_greet(chatbot, variables))
        if test.is_first and greeting.failure:
            for other, note in other_ids(settings, greeting.failure):
                if not (retried := greet(other)).failure:
                    greeting, settings = retried, other
                    test.notes.append(note)
                    break
        conversation, received = greeting.conversation, greeting.require_response()

        test.raw_reply = store_body(received.body, conversation.masker)
        reading, how_found = find_reading(test, conversation, received)
        reply = conversation.read(received, reading)
        settings = replace(settings, reading=reading)
        lacks_id = settings.linking.id_from_reply and not reading.conversation_id and conversation.id is None
        if test.is_first or lacks_id:
            settings, note = learn_linking(
                settings,
                received,
                conversation.id,
                conversation.masker,
                greet_with_id,
                sends_history=self.sends_history,
            )
            test.notes += filter(None, [conversation.masker.text(note)])
        settings = without_unused_pasted_id(settings)
        has_id = (
            settings.reading.conversation_id
            or conversation.id
            or settings.linking.id_field in received.headers
        )
        if settings.linking.id_from_reply and not has_id:
            test.notes.append(
                "No conversation id was found in the reply. Click it, or follow-up questions will fail. "
                "If the chatbot issues none, let Auditor choose it under Edit."
            )
        test.improved_settings, test.how_found = settings, how_found
        test.has_session_cookie = conversation.has_session_cookie
        return ConnectionTestResult(reply)


@dataclass(frozen=True)
class _Greeting:
    conversation: HttpConversation
    received: DecodedResponse | None
    failure: CallFailed | None

    def require_response(self) -> DecodedResponse:
        if self.received is None:
            assert self.failure
            raise self.failure
        return self.received


async def _greet(
    chatbot: HttpChatbot, variables: dict[str, str], conversation_id: str | None = None
) -> _Greeting:
    async with chatbot.slot() as slot:
        conversation = slot.conversation(variables)
        conversation.id = conversation_id or conversation.id
        try:
            received = await conversation.ask(GREETING)
        except CallFailed as failure:
            return _Greeting(conversation, None, failure)
    failure_in_reply = conversation.failure_in(received)
    if not failure_in_reply and is_only_a_refused_sign_in(
        message_in([e.data for e in received.body.events[-1:]])
    ):
        failure_in_reply = refused_sign_in(received.body, conversation.masker)
    return _Greeting(conversation, received, failure_in_reply)


def _target_with(target: ChatbotTarget, settings: Settings) -> ChatbotTarget:
    """The target with the places of the conversation id as the settings have them."""
    readable = {name: value for name, value in settings.headers if PLACEHOLDER.fullmatch(value)}
    credentials = replace(target.credentials, headers=target.credentials.headers | readable)
    return replace(
        target, url=settings.url, body=settings.body, linking=settings.linking, credentials=credentials
    )
