"""Creates, changes and deletes connections. Pages, commands and the API all go through here."""

import json
from collections.abc import Container
from dataclasses import replace
from itertools import chain, count
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID, uuid4

from django.contrib.auth.models import User
from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from apps.auditlog.log import Actor, record
from apps.connections.connection_test import TEST
from apps.connections.headers import comparable_headers, seal_headers
from apps.connections.login import read_login
from apps.connections.models import Connection
from apps.connections.own_secrets import (
    drop_own_secrets,
    extract_secrets,
    forget_credential,
    forget_unused_credentials,
    record_credential,
    record_header_credentials,
    save_own_secrets,
)
from apps.connections.pasted_settings import settings_from_paste
from apps.connections.settings import Settings, SettingsError, settings_of, store_unsealed
from apps.connections.sign_in_secrets import check_sign_in_secrets, remember_sign_in
from apps.connections.types import TYPES
from apps.connections.validation import blame_field, check_common
from apps.formats.curl import read_paste
from apps.formats.templates.placeholders import placeholders_in
from apps.formats.templates.validation import MAX_HEADERS
from apps.llm.choice import ModelChoice, choices_for, main_choice
from apps.outbound.addresses import is_same_origin, origin_of
from apps.outbound.sealing import last_four, seal
from apps.projects.models import Project, Secret
from apps.projects.secrets import secret_changed


def model_choices(user: User, project: Project, saved: Connection | None) -> dict[str, ModelChoice]:
    """The models that this user may choose for a connection, by id. Anyone may keep the saved one."""
    kept = ModelChoice.from_json(saved.model_choice) if saved and saved.model_choice else None
    choices: dict[str, ModelChoice] = {}
    for choice in filter(None, [kept, main_choice(project), *choices_for(user, project)]):
        choices.setdefault(choice.value, choice)
    return choices


def as_edited(settings: Settings, saved: Connection | None) -> Settings:
    """The sample may reach its own local port. It loses that permission when a person moves it elsewhere."""
    is_sample = bool(saved and saved.is_sample and is_same_origin(settings.url, saved.url))
    return replace(settings, is_sample=is_sample)


def clean_settings(project: Project, settings: Settings) -> Settings:
    """Returns the settings as they would be saved. Raises SettingsError."""
    if settings.type not in TYPES:
        raise SettingsError("type", f"The type is one of {', '.join(TYPES)}.")
    check_common(settings)
    settings = extract_secrets(TYPES[settings.type].clean(project, settings))
    name = settings.name.strip() or settings.model_name or urlsplit(settings.url).netloc
    signs_in = "sign_in" in settings.steps
    return replace(settings, name=name[:100], sign_in_headers=settings.sign_in_headers if signs_in else [])


def name_stem(name: str) -> str:
    return name[:93]  # leaves room for a number


def unused_name(name: str, taken: Container[str]) -> str:
    """Chatbots that share a default name are numbered: “host”, “host (2)”."""
    names = chain([name], (f"{name_stem(name)} ({number})" for number in count(2)))
    return next(free for free in names if free not in taken)


@transaction.atomic
def save_connection(
    actor: Actor,
    project: Project,
    settings: Settings,
    connection: Connection | None = None,
    *,
    test: bool = True,
) -> Connection:
    """Raises SettingsError. A worker then tests it, unless the caller will use `test_now` instead."""
    is_unnamed = not settings.name.strip()
    settings = clean_settings(project, settings)
    if is_unnamed:
        project.lock()
        others = project.connections.exclude(pk__in=[connection.pk] if connection else [])
        settings = replace(
            settings, name=unused_name(settings.name, {*others.values_list("name", flat=True)})
        )
    is_new = connection is None
    row = _lock(connection) if connection else Connection(project=project)
    before, old = row.behaviour, settings_of(row)
    old_fingerprints = dict(row.fingerprints)
    origin = _origin(settings.url)
    moved = origin != _origin(old.url)
    if is_new or moved:
        if not settings.authorised:
            raise SettingsError("authorised", "Confirm that you are authorised to test this chatbot.")
        row.authorised_by, row.authorised_at = actor.name, timezone.now()

    remember_sign_in(row)
    check_sign_in_secrets(project.pk, settings)
    settings = save_own_secrets(actor, row, settings, moved=moved)
    store_unsealed(settings, row)
    _seal_key(row, settings, origin, moved=moved)
    _seal_login(row, settings, origin, moved=moved)
    _seal_headers(row, settings, old)
    record_header_credentials(row, settings.headers)
    drop_own_secrets(actor, row, keep=row.secret_names)
    forget_unused_credentials(row)
    changed = [name for name, value in row.behaviour.items() if value != before[name]]
    if {"type", "reading", "options"}.intersection(changed):
        row.how_found = ""
    if changed and not is_new:
        row.revision += 1
    if not is_new and (changed or row.fingerprints != old_fingerprints):
        row.tries.all().delete()  # a chat holds the cookies of the old sign-in
    if {"type", "url"}.intersection(changed):
        row.offered = {}
    _start_test(row, in_worker=test)
    if is_new:
        record(actor, "connection.created", row, project.pk, type=row.type, authorised=True)
    else:
        changed += [
            n
            for n in ("name", "voice", "concurrency", "per_minute", "is_production")
            if getattr(old, n) != getattr(row, n)
        ]
        changed += ["key"] * bool(settings.key or settings.forget_key)
        changed += ["login"] * bool(settings.login or settings.forget_login)
        record(actor, "connection.changed", row, project.pk, changed=changed, authorised_again=moved)
    return row


