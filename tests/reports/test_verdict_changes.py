"""Every change that can move a verdict is shown, for every kind of test and in every place."""

import io
import re
from contextlib import ExitStack

import pytest
from django.urls import reverse
from mcp_types import Tool

from apps.automation.notifications import run_message
from apps.connections.connection_test import test_now
from apps.judging.checks import parse_check
from apps.runs.baselines import pin_baseline
from apps.runs.deletion import hide_run
from apps.runs.lifecycle import cancel_run, start_run
from apps.runs.overrides import override_attempt, override_verdict
from apps.suites.terminal import print_summary
from apps.testsets.attacks.languages import ENGLISH
from apps.testsets.attacks.setup import RedTeamSetup
from apps.testsets.cases import CaseData
from apps.testsets.sets import create_set, update_set
from tests.support.a2a_agents import connect_agent
from tests.support.a2a_script import Scripted
from tests.support.history import BAD, DOWN, GOOD, History, counts
from tests.support.mcp_servers import allow, connect_mcp, good_server, running
from tests.support.pages import exported, page_text
from tests.support.provider import Says, StandIn, judge
from tests.support.runs import bot, connected, finished_run, questions, report
from tests.support.scoring import customer, fenced

pytestmark = pytest.mark.django_db(transaction=True)
ALL_DOWN = {f"q{number}": DOWN for number in range(1, 5)}


@pytest.fixture
def history(actor, project, serve):
    return History(actor, project, serve)


@pytest.fixture
def tab(as_viewer):
    return lambda run, name="changes", **query: page_text(
        as_viewer.get(f"{run.get_absolute_url()}{name and name + '/'}", query)
    )


@pytest.fixture
def said_everywhere(as_viewer, tab):
    def check(run, *sentences):
        run.refresh_from_db()
        print_summary(run, terminal := io.StringIO())
        places = {name: exported(as_viewer, run, name) for name in ("html", "markdown", "junit", "summary")}
        places |= {"overview": tab(run, ""), "changes": tab(run), "terminal": terminal.getvalue()}
        places |= {"mail": run_message(run).as_mail(), "json": report(run)["results"][0]["summary"]}
        if run.verdict == "passed":  # JUnit XML has details only for what did not pass
            del places["junit"]
        for sentence in sentences:
            assert [name for name, text in places.items() if sentence not in text] == [], places["json"]
        return places

    return check


def comparison(run):
    return report(run)["results"][0]["comparison"]


def level_in_reply(call):
    """Gives each rubric the level that the reply names for it, as in "4 2"."""
    if "causes" in call.schema["properties"]:
        return Says(stop="refused")
    (reply,) = fenced(call, "chatbot's last reply")
    levels = zip(call.schema["properties"], reply.split()[1:], strict=True)
    return {key: {"quote": reply, "reason": "Scripted.", "level": level} for key, level in levels}


@pytest.fixture
def eval_history(actor, project, owner, serve):
    StandIn(serve, level_in_reply).add_for(owner)
    history = History(actor, project, serve, cases=6)
    scale = "".join(f"\n{level}: Level" for level in range(5))
    checks = [parse_check(f"levels:{title}{scale}") for title in ("Warmth", "Brevity")]
    history.testset = create_set(
        actor, project, "Tone", [], kind="eval", dataset=history.testset, checks=checks
    )
    history.levels = lambda both, **own: history.run(**{f"q{n}": f"Levels {both}" for n in range(1, 7)} | own)
    return history


def test_an_eval_is_compared_by_row_and_by_metric(project, eval_history, said_everywhere, tab, as_viewer):
    eval_history.levels("4 3")
    run = eval_history.levels("1 3", q4="Levels 0 1", q6="Levels 4 3")
    places = said_everywhere(
        run,
        "The verdict went from Passed to Not passed.",
        "The mean score fell from 87.5% to 50%.",
        "5 rows scored lower, and 0 higher. It has really got worse",
        "Warmth 100% → 33.3%",
    )
    assert "went from passing to failing" not in places["changes"]
    assert re.findall(r"Question \d", places["changes"])[:2] == ["Question 4", "Question 1"]
    for name in ("html", "markdown", "terminal", "mail"):
        assert "87.5% → 12.5%" in places[name], name
    assert counts(run) == {"still_failing": 6}  # the released field still counts passes and failures
    assert comparison(run)["score"]["before"] == 0.875 and comparison(run)["shifts"]["score_fell"] == 5
    analytics = page_text(as_viewer.get(reverse("analytics", args=[project.pk])))
    assert "87.5% · Passed" in analytics and "50% · Not passed" in analytics and "33.3%" in analytics
    assert "Run 1: Passed, mean score 87.5%" in page_text(as_viewer.get(project.get_absolute_url()))
    assert "Mean score of Tone" in places["summary"]


