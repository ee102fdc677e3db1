"""One turn: type the question, and wait until the reply has stopped growing."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.conf import settings
from playwright.async_api import ElementHandle, Error, Frame, Request

from apps.chatbots.http.exchange import elapsed_ms
from apps.chatbots.widget.options import WidgetOptions
from apps.chatbots.widget.tab import (
    FIX_SELECTOR,
    BrowserTab,
    base_wait_seconds,
    poll_for,
    run_script,
    run_script_on_matches,
)
from apps.chatbots.widget.traffic import PageTraffic
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.transport import MAX_REPLY_BYTES

# The values of `work` in scripts/replies.js: more text may come, is likely to, or certainly will.
_MAYBE, _LIKELY, _BUSY = 1, 2, 3
# In multiples of the quiet time.
_WAIT_IF_MAYBE = 5
_WAIT_IF_LIKELY = 15
_WAIT_FOR_GREETINGS = 6


@dataclass(frozen=True)
class ChatState:
    text: str = ""
    work: int = 0
    echoed: bool = False  # the question is shown as the user's message
    is_error: bool = False
    mixed: bool = False  # that message matches the selector for replies too
    buttons: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # such as the speaker's name, which the text leaves out


@dataclass(frozen=True)
class TimedReply:
    seen: ChatState
    latency_ms: int
    first_token_ms: int


# Given the frame of the messages, their selector within it, and the box and the question.
Look = Callable[[Frame, str, dict[str, Any]], Awaitable[Any]]


class WidgetTurn:
    def __init__(
        self, tab: BrowserTab, traffic: PageTraffic, options: WidgetOptions, question: str, look: Look
    ) -> None:
        self._tab, self._traffic, self._options, self._look = tab, traffic, options, look
        self._question = question
        self._before: list[str] = []
        self._sent_at = 0.0
        self._found: tuple[Frame | None, str, ElementHandle | None] = None, "", None

    async def _messages(self) -> tuple[Frame | None, str, ElementHandle | None]:
        """The frame of the messages, their selector within it, and the box if it is in that frame too."""
        with suppress(Error):  # searching costs more than reading, so it is repeated only if the box is gone
            if (box := self._found[2]) and await run_script(box, "isUsable"):
                return self._found
        options = self._options
        frame, css = await self._tab.frame_of(options.replies or options.box)
        box = await self._tab.find(options.box)
        self._found = frame, css, box if box and await box.owner_frame() == frame else None
        return self._found

    async def wait_for_greetings(self, greetings: int | None, quiet_times: int = _WAIT_FOR_GREETINGS) -> int:
        """A late greeting would look like the reply. Returns how many came, so a later visit can wait too."""
        await self._box()
        quiet = self._options.quiet_seconds
        last: dict[str, Any] = {}
        changed_at = 0.0
        async for waited in poll_for(max(base_wait_seconds(), (quiet_times + 1) * quiet)):
            try:
                frame, css, box = await self._messages()
                now = await run_script_on_matches(frame, css, "glance", box) if frame else {}
            except Error as error:
                self._tab.raise_if_closed(error)
                continue
            if now != last:
                last, changed_at = now, waited
            all_came = greetings is not None and now.get("bubbles", 0) >= greetings
            is_quiet = now.get("work") != _BUSY and waited - changed_at >= quiet / (8 if all_came else 1)
            # A greeting that the test saw is waited for to the end, as this visit may be slower.
            if is_quiet and (all_came or (greetings is None and waited >= quiet_times * quiet)):
                break
        return int(last.get("bubbles", 0))

    async def type(self) -> ElementHandle:
        box = await self._ready_box()
        if await box.evaluate("(box) => box.matches('input')"):  # it would run the lines together
            self._question = " ".join(self._question.splitlines())
        await box.fill(self._question)
        if len("".join((await text_in(box)).split())) < len("".join(self._question.split())):
            raise CallFailed(
                Cause.SETTINGS, "The message box did not take the whole question.", "Shorten it."
            )
        frame, *_ = await self._messages()
        self._before = await run_script(frame, "mark") if frame else []
        self._traffic.start(self._question)
        return box

    async def _box(self) -> ElementHandle:
        named = f"The message box ({self._options.box})"
        if not (box := await self._tab.wait_for(self._options.box)):
            raise await self._tab.not_found(f"{named} did not appear.", FIX_SELECTOR)
        if reason := await run_script(box, "neverTypeIn"):
            raise CallFailed(Cause.SETTINGS, f"{named} {reason}, so nothing was typed.", FIX_SELECTOR)
        return box

    async def _ready_box(self) -> ElementHandle:
        for _ in range(3):  # a page that redraws itself replaces the box
            box = await self._box()
            if await self._tab.click(box):
                return box
        raise await self._tab.not_found(
            "The message box stayed disabled or covered.", "Look at the screenshot."
        )

    async def submit(self, box: ElementHandle, send: str) -> None:
        button = await self._tab.wait_for(send) if send else None
        self._sent_at = time.monotonic()
        if not send:
            await box.press("Enter")
        elif not (button and await self._tab.click(button)):
            raise await self._tab.not_found(f"The send button ({send}) could not be clicked.", FIX_SELECTOR)

    async def look(self) -> ChatState | None:
        try:
            frame, css, box = await self._messages()
            if not frame:
                return None
            if seen := await self._look(frame, css, {"box": box, "question": self._question}):
                return ChatState(**seen)
            await run_script(frame, "mark", self._before)  # sending has loaded the page anew
        except Error as error:
            self._tab.raise_if_closed(error)
        return None

    async def reply(self) -> TimedReply:
        limit, quiet = settings.AUDITOR_REQUEST_SECONDS, self._options.quiet_seconds
        last, quiet_since, first_ms, last_ms = ChatState(), 0.0, 0, 0
        awaited: set[Request] = set()
        async for waited in poll_for(limit):
            were_open = set(self._traffic.open)  # one that ends during the look may not be drawn yet
            if (seen := await self.look()) is None:
                quiet_since = waited
                continue
            if len(seen.text) > MAX_REPLY_BYTES:
                raise CallFailed(Cause.TOO_LARGE, "The reply is longer than 1 MB.")
            if seen.text != last.text or (not seen.text and seen.buttons != last.buttons):
                last_ms = elapsed_ms(self._sent_at)
                first_ms = first_ms or last_ms
            if (seen.text, seen.buttons) != (last.text, last.buttons) or seen.work == _BUSY:
                quiet_since = waited
            # A request from before the first word may be the stream. Later ones are receipts and polls.
            if not last.text:
                awaited |= self._traffic.open
            last = seen
            may_go_on = seen.work == _MAYBE or awaited & were_open
            wait = quiet * (_WAIT_IF_MAYBE if may_go_on else 1)
            if seen.work == _LIKELY or (seen.buttons and not seen.text):
                wait = max(wait, min(quiet * _WAIT_IF_LIKELY, limit / 2))
            if waited - quiet_since < wait:
                continue
            if failure := self._traffic.failure:
                raise failure
            # One button with no text is likelier to be the widget's own, such as "Try again".
            if seen.text or len(seen.buttons) > 1:
                return TimedReply(seen, last_ms, first_ms)
        raise self._traffic.failure or self._timeout_failure(last, limit)

    def _timeout_failure(self, last: ChatState, limit: float) -> CallFailed:
        if last.text or last.work == _BUSY:
            return CallFailed(
                Cause.TIMED_OUT, f"The chat was still working on its reply after {limit:g} seconds."
            )
        where = f" at {self._options.replies}" if self._options.replies else ""
        return self._tab.timeout_failure(
            f"No reply appeared{where} within {limit:g} seconds.",
            "If the screenshot shows one, enter the selector for its replies under Edit.",
        )


async def text_in(box: ElementHandle) -> str:
    return str(await box.evaluate("(box) => box.value ?? box.innerText"))
