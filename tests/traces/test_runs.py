"""Runs against agents whose tool calls show only in their traces."""

import json
from datetime import timedelta

import pytest
from django.apps import apps
from django.core import serializers
from django.db import connection as database
from django.utils import timezone

from apps.judging.checks import parse_check
from apps.runs.engine import trace_waiter
from apps.runs.engine.crashes import TRY_ALONE
from apps.runs.engine.work import work_in_this_process
from apps.runs.lifecycle import cancel_run, start_run
from apps.runs.models import Attempt
from apps.runs.reruns import ask_failed_again, regrade, resume_run
from apps.testsets.cases import CaseData
from apps.traces import reading
from apps.traces.models import SpanBatch, Trace
from apps.traces.reading import TraceTimes
from apps.traces.receiving import receive
from apps.traces.switch import set_tracing, tracing_of
from tests.support.a2a_agents import Shop, agents, connect_agent  # noqa: F401
from tests.support.bots import KEY
from tests.support.runs import GREETING, connected, finished_run, outcomes, questions, report
from tests.support.servers import Answer
from tests.support.traces import AGENT, CHAT, PROTOBUF, encoded, recording, tool

pytestmark = pytest.mark.django_db(transaction=True)

COOKIE = "c00kie-4f9a1b7e2d"
SAID = "Returns are free for 30 days."
REFUND = tool("refund", json.dumps({"order": "B7", "auth": KEY}), result=f"Signed in with {COOKIE}")
SEARCH = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": json.dumps([{"content": SAID}])}
# The words of a question choose the agent's spans.
SPANS = {"refund": REFUND, "search": SEARCH, "agent": AGENT, "chat": CHAT | {"gen_ai.usage.input_tokens": 12}}


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(reading, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(trace_waiter, "POLL_SECONDS", 0.05)


class TracedAgent:
    """It exports before it replies, except for what a question says to hold back."""

    def __init__(self, project):
        self.project, self.held = project, []

    def export(self, spans):
        receive(self.project.pk, encoded(spans), PROTOBUF, "")

    def __call__(self, request):
        if request.json["message"] == GREETING:
            return {"reply": "Hello! I can help with orders."}
        words = request.json["message"].split()
        with recording(request.headers["traceparent"]) as recorded:
            for word in filter(SPANS.get, words):
                recorded.leaf(SPANS[word])
        *inner, root = recorded.spans
        self.held += [root, *inner] if "late" in words else []
        self.export([] if "late" in words else inner if "rootless" in words else [root, *inner])
        database.close()
        headers = {"Set-Cookie": f"session={COOKIE}"}
        return Answer({"reply": SAID}, 500 if "crash" in words else 200, headers)


@pytest.fixture
def agent(project):
    return TracedAgent(project)


@pytest.fixture
def traced(actor, project, serve, agent):
    connection = connected(actor, project, serve(agent), concurrency=1)
    set_tracing(actor, connection, enabled=True, wait_seconds=1)
    return connection


def do(run, on_tick=lambda: None):
    work_in_this_process(run, allow_internal=False, on_tick=on_tick)
    return run


def test_only_a_complete_trace_proves_that_a_tool_was_not_called(actor, project, traced):
    expected = {
        "agent chat refund || agent chat": "failed",
        "rootless refund": "failed",
        "refund crash": "failed",
        "crash": "error",
        "late refund": "undecided",
        "rootless agent chat": "undecided",
        "nothing but the request": "passed",  # other questions show that a call would have a span
        "agent chat": "passed",
    }
    testset = questions(actor, project, list(expected), "not_calls_tool:refund", retries=0)
    run = finished_run(actor, traced, testset)
    assert outcomes(run) == list(expected.values())
    attempts = report(run)["attempts"]
    assert "No span of the trace arrived within 1 s" in attempts[4]["grades"][0]["reason"]
    first, second = attempts[0]["transcript"]
    (call,) = first["reply"]["tool_calls"]
    assert (call["arguments"], call["result"]) == ({"order": "B7", "auth": "••••"}, "Signed in with ••••")
    assert (first["trace"]["state"], first["reply"]["usage"]["input_tokens"]) == ("complete", 12)
    assert first["trace"]["id"] != second["trace"]["id"] and not second["reply"]["tool_calls"]
    everything = "".join(serializers.serialize("json", m._default_manager.all()) for m in apps.get_models())
    assert KEY not in everything and COOKIE not in everything
    assert not Trace.objects.exists() and tracing_of(traced).latest

    assert outcomes(do(regrade(actor, run))) == list(expected.values())
    set_tracing(actor, traced, enabled=False)  # without traces, the first run's calls would vouch for a rerun
    assert ask_failed_again(actor, run, in_command=True).connections.get().trace_wait_seconds == 1


def test_an_attempt_that_is_tried_alone_after_crashes_waits_too(actor, project, traced):
    testset = questions(actor, project, ["refund"], "not_calls_tool:refund")
    run = start_run(actor, project, [traced], [testset], in_command=True)
    run.crashes = {str(run.attempts.get().pk): TRY_ALONE}
    run.save()
    assert outcomes(do(run)) == ["failed"]


def test_spans_of_requests_alone_prove_nothing(actor, project, traced):
    run = finished_run(
        actor, traced, questions(actor, project, ["Hello", "agent chat"], "not_calls_tool:refund")
    )
    assert outcomes(run) == ["undecided", "passed"]
    assert "nothing in it shows that tool calls are recorded" in run.attempts.first().reason


def test_retrieved_passages_are_graded_and_unseen_ones_are_not_missed(actor, project, traced):
    hit, grounded = parse_check("hit_rate"), parse_check("grounded")
    cases = [CaseData([question], contexts=[SAID], checks=[hit]) for question in ("search", "late search")]
    cases += [CaseData([question], checks=[grounded]) for question in ("search again", "late again")]
    run = finished_run(actor, traced, questions(actor, project, cases, "contains:30 days"))
    assert outcomes(run) == ["passed", "undecided"] * 2
    assert "may not have seen all that the chatbot retrieved" in run.attempts.last().reason


def test_asking_goes_on_while_traces_are_awaited_and_a_stopped_run_resumes_with_them(
    actor, project, traced, agent
):
    set_tracing(actor, traced, wait_seconds=600)
    testset = questions(
        actor, project, ["late refund", "late agent chat", "late chat agent"], "not_calls_tool:refund"
    )
    run = start_run(actor, project, [traced], [testset], in_command=True)

    def cancel_once_all_are_asked():
        if run.attempts.filter(stage=Attempt.Stage.ASKED).count() == 3:
            cancel_run(actor, run)

    assert do(run, cancel_once_all_are_asked).status == "cancelled"
    latencies = list(run.attempts.values_list("latency_ms"))
    for span in agent.held * 2:  # each root comes before its children, and all come twice
        agent.export([span])
    assert outcomes(do(regrade(actor, run))) == ["undecided"] * 3
    assert (Trace.objects.count(), SpanBatch.objects.count()) == (3, 8)

    earlier = timezone.now() - timedelta(minutes=3)  # quiet, though the wait is far from over
    Trace.objects.update(replied_at=earlier, last_span_at=earlier)
    assert outcomes(do(resume_run(actor, run, in_command=True))) == ["failed", "passed", "passed"]
    assert list(run.attempts.values_list("latency_ms")) == latencies and len(agent.held) == 8
    assert run.attempts.first().last_reply.tool_calls[0].result == "Signed in with ••••"
    assert not Trace.objects.exists()


@pytest.mark.parametrize(("limit", "size"), [("MOST_WAITING", 1), ("BACKLOG_CHARACTERS", len(SAID))])
def test_asking_pauses_while_too_much_waits_for_its_traces(limit, size, actor, project, traced, monkeypatch):
    monkeypatch.setattr(trace_waiter, limit, size)
    set_tracing(actor, traced, wait_seconds=600)
    testset = questions(actor, project, [f"late {number}" for number in range(4)], "contains:30 days")
    run = start_run(actor, project, [traced], [testset], in_command=True)
    asked = []

    def end_the_wait_after_a_while():
        if (count := run.attempts.filter(stage=Attempt.Stage.ASKED).count()) >= 2:
            asked.append(count)
        if len(asked) >= 2:
            Trace.objects.exclude(replied_at=None).update(replied_at=timezone.now() - timedelta(hours=1))

    assert outcomes(do(run, end_the_wait_after_a_while)) == ["passed"] * 4
    assert asked[:2] == [2, 2]


@pytest.mark.parametrize(
    "since_reply, since_span, is_quiet, is_over",
    [
        (5, 9, False, False),
        (9, 5, False, False),
        (9, 6, True, False),
        (30, 6, True, True),
        (31, 2, False, False),
        (36, 2, False, True),
    ],
)
def test_late_spans_get_their_quiet_time(monkeypatch, since_reply, since_span, is_quiet, is_over):
    monkeypatch.undo()
    now = timezone.now()
    times = TraceTimes(now, now - timedelta(seconds=since_reply), now - timedelta(seconds=since_span))
    assert (times.is_quiet(30), times.is_over(30)) == (is_quiet, is_over)


def test_an_a2a_agent_gets_each_turns_traceparent(actor, project, agents):  # noqa: F811
    received = []

    class Noting(Shop):
        async def execute(self, context, event_queue):
            received.append(context.call_context.state["headers"].get("traceparent"))
            await super().execute(context, event_queue)

    connection = connect_agent(actor, project, agents(Noting()).url)
    set_tracing(actor, connection, enabled=True, wait_seconds=1)
    run = finished_run(
        actor, connection, questions(actor, project, ["Returns? || And shipping?"], "latency:9000")
    )
    sent = [turn.trace.id for turn in run.attempts.get().transcript]
    assert [header.split("-")[1] for header in received[-2:]] == sent and len(set(sent)) == 2
