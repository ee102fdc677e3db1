"""Saves schedules, and starts the runs that are due."""

import logging
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import DatabaseError, transaction
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.forms.models import model_to_dict
from django.utils import timezone

from apps.auditlog.log import Actor, change, record
from apps.auditlog.models import Via
from apps.automation.models import Schedule
from apps.automation.notifications import announce_refusal
from apps.automation.run_requests import RunRequest, named_in_field, start_automatic_run
from apps.connections.models import Connection
from apps.projects.access import role_of
from apps.projects.lost_access import access_changed
from apps.projects.models import Project, Role
from apps.runs.lifecycle import default_connections
from apps.runs.models import Run
from apps.runs.plans import MAX_CONNECTIONS, CannotStart, NeedsOptIn

logger = logging.getLogger(__name__)

MAX_SCHEDULES = 10
SETTINGS = (
    *("frequency", "at", "weekday", "time_zone", "paused"),
    *("connections", "sets", "attack_production", "recipients"),
)


@transaction.atomic
def save_schedule(actor: Actor, schedule: Schedule) -> Schedule:
    """Creates or changes a schedule. Connections and sets may be given by name. Raises `ValidationError`.

    The schedule then belongs to the actor, so that nobody can spend another person's model budget.
    """
    project = schedule.project
    project.lock()
    before = Schedule.objects.filter(pk=schedule.pk).first()
    if not before and project.schedules.count() >= MAX_SCHEDULES:
        raise ValidationError(f"A project has at most {MAX_SCHEDULES} schedules. Delete one first.")
    schedule.user, schedule.problem = actor.user, ""
    schedule.full_clean()
    schedule.at = schedule.at.replace(second=0, microsecond=0, tzinfo=None, fold=0)
    schedule.connections = _ids(project.connections.all(), schedule.connections, "connections", "connection")
    schedule.sets = _ids(project.testsets.all(), schedule.sets, "sets", "test set")
    _fill_in_connections(schedule)
    if len(schedule.connections) > MAX_CONNECTIONS:
        raise ValidationError({"connections": f"A run asks at most {MAX_CONNECTIONS} connections."})
    kept = before.next_run_at if before and before.timing == schedule.timing else None
    schedule.next_run_at = None if schedule.paused else kept or schedule.timing.next_after(timezone.now())
    schedule.save()
    details = _logged_settings(schedule)
    if before:
        old = _logged_settings(before)
        details = {name: change(old[name], new) for name, new in details.items() if new != old[name]}
    record(actor, "schedule.changed" if before else "schedule.created", schedule, project.pk, **details)
    return schedule


@transaction.atomic
def pause_schedule(actor: Actor, schedule: Schedule) -> None:
    """To resume the schedule, save it with `paused` set to False."""
    schedule.paused, schedule.next_run_at = True, None
    schedule.save(update_fields=["paused", "next_run_at"])
    record(actor, "schedule.paused", schedule, schedule.project_id)


@transaction.atomic
def delete_schedule(actor: Actor, schedule: Schedule) -> None:
    record(actor, "schedule.deleted", schedule, schedule.project_id)
    schedule.delete()


def blocking_run(project: Project) -> Run | None:
    """Returns the run that a due schedule must wait for.

    A run that waits for pasted answers does not count, as it can wait for days.
    """
    return next((run for run in project.runs.filter(status__in=Run.ACTIVE) if not run.awaits_answers), None)


def start_due_runs(now: datetime) -> None:
    """Several workers may call this at the same time."""
    for schedule in Schedule.objects.filter(next_run_at__lte=now).order_by("next_run_at"):
        try:
            _start_if_due(schedule, now)
        except Exception:  # it stays due, and must not hold up the others
            logger.exception("Schedule %s could not be fired.", schedule.pk)


