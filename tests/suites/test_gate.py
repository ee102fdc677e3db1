"""`auditor gate` and the page's curl snippet, against a real server with its workers."""

import json
import os
import subprocess
from uuid import uuid4
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command

from apps.automation.snippets import snippets
from apps.runs.overrides import override_verdict
from apps.suites.gate import summary
from tests.support.bots import curl
from tests.support.installation import Installation, http, wait_for
from tests.support.runs import bot, connected, finished_run, questions, report
from tests.support.servers import Answer, Server
from tests.support.smtp import Smtp

BOT_NAME = 'Kim\'s $HOME "bot"'


class Team:
    def __init__(self, folder, site, chatbot, smtp):
        self.site, self.smtp, self.answer = site, smtp, "Returns are free."
        chatbot.handler = bot(lambda question: self.answer)
        (folder / "bot.curl").write_text(curl(f"{chatbot.url}/chat"))
        (folder / "questions.csv").write_text("question\nAre returns free?\n")
        shop = ("--project", "Shop")
        commands = [
            ("createsuperuser", "--noinput", "--username=kim", "--email=kim@example.com"),
            ("connect", "--curl", "bot.curl", "--authorised", "--name", BOT_NAME, "--per-minute", "0", *shop),
            ("import_tests", "questions.csv", "--check", "contains:free", *shop),
            ("create_token", "--user", "kim", *shop),
        ]
        printed = site.do_all(*commands)
        self.project, self.token = json.loads(printed[printed.rindex("{") :]).values()
        site.serve("--no-demo")


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder, chatbot, smtp = tmp_path_factory.mktemp("team"), Server(None), Smtp()
    with Installation(
        folder, AUDITOR_ALLOWED_TARGETS=f"127.0.0.1:{chatbot.port}", EMAIL_URL=smtp.url
    ) as site:
        yield Team(folder, site, chatbot, smtp)
    chatbot.stop()
    smtp.stop()
    assert "Traceback" not in site.log, site.log


@pytest.fixture
def gate(team, monkeypatch, capsys):
    """The command in this process, which is quicker. Returns its exit status and messages."""
    team.answer = "Returns are free."
    monkeypatch.setenv("AUDITOR_TOKEN", team.token)

    def run(*arguments, url=team.site.url, project=team.project):
        with pytest.raises((SystemExit, CommandError)) as ended:
            call_command("gate", "--url", url, "--project", str(project), *map(str, arguments))
        if isinstance(ended.value, CommandError):
            return ended.value.returncode, str(ended.value)
        return ended.value.code, capsys.readouterr().err

    return run


def test_it_needs_no_installation_and_writes_the_reports(team, tmp_path):
    team.answer = "No."
    pipeline = Installation(tmp_path, AUDITOR_URL=team.site.url, DATABASE_URL="mysql://theirs/shop")
    reports = ("--junit", "out.xml", "--markdown", "out.md", "--json", "-")
    done = pipeline.run(
        "gate", "--project", team.project, "--commit=9f2c1ab", *reports, AUDITOR_TOKEN=team.token
    )
    assert done.returncode == 1, done.stderr
    assert "Not passed. Attempts: 1 failed." in done.stderr and team.token not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.md", "out.xml"]
    assert len(ElementTree.parse(tmp_path / "out.xml").findall(".//failure")) >= 1
    assert "9f2c1ab" in (tmp_path / "out.md").read_text()
    assert json.loads(done.stdout)["attempts"][0]["outcome"] == "failed"
    [mail] = wait_for(lambda: [m for m in team.smtp.messages if "9f2c1ab" in m.get_content()])
    assert mail.recipients == ["kim@example.com"] and team.site.url in mail.get_content()


def test_its_exit_status_tells_the_outcomes_apart(team, gate, monkeypatch):
    assert gate()[0] == 0
    team.answer = ""
    status, said = gate()
    assert status == 3 and "First cause of “No reply”" in said
    assert gate("--set", "Other") == (2, "The project has no test set “Other”. It has: questions.")
    assert gate(project=uuid4())[0] == gate("--junit", "/no/such/folder.xml")[0] == 2
    monkeypatch.setenv("AUDITOR_TOKEN", "wrong")
    status, said = gate()
    assert status == 2 and "valid token" in said


@pytest.mark.django_db(transaction=True)
def test_what_changes_the_meaning_of_the_verdict_stands_beside_it(actor, project, serve):
    testset = questions(actor, project, 1, "contains:free", "correct", "grounded")
    run = finished_run(actor, connected(actor, project, serve(bot())), testset, warnings=["A row was lost."])
    project.runs.update(judge_problems={"en": "The model is missing."})
    run.refresh_from_db()
    override_verdict(actor, run, "not_passed", "It is out of date.")

    beside = "\n".join(summary(report(run))).partition("\n- ")[0]
    assert beside.startswith("Not passed.") and beside.count("” was left out for 1 attempt") == 2
    for said in (
        "“Correct”",
        "A row was lost.",
        "model is missing",
        "owner set this verdict: It is out of date.",
    ):
        assert said in beside


def proxy_to(team, serve, fault):
    """`fault(number)` may give an answer that replaces the server's."""

    def forward(request):
        url = team.site.url + request.path
        status, text = http(url, request.method, dict(request.headers), request.body or None)
        return fault(len(proxy.requests)) or Answer(text, status)

    proxy = serve(forward, allowed=False)
    return proxy


def test_it_rides_out_lost_answers_and_a_rate_limit_with_one_run(team, gate, serve):
    faults = {1: Answer("Bad gateway", 502), 2: Answer({"detail": "Slow down."}, 429, {"Retry-After": "1"})}
    proxy = proxy_to(team, serve, faults.get)
    status, said = gate(url=proxy.url)
    assert status == 0 and "answered 502" in said and "Slow down." in said
    first, second, third = (r.headers["Idempotency-Key"] for r in proxy.requests if r.method == "POST")
    assert first == second == third


def test_no_verdict_in_time_and_a_page_that_is_no_auditor_never_pass(team, gate, serve):
    proxy = proxy_to(team, serve, lambda number: number > 1 and Answer(status=503))
    status, said = gate("--timeout", 3, url=proxy.url)
    assert status == 3 and "No verdict" in said
    status, said = gate(url=serve(lambda request: "<h1>Sign in</h1>").url)
    assert status == 2 and "did not come from Auditor" in said


def run_snippet(team, url):
    command = ["sh", "-c", snippets(url, team.project, [BOT_NAME])["curl"]]
    environment = {"PATH": os.environ["PATH"], "AUDITOR_TOKEN": team.token}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("answer", "status"), [("Returns are free.", 0), ("No.", 22)])
def test_the_curl_snippet_fails_unless_the_run_passed(team, answer, status):
    team.answer = answer
    done = run_snippet(team, team.site.url)
    assert done.returncode == status, done.stdout
    assert ("Not passed." if status else "Passed.") in done.stdout


def test_the_curl_snippet_takes_no_redirect_for_a_pass(team, serve):
    sign_in = serve(lambda request: Answer(status=302, headers={"Location": "/sign-in"}))
    assert run_snippet(team, sign_in.url).returncode != 0
    assert len(sign_in.requests) == 1


@pytest.mark.parametrize("title", ["curl", "GitHub Actions", "GitLab CI"])
def test_no_snippet_needs_curl_7_84_to_wait_for_the_verdict(title):
    snippet = snippets("https://auditor.example.com", "id", [])[title]
    assert "--fail-with-body" not in snippet and 'test "$code" = 200' in snippet
