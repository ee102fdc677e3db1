"""Takes a run from wherever it stands, does a slice of it, and ends it when nothing is left."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import QuerySet

from apps.background.leases import Holder
from apps.background.tasks import Again, Job
from apps.connections.chatbot import open_chatbot
from apps.llm.line import GAVE_UP, leave_line, must_wait, wait_in_line
from apps.outbound import tls
from apps.outbound.errors import CallFailed
from apps.runs.deciding import end_run
from apps.runs.engine.bench import Bench, not_judged
from apps.runs.engine.cast import Cast
from apps.runs.engine.lane import Lane
from apps.runs.engine.recorder import Recorder
from apps.runs.engine.slice import Slice
from apps.runs.models import Attempt, Run, RunCase

# What one slice loads, so that memory does not grow with the run.
MOST_WAITING = 5000
MOST_STORED = 1000
CRASHES_BEFORE_CARE = 2
CRASHED = "The worker crashed on this question, also when it was tried alone."


@dataclass(frozen=True)
class End:
    status: Run.Status
    reason: str = ""


def work_on(
    job: Job, *, allow_internal: bool = False, on_tick: Callable[[], None] = lambda: None
) -> Again | None:
    if not job.holder.acquire(job.subject):
        return Again(after=2)
    run = Run.objects.filter(pk=job.subject, status__in=Run.ACTIVE).first()
    step = run and _advance(run, job, allow_internal, on_tick)
    if run and isinstance(step, End):
        with job.holder.writing():
            if Run.objects.filter(pk=run.pk).exists():  # its project may have been deleted meanwhile
                end_run(run, step.status, step.reason.strip())
    return step if isinstance(step, Again) else None


def _advance(run: Run, job: Job, allow_internal: bool, on_tick: Callable[[], None]) -> Again | End:
    if run.cancel_requested:
        return End(Run.Status.CANCELLED)
    recorder = Recorder(job, run)
    _blame_suspect(run, recorder)
    cast = Cast(run, job)
    try:
        bench = Bench(run, job, recorder, cast)
    except CallFailed as error:
        return End(Run.Status.FAILED, f"The judge cannot be used. {error.detail} {error.advice}")
    try:
        cast.open_players()
    except CallFailed as error:
        return End(Run.Status.FAILED, f"The project's model cannot be used. {error.detail} {error.advice}")
    for provider_id in cast.permits:
        if job.task and (again := must_wait(job, provider_id)):
            return again
    with job.holder.writing():
        Run.objects.filter(pk=run.pk).update(status=Run.Status.RUNNING)
    lanes = _open_lanes(run, job, recorder, cast, allow_internal)
    stored = _load(run, run.attempts.filter(stage=Attempt.Stage.ASKED)[:MOST_STORED])
    bench.prepare([*stored, *(attempt for lane in lanes for attempt in lane.waiting)])
    if cast.roles or any(lane.uses_tls for lane in lanes):
        tls.trusted_certificates()  # loading them on first use would count as the chatbot's latency
    stretch = Slice(job, lanes, bench, cast, stored, recorder)
    asyncio.run(stretch.play(one_at_a_time=job.crashes >= CRASHES_BEFORE_CARE, on_tick=on_tick))
    return _what_next(job, cast, any(lane.has_asked for lane in lanes), pause=1 if stretch.ended_idle else 0)


def work_in_this_process(run: Run, *, allow_internal: bool, on_tick: Callable[[], None]) -> None:
    with Holder() as holder:
        while again := work_on(Job(run.pk, holder), allow_internal=allow_internal, on_tick=on_tick):
            time.sleep(again.after)
    run.refresh_from_db()


def _open_lanes(run: Run, job: Job, recorder: Recorder, cast: Cast, allow_internal: bool) -> list[Lane]:
    lanes = []
    for snapshot in run.connections.filter(stop_reason=""):
        waiting = run.attempts.filter(stage=Attempt.Stage.WAITING, result__connection=snapshot)
        if not (attempts := _load(run, waiting[:MOST_WAITING])):
            continue
        connection = snapshot.live()
        snapshot.stop_reason = snapshot.changed_since(connection.revision if connection else None)
        if connection and not snapshot.stop_reason:
            try:
                chatbot = open_chatbot(connection, run_id=run.pk, allow_internal=allow_internal)
            except CallFailed as error:
                snapshot.stop_reason = f"{snapshot.name} cannot be asked. {error.detail} {error.advice}"
            else:
                lanes.append(lane := Lane(snapshot, connection, chatbot, job.holder, recorder, cast))
                lane.waiting.extend(attempts)
                continue
        with job.holder.writing():
            snapshot.save(update_fields=["stop_reason"])
    return lanes


def _load(run: Run, rows: QuerySet[Attempt]) -> list[Attempt]:
    """With all that the event loop will read, as it cannot query."""
    attempts = list(rows)
    if attempts:
        results = run.results.select_related("set", "connection").in_bulk()
        case_ids = [attempt.case_id for attempt in attempts]
        cases = RunCase.objects.filter(set__run=run, pk__range=(min(case_ids), max(case_ids))).in_bulk()
        for attempt in attempts:
            attempt.result, attempt.case = results[attempt.result_id], cases[attempt.case_id]
            attempt.case.set = attempt.result.set
    return attempts


def _blame_suspect(run: Run, recorder: Recorder) -> None:
    if not run.suspect:
        return
    for attempt in _load(run, run.attempts.filter(pk=run.suspect).exclude(stage=Attempt.Stage.DONE)):
        if attempt.stage == Attempt.Stage.WAITING:
            attempt.error = f"crash: {CRASHED}"
        recorder.graded(attempt, not_judged(attempt, CRASHED))
    recorder.write(*recorder.take())


def _what_next(job: Job, cast: Cast, has_asked: bool, pause: float) -> Again | End:
    run = Run.objects.filter(pk=job.subject).first()
    if run is None:
        return End(Run.Status.CANCELLED)
    waiting = run.attempts.filter(stage=Attempt.Stage.WAITING)
    unjudged = run.attempts.filter(stage=Attempt.Stage.ASKED).exists()
    if run.cancel_requested and (unjudged or waiting.exists()):
        return End(Run.Status.CANCELLED)
    if cast.has_answered or not cast.busy:
        leave_line(run.pk)  # the 2 hours count from the provider's last answer
    if cast.busy:
        reason = f"{GAVE_UP} The replies are kept for judging later."
        return wait_in_line(job, cast.busy) or End(Run.Status.FAILED, reason)
    # With the tokens spent, attempts that need no model are still asked, for as long as there are any.
    can_ask = has_asked or bool(pause) or not cast.limit_reached
    if (can_ask and waiting.filter(result__connection__stop_reason="").exists()) or (
        unjudged and not cast.limit_reached
    ):
        return Again(pause)
    stops = set(waiting.order_by().values_list("result__connection__stop_reason", flat=True).distinct())
    reasons = sorted(stops - {""})
    reasons += [cast.limit_reached] if unjudged or "" in stops else []
    reasons += ["The replies are kept for judging later."] if unjudged else []
    return End(Run.Status.FAILED if reasons else Run.Status.FINISHED, " ".join(reasons))
