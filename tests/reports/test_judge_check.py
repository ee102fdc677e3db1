import pytest
from django.urls import reverse

from apps.judging.agreement import agreement
from apps.reports.views.judge_check import conclusion
from apps.runs import spot_checks
from apps.runs.models import Grade
from apps.runs.overrides import override_grade
from tests.support.runs import report
from tests.support.sheets import RIGHT, VAGUE, judged_run

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_sample_is_blind_and_changes_no_verdict(actor, project, as_owner, as_viewer):
    run = judged_run(actor, project, [RIGHT, RIGHT, RIGHT, VAGUE], "correct", "contains:days")
    judged = run.attempts.first().grades.get(kind="correct")
    override_grade(actor, judged, "fail", "Too curt.")
    Grade.objects.update(leaning=0.9)
    before, url = report(run), reverse("check-judge", args=[project.pk, run.pk])
    as_owner.post(url)
    as_owner.post(url)
    checks = list(run.spot_checks.all())
    assert [(check.grade.kind, check.grade.computed_verdict) for check in checks] == [("correct", "pass")] * 3

    for check, verdict in zip(checks, ["pass", "fail", "undecided"], strict=True):
        page = as_owner.get(url).text
        assert RIGHT in page
        assert not [
            hint for hint in ["<mark>", 'class="status', "Too curt", "Judged by", "leans"] if hint in page
        ]
        assert "Agreement" not in as_viewer.get(url).text
        as_owner.post(url, {"item": check.pk, "verdict": verdict})

    as_owner.post(url, {"item": checks[1].pk, "verdict": "pass"})  # too late
    page = as_owner.get(url)
    assert "Too few to tell" in page.text and "1 of 2 (50%)" in page.text
    assert page.context["disagreements"] == [checks[1]]
    assert report(run) == before
    with pytest.raises(spot_checks.CannotCheck, match="no further"):
        spot_checks.draw_sample(actor, run)


@pytest.mark.parametrize(
    ("both", "neither", "differ", "said"),
    [
        (4, 4, 0, "Too few to tell."),
        (40, 0, 0, "gave them all the same grade"),
        (19, 1, 0, "could be good or poor"),
        (10, 10, 0, "agrees well"),
        (10, 10, 20, "often disagrees"),
        (160, 160, 80, "moderately"),
    ],
)
def test_the_conclusion_follows_the_uncertainty(both, neither, differ, said):
    pairs = (
        [(True, True)] * both + [(False, False)] * neither + [(True, False), (False, True)] * (differ // 2)
    )
    assert said in conclusion(agreement(pairs))


def test_voice_is_marked_and_changes_no_score(actor, project, as_owner):
    run, marks = judged_run(actor, project, [RIGHT]), {1: "On voice", 0.5: "Partly on voice", 0: "Off voice"}
    attempt = run.attempts.get()
    for score in marks:
        attempt.grades.create(kind="voice", verdict="pass" if score else "fail", score=score, advisory=True)
    page = as_owner.get(attempt.get_absolute_url()).text
    assert [mark for mark in marks.values() if f">{mark}</span>" not in page] == []
    for grade in attempt.grades.filter(kind="voice"):
        override_grade(actor, grade, "fail")
    assert (report(run)["verdict"], run.score) == ("passed", 1)
