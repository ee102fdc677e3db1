"""Work on large replies goes in batches of bytes. Here a batch is made small, and not the replies large."""

import json
import tracemalloc

import pytest
from django.test import Client
from django.urls import reverse

from apps.background import batches
from apps.projects.tokens import create_token
from apps.reports import shortened
from apps.reports.exports import EXPORTS
from apps.runs.engine import grading_queue
from apps.runs.lifecycle import cancel_run
from apps.runs.models import Attempt, Run, Screenshot
from apps.runs.plans import CannotStart
from apps.runs.reruns import regrade, resume_run, retry_errors
from apps.runs.results import end_run
from apps.transcripts.types import Turn
from tests.support.bots import ANSWER
from tests.support.runs import bot, connected, finished_run, outcomes, questions
from tests.support.servers import Answer

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def run(actor, project, serve, monkeypatch):
    """Its third question is an error, and a batch holds two replies."""
    monkeypatch.setattr(batches, "MOST_BYTES", 3500)
    monkeypatch.setattr(grading_queue, "BACKLOG_CHARACTERS", 1500)
    errors = [Answer("", 400)]
    server = serve(bot(lambda q: errors.pop() if q == "Question 3" and errors else f"{q}: {ANSWER * 25}"))
    return finished_run(
        actor, connected(actor, project, server), questions(actor, project, 12, "contains:free")
    )


def replies(run):
    return [attempt.reply_text for attempt in run.attempts.all()]


def test_batches_keep_the_order_and_a_page_of_the_api_has_the_same_content(
    actor, project, owner, run, monkeypatch
):
    run.attempts.filter(position=5).update(tries=[[Turn.from_text("Question", "x" * 9000)]])
    found = batches.row_batches(run.attempts.order_by("-position")[1:9])
    assert [[attempt.position for attempt in batch] for batch in found] == [[10, 9], [8, 7], [6], [5], [4, 3]]

    client = Client(headers={"Authorization": f"Bearer {create_token(actor, None, owner, name='Mine')}"})
    url = f"/v1/projects/{project.pk}/runs/{run.pk}/attempts?limit=7&offset=1"
    streamed = json.loads(b"".join(client.get(url).streaming_content))
    monkeypatch.setattr(batches, "MOST_BYTES", 10**6)
    assert streamed == client.get(url).json() and len(streamed["items"]) == 7


def test_an_export_holds_one_batch_at_a_time_and_a_list_cuts_a_long_reply(run, as_owner, monkeypatch):
    monkeypatch.setattr(shortened, "MOST_CHARACTERS", 2000)
    text = f"Hello. {'a ' * 9000}The code is 42. {'b ' * 9000}Goodbye."
    first = run.attempts.filter(position=0)
    first.update(outcome="failed", tries=[[Turn.from_text("Question", text)]])
    first.get().grades.update(verdict="fail", quote="The code is 42.")
    [attempt] = shortened.load_shortened(first)
    assert len(attempt.reply_text) < 5000 and attempt.reply_text.count(shortened.CUT) == 2
    assert "a a The code is 42. b b" in as_owner.get(reverse("run", args=[run.project_id, run.pk])).text
    assert "Goodbye." in as_owner.get(attempt.get_absolute_url()).text

    run.attempts.update(tries=[[Turn.from_text("Question", "x" * 300_000)]])
    export = EXPORTS["junit"]
    list(export.write(run))  # loads what it imports
    tracemalloc.start()
    sum(map(len, export.write(run)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 300_000  # the run has twelve such replies


@pytest.mark.parametrize("rerun", [regrade, retry_errors])
def test_a_worker_copies_the_replies_beyond_the_first_batch(actor, run, work, rerun):
    Screenshot.objects.create(attempt=run.attempts.last(), jpeg=b"picture")
    new = rerun(actor, run)
    assert 0 < sum(map(bool, replies(new))) <= 2
    work()
    assert replies(new)[3:] == replies(run)[3:] and outcomes(new)[3:] == ["passed"] * 9
    assert outcomes(new)[2] == ("error" if rerun is regrade else "passed")
    assert bytes(new.attempts.last().screenshots.get().jpeg) == b"picture"


def test_a_cancelled_regrade_still_gets_its_replies(actor, run, work):
    cancel_run(actor, new := regrade(actor, run))
    work()
    new.refresh_from_db()
    assert (new.status, replies(new)) == ("cancelled", replies(run))


def test_replies_that_were_not_copied_are_never_graded(actor, run, work):
    end_run(new := regrade(actor, run), Run.Status.FAILED)
    with pytest.raises(CannotStart, match="Resume it first"):
        regrade(actor, new)
    run.delete()
    resume_run(actor, new)
    work()
    new.refresh_from_db()
    assert "was deleted" in new.stop_reason and not new.attempts.filter(stage=Attempt.Stage.DONE)
