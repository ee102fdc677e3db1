"""How projects stand, and what waits for a person. The overview and the list of projects both show this.

The number of queries is the same for any number of projects, pairs and runs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import TypeVar
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from apps.automation.models import Schedule
from apps.connections.models import Connection
from apps.dashboard.pairs import MOST_LATER_RUNS, ChatbotStatus, Pair, PairState, StateSummary, rank
from apps.projects.models import Project
from apps.runs.analysis.documents import with_older_documents
from apps.runs.models import Result, Run
from apps.runs.outcomes import NEEDS_REVIEW
from apps.runs.reply_sources import NO_CONNECTION
from apps.runs.verdict import RunVerdict
from apps.testsets.models import TestSet
from apps.testsets.sets import only_runnable

MOST_SUITES = 5
_LARGE_FIELDS = (
    *("deleted_baseline", "comparison", "findings", "latency", "usage"),
    *("set__setup", "set__unanswered", "connection__system_prompt"),
)

Row = TypeVar("Row")
Key = TypeVar("Key")


@dataclass(frozen=True)
class PendingWork:
    """What waits for a person."""

    reviews: list[tuple[Run, int]]  # each run with the number of its attempts that need review
    sheets: list[Run]
    connections: list[Connection]
    schedules: list[Schedule]

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def count(self) -> int:
        return len(self.reviews) + len(self.sheets) + len(self.connections) + len(self.schedules)

    @property
    def titles(self) -> list[str]:
        waiting = sum(number for _, number in self.reviews)
        titles = [f"{waiting:,} to review"] * bool(waiting)
        titles += ["An answer sheet is open"] * bool(self.sheets)
        titles += [f"{connection.name}: {connection.status_label.lower()}" for connection in self.connections]
        titles += [
            "A scheduled run did not start" if schedule.problem else "A schedule cannot start"
            for schedule in self.schedules
        ]
        return list(dict.fromkeys(titles))


@dataclass
class ProjectStatus:
    project: Project
    connections: list[Connection]
    testsets: list[TestSet]  # the runnable ones
    chatbots: list[ChatbotStatus]  # the worst first
    suite_runs: list[Run]  # the latest of each suite file
    sheets: list[Run]  # those that wait for pasted answers
    stuck_schedules: list[Schedule]

    @cached_property
    def pairs(self) -> list[Pair]:
        return [pair for chatbot in self.chatbots for pair in chatbot.pairs]

    @cached_property
    def latest_runs(self) -> list[Run]:
        runs = {pair.latest.run for pair in self.pairs if pair.latest} | set(self.suite_runs)
        return sorted(runs, key=lambda run: -run.number)

    @property
    def tested_at(self) -> datetime | None:
        return max((run.tested_at for run in self.latest_runs), default=None)

    @property
    def suites(self) -> list[tuple[str, Run]]:
        """The worst first, each with its folder and file name."""
        runs = sorted(self.suite_runs, key=lambda run: rank(run.verdict))
        return [("/".join(PurePath(run.suite).parts[-2:]), run) for run in runs]

    @property
    def may_have_older_suites(self) -> bool:
        return len(self.suite_runs) == MOST_SUITES

    @cached_property
    def summary(self) -> StateSummary:
        """A suite file may test any version of a chatbot, so its verdict is always named as a suite's."""
        summary = StateSummary.of(self.pairs)
        if not self.suite_runs:
            return summary
        worst = min((run.verdict for run in self.suite_runs), key=rank)
        of_suites = f"Suite file: {RunVerdict(worst).label.lower()}"
        if not self.pairs or rank(worst) < rank(summary.state):
            own = summary.counts or (f"1 {PairState(summary.state).label.lower()}" if self.pairs else "")
            return StateSummary(worst, of_suites, own and f"Saved test sets: {own}")
        return replace(summary, counts=". ".join(filter(None, [summary.counts, of_suites])))

    @cached_property
    def needs(self) -> PendingWork:
        """Only the runs behind a latest verdict ask for review, as older ones no longer decide anything."""
        counts = ((run, sum(run.counts[outcome] for outcome in NEEDS_REVIEW)) for run in self.latest_runs)
        return PendingWork(
            [(run, number) for run, number in counts if number],
            self.sheets,
            [connection for connection in self.connections if connection.problem],
            self.stuck_schedules,
        )


