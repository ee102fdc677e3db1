"""Runs a loaded suite, or a part of it, as an audit."""

import asyncio
from collections.abc import Awaitable, Collection
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from uuid import UUID

from apps.connections.settings import SettingsError
from apps.connections.validation import check_limits
from apps.formats.templates.placeholders import Path as KeyPath
from apps.outbound.errors import CallFailed
from apps.outbound.masking import storable
from apps.projects.commands import BadInput, Say, as_bad_input, get_or_create_project
from apps.projects.formatting import did_you_mean
from apps.runs.engine.inputs import RunInputs
from apps.runs.models import Run
from apps.runs.plans import check_opt_in
from apps.runs.remembered.decisions import keep_decisions
from apps.suites.advice import SUITE_ADVICE
from apps.suites.audit import Audit, AuditReport, ProgressWatcher, explain_start_errors, run_in_project
from apps.suites.python.chatbot import PythonChatbot
from apps.suites.python.checks import PythonChecks
from apps.suites.sets import SuiteSet
from apps.suites.suitefile.loading import Suite, suits
from apps.suites.suitefile.workspace import keep_run, temporary_project
from apps.testsets.cases import CaseData


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    """What to run of a suite, and what to use in place of its own settings."""

    tags: Collection[str] = ()  # only the cases that have one of these
    case_ids: Collection[UUID] | None = None  # only these; see `SuiteSet.cases`
    judge: str | None = None
    per_minute: int | None = None
    trace_port: int | None = None
    allow_internal: bool = False
    attack_production: bool = False


def run_suite(
    suite: Suite,
    options: SuiteOptions | None = None,
    say: Say = lambda message: None,
    watch: ProgressWatcher = lambda run: nullcontext(lambda: None),
) -> AuditReport:
    """Raises `BadInput` if the run cannot start. Messages go to `say`, and progress goes to `watch`."""
    options, file = options or SuiteOptions(), suite.file
    sets = chosen_sets(suite.sets, options)
    chatbots = [chatbot for chatbot in suite.chatbots if any(suits(one, chatbot) for one in sets)]
    with as_bad_input(SettingsError):
        check_limits(1, options.per_minute or 0)
    for one in (one for one in sets if any(case.setup.get("attack") for case in one.cases.values())):
        attacked = [bot.name for bot in chatbots if bot.settings.is_production and suits(one, bot)]
        with explain_start_errors():
            check_opt_in(one.name, attacked, allowed=options.attack_production)
    traced = [chatbot.name for chatbot in chatbots if chatbot.sends_traces]
    if options.trace_port and not traced:
        say("No traces are received. They work only for HTTP and A2A chatbots without `traces: false`.")
    project = get_or_create_project(file.project)

    with ExitStack() as stack:
        python_chatbots = {}
        for chatbot in chatbots:
            if chatbot.function:
                seconds = chatbot.timeout_seconds or suite.python.timeout_seconds
                python = PythonChatbot(chatbot.function, replace(suite.python, timeout_seconds=seconds), say)
                python_chatbots[chatbot.name] = stack.enter_context(closing(python))
        python_checks = stack.enter_context(closing(PythonChecks(suite.python, say)))
        asyncio.run(_load_python(suite, python_chatbots, python_checks))

        def prepare(run: Run, inputs: RunInputs) -> RunInputs:
            # It is set aside because it must not become the latest result of a project on a server.
            run.suite, run.set_aside = storable(str(suite.source.path.resolve())), True
            run.partial = sum(len(one.cases) for one in sets) < sum(len(one.cases) for one in suite.sets)
            run.warnings += suite.baseline.attach(run) if suite.baseline else []
            run.save()
            keep_decisions(inputs.decisions or {})
            run.connections.exclude(name__in=traced).update(trace_wait_seconds=0)
            own = run.connections.filter(name__in=python_chatbots)
            own.update(memory="")  # Auditor holds their history itself
            by_id = {snapshot.source_id: python_chatbots[snapshot.name] for snapshot in own}
            return replace(inputs, python_chatbots={**by_id}, call_python_check=python_checks.grade)

        audit = Audit(
            targets=[
                chatbot.target(options.per_minute, python_chatbots.get(chatbot.name)) for chatbot in chatbots
            ],
            sets=sets,
            documents=suite.documents,
            reviews=suite.reviews if file.reviews else None,
            judge=options.judge or file.judge,
            allow_internal=options.allow_internal or file.allow_internal,
            attack_production=options.attack_production,
            check_memory=file.check_memory,
            trace_port=(options.trace_port or file.trace_port) if traced else None,
            trace_wait=file.trace_wait,
            warnings=suite.warnings,
            advice=SUITE_ADVICE,
            prepare=prepare,
        )
        with temporary_project(file.domain) as workspace:
            report = run_in_project(workspace, audit, say, watch)
            keep_run(report.run, project)
    return report


def chosen_sets(sets: list[SuiteSet], options: SuiteOptions) -> list[SuiteSet]:
    known = {tag.casefold() for one in sets for case in one.cases.values() for tag in case.tags}
    for tag in (tag for tag in options.tags if tag.casefold() not in known):
        raise BadInput(f"No case has the tag “{tag}”.{did_you_mean(tag, known)}")
    tags = {tag.casefold() for tag in options.tags}
    ids = None if options.case_ids is None else set(options.case_ids)

    def is_chosen(case_id: UUID, case: CaseData) -> bool:
        return (ids is None or case_id in ids) and (
            not tags or not tags.isdisjoint(map(str.casefold, case.tags))
        )

    parts = [(one, {key for key, case in one.cases.items() if is_chosen(key, case)}) for one in sets]
    if not (chosen := [one.only(keys) for one, keys in parts if keys]):
        raise BadInput("No case was chosen, so there is nothing to ask.")
    return chosen


async def _load_python(suite: Suite, chatbots: dict[str, PythonChatbot], checks: PythonChecks) -> None:
    """A function that cannot be called is a mistake in the suite, and is found before anything is sent."""
    loads: list[tuple[KeyPath, Awaitable[None]]] = [
        (("chatbots", name, "python"), chatbot.load()) for name, chatbot in chatbots.items()
    ]
    loads += [(place, checks.load(function)) for function, place in suite.python_checks.items()]
    outcomes = await asyncio.gather(*(load for _, load in loads), return_exceptions=True)
    for (place, _), outcome in zip(loads, outcomes, strict=True):
        if isinstance(outcome, CallFailed):
            suite.source.add(place, outcome.detail)
        elif outcome:
            raise outcome
    suite.source.raise_problems()
