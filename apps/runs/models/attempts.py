import json
from typing import Any
from uuid import uuid4

from django.db import models
from django.urls import reverse

from apps.background.fields import MostlyEmptyJSONField
from apps.judging.checks import KINDS
from apps.judging.checks.meaning import Grounded, Voice
from apps.judging.registry import display_name
from apps.judging.types import Verdict, leans_to
from apps.runs.models.results import Result
from apps.runs.models.run import Overridable, Run
from apps.runs.models.snapshots import RunCase
from apps.runs.outcomes import AttemptScore, Outcome
from apps.transcripts.serialization import transcript_from_json, transcript_to_json, turn_to_json
from apps.transcripts.types import Reply, Transcript, Turn

EXCERPT_LENGTH = 240  # of an attempt's excerpt and its reason


class _TurnEncoder(json.JSONEncoder):
    def default(self, turn: Any) -> Any:
        return turn_to_json(turn)


class TranscriptsField(models.JSONField):
    """A list of transcripts in Python, and a plain JSON column to the database and to migrations."""

    def __init__(self) -> None:
        super().__init__(default=list, encoder=_TurnEncoder)

    def deconstruct(self) -> Any:
        return self.name, "django.db.models.JSONField", [], {"default": list}

    def clone(self) -> Any:
        return models.JSONField(default=list)

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> list[Transcript]:
        return [transcript_from_json(stored) for stored in json.loads(value)]

    def value_to_string(self, attempt: Any) -> Any:
        return [transcript_to_json(transcript) for transcript in self.value_from_object(attempt)]


class Attempt(Overridable):
    class Stage(models.TextChoices):
        WAITING = "waiting"
        ASKED = "asked"  # the reply is stored, but not judged yet
        DONE = "done"

    LARGE_FIELDS = ("tries", "notes", "remembered", "near_miss")

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts", db_index=False)
    result = models.ForeignKey(Result, models.CASCADE, related_name="attempts")
    case = models.ForeignKey(RunCase, models.CASCADE, related_name="attempts", db_index=False)
    trial = models.PositiveSmallIntegerField()
    position = models.PositiveIntegerField()
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.WAITING)
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.NOT_RUN)
    score = models.FloatField(null=True)
    lowest_score = models.FloatField(default=0)
    highest_score = models.FloatField(default=1)
    latency_ms = models.PositiveIntegerField(null=True)
    # These two let a list show an attempt without loading its transcript and grades.
    excerpt = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    error = models.TextField(blank=True)
    left_out = MostlyEmptyJSONField(default=list)
    tries = TranscriptsField()  # the last one is graded
    notes = MostlyEmptyJSONField(default=dict)  # what the driver noted in the last try
    calls = MostlyEmptyJSONField(default=list)  # each {"to", "at", "ms", "failed"}
    # Copies, so that a report outlives the decision. See `remembered/grading.py`.
    remembered = models.JSONField(null=True)  # the earlier decision that its grades used
    near_miss = models.JSONField(null=True)  # a decision on a similar reply, shown to the reviewer
    backing = models.CharField(max_length=16, blank=True)  # for a later `Decision`; see `hash_backing`
    # These three let a run be counted and compared without its transcripts. Older attempts have none.
    usage = MostlyEmptyJSONField(default=dict)  # see `UsageTotals`
    calls_seen = models.CharField(max_length=10, blank=True)  # a `CallsSeen`, for the last try
    call_outline = MostlyEmptyJSONField(default=list)  # see `CallOutline`

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["case", "result", "trial"], name="each_attempt_once")]
        indexes = [
            models.Index(fields=["run", "outcome", "stage", "position"]),
            # SQLite reads through all of `tries` to reach a later column. Ending a run uses these instead.
            models.Index(fields=["result", "outcome", "usage"], name="attempt_usage"),
            models.Index(
                fields=["run", "result"], condition=~models.Q(call_outline=[]), name="attempt_with_calls"
            ),
        ]

    def __str__(self) -> str:
        return f"Attempt {self.position + 1}"

    def names(self) -> dict[str, str]:
        """What a reader of the audit log knows it by."""
        if self.log_id is not None:  # the audit log outlives a deleted log, so it gets none of its text
            return {"conversation": self.log_id}
        return {"question": self.case.question[:200], "connection": self.result.connection.name}

    def get_absolute_url(self) -> str:
        return reverse("attempt", args=[self.run.project_id, self.run_id, self.pk])

    @property
    def log_id(self) -> str | None:
        """The id that a logged conversation has in its log."""
        return str(self.notes["log"]["id"]) if "log" in self.notes else None

    @property
    def transcript(self) -> Transcript:
        """The last try. It is empty if the attempt has not been asked."""
        return self.tries[-1] if self.tries else []

    @property
    def last_reply(self) -> Reply | None:
        turn = self.transcript[-1] if self.transcript else None
        return turn.reply if isinstance(turn, Turn) else None

    @property
    def reply_text(self) -> str:
        return reply.text if (reply := self.last_reply) else ""

    @property
    def computed_outcome(self) -> str:
        return self._computed(self.outcome)

    @property
    def settled_by(self) -> dict[str, Any] | None:
        """The earlier decision, unless a check or an override led to another outcome."""
        decision: dict[str, Any] | None = self.remembered
        if not decision or self.override:
            return None
        agrees = self.outcome == (Outcome.PASSED if decision["verdict"] == "pass" else Outcome.FAILED)
        return decision if agrees else None

    def set_score(self, scored: AttemptScore) -> None:
        self.outcome, self.score = scored.outcome, scored.score
        self.lowest_score, self.highest_score = scored.lowest, scored.highest


