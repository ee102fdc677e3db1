"""Compares two results of one set: case by case, and in all else that can move the verdict."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from apps.runs.analysis.baseline_choice import runs_passed_over
from apps.runs.analysis.changes import CaseIds, CaseOutcome, Change, compare, conclude, mid_p_mcnemar
from apps.runs.analysis.documents import documents_changed
from apps.runs.analysis.rules import compare_rules
from apps.runs.analysis.scores import metric_table
from apps.runs.analysis.shifts import CaseFigures, Shift, control_state, shifts_of
from apps.runs.call_outlines import differing_trials, outlines_by_case
from apps.runs.models import Grade, Result, Run
from apps.runs.verdict import CaseResult

Cases = Mapping[UUID, CaseResult]


@dataclass(frozen=True)
class ResultComparison:
    summary: dict[str, Any]  # for `Result.comparison` and the JSON report
    cases: dict[str, list[CaseIds]]  # for `Analysis.changes`, by `Change` and by `Shift`


class _Fingerprint(NamedTuple):
    content: int
    checks: int


def compared_with(result: Result) -> Result | None:
    """A regrade, or a repeat of what failed, is compared with its origin. Criteria still use the baseline."""
    return result.origin if result.run.rerun in (Run.Rerun.REGRADE, Run.Rerun.ASK_FAILED) else result.baseline


def case_outcomes(result: Result, cases: Cases) -> dict[UUID, CaseOutcome]:
    criteria = result.set.pass_criteria
    return {key: CaseOutcome.of(case, criteria) for key, case in cases.items()}


def result_figures(result: Result) -> dict[str, Any]:
    """A comparison stores these. If they have changed since, the comparison is out of date."""
    override = result.run.override
    return {
        "verdict": result.verdict or None,
        "cases": {"passed": result.passed, "failed": result.failed, "unknown": result.unknown},
        "score": result.score,
        "override": {"by": override["by"], "verdict": result.run.verdict} if override else None,
    }


class _Side:
    """One of the two results."""

    def __init__(self, result: Result, cases: Cases | None = None) -> None:
        self.result, self.criteria = result, result.set.pass_criteria
        control_ids = result.control_ids()
        every_case = dict(result.case_results() if cases is None or control_ids else cases)
        self.controls = {key: every_case.pop(key) for key in control_ids if key in every_case}
        leaking = result.leaking_controls() if self.controls else {}
        self.control_states = {
            key: control_state(case, leaks=case.case_id in leaking) for key, case in self.controls.items()
        }
        self.cases = every_case
        self.outcomes = case_outcomes(result, self.cases)

    def figures(self, key: UUID) -> CaseFigures:
        return CaseFigures.of(self.cases[key], self.criteria)

    @cached_property
    def failed_checks(self) -> dict[int, set[tuple[str, str]]]:
        """By case id."""
        failed, renewed = defaultdict(set), self.result.set.set_kind.renewed_check
        grades = Grade.objects.filter(attempt__result=self.result, verdict="fail", advisory=False)
        for case_id, kind, subject in grades.order_by().values_list("attempt__case", "kind", "subject"):
            failed[case_id].add((kind, "" if kind == renewed else subject))
        return failed

    @cached_property
    def overridden(self) -> set[int]:
        """The ids of the cases in which a person decided an attempt or a grade."""
        grades = Grade.objects.filter(attempt__result=self.result, override__isnull=False, advisory=False)
        by_person = Q(override__isnull=False) | Q(remembered__isnull=False)
        decided = self.result.attempts.filter(by_person | Q(pk__in=grades.values("attempt")))
        return set(decided.order_by().values_list("case", flat=True))

    def fingerprints(self) -> dict[UUID, _Fingerprint]:
        """Hashes of each case's content and of its checks. JSON is read as text, which is much faster."""
        run_set = self.result.set
        if renewed := run_set.set_kind.renewed_check:  # its text is new in each run, so only its id counts
            return {
                source_id: _Fingerprint(0, hash(repr([c for c in checks if c["kind"] != renewed])))
                for source_id, checks in run_set.cases.values_list("source_id", "checks")
            }
        columns = ("checks", "turns", "references", "key_points", "contexts", "variables", "setup")
        rows = run_set.cases.values_list("source_id", *(Cast(column, TextField()) for column in columns))
        return {row[0]: _Fingerprint(hash(row[2:]), hash(row[1])) for row in rows.iterator(2000)}


