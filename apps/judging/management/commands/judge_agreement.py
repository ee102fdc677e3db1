import asyncio
from argparse import ArgumentParser
from collections import Counter
from dataclasses import asdict
from typing import Any

from django.conf import settings

from apps.judging.agreement import agreement
from apps.judging.grading import Judge, ModelJudge, RulesJudge, grade
from apps.judging.labelled import CHECKS, MAX_BYTES, BadRows, Row, read_rows
from apps.judging.local.judge import LocalJudge
from apps.judging.local.models import CannotLoad
from apps.judging.types import Check, Grade, Verdict
from apps.llm.choice import judge_choice, server_choice
from apps.llm.metering import LimitReached, MeteredModel, ProviderBusy, Purpose, open_model
from apps.outbound.errors import CallFailed
from apps.projects.commands import BadInput, ProductCommand, existing_project, read_file


class Command(ProductCommand):
    help = "Measure how far a judge agrees with the labels in a file of graded answers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file",
            metavar="FILE",
            help="JSON Lines with id, question, answer, label, and references or contexts if needed.",
        )
        parser.add_argument(
            "--check",
            required=True,
            choices=CHECKS,
            help="For refuses and hands_over, label is true where the reply does so.",
        )
        parser.add_argument("--judge", required=True, choices=["rules", "local", "model"])
        parser.add_argument(
            "--project", metavar="NAME", help="With --judge model: use its judge model, not the server's."
        )

    def handle(self, *_: str, **options: Any) -> None:
        try:
            rows = read_rows(read_file(options["file"], MAX_BYTES), options["check"])
            judge, model = _open(options["judge"], options["project"])
            try:
                grades = asyncio.run(
                    self._grade(
                        rows, Check(CHECKS[options["check"]]), judge, model.concurrency if model else 1
                    )
                )
            finally:
                if model:
                    model.save_usage()
        except (BadRows, CannotLoad, CallFailed, LimitReached, ProviderBusy) as error:
            raise BadInput(error) from None
        self.print_json({"judge": judge.name, "check": options["check"], **_figures(rows, grades)})

    async def _grade(self, rows: list[Row], check: Check, judge: Judge, at_once: int) -> list[Grade]:
        grades: dict[int, Grade] = {}
        waiting = enumerate(rows)

        async def work() -> None:
            for index, row in waiting:
                (grades[index],) = (await grade(row.exchange, [check], judge)).grades
                if len(grades) % 100 == 0:
                    self.say(f"Graded {len(grades)} of {len(rows)}.")

        try:
            await asyncio.gather(*(work() for _ in range(at_once)))
        finally:
            await judge.aclose()
        return [grades[index] for index in range(len(rows))]


def _open(kind: str, project_name: str | None) -> tuple[Judge, MeteredModel | None]:
    if kind == "rules":
        return RulesJudge(), None
    if kind == "local":
        if not settings.AUDITOR_LOCAL_MODEL:
            raise BadInput("AUDITOR_LOCAL_MODEL is empty, which switches the built-in judge off. Unset it.")
        return LocalJudge(settings.AUDITOR_LOCAL_MODEL), None
    project = existing_project(project_name) if project_name else None
    choice = judge_choice(project) if project else server_choice()
    if not choice:
        raise BadInput(
            "There is no judge model. Set ANTHROPIC_API_KEY, or AUDITOR_MODEL_URL and AUDITOR_MODEL, "
            "or name a project that has one with --project."
        )
    model = open_model(
        choice, purpose=Purpose.JUDGING, project_id=project.pk if project else None, patient=False
    )
    return ModelJudge(model), model


def _figures(rows: list[Row], grades: list[Grade]) -> dict[str, Any]:
    """Accuracy and kappa are over the decided rows."""
    graded = list(zip(rows, grades, strict=True))
    found = asdict(
        agreement(
            [
                (row.label, given.verdict is Verdict.PASS)
                for row, given in graded
                if given.verdict is not Verdict.UNDECIDED
            ]
        )
    )
    counts = Counter(given.verdict for given in grades)
    return {
        "rows": len(rows),
        "decided": found.pop("count") / len(rows),
        "counts": {verdict.value: counts[verdict] for verdict in Verdict},
        **found,
        "verdicts": [
            {"id": row.id, "verdict": given.verdict, "label": row.label, "reason": given.reason}
            for row, given in graded
        ],
    }
