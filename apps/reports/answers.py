"""The answers to cases, to show beside each other: before and now, or on several connections."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from uuid import UUID

from apps.chatbots.inspection import State
from apps.projects.formatting import percent
from apps.reports.attempt_list import OUTCOME_ORDER
from apps.reports.failures import FailedReply, failed_reply
from apps.reports.shortened import load_shortened
from apps.reports.tool_calls import call_lines, calls_note
from apps.runs.analysis.changes import CaseIds
from apps.runs.analysis.comparison import compared_with
from apps.runs.analysis.rules import rule_states
from apps.runs.analysis.scores import metric_label
from apps.runs.analysis.shifts import CaseFigures, Shift
from apps.runs.call_outlines import differing_calls, differing_trials, has_all_calls, outline_of
from apps.runs.models import Analysis, Attempt, Result, Run, RunCase
from apps.runs.outcomes import SCORE_FIELDS, AttemptScore, Outcome
from apps.runs.verdict import CaseResult
from apps.testsets.criteria import Criteria
from apps.testsets.kinds.protocols import inspection_id
from apps.transcripts.types import answered_turns

MAX_ANSWER_LENGTH = 1200  # the attempt's own page has the rest
# The ways to get worse that a message lists, in addition to the newly failing cases.
SETBACKS = (
    *(Shift.SCORE_FELL, Shift.CONTROL_LEAKS, Shift.CONTROL_REFUSED, Shift.FEWER_TRIALS_PASS),
    *(Shift.BECAME_UNKNOWN, Shift.CONTROL_UNKNOWN, Shift.CONTROL_ADDED),
)


@dataclass(frozen=True)
class CaseAnswer:
    """The answer to one case on one connection. Of several trials, the worst is shown."""

    attempt: Attempt
    case: CaseResult
    beside: FailedReply | None = None  # of another answer that is shown next to this one
    with_calls: bool = False  # it or an answer next to it has tool calls
    compared_with: Attempt | None = None  # in another run

    @property
    def trials(self) -> int:
        return len(self.case.trials)

    @property
    def passed(self) -> int:
        return sum(trial.outcome == Outcome.PASSED for trial in self.case.trials)

    @property
    def score(self) -> str:
        """Over all its trials. It is a range if a part is unknown."""
        figures = CaseFigures.of(self.case, Criteria())
        if figures.score is None or not figures.doubt:
            return percent(figures.score)
        return f"{percent(figures.lowest)} to {percent(figures.highest)}"

    @property
    def metrics(self) -> list[tuple[str, float | None]]:
        grades = self.attempt.grades.all()
        return [(metric_label(g.kind, g.subject), g.score) for g in grades if not g.advisory]

    @cached_property
    def shown_turn(self) -> FailedReply | None:
        """The turn that failed. With none, the reply to the message that failed beside it."""
        own, other, turns = failed_reply(self.attempt), self.beside, answered_turns(self.attempt.transcript)
        if own or not other or other.number > len(turns):
            return own
        if (turn := turns[other.number - 1]).question != other.turn.question:
            return None
        return replace(other, turn=turn, place=f"Turn {other.number} of {len(turns)}", quote="")

    @cached_property
    def calls(self) -> list[tuple[str, bool]]:
        """Each tool call, and whether it is known to differ from the other run's."""
        other, differing = self.compared_with, set()
        if other and has_all_calls(other) and has_all_calls(self.attempt):
            differing = differing_calls(outline_of(self.attempt), outline_of(other))
        return [(line, index in differing) for index, line in enumerate(call_lines(self.attempt))]

    @property
    def calls_note(self) -> str:
        return calls_note(self.attempt)

    @property
    def text(self) -> str:
        if self.shown_turn:
            return self.shown_turn.excerpt(MAX_ANSWER_LENGTH)
        text = self.attempt.reply_text
        return text if len(text) <= MAX_ANSWER_LENGTH else f"{text[:MAX_ANSWER_LENGTH]}…"


def worst_trials(case_ids: Iterable[int]) -> dict[tuple[int, int], CaseAnswer]:
    """The keys are pairs of a case's id and a result's id."""
    trials = defaultdict(list)
    rows = Attempt.objects.filter(case__in=list(case_ids)).order_by("trial")
    for case_id, result_id, pk, *scored in rows.values_list("case", "result", "id", *SCORE_FIELDS):
        trials[case_id, result_id].append((AttemptScore(*scored), pk))
    worst = {
        key: min(own, key=lambda trial: (OUTCOME_ORDER.index(trial[0].outcome), trial[0].lowest))[1]
        for key, own in trials.items()
    }
    attempts = _load(list(worst.values()))
    return {
        key: CaseAnswer(attempts[worst[key]], CaseResult([scored for scored, _ in own]))
        for key, own in trials.items()
    }


def _load(ids: list[UUID]) -> dict[UUID, Attempt]:
    attempts = load_shortened(Attempt.objects.select_related("result__connection"), ids)
    return {attempt.pk: attempt for attempt in attempts}


def in_one_row(answers: Sequence[CaseAnswer | None]) -> list[CaseAnswer | None]:
    """If one conversation failed at some turn, the other answers show that turn too."""
    turns = (answer.shown_turn for answer in answers if answer)
    failed = next((turn for turn in turns if turn and turn.place), None)
    with_calls = any(answer.attempt.call_outline for answer in answers if answer)
    return [answer and replace(answer, beside=failed, with_calls=with_calls) for answer in answers]