def _lock(connection: Connection) -> Connection:
    return Connection.objects.select_for_update().get(pk=connection.pk)


def _origin(url: str) -> str:
    return origin_of(url) if url else ""


def _seal_key(row: Connection, settings: Settings, origin: str, *, moved: bool) -> None:
    if settings.key:
        row.sealed_key, row.key_last_four = seal(settings.key, origin), last_four(settings.key)
        record_credential(row, "key", settings.key)
    elif settings.forget_key or row.connection_type.takes_login:
        row.sealed_key = row.key_last_four = ""
        forget_credential(row, "key")
    elif moved and row.sealed_key:
        raise SettingsError(
            "key", "The address has changed, so enter the key again, or remove the saved one."
        )


def _seal_login(row: Connection, settings: Settings, origin: str, *, moved: bool) -> None:
    if settings.login:
        if not row.connection_type.takes_login:
            raise SettingsError("login", "Only a website widget takes a saved login.")
        row.sealed_login = seal(json.dumps(read_login(settings.login, settings.url)), origin)
    elif settings.forget_login or not row.connection_type.takes_login:
        row.sealed_login = ""
    elif moved and row.sealed_login:
        raise SettingsError(
            "login", "The address has changed, so paste the login again, or remove the saved one."
        )


def _seal_headers(row: Connection, settings: Settings, old: Settings) -> None:
    for field, url, old_url in (
        ("headers", settings.url, old.url),
        ("sign_in_headers", _sign_in_url(settings), _sign_in_url(old)),
    ):
        origin = _origin(url)
        with blame_field(field):
            # The sign-in's headers get a token for the chatbot, so they also move with the chatbot.
            moved = origin != _origin(old_url) or _origin(settings.url) != _origin(old.url)
            setattr(
                row, field, seal_headers(getattr(settings, field), origin, getattr(row, field), moved=moved)
            )
    gets_token = "sign_in" in settings.steps and settings.steps["sign_in"].path
    unplaced_key = row.sealed_key and "key" not in placeholders_in(row.sign_in_headers)
    if (gets_token or unplaced_key) and "key" not in placeholders_in(row.headers):
        name, value = row.connection_type.key_header(row.url)
        if name.lower() in comparable_headers(row.headers) or len(row.headers) >= MAX_HEADERS:
            raise SettingsError(
                "headers", f"No header has a place for the key. Write one like {name}: {value}"
            )
        row.headers.insert(0, {"name": name, "value": value})


def _sign_in_url(settings: Settings) -> str:
    return settings.steps["sign_in"].url if "sign_in" in settings.steps else ""


def _start_test(row: Connection, *, in_worker: bool) -> None:
    row.test_id = uuid4()
    row.status = Connection.Status.TESTING if in_worker else Connection.Status.UNTESTED
    row.save()
    if in_worker:
        TEST.enqueue(row.test_id)


@transaction.atomic
def request_test(actor: Actor, connection: Connection) -> None:
    record(actor, "connection.test_requested", connection, connection.project_id)
    _start_test(_lock(connection), in_worker=True)


@receiver(secret_changed)
def _retest_users_of(secret: Secret, value: str | None, with_connection: UUID | None, **_: Any) -> None:
    """What is known of the connections that use this secret was seen with its old value."""
    others = (one for one in secret.project.connections.all() if one.pk != with_connection)
    for row in [_lock(connection) for connection in others if secret.name in connection.secret_names]:
        if value is None:
            forget_credential(row, secret.name)
        else:
            record_credential(row, secret.name, value)
        row.tries.all().delete()
        # A script may start a run right after it has saved the secret, and “Testing” would refuse that.
        row.test_id, row.status = uuid4(), row.status if row.can_be_asked else Connection.Status.TESTING
        row.save()
        TEST.enqueue(row.test_id)


def connection_from_paste(
    actor: Actor, project: Project, text: str, *, test: bool = True, **changes: Any
) -> Connection:
    """`changes` are fields of `Settings`, which replace those of the paste.

    The caller must confirm that the actor is authorised. Raises PasteError or SettingsError.
    """
    settings = replace(settings_from_paste(read_paste(text)), authorised=True, **changes)
    return save_connection(actor, project, settings, test=test)


@transaction.atomic
def delete_connection(actor: Actor, connection: Connection) -> None:
    record(actor, "connection.deleted", connection, connection.project_id)
    remember_sign_in(connection)
    drop_own_secrets(actor, connection, keep=set())
    connection.delete()
