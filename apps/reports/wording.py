"""A run's outcome in sentences, the same on pages, in exports and in the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db.models import prefetch_related_objects
from django.template.defaultfilters import pluralize

from apps.judging.checks import KINDS
from apps.judging.checks.meaning import Grounded
from apps.projects.formatting import counted
from apps.reports.change_wording import CRITERION_STATES
from apps.reports.comparisons import ResultSummary, summarise_result
from apps.reports.connection_warnings import connection_warnings
from apps.reports.failures import failed_reply
from apps.runs.analysis.unresolved import Undecided
from apps.runs.models import Attempt, Grade, Result, Run
from apps.runs.outcomes import Outcome
from apps.runs.verdict import RunVerdict
from apps.testsets.kinds.protocols import Mcp


def scope(run: Run) -> str:
    """What a verdict does not cover."""
    if run.reply_source.is_log:
        return (
            "Logged conversations were graded as they are. This is not a verdict on the chatbot as it is now."
        )
    prefetch_related_objects([run], "sets")  # the tabs of a report read them too
    kinds = {run_set.kind for run_set in run.sets.all()}
    sentences = []
    if kinds != {Mcp.name}:
        tool_checks = [name for name, kind in KINDS.items() if kind.reads_tools]
        on_calls = Grade.objects.filter(attempt__run=run, kind__in=tool_checks).exclude(verdict="undecided")
        sentences.append(
            "Replies and tool calls were tested, not the tools themselves or the data behind them."
            if on_calls.exists()
            else "Only the chatbot's replies were tested, not its tools or the data behind it."
        )
    if Mcp.name in kinds:
        sentences.append("Of an MCP server's tools, only the ticked ones were called.")
    return " ".join(sentences)


def in_brief(attempt: Attempt) -> tuple[str, str]:
    """The attempt's reply and reason, for a list. Protocol checks have no reply, and a longer reason."""
    if "inspection" in attempt.notes and (grade := attempt.grades.first()):
        return "", reviewers_reason(attempt) or grade.reason
    return str(failed_reply(attempt) or attempt.excerpt), reviewers_reason(attempt) or attempt.reason


def reviewers_reason(attempt: Attempt) -> str:
    """Names the reviewer who decided the attempt or its first failed check. Empty if nobody did."""
    if override := attempt.override:
        return f"{override['by']} {attempt.outcome} it in review. {override['note']}".strip()
    failed = (grade for grade in attempt.grades.all() if grade.verdict == "fail" and not grade.advisory)
    if (grade := next(failed, None)) and (override := grade.override):
        return f"{override['by']} failed the check “{grade.label}” in review. {override['note']}".strip()
    return ""


def criteria(result: Result) -> list[str]:
    return [criterion(finding) for finding in result.findings]


def criterion(finding: dict[str, str]) -> str:
    return f"{finding['criterion']} ({CRITERION_STATES[RunVerdict(finding['verdict'])]}): {finding['found']}."


def labels(run: Run) -> list[tuple[str, str]]:
    """The label and commit that were given when the run was started."""
    return [(name, value) for name, value in (("Label", run.label), ("Commit", run.commit)) if value]


def verdict(run: Run) -> str:
    return f"{run.get_verdict_display()}{' on part of the set' * run.partial}"


def unfinished(run: Run) -> str:
    if run.status not in (Run.Status.CANCELLED, Run.Status.FAILED):
        return ""
    total = sum(run.counts.values())
    what = "was cancelled" if run.status == Run.Status.CANCELLED else "stopped early"
    ran = total - run.counts[Outcome.NOT_RUN]
    reached = f"{ran:,} of {counted(total, 'attempt')} ran"
    if run.rerun == Run.Rerun.REGRADE or not run.reply_source.can_be_asked:  # grading was all that it did
        graded = run.attempts.filter(stage=Attempt.Stage.DONE).exclude(outcome=Outcome.NOT_RUN).count()
        reached = f"it graded {graded:,} of {counted(total, 'attempt')}"
    return f"This run {what}: {reached}. {run.stop_reason}".strip()


def why(run: Run, results: Iterable[Result]) -> str:
    if not run.override:
        return _why_computed(run, results)
    computed = RunVerdict(run.computed_verdict).label
    return f"{run.override['by']} set this verdict. Computed: {computed}. {_why_computed(run, results)}"


def unanswered(run: Run) -> str:
    if not (number := run.unanswered):
        return ""
    total = number + sum(run.counts.values())
    are = pluralize(number, "is,are")
    return f"{number:,} of {total:,} questions had no answer and {are} left out of this report."


def _why_computed(run: Run, results: Iterable[Result]) -> str:
    if run.computed_verdict == RunVerdict.PASSED:
        return "Every pass criterion is met."
    findings = [finding["verdict"] for result in results for finding in result.findings]
    if run.computed_verdict == RunVerdict.NOT_PASSED:
        missed = findings.count(RunVerdict.NOT_PASSED)
        return "A pass criterion is not met." if missed == 1 else f"{missed} pass criteria are not met."
    if RunVerdict.INCONCLUSIVE not in findings:
        return "The criteria are met so far, but a run that did not finish never passes."
    if not any(result.unknown for result in results):
        return "A pass criterion is still open, as this run lacks some of the data that it needs."
    return "The verdict depends on the answers that are still unknown."


