"""The tabs of a report that compare: with an earlier run, between connections, and by tag and check."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.judging.agreement import wilson
from apps.reports.answers import cases_side_by_side, changed_cases, in_one_row, worst_trials
from apps.reports.change_wording import rule_change
from apps.reports.comparisons import interval_text, summarise_result
from apps.reports.usage import measures
from apps.reports.views.base import chosen_in_query, page_of, report_tab
from apps.runs.analysis.changes import Change
from apps.runs.analysis.comparison import ResultComparison, compare_results, compared_with, result_figures
from apps.runs.analysis.scores import metric_table
from apps.runs.analysis.shifts import Shift
from apps.runs.models import Analysis, Grade, Result, Run, RunCase
from apps.runs.reruns import can_ask_again
from apps.runs.verdict import RunVerdict, worst_verdict

CASES_PER_PAGE = 10
TAGS_PER_PAGE = 50


@report_tab
def changes(request: HttpRequest, run: Run) -> HttpResponse:
    context = _result_context(request, run)
    if "result" not in request.GET:
        context["result"] = next(filter(_verdict_moved, context["results"]), context["result"])
    result: Result = context["result"]
    others, usual = _other_results(result), compared_with(result)
    wanted = request.GET.get("against", "")
    chosen = next((pk for pk, number, *_ in others if str(number) == wanted), None)
    earlier = Result.objects.select_related("run", "set", "connection").get(pk=chosen) if chosen else usual
    context |= {"others": others, "earlier": earlier, "not_found": bool(wanted and not chosen)}
    if earlier and not earlier.run.is_active:
        context |= _comparison_context(request, result, earlier, is_usual=earlier == usual)
        context["can_ask_again"] = earlier == usual and can_ask_again(run, context["results"])
    return render(request, "reports/changes.html", context)


def _verdict_moved(result: Result) -> bool:
    before = (result.comparison or {}).get("before")
    return before is not None and before["verdict"] != result.verdict


def _other_results(result: Result) -> list[tuple[Any, ...]]:
    """Those of the same set and connection in other runs that have ended, the newest first."""
    others = Result.objects.filter(
        set__source_id=result.set.source_id, connection__source_id=result.connection.source_id
    )
    visible = others.filter(run__project=result.run.project_id, run__deleting=False)
    ended = visible.exclude(pk=result.pk).exclude(verdict="").order_by("-run__number")
    return [
        (pk, number, RunVerdict(verdict).label, *rest)
        for pk, number, verdict, *rest in ended.values_list(
            "pk", "run__number", "verdict", "run__created_at", "run__label", "run__partial"
        )
    ]


def _comparison_context(
    request: HttpRequest, result: Result, earlier: Result, is_usual: bool
) -> dict[str, Any]:
    stored = result.comparison if is_usual else None
    if stored and stored.get("before") == result_figures(earlier):
        cases = Analysis.objects.values_list("changes", flat=True).get(result=result)
        comparison = ResultComparison(stored, cases)
    else:
        comparison = compare_results(earlier, result)
    summary = summarise_result(result.run, result, comparison.summary)
    rules = (comparison.summary.get("rules") or {}).get("changed", [])
    context: dict[str, Any] = {
        "summary": summary,
        "comparison": comparison.summary,
        "rules": [rule | {"change": rule_change(rule)} for rule in rules],
        "measured": [earlier.run, result.run],
        "measures": measures([earlier, result]),
        "reviewed_since": stored and stored["counts"] != comparison.summary["counts"],
    }
    if listed := [count for count in summary.counts if count.change != Change.STILL_PASSING]:
        shown = next((count for count in listed if count.change == request.GET.get("show")), listed[0])
        page = page_of(request, comparison.cases[shown.change], CASES_PER_PAGE)
        rows = changed_cases(list(page), earlier.pk, result.pk, by_calls=shown.change == Shift.CALLS_DIFFER)
        context |= {"listed": listed, "shown": shown, "page": page, "rows": rows}
    return context


@report_tab
def side_by_side(request: HttpRequest, run: Run) -> HttpResponse:
    results = list(run.results.select_related("set", "connection"))
    sets = list(dict.fromkeys(result.set for result in results))
    chosen = chosen_in_query(request, "set", sets)
    columns = [result for result in results if result.set == chosen]
    case_ids, differing = cases_side_by_side(columns)
    only_differing = request.GET.get("show") == "differ"
    page = page_of(request, differing if only_differing else case_ids, CASES_PER_PAGE)
    answers = worst_trials(page)
    cases = RunCase.objects.filter(pk__in=list(page)).only("turns")
    rows = {case: in_one_row([answers.get((case.pk, column.pk)) for column in columns]) for case in cases}
    connections = [column.connection for column in columns]
    overall = {c: worst_verdict(r.verdict for r in results if r.connection == c) for c in connections}
    grades = Grade.objects.filter(attempt__result__in=columns)
    context = {
        "run": run,
        "sets": sets,
        "chosen": chosen,
        "verdicts": [(summarise_result(run, column), overall[column.connection]) for column in columns],
        "metrics": metric_table(grades, [column.pk for column in columns]) if chosen.set_kind.scored else [],
        "measured": connections,
        "measures": measures(columns),
        "total": len(case_ids),
        "differing": len(differing),
        "only_differing": only_differing,
        "page": page,
        "rows": [(case, list(zip(connections, row, strict=True))) for case, row in rows.items()],
    }
    return render(request, "reports/side_by_side.html", context)


@report_tab
def breakdown(request: HttpRequest, run: Run) -> HttpResponse:
    context = _result_context(request, run)
    result: Result = context["result"]
    by_tag, by_check = Analysis.objects.values_list("by_tag", "by_check").get(result=result)
    page = page_of(request, by_tag, TAGS_PER_PAGE)
    whole = {name: getattr(result, name) for name in ("passed", "failed", "unknown", "latency")}
    # Trials of one question are not independent, so an interval from their counts would be too narrow.
    independent = result.set.pass_criteria.trials == 1
    context |= {
        "page": page,
        "whole": _with_rate(whole),
        "tags": [_with_rate(row) for row in page],
        "checks": [
            _with_rate(row, independent) | {"label": Grade(kind=row["name"]).label} for row in by_check
        ],
    }
    return render(request, "reports/breakdown.html", context)


def _result_context(request: HttpRequest, run: Run) -> dict[str, Any]:
    results = list(run.results.select_related("set", "connection"))
    return {"run": run, "results": results, "result": chosen_in_query(request, "result", results)}


def _with_rate(row: dict[str, Any], with_interval: bool = True) -> dict[str, Any]:
    decided = row["passed"] + row["failed"]
    interval = wilson(row["passed"], decided) if with_interval else None
    return row | {
        "rate": row["passed"] / decided if decided else None,
        "interval": interval and interval_text(interval),
    }
