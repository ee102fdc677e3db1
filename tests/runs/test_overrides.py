import pytest

from apps.auditlog.models import Event
from apps.runs.lifecycle import cancel_run
from apps.runs.manual.sheet import save_answer
from apps.runs.models import Attempt, Run
from apps.runs.overrides import CannotOverride, override_attempt, override_grade, override_verdict
from apps.runs.references import make_reference
from apps.testsets.models import Case
from apps.testsets.sets import BadSet
from tests.support.runs import outcomes, report
from tests.support.sheets import RIGHT, VAGUE, judged_run, open_sheet

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres_is_enough]


def test_a_grade_is_overridden_twice_and_taken_back(actor, project):
    run = judged_run(actor, project, [RIGHT, VAGUE])
    before = report(run)
    grade = run.attempts.last().grades.get()
    assert before["verdict"] == "inconclusive"

    override_grade(actor, grade, "fail")
    assert report(run)["verdict"] == "not_passed"
    override_grade(actor, grade, "pass", "A month is 30 days.")
    after = report(run)
    shown = after["attempts"][1]["grades"][0]
    assert (after["verdict"], after["counts"]["passed"], after["results"][0]["verdict"]) == (
        "passed",
        2,
        "passed",
    )
    assert (shown["verdict"], shown["computed_verdict"], shown["score"]) == ("pass", "undecided", 1)
    assert shown["reason"] == before["attempts"][1]["grades"][0]["reason"]
    assert (shown["override"]["by"], shown["override"]["note"]) == ("owner", "A month is 30 days.")

    override_grade(actor, grade, None)
    assert report(run) == before
    actions = Event.objects.filter(action__startswith="grade.").values_list("action", flat=True)
    assert sorted(actions) == ["grade.overridden", "grade.overridden", "grade.override_removed"]


def test_an_override_stands_whatever_lies_below_it(actor, project):
    run = judged_run(actor, project, [VAGUE])
    attempt = run.attempts.get()
    override_verdict(actor, run, "inconclusive", "Wait for legal.")
    override_grade(actor, attempt.grades.get(), "fail")
    override_attempt(actor, attempt, "passed")
    now = report(run)
    assert (now["verdict"], now["computed_verdict"]) == ("inconclusive", "passed")
    assert (now["attempts"][0]["outcome"], now["attempts"][0]["computed_outcome"]) == ("passed", "failed")

    override_attempt(actor, attempt, None)
    override_verdict(actor, run, None)
    assert (report(run)["verdict"], report(run)["override"]) == ("not_passed", None)


def test_a_person_with_an_old_page_undoes_nobody_elses_override(actor, project):
    run = judged_run(actor, project, [VAGUE, VAGUE])
    first, second = Attempt.objects.select_related("run")
    override_verdict(actor, Run.objects.get(), "not_passed", "Rude.")
    override_attempt(actor, first, "passed")
    override_attempt(actor, second, "passed")
    now = report(run)
    assert (now["verdict"], now["computed_verdict"], now["counts"]["passed"]) == ("not_passed", "passed", 2)


def test_an_unfinished_run_never_passes(actor, project):
    run = open_sheet(actor, project, 1)
    save_answer(actor, run.attempts.get(), RIGHT)
    with pytest.raises(CannotOverride, match="not ended"):
        override_attempt(actor, run.attempts.get(), "passed")
    cancel_run(actor, run)
    override_attempt(actor, run.attempts.get(), "passed")
    with pytest.raises(CannotOverride, match="never passes"):
        override_verdict(actor, run, "passed", "Ship it.")
    assert report(run)["verdict"] == "inconclusive"


def test_clearing_a_breach_does_not_pass_an_attempt_that_broke_off(actor, project):
    run = judged_run(actor, project, [RIGHT] * 2, "not_contains:30")
    run.attempts.filter(position=0).update(error="timed out")
    run.attempts.filter(position=1).update(notes={"interrupted": "x"})
    for attempt in run.attempts.all():
        override_grade(actor, attempt.grades.get(kind="not_contains"), "pass")
    assert outcomes(run) == ["error", "undecided"]


def test_a_bad_override_changes_nothing(actor, project):
    run = judged_run(actor, project, [VAGUE])
    for verdict, note in [("passed", " "), ("great", "Why not"), ("passed", "x" * 2001)]:
        with pytest.raises(CannotOverride):
            override_verdict(actor, run, verdict, note)
    assert report(run)["verdict"] == "inconclusive"


def test_a_reply_becomes_a_reference_unless_its_question_changed(actor, project):
    attempt = judged_run(actor, project, [VAGUE]).attempts.get()
    make_reference(actor, attempt)
    assert Case.objects.get().references == ["30 days", VAGUE]
    Case.objects.update(turns=["Something else?"])
    with pytest.raises(BadSet, match="reworded"):
        make_reference(actor, attempt)
    Case.objects.all().delete()
    with pytest.raises(BadSet, match="deleted"):
        make_reference(actor, attempt)
