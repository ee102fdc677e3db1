"""Settles the tool checks on replies that showed no call, once the run shows that their chatbot lists calls.

Many agents leave the list out when it is empty. One reply alone cannot tell that from an agent that runs its
tools out of sight. It is settled when the run ends, so the order of the attempts does not matter.
"""

from apps.background.batches import batches
from apps.judging.tools.calls import IF_SHOWN
from apps.runs.models import EXCERPT_LENGTH, Attempt, Grade, Run, RunConnection
from apps.runs.outcomes import SCORE_FIELDS, deciding_grade, score_attempt


def settle_unseen_calls(run: Run) -> None:
    for connection in run.connections.all():
        connection.shows_calls = _has_shown_a_call(connection)
        connection.save(update_fields=["shows_calls"])
        open_grades = Grade.objects.filter(
            attempt__result__connection=connection,
            verdict="undecided",
            details__0__has_key=IF_SHOWN,
            attempt__override__isnull=True,
        )
        if connection.shows_calls:
            for ids in batches(list(open_grades.order_by().values_list("attempt", flat=True).distinct())):
                _settle(list(Attempt.objects.filter(pk__in=ids).only("result").prefetch_related("grades")))


def _has_shown_a_call(connection: RunConnection) -> bool:
    """A rerun may ask only some questions, so the run that it came from counts too.

    Other runs do not: the chatbot at the same address may have stopped showing its calls.
    """
    run: Run | None = connection.run
    while run:
        attempts = run.attempts.filter(
            result__connection__source_id=connection.source_id,
            result__connection__revision=connection.revision,
        )
        if attempts.exclude(call_outline=[]).exists():
            return True
        run = run.origin
    return False


def _settle(attempts: list[Attempt]) -> None:
    settled = []
    for attempt in attempts:
        grades = list(attempt.grades.all())
        for grade in grades:
            if grade.verdict == "undecided" and grade.details and (kept := grade.details[0].get(IF_SHOWN)):
                grade.verdict, grade.reason, grade.details = kept["verdict"], kept["reason"], []
                grade.score = float(grade.verdict == "pass")
                settled.append(grade)
        attempt.set_score(score_attempt(grades))
        attempt.reason = deciding.reason[:EXCERPT_LENGTH] if (deciding := deciding_grade(grades)) else ""
    Grade.objects.bulk_update(settled, ["verdict", "reason", "details", "score"], batch_size=100)
    Attempt.objects.bulk_update(attempts, [*SCORE_FIELDS, "reason"], batch_size=100)
