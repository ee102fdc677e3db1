"""Whether the documents have changed between two results, or since one."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q

from apps.auditlog.models import Event
from apps.judging.checks import GIVEN_DOCUMENTS
from apps.judging.checks.meaning import Grounded
from apps.runs.models import Grade, Result, Run
from apps.testsets.models import Document

# A run has no copy of the project's documents, but the audit log says when they changed.
_CHANGES = Q(action="document.deleted") | Q(action="document.read", details__status=Document.Status.READY)


def documents_changed(earlier: Result, result: Result) -> bool:
    """False also if no check of `result` reads documents, or if nothing is known of the earlier ones."""
    if earlier.run.copied_from or result.run.copied_from or not _differ(earlier.run, result.run):
        return False
    return Grade.objects.filter(attempt__result=result, kind__in=GIVEN_DOCUMENTS).exists()


def with_older_documents(results: Sequence[Result]) -> set[int]:
    """The ids of those that have the check “Grounded”, and whose project's documents have changed since."""
    changes = Event.objects.filter(
        _CHANGES, project_id=OuterRef("run__project_id"), at__gt=OuterRef("run__ended_at")
    )
    ids = [result.pk for result in results]
    older = Result.objects.filter(Exists(changes), pk__in=ids, run__documents=None)
    return {
        pk
        for pk, rows, left_out in older.values_list("pk", "analysis__by_check", "left_out")
        if Grounded.name in [row["name"] for row in rows or []] + [entry["check"] for entry in left_out]
    }


def _differ(one: Run, other: Run) -> bool:
    own, others = (sorted(run.documents.values_list("passages", flat=True)) for run in (one, other))
    if own or others or one.suite or other.suite:  # a command or a suite file gave the documents
        return own != others
    # A retry keeps most of its origin's grades, so that run's documents count too.
    retried = [run.origin for run in (one, other) if run.origin and run.rerun == Run.Rerun.RETRY]
    ends = [run.ended_at or run.created_at for run in (one, other, *retried)]
    between = Event.objects.filter(project_id=one.project_id, at__range=(min(ends), max(ends)))
    return between.filter(_CHANGES).exists()
