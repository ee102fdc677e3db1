"""Sends one request for the checks, and reads its reply in any version and binding."""

import asyncio
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from apps.chatbots.a2a.card import JSON_RPC, text_of
from apps.chatbots.a2a.wire import Route, Wire
from apps.chatbots.http.exchange import DecodedResponse, status_failure
from apps.formats.json_values import as_text, object_of, value_at
from apps.formats.replies.body import WireFormat
from apps.outbound.client import retry_after
from apps.outbound.errors import CallFailed

_KINDS = {
    "task": "task",
    "message": "message",
    "status-update": "statusUpdate",
    "artifact-update": "artifactUpdate",
}
_BUSY = (408, 429, 502, 503, 504)
_TURNED_AWAY = (401, 402, 403, 407)
_LONGEST_PAUSE_SECONDS = 5


@dataclass(frozen=True)
class A2aEvent:
    kind: str  # task, message, statusUpdate or artifactUpdate; empty for anything else
    data: dict[str, Any]

    @property
    def task_id(self) -> str:
        return text_of(self.data.get("id" if self.kind == "task" else "taskId"))

    @property
    def context_id(self) -> str:
        return text_of(self.data.get("contextId"))

    @property
    def given_state(self) -> Any:
        return value_at(self.data, "status", "state")

    @property
    def state(self) -> str:
        """As 0.3 spells it."""
        state = text_of(self.given_state).lower().removeprefix("task_state_")
        return state.replace("_", "-").replace("cancelled", "canceled")


def _event(result: Any, *, is_a_task: bool) -> A2aEvent:
    """Accepts the wrapping of either version, so that mixing them up gives only one finding."""
    data = object_of(result)
    if kind := _KINDS.get(text_of(data.get("kind"))):
        return A2aEvent(kind, data)
    for kind in _KINDS.values():
        if isinstance(data.get(kind), dict):
            return A2aEvent(kind, data[kind])
    return A2aEvent("task" if is_a_task and "status" in data else "", data)


@dataclass
class ProbeResponse:
    operation: str
    request_id: str  # empty in HTTP+JSON
    received: DecodedResponse | None
    # Why this cannot be judged: there was no reply, or it came from a proxy in front of the agent.
    unsettled: str = ""
    stayed_open: bool = False

    @property
    def status(self) -> int:
        return self.received.status if self.received else 0

    @cached_property
    def documents(self) -> list[Any]:
        if not self.received or self.received.body.format in (WireFormat.HTML, WireFormat.TEXT):
            return []
        return [event.data for event in self.received.body.events if isinstance(event.data, dict | list)]

    @cached_property
    def error(self) -> dict[str, Any] | None:
        errors = (value_at(document, "error") for document in self.documents)
        error = next(filter(None, errors), None)
        return object_of(error) if error or self.status >= 400 else None

    @property
    def code(self) -> Any:
        """The JSON-RPC error's code, or in HTTP+JSON the status."""
        return (self.error or {}).get("code") if self.request_id else self.status

    @cached_property
    def events(self) -> list[A2aEvent]:
        results = [object_of(d) for d in self.documents if self.status < 300 and not value_at(d, "error")]
        is_a_task = self.operation in ("get", "cancel")
        return [_event(r.get("result") if self.request_id else r, is_a_task=is_a_task) for r in results]

    @property
    def result(self) -> A2aEvent | None:
        return next((event for event in self.events if event.kind), None)

    def __str__(self) -> str:
        if not self.received or not self.received.body.events:
            return self.unsettled or f"status {self.status} and nothing else"
        return f"status {self.status} and {as_text(self.received.body.events[0].data)}"


@dataclass
class Prober:
    wire: Wire
    route: Route
    answers: list[ProbeResponse] = field(default_factory=list)

    async def ask(self, operation: str, params: dict[str, Any], route: Route | None = None) -> ProbeResponse:
        """A busy agent gets a second try. Only answers on the usual route are kept in `answers`."""
        answer = await self._try(operation, params, route or self.route)
        if answer.received and answer.status in _BUSY:
            pause = retry_after(answer.received.headers)
            await asyncio.sleep(min(1 if pause is None else pause, _LONGEST_PAUSE_SECONDS))
            answer = await self._try(operation, params, route or self.route)
        if route is None:
            self.answers.append(answer)
        return answer

    async def _try(self, operation: str, params: dict[str, Any], route: Route) -> ProbeResponse:
        request = route.request(operation, params)
        answer = ProbeResponse(
            operation, request.body["id"] if route.interface.binding == JSON_RPC else "", None
        )
        try:
            if operation == "stream":
                answer.received, answer.stayed_open = await self.wire.listen(request)
            else:
                answer.received = await self.wire.send(request, with_cookies=route is self.route)
        except CallFailed as error:
            answer.unsettled = error.explanation
            return answer
        if answer.status in _BUSY + _TURNED_AWAY:
            answer.unsettled = status_failure(answer.received, self.wire.masker).detail
        return answer
