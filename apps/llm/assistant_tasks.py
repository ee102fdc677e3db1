"""Assistant tasks. A page watches a row while a worker calls the project's model, one step at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID, uuid4

from django.contrib.auth.models import User
from django.db import models

from apps.auditlog.log import Actor, record
from apps.auditlog.models import Via
from apps.background.models import Queue, Task
from apps.background.tasks import Again, Job, TaskKind, Withdrawn
from apps.llm.assistant_calls import ModelUnavailable, call_in_turn
from apps.llm.choice import ModelChoice, main_choice
from apps.llm.json_prompts import JsonPrompt, UnusableAnswer, ask_for_json
from apps.llm.models import Purpose
from apps.llm.waiting_line import LinePosition, leave_line, place_in_line
from apps.projects.models import Project

NO_PROVIDER = "This project has no model provider. Add one under AI settings."
BROKE_OFF = "It failed several times inside Auditor. The worker's log says why."


class AssistantWork(models.Model):
    class Status(models.TextChoices):
        WORKING = "working"
        DONE = "done"
        HALTED = "halted"

    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")  # whose allowance it uses
    status = models.CharField(max_length=10, choices=Status, default=Status.WORKING)
    problem = models.TextField(blank=True)  # why it halted
    written_by = models.TextField(blank=True)  # the model's name
    # Every write increments it, so a worker can tell that the work was stopped while it asked.
    version = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["created_at"]

    @property
    def is_working(self) -> bool:
        return self.status == self.Status.WORKING

    @property
    def place(self) -> LinePosition | None:
        return place_in_line(self.pk)

    @property
    def author(self) -> Actor:
        return Actor(Via.SYSTEM, self.user, by_ai=True)

    def halt(self, actor: Actor, problem: str) -> None:
        """Call it in a transaction that has locked the row."""
        self.status, self.problem, self.version = self.Status.HALTED, problem, self.version + 1
        self.save(update_fields=["status", "problem", "version"])
        leave_line(self.pk)
        Task.objects.filter(subject=self.pk).delete()
        record(actor, f"{self._meta.model_name}.halted", self, self.project_id, reason=problem)


@dataclass(frozen=True)
class AssistantStep:
    """One step of the work. Call `ask` once at most, or waiting in line would repeat a paid call."""

    job: Job
    work: AssistantWork
    choice: ModelChoice

    def ask(self, purpose: Purpose, prompt: JsonPrompt, run_id: UUID | None = None) -> dict[str, Any]:
        answer = call_in_turn(
            self.job,
            self.choice,
            lambda model: ask_for_json(model, prompt),
            purpose=purpose,
            project_id=self.work.project_id,
            user_id=self.work.user_id,
            run_id=run_id,
        )
        self.work.written_by = self.choice.model
        return answer

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Make every write in here. The work's row is saved with them."""
        with _write_if_unchanged(self.job, self.work):
            yield
            self.work.version += 1
            self.work.save()


W = TypeVar("W", bound=AssistantWork)


def assistant_task(kind: type[W], queue: Queue, do_step: Callable[[AssistantStep, W], None]) -> TaskKind:
    """`do_step` is called until it saves the work as done."""
    working = kind._default_manager.filter(status=AssistantWork.Status.WORKING)

    def work_on(job: Job) -> Again | None:
        work = working.filter(pk=job.subject).first()
        return _run_step(job, work, do_step) if work else None

    def give_up(work_id: UUID) -> None:
        for work in working.select_for_update().filter(pk=work_id):
            work.halt(work.author, BROKE_OFF)

    return TaskKind(kind._meta.label_lower, queue, work_on, give_up)


def _run_step(job: Job, work: W, do_step: Callable[[AssistantStep, W], None]) -> Again | None:
    problem = NO_PROVIDER
    if choice := main_choice(work.project):
        try:
            do_step(AssistantStep(job, work, choice), work)
            return Again() if work.is_working else None
        except ModelUnavailable as halt:
            problem = str(halt)
        except UnusableAnswer as error:
            problem = f"{error} Try again, or choose another model under Settings, Models."
    with _write_if_unchanged(job, work):
        work.halt(work.author, problem)
    return None


@contextmanager
def _write_if_unchanged(job: Job, work: AssistantWork) -> Iterator[None]:
    with job.holder.writing():
        if not type(work)._default_manager.select_for_update().filter(pk=work.pk, version=work.version):
            raise Withdrawn
        yield
