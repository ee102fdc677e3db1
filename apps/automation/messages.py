"""What mail and webhooks say, and its three forms."""

import json
from dataclasses import dataclass, field
from html import escape
from typing import Any

from django.utils import timezone

from apps.automation.models import Schedule
from apps.projects.mail import absolute_url
from apps.projects.models import Project
from apps.reports import wording
from apps.reports.bundle import summary
from apps.reports.comparing import story_of
from apps.runs.baselines import newly_failing
from apps.runs.models import Run

MOST_LISTED = 10
LONGEST_LINE = 400


@dataclass(frozen=True)
class Message:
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


def run_message(run: Run) -> Message:
    results = list(run.results.select_related("set", "connection"))
    named = [f"{name}: {value}" for name, value in wording.labels(run)]
    lines = [wording.why(run, results), run.judge_note, wording.without_documents(results)]
    lines += [wording.unfinished(run), *wording.unknowns(run), *wording.first_causes(run), *named]
    for result in results:
        passed = f"{result.passed:,} of {result.total:,} passed"
        compared = story_of(run, result).comparison
        lines += [f"{result}: {result.get_verdict_display()}. {passed}.", compared]
    new = newly_failing(run, MOST_LISTED)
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
    return Message(
        "run.ended",
        f"{wording.verdict(run)}: {run.project}, {run}",
        [line for line in lines if line],
        absolute_url(run.get_absolute_url()),
        summary(run) | {"newly_failing": {"total": new.total, "cases": cases}},
    )


def refusal_message(schedule: Schedule) -> Message:
    return Message(
        "schedule.refused",
        f"A scheduled test of {schedule.project} could not start",
        [schedule.problem, f"The schedule: {schedule}."],
        absolute_url(schedule.get_absolute_url()),
    )


def trial_message(project: Project) -> Message:
    return Message(
        "webhook.test",
        f"A test from Auditor: {project}",
        ["This webhook works. It is called when a run ends."],
        absolute_url(project.get_absolute_url()),
        {"project": str(project.pk)},
    )


def _one_line(text: str) -> str:
    """So that a chatbot's text cannot pose as a line of ours."""
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_LINE else f"{line[: LONGEST_LINE - 1]}…"


def _for_slack(text: str) -> str:
    # Slack's mentions and links need < and >, and backticks could open a block over our own lines.
    escaped = escape(_one_line(text), quote=False).replace("`", "'")
    # Services that copy its form also act on @all and [text](link).
    return escaped.replace("@", "@\u200b").replace("](", "]\u200b(")
