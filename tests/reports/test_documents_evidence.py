"""Statements that the reference does not cover, and the evidence of checking them against documents."""

from io import StringIO

import pytest
from django.urls import reverse

from apps.runs.lifecycle import cancel_run
from apps.runs.overrides import override_attempt
from apps.runs.reruns import regrade
from apps.suites import gate
from apps.suites.terminal import print_summary
from apps.testsets.cases import CaseData
from apps.testsets.documents.library import add_document
from tests.support.provider import StandIn
from tests.support.runs import asked, bot, connected, finished_run, outcomes, questions, report

PERK = "We add a <b>$20</b> gift card"
REPLIES = {"Returns?": "You have 30 days.", "Gifts?": f"You have 30 days. {PERK}."}
TABLE = "| Gift card | Price |\n|---|---|\n| Small <i>one</i> | $25 |\n"


@pytest.fixture
def grounded():
    """What the judge says of the check `grounded`."""
    return {"quote": PERK, "reason": "No card is free.", "verdict": "fail", "passage": 1}


@pytest.fixture
def chatbot(serve):
    return serve(bot(REPLIES.get))


@pytest.fixture
def run(actor, project, serve, settings, chatbot, grounded, transactional_db):
    def judge(call):
        correct = {"quote": "30 days", "reason": "The same.", "verdict": "pass", "uncovered": [PERK]}
        criteria = call.schema["properties"].items()
        return {key: grounded if "passage" in str(entry) else correct for key, entry in criteria}

    StandIn(serve, judge).as_server_default(settings)
    testset = questions(
        actor, project, [CaseData([text], references=["30 days"], contexts=[TABLE]) for text in REPLIES]
    )
    run = finished_run(actor, connected(actor, project, chatbot), testset)
    run.refresh_from_db()
    return run


def check_url(run):
    return reverse("check-against-documents", args=[run.project_id, run.pk])


def test_uncovered_statements_are_counted_listed_and_named(actor, run, as_viewer, as_owner):
    found = report(run)
    assert (found["verdict"], found["uncovered_passes"]) == ("passed", 1)
    assert found["attempts"][1]["grades"][0]["details"] == [{"uncovered": PERK}]
    page = as_viewer.get(run.get_absolute_url(), {"show": "uncovered"})
    (attempt,) = page.context["page"]
    assert attempt.case.question == "Gifts?"
    assert "1 reply passes “Correct”, but also states facts" in page.text
    assert "Not covered by the reference: <bdi>We add a &lt;b&gt;$20&lt;/b&gt; gift card</bdi>" in page.text
    assert "Add a document" not in page.text
    evidence = as_viewer.get(attempt.get_absolute_url()).text
    assert "We add a &lt;b&gt;$20" in evidence.partition("Not covered by the reference")[2]
    assert "Add a document" in as_owner.get(run.get_absolute_url()).text
    assert "no document that is ready" in as_owner.post(check_url(run), follow=True).text
    print_summary(run, summary := StringIO())
    assert "1 reply passes “Correct”" in summary.getvalue()
    assert "1 reply passes “Correct”" in "\n".join(gate.summary(found))
    override_attempt(actor, attempt, "passed")
    assert report(run)["uncovered_passes"] == 0


def test_checking_against_documents_shows_the_sentence_beside_its_passage(
    actor, project, run, chatbot, grounded, as_owner, work
):
    def export(name):
        return as_owner.get(reverse("run-export", args=[project.pk, checked.pk, name])).getvalue().decode()

    add_document(actor, project, "Policy.txt", b"Gift cards are for sale.")
    work()
    assert "Check against documents" in as_owner.get(run.get_absolute_url()).text
    other = regrade(actor, run, checks="same")
    for grounded["verdict"], outcome, count in [("fail", "failed", 0), ("unsure", "undecided", 1)]:
        tabs = {as_owner.post(check_url(run), {"csrfmiddlewaretoken": outcome + tab}).url for tab in "ab"}
        cancel_run(actor, other)
        work()
        checked = run.reruns.first()
        assert checked != other and tabs == {checked.get_absolute_url()}  # a second tab starts no other
        assert (outcomes(checked), checked.uncovered, checked.set_aside) == (["passed", outcome], count, True)
        kinds = [[grade.kind for grade in attempt.grades.all()] for attempt in checked.attempts.all()]
        assert kinds == [["correct"], ["correct", "grounded"]]
        page = as_owner.get(checked.attempts.last().get_absolute_url()).text
        assert "Check against documents" not in page
        for html in (page, export("html")):
            shown = html.partition("Doubtful sentence")[2]
            assert "<mark>We add a &lt;b&gt;$20" in shown
            assert "<td>$25</td>" in shown
            assert "<i>one" not in shown
        for name in ["csv", "junit", *(["markdown"] if outcome == "failed" else [])]:
            assert "$25" in export(name).partition("Doubtful sentence")[2]
    assert sorted(asked(chatbot)) == sorted(REPLIES) and run.reruns.count() == 3
