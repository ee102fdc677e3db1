import re

import pytest
from django.urls import reverse

from apps.runs.lifecycle import cancel_run
from apps.runs.manual.sheet import save_answer
from apps.runs.models import Grade
from apps.runs.overrides import override_attempt, override_verdict
from apps.runs.results import decide
from apps.testsets.cases import CaseData
from tests.support.pages import page_text
from tests.support.runs import bot, connected, finished_run, outcomes, questions
from tests.support.sheets import RIGHT, VAGUE, judged_run, open_sheet

pytestmark = pytest.mark.django_db(transaction=True)


class Reviewer:
    """Sends the review page's forms, and follows where they lead."""

    def __init__(self, client, run):
        self.client, self.run = client, run
        self.start()

    def start(self):
        self.page = self.client.get(reverse("review", args=[self.run.project_id, self.run.pk]), follow=True)

    @property
    def attempt(self):
        return self.page.context["attempt"]

    @property
    def text(self):
        return page_text(self.page)

    def press(self, key, note=""):
        button = re.search(rf'<button ([^>]*)data-key="{key}"', self.page.text)[1]
        given = dict(re.findall(r'(\w+)="([^"]*)"', button))
        data = {
            "next": self.page.context["following"],
            "note": note,
            "seen": re.search(r'name="seen" value="(.*?)"', self.page.text)[1],
            given.get("name", ""): given.get("value", ""),
        }
        self.post(given.get("formaction") or self.url("override-attempt"), data)

    def grade(self, verdict):
        here = self.url("review-attempt")
        self.post(
            self.url("override-grade"), {"grade": self.attempt.grades.get().pk, "to": verdict, "next": here}
        )

    def url(self, name):
        return reverse(name, args=[self.run.project_id, self.run.pk, self.attempt.pk])

    def post(self, url, data):
        self.page = self.client.post(url, data, follow=True)


def test_it_counts_down_and_stops_when_the_verdict_is_settled(actor, project, as_owner):
    reviewer = Reviewer(as_owner, judged_run(actor, project, [RIGHT] * 15 + [VAGUE] * 5))
    assert (
        "As few as 3 more decisions could settle the verdict. Passed needs at least 3 passes."
        in reviewer.text
    )
    reviewer.press("f")
    assert "As few as 2 more decisions" in reviewer.text and "at least 2 failures" in reviewer.text
    for key in "pp":
        reviewer.press(key)
    assert "1 more decision could settle" in reviewer.text
    reviewer.press("p")
    assert "The verdict is settled: Passed. The 1 left cannot change it." in reviewer.text
    assert "Review the rest" in reviewer.text


def test_a_required_question_comes_first_and_then_what_the_judge_leans_to_pass(actor, project, as_owner):
    run = judged_run(actor, project, [VAGUE] * 6)
    copy = run.sets.get()
    copy.criteria |= {"pass_share": 50, "must_pass_tags": ["critical"]}
    copy.save()
    copy.cases.filter(turns=["Question 6?"]).update(tags=["critical"])
    for position, leaning in {0: 0.1, 1: 0.2, 3: 0.9, 4: 0.8}.items():
        Grade.objects.filter(attempt__position=position).update(leaning=leaning)
    reviewer, seen = Reviewer(as_owner, run), []
    while "is settled" not in reviewer.text:
        seen.append((reviewer.attempt.position, "The judge leans to pass" in reviewer.text))
        reviewer.press("p")
    assert seen == [(5, False), (4, True), (3, True)]


def test_identical_replies_to_one_case_are_one_item(actor, project, serve, as_owner):
    replies = {"A?": [VAGUE, VAGUE.upper(), "Never mind."], "B?": [VAGUE] * 3}
    link = connected(actor, project, serve(bot(lambda question: replies[question].pop(0))), concurrency=1)
    testset = questions(actor, project, [CaseData([text], references=["30 days"]) for text in replies])
    run = finished_run(actor, link, testset, trials=3)
    reviewer = Reviewer(as_owner, run)
    assert "3 left" in reviewer.text and "One decision for 2 identical attempts" in reviewer.text
    reviewer.press("p")
    assert outcomes(run) == ["passed"] * 2 + ["undecided"] * 4
    reviewer.press("b")
    reviewer.press("u")
    assert outcomes(run) == ["undecided"] * 6
    reviewer.grade("pass")
    assert outcomes(run) == ["passed"] * 2 + ["undecided"] * 4


