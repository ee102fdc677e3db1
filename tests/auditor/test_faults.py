"""Nothing is lost: each test breaks real worker processes in the middle of a run."""

import os
import signal
import threading
import time
from collections import Counter

import psutil
import pytest
from django.db import connection

from apps.background.workers import any_alive
from apps.connections.lifecycle import request_test
from apps.runs.lifecycle import start_run
from apps.runs.models import Grade, Run
from tests.support.bots import ANSWER, curl
from tests.support.installation import Installation, wait_for
from tests.support.postgres import Postgres
from tests.support.processes import descendants, is_alive, kill, talking_to
from tests.support.provider import StandIn, judge
from tests.support.runs import asked, bot, connected, outcomes, questions, report
from tests.support.servers import Gauge

QUESTIONS, BEFORE, AT_ONCE = 12, 6, 2
SHORT_LEASES = {"AUDITOR_LEASE_SECONDS": "4", "AUDITOR_WORKERS": "2", "ALLOW_INTERNAL_TARGETS": "true"}


class HoldingBot:
    """Answers the first questions, and holds the others until it is released."""

    def __init__(self, serve):
        self.release = threading.Event()
        self.server = serve(bot(self.answer))

    def answer(self, question):
        if int(question.split()[1]) > BEFORE and not self.release.is_set():
            self.release.wait(120)
            return "A late answer, to a worker that has lost its turn."
        return ANSWER

    def wait_until_holding(self):
        wait_for(lambda: len(asked(self.server)) >= BEFORE + AT_ONCE)

    def assert_only_the_held_were_repeated(self):
        times = Counter(asked(self.server))
        assert [times[f"Question {number}"] for number in range(1, QUESTIONS + 1)] == [
            *[1] * BEFORE,
            *[2] * AT_ONCE,
            *[1] * (QUESTIONS - BEFORE - AT_ONCE),
        ]


@pytest.fixture
def workers(tmp_path, settings, transactional_db):
    """Real workers on this test's own database, whichever kind it is."""
    name = connection.settings_dict["NAME"]
    url = os.environ.get("TEST_DATABASE_URL", "sqlite:///").rpartition("/")[0] + f"/{name}"
    own = {"DATABASE_URL": url, "AUDITOR_DATA_DIR": str(settings.DATA_DIR)}
    with Installation(tmp_path, **SHORT_LEASES, **own) as installation:
        yield installation


@pytest.fixture
def chatbot(serve):
    yield (chatbot := HoldingBot(serve))
    chatbot.release.set()


@pytest.fixture
def start(actor, project, chatbot):
    link = connected(actor, project, chatbot.server, concurrency=AT_ONCE)
    testset = questions(actor, project, QUESTIONS, "contains:free")
    return lambda: start_run(actor, project, [link], [testset])


@pytest.fixture
def halfway(workers, chatbot, start):
    run, supervisor = start(), workers.start("worker")
    chatbot.wait_until_holding()
    wait_for(lambda: run.attempts.filter(outcome="passed").count() == BEFORE)
    return run, supervisor


def wait_for_verdict(run, seconds=90):
    """Polls one column, as a whole report ten times a second would keep a core busy."""
    wait_for(Run.objects.filter(pk=run.pk).exclude(verdict="").exists, seconds)
    return report(run)["verdict"]


def assert_it_finishes(run):
    assert wait_for_verdict(run) == "passed"
    assert run.counts["passed"] == Grade.objects.filter(attempt__run=run).count() == QUESTIONS


def test_a_busy_worker_is_killed(halfway, chatbot):
    run, supervisor = halfway
    kill(*talking_to(chatbot.server.port, descendants(supervisor.pid)))
    chatbot.release.set()
    assert_it_finishes(run)
    chatbot.assert_only_the_held_were_repeated()


@pytest.mark.postgres_is_enough
def test_a_killed_supervisor_leaves_no_orphans_and_idle_workers_are_replaced(
    halfway, chatbot, workers, start
):
    run, supervisor = halfway
    children = descendants(supervisor.pid)
    kill(supervisor.pid)
    wait_for(lambda: not any(map(is_alive, children)))
    chatbot.release.set()
    supervisor = workers.start("worker")
    assert_it_finishes(run)
    chatbot.assert_only_the_held_were_repeated()

    for cluster in psutil.Process(supervisor.pid).children():
        kill(*descendants(cluster.pid))
    assert_it_finishes(start())


def test_everything_is_killed_and_the_secret_key_changes(halfway, chatbot, workers, start):
    run, supervisor = halfway
    kill(supervisor.pid, *descendants(supervisor.pid))
    chatbot.release.set()
    queued = start()  # its wake-up is signed with the old key
    workers.start("worker", SECRET_KEY="another-secret-key")
    assert_it_finishes(run)
    assert_it_finishes(queued)


