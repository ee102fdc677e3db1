"""The `gate` command's work: starts a run on an Auditor server, waits for its verdict, and words it."""

import asyncio
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from apps.automation.run_requests import RunRequest
from apps.judging.checks import KINDS
from apps.outbound.client import HttpClient, retry_after
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.guard import Guard
from apps.projects.commands import BadInput, Say
from apps.projects.formatting import counted
from apps.reports.wording import criterion, uncovered
from apps.runs.outcomes import Outcome
from apps.runs.verdict import RunVerdict
from apps.suites.terminal import MAX_LISTED

MAX_OUTAGE_SECONDS = 120
MAX_RETRY_WAIT = 10
MAX_POLL_WAIT = 3
MAX_REPORT_BYTES = 2**30
ATTEMPTS_TIMEOUT = 30
MAX_TEXT_LENGTH = 200


class GateFailed(Exception):
    """The server refused, is not an Auditor, or stayed unreachable. Asking again would not help."""


@dataclass(frozen=True)
class GateRequest:
    jobs_url: str
    token: str = field(repr=False)
    run: RunRequest
    idempotency_key: str  # makes it safe to start the run again when the server's answer is lost
    timeout: int


async def run_gate(request: GateRequest, formats: Sequence[str], say: Say) -> tuple[str, dict[str, bytes]]:
    """Returns the verdict and the reports that arrived, by format. Raises `BadInput` if no run started."""
    # Internal addresses are allowed: the user chose the server, and it is usually an internal one.
    async with HttpClient(Guard.from_settings(allow_internal=True)) as client:
        api, job = JobsApi(client, request, say), None
        try:
            async with asyncio.timeout(request.timeout):
                job = await api.start()
                job = await _wait_for_verdict(api, job, say)
        except (TimeoutError, GateFailed) as error:
            reason = str(error) or f"The {request.timeout:,} seconds of --timeout are over."
            if job is None:
                raise BadInput(reason) from None
            say(f"No verdict. {reason} The run may still go on: {job['url']}")
            return RunVerdict.INCONCLUSIVE, {}
        attempts = []
        if job["counts"][Outcome.FAILED]:
            with suppress(TimeoutError, GateFailed):  # the verdict does not depend on the list of failures
                attempts = await asyncio.wait_for(api.attempts(job["id"]), ATTEMPTS_TIMEOUT)
        for line in (*_failures(attempts), *summary(job)):
            say(line)
        reports = {}
        for name in formats:
            try:
                reports[name] = await asyncio.wait_for(api.report(job["id"], name), request.timeout)
            except (TimeoutError, GateFailed) as error:
                say(f"The {name} report is missing. {str(error) or 'It did not arrive in time.'}")
        return job["verdict"], reports


