"""Python chatbots and checks: what they can do, and that only a suite file can run them."""

import json
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from django.urls import reverse

from apps.auditlog.log import COMMAND
from apps.connections.lifecycle import request_test
from apps.judging.types import Check
from apps.runs import reruns
from apps.runs.lifecycle import start_run
from apps.runs.models import Run
from apps.runs.plans import CannotStart
from apps.suites.variables import CALLERS_VARIABLES
from apps.testsets.cases import CaseData
from apps.testsets.sets import create_set
from tests.support.bots import KEY
from tests.support.installation import Installation, wait_for
from tests.support.runs import bot, connected
from tests.support.suites import outcomes

BOT = """
    import asyncio, os, subprocess, sys
    from apps.shop import POLICY

    async def answer(question, earlier, variables):
        print("::error::", os.environ["SHOP_TOKEN"], sys.stdin.read())
        if question == "hang":
            child = subprocess.Popen(["sleep", "60"])
            open("pids", "w").write(f"{os.getpid()} {child.pid}")
            while True: pass
        if question == "exit": sys.exit(3)
        if question == "crash": os._exit(4)
        if question == "raise": raise KeyError(os.environ["SHOP_TOKEN"])
        if question == "nothing": return None
        calls = [{"function": {"name": "refund", "arguments": '{"order": "A1"}'}}]
        text = f"{POLICY} {len(earlier)} {variables} {os.environ['DJANGO_SETTINGS_MODULE']}"
        return {"text": text, "contexts": [POLICY], "tool_calls": calls, "usage": {"input_tokens": 5}}
"""
CHECKS = """
    import os, time

    def by_question(turn):
        if turn.question == "hang": time.sleep(60)
        if turn.question == "crash": os._exit(0)
        assert turn.question != "raise"
        return {"yes": True, "no": (False, "Too kind."), "score": 0.9, "text": "no"}.get(turn.question)

    def reads_all(turn):
        call = turn.tool_calls[0]
        seen = call.name, call["arguments"], turn.contexts, turn.variables
        return seen == ("refund", {"order": "A1"}, ["Free."], {"tier": "gold"})
"""
MARKING = """
    open(__file__ + ".ran", "w").close()
    def answer(question): return {"A": "Returns are free.", "B": "That costs extra."}[question]
    def check(turn): return "free" in turn.text
"""


