"""A criterion that names certain questions is not met by a run that lacks them."""

import pytest

from apps.reports.exports import EXPORTS
from apps.runs.engine.work import work_in_this_process
from apps.runs.manual.sheet import judge_answers, save_answer, start_manual_run
from apps.testsets.cases import CaseData
from tests.support.runs import questions
from tests.support.sheets import RIGHT

pytestmark = pytest.mark.django_db(transaction=True)


def tagged_set(actor, project, tags, name="Questions", **criteria):
    cases = [CaseData([f"{name} {n}?"], references=["30 days"], tags=own) for n, own in enumerate(tags, 1)]
    return questions(actor, project, cases, name=name, pass_share=90, **criteria)


def answered(actor, project, answers):
    run = start_manual_run(actor, project)
    for attempt in run.attempts.all():
        if attempt.case.question in answers:
            save_answer(actor, attempt, RIGHT)
    judge_answers(actor, run)
    work_in_this_process(run, allow_internal=False, on_tick=lambda: None)
    return run.verdict, run.results.last().findings[-1]["found"]


def test_a_required_tag_needs_its_questions(actor, project):
    rows = [  # the tags of a question that is answered and of one that is not, and whether that is a draft
        ([], ["Critical"], True, "inconclusive", "1 with this tag is a draft and was not asked"),
        ([], ["critical"], False, "inconclusive", "1 was left empty on the answer sheet"),
        (["critical"], ["critical"], False, "inconclusive", "(100%); 1 was left empty on the answer sheet"),
        (["critical"], ["critical"], True, "passed", "(100%); 1 with this tag is a draft and was not asked"),
        ([], [], False, "inconclusive", "no question has this tag, so nothing was tested for it"),
        (["critical"], [], False, "passed", "1 of 1 passed (100%)"),
    ]
    for name, (first, second, is_draft, *_) in zip("ABCDEF", rows, strict=True):
        testset = tagged_set(actor, project, [first, second], name, must_pass_tags=["critical"])
        testset.cases.filter(turns=[f"{name} 2?"]).update(confirmed=not is_draft)
    answered(actor, project, [f"{name} 1?" for name in "ABCDEF"])
    for result, (*_, verdict, found) in zip(project.runs.get().results.all(), rows, strict=True):
        assert result.verdict == verdict and result.findings[-1]["found"].endswith(found), result


def test_a_set_with_a_required_tag_counts_even_if_none_of_it_was_answered(actor, project, as_owner):
    tagged_set(actor, project, [[]], "A")
    tagged_set(actor, project, [["critical"]], "B", must_pass_tags=["critical"])
    assert answered(actor, project, ["A 1?"]) == ("inconclusive", "none was")
    run = project.runs.get()
    for page in ("", "breakdown/", "changes/", "review/done/"):
        assert as_owner.get(run.get_absolute_url() + page, follow=True).status_code == 200
    assert all(b"".join(export.response(run)) for export in EXPORTS.values())


def test_no_regressions_needs_the_questions_that_passed_before(actor, project):
    tagged_set(actor, project, [[], []], no_regressions=True)
    assert answered(actor, project, ["Questions 1?", "Questions 2?"])[0] == "passed"
    verdict, found = answered(actor, project, ["Questions 1?"])
    assert verdict == "inconclusive" and "1 was left empty" in found
