"""Sample requests: found in pasted text or made up, then read as a curl command would be."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from apps.connections.headers import Headers
from apps.connections.pasted_settings import settings_from_paste
from apps.connections.settings import Settings
from apps.connections.types import HTTP_TYPES
from apps.connections.types.base import BEARER
from apps.formats.curl import PasteError, read_paste
from apps.formats.curl.loose_json import read_loose_json
from apps.formats.curl.names import plain, words
from apps.formats.curl.question import HISTORY_NAME, NAMED, best_text
from apps.formats.templates.placeholders import KEY, QUESTION, placeholders_in

CONVERSATION_NAME = re.compile(r"(conversation|conv|thread|session|chat)(id|uuid)")
FILLER = "auditor-test"
UUID = "3f2b8c1e-7a54-4d09-9b6e-2c8f1a7d5e40"

_FILLER_BY_TYPE: dict[str, Any] = {"integer": 1, "number": 1, "boolean": False}
_FILLER_BY_LAST_WORD = {
    "role": "user",
    "email": "test@example.com",
    "lang": "en",
    "language": "en",
    "locale": "en",
}
_REPLY_NAME = re.compile(r"answer|reply|response|choices|output|result|error|detail|usage|sources")
_BRACE_OR_STRING = re.compile(r'"(?>(?:[^"\\\n]++|\\.)*)"?|[{}]')
_ROUTE = re.compile(r"\bPOST\b[\s`*:|\"'(]{1,8}(?:to\s`?)?(?:https?://[^\s/]++)?(/[\w/.{}:?=&%-]*+)", re.I)
_KEY_HEADER = re.compile(
    r"\b(authorization)\W{1,5}(bearer|basic|token|api-key|key)\b"
    r"|(?<![\w-])(x(?:-[a-z]++){0,3}?-(?:(?:api)?key|token|secret|auth)|[a-z-]{0,20}subscription-key"
    r"|api[-_]?key(?=[`'\"]? header|: ))(?![\w-])",
    re.IGNORECASE,
)


def question_turn() -> dict[str, str]:
    return {"role": "user", "content": QUESTION}


def filler(name: str, kind: str = "") -> Any:
    """A harmless value for a field that must be there. `kind` is a JSON Schema type, or "uuid"."""
    name = name[:80]
    if kind in _FILLER_BY_TYPE:
        return _FILLER_BY_TYPE[kind]
    if kind == "array" or (not kind and HISTORY_NAME.fullmatch(plain(name))):
        return []
    if kind == "object":
        return {}
    if kind == "uuid" or CONVERSATION_NAME.fullmatch(plain(name)):
        return UUID
    return _FILLER_BY_LAST_WORD.get("".join(words(name)[-1:]), FILLER)


def read_sample(url: str, headers: Headers, body: Any) -> Settings:
    """Finds the question, the history and the ids in it. Raises PasteError."""
    command = ["curl", url, "-d", json.dumps(body)]
    settings = settings_from_paste(read_paste(shlex.join(command)))
    return replace(settings, headers=list(headers), linking=replace(settings.linking, pasted_id=""))


def sample_of(settings: Settings) -> Any:
    return HTTP_TYPES[settings.type].sample_body(settings)


def key_in_header(name: str) -> tuple[str, str]:
    return BEARER if name.lower() == "authorization" else (name, KEY)


def key_header_of(headers: Headers) -> str:
    return next((name for name, value in headers if "key" in placeholders_in(value)), "")


def merge_headers(headers: Headers, over: Headers) -> Headers:
    """If `over` has a header for the key, the key's header in `headers` is dropped."""
    moved = {key_header_of(headers).lower()} if key_header_of(over) else set()
    replaced = moved | {name.lower() for name, _ in over}
    return [*over, *((name, value) for name, value in headers if name.lower() not in replaced)]


def key_header_named_in(text: str) -> tuple[str, str] | None:
    """The header that docs or an error name for the key."""
    if not (found := _KEY_HEADER.search(text)):
        return None
    return ("Authorization", f"{found[2].title()} {KEY}") if found[1] else (found[3], KEY)


def routes_in(text: str) -> list[str]:
    return list(dict.fromkeys(match[1].rstrip(".:") for match in islice(_ROUTE.finditer(text), 100)))


def _objects_in(text: str) -> Iterator[str]:
    depth = start = at = 0
    # Quotes count only inside braces, because ordinary text may have unpaired quotes.
    while (at := at if depth else text.find("{", at)) >= 0 and (token := _BRACE_OR_STRING.search(text, at)):
        start, at = start if depth else token.start(), token.end()
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            yield text[start:at]


def bodies_in(text: str) -> list[Any]:
    """Returns the JSON objects that could be a request body, the most likely first."""
    found = []
    for candidate in islice(_objects_in(text), 200):
        with suppress(PasteError):
            body = read_loose_json(candidate)
            if (best := best_text(body)) and not any(_REPLY_NAME.fullmatch(plain(name)) for name in body):
                found.append((best[0] >= NAMED, body))
    return [body for is_named, body in found if is_named] or [body for _, body in found[:1]]
