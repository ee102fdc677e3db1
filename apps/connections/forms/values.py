"""Converts between a connection's settings and the flat values of its form."""

import json
from dataclasses import asdict, fields
from typing import Any

from apps.chatbots.target import STEP_LABELS, Linking, RequestStep
from apps.connections.headers import Headers
from apps.connections.settings import Settings, SettingsError, format_json, oauth_step
from apps.connections.types import TYPES, has_whole_body, option_fields_of
from apps.connections.validation import blame_field
from apps.formats.curl.request import read_sign_in
from apps.formats.replies import Join, ReplySettings
from apps.formats.templates.placeholders import DEFAULT_BODY
from apps.formats.templates.validation import check_address, read_json
from apps.llm.choice import ModelChoice

FormValues = dict[str, Any]

SECRET = "secret_"
_COPIED_UNCHANGED = (
    *("name", "type", "authorised", "url", "key", "forget_key", "model_name", "system_prompt", "voice"),
    *("is_production", "login", "forget_login"),
)
_OAUTH_FIELDS = ("oauth_url", "oauth_client_id", "oauth_client_secret", "oauth_scope")
_WITH_DEFAULT = ("method", "concurrency", "per_minute")
_USUAL_TOKEN = "access_token | accessToken | token | jwt | data.access_token | data.accessToken | data.token"


def _write_headers(headers: Headers) -> str:
    return "\n".join(f"{name}: {value}" for name, value in headers)


def read_headers(text: str, field: str) -> Headers:
    lines = [line.partition(":") for line in text.split("\n") if line.strip()]
    for number, (name, colon, _) in enumerate(lines, 1):
        # A line such as "Bearer abc" gets its own advice when the headers are checked.
        if not colon and " " not in name.strip():
            raise SettingsError(field, f"Write header {number} as Name: value.")
    return [(name.strip(), value.strip()) for name, _, value in lines]


def body_field(type_name: str) -> str:
    """Returns the name of the form field that holds the `body` setting. The type may be an unknown one."""
    return "body" if has_whole_body(type_name) else "extra_body"


def values_of(settings: Settings) -> FormValues:
    return {
        **{name: getattr(settings, name) for name in (*_COPIED_UNCHANGED, *_WITH_DEFAULT)},
        **asdict(settings.linking),
        **settings.reading.as_json(),
        "tools": settings.reading.tools,
        **{name: settings.options.get(name, "") for name in option_fields_of(settings.type)},
        **{f"{name}_{part}": v for name, step in settings.steps.items() for part, v in asdict(step).items()},
        **{SECRET + name: value for name, value in settings.secrets.items()},
        "headers": _write_headers(settings.headers),
        "sign_in_headers": _write_headers(settings.sign_in_headers),
        "body": DEFAULT_BODY,
        "extra_body": "",
        body_field(settings.type): settings.body,
        "variables": json.dumps(settings.variables, ensure_ascii=False) if settings.variables else "",
        "model_choice": ModelChoice.from_json(settings.model_choice).value if settings.model_choice else "",
    }


def _given(values: FormValues, kind: Any, prefix: str = "") -> FormValues:
    """The fields of this dataclass that are filled in. A ticked box is posted as text."""
    found = ((field, values.get(prefix + field.name)) for field in fields(kind))
    return {field.name: True if field.type is bool else value for field, value in found if value}


def _steps_in(values: FormValues) -> dict[str, RequestStep]:
    named = (name for name in STEP_LABELS if values.get(f"{name}_url"))
    return {name: RequestStep(**_given(values, RequestStep, f"{name}_")) for name in named}


def choices_in(posted: FormValues) -> Settings:
    """The settings that a paste may leave as they are, from a form that has not been checked."""
    reading = _given(posted, ReplySettings)
    if reading.get("join") not in list(Join):
        reading.pop("join", None)
    return Settings(
        type=posted.get("type", Settings.type),
        url=posted.get("url", "").strip(),
        linking=Linking(**_given(posted, Linking)),
        steps=_steps_in(posted),
        reading=ReplySettings.from_json(reading),
    )


def settings_from(values: FormValues, options: FormValues | None = None) -> Settings:
    """Takes a valid form's cleaned values, and the options to start from. Raises SettingsError."""
    with blame_field("variables"):
        variables = read_json(values["variables"] or "{}")
    if not isinstance(variables, dict):
        raise SettingsError("variables", 'Write them as one JSON object, such as {"locale": "en"}.')
    steps = _steps_in(values)
    sign_in_headers = read_headers(values["sign_in_headers"], "sign_in_headers")
    if values["login_paste"]:
        steps["sign_in"], sign_in_headers = _pasted_sign_in(values)
    elif any(values[name] for name in _OAUTH_FIELDS):
        steps["sign_in"], sign_in_headers = _oauth(values), []
    options = options or {}
    entered = {name: values[name] for name in TYPES[values["type"]].option_fields}
    return Settings(
        **{name: values[name] for name in _COPIED_UNCHANGED},
        **{name: values[name] for name in _WITH_DEFAULT if values[name] not in (None, "")},
        headers=read_headers(values["headers"], "headers"),
        body=values[body_field(values["type"])],
        secrets={name.removeprefix(SECRET): v for name, v in values.items() if name.startswith(SECRET) and v},
        model_choice=values["model_choice"],
        variables=variables,
        linking=Linking(**_given(values, Linking)),
        steps=steps,
        sign_in_headers=sign_in_headers,
        reading=ReplySettings.from_json(_given(values, ReplySettings)),
        options=options
        | {name: value for name, value in entered.items() if value not in (None, "") or name in options},
    )


def _oauth(values: FormValues) -> RequestStep:
    if not values["oauth_url"]:
        raise SettingsError("oauth_url", "Enter the token address too, or leave all the OAuth fields empty.")
    with blame_field("oauth_url"):
        check_address(values["oauth_url"])
    if not (values["oauth_client_id"] and values["oauth_client_secret"]):
        raise SettingsError("oauth_client_secret", "Enter both the client id and the client secret.")
    return oauth_step(*(values[name] for name in _OAUTH_FIELDS))


def _pasted_sign_in(values: FormValues) -> tuple[RequestStep, Headers]:
    with blame_field("login_paste"):
        request, as_form = read_sign_in(values["login_paste"])
    by_cookie = "cookie: {{key}}" in values["headers"].lower()
    path = values["sign_in_path"] or ("" if by_cookie else _USUAL_TOKEN)
    body = "" if request.body is None else format_json(request.body)
    return RequestStep(request.url, request.method, body, as_form, path), list(request.headers.items())