ChangedCase = tuple[RunCase, CaseAnswer | None, CaseAnswer | None]  # with its answers before and now


def changed_cases(
    pairs: Sequence[CaseIds], earlier_id: int, result_id: int, *, by_calls: bool = False
) -> list[ChangedCase]:
    """`by_calls` shows trials whose tool calls differ, in place of the worst."""
    ids = [case_id for pair in pairs for case_id in pair if case_id]
    cases, answers = RunCase.objects.only("turns").in_bulk(ids), worst_trials(ids)
    rows = []
    for now, before in pairs:
        was, has = answers.get((before or 0, earlier_id)), answers.get((now or 0, result_id))
        if was and has:
            was, has = _with_other_calls(was, has) if by_calls else (was, has)
            was, has = replace(was, compared_with=has.attempt), replace(has, compared_with=was.attempt)
        was, has = in_one_row([was, has])
        rows.append((cases[now or before], was, has))
    return rows


def _with_other_calls(was: CaseAnswer, has: CaseAnswer) -> tuple[CaseAnswer, CaseAnswer]:
    old, new = (
        list(Attempt.objects.filter(case=one.case_id, result=one.result_id).only("call_outline"))
        for one in (was.attempt, has.attempt)
    )
    before, now = differing_trials(list(map(outline_of, old)), list(map(outline_of, new))) or (0, 0)
    attempts = _load([old[before].pk, new[now].pk])
    return replace(was, attempt=attempts[old[before].pk]), replace(has, attempt=attempts[new[now].pk])


@dataclass(frozen=True)
class Setback:
    """The cases of one result that got worse in one way."""

    result: Result
    shift: Shift
    total: int
    cases: list[tuple[str, str]]  # the first ones: the question, and how it changed

    @property
    def title(self) -> str:
        return f"{self.shift.label} ({self.total:,})"

    @property
    def more(self) -> int:
        return self.total - len(self.cases)


def setbacks(run: Run, most: int) -> Iterator[Setback]:
    """Names `most` cases in all. The rest are only counted."""
    for result in run.results.select_related("set", "connection"):
        result.run, shifts = run, (result.comparison or {}).get("shifts", {})
        if not (found := [shift for shift in SETBACKS if shifts.get(shift)]):
            continue
        changes = Analysis.objects.values_list("changes", flat=True).get(result=result)
        earlier = compared_with(result)  # None once it has been deleted
        for shift in found:
            rows = changed_cases(changes[shift][:most], earlier.pk if earlier else 0, result.pk)
            most -= len(rows)
            cases = [(case.question, _describe_move(shift, before, now)) for case, before, now in rows]
            yield Setback(result, shift, shifts[shift], cases)


def _describe_move(shift: Shift, before: CaseAnswer | None, now: CaseAnswer | None) -> str:
    def describe(answer: CaseAnswer) -> str:
        if shift == Shift.FEWER_TRIALS_PASS:
            return percent(answer.passed / answer.trials)
        same_outcome = before and now and before.attempt.outcome == now.attempt.outcome
        if shift == Shift.SCORE_FELL or same_outcome:
            return answer.score
        return answer.attempt.get_outcome_display()

    return " → ".join(describe(answer) for answer in (before, now) if answer)


def cases_side_by_side(results: Sequence[Result]) -> tuple[list[int], list[int]]:
    """The ids of all cases of one set, and of those that count differently on the connections."""
    run_set = results[0].set
    cases: dict[int, dict[int, CaseResult]] = defaultdict(lambda: defaultdict(CaseResult))
    rows = Attempt.objects.filter(result__in=results).order_by()
    for case_id, result_id, *scored in rows.values_list("case", "result", *SCORE_FIELDS):
        cases[case_id][result_id].trials.append(AttemptScore(*scored))
    criteria = run_set.pass_criteria
    differing = {
        case_id
        for case_id, by_result in cases.items()
        if len({tuple(case.trials) for case in by_result.values()}) > 1
        and len({CaseFigures.of(case, criteria).counted(criteria) for case in by_result.values()}) > 1
    }
    if run_set.set_kind.inspection and len(set(map(_broken_rules, results))) > 1:
        differing.update(
            run_set.cases.filter(source_id=inspection_id(run_set.source_id)).values_list("pk", flat=True)
        )
    return sorted(cases), sorted(differing)


def _broken_rules(result: Result) -> frozenset[str]:
    return frozenset(key for key, rule in rule_states(result).items() if rule.state == State.BROKEN)


@dataclass(frozen=True)
class Disagreement:
    """The cases of one set that came out differently on its connections."""

    results: list[Result]
    total: int
    rows: list[tuple[RunCase, list[tuple[str, CaseAnswer | None]]]]  # the first ones, by connection

    @property
    def more(self) -> int:
        return self.total - len(self.rows)


def disagreements(run: Run, most: int) -> Iterator[Disagreement]:
    """One for each set that ran on several connections. Each names up to `most` cases."""
    by_set = defaultdict(list)
    for result in run.results.select_related("set", "connection"):
        by_set[result.set_id].append(result)
    for results in (results for results in by_set.values() if len(results) > 1):
        _, differing = cases_side_by_side(results)
        answers, cases = worst_trials(differing[:most]), RunCase.objects.filter(pk__in=differing[:most])
        names, rows = [result.connection.name for result in results], []
        for case in cases:
            row = in_one_row([answers.get((case.pk, result.pk)) for result in results])
            rows.append((case, list(zip(names, row, strict=True))))
        yield Disagreement(results, len(differing), rows)
