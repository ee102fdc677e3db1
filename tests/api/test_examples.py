"""Sends every example that /v1/docs shows."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile

from apps.api.examples import BODIES
from apps.projects.tokens import create_token
from apps.runs.manual.sheet import start_manual_run
from tests.support.runs import bot, connected, finished_run, questions

FILES = {
    "import_reviews": ("reviews.jsonl", b'{"question": "Question 1", "reply": "Free.", "verdict": "pass"}'),
    "import_answers": ("answers.csv", b"question,answer\nQuestion 1,Free."),
    "upload_log": ("chats.csv", b"question,answer\nAre returns free?,Yes."),
    "add_document": ("policy.md", b"Returns are free."),
}
QUESTIONS = ("questions.tsv", b"question\treference\nAre returns free?\tYes, always.")


def test_the_api_accepts_every_example(work, api, actor, owner, project, serve):
    owner.username = "me"
    owner.set_password("my password")
    owner.save()
    api.client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {create_token(actor, None, owner)}"
    answers = {"Question 1": "It is free.", "Question 2": "It is free.", "Question 3": ""}
    connection = connected(actor, project, serve(bot(answers.get)))
    testset = questions(actor, project, 3, "contains:free", retries=0)
    finished_run(actor, connection, testset)
    answers["Question 2"] = "No."
    run, sheet = finished_run(actor, connection, testset), start_manual_run(actor, project, None)
    cancelled = api("POST /runs", status=202)["id"]
    api(f"POST /runs/{cancelled}/cancel", status=202)
    attempt = run.attempts.first()
    ids = {"project_id": project.pk, "set_id": testset.pk, "case_id": testset.cases.first().pk}
    ids |= {"run_id": run.pk, "attempt_id": attempt.pk, "grade_id": attempt.grades.get().pk}
    ids["log_id"] = project.logs.create(name="chats.csv", status="ready").pk
    on_sheet = {"run_id": sheet.pk, "attempt_id": sheet.attempts.first().pk}
    own_ids = {"resume_run": {"run_id": cancelled}, "save_answer": on_sheet, "import_answers": on_sheet}

    paths = api.client.get("/v1/openapi.json").json()["paths"]
    operations = [
        (m, path, one) for path, ms in paths.items() for m, one in ms.items() if "requestBody" in one
    ]
    # Connections go last, so that the others find only one. No worker runs, so no example's host is called.
    operations.sort(key=lambda each: "/connections" in each[1])
    assert "/v1/projects/{project_id}/jobs" in paths
    assert set(BODIES) <= {operation["operationId"] for *_, operation in operations}
    for method, path, operation in operations:
        name = operation["operationId"]
        [(media_type, content)] = operation["requestBody"]["content"].items()
        if media_type == "application/json":
            sent = {"data": content["example"], "content_type": media_type}
        else:
            fields = content["schema"]["properties"]
            sent = {"data": {key: field["example"] for key, field in fields.items() if key != "file"}}
            if "file" in fields:
                sent["data"]["file"] = SimpleUploadedFile(*FILES.get(name, QUESTIONS))
        headers = {p["name"]: p["example"] for p in operation["parameters"] if p["in"] == "header"}
        url = path.format_map(ids | own_ids.get(name, {}))
        response = getattr(api.client, method)(url, headers=headers, **sent)
        is_waiting = name.endswith("start_gate") and response.status_code == 429
        assert response.status_code < 300 or is_waiting, (name, response.content)
        if made := re.fullmatch("create_(connection|schedule|webhook)", name):
            ids[f"{made[1]}_id"] = response.json()["id"]
