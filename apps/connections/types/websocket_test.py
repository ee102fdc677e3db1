"""The test of a WebSocket connection. It finds the answer, and observes how the server behaves."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace

from apps.chatbots.base import GREETING, ConnectionTestResult
from apps.chatbots.http.exchange import DecodedResponse
from apps.chatbots.target import ChatbotTarget
from apps.chatbots.websocket.channel import SocketChannel
from apps.chatbots.websocket.conversation import SocketConversation
from apps.chatbots.websocket.options import PLAIN, SocketHabits
from apps.chatbots.websocket.session import WAIT_FOR_GREETING, SocketEndpoint
from apps.chatbots.websocket.turn import TurnProgress
from apps.connections.conversation_ids import (
    id_field_of,
    other_ids,
    sends_an_id,
    with_id_from_reply,
    without_unused_pasted_id,
)
from apps.connections.settings import Settings
from apps.connections.types.answer_path import find_reading
from apps.connections.types.base import ConnectionTest
from apps.formats.replies import ReplySettings
from apps.formats.replies.failures import excerpt
from apps.formats.replies.picker import store_body
from apps.formats.replies.reader import check_reply
from apps.formats.websocket.joining import piece_of
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.guard import Guard

_SHORT_WAIT_FOR_GREETING = 0.125  # in quiet times
_DROPPED_OR_CRASHED = (1003, 1006, 1011)


@dataclass(frozen=True)
class _TestQuestion:
    settings: Settings
    conversation: SocketConversation
    result: DecodedResponse | CallFailed


class SocketTest:
    def __init__(self, target: ChatbotTarget, guard: Guard, test: ConnectionTest) -> None:
        self._target, self._guard, self._test = target, guard, test
        self._variables = test.fill_variables(SocketEndpoint(target, guard).placeholders) | target.variables

    def run(self) -> ConnectionTestResult:
        test = self._test
        asked = asyncio.run(self._ask_until_answered())
        conversation, received = asked.conversation, asked.result
        if conversation.channel:  # after a failure too, because it shows what went wrong
            events = conversation.turn.events if conversation.turn else conversation.channel.events
            test.raw_reply = store_body(conversation.channel.body(events), conversation.masker)
        if isinstance(received, CallFailed):
            raise received
        reading, how_found = find_reading(test, conversation, received)
        reply = conversation.read(received, reading)
        habits, settings = _habits_of(conversation, reading), replace(asked.settings, reading=reading)
        if habits.closes and test.is_first and reading.conversation_id and not sends_an_id(settings):
            settings = with_id_from_reply(settings, id_field_of(reading.conversation_id))
        if habits.greeting:
            greeting = excerpt(habits.greeting, conversation.masker)
            test.notes.append(f"The server greets first. That is never taken as an answer: “{greeting}”")
        if settings.concurrency > 1 and (problem := asyncio.run(self._try_two_sockets(settings, habits))):
            settings = replace(settings, concurrency=1)
            test.notes.append(f"{problem} So questions are now asked one at a time.")
        test.improved_settings, test.how_found = without_unused_pasted_id(settings), how_found
        return ConnectionTestResult(reply, {"habits": asdict(habits)})

    def _conversation(
        self, settings: Settings, habits: SocketHabits | None, greeting_wait: float = WAIT_FOR_GREETING
    ) -> SocketConversation:
        changed = {name: getattr(settings, name) for name in ("url", "body", "linking", "options", "reading")}
        endpoint = SocketEndpoint(replace(self._target, **changed), self._guard)
        endpoint.habits, endpoint.greeting_wait = habits, greeting_wait
        return SocketConversation(endpoint, self._variables)

    async def _ask(self, settings: Settings, greeting_wait: float) -> _TestQuestion:
        with closing(self._conversation(settings, None, greeting_wait)) as conversation:
            try:
                received = await conversation.ask(GREETING)
                check_reply(200, received.body, conversation.masker, settings.reading.answer)
            except CallFailed as failure:
                return _TestQuestion(settings, conversation, failure)
            return _TestQuestion(settings, conversation, received)

    async def _ask_until_answered(self) -> _TestQuestion:
        """If no other way works either, it returns the first failure."""
        first = await self._ask(self._test.settings, WAIT_FOR_GREETING)
        for settings, greeting_wait, note in _other_ways(first):
            if not isinstance((again := await self._ask(settings, greeting_wait)).result, CallFailed):
                self._test.notes.append(note)
                return again
        return first

    async def _try_two_sockets(self, settings: Settings, habits: SocketHabits) -> str:
        """Returns what went wrong. Some servers send a user's answers to all the user's sockets."""
        asking, silent = self._conversation(settings, habits), self._conversation(settings, habits)
        with closing(asking), closing(silent):
            try:
                await asking.open()
                other = await silent.open()
                other.start_turn()
                answering = asyncio.create_task(asking.send(GREETING))
                while not answering.done():
                    await asyncio.wait([answering], timeout=0.05)
                    if any(piece_of(event, settings.reading).strip() for event in other.events):
                        answering.cancel()
                        with suppress(CallFailed, asyncio.CancelledError):
                            await answering
                        return "A second socket, which had asked nothing, got text while the first one asked."
                await answering
            except CallFailed as failure:
                return f"It failed with two sockets open ({asking.masker.text(str(failure))})."
        return ""


def _other_ways(asked: _TestQuestion) -> Iterator[tuple[Settings, float, str]]:
    """Yields the settings that could mend the failure, each with its wait for a greeting and its note."""
    settings, failure, channel = asked.settings, asked.result, asked.conversation.channel
    if not isinstance(failure, CallFailed) or failure.cause is Cause.TIMED_OUT:
        return
    if channel and channel.closed_by_server:
        yield from _ways_after_a_close(asked, channel, channel.closed_by_server.code)
    for other, note in other_ids(settings, failure):
        yield other, WAIT_FOR_GREETING, note


def _ways_after_a_close(
    asked: _TestQuestion, channel: SocketChannel, code: int
) -> Iterator[tuple[Settings, float, str]]:
    settings = asked.settings

    def switched_on(option: str) -> Settings:
        return replace(settings, options=settings.options | {option: True})

    if channel.has_unanswered_ping:
        note = "The server closed the socket after a ping message, so those are now answered."
        yield switched_on("answer_pings"), WAIT_FOR_GREETING, note
    if asked.conversation.turn is None:
        note = "The server closes an idle socket early, so the test did not wait long for a greeting."
        yield settings, _SHORT_WAIT_FOR_GREETING, note
    if code in _DROPPED_OR_CRASHED and not channel.events and settings.options["protocol"] == PLAIN:
        note = "The server closed the socket after a text frame, so messages are now sent as binary frames."
        yield switched_on("send_binary"), WAIT_FOR_GREETING, note


def _habits_of(conversation: SocketConversation, reading: ReplySettings) -> SocketHabits:
    channel, opening = conversation.channel, conversation.opening
    assert channel and conversation.turn
    turn = TurnProgress(replace(conversation.turn.rules, reading=reading))
    for event in channel.events:
        turn.add(event)
    return replace(
        turn.seen,
        opening_events=conversation.opening_counts,
        opening_ms=opening[-1].at_ms if opening else 0,
        greeting=conversation.greeting(opening, reading),
        text_signals=sorted(channel.decoder.text_signals),
        one_piece=len(turn.pieces) == 1,
        types_on=turn.is_typing,
        closes=channel.closed_by_server is not None,
    )
