"""Tool calls and usage in the evidence, in Changes and in exports, and “Expect these calls”."""

import csv
from dataclasses import replace
from uuid import uuid4

import pytest
from django.urls import reverse

from apps.auditlog.models import Event
from apps.judging.checks import parse_check
from apps.reports.exports.tables import csv_table
from apps.runs.engine.work import work_in_this_process
from apps.runs.reruns import regrade
from apps.testsets.case_changes import delete_cases, update_case
from apps.testsets.cases import CaseData
from tests.support.runs import bot, connected, finished_run, outcomes, questions, report

pytestmark = pytest.mark.django_db(transaction=True)

SAID, REFUND, STATUS = "Here is your booking.", "Refund booking A1", "Where is booking A1?"
BUTTON = "Expect these calls"
LOOK_UP = {"tool": "look_up", "args": {"booking": "A1"}, "result": {"paid": 89}, "duration_ms": 12}


def refund(booking="A1", amount=89, **more):
    return {"tool": "refund", "args": {"booking": booking, "amount": amount, "key": str(uuid4())}, **more}


def good(question):
    return {"steps": {REFUND: [LOOK_UP, refund()], STATUS: [LOOK_UP]}.get(question, [])}


FAULTS = {
    "wrong booking": (REFUND, [LOOK_UP, refund("B7", 8900)]),
    "before looking": (REFUND, [refund(), LOOK_UP]),
    "twice": (REFUND, [LOOK_UP, refund(), refund()]),
    "unasked": (STATUS, [LOOK_UP, refund()]),
    "where none is expected": ("Thanks", [refund()]),
}


@pytest.fixture
def run_with(actor, project, serve):
    """Runs one set on one connection, whose replies have the fields that `agent` gives."""
    agents = [good]
    server = serve(bot(lambda text: {"reply": SAID} | agents[-1](text)))
    connection = connected(actor, project, server, concurrency=1)
    testset = questions(actor, project, [REFUND, STATUS, "Thanks"], "contains:booking")

    def run(agent, **options):
        agents.append(agent)
        return finished_run(actor, connection, testset, **options)

    run.testset = testset
    return run


def with_calls(question, calls):
    return lambda text: {"steps": calls} if text == question else good(text)


def page(client, run, name, *more, **query):
    return client.get(reverse(name, args=[run.project_id, run.pk, *more]), query).text


def expect(client, attempt):
    url = reverse("expect-calls", args=[attempt.run.project_id, attempt.run_id, attempt.pk])
    return client.post(url, follow=True)


def comparison(run):
    found = run.results.get().comparison
    return found["shifts"]["calls_differ"], found["calls_not_compared"]


def test_expected_calls_pass_the_good_agent_and_fail_each_faulty_one(run_with, as_owner, as_viewer):
    attempts = list(run_with(good).attempts.all())
    url = attempts[0].get_absolute_url()
    assert BUTTON in as_owner.get(url).text and BUTTON not in as_viewer.get(url).text
    assert expect(as_viewer, attempts[0]).status_code == 403
    assert "may differ in each run: key of refund." in expect(as_owner, attempts[0]).text
    assert "has these checks already" in expect(as_owner, attempts[0]).text
    for attempt in attempts[1:]:
        assert BUTTON not in expect(as_owner, attempt).text
    assert Event.objects.filter(action="case.changed").count() == 3

    again = run_with(good)
    assert (outcomes(again), comparison(again)) == (["passed"] * 3, (0, 0))
    faults = list(FAULTS.values())

    def faulty(text):  # it makes each mistake in one trial
        return {"steps": faults.pop(0)[1]} if faults and faults[0][0] == text else good(text)

    failures = run_with(faulty, trials=3).attempts.filter(outcome="failed")
    for failed, (fault, (question, calls)) in zip(failures, FAULTS.items(), strict=True):
        assert failed.case.question == question, fault
        items = as_owner.get(failed.get_absolute_url()).text.partition('class="calls"')[2].split("<li")[1:]
        marked = [index for index, item in enumerate(items[: len(calls)]) if "Fails “" in item]
        assert marked == [0 if fault == "before looking" else len(calls) - 1], fault
    assert "must not have failed" in expect(as_owner, failed).text


def test_a_case_that_has_changed_gets_no_checks(actor, run_with, as_owner):
    attempts, (first, second, third) = run_with(good).attempts.all(), run_with.testset.cases.all()
    update_case(actor, first, replace(first.data, checks=[parse_check("not_calls_tool:refund")]))
    update_case(actor, second, CaseData(["Where is booking B7?"]))
    delete_cases(actor, run_with.testset, [third.pk])
    for attempt, problem in zip(
        attempts, ["fail the check", "been edited", "so it cannot expect"], strict=True
    ):
        assert expect(as_owner, attempt).text.count(problem) == 2  # the message, and in place of the button
    assert [len(case.checks) for case in run_with.testset.cases.all()] == [1, 0]


