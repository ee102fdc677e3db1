"""Opens one conversation's socket: the handshake, the first messages, the greeting and the ids in them."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any
from uuid import uuid4

from django.conf import settings

from apps.chatbots.http.exchange import DecodedResponse, status_failure
from apps.chatbots.http.session import HttpEndpoint, find_value
from apps.chatbots.sign_in import current_token
from apps.chatbots.target import ChatbotTarget, credential_variants, secret_cookies
from apps.chatbots.websocket.channel import SocketChannel
from apps.chatbots.websocket.options import SOCKET_IO, SocketHabits, SocketOptions
from apps.formats.curl.names import field_name
from apps.formats.replies import ReplySettings
from apps.formats.replies.answer import answer_in
from apps.formats.replies.body import Body, ReplyEvent, WireFormat
from apps.formats.replies.decoder import decode
from apps.formats.replies.reader import check_reply
from apps.formats.templates.placeholders import CONVERSATION_ID, names_under, placeholders_in, walk
from apps.formats.templates.rendering import (
    EarlierTurn,
    TemplateValues,
    render_address,
    render_body,
    render_headers,
)
from apps.formats.templates.validation import read_history_shape
from apps.formats.websocket.frames import issued_ids
from apps.formats.websocket.joining import likely_reading
from apps.formats.websocket.messages import SocketMessage, read_messages
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.guard import Guard
from apps.outbound.masking import names_a_credential
from apps.outbound.websocket import HandshakeRefused, open_websocket

# In quiet times.
WAIT_FOR_GREETING = 2.5
_BETWEEN_MESSAGES = 0.125


class SocketEndpoint:
    """What all conversations with one chatbot share."""

    def __init__(self, target: ChatbotTarget, guard: Guard) -> None:
        self.target, self.guard, self.options = target, guard, SocketOptions(**target.options)
        self.habits = SocketHabits(**target.offered["habits"]) if "habits" in target.offered else None
        self.greeting_wait = WAIT_FOR_GREETING
        self.masker = target.new_masker()
        self.sign_in = HttpEndpoint(target, lambda _: None, sends_history=False) if target.steps else None
        self.history_shape = read_history_shape(target.linking.user_item, target.linking.bot_item)
        self.question = SocketMessage(json.loads(target.body), with_callback=self.options.with_callback)
        first = read_messages(self.options.first_messages)
        self.auth = next((message.data for message in first if message.is_connect), None)
        self.first_messages = [message for message in first if not message.is_connect]
        templates = [self.question.data, *(message.data for message in first)]
        self.placeholders = placeholders_in(target.url, target.credentials.headers, templates)
        self.step_paths = names_under("step", self.placeholders)
        names = (field_name(path) for path, value in walk(templates) if value == CONVERSATION_ID)
        self.id_field = next(filter(None, names), target.linking.id_field)
        if self.options.protocol == SOCKET_IO:
            import_module("apps.outbound.socket_io")  # or the first socket's time would include this


class SocketSession:
    def __init__(self, endpoint: SocketEndpoint, variables: Mapping[str, Any]) -> None:
        self._endpoint, self._target, self._variables = endpoint, endpoint.target, variables
        self._quiet_ms = endpoint.options.quiet_seconds * 1000
        self._deadline_ms = settings.AUDITOR_REQUEST_SECONDS * 1000
        self.masker = endpoint.masker.copy()
        self.channel: SocketChannel | None = None
        self.id: str | int | None = None if self._target.linking.id_from_reply else str(uuid4())
        self.opening: list[ReplyEvent] = []  # what came before the first question
        self.opening_counts: list[int] = []
        self._history: list[EarlierTurn] = []
        self._step_values: dict[str, str | int] = {}
        self._missed_greeting = ""

    def close(self) -> None:
        if self.channel:
            self.channel.close()

    def _values(self, question: str = "") -> TemplateValues:
        return TemplateValues(
            question,
            self._history,
            self._endpoint.history_shape,
            self._target.credentials.key,
            self._target.credentials.secrets,
            self._variables,
            self._step_values,
            self.id,
            self._target.linking.first_turn,
        )

    def _remember_values(self, events: Iterable[ReplyEvent]) -> None:
        body, field = Body(WireFormat.WEBSOCKET, list(events)), self._endpoint.id_field
        for path in self._endpoint.step_paths:
            if (value := find_value(body, path)) is not None:
                self._step_values[path] = value
                if names_a_credential(path):
                    self.masker.add(str(value))
        path = self._target.reading.conversation_id if self._target.linking.id_from_reply else ""
        if (value := find_value(body, path)) is not None:
            self.id = value
        elif field and (issued := [one for event in body.events for one in issued_ids(event, field)]):
            self.id = issued[-1]

    def greeting(self, events: list[ReplyEvent], reading: ReplySettings) -> str:
        """Only text at the answer path could be taken for an answer."""
        text = answer_in(Body(WireFormat.WEBSOCKET, events), reading) if reading.answer else ""
        return self.masker.text(text)[:2000]

    async def open(self) -> SocketChannel:
        """Returns when the server is ready for a question. Raises `CallFailed`, which is not yet masked."""
        self.close()
        self.channel = channel = await self._connect()
        if not await self._wait_until(channel, lambda: channel.is_accepted, self._deadline_ms):
            raise self._not_ready()
        self.opening_counts = []
        for message in self._endpoint.first_messages:
            await self._wait_for_its_turn(channel, message)
            await self._wait_for_values(channel, message)
            self.opening_counts.append(len(channel.events))
            channel.send(replace(message, data=render_body(message.data, self._values())))
        await self._wait_for_greeting(channel)
        await self._wait_for_values(channel, self._endpoint.question)
        self.opening = list(channel.events)
        self.opening_counts.append(len(self.opening))
        return channel

    async def _connect(self, refused_token: str | None = None) -> SocketChannel:
        endpoint, values = self._endpoint, self._values()
        if endpoint.sign_in:
            token = await current_token(endpoint.sign_in, endpoint.guard, refused_token)
            self.masker.add(*credential_variants(token))
            values = replace(values, key=token)
        url, auth = render_address(self._target.url, values), render_body(endpoint.auth, values)
        headers = render_headers(self._target.credentials.headers, values)
        try:
            socket = await open_websocket(endpoint.guard, url, headers)
        except HandshakeRefused as refusal:
            if endpoint.sign_in and refusal.status in (401, 403) and not refused_token:
                return await self._connect(refused_token=values.key)
            raise self._explain_refusal(refusal) from None
        self.masker.add(*secret_cookies(socket.cookies.items()))
        signals = endpoint.habits.text_signals if endpoint.habits else ()
        channel = SocketChannel(socket, endpoint.options, signals, self.masker)
        channel.start_reading(url, auth)
        return channel

    def _explain_refusal(self, refusal: HandshakeRefused) -> CallFailed:
        advice = "Use the address that the page's socket has in the Network tab, with its whole path."
        if refusal.status < 300:
            return CallFailed(
                Cause.BROKEN, "The address gave an ordinary reply, and opened no socket.", advice
            )
        body = decode(b"" if "content-encoding" in refusal.headers else refusal.body)
        failure = status_failure(DecodedResponse(refusal.status, refusal.headers, body), self.masker)
        if refusal.status == 403:
            failure.advice += (
                " Many servers also do this if the path is wrong, or if the page's Origin header is missing."
            )
        elif refusal.status < 500 and refusal.status != 429 and not failure.refuses_sign_in:
            failure.advice = f"{advice} It may also need the headers Origin and Sec-WebSocket-Protocol."
        return failure

    async def _wait_until(
        self, channel: SocketChannel, is_ready: Callable[[], bool], until_ms: float
    ) -> bool:
        """Returns False if the time ran out. Raises if the server reports an error or closes."""
        read = 0
        while True:
            new, read = channel.events[read:], len(channel.events)
            check_reply(200, channel.body(new), self.masker)
            self._remember_values(new)
            if channel.end:
                raise channel.failure(in_answer=False)
            if is_ready():
                return True
            if channel.now_ms >= until_ms:
                return False
            await channel.wait(until_ms)

    async def _pause(self, channel: SocketChannel, quiet_times: float) -> None:
        await self._wait_until(channel, lambda: False, channel.now_ms + quiet_times * self._quiet_ms)

    async def _wait_for_its_turn(self, channel: SocketChannel, message: SocketMessage) -> None:
        """A server may have to accept one message before it takes the next, or may first issue an id."""
        habits, stage = self._endpoint.habits, len(self.opening_counts)
        until_ms = channel.now_ms + self._quiet_ms
        if habits and stage < len(habits.opening_events):
            await self._wait_until(
                channel, lambda: len(channel.events) >= habits.opening_events[stage], until_ms
            )
            return
        if stage or "conversation_id" in placeholders_in(message.data):
            before = self.opening_counts[-1] if stage else 0
            await self._wait_until(channel, lambda: len(channel.events) > before, until_ms)
        await self._pause(channel, _BETWEEN_MESSAGES)

    async def _wait_for_values(self, channel: SocketChannel, message: SocketMessage) -> None:
        needed = names_under("step", placeholders_in(message.data))
        until_ms = channel.now_ms + WAIT_FOR_GREETING * self._quiet_ms
        await self._wait_until(channel, lambda: needed <= self._step_values.keys(), until_ms)

    async def _wait_for_greeting(self, channel: SocketChannel) -> None:
        habits, reading = self._endpoint.habits, self._target.reading
        if habits is None:
            await self._pause(channel, self._endpoint.greeting_wait)
            await self._wait_for_quiet(channel, reading)
            return

        def has_come() -> bool:
            if habits.greeting:
                return bool(self.greeting(channel.events, reading))
            return len(channel.events) >= habits.opening_events[-1]

        until_ms = channel.now_ms + 2 * habits.opening_ms + WAIT_FOR_GREETING * self._quiet_ms
        self._missed_greeting = "" if await self._wait_until(channel, has_come, until_ms) else habits.greeting
        if habits.greeting and not self._missed_greeting:

            def is_same() -> bool:
                has_all = len(channel.events) >= habits.opening_events[-1]
                return has_all and self.greeting(channel.events, reading) == habits.greeting

            # A greeting that differs from the test's may have more parts.
            if not await self._wait_until(channel, is_same, habits.opening_ms + self._quiet_ms):
                await self._wait_for_quiet(channel, reading)

    async def _wait_for_quiet(self, channel: SocketChannel, reading: ReplySettings) -> None:
        """Waits while texts come. Counters and other status events may never stop."""
        while True:
            recent = [event for event in channel.events if event.at_ms > channel.now_ms - self._quiet_ms]
            body = channel.body(recent)
            if not self.greeting(recent, reading if reading.answer else likely_reading(body, "")):
                return
            if channel.now_ms > self._deadline_ms:
                raise self._not_ready()
            await self._wait_until(channel, lambda: False, recent[-1].at_ms + self._quiet_ms)

    def _not_ready(self) -> CallFailed:
        return CallFailed(
            Cause.TIMED_OUT,
            f"The socket was not ready for a question within {self._deadline_ms / 1000:g} seconds.",
            "Check the protocol, and the messages that are sent first.",
        )