@transaction.atomic
def _start_if_due(listed: Schedule, now: datetime) -> None:
    listed.project.lock()
    schedule = Schedule.objects.select_for_update().filter(pk=listed.pk, next_run_at__lte=now).first()
    if schedule is None or blocking_run(schedule.project):
        return
    # The next time is counted from now, so that several missed times cause only one run.
    schedule.next_run_at = schedule.timing.next_after(now)
    actor = Actor(Via.SCHEDULE, schedule.user)
    if schedule.user and (role_of(schedule.user, schedule.project) or 0) >= Role.EDITOR:
        schedule.problem = _start_run(actor, schedule)
    else:
        _pause_for_lost_access(schedule)
    schedule.save()
    if schedule.problem:
        record(actor, "schedule.refused", schedule, schedule.project_id, reason=schedule.problem)
        announce_refusal(schedule)


def _pause_for_lost_access(schedule: Schedule) -> None:
    schedule.paused, schedule.next_run_at = True, None
    schedule.problem = (
        f"{schedule.user or 'Its creator'} may no longer start runs in this project, so the schedule "
        "is paused. If an editor resumes it, it runs in that editor's name."
    )


@receiver(access_changed)
def _pause_schedules_of(actor: Actor, project: Project, user: User, role: Role | None, **_: Any) -> list[str]:
    if role and role >= Role.EDITOR:
        return []
    schedules = list(project.schedules.select_for_update().filter(user=user, paused=False))
    for schedule in schedules:
        _pause_for_lost_access(schedule)
        schedule.save()
        record(actor, "schedule.paused", schedule, project.pk, reason=schedule.problem)
        announce_refusal(schedule)
    return [f"Schedule paused: {schedule}" for schedule in schedules]


@receiver(pre_delete, sender=Connection)
def _remember_deleted_connection(instance: Connection, **_: Any) -> None:
    """Otherwise a schedule that names no connection yet would take one that remains, which nobody chose."""
    for schedule in Schedule.objects.filter(project=instance.project_id):
        if not schedule.connections:
            schedule.connections = [str(instance.pk)]
            schedule.save(update_fields=["connections"])


def _fill_in_connections(schedule: Schedule) -> None:
    """If it names no connection, names those that it would test now. It then never tests another."""
    if schedule.connections:
        return
    project = schedule.project
    try:
        chosen = default_connections(project, list(project.testsets.filter(pk__in=schedule.sets)))
    except CannotStart:  # its runs are refused, with the same reason
        return
    schedule.connections = [str(connection.pk) for connection in chosen]


def _start_run(actor: Actor, schedule: Schedule) -> str:
    """Returns the reason if the run was refused, and otherwise an empty string."""
    project = schedule.project
    if project.connections.filter(pk__in=schedule.connections).count() < len(schedule.connections):
        return "A connection that the schedule names was deleted. Choose again in the schedule."
    if project.testsets.filter(pk__in=schedule.sets).count() < len(schedule.sets):
        return "A test set that the schedule names was deleted. Choose again in the schedule."
    _fill_in_connections(schedule)
    request = RunRequest(
        schedule.connections, schedule.sets, schedule.attack_production, recipients=schedule.recipients
    )
    try:
        start_automatic_run(actor, project, request)
    except NeedsOptIn as error:
        return f"{error} Tick “Attack production too” in the schedule, or leave that test set out."
    except CannotStart as error:
        return str(error)
    except DatabaseError:  # it may pass, and the next sweep tries again
        raise
    except Exception:
        logger.exception("Schedule %s could not start its run.", schedule.pk)
        return "Auditor failed while it started the run. The worker's log has the cause."
    return ""


def _ids(choices: Any, names: list[str], field: str, noun: str) -> list[str]:
    return [str(found.pk) for found in named_in_field(choices, names, field, noun)]


def _names(choices: Any, ids: list[str], if_empty: str) -> list[str]:
    return [found.name for found in choices.filter(pk__in=ids)] if ids else [if_empty]


def _logged_settings(schedule: Schedule) -> dict[str, Any]:
    """Returns the settings for the audit log, with names in place of ids."""
    project = schedule.project
    return model_to_dict(schedule, SETTINGS) | {
        "at": f"{schedule.at:%H:%M}",
        "weekday": schedule.get_weekday_display(),
        "connections": _names(project.connections, schedule.connections, "none yet"),
        "sets": _names(project.testsets, schedule.sets, "all that are confirmed"),
        "belongs_to": schedule.user and schedule.user.get_username(),
    }
