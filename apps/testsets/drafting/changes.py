"""Requesting, stopping, resuming and approving drafts."""

from uuid import UUID

from django.db import transaction

from apps.auditlog.log import Actor, record
from apps.projects.models import Project
from apps.testsets.case_changes import confirm_cases, delete_cases
from apps.testsets.drafting.models import AutomaticApproval, Drafting
from apps.testsets.drafting.plan import plan_for
from apps.testsets.drafting.tasks import DRAFT


@transaction.atomic
def request_drafts(actor: Actor, drafting: Drafting, document_ids: list[UUID] | None = None) -> None:
    drafting.user = actor.user
    drafting.plan = [vars(item) for item in plan_for(drafting, document_ids or [])]
    drafting.save()
    record(actor, "drafting.requested", drafting, drafting.project_id, wanted=drafting.wanted)
    DRAFT.enqueue(drafting.pk)


@transaction.atomic
def stop(actor: Actor, drafting: Drafting) -> None:
    for row in Drafting.objects.select_for_update().filter(pk=drafting.pk, status=Drafting.Status.WORKING):
        row.halt(actor, f"{actor.name} stopped the drafting.")


@transaction.atomic
def resume(actor: Actor, drafting: Drafting) -> None:
    """Continues from where it stopped. The model's usage counts against the person who resumes it."""
    halted = Drafting.objects.filter(pk=drafting.pk, status=Drafting.Status.HALTED)
    if halted.update(status=Drafting.Status.WORKING, problem="", user=actor.user):
        record(actor, "drafting.resumed", drafting, drafting.project_id)
        DRAFT.enqueue(drafting.pk)


def decide(actor: Actor, drafting: Drafting, case_ids: list[str], *, approve: bool) -> int:
    """Approves or deletes the given drafts that are still waiting. Returns how many."""
    waiting = drafting.drafts.filter(case__confirmed=False).values_list("pk", flat=True)
    chosen = set(case_ids)
    ids = [case_id for case_id in waiting if str(case_id) in chosen]
    return (
        (confirm_cases if approve else delete_cases)(actor, drafting.testset, ids) if drafting.testset else 0
    )


@transaction.atomic
def set_automatic_approval(actor: Actor, project: Project, *, on: bool) -> None:
    if on:
        AutomaticApproval.objects.get_or_create(project=project)
    else:
        AutomaticApproval.objects.filter(project=project).delete()
    record(actor, "project.changed", project, project.pk, automatic_approval=on)
