"""Writes notifications and queues a delivery for each receiver. Call these functions in a transaction."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import Any
from uuid import UUID, uuid4, uuid5

from django.contrib.auth.models import User
from django.utils import timezone

from apps.automation.deliveries import DELIVER
from apps.automation.models import AutomaticRun, Delivery, Schedule, Webhook
from apps.projects.access import role_of
from apps.projects.formatting import counted, percent, shortened
from apps.projects.mail import absolute_url, mail_is_set_up
from apps.projects.models import Project, Role
from apps.reports import wording
from apps.reports.answers import setbacks
from apps.reports.comparisons import summarise_result
from apps.runs.baselines import newly_failing
from apps.runs.models import Run
from apps.runs.verdict import RunVerdict

MAX_LISTED_CASES = 10
MAX_LINE_LENGTH = 400
TEST_EVENT = "webhook.test"


@dataclass(frozen=True)
class Notification:
    event: str
    subject: str
    lines: list[str]
    url: str
    data: dict[str, Any] = field(default_factory=dict)

    def as_mail(self) -> str:
        return "\n".join([_one_line(self.subject), self.url, "", *map(_one_line, self.lines), ""])

    def as_json(self) -> str:
        data = {**self.data, "url": self.url}
        return json.dumps({"type": self.event, "timestamp": timezone.now().isoformat(), "data": data})

    def as_slack(self) -> str:
        lines = [f"<{self.url}|{_for_slack(self.subject)}>", *map(_for_slack, self.lines)]
        return json.dumps({"text": "\n".join(lines), "unfurl_links": False, "unfurl_media": False})


def run_message(run: Run) -> Notification:
    from apps.reports.bundle import summary  # slow to load

    results = list(run.results.select_related("set", "connection"))
    labels = [f"{name}: {value}" for name, value in wording.labels(run)]
    lines = [wording.why(run, results), *wording.verdict_warnings(run, results)]
    lines += [wording.unfinished(run), *wording.unknowns(run), *wording.first_causes(run), *labels]
    for result in results:
        described, noun = summarise_result(run, result), result.set.pass_criteria.noun
        figure = f"{result.passed:,} of {counted(result.total, noun)} {result.set.set_kind.passed_word}"
        if result.set.set_kind.scored:
            figure = f"Mean score {percent(result.score)}"
        lines += [f"{result}: {result.get_verdict_display()}. {figure}."]
        lines += [wording.criterion(f) for f in result.findings if f["verdict"] != RunVerdict.PASSED]
        lines += [described.flakiness, *described.comparison_lines]
    new = newly_failing(run, MAX_LISTED_CASES)
    cases = [
        {
            "question": attempt.case.question,
            "set": attempt.result.set.name,
            "connection": attempt.result.connection.name,
            "reason": attempt.reason,
            "url": absolute_url(attempt.get_absolute_url()),
        }
        for attempt in new.attempts
    ]
    if new.total:
        lines.append(f"Newly failing ({new.total:,}):")
    for case in cases:
        lines += [f"- {case['question']}", f"Why, on {case['connection']}: {case['reason']}"]
    if new.total > len(cases):
        lines.append(f"The report has {new.total - len(cases):,} more.")
    for setback in setbacks(run, MAX_LISTED_CASES):
        lines.append(f"{setback.title}, in {setback.result}:")
        lines += [f"- {move}: {question}" for question, move in setback.cases]
    return Notification(
        "run.ended",
        f"{wording.verdict(run)}: {run.project}, {run}",
        [line for line in lines if line],
        absolute_url(run.get_absolute_url()),
        summary(run) | {"newly_failing": {"total": new.total, "cases": cases}},
    )


def refusal_message(schedule: Schedule) -> Notification:
    return Notification(
        "schedule.refused",
        f"A scheduled run of {schedule.project} could not start",
        [schedule.problem, f"The schedule: {schedule}."],
        absolute_url(schedule.get_absolute_url()),
        {"project": str(schedule.project_id), "schedule": str(schedule.pk), "reason": schedule.problem},
    )


def webhook_test_message(project: Project) -> Notification:
    return Notification(
        TEST_EVENT,
        f"A test message from Auditor: {project}",
        ["This webhook works. It is called when a run ends, or a scheduled one cannot start."],
        absolute_url(project.get_absolute_url()),
        {"project": str(project.pk)},
    )


def _one_line(text: str) -> str:
    """Removes line breaks, so that a chatbot's text cannot look like a line that Auditor wrote."""
    return shortened(" ".join(text.split()), MAX_LINE_LENGTH)


def _for_slack(text: str) -> str:
    # Slack's mentions and links need < and >, and backticks could turn the following lines into code.
    escaped = escape(_one_line(text), quote=False).replace("`", "'")
    # Other services that take Slack's format also act on @all and [text](link).
    return escaped.replace("@", "@\u200b").replace("](", "]\u200b(")


def announce_end(run: Run) -> None:
    """A second call for the same run queues nothing new."""
    message = run_message(run)
    for webhook in run.project.webhooks.all():
        if not (webhook.skip_passed and run.verdict == RunVerdict.PASSED):
            queue_webhook_call(webhook, message, run)
    if automatic := AutomaticRun.objects.filter(run=run).first():
        _queue_mail(run.project, message, [run.started_by], automatic.recipients, run)


def announce_refusal(schedule: Schedule) -> None:
    project, people, message = schedule.project, [schedule.user], refusal_message(schedule)
    for webhook in project.webhooks.all():
        if not webhook.why_ended:
            queue_webhook_call(webhook, message)
    if schedule.paused:  # its creator may no longer change it, so the owners must know
        people += [member.user for member in project.members.filter(role=Role.OWNER)]
    _queue_mail(project, message, people, schedule.recipients, None)


def queue_webhook_call(webhook: Webhook, message: Notification, run: Run | None = None) -> Delivery:
    body = message.as_slack() if webhook.form == Webhook.Form.SLACK else message.as_json()
    delivery = Delivery(project=webhook.project, run=run, webhook=webhook, to=str(webhook), body=body)
    delivery.is_test = message.event == TEST_EVENT
    return _queue(delivery, message)


def _queue_mail(
    project: Project,
    message: Notification,
    people: list[User | None],
    other_addresses: Iterable[str],
    run: Run | None,
) -> None:
    if not mail_is_set_up():  # the pages already warn of this
        return
    members = [user for user in dict.fromkeys(people) if user and role_of(user, project)]
    addresses = [*(user.email for user in members if user.email), *other_addresses]
    for address in {address.casefold(): address for address in addresses}.values():
        _queue(Delivery(project=project, run=run, to=address, body=message.as_mail()), message)
    for user in members:
        if not user.email:
            problem = "This account has no email address. Add one to it."
            unsent = Delivery(project=project, run=run, to=user.get_username(), problem=problem)
            unsent.status = Delivery.Status.FAILED
            _queue(unsent, message)


def _queue(delivery: Delivery, message: Notification) -> Delivery:
    delivery.id, delivery.subject = _delivery_id(delivery), message.subject
    if not Delivery.objects.filter(pk=delivery.pk).exists():
        delivery.save(force_insert=True)
        if delivery.status == Delivery.Status.WAITING:
            DELIVER.enqueue(delivery.pk)
    return delivery


def _delivery_id(delivery: Delivery) -> UUID:
    """The id depends on the run's end and the receiver, so that each message is queued only once."""
    run = delivery.run
    return uuid5(run.pk, f"{run.ended_at} {delivery.webhook_id or delivery.to}") if run else uuid4()
