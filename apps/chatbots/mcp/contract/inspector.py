"""What the checks share: the way to ask, and the record of what they found."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

from apps.chatbots.inspection import RuleFinding, State
from apps.chatbots.mcp.client import McpClient
from apps.chatbots.mcp.contract.rules import CHECKS, JSON_RPC, McpCheck
from apps.chatbots.mcp.listing import McpListing
from apps.chatbots.mcp.messages import MalformedResponse, RpcResponse, shown
from apps.formats.json_values import text_at
from apps.outbound.errors import CallFailed, Cause
from apps.projects.formatting import shortened

MAX_SECONDS = 300
MAX_FINDINGS = 25  # of one state, for one rule
_LONGEST_WAIT = 10


class Inspector:
    def __init__(self, client: McpClient) -> None:
        self.client, self.masker, self.handshake = client, client.masker, client.handshake
        self.version = client.handshake.version
        self.listings: dict[str, McpListing] = {}
        self.answers = 1  # the handshake's
        self._deadline = time.monotonic() + MAX_SECONDS
        self._found: dict[McpCheck, list[tuple[State, str, str]]] = defaultdict(list)

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise CallFailed(Cause.TIMED_OUT, f"The checks had used up their {MAX_SECONDS} seconds.")

    async def ask(self, method: str, params: dict[str, Any]) -> RpcResponse:
        return await self.send(method, partial(self.client.ask, method, params))

    async def send(
        self, method: str, request: Callable[[], Awaitable[RpcResponse]], *, tries: int = 3
    ) -> RpcResponse:
        self.check_time()
        try:
            answer = await request()
        except MalformedResponse as failure:
            self.broken(JSON_RPC, failure.detail, method)
            raise
        except CallFailed as failure:
            wait = 1 if failure.retry_after is None else failure.retry_after
            if failure.status != 429 or tries == 1 or wait > _LONGEST_WAIT:
                raise
            await asyncio.sleep(wait)
            return await self.send(method, request, tries=tries - 1)
        self.answers += 1
        return answer

    def shown(self, value: Any) -> str:
        return shown(value, self.masker)

    def quoted(self, text: str) -> str:
        return f"“{shortened(' '.join(self.masker.text(text).split()), 300)}”"

    def error_in(self, answer: RpcResponse) -> str:
        return f"error {answer.code} {self.quoted(text_at(answer.error, 'message'))}"

    def broken(self, check: McpCheck, evidence: str, subject: str = "") -> None:
        self._found[check].append((State.BROKEN, evidence, subject))

    def unknown(self, check: McpCheck, evidence: str, subject: str = "") -> None:
        self._found[check].append((State.UNKNOWN, evidence, subject))

    def skipped(self, check: McpCheck, evidence: str) -> None:
        self._found[check].append((State.SKIPPED, evidence, ""))

    def close(
        self, check: McpCheck, checked: int, met: str, nothing: str = "", *, of: tuple[str, ...] = ()
    ) -> None:
        """Finishes a check. `checked` counts what it looked at, and `of` names the listings that it used."""
        for kind in of:
            if kind in self.listings and not self.listings[kind].is_whole:
                method = self.listings[kind].method
                self.unknown(check, f"{method} was not read to its end, so the rest was not checked.")
        found = self._found[check]
        if checked and all(state is State.SKIPPED for state, *_ in found):
            found.insert(0, (State.MET, met, ""))
        elif not found:
            self.skipped(check, nothing)

    def findings(self) -> Iterator[RuleFinding]:
        for check in CHECKS:
            rule, found = check.rule(self.version), list(dict.fromkeys(self._found[check]))
            for state in (State.BROKEN, State.UNKNOWN, State.MET, State.SKIPPED):
                alike = [(evidence, subject) for its, evidence, subject in found if its is state]
                if rest := alike[MAX_FINDINGS:]:
                    names = ", ".join(dict.fromkeys(subject for _, subject in rest if subject))
                    alike[MAX_FINDINGS:] = [(f"And {len(rest):,} more. {names}".strip(), "")]
                for evidence, subject in alike:
                    yield rule.found(state, self.masker.text(evidence), self.masker.text(subject))


def label(item: Any, place: int) -> str:
    return text_at(item, "name") or text_at(item, "uri") or f"number {place + 1} in the list"
