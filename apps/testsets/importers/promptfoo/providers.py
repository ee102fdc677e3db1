"""Reads promptfoo's HTTP providers, and writes each as a curl command for a new connection."""

import json
import re
import shlex
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from apps.connections.redaction import scrub
from apps.formats.json_values import with_texts
from apps.formats.templates.placeholders import CONVERSATION_ID, QUESTION, braced
from apps.outbound.masking import MASK, names_a_credential, storable
from apps.testsets.importers.collector import Collector
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.promptfoo import templates
from apps.testsets.importers.promptfoo.templates import NotImported
from apps.testsets.importers.types import ImportNote
from apps.testsets.importers.values import as_list, as_text, json_or_none

MOST_PROVIDERS = 10
LONGEST_REQUEST = 2000

_DUMPED = re.compile(r"\{\{ *(\w+) *\| *dump *\}\}")  # a value as JSON
FROM_ENVIRONMENT = re.compile(r"\{\{ *env\.(\w+) *\}\}")
# What `scrub` leaves, because a model may need it: ids, and shorter or plainer keys.
_MAY_BE_A_KEY = re.compile(r"(?<![\w+=])(?=[\w+=]*\d)[\w+=]{12,}|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\bsk-[\w-]+")
_SCHEME = re.compile(r"(?:bearer|basic|token) ", re.IGNORECASE)
_BEYOND_A_REQUEST = ("request", "transformRequest", "auth", "signatureAuth", "session", "multipart")


@dataclass(frozen=True)
class ProviderRequest:
    url: str
    method: str
    headers: dict[str, str]
    body: Any


def providers_of(config: dict[str, Any]) -> list[dict[str, Any]]:
    return list(map(_normalise_provider, as_list(config.get("providers") or config.get("targets"))))


def provider_name(provider: dict[str, Any]) -> str:
    return excerpt(as_text(provider.get("label")) or _hide_keys("", as_text(provider["id"]).split("?")[0]))


def note_providers(config: dict[str, Any], question: str | None, collector: Collector) -> None:
    """`question` names the question's variable. A request may use it in place of the prompt."""

    def note(text: str, command: str = "") -> None:
        said = ImportNote(storable(text + command), command=storable(command), is_about_provider=True)
        collector.add_note(said)

    providers = providers_of(config)
    for provider in providers[:MOST_PROVIDERS]:
        name = provider_name(provider)
        try:
            command = _curl(provider, question)
        except NotImported as reason:
            note(f"The provider “{name}” was not imported: {reason}. Add it under Connections.")
        else:
            note(f"To connect “{name}”, paste this under Connections, with any $NAME filled in: ", command)
    if len(providers) > MOST_PROVIDERS:
        note(f"Only the first {MOST_PROVIDERS} providers were read.")


def _normalise_provider(provider: Any) -> dict[str, Any]:
    """A provider may be written as only its id, or as an object under its id."""
    if not isinstance(provider, dict):
        return {"id": provider}
    if len(provider) == 1 and not provider.keys() & {"id", "config"}:
        [(name, rest)] = provider.items()
        return {"id": name, **(rest if isinstance(rest, dict) else {})}
    return {"id": "", **provider}


def read_request(provider: dict[str, Any], question: str | None) -> ProviderRequest:
    """With our placeholders, but for `{{env.NAME}}`. Its credentials are still in it."""
    kind, config = as_text(provider["id"]), provider.get("config")
    if not re.match(r"https?(://|$)", kind) or not isinstance(config, dict):
        raise NotImported("it is no HTTP request")
    for key in filter(config.get, _BEYOND_A_REQUEST):
        raise NotImported(f"its “{key}” is more than a plain request")
    headers, query, body = (config.get(key) or {} for key in ("headers", "queryParams", "body"))
    body = json_or_none(_DUMPED.sub(r'"{{\1}}"', body).strip()) if isinstance(body, str) else body
    if not all(isinstance(part, dict) for part in (headers, query, body)):
        raise NotImported("its headers, query and body are not all JSON objects")
    ours = {"prompt": QUESTION, question or "prompt": QUESTION, "sessionId": CONVERSATION_ID}

    def rewrite(name: str, text: str) -> str:
        text = FROM_ENVIRONMENT.sub(r"{{env.\1}}", _DUMPED.sub(r"{{\1}}", text))
        if templates.has_template_logic(FROM_ENVIRONMENT.sub("", text)) or text.startswith("file://"):
            raise NotImported("its request needs another file, or more than plain variables")
        return templates.fill(text, {one: braced(f"vars.{one}") for one in templates.names_in(text)} | ours)

    url = rewrite("", as_text(config.get("url")) or kind)
    pairs = [
        f"{quote(str(name))}=" + quote(rewrite("", as_text(value)), safe="{}")
        for name, value in query.items()
    ]
    return ProviderRequest(
        url + ("&" if "?" in url else "?") * bool(pairs) + "&".join(pairs),
        as_text(config.get("method")).upper() or "POST",
        {str(name): rewrite("", as_text(value)) for name, value in headers.items()},
        with_texts(body, rewrite),
    )


def _curl(provider: dict[str, Any], question: str | None) -> str:
    request = read_request(provider, question)
    if request.method != "POST":
        raise NotImported("it is more than a plain POST")
    if len(request.url + as_text([request.headers, request.body])) > LONGEST_REQUEST:
        raise NotImported("its request is too long to show")

    def hide(name: str, text: str) -> str:
        return FROM_ENVIRONMENT.sub(r"$\1", _hide_keys(name, text))

    data = json.dumps(with_texts(request.body, hide), ensure_ascii=False)
    if data.count(f'"{QUESTION}"') != 1:
        raise NotImported("the prompt is not one field of its body")
    start, _, query = request.url.partition("?")
    pairs = (pair.partition("=")[::2] for pair in query.split("&") if pair)
    rest = "&".join(f"{name}={hide(name, value)}" for name, value in pairs)
    words = ["curl", f"{hide('', start)}?{rest}".removesuffix("?")]
    for name, value in request.headers.items():
        words += ["-H", f"{name}: {hide(name, value)}"]
    return shlex.join([*words, "-d", data])


def _hide_keys(name: str, text: str) -> str:
    """Notes appear in CI logs, so anything that may be a key is replaced with a $NAME."""
    scheme = found[0] if (found := _SCHEME.match(text)) else ""
    if re.fullmatch(r"\{\{[^{}]*\}\}", text.removeprefix(scheme)):
        return text
    if text and (scheme or names_a_credential(name)):
        return f"{scheme}${re.sub(r'[^A-Z0-9]', '_', name.upper()) or 'KEY'}"
    text = scrub(re.sub(r"(?<=://)[^/@]*@", "", text))
    return _MAY_BE_A_KEY.sub(MASK, text).replace(MASK, "$HIDDEN")
