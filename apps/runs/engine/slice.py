"""One stretch of work on a run, in one event loop."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any
from uuid import UUID

from apps.background.tasks import Job
from apps.connections.models import Connection
from apps.runs.engine.bench import Bench
from apps.runs.engine.cast import Cast
from apps.runs.engine.database import Database
from apps.runs.engine.lane import Lane
from apps.runs.engine.recorder import Recorder
from apps.runs.models import Attempt, Run, RunConnection

TICK_SECONDS = 0.25
# A slice starts no new attempt after this long; or after the shorter time, if other runs wait for a worker.
LONGEST_SECONDS = 600
FAIR_SECONDS = 10
# With its connections and judge all taken by other runs, it frees its worker after this long.
IDLE_SECONDS = 2
# What is in flight when the worker is told to stop gets this long.
GRACE_SECONDS = 3


class Slice:
    def __init__(
        self, job: Job, lanes: list[Lane], bench: Bench, cast: Cast, stored: list[Attempt], recorder: Recorder
    ) -> None:
        self.job, self.lanes, self.bench, self.cast, self.recorder = job, lanes, bench, cast, recorder
        self._stored = stored  # replies from an earlier slice, not judged yet
        self._asking: dict[Lane, asyncio.Task[None]] = {}
        self._started_at = self._useful_at = time.monotonic()
        self._stop_at = float("inf")
        self._closing = False
        self.ended_idle = False

    async def play(self, *, one_at_a_time: bool, on_tick: Callable[[], None]) -> None:
        with Database() as self.database:
            work = asyncio.create_task(self._one_at_a_time() if one_at_a_time else self._all_at_once())
            try:
                while not work.done() and await self._tick():
                    await self.database.run(on_tick)
                    await asyncio.wait([work], timeout=TICK_SECONDS)
            finally:
                work.cancel()
                await asyncio.wait([work])
                await self._close()
            if not work.cancelled():
                work.result()

    async def _all_at_once(self) -> None:
        async def take_stored() -> None:
            for attempt in self._stored:
                await self.bench.backlog.put(attempt)

        async with asyncio.TaskGroup() as group:
            judges = [group.create_task(self.bench.work()) for _ in range(self.bench.concurrency)]
            async with self.bench.while_asking() if self.lanes else nullcontext():
                for lane in self.lanes:
                    self._asking[lane] = group.create_task(lane.work(self.bench.backlog.put))
                await asyncio.wait([group.create_task(take_stored()), *self._asking.values()])
            await self.bench.backlog.join()
            for judge in judges:
                judge.cancel()

    async def _one_at_a_time(self) -> None:
        """After crashes: if this worker dies too, the next one knows which attempt killed it."""

        async def alone(attempt: Attempt, step: Coroutine[Any, Any, None]) -> None:
            await self.database.run(self._suspect, attempt.pk)
            await step
            await self.recorder.flush(self.database)

        for attempt in self._stored:
            if not self._closing:
                await alone(attempt, self.bench.settle(attempt))
        for lane in self.lanes:
            async with lane.chatbot.slot() as slot:
                while lane.waiting:
                    attempt = lane.waiting.popleft()
                    await alone(attempt, lane.ask(slot, attempt))
                    if attempt.stage == Attempt.Stage.ASKED:
                        await alone(attempt, self.bench.settle(attempt))

    async def _tick(self) -> bool:
        """False when what is in flight should be dropped."""
        await self.recorder.flush(self.database)
        cancelled, must_stop, others_wait, revisions = await self.database.run(self._look_around)
        now = time.monotonic()
        if must_stop:
            self._stop_at = min(self._stop_at, now + GRACE_SECONDS)
        if (
            must_stop
            or self.cast.busy
            or now - self._started_at > (FAIR_SECONDS if others_wait else LONGEST_SECONDS)
        ):
            self._start_nothing_new()
        working = False
        for lane in self.lanes:
            if reason := lane.snapshot.changed_since(revisions.get(lane.snapshot.source_id)):
                lane.stop(reason)
            asking = self._asking.get(lane)
            if asking and not lane.permit.held and (self._closing or lane.stop_reason):
                asking.cancel()  # it only waits for its turn
            await lane.permit.tend(self.database, needed=not (asking and asking.done()))
            working |= lane.permit.held
        for permit in self.cast.permits.values():
            await permit.tend(self.database, needed=True)
        working |= self.bench.is_judging
        if working:
            self._useful_at = now
        self.ended_idle = now - self._useful_at > (0 if self._closing else IDLE_SECONDS)
        return not (cancelled or self.ended_idle or now > self._stop_at)

    def _start_nothing_new(self) -> None:
        self._closing = self.bench.closed = True
        for lane in self.lanes:
            lane.waiting.clear()

    def _look_around(self) -> tuple[bool, bool, bool, dict[UUID, int]]:
        self._save_usage()
        connections = Connection.objects.filter(pk__in=[lane.snapshot.source_id for lane in self.lanes])
        return (
            not Run.objects.filter(pk=self.job.subject, cancel_requested=False).exists(),
            self.job.must_stop(),
            time.monotonic() - self._started_at > FAIR_SECONDS and self.job.others_wait(),
            dict(connections.values_list("id", "revision")),
        )

    def _save_usage(self) -> None:
        for lane in self.lanes:
            lane.chatbot.save_usage()
        self.cast.save_usage()

    def _suspect(self, attempt_id: UUID | None) -> None:
        with self.job.holder.writing():
            Run.objects.filter(pk=self.job.subject).update(suspect=attempt_id)

    async def _close(self) -> None:
        await self.bench.aclose()
        for player in self.cast.players.values():
            await player.aclose()
        for lane in self.lanes:
            await lane.chatbot.aclose()
        await self.recorder.flush(self.database)
        await self.database.run(self._save_the_rest)
        for permit in [*self.cast.permits.values(), *(lane.permit for lane in self.lanes)]:
            await permit.release(self.database)

    def _save_the_rest(self) -> None:
        self._save_usage()
        with self.job.holder.writing():
            self._suspect(None)
            for lane in self.lanes:
                RunConnection.objects.filter(pk=lane.snapshot.pk).update(
                    stop_reason=lane.stop_reason, failures_in_a_row=lane.failures_in_a_row
                )