def test_undo_stays_on_its_item_and_notes_outlive_skip_and_back(actor, project, as_owner):
    reviewer = Reviewer(as_owner, judged_run(actor, project, [VAGUE] * 4))
    first = reviewer.attempt
    reviewer.press("p", "Fine")
    second = reviewer.attempt
    reviewer.press("s", "Ask Sam")
    reviewer.press("b", "Not read yet")
    assert (reviewer.attempt, reviewer.page.context["note"]) == (second, "Ask Sam")
    reviewer.press("b", "Ask Sam")
    reviewer.press("u", reviewer.page.context["note"])
    assert (reviewer.attempt, reviewer.attempt.outcome) == (first, "undecided")
    assert reviewer.page.context["note"] == "Fine"
    reviewer.press("p")
    assert reviewer.page.context["note"] == "Not read yet"

    third = reviewer.attempt  # “Back” also returns to an item that a grade's override decided
    reviewer.grade("pass")
    assert reviewer.attempt == third and "Back b" in reviewer.text
    reviewer.press("s")
    reviewer.press("b")
    assert reviewer.attempt == third


def test_one_sentence_is_marked_and_a_grade_against_a_wider_decision_is_never_silent(
    actor, project, as_owner
):
    run = judged_run(actor, project, ["Hello there! You get about four weeks of <b>days</b>. Anything else?"])
    reviewer = Reviewer(as_owner, run)
    reply, expected = reviewer.page.text.partition('aria-label="Reply"')[2].split('aria-label="Expected"')
    assert "Hello there! <mark>You get about four weeks of &lt;b&gt;days&lt;/b&gt;.</mark> Anything" in reply
    assert "30 days" in expected and "leans" not in reviewer.page.text

    override_attempt(actor, run.attempts.get(), "passed")
    override_verdict(actor, run, "passed", "Ship it")
    reviewer.grade("fail")
    assert outcomes(run) == ["failed"] and "The pass by owner was undone." in reviewer.text
    assert "The criteria now give Not passed, but the verdict stays Passed" in reviewer.text
    override_attempt(actor, run.attempts.get(), "failed")
    reviewer.grade("pass")
    assert outcomes(run) == ["failed"] and "the attempt stays Failed, as owner decided" in reviewer.text


def test_it_says_when_review_cannot_settle_the_verdict(actor, project, as_owner):
    run = open_sheet(actor, project, 20)
    save_answer(actor, run.attempts.first(), VAGUE)
    cancel_run(actor, run)
    assert "No decision here can settle the verdict." in Reviewer(as_owner, run).text


def test_a_settled_mean_says_whether_a_decision_could_overturn_it(actor, project, as_owner):
    run = judged_run(actor, project, [RIGHT, "Some days more than a month."], "correct", "contains:days")
    for mark, said in [(50, "The 1 left cannot change it."), (70, "whole attempt still could")]:
        run.sets.update(criteria={"mean_score": mark})
        decide(run)
        text = Reviewer(as_owner, run).text
        assert "The verdict is settled: Passed." in text and said in text


def test_a_page_that_was_left_open_does_not_replace_a_newer_decision(actor, project, as_owner):
    run = judged_run(actor, project, [VAGUE])
    first, second = Reviewer(as_owner, run), Reviewer(as_owner, run)
    first.press("f")
    second.press("p", "Close enough.")
    assert "owner marked this “failed” after you opened the page" in second.text
    assert second.page.context["note"] == "Close enough." and project.decisions.get().verdict == "fail"
    second.press("p")
    assert project.decisions.get().verdict == "pass"
