"""The work of grading one attempt: searching the documents, then running the checks."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from apps.judging.checks import KINDS, needs_documents
from apps.judging.checks.meaning import Grounded
from apps.judging.checks.tool_agreement import AgreesWithTools
from apps.judging.grading import Judge, find_breaches, grade
from apps.judging.passages import hash_backing
from apps.judging.types import Check, Exchange, Grading, Passage
from apps.runs.remembered.matching import EarlierDecision
from apps.testsets.documents.search import Index
from apps.transcripts.types import Turn

QUICK_CHARACTERS = 2000  # of the replies, counted once for each check


def is_quick(checks: list[Check]) -> bool:
    return all(KINDS[check.kind].quick for check in checks)


@dataclass(frozen=True)
class GradingRequest:
    exchange: Exchange
    checks: list[Check]
    only_breaches: bool = False  # the attempt ended early, so only check for what must not be said
    decisions: list[EarlierDecision] = field(default_factory=list)  # on the case's earlier replies

    @property
    def is_quick(self) -> bool:
        characters = sum(len(turn.answer) for turn in self.exchange.every_turn)
        readers = sum(KINDS[check.kind].reads_text for check in self.checks)
        return is_quick(self.checks) and characters * readers <= QUICK_CHARACTERS and not self.decisions


class Grader:
    def __init__(self, passages: list[Passage] | None = None) -> None:
        self.passages = passages or []  # of all the documents

    @cached_property
    def index(self) -> Index:
        return Index(self.passages)

    def _find(self, turn: Turn) -> list[Passage]:
        return self.index.passages_for(turn.question, turn.answer) if self.passages else []

    async def grade(self, request: GradingRequest, judge: Judge, comparer: Judge | None = None) -> Grading:
        exchange, checks = request.exchange, request.checks
        if "log" in exchange.notes:
            from apps.judging.log_grading import grade_logged  # most runs grade no log

            return await grade_logged(exchange, checks, judge, self._find, ended_early=request.only_breaches)
        if self.passages and exchange.turns and needs_documents(checks):
            exchange = replace(exchange, passages=[*exchange.passages, *self._find(exchange.turns[-1])])
        if request.only_breaches:
            return Grading(await find_breaches(exchange, checks, judge) if exchange.every_turn else [])
        if request.decisions:
            from apps.runs.remembered.grading import grade_with_decisions  # it loads the ORM, which is slow

            grading = await grade_with_decisions(exchange, checks, judge, request.decisions, comparer)
        else:
            grading = await grade(exchange, checks, judge)
        # A check that was left out counts too: a review of this reply must not settle it later.
        kinds = {one.check for one in grading.grades} | {one.check for one in grading.left_out}
        if kinds & {Grounded.name, AgreesWithTools.name}:
            return replace(grading, backing=hash_backing(exchange.turns[-1].answer, exchange))
        return grading
