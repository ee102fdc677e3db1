"""Older entries of the audit log hold only ids. This looks up the names of the things that still exist."""

from collections.abc import Iterable, Iterator
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.auditlog.models import Event
from apps.auditlog.wording import search_text_of
from apps.background.batches import batches
from apps.runs.models import Attempt, Grade, Run

_RUN_DETAILS = ("run", "origin")


def holding_ids(events: QuerySet[Event]) -> QuerySet[Event]:
    """An id has a hyphen, and a run's name has none."""
    has_id = Q(details__run__icontains="-") | Q(action="run.started", details__origin__icontains="-")
    return events.filter(has_id | Q(action="judge_check.graded", details__has_key="grade"))


def with_names(events: Iterable[Event]) -> Iterator[Event]:
    """Nothing is saved, so a question is no longer shown once its run is deleted."""
    for batch in batches(events):
        stored = Event.objects.filter(pk__in=[event.pk for event in batch])
        if ids := set(holding_ids(stored).values_list("pk", flat=True)):
            _add_names([event for event in batch if event.pk in ids])
        yield from batch


def _add_names(events: list[Event]) -> None:
    run_ids = {event.details[name] for event in events for name in _RUN_DETAILS if name in event.details}
    runs = Run.objects.only("number").in_bulk(run_ids)
    grades = Grade.objects.filter(pk__in=[e.details["grade"] for e in events if "grade" in e.details])
    attempt_of_grade = dict(grades.values_list("pk", "attempt"))
    attempt_ids = {event: _attempt_id(event, attempt_of_grade) for event in events}
    existing = Attempt.objects.filter(run__deleting=False).select_related("case", "result__connection")
    attempts = existing.defer(*Attempt.LARGE_FIELDS).in_bulk(set(filter(None, attempt_ids.values())))
    for event, attempt_id in attempt_ids.items():
        for name in _RUN_DETAILS:
            if name in event.details and (run := runs.get(UUID(event.details[name]))):
                event.details[name] = str(run)
        if attempt := attempts.get(attempt_id):
            event.details.pop("attempt", None)
            event.details = attempt.names() | event.details
        event.search_text = search_text_of(event)


def _attempt_id(event: Event, attempt_of_grade: dict[int, UUID]) -> UUID | None:
    if event.action.startswith(("attempt.", "answer.")):
        return UUID(event.subject_id)
    if "attempt" in event.details:
        return UUID(event.details["attempt"])
    return attempt_of_grade.get(event.details.get("grade"))
