"""The process that all runs share, with scripted decisions."""

import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from apps.judging.judge import Criterion
from apps.judging.local import judge as client
from apps.judging.local import launch
from apps.judging.local.judge import LocalJudge
from apps.judging.local.packs import DEFAULT_MODEL
from tests.judging.helpers import exchange, graded
from tests.support.installation import wait_for
from tests.support.processes import is_alive, judge_processes, kill


@pytest.fixture(autouse=True)
def setup_code(hub, tmp_path, monkeypatch):
    """Lines that the process runs first. Its own folder for models gives each test a process of its own."""
    lines = [
        "from tests.support import scripted_decisions",
        "sys.modules['apps.judging.local.decisions'] = scripted_decisions",
    ]
    command = launch.python_command
    monkeypatch.setattr(launch, "python_command", lambda code: command("; ".join([*lines, code])))
    for name, value in hub.environment(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    others = set(judge_processes(os.getpid()))
    yield lines
    kill(*set(judge_processes(os.getpid())) - others)
    launch.remove_socket(launch.socket_path(DEFAULT_MODEL))


@pytest.fixture
def new_judge():
    judges = []
    yield lambda: judges.append(LocalJudge()) or judges[-1]
    for judge in judges:
        asyncio.run(judge.aclose())


def decide(judge, reply):
    return judge.decide(exchange(reply), [Criterion("correct")])


def process_of(judge):
    (finding,) = asyncio.run(decide(judge, "hello"))
    return int(finding.reason.removesuffix(" hello"))


def test_runs_that_start_together_share_one_private_process_of_low_priority(new_judge, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-secret")
    monkeypatch.setenv("TMPDIR", str(tmp_path / ("long" * 40)))
    with ThreadPoolExecutor(6) as threads:
        (pid,) = set(threads.map(process_of, [new_judge() for _ in range(6)]))
    process = psutil.Process(pid)
    assert process.nice() == min(19, os.nice(0) + 10)
    assert not [name for name in process.environ() if name.startswith(("ANTHROPIC", "AUDITOR"))]
    assert launch.socket_path(DEFAULT_MODEL).parent.stat().st_mode & 0o777 == 0o700


def test_it_stays_for_an_idle_run_and_ends_after_the_last(new_judge, setup_code):
    setup_code.append("from apps.judging.local import server; server.LINGER_SECONDS = 0.2")
    pid = process_of(judge := new_judge())
    asyncio.run(asyncio.sleep(0.8))
    assert process_of(judge) == pid
    asyncio.run(judge.aclose())
    wait_for(lambda: not psutil.pid_exists(pid))
    assert not launch.socket_path(DEFAULT_MODEL).exists()


def test_the_next_slice_finds_it_unless_the_code_has_changed(new_judge, monkeypatch, tmp_path):
    code = tmp_path / "judging" / "local" / "launch.py"
    code.parent.mkdir(parents=True)
    code.write_text("old")
    monkeypatch.setattr(launch, "__file__", str(code))
    pid, old_socket = process_of(judge := new_judge()), launch.socket_path(DEFAULT_MODEL)
    asyncio.run(judge.aclose())
    assert process_of(new_judge()) == pid
    code.write_text("upgraded")
    assert process_of(new_judge()) != pid
    old_socket.unlink()


@pytest.mark.parametrize("stopped_by", [signal.SIGKILL, signal.SIGSTOP])
def test_a_process_that_is_killed_or_frozen_is_replaced(new_judge, monkeypatch, tmp_path, stopped_by):
    pid, flag = process_of(judge := new_judge()), tmp_path / "waiting"
    remove_socket, stopped = launch.remove_socket, asyncio.Event()

    def give_the_next_one_time(path):
        monkeypatch.setattr(client, "SILENT_SECONDS", 120)
        remove_socket(path)

    def stop_it(progress):
        """At a sign of life, so that a process which is only slow never meets the short limit."""
        if flag.exists() and not stopped.is_set():
            os.kill(pid, stopped_by)
            if stopped_by == signal.SIGSTOP:
                monkeypatch.setattr(client, "SILENT_SECONDS", 1)
                monkeypatch.setattr(launch, "remove_socket", give_the_next_one_time)
            flag.unlink()
            stopped.set()

    async def stop_it_in_a_decision():
        deciding = asyncio.create_task(decide(judge, f"wait {flag}"))
        await asyncio.wait_for(stopped.wait(), 90)
        await asyncio.to_thread(wait_for, flag.exists)
        flag.unlink()
        return await deciding

    monkeypatch.setattr(judge.status, "report", stop_it)
    (finding,) = asyncio.run(stop_it_in_a_decision())
    assert finding.reason.endswith(" wait") and finding.reason != f"{pid} wait" and not judge.status.problems


def test_a_process_that_keeps_dying_leaves_the_grades_to_the_rules(new_judge):
    judge = new_judge()
    for reply in ("die", "hello"):
        grade = graded("correct", reply, judge=judge, references=["Yes"])
        assert (grade.verdict, grade.judge) == ("undecided", "rules")
    assert "failed 3 times" in "".join(judge.status.problems.values())


def test_it_outlives_a_cancelled_an_endless_and_a_faulty_decision(new_judge, monkeypatch, tmp_path, caplog):
    judge, flag = new_judge(), tmp_path / "waiting"

    async def cancel():
        deciding = asyncio.create_task(decide(judge, f"wait {flag}"))
        await asyncio.to_thread(wait_for, flag.exists)
        deciding.cancel()
        await asyncio.wait([deciding])
        flag.unlink()

    asyncio.run(cancel())
    assert is_alive(pid := process_of(judge)), "The cancelled decision does not answer the next."

    monkeypatch.setattr(client, "DECISION_SECONDS", 0)
    (finding,) = asyncio.run(decide(judge, f"wait {tmp_path / 'for ever'}"))
    monkeypatch.setattr(client, "DECISION_SECONDS", 600)
    assert finding.verdict == "undecided" and process_of(judge) == pid

    (finding,) = asyncio.run(decide(judge, "raise sk-secret"))
    assert finding.verdict == "undecided" and "ValueError" in caplog.text and "sk-secret" not in caplog.text


def test_a_missing_pack_is_tried_once_a_run(new_judge, hub):
    judge = new_judge()
    assert asyncio.run(decide(judge, "load multilingual")) == [None]
    tried = len(hub.requests)
    assert asyncio.run(decide(judge, "load multilingual")) == [None]
    assert list(judge.status.problems) == ["multilingual"] and len(hub.requests) == tried > 0
    assert is_alive(process_of(judge))
    assert asyncio.run(decide(new_judge(), "load multilingual")) == [None]
    assert len(hub.requests) > tried
