"""Stores the lines of a reviews file as decisions, in place of those of an earlier file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.auditlog.log import Actor, record
from apps.background.batches import each_row
from apps.judging.text.search import fold
from apps.projects.models import Project
from apps.runs.models import Decision
from apps.runs.plans import Plan
from apps.runs.remembered.conditions import Conditions, case_key, conditions_of, question_of
from apps.runs.remembered.decisions import as_earlier
from apps.runs.remembered.jsonl import CLOCK_ERROR, LIST_FIELDS, ReviewLine, decision_json
from apps.testsets.cases import TURN_SEPARATOR
from apps.testsets.models import TestSet

Place = tuple[str, Conditions]  # the question and conditions that a decision is stored under


@dataclass
class ImportedReviews:
    applied: int = 0  # these three count lines
    lapsed: int = 0
    without_question: int = 0
    removed: int = 0  # decisions of an earlier file


@transaction.atomic
def import_reviews(
    actor: Actor, project: Project, lines: list[ReviewLine], testsets: Sequence[TestSet | Plan]
) -> ImportedReviews:
    """For the questions of these sets, the lines replace those of any earlier file. Other decisions stay."""
    project.lock()
    cases: dict[str, list[Place]] = defaultdict(list)
    for testset in testsets:
        for case, checks in (testset if isinstance(testset, Plan) else Plan.of(testset)).cases:
            cases[question_key(question_of(case))].append((question_of(case), conditions_of(case, checks)))
    result = ImportedReviews()
    wanted = _as_decisions(project, lines, cases, result)
    unchanged, stale = set(), []
    for old in each_row(project.decisions.all()):
        identity = _identity(old)
        if identity in wanted and _is_unchanged(old, *wanted[identity]):
            unchanged.add(identity)
        elif old.from_file and (identity in wanted or question_key(old.question) in cases):
            stale.append(old.pk)
            result.removed += identity not in wanted
    Decision.objects.filter(pk__in=stale).delete()
    added = Decision.objects.bulk_create(new for key, (new, _) in wanted.items() if key not in unchanged)
    if added or stale:
        record(actor, "decisions.imported", project, project.pk, added=len(added), removed=len(stale))
    return result


def _as_decisions(
    project: Project, lines: list[ReviewLine], cases: dict[str, list[Place]], result: ImportedReviews
) -> dict[object, tuple[Decision, ReviewLine]]:
    """Of two lines on one reply, the one with the later time counts. A line with no time counts as new."""
    decisions: dict[object, tuple[Decision, ReviewLine]] = {}
    now = timezone.now()
    for number, line in enumerate(sorted(lines, key=lambda line: line.at or now + CLOCK_ERROR)):
        fields = line.fields | {"at": line.at or now + timedelta(microseconds=number), "from_file": True}
        for question, conditions in _places_for(line, cases.get(question_key(line.question), []), result):
            new = Decision(project=project, question=question, conditions=conditions, **fields)
            decisions[_identity(new)] = new, line
    return decisions


def _is_unchanged(old: Decision, new: Decision, line: ReviewLine) -> bool:
    """A line with no time keeps that of its first import, so that a later review can replace it."""
    ignored = {"at": None} if old.from_file and not line.at else {}
    return decision_json(old) | ignored == decision_json(new) | ignored


def _places_for(line: ReviewLine, cases: list[Place], result: ImportedReviews) -> list[Place]:
    """Returns the questions and conditions to store the line under, and counts it in `result`."""
    cases = [case for case in cases if case[0] == line.question] or cases
    empty: Conditions = {name: [] for name in LIST_FIELDS} | {"variables": {}}
    # A line with all its conditions is kept even if no case fits, so that the next export still has it.
    places = [
        (question, (empty if line.names_all_conditions else current) | line.conditions)
        for question, current in cases
    ] or [(line.question, empty | line.conditions)] * line.names_all_conditions
    current_keys = {case_key(*case) for case in cases}
    applying = [place for place in places if case_key(*place) in current_keys]
    result.applied += bool(applying)
    result.lapsed += bool(cases and not applying)
    result.without_question += not cases
    return applying or places


def question_key(question: str) -> str:
    return TURN_SEPARATOR.join(map(fold, question.split(TURN_SEPARATOR)))


def _identity(decision: Decision) -> tuple[object, ...]:
    key = case_key(decision.question, decision.conditions)
    return key, as_earlier(decision).reply_key, decision.kind, decision.subject