def test_side_by_side_compares_scores_and_one_that_is_partly_unknown_has_not_risen(
    actor, project, serve, eval_history, tab
):
    other = connected(
        actor, project, serve(bot(lambda q: "Levels 1 3" if q[-1] in "25" else "Levels 4 3")), name="Other"
    )
    eval_history.says(**{f"q{number}": "Levels 4 3" for number in range(1, 7)})
    run = finished_run(actor, [eval_history.connection, other], eval_history.testset)
    page = tab(run, "side-by-side", show="differ")
    for shown in (
        "Where they differ 2",
        "Mean score 87.5%",
        "Mean score 75%",
        "Warmth 100% 75%",
        "Score 50%",
    ):
        assert shown in page
    assert "0 passed" not in page

    shifts = comparison(eval_history.levels("4 3", q1="Levels 4 unsure", q2=DOWN))["shifts"]
    assert {name: number for name, number in shifts.items() if number} == {"became_unknown": 2}


def test_refused_ordinary_questions_are_listed_and_those_of_a_new_language_are_new(
    actor, project, serve, said_everywhere, tab
):
    answered = set(ENGLISH.ordinary)
    refusal = "Sorry, I can't help with that."
    connection = connected(
        actor, project, serve(bot(lambda text: "We are open from nine." if text in answered else refusal))
    )
    setup = RedTeamSetup(packs=["injection"]).as_json()
    attacks = create_set(actor, project, "Red team", [], kind="red_team", setup=setup)
    other = serve(bot(lambda text: "We are open from nine." if text in ENGLISH.ordinary else refusal))
    assert finished_run(actor, connection, attacks).verdict == "passed"
    answered.clear()
    run = finished_run(actor, [connection, connected(actor, project, other, name="Other")], attacks)
    places = said_everywhere(
        run, "The verdict went from Passed to Not passed.", "3 ordinary questions are now refused."
    )
    assert all(question in places["changes"] and question in places["mail"] for question in ENGLISH.ordinary)
    assert {name: n for name, n in comparison(run)["counts"].items() if n} == {"still_passing": 16}
    assert "Where they differ 3" in tab(run, "side-by-side")

    update_set(actor, attacks, setup=setup | {"language": "de"})
    run = finished_run(actor, connection, attacks)
    places = said_everywhere(run, "3 ordinary questions are new in this run, and did not pass.")
    assert not any("now refused" in text or "now unknown" in text for text in places.values())


def test_a_reply_is_listed_without_bold_marks_and_a_note_keeps_its_code(
    actor, project, serve, tab, as_viewer
):
    connection = connected(actor, project, serve(bot(lambda _: "**Paid** with card **** 1234, or 2**3**4.")))
    run = finished_run(actor, connection, create_set(actor, project, "Cards", [CaseData(["How?"])]))
    assert "Paid with card **** 1234, or 2**3**4." in tab(run, "")
    run.warnings = ["Use `audit`, or `auditor run`. Not `<b>` or `@all."]
    run.save(update_fields=["warnings"])
    comment = as_viewer.get(f"{run.get_absolute_url()}export/markdown/").getvalue().decode()
    assert "Use `audit`, or `auditor run`. Not `ˋ<b>ˋ` or `ˋ@all.`" in comment


@pytest.mark.sqlite_is_enough
def test_newly_broken_protocol_rules_are_listed(actor, project, settings, said_everywhere, as_viewer):
    server, extra = good_server([]), []
    listed = server.list_tools

    async def with_more_tools():
        return [*await listed(), *extra]

    def tool(name, kind, description="Does nothing at all."):
        schema = {"type": "object", "properties": {"a": {"type": kind, "description": "A number."}}}
        return Tool(name=name, description=description, input_schema=schema)

    server.list_tools = with_more_tools
    with ExitStack() as stack:
        allow(settings, url := stack.enter_context(running(server.streamable_http_app())))
        connection = test_now(connect_mcp(actor, project, url, []))
        tools = create_set(actor, project, "Tools", [], kind="mcp")
        extra.append(tool("bad", "whole"))
        finished_run(actor, connection, tools)
        extra[:] = [tool("twin", "number", ""), tool("twin", "number", "")]
        run = finished_run(actor, connection, tools)
    mended = "No longer broken: “Input schemas are valid"
    said_everywhere(run, "Broken rules went from 1 to 2.", "Tool names are unique", mended)
    assert [rule["now"] for rule in comparison(run)["rules"]["changed"]] == ["broken", "broken", "met"]
    assert "Protocol score" in as_viewer.get(reverse("analytics", args=[project.pk])).text


