"""Why a run's attempts are undecided: the judge has not seen all of them."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from apps.judging.grading import CODE
from apps.judging.types import Verdict
from apps.runs.models import Attempt, Grade, Run
from apps.runs.outcomes import Outcome


@dataclass(frozen=True)
class Undecided:
    by_judge: int = 0
    not_judged: int = 0  # the run ended first
    by_checks: int = 0  # no check could be applied, or code found nothing to decide on

    @classmethod
    def of(cls, run: Run) -> "Undecided":
        if not (total := run.counts[Outcome.UNDECIDED]):
            return cls()
        attempts = run.attempts.filter(outcome=Outcome.UNDECIDED)
        grades = Grade.objects.filter(attempt=OuterRef("pk"), verdict=Verdict.UNDECIDED, advisory=False)
        by_judge = attempts.filter(Exists(grades.exclude(judge=CODE))).count()
        not_judged = attempts.filter(stage=Attempt.Stage.ASKED).count()
        return cls(by_judge, not_judged, total - by_judge - not_judged)
