"""Which decisions would settle an inconclusive verdict.

It states the rules of `verdict.py` and `results.py` as conditions on the items of the review queue.
tests/runs/test_settling.py tries every choice of decisions, to check that they agree.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import fsum

from apps.runs.outcomes import AttemptScore, Outcome
from apps.runs.results import VerdictInputs
from apps.runs.thresholds import Condition, at_least
from apps.runs.verdict import CaseResult, with_tag

# A sum of scores this near to its mark has reached it. It is well above the solver's tolerance.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class OpenResult:
    inputs: VerdictInputs
    items: Mapping[tuple[int, int], int]  # the item that decides a trial, by case id and trial (from 1)

    def after(self, decisions: Mapping[int, AttemptScore | None]) -> VerdictInputs:
        """The inputs as they would be after these decisions, given by item."""

        def decided(case: CaseResult) -> CaseResult:
            items = (self.items.get((case.case_id, number + 1), -1) for number in range(len(case.trials)))
            return replace(
                case, trials=[decisions.get(i) or t for i, t in zip(items, case.trials, strict=True)]
            )

        inputs = self.inputs
        cases = {key: decided(case) for key, case in inputs.cases.items()}
        inspection = next((cases[key] for key, old in inputs.cases.items() if old is inputs.inspection), None)
        return replace(
            inputs, cases=cases, controls=list(map(decided, inputs.controls)), inspection=inspection
        )


def settled_by(outcome: Outcome, results: Iterable[OpenResult], *, complete: bool) -> Condition:
    """Holds for the items that give Passed if they are passed, or Not passed if they are failed.

    A mix of both is never needed: a pass brings no verdict nearer to Not passed, nor a failure to Passed.
    """
    rules = _Rules(outcome)
    criteria = [condition for result in results for condition in rules.of(result)]
    return rules.every(criteria if complete else [*criteria, False])


class _Rules:
    """Each method is given what must pass, and returns a condition on the items.

    For passes, the condition makes the rule certain to hold. For failures, it makes it certain to break.
    False stands for what stays unknown whatever is decided.
    """

    def __init__(self, outcome: Outcome) -> None:
        self._outcome, self._passing = outcome, outcome == Outcome.PASSED

    def some(self, needed: int, parts: Sequence[Condition]) -> Condition:
        return at_least(needed if self._passing else len(parts) - needed + 1, ((1, part) for part in parts))

    def every(self, parts: Sequence[Condition]) -> Condition:
        return self.some(len(parts), parts)

    def of(self, result: OpenResult) -> Iterator[Condition]:
        inputs = result.inputs
        criteria, cases, unanswered = inputs.criteria, inputs.counted, inputs.missing.unanswered
        if inputs.inspection:
            yield self.every(self._trials(result, [inputs.inspection]))
        if inputs.controls:
            yield self.some(1, self._trials(result, inputs.controls))
        for tag in criteria.must_pass_tags:
            tagged = with_tag(tag, cases)
            yield self.every(self._cases(result, tagged))
            if not tagged or with_tag(tag, unanswered):
                yield False
        if not cases:
            yield from [] if inputs.inspection else [False]
            return
        if criteria.pass_share is not None:
            parts = (self._trials if criteria.counts_trials else self._cases)(result, cases)
            yield self.some(-(-criteria.pass_share * len(parts) // 100), parts)  # rounded up
        if criteria.mean_score is not None:
            yield self._mean_score(result, criteria.mean_score)
        if criteria.no_regressions:
            # A case that was unknown in the baseline can keep the verdict open, but cannot fail it.
            watched = (True, None) if self._passing else (True,)
            yield self.every(self._cases(result, [c for c in cases if c.passed_in_baseline in watched]))
            if any(case.passed_in_baseline for case in unanswered):
                yield False

    def _trials(self, result: OpenResult, cases: Sequence[CaseResult]) -> list[Condition]:
        return [
            result.items.get((case.case_id, number), trial.outcome == self._outcome)
            for case in cases
            for number, trial in enumerate(case.trials, 1)
        ]

    def _cases(self, result: OpenResult, cases: Sequence[CaseResult]) -> list[Condition]:
        needed = result.inputs.criteria.trials_to_pass
        each = (self._trials(result, [case]) for case in cases)
        return [self.some(min(needed or len(trials), len(trials)), trials) for trials in each]

    def _mean_score(self, result: OpenResult, mark: int) -> Condition:
        """A pass raises a trial's lowest score to 1, and a failure lowers its highest to 0."""
        trials = [
            (trial, result.items.get((case.case_id, number), False))
            for case in result.inputs.counted
            for number, trial in enumerate(case.trials, 1)
        ]
        needed = mark / 100 * len(trials) - _ROUNDING
        if self._passing:
            gap = needed - fsum(trial.lowest for trial, _ in trials)
            return at_least(gap, ((1 - trial.lowest, item) for trial, item in trials))
        gap = fsum(trial.highest for trial, _ in trials) - needed
        return at_least(gap, ((trial.highest, item) for trial, item in trials))
