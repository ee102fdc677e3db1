from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Q
from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.auditlog.log import Actor
from apps.judging.checks import KINDS, Needs
from apps.judging.registry import JUDGES
from apps.llm.choice import judge_kind, main_choice
from apps.projects.access import requires
from apps.projects.edits import has_conflict, merges_edits
from apps.projects.forms import errors_as_messages
from apps.projects.models import Project, Role
from apps.testsets.export import FORMATS, download
from apps.testsets.forms.settings import SettingsForm
from apps.testsets.judge_gaps import checks_beyond_judges
from apps.testsets.kinds import SET_KINDS, kinds_where
from apps.testsets.kinds.base import effective_checks
from apps.testsets.models import Case, TestSet
from apps.testsets.sets import BadSet, criteria_of, delete_set, update_set
from apps.testsets.spreadsheets import CellTooLong


@requires(Role.VIEWER)
def list_sets(request: HttpRequest, project: Project) -> HttpResponse:
    sets = project.testsets.select_related("dataset").annotate(
        size=Count("cases"), drafts=Count("cases", filter=Q(cases__confirmed=False))
    )
    return render(
        request,
        "testsets/list.html",
        {"sets": sets.order_by(Lower("folder"), "folder", "created_at", "name")},
    )


@requires(Role.EDITOR)
def new_test(request: HttpRequest, project: Project) -> HttpResponse:
    kinds = sorted((kind for kind in SET_KINDS.values() if kind.is_test), key=lambda kind: kind.group)
    context = {"kinds": kinds, "has_model": main_choice(project) is not None}
    return render(request, "testsets/new_test.html", context)


@requires(Role.VIEWER)
@merges_edits
def set_settings(request: HttpRequest, project: Project, set_id: UUID) -> HttpResponse:
    testset = get_object_or_404(project.testsets, pk=set_id)
    if testset.set_kind.settings_route != "testset-settings":
        return redirect(testset.set_kind.settings_route, project.pk, testset.pk)
    form = SettingsForm(request.POST or None, testset)
    if form.is_valid() and not has_conflict(request):
        return save_and_redirect(request, form)
    context = {"form": form, **grading_context(testset, list(testset.cases.all()))}
    return render(request, "testsets/settings.html", context)


@requires(Role.EDITOR)
@require_POST
def confirm_set(request: HttpRequest, project: Project, set_id: UUID) -> HttpResponse:
    testset = get_object_or_404(project.testsets, pk=set_id)
    update_set(Actor.of(request), testset, confirmed=True)
    return redirect(testset)


@requires(Role.EDITOR)
@require_POST
def remove_set(request: HttpRequest, project: Project, set_id: UUID) -> HttpResponse:
    testset = get_object_or_404(project.testsets, pk=set_id)
    with errors_as_messages(request, BadSet):
        delete_set(Actor.of(request), testset)
        messages.success(request, f"“{testset}” was deleted. Its reports stay.")
        return redirect("testsets", project.pk)
    return redirect(testset)


@requires(Role.VIEWER)
def export_set(request: HttpRequest, project: Project, set_id: UUID) -> HttpResponse:
    testset = get_object_or_404(project.testsets, pk=set_id)
    extension = request.GET.get("format", "csv")
    if extension not in FORMATS:
        raise Http404
    with errors_as_messages(request, CellTooLong):
        return download(testset, extension)
    return redirect(testset)


def get_set_shown_at(route: str, project: Project, set_id: UUID) -> TestSet:
    """Raises `Http404` for a set whose kind has other pages."""
    kinds = kinds_where(lambda kind: kind.show_route == route)
    return get_object_or_404(project.testsets, pk=set_id, kind__in=kinds)


def save_and_redirect(request: HttpRequest, form: SettingsForm) -> HttpResponse:
    testset = form.save(Actor.of(request))
    messages.success(request, "The settings were saved. They apply from the next run.")
    return redirect(testset)


def grading_context(testset: TestSet, cases: list[Case]) -> dict[str, Any]:
    """What the set is graded on, and which of its checks lack a model or a system prompt."""
    project, own = testset.project, testset.own_checks
    checks = [
        *own,
        *(check for case in cases if case.confirmed for check in effective_checks(own, case.data)),
    ]
    names = {check.kind for check in checks}
    kinds = [kind for name, kind in KINDS.items() if name in names]
    judge = judge_kind(project)
    beyond_judge = checks_beyond_judges(judge)
    return {
        "testset": testset,
        "kinds": kinds,
        "criteria": criteria_of(testset, checks),
        "has_model": JUDGES[judge].calls_provider,
        "beyond_judge": beyond_judge,
        "lack_model": [kind.label for kind in beyond_judge if kind in kinds],
        "lack_prompt": [kind.label for kind in kinds if kind.needs is Needs.SYSTEM_PROMPT],
        "without_prompt": list(filter(testset.set_kind.suits, project.connections.filter(system_prompt=""))),
    }
