"""Works out a result's comparison and breakdown when its run is decided, so that no page has to."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import F, Sum, TextField
from django.db.models.functions import Cast

from apps.llm.models import Usage
from apps.runs.analysis.breakdown import Item, by_check, by_tag, percentiles
from apps.runs.analysis.changes import Change, Comparison, Standing, compare
from apps.runs.analysis.significance import conclude, mid_p_mcnemar
from apps.runs.models import Analysis, Grade, Result, Run
from apps.runs.verdict import CaseResult

Cases = Mapping[object, CaseResult]
STATES = {True: "passed", False: "failed", None: "unknown"}


def compared_with(result: Result) -> Result | None:
    """A regrade shows what the new grading changed. Its criteria still go by the baseline."""
    return result.origin if result.run.rerun == Run.Rerun.REGRADE else result.baseline


def tokens_of(run: Run) -> dict[str, int]:
    calls = Usage.objects.filter(run_id=run.pk)
    return dict(calls.values_list("model").annotate(used=Sum(F("input_tokens") + F("output_tokens"))))


def analyse(result: Result, cases: Cases, cases_of: Callable[[Result], Cases]) -> None:
    """Saves its `Analysis`, and sets the fields of `result` for the caller to save."""
    now = _standings(result, cases)
    analysis = Analysis(result=result, changes={})
    analysis.cases = {
        state: [standing.case_id for standing in now.values() if standing.passed is passed]
        for passed, state in STATES.items()
    }
    _break_down(result, analysis, cases, now)
    if earlier := compared_with(result):
        if result.run.rerun == Run.Rerun.ASK_AGAIN and result.origin:
            first = _standings(result.origin, cases_of(result.origin))
            now = {key: standing.after(first[key]) for key, standing in now.items()}
        comparison = compare(_standings(earlier, cases_of(earlier)), now, partial=result.run.partial)
        analysis.changes = comparison.cases | {Change.STILL_PASSING: []}  # counted, but not listed
        result.comparison = _summary(result, earlier, comparison, _edits(result, earlier, now))
    analysis.save()


def _standings(result: Result, cases: Cases) -> dict[object, Standing]:
    criteria = result.set.pass_criteria
    return {key: Standing.of(case, criteria) for key, case in cases.items()}


def _break_down(result: Result, analysis: Analysis, cases: Cases, now: Mapping[object, Standing]) -> None:
    of_case: dict[int, list[int]] = defaultdict(list)
    of_attempt: dict[int, list[int]] = defaultdict(list)
    timed = result.attempts.filter(latency_ms__isnull=False).order_by()
    for position, case_id, latency in timed.values_list("position", "case_id", "latency_ms"):
        if latency is not None:
            of_case[case_id].append(latency)
            of_attempt[position].append(latency)
    result.latency = percentiles(ms for latencies in of_case.values() for ms in latencies)
    tagged = ((case.tags, Item(now[key].passed, of_case[case.case_id])) for key, case in cases.items())
    analysis.by_tag = [vars(row) for row in by_tag(tagged)]
    grades = Grade.objects.filter(attempt__result=result, advisory=False).order_by()
    given = grades.values_list("attempt__position", "kind", "subject", "verdict").iterator(5000)
    analysis.by_check = [vars(row) for row in by_check(given, of_attempt)]


def _summary(
    result: Result, earlier: Result, comparison: Comparison, edits: dict[str, Any]
) -> dict[str, Any]:
    # Chance is not the question for the same replies graded anew, nor for cases picked for having changed.
    tested = result.run.rerun not in (Run.Rerun.REGRADE, Run.Rerun.ASK_AGAIN)
    return {
        "run": str(earlier.run_id),
        "number": earlier.run.number,
        "pinned": earlier.run.pinned,
        "counts": comparison.counts,
        "worse": comparison.worse,
        "better": comparison.better,
        "p": mid_p_mcnemar(comparison.worse, comparison.better) if tested else None,
        "conclusion": conclude(comparison.worse, comparison.better) if tested else None,
        "edits": edits,
    }


def _edits(result: Result, earlier: Result, compared: Mapping[object, Standing]) -> dict[str, Any]:
    """What else is different, and may explain a change."""
    before, now = _fingerprints(earlier), _fingerprints(result)
    pairs = [(before[key], now[key]) for key in compared if key in before]
    judges = [earlier.run.judge_label, result.run.judge_label]
    return {
        "cases": sum(was[0] != has[0] for was, has in pairs),
        "checks": sum(was[1] != has[1] for was, has in pairs),
        "left_out": _left_out_only_in(result, earlier),
        "left_out_before": _left_out_only_in(earlier, result),
        "judge": judges if judges[0] != judges[1] else None,
        "trials": earlier.set.pass_criteria.trials != result.set.pass_criteria.trials
        and result.run.rerun != Run.Rerun.ASK_AGAIN,
        "connection": earlier.connection.revision != result.connection.revision,
    }


def _left_out_only_in(result: Result, other: Result) -> dict[str, int]:
    """For each check, the number of cases where `result` left it out and `other` graded it."""
    rows = result.attempts.exclude(left_out=[]).values_list("case__source_id", "left_out")
    left_out = {(source_id, entry["check"]) for source_id, entries in rows for entry in entries}
    grades = Grade.objects.filter(
        attempt__result=other, kind__in={check for _, check in left_out}, advisory=False
    )
    graded = set(grades.order_by().values_list("attempt__case__source_id", "kind"))
    return dict(Counter(sorted(check for _, check in left_out & graded)))


def _fingerprints(result: Result) -> dict[object, tuple[int, int]]:
    """Of each case's content and of its checks. The JSON is read as text, as decoding it costs far more."""
    columns = ("checks", "turns", "references", "key_points", "contexts", "variables", "setup")
    rows = result.set.cases.values_list("source_id", *(Cast(column, TextField()) for column in columns))
    prints: dict[object, tuple[int, int]] = {
        row[0]: (hash(row[2:]), hash(row[1])) for row in rows.iterator(2000)
    }
    if renewed := result.set.set_kind.renewed_check:  # such a case's id stands for its words
        for source_id, checks in result.set.cases.values_list("source_id", "checks"):
            prints[source_id] = 0, hash(repr([check for check in checks if check["kind"] != renewed]))
    return prints
