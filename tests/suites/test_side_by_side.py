"""A command tests exactly what it was given, whatever happens beside it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import pytest
from django import db

from apps.connections.lifecycle import delete_connection, save_connection
from apps.connections.models import Connection
from apps.connections.settings import settings_of
from apps.judging.checks import parse_check
from apps.projects.commands import BadInput, get_or_create_project
from apps.projects.models import Project
from apps.projects.projects import remove_project
from apps.runs.remembered.jsonl import read_reviews
from apps.suites.audit import Audit, run_audit
from apps.suites.claims import claim_connections
from apps.suites.sets import QuestionSet
from apps.suites.targets import CurlTarget, TargetOptions
from apps.testsets.cases import CaseData
from tests.support.bots import KEY, curl

pytestmark = pytest.mark.django_db(transaction=True)

QUESTION = "How do returns work?"
OTHER_KEY = "other-key-0123456789"
FREE = QuestionSet("questions", [CaseData([QUESTION])], [parse_check("contains:free")])


def two_bots(request):
    is_bad = "bad" in f"{request.path} {request.json} {request.headers.get('X-Bot')}"
    return {"reply": "No." if is_bad else "Returns are free."}


def audit_of(url, *, body=None, headers=None, key=KEY, name="", questions=FREE, **more):
    lines = "".join(
        f" -H '{header}: {value}'"
        for header, value in ({"Authorization": f"Bearer {key}"} | (headers or {})).items()
    )
    command = f"curl '{url}'{lines} --json '{json.dumps({'message': 'Hi'} | (body or {}))}'"
    target = CurlTarget.parse(command, TargetOptions(authorised=True, name=name, per_minute=0))
    return Audit(targets=[target], sets=[questions], judge="rules", **more)


def in_thread(pool, function, *arguments):
    def work():
        try:
            return function(*arguments)
        finally:
            db.connections.close_all()

    return pool.submit(work)


def baseline_of(report):
    baseline = report.run.results.get().baseline
    return baseline and baseline.run


def before_asking(action):
    def watch(run):
        action()
        return nullcontext(lambda: None)

    return watch


@pytest.mark.parametrize("name", ["", "staging"])
def test_two_audits_at_once_each_ask_their_own_chatbot(serve, name):
    is_greeted, may_answer = threading.Event(), threading.Event()

    def slow(request):
        if "bad" in request.path:
            is_greeted.set()
            may_answer.wait(20)
        return two_bots(request)

    def say(message):
        if message.startswith(("Waiting for another command", "Calls, at most")):
            may_answer.set()

    server = serve(slow)
    with ThreadPoolExecutor() as pool:
        bad = in_thread(pool, run_audit, audit_of(f"{server.url}/bad", name=name))
        assert is_greeted.wait(20)
        good = run_audit(audit_of(f"{server.url}/good", name=name), say)
    assert (bad.result().verdict, good.verdict) == ("not_passed", "passed")
    assert sorted(r.path for r in server.requests if r.json["message"] == QUESTION) == ["/bad", "/good"]


@pytest.mark.parametrize(
    ("path", "other"),
    [
        ("/chat", {"path": "/bad"}),
        ("/chat?token=first-0123456789", {"path": "/chat?token=second-0123456789&bot=bad"}),
        ("/chat", {"body": {"bot_id": "bad"}}),
        ("/chat", {"headers": {"X-Bot": "bad"}}),
        ("/v1/chat-messages", {"key": OTHER_KEY}),
    ],
)
def test_chatbots_with_one_default_name_keep_their_own_connection(serve, project, path, other):
    def connect(audit):
        with claim_connections(project, False, lambda message: None) as claims:
            return audit.targets[0].connect(claims).name

    server, other = serve(lambda request: two_bots(request) | {"session_id": "s-1"}), dict(other)
    audits = [audit_of(server.url + path), audit_of(server.url + other.pop("path", path), **other)]
    host = server.url.removeprefix("http://")

    assert [*map(connect, audits * 2)] == [host, f"{host} (2)"] * 2 and Connection.objects.count() == 2


def test_chatbots_with_one_default_name_keep_their_own_history(serve):
    server = serve(lambda request: two_bots(request) | {"session_id": "s-1"})
    audits = [audit_of(f"{server.url}/chat"), audit_of(f"{server.url}/bad")]
    first, second, first_again, second_again = map(run_audit, audits * 2)

    assert [*map(baseline_of, (second, first_again, second_again))] == [None, first.run, second.run]


def test_a_new_key_new_tuning_or_a_new_address_under_a_given_name_keeps_the_baseline(serve):
    old, new, said = serve(two_bots), serve(two_bots), []
    first = run_audit(audit_of(old.url, body={"temperature": 1}, headers={"X-Request-Id": "1"}))
    changed = audit_of(old.url, body={"temperature": 0}, headers={"X-Request-Id": "2"}, key=OTHER_KEY)
    assert baseline_of(run_audit(changed, said.append)) == first.run
    assert any("key differs" in message for message in said)

    preview = run_audit(audit_of(old.url, name="preview"))
    assert baseline_of(run_audit(audit_of(f"{new.url}/v2", name="preview"))) == preview.run


def test_a_corrected_address_replaces_a_connection_that_never_worked(serve):
    server = serve(lambda request: two_bots(request) if request.path == "/chat" else {})
    with pytest.raises(BadInput, match="not answering"):
        run_audit(audit_of(f"{server.url}/typo"))
    assert run_audit(audit_of(f"{server.url}/chat")).verdict == "passed"
    assert Connection.objects.count() == 1


@pytest.mark.parametrize("moment", ["greeting", "Connected"])
@pytest.mark.parametrize("change", [{"method": "PUT"}, {"key": OTHER_KEY}, {"system_prompt": "Hi."}, None])
def test_an_edit_before_the_run_stops_the_audit(serve, actor, moment, change):
    def edit(now):
        if now.startswith(moment) and (connection := Connection.objects.first()):
            if change is None:
                return delete_connection(actor, connection)
            settings = replace(settings_of(connection), **change)
            row = save_connection(actor, connection.project, settings, connection, test=False)
            Connection.objects.filter(pk=row.pk).update(status="connected")  # as its own test would
        return None

    def answer(request):
        with ThreadPoolExecutor() as pool:
            in_thread(pool, edit, "greeting").result()
        return two_bots(request)

    server = serve(answer)
    with pytest.raises(BadInput, match="was changed or deleted"):
        run_audit(audit_of(server.url), edit)
    assert QUESTION not in [request.json["message"] for request in server.requests]


def test_a_run_keeps_its_key_questions_and_reviews(serve, actor):
    def reviews(verdict):
        line = {"question": QUESTION, "reply": "Returns are free.", "verdict": verdict}
        return read_reviews(json.dumps(line).encode())

    def interfere():
        run_audit(audit_of(f"{server.url}/other", reviews=reviews("pass")))
        replace(FREE, cases=[CaseData(["Other?"])]).save(Project.objects.get())
        own = Connection.objects.first()
        save_connection(actor, own.project, replace(settings_of(own), key=OTHER_KEY), own, test=False)

    server = serve(two_bots)
    report = run_audit(audit_of(server.url, reviews=reviews("fail")), watch=before_asking(interfere))
    last = server.requests[-1]
    assert report.verdict == "not_passed"
    assert (last.json["message"], last.headers["Authorization"]) == (QUESTION, f"Bearer {KEY}")


def test_a_file_of_the_same_name_cannot_come_between_saving_and_starting(serve):
    other, jobs = replace(FREE, cases=[CaseData(["Other?"])], checks=[]), []

    def say(message):
        if message.startswith("Reviews that apply"):
            jobs.append(in_thread(pool, other.save, Project.objects.get()))
            with pytest.raises(TimeoutError):
                jobs[0].result(0.3)

    with ThreadPoolExecutor() as pool:
        report = run_audit(audit_of(serve(two_bots).url, reviews=[]), say)
    assert jobs[0].result() and report.run.attempts.get().case.turns == [QUESTION]


def test_a_file_of_the_same_name_in_between_hides_no_regression(serve):
    replies = ["Returns are free."]
    server = serve(lambda _: {"reply": replies[-1]})
    run_audit(audit_of(server.url))
    replace(FREE, cases=[CaseData(["Other?"])]).save(Project.objects.get())
    replies.append("No.")
    assert run_audit(audit_of(server.url)).run.results.get().comparison["counts"]["newly_failing"] == 1


def test_a_project_that_is_deleted_during_the_run_is_exit_status_2(auditor, serve, actor, tmp_path):
    def answer(request):
        if request.json["message"] == QUESTION:
            with ThreadPoolExecutor() as pool:
                in_thread(pool, lambda: remove_project(actor, Project.objects.get())).result()
        return two_bots(request)

    (tmp_path / "bot.curl").write_text(curl(serve(answer).url))
    (tmp_path / "questions.csv").write_text(f"question\n{QUESTION}\n")
    files = ["--curl", tmp_path / "bot.curl", "--tests", tmp_path / "questions.csv"]
    done = auditor("audit", *files, "--authorised", "--check", "contains:free")
    assert done.returncode == 2 and "was deleted" in done.stderr


def test_first_commands_share_one_new_project():
    together = threading.Barrier(4)

    def create():
        together.wait()
        return get_or_create_project("New").pk

    with ThreadPoolExecutor(4) as pool:
        jobs = [in_thread(pool, create) for _ in range(4)]
    assert {job.result() for job in jobs} == {Project.objects.get().pk}
