from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.auditlog.log import Actor
from apps.llm.choice import main_choice
from apps.projects.access import requires
from apps.projects.edits import merges_edits
from apps.projects.formatting import counted
from apps.projects.models import Project, Role
from apps.projects.once import once
from apps.testsets.cases import MAX_CASES
from apps.testsets.drafting import changes
from apps.testsets.drafting.models import AutomaticApproval, Drafting
from apps.testsets.drafting.prompts import LONGEST_MATERIAL
from apps.testsets.drafting.starters import language_of
from apps.testsets.kinds import kinds_where
from apps.testsets.models import Document

MOST_DRAFTS = 50


class DraftingForm(forms.Form):
    description = forms.CharField(
        label="What should the questions be about?",
        max_length=LONGEST_MATERIAL,
        widget=forms.Textarea({"rows": 5, "dir": "auto", "autofocus": True}),
        help_text="Say who asks, and about what. Where you state a fact, such as “Returns are free for 30 "
        "days”, a question about it gets a reference answer.",
    )
    wanted = forms.IntegerField(label="How many", min_value=1, max_value=MOST_DRAFTS, initial=10)

    def __init__(self, data: Any, project: Project, *, from_documents: bool, testset: str = "") -> None:
        super().__init__(data)
        self.project = project
        if from_documents:
            ready = project.documents.filter(status=Document.Status.READY)
            del self.fields["description"]
            self.fields["documents"] = forms.ModelMultipleChoiceField(
                ready,
                initial=ready,
                widget=forms.CheckboxSelectMultiple,
                error_messages={"required": "Tick at least one document."},
            )
        if sets := project.testsets.filter(kind__in=kinds_where(lambda kind: kind.takes_drafts)):
            self.fields["testset"] = forms.ModelChoiceField(
                sets, required=False, initial=testset, label="Add them to", empty_label="A new set"
            )

    def clean(self) -> None:
        testset, wanted = self.cleaned_data.get("testset"), self.cleaned_data.get("wanted", 0)
        if testset and (room := MAX_CASES - testset.cases.count()) < wanted:
            self.add_error("testset", f"That set has room for {room} more. Ask for fewer, or use a new set.")

    def drafting(self, language: str) -> Drafting:
        given = self.cleaned_data
        return Drafting(
            project=self.project,
            source=Drafting.Source.DOCUMENTS if "documents" in given else Drafting.Source.DESCRIPTION,
            description=given.get("description", ""),
            wanted=given["wanted"],
            testset=given.get("testset"),
            language=language,
        )


@requires(Role.EDITOR)
@once
def new_drafting(request: HttpRequest, project: Project) -> HttpResponse:
    has_documents = project.documents.filter(status=Document.Status.READY).exists()
    from_documents = request.GET.get("from", "documents" if has_documents else "") == "documents"
    form = DraftingForm(
        request.POST or None, project, from_documents=from_documents, testset=request.GET.get("set", "")
    )
    choice = main_choice(project)
    if choice and form.is_valid():
        drafting = form.drafting(language_of(request))
        documents = [document.pk for document in form.cleaned_data.get("documents", [])]
        changes.request_drafts(Actor.of(request), drafting, documents)
        return redirect(drafting)
    context = {
        "form": form,
        "choice": choice,
        "from_documents": from_documents,
        "has_documents": has_documents,
        "is_automatic": AutomaticApproval.objects.filter(project=project).exists(),
    }
    return render(request, "drafting/new.html", context)


@requires(Role.VIEWER)
def show_drafting(request: HttpRequest, project: Project, drafting_id: UUID) -> HttpResponse:
    drafting = get_object_or_404(Drafting, project=project, pk=drafting_id)
    if request.method == "POST":
        _act(request, drafting)
        return redirect(drafting)
    drafts = list(drafting.drafts.select_related("case"))
    waiting = sum(not draft.case.confirmed for draft in drafts)
    context = {"drafting": drafting, "drafts": drafts, "waiting": waiting, "approved": len(drafts) - waiting}
    return render(request, "drafting/show.html", context)


def _act(request: HttpRequest, drafting: Drafting) -> None:
    actor, action = Actor.of(request), request.POST.get("action")
    if action == "stop":
        changes.stop(actor, drafting)
    elif action == "resume":
        changes.resume(actor, drafting)
    elif action in ("approve", "drop"):
        approve = action == "approve"
        if count := changes.decide(actor, drafting, request.POST.getlist("draft"), approve=approve):
            messages.success(request, f"{'Approved' if approve else 'Dropped'} {counted(count, 'draft')}.")
        else:
            messages.error(request, "Tick one or more drafts first.")


@requires(Role.VIEWER)
def notice(request: HttpRequest, project: Project) -> HttpResponse:
    return render(request, "drafting/_refresh.html")


@requires(Role.VIEWER)
@merges_edits
def drafting_settings(request: HttpRequest, project: Project) -> HttpResponse:
    if request.method == "POST":
        changes.set_automatic_approval(Actor.of(request), project, on="automatic" in request.POST)
        messages.success(request, "Saved. It applies to questions that are drafted from now on.")
        return redirect("drafting-settings", project.pk)
    is_automatic = AutomaticApproval.objects.filter(project=project).exists()
    context = {"is_automatic": is_automatic, "choice": main_choice(project)}
    return render(request, "drafting/settings.html", context)
