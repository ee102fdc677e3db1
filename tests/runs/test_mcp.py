"""MCP tests through the engine, against a server built with the SDK. The model is a stand-in."""

import asyncio
from contextlib import ExitStack

import pytest
from django import db
from django.urls import reverse
from mcp_types import CallToolResult, TextContent, Tool

from apps.connections.connection_test import test_now
from apps.connections.mcp_tools import tick_tools
from apps.connections.models import Connection
from apps.judging.checks import parse_check
from apps.runs.lifecycle import default_connections, start_run
from apps.runs.plans import CannotStart
from apps.testsets.cases import CaseData, call_case
from apps.testsets.sets import create_set
from tests.support.mcp_servers import allow, connect_mcp, good_server, running
from tests.support.provider import PROTOCOLS, Says, StandIn, calls, error
from tests.support.runs import bot, connected, finished_run, outcomes, questions, report

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def called():
    return []


@pytest.fixture
def server(called):
    return good_server(called)


@pytest.fixture
def notes(actor, project, settings, server):
    """A connection on which `add` and `read_note` are ticked, and `delete_note` is not."""
    with ExitStack() as stack:
        allow(settings, url := stack.enter_context(running(server.streamable_http_app())))
        yield test_now(connect_mcp(actor, project, url, ["add", "read_note"]))


def run_of(actor, connection, *cases, pass_share=None, **setup):
    testset = create_set(actor, connection.project, "Tools", list(cases), kind="mcp", setup=setup)
    testset.criteria = {"pass_share": pass_share}
    return finished_run(actor, connection, testset)


def add(a, b, *checks):
    return call_case("add", {"a": a, "b": b}, list(map(parse_check, checks)))


def goal(*criteria, text="Find the welcome note"):
    return CaseData([text], setup={"criteria": list(criteria)})


def by_goal(scripts):
    """Each goal has a script of its own, whose last step repeats."""

    def step(call):
        own = next(script for text, script in scripts.items() if text in call.text)
        return own.pop(0) if len(own) > 1 else own[0]

    return step


def entry(verdict="pass", quote="Hello there.", **more):
    return {"quote": quote, "reason": "Scripted.", "verdict": verdict, **more}


def tab(client, run):
    return client.get(reverse("run-server", args=[run.project_id, run.pk])).text


def test_fixed_cases_are_graded_and_an_unticked_tool_is_never_called(actor, notes, called, as_viewer):
    run = run_of(
        actor,
        notes,
        add(20, 22, "equals:42"),
        add(1, 1, "equals:3"),
        call_case("read_note", {"title": "<b>none</b>"}, [], expects_error=True),
        call_case("read_note", {"title": "gone"}, []),
        call_case("read_note", {"title": "welcome"}, [], expects_error=True),
        call_case("delete_note", {"title": "welcome"}, []),
    )
    assert outcomes(run) == ["passed", "passed", "failed", "passed", "failed", "failed", "undecided"]
    assert "delete_note" not in dict(called)
    assert called.count(("add", {"a": 20, "b": 22})) == 2  # the contract checks borrow its arguments
    protocol, share = report(run)["results"][0]["criteria"]
    assert (protocol["verdict"], share["verdict"], run.verdict) == ("passed", "not_passed", "not_passed")
    assert share["found"].startswith("2 of 6 passed")
    page = tab(as_viewer, run)
    assert "Not ticked, so not called: delete_note" in page  # beside the rules that the others meet
    assert "contract score 100%" in page and "&lt;b&gt;none" in page and "<b>none" not in page


def test_a_missed_should_lowers_the_score_and_changes_are_shown(actor, notes, server, as_viewer):
    first = run_of(actor, notes)
    tools = server._tool_manager._tools
    tools["add"].description = ""
    del tools["delete_note"]
    second = run_of(actor, notes)
    assert (first.verdict, first.score, second.verdict) == ("passed", 1, "passed")
    assert 0.8 < second.score < 1
    page = tab(as_viewer, second)
    for shown in ("changed since", "Adds two numbers.", "Removed", "Missed", "Fix:"):
        assert shown in page
    assert "No tool has changed since Run 2" in tab(as_viewer, run_of(actor, notes))


