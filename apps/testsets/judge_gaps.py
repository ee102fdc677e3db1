"""Finds the checks that lack a capable judge or a document, so that pages can warn before a run."""

from collections.abc import Iterable

from apps.judging.checks import KINDS, CheckKind, reads_documents
from apps.judging.registry import JUDGES
from apps.judging.types import Check
from apps.projects.formatting import counted
from apps.projects.models import Project
from apps.testsets.models import Document


def checks_beyond_judges(*judge_kinds: str) -> list[CheckKind]:
    """The kinds of check that need a model, and that none of these kinds of judge can read."""
    judges = [JUDGES[name] for name in judge_kinds]
    return [
        kind
        for kind in KINDS.values()
        if kind.needs_model and not any(judge.reads(kind.name) for judge in judges)
    ]


def missing_documents(project: Project, cases: Iterable[tuple[list[str], list[Check]]]) -> str:
    """Returns a warning if “Grounded” has no document to read. A case is given as (passages, checks)."""
    grounded = [own_passages for own_passages, checks in cases if reads_documents(checks)]
    if not grounded:
        return ""
    statuses = set(project.documents.values_list("status", flat=True))
    if Document.Status.READING in statuses:
        return "Some documents are still being read. “Grounded” cannot use them until they are ready."
    lacking = sum(not own_passages for own_passages in grounded)
    if Document.Status.READY in statuses or not lacking:
        return ""
    questions = counted(lacking, "question")
    return (
        f"There is no document for the check “Grounded” ({questions}). A reply is checked only if the "
        "chatbot sends its own passages with it. Otherwise the check is left out, and the run can pass "
        "without it."
    )
