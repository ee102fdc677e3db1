"""Runs against a provider that limits its rate. Its minute is shortened to a fraction of a second."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connections
from django.utils import timezone

from apps.background.leases import Holder
from apps.background.models import Queue, Task
from apps.background.tasks import Job, claimable
from apps.connections.connection_test import test_now
from apps.connections.lifecycle import save_connection
from apps.connections.settings import Settings
from apps.llm import retries, slots
from apps.llm.models import Waiting
from apps.llm.server import SERVER_ID
from apps.runs.engine import slice as slices
from apps.runs.engine.work import work_in_this_process, work_on
from apps.runs.lifecycle import start_run
from apps.runs.models import Run
from apps.testsets.cases import CaseData
from apps.testsets.sets import create_set
from tests.support.bots import ANSWER
from tests.support.provider import Says, StandIn, busy, judge
from tests.support.runs import asked, bot, connected, finished_run, outcomes, questions
from tests.support.scoring import customer

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.sqlite_is_enough]

WINDOW = 0.3
PASS = judge("pass", quote=ANSWER)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE_SECONDS", 0.005)
    monkeypatch.setattr(retries, "BRIEF_PAUSE_SECONDS", 0.02)


@pytest.fixture
def provider(serve, settings):
    settings.AUDITOR_MODEL_CONCURRENCY = 1
    return StandIn(serve).as_server_default(settings)


@pytest.fixture
def platform_model(actor, project, provider):
    settings = Settings(type="platform", authorised=True, per_minute=0)
    connection = test_now(save_connection(actor, project, settings, test=False))
    Task.objects.all().delete()  # the drafting of first questions would use the provider's script
    return connection


class RateLimit:
    """Answers `most` calls, then turns all away for a window."""

    def __init__(self, step, most, names_the_wait=True):
        self._step, self._most, self._names_the_wait = step, most, names_the_wait
        self._answered, self._closed_until, self._lock = 0, 0.0, threading.Lock()
        self.too_early = 0

    def __call__(self, call):
        with self._lock:
            if time.monotonic() < self._closed_until:
                self.too_early += 1
            elif self._answered == self._most:
                self._answered, self._closed_until = 0, time.monotonic() + WINDOW
            else:
                self._answered += 1
                return self._step
            return busy(429, WINDOW if self._names_the_wait else None)


@pytest.mark.parametrize("names_the_wait", [True, False])
def test_a_command_waits_the_limit_out(actor, project, serve, provider, names_the_wait, caplog):
    provider.script(limit := RateLimit(PASS, 3, names_the_wait))
    run = finished_run(
        actor, connected(actor, project, serve(bot())), questions(actor, project, 8, "relevant")
    )
    assert outcomes(run) == ["passed"] * 8
    assert not (names_the_wait and limit.too_early) and "provider is busy" in caplog.text


def test_a_wait_that_is_too_long_is_named_and_no_more_calls_are_made(actor, project, serve, provider):
    provider.script(busy(429, 3600))
    run = finished_run(
        actor, connected(actor, project, serve(bot())), questions(actor, project, 4, "relevant")
    )
    assert (outcomes(run), len(provider.calls)) == (["undecided"] * 4, 1)
    assert "a wait of 3,600 seconds" in run.attempts.last().reason


def test_a_run_can_be_cancelled_while_it_waits(actor, project, serve, provider):
    def cancel_once_it_waits():
        if provider.calls:
            Run.objects.update(cancel_requested=True)

    provider.script(busy(429, 290))
    connection, testset = connected(actor, project, serve(bot())), questions(actor, project, 2, "relevant")
    run = start_run(actor, project, [connection], [testset], in_command=True)
    work_in_this_process(run, allow_internal=False, on_tick=cancel_once_it_waits)
    assert (run.status, len(provider.calls)) == ("cancelled", 1)


def test_a_run_holds_its_calls_for_a_wait_that_other_work_was_given(actor, project, serve, provider):
    task = Task.objects.create(kind="run", subject=uuid4(), queue=Queue.LONG)
    later = timezone.now() + timedelta(hours=1)
    Waiting.objects.create(subject=task.subject, task=task, provider_id=SERVER_ID, next_try_at=later)
    run = finished_run(
        actor, connected(actor, project, serve(bot())), questions(actor, project, 1, "relevant")
    )
    assert (outcomes(run), provider.calls) == (["undecided"], [])


def test_a_worker_keeps_a_conversation_through_the_wait(actor, project, serve, provider, work):
    provider.script(RateLimit(customer("One", "Two", "Three", judge=PASS), 3))
    connection = connected(actor, project, server := serve(bot()), body={"message": "Hi", "history": []})
    case = CaseData(["Send boots back"], setup={"criteria": ["Explains returns"]})
    run = start_run(
        actor, project, [connection], [create_set(actor, project, "Talk", [case], kind="conversation")]
    )
    work()
    assert (outcomes(run), asked(server)) == (["passed"], ["One", "Two", "Three"])


def test_a_platform_model_shares_the_wait_with_its_judge(actor, project, provider, platform_model):
    provider.script(limit := RateLimit(lambda call: PASS if call.schema else ANSWER, 3, True))
    testset = questions(actor, project, 4, "relevant", retries=0)
    assert (outcomes(finished_run(actor, platform_model, testset)), limit.too_early) == (["passed"] * 4, 0)


def test_the_wait_is_no_part_of_a_platform_models_latency(actor, project, provider, platform_model):
    provider.script(busy(429, 1), ANSWER)
    attempt = finished_run(
        actor, platform_model, questions(actor, project, 1, "contains:free")
    ).attempts.get()
    assert attempt.outcome == "passed" and max(attempt.latency_ms, attempt.calls[0]["ms"]) < 1000


def test_a_worker_waits_in_line_for_a_platform_model(actor, project, provider, platform_model, work):
    provider.script(busy(), ANSWER)
    run = start_run(actor, project, [platform_model], [questions(actor, project, 2, "contains:free")])
    work()
    assert (outcomes(run), Waiting.objects.get().subject) == (["not_run"] * 2, run.pk)
    Task.objects.update(due_at=run.created_at)
    work()
    assert outcomes(run) == ["passed"] * 2


def test_a_platform_model_is_not_blamed_for_our_token_limit(actor, project, provider, platform_model):
    provider.script(*(Says(text, stop="cut_short", tokens=(9, 16_000)) for text in ("", "Returns are")))
    run = finished_run(actor, platform_model, questions(actor, project, 2, "contains:free"))
    assert outcomes(run) == ["error"] * 2
    assert all("Auditor's limit of 16,000 tokens" in attempt.error for attempt in run.attempts.all())


def test_a_small_run_goes_before_a_large_one_until_that_has_waited_long(actor, project, serve):
    link = connected(actor, project, serve(bot()))
    large, small = (
        start_run(actor, project, [link], [questions(actor, project, size, name=str(size))])
        for size in (60, 2)
    )
    assert claimable(Queue.LONG).first().subject == small.pk
    Task.objects.filter(subject=large.pk).update(due_at=timezone.now() - timedelta(minutes=5))
    assert claimable(Queue.LONG).first().subject == large.pk


def test_runs_that_share_a_judge_use_it_at_the_same_time(actor, project, serve, provider, settings):
    settings.AUDITOR_MODEL_CONCURRENCY, both_in = 2, threading.Barrier(2, timeout=30)
    provider.script(lambda call: (both_in.wait(), PASS)[1])
    testset = questions(actor, project, 1, "relevant")
    links = [connected(actor, project, serve(bot()), name=name) for name in "AB"]

    def verdict(link):
        with closing(connections["default"]):
            return finished_run(actor, link, testset).verdict

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(verdict, links)) == ["passed"] * 2


def test_a_slice_that_closes_leaves_waiting_replies_to_the_next(
    actor, project, serve, provider, settings, monkeypatch
):
    def close_the_slice():
        if provider.calls:
            monkeypatch.setattr(slices, "LONGEST_SECONDS", 0)
            ticks.append(1)
        if len(ticks) == 2:
            closed.set()

    closed, ticks = threading.Event(), []
    provider.script(lambda call: closed.wait(30) and PASS)
    settings.AUDITOR_MODEL_CONCURRENCY = 4
    monkeypatch.setattr(slots, "divide", lambda *_: [1])  # as if other runs had the rest
    link, testset = connected(actor, project, serve(bot())), questions(actor, project, 4, "relevant")
    run = start_run(actor, project, [link], [testset], in_command=True)
    with Holder() as holder:
        assert work_on(Job(run.pk, holder), on_tick=close_the_slice)
    assert len(provider.calls) == 1 and sorted(outcomes(run)) == ["not_run"] * 3 + ["passed"]
