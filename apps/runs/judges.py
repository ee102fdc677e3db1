"""Which judge a run gets, and how a worker opens it."""

from django.contrib.auth.models import User

from apps.judging.judge import Judge, JudgeStatus
from apps.judging.registry import JUDGES, Caller, Stored, model_as_judge, named_judge
from apps.llm.built_in import offered_built_in_judges
from apps.llm.choice import choices_for, judge_kind
from apps.llm.metering import MeteredModel
from apps.projects.models import Project
from apps.runs.models import Run


def choose_judge(project: Project, kind: str | None = None) -> Stored:
    """As a run stores it. `kind` overrules the project's choice, and may raise `NoSuchJudge`."""
    return named_judge(kind, project) if kind else JUDGES[judge_kind(project)].store(project)


def open_judge(run: Run, status: JudgeStatus, *, patient: bool) -> tuple[Judge, MeteredModel | None]:
    """Raises `CallFailed` if its provider is gone."""
    return run.judge_kind.open(run.judge, Caller(run.project_id, run.started_by_id, run.pk, patient), status)


def judges_on_offer(user: User, project: Project) -> dict[str, Stored]:
    """Those that this user may regrade with. "project" is the project's judge of today."""
    return {
        "project": choose_judge(project),
        **{choice.value: model_as_judge(choice) for choice in choices_for(user, project)},
        **{judge.value: choose_judge(project, judge.value) for judge in offered_built_in_judges()},
    }
