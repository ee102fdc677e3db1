"""The overview and the list of projects. The tests set each attempt's outcome, and ask no chatbot."""

from dataclasses import replace
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection as database
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.connections.lifecycle import connection_from_paste
from apps.connections.models import Connection
from apps.dashboard.project_status import statuses_of
from apps.runs.lifecycle import start_run
from apps.runs.manual.sheet import start_manual_run
from apps.runs.models import Run
from apps.runs.overrides import override_attempt, override_verdict
from apps.runs.reruns import regrade
from apps.runs.results import end_run
from apps.testsets import case_changes, named_sets, sets
from apps.testsets.cases import CaseData
from apps.testsets.criteria import Criteria
from apps.testsets.documents.library import add_document
from tests.support.bots import curl
from tests.support.pages import page_text
from tests.support.runs import questions

SET_CHANGED = "The test set was changed after this test."


def chatbot(actor, project, name="Bot"):
    saved = connection_from_paste(actor, project, curl("https://bot.example/"), name=name, test=False)
    Connection.objects.filter(pk=saved.pk).update(status="connected")
    return Connection.objects.get(pk=saved.pk)


def end(run, outcome="passed", status="finished", **by_set):
    for result in run.results.all():
        own = by_set.get(result.set.name, outcome)
        score = {"passed": 1, "failed": 0}.get(own)
        result.attempts.update(stage="done", outcome=own, score=score)
    end_run(run, Run.Status(status))
    return run


def ran(actor, bot, testsets, outcome="passed", status="finished", fields=None, **by_set):
    run = start_run(actor, bot.project, [bot], testsets, in_command=True)
    vars(run).update(fields or {})
    run.save()
    return end(run, outcome, status, **by_set)


def status_of(project):
    project.refresh_from_db()
    return statuses_of([project], trend_length=10)[0]


def states(project):
    return [(str(pair.connection), pair.testset.name, pair.state) for pair in status_of(project).pairs]


def pages(client, project):
    return [page_text(client.get(url)) for url in (project.get_absolute_url(), "/")]


@pytest.fixture
def bot(actor, project):
    return chatbot(actor, project)


@pytest.fixture
def easy(actor, project):
    return questions(actor, project, 2, "contains:a", name="Easy")


@pytest.fixture
def hard(actor, project):
    return questions(actor, project, 2, "contains:a", name="Hard")


def test_the_worst_comes_first_and_the_last_run_hides_nothing(actor, project, bot, easy, hard, as_viewer):
    other = chatbot(actor, project, "Other")
    ran(actor, other, [hard])
    ran(actor, other, [hard], "failed")
    ran(actor, bot, [easy])
    assert states(project) == [
        ("Other", "Hard", "not_passed"),
        ("Other", "Easy", "not_tested"),
        ("Bot", "Hard", "not_tested"),
        ("Bot", "Easy", "passed"),
    ]
    overview, home = pages(as_viewer, project)
    assert all("1 not passed, 2 not tested, 1 passed" in text for text in (overview, home))
    assert "Not passed" in home and "Passed" not in home
    for text in ("Partly tested", "It was “Passed” in run 1", "Run 2: Not passed, 0 of 2 passed", "just now"):
        assert text in overview
    sets.delete_set(actor, hard)
    assert status_of(project).summary.label == "Partly tested"
    other.delete()
    assert all("✓ Passed" in text for text in pages(as_viewer, project))


def test_a_pass_from_before_a_change_says_so(actor, project, bot, easy, as_viewer):
    def reimport(*texts):
        named_sets.save_named_set(
            actor, project, "Easy", [CaseData([text]) for text in texts], easy.own_checks
        )

    def first():
        return easy.cases.first()

    ran(actor, bot, [easy])
    sets.update_set(actor, easy, folder="Release")
    reimport("Question 2", "Question 1")
    [draft] = case_changes.add_cases(actor, easy, [CaseData(["Draft"])], confirmed=False)
    case_changes.update_case(actor, draft, CaseData(["Still a draft"]))
    project.pass_mark = 70  # which a set of questions does not use
    project.save()
    assert status_of(project).summary.label == "Passed"
    for edit in (
        lambda: case_changes.confirm_cases(actor, easy, [draft.pk]),
        lambda: case_changes.confirm_cases(actor, easy, [draft.pk], confirmed=False),
        lambda: case_changes.add_cases(actor, easy, [CaseData(["New"])]),
        lambda: case_changes.update_case(actor, first(), replace(first().data, references=["Yes"])),
        lambda: case_changes.delete_cases(actor, easy, [first().pk]),
        lambda: sets.update_set(actor, easy, criteria=Criteria(pass_share=50)),
        lambda: reimport("Another"),
    ):
        edit()
        [pair] = status_of(project).pairs
        assert (pair.state, pair.notes) == ("passed_earlier", [SET_CHANGED])
        ran(actor, bot, [easy])
        assert status_of(project).summary.label == "Passed"
    Connection.objects.update(revision=2)
    overview, home = pages(as_viewer, project)
    overview = overview.partition("Recent runs")[0]
    assert "The connection was changed after this test." in overview
    assert all("Passed earlier" in text and "✓ Passed" not in text for text in (overview, home))


