"""A report says what was left out, and who decided what."""

from io import StringIO

import pytest
from django.urls import reverse

from apps.judging.local.packs import DEFAULT_MODEL
from apps.runs.judges import choose_judge
from apps.runs.lifecycle import cancel_run
from apps.runs.overrides import override_attempt, override_grade
from apps.runs.reruns import regrade
from apps.suites import gate
from apps.suites.terminal import print_summary
from apps.testsets.cases import CaseData
from apps.testsets.documents.library import add_document, delete_document
from tests.support.provider import StandIn
from tests.support.runs import bot, connected, finished_run, outcomes, questions, report

REPLY = "Returns are free for a year."


@pytest.fixture
def connection(actor, project, serve, transactional_db):
    return connected(actor, project, serve(bot(lambda _: REPLY)))


def export(client, run, name):
    response = client.get(reverse("run-export", args=[run.project_id, run.pk, name]))
    return b"".join(response.streaming_content).decode()


def terminal(run):
    run.refresh_from_db()
    print_summary(run, summary := StringIO())
    return summary.getvalue()


def test_a_pass_for_lack_of_documents_is_warned_of_and_explained(
    actor, project, connection, serve, settings, as_owner, work
):
    fails = {"quote": REPLY, "reason": "Not a year.", "verdict": "fail", "passage": 1}
    StandIn(serve, lambda call: dict.fromkeys(call.schema["properties"], fails)).as_server_default(settings)
    document = add_document(actor, project, "Policy.txt", b"Returns are free for 30 days.")
    work()
    first = finished_run(actor, connection, questions(actor, project, 1, "grounded", "contains:free"))
    form = reverse("regrade", args=[project.pk, first.pk])
    assert outcomes(first) == ["failed"]
    assert "There is no document" not in as_owner.get(form).text
    assert "was left out" not in as_owner.get(first.get_absolute_url()).text

    delete_document(actor, document)
    assert "There is no document for the check “Grounded”" in as_owner.get(form).text
    second = regrade(actor, first, checks="same")
    work()
    assert outcomes(second) == ["passed"]
    note = "“Grounded” was left out for 1 attempt, as there was no document"
    page = as_owner.get(second.get_absolute_url()).text
    verdict = page.partition('<section class="verdict')[2].partition("</section>")[0]
    assert note in verdict.partition("<details")[0]
    assert "In between, “Grounded” was left out for 1 question that it graded before" in verdict
    texts = [page, terminal(second), *(export(as_owner, second, n) for n in ("markdown", "html"))]
    assert [text.count(note) for text in texts] == [1] * 4
    assert "\n".join(gate.summary(report(second))).count("“Grounded” was left out for 1 attempt") == 1

    add_document(actor, project, "Policy.txt", b"Returns are free for 30 days.")
    work()
    third = regrade(actor, second, checks="same")
    work()
    said = report(third)["results"][0]["summary"]
    assert "“Grounded” graded 1 question for which it was left out before, the documents changed." in said
    fourth = finished_run(actor, connection, project.testsets.get())
    assert not fourth.results.get().comparison["edits"]["documents"]


@pytest.fixture
def undecided(actor, project, connection):
    """The rules cannot compare its reply with the reference."""
    testset = questions(
        actor, project, [CaseData(["Returns?"], references=["You pay nothing to send it back."])]
    )
    run = finished_run(actor, connection, testset)
    assert outcomes(run) == ["undecided"]
    return run


def test_rules_that_stood_in_are_named_with_the_judge(
    actor, project, undecided, settings, monkeypatch, tmp_path, as_owner, work
):
    settings.AUDITOR_LOCAL_MODEL = DEFAULT_MODEL
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    run = regrade(actor, undecided, judge=choose_judge(project, "local"))
    work()
    assert report(run)["judge"] == "Built-in judge"
    label = "Built-in judge, with word rules standing in."
    for text in (as_owner.get(run.get_absolute_url()).text, terminal(run), export(as_owner, run, "html")):
        assert f"Judge: {label}" in text
        assert f"the judge changed from Rules (no model) to {label}" in text


def test_a_check_that_was_left_out_does_not_blame_the_judge(actor, project, connection, as_owner):
    run = finished_run(actor, connection, questions(actor, project, 3, "grounded"))
    assert "Needs review: 3 that the checks could not decide." in as_owner.get(run.get_absolute_url()).text
    assert "The checks could not decide 3 attempts." in terminal(run)
    assert "judge could not decide" not in terminal(run)


def test_the_judge_is_not_blamed_for_a_cancel_or_for_what_a_person_failed(actor, undecided, as_owner):
    assert "1 that the judge left undecided" in as_owner.get(undecided.get_absolute_url()).text
    assert "The judge could not decide 1 attempt." in terminal(undecided)
    cancel_run(actor, run := regrade(actor, undecided))
    page, summary = as_owner.get(run.get_absolute_url()).text, terminal(run)
    assert "was cancelled: it graded 0 of 1 attempt." in page
    assert "Needs review: 1 not judged before the run ended." in page
    assert "The run ended before it had judged 1 attempt." in summary
    assert "judge could not decide" not in summary

    attempt = undecided.attempts.get()
    judges_reason = attempt.reason
    override_attempt(actor, attempt, "failed", "It is 30 days.")
    said = f"{actor.name} failed it in review. It is 30 days."
    markdown = export(as_owner, undecided, "markdown")
    assert f"Why: `{said}`" in markdown and judges_reason not in markdown
    assert said in terminal(undecided) and said in export(as_owner, undecided, "junit")
    override_attempt(actor, attempt, None)
    override_grade(actor, attempt.grades.get(), "fail")
    assert f"Why: `{actor.name} failed the check “Correct” in review.`" in export(
        as_owner, undecided, "markdown"
    )
