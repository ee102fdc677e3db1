"""A pair is one test set on one connection. This module says how pairs stand, from rows that are loaded."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import TextChoices

from apps.connections.models import Connection
from apps.projects.formatting import percent
from apps.reports import wording
from apps.reports.connection_warnings import connection_warnings
from apps.runs.models import Result, Run
from apps.runs.verdict import RunVerdict
from apps.testsets.models import TestSet

BAR_SPACING, BAR_HEIGHT = 7, 18
FEWEST_FOLDED = 4
MOST_LATER_RUNS = 3


class PairState(TextChoices):
    """The worst comes first."""

    NOT_PASSED = "not_passed", "Not passed"
    INCONCLUSIVE = "inconclusive", "Inconclusive"
    PASSED_EARLIER = "passed_earlier", "Passed earlier"  # something has changed, or failed, since then
    NOT_TESTED = "not_tested", "Not tested"
    PASSED = "passed", "Passed"


def rank(state: str) -> int:
    return PairState.values.index(state)


def final_verdict(result: Result) -> str:
    """The result's verdict after any override of its run. The worst of a run's is then the run's verdict."""
    run = result.run
    if not run.override:
        return result.verdict
    is_lowered = rank(run.verdict) < rank(run.computed_verdict)
    return run.verdict if is_lowered else max(result.verdict, run.verdict, key=rank)


def _figure(result: Result) -> tuple[float | None, str]:
    """The result's mean score or the share that passed, as a number and in words."""
    kind = result.set.set_kind
    unknown = f", {result.unknown:,} unknown" if result.unknown else ""
    if kind.scored:
        return result.score, f"mean score {percent(result.score)}{unknown}"
    if kind.inspection and result.total == 1:  # the protocol checks alone, whose score says more
        return result.score, f"score {percent(result.score)}{unknown}"
    counted = f"{result.passed:,} of {result.total:,} {kind.passed_word}{unknown}"
    return result.passed / max(1, result.total), counted


@dataclass(frozen=True)
class TrendBar:
    verdict: str
    text: str
    x: int
    y: int
    height: int


@dataclass
class Pair:
    testset: TestSet
    connection: Connection | None  # None if the answers were pasted
    results: list[Result]  # of whole runs, the newest first
    others: list[Result]  # of runs that are unfinished, or on part of the set
    pass_mark: int  # the project's
    has_newer_documents: bool  # than those of the latest result

    @property
    def latest(self) -> Result | None:
        return self.results[0] if self.results else None

    @cached_property
    def later(self) -> list[tuple[Run, RunVerdict | None]]:
        """The newest runs that came after the latest verdict but cannot replace it, with their verdicts.

        The newest failure is always among them, so that later runs cannot hide it.
        """
        after = self.latest.run.number if self.latest else 0
        runs = [
            (result.run, RunVerdict(final_verdict(result)) if result.verdict else None)
            for result in self.others
            if result.run.number > after
        ]
        failed = next((run for run, verdict in runs if verdict == RunVerdict.NOT_PASSED), None)
        return runs[:MOST_LATER_RUNS] + [one for one in runs[MOST_LATER_RUNS:] if one[0] is failed]

    @cached_property
    def state(self) -> PairState:
        if not self.latest:
            return PairState.NOT_TESTED
        verdict = final_verdict(self.latest)
        has_failed_since = any(later == RunVerdict.NOT_PASSED for _, later in self.later)
        if verdict == RunVerdict.PASSED and (has_failed_since or self._changes(self.latest)):
            return PairState.PASSED_EARLIER
        return PairState(verdict)

    @property
    def figure(self) -> str:
        return _figure(self.results[0])[1]

    @property
    def trend(self) -> list[TrendBar]:
        """A bar for each result, the oldest first."""
        bars = []
        for index, result in enumerate(reversed(self.results)):
            (share, words), verdict = _figure(result), final_verdict(result)
            height = max(2, round((share or 0) * BAR_HEIGHT))
            text = f"{result.run}: {RunVerdict(verdict).label}, {words}"
            bars.append(TrendBar(verdict, text, index * BAR_SPACING, BAR_HEIGHT - height, height))
        return bars

    @property
    def earlier_verdict(self) -> str:
        """Says in words what the trend shows in colour, if the verdict has just changed."""
        verdicts = [final_verdict(result) for result in self.results[:2]]
        if len(set(verdicts)) < 2:
            return ""
        return f"It was “{RunVerdict(verdicts[1]).label}” in run {self.results[1].run.number}."

    @cached_property
    def notes(self) -> list[str]:
        """What changes the meaning of the latest verdict."""
        if not (result := self.latest):
            return []
        run, notes = result.run, self._changes(result)
        if run.override and final_verdict(result) == run.verdict:
            notes.append(f"{run.override['by']} set this verdict. Computed: {result.get_verdict_display()}.")
        notes.append(wording.left_out_briefly(result))
        if run.judge_problems:
            notes.append(Run.RULES_STOOD_IN)
        notes += [warning.summary for warning in connection_warnings([result])]
        notes += [*run.warnings, *run.notes]
        return list(filter(None, notes))

    def _changes(self, result: Result) -> list[str]:
        copied_at, changed_at = result.set.updated_at or result.run.tested_at, self.testset.changed_at
        changed = {
            "connection was": self.connection and self.connection.revision != result.connection.revision,
            "test set was": changed_at and changed_at > copied_at,
            "project's pass mark was": self._has_other_pass_mark(result),
            "documents were": self.has_newer_documents,
        }
        return [f"The {what} changed after this test." for what, differs in changed.items() if differs]

    def _has_other_pass_mark(self, result: Result) -> bool:
        kind, own = self.testset.set_kind, self.testset.criteria
        default = kind.default_criteria(self.pass_mark, [])
        has_own_mark = own.get("pass_share") is not None or own.get("mean_score") is not None
        ignores_project = default == kind.default_criteria(0, [])
        return not (has_own_mark or ignores_project or default.items() <= result.set.criteria.items())


