"""The project secrets that are saved with a connection and deleted with it."""

import json
from dataclasses import replace
from itertools import count
from typing import Any
from urllib.parse import unquote

from apps.auditlog.log import Actor
from apps.chatbots.target import Linking, RequestStep
from apps.connections.fingerprints import fingerprint
from apps.connections.headers import Headers, credentials_in, is_masked
from apps.connections.models import Connection
from apps.connections.settings import Settings, format_json
from apps.formats.curl import jwt_expiry
from apps.formats.curl.credentials import is_credential
from apps.formats.curl.names import field_name, put, secret_name
from apps.formats.json_values import with_texts
from apps.formats.templates.placeholders import PLACEHOLDER, braced, secrets_in, walk
from apps.outbound.addresses import origin_of
from apps.projects.secrets import delete_secret, save_secret


def _unused_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name[:55]}_{number}" for number in count(2))
    return name if name not in taken else next(other for other in numbered if other not in taken)


def holds_a_credential(name: str, value: str) -> bool:
    is_password = value and name.lower() in ("pass", "passcode", "passphrase", "pin", "client_assertion")
    return bool(is_password) or is_credential(name[:80], value)


def extract_secrets(settings: Settings) -> Settings:
    """Addresses and bodies are stored readable, so a credential that is typed into one becomes a secret."""
    secrets = dict(settings.secrets)
    taken = secrets_in(vars(settings), [vars(step) for step in settings.steps.values()])

    def extract(name: str, value: str) -> str | None:
        if PLACEHOLDER.search(value) or not holds_a_credential(name, value):
            return None
        taken.add(name := _unused_name(secret_name(name), taken))
        secrets[name] = value
        return braced(f"secrets.{name}")

    def from_address(url: str) -> str:
        path, mark, query = url.partition("?")
        pairs = (pair.partition("=") for pair in query.split("&"))
        return path + mark + "&".join(n + equals + (extract(n, unquote(v)) or v) for n, equals, v in pairs)

    def from_body(text: str) -> str:
        body, before = json.loads(text or "null"), len(secrets)
        for path, value in list(walk(body)):
            if isinstance(value, str) and (placeholder := extract(field_name(path), value)):
                body = put(body, path, placeholder)
        return text if len(secrets) == before else format_json(body)

    return replace(
        settings,
        url=from_address(settings.url),
        body=from_body(settings.body),
        steps={
            n: replace(s, url=from_address(s.url), body=from_body(s.body)) for n, s in settings.steps.items()
        },
        secrets=secrets,
    )


def _origins_of_secrets(settings: Settings, connection: Connection) -> dict[str, set[str]]:
    """A secret is sealed only for the origins of the requests that use it."""
    own = [settings.body, settings.headers, settings.options, vars(settings.linking)]
    requests: list[tuple[str, Any]] = [(step.url, vars(step)) for step in settings.steps.values()]
    requests.append((settings.url, [own, _header_placeholders(connection.headers)]))
    if sign_in := settings.steps.get("sign_in"):
        requests.append(
            (sign_in.url, [settings.sign_in_headers, _header_placeholders(connection.sign_in_headers)])
        )
    origins: dict[str, set[str]] = {}
    for url, rest in requests:
        for name in secrets_in(url, rest):
            origins.setdefault(name, set()).add(origin_of(url))
    return origins


def _header_placeholders(stored: list[dict[str, Any]]) -> list[Any]:
    return [header.get("places") for header in stored]


def _used_by_others(connection: Connection) -> set[str]:
    others = connection.project.connections.exclude(pk=connection.pk)
    return {name for other in others for name in other.secret_names}


def save_own_secrets(actor: Actor, connection: Connection, settings: Settings, *, moved: bool) -> Settings:
    """Saves the new values. If a name is already taken, the returned settings use a different name."""
    if not settings.secrets:
        return settings
    existing = {secret.name: secret for secret in connection.project.secrets.all()}
    own = {s.name: pasted for s in existing.values() if (pasted := connection.own_secrets.get(str(s.pk)))}
    shared, origins = _used_by_others(connection), _origins_of_secrets(settings, connection)
    taken = {*existing, *shared}
    names = {}
    for pasted, value in settings.secrets.items():
        if pasted not in origins:
            continue
        mine = (name for name in own if name == pasted or (own[name] == pasted and name not in origins))
        # A shared secret may be renewed, but moving it to another origin would break the other connections.
        renewable = {n for n in own if not moved and set(existing[n].sealed) == origins[pasted]}
        name = next((n for n in mine if n not in shared or n in renewable), None)
        name = name or (_unused_name(pasted, taken | set(origins)) if pasted in taken else pasted)
        taken.add(name)
        secret = save_secret(
            actor, connection.project, name, value, origins[pasted], with_connection=connection.pk
        )
        connection.own_secrets.setdefault(str(secret.pk), pasted)
        record_credential(connection, name, value)
        names[f"secrets.{pasted}"] = secret.placeholder
    return _rename_secrets(settings, names)


def _rename_secrets(settings: Settings, names: dict[str, str]) -> Settings:
    """No place may keep the old name, which belongs to a secret that this person did not enter."""

    def renamed(value: Any) -> Any:
        return with_texts(value, lambda _, text: PLACEHOLDER.sub(lambda m: names.get(m[1], m[0]), text))

    return replace(
        settings,
        url=renamed(settings.url),
        body=renamed(settings.body),
        linking=Linking(**renamed(vars(settings.linking))),
        options=renamed(settings.options),
        headers=[(name, renamed(value)) for name, value in settings.headers],
        sign_in_headers=[(name, renamed(value)) for name, value in settings.sign_in_headers],
        steps={name: RequestStep(**renamed(vars(step))) for name, step in settings.steps.items()},
    )


def header_slot(name: str) -> str:
    """The name under which a credential that was typed into a header is recorded."""
    return f"header {name.lower()}"


def forget_credential(connection: Connection, name: str) -> None:
    connection.expiries.pop(name, None)
    connection.fingerprints.pop(name, None)


def record_credential(connection: Connection, name: str, value: str) -> None:
    """Keeps what pages need to know of a value that they cannot unseal."""
    forget_credential(connection, name)
    connection.fingerprints[name] = fingerprint(value)
    if moment := jwt_expiry(value):
        connection.expiries[name] = moment.isoformat()


def forget_unused_credentials(connection: Connection) -> None:
    sealed = {header_slot(header["name"]) for header in connection.headers if "sealed" in header}
    for name in connection.fingerprints.keys() - {"key", *sealed, *connection.secret_names}:
        forget_credential(connection, name)


def record_header_credentials(connection: Connection, headers: Headers) -> None:
    """A masked or empty value keeps what was recorded."""
    for name, value in headers:
        if not is_masked(value) and credentials_in({name: value}):
            record_credential(connection, header_slot(name), value)


def drop_own_secrets(actor: Actor, connection: Connection, *, keep: set[str]) -> None:
    """A secret that another connection also uses stays in the project."""
    if not connection.own_secrets:
        return
    own = connection.project.secrets.filter(pk__in=list(connection.own_secrets))
    unused = list(own.exclude(name__in=keep))
    shared = _used_by_others(connection) if unused else set()
    for secret in unused:
        del connection.own_secrets[str(secret.pk)]
        forget_credential(connection, secret.name)
        if secret.name not in shared:
            delete_secret(actor, secret, with_connection=connection.pk)
