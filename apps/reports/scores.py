"""A scored test's figures: by metric, by row and from run to run, and what is to blame for a failure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from statistics import fmean
from typing import NamedTuple
from uuid import UUID

from django.db.models import Avg, Exists, F, OuterRef, Window
from django.db.models.functions import RowNumber

from apps.judging.checks import KINDS, value_text
from apps.judging.checks.scored import NOTHING_RETRIEVED
from apps.runs.analysis.scores import metric_label
from apps.runs.models import Attempt, Grade, Result, Run
from apps.testsets.models import TestSet

RUNS_SHOWN = 20
SPARKLINE_WIDTH, SPARKLINE_HEIGHT, MARGIN = 160, 40, 4


class Blame(Enum):
    RETRIEVAL = "Retrieval", "The passages that the answer needs were not retrieved."
    RANKING = "Ranking", "Retrieval found what the answer needs, but put other passages first."
    GENERATION = "Generation", "The answer does not make good use of the passages that were retrieved."
    BOTH = "Both", "Retrieval missed what the answer needs, and the answer goes beyond its passages."
    UNCLEAR = "Unclear", "The answer is poor, and its retrieval could not be scored."

    def __init__(self, label: str, explanation: str) -> None:
        self.label, self.explanation = label, explanation


class GradeValues(NamedTuple):
    kind: str
    subject: str
    verdict: str
    score: float | None
    reason: str


@dataclass
class MetricScores:
    kind: str
    subject: str
    scores: list[float] = field(default_factory=list)
    undecided: int = 0
    left_out: int = 0
    left_out_reason: str = ""

    @property
    def label(self) -> str:
        return metric_label(self.kind, self.subject)

    @property
    def explanation(self) -> str:
        return KINDS[self.kind].explanation

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None


@dataclass(frozen=True)
class ScoreRow:
    attempt: Attempt
    cells: list[Grade | None]  # one per metric; None where it was left out
    blame: Blame | None


def blame_of(attempt: Attempt) -> Blame | None:
    return blame(attempt.grades.all()) if attempt.result.set.set_kind.assigns_blame else None


def blame(grades: Iterable[Grade | GradeValues]) -> Blame | None:
    """Says whether retrieval or generation caused a bad answer. None if no metric failed."""
    decided = [grade for grade in grades if grade.verdict != "undecided"]
    failed = {grade.kind for grade in decided if grade.verdict == "fail"}
    if not failed:
        return None
    if any(grade.verdict == "fail" and grade.reason == NOTHING_RETRIEVED.reason for grade in decided):
        return Blame.RETRIEVAL  # the answer had no passage to keep to
    # Recall is preferred to the hit rate, because the facts may come from a source that nobody expected.
    scores = {grade.kind: grade.score for grade in decided}
    recall_metric = next((k for k in ("context_recall", "hit_rate") if k in scores), None)
    ranking = [scores[k] for k in ("context_precision", "reciprocal_rank") if k in scores]
    missed = recall_metric in failed if recall_metric else bool(ranking) and not any(ranking)
    if missed:
        return Blame.BOTH if "faithfulness" in failed else Blame.RETRIEVAL
    if failed <= {"hit_rate", "context_precision", "reciprocal_rank"}:
        return Blame.RETRIEVAL if "hit_rate" in failed else Blame.RANKING
    return Blame.GENERATION if recall_metric or ranking or "faithfulness" in failed else Blame.UNCLEAR


class Scores:
    def __init__(self, result: Result) -> None:
        first = result.set.cases.first()  # every row has the same checks
        keys = [(check.kind, value_text(check)) for check in first.all_checks] if first else []
        metrics = {key: MetricScores(*key) for key in keys}
        by_attempt = defaultdict(list)
        rows = Grade.objects.filter(attempt__result=result).values_list("attempt", *GradeValues._fields)
        for attempt_id, *values in rows:
            by_attempt[attempt_id].append(grade := GradeValues(*values))
            metric = metrics.setdefault((grade.kind, grade.subject), MetricScores(grade.kind, grade.subject))
            if grade.score is None:
                metric.undecided += 1
            else:
                metric.scores.append(grade.score)
        self.metrics = list(metrics.values())
        left_out = {entry["check"]: entry for entry in result.left_out}
        for metric in self.metrics:
            if entry := left_out.get(metric.kind):
                metric.left_out, metric.left_out_reason = entry["attempts"], entry["reason"]
        # The mean if every unknown grade failed, and the mean if every one passed.
        self.bounds = result.attempts.aggregate(lowest=Avg("lowest_score"), highest=Avg("highest_score"))
        self.has_blame = result.set.set_kind.assigns_blame
        self._blames = {pk: blame(grades) for pk, grades in by_attempt.items() if self.has_blame}
        self.blames = Counter(filter(None, self._blames.values())).most_common()

    def row(self, attempt: Attempt) -> ScoreRow:
        grades = {(grade.kind, grade.subject): grade for grade in attempt.grades.all()}
        cells = [grades.get((metric.kind, metric.subject)) for metric in self.metrics]
        return ScoreRow(attempt, cells, self._blames.get(attempt.pk))


@dataclass(frozen=True)
class ScoreHistory:
    """One test on one connection, oldest run first."""

    results: list[Result]

    @property
    def newest(self) -> Result:
        return self.results[-1]

    @property
    def scores(self) -> list[float]:
        return [result.score for result in self.results if result.score is not None]

    @property
    def points(self) -> list[tuple[int, int]]:
        """The newest is at the right edge. The axis is always 0 to 100%."""
        step = (SPARKLINE_WIDTH - 2 * MARGIN) / max(1, len(self.scores) - 1)
        height = SPARKLINE_HEIGHT - 2 * MARGIN
        return [
            (round(SPARKLINE_WIDTH - MARGIN - age * step), round(MARGIN + (1 - score) * height))
            for age, score in enumerate(reversed(self.scores))
        ]


def score_histories(testsets: Sequence[TestSet]) -> dict[UUID, list[ScoreHistory]]:
    """The histories by test id. Only finished runs of a whole set count."""
    series = [F("set__source_id"), F("connection__source_id")]
    undecided = Attempt.objects.filter(result=OuterRef("pk"), lowest_score__lt=F("highest_score"))
    results = (
        Result.objects.filter(
            set__source_id__in=[testset.pk for testset in testsets], run__in=Run.objects.whole()
        )
        .annotate(age=Window(RowNumber(), partition_by=series, order_by="-id"))
        .filter(age__lte=RUNS_SHOWN)
        .annotate(has_undecided=Exists(undecided))
        .select_related("run", "set", "connection")
    )
    by_test: dict[UUID, dict[UUID, ScoreHistory]] = defaultdict(dict)
    for result in results:
        history = by_test[result.set.source_id].setdefault(result.connection.source_id, ScoreHistory([]))
        history.results.append(result)
    return {test_id: list(by_connection.values()) for test_id, by_connection in by_test.items()}
