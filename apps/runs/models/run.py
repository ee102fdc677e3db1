from datetime import datetime
from pathlib import PurePath
from uuid import uuid4

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from apps.auditlog.models import Via
from apps.judging.registry import JUDGES, JudgeKind
from apps.projects.models import Project
from apps.runs.reply_sources import CHATBOT, LOGGED, PASTED, ReplySource
from apps.runs.verdict import RunVerdict


class Overridable(models.Model):
    """Its columns always hold the final decision, so code that reads them can ignore overrides."""

    # {"by", "at", "note"}, and under "computed" the decision without the override.
    override = models.JSONField(null=True)

    class Meta:
        abstract = True

    @property
    def overridden_at(self) -> datetime | None:
        return datetime.fromisoformat(self.override["at"]) if self.override else None

    def _computed(self, final: str) -> str:
        return str(self.override["computed"]) if self.override else final


class Runs(models.QuerySet["Run"]):
    def whole(self) -> "Runs":
        """The runs that can be a baseline or a project's latest result."""
        return self.filter(status=Run.Status.FINISHED, partial=False, set_aside=False)


class _WithoutHidden(models.Manager["Run"]):
    def get_queryset(self) -> Runs:
        return Runs(self.model, using=self._db).filter(deleting=False)


VisibleRuns = _WithoutHidden.from_queryset(Runs)


class Run(Overridable):
    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"
        CANCELLED = "cancelled"
        FAILED = "failed", "Stopped early"

    class Rerun(models.TextChoices):
        RETRY = "retry", "Retries the errors of"
        REGRADE = "regrade", "Regrades the replies of"
        ASK_AGAIN = "ask_again", "Repeats the changed questions of"
        ASK_FAILED = "ask_failed", "Repeats the failed questions of"

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    RULES_STOOD_IN = (
        "The rules judge was used where the chosen judge was not available. It decides only clear cases."
    )

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    verdict = models.CharField(max_length=12, choices=RunVerdict, blank=True)
    score = models.FloatField(null=True)
    counts = models.JSONField(default=dict)  # of attempts by outcome, once it has ended
    uncovered = models.PositiveIntegerField(default=0)  # attempts; see analysis/unresolved.py
    notes = models.JSONField(default=list)  # what a reader should know, found at the start
    warnings = models.JSONField(default=list)  # like notes, but shown beside the verdict
    judge = models.JSONField()  # see `judging/registry.py`
    judge_progress = models.TextField(blank=True, default="")  # of a download that the judge waits for
    judge_problems = models.JSONField(default=dict)  # why the word rules replaced the judge, by judge model
    main_model = models.JSONField(null=True)  # a `ModelChoice`, if a driver needs one
    domain = models.TextField(blank=True)
    partial = models.BooleanField(default=False)  # over part of a set
    origin = models.ForeignKey("self", models.SET_NULL, null=True, related_name="reruns")
    rerun = models.CharField(max_length=10, choices=Rerun, blank=True)  # what it does with its origin
    set_aside = models.BooleanField(default=False)  # never a baseline: old replies, or one-off checks
    deleting = models.BooleanField(default=False)  # and so hidden; see `deletion.py`
    pinned = models.BooleanField(default=False)  # as the baseline
    tokens = models.JSONField(default=dict)  # by model, once it has ended
    manual = models.BooleanField(default=False)  # read it through `reply_source`
    logged = models.BooleanField(default=False)  # read it through `reply_source`
    sheet_locked = models.BooleanField(default=False)  # the pasted answers were handed to the judge
    unanswered = models.PositiveIntegerField(default=0)  # questions left out because nobody pasted an answer
    in_command = models.BooleanField(default=False)  # a command does it, and not a worker
    # The path of the suite file that it came from. Only that file can ask its chatbots again.
    suite = models.TextField(blank=True, default="")
    copied_from = models.TextField(blank=True, default="")  # a JSON report's name, if it is a copy of one
    cancel_requested = models.BooleanField(default=False)
    stop_reason = models.TextField(blank=True)
    in_progress = models.JSONField(default=list)  # attempts' ids, after a crash; see `engine/crashes.py`
    crashes = models.JSONField(default=dict)  # by the id of an attempt that was in progress
    # In a rerun, the position of the first attempt whose replies are still to be copied from its origin.
    copy_position = models.PositiveIntegerField(null=True)
    label = models.CharField(max_length=200, blank=True)
    commit = models.CharField(max_length=100, blank=True)  # of the chatbot's code
    idempotency_key = models.CharField(max_length=255, blank=True, db_index=True)
    started_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    via = models.CharField(max_length=10, choices=Via)
    created_at = models.DateTimeField(auto_now_add=True)
    origin_started_at = models.DateTimeField(null=True)  # in a rerun: of the first run that it comes from
    resumed_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    objects = VisibleRuns()
    with_hidden = models.Manager["Run"]()

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_run_per_number")]

    def __str__(self) -> str:
        return f"Run {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.project_id, self.pk])

    def lock(self) -> None:
        """Reloads the run, and makes other changes to it wait until the transaction ends."""
        self.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))

    @property
    def suite_name(self) -> str:
        return PurePath(self.suite).name

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def tested_at(self) -> datetime:
        """A retry or a regrade is as old as the replies that it copies."""
        return self.origin_started_at or self.created_at

    @property
    def judge_kind(self) -> JudgeKind:
        return JUDGES[self.judge["kind"]]

    @property
    def judge_label(self) -> str:
        return f"{self.judge['label']}{', with word rules standing in' * bool(self.judge_problems)}"

    @property
    def judge_note(self) -> str:
        """Shown beside the verdict if the judge was not available."""
        return " ".join([self.RULES_STOOD_IN, *self.judge_problems.values()]) if self.judge_problems else ""

    @property
    def reply_source(self) -> ReplySource:
        return LOGGED if self.logged else PASTED if self.manual else CHATBOT

    @property
    def repeats_some_cases(self) -> bool:
        """Its cases were chosen for how they came out in an earlier run, so they are not a fair sample."""
        is_repeat = self.rerun in (self.Rerun.ASK_AGAIN, self.Rerun.ASK_FAILED)
        return is_repeat or bool(self.partial and self.origin and self.origin.repeats_some_cases)

    @property
    def has_open_sheet(self) -> bool:
        return self.reply_source.has_sheet and not self.sheet_locked

    @property
    def awaits_answers(self) -> bool:
        """Its status is `queued` meanwhile, but no worker has been asked to do it."""
        return self.has_open_sheet and self.is_active

    @property
    def is_whole(self) -> bool:
        return self.status == self.Status.FINISHED and not self.partial and not self.set_aside

    @property
    def computed_verdict(self) -> str:
        return self._computed(self.verdict)