def test_a_new_document_outdates_only_the_results_with_grounded(actor, project, bot, easy, work):
    graded, left_out = (
        questions(actor, project, 1, "grounded", name=name) for name in ("Graded", "Left out")
    )
    run = start_run(actor, project, [bot], [easy, graded, left_out], in_command=True)
    run.attempts.get(result__set__name="Graded").grades.create(kind="grounded", verdict="pass", score=1)
    run.attempts.filter(result__set__name="Left out").update(left_out=[{"check": "grounded", "reason": ""}])
    end(run)
    assert status_of(project).summary.state == "passed"
    add_document(actor, project, "policy.txt", b"We are open from 10 to 14 on weekdays.")
    work()
    assert states(project) == [
        ("Bot", "Graded", "passed_earlier"),
        ("Bot", "Left out", "passed_earlier"),
        ("Bot", "Easy", "passed"),
    ]
    assert "The documents were changed after this test." in status_of(project).pairs[0].notes


def test_a_scored_test_follows_its_dataset_and_the_pass_mark(actor, project, bot):
    rows = sets.create_set(actor, project, "Rows", [CaseData(["Hi"], references=["Hello"])], kind="dataset")
    test = sets.create_set(actor, project, "Eval", [], kind="eval", dataset=rows)
    ran(actor, bot, [test])
    case_changes.add_cases(actor, rows, [CaseData(["Bye"])])
    project.pass_mark = 95
    project.save()
    expected = [SET_CHANGED, "The project's pass mark was changed after this test."]
    assert status_of(project).pairs[0].notes == expected
    project.testsets.update(changed_at=None)  # as in a release that did not keep it
    import_module("apps.testsets.migrations.0003_changed_at").date_from_the_audit_log(apps, None)
    assert status_of(project).pairs[0].notes == expected


def test_a_regrade_is_as_old_as_its_replies(actor, project, bot, easy, as_viewer):
    run = ran(actor, bot, [easy], fields={"created_at": timezone.now() - timedelta(days=3)})
    case = easy.cases.first()
    case_changes.update_case(actor, case, replace(case.data, references=["Yes"]))
    for checks, state in (("same", "passed_earlier"), ("current", "passed")):
        run = end(regrade(actor, run, checks=checks))
        assert status_of(project).summary.state == state
    assert "last test 3 days ago" in " ".join(pages(as_viewer, project)[1].split())
    case_changes.add_cases(actor, easy, [CaseData(["Never asked"])])
    end(regrade(actor, run))
    assert status_of(project).summary.state == "passed_earlier"


def test_only_a_whole_run_gives_the_latest_verdict(actor, project, bot, easy, as_viewer):
    ran(actor, bot, [easy], fields={"partial": True})
    assert status_of(project).summary.label == "Not tested"
    ran(actor, bot, [easy], "failed")
    ran(actor, bot, [easy], fields={"partial": True})
    ran(actor, bot, [easy], fields={"set_aside": True})
    assert status_of(project).summary.label == "Not passed"
    assert "Run 3 tested only part of the set: Passed." in pages(as_viewer, project)[0]
    ran(actor, bot, [easy])
    assert status_of(project).pairs[0].later == []
    ran(actor, bot, [easy], "failed", "cancelled")
    assert status_of(project).summary.label == "Passed earlier"
    assert "Run 6 did not finish: Not passed." in pages(as_viewer, project)[0]
    start_run(actor, project, [bot], [easy], in_command=True)
    assert "Run 7 has not ended yet." in pages(as_viewer, project)[0]
    assert status_of(project).summary.label == "Passed earlier"


def test_later_runs_on_part_of_a_set_do_not_hide_a_failure(actor, project, bot, easy):
    ran(actor, bot, [easy])
    for outcome in ("failed", *["passed"] * 4):
        ran(actor, bot, [easy], outcome, fields={"partial": True})
    [pair] = status_of(project).pairs
    assert (pair.state, [run.number for run, _ in pair.later]) == ("passed_earlier", [6, 5, 4, 2])


