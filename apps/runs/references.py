"""Makes a good reply one of its case's references, for later runs."""

from django.db.models import TextChoices

from apps.auditlog.log import Actor
from apps.runs.models import Attempt
from apps.testsets.case_changes import add_reference
from apps.testsets.models import Case
from apps.testsets.sets import BadSet


class ReferenceState(TextChoices):
    POSSIBLE = "possible"
    ALREADY = "already", "This reply is one of the question's references."
    GONE = "gone", "The question has been deleted from its test set, so it cannot get a reference."
    REWORDED = "reworded", "The question has been reworded since this run. Add the reference in its test set."


def reference_state(attempt: Attempt) -> ReferenceState | None:
    """Returns None if the attempt has no reply text, or its kind of set has no references."""
    takes_references = attempt.log_id is None and attempt.result.set.set_kind.has_references
    return _state(attempt, _live_case(attempt)) if takes_references and _reply_text(attempt) else None


def make_reference(actor: Actor, attempt: Attempt) -> None:
    """Raises `BadSet` with the reason if it cannot be done."""
    case = _live_case(attempt)
    state = _state(attempt, case)
    if case is None or state == ReferenceState.REWORDED:
        raise BadSet(state.label)
    add_reference(actor, case, _reply_text(attempt))


def _state(attempt: Attempt, case: Case | None) -> ReferenceState:
    if case is None:
        return ReferenceState.GONE
    if case.turns != attempt.case.turns:
        return ReferenceState.REWORDED
    return ReferenceState.ALREADY if _reply_text(attempt) in case.references else ReferenceState.POSSIBLE


def _live_case(attempt: Attempt) -> Case | None:
    return Case.objects.filter(pk=attempt.case.source_id, testset__project=attempt.run.project_id).first()


def _reply_text(attempt: Attempt) -> str:
    return "" if attempt.error else attempt.reply_text.strip()
