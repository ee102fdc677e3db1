from uuid import uuid4

from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.projects.links import CodedLink


class Role(models.IntegerChoices):
    """Each role can do all that the ones before it can."""

    VIEWER = 1
    EDITOR = 2
    OWNER = 3


class Project(models.Model):
    class Kind(models.TextChoices):
        CHATBOT = "chatbot", "Q&A or customer-service bot"
        RAG = "rag", "RAG service"
        AGENT = "agent", "Agent"
        MCP = "mcp", "MCP server"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    name = models.CharField(max_length=100)
    kind = models.CharField("What is being tested", max_length=20, choices=Kind, default=Kind.CHATBOT)
    domain = models.TextField("What is it for?", max_length=2000, blank=True)
    pass_mark = models.PositiveSmallIntegerField(
        "Pass mark (%)", default=80, validators=[MinValueValidator(1), MaxValueValidator(100)]
    )
    is_sample = models.BooleanField(default=False, editable=False)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, editable=False, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["is_sample", "name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])

    def lock(self) -> None:
        """Whoever else locks it waits until this transaction ends."""
        Project.objects.select_for_update(no_key=True).get(pk=self.pk)


class Member(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)
    reads_audit_log = models.BooleanField(default=False)  # for a viewer; the other roles always may

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_project")]

    def __str__(self) -> str:
        return f"{self.user} ({self.get_role_display().lower()} of {self.project})"


class Invitation(CodedLink):
    """Deleted when it is accepted or withdrawn."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    email = models.EmailField(blank=True)
    role = models.PositiveSmallIntegerField(choices=Role)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    mail_waits = models.BooleanField(default=False)
    mail_error = models.TextField(blank=True)
    mail_failures = models.PositiveSmallIntegerField(default=0)
    mailed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.email or "Invitation by link"


class PasswordReset(CodedLink):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    account_state = models.CharField(max_length=64)  # a new password or email address ends the link
    mail_failures = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return f"Password reset for {self.user}"


class SignInLink(CodedLink):
    """Lets its holder link an account to single sign-on, with no password."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    skips_provider = models.BooleanField(default=False)  # it can also sign in by itself

    def __str__(self) -> str:
        return f"Sign-in link for {self.user}"


class Identity(models.Model):
    """Who an account's person is at the identity provider. A mail address never decides that."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_identity_per_issuer"),
        ]

    def __str__(self) -> str:
        return f"Single sign-on of {self.user}"


class Try(models.Model):
    """One recent try at something that is throttled, such as signing in."""

    allowance = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"Try at {self.at}"


class Token(models.Model):
    """Lets a script act as its creator: in one project or, if it is personal, in all of theirs.

    Only a hash is kept.
    """

    class Rights(models.TextChoices):
        LIMITED = "limited", "Start runs and read reports"
        FULL = "full", "All that its creator may do"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, related_name="tokens")
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    rights = models.CharField(max_length=10, choices=Rights, default=Rights.LIMITED)
    digest = models.CharField(max_length=64, unique=True)
    last_four = models.CharField(max_length=4)
    password_state = models.CharField(max_length=64, blank=True)  # a new password ends a personal token
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    # The lowest limit leaves room for a gate that polls.
    per_minute = models.PositiveIntegerField(
        "Requests a minute", default=600, validators=[MinValueValidator(30), MaxValueValidator(100_000)]
    )
    minute = models.PositiveIntegerField(default=0)  # the minute that `requests` counts, since 1970
    requests = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.name or 'Token'} ending in {self.last_four}"

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Secret(models.Model):
    """A value that connections place with `{{secrets.NAME}}`, sealed once for each origin it may go to."""

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="secrets")
    name = models.CharField(max_length=60)
    sealed = models.JSONField(default=dict)  # by origin
    # Where this value has signed in before: pairs of a chatbot's origin and its token server's.
    sign_ins = models.JSONField(default=list)
    last_four = models.CharField(max_length=4, blank=True)
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_secret_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def origins(self) -> list[str]:
        return sorted(self.sealed)

    @property
    def placeholder(self) -> str:
        return "{{secrets." + self.name + "}}"
