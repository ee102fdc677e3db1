"""What every assistant task shares, seen through drafting."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.background.models import Task
from apps.llm.models import Allowance, Usage, Waiting
from apps.llm.waiting_line import GAVE_UP
from apps.testsets.drafting.changes import stop
from apps.testsets.drafting.models import Drafting
from apps.testsets.models import Case
from tests.support.assistant import entry, questions, skip_the_wait
from tests.support.provider import KEY, PROTOCOLS, Says, busy, error

both_protocols = pytest.mark.parametrize("provider", PROTOCOLS, indirect=True)


def five(topic):
    return questions(*(entry(n, f"{topic} {n}?") for n in range(1, 6)))


@both_protocols
def test_bad_answers_halt_it_with_the_reason(provider, draft):
    for step, calls, problem in [
        ("Sure! Here they are.", 2, "could not read"),
        (Says('{"questions": [', stop="cut_short"), 2, "could not read"),
        ({"questions": [{"item": 1, "turns": "one"}]}, 2, "could not read"),
        ("[" * 50_000, 2, "could not read"),
        (Says(tool_calls=(("delete_project", {}),)), 2, "could not read"),
        (Says(stop="refused"), 1, "refused to answer"),
        (error(401, f"Bad key {KEY}"), 1, "could not be asked"),
    ]:
        provider.calls.clear()
        provider.script(step)
        drafting = draft(5)
        assert (drafting.status, len(provider.calls)) == ("halted", calls)
        assert problem in drafting.problem and KEY not in drafting.problem
    assert not Case.objects.exists() and not Task.objects.exists()
    assert Usage.objects.count() == 11


def test_one_bad_answer_is_asked_for_again(provider, draft):
    provider.script("Sure!", five("Boots"))
    assert draft(5).kept == 5
    assert "did not fit the schema" in provider.calls[1].text


def test_the_allowance_halts_it_and_it_goes_on_from_there(provider, draft, as_owner, work):
    Allowance(pk=1, daily_tokens=100).save()
    provider.script(five("Boots"), five("Socks"))
    url = draft(10).get_absolute_url()
    assert (len(provider.calls), Case.objects.count()) == (1, 5)
    assert "daily allowance of 100 tokens is used up" in as_owner.get(url).text

    Allowance(pk=1, daily_tokens=1000).save()
    as_owner.post(url, {"action": "resume"})
    as_owner.post(url, {"action": "resume"})
    work()
    assert (len(provider.calls), Case.objects.count(), Drafting.objects.get().status) == (2, 10, "done")


def test_it_waits_in_line_and_goes_on_by_itself(provider, draft, as_owner, work):
    provider.script(busy(), five("Boots"), five("Socks"))
    first, second = draft(5), draft(5)
    assert len(provider.calls) == 1
    assert "waits in line: number 2" in as_owner.get(second.get_absolute_url()).text
    for _ in range(2):
        skip_the_wait()
        work()
    assert [str(drafting.drafts.first()) for drafting in (first, second)] == ["Boots 1?", "Socks 1?"]
    assert not Waiting.objects.exists()


@pytest.mark.parametrize("provider", ["anthropic"], indirect=True)  # the other tests wait for OpenAI's
def test_it_gives_up_after_two_hours(provider, draft, work):
    provider.script(busy())
    draft(5)
    Waiting.objects.update(joined_at=timezone.now() - timedelta(hours=2))
    skip_the_wait()
    work()
    assert Drafting.objects.get().problem == GAVE_UP


@pytest.mark.parametrize("late_answer", [five("Boots"), busy()])
def test_a_slow_answer_counts_for_nothing_after_stop(provider, draft, actor, late_answer):
    def slow(call):
        stop(actor, Drafting.objects.get())
        return late_answer

    provider.script(slow)
    assert draft(10).problem == "owner stopped the drafting."
    assert (Case.objects.count(), Task.objects.count(), len(provider.calls)) == (0, 0, 1)


def test_it_halts_when_the_provider_is_deleted(provider, draft, owner, work):
    provider.script(busy())
    draft(5)
    owner.providers.all().delete()
    skip_the_wait()
    work()
    assert "no model provider" in Drafting.objects.get().problem
