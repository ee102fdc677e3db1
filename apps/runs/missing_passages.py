"""Scores the replies that came without passages, once the run shows that their connection does send some.

Many chatbots leave their list of sources out when it is empty. One reply alone cannot tell that from a
chatbot that never sends passages.
"""

from apps.background.batches import each_row
from apps.judging.checks.scored import NO_PASSAGES, NOTHING_RETRIEVED, ZERO_WITHOUT_PASSAGES
from apps.runs.models import Attempt, Grade, Result, Run
from apps.runs.outcomes import SCORE_FIELDS, score_attempt
from apps.testsets.kinds import kinds_where


def score_missing_passages(run: Run) -> None:
    for result in run.results.filter(set__kind__in=kinds_where(lambda kind: kind.scored)):
        open_grades = Grade.objects.filter(
            attempt__result=result,
            kind__in=ZERO_WITHOUT_PASSAGES,
            reason=NO_PASSAGES.reason,
            override__isnull=True,
            attempt__override__isnull=True,
            attempt__remembered__isnull=True,
        )
        if not open_grades.exists() or not _has_passages(result):
            continue
        concerned = result.attempts.filter(pk__in=open_grades.values("attempt"))
        attempts = list(concerned.only("result"))
        open_grades.update(verdict="fail", score=0, reason=NOTHING_RETRIEVED.reason)
        for attempt in attempts:
            attempt.set_score(score_attempt(attempt.grades.all()))
            attempt.reason = NOTHING_RETRIEVED.reason
        Attempt.objects.bulk_update(attempts, [*SCORE_FIELDS, "reason"], batch_size=100)


def _has_passages(result: Result) -> bool:
    replies = (attempt.last_reply for attempt in each_row(result.attempts.only("result", "tries")))
    return any(reply and reply.contexts for reply in replies)
