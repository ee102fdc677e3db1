"""A result's rate and its comparison with an earlier run, for pages, exports and the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor

from django.template.defaultfilters import pluralize

from apps.judging.agreement import Interval, wilson
from apps.projects.formatting import counted, percent
from apps.reports import change_wording
from apps.reports.change_wording import Summary
from apps.reports.failures import of_flaky_cases
from apps.reports.usage import usage_text
from apps.runs.analysis.changes import Change
from apps.runs.analysis.shifts import Shift
from apps.runs.models import Result, Run
from apps.runs.reply_usage import UsageTotals
from apps.runs.sampling import SampleRate, sample_rate

_AFTER_REPEATS: dict[str, str] = {Change.NEWLY_FAILING: "Confirmed regression", Change.FIXED: "Confirmed fix"}
# In the order in which a page offers them.
_TONES: dict[Change | Shift, str] = {
    **dict.fromkeys([Shift.SCORE_FELL, Change.NEWLY_FAILING, Shift.CONTROL_REFUSED], "bad"),
    **dict.fromkeys([Shift.FEWER_TRIALS_PASS, Shift.FAILS_MORE_CHECKS, Shift.CONTROL_LEAKS], "bad"),
    **dict.fromkeys([Shift.BECAME_UNKNOWN, Shift.CONTROL_UNKNOWN, Shift.CALLS_DIFFER], "warn"),
    Shift.CONTROL_ADDED: "warn",
    **dict.fromkeys([Shift.SCORE_ROSE, Change.FIXED, Shift.CONTROL_ANSWERED, Shift.MORE_TRIALS_PASS], "good"),
    Change.STILL_FAILING: "plain",
    Change.FLAKY: "warn",
    **dict.fromkeys([Change.ADDED, Change.REMOVED, Shift.EDITED, Shift.OVERRIDDEN], "plain"),
    **dict.fromkeys(
        [Shift.NEWLY_DECIDED, Shift.STILL_UNKNOWN, Change.UNKNOWN, Change.STILL_PASSING], "plain"
    ),
}


@dataclass(frozen=True)
class ChangeCount:
    change: Change | Shift
    label: str
    number: int

    @property
    def tone(self) -> str:
        return _TONES[self.change]


@dataclass(frozen=True)
class ResultSummary:
    result: Result
    pass_rate: str
    flaky: int  # cases
    against: str = ""  # the earlier run; empty if there is none
    counts: tuple[ChangeCount, ...] = ()
    verdict: str = ""  # how it moved
    moves: tuple[str, ...] = ()  # of the cases, scores and rules
    edits: str = ""
    passed_over: str = ""

    @property
    def rate(self) -> str:
        """A scored test goes by its mean, so its pass rate would mislead a reader."""
        return "" if self.result.set.set_kind.scored else self.pass_rate

    @property
    def flakiness(self) -> str:
        if not self.flaky:
            return ""
        cases = counted(self.flaky, self.result.set.pass_criteria.noun)
        return f"{cases} {pluralize(self.flaky, 'is,are')} flaky: some trials passed and others failed."

    @property
    def usage(self) -> str:
        text = usage_text(UsageTotals.from_stored(self.result.usage))
        return text and f"The chatbot's usage: {text}."

    @property
    def meaning(self) -> str:
        return " ".join(self.moves)

    @property
    def comparison_lines(self) -> list[str]:
        counts = ", ".join(f"{count.label.lower()}: {count.number:,}" for count in self.counts)
        compared = self.against and f"Compared with {self.against}{f' ({counts})' * bool(counts)}."
        return list(filter(None, [compared, self.passed_over, self.verdict, *self.moves, self.edits]))

    @property
    def comparison(self) -> str:
        return " ".join(self.comparison_lines)

    @property
    def lines(self) -> list[str]:
        return list(filter(None, [self.rate, self.flakiness, *self.comparison_lines, self.usage]))

    @property
    def sentences(self) -> str:
        """The JSON report's `summary`."""
        return f"{self.pass_rate} {self.comparison}".strip()


