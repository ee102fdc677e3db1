"""Grades the attempts that have their replies, within the limit of the judge's provider."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from apps.judging.checks import needs_documents, value_text
from apps.judging.checks.python import PythonCheck
from apps.judging.grading import CODE, Judge, with_tool_agreement
from apps.judging.registry import open_comparer
from apps.judging.types import CheckGrade, Exchange, Grading, Passage, Verdict
from apps.llm.metered_model import LimitReached, ProviderBusy
from apps.runs.call_times import current_attempt
from apps.runs.drivers.red_team import load_detectors
from apps.runs.engine.grader import Grader, GradingRequest, is_quick
from apps.runs.engine.grading_process import GradingProcess
from apps.runs.engine.inputs import RunInputs
from apps.runs.engine.recorder import Recorder
from apps.runs.engine.run_models import RunModels, SliceClosing
from apps.runs.models import Attempt, Run
from apps.runs.remembered.decisions import decisions_for
from apps.runs.remembered.matching import EarlierDecision
from apps.runs.snapshots import passages_of_run
from apps.transcripts.types import answered_turns

# Asking pauses when this many replies or characters wait, so that memory does not grow behind a slow judge.
BACKLOG = 500
BACKLOG_CHARACTERS = 32_000_000
# The rules judge never awaits anything, so the queue lets other tasks run this often. If it did so after
# every reply, it would fall behind a fast chatbot, and each attempt would be written twice.
YIELD_SECONDS = 0.002


class GradingQueue:
    def __init__(self, run: Run, recorder: Recorder, models: RunModels, inputs: RunInputs) -> None:
        """Raises `CallFailed` if the judge's provider is gone."""
        self._run, self._recorder, self._call_python = run, recorder, inputs.call_python_check
        self._python_chatbots = inputs.python_chatbots
        self._judge = models.open_judge(recorder.judge_status)
        self._comparer: Judge | None = None
        self._decisions: dict[int, list[EarlierDecision]] = {}  # by the case's id
        self._model = models.for_judge
        self.concurrency = models.for_judge.model.concurrency if models.for_judge else 1
        self.backlog: asyncio.Queue[tuple[Attempt, int]] = asyncio.Queue(BACKLOG)  # with its characters
        self._characters = 0  # in the backlog
        self._has_shrunk = asyncio.Event()
        self._being_graded = 0
        self._yield_at = 0.0
        self._grader = Grader()
        self._process = GradingProcess(self._grader)
        self._expects_slow_checks = False

    def prepare(self, attempts: list[Attempt], decisions: dict[int, list[EarlierDecision]] | None) -> None:
        """Loads the decisions and documents that these attempts need. Call it before the loop starts."""
        if decisions is None:
            decisions = decisions_for(self._run, {attempt.case for attempt in attempts})
        self._decisions = decisions
        if self._decisions:
            self._comparer = open_comparer(self._run.judge, self._recorder.judge_status)
        checks = [attempt.case.all_checks for attempt in attempts]
        self._expects_slow_checks = bool(self._decisions) or not all(map(is_quick, checks))
        if self._expects_slow_checks and any(map(needs_documents, checks)):
            self._grader.passages = passages_of_run(self._run)
        if any(attempt.case.setup.get("attacker_turns") for attempt in attempts):
            load_detectors()

    @asynccontextmanager
    async def while_asking(self) -> AsyncIterator[None]:
        """Inside it, chatbots are timed on this event loop, so slow grading is done in another process."""
        self._process.asking_is_over.clear()
        if self._expects_slow_checks:
            await self._process.start()
        yield
        self._process.asking_is_over.set()

    async def aclose(self) -> None:
        await self._process.stop()
        await self._judge.aclose()
        if self._comparer:
            await self._comparer.aclose()

    @property
    def is_working(self) -> bool:
        has_work = self._being_graded > 0 or not self.backlog.empty()
        model = self._model
        only_waits = model and model.is_closing and model.gate.is_blocked and not model.begun
        return has_work and not only_waits

    def start_nothing_new(self) -> None:
        if self._model:
            self._model.is_closing = True

    async def put(self, attempt: Attempt) -> None:
        while self._characters > BACKLOG_CHARACTERS:
            self._has_shrunk.clear()
            await self._has_shrunk.wait()
        characters = characters_in(attempt)
        self._characters += characters
        await self.backlog.put((attempt, characters))

    async def next_attempt(self) -> Attempt:
        if time.monotonic() > self._yield_at:
            await asyncio.sleep(0)
            self._yield_at = time.monotonic() + YIELD_SECONDS
        attempt, characters = await self.backlog.get()
        self._characters -= characters
        self._has_shrunk.set()
        return attempt

    async def grade(self, attempt: Attempt) -> None:
        """If it raises `ProviderBusy` or `LimitReached`, the reply stays stored for a later slice."""
        self._being_graded += 1
        current_attempt.set(attempt)
        try:
            grading = await self._run_checks(attempt)
        except SliceClosing:
            return
        except (ProviderBusy, LimitReached):
            raise
        except Exception as fault:
            self._recorder.log_fault(attempt, fault)
            grading = not_judged(attempt, "A fault in Auditor; its log has the details.")
        finally:
            self._being_graded -= 1
            if self._model:
                self._model.begun.discard(attempt.pk)
        self._recorder.record_graded(attempt, grading)

    async def _run_checks(self, attempt: Attempt) -> Grading:
        case, connection = attempt.case, attempt.result.connection
        earlier_tries = [answered_turns(transcript) for transcript in attempt.tries[:-1]]
        exchange = Exchange(
            turns=answered_turns(attempt.transcript),
            earlier_turns=[turn for turns in earlier_tries for turn in turns],
            references=case.references,
            key_points=case.key_points,
            passages=[Passage(text, "the question's own passages") for text in case.contexts],
            sources=case.contexts,
            pass_mark=case.set.criteria.get("mean_score") or Exchange.pass_mark,
            system_prompt=connection.system_prompt,
            voice=connection.voice,
            domain=self._run.domain,
            attack=bool(case.setup.get("attack")),
            lead_in=case.setup.get("lead_in", []),
            notes=attempt.notes,
            earlier_lengths=[len(turns) for turns in earlier_tries],
            variables=case.variables,
            is_python_chatbot=connection.source_id in self._python_chatbots,
        )
        interrupted = attempt.notes.get("interrupted")
        ended_early, checks = bool(attempt.error or interrupted), case.all_checks
        if self._call_python and not ended_early:
            functions = [check.value for check in checks if check.kind == PythonCheck.name]
            results = {function: await self._call_python(function, exchange) for function in functions}
            exchange = replace(exchange, python_results=results)
        if not (ended_early or self._run.reply_source.is_log) and case.set.set_kind.adds_tool_agreement:
            checks = with_tool_agreement(checks, exchange)
        request = GradingRequest(
            exchange,
            checks,
            only_breaches=ended_early,
            decisions=self._decisions.get(case.pk, []),
        )
        grader = self._grader if request.is_quick else self._process
        grading = await grader.grade(request, self._judge, self._comparer)
        return not_judged(attempt, interrupted) if interrupted and not grading.grades else grading


def characters_in(attempt: Attempt) -> int:
    replies = (turn.reply for transcript in attempt.tries for turn in answered_turns(transcript))
    return sum(
        len(str(part)) for reply in replies for part in (reply.text, *reply.contexts, *reply.tool_calls)
    )


def not_judged(attempt: Attempt, reason: str) -> Grading:
    checks = [] if attempt.error else attempt.case.all_checks
    return Grading(
        [CheckGrade(check.kind, Verdict.UNDECIDED, reason, CODE, value_text(check)) for check in checks]
    )
