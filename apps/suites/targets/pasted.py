"""Chatbots that are read from a curl command or a WebSocket's handshake."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import urlsplit

from apps.connections.conversation_ids import as_learned
from apps.connections.fill_in.inputs import KEPT
from apps.connections.models import Connection
from apps.connections.pasted_settings import settings_from_handshake, settings_from_paste
from apps.connections.settings import Settings, SettingsError, settings_of
from apps.connections.types import TYPES
from apps.formats.curl import Paste, PasteError, read_paste
from apps.formats.curl.types import Environment, PlaceholderNote
from apps.formats.templates.placeholders import PLACEHOLDER, placeholders_in
from apps.outbound.addresses import handshake_address
from apps.outbound.masking import names_a_credential
from apps.projects.commands import BadInput, as_bad_input
from apps.suites.claims import ConnectionClaims
from apps.suites.targets.connecting import check_settings, explain_settings_errors, run_test
from apps.suites.targets.options import TargetOptions
from apps.suites.variables import with_secrets_hidden


@dataclass(frozen=True)
class CurlTarget:
    paste: Paste
    options: TargetOptions
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)  # those that the command uses

    @classmethod
    def parse(
        cls, command: str, options: TargetOptions, environment: Environment | None = None
    ) -> "CurlTarget":
        with as_bad_input(PasteError):
            paste = _read_with_key(partial(read_paste, command), options.key, environment)
        if options.system_prompt is not None:
            paste = replace(paste, system_prompt=options.system_prompt)
        return cls(paste, options, environment.used if environment else {})

    def check(self) -> None:
        with as_bad_input(PasteError, SettingsError):
            check_settings(self.settings_for(None), "chatbot")

    def connect(self, claims: ConnectionClaims) -> Connection:
        with explain_settings_errors(claims.advice):
            connection = claims.save(self.settings_for, is_default=not self.options.name)
        uses_saved_key = connection.sealed_key and not (self.paste.key or "sign_in" in connection.steps)
        if uses_saved_key:
            claims.say(f"The command holds no key, so the one saved for {connection.name} is used.")
        has_key = self.options.key or uses_saved_key or "sign_in" in connection.steps
        if self.variables:
            claims.say(f"Variables from the environment: {', '.join(self.variables)}.")
        for note in self.paste.notes:
            if not (has_key and isinstance(note, PlaceholderNote)):
                claims.say(note)
        return run_test(connection, claims)

    @property
    def _name(self) -> str:
        return self.options.name_or(self.paste.model or urlsplit(self.paste.url).netloc)

    def settings_for(self, saved: Connection | None) -> Settings:
        settings = settings_from_paste(self.paste, settings_of(saved) if saved else None)
        return replace(self.options.apply(with_secrets_hidden(settings, self.variables)), name=self._name)


@dataclass(frozen=True)
class SocketTarget:
    """A chatbot that speaks over a WebSocket."""

    settings: Settings
    notes: list[str]
    options: TargetOptions
    quiet_seconds: float | None = None

    @classmethod
    def parse(
        cls,
        address: str,
        message: str,
        options: TargetOptions,
        *,
        first_messages: str = "",
        headers: Sequence[tuple[str, str]] = (),
        quiet_seconds: float | None = None,
        environment: Environment | None = None,
    ) -> "SocketTarget":
        """`address` may also be the curl command of the handshake."""
        from apps.formats.websocket.handshake import read_handshake  # slow to load

        def read(variables: Environment | None) -> Paste:
            if not (paste := read_handshake(address, variables)):
                raise BadInput(
                    "--message needs a WebSocket: an address that starts with wss:// or ws://, or the curl "
                    "command of its handshake."
                )
            return paste

        with as_bad_input(PasteError, SettingsError):
            paste = _read_with_key(read, options.key, environment)
            notes = [note for note in paste.notes if not (options.key and isinstance(note, PlaceholderNote))]
            settings = settings_from_handshake(paste)
            settings = replace(
                settings,
                body=message,
                headers=[*settings.headers, *headers],
                forget_key=settings.forget_key and not headers,
                options={"first_messages": first_messages, "quiet_seconds": quiet_seconds},
            )
            settings = TYPES[paste.type].read_sample(settings, notes, is_new=True)
        settings = with_secrets_hidden(settings, environment.used if environment else {})
        return cls(settings, list(dict.fromkeys(notes)), options, quiet_seconds)

    def check(self) -> None:
        with as_bad_input(SettingsError):
            settings = self.settings_for(None)
            check_settings(replace(settings, url=handshake_address(settings.url)), "chatbot")

    def connect(self, claims: ConnectionClaims) -> Connection:
        with explain_settings_errors(claims.advice):
            connection = claims.save(self.settings_for, is_default=not self.options.name)
        for note in self.notes:
            claims.say(note)
        return run_test(connection, claims)

    def settings_for(self, saved: Connection | None) -> Settings:
        settings = self.settings
        if saved:
            settings = replace(settings, **{name: getattr(saved, name) for name in (*KEPT, "system_prompt")})
        if saved and saved.type == settings.type:
            # What its page or an earlier test has set stays, so that the same command makes no revision.
            before = settings_of(saved)
            settings = self.options.with_saved_sign_in(as_learned(settings, before), saved)
            kept = {
                name: before.options[name] for name in ("answer_pings", "send_binary") if before.options[name]
            }
            kept["quiet_seconds"] = self.quiet_seconds or before.options["quiet_seconds"]
            settings = replace(settings, options=settings.options | kept)
            if _fixed_text(before) == _fixed_text(settings):
                linking = replace(
                    before.linking, pasted_id=before.linking.pasted_id and settings.linking.pasted_id
                )
                settings = replace(settings, linking=linking, reading=before.reading)
        if self.options.system_prompt is not None:
            settings = replace(settings, system_prompt=self.options.system_prompt)
        return replace(self.options.apply(settings), name=self.options.name_or(urlsplit(settings.url).netloc))


def _fixed_text(settings: Settings) -> str:
    return PLACEHOLDER.sub("", settings.url + settings.body)


def _read_with_key(
    read: Callable[[Environment | None], Paste], key: str, environment: Environment | None
) -> Paste:
    """A key that is given takes the place of the command's own, also if that is an exported variable."""
    if not key:
        return read(environment)
    if not environment:
        return _with_key(read(None), key)
    values = environment.values
    public = {name: value for name, value in values.items() if not names_a_credential(name)}
    with suppress(PasteError):  # such as AUTH_HOST in the address
        paste = _with_key(read(replace(environment, values=public, missing=(missing := list[str]()))), key)
        if len(withheld := [name for name in missing if values.get(name)]) <= 1 and not _has_gaps(paste):
            environment.missing += [name for name in missing if name not in withheld]
            return paste
    others = {name: value for name, value in values.items() if value.strip() != key}
    return _with_key(read(replace(environment, values=others)), key)


def _has_gaps(paste: Paste) -> bool:
    names = placeholders_in(paste.url, paste.headers, paste.body)
    return None in paste.secrets.values() or any(
        n.startswith("vars.") and names_a_credential(n) for n in names
    )


def _with_key(paste: Paste, key: str) -> Paste:
    """If the command has no empty place for its main key, the key fills the first empty secret."""
    empty_secrets = [name for name, value in paste.secrets.items() if value is None]
    if empty_secrets and (paste.key or not paste.key_header):
        return replace(paste, secrets=paste.secrets | {empty_secrets[0]: key})
    return replace(paste, key=key)
