"""Judges the attempts that have their replies, within the provider's limit."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from apps.background.tasks import Job
from apps.judging.checks import value_text
from apps.judging.grading import CODE, ModelJudge
from apps.judging.text.language import load_identifier
from apps.judging.types import Exchange, Grade, Grading, Passage, Verdict
from apps.llm.metering import LimitReached, ProviderBusy, Purpose
from apps.runs.documents import passages_of_run
from apps.runs.engine.calls import in_hand
from apps.runs.engine.cast import Cast
from apps.runs.engine.grader import Grader, GradingRequest, is_quick, needs_documents
from apps.runs.engine.grading_process import GradingProcess
from apps.runs.engine.recorder import Recorder
from apps.runs.judges import open_judge
from apps.runs.models import Attempt, Run
from apps.runs.transcript import turns_to_judge

# Asking pauses when it is this far ahead, so that memory stays flat behind a slow judge.
BACKLOG = 500
# The rules judge never waits, so it gives the loop back after this long. Were that after every reply,
# it would fall behind a fast chatbot, and each attempt would be written twice.
STRETCH_SECONDS = 0.002


class Bench:
    def __init__(self, run: Run, job: Job, recorder: Recorder, cast: Cast) -> None:
        self._run, self._recorder, self._cast = run, recorder, cast
        self.judge, model = open_judge(run, recorder.judge_status, patient=job.task is not None)
        role = cast.add(model, Purpose.JUDGING) if model else None
        if role:
            self.judge = ModelJudge(role)
        self.permit = role.permit if role else None
        self.concurrency = model.concurrency if model else 1
        self.backlog: asyncio.Queue[Attempt] = asyncio.Queue(BACKLOG)
        self.closed = False  # what is left stays stored, for a later slice
        self._in_hand = 0
        self._grader = Grader()
        self._process = GradingProcess(self._grader)
        self._expects_slow_checks = False

    def prepare(self, attempts: list[Attempt]) -> None:
        """Loads the documents if any of these attempts needs them. Call it before the event loop starts."""
        checks = [attempt.case.all_checks for attempt in attempts]
        self._expects_slow_checks = not all(map(is_quick, checks))
        if self._expects_slow_checks and any(map(needs_documents, checks)):
            self._grader.passages = passages_of_run(self._run)
        if any(attempt.case.setup.get("attacker_turns") for attempt in attempts):
            load_identifier()  # an attacker reads each reply on the event loop, to see whether to go on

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
        await self.judge.aclose()

    @property
    def is_judging(self) -> bool:
        has_work = self._in_hand > 0 or not self.backlog.empty()
        return has_work and (self.permit is None or self.permit.held)

    async def work(self) -> None:
        pause_at = 0.0
        while True:
            attempt = await self.backlog.get()
            if not self.closed:
                await self.settle(attempt)
            self.backlog.task_done()
            if time.monotonic() > pause_at:
                await asyncio.sleep(0)
                pause_at = time.monotonic() + STRETCH_SECONDS

    async def settle(self, attempt: Attempt) -> None:
        self._in_hand += 1
        in_hand.set(attempt)
        try:
            async with self.permit or nullcontext():
                grading = await self._grade(attempt)
        except ProviderBusy as busy:
            self._cast.busy, self.closed = busy, True
        except LimitReached as limit:
            self._cast.limit_reached = str(limit)
        except Exception as fault:
            self._recorder.log_fault(attempt, fault)
            self._recorder.graded(
                attempt, not_judged(attempt, "A fault in Auditor; its log has the details.")
            )
        else:
            self._recorder.graded(attempt, grading)
        finally:
            self._in_hand -= 1

    async def _grade(self, attempt: Attempt) -> Grading:
        *earlier, last = [turns_to_judge(transcript) for transcript in attempt.tries] or [[]]
        case, connection = attempt.case, attempt.result.connection
        exchange = Exchange(
            turns=last,
            earlier_turns=[turn for turns in earlier for turn in turns],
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
        )
        interrupted = attempt.notes.get("interrupted")
        request = GradingRequest(exchange, case.all_checks, only_breaches=bool(attempt.error or interrupted))
        grader = self._grader if request.is_quick else self._process
        grading = await grader.grade(request, self.judge)
        return not_judged(attempt, interrupted) if interrupted and not grading.grades else grading


def not_judged(attempt: Attempt, reason: str) -> Grading:
    checks = [] if attempt.error else attempt.case.all_checks
    return Grading(
        [Grade(check.kind, Verdict.UNDECIDED, reason, CODE, value_text(check)) for check in checks]
    )