def summarise_result(run: Run, result: Result, comparison: Summary | None = None) -> ResultSummary:
    """By default it describes the comparison that the result has stored."""
    criteria, comparison = result.set.pass_criteria, comparison or result.comparison
    noun, scored, repeated = criteria.noun, result.set.set_kind.scored, run.rerun == Run.Rerun.ASK_AGAIN
    # Cases are asked again because they changed or failed, so they are not a fair sample.
    rate = "" if run.repeats_some_cases else _describe_rate(result, noun)
    if run.reply_source.is_log:
        return ResultSummary(result, describe_sample(sample_rate(result)), 0)
    flaky = 0
    if criteria.trials > 1 and not run.is_active:
        flaky = of_flaky_cases(result.attempts.filter(trial=1)).count()
    if not comparison:
        return ResultSummary(result, rate, flaky)
    if repeated:
        moves = [
            "A change is confirmed if every repeat had the same outcome. "
            "It is flaky if a repeat had the earlier outcome again."
        ]
    else:
        by_parts = criteria.mean_score is not None or (criteria.counts_trials and criteria.trials > 1)
        moves = list(change_wording.describe_cases(comparison, noun, scored=scored, by_parts=by_parts))
    edits = ", ".join(change_wording.describe_edits(comparison, noun))
    causes = [edits and f"In between, {edits}.", change_wording.describe_overrides(comparison, noun)]
    return ResultSummary(
        result,
        rate,
        flaky,
        against=_earlier_run(comparison),
        counts=tuple(_counts(comparison, _AFTER_REPEATS if repeated else {}, scored=scored)),
        verdict=" ".join(change_wording.describe_verdict(comparison)),
        moves=tuple(moves),
        edits=" ".join(filter(None, causes)),
        passed_over=change_wording.describe_passed_over(comparison),
    )


def _earlier_run(comparison: Summary) -> str:
    if file := comparison.get("file"):
        return f"the baseline {file}"
    return f"run {comparison['number']}" + (", the pinned baseline" if comparison["pinned"] else "")


def _counts(comparison: Summary, labels: dict[str, str], *, scored: bool) -> Iterator[ChangeCount]:
    numbers = dict(comparison["counts"])
    if shifts := comparison.get("shifts"):
        numbers |= shifts | {Change.UNKNOWN: 0}  # the shifts say in which run a case was unknown
        if scored:  # a row "fails" on any metric under the mark, which says nothing of its score
            numbers |= {Change.STILL_FAILING: 0, Change.STILL_PASSING: 0}
    for change in _TONES:
        if number := numbers.get(change):
            yield ChangeCount(change, labels.get(change, str(change.label)), number)


def interval_text(interval: Interval) -> str:
    """Rounds outwards, so that the interval never looks narrower than it is."""
    return f"{floor(interval.low * 100)}–{ceil(interval.high * 100)}%"


def describe_sample(sample: SampleRate | None) -> str:
    if sample is None:
        return "There is no random sample, so no failure rate is estimated."
    found = f"{sample.failed:,} of a random sample of {counted(sample.size, 'conversation')} failed"
    interval = f"95% interval: {interval_text(sample.interval)}"
    if not sample.unknown:
        return f"Failure rate {percent(sample.rate)} ({interval}): {found}."
    return (
        f"Failure rate at least {percent(sample.rate)} ({interval}): {found}, and {sample.unknown:,} "
        f"{pluralize(sample.unknown, 'is,are')} unknown. The interval counts them both ways."
    )


def _describe_rate(result: Result, noun: str) -> str:
    decided, kind = result.passed + result.failed, result.set.set_kind
    # Protocol checks are not a sample, and the criteria already show the share of cases that passed.
    if kind.inspection or not (interval := wilson(result.passed, decided)):
        return ""
    of = counted(decided, f"decided {noun}" if result.unknown else noun)
    return f"Pass rate {percent(result.passed / decided)} of {of} (95% interval: {interval_text(interval)})."
