"""Which of a log's topics the project's test sets ask about, as the sets are now."""

from collections.abc import Iterator
from dataclasses import dataclass

from apps.chatlogs.models import ChatLog
from apps.chatlogs.topics.models import OTHER
from apps.chatlogs.topics.questions import first_question, wording_key
from apps.projects.models import Project
from apps.testsets.kinds import kinds_where
from apps.testsets.models import Case, TestSet
from apps.testsets.sets import runnable_sets


@dataclass(frozen=True)
class AskedQuestion:
    text: str
    key: str
    testset: TestSet
    is_run: bool  # false for a draft, and in a dataset that no test uses


@dataclass(frozen=True)
class Coverage:
    closest: dict[int, AskedQuestion]  # by topic. One that is run goes before any draft
    waiting: dict[str, str]  # by key, the questions that have not been compared yet
    is_complete: bool  # only drafts are waiting, if any

    def covers(self, topic: int) -> bool | None:
        """None if a question that is still waiting may cover it."""
        if topic in self.closest and self.closest[topic].is_run:
            return True
        return False if self.is_complete or topic == OTHER else None


def coverage_of(log: ChatLog) -> Coverage:
    compared = {key: rest for key, *rest in log.set_questions.values_list("key", "topic", "similarity")}
    asked = list(_asked_questions(log.project))
    waiting = [one for one in asked if one.key not in compared]
    known = [one for one in asked if one.key in compared and compared[one.key][0] != OTHER]
    known.sort(key=lambda one: (one.is_run, compared[one.key][1]))
    return Coverage(
        closest={int(compared[one.key][0]): one for one in known},
        waiting={one.key: one.text for one in waiting},
        is_complete=not any(one.is_run for one in waiting),
    )


def _asked_questions(project: Project) -> Iterator[AskedQuestion]:
    """Attacks and tool calls are not what customers ask."""
    kinds = kinds_where(lambda kind: not (kind.generates_cases or kind.takes_tool_calls))
    sets = project.testsets.filter(kind__in=kinds).in_bulk()
    in_runs = {one.dataset_id or one.pk for one in runnable_sets(project)}
    cases = Case.objects.filter(testset__in=list(sets)).values_list("testset", "confirmed", "turns")
    for set_id, confirmed, turns in cases.iterator():
        if text := first_question(turns)[1]:
            yield AskedQuestion(text, wording_key(text), sets[set_id], confirmed and set_id in in_runs)
