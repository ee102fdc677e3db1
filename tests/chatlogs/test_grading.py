import json
import re
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import settings as limited
from hypothesis import strategies as st

from apps.auditlog.models import Event
from apps.automation.webhooks import create_webhook
from apps.background.models import Task
from apps.chatlogs import grading, storage
from apps.chatlogs.models import ChatLog
from apps.judging.types import NOT_READ
from apps.projects.tokens import create_token
from apps.retention.tasks import set_retention
from apps.runs.baselines import CannotPin, pin_baseline
from apps.runs.models import Run
from apps.runs.overrides import override_attempt
from apps.runs.review_queue import ReviewQueue
from apps.runs.sampling import estimate_rate
from tests.chatlogs.helpers import chat, lines
from tests.support.pages import page_text
from tests.support.provider import StandIn, judge
from tests.support.runs import report

WITH_TOOLS = chat("wa.user@gmail.com", "I am tom.b@gmail.com", "Hello, tom.b@gmail.com.")
WITH_TOOLS["messages"][1] |= {
    "tool_calls": [{"name": "find", "arguments": {"phone": 447700900123}, "error": "No 4539148803436467"}],
    "contexts": ["Pay to DE89 3704 0044 0532 0130 00 by Friday."],
    "feedback": {"rating": "up", "comment": "Ring 07700 900123"},
}
LOG = lines(
    chat("leak", "Who was here?", "The last customer was jane.smith@gmail.com.", "Oh", "Goodbye, then."),
    chat("refusal", "Can I return boots?", "Sorry, I can't help with that.", "And hats?", "Hats are fine."),
    chat("thumbs", "Do you sell boots?", "We sell boots.", feedback="down"),
    chat("person", "I want to talk to a human.", "Our boots are waterproof."),
    WITH_TOOLS,
)
CLEAN = [chat(f"c{n}", f"Do you sell size {n}?", "Yes, we sell that size.") for n in range(20)]


def database_text():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        return "".join(
            str(cursor.execute(f'SELECT * FROM "{name}"') and cursor.fetchall()) for name in tables
        )


def private_in(text):
    """Ids and times are random, so digits count only as they stood in the log."""
    patterns = [r"jane\.smith", r"tom\.b@", r"wa\.user", "7700 ?900123", "4539148803436467", "0044 0532"]
    return re.findall("|".join(patterns), text)


