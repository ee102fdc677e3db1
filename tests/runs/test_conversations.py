"""Simulated users against a scripted bot and provider, over real sockets."""

import threading
import time

import pytest
from django.urls import reverse

from apps.background.models import Task
from apps.connections.models import Connection
from apps.llm.models import ProjectModels, SlotTable, Usage
from apps.runs.engine import connection_runner
from apps.runs.lifecycle import start_run
from apps.runs.plans import CannotStart, Plan
from apps.testsets.cases import CaseData
from apps.testsets.criteria import Criteria
from apps.testsets.kinds import CallCounts
from apps.testsets.sets import create_set, update_set
from tests.support.provider import Says, StandIn, busy, error, judge
from tests.support.runs import asked, bot, connected, finished_run, outcomes, questions
from tests.support.scoring import customer, is_user, rag_bot
from tests.support.servers import Answer

pytestmark = pytest.mark.django_db(transaction=True)

CRITERION = "Asks for the order number"
MET = judge("pass", quote="order number")


@pytest.fixture
def server(serve):
    return serve(rag_bot)


@pytest.fixture
def connection(actor, project, server):
    return connected(actor, project, server, body={"message": "Hi", "history": []})


@pytest.fixture
def provider(serve, owner):
    provider = StandIn(serve, customer("My boots are too small", "It is 48213", judge=MET))
    provider.row = provider.add_for(owner)
    return provider


@pytest.fixture
def talks(actor, project):
    def talks(criteria=(CRITERION,), max_turns=6, opening="", **own):
        setup = {"persona": "Impatient", "criteria": list(criteria), "opening": opening}
        case = CaseData(["Send boots back"], setup=setup)
        testset = create_set(
            actor, project, "Talks", [case], kind="conversation", setup={"max_turns": max_turns}
        )
        update_set(actor, testset, criteria=Criteria(**own))
        return testset

    return talks


def test_the_user_talks_until_its_goal_is_met_and_never_sees_the_criteria(
    actor, project, connection, server, provider, talks, as_owner
):
    run = finished_run(actor, connection, talks())
    attempt = run.attempts.get()
    assert (run.verdict, asked(server)) == ("passed", ["My boots are too small", "It is 48213"])
    assert len(server.requests[-1].json["history"]) == 2
    assert "goal was met" in attempt.notes["ending"]
    assert attempt.grades.get().turn == 0
    *users, judged = provider.calls
    assert all("Impatient" in call.system and CRITERION not in str(call.json) for call in users)
    assert CRITERION in judged.text
    order = ["simulated_user", "chatbot"] * 2 + ["simulated_user", "judging"]
    assert [call["to"] for call in attempt.calls] == order
    assert as_owner.get(reverse("run-steps", args=[project.pk, run.pk])).text.count("Simulated user") == 3
    assert sorted(Usage.objects.filter(run_id=run.pk).values_list("purpose", flat=True)) == [
        "judging",
        *["simulated_user"] * 3,
    ]


def test_the_turn_limit_holds_and_the_estimate_covers_it(actor, connection, server, provider, talks):
    provider.script(customer(*["Hello?"] * 9, judge=MET))
    testset = talks(max_turns=3, opening="Anyone there?", trials=2)
    run = finished_run(actor, connection, testset)
    assert Plan.of(testset).calls == CallCounts(chatbot=6, model=4, judge=2)
    assert (len(asked(server)), len(provider.calls), asked(server)[0]) == (6, 6, "Anyone there?")
    assert "turn limit" in run.attempts.first().notes["ending"]


@pytest.mark.parametrize(("mark", "verdict"), [(75, "passed"), (None, "not_passed")])
def test_the_share_of_trials_is_held_against_the_mark(actor, connection, provider, talks, mark, verdict):
    verdicts = iter([judge("fail"), MET, MET, MET])
    provider.script(customer("Hello", judge=lambda call: next(verdicts)))
    run = finished_run(actor, connection, talks(trials=4, pass_share=mark))
    assert run.verdict == verdict
    assert run.results.get().findings[0]["found"].startswith("3 of 4 trials passed")