def statuses_of(projects: Sequence[Project], trend_length: int = 1) -> list[ProjectStatus]:
    runs = Run.objects.filter(project__in=projects).order_by()
    all_sets = TestSet.objects.filter(project__in=projects)
    saved = Connection.objects.filter(project__in=projects).defer("test_body", "offered")
    connections = _grouped(saved, lambda connection: connection.project_id)
    testsets = _grouped(only_runnable(all_sets), lambda testset: testset.project_id)
    whole = _newest_results(runs.whole(), trend_length)
    outdated = with_older_documents([results[0] for results in whole.values()])
    is_not_whole = Q(partial=True) | ~Q(status=Run.Status.FINISHED)
    others = _newest_results(
        runs.filter(is_not_whole, set_aside=False), MOST_LATER_RUNS, of_each=["verdict", "run__verdict"]
    )
    suite_runs = _grouped(_latest_suite_runs(runs), lambda run: run.project_id)
    open_sheets = runs.filter(manual=True, sheet_locked=False, status__in=Run.ACTIVE).order_by("-number")
    sheets = _grouped(open_sheets, lambda run: run.project_id)
    ids = {str(pk) for pk in (*all_sets.values_list("pk", flat=True), *(one.pk for one in saved))}
    schedules = Schedule.objects.filter(project__in=projects)
    stuck = _grouped(
        (one for one in schedules if one.problem or not ids.issuperset([*one.connections, *one.sets])),
        lambda schedule: schedule.project_id,
    )

    def chatbot(project: Project, connection: Connection | None) -> ChatbotStatus:
        pairs = []
        for testset in testsets[project.pk]:
            key = (testset.pk, connection.pk if connection else NO_CONNECTION)
            if whole[key] or (connection and testset.set_kind.suits(connection)):
                is_outdated = bool(whole[key]) and whole[key][0].pk in outdated
                pairs.append(
                    Pair(testset, connection, whole[key], others[key], project.pass_mark, is_outdated)
                )
        return ChatbotStatus(connection, sorted(pairs, key=lambda pair: rank(pair.state)))

    def chatbots(project: Project) -> list[ChatbotStatus]:
        found = [chatbot(project, connection) for connection in (*connections[project.pk], None)]
        return sorted((one for one in found if one.pairs), key=_worst_first)

    return [
        ProjectStatus(
            project,
            connections[project.pk],
            testsets[project.pk],
            chatbots(project),
            suite_runs[project.pk][:MOST_SUITES],
            sheets[project.pk],
            stuck[project.pk],
        )
        for project in projects
    ]


def _worst_first(chatbot: ChatbotStatus) -> tuple[int, bool, int]:
    """Among equals, one with results comes before one with none, and then the one with more bad pairs."""
    worst = chatbot.summary.state
    has_results = any(pair.latest for pair in chatbot.pairs)
    return rank(worst), not has_results, -sum(pair.state == worst for pair in chatbot.pairs)


def _newest_results(
    runs: QuerySet[Run], most: int, of_each: Sequence[str] = ()
) -> dict[tuple[UUID, UUID], list[Result]]:
    """Each pair's results in these runs, the newest first, by the ids of its set and its connection.

    With `of_each`, the limit holds for each value of those fields.
    """
    fields = ["set__source_id", "connection__source_id", *of_each]
    place = Window(RowNumber(), partition_by=[F(name) for name in fields], order_by="-run__number")
    newest = Result.objects.filter(run__in=runs).order_by().annotate(place=place).filter(place__lte=most)
    results = Result.objects.filter(pk__in=newest.values("pk")).select_related("run", "set", "connection")
    return _grouped(
        results.defer(*_LARGE_FIELDS).order_by("-run__number"),
        lambda result: (result.set.source_id, result.connection.source_id),
    )


def _latest_suite_runs(runs: QuerySet[Run]) -> QuerySet[Run]:
    whole = runs.filter(status=Run.Status.FINISHED, partial=False, copied_from="", rerun="").exclude(suite="")
    place = Window(RowNumber(), partition_by=[F("project"), F("suite")], order_by="-number")
    left_out = Exists(Result.objects.filter(run=OuterRef("pk")).exclude(left_out=[]))
    return whole.annotate(place=place, has_left_out=left_out).filter(place=1).order_by("-number")


def _grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
