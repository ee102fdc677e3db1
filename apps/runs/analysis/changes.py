"""How each case has changed since an earlier run, and whether the change could be chance."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from math import exp, fsum, lgamma, log
from typing import NamedTuple
from uuid import UUID

from django.db.models import TextChoices

from apps.runs.outcomes import Outcome
from apps.runs.verdict import CaseResult
from apps.testsets.criteria import Criteria

SIGNIFICANCE_LEVEL = 0.05
_DECIDED = frozenset({Outcome.PASSED, Outcome.FAILED})

CaseIds = tuple[int | None, int | None]  # a case's id now and before


class Change(TextChoices):
    NEWLY_FAILING = "newly_failing", "Newly failing"
    FIXED = "fixed"
    STILL_FAILING = "still_failing", "Still failing"
    FLAKY = "flaky"  # its trials disagree
    ADDED = "added"
    REMOVED = "removed"
    UNKNOWN = "unknown", "Not compared"  # not run, no reply or undecided, in either run
    STILL_PASSING = "still_passing", "Still passing"


_BY_PASSING: dict[tuple[bool | None, bool | None], Change] = {
    (True, False): Change.NEWLY_FAILING,
    (False, True): Change.FIXED,
    (False, False): Change.STILL_FAILING,
    (True, True): Change.STILL_PASSING,
}


class CaseOutcome(NamedTuple):
    """How one case came out in one run."""

    case_id: int
    passed: bool | None
    outcomes: frozenset[str]  # of its trials

    @classmethod
    def of(cls, case: CaseResult, criteria: Criteria) -> "CaseOutcome":
        return cls(case.case_id, case.passed(criteria), frozenset(trial.outcome for trial in case.trials))

    def after(self, first: "CaseOutcome") -> "CaseOutcome":
        """Treats these trials as repeats of `first`. They confirm it only if all of them were decided."""
        passed = self.passed if self.outcomes <= _DECIDED else None
        return CaseOutcome(self.case_id, passed, self.outcomes | first.outcomes)


@dataclass
class CaseChanges:
    cases: dict[str, list[CaseIds]] = field(default_factory=lambda: {change: [] for change in Change.values})
    # These count flaky cases too: leaving them out would hide a chatbot that has become unreliable.
    worse: int = 0
    better: int = 0

    @property
    def counts(self) -> dict[str, int]:
        return {change: len(pairs) for change, pairs in self.cases.items()}


def change_of(before: CaseOutcome | None, now: CaseOutcome) -> Change:
    if before is None:
        return Change.ADDED
    if now.outcomes >= _DECIDED:
        return Change.FLAKY
    return _BY_PASSING.get((before.passed, now.passed), Change.UNKNOWN)


def compare(
    before: Mapping[UUID, CaseOutcome], now: Mapping[UUID, CaseOutcome], *, partial: bool
) -> CaseChanges:
    """A case that a `partial` run leaves out is not counted as removed."""
    changes = CaseChanges()
    for key, outcome in now.items():
        earlier = before.get(key)
        pair = outcome.case_id, earlier.case_id if earlier else None
        changes.cases[change_of(earlier, outcome)].append(pair)
        if earlier:
            changes.worse += (earlier.passed, outcome.passed) == (True, False)
            changes.better += (earlier.passed, outcome.passed) == (False, True)
    if not partial:
        changes.cases[Change.REMOVED] = [(None, was.case_id) for key, was in before.items() if key not in now]
    return changes


class Conclusion(StrEnum):
    SAME = "same"
    TOO_FEW = "too_few"
    CHANCE = "chance"
    WORSE = "worse"
    BETTER = "better"


def mid_p_mcnemar(worse: int, better: int) -> float:
    """Only the cases that changed carry any evidence.

    The test is two-sided, as in Fagerland, Lydersen and Laake, BMC Medical Research Methodology 13:91 (2013).
    """
    changed, fewer = worse + better, min(worse, better)
    if not changed:
        return 1.0

    def chance(count: int) -> float:
        ways = lgamma(changed + 1) - lgamma(count + 1) - lgamma(changed - count + 1)
        return exp(ways - changed * log(2))

    if worse == better:
        return 1 - chance(fewer) / 2
    return 2 * fsum(map(chance, range(fewer))) + chance(fewer)


def conclude(worse: int, better: int) -> Conclusion:
    if not worse + better:
        return Conclusion.SAME
    if mid_p_mcnemar(worse + better, 0) >= SIGNIFICANCE_LEVEL:  # even if all had changed the same way
        return Conclusion.TOO_FEW
    if mid_p_mcnemar(worse, better) >= SIGNIFICANCE_LEVEL:
        return Conclusion.CHANCE
    return Conclusion.WORSE if worse > better else Conclusion.BETTER
