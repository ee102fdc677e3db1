"""Counts a run's attempts into its results and its verdict."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from statistics import fmean

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from apps.auditlog.log import SYSTEM, record
from apps.llm.line import leave_line
from apps.runs.analysis.storing import analyse, tokens_of
from apps.runs.analysis.uncovered import with_uncovered_statements
from apps.runs.controls import control_ids, weigh_controls
from apps.runs.inspections import weigh_inspection
from apps.runs.models import Attempt, Result, Run
from apps.runs.outcomes import Outcome, Scored
from apps.runs.progress import Progress
from apps.runs.signals import run_ended
from apps.runs.verdict import CaseResult, Finding, Tally, Verdict, weigh, worst
from apps.testsets.kinds import SetKind
from apps.testsets.kinds.protocols import inspection_id

NOT_JUDGED = "The reply is stored, but the run ended before it was judged."


@transaction.atomic
def end_run(run: Run, status: Run.Status, reason: str = "") -> None:
    unjudged = run.attempts.filter(stage=Attempt.Stage.ASKED)
    unjudged.filter(error="").update(outcome=Outcome.UNDECIDED, reason=NOT_JUDGED)
    unjudged.exclude(error="").update(outcome=Outcome.ERROR, reason=F("error"))
    run.status, run.stop_reason, run.ended_at = status, reason, timezone.now()
    run.tokens = tokens_of(run)
    run.save(update_fields=["status", "stop_reason", "ended_at", "tokens"])
    leave_line(run.pk)
    run.refresh_from_db(fields=["judge_problems"])  # the recorder wrote them, and the comparison reads them
    decide(run)
    record(SYSTEM, "run.ended", run, run.project_id, status=run.status, verdict=run.verdict)
    run_ended.send_robust(Run, run=run)


def lock(run: Run) -> None:
    """Reads it afresh, and keeps other changes to it waiting until the transaction ends."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))


def decide(run: Run) -> None:
    verdicts: list[str] = []
    scores: list[float] = []
    for result in run.results.select_related("set", "baseline__set"):
        scores += _decide_result(result, complete=run.status == Run.Status.FINISHED)
        verdicts.append(result.verdict)
    if run.override:
        run.override["computed"] = worst(verdicts)
    else:
        run.verdict = worst(verdicts)
    run.counts = Progress.of(run).counts
    run.uncovered = with_uncovered_statements(run.attempts.all()).count()
    run.score = fmean(scores) if scores else None
    run.save(update_fields=["verdict", "override", "counts", "uncovered", "score"])


def cases_of(result: Result) -> dict[object, CaseResult]:
    """By the id that the case has in its test set, which is the same from run to run."""
    trials = defaultdict(list)
    columns = ("case_id", "outcome", "score", "lowest_score", "highest_score")
    for case_id, *scored in result.attempts.values_list(*columns):
        trials[case_id].append(Scored(*scored))
    return {
        source_id: CaseResult(trials[case_id], tags, case_id=case_id)
        for case_id, source_id, tags in result.set.cases.values_list("id", "source_id", "tags")
        if case_id in trials
    }


def _counted_cases(result: Result) -> dict[object, CaseResult]:
    controls = set(control_ids(result))
    return {source_id: case for source_id, case in cases_of(result).items() if source_id not in controls}


def _scores(kind: SetKind, cases: Iterable[CaseResult], tally: Tally) -> list[float]:
    if kind.all_or_nothing:
        return [1.0] * tally.passed + [0.0] * tally.failed
    # A scored row with an open metric is undecided only if the others passed. Without it, the mean would
    # hold the poor rows alone.
    counted = (Outcome.PASSED, Outcome.FAILED, *([Outcome.UNDECIDED] if kind.scored else []))
    trials = (trial for case in cases for trial in case.trials)
    return [trial.score for trial in trials if trial.outcome in counted and trial.score is not None]


def _weigh(result: Result, cases: dict[object, CaseResult]) -> list[Finding]:
    criteria = result.set.pass_criteria
    if not criteria.keeps_protocol:
        return weigh(list(cases.values()), criteria)
    inspection = cases.get(inspection_id(result.set.source_id))
    own = [case for case in cases.values() if case is not inspection]
    return [weigh_inspection(result, inspection), *(weigh(own, criteria) if own or not inspection else [])]


def _decide_result(result: Result, *, complete: bool) -> list[float]:
    """Returns the scores that its own is the mean of."""
    criteria, cases = result.set.pass_criteria, cases_of(result)
    if criteria.no_regressions and (baseline := result.baseline):
        for source_id, earlier in cases_of(baseline).items():
            if source_id in cases:
                cases[source_id].passed_in_baseline = earlier.passed(baseline.set.pass_criteria)
    controls = [cases.pop(source_id) for source_id in control_ids(result) if source_id in cases]
    findings = _weigh(result, cases)
    findings += [weigh_controls(result, controls)] if controls else []
    verdicts = [finding.verdict for finding in findings]
    tally = Tally.of(cases.values(), criteria)
    scores = _scores(result.set.set_kind, cases.values(), tally)
    left_out = Counter(
        (entry["check"], entry["reason"])
        for entries in result.attempts.exclude(left_out=[]).values_list("left_out", flat=True)
        for entry in entries
    )
    result.verdict = worst(verdicts if complete else [*verdicts, Verdict.INCONCLUSIVE])
    result.findings = [asdict(finding) for finding in findings]
    result.left_out = [{"check": c, "reason": r, "attempts": n} for (c, r), n in left_out.items()]
    result.passed, result.failed, result.unknown = tally.passed, tally.failed, tally.unknown
    result.score = fmean(scores) if scores else None
    analyse(result, cases, _counted_cases)
    result.save()
    return scores