@pytest.mark.sqlite_is_enough
def test_a_broken_must_fails_the_test_however_many_cases_pass(actor, notes, server, as_viewer):
    listed = server.list_tools

    async def with_a_bad_schema():
        schema = {"type": "object", "properties": {"a": {"type": "whole", "description": "A number."}}}
        return [*await listed(), Tool(name="bad", description="Does nothing at all.", input_schema=schema)]

    server.list_tools = with_a_bad_schema
    run = run_of(actor, notes, add(1, 1), pass_share=50)
    assert (run.verdict, run.counts["passed"], run.counts["failed"]) == ("not_passed", 1, 1)
    assert "Fix:" in as_viewer.get(run.attempts.first().get_absolute_url()).text
    for export in ("json", "junit", "html", "markdown"):
        said = as_viewer.get(reverse("run-export", args=[run.project_id, run.pk, export])).getvalue().decode()
        assert "Input schemas are valid" in said and "bad: Its inputSchema is not valid" in said, export


def test_a_result_that_breaks_its_schema_in_any_case_fails_the_test(actor, notes, server):
    call = server.call_tool

    async def wrong_for_seven(name, arguments, *more, **options):
        if arguments.get("a") == 7:
            return CallToolResult(content=[TextContent(text="8")], structured_content={"result": "eight"})
        return await call(name, arguments, *more, **options)

    server.call_tool = wrong_for_seven
    run = run_of(actor, notes, add(1, 1), add(7, 1), pass_share=50)
    protocol, share = report(run)["results"][0]["criteria"]
    assert (protocol["verdict"], share["verdict"]) == ("not_passed", "passed")


def test_a_tool_that_is_unticked_during_a_run_is_called_no_more(actor, notes, server, called):
    call = server.call_tool

    def untick():
        tick_tools(actor, notes, ["add"], shown_for=notes.url)
        db.connection.close()

    async def untick_at_the_first_call(name, *more, **options):
        if name == "add":
            await asyncio.to_thread(untick)
        return await call(name, *more, **options)

    server.call_tool = untick_at_the_first_call
    run = run_of(actor, notes)
    assert (set(dict(called)), run.verdict) == ({"add"}, "inconclusive")
    assert "“read_note” is not ticked" in run.attempts.get().grades.get().reason


@pytest.mark.sqlite_is_enough
def test_a_server_that_is_down_is_inconclusive(actor, project, settings, server, as_viewer):
    with running(server.streamable_http_app()) as url:
        allow(settings, url)
        connection = test_now(connect_mcp(actor, project, url, ["add"]))
    testset = create_set(actor, project, "Tools", [add(1, 1)], kind="mcp")
    testset.criteria = {"retries": 0}
    run = finished_run(actor, connection, testset)
    assert (run.verdict, outcomes(run)) == ("inconclusive", ["error", "error"])
    assert "unreachable" in tab(as_viewer, run)


@pytest.mark.sqlite_is_enough
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_model_pursues_a_goal_with_the_ticked_tools_and_a_call_that_was_cut_off_is_never_made(
    actor, owner, notes, called, serve, protocol, as_viewer
):
    own = [entry(check="It is friendly"), entry(quote="Never said", check="It is signed")]
    script = [
        calls("delete_note", title="welcome"),
        calls("read_note", title="welcome"),
        "Found it.",
        {"c1": entry(), "c2": entry("fail", ""), "own": own},
    ]
    cut_off = Says(tool_calls=(("add", {"a": 400, "b": 1}),), stop="cut_short", tokens=(9, 16_000))
    model = StandIn(serve, by_goal({"Find the": script, "Add up": [cut_off]}), protocol=protocol)
    model.add_for(owner)
    run = run_of(actor, notes, goal("It names its author"), goal(text="Add up"))
    assert ("add", {"a": 400, "b": 1}) not in called and outcomes(run)[-1] == "undecided"
    assert "Auditor's limit of 16,000 tokens" in run.attempts.last().reason
    sent = [call for call in model.calls if "Find the" in call.text]
    attempt = report(run)["attempts"][1]
    assert sent[0].tools == ["add", "read_note"] and "delete_note" not in dict(called)
    assert sent[2].tool_results == ["There is no such tool. Nothing was called.", "Hello there."]
    assert [turn["question"] for turn in attempt["transcript"]] == ['read_note {"title": "welcome"}']
    assert [(grade["subject"], grade["verdict"], grade["judge"]) for grade in attempt["grades"]] == [
        ("The goal was met", "pass", "stand-in"),
        ("It names its author", "fail", "stand-in"),
        ("It is friendly", "pass", "stand-in"),
        ("It is signed", "undecided", "stand-in"),
    ]
    assert "It is friendly" in tab(as_viewer, run)


