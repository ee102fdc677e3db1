"""HTML files that need nothing else to be read or printed."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import get_template, render_to_string
from django.utils.safestring import mark_safe

from apps.reports import wording
from apps.reports.answers import disagreements, setbacks
from apps.reports.attacks import AttackLabel, attack_summaries
from apps.reports.attempt_list import OUTCOME_ORDER
from apps.reports.bundle import attempts_of
from apps.reports.scores import Scores, blame_of
from apps.reports.trends import summary_chart
from apps.reports.wording import Outline
from apps.runs.models import Analysis, Grade, Result, Run
from apps.runs.outcomes import Outcome
from apps.runs.verdict import RunVerdict

TOP_CAUSES = 5
TREND_RUNS = 12
MAX_SETBACKS = 100
MAX_RESULTS = 5  # more would not fit on one page
_ATTEMPTS_MARKER = "<!-- attempts -->"
_WORST_FIRST: list[str] = [RunVerdict.NOT_PASSED, RunVerdict.INCONCLUSIVE, RunVerdict.PASSED]


def summary_page(run: Run) -> Iterator[str]:
    yield render_to_string("reports/exports/summary.html", {**summary_context(run), "style": _style()})


def summary_context(run: Run) -> dict[str, Any]:
    """The context of exports/_summary.html. It may be shared publicly, so it shows no question or reply.

    The page around it must load export.css and chart.css.
    """
    outline = Outline.of(run)
    checks, tags = Counter[str](), Counter[str]()
    for by_check, by_tag in Analysis.objects.filter(result__run=run).values_list("by_check", "by_tag"):
        whole_checks = (row for row in by_check if not row["subject"])
        checks.update({Grade(kind=row["name"]).label: row["failed"] for row in whole_checks})
        tags.update({row["name"]: row["failed"] for row in by_tag})
    worst_first = sorted(outline.summaries, key=lambda summary: _WORST_FIRST.index(summary.result.verdict))
    worst = worst_first[0].result
    earlier = Result.objects.filter(
        run__in=run.project.runs.whole().filter(number__lte=run.number),
        set__source_id=worst.set.source_id,
        connection__source_id__in=run.connections.values("source_id"),
    )
    return {
        "run": run,
        "outline": outline,
        "summaries": worst_first[:MAX_RESULTS],
        "more": len(worst_first[MAX_RESULTS:]),
        "scope": wording.scope(run),
        "causes": (+checks).most_common(TOP_CAUSES),
        "topics": (+tags).most_common(TOP_CAUSES),
        "trend_set": worst.set.name,
        "chart": summary_chart(earlier, worst.set, TREND_RUNS),
    }


def report_page(run: Run) -> Iterator[str]:
    outline = Outline.of(run)
    results = [summary.result for summary in outline.summaries]
    context = {
        "run": run,
        "outline": outline,
        "style": _style(),
        "scored": [(result, Scores(result)) for result in results if result.set.set_kind.scored],
        "red_teams": attack_summaries(results),
        "setbacks": setbacks(run, MAX_SETBACKS),
        "disagreements": disagreements(run, MAX_SETBACKS),
    }
    before, after = render_to_string("reports/exports/report.html", context).split(_ATTEMPTS_MARKER)
    yield before
    template = get_template("reports/exports/_attempt.html")
    for outcome in OUTCOME_ORDER:
        if number := run.counts[outcome]:
            yield f"<h2>{Outcome(outcome).label} ({number:,})</h2>"
            for attempt in attempts_of(run, outcome=outcome):
                shown = {"blame": blame_of(attempt), "attack": AttackLabel.of(attempt.case)}
                yield template.render(shown | {"attempt": attempt, "several": len(results) > 1})
    yield after


@cache
def _style() -> str:
    sheets = (Path(str(finders.find(name))) for name in ("export.css", "chart.css"))
    return mark_safe("".join(sheet.read_text(encoding="utf-8") for sheet in sheets))
