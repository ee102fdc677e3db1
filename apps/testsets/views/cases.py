from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from apps.auditlog.log import Actor
from apps.llm.choice import judge_kind
from apps.outbound.masking import strip_nul
from apps.projects.access import requires
from apps.projects.edits import has_conflict, merges_edits
from apps.projects.formatting import counted
from apps.projects.forms import errors_as_messages
from apps.projects.models import Project, Role
from apps.projects.once import go_to, once
from apps.testsets import case_changes, sets
from apps.testsets.case_list import CaseRow, filter_rows, number_cases, tag_counts
from apps.testsets.export import FORMATS
from apps.testsets.forms.cases import QuestionForm
from apps.testsets.importers import cells
from apps.testsets.judge_gaps import checks_beyond_judges
from apps.testsets.models import Case, TestSet
from apps.testsets.skill_examples import new_skill_examples
from apps.testsets.views.sets import get_set_shown_at, grading_context

PAGE_SIZE = 100


@requires(Role.VIEWER)
def show_set(request: HttpRequest, project: Project, set_id: UUID) -> HttpResponse:
    testset = get_object_or_404(project.testsets, pk=set_id)
    if testset.set_kind.show_route != "testset":
        return redirect(testset)
    cases = list(testset.cases.all())
    rows, tags, chosen_tag = number_cases(cases), tag_counts(cases), request.GET.get("tag")
    # The filter must show the chosen tag even after an edit has taken it off its last case.
    unused_tag = [(chosen_tag, 0)] if chosen_tag and chosen_tag not in dict(tags) else []
    context = {
        **grading_context(testset, cases),
        "size": len(cases),
        "drafts": sum(not case.confirmed for case in cases),
        "duplicates": sum(bool(row.repeats) for row in rows),
        "tags": tags,
        "tag_filter": [*tags, *unused_tag],
        "skill_examples": new_skill_examples(testset) if testset.set_kind.takes_skill_examples else [],
        "formats": FORMATS,
        "page": Paginator(_filtered(request, rows), PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "testsets/set.html", context)


@requires(Role.VIEWER)
def show_case(request: HttpRequest, project: Project, set_id: UUID, case_id: UUID) -> HttpResponse:
    testset = get_object_or_404(project.testsets, pk=set_id)
    return _render_row(request, testset, get_object_or_404(testset.cases, pk=case_id))


@requires(Role.VIEWER)
@merges_edits
def edit_case(request: HttpRequest, project: Project, set_id: UUID, case_id: UUID) -> HttpResponse:
    testset = get_set_shown_at("testset", project, set_id)
    case = get_object_or_404(testset.cases, pk=case_id)
    form = QuestionForm(request.POST or None, case)
    if form.is_valid() and not has_conflict(request):
        case_changes.update_case(
            Actor.of(request), case, form.case_data, confirmed=form.cleaned_data["confirmed"]
        )
        return trigger_client_event(_render_row(request, testset, case), "case-saved", after="settle")
    return _render_editor(request, testset, form, case)


@requires(Role.EDITOR)
@once
def new_case(request: HttpRequest, project: Project, set_id: UUID) -> HttpResponse:
    testset = get_object_or_404(project.testsets, pk=set_id)
    form = QuestionForm(request.POST or None)
    if form.is_valid():
        try:
            confirmed = form.cleaned_data["confirmed"]
            [case] = case_changes.add_cases(Actor.of(request), testset, [form.case_data], confirmed=confirmed)
        except sets.BadSet as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Added “{str(case)[:80]}” at the end of the set.")
            url = f"{testset.get_absolute_url()}?page={_page_of(testset, case)}"
            return go_to(request, url)
    return _render_editor(request, testset, form, None)


@requires(Role.EDITOR)
@require_POST
def change_many(request: HttpRequest, project: Project, set_id: UUID) -> HttpResponse:
    """Acts on the ticked rows, or on all that match the filters in the address."""
    testset = get_object_or_404(project.testsets, pk=set_id)
    rows, ticked = number_cases(list(testset.cases.all())), set(request.POST.getlist("case"))
    if request.POST.get("every"):
        ids = [row.case.pk for row in _filtered(request, rows)]
    else:
        ids = [row.case.pk for row in rows if str(row.case.pk) in ticked]
    with errors_as_messages(request, sets.BadSet):
        done, count = _apply_action(request, testset, ids)
        messages.success(request, f"{done} {counted(count, 'question')}.")
    return redirect(f"{testset.get_absolute_url()}?{request.GET.urlencode()}".rstrip("?"))


def _apply_action(request: HttpRequest, testset: TestSet, ids: list[UUID]) -> tuple[str, int]:
    actor, tags = Actor.of(request), cells.tags(strip_nul(request.POST.get("tags", "")))
    match request.POST.get("action"):
        case _ if not ids:
            raise sets.BadSet("Tick the questions first.")
        case "tag" | "untag" if not tags:
            raise sets.BadSet("Type the tag first.")
        case "tag":
            return "Tagged", case_changes.tag_cases(actor, testset, ids, tags)
        case "untag":
            return "Took the tag off", case_changes.tag_cases(actor, testset, ids, tags, remove=True)
        case "confirm":
            return "Confirmed", case_changes.confirm_cases(actor, testset, ids)
        case "draft":
            return "Made drafts of", case_changes.confirm_cases(actor, testset, ids, confirmed=False)
        case "delete":
            return "Deleted", case_changes.delete_cases(actor, testset, ids)
    raise sets.BadSet("Choose what to do with the questions.")


def _filtered(request: HttpRequest, rows: list[CaseRow]) -> list[CaseRow]:
    query = request.GET
    return filter_rows(rows, search=query.get("q", ""), tag=query.get("tag", ""), show=query.get("show", ""))


def _is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def _page_of(testset: TestSet, case: Case) -> int:
    return testset.cases.filter(position__lt=case.position).count() // PAGE_SIZE + 1


def _render_row(request: HttpRequest, testset: TestSet, case: Case) -> HttpResponse:
    if not _is_htmx(request):
        return redirect(f"{testset.get_absolute_url()}?page={_page_of(testset, case)}#case-{case.pk}")
    row = number_cases([*testset.cases.filter(position__lt=case.position), case])[-1]
    return render(request, "testsets/_case.html", {"testset": testset, "row": row, "has_focus": True})


def _render_editor(
    request: HttpRequest, testset: TestSet, form: QuestionForm, case: Case | None
) -> HttpResponse:
    context: dict[str, Any] = {
        "testset": testset,
        "form": form,
        "case": case,
        "in_place": _is_htmx(request),
        "beyond_judge": checks_beyond_judges(judge_kind(testset.project)),
    }
    return render(request, f"testsets/{'_editor' if _is_htmx(request) else 'case'}.html", context)
