"""The models of a run: its judge, and those that play the other side. A provider's limit holds over all."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from apps.background.tasks import Job
from apps.llm.choice import ModelChoice
from apps.llm.line import seconds_others_wait
from apps.llm.metering import MeteredModel, ProviderBusy, Purpose, open_model
from apps.llm.model import Completion, Message, Tool
from apps.llm.pacing import Backoff, Gate, WhenBusy
from apps.outbound.errors import CallFailed
from apps.runs.drivers.base import Interrupted
from apps.runs.engine.calls import timed
from apps.runs.engine.permit import Permit
from apps.runs.models import Run
from apps.testsets.kinds import SET_KINDS


class Role:
    """A model at work for one purpose."""

    def __init__(self, model: MeteredModel, purpose: Purpose, permit: Permit, gate: Gate) -> None:
        self.name = model.name
        self.model, self.purpose, self.permit, self._gate = model, purpose, permit, gate

    async def complete(
        self,
        messages: list[Message],
        *,
        system: str = "",
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        tools: Sequence[Tool] = (),
    ) -> Completion:
        async with self._gate:
            with timed(self.purpose.value):
                return await self.model.complete(
                    messages, system=system, schema=schema, max_tokens=max_tokens, tools=tools
                )

    async def aclose(self) -> None:
        await self.model.aclose()


class Player(Role):
    """A driver's model. It holds the provider for one call at a time, never while the chatbot thinks."""

    async def complete(self, messages: list[Message], **options: Any) -> Completion:
        try:
            async with self.permit:
                return await super().complete(messages, **options)
        except CallFailed as error:
            cause = f"The model for “{self.purpose.label}” could not be asked ({error.label})."
            raise Interrupted(f"{cause} {error.detail} {error.advice}".strip()) from error


class Cast:
    def __init__(self, run: Run, job: Job) -> None:
        self._run, self._job = run, job
        self._gates: dict[UUID, Gate] = {}
        self._backoffs: dict[UUID, Backoff] = {}
        self.permits: dict[UUID, Permit] = {}  # by provider
        self.roles: list[Role] = []
        self.players: dict[str, Role] = {}  # by kind of set
        self.busy: ProviderBusy | None = None
        self.limit_reached = ""

    def limits_of(self, model: MeteredModel, *, converses: bool = True) -> tuple[Permit, Gate]:
        """Call the model only inside both. A call's wait for them then counts into no latency."""
        provider = model.provider_id
        gate = self._gates.setdefault(provider, Gate(model.concurrency))
        in_worker = WhenBusy.WAIT_THEN_JOIN_LINE if converses else WhenBusy.JOIN_LINE
        backoff = self._backoffs.setdefault(provider, Backoff())
        model.share_limits(gate, backoff, in_worker if self._job.task else WhenBusy.WAIT)
        return self.permits.setdefault(provider, Permit(provider, self._job.holder)), gate

    def add(self, model: MeteredModel, purpose: Purpose) -> Role:
        permit, gate = self.limits_of(model, converses=purpose is not Purpose.JUDGING)
        self.roles.append((Role if purpose is Purpose.JUDGING else Player)(model, purpose, permit, gate))
        return self.roles[-1]

    def open_players(self) -> None:
        """Raises `CallFailed` if their provider is gone."""
        run = self._run
        for kind in set(run.sets.values_list("kind", flat=True)):
            if run.main_model and (purpose := SET_KINDS[kind].purpose):
                model = open_model(
                    ModelChoice.from_json(run.main_model),
                    purpose=purpose,
                    project_id=run.project_id,
                    user_id=run.started_by_id,
                    run_id=run.pk,
                    patient=self._job.task is not None,
                )
                self.players[kind] = self.add(model, purpose)

    @property
    def has_answered(self) -> bool:
        """Whether the provider that is busy now has answered in this slice."""
        return self.busy is not None and self._backoffs[self.busy.provider_id].has_answered

    def save_usage(self) -> None:
        """Also learns whether a provider has told other work to wait."""
        for provider, backoff in self._backoffs.items():
            backoff.hold_for_others(seconds_others_wait(provider, self._run.pk))
        for role in self.roles:
            role.model.save_usage()