def test_the_overview_says_when_it_leaves_suite_files_out(actor, project, bot, easy, as_viewer):
    for number in range(6):
        ran(actor, bot, [easy], fields={"suite": f"{number}.yaml", "set_aside": True})
    assert "Only the 5 files that ran last are listed and counted." in pages(as_viewer, project)[0]


def test_overrides_count(actor, project, bot, easy, hard, as_viewer):
    run = ran(actor, bot, [easy, hard], Hard="failed")
    override_verdict(actor, run, "inconclusive", "Ask Sam")
    assert states(project) == [("Bot", "Hard", "inconclusive"), ("Bot", "Easy", "passed")]
    override_verdict(actor, run, "passed", "Good enough")
    assert status_of(project).summary.label == "Passed"
    assert "set this verdict. Computed: Not passed." in pages(as_viewer, project)[0]
    override_verdict(actor, run, None)
    for attempt in run.attempts.filter(outcome="failed"):
        override_attempt(actor, attempt, "passed")
    assert status_of(project).summary.label == "Passed"
    override_verdict(actor, run, "not_passed", "Too slow")
    assert {state for *_, state in states(project)} == {"not_passed"}


def test_suite_files_and_pasted_answers_have_their_own_place(actor, project, bot, easy, as_viewer):
    suite = {"suite": "/ci/shop/auditor.yaml", "set_aside": True}
    ran(actor, bot, [easy], "failed", fields=suite)
    ran(actor, bot, [easy], fields=suite | {"partial": True})
    ran(actor, bot, [easy], fields=suite | {"copied_from": "main.json"})
    assert states(project) == [("Bot", "Easy", "not_tested")]
    ran(actor, bot, [easy])
    overview, home = pages(as_viewer, project)
    assert "Not passed shop/auditor.yaml" in overview
    assert "Suite file: not passed" in home and "✓" not in home
    end(start_manual_run(actor, project), "failed")
    assert states(project) == [("None", "Easy", "not_passed"), ("Bot", "Easy", "passed")]
    assert "Pasted answers" in pages(as_viewer, project)[0]


def test_what_needs_the_user(actor, project, bot, easy, as_owner):
    ran(actor, bot, [easy], "undecided")
    ran(actor, bot, [easy])
    assert not any("Needs you" in text for text in pages(as_owner, project))
    ran(actor, bot, [easy], "undecided")
    start_manual_run(actor, project)
    refused = chatbot(actor, project, "Refused")
    Connection.objects.filter(pk=refused.pk).update(
        status="not_answering", key_problem="refused", failure="401"
    )
    Connection.objects.filter(pk=bot.pk).update(expiries={"key": "2020-01-01T00:00:00+00:00"})
    overview, home = pages(as_owner, project)
    needs = overview.partition("Paste a fresh curl")[2]
    assert "Token expired" in overview and "Sign-in refused" in needs
    assert "2 attempts to review in run 3" in needs and "answer sheet of run 4 is open" in needs
    assert "2 to review · An answer sheet is open · Bot: token expired · Refused: sign-in refused" in home


def test_a_note_stands_beside_the_verdict(actor, project, bot, easy, as_viewer):
    tools = sets.create_set(actor, project, "Tools", [], kind="mcp")
    run = start_run(actor, project, [bot], [easy, tools], in_command=True)
    run.attempts.update(left_out=[{"check": "correct", "reason": "It has no reference."}])
    page = as_viewer.get(end(run).get_absolute_url()).text
    verdict = page.partition('<section class="verdict')[2].partition("</section>")[0].partition("<details")[0]
    assert "Tools was not run" in verdict and "“Correct” was left out for 2 attempts." in verdict
    assert "Check left out: “Correct”. Tools was not run" in pages(as_viewer, project)[0]
    assert (
        "Check left out: “Correct”."
        in as_viewer.get(f"{run.get_absolute_url()}export/summary/").getvalue().decode()
    )


def test_the_queries_do_not_grow_with_runs_or_pairs(actor, project, bot, easy, as_owner):
    def queries():
        with CaptureQueriesContext(database) as captured:
            pages(as_owner, project)
        return len(captured)

    ran(actor, bot, [easy], "undecided")
    queries()
    few = queries()
    testsets = [easy, *(questions(actor, project, 1, "contains:a", name=f"Set {n}") for n in range(4))]
    sets.create_set(actor, project, "Attacks", [], kind="red_team")
    for one in (bot, chatbot(actor, project, "Other")):
        ran(actor, one, testsets, Easy="undecided")
        ran(actor, one, testsets[:1], fields={"partial": True})
    assert queries() == few
    assert "4 other test sets passed" in pages(as_owner, project)[0]
