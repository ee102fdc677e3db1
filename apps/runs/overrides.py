"""A person overrides a grade, an attempt or the verdict of an ended run. `None` removes an override.

The override of a grade or an attempt is also kept as a decision for later runs; see `remembered/`.
"""

from typing import Any

from django.db import transaction
from django.utils import timezone

from apps.auditlog.log import Actor, record
from apps.background.batches import each_row
from apps.judging.grading import CODE, REVIEWER
from apps.outbound.masking import strip_nul
from apps.runs.models import EXCERPT_LENGTH, Attempt, Decision, Grade, Run
from apps.runs.outcomes import DECIDED, SCORE_FIELDS, AttemptScore, Outcome, deciding_grade, score_attempt
from apps.runs.remembered.decisions import forget, remember, withdraw
from apps.runs.results import decide
from apps.runs.verdict import RunVerdict

MAX_NOTE = Decision.MAX_NOTE
_GRADE_SCORES = {"pass": 1.0, "fail": 0.0}


class CannotOverride(Exception):
    """Nothing was changed. The message names the cause."""


@transaction.atomic
def override_grade(actor: Actor, grade: Grade, verdict: str | None, note: str = "") -> None:
    attempt, run = grade.attempt, grade.attempt.run
    _lock_ended(run)
    attempt.refresh_from_db()
    grade.refresh_from_db()
    before, judged = grade.verdict, (grade.computed_verdict, grade.computed_score)
    forget(attempt, grade)
    if verdict is None:
        if not grade.override:
            return
        (grade.verdict, grade.score), grade.override = judged, None
    elif verdict in _GRADE_SCORES:
        grade.override = {**_new_override(actor, note), "computed": judged[0], "computed_score": judged[1]}
        grade.verdict, grade.score = verdict, _GRADE_SCORES[verdict]
    else:
        raise CannotOverride("A grade can be set to pass or fail.")
    grade.save(update_fields=["verdict", "score", "override"])
    _rescore(attempt)
    remember(attempt, grade)
    decide(run)
    record_override(actor, "grade", grade, run, before, grade.verdict, **attempt.names())
    if verdict == "fail" and not grade.advisory and attempt.outcome == Outcome.PASSED:
        override_attempt(actor, attempt, None)  # an earlier pass must not hide a failure that was found since


@transaction.atomic
def override_attempt(actor: Actor, attempt: Attempt, outcome: str | None, note: str = "") -> None:
    run = attempt.run
    _lock_ended(run)
    attempt.refresh_from_db()
    before = attempt.outcome
    forget(attempt)
    if outcome is None:
        if not attempt.override:
            return
        attempt.override = None
    elif outcome not in DECIDED:
        raise CannotOverride("An attempt can be set to passed or failed.")
    elif attempt.outcome == Outcome.NOT_RUN:
        raise CannotOverride("This question was never asked, so there is nothing to decide.")
    else:
        attempt.override = _new_override(actor, note)
        attempt.set_score(DECIDED[outcome])
    _rescore(attempt)
    remember(attempt)
    decide(run)
    record_override(actor, "attempt", attempt, run, before, attempt.outcome, **attempt.names())


@transaction.atomic
def override_verdict(actor: Actor, run: Run, verdict: str | None, note: str = "") -> None:
    """The override stays until it is removed, even if attempts are overridden later."""
    _lock_ended(run)
    before = run.verdict
    if verdict is None:
        if not run.override:
            return
        run.override = None
    elif verdict not in RunVerdict.values:
        raise CannotOverride("The verdict can be set to passed, not_passed or inconclusive.")
    elif verdict not in possible_verdicts(run):
        raise CannotOverride("A run that did not finish never passes. Start a new test.")
    elif not note.strip():
        raise CannotOverride("Add a note that says why you change the verdict.")
    else:
        run.override, run.verdict = _new_override(actor, note), verdict
    decide(run)
    record_override(actor, "verdict", run, run, before, run.verdict)


@transaction.atomic
def withdraw_remembered(actor: Actor, attempt: Attempt) -> None:
    """Withdraws the earlier decisions that the attempt used, from its run and from later runs.

    No judge saw what they settled, so those grades become undecided. Other reports stay as they are.
    """
    run = attempt.run
    _lock_ended(run)
    attempt.refresh_from_db()
    if not attempt.remembered:
        raise CannotOverride("This attempt uses no earlier decision.")
    ids = set(attempt.remembered["ids"])
    for decision in run.project.decisions.filter(pk__in=ids):
        withdraw(actor, decision)
    for other in each_row(run.attempts.filter(remembered__isnull=False).defer("tries")):
        if other.remembered and not ids.isdisjoint(other.remembered["ids"]):
            before = other.outcome
            _reopen(
                other, f"{actor.name} withdrew the earlier decision. Review the reply, or regrade the run."
            )
            details = {"run": str(run), **other.names(), "before": before, "after": other.outcome}
            record(actor, "attempt.decision_withdrawn", other, run.project_id, **details)
    decide(run)
    attempt.refresh_from_db()


def _reopen(attempt: Attempt, reason: str) -> None:
    for grade in attempt.grades.filter(judge=REVIEWER):
        grade.reason, grade.judge = reason, CODE
        if grade.override:
            grade.override |= {"computed": "undecided", "computed_score": None}
        else:
            grade.verdict, grade.score = "undecided", None
        grade.save()
    attempt.remembered = None
    attempt.save(update_fields=["remembered"])
    _rescore(attempt)


def possible_verdicts(run: Run) -> list[RunVerdict]:
    return [v for v in RunVerdict if v != RunVerdict.PASSED or run.status == Run.Status.FINISHED]


def _lock_ended(run: Run) -> None:
    run.lock()
    if run.is_active:
        raise CannotOverride("The run has not ended yet. Wait for its verdict, or cancel it.")


def _new_override(actor: Actor, note: str) -> dict[str, Any]:
    note = strip_nul(note.replace("\r\n", "\n")).strip()
    if len(note) > MAX_NOTE:
        raise CannotOverride(f"A note holds at most {MAX_NOTE:,} characters. Shorten it.")
    return {"by": actor.name, "at": timezone.now().isoformat(), "note": note}


def _rescore(attempt: Attempt) -> None:
    grades = list(attempt.grades.filter(advisory=False))
    scored = score_attempt(grades)
    # An attempt that ended early was only checked for breaches, so overriding those does not pass it.
    if scored.outcome != Outcome.FAILED:
        if attempt.error:
            scored = AttemptScore(Outcome.ERROR)
        elif attempt.notes.get("interrupted") and all(grade.computed_verdict == "fail" for grade in grades):
            scored = AttemptScore(Outcome.UNDECIDED)
    if attempt.override:
        attempt.override["computed"] = scored.outcome
    else:
        attempt.set_score(scored)
    if grade := deciding_grade(grades):
        attempt.reason = (grade.override["note"] if grade.override else grade.reason)[:EXCERPT_LENGTH]
    elif grades:
        attempt.reason = attempt.error[:EXCERPT_LENGTH]
    attempt.save(update_fields=[*SCORE_FIELDS, "reason", "override"])


def record_override(
    actor: Actor, what: str, row: Run | Attempt | Grade, run: Run, before: str, after: str, **details: str
) -> None:
    if row.override:
        details["note"] = row.override["note"]
    action = f"{what}.overridden" if row.override else f"{what}.override_removed"
    record(actor, action, row, run.project_id, run=str(run), **details, before=before, after=after)
