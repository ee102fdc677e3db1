"""The pages that only some kinds of test have. `SetKind.report_tabs` says which kind has which tab."""

import json
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.auditlog.log import Actor
from apps.projects.access import requires
from apps.projects.forms import errors_as_messages
from apps.projects.models import Project, Role
from apps.reports.attacks import summarise_attacks
from apps.reports.attempt_list import filtered
from apps.reports.evidence import evidence
from apps.reports.failures import mark_failed_turns
from apps.reports.inspections import inspection_context, previous_tools, tool_changes
from apps.reports.scores import SPARKLINE_HEIGHT, SPARKLINE_WIDTH, Scores, score_histories
from apps.reports.shortened import load_shortened
from apps.reports.views.base import chosen_in_query, page_of, report_tab, run_action
from apps.runs.models import Attempt, Result, Run
from apps.testsets.attacks.packs import SEVERITIES
from apps.testsets.case_changes import save_conversation
from apps.testsets.cases import CaseData
from apps.testsets.kinds import ReportTab, kinds_where, kinds_with_tab
from apps.testsets.kinds.conversation import ConversationKind
from apps.testsets.kinds.scored import DatasetKind
from apps.testsets.sets import BadSet

BREACHES_PER_PAGE = 25
CALLS_PER_PAGE = 20
TRANSCRIPTS_PER_PAGE = 10
SCORE_ROWS_PER_PAGE = 50


@report_tab
def attacks(request: HttpRequest, run: Run) -> HttpResponse:
    if not (results := _results_for(run, ReportTab.ATTACKS)):
        return redirect(run)
    summaries = [summarise_attacks(result) for result in results]
    breaches = [(summary.result, breach) for summary in summaries for breach in summary.breaches]
    page = page_of(request, breaches, BREACHES_PER_PAGE)
    listed = load_shortened(
        run.attempts.select_related("case", "result__set", "result__connection"),
        [b.attempt.pk for _, b in page],
    )
    shown = [
        {"result": result, "breach": replace(breach, attempt=attempt), **evidence(attempt)}
        for (result, breach), attempt in zip(page, listed, strict=True)
    ]
    context = {"run": run, "summaries": summaries, "severities": SEVERITIES, "page": page, "breaches": shown}
    return render(request, "reports/attacks.html", context)


@report_tab
def server(request: HttpRequest, run: Run) -> HttpResponse:
    servers = [inspection_context(result) for result in _results_for(run, ReportTab.SERVER)]
    for inspection in servers:
        if "tools" in inspection.get("offered", {}) and (previous := previous_tools(inspection["result"])):
            inspection["last_run"], tools = previous
            inspection["changes"] = tool_changes(tools, inspection["offered"]["tools"])
    context = _transcript_page(request, run.attempts.all(), ReportTab.SERVER, CALLS_PER_PAGE)
    return render(request, "reports/server.html", {"run": run, "servers": servers, **context})


@report_tab
def agent_card(request: HttpRequest, run: Run) -> HttpResponse:
    agents = [inspection_context(result) for result in _results_for(run, ReportTab.AGENT_CARD)]
    for agent in agents:
        if card := agent.get("offered", {}).get("card"):
            agent["card"] = json.dumps(card, indent=2, ensure_ascii=False)
    return render(request, "reports/agent_card.html", {"run": run, "agents": agents})


@report_tab
def transcripts(request: HttpRequest, run: Run) -> HttpResponse:
    attempts = filtered(run, request.GET)
    context = _transcript_page(request, attempts, ReportTab.TRANSCRIPT, TRANSCRIPTS_PER_PAGE)
    return render(request, "reports/transcripts.html", {"run": run, **context})


@run_action
def save_as_case(request: HttpRequest, run: Run, attempt_id: UUID) -> HttpResponse:
    """Saves the simulated user's messages as a case with fixed turns and the same checks."""
    attempt = get_object_or_404(run.attempts, pk=attempt_id, result__set__kind=ConversationKind.name)
    turns = [turn.question for turn in attempt.transcript]
    played = attempt.case
    case = CaseData(turns, tags=played.tags, checks=played.all_checks, variables=played.variables)
    with errors_as_messages(request, BadSet):
        testset = save_conversation(Actor.of(request), run.project, case)
        messages.success(request, "Saved. The same messages are now asked in every run of this set.")
        return redirect(testset)
    return redirect(attempt)


@report_tab
def results(request: HttpRequest, run: Run) -> HttpResponse:
    if not (scored := _results_for(run, ReportTab.RESULTS)):
        return redirect(run)
    result = chosen_in_query(request, "result", scored)
    attempts = result.attempts.select_related("case").defer("tries", "calls").prefetch_related("grades")
    worst_first = attempts.order_by("lowest_score", F("score").asc(nulls_first=True), "position")
    page, scores = page_of(request, worst_first, SCORE_ROWS_PER_PAGE), Scores(result)
    mark_failed_turns(page)
    context = {
        "run": run,
        "results": scored,
        "result": result,
        "scores": scores,
        "page": page,
        "rows": [scores.row(attempt) for attempt in page],
    }
    return render(request, "reports/results.html", context)


@requires(Role.VIEWER)
def evals(request: HttpRequest, project: Project) -> HttpResponse:
    scored = kinds_where(lambda kind: kind.scored)
    tests = list(project.testsets.filter(kind__in=scored).select_related("dataset"))
    holds_rows = Q(kind=DatasetKind.name) | Q(pk__in=[test.dataset_id for test in tests if test.dataset_id])
    datasets = project.testsets.filter(holds_rows).annotate(size=Count("cases")).prefetch_related("tests")
    histories = score_histories(tests)
    context = {
        "tests": [(test, histories.get(test.pk, [])) for test in tests],
        "datasets": datasets.order_by("name"),
        "width": SPARKLINE_WIDTH,
        "height": SPARKLINE_HEIGHT,
    }
    return render(request, "reports/evals.html", context)


def _results_for(run: Run, tab: ReportTab) -> list[Result]:
    return list(run.results.filter(set__kind__in=kinds_with_tab(tab)).select_related("set", "connection"))


def _transcript_page(
    request: HttpRequest, attempts: QuerySet[Attempt], tab: ReportTab, size: int
) -> dict[str, Any]:
    attempts = attempts.filter(result__set__kind__in=kinds_with_tab(tab))
    attempts = attempts.exclude(case__setup__has_key="inspection")
    page = page_of(request, attempts.values_list("pk", flat=True), size)
    listed = load_shortened(attempts.select_related("case", "result__set", "result__connection"), list(page))
    return {"page": page, "rows": [{"attempt": attempt, **evidence(attempt)} for attempt in listed]}