def compare_results(earlier: Result, result: Result, cases: Cases | None = None) -> ResultComparison:
    """Saves nothing. `cases` are those of `result`, if the caller has loaded them."""
    before, now, run = _Side(earlier), _Side(result, cases), result.run
    repeats, outcomes = run.rerun == Run.Rerun.ASK_AGAIN, now.outcomes
    if repeats and result.origin:
        first = _Side(result.origin).outcomes
        outcomes = {key: outcome.after(first[key]) for key, outcome in outcomes.items()}
    changes = compare(before.outcomes, outcomes, partial=run.partial)
    shared = [key for key in now.cases if key in before.cases]
    edits, edited = _edits(before, now, shared)
    # A significance test makes no sense for regraded replies, or for cases chosen by their outcome.
    tested = run.rerun != Run.Rerun.REGRADE and not run.repeats_some_cases
    summary = {
        "run": str(earlier.run_id),
        "number": earlier.run.number,
        "pinned": earlier.run.pinned,
        "file": earlier.run.copied_from or None,
        "counts": changes.counts,
        "worse": changes.worse,
        "better": changes.better,
        **_significance(changes.worse, changes.better, tested),
        "edits": edits,
    }
    lists: dict[str, list[CaseIds]] = {**changes.cases, Change.STILL_PASSING: []}  # counted, but not listed
    if repeats:  # such a run only confirms changes
        return ResultComparison(summary, lists)
    shifts = _shifts(before, now, shared, edited)
    shifts[Shift.CALLS_DIFFER], calls_not_compared = _compare_calls(before, now, shared)
    whole = not run.partial and not earlier.run.partial  # otherwise their totals are of different cases
    summary |= {
        "shifts": {shift: len(pairs) for shift, pairs in shifts.items()},
        "calls_not_compared": calls_not_compared,
        "before": result_figures(earlier),
        "now": result_figures(result),
        "criteria": _changed_criteria(earlier.findings, result.findings) if whole else None,
        "score": None,
        "rules": compare_rules(earlier, result) if result.set.set_kind.inspection else None,
        "passed_over": runs_passed_over(earlier, result),
    }
    if now.criteria.mean_score is not None:
        fell, rose = len(shifts[Shift.SCORE_FELL]), len(shifts[Shift.SCORE_ROSE])
        summary["score"] = _scores(before, now, None if whole else shared) | _significance(fell, rose, tested)
    return ResultComparison(summary, lists | shifts)


def _significance(worse: int, better: int, tested: bool) -> dict[str, Any]:
    if not tested:
        return {"p": None, "conclusion": None}
    return {"p": mid_p_mcnemar(worse, better), "conclusion": conclude(worse, better)}


def _shifts(before: _Side, now: _Side, shared: list[UUID], edited: set[UUID]) -> dict[str, list[CaseIds]]:
    shifts: dict[str, list[CaseIds]] = {shift: [] for shift in Shift.values}
    moves: dict[CaseIds, float] = {}
    for key in shared:
        old, new = before.cases[key], now.cases[key]
        pair, found = (new.case_id, old.case_id), [Shift.EDITED] * (key in edited)
        was, has = before.outcomes[key].passed, now.outcomes[key].passed
        if old.trials != new.trials or was is None or was != has:  # most cases are skipped here
            figures = before.figures(key), now.figures(key)
            found += shifts_of(*figures, now.criteria)
            moves[pair] = abs(figures[1].lowest - figures[0].lowest)
            counts_differently = len({one.counted(now.criteria) for one in figures}) > 1
            if counts_differently and (new.case_id in now.overridden or old.case_id in before.overridden):
                found.append(Shift.OVERRIDDEN)
        still_fails = was is has is False and Shift.SCORE_FELL not in found
        if still_fails and now.failed_checks[new.case_id] - before.failed_checks[old.case_id]:
            found.append(Shift.FAILS_MORE_CHECKS)
        for shift in found:
            shifts[shift].append(pair)
    for shift in (Shift.SCORE_FELL, Shift.SCORE_ROSE):
        shifts[shift].sort(key=lambda pair: -moves[pair])
    for key, control in now.controls.items():
        earlier, state = before.controls.get(key), now.control_states[key]
        if earlier and state != before.control_states[key]:
            shifts[state].append((control.case_id, earlier.case_id))
        elif not earlier and state != Shift.CONTROL_ANSWERED:  # as after a change of language
            shifts[Shift.CONTROL_ADDED].append((control.case_id, None))
    return shifts


