"""Reads and grades a log in this process. The same call again goes on with work that was cut off."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from uuid import UUID

from django.utils.crypto import salted_hmac

from apps.auditlog.log import COMMAND
from apps.background.leases import Holder, LeaseLost
from apps.background.tasks import Job, Withdrawn
from apps.chatlogs.grading import GradingOptions, copy_conversations, create_run
from apps.chatlogs.models import ChatLog
from apps.chatlogs.readers import ParsedLog
from apps.chatlogs.readers.types import LogMapping
from apps.chatlogs.regressions.saving import ChosenConversations, failed_positions, save_drafts
from apps.chatlogs.storage import create_log, finish_reading, store_conversations
from apps.chatlogs.topics.overview import topic_overview
from apps.chatlogs.topics.tasks import update_topics
from apps.judging.judge import ProgressLog
from apps.projects.commands import BadInput, Say
from apps.projects.formatting import shortened
from apps.projects.models import Project
from apps.runs.models import Run
from apps.runs.reruns import can_resume, resume_run
from apps.suites.audit import explain_start_errors
from apps.testsets.documents.stored import load_passages

TOPICS_NAMED = 10


def command_key(content: bytes, mapping: LogMapping, options: GradingOptions) -> str:
    given = [hashlib.sha256(content).hexdigest(), asdict(mapping), options]
    return salted_hmac("grade_logs", ascii(given), algorithm="sha256").hexdigest()


@contextmanager
def claim_log(project: Project, filename: str, key: str, say: Say) -> Iterator[tuple[Job, ChatLog]]:
    """Yields the log that the same command left unfinished, or else a new one. It holds the log's lease."""
    same = project.logs.filter(command_key=key, status__in=[ChatLog.Status.READING, ChatLog.Status.READY])
    log = same.exclude(log_runs__run__status=Run.Status.FINISHED).first()
    if log:
        say(f"Going on with {log}, which an earlier command did not finish.")
    log = log or create_log(COMMAND, project, filename, key)
    try:
        with Holder() as holder:
            _wait_for(holder, log.pk, say)
            log.refresh_from_db()
            yield Job(log.pk, holder), log
    except (Withdrawn, LeaseLost, ChatLog.DoesNotExist):
        raise BadInput(f"{log} was deleted, or another process has taken it over.") from None


def _wait_for(holder: Holder, lease: UUID, say: Say) -> None:
    if not holder.acquire(lease):
        say("Waiting for that command. If it was killed, this takes up to half a minute.")
        while not holder.acquire(lease):
            time.sleep(0.5)


def _showing_progress(say: Say) -> Callable[[str], bool]:
    """The function that it returns also says to go on, as a command has no other work to give way to."""
    show = ProgressLog(say)

    def go_on(progress: str) -> bool:
        show(progress)
        return True

    return go_on


def store_log(job: Job, log: ChatLog, parsed: ParsedLog, options: GradingOptions, say: Say) -> None:
    if log.status == ChatLog.Status.READING:
        own = [excerpt.text for excerpts in options.documents.values() for excerpt in excerpts]
        documents = own or [passage.text for passage in load_passages(log.project_id)]
        show = _showing_progress(say)

        def go_on() -> bool:
            return show(f"Redacting and checking: {log.stored:,} of {log.total:,}")

        store_conversations(job, log, parsed, documents, go_on)
        finish_reading(job, log)


def find_topics(job: Job, log: ChatLog, say: Say) -> None:
    update_topics(job, log, _showing_progress(say))


def describe_topics(run: Run) -> list[str]:
    overview = topic_overview(run.log_run.log, run)
    lines = [overview.problem] if overview.problem else []
    if overview.rows:
        lines.append("The largest topics, with the failures that were found:")
    for row in [row for row in overview.rows if not row.topic.is_other][:TOPICS_NAMED] or overview.rows:
        tested = {True: ", tested", False: ", no test set found", None: ""}[row.covered]
        lines.append(
            f"  {shortened(row.topic.label, 70)} ({row.topic.size:,}; {row.failed:,} failed{tested})"
        )
    return lines


def save_failures(run: Run, set_name: str) -> list[str]:
    """Returns what to tell the user."""
    if run.status != Run.Status.FINISHED:
        return ["No failure was saved, because the run did not finish."]
    return save_drafts(
        COMMAND, ChosenConversations(run.log_run.log, run, failed_positions(run)), set_name
    ).lines()


def prepare_run(log: ChatLog, options: GradingOptions, say: Say) -> Run:
    """Returns a run that is ready for the engine."""
    with explain_start_errors():
        say(options.plan(log).summary)
        run = log.runs.filter(in_command=True).first() or create_run(COMMAND, log, options, in_command=True)
        if can_resume(run):
            resume_run(COMMAND, run, in_command=True)
    complete_run(run, say)
    return run


def complete_run(run: Run, say: Say) -> None:
    """Gives a log's run the attempts that it still lacks."""
    if run.logged and run.partial:
        with Holder() as holder:
            _wait_for(holder, run.pk, say)
            copy_conversations(Job(run.pk, holder), run)
