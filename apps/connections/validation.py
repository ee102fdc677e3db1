"""Finds the mistakes in a connection's settings before anything is stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from apps.chatbots.target import STEP_LABELS, RequestStep
from apps.connections.headers import Headers, is_masked
from apps.connections.settings import ChatbotVoice, Settings, SettingsError
from apps.formats.curl import PasteError
from apps.formats.replies.selectors import SelectorError, parse_selector
from apps.formats.replies.settings import NAMED_SOURCES
from apps.formats.templates.placeholders import placeholders_in, sole_placeholder, walk
from apps.formats.templates.validation import (
    MAX_CHARACTERS,
    TemplateError,
    check_address,
    check_credential,
    check_headers,
    read_body,
    read_history_shape,
    read_json,
)
from apps.outbound.addresses import origin_of
from apps.outbound.masking import storable

MAX_CONCURRENCY = 256
MAX_PER_MINUTE = 1_000_000
METHODS = ("POST", "PUT", "PATCH", "GET")
_MAX_LENGTHS = {"name": 100, "url": 8000, "model_name": 200, "system_prompt": MAX_CHARACTERS}


@contextmanager
def blame_field(field: str) -> Iterator[None]:
    """Turns an error in a template, a selector or a paste into a SettingsError for this field."""
    try:
        yield
    except (TemplateError, SelectorError, PasteError) as error:
        raise SettingsError(field, str(error)) from None


def check_common(settings: Settings) -> None:
    for path, value in walk(asdict(settings)):
        if isinstance(value, str) and storable(value) != value:
            raise SettingsError(str(path[0]), "This holds an invisible character that cannot be saved.")
    for field, limit in _MAX_LENGTHS.items():
        if len(getattr(settings, field)) > limit:
            raise SettingsError(field, f"The {field.replace('_', ' ')} is over {limit:,} characters long.")
    if settings.voice and settings.voice not in ChatbotVoice.values:
        raise SettingsError("voice", f"The voice is one of {', '.join(ChatbotVoice.values)}.")
    check_limits(settings.concurrency, settings.per_minute)


def check_limits(concurrency: int, per_minute: int) -> None:
    if not 1 <= concurrency <= MAX_CONCURRENCY:
        raise SettingsError("concurrency", f"The questions at once must be from 1 to {MAX_CONCURRENCY}.")
    if not 0 <= per_minute <= MAX_PER_MINUTE:
        raise SettingsError(
            "per_minute", f"The questions a minute must be from 0 (no limit) to {MAX_PER_MINUTE:,}."
        )


def check_request(settings: Settings) -> None:
    """Checks everything about the request except its body, which each type checks itself."""
    with blame_field("url"):
        check_address(settings.url)
    if settings.method not in METHODS:
        raise SettingsError("method", f"The method is one of {', '.join(METHODS)}.")
    with blame_field("key"):
        check_credential(settings.key)
    _check_headers("headers", settings.headers)
    _check_headers("sign_in_headers", settings.sign_in_headers)
    linking = settings.linking
    with blame_field("user_item"):
        read_history_shape(linking.user_item)
    with blame_field("bot_item"):
        read_history_shape(linking.user_item, linking.bot_item)
    with blame_field("first_turn"):
        read_json(linking.first_turn or "null")
    if linking.pasted_id and not (sole_placeholder(linking.pasted_id) or "").startswith("secrets."):
        raise SettingsError("pasted_id", "The pasted session id must be one {{secrets.NAME}}.")
    for field in ("answer", "passages", "tools", "conversation_id", "replacement"):
        selector = getattr(settings.reading, field)
        if selector and not (field == "passages" and selector == NAMED_SOURCES):
            with blame_field(field):
                parse_selector(selector)
    for name, step in settings.steps.items():
        _check_step(name, step, settings)
    with blame_field("body"):
        for name in placeholders_in(asdict(settings)):
            if name.startswith("step."):
                parse_selector(name.removeprefix("step."))


def check_token_sign_in(settings: Settings) -> None:
    """For the types that can sign in only for a token."""
    if "sign_in" in settings.steps and not settings.steps["sign_in"].path:
        raise SettingsError(
            "sign_in_path", "Enter the path of the token in the sign-in's reply, such as access_token."
        )


def _check_headers(field: str, headers: Headers) -> None:
    with blame_field(field):
        check_headers((name, "" if is_masked(value) else value) for name, value in headers)
    for name, _ in headers:
        if name.lower() in ("content-length", "transfer-encoding"):
            raise SettingsError(field, f"Remove the header {name}: Auditor sets it for each request.")


def _check_step(name: str, step: RequestStep, settings: Settings) -> None:
    if name not in STEP_LABELS or step.method not in METHODS:
        raise SettingsError(
            "steps", f"A step is one of {', '.join(STEP_LABELS)}, with a method such as POST."
        )
    with blame_field(f"{name}_url"):
        check_address(step.url)
    with blame_field(f"{name}_body"):
        body = read_body(step.body, asks=False) if step.body else {}
    if step.as_form and not isinstance(body, dict):
        raise SettingsError(f"{name}_body", 'Write form fields as one JSON object: {"name": "value"}.')
    if step.path:
        with blame_field(f"{name}_path"):
            parse_selector(step.path)
    elif name == "poll":
        raise SettingsError("poll_path", "Say what appears when the answer is ready, as in [status=done].")
    if origin_of(step.url) == origin_of(settings.url):
        return
    if name != "sign_in":
        raise SettingsError(
            f"{name}_url",
            f"This step carries the connection's key, so it must stay on {origin_of(settings.url)}.",
        )
    if "key" in placeholders_in(settings.sign_in_headers):
        raise SettingsError(
            "sign_in_headers", "The key goes only to the chatbot's own host. Use a {{secrets.NAME}} here."
        )
