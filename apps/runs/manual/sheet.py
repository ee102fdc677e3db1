"""A manual run's answer sheet: opening it, saving its answers, and handing them to the judge."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction

from apps.auditlog.log import Actor, record
from apps.background.bulk import update_rows
from apps.judging.checks import KINDS
from apps.outbound.masking import strip_nul
from apps.projects.models import Project
from apps.runs.judges import choose_judge
from apps.runs.lifecycle import new_run
from apps.runs.manual.matching import MatchedAnswers, length_problem, match_answers
from apps.runs.models import EXCERPT_LENGTH, Attempt, Run, RunSet
from apps.runs.plans import CannotStart, Plan, check_plans
from apps.runs.reply_sources import NO_CONNECTION, PASTED
from apps.runs.snapshots import copy_plans
from apps.runs.tasks import DO_RUN
from apps.testsets.importers import read_table
from apps.testsets.kinds import kinds_where
from apps.testsets.models import TestSet
from apps.testsets.sets import runnable_sets
from apps.testsets.spreadsheets import write_csv
from apps.transcripts.types import Turn

MANUAL_KINDS = kinds_where(lambda kind: kind.takes_pasted_answers)
_WRITTEN = ["stage", "excerpt", "tries"]


class CannotAnswer(Exception):
    """Nothing was changed. The message names the cause and the fix."""


class AnswerChanged(CannotAnswer):
    """It would replace an answer that the person has not seen."""


@transaction.atomic
def start_manual_run(actor: Actor, project: Project, testsets: Sequence[TestSet] | None = None) -> Run:
    """With no `testsets`, it takes all confirmed sets that can be answered by hand."""
    if testsets is None:
        testsets = list(runnable_sets(project).filter(kind__in=MANUAL_KINDS))
    for testset in testsets:
        if testset.kind not in MANUAL_KINDS:
            raise CannotStart(
                f"{testset.name} needs a connection: only sets of plain questions can be run with pasted "
                "answers. Leave it out, or connect your chatbot."
            )
    plans = [Plan.of(testset, trials=1) for testset in testsets]
    check_plans(plans)
    run = new_run(actor, project)
    run.manual = True
    left_out = sorted({kind for plan in plans for kind in plan.check_kinds if not PASTED.allows(kind)})
    run.notes = [
        f"“{KINDS[kind].label}” was left out, as a pasted answer shows no tool calls." for kind in left_out
    ]
    run.save()
    connection = run.connections.create(source_id=NO_CONNECTION, name="Manual", revision=0)
    copy_plans(run, [_without_impossible_checks(plan) for plan in plans], [connection])
    record(actor, "run.started", run, project.pk, sets=[testset.name for testset in testsets], manual=True)
    return run


@transaction.atomic
def save_answer(actor: Actor, attempt: Attempt, text: str, seen: str | None = None) -> None:
    """An empty text makes the question unanswered again. `seen` is the answer that it should replace."""
    run = attempt.run
    _lock_open(run)
    attempt.refresh_from_db(fields=_WRITTEN)
    if problem := length_problem(text := _clean(text)):
        raise CannotAnswer(problem)
    if text != attempt.reply_text:
        if seen is not None and _clean(seen) != attempt.reply_text:
            raise AnswerChanged("Someone else has changed this answer meanwhile.")
        _set_answer(attempt, text)
        attempt.save(update_fields=_WRITTEN)
        details = {"run": str(run), **attempt.names(), "characters": len(text)}
        record(actor, "answer.saved", attempt, run.project_id, **details)


def answers_csv(run: Run) -> bytes:
    attempts = run.attempts.select_related("case").iterator(200)
    rows = ([str(a.case.source_id), a.case.question, a.reply_text] for a in attempts)
    return write_csv(["question_id", "question", "answer"], rows)


def import_answers(actor: Actor, run: Run, content: bytes, filename: str) -> MatchedAnswers:
    """Raises `BadFile` too. An empty cell never erases an answer."""
    table = read_table(content, filename)
    with transaction.atomic():
        _lock_open(run)
        attempts = {str(a.case.source_id): a for a in run.attempts.select_related("case")}
        matched = match_answers(table, {key: attempt.case.question for key, attempt in attempts.items()})
        for key, text in matched.answers.items():
            _set_answer(attempts[key], _clean(text))
        filled = [attempts[key] for key in matched.answers]
        update_rows(filled, _WRITTEN)
        if filled:
            record(actor, "answers.imported", run, run.project_id, answers=len(filled))
    return matched


@transaction.atomic
def judge_answers(actor: Actor, run: Run) -> None:
    """Locks the sheet, drops the unanswered questions from the run, and hands the rest to a worker."""
    _lock_open(run)
    if not (answers := run.attempts.filter(stage=Attempt.Stage.ASKED).count()):
        raise CannotAnswer("There is nothing to judge yet. Paste at least one answer.")
    run.unanswered = run.attempts.count() - answers
    for copy in run.sets.all():
        _drop_unanswered(copy)
    run.sheet_locked, run.partial = True, run.unanswered > 0
    run.judge = choose_judge(run.project)  # a sheet may stay open for days
    run.save(update_fields=["unanswered", "sheet_locked", "partial", "judge"])
    record(actor, "answers.locked", run, run.project_id, answers=answers, unanswered=run.unanswered)
    DO_RUN.enqueue(run.pk)


def _drop_unanswered(copy: RunSet) -> None:
    """A criterion that names certain questions stays open without them, so their ids and tags are kept."""
    empty = copy.cases.filter(attempts__stage=Attempt.Stage.WAITING)
    copy.unanswered = {str(source_id): tags for source_id, tags in empty.values_list("source_id", "tags")}
    copy.save(update_fields=["unanswered"])
    empty.delete()
    criteria = copy.pass_criteria
    if not (copy.cases.exists() or criteria.must_pass_tags or criteria.no_regressions):
        copy.delete()


def _without_impossible_checks(plan: Plan) -> Plan:
    cases = [(case, [c for c in checks if PASTED.allows(c.kind)]) for case, checks in plan.cases]
    return replace(plan, cases=cases)


def _lock_open(run: Run) -> None:
    run.lock()
    if not run.awaits_answers or run.cancel_requested:
        raise CannotAnswer("This answer sheet is locked. Start a new one to change answers.")


def _clean(text: str) -> str:
    return strip_nul(text.replace("\r\n", "\n")).strip()


def _set_answer(attempt: Attempt, text: str) -> None:
    """The answer is the reply to the last turn. The turns before it are kept for the judge to read."""
    *earlier, last = attempt.case.turns
    transcript = [*(Turn.from_text(question, "") for question in earlier), Turn.from_text(last, text)]
    attempt.tries = [transcript] if text else []
    attempt.stage = Attempt.Stage.ASKED if text else Attempt.Stage.WAITING
    attempt.excerpt = text[:EXCERPT_LENGTH]
