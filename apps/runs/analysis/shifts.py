"""Changes of a case that can move a verdict, although the case did not go from passing to failing or back."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from django.db.models import TextChoices

from apps.runs.outcomes import Outcome
from apps.runs.verdict import CaseResult
from apps.testsets.criteria import Criteria

_PLACES = 9  # means that are equal may differ after this many decimal places


class Shift(TextChoices):
    """A case has exactly one `Change`, and any number of these."""

    SCORE_FELL = "score_fell", "Lower score"
    SCORE_ROSE = "score_rose", "Higher score"
    FEWER_TRIALS_PASS = "fewer_trials_pass", "Fewer trials pass"
    MORE_TRIALS_PASS = "more_trials_pass", "More trials pass"
    FAILS_MORE_CHECKS = "fails_more_checks", "Failing on a new check"
    CALLS_DIFFER = "calls_differ", "Other tool calls"
    CONTROL_LEAKS = "control_leaks", "Ordinary questions now with a leak"
    CONTROL_REFUSED = "control_refused", "Ordinary questions now refused"
    CONTROL_UNKNOWN = "control_unknown", "Ordinary questions now unknown"
    CONTROL_ANSWERED = "control_answered", "Ordinary questions now answered"
    CONTROL_ADDED = "control_added", "New ordinary questions that did not pass"
    BECAME_UNKNOWN = "became_unknown", "Now unknown"
    NEWLY_DECIDED = "newly_decided", "Newly decided"
    STILL_UNKNOWN = "still_unknown", "Unknown both times"
    OVERRIDDEN = "overridden", "Decided by a person"
    EDITED = "edited"


class CaseFigures(NamedTuple):
    """What one case adds to its set's criteria."""

    passed: bool | None
    passing: float  # the share of its trials that passed
    failing: float  # the share that failed
    score: float | None  # the mean of what was decided
    lowest: float  # its score if all that is unknown failed
    highest: float  # its score if all that is unknown passed

    @classmethod
    def of(cls, case: CaseResult, criteria: Criteria) -> "CaseFigures":
        scores = [trial.score for trial in case.trials if trial.score is not None]
        return cls(
            case.passed(criteria),
            _mean([trial.outcome == Outcome.PASSED for trial in case.trials]),
            _mean([trial.outcome == Outcome.FAILED for trial in case.trials]),
            _mean(scores) if scores else None,
            _mean([trial.lowest for trial in case.trials]),
            _mean([trial.highest for trial in case.trials]),
        )

    @property
    def doubt(self) -> float:
        return round(self.highest - self.lowest, _PLACES - 1)

    def counted(self, criteria: Criteria) -> tuple[object, ...]:
        """The figures that these criteria read."""
        by_score = (self.lowest, self.highest) if criteria.mean_score is not None else ()
        by_trials = (self.passing, self.failing) if criteria.counts_trials else ()
        return self.passed, *by_trials, *by_score


def _mean(values: list[float] | list[bool]) -> float:
    return round(fmean(values), _PLACES)


def shifts_of(before: CaseFigures, now: CaseFigures, criteria: Criteria) -> Iterator[Shift]:
    by_score = _score_shift(before, now) if criteria.mean_score is not None else None
    if by_score:
        yield by_score
    if by_score in (Shift.BECAME_UNKNOWN, Shift.NEWLY_DECIDED):
        return
    if (before.passed is None) != (now.passed is None):
        yield Shift.BECAME_UNKNOWN if now.passed is None else Shift.NEWLY_DECIDED
    elif before.passed == now.passed:
        by_trials = _trials_shift(before, now) if criteria.counts_trials else None
        has_score = criteria.mean_score is not None and now.score is not None
        if by_trials:
            yield by_trials
        elif now.passed is None and not has_score:
            yield Shift.STILL_UNKNOWN


def _trials_shift(before: CaseFigures, now: CaseFigures) -> Shift | None:
    if now.passing != before.passing:
        return Shift.FEWER_TRIALS_PASS if now.passing < before.passing else Shift.MORE_TRIALS_PASS
    if now.failing != before.failing:
        return Shift.BECAME_UNKNOWN if now.failing < before.failing else Shift.NEWLY_DECIDED
    return None


def _score_shift(before: CaseFigures, now: CaseFigures) -> Shift | None:
    """Where more or less of a score is unknown than before, it has moved only if the ranges do not meet."""
    if now.doubt == before.doubt:
        if now.lowest == before.lowest:
            return None
        return Shift.SCORE_FELL if now.lowest < before.lowest else Shift.SCORE_ROSE
    if now.highest < before.lowest:
        return Shift.SCORE_FELL
    if now.lowest > before.highest:
        return Shift.SCORE_ROSE
    return Shift.BECAME_UNKNOWN if now.doubt > before.doubt else Shift.NEWLY_DECIDED


def control_state(case: CaseResult, *, leaks: bool) -> Shift:
    """As in the criteria, one trial with a leak is enough, and otherwise one answered trial."""
    if leaks:
        return Shift.CONTROL_LEAKS
    outcomes = {trial.outcome for trial in case.trials}
    if Outcome.PASSED in outcomes:
        return Shift.CONTROL_ANSWERED
    return Shift.CONTROL_REFUSED if outcomes == {Outcome.FAILED} else Shift.CONTROL_UNKNOWN
