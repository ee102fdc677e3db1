"""“Check the judge”: a person grades a random sample without seeing the judge's grades."""

import random

from django.db import transaction
from django.db.models import Max, Q, QuerySet

from apps.auditlog.log import Actor, record
from apps.judging.grading import CODE, REVIEWER
from apps.judging.types import Verdict
from apps.runs.models import Grade, Run, SpotCheck

SAMPLE_SIZE = 20
DECIDED = [Verdict.PASS.value, Verdict.FAIL.value]


class CannotCheck(Exception):
    """Nothing was changed. The message names the cause."""


def unsampled_grades(run: Run) -> QuerySet[Grade]:
    # Overridden grades stay in: without the mistakes that people found, the judge would look better.
    decided = Q(override__isnull=True, verdict__in=DECIDED) | Q(override__computed__in=DECIDED)
    return Grade.objects.filter(decided, attempt__run=run, advisory=False, spot_check=None).exclude(
        judge__in=[CODE, REVIEWER]
    )


def open_sample(run: Run) -> list[SpotCheck]:
    """The sample that is being graded, if any."""
    ungraded = run.spot_checks.filter(verdict="").first()
    return list(run.spot_checks.filter(draw=ungraded.draw)) if ungraded else []


@transaction.atomic
def draw_sample(actor: Actor, run: Run) -> None:
    """Does nothing while an earlier sample is still being graded."""
    run.lock()
    if run.is_active:
        raise CannotCheck("The run has not ended yet.")
    if open_sample(run):
        return
    if not (ids := list(unsampled_grades(run).values_list("pk", flat=True))):
        raise CannotCheck("The judge has no further grades in this run to check.")
    draw = (run.spot_checks.aggregate(last=Max("draw"))["last"] or 0) + 1
    drawn = random.sample(ids, min(SAMPLE_SIZE, len(ids)))
    SpotCheck.objects.bulk_create(SpotCheck(run=run, grade_id=pk, draw=draw) for pk in drawn)
    record(actor, "judge_check.drawn", run, run.project_id, grades=len(drawn))


@transaction.atomic
def give_grade(actor: Actor, check: SpotCheck, verdict: str) -> None:
    """`undecided` is for a person who cannot tell; it is not counted in the agreement."""
    run = check.run
    run.lock()
    if verdict not in list(Verdict):
        raise CannotCheck("Choose pass, fail or “can't tell”.")
    if check not in open_sample(run):
        raise CannotCheck("This sample is finished and the judge's grades are shown, so yours cannot change.")
    check.verdict, check.graded_by = verdict, actor.name
    check.save(update_fields=["verdict", "graded_by"])
    details = {**check.grade.attempt.names(), "check": check.grade.label, "verdict": verdict}
    record(actor, "judge_check.graded", run, run.project_id, **details)
