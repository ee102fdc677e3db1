import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.auditlog.models import Event
from apps.reports.charts import Measurement, line_chart
from apps.runs.baselines import CannotPin, newly_failing, pin_baseline
from apps.runs.models import Run
from apps.runs.overrides import override_attempt
from apps.testsets.cases import CaseData
from tests.support.history import BAD, DOWN, GOOD, History, counts
from tests.support.provider import StandIn, judge
from tests.support.runs import asked, bot, connected, finished_run, outcomes, questions, report


@pytest.fixture
def history(actor, project, serve, transactional_db):
    return History(actor, project, serve, cases=7)


def summary(run):
    return report(run)["results"][0]["summary"]


def listed(response):
    return [row[0].question for row in response.context["rows"]]


def test_a_report_says_what_changed_and_what_else_did(actor, history, as_viewer):
    first = history.run(q2=BAD, q3=BAD)
    assert "Nothing to compare with yet" in as_viewer.get(f"{first.get_absolute_url()}changes/").text
    history.testset.cases.filter(turns=["Question 6"]).delete()
    history.testset.cases.filter(turns=["Question 7"]).update(references=["Free."])
    run = history.run(q1="<b>No</b>", q3=BAD, q4=DOWN)
    assert counts(run) == {
        "newly_failing": 1,
        "fixed": 1,
        "still_failing": 1,
        "removed": 1,
        "unknown": 1,
        "still_passing": 2,
    }
    said, overview = summary(run), as_viewer.get(run.get_absolute_url()).text
    for sentence in (
        "Pass rate 60% of 5 decided questions (95% interval: 23–89%).",
        "1 question went from passing to failing, and 1 the other way. Too few to tell",
        "In between, 1 question was removed, 1 question was edited.",
    ):
        assert sentence in said and sentence in overview
    url = f"{run.get_absolute_url()}changes/"
    page = as_viewer.get(url)
    assert listed(page) == ["Question 1"] and GOOD in page.text and "&lt;b&gt;No" in page.text
    assert "Ask the changed" not in page.text
    assert listed(as_viewer.get(url, {"show": "removed"})) == ["Question 6"]
    (attempt,) = newly_failing(run).attempts
    assert attempt.case.question == "Question 1"
    override_attempt(actor, attempt, "passed")
    assert newly_failing(run).total == 0


def test_the_test_counts_questions_and_a_comment_counts_unlisted_new_failures_as_new(
    history, as_viewer, monkeypatch
):
    history.run(trials=3, q7=BAD)
    run = history.run(trials=3, q1=BAD, q2=BAD, q7=BAD)
    assert "Too few to tell" in summary(run)
    Run.objects.filter(pk=run.pk).update(set_aside=True)  # so the next has the same baseline
    run = history.run(**{f"q{number}": BAD for number in range(1, 8)})
    assert "It has really got worse: chance is an unlikely cause (p = 0.015)." in summary(run)
    assert (newly_failing(run, most=2).total, len(newly_failing(run, most=2).attempts)) == (6, 2)

    monkeypatch.setattr("apps.reports.exports.markdown.MAX_LISTED", 2)
    text = as_viewer.get(f"{run.get_absolute_url()}export/markdown/").getvalue().decode()
    new, others = text.split("### Other failures")
    assert "### Newly failing (6)" in new and "- and 4 more" in new
    assert others.startswith(" (1)") and "Question 7" in others and "Question 3" not in others


def test_a_pinned_baseline_holds_until_it_is_unpinned(actor, project, history, as_owner):
    first, second = history.run(), history.run(q1=BAD)
    pin_baseline(actor, second)
    as_owner.post(f"{first.get_absolute_url()}pin/")
    assert list(project.runs.filter(pinned=True)) == [first]
    third = history.run(q1=BAD)
    assert "run 1, the pinned baseline (newly failing: 1" in summary(third)
    as_owner.post(f"{first.get_absolute_url()}unpin/")
    assert "run 3 (still failing: 1" in summary(history.run(q1=BAD))
    assert Event.objects.filter(action__startswith="baseline.").count() == 4
    Run.objects.filter(pk=third.pk).update(partial=True)
    with pytest.raises(CannotPin):
        pin_baseline(actor, third)


def test_side_by_side_has_a_verdict_each_and_finds_where_they_differ(
    actor, project, serve, history, as_viewer
):
    other = connected(actor, project, serve(bot(lambda q: BAD if q[-1] in "25" else GOOD)), name="Next")
    run = finished_run(actor, [history.connection, other], history.testset)
    url = f"{run.get_absolute_url()}side-by-side/"
    page = as_viewer.get(url)
    assert [verdict for _, verdict in page.context["verdicts"]] == ["passed", "not_passed"]
    assert len(listed(page)) == 7
    page = as_viewer.get(url, {"show": "differ"})
    assert listed(page) == ["Question 2", "Question 5"]
    assert [answer.text for _, answer in page.context["rows"][0][1]] == [GOOD, BAD]


