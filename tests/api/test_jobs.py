import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from apps.auditlog.models import Event
from apps.projects.models import Role
from apps.projects.tokens import create_token
from tests.support.runs import bot, connected, questions


@pytest.fixture
def token(actor, project, owner):
    return create_token(actor, project, owner)


@pytest.fixture
def ci(token):
    return Client(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)


@pytest.fixture
def jobs(project):
    return f"/v1/projects/{project.pk}/jobs"


def start(ci, jobs, body=None):
    return ci.post(jobs, b"" if body is None else body, content_type="application/json")


def test_a_job_is_started_followed_and_read(ci, jobs, actor, project, serve, work, token):
    connected(actor, project, server := serve(bot()))
    questions(actor, project, 2, "contains:free")
    started = start(ci, jobs)
    job = started.json()
    assert (started.status_code, job["status"], job["verdict"], job["counts"]["not_run"]) == (
        202,
        "queued",
        None,
        2,
    )
    assert job["url"].endswith(project.runs.get().get_absolute_url()) and "attempts" not in job
    work()
    ended = ci.get(f"{jobs}/{job['id']}").json()
    assert (ended["status"], ended["verdict"]) == ("finished", "passed") and "attempts" not in ended
    assert len(json.loads(ci.get(f"{jobs}/{job['id']}/report").getvalue())["attempts"]) == 2
    assert Event.objects.get(action="run.started").via == "api"
    assert not any(token in f"{request.headers}{request.body}" for request in server.requests)


def test_a_job_that_cannot_start_says_why(ci, jobs, actor, project, serve):
    def refusal(body=None):
        response = start(ci, jobs, body)
        assert response.status_code == 409
        return response.json()["detail"]

    assert "no connection" in refusal()
    connected(actor, project, serve(bot()), name="Staging")
    assert "nothing to ask" in refusal({})
    questions(actor, project, 1)
    connected(actor, project, serve(bot()), name="Live")
    assert "Staging, Live" in refusal()
    assert "no connection “Other”. It has: Staging, Live" in refusal({"connection": "Other"})
    assert start(ci, jobs, {"connection": "Live"}).json()["results"][0]["connection"] == "Live"


def test_a_token_has_no_more_rights_than_its_creator(ci, jobs, project):
    project.members.update(role=Role.VIEWER)
    assert start(ci, jobs).status_code == 403
    project.members.all().delete()
    assert start(ci, jobs).status_code == 401


def test_a_job_names_sets_and_its_report_shows_label_and_commit(
    ci, jobs, actor, project, serve, work, as_viewer
):
    connected(actor, project, serve(bot()))
    for name in ("Smoke", "All"):
        questions(actor, project, 1, "contains:free", name=name)
    for field, value in (("label", "a\0b"), ("recipients", ["nobody"]), ("sets", [7])):
        refused = start(ci, jobs, {field: value})
        assert (refused.status_code, refused.json()["field"]) == (422, field)
    job = start(ci, jobs, {"sets": ["Smoke"], "label": "<Release 7>", "commit": "9f2c1ab"}).json()
    assert ([result["set"] for result in job["results"]], job["label"]) == (["Smoke"], "<Release 7>")
    work()
    page = as_viewer.get(project.runs.get().get_absolute_url()).text
    assert "&lt;Release 7&gt;" in page and "9f2c1ab" in page


def test_one_key_gives_one_run_even_at_once_and_refuses_another_body(
    ci, jobs, actor, project, serve, as_owner, work
):
    connected(actor, project, serve(bot()))
    questions(actor, project, 1)

    def post(label):
        try:
            client = Client(headers={"Idempotency-Key": "build-7"}, **ci.defaults)
            return start(client, jobs, {"label": label})
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert {answer.json()["id"] for answer in pool.map(post, "aaaa")} == {str(project.runs.get().pk)}
    refused = post("b")
    assert (refused.status_code, refused.json()["field"], project.runs.count()) == (422, "Idempotency-Key", 1)
    work()
    repeated = post("a").json()
    assert repeated["idempotency_key"] == "build-7" and "build-7" in as_owner.get(repeated["url"]).text


@pytest.mark.parametrize(
    ("check", "status"), [("contains:free", 200), ("contains:no", 412), ("relevant", 412)]
)
def test_the_gate_opens_only_for_a_run_that_passed(ci, jobs, actor, project, serve, work, check, status):
    connected(actor, project, serve(bot(lambda question: "It is free.")))
    questions(actor, project, 1, check)
    gate = jobs.replace("jobs", "gate")
    assert start(ci, gate).json()["field"] == "Idempotency-Key"
    ci.defaults["HTTP_IDEMPOTENCY_KEY"] = "build-7"
    waiting = start(ci, gate)
    assert (waiting.status_code, waiting["Retry-After"]) == (429, "5")
    work()
    assert start(ci, gate).status_code == ci.get(f"{jobs}/{waiting.json()['id']}/gate").status_code == status