@dataclass(frozen=True)
class StateSummary:
    """One status for several pairs. It is Passed only if each of them is."""

    state: str
    label: str
    counts: str  # empty for a single pair

    @classmethod
    def of(cls, pairs: Iterable[Pair]) -> "StateSummary":
        found = Counter(pair.state for pair in pairs)
        worst = min(found, key=rank, default=PairState.NOT_TESTED)
        is_partly_tested = worst == PairState.NOT_TESTED and PairState.PASSED in found
        counts = ", ".join(f"{found[state]:,} {state.label.lower()}" for state in PairState if state in found)
        return cls(worst, "Partly tested" if is_partly_tested else worst.label, counts * (found.total() > 1))


@dataclass
class ChatbotStatus:
    """One connection's pairs, the worst first."""

    connection: Connection | None
    pairs: list[Pair]

    @cached_property
    def summary(self) -> StateSummary:
        return StateSummary.of(self.pairs)

    @cached_property
    def shared_notes(self) -> list[str]:
        """The notes that hold for all its verdicts. They are shown once."""
        tested = [pair.notes for pair in self.pairs if pair.latest]
        return [note for note in tested[0] if all(note in own for own in tested)] if len(tested) > 1 else []

    @cached_property
    def folded(self) -> list[Pair]:
        """The passes about which there is nothing more to say, if there are many."""
        plain = [
            pair
            for pair in self.pairs
            if pair.state == PairState.PASSED and not pair.later and len(pair.notes) == len(self.shared_notes)
        ]
        return plain if len(plain) >= FEWEST_FOLDED else []

    @property
    def oldest_folded(self) -> datetime:
        return min(pair.results[0].run.tested_at for pair in self.folded)

    @property
    def untested(self) -> list[Pair]:
        """They share one line."""
        return [pair for pair in self.pairs if not pair.latest and not pair.later]

    @property
    def before_untested(self) -> list[Pair]:
        return [p for p in self.pairs if p.state != PairState.PASSED and (p.latest or p.later)]

    @property
    def after_untested(self) -> list[Pair]:
        folded = {pair.testset for pair in self.folded}
        return [p for p in self.pairs if p.state == PairState.PASSED and p.testset not in folded]