def unknowns(run: Run) -> list[str]:
    undecided = Undecided.of(run)
    causes = (
        (run.counts[Outcome.ERROR], "{} got no usable reply."),
        (undecided.by_judge, "The judge could not decide {}."),
        (undecided.by_checks, "The checks could not decide {}."),
        (undecided.not_judged, "The run ended before it had judged {}."),
        (undecided.not_read, "No model read {}, so the checks that need one are undecided there."),
    )
    return [sentence.format(counted(number, "attempt")) for number, sentence in causes if number]


def needs_review(run: Run, undecided: Undecided) -> str:
    causes = (
        (run.counts[Outcome.ERROR], "with no reply"),
        (undecided.by_judge, "that the judge left undecided"),
        (undecided.by_checks, "that the checks could not decide"),
        (undecided.not_judged, "not judged before the run ended"),
    )
    return ", and ".join(f"{number:,} {cause}" for number, cause in causes if number)


def uncovered(number: int) -> str:
    if not number:
        return ""
    subject = "1 reply passes" if number == 1 else f"{number:,} replies pass"
    return (
        f"{subject} “Correct”, but also state{pluralize(number, 's,')} facts that the reference answer does "
        "not cover. These facts may be true or invented."
    )


def _grade_evidence(grade: Grade) -> list[tuple[str, str]]:
    """Labelled texts that a plain-text export shows beside the grade's reason."""
    texts = [("Not covered by the reference", statement) for statement in grade.uncovered]
    if grade.quote_label:
        texts += [
            (grade.quote_label, grade.quote),
            ("Passage", grade.passage),
            ("Source", grade.passage_source),
        ]
    return [(label, text) for label, text in texts if text]


def check_name(grade: Grade) -> str:
    """The check's label, with the criterion, key point or text that it checked."""
    subject = " ".join(grade.subject.split())
    return f"{grade.label} ({subject})" if subject else grade.label


def grade_lines(attempt: Attempt) -> Iterator[str]:
    for grade in attempt.grades.all():
        yield f"{grade.mark}: {check_name(grade)}. {grade.reason}"
        yield from (f"  {label}: {text}" for label, text in _grade_evidence(grade))


def doubts(attempt: Attempt) -> list[tuple[str, str]]:
    """The doubtful sentence and its passage, where `grounded` did not pass."""
    grade = attempt.grades.filter(kind=Grounded.name).exclude(verdict="pass").first()
    return _grade_evidence(grade) if grade else []


def first_causes(run: Run) -> Iterator[str]:
    """The first cause of each unknown outcome, for a mail or a CI log, which lists no attempts."""
    for outcome, column in ((Outcome.ERROR, "error"), (Outcome.UNDECIDED, "reason")):
        if run.is_active or not run.counts[outcome]:
            continue
        if cause := run.attempts.filter(outcome=outcome).values_list(column, flat=True).first():
            yield f"First cause of “{outcome.label}”: {cause}"


def without_documents(results: Iterable[Result]) -> str:
    """A warning shown beside the verdict, because an invented answer can pass without `grounded`."""
    entries = (entry for result in results for entry in result.left_out)
    if not (number := sum(entry["attempts"] for entry in entries if entry["check"] == Grounded.name)):
        return ""
    return (
        f"“{Grounded.label}” was left out for {counted(number, 'attempt')}, "
        f"as there was no document or passage to check {pluralize(number, 'it,them')} against."
    )


def verdict_warnings(run: Run, results: Sequence[Result], *, in_terminal: bool = False) -> list[str]:
    """What changes the meaning of the verdict, and so is shown beside it."""
    warnings = [*run.warnings, run.judge_note, without_documents(results), *left_out(results)]
    warnings += [one.in_terminal if in_terminal else str(one) for one in connection_warnings(results)]
    return list(filter(None, warnings))


def left_out(results: Iterable[Result]) -> Iterator[str]:
    """Lists the checks that were left out, except `grounded`, which `without_documents` reports."""
    for result in results:
        yield from left_out_of(result, where=f" ({result})")


def left_out_of(result: Result, where: str = "") -> Iterator[str]:
    for entry in (entry for entry in result.left_out if entry["check"] != Grounded.name):
        label, attempts = KINDS[entry["check"]].label, counted(entry["attempts"], "attempt")
        yield f"“{label}” was left out for {attempts}{where}. {entry['reason']}"


def left_out_briefly(result: Result) -> str:
    """Names every check that was left out, and nothing of the project's, so it suits a public page too."""
    labels = dict.fromkeys(f"“{KINDS[entry['check']].label}”" for entry in result.left_out)
    return f"Check{pluralize(len(labels))} left out: {', '.join(labels)}." if labels else ""


@dataclass(frozen=True)
class Outline:
    """The verdict, results and notes with which every export begins."""

    verdict: str
    why: str
    summaries: list[ResultSummary]
    notes: list[str]
    warnings: list[str]  # all of them, also those in the next three fields
    without_documents: str
    left_out: list[str]
    connection_warnings: list[str]

    @classmethod
    def of(cls, run: Run) -> "Outline":
        results = list(run.results.select_related("set", "connection"))
        notes = [
            unfinished(run),
            unanswered(run),
            *unknowns(run),
            uncovered(run.uncovered),
            *run.notes,
            f"Judge: {run.judge_label}. {scope(run)}",
        ]
        summaries = [summarise_result(run, result) for result in results]
        notes = list(filter(None, notes))
        return cls(
            verdict(run),
            why(run, results),
            summaries,
            notes,
            verdict_warnings(run, results),
            without_documents(results),
            list(left_out(results)),
            list(map(str, connection_warnings(results))),
        )
