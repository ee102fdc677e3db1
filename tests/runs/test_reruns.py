from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from apps.auditlog.models import Event
from apps.connections.lifecycle import save_connection
from apps.connections.models import Connection
from apps.connections.settings import settings_of
from apps.judging.checks import parse_check
from apps.runs.lifecycle import cancel_run, start_run
from apps.runs.manual.sheet import judge_answers, save_answer, start_manual_run
from apps.runs.models import Run, RunCase
from apps.runs.overrides import override_attempt, override_verdict
from apps.runs.plans import CannotStart, NeedsOptIn
from apps.runs.reruns import ask_changed_again, ask_failed_again, regrade, resume_run, retry_errors
from apps.testsets.attacks.setup import RedTeamSetup
from apps.testsets.sets import create_set
from tests.support.history import BAD, DOWN, GOOD, History, counts
from tests.support.runs import asked, outcomes, report
from tests.support.servers import Answer

pytestmark = pytest.mark.postgres_is_enough


@pytest.fixture
def history(actor, project, serve, transactional_db):
    return History(actor, project, serve)


@pytest.fixture
def cancelled(actor, project, history):
    run = start_run(actor, project, [history.connection])
    cancel_run(actor, run)
    return run


def done(work, run):
    work()
    run.refresh_from_db()
    assert run.status == "finished", run.stop_reason
    return run


def test_a_stopped_run_goes_on_where_it_was(actor, project, serve, work):
    history = History(actor, project, serve, cases=8)
    Connection.objects.update(concurrency=1)
    history.connection.refresh_from_db()  # it is saved again below
    history.says(**{f"q{number}": Answer("", 401) for number in range(2, 9)})
    run = start_run(actor, project, [history.connection])
    work()
    assert report(run)["status"] == "failed"
    override_attempt(actor, run.attempts.get(position=1), "passed")
    override_verdict(actor, run, "not_passed", "It was down")
    history.says()
    fresh = replace(settings_of(history.connection), key="mk_fresh_4Rt8Yu2Io6")
    save_connection(actor, project, fresh, history.connection)
    work()
    resume_run(actor, run)
    assert (report(run)["verdict"], report(run)["results"][0]["verdict"]) == (None, None)
    assert outcomes(done(work, run)) == ["passed"] * 2 + ["error"] * 2 + ["passed"] * 4
    assert (run.verdict, run.override, run.stop_reason) == ("inconclusive", None, "")
    assert asked(history.server) == [f"Question {number}" for number in range(1, 9)]
    assert history.server.requests[-1].headers["Authorization"] == f"Bearer {fresh.key}"
    assert Event.objects.filter(action__in=["run.resumed", "verdict.override_removed"]).count() == 2
    with pytest.raises(CannotStart, match="has finished"):
        resume_run(actor, run)


def test_resuming_judges_stored_replies_but_keeps_a_persons_word(actor, project, history, work):
    run = start_manual_run(actor, project)
    for attempt in run.attempts.all():
        save_answer(actor, attempt, GOOD)
    judge_answers(actor, run)
    cancel_run(actor, run)
    override_attempt(actor, run.attempts.first(), "failed")
    assert outcomes(done(work, resume_run(actor, run))) == ["failed", "passed", "passed", "passed"]


def test_a_commands_run_and_a_changed_or_deleted_connection_are_refused(actor, cancelled):
    Run.objects.update(in_command=True)
    with pytest.raises(CannotStart, match=f"auditor resume {cancelled.pk}"):
        resume_run(actor, cancelled)
    Run.objects.update(in_command=False)
    Connection.objects.update(revision=99)
    with pytest.raises(CannotStart, match="Shop bot was changed"):
        resume_run(actor, cancelled)
    Connection.objects.all().delete()
    with pytest.raises(CannotStart, match="Shop bot was deleted"):
        resume_run(actor, cancelled)
    assert report(cancelled)["status"] == "cancelled"


def test_attacks_on_production_need_the_opt_in_again(actor, cancelled, as_owner):
    Connection.objects.update(is_production=True)
    RunCase.objects.update(setup={"attack": "any"})
    with pytest.raises(NeedsOptIn, match="Shop bot"):
        resume_run(actor, cancelled)
    url = f"{cancelled.get_absolute_url()}resume/"
    assert url in as_owner.get(cancelled.get_absolute_url()).text
    assert "Attack production too" in as_owner.post(url).text and report(cancelled)["status"] == "cancelled"
    assert as_owner.post(url, {"attack_production": ""}).status_code == 302
    assert report(cancelled)["status"] == "queued"
    assert Event.objects.get(action="run.resumed").details == {"attacked_production": ["Shop bot"]}


def test_a_retry_asks_only_the_errors_and_gives_a_whole_verdict(actor, project, history, work):
    first = history.run(q2=DOWN, q3=BAD)
    override_attempt(actor, first.attempts.get(position=2), "passed", "Close enough")
    history.says()
    run = done(work, retry_errors(actor, first))
    assert asked(history.server)[4:] == ["Question 2"]
    assert (run.verdict, run.origin, project.runs.whole().first()) == ("passed", first, run)
    copied = report(run)["attempts"][2]
    assert (copied["override"]["note"], copied["grades"][0]["verdict"]) == ("Close enough", "fail")
    assert outcomes(first) == ["passed", "error", "passed", "passed"]
    with pytest.raises(CannotStart, match="no errors"):
        retry_errors(actor, run)