@pytest.mark.sqlite_is_enough
def test_a_goal_is_undecided_when_the_model_lets_us_down(actor, owner, notes, called, serve):
    testset = create_set(actor, notes.project, "No model", [goal()], kind="mcp")
    run = finished_run(actor, notes, testset)
    assert outcomes(run) == ["passed", "undecided"] and "needs a model" in run.attempts.last().reason

    call, parallel = calls("add", a=1, b=2), Says(tool_calls=(("add", {"a": 400, "b": 1}),) * 2)
    goals = {  # each with the model's script, and the reason that follows
        "Do nothing": (["It went well."], "called none of the ticked tools"),
        "Write prose": ([call, "Done.", "Not JSON"], "there is no report"),
        "Cite nothing": ([call, "Done.", {"c1": entry(quote=""), "own": []}], "quoted nothing"),
        "Never stop": ([parallel, parallel, {"c1": entry("unsure", ""), "own": []}], "Scripted."),
        "Lose the key": ([call, error(401)], "could not be asked"),  # last, as no call follows it
    }
    Connection.objects.update(concurrency=1)
    StandIn(serve, by_goal({text: script for text, (script, _) in goals.items()})).add_for(owner)
    run = run_of(actor, notes, *(goal(text=text) for text in goals), max_steps=3)
    assert (run.verdict, outcomes(run)) == ("inconclusive", ["passed"] + ["undecided"] * 5)
    for attempt in run.attempts.all()[1:]:
        assert goals[attempt.case.question][1] in attempt.reason, attempt.case.question
    assert called.count(("add", {"a": 400, "b": 1})) == 3  # the limit holds over parallel calls
    assert run.attempts.get(position=4).notes["ending"] == "The step limit was reached"


def test_each_set_runs_on_the_connection_that_suits_it(actor, project, notes, serve):
    tools = create_set(actor, project, "Tools", [], kind="mcp")
    asked = questions(actor, project, 1, "contains:days")
    with pytest.raises(CannotStart, match="No connection suits"):
        default_connections(project, None)
    chatbot = connected(actor, project, serve(bot()))
    assert default_connections(project, [tools]) == [notes]
    run = start_run(actor, project, default_connections(project, None))
    assert [(r.set.source_id, r.connection.source_id) for r in run.results.all()] == [
        (tools.pk, notes.pk),
        (asked.pk, chatbot.pk),
    ]
    connected(actor, project, serve(bot()))
    with pytest.raises(CannotStart, match="several connections"):
        default_connections(project, None)


def test_cases_are_written_on_the_page(project, notes, as_owner):
    as_owner.post(reverse("new-mcp-test", args=[project.pk]), {"name": "Tools"})
    testset = project.testsets.get()
    new = reverse("new-mcp-case", args=[project.pk, testset.pk])
    assert "{&quot;a&quot;: &quot;&quot;, &quot;b&quot;" in as_owner.get(f"{new}?tool=add").text
    for arguments, cause in [
        ("{a: 1}", "line 1, column 2"),
        ("[1]", "one JSON object"),
        ('{"a": NaN}', "NaN"),
    ]:
        refused = as_owner.post(new, {"tool": "half typed", "arguments": arguments}).text
        assert cause in refused and "half typed" in refused
    as_owner.post(new, {"tool": "delete_note", "arguments": "", "check": "contains", "value-contains": "Del"})
    as_owner.post(f"{new}?goal", {"goal": "Add <i>two</i>", "criteria": "- It is 4"})
    page = as_owner.get(testset.get_absolute_url()).text
    for shown in ("Not ticked", "Contains: Del", "Add &lt;i&gt;two", "It is 4", "Needs a model"):
        assert shown in page
    call, wish = testset.cases.all()
    as_owner.post(reverse("edit-mcp-case", args=[project.pk, testset.pk, call.pk]), {"tool": "add"})
    as_owner.post(reverse("edit-mcp-case", args=[project.pk, testset.pk, wish.pk]), {"delete": ""})
    assert [case.turns for case in testset.cases.all()] == [["add {}"]]
