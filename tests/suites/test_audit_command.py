"""`auditor audit`. It gets a process of its own where the environment, start-up or signals matter."""

import json
import signal
import threading

import pytest

from tests.support.bots import ANSWER, KEY, curl
from tests.support.installation import Installation, wait_for
from tests.support.provider import StandIn, judge
from tests.support.runs import asked, bot
from tests.support.servers import Answer

QUESTIONS = "question,tags\nHow do returns work?,returns\nDone ✅ 完成,other\n"


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("audit")) as installation:
        yield installation


@pytest.fixture
def arguments(tmp_path):
    def arguments(server, *more, key=KEY):
        (tmp_path / "bot.curl").write_text(curl(f"{server.url}/chat", key=key))
        (tmp_path / "questions.csv").write_text(QUESTIONS, encoding="utf-8")
        files = ["--curl", tmp_path / "bot.curl", "--tests", tmp_path / "questions.csv"]
        return ["audit", *files, "--authorised", "--allow-internal", "--per-minute", 0, *more]

    return arguments


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [(f"{ANSWER} {KEY}", 0, "Passed."), ("No.", 1, "Not passed."), (Answer("", 400), 3, "Inconclusive.")],
)
def test_the_exit_status_is_the_verdict(auditor, arguments, serve, tmp_path, answer, status, said):
    report = tmp_path / "report.json"
    done = auditor(*arguments(serve(bot(lambda _: answer)), "--check", "contains:free", "--json", report))

    assert done.returncode == status and said in done.stdout, done.stderr
    assert KEY not in done.stdout + done.stderr + report.read_text("utf-8")


def test_the_environments_provider_judges_in_any_locale_and_no_file_holds_the_key(
    installation, arguments, serve, tmp_path
):
    report = tmp_path / "report.json"
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    replies = {
        "How do returns work?": f"{ANSWER} {KEY}",
        "Done ✅ 完成": "No.",
    }  # the summary lists a failure
    provider = StandIn(serve, judge("pass", quote="30 days"), protocol="anthropic")
    options = arguments(serve(bot(replies.get)), "--json", report, "--key-env", "BOT_KEY", key="$BOT_KEY")
    checks = ["--check", "relevant", "--check", "contains:free"]
    done = installation.run(*options, *checks, BOT_KEY=KEY, **provider.environment, **ascii_locale)

    assert done.returncode == 1 and "Q: Done" in done.stdout and provider.calls, done.stderr
    passed, failed = json.loads(report.read_bytes())["attempts"]
    assert (passed["outcome"], failed["question"]) == ("passed", "Done ✅ 完成")
    files = b"".join(path.read_bytes() for path in [report, *installation.data.iterdir()])
    assert KEY.encode() not in files and KEY not in done.stdout + done.stderr


# Each would slow every audit's start. Import such a module inside the function that needs it.
NOT_NEEDED_BY_A_PLAIN_AUDIT = {
    *("a2a", "httpx2", "jsonschema", "mcp", "ninja", "openai", "openpyxl", "playwright", "pydantic", "pypdf"),
    *("apps.connections.fill_in.workflow", "apps.connections.views", "apps.reports.exports"),
    *("apps.runs.remembered.grading", "apps.testsets.documents.readers", "django_q.tasks"),
    *("apps.chatbots.http.direct_line", "apps.chatbots.mcp.conversation", "apps.chatlogs.readers"),
    *("apps.connections.memory_check", "apps.formats.websocket.handshake", "apps.formats.websocket.sample"),
    *("apps.judging.attacks.canary", "apps.judging.attacks.declining", "apps.judging.leaks"),
    *("apps.judging.personal_data", "apps.judging.statements", "apps.judging.text.language"),
    *("apps.projects.components", "apps.reports.bundle", "apps.runs.remembered.imports"),
    *("apps.traces.contents", "apps.traces.switch", "apps.traces.tree"),
}