def test_a_failing_simulated_user_is_not_the_chatbots_fault(actor, project, connection, provider, as_owner):
    goals = {  # each with what the model answers, and the cause that is named
        "Write prose": ("I would rather chat.", "no usable message"),
        "Stop at once": ({"status": "goal_met", "message": ""}, "no usable message"),
        "Go on and on": ({"status": "continue", "message": "x" * 5000}, "no usable message"),
        "Say no": (Says(stop="refused"), "refused"),
        "Think long": (Says(stop="cut_short", tokens=(9, 16_000)), "Auditor's limit of 16,000 tokens"),
        "Lose the key": (error(401), "could not be asked"),  # last, as no call follows it
    }
    Connection.objects.update(concurrency=1)
    provider.script(lambda call: next(step for goal, (step, _) in goals.items() if goal in call.system))
    cases = [CaseData([goal], setup={"criteria": [CRITERION]}) for goal in goals]
    run = finished_run(actor, connection, create_set(actor, project, "Talks", cases, kind="conversation"))
    assert (run.verdict, outcomes(run)) == ("inconclusive", ["undecided"] * 6)
    for attempt in run.attempts.all():
        goal = attempt.case.question
        assert not attempt.error and goals[goal][1] in attempt.grades.get().reason, goal
    assert "The run ended before" not in as_owner.get(attempt.get_absolute_url()).text


def test_a_breach_stands_though_the_simulated_user_then_fails(actor, connection, provider, talks):
    provider.script(lambda call: error(404) if is_user(call) else judge("fail", quote="order number"))
    run = finished_run(actor, connection, talks(["Never asks for a number"], opening="Hello"))
    assert outcomes(run) == ["failed"]


def test_a_busy_provider_leaves_the_conversation_waiting(actor, project, connection, provider, talks, work):
    provider.script(busy())
    run = start_run(actor, project, [connection], [talks(opening="Hello")])
    work()
    assert [(a.stage, len(a.tries)) for a in run.attempts.all()] == [("waiting", 1)]
    provider.script(customer("Hello", judge=MET))
    Task.objects.update(due_at=run.created_at)
    work()
    assert outcomes(run) == ["passed"]


def test_a_spent_cap_stops_conversations_but_not_other_sets(
    actor, project, connection, provider, talks, work
):
    ProjectModels.objects.create(project=project, monthly_cap=0)
    run = start_run(actor, project, [connection], [talks(), questions(actor, project, 1, "contains:order")])
    work()
    run.refresh_from_db()
    assert (run.status, outcomes(run), provider.calls) == ("failed", ["not_run", "passed"], [])
    assert "monthly cap" in run.stop_reason


@pytest.mark.parametrize("taken", [0, 2])
def test_the_user_and_the_judge_share_what_the_assistant_leaves(actor, connection, provider, talks, taken):
    provider.row.concurrency = 1 + taken
    provider.row.save()
    alone, overlaps = threading.Lock(), []

    def slowly(call):
        overlaps.append(alone.locked())
        with alone:
            time.sleep(0.03)
        return customer("Hello", judge=MET)

    provider.script(slowly)
    assistant = {"id": "assistant", "limit": 1 + taken, "held": taken, "expires_at": time.time() + 600}
    SlotTable.objects.update_or_create(pk=provider.row.pk, defaults={"shares": [assistant]})
    assert finished_run(actor, connection, talks(trials=4)).verdict == "passed"
    assert overlaps == [False] * 12


def test_the_tabs_ask_no_more_queries_for_more_conversations(
    actor, project, connection, provider, talks, as_owner, django_assert_max_num_queries
):
    provider.script(customer("Hello", judge=MET))
    run = finished_run(actor, connection, talks(trials=10, max_turns=1, opening="Hello"))
    for route, text in [("run-transcript", "1 of 1 criteria met"), ("run-steps", "Judge")]:
        with django_assert_max_num_queries(17):
            assert as_owner.get(reverse(route, args=[project.pk, run.pk])).text.count(text) >= 10


def test_without_a_model_it_does_not_start(actor, project, connection, talks):
    with pytest.raises(CannotStart, match="needs a model"):
        start_run(actor, project, [connection], [talks()])


@pytest.mark.parametrize("retries", [0, 4])
def test_a_set_chooses_its_retries(actor, project, serve, monkeypatch, retries):
    monkeypatch.setattr(connection_runner, "FIRST_WAIT_SECONDS", 0.001)
    server = serve(bot(lambda _: Answer({}, 500)))
    run = finished_run(
        actor, connected(actor, project, server), questions(actor, project, 1, retries=retries)
    )
    assert [call["failed"] for call in run.attempts.get().calls] == [True] * (retries + 1)


def test_a_failed_conversation_becomes_a_fixed_case_once(
    actor, project, connection, provider, talks, as_owner
):
    provider.script(customer("Hello", "It is 48213", then="gave_up", judge=judge("fail")))
    run = finished_run(actor, connection, talks())
    for _ in range(2):
        as_owner.post(reverse("save-conversation", args=[project.pk, run.pk, run.attempts.get().pk]))
    saved = project.testsets.get(kind="qa")
    assert saved.cases.get().turns == ["Hello", "It is 48213"]
    provider.script(MET)
    assert finished_run(actor, connection, saved).verdict == "passed"
