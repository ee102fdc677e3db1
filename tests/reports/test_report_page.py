import re

import pytest

from apps.reports.evidence import highlighted
from tests.support.bots import ANSWER
from tests.support.runs import bot, connected, finished_run, questions
from tests.support.servers import Answer

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize(
    ("text", "quote", "expected"),
    [
        (
            "Within **30** days.",
            "Within **30** days",
            "<mark>Within </mark><strong><mark>30</mark></strong><mark> days",
        ),
        ("a < b & c", "b & c", "a &lt; <mark>b &amp; c</mark>"),
        (
            "[the policy](https://a.example/policy)",
            "policy",
            '<a href="https://a.example/policy">the <mark>policy',
        ),
        ("三十天内可以退货。", "三十天", "<mark>三十天</mark>内"),
        (MARKUP, MARKUP, "<mark>&lt;img src=x"),
    ],
)
def test_a_quote_is_marked_without_changing_the_markup(text, quote, expected):
    assert expected in highlighted(text, [quote])


@pytest.fixture
def run(actor, project, serve, transactional_db):
    answers = {"Question 58": "No.", "Question 59": Answer("", 404), MARKUP: f"{MARKUP} is free"}
    connection = connected(actor, project, serve(bot(lambda q: answers.get(q, ANSWER))), name=MARKUP)
    cases = [*(f"Question {number}" for number in range(60)), MARKUP]
    return finished_run(actor, connection, questions(actor, project, cases, "contains:free"))


def listed(response):
    return [attempt.case.question for attempt in response.context["page"]]


def test_the_report_of_a_run_with_two_pages(project, run, as_viewer, as_owner):
    url = run.get_absolute_url()
    page = as_owner.get(url)
    assert listed(page)[:3] == ["Question 58", "Question 59", "Question 0"]
    assert "not its tools or the data" in page.text
    assert listed(as_viewer.get(url, {"show": "review"})) == ["Question 59"]
    assert listed(as_viewer.get(url, {"q": "QUESTION 57"})) == ["Question 57"]

    # What needs review is named by its cause, beside one percentage.
    assert "Needs review: 1 with no reply." in page.text and "Retry 1 with no reply" in page.text
    verdict = re.search(r'<section class="verdict.*?</section>', page.text, re.DOTALL)[0]
    in_sight = re.sub("<details.*?</details>", "", verdict)
    assert "59 of 61 passed (96.7%)" in in_sight and "98.3%" not in in_sight
    assert "Pass rate 98.3% of 60 decided questions" in verdict
    summary = as_owner.get(f"{url}export/summary/").getvalue().decode()
    assert "Needs review: 1 with no reply." in summary and "Pass rate 98.3%" not in summary

    # “Next” goes on to the second page.
    attempt = run.attempts.get(position=47)
    page = as_viewer.get(attempt.get_absolute_url())
    assert page.context["page"].number == 1
    page = as_viewer.get(re.search(r'data-key="j" href="([^"?]+)', page.text)[1])
    assert (page.context["attempt"].case.question, page.context["page"].number) == ("Question 48", 2)
    assert page.context["listing"].previous == attempt

    for url in (
        run.attempts.last().get_absolute_url(),
        project.get_absolute_url(),
        f"/projects/{project.pk}/runs/",
    ):
        text = as_viewer.get(url).text
        assert "&lt;img src=x" in text and MARKUP not in text, url