def suite_of(function, cases, checks, **more):
    chatbots = {"local": {"python": function}}
    return {
        "project": "Shop",
        "judge": "rules",
        "chatbots": chatbots,
        "sets": [{"cases": cases, "checks": checks}],
        **more,
    }


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_a_chatbot_may_print_hang_exit_and_have_its_own_apps(run_suite, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    monkeypatch.setenv(CALLERS_VARIABLES, json.dumps({"DJANGO_SETTINGS_MODULE": "shop.settings"}))
    last = {"question": ["Hi", "Returns?"], "variables": {"tier": "gold"}}
    cases = ["hang", "exit", "crash", "raise", "nothing", last]
    suite = suite_of("bot.py:answer", cases, ["python:checks.py:reads_all"], python={"timeout_seconds": 1})
    done = run_suite(suite, files={"bot.py": BOT, "checks.py": CHECKS, "apps/shop.py": "POLICY = 'Free.'"})
    assert outcomes(done) == ["error"] * 5 + ["passed"] and done.returncode == 3
    *failed, answered = done.report["attempts"]
    assert [attempt["error"] for attempt in failed] == [
        "timed out: It was stopped after 1 seconds.",
        "exception: SystemExit: 3 (bot.py, line 11)",
        "exception: Its process ended with status 4.",
        "exception: KeyError: '••••' (bot.py, line 13)",
        "broken reply: The function returned None.",
    ]
    assert answered["reply"]["text"] == "Free. 2 {'tier': 'gold'} shop.settings"
    assert answered["reply"]["usage"]["input_tokens"] == 5
    assert "bot.py: ::error:: ••••" in done.stderr and KEY not in done.stdout + done.stderr
    wait_for(lambda: all(has_ended(int(pid)) for pid in Path("pids").read_text().split()))


def test_the_code_sets_up_its_own_django_from_the_callers_variables(tmp_path):
    files = {
        "apps/__init__.py": "",
        "apps/shop/__init__.py": "",
        "apps/shop/settings.py": "INSTALLED_APPS = ['apps.shop']",
        "apps/shop/bot.py": "import django, os\nfrom django.apps import apps\n"
        "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'apps.shop.settings')\ndjango.setup()\n"
        "def answer(question): return f\"{list(apps.app_configs)} at {os.environ['DATABASE_URL']}\"",
        "auditor.yaml": json.dumps(
            suite_of("apps/shop/bot.py:answer", ["A"], ["equals:['shop'] at sqlite:///own.db"])
        ),
    }
    with Installation(tmp_path) as installation:
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        installation.environment.pop("DJANGO_SETTINGS_MODULE", None)
        done = installation.run("run", DATABASE_URL="sqlite:///own.db")
    assert done.returncode == 0 and not (tmp_path / "own.db").exists(), done.stdout + done.stderr


def test_a_check_decides_only_with_a_clear_verdict(run_suite):
    cases = ["hang", "crash", "raise", "forgot", "score", "text", "no", "yes"]
    suite = suite_of(
        "queue.py:answer", cases, ["python:checks.py:by_question"], python={"timeout_seconds": 1}
    )
    done = run_suite(
        suite, files={"queue.py": "def answer(question): return 'Returns are free.'", "checks.py": CHECKS}
    )
    assert outcomes(done) == ["undecided"] * 6 + ["failed", "passed"]
    reasons = [attempt["grades"][0]["reason"] for attempt in done.report["attempts"]]
    assert "AssertionError (checks.py, line 7)" in reasons[2] and reasons[6] == "Too kind."


def test_code_that_cannot_be_called_is_bad_input(run_suite):
    suite = suite_of("code.py:anser", ["A"], ["python:broken.py:check", "python:code.py:two"])
    done = run_suite(
        suite, files={"code.py": "answer = two = lambda a, b: a", "broken.py": "\n\nimport not_installed"}
    )
    assert done.returncode == 2 and not Run.objects.exists()
    for said in ("Did you mean “answer”?", "'not_installed' (broken.py, line 3)", "“two” must take (turn)"):
        assert said in done.stderr


def test_nothing_but_a_suite_runs_the_code(
    run_suite, auditor, actor, project, as_owner, serve, work, tmp_path
):
    code, ran = tmp_path / "marking.py", tmp_path / "marking.py.ran"
    done = run_suite(
        suite_of(f"{code}:answer", ["A", "B", "C"], [f"python:{code}:check"]), files={code.name: MARKING}
    )
    assert outcomes(done) == ["passed", "failed", "error"] and ran.exists()
    ran.unlink()

    assert not (project.connections.exists() or project.testsets.exists())  # so a schedule has nothing to run

    run = Run.objects.get()
    page = as_owner.get(run.get_absolute_url()).text
    assert "Regrade" in page and "again <" not in page
    for again in (reruns.resume_run, reruns.retry_errors, reruns.ask_changed_again, reruns.ask_failed_again):
        with pytest.raises(CannotStart, match="came from a suite file"):
            again(actor, run)
    assert auditor("ask_failed", run.pk).returncode == auditor("resume", run.pk).returncode == 2
    regrade = reruns.regrade(actor, run)

    # Even rows that name the code, as a killed command or a restored backup might leave, cannot start it.
    stored = project.connections.create(name="left", type="python", url="", status="connected")
    checks = [Check("python", f"{code}:check")]
    testset = create_set(COMMAND, project, "Left", [CaseData(["A"])], checks=checks)
    queued = start_run(actor, project, [stored, connected(actor, project, serve(bot()))], [testset])
    work()
    request_test(actor, stored)
    work()
    assert list(regrade.attempts.values_list("outcome", flat=True)) == ["undecided", "undecided", "error"]
    assert list(queued.attempts.values_list("outcome", flat=True)) == ["not_run", "undecided"]
    assert "only from a suite file" in as_owner.get(stored.get_absolute_url()).text
    assert as_owner.get(reverse("edit-connection", args=[project.pk, stored.pk])).status_code == 200
    assert not ran.exists()


def test_an_error_or_a_printed_line_shows_no_password(run_suite, monkeypatch):
    variables = {
        "SHOP_DB": "postgres://shop:p%40ssword@db/shop",
        "SHOP_QUEUE": "redis://:opensesame@queue",
        "SHOP_KEY": "only-letters-in-it",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    code = "import os\ndef answer(name): print(said := 'Using ' + os.environ[name]); raise OSError(said)"
    done = run_suite(suite_of("bot.py:answer", list(variables), ["contains:x"]), files={"bot.py": code})

    assert done.stderr.count("bot.py: Using") >= 3
    assert ["OSError: Using" in attempt["error"] for attempt in done.report["attempts"]] == [True] * 3
    shown = done.stdout + done.stderr + json.dumps(done.report)
    assert not [hidden for hidden in ("ssword", "opensesame", "letters") if hidden in shown]


def test_a_missing_baseline_names_its_fix(run_suite):
    suite = suite_of("bot.py:answer", [{"question": "A"}], ["contains:free"])
    done = run_suite(suite, "--baseline", "main.json", files={"bot.py": MARKING})
    assert done.returncode == 2 and "on your main branch first" in done.stderr


def test_a_check_that_was_left_out_stands_beside_the_verdict(run_suite):
    suite = suite_of("bot.py:answer", [{"question": "A"}], ["correct", "contains:free"])
    done = run_suite(suite, "--markdown", "report.md", files={"bot.py": MARKING})
    for text in (done.stdout, Path("report.md").read_text("utf-8")):
        assert text.count("“Correct” was left out") == 1
        assert text.index("“Correct” was left out") < text.index("At least 90%")
