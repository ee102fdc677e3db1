"""Holds each traced attempt between asking and grading, until its spans have come or their wait is over."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any, cast

from apps.background.leases import LeaseLost
from apps.background.tasks import Job
from apps.chatbots.base import Conversation, Traceable
from apps.runs.engine.database import DatabaseThread
from apps.runs.engine.grading_queue import BACKLOG_CHARACTERS, characters_in
from apps.runs.engine.recorder import Recorder
from apps.runs.models import Attempt, Run
from apps.traces import store
from apps.traces.models import Trace
from apps.traces.reading import GONE, TraceReading, TraceTimes, read_trace, without_spans
from apps.transcripts.types import FailedTurn, TraceState, Transcript, Turn, TurnTrace

POLL_SECONDS = 0.25
# Traces are stored ahead in batches, so that a turn does not wait for a write.
BEGUN_AT_ONCE = 32
# Asking pauses when this many attempts or `BACKLOG_CHARACTERS` wait, so that memory does not grow.
MOST_WAITING = 5000
NOT_READ = "The trace has not been read."


def _unread(turn: Turn | FailedTurn) -> str:
    return turn.trace.id if turn.trace and turn.trace.state is TraceState.WAITING else ""


def unread_traces(attempt: Attempt) -> list[str]:
    return [trace_id for transcript in attempt.tries for turn in transcript if (trace_id := _unread(turn))]


class TraceWaiter:
    def __init__(self, job: Job, recorder: Recorder, database: DatabaseThread) -> None:
        self._job, self._recorder, self._database = job, recorder, database
        self._spare: list[Trace] = []
        self._beginning = asyncio.Lock()
        self._attempts: dict[Attempt, int] = {}  # each with the characters in its replies, as they came
        self._characters = 0
        self._readings: dict[str, TraceReading] = {}
        # When the last span had come, as each trace was last read. Only a new span can complete it.
        self._read_up_to: dict[str, datetime | None] = {}
        self._is_closing = False

    async def begin(self, conversation: Conversation) -> Callable[[], TurnTrace]:
        """Gives the conversation's next turn a trace. Call the result when that turn is over."""
        async with self._beginning:
            if not self._spare:
                self._spare = await self._database.run(self._store_new_traces)
            trace = self._spare.pop()
        traced = cast(Traceable, conversation)
        traced.traceparent = trace.traceparent

        def end() -> TurnTrace:
            self._recorder.traces.replied.append((trace, traced.masker.credentials))
            return TurnTrace(trace.pk, TraceState.WAITING, problem=NOT_READ)

        return end

    def _store_new_traces(self) -> list[Trace]:
        with self._job.holder.writing():
            projects = Run.objects.filter(pk=self._job.subject).values_list("project", flat=True)
            if (project_id := projects.first()) is None:
                raise LeaseLost  # its project was deleted
            return store.begin_traces(project_id, self._job.subject, BEGUN_AT_ONCE)

    @property
    def is_waiting(self) -> bool:
        return bool(self._attempts) and not self._is_closing

    def start_nothing_new(self) -> None:
        """The attempts stay stored as they are, and a later slice goes on waiting."""
        self._is_closing = True

    async def add(self, attempt: Attempt) -> None:
        self._attempts[attempt] = characters = characters_in(attempt)
        self._characters += characters
        while self._is_full and self.is_waiting:  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)

    @property
    def _is_full(self) -> bool:
        """One attempt always fits, as its caller may be the one who passes it on."""
        count = len(self._attempts)
        return count > MOST_WAITING or (count > 1 and self._characters > BACKLOG_CHARACTERS)

    async def pass_on(
        self, to: Callable[[Attempt], Awaitable[None]], asking: "asyncio.Task[Any] | None" = None
    ) -> None:
        """Passes on each attempt once its traces are in its transcripts. `asking` may still add attempts."""
        while asking and not asking.done():
            await asyncio.wait([asking], timeout=POLL_SECONDS)
            await self._pass_on_finished(to)
        while self.is_waiting:
            await asyncio.sleep(POLL_SECONDS)
            await self._pass_on_finished(to)

    async def _pass_on_finished(self, to: Callable[[Attempt], Awaitable[None]]) -> None:
        if attempts := list(self._attempts):
            await self._recorder.flush(self._database)  # it writes when their replies came
            times = await self._database.run(store.times_of, self._job.subject)
            for attempt in attempts:
                if not self._is_closing and await self._read_all(attempt, times):
                    self._characters -= self._attempts.pop(attempt)
                    await to(attempt)

    async def _read_all(self, attempt: Attempt, times: dict[str, TraceTimes]) -> bool:
        ids, connection = unread_traces(attempt), attempt.result.connection
        for trace_id in reversed(ids):  # the earlier turns' traces can use the time that the last one needs
            if trace_id not in self._readings:
                if not (reading := await self._read(attempt, trace_id, times.get(trace_id))):
                    return False
                self._readings[trace_id] = reading
        readings = {trace_id: self._readings.pop(trace_id) for trace_id in ids}
        attempt.tries = [_with_readings(transcript, readings) for transcript in attempt.tries]
        own = (reading for trace_id, reading in readings.items() if trace_id in times)
        self._recorder.traces.add_readings(connection.source_id, own)
        self._recorder.record_asked(attempt)
        return True

    async def _read(self, attempt: Attempt, trace_id: str, times: TraceTimes | None) -> TraceReading | None:
        if times is None:  # it has expired, or belongs to the run that this one regrades
            return without_spans(trace_id, GONE)
        wait = attempt.result.connection.trace_wait_seconds
        has_news = times.last_span_at != self._read_up_to.get(trace_id)
        if not (times.is_over(wait) or (has_news and times.is_quiet(wait))):
            return None
        if not (loaded := await self._database.run(store.load_trace, trace_id)):
            return without_spans(trace_id, GONE)
        try:
            reading = await asyncio.to_thread(read_trace, *loaded, wait)
        except Exception as fault:
            self._recorder.log_fault(attempt, fault)
            return without_spans(trace_id, "A fault in Auditor kept it from reading the trace. See its log.")
        self._read_up_to[trace_id] = times.last_span_at
        return reading


def _with_readings(transcript: Transcript, readings: dict[str, TraceReading]) -> Transcript:
    read: Transcript = []
    for turn in transcript:
        read += readings[trace_id].added_to(turn) if (trace_id := _unread(turn)) else [turn]
    return read