def test_a_frozen_worker_that_wakes_writes_nothing(halfway, chatbot, workers):
    run, supervisor = halfway
    [frozen] = talking_to(chatbot.server.port, descendants(supervisor.pid))
    os.kill(frozen, signal.SIGSTOP)
    chatbot.release.set()
    assert_it_finishes(run)
    before = report(run)
    if is_alive(frozen):  # the supervisor ends one that froze while it held SQLite's lock
        os.kill(frozen, signal.SIGCONT)
        wait_for(lambda: not talking_to(chatbot.server.port, [frozen]))
        wait_for(lambda: "taken over" in workers.log or "failed" in workers.log)
    assert report(run) == before


@pytest.mark.postgres_is_enough
def test_stopping_the_workers_keeps_the_run_and_pages_say_that_none_is_alive(
    halfway, chatbot, workers, as_owner
):
    run, supervisor = halfway
    assert "No worker is running" not in as_owner.get(run.get_absolute_url()).text
    supervisor.send_signal(signal.SIGTERM)
    assert supervisor.wait(30) == 0 and not any_alive()
    assert "No worker is running" in as_owner.get(run.get_absolute_url()).text
    chatbot.release.set()
    workers.start("worker")
    assert_it_finishes(run)


@pytest.mark.postgres_is_enough
def test_only_the_attempt_that_kills_its_worker_ends_as_an_error(workers, actor, project, serve):
    def answer(question):
        if question == "Question 2":
            kill(*talking_to(server.port, descendants(supervisor.pid)))
        time.sleep(0.3)  # so that its neighbours are in flight, and go down with it
        return ANSWER

    server = serve(bot(answer))
    run = start_run(
        actor, project, [connected(actor, project, server)], [questions(actor, project, 5, "contains:free")]
    )
    supervisor = workers.start("worker")
    wait_for_verdict(run, 150)
    assert outcomes(run) == ["passed", "error", "passed", "passed", "passed"]
    assert report(run)["attempts"][1]["error"].startswith("crash")


def test_several_workers_keep_the_limits_and_a_long_run_gives_way(workers, actor, project, serve, settings):
    asking, judging = Gauge(), Gauge()
    provider = StandIn(
        serve, lambda call: judging.hold(0.4) or judge("pass", quote="free")
    ).as_server_default(settings)
    link = connected(actor, project, serve(bot(lambda _: asking.hold(0.3) or ANSWER)), concurrency=3)
    other = connected(actor, project, serve(bot()), name="Other")
    long = start_run(actor, project, [link], [questions(actor, project, 300, "rubric:Polite")], trials=5)
    for _ in range(2):
        workers.start("worker", AUDITOR_WORKERS="1", AUDITOR_MODEL_CONCURRENCY="2", **provider.environment)
    wait_for(lambda: provider.calls)
    few = questions(actor, project, 4, "rubric:Polite", name="Few")
    short = [start_run(actor, project, [chosen], [few]) for chosen in (link, other)]
    request_test(actor, other)
    wait_for(lambda: project.connections.get(pk=other.pk).status == "connected")
    assert [wait_for_verdict(run, 150) for run in short] == ["passed", "passed"]
    long.refresh_from_db()
    assert long.is_active and (asking.most, judging.most) == (3, 2)


def test_the_database_restarts(tmp_path, chatbot):
    (tmp_path / "bot.curl").write_text(curl(chatbot.server.url))
    (tmp_path / "tests.csv").write_text(
        "\n".join(["question", *(f"Question {n + 1}" for n in range(QUESTIONS))])
    )
    with (
        Postgres() as postgres,
        Installation(
            tmp_path, DATABASE_URL=postgres.create_database("shop", "migrated"), **SHORT_LEASES
        ) as site,
    ):
        site.do_all(
            [
                "connect",
                "--curl=bot.curl",
                "--project=P",
                "--authorised",
                "--concurrency=2",
                "--per-minute=0",
            ],
            ["import_tests", "tests.csv", "--project=P", "--check=contains:free"],
            ["start_run", "--project=P"],
        )
        site.start("worker")
        chatbot.wait_until_holding()
        wait_for(lambda: postgres.ask("SELECT count(*) FROM runs_grade", "shop") == BEFORE)
        postgres.stop()
        wait_for(lambda: "failed" in site.log)
        postgres.start()
        chatbot.release.set()
        assert wait_for(lambda: postgres.ask("SELECT verdict FROM runs_run", "shop")) == "passed"
        assert postgres.ask("SELECT count(*) FROM runs_grade", "shop") == QUESTIONS
    chatbot.assert_only_the_held_were_repeated()