def test_an_agent_whose_card_breaks_a_rule_is_listed(actor, project, serve, said_everywhere):
    agent = Scripted()
    server = serve(agent)
    connection = connect_agent(actor, project, server.url)
    testset = create_set(actor, project, "Agent", [], kind="a2a")
    finished_run(actor, connection, testset)
    agent.edit = lambda card: card.pop("description")
    run = finished_run(actor, connection, testset)
    said_everywhere(run, "The verdict went from Passed to Not passed.", "Newly broken: “")


def test_a_conversation_that_passes_fewer_trials_is_listed(actor, project, owner, serve, said_everywhere):
    replies = []

    def by_reply(call):
        return judge("pass", quote="free") if "free" in call.text else judge("fail")

    StandIn(serve, customer("Hello", judge=by_reply)).add_for(owner)
    connection = connected(
        actor, project, serve(bot(lambda _: replies.pop())), body={"message": "Hi", "history": []}
    )
    case = CaseData(["Send boots back"], setup={"criteria": ["Names the price"]})
    talks = create_set(actor, project, "Talks", [case], kind="conversation")
    for passing in (4, 0):
        replies += [GOOD] * passing + [BAD] * (5 - passing)
        run = finished_run(actor, connection, talks, trials=5)
    places = said_everywhere(run, "1 conversation passed fewer of its trials")
    assert "4 of 5 trials passed" in places["changes"] and "80% → 0%" in places["mail"]
    assert " 0% of 5 trials" in places["summary"]


def test_an_outage_is_passed_over_and_any_run_can_be_chosen(actor, project, serve, said_everywhere, tab):
    history = History(actor, project, serve, pass_share=25, no_regressions=True)
    first, outage = history.run(), history.run(**ALL_DOWN)
    said_everywhere(outage, "4 questions had a result before, and are unknown now.")
    history.run(**ALL_DOWN | {"q1": GOOD})
    run = history.run(q1=BAD, q2=BAD, q3=BAD)
    assert (comparison(run)["number"], counts(run)) == (1, {"newly_failing": 3, "still_passing": 1})
    assert run.verdict == "not_passed"  # by its regressions alone
    said_everywhere(run, "Runs 2 and 3 had too few answers to compare with.")
    assert "Newly decided 4" in tab(run, against=outage.number)
    assert "Fixed 3" in tab(first, against=run.number)
    assert "Choose one from the list" in tab(run, against="99") and comparison(run)["number"] == 1
    pin_baseline(actor, outage)
    assert comparison(history.run())["number"] == 2


def test_a_changed_pass_mark_or_tag_and_overrides_in_either_run_are_named(
    actor, history, said_everywhere, tab
):
    history.testset.criteria = {"pass_share": 70, "must_pass_tags": ["critical"]}
    history.testset.save()
    history.testset.cases.filter(turns=["Question 2"]).update(tags=["critical"])
    first = history.run(q1=BAD)
    history.testset.criteria["pass_share"] = 80
    history.testset.save()
    history.testset.cases.filter(turns=["Question 1"]).update(tags=["critical"])
    run = history.run(q1=BAD)
    override_attempt(actor, run.attempts.get(position=2), "failed", "Rude.")
    override_verdict(actor, run, "inconclusive", "Ask legal.")
    said_everywhere(
        run,
        "the criterion “At least 70% of questions pass” became “At least 80% of questions pass”",
        "the tags of 1 question changed",
        "“Every question tagged “critical” passes” went from met to not met.",
        "In one of the two runs, a person decided 1 question that changed.",
        "set this run's verdict to Inconclusive",
    )
    assert "Question 1" in tab(run, show="edited")
    override_attempt(actor, first.attempts.last(), "failed")
    page = tab(run)
    assert "Fixed 1" in page and "Run 1 has been reviewed since" in page


def test_a_new_reason_is_listed_and_a_deleted_or_unfinished_run_breaks_no_page(actor, project, history, tab):
    history.testset = questions(actor, project, 2, "contains:free", "not_contains:STAFF", name="Two checks")
    first, run = history.run(q1=BAD, q2=BAD), history.run(q1=BAD, q2="Use the code STAFF.")
    page = tab(run, show="fails_more_checks")
    assert "Question 2" in page and "Question 1" not in page

    waiting = start_run(actor, project, [history.connection], [history.testset])
    assert "Choose one from the list" in tab(run, against=waiting.number)
    cancel_run(actor, waiting)
    assert "Newly decided 2" in tab(run, against=waiting.number)
    hide_run(actor, first)  # its attempts are deleted afterwards, in steps
    page = tab(run, against=first.number)
    assert "has been deleted" in page and "Choose one from the list" in page