def test_the_evidence_says_what_was_seen(actor, run_with, as_owner, monkeypatch):
    run = run_with(with_calls(REFUND, [LOOK_UP, refund(error="<b>Declined</b>")]))
    evidence = as_owner.get(run.attempts.first().get_absolute_url()).text
    for text in (evidence, b"".join(as_owner.get(f"{run.get_absolute_url()}export/html/")).decode()):
        parts = [
            "<bdi>look_up",
            "12 ms",
            "paid&quot;: 89",
            "<bdi>refund",
            "gave an error",
            "&lt;b&gt;Declined",
        ]
        assert (places := [text.index(part, text.index('class="calls"')) for part in parts]) == sorted(places)
    assert "No tool calls." in as_owner.get(run.attempts.last().get_absolute_url()).text

    case = run_with.testset.cases.first()
    update_case(actor, case, replace(case.data, checks=[parse_check("not_calls_tool:refund")]))
    hidden = run_with(lambda _: {}).attempts.first()
    evidence = as_owner.get(hidden.get_absolute_url()).text
    assert "could not see the tool calls" in evidence
    assert "No tool calls" not in evidence and "Expect no calls" not in evidence
    assert "seen all its calls" in expect(as_owner, hidden).text

    monkeypatch.setattr("apps.formats.replies.tool_calls.MAX_TOOL_CALLS", 3)
    cut = run_with(with_calls(REFUND, [{"tool": "search", "id": str(n)} for n in range(4)]))
    assert "may not have seen all of the tool calls.</p>" in page(
        as_owner, cut, "attempt", cut.attempts.first().pk
    )
    assert comparison(cut) == (0, 3)


def test_changes_compares_only_calls_that_were_seen(actor, run_with, as_owner):
    run_with(good)
    run = run_with(with_calls(REFUND, [LOOK_UP, refund(amount="89.0")]))
    assert comparison(run) == (0, 0)
    trials = iter([89, 8900])  # both pass, and only the second differs
    run = run_with(
        lambda text: {"steps": [LOOK_UP, refund(amount=next(trials))]} if text == REFUND else good(text),
        trials=2,
    )
    text = page(as_owner, run, "run-changes")
    assert "1 question led to other tool calls" in text and "8900" in text and text.count("Differs") == 2
    work_in_this_process(again := regrade(actor, run), allow_internal=False, on_tick=lambda: None)
    assert comparison(again) == (0, 0)

    hidden = run_with(lambda _: {})
    assert comparison(hidden) == (0, 3) and "are not compared" in page(as_owner, hidden, "run-changes")
    assert comparison(run_with(good)) == (0, 3)
    # This agent leaves an empty list out. Its other replies show that it lists its calls.
    assert comparison(run_with(lambda text: good(text) if text == REFUND else {})) == (1, 0)


def test_usage_is_shown_with_how_many_replies_reported_it(actor, project, serve, as_owner):
    def metered(question):
        usage = {"input_tokens": 1000, "output_tokens": 20} | ({"cost": 0.000004} if question == "A" else {})
        return {"reply": SAID, "usage": usage}

    agents = [metered]
    known = connected(actor, project, serve(bot(lambda text: agents[-1](text))))
    unknown = connected(actor, project, serve(bot()), name="Other")
    testset = questions(actor, project, ["A || B", "C"], "contains:booking")
    run = finished_run(actor, [known, unknown], testset)
    agents.append(lambda _: SAID)
    later = finished_run(actor, known, testset)
    for text in (page(as_owner, run, "run-side-by-side"), page(as_owner, later, "run-changes")):
        table = text.partition("Latency, tokens and cost")[2].partition("</table>")[0]
        assert all(part in table for part in ("Median reply", "3,000", "1,000 a reply", "0.000004"))
        assert (table.count("from 1 of 3 replies"), table.count("Not reported")) == (1, 3)

    first, second = (result["usage"] for result in report(run)["results"])
    assert (first["input_tokens"], first["cost"], first["reported_by"]["cost"]) == (3000, 0.000004, 1)
    assert (second["replies"], second["cost"], second["input_tokens"]) == (3, None, None)
    rows = list(csv.DictReader("".join(csv_table(run)).splitlines(keepends=True)))
    assert [row["input_tokens"] for row in rows] == ["2000", "", "1000", ""]
    assert (rows[0]["usage_note"], rows[2]["cost"], rows[2]["tool_calls"]) == (
        "Cost from 1 of 2 replies.",
        "",
        "",
    )
    for name in ("html", "markdown", "junit"):
        exported = b"".join(as_owner.get(f"{run.get_absolute_url()}export/{name}/")).decode()
        assert "cost 0.000004 (from 1 of 3 replies)" in exported, name