def _compare_calls(before: _Side, now: _Side, shared: list[UUID]) -> tuple[list[CaseIds], int]:
    """The cases whose tool calls differ, and the number of those whose calls were not seen in both runs."""
    if not (before.result.connection.shows_calls or now.result.connection.shows_calls):
        return [], 0
    old, new = outlines_by_case(before.result), outlines_by_case(now.result)
    pairs = [(now.cases[key].case_id, before.cases[key].case_id) for key in shared]
    seen = [(has, was) for has, was in pairs if has in new and was in old]
    return [(has, was) for has, was in seen if differing_trials(old[was], new[has])], len(pairs) - len(seen)


def _scores(before: _Side, now: _Side, only: list[UUID] | None) -> dict[str, Any]:
    """The means over all cases of each result, or `only` over these."""
    results, metrics = [before.result, now.result], []
    means = [result.score for result in results]
    if only is not None:
        means = [_mean(side.figures(key).score for key in only) for side in (before, now)]
    elif now.result.set.set_kind.scored:
        metrics = metric_table(Grade.objects.filter(attempt__result__in=results), [r.pk for r in results])
    return {
        "before": means[0],
        "now": means[1],
        "metrics": [{"metric": label, "before": was, "now": has} for label, (was, has) in metrics],
    }


def _mean(scores: Iterable[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return fmean(known) if known else None


def _changed_criteria(before: list[dict[str, str]], now: list[dict[str, str]]) -> list[dict[str, Any]]:
    pairs = _paired([f["criterion"] for f in before], [f["criterion"] for f in now])
    old, new = ({finding["criterion"]: finding for finding in side} for side in (before, now))
    found = [{"before": old.get(was or ""), "now": new.get(has or "")} for was, has in pairs]
    return [pair for pair in found if pair["before"] != pair["now"]]


def _paired(before: list[str], now: list[str]) -> list[tuple[str | None, str | None]]:
    """Pairs the criteria that are the same, or that differ only in their mark."""

    def without_mark(criterion: str) -> str:
        return re.sub(r"at least \d+%?", "", criterion, flags=re.IGNORECASE)

    gone = {without_mark(text): text for text in before if text not in now}
    pairs: list[tuple[str | None, str | None]] = [
        (text if text in before else gone.pop(without_mark(text), None), text) for text in now
    ]
    return pairs + [(text, None) for text in gone.values()]


def _edits(before: _Side, now: _Side, shared: list[UUID]) -> tuple[dict[str, Any], set[UUID]]:
    """What differs between the two runs besides the replies, and the cases that it concerns."""
    earlier, result = before.result, now.result
    old, new = before.fingerprints(), now.fingerprints()
    required = {tag.casefold() for side in (before, now) for tag in side.criteria.must_pass_tags}

    def required_tags(case: CaseResult) -> set[str]:
        return required.intersection(map(str.casefold, case.tags))

    edited = {
        "cases": {key for key in shared if old[key].content != new[key].content},
        "checks": {key for key in shared if old[key].checks != new[key].checks},
        "tags": {key for key in shared if required_tags(before.cases[key]) != required_tags(now.cases[key])},
    }
    judges = [earlier.run.judge_label, result.run.judge_label]
    repeats = result.run.rerun == Run.Rerun.ASK_AGAIN  # it has trials of its own
    criteria = _paired(
        replace(before.criteria, trials=now.criteria.trials).sentences(), now.criteria.sentences()
    )
    edits = {name: len(keys) for name, keys in edited.items()} | {
        "left_out": _left_out_only_in(result, earlier),
        "left_out_before": _left_out_only_in(earlier, result),
        "judge": judges if judges[0] != judges[1] else None,
        "trials": before.criteria.trials != now.criteria.trials and not repeats,
        "connection": earlier.connection.revision != result.connection.revision,
        "criteria": [[was, has] for was, has in criteria if was != has and not repeats],
        "settings": earlier.set.typed_setup != result.set.typed_setup,
        "documents": documents_changed(earlier, result),
    }
    return edits, set().union(*edited.values())


def _left_out_only_in(result: Result, other: Result) -> dict[str, int]:
    """For each check, the number of cases where `result` left it out and `other` graded it."""
    if not result.left_out:
        return {}
    rows = result.attempts.exclude(left_out=[]).values_list("case__source_id", "left_out")
    left_out = {(source_id, entry["check"]) for source_id, entries in rows for entry in entries}
    grades = Grade.objects.filter(
        attempt__result=other, kind__in={check for _, check in left_out}, advisory=False
    )
    graded = set(grades.order_by().values_list("attempt__case__source_id", "kind"))
    return dict(Counter(sorted(check for _, check in left_out & graded)))
