"""Reads the fields that a validation error names, in the formats of common frameworks, and fixes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from apps.connections.fill_in.rules import NeedsSecret, RequestRefused
from apps.connections.fill_in.samples import (
    CONVERSATION_NAME,
    filler,
    key_in_header,
    merge_headers,
    question_turn,
    read_sample,
    sample_of,
)
from apps.connections.settings import Settings
from apps.formats.curl.credentials import is_credential
from apps.formats.curl.names import field_name, plain
from apps.formats.curl.question import HISTORY_NAME, NAMED, name_score
from apps.formats.json_values import dict_at, text_at
from apps.formats.templates.placeholders import CONVERSATION_ID, HISTORY, QUESTION, Path, walk

_PLACES = {"body": "body", "json": "body", "query": "query", "header": "header", "headers": "header"}
_ENVELOPE = re.compile(r"_?(field_?)?errors?|details?|issues|properties|data|validation\w*|json", re.I)
_NOT_A_FIELD = re.compile(
    r"an?|the|is|are|this|that|required|field|parameter|param|property|value|json|request|body|key|or|in"
    r"|have|contain|be|valid|argument|header|non_field_errors|formErrors|authentication",
    re.IGNORECASE,
)
_NAME = r"""['"`]?\b([A-Za-z_][\w.-]{0,60}+)['"`]?"""
_NOUN = r"(?:field|param(?:eter)?|property|key|argument)"
_IN_WORDS = re.compile(
    rf"(?:missing|required|unknown|unexpected|unrecognized)(?: required)?(?: {_NOUN}s?)?:? {_NAME}"
    rf"|\bno {_NAME}(?: {_NOUN})? (?:was )?(?:provided|given|supplied|found|in\b)"
    rf"|validation for {_NAME}|(?:provide|include) (?:an? |the )?{_NAME}"
    rf"|{_NAME}(?: {_NOUN})? (?:is (?:an? )?)?(?=required|missing|not allowed|(?:must|should|cannot) )",
    re.IGNORECASE,
)
_ERROR_WORDS = re.compile(r"requir|missing|blank|empty|valid|must|should|expected|unknown|null", re.I)
_UNWANTED = re.compile(
    r"extra|not (allowed|permitted|exist)|unknown (field|param|prop)|unrecogni|unexpected (field|param|prop)",
    re.IGNORECASE,
)
_KINDS = {
    "uuid": r"uuid",
    "string": r"str(ing)?",
    "integer": r"int(eger)?",
    "number": r"number|float",
    "boolean": r"bool(ean)?",
    "array": r"list|array",
    "object": r"dict(ionary)?|object|mapping",
}


ASKS_IN_ADDRESS = "It takes the question in its address, and Auditor sends questions only in a JSON body."
_REMOVE = object()


@dataclass(frozen=True)
class FieldError:
    place: str  # "body", "query" or "header"
    path: Path
    unwanted: bool = False
    kind: str = ""  # as `filler` takes it
    choices: tuple[Any, ...] = ()


def _field_error(place: str, path: Path, said: str, choices: Any = None) -> FieldError:
    wanted = re.split(r"received|but got|, got", said[:300].lower())[0]
    kinds = (
        (found.start(), kind) for kind, p in _KINDS.items() if (found := re.search(rf"\b({p})\b", wanted))
    )
    if not isinstance(choices, list):
        listed = re.split(r"(?i)should be|one of|expected|permitted", said[:300].partition("received")[0])[1:]
        choices = re.findall(r"""['"]([^'"]++)['"]""", "".join(listed))
    scalars = tuple(choice for choice in choices[:20] if isinstance(choice, str | int))
    return FieldError(
        place, path, bool(_UNWANTED.search(said[:300])), min(kinds, default=(0, ""))[1], scalars
    )


def _path(where: Any) -> Path:
    steps = re.findall(r"[^./\[\]$]+", where[:300]) if isinstance(where, str) else where
    kept = (step for step in steps[:8] if type(step) in (str, int))
    return tuple(int(s) if isinstance(s, str) and s.isdecimal() and len(s) < 9 else s for s in kept)


def _from_entry(entry: dict[str, Any]) -> list[FieldError]:
    """One item of a list of errors, as pydantic, zod, Ajv, Joi, express-validator and Spring write it."""
    names = ("loc", "instancePath", "field", "param", "property", "path")
    where = next((entry[name] for name in names if isinstance(entry.get(name), list | str)), None)
    said = next(
        (entry[n] for n in ("msg", "message", "defaultMessage") if isinstance(entry.get(n), str)), None
    )
    # Spring and NestJS give the route under "path".
    if where is None or said is None or (where == entry.get("path") and str(where).startswith("/")):
        return []
    path, place = _path(where), _PLACES.get(str(entry.get("location")), "body")
    if "loc" in entry and path and path[0] in _PLACES:
        place, path = _PLACES[str(path[0])], path[1:]
    if isinstance(keys := entry.get("keys"), list):
        return [FieldError(place, (*path, key), unwanted=True) for key in _path(keys)]
    params = dict_at(entry, "params")
    if isinstance(name := params.get("missingProperty") or params.get("additionalProperty"), str):
        return [FieldError(place, (*path, name), unwanted="additionalProperty" in params)]
    expected = text_at(entry, "expected")
    return [_field_error(place, path, f"{expected} {said}", entry.get("options") or entry.get("values"))]


def _from_text(path: Path, said: str) -> Iterator[FieldError]:
    """Reads a message that names its field, or is listed under it as in Django REST framework."""
    under = tuple(step for step in path[:-1] if not _ENVELOPE.fullmatch(str(step)))
    names = (found[found.lastindex or 0].rstrip(".") for found in _IN_WORDS.finditer(said[:500]))
    name = next((name for name in names if not _NOT_A_FIELD.fullmatch(name)), "")
    is_listed = bool(under) and isinstance(path[-1], int) and _ERROR_WORDS.search(said[:300])
    if is_listed and not (name and under[-1] in ("message", "messages")):  # where NestJS lists sentences
        field = tuple(step for step in under if not _NOT_A_FIELD.fullmatch(str(step)))
        yield _field_error("body", _path(".".join(map(str, field))), said)
    elif name:
        # A sentence starts with a capital, and Go names its struct's field.
        name = name[0].lower() + name[1:] if name[1:].islower() and "-" not in name else name
        is_header = "header" in said.lower() or name.lower().startswith("x-")
        yield _field_error("header" if is_header else "body", _path(name), said.replace(name, ""))


def field_errors_in(error: Any) -> list[FieldError]:
    values = list(islice(walk(error), 1000))
    found = [c for _, value in values if isinstance(value, dict) for c in _from_entry(value)]
    found = found or [c for path, value in values if isinstance(value, str) for c in _from_text(path, value)]
    return [error for error in dict.fromkeys(found) if error.path][:30]


def _set_path(value: Any, path: Path, new: Any) -> Any:
    """Returns a copy with `new` at the path. Missing objects and lists on the way are created."""
    if not path:
        return new
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        # The first turn has no history, so the error's item 0 is the item after that placeholder.
        items = value if isinstance(value, list) and value else [None]
        return [*items[:-1], _set_path(items[-1], rest, new)]
    fields = value if isinstance(value, dict) else {}
    changed = fields | {step: _set_path(fields.get(step), rest, new)}
    return {name: item for name, item in changed.items() if item is not _REMOVE}


def _question_value(error: FieldError) -> Any:
    if error.kind == "array" or (not error.kind and error.path[-1] == "messages"):
        return [question_turn()]
    return {"text": QUESTION} if error.kind == "object" else QUESTION


def _filler_value(error: FieldError) -> Any:
    if error.choices:
        return "user" if "user" in error.choices else error.choices[0]
    return filler(field_name(error.path), error.kind)


def _score(path: Path) -> int:
    name = field_name(path)[:80]
    return -1 if HISTORY_NAME.fullmatch(plain(name)) else name_score(name)


def _fix_body(body: Any, errors: list[FieldError], confirmed: set[Path]) -> Any:
    asked_at = next((path for path, value in walk(body) if value in (QUESTION, "{{conversation}}")), ())
    wanted = [c for c in errors if not c.unwanted]
    could_ask = [c for c in wanted if c.kind in ("", "string", "array", "object") and not c.choices]
    best = max(could_ask, key=lambda c: (_score(c.path), bool(c.kind)), default=None)
    is_guess = asked_at not in confirmed
    if best and _score(best.path) < (0 if is_guess else _score(asked_at) + (best.path != asked_at)):
        best = None
    if best and asked_at and isinstance(asked_at[-1], str):
        body = _set_path(body, asked_at, _REMOVE if is_guess else filler(field_name(asked_at)))
    for error in errors:
        if error.unwanted:
            body = _set_path(body, error.path, _REMOVE) if isinstance(error.path[-1], str) else body
        elif error.path != asked_at or best:
            body = _set_path(body, error.path, _filler_value(error))
    confirmed.update(error.path for error in wanted)
    return _set_path(body, best.path, _question_value(best)) if best else body


def fix_request(settings: Settings, errors: list[FieldError], confirmed: set[Path]) -> Settings:
    """`confirmed` gathers the fields that the API is known to take. Raises RequestRefused or PasteError."""
    url, headers = settings.url, settings.headers
    for error in errors:
        name = field_name(error.path)[:80]
        is_id = CONVERSATION_NAME.fullmatch(plain(name).removeprefix("x"))
        value = CONVERSATION_ID if is_id else str(_filler_value(error))
        if error.place == "header":
            header = key_in_header(name) if is_credential(name, "<key>") else (name, value)
            headers = merge_headers(headers, [header])
        elif is_credential(name, "<key>") and not error.unwanted:
            raise NeedsSecret
        elif error.place == "query" and name_score(name) >= NAMED:
            raise RequestRefused(ASKS_IN_ADDRESS)
        elif error.place == "query":
            path, _, query = url.partition("?")
            others = [pair for pair in query.split("&") if pair and not re.match(f"{re.escape(name)}=", pair)]
            url = f"{path}?{'&'.join([*others, urlencode({name: value}, safe='{}')])}"
    body = _fix_body(sample_of(settings), [c for c in errors if c.place == "body"], confirmed)
    new = read_sample(url, headers, body)
    if HISTORY in settings.body:  # only the first sample showed how a turn is written
        old = settings.linking
        new = replace(new, linking=replace(new.linking, user_item=old.user_item, bot_item=old.bot_item))
    return replace(new, system_prompt=settings.system_prompt)
