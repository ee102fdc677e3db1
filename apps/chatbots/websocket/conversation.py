"""One conversation on one socket: each question, and the wait for its whole answer."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from apps.chatbots.base import Conversation
from apps.chatbots.http.exchange import DecodedResponse
from apps.chatbots.websocket.channel import SocketChannel
from apps.chatbots.websocket.session import SocketEndpoint, SocketSession
from apps.chatbots.websocket.turn import TurnProgress, TurnRules
from apps.formats.replies import ReplySettings
from apps.formats.replies.answer import answer_in
from apps.formats.replies.reader import calls_in_failure
from apps.formats.templates.placeholders import walk
from apps.formats.templates.rendering import EarlierTurn, render_body
from apps.formats.websocket.joining import likely_reading, piece_of, read_socket_reply
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.websocket import SocketClosed
from apps.transcripts.types import Reply, ToolCall

# In quiet times.
_WAIT_FOR_OWN_ID = 5
_BETWEEN_GUESSES = 0.125


class SocketConversation(SocketSession, Conversation):
    def __init__(self, endpoint: SocketEndpoint, variables: Mapping[str, Any]) -> None:
        super().__init__(endpoint, variables)
        self.turn: TurnProgress | None = None  # the latest
        self._events_read = 0
        self._earlier_ids: set[tuple[str, str]] = set()
        self._reuses_ids = False
        self._asked_on: SocketChannel | None = None  # until the answer has been read

    async def send(self, text: str) -> Reply:
        reply = self.read(await self.ask(text), self._target.reading)
        if self._missed_greeting and self._missed_greeting in reply.text:
            raise CallFailed(
                Cause.BROKEN,
                "The chatbot's greeting came after the question, "
                "so Auditor cannot separate it from the answer.",
                "Raise the connection's quiet time, which also lengthens the wait for the greeting.",
            )
        self._asked_on = None
        self._history.append(EarlierTurn(text, reply.text))
        return reply

    def calls_before_failure(self) -> list[ToolCall]:
        if not (self._asked_on and self.turn):
            return []
        return calls_in_failure(self._asked_on.body(self.turn.events), self._target.reading, self.masker)

    def require_link(self) -> None:
        """Raises `CallFailed` if the next turn would start a new conversation."""
        if self._history and self.channel and self.channel.end and not self._can_reopen:
            raise CallFailed(
                Cause.SETTINGS,
                "The socket was closed after the answer, so a follow-up cannot be linked to its question.",
                "Put {{history}} or {{conversation_id}} in the message, where the chatbot expects it.",
            )

    @property
    def _can_reopen(self) -> bool:
        has_history = not self._endpoint.placeholders.isdisjoint({"history", "conversation"})
        return has_history or ("conversation_id" in self._endpoint.placeholders and self.id is not None)

    async def ask(self, text: str) -> DecodedResponse:
        """Returns the events that should hold the answer. `read` finds the answer in them."""
        try:
            return await self._ask(text)
        except BaseException as error:
            self.close()  # the rest of this answer must not be taken for the next
            if isinstance(error, CallFailed):
                raise self.masker.failure(error) from None
            raise

    def read(self, received: DecodedResponse, reading: ReplySettings) -> Reply:
        whole = bool(self._endpoint.habits and self._endpoint.habits.one_piece)
        try:
            return read_socket_reply(received.body, reading, self.masker, received.at_ms, usually_whole=whole)
        except CallFailed as error:
            raise self.masker.failure(error) from None

    async def _ask(self, text: str) -> DecodedResponse:
        channel, previous = self.channel, self.turn
        if channel and previous and not channel.end:
            await self._wait_for_late_frames(channel, previous)
        if channel is None or channel.end:
            channel = await self.open()
        message = self._endpoint.question
        data = render_body(message.data, self._values(text))
        # An id that this message holds too, or that the socket started with, says nothing of the turn.
        lasting = {str(value) for _, value in walk([data, self.opening]) if isinstance(value, str | int)}
        earlier = {one for one in self._earlier_ids if one[1] not in lasting and not self._reuses_ids}
        habits, reading = self._endpoint.habits, self._target.reading
        channel.start_turn()
        channel.send(replace(message, data=data))
        self._asked_on = channel
        turn = await self._follow(
            channel, TurnRules(text, reading, habits, self._quiet_ms, self._deadline_ms, earlier)
        )
        if turn.late_ms is not None and previous and previous.end_ms is None:
            raise self._late_failure()
        self._earlier_ids |= turn.ids
        self._remember_values(channel.events)
        return DecodedResponse(200, {}, channel.body(turn.events), turn.answered_ms)

    async def _wait_for_late_frames(self, channel: SocketChannel, previous: TurnProgress) -> None:
        """Without ids, a frame that comes after the next question would be read as part of its answer."""
        until_ms = previous.active_ms + self._quiet_ms * (2 if previous.end_ms is None else 1)
        while channel.now_ms < until_ms and not channel.end:
            await channel.wait(until_ms)
        late = channel.events[self._events_read :]
        self._remember_values(late)
        if previous.end_ms is None and any(piece_of(event, self._target.reading).strip() for event in late):
            raise self._late_failure()
        self.require_link()

    def _late_failure(self) -> CallFailed:
        return CallFailed(
            Cause.BROKEN,
            "More of the previous answer came after the quiet time, so that answer was incomplete.",
            f"Raise the connection's quiet time, which is {self._quiet_ms / 1000:g} seconds.",
        )

    async def _follow(self, channel: SocketChannel, rules: TurnRules) -> TurnProgress:
        turn = self._start_again(rules)
        while True:
            if rules.habits is None and self._events_read < len(channel.events):
                await asyncio.sleep(_BETWEEN_GUESSES * self._quiet_ms / 1000)  # a guess reads all events
                turn = self._start_again(replace(rules, reading=self._guess(channel, rules)))
            for event in channel.events[self._events_read :]:
                turn.add(event)
            self._events_read = len(channel.events)
            until_ms = turn.whole_at_ms()
            if turn.late_ms is not None and not turn.has_content and not turn.has_error:
                until_ms = turn.late_ms + _WAIT_FOR_OWN_ID * self._quiet_ms
                if channel.end or channel.now_ms >= until_ms:  # it gives all its answers the same id
                    self._reuses_ids, turn = True, self._start_again(replace(rules, earlier_ids=set()))
                    continue
            if turn.active_ms > self._deadline_ms or (
                until_ms is None and channel.now_ms > self._deadline_ms
            ):
                raise self._timeout_failure(channel, turn)
            if channel.end:
                self._check_close(channel, turn)
                return turn
            if until_ms is not None and channel.now_ms >= until_ms:
                return turn
            await channel.wait(self._deadline_ms if until_ms is None else until_ms)

    def _start_again(self, rules: TurnRules) -> TurnProgress:
        self.turn, self._events_read = TurnProgress(rules), 0
        return self.turn

    def _guess(self, channel: SocketChannel, rules: TurnRules) -> ReplySettings:
        body = channel.body(channel.events)
        if rules.reading.answer and answer_in(body, rules.reading) not in ("", rules.question):
            return rules.reading
        unread = TurnProgress(replace(rules, reading=ReplySettings()))  # it leaves out the echo
        for event in channel.events:
            unread.add(event)
        return likely_reading(channel.body(unread.events), rules.question)

    def _check_close(self, channel: SocketChannel, turn: TurnProgress) -> None:
        """A normal close ends an answer. After an end marker or an error, any close is harmless."""
        if not isinstance(channel.end, SocketClosed):
            raise channel.failure(in_answer=turn.has_content)
        if turn.has_error or (turn.end_ms is not None and not turn.is_unfinished):
            return
        habits = turn.rules.habits
        is_cut = turn.is_unfinished or bool(habits and not habits.closes and turn.stops_in_a_sentence)
        # In a test, detection says what is wrong with events that hold no likely answer.
        may_be_whole = not is_cut or (habits is None and turn.events and not turn.has_content)
        if not (channel.end.is_normal and may_be_whole):
            raise channel.failure(in_answer=turn.has_content)

    def _timeout_failure(self, channel: SocketChannel, turn: TurnProgress) -> CallFailed:
        detail = f"The chatbot gave no complete answer within {self._deadline_ms / 1000:g} seconds."
        advice = "Check that the message is one that the page sends, and whether it sends others first."
        if turn.has_content:
            why = "It was still typing." if turn.is_typing else "It began to answer, but did not finish."
            advice = "Check the chatbot's logs."
        elif channel.decoder.has_other_binary:
            why = "It sent binary frames that are not UTF-8 text."
            advice = "Auditor reads only text and JSON."
        elif turn.events:
            where = f"at {path}" if (path := turn.rules.reading.answer) else "that reads like an answer"
            why = f"Its messages had no text {where}."
        else:
            why = "It only repeated the question." if turn.seen.echoes else "It sent nothing."
        return CallFailed(Cause.TIMED_OUT, f"{detail} {why}", advice)
