"""The page “Add to a test set”. Its address says which conversations: see `ChoiceOfConversations`."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.auditlog.log import Actor
from apps.chatlogs.models import ChatLog
from apps.chatlogs.regressions.saving import TYPICAL, ChosenConversations, failed_positions, save_drafts
from apps.chatlogs.topics.overview import latest_run
from apps.chatlogs.topics.views import get_ready_log
from apps.projects.access import requires
from apps.projects.models import Project, Role
from apps.testsets.kinds import DEFAULT_KIND
from apps.testsets.models import MAX_NAME
from apps.testsets.sets import BadSet

SHOWN = 10


class ChoiceOfConversations(forms.Form):
    """The failures, of one topic or of all. Or a topic's typical conversations. Or each `position`."""

    run = forms.UUIDField(required=False)  # by default the latest that has finished
    failures = forms.BooleanField(required=False)
    topic = forms.IntegerField(required=False, min_value=0, max_value=1000)


class TargetForm(forms.Form):
    testset: Any = forms.ModelChoiceField(None, required=False, label="Test set", empty_label="A new set")
    name = forms.CharField(required=False, max_length=MAX_NAME, label="Name, if the set is new")
    use_reply = forms.BooleanField(
        required=False,
        label="Make the chatbot's logged reply the reference answer",
        help_text="Only if you know that these replies are right. A conversation that failed never gets one.",
    )

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data, initial={"name": "From real conversations"})
        self.fields["testset"].queryset = project.testsets.filter(kind=DEFAULT_KIND)  # type: ignore[attr-defined]

    def clean(self) -> None:
        if not (self.errors or self.cleaned_data["testset"] or self.cleaned_data["name"]):
            self.add_error("name", "Choose a set, or give the new one a name.")


@requires(Role.EDITOR)
def add_to_set(request: HttpRequest, project: Project, log_id: UUID) -> HttpResponse:
    log = get_ready_log(project, log_id)
    chosen, form = _chosen(request, log), TargetForm(project, request.POST or None)
    if form.is_valid():
        given = form.cleaned_data
        try:
            saved = save_drafts(
                Actor.of(request), chosen, given["testset"] or given["name"], use_reply=given["use_reply"]
            )
        except BadSet as error:
            form.add_error("testset", str(error))
        else:
            (messages.success if saved.cases else messages.info)(request, " ".join(saved.lines()))
            return redirect(saved.testset or log)
    first = chosen.positions[: chosen.most or SHOWN]
    context = {
        "log": log,
        "form": form,
        "chosen": chosen,
        "shown": log.conversations.filter(position__in=first),
        "only_failures": "failures" in request.GET,
    }
    return render(request, "chatlogs/add_to_set.html", context)


def _chosen(request: HttpRequest, log: ChatLog) -> ChosenConversations:
    if not (form := ChoiceOfConversations(request.GET)).is_valid():
        raise Http404
    run_id, topic = form.cleaned_data["run"], form.cleaned_data["topic"]
    run = get_object_or_404(log.runs, pk=run_id) if run_id else latest_run(log)
    in_topic = log.questions.filter(topic=topic or 0).order_by("-typicality", "position")
    members = [] if topic is None else list(in_topic.values_list("position", flat=True))
    if form.cleaned_data["failures"]:
        failed = failed_positions(run) if run else []
        return ChosenConversations(log, run, failed if topic is None else sorted({*failed} & {*members}))
    if topic is not None:
        return ChosenConversations(log, run, members, most=TYPICAL)
    numbers = {int(text) for text in request.GET.getlist("position") if text.isdecimal() and len(text) < 10}
    return ChosenConversations(log, run, sorted(number for number in numbers if number < log.total))