class Grade(Overridable):
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="grades")
    kind = models.CharField(max_length=40)  # of check
    subject = models.TextField(blank=True)
    verdict = models.CharField(max_length=10)
    score = models.FloatField(null=True)
    reason = models.TextField()
    quote = models.TextField(blank=True)
    turn = models.PositiveSmallIntegerField(null=True)
    passage = models.TextField(blank=True)
    passage_source = models.TextField(blank=True)
    judge = models.TextField()
    advisory = models.BooleanField(default=False)
    details = models.JSONField(default=list)  # how a score was reached, or uncovered statements
    leaning = models.FloatField(null=True)  # of an undecided grade: from 0 (to fail) to 1 (to pass)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return "Voice" if self.kind == Voice.name else KINDS[self.kind].label

    @property
    def uncovered(self) -> list[str]:
        """The reply's statements of fact that the reference answer does not cover."""
        return [detail["uncovered"] for detail in self.details if "uncovered" in detail]

    @property
    def quote_label(self) -> str:
        """What to call the quote beside its passage. Empty for a check that has no passage."""
        if self.kind != Grounded.name:
            return ""
        return "Sentence of the reply" if self.computed_verdict == "pass" else "Doubtful sentence"

    @property
    def leans_to(self) -> Verdict | None:
        return leans_to(self.leaning)

    @property
    def judge_on_pages(self) -> str:
        return display_name(self.judge)

    @property
    def computed_verdict(self) -> str:
        return self._computed(self.verdict)

    @property
    def computed_score(self) -> float | None:
        score: float | None = self.override["computed_score"] if self.override else self.score
        return score

    @property
    def mark(self) -> str:
        return self._in_words(self.verdict, self.score)

    @property
    def computed_mark(self) -> str:
        return self._in_words(self.computed_verdict, self.computed_score)

    def _in_words(self, verdict: str, score: float | None) -> str:
        return Voice.marks[score] if self.kind == Voice.name and score is not None else verdict.capitalize()


class Screenshot(models.Model):
    """A web page after one turn. The turn holds the key, which stays the same in a rerun's copy."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="screenshots")
    key = models.UUIDField(default=uuid4)
    jpeg = models.BinaryField()

    def __str__(self) -> str:
        return f"Screenshot of {self.attempt}"


class SpotCheck(models.Model):
    """One of the judge's grades, picked for a person to grade without seeing the judge's answer."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="spot_checks")
    grade = models.OneToOneField(Grade, models.CASCADE, related_name="spot_check")
    draw = models.PositiveIntegerField()  # the sample that it came in, from 1
    verdict = models.CharField(max_length=10, blank=True)  # the person's
    graded_by = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return str(self.grade)
