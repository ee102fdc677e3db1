"""Notes each call on its attempt, for the timeline."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from apps.llm.pacing import without_waiting
from apps.runs.models import Attempt

CHATBOT = "chatbot"  # a model goes by its `Purpose`

# The attempt that the running task is asking or judging.
in_hand: ContextVar[Attempt] = ContextVar("in_hand")


@contextmanager
def timed(to: str) -> Iterator[None]:
    at, started, failed = time.time(), time.monotonic(), True
    try:
        yield
        failed = False
    finally:
        sent = without_waiting(started)
        at, ms = at + sent - started, round((time.monotonic() - sent) * 1000)
        in_hand.get().calls.append({"to": to, "at": round(at, 3), "ms": ms, "failed": failed})
