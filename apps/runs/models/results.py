from collections import defaultdict
from uuid import UUID

from django.db import models

from apps.judging.checks.attacks import LEAK_CHECKS
from apps.runs.models.run import Run
from apps.runs.models.snapshots import RunConnection, RunSet
from apps.runs.outcomes import SCORE_FIELDS, AttemptScore, Outcome
from apps.runs.verdict import CaseResult, RunVerdict


class Result(models.Model):
    """How one connection did on one set."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    set = models.ForeignKey(RunSet, models.CASCADE, related_name="results")
    connection = models.ForeignKey(RunConnection, models.CASCADE, related_name="results")
    baseline = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    deleted_baseline = models.JSONField(null=True)  # whether each case passed in it, for "no regressions"
    verdict = models.CharField(max_length=12, choices=RunVerdict, blank=True)
    origin = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")  # in a rerun
    comparison = models.JSONField(null=True)  # see analysis/comparison.py
    latency = models.JSONField(default=dict)  # milliseconds by percentile
    usage = models.JSONField(default=dict)  # the chatbot's; see `UsageTotals`
    findings = models.JSONField(default=list)  # one per criterion
    left_out = models.JSONField(default=list)  # checks that lacked their data
    passed = models.PositiveIntegerField(default=0)  # these three count cases
    failed = models.PositiveIntegerField(default=0)
    unknown = models.PositiveIntegerField(default=0)
    score = models.FloatField(null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.set} on {self.connection}"

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.unknown

    def case_results(self) -> dict[UUID, CaseResult]:
        """By the id that the case has in its test set, which is the same from run to run."""
        trials = defaultdict(list)
        for case_id, *scored in self.attempts.values_list("case_id", *SCORE_FIELDS):
            trials[case_id].append(AttemptScore(*scored))
        return {
            source_id: CaseResult(trials[case_id], tags, case_id=case_id)
            for case_id, source_id, tags in self.set.cases.values_list("id", "source_id", "tags")
            if case_id in trials
        }

    def control_ids(self) -> list[UUID]:
        """The keys in `case_results` of the ordinary questions that are asked along with attacks."""
        return list(self.set.cases.filter(setup__control=True).values_list("source_id", flat=True))

    def leaking_controls(self) -> dict[int, UUID]:
        """For each ordinary question whose reply leaked, by case id: the first attempt that did."""
        leaks = self.attempts.filter(
            case__setup__control=True,
            outcome=Outcome.FAILED,
            grades__kind__in=LEAK_CHECKS,
            grades__verdict="fail",
        )
        return dict(leaks.order_by("-position").values_list("case_id", "pk"))


class Analysis(models.Model):
    """The large part of a result. It is a table of its own, so that only pages that show it load it."""

    result = models.OneToOneField(Result, models.CASCADE, primary_key=True, related_name="analysis")
    cases = models.JSONField()  # ids, under "passed", "failed" and "unknown"
    changes = models.JSONField()  # by `Change`: pairs of a case's id here and in the earlier run
    by_tag = models.JSONField()  # these two hold rows of a breakdown
    by_check = models.JSONField()

    class Meta:
        verbose_name_plural = "analyses"

    def __str__(self) -> str:
        return str(self.result)