async def _wait_for_verdict(api: "JobsApi", job: dict[str, Any], say: Say) -> dict[str, Any]:
    say(f"Run {job['number']}: {job['url']}")
    for note in job["notes"]:
        say(f"Warning: {note}")
    shown, wait = None, 0.5
    while not job["verdict"]:
        total = sum(job["counts"].values())
        done = total - job["counts"][Outcome.NOT_RUN]
        if (step := (job["status"], 20 * done // total)) != shown:
            shown = step
            say("Waiting for a worker" if job["status"] == "queued" else f"{done:,} of {total:,} done")
        await asyncio.sleep(wait)
        wait = min(1.3 * wait, MAX_POLL_WAIT)
        job = await api.job(job["id"])
    return job


def _failures(attempts: list[dict[str, Any]]) -> Iterator[str]:
    by_case: dict[tuple[str, ...], dict[str, Any]] = {}  # the first failed trial of each
    for attempt in attempts:
        if attempt["outcome"] == Outcome.FAILED:
            by_case.setdefault((attempt["set"], attempt["connection"], attempt["case"]), attempt)
    failed = list(by_case.values())
    for attempt in failed[:MAX_LISTED]:
        yield f"Failed on {attempt['connection']}: {attempt['question'][:MAX_TEXT_LENGTH]}"
        for grade in attempt["grades"]:
            if grade["verdict"] == "fail":
                yield f"- {grade['reason'][:MAX_TEXT_LENGTH]}"
    if len(failed) > MAX_LISTED:
        yield f"And {len(failed) - MAX_LISTED:,} more."


def summary(job: dict[str, Any]) -> Iterator[str]:
    counts = [f"{number:,} {Outcome(name).label.lower()}" for name, number in job["counts"].items() if number]
    yield f"{RunVerdict(job['verdict']).label}. Attempts: {', '.join(counts)}."
    yield from filter(None, dict.fromkeys(_verdict_warnings(job)))
    for result in job["results"]:
        for finding in result["criteria"]:
            yield f"- {result['set']} on {result['connection']}: {criterion(finding)}"
        for sentence in result.get("changes", []):  # an older server does not send them
            yield f"- {result['set']} on {result['connection']}: {sentence}"
    yield from (*job["unknown_causes"], *job["notes"])
    if number := job.get("uncovered_passes"):  # an older server does not send it
        yield uncovered(number)
    if job["status"] != "finished":
        yield f"The run did not finish. {job['stop_reason'] or 'It was cancelled.'}"


def _verdict_warnings(job: dict[str, Any]) -> Iterator[str | None]:
    """What changes the meaning of the verdict. An older server sends only some of these fields."""
    if override := job.get("override"):
        yield f"{override['by']} set this verdict: {override['note']}"
    yield from (*job.get("warnings", []), job.get("judge_note"))
    for result in job["results"]:
        where = f"{result['set']} on {result['connection']}"
        for entry in result.get("left_out", []):
            label = KINDS[entry["check"]].label if entry["check"] in KINDS else entry["check"]
            attempts = counted(entry["attempts"], "attempt")
            yield f"“{label}” was left out for {attempts} ({where}). {entry['reason']}"
        yield from (result.get("memory_warning"), result.get("end_warning"))


@dataclass(frozen=True)
class JobsApi:
    """The server's routes for CI. Each call is repeated through a short outage."""

    client: HttpClient
    request: GateRequest
    say: Say

    async def start(self) -> dict[str, Any]:
        headers = {"Idempotency-Key": self.request.idempotency_key, "Content-Type": "application/json"}
        return _parse_job(
            await self._call("POST", "", headers, json.dumps(asdict(self.request.run)).encode())
        )

    async def job(self, run_id: str) -> dict[str, Any]:
        return _parse_job(await self._call("GET", f"/{run_id}", {}))

    async def attempts(self, run_id: str) -> list[dict[str, Any]]:
        return list(_parse_object(await self.report(run_id, "json")).get("attempts", []))

    async def report(self, run_id: str, name: str) -> bytes:
        return await self._call("GET", f"/{run_id}/report?format={name}", {})

    async def _call(
        self, method: str, path: str, headers: dict[str, str], body: bytes | None = None
    ) -> bytes:
        down_since, wait = None, 1.0
        while True:
            try:
                return await self._send(method, path, headers, body)
            except CallFailed as error:
                problem = error.explanation
                if not (error.is_temporary or error.cause in (Cause.TIMED_OUT, Cause.BROKEN)):
                    raise GateFailed(problem) from None
                if error.status == 429:  # a rate limit is not an outage, so only the timeout ends the wait
                    down_since = None
                    self.say(problem)
                elif down_since is None:
                    down_since = time.monotonic()
                    self.say(f"{problem} Trying again for up to {MAX_OUTAGE_SECONDS} seconds.")
                elif time.monotonic() - down_since > MAX_OUTAGE_SECONDS:
                    raise GateFailed(problem) from None
                await asyncio.sleep(max(wait, min(error.retry_after or 0, 60)))
                wait = min(2 * wait, MAX_RETRY_WAIT)

    async def _send(self, method: str, path: str, headers: dict[str, str], body: bytes | None) -> bytes:
        headers = {**headers, "Authorization": f"Bearer {self.request.token}"}
        url = self.request.jobs_url + path
        async with self.client.request(method, url, headers=headers, content=body) as answer:
            if answer.status >= 400:
                detail, wait = _error_detail(answer.status, await answer.read()), retry_after(answer.headers)
                raise CallFailed(Cause.HTTP, detail, status=answer.status, retry_after=wait)
            return b"".join([chunk async for chunk in answer.chunks(MAX_REPORT_BYTES)])


def _parse_object(body: bytes) -> dict[str, Any]:
    try:
        data = json.loads(body)
    except ValueError:
        return {}
    return data if isinstance(data, dict) else {}


def _parse_job(body: bytes) -> dict[str, Any]:
    job = _parse_object(body)
    if not {"id", "number", "status", "verdict", "counts", "results", "url"} <= job.keys():
        raise GateFailed(
            "The answer did not come from Auditor. Check the address, and any sign-in page in front of it."
        )
    return job


def _error_detail(status: int, body: bytes) -> str:
    problem = _parse_object(body)
    if "detail" not in problem:
        return f"The server answered {status}." + (" Check the address." if status < 429 else "")
    return f"{problem['field']}: {problem['detail']}" if problem.get("field") else str(problem["detail"])
