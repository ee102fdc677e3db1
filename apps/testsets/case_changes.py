"""Changes to a set's cases. Pages, commands and the API all call these functions."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.db.models import Max

from apps.auditlog.log import Actor, record
from apps.projects.models import Project
from apps.testsets.cases import CaseData
from apps.testsets.kinds import DEFAULT_KIND
from apps.testsets.models import Case, TestSet
from apps.testsets.sets import BadSet, create_set, insert_cases, mark_changed, validate_cases

SAVED_CONVERSATIONS = "Saved conversations"
NAMED_IN_LOG = 20  # of the questions that change at once


@transaction.atomic
def add_cases(actor: Actor, testset: TestSet, cases: list[CaseData], *, confirmed: bool = True) -> list[Case]:
    _lock(testset)
    validate_cases(cases, held=testset.cases.count())
    last = testset.cases.aggregate(last=Max("position"))["last"] or 0
    added = insert_cases(testset, cases, after=last, confirmed=confirmed)
    if any(case.confirmed for case in added):
        mark_changed(testset)
    record(actor, "cases.added", testset, testset.project_id, cases=len(added))
    return added


@transaction.atomic
def update_case(actor: Actor, case: Case, data: CaseData, *, confirmed: bool | None = None) -> None:
    validate_cases([data])
    given = {**data.as_json(), "confirmed": case.confirmed if confirmed is None else confirmed}
    changes = {key: new for key, new in given.items() if new != getattr(case, key)}
    if changes:
        if case.confirmed or confirmed:
            mark_changed(case.testset)
        vars(case).update(changes)
        case.save(update_fields=list(changes))
        record(actor, "case.changed", case, case.testset.project_id, fields=list(changes))


@transaction.atomic
def add_reference(actor: Actor, case: Case, text: str) -> None:
    """Accept one more answer for the case."""
    if not (text := text.strip()):
        raise BadSet("An empty reply cannot be a reference answer.")
    _lock(case.testset)
    case.refresh_from_db()
    if text not in case.references:
        case.accepted = [*accepted_references(case), text]
        case.save(update_fields=["accepted"])
    update_case(actor, case, replace(case.data, references=list(dict.fromkeys([*case.references, text]))))


@transaction.atomic
def delete_cases(actor: Actor, testset: TestSet, case_ids: Iterable[UUID]) -> int:
    """Like `confirm_cases` and `tag_cases`, it ignores ids from other sets and returns how many changed."""
    cases = testset.cases.filter(pk__in=list(case_ids))
    count = _record_cases(actor, "cases.deleted", testset, list(cases))
    cases.delete()
    return count


@transaction.atomic
def confirm_cases(actor: Actor, testset: TestSet, case_ids: Iterable[UUID], *, confirmed: bool = True) -> int:
    cases = testset.cases.filter(pk__in=list(case_ids), confirmed=not confirmed)
    count = _record_cases(actor, "cases.confirmed" if confirmed else "cases.drafted", testset, list(cases))
    cases.update(confirmed=confirmed)
    return count


@transaction.atomic
def tag_cases(
    actor: Actor, testset: TestSet, case_ids: Iterable[UUID], tags: list[str], *, remove: bool = False
) -> int:
    _lock(testset)
    changed = []
    for case in testset.cases.filter(pk__in=list(case_ids)):
        kept = [tag for tag in case.tags if tag not in tags]
        new = kept if remove else list(dict.fromkeys([*case.tags, *tags]))
        if new != case.tags:
            case.tags = new
            changed.append(case)
    Case.objects.bulk_update(changed, ["tags"], batch_size=200)
    return _record_cases(actor, "cases.untagged" if remove else "cases.tagged", testset, changed, tags=tags)


def _record_cases(actor: Actor, action: str, testset: TestSet, cases: list[Case], **details: object) -> int:
    """Call it with the cases as they were before any change of `confirmed`."""
    if any(case.confirmed or action == "cases.confirmed" for case in cases):
        mark_changed(testset)
    if cases:
        named = [str(case) for case in cases[:NAMED_IN_LOG]]
        record(
            actor,
            action,
            testset,
            testset.project_id,
            cases=len(cases),
            questions=named,
            ids=[str(case.pk) for case in cases],
            **details,
        )
    return len(cases)


def _lock(testset: TestSet) -> None:
    """Makes other changes to the set's cases wait until this transaction ends."""
    if not TestSet.objects.select_for_update().filter(pk=testset.pk).only("pk").first():
        raise BadSet("This test set has been deleted.")


def accepted_references(case: Case) -> list[str]:
    return [text for text in case.references if text in case.accepted]


@transaction.atomic
def save_conversation(actor: Actor, project: Project, case: CaseData) -> TestSet:
    """Adds it to the project's set of saved conversations, unless that set already has it."""
    project.lock()  # otherwise two saves at once could each create the set
    testset = project.testsets.filter(name=SAVED_CONVERSATIONS, kind=DEFAULT_KIND).first()
    if testset is None:
        return create_set(actor, project, SAVED_CONVERSATIONS, [case])
    if all(saved.data != case for saved in testset.cases.all()):
        add_cases(actor, testset, [case])
    return testset
