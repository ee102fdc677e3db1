"""From grades to an attempt's outcome, and from its trials to a case's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from django.db.models import TextChoices

from apps.judging.checks.meaning import Review


class Outcome(TextChoices):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"  # the judge could not tell
    ERROR = "error", "No reply"  # never judged
    NOT_RUN = "not_run", "Not run"


NEEDS_REVIEW = [Outcome.ERROR, Outcome.UNDECIDED]


class Graded(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def verdict(self) -> str: ...
    @property
    def score(self) -> float | None: ...
    @property
    def advisory(self) -> bool: ...


G = TypeVar("G", bound=Graded)


class AttemptScore(NamedTuple):
    outcome: Outcome
    score: float | None = None  # the mean over decided grades
    # What the score would be if every undecided grade failed, and if every one passed.
    lowest: float = 0
    highest: float = 1


SCORE_FIELDS = ("outcome", "score", "lowest_score", "highest_score")  # where an attempt stores these

# What a person's decision on a whole attempt makes of its score.
DECIDED: dict[str, AttemptScore] = {
    Outcome.PASSED: AttemptScore(Outcome.PASSED, 1, 1, 1),
    Outcome.FAILED: AttemptScore(Outcome.FAILED, 0, 0, 0),
}


def score_attempt(grades: Iterable[Graded]) -> AttemptScore:
    counted = [grade for grade in grades if not grade.advisory]
    if any(grade.verdict == "fail" and grade.kind == Review.name for grade in counted):
        return AttemptScore(Outcome.FAILED, 0, 0, 0)  # as when a person fails the attempt itself
    scores = [grade.score or 0 for grade in counted if grade.verdict != "undecided"]
    if not scores:
        return AttemptScore(Outcome.UNDECIDED)
    unknown = len(counted) - len(scores)
    if any(grade.verdict == "fail" for grade in counted):
        outcome = Outcome.FAILED
    else:
        outcome = Outcome.UNDECIDED if unknown else Outcome.PASSED
    total = sum(scores)
    return AttemptScore(outcome, total / len(scores), total / len(counted), (total + unknown) / len(counted))


def deciding_grade(grades: Iterable[G]) -> G | None:
    """The first failed grade, or else the first undecided one. It gives the attempt its reason."""
    counted = [grade for grade in grades if not grade.advisory]
    return next((g for verdict in ("fail", "undecided") for g in counted if g.verdict == verdict), None)


def case_passed(trials: Sequence[str], needed: int | None = None) -> bool | None:
    """Returns None if the trials with no outcome could change the answer. By default all must pass."""
    needed = min(needed or len(trials), len(trials))
    if trials.count(Outcome.PASSED) >= needed:
        return True
    return False if len(trials) - trials.count(Outcome.FAILED) < needed else None