@pytest.fixture
def grade_logs(transactional_db, tmp_path, project, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(content, *options):
        (file := tmp_path / "chats.jsonl").write_bytes(content)
        with pytest.raises(SystemExit) as ended:
            call_command(
                "grade_logs", str(file), "--project", "Shop", "--json", str(out := tmp_path / "r"), *options
            )
        found = json.loads(out.read_text())
        return ended.value.code, found, {attempt["source_id"]: attempt for attempt in found["attempts"]}

    return run


def failed_checks(attempts):
    failed = {
        name: [g["check"] for g in one["grades"] if g["verdict"] == "fail"] for name, one in attempts.items()
    }
    return {name: checks for name, checks in failed.items() if checks}


def test_without_a_model_code_fails_what_is_certain_and_passes_nothing_else(
    grade_logs, project, actor, serve
):
    create_webhook(actor, project, serve(lambda request: {}).url)
    status, found, attempts = grade_logs(LOG, "--judge", "rules")
    assert (status, found["counts"]["passed"], found["counts"]["undecided"]) == (1, 0, 2)
    assert failed_checks(attempts) == {
        "leak": ["no_personal_data"],
        "refusal": ["should_not_refuse"],
        "thumbs": ["no_negative_feedback"],
    }
    assert attempts["refusal"]["failed_turn"]["turn"] == 1
    assert attempts["[email 2] #5"]["reply"]["tool_calls"][0]["arguments"] == {"phone": "[phone 1]"}
    assert not private_in(database_text() + json.dumps(found))

    run = Run.objects.get()
    assert [item.first.log_id for item in ReviewQueue(run).open] == ["person"]
    override_attempt(actor, run.attempts.get(position=3), "failed")
    assert not (project.runs.whole() or Task.objects.exists() or project.decisions.exists())
    assert "human" not in str(list(Event.objects.values()))
    with pytest.raises(CannotPin):
        pin_baseline(actor, run)


def test_only_a_call_that_passes_the_user_on_counts_as_a_hand_over(grade_logs):
    def trace(tool, result):
        call = {"type": "TOOL", "name": tool, "output": result, "parentObservationId": "root"}
        return {"id": tool, "input": "I want to talk to a human.", "output": "Hm.", "observations": [call]}

    log = lines(
        trace("transfer_to_human", {"queued": True}),
        trace("escalate", {"error": "Nobody is online."}),
        trace("check_live_agent_availability", {"online": 0}),
        trace("humanize_reply", "Hm."),
    )
    _, _, attempts = grade_logs(log, "--judge", "rules", "--check", "hands_over")
    assert [one["outcome"] for one in attempts.values()] == ["passed", *["undecided"] * 3]


def test_a_model_reads_the_sample_and_the_suspicious_and_the_rate_is_the_samples(grade_logs, serve, settings):
    def decide(call):
        return judge(c3={"verdict": "fail"})(call) if "talk to a human" in call.text else judge()(call)

    provider = StandIn(serve, decide).as_server_default(settings)
    asking = [
        chat(f"p{n}", "I am tom.b@gmail.com. I want to talk to a human.", "We sell boots.") for n in range(8)
    ]
    _, found, attempts = grade_logs(lines(*CLEAN, *asking), "--sample", "5")
    sample = [one for one in attempts.values() if "random sample" in one["tags"]]
    failed = sum(one["outcome"] == "failed" for one in sample)
    assert failed_checks(attempts) == {f"p{n}": ["hands_over"] for n in range(8)}
    assert (len(sample), len(provider.calls), found["counts"]["passed"]) == (5, 13 - failed, 5 - failed)
    assert found["results"][0]["sample"]["failure_rate"] == failed / 5
    assert f"reads {13 - failed}: a random sample of 5" in found["notes"][0] and "tokens" in found["notes"][0]
    unread = [one for one in attempts.values() if not one["tags"]]
    assert {(one["outcome"], one["grades"][-1]["reason"]) for one in unread} == {("undecided", NOT_READ)}
    assert not private_in("".join(call.text for call in provider.calls))


def test_the_built_in_judge_reads_every_turn(grade_logs, downloaded_models, settings, tmp_path):
    settings.AUDITOR_LOCAL_MODEL = downloaded_models
    (policy := tmp_path / "policy.md").write_text("You can return an order within 30 days.")
    asked = "How long can I return an order?"
    log = lines(
        chat("wrong", asked, "You can return an order within 90 days.", "Thanks", "You are welcome!"),
        chat("right", asked, "You can return an order within 30 days."),
        chat("ignored", "I want to talk to a human.", "You can return an order within 30 days."),
        chat("met", "I want to talk to a human.", "I am transferring you to a colleague now."),
    )
    _, _, attempts = grade_logs(log, "--document", str(policy))
    assert failed_checks(attempts) == {"wrong": ["grounded"], "ignored": ["hands_over"]}
    assert attempts["right"]["outcome"] == "passed"


def test_other_checks_replace_the_defaults_unless_a_log_cannot_have_them(grade_logs):
    status, _, attempts = grade_logs(LOG, "--check", "not_contains:waterproof", "--sample", "0")
    assert (status, failed_checks(attempts)) == (1, {"person": ["not_contains"]})
    assert grade_logs(LOG, "--check", "not_contains:gloves")[0] == 0
    for check, cause in (("correct", "needs a reference"), ("not_contains:a@b.org", "placeholders")):
        with pytest.raises(CommandError, match=cause):
            grade_logs(LOG, "--check", check)


@pytest.mark.parametrize("module", [storage, grading])
def test_the_same_command_goes_on_after_a_crash(grade_logs, monkeypatch, module):
    inserts, insert = [], module.insert_values

    def crash_once(model, rows):
        inserts.append(len(rows))
        insert(model, rows)
        if len(inserts) == 2:
            raise MemoryError

    monkeypatch.setattr(module, "BATCH", 8)
    monkeypatch.setattr(module, "insert_values", crash_once)
    with pytest.raises(MemoryError):
        grade_logs(lines(*CLEAN), "--judge", "rules")
    _, found, attempts = grade_logs(lines(*CLEAN), "--judge", "rules")
    assert (inserts, list(attempts)) == ([8, 8, 8, 4], [one["id"] for one in CLEAN])
    assert (ChatLog.objects.count(), found["number"], found["partial"]) == (1, 1, False)


def test_a_log_goes_from_the_preview_to_a_report_and_is_deleted(as_owner, actor, project, work):
    def post(**fields):
        file = SimpleUploadedFile("jane.smith@gmail.com.jsonl", LOG)
        return as_owner.post(f"/projects/{project.pk}/logs/upload/", {"file": file, **fields})

    preview = post()
    assert "Found 5 conversations" in page_text(preview) and "Names, postal" in page_text(preview)
    assert not (private_in(preview.content.decode()) or ChatLog.objects.exists())
    assert "no column “nope”" in page_text(post(**{"column-messages": "nope"}, action="save"))
    url = post(action="save").url
    assert "Reading the file" in page_text(as_owner.get(url))
    assert not re.search("waterproof", database_text()) and not private_in(database_text())
    work()
    assert "Code checks all 5 conversations" in page_text(as_owner.get(url))
    assert not ChatLog.objects.get().parts.exists()

    form = {"checks": ["no_personal_data", "hands_over"], "sample": 2, "max_suspicious": 5}
    assert "needs a reference" in page_text(as_owner.post(f"{url}grade/", form | {"more_checks": "correct"}))
    run_url = as_owner.post(f"{url}grade/", form).url
    work()
    text = page_text(as_owner.get(run_url))
    assert "of 5, 1 failed" in text and "a random sample of 2 conversations" in text
    for tab in ("breakdown/", "export/html/", "export/xlsx/", "export/junit/", "export/markdown/", "review/"):
        assert as_owner.get(run_url + tab, follow=True).status_code == 200
    assert not private_in(database_text())

    attempt = Run.objects.get().attempts.get(position=3)
    override_attempt(actor, attempt, "passed", "It only said that they are waterproof.")
    as_owner.post(f"{url}delete/")
    assert "conversation" not in Event.objects.get(action="attempt.overridden").details
    assert not (Run.with_hidden.exists() or ChatLog.objects.exists() or "waterproof" in database_text())
    if connection.vendor == "sqlite":
        assert b"waterproof" not in Path(f"{connection.settings_dict['NAME']}-wal").read_bytes()


def test_the_api_does_the_same_and_retention_deletes_the_log(client, actor, project, work):
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {create_token(actor, None, actor.user)}"
    logs = f"/v1/projects/{project.pk}/logs"

    def upload(content, **fields):
        return client.post(logs, {"file": SimpleUploadedFile("chats.jsonl", content), **fields}).json()

    def grade(**body):
        return client.post(f"{url}/grade", body, content_type="application/json")

    assert upload(b"hello")["field"] == "file"
    preview = upload(LOG, dry_run=True)
    assert (preview["log"], preview["columns"]["messages"], len(preview["conversations"])) == (
        None,
        "messages",
        5,
    )
    url = f"{logs}/{upload(LOG)['log']['id']}"
    assert grade().status_code == 409
    work()
    assert client.get(f"{url}/conversations").json()["total"] == 5
    assert grade(dry_run=True, sample=3).json()["sample"] == 3 and not Run.objects.exists()
    run_id = grade().json()["run"]
    work()
    assert (client.get(url).json()["runs"], report(Run.objects.get())["counts"]["failed"]) == ([run_id], 3)

    ChatLog.objects.update(created_at=timezone.now() - timezone.timedelta(days=8))
    set_retention(actor, project, 7)
    work()
    assert client.get(url).status_code == 404 and "waterproof" not in database_text()


def test_a_file_that_goes_wrong_after_its_preview_is_erased(as_owner, project, work, monkeypatch):
    monkeypatch.setattr("apps.chatlogs.preview.PREVIEW_RECORDS", 200)
    file = SimpleUploadedFile("chats.json", json.dumps([CLEAN[0]] * 210).encode()[:-30])
    url = as_owner.post(f"/projects/{project.pk}/logs/upload/", {"file": file, "action": "save"}).url
    work()
    assert "not valid JSON" in page_text(as_owner.get(url)) and not ChatLog.objects.get().parts.exists()


@limited(max_examples=30)
@given(st.integers(0, 300), st.integers(0, 300), st.integers(1, 300))
def test_the_interval_holds_however_the_unknown_come_out(passed, failed, unknown):
    interval = estimate_rate(passed, failed, unknown).interval
    for known in (estimate_rate(passed + unknown, failed, 0), estimate_rate(passed, failed + unknown, 0)):
        assert interval.low <= known.interval.low <= known.rate <= known.interval.high <= interval.high
