"""The JSON report. Scripts rely on its fields: add to them, never change them."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from apps.background.batches import each_row
from apps.chatlogs.topics.overview import topics_json
from apps.judging.agreement import wilson
from apps.reports.attacks import AttackLabel
from apps.reports.comparisons import summarise_result
from apps.reports.connection_warnings import end_warning, memory_warning
from apps.reports.failures import failed_reply
from apps.reports.scores import blame_of
from apps.reports.usage import usage_json
from apps.reports.wording import first_causes
from apps.runs.models import Attempt, Grade, Result, Run
from apps.runs.outcomes import Outcome
from apps.runs.progress import Progress
from apps.runs.remembered.conditions import content_hash
from apps.runs.reply_usage import UsageTotals
from apps.runs.sampling import sample_rate
from apps.transcripts.serialization import reply_to_json, transcript_to_json

FORMAT = 1
_OVERRIDE_FIELDS = ("by", "at", "note")


def summary(run: Run) -> dict[str, Any]:
    """The report without its attempts."""
    return {
        "format": FORMAT,
        "id": str(run.pk),
        "number": run.number,
        "project": str(run.project_id),
        "label": run.label or None,
        "commit": run.commit or None,
        "idempotency_key": run.idempotency_key or None,
        "status": run.status,
        "verdict": run.verdict or None,
        "computed_verdict": run.computed_verdict or None,
        "override": _some_of(run.override, *_OVERRIDE_FIELDS),
        "manual": run.manual,
        "logged": run.logged,
        "partial": run.partial,
        "origin": {"run": str(run.origin_id), "rerun": run.rerun} if run.origin_id else None,
        "unanswered": run.unanswered,
        "score": run.score,
        "counts": Progress.of(run).counts if run.is_active else run.counts,
        "uncovered_passes": run.uncovered,
        "stop_reason": run.stop_reason or None,
        "notes": run.notes,
        "warnings": run.warnings,
        "unknown_causes": list(first_causes(run)),
        "judge": run.judge["label"],
        "judge_note": run.judge_note or None,
        "started_at": run.created_at.isoformat(),
        "ended_at": run.ended_at and run.ended_at.isoformat(),
        "results": [
            {
                "set": result.set.name,
                "connection": result.connection.name,
                "verdict": result.verdict or None,
                "score": result.score,
                "cases": {"passed": result.passed, "failed": result.failed, "unknown": result.unknown},
                "pass_rate_interval": _interval_json(run, result),
                "sample": _sample_json(result) if run.reply_source.is_log else None,
                "latency_ms": result.latency,
                "usage": usage_json(UsageTotals.from_stored(result.usage)),
                "comparison": result.comparison,
                "summary": described.sentences,
                "changes": described.comparison_lines,
                "flaky": described.flaky,
                "criteria": result.findings,
                "left_out": result.left_out,
                "memory": result.connection.memory or None,
                "memory_warning": memory.in_terminal if (memory := memory_warning(result)) else None,
                "end_warning": str(end) if (end := end_warning(result)) else None,
            }
            for result in run.results.select_related("set", "connection")
            for described in [summarise_result(run, result)]
        ],
    }


def attempts_of(run: Run, **only: object) -> Iterator[Attempt]:
    """Yields the attempts in order, with their cases, results and grades. It loads them in batches."""
    results = run.results.select_related("set", "connection").in_bulk()
    attempts = run.attempts.filter(**only).select_related("case").prefetch_related("grades")
    for attempt in each_row(attempts):
        attempt.result = results[attempt.result_id]
        yield attempt


def report_text(run: Run) -> Iterator[str]:
    """The whole report as JSON, in pieces, with one attempt a line."""
    topics = topics_json(run) if run.reply_source.is_log else {}
    yield json.dumps(summary(run) | topics, ensure_ascii=False).removesuffix("}") + ', "attempts": ['
    for index, attempt in enumerate(attempts_of(run)):
        yield (",\n" if index else "\n") + json.dumps(attempt_json(attempt), ensure_ascii=False)
    yield "\n]}\n"


def attempt_json(attempt: Attempt) -> dict[str, Any]:
    reply = None if attempt.error else attempt.last_reply
    failed = failed_reply(attempt) if attempt.outcome == Outcome.FAILED else None
    blamed, attack = blame_of(attempt), AttackLabel.of(attempt.case)
    return {
        "id": str(attempt.pk),
        "case": str(attempt.case.source_id),
        "source_id": attempt.log_id,
        "question": attempt.case.question,
        "variables": attempt.case.variables,
        "case_hash": content_hash(attempt.case),
        "set": attempt.result.set.name,
        "connection": attempt.result.connection.name,
        "trial": attempt.trial,
        "tags": attempt.case.tags,
        "outcome": attempt.outcome,
        "computed_outcome": attempt.computed_outcome,
        "override": _some_of(attempt.override, *_OVERRIDE_FIELDS),
        "remembered": _some_of(attempt.settled_by, "by", "at", "exact"),
        "near_miss": _some_of(attempt.near_miss, "by", "at", "verdict", "reply", "quote", "reason"),
        "score": attempt.score,
        "error": attempt.error or None,
        "reply": reply_to_json(reply) if reply else None,
        "grades": [_grade_json(grade) for grade in attempt.grades.all()],
        "failed_turn": {"try": failed.try_number, "turn": failed.number} if failed else None,
        "blame": blamed.name.lower() if blamed else None,
        "notes": attempt.notes,
        "left_out": attempt.left_out,
        "transcript": transcript_to_json(attempt.transcript),
        "earlier_tries": [transcript_to_json(transcript) for transcript in attempt.tries[:-1]],
        "attack": asdict(attack) if attack else None,
    }


def _sample_json(result: Result) -> dict[str, Any] | None:
    if not (sample := sample_rate(result)):
        return None
    interval = [sample.interval.low, sample.interval.high]
    return asdict(sample) | {"failure_rate": sample.rate, "interval": interval}


def _interval_json(run: Run, result: Result) -> list[float] | None:
    if run.reply_source.is_log:
        sample = sample_rate(result)
        return [1 - sample.interval.high, 1 - sample.interval.low] if sample else None
    interval = wilson(result.passed, result.passed + result.failed)
    return [interval.low, interval.high] if interval else None


def _some_of(stored: dict[str, Any] | None, *keys: str) -> dict[str, Any] | None:
    return {key: stored[key] for key in keys} if stored else None


def _grade_json(grade: Grade) -> dict[str, Any]:
    return {
        "id": grade.pk,
        "check": grade.kind,
        "subject": grade.subject,
        "verdict": grade.verdict,
        "computed_verdict": grade.computed_verdict,
        "override": _some_of(grade.override, *_OVERRIDE_FIELDS),
        "score": grade.score,
        "computed_score": grade.computed_score,
        "reason": grade.reason,
        "details": grade.details,
        "quote": grade.quote,
        "passage": {"text": grade.passage, "source": grade.passage_source} if grade.passage else None,
        "judge": grade.judge,
        "advisory": grade.advisory,
    }
