from uuid import uuid4

from django.db import models
from django.urls import reverse

from apps.projects.models import Project
from apps.runs.models import Run
from apps.transcripts.serialization import transcript_from_json
from apps.transcripts.types import Transcript


class ChatLog(models.Model):
    """An uploaded file of conversations."""

    class Status(models.TextChoices):
        READING = "reading"
        READY = "ready"
        UNREADABLE = "unreadable"
        DELETING = "deleting", "Being deleted"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="logs")
    name = models.CharField(max_length=200)
    status = models.CharField(max_length=12, choices=Status, default=Status.READING)
    format = models.CharField(max_length=20, blank=True)
    total = models.PositiveIntegerField(default=0)  # conversations in the file, once they are counted
    stored = models.PositiveIntegerField(default=0)
    has_feedback = models.BooleanField(default=False)
    notes = models.JSONField(default=list)
    problem = models.TextField(blank=True)  # why it is unreadable
    # Set if a command reads it. The same command finds its unfinished work by this.
    command_key = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("log", args=[self.project_id, self.pk])

    @property
    def format_label(self) -> str:
        from apps.chatlogs.readers.types import LogFormat  # the readers are slow to load

        return LogFormat(self.format).label if self.format else ""

    @property
    def runs(self) -> "models.QuerySet[Run]":
        """Newest first."""
        return Run.objects.filter(log_run__log=self)


class UploadPart(models.Model):
    """A piece of the file, sealed so that only a worker can read it. It is deleted once it has been read."""

    log = models.ForeignKey(ChatLog, models.CASCADE, related_name="parts")
    sealed = models.TextField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Part of {self.log}"


class LoggedConversation(models.Model):
    """Redacted. In a run of its log, its attempt has the same `position`."""

    log = models.ForeignKey(ChatLog, models.CASCADE, related_name="conversations", db_index=False)
    position = models.PositiveIntegerField()
    source_id = models.TextField()  # its id in the log
    turns = models.JSONField()  # read it through `transcript`
    details = models.JSONField()  # see `ScreenedConversation`
    # These let a run be planned without loading any text.
    suspected = models.TextField(blank=True)  # the checks with an uncertain sign, with spaces between
    replies = models.PositiveIntegerField()
    characters = models.PositiveIntegerField()

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["log", "position"], name="each_conversation_once")]

    def __str__(self) -> str:
        return self.source_id

    @property
    def transcript(self) -> Transcript:
        return transcript_from_json(self.turns)


class LogRun(models.Model):
    """How a run grades a log."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="log_run")
    log = models.ForeignKey(ChatLog, models.CASCADE, related_name="log_runs")
    checks = models.JSONField()
    sample = models.PositiveIntegerField()
    max_suspicious = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.run} of {self.log}"
