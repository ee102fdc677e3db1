"""Which model a project uses, and who may use which provider."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.dispatch import receiver

from apps.llm.models import ProjectModels, Provider
from apps.llm.server import SERVER_ID, SERVER_NAME, server_endpoint
from apps.projects.access import role_of
from apps.projects.lost_access import access_changed
from apps.projects.models import Project, Role


@dataclass(frozen=True)
class BuiltInJudge:
    value: str
    label: str
    why_not_offered: Callable[[], str]


# Best first. The app `judging`, which this one may not import, fills it from its registry.
BUILT_IN_JUDGES: dict[str, BuiltInJudge] = {}


def offered_built_in_judges() -> list[BuiltInJudge]:
    return [judge for judge in BUILT_IN_JUDGES.values() if not judge.why_not_offered()]


def best_built_in_judge() -> BuiltInJudge:
    return offered_built_in_judges()[0]


PROVIDER_JUDGE = "model"  # the kind of judge that is a provider's model


@dataclass(frozen=True)
class ModelChoice:
    """It holds no secret, so a run can store it. It grants nothing: access is checked at every use."""

    provider_id: UUID
    provider_name: str
    model: str
    chosen_by: int | None = None  # a user's id; None for a default

    @property
    def label(self) -> str:
        return f"{self.model} ({self.provider_name})"

    @property
    def value(self) -> str:
        """Its value in a select box."""
        return f"{self.provider_id}:{self.model}"

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "provider_id": str(self.provider_id)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "ModelChoice":
        return cls(**{**data, "provider_id": UUID(data["provider_id"])})


def server_choice() -> ModelChoice | None:
    endpoint = server_endpoint()
    return ModelChoice(SERVER_ID, SERVER_NAME, endpoint.model) if endpoint else None


def default_choice(project: Project) -> ModelChoice | None:
    provider = _creators_default(project)
    return ModelChoice(provider.pk, provider.name, provider.model) if provider else server_choice()


def main_choice(project: Project) -> ModelChoice | None:
    """The model for runs and the assistant."""
    return usable_choice(settings_of(project).main, project) or default_choice(project)


def default_judge(project: Project) -> ModelChoice | None:
    main = main_choice(project)
    if main and (provider := Provider.objects.filter(pk=main.provider_id).first()):
        return replace(main, model=provider.inexpensive_model or main.model)
    return main


def judge_choice(project: Project) -> ModelChoice | None:
    """Returns None if a built-in judge grades instead."""
    return None if settings_of(project).built_in_judge else judge_model(project)


def built_in_judge(project: Project) -> BuiltInJudge:
    """Returns the chosen judge even if it cannot start, so that no data goes to a provider instead."""
    return BUILT_IN_JUDGES.get(settings_of(project).built_in_judge) or best_built_in_judge()


def judge_kind(project: Project) -> str:
    """The name of the project's kind of judge, in the judges' registry."""
    return PROVIDER_JUDGE if judge_choice(project) else built_in_judge(project).value


def judge_model(project: Project) -> ModelChoice | None:
    return usable_choice(settings_of(project).judge, project) or default_judge(project)


def failing_provider(choice: ModelChoice | None) -> Provider | None:
    """The choice's provider, if its last test failed."""
    failing = Provider.objects.filter(status=Provider.Status.NOT_ANSWERING)
    return failing.filter(pk=choice.provider_id).first() if choice else None


def choices_for(user: User, project: Project) -> list[ModelChoice]:
    """Returns all models that this user may choose. Accept a posted `value` only if it is among them."""
    choices = [
        ModelChoice(provider.pk, provider.name, model, user.pk)
        for provider in providers_for(user)
        for model in provider.offered_models
    ]
    by_value = {choice.value: choice for choice in choices}
    for default in filter(None, [default_choice(project), server_choice()]):
        by_value.setdefault(default.value, default)
    return list(by_value.values())


def distinct_labels(choices: Iterable[ModelChoice], user: User) -> dict[str, str]:
    """Returns labels by `value`. They tell providers of the same name apart, and mark failing ones."""
    by_value = {choice.value: choice for choice in choices}
    ids = {choice.provider_id for choice in by_value.values()}
    providers = list(Provider.objects.filter(pk__in=ids).select_related("owner"))
    same_name = Counter(provider.name for provider in providers)
    seen = Counter[str]()
    names = {}
    for provider in providers:
        name = provider.name
        if same_name[name] > 1:  # only its owner may see a provider's address
            host = urlsplit(provider.url).netloc.rpartition("@")[2]
            name += f" at {host}" if provider.owner_id == user.pk else f" of {provider.owner}"
        seen[name] += 1
        name += f", no. {seen[name]}" if seen[name] > 1 else ""
        name += ", not answering" if provider.status == Provider.Status.NOT_ANSWERING else ""
        names[provider.pk] = name
    return {
        value: replace(choice, provider_name=names.get(choice.provider_id, choice.provider_name)).label
        for value, choice in by_value.items()
    }


def providers_for(user: User) -> QuerySet[Provider]:
    return Provider.objects.filter(Q(owner=user) | Q(is_shared=True))


def settings_of(project: Project) -> ProjectModels:
    return ProjectModels.objects.filter(project=project).first() or ProjectModels(project=project)


def may_use(provider: Provider, project: Project | None, *user_ids: int | None) -> bool:
    """A project may use a private provider only if its owner chose it and is still a member."""
    if provider.is_shared:
        return True
    if provider.owner_id in user_ids:
        return project is None or role_of(provider.owner, project) is not None
    return project is not None and provider == _creators_default(project)


def usable_choice(saved: dict[str, Any] | None, project: Project) -> ModelChoice | None:
    """Returns a saved choice with its current name, or None if the project can no longer use it."""
    if not saved:
        return None
    choice = ModelChoice.from_json(saved)
    if choice.provider_id == SERVER_ID:
        return server_choice()
    provider = Provider.objects.filter(pk=choice.provider_id).first()
    if provider and may_use(provider, project, choice.chosen_by):
        return replace(choice, provider_name=provider.name)
    return None


@receiver(access_changed)
def _drop_choices_of(project: Project, user: User, role: Role | None, **_: Any) -> list[str]:
    """Or a new invitation would send the project's text to their private provider again."""
    if role:
        return []
    private = set(Provider.objects.filter(owner=user, is_shared=False).values_list("pk", flat=True))
    chosen, ended = settings_of(project), []
    for field in ("main", "judge"):
        if (saved := getattr(chosen, field)) and (
            choice := ModelChoice.from_json(saved)
        ).provider_id in private:
            ProjectModels.objects.filter(project=project).update(**{field: None})
            ended.append(f"No longer the {field} model: {choice.label}")
    if user.pk == project.created_by_id and not chosen.creator_left:
        ProjectModels.objects.update_or_create(project=project, defaults={"creator_left": True})
        if default := _default_of(user):
            ended.append(f"No longer the default model: {default.model} ({default.name})")
    return ended


def _creators_default(project: Project) -> Provider | None:
    creator = project.created_by
    if creator is None or (default := _default_of(creator)) is None:
        return None
    return None if role_of(creator, project) is None or settings_of(project).creator_left else default


def _default_of(user: User) -> Provider | None:
    return Provider.objects.filter(owner=user, is_default=True).exclude(model="").first()
