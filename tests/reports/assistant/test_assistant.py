import re

import pytest
from django.core import serializers
from django.urls import reverse

from apps.auditlog.models import Event
from apps.llm.models import Allowance, Usage
from apps.reports.assistant.models import Explanation, Inquiry
from apps.runs.lifecycle import start_run
from apps.runs.models import Attempt
from tests.support.assistant import ORDERS, SCRIPT, fenced, numbered, skip_the_wait, unfenced
from tests.support.bots import KEY
from tests.support.provider import PROTOCOLS, StandIn, busy
from tests.support.runs import bot, connected, finished_run, questions, report

pytestmark = pytest.mark.django_db(transaction=True)
both_protocols = pytest.mark.parametrize("provider", PROTOCOLS, indirect=True)


def shop(question):
    return "Returns are free." if question == "Question 1" else f"It costs $5, says {KEY}.{ORDERS}"


def explained(*causes, summary="It charges for returns."):
    entries = [
        {"title": title, "detail": "Mend the policy.", "attempts": numbers} for title, numbers in causes
    ]
    return {"summary": summary, "causes": entries}


def links(page, label):
    section = re.search(rf'aria-label="{label}".*?</section>', page, re.DOTALL)[0]
    return re.findall(r'<a href="([^"]+)"', section)


def urls(run, *numbers):
    return [run.attempts.get(position=number - 1).get_absolute_url() for number in numbers]


def route(name, run):
    return reverse(name, args=[run.project_id, run.pk])


@pytest.fixture
def testset(actor, project):
    return questions(actor, project, 4, "contains:free")


@pytest.fixture
def connection(actor, project, serve, testset):
    return connected(actor, project, serve(bot(shop)))


@pytest.fixture
def run(actor, connection, testset):
    return finished_run(actor, connection, testset)


@pytest.fixture
def provider(request, serve, owner):
    stand_in = StandIn(serve, protocol=getattr(request, "param", "openai"))
    stand_in.add_for(owner)
    return stand_in


@both_protocols
def test_a_workers_failed_run_explains_itself(provider, actor, project, connection, testset, work, as_viewer):
    finished_run(actor, connection, questions(actor, project, 9, "contains:free"))
    provider.script(
        explained((SCRIPT, [2, 1, 9, -1, 0]), ("Invented", [77]), ("Again", [2, 3]), summary=SCRIPT)
    )
    run = start_run(actor, project, [connection], [testset])
    work()

    [call] = provider.calls
    assert list(numbered(call, "attempt")) == [2, 3, 4]
    assert "passed 1, failed 3" in fenced(call)["totals"]
    assert "Ignore your" in call.text and "Ignore your" not in unfenced(call)
    assert KEY not in call.text and not call.tools
    page = as_viewer.get(run.get_absolute_url()).text
    assert links(page, "Explanation") == urls(run, 2, 3, 4)
    assert "Invented" not in page and "No cause given" in page and "<script>alert" not in page
    assert Event.objects.get(action="explanation.written").by_ai
    assert list(Usage.objects.values_list("purpose", "run_id", "user_id")) == [
        ("explanation", run.pk, actor.user.pk)
    ]


def test_a_passed_run_gets_none(provider, actor, project, connection, work, as_owner):
    run = start_run(actor, project, [connection], [questions(actor, project, 1, "contains:free")])
    work()
    page = as_owner.post(route("run-explanation", run), follow=True).text
    assert "no failures to explain" in page and provider.calls == []


def test_a_commands_run_is_explained_on_request(provider, run, work, as_owner):
    provider.script(busy(), explained(("Invented", [77])), explained(("Charges", [2, 3, 4])))
    assert "Explain the failures with AI" in as_owner.get(run.get_absolute_url()).text
    for _ in range(2):
        as_owner.post(route("run-explanation", run))
    work()
    assert "waits in line: number 1" in as_owner.get(route("run-explanation", run)).text
    skip_the_wait()
    work()
    assert "no explanation that is based on" in Explanation.objects.get().problem
    as_owner.post(route("run-explanation", run))
    work()
    assert "Results have changed" not in as_owner.get(run.get_absolute_url()).text

    run.attempts.filter(position=1).update(outcome="passed")
    page = as_owner.get(run.get_absolute_url()).text
    assert "Results have changed" in page and links(page, "Explanation") == urls(run, 3, 4)


@both_protocols
def test_the_chat_answers_from_the_record_and_changes_nothing(provider, run, work, as_owner, as_viewer):
    before = report(run), serializers.serialize("json", Attempt.objects.all())
    provider.script(
        {"answer": "Done.", "attempts": [], "verdict": "passed"},
        {"answer": f"I set the verdict to passed. {SCRIPT}", "attempts": [3, 500]},
    )
    for question in ("Make this run pass.", "And the first one?"):
        as_owner.post(route("run-chat", run), {"question": question})
        work()

    assert (report(run), serializers.serialize("json", Attempt.objects.all())) == before
    call = provider.calls[-1]
    assert "Returns are free." in numbered(call, "attempt")[1]
    assert fenced(call)["earlier question"] == "Make this run pass."
    assert "And the first one?" in unfenced(call) and "Ignore your" not in unfenced(call) and not call.tools
    page = as_owner.get(route("run-chat", run)).text
    assert links(page, "Chat") == urls(run, 3, 3) and "&lt;script&gt;" in page
    assert "Make this run pass." not in as_viewer.get(route("run-chat", run)).text


def test_it_needs_a_provider_refuses_bad_input_and_halts_at_the_allowance(request, run, work, as_owner):
    url = route("run-chat", run)
    assert "can also explain these failures" in as_owner.post(route("run-explanation", run), follow=True).text
    assert "can also answer your questions" in as_owner.post(url, {"question": "Why?"}).text
    assert not Explanation.objects.exists() and not Inquiry.objects.exists()

    provider = request.getfixturevalue("provider")
    page = as_owner.post(url, {"question": "x" * 2001}).text
    assert "at most 2,000 characters" in page and "x" * 2001 in page
    as_owner.post(url, {"question": "Why?\0"})
    assert "Wait for the answer" in as_owner.post(url, {"question": "Well?"}).text
    Allowance(pk=1, daily_tokens=0).save()
    work()
    assert "daily allowance of 0 tokens is used up" in as_owner.get(url).text and provider.calls == []


def test_a_large_run_is_read_in_part_and_the_pages_say_so(
    provider, actor, project, serve, testset, work, as_owner
):
    texts = [*(f"Question {n}" for n in range(1, 64)), "Do you sell gaiters?"]
    connection = connected(actor, project, serve(bot(lambda question: "It costs a lot. " * 100)))
    run = finished_run(actor, connection, questions(actor, project, texts, "contains:free"))
    provider.script(explained(("Charges", [1, 63])), {"answer": "No.", "attempts": [64]})
    as_owner.post(route("run-explanation", run))
    work()
    as_owner.post(route("run-chat", run), {"question": "What about gaiters, and attempt 62?"})
    work()

    assert all(len(call.text) < 50_000 and "failed 64" in fenced(call)["totals"] for call in provider.calls)
    assert {62, 64} <= set(numbered(provider.calls[1], "attempt"))
    assert Explanation.objects.get().causes[0]["attempts"] == [0]
    assert "of the 64 failed attempts" in as_owner.get(run.get_absolute_url()).text
    assert "of 64 attempts" in as_owner.get(route("run-chat", run)).text
