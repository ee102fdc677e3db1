"""Finds a widget's launcher, box, send button and replies, by asking it one question."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from playwright.async_api import ElementHandle, Error, Frame, JSHandle

from apps.chatbots.base import GREETING
from apps.chatbots.widget.chatbot import WidgetConversation
from apps.chatbots.widget.navigation import open_chat
from apps.chatbots.widget.options import INSIDE_FRAME, WidgetOptions
from apps.chatbots.widget.tab import (
    BrowserTab,
    VisibleFrame,
    base_wait_seconds,
    poll_for,
    run_script,
    run_script_on_matches,
    usable_in,
)
from apps.chatbots.widget.traffic import PageTraffic
from apps.chatbots.widget.turn import WidgetTurn, text_in
from apps.formats.replies.failures import reported_failure
from apps.outbound.errors import CallFailed, Cause

SURE = 3  # of the points that scripts/controls.js gives

# Given what is wanted and a description of each candidate, the place of one of them.
Pick = Callable[[str, list[str]], Awaitable[int | None]]

_WORTH_A_CLICK = 2
_MOST_LAUNCHERS = 3
# In multiples of the quiet time.
_WAIT_FOR_LAUNCHER = 2
_WAIT_FOR_GREETINGS = 2


@dataclass(frozen=True)
class ElementCandidate:
    visible: VisibleFrame
    rated: JSHandle
    place: int
    score: int
    about: str

    async def selector(self) -> str:
        element = await self.rated.evaluate_handle("(all, place) => all[place].element", self.place)
        return await selector_of(*self.visible.holders, element)


async def selector_of(*elements: Any) -> str:
    """For an element, after the frame elements that lead to it. Empty if it has left the page meanwhile."""
    parts = []
    for element in elements:
        frame, selectors = await element.owner_frame(), await run_script(element, "selectorsFor")
        for css in selectors:
            with suppress(Error):
                matches = await usable_in(frame, css)
                if len(matches) == 1 and await element.evaluate("(one, other) => one === other", matches[0]):
                    break
        else:
            return ""
        parts.append(css)
    return f" {INSIDE_FRAME} ".join(parts)


async def rate(tab: BrowserTab, kind: str) -> list[ElementCandidate]:
    found = []
    for visible in await tab.visible_frames():
        try:
            rated = await visible.frame.evaluate_handle(f"(words) => __auditor.{kind}(words)", visible.words)
            rows = await rated.evaluate("(all) => all.map(({ score, about }) => [score, about])")
        except Error as error:
            tab.raise_if_closed(error)
            continue
        found += [ElementCandidate(visible, rated, place, *row) for place, row in enumerate(rows)]
    return sorted(found, key=lambda candidate: -candidate.score)


def clear_winner(
    boxes: list[ElementCandidate], before: set[str] | None, least: int
) -> ElementCandidate | None:
    """A box that appeared after a click needs less evidence. One that was there before needs more."""
    scores = [box.score + (0 if before is None else -1 if box.about in before else 2) for box in boxes]
    best = max(scores, default=0)
    return boxes[scores.index(best)] if best >= least and scores.count(best) == 1 else None


class SelectorNotFound(CallFailed):
    """Code could not tell, so a model may help."""


class SelectorFinder:
    """Finds the missing selectors. If a model picks an element, code then checks that it works."""

    def __init__(self, conversation: WidgetConversation, options: WidgetOptions, pick: Pick | None) -> None:
        self._conversation, self._pick = conversation, pick
        self.options = options
        self._tab: BrowserTab
        self._traffic: PageTraffic

    async def find(self) -> WidgetOptions:
        async with self._conversation.capture_outcome():
            await self._open_box()
            await self._ask()
        return self.options

    async def _visit(self) -> None:
        self._tab, self._traffic = await self._conversation.visit()
        await open_chat(self._tab, self.options)

    async def _open_box(self) -> None:
        await self._visit()
        launchers: list[ElementCandidate] = []
        seen_at = 0.0
        async for waited in poll_for(2 * base_wait_seconds()):
            # Pages come in pieces, so a launcher waits for a box or a better one, and longer if doubtful.
            best = launchers[0].score if launchers else 0
            # A box with just enough signs may be the site's own, while the chat is behind a launcher.
            has_no_rival = best <= SURE and waited >= _WAIT_FOR_LAUNCHER * self.options.quiet_seconds
            if await self._keeps_box(None, SURE if has_no_rival else SURE + 1):
                return
            wait = self.options.quiet_seconds if best > SURE else base_wait_seconds() / 2
            if best < _WORTH_A_CLICK:
                seen_at = waited
            elif waited - seen_at >= wait:
                break
            await self._tab.dismiss_cookie_banner()
            launchers = await rate(self._tab, "launchers")
        tries = [await one.selector() for one in launchers[:_MOST_LAUNCHERS] if one.score >= _WORTH_A_CLICK]
        for selector in [] if self._pick else tries:
            if await self._opens_box(selector):
                return
            await self._visit()
        if self._pick and await self._opens_with_help(self._pick, tries):
            return
        where = (
            f"({self.options.box}) did not appear" if self.options.box else "could not be identified for sure"
        )
        failure = await self._tab.not_found(
            f"The chat's message box {where}, so nothing was typed.",
            "Check that this page shows the chat, or enter its selectors under Edit.",
        )
        raise SelectorNotFound(failure.cause, failure.detail, failure.advice)

    async def _keeps_box(self, before: set[str] | None, least: int = SURE) -> bool:
        if self.options.box:
            return await self._tab.find(self.options.box) is not None
        if box := clear_winner(await rate(self._tab, "boxes"), before, least):
            self.options = replace(self.options, box=await box.selector())
        return bool(self.options.box)

    async def _opens_box(self, *selectors: str) -> bool:
        """Clicks the last selector. Some widgets then show a menu, with a button that starts the chat."""
        boxes = {box.about for box in await rate(self._tab, "boxes")}
        buttons = {button.about for button in await rate(self._tab, "launchers")}
        launcher = await self._tab.wait_for(selectors[-1]) if selectors[-1] else None
        if not (launcher and await self._tab.click(launcher)):
            return False
        async for waited in poll_for(base_wait_seconds()):
            if await self._keeps_box(boxes):
                self.options = replace(self.options, launcher="\n".join([*self.options.clicks, *selectors]))
                return True
            if len(selectors) == 1 and waited >= self.options.quiet_seconds:
                for button in await rate(self._tab, "launchers"):
                    if button.score >= SURE and button.about not in buttons:
                        return await self._opens_box(*selectors, await button.selector())
        return False

    async def _opens_with_help(self, pick: Pick, tries: list[str]) -> bool:
        for selector in tries[:1]:
            if await self._opens_box(selector):
                return True
            await self._visit()
        if await self._keeps_picked_box(pick):
            return True
        launchers = await rate(self._tab, "launchers")
        if (place := await pick("the button that opens the chat", [one.about for one in launchers])) is None:
            return False
        if await self._opens_box(selector := await launchers[place].selector()):
            return True
        self.options = replace(self.options, launcher="\n".join([*self.options.clicks, selector]))
        return await self._keeps_picked_box(pick)

    async def _keeps_picked_box(self, pick: Pick) -> bool:
        """Search, sign-in and contact fields are not among those that a model is offered."""
        boxes = [] if self.options.box else await rate(self._tab, "boxes")
        if (place := await pick("the chat's message box", [box.about for box in boxes])) is not None:
            self.options = replace(self.options, box=await boxes[place].selector())
        return place is not None and bool(self.options.box)

    async def _ask(self) -> None:
        async def watch(frame: Frame, css: str, asked: dict[str, Any]) -> Any:
            return await run_script(frame, "watch", asked)

        turn = WidgetTurn(self._tab, self._traffic, replace(self.options, replies=""), GREETING, watch)
        await turn.wait_for_greetings(None, _WAIT_FOR_GREETINGS)
        await turn.submit(box := await turn.type(), self.options.send)
        if not self.options.send and await self._is_unsent(turn, box):
            await self._send_by_button(turn, box)
        if not self.options.replies:
            if (seen := (await turn.reply()).seen).is_error:
                raise reported_failure(seen.text, self._conversation.masker)
            self.options = replace(self.options, replies=await self._replies())

    async def _send_by_button(self, turn: WidgetTurn, box: ElementHandle) -> None:
        if button := (await box.evaluate_handle("(box) => __auditor.sendButton(box)")).as_element():
            self.options = replace(self.options, send=self._beside_box(await selector_of(button)))
            await turn.submit(await turn.type(), self.options.send)

    def _beside_box(self, css: str) -> str:
        frames, mark, _ = self.options.box.rpartition(INSIDE_FRAME)
        return f"{frames}{mark} {css}".strip()

    async def _is_unsent(self, turn: WidgetTurn, box: ElementHandle) -> bool:
        async for _ in poll_for(max(1, self.options.quiet_seconds)):
            seen = await turn.look()
            try:
                if (
                    self._traffic.was_question_sent
                    or (seen and seen.echoed)
                    or GREETING not in await text_in(box)
                ):
                    return False
            except Error as error:
                self._tab.raise_if_closed(error)
                return False
        return True

    async def _replies(self) -> str:
        frame, _ = await self._tab.frame_of(self.options.box)
        found = await _best_selector(frame, None) if frame else ""
        if frame and not found and self._pick:
            place = await self._pick(
                f"the chatbot's reply to “{GREETING}”", await run_script(frame, "newTexts")
            )
            found = "" if place is None else await _best_selector(frame, place)
        if not found:
            raise SelectorNotFound(
                Cause.SETTINGS,
                "New text appeared, but Auditor cannot tell for sure which is the chatbot's reply.",
                "Enter the selector for its replies under Edit.",
            )
        return self._beside_box(found)


async def _best_selector(frame: Frame, chosen: int | None) -> str:
    best, best_fit = "", 0
    for css in await run_script(frame, "replySelectors", chosen):
        if (fit := await run_script_on_matches(frame, css, "fit", chosen)) > best_fit:
            best, best_fit = css, fit
        if best_fit == 2:
            break
    return best