def test_an_audit_that_needs_no_judge_loads_no_model_and_no_other_slow_module(installation, arguments, serve):
    done = installation.run(*arguments(serve(bot()), "--check", "contains:free"), PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "httpx" in loaded
    assert not loaded & {"anthropic", "apps.judging.local.judge", "numpy", "onnxruntime", "torch"}
    assert not loaded & NOT_NEEDED_BY_A_PLAIN_AUDIT


def test_a_run_is_graded_against_exactly_the_given_documents(auditor, arguments, serve, tmp_path):
    options = arguments(serve(bot()), "--check=grounded", "--judge=rules", "--project=Files", "--json=-")
    (tmp_path / "other").mkdir()
    terms, namesake = tmp_path / "terms.md", tmp_path / "other" / "terms.md"
    terms.write_text(f"# Returns\n{ANSWER}")
    namesake.write_text("Delivery costs $5.")

    done = auditor(*options, "--document", namesake, "--document", terms)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert json.loads(done.stdout)["attempts"][0]["grades"][0]["passage"]["source"] == f"{terms}, Returns"

    terms.write_text("# Returns\nReturns cost $9.")
    assert auditor(*options, "--document", terms).returncode == 3

    done = auditor(*options)
    assert not json.loads(done.stdout)["attempts"][0]["grades"]
    assert done.stderr.index("There is no document for the check") < done.stderr.index("Connected to")


def test_a_bad_document_stops_the_audit_before_anything_is_sent(auditor, arguments, serve, tmp_path):
    (tmp_path / "terms.pdf").write_text("Hello")
    server = serve(bot())
    done = auditor(*arguments(server, "--document", tmp_path / "terms.pdf"))
    assert done.returncode == 2 and "terms.pdf: It is damaged" in done.stderr and not server.requests


def test_the_summary_is_coloured_on_request(auditor, arguments, serve, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    options = arguments(serve(bot(lambda _: "[bold]No. :smile:")), "--check", "contains:free")
    done = auditor(*options)
    assert "\x1b[1;31mNot passed." in done.stdout and "A: [bold]No. :smile:" in done.stdout


def test_the_servers_provider_judges_unless_another_judge_is_chosen(auditor, arguments, serve, settings):
    provider, server = (
        StandIn(serve, judge("pass", quote="30 days")).as_server_default(settings),
        serve(bot()),
    )
    done = auditor(*arguments(server, "--json", "-", "--judge", "rules"))
    assert json.loads(done.stdout)["attempts"][0]["grades"][0]["judge"] == "rules" and not provider.calls
    done = auditor(*arguments(server, "--json", "-", "--trials", 2))
    assert json.loads(done.stdout)["counts"]["passed"] == len(provider.calls) == 4, done.stderr
    again = auditor("resume", 2)
    assert again.returncode == 2 and "has finished" in again.stderr

    done = auditor(*arguments(server, "--judge", "local"))
    assert done.returncode == 2 and "AUDITOR_LOCAL_MODEL" in done.stderr


def test_bad_input_exits_2_with_its_cause(auditor, arguments, serve):
    server = serve(lambda _: Answer({"error": "no"}, 401), allowed=False)
    usual = arguments(server)
    for options, cause in [
        ([word for word in usual if word != "--authorised"], "--authorised"),
        ([word for word in usual if word != "--allow-internal"], "refused address"),
        ([*usual, "--tests", "missing.csv"], "Cannot read missing.csv"),
        ([*usual, "--json", "no/such/folder.json"], "Cannot write"),
        ([*usual, "--json", "-", "--markdown", "-"], "a path of its own"),
        (usual, "http 401"),
    ]:
        done = auditor(*options)
        assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr, done.stderr
    assert len(server.requests) == 1


def test_an_interrupted_audit_still_writes_its_report(installation, arguments, serve, tmp_path):
    release = threading.Event()
    server = serve(bot(lambda _: release.wait(60) and ANSWER))
    process = installation.start(*arguments(server, "--json", tmp_path / "report.json"))
    wait_for(lambda: asked(server))
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 3
    release.set()
    assert json.loads((tmp_path / "report.json").read_bytes())["status"] == "cancelled"
    run = json.loads((tmp_path / "report.json").read_bytes())["id"]
    assert f"auditor resume {run}" in installation.log
    files = ["--junit", tmp_path / "report.xml", "--html", tmp_path / "report.html", "--markdown", "-"]
    done = installation.run("resume", run, "--allow-internal", *files)
    assert done.returncode == 3 and done.stdout.startswith("## ? Inconclusive"), done.stderr
    assert "could not decide 2 attempts" in (tmp_path / "report.xml").read_text(encoding="utf-8")
    assert "Done ✅ 完成" in (tmp_path / "report.html").read_text(encoding="utf-8")