def test_a_breakdown_leads_to_the_attempts_with_its_tag(actor, project, history, as_viewer):
    tags = [['退货 & "co"'], ["sale", '退货 & "co"'], ["sales"], ['x, "sale']]
    cases = [CaseData([f"Question {number}"], tags=own) for number, own in enumerate(tags, 1)]
    history.testset = questions(actor, project, cases, "contains:free", "contains:Returns", name="Tagged")
    run = history.run(q2=BAD, q3=DOWN)
    page = as_viewer.get(f"{run.get_absolute_url()}breakdown/")
    rows = {row["name"]: (row["passed"], row["failed"], row["unknown"]) for row in page.context["tags"]}
    assert (rows[tags[0][0]], rows["sale"], rows["sales"]) == ((1, 1, 0), (0, 1, 0), (0, 0, 1))
    assert [(row["subject"], row["failed"]) for row in page.context["checks"]] == [
        ("", 1),
        ("free", 1),
        ("Returns", 0),
    ]
    times = sorted(ms for ms in run.attempts.values_list("latency_ms", flat=True) if ms is not None)
    assert page.context["whole"]["latency"] == {
        "p50": times[1],
        "p90": times[2],
        "p95": times[2],
        "p99": times[2],
    }
    for tag, expected in ((tags[0][0], [1, 0]), ("sale", [1]), ("\0", [1, 2, 0, 3])):
        found = as_viewer.get(run.get_absolute_url(), {"tag": tag}).context["page"]
        assert [attempt.position for attempt in found] == expected


def test_another_judge_regrades_and_its_tokens_are_charted(project, owner, serve, history, as_owner, work):
    analytics = f"{project.get_absolute_url()}analytics/"
    assert "No finished runs yet" in as_owner.get(analytics).text
    first = history.run(q1=BAD)
    provider = StandIn(serve, judge("fail", quote="Returns")).add_for(owner, is_default=False)
    url, chosen = f"{first.get_absolute_url()}regrade/", f"{provider.pk}:{provider.model}"
    form = {"judge": chosen, "checks": "other", "check": ["rubric", "contains"], "value-rubric": "Is curt"}
    page = as_owner.post(url, form)
    assert "needs a value" in page.text and "Is curt" in page.text
    assert "Choose at least one check" in as_owner.post(url, form | {"check": []}).text
    assert as_owner.post(url, form | {"check": "rubric"}).status_code == 302
    work()
    run = project.runs.first()
    assert outcomes(run) == ["failed"] * 7 and len(asked(history.server)) == 7
    assert f"the judge changed from Rules (no model) to {provider.model}" in summary(run)
    assert f'href="{first.get_absolute_url()}"' in as_owner.get(run.get_absolute_url()).text
    history.run()
    charts = as_owner.get(analytics).context
    assert [(str(run), texts) for run, texts in charts["pass_rate"].table] == [
        ("Run 3", ["100% of 7 (64–100%) · Passed"]),
        ("Run 1", ["85.7% of 7 (48–98%) · Not passed"]),
    ]
    assert len(charts["latency"].series[0].points) == 2
    assert (
        charts["tokens"].table == [(run, [f"{run.tokens[provider.model]:,}"])]
        and run.tokens[provider.model] > 0
    )


def test_a_charts_bars_stay_inside_it():
    chart = line_chart("Latency", {"Bot": {Run(number=1): Measurement(70, "", (70, 950))}}, str)
    assert chart.series[0].points[0].interval == ["94.2%", "20.8%"] and chart.levels[-1] == ("0.0%", "1200.0")


def test_pages_take_as_many_queries_for_a_large_run_as_for_a_small_one(
    actor, project, serve, history, as_owner
):
    others = [connected(actor, project, history.server, name=name) for name in "BC"]

    def queries(connections, testset):
        history.says()
        finished_run(actor, connections, testset)
        history.says(**{f"q{number}": BAD for number in range(1, 7)})
        run = finished_run(actor, connections, testset).get_absolute_url()
        urls = [
            run + page
            for page in ("", "?tag=t", "changes/", "side-by-side/", "breakdown/", "export/summary/")
        ]
        for url in [*urls, f"{project.get_absolute_url()}analytics/"]:
            with CaptureQueriesContext(connection) as made:
                assert as_owner.get(url).getvalue()
            yield len(made)

    small, large = (
        questions(
            actor,
            project,
            [CaseData([f"Question {n + 1}"], tags=["t", f"t{n}"]) for n in range(size)],
            "contains:free",
            name=str(size),
        )
        for size in (1, 6)
    )
    few = list(queries([history.connection, others[0]], small))
    assert list(queries([history.connection, *others], large)) == few and max(few) <= 30