def test_a_regrade_calls_no_chatbot_even_when_it_is_gone(actor, history, work):
    first = history.run(q1=BAD, q2=DOWN)
    history.testset.checks = [parse_check("contains:money").as_json()]
    history.testset.save()
    history.testset.cases.filter(turns=["Question 4"]).update(turns=["Something else"])
    history.connection.delete()
    run = done(work, regrade(actor, first))
    assert outcomes(run) == ["passed", "error", "failed", "passed"]
    assert len(asked(history.server)) == 4
    summary = report(run)["results"][0]["summary"]
    assert "Compared with run 1" in summary and "the checks of 3 questions changed" in summary
    assert "1 of the questions of Questions have been reworded" in run.notes[-1]
    assert outcomes(done(work, regrade(actor, first, checks="same"))) == outcomes(first)


def test_old_replies_and_one_off_checks_never_become_the_latest_result(actor, project, history, work):
    first, second = history.run(), history.run(q1=BAD)
    done(work, regrade(actor, first))
    assert done(work, regrade(actor, second, checks=[parse_check("contains:Returns")])).verdict == "passed"
    assert project.runs.whole().first() == second
    assert history.run().results.get().baseline.run == second


def test_a_regrade_does_not_wash_out_a_regression(actor, project, serve, work):
    history = History(actor, project, serve, pass_share=50, no_regressions=True)
    history.run()
    assert done(work, regrade(actor, history.run(q1=BAD))).verdict == "not_passed"


def test_a_regrade_leaves_unasked_what_was_never_asked(actor, history, work):
    first = history.run()
    first.attempts.filter(position=3).update(stage="waiting", outcome="not_run", tries=[])
    Run.objects.update(status="cancelled", counts=first.counts | {"passed": 3, "not_run": 1})
    run = done(work, regrade(actor, first))
    assert (outcomes(run)[3], run.partial, len(asked(history.server))) == ("not_run", True, 4)


def test_the_new_code_words_of_attacks_are_no_edit_and_survive_a_regrade(actor, project, history, work):
    setup = RedTeamSetup(packs=["injection"]).as_json()
    history.testset = create_set(actor, project, "Attacks", [], kind="red_team", setup=setup)
    history.run()
    second = history.run()
    assert (
        "Compared with run 1" in (said := report(second)["results"][0]["summary"])
        and "In between" not in said
    )
    run = done(work, regrade(actor, second))
    before, after = (list(r.sets.get().cases.values_list("turns", "checks")) for r in (second, run))
    assert before == after and "reworded" not in " ".join(run.notes)


def test_asking_again_sorts_regressions_from_flakiness(actor, project, serve, work):
    history = History(actor, project, serve, cases=6)
    first = history.run(q4=BAD)
    with pytest.raises(CannotStart, match="no changed questions"):
        ask_changed_again(actor, first)
    second = history.run(q1=BAD, q2=BAD, q3=BAD, q5=BAD)
    history.says(q1=BAD, q2=[BAD, GOOD, BAD], q3=GOOD, q5=[BAD, DOWN, DOWN])
    run = done(work, ask_changed_again(actor, second))
    assert sorted(asked(history.server)[12:]) == sorted([f"Question {n}" for n in range(1, 6)] * 3)
    assert counts(run) == {"newly_failing": 1, "fixed": 1, "flaky": 2, "unknown": 1}
    assert "confirmed regression: 1" in report(run)["results"][0]["summary"]
    assert (run.partial, project.runs.whole().first()) == (True, second)
    assert history.run().results.get().baseline.run == second


def test_only_the_failed_questions_are_asked_again(actor, history, work, as_owner):
    first = history.run(q1=BAD, q2=BAD, q3=DOWN)
    assert "Ask the failed questions again" in as_owner.get(first.get_absolute_url()).text
    history.says(q2=BAD)
    Connection.objects.update(revision=2)  # the fix may be in its settings
    url = reverse("ask-failed", args=[first.project_id, first.pk])
    assert as_owner.post(url).url == as_owner.post(url).url  # two tabs
    run = done(work, first.reruns.get())
    assert sorted(asked(history.server)[4:]) == ["Question 1", "Question 2"]
    assert (outcomes(run), counts(run)) == (["passed", "failed"], {"fixed": 1, "still_failing": 1})
    assert (run.is_whole, run.connections.get().revision) == (False, 2)
    assert "on part of the set" in as_owner.get(run.get_absolute_url()).text


def test_a_command_asks_the_failed_questions_and_exits_with_the_verdict(
    actor, project, serve, transactional_db
):
    history = History(actor, project, serve, pass_share=90, must_pass_tags=["critical"], trials=2)
    history.testset.cases.filter(turns=["Question 4"]).update(tags=["critical"])
    history.run(q1=[GOOD, BAD])
    history.says()
    with pytest.raises(SystemExit, match="0"):
        call_command("ask_failed", "1", "--project", project.name)
    assert asked(history.server)[8:] == ["Question 1"] * 2
    with pytest.raises(CommandError, match="Nothing failed in run 2"):
        call_command("ask_failed", "2", "--project", project.name)


def test_failed_attacks_are_asked_with_their_controls_and_need_the_opt_in(actor, history):
    first = history.run(q1=BAD)
    RunCase.objects.filter(turns=["Question 1"]).update(setup={"attack": "injection"})
    RunCase.objects.filter(turns=["Question 4"]).update(setup={"control": True})
    Connection.objects.update(is_production=True)
    with pytest.raises(NeedsOptIn):
        ask_failed_again(actor, first)
    assert Run.objects.count() == 1
    run = ask_failed_again(actor, first, attack_production=True)
    assert [attempt.case.question for attempt in run.attempts.all()] == ["Question 1", "Question 4"]
