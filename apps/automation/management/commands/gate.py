import asyncio
import os
import sys
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings

from apps.automation.management import gate_log
from apps.automation.remote import Refused, Remote, Unreachable
from apps.outbound.addresses import origin_of
from apps.outbound.client import Client
from apps.outbound.guard import Guard, check_settings
from apps.projects.commands import BadInput, ProductCommand
from apps.reports.command_line import add_report_arguments, check_report_options, report_paths, write_output
from apps.reports.terminal import EXIT_STATUS, plain
from apps.runs.outcomes import Outcome
from apps.runs.verdict import Verdict

ASKED_FOR = ("connections", "sets", "attack_production", "label", "commit", "recipients")
LONGEST_POLL = 3
FAILURES_SECONDS = 30


class Command(ProductCommand):
    help = (
        "Start a run on an Auditor server and wait for its verdict. The token comes from AUDITOR_TOKEN. "
        "Exits 0 if it passed, 1 if not, 2 if it could not start, 3 if inconclusive or out of time."
    )
    job: dict[str, Any] | None = None  # as last seen

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        repeated: dict[str, Any] = {"action": "append", "default": []}
        add("--url", default=settings.AUDITOR_URL, help="The server's address. Default: AUDITOR_URL.")
        add("--project", required=True, type=UUID, metavar="ID", help="As in the address of its pages.")
        add("--token-env", default="AUDITOR_TOKEN", metavar="NAME", help="The variable that holds the token.")
        add("--connection", dest="connections", metavar="NAME", help="Where there are several.", **repeated)
        add("--set", dest="sets", metavar="NAME", help="Instead of all confirmed sets.", **repeated)
        add("--attack-production", action="store_true", help="Let attacks run on a production connection.")
        add("--label", help="Shown in the report.")
        add("--commit", help="Shown in the report.")
        add("--mail", dest="recipients", metavar="ADDRESS", help="Also mail the verdict here.", **repeated)
        add("--idempotency-key", metavar="KEY", help="With an earlier key, wait for the run that it started.")
        add("--timeout", type=int, default=3600, metavar="SECONDS", help="How long to wait (3600).")
        add_report_arguments(parser)

    def handle(self, *_: str, **options: Any) -> None:
        if not (token := os.environ.get(options["token_env"], "").strip()):
            raise BadInput(f"Put a token in {options['token_env']}. Create one under Settings, CI tokens.")
        if options["timeout"] < 1:
            raise BadInput("Give --timeout as a number of seconds above 0.")
        try:
            jobs_url = f"{origin_of(options['url'])}/v1/projects/{options['project']}/jobs"
        except ValueError as error:
            raise BadInput(f"Give the server's address with --url or AUDITOR_URL. {error}") from None
        check_report_options(options)
        check_settings()
        sys.exit(asyncio.run(self._gate(jobs_url, token, options)))

    def say(self, message: str) -> None:
        super().say(plain(message))

    async def _gate(self, jobs_url: str, token: str, options: dict[str, Any]) -> int:
        # Whoever runs the command chose the server, which is usually an internal one.
        async with Client(Guard.from_settings(allow_internal=True)) as client:
            remote = Remote(client, jobs_url, token, self.say)
            try:
                async with asyncio.timeout(options["timeout"]):
                    job = await self._follow(remote, options)
            except (TimeoutError, Refused, Unreachable) as error:
                reason = str(error) or f"The {options['timeout']:,} seconds of --timeout are over."
                if self.job is None:
                    raise BadInput(plain(reason)) from None
                self.say(f"No verdict. {reason} The run may still go on: {self.job['url']}")
                return EXIT_STATUS[Verdict.INCONCLUSIVE]
            await self._summarise(remote, job)
            written = await self._write_reports(remote, job["id"], options)
            return EXIT_STATUS[job["verdict"]] or (0 if written else 2)

    async def _follow(self, remote: Remote, options: dict[str, Any]) -> dict[str, Any]:
        body = {name: options[name] for name in ASKED_FOR}
        self.job = job = await remote.start(body, options["idempotency_key"] or str(uuid4()))
        self.say(f"Run {job['number']}: {job['url']}")
        for note in job["notes"]:
            self.say(f"Warning: {note}")
        shown, wait = None, 0.5
        while not job["verdict"]:
            total = sum(job["counts"].values())
            done = total - job["counts"][Outcome.NOT_RUN]
            if (step := (job["status"], 20 * done // total)) != shown:
                shown = step
                waiting = job["status"] == "queued"
                self.say("Waiting for a worker" if waiting else f"{done:,} of {total:,} done")
            await asyncio.sleep(wait)
            wait = min(1.3 * wait, LONGEST_POLL)
            job = await remote.job(job["id"])
        return job

    async def _summarise(self, remote: Remote, job: dict[str, Any]) -> None:
        attempts = []
        if job["counts"][Outcome.FAILED]:
            with suppress(TimeoutError, Refused, Unreachable):  # the verdict stands without them
                attempts = await asyncio.wait_for(remote.attempts(job["id"]), FAILURES_SECONDS)
        for line in (*gate_log.failures(attempts), *gate_log.summary(job)):
            self.say(line)

    async def _write_reports(self, remote: Remote, run_id: str, options: dict[str, Any]) -> bool:
        written = True
        for name, path in report_paths(options).items():
            try:
                report = await asyncio.wait_for(remote.report(run_id, name), options["timeout"])
                write_output(path, [report])
            except (TimeoutError, Refused, Unreachable, BadInput) as error:
                self.say(f"The {name} report is missing. {str(error) or 'It did not arrive in time.'}")
                written = False
        return written
