"""Creates, changes and deletes projects and their members. A project always keeps one owner."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.dispatch import Signal

from apps.auditlog.log import Actor, change, record
from apps.projects.lost_access import end_lost_access
from apps.projects.models import Member, Project, Role

# Sent with `project`, in the transaction, before anything that goes with it is listed.
about_to_remove = Signal()


class BadProjectName(Exception):
    pass


class LastOwner(Exception):
    pass


@transaction.atomic
def create_project(actor: Actor, project: Project) -> Project:
    project.created_by = actor.user
    project.save()
    if actor.user:
        Member.objects.create(project=project, user=actor.user, role=Role.OWNER)
    record(actor, "project.created", project, project.pk)
    return project


@transaction.atomic
def save_settings(actor: Actor, project: Project, values: Mapping[str, Any]) -> Project:
    """Takes the cleaned values of `settings_fields`."""
    saved = vars(project)
    changes = {name: change(saved[name], new) for name, new in values.items() if new != saved[name]}
    saved.update(values)
    project.save(update_fields=list(changes))  # someone may have saved another field since it was read
    record(actor, "project.changed", project, project.pk, **changes)
    return project


@transaction.atomic
def remove_project(actor: Actor, project: Project) -> None:
    record(actor, "project.deleted", project, project.pk)
    about_to_remove.send(Project, project=project)
    project.delete()


@transaction.atomic
def project_named(actor: Actor, name: str) -> Project:
    """For commands: the project with this name or id, created if it is named for the first time."""
    if connection.vendor == "postgresql":  # it has no row to lock yet; SQLite has one writer anyway
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [zlib.crc32(ascii(name.strip()).encode())])
    return find_project(name) or create_project(actor, Project(name=name.strip()))


def find_project(name: str) -> Project | None:
    name = name.strip()
    if not 0 < len(name) <= 100:
        raise BadProjectName("A project's name has 1 to 100 characters.")
    found = list(Project.objects.filter(name=name))
    with suppress(ValueError):
        found += Project.objects.filter(pk=UUID(name))
    if len(found) > 1:
        ids = ", ".join(str(project.pk) for project in found)
        raise BadProjectName(f"Several projects are called {name}. Give one of their ids instead: {ids}")
    return found[0] if found else None


@transaction.atomic
def join(actor: Actor, project: Project, user: User, role: Role) -> None:
    """A member who has a higher role keeps it."""
    end_lost_access(actor, project, user)
    member, created = project.members.get_or_create(user=user, defaults={"role": role})
    if created:
        record(actor, "member.added", member, project.pk)
    elif member.role < role:
        set_role(actor, member, role)


@transaction.atomic
def set_role(actor: Actor, member: Member, role: Role, *, reads_audit_log: bool = False) -> list[str]:
    """Returns what ended because the new role does not allow it."""
    reads_audit_log &= role == Role.VIEWER
    changes = {}
    if role != member.role:
        _keep_an_owner(member)
        changes["role"] = change(member.get_role_display(), role.label)
    if reads_audit_log != member.reads_audit_log:
        changes["reads_audit_log"] = change(member.reads_audit_log, reads_audit_log)
    if not changes:
        return []
    ended = end_lost_access(actor, member.project, member.user)
    is_lowered = role < member.role
    member.role, member.reads_audit_log = role, reads_audit_log
    Member.objects.filter(pk=member.pk).update(role=role, reads_audit_log=reads_audit_log)
    record(actor, "member.changed", member, member.project_id, **changes)
    return ended + end_lost_access(actor, member.project, member.user, is_lowered=is_lowered)


@transaction.atomic
def remove_member(actor: Actor, member: Member) -> list[str]:
    """Returns what ended with the membership."""
    _keep_an_owner(member)
    record(actor, "member.removed", member, member.project_id)
    member.delete()
    return end_lost_access(actor, member.project, member.user, is_lowered=True)


def is_last_owner(member: Member) -> bool:
    owners = Member.objects.filter(project=member.project_id, role=Role.OWNER, user__is_active=True)
    return list(owners.values_list("pk", flat=True)[:2]) == [member.pk]


def _keep_an_owner(member: Member) -> None:
    project = member.project
    project.lock()  # or two owners could remove each other at the same moment
    if is_last_owner(member):
        raise LastOwner(f"{member.user} is the only owner of {project}. Make someone else an owner first.")
