"""Looks through every text that a server shows a model before any call."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from apps.chatbots.mcp.contract import rules
from apps.chatbots.mcp.contract.inspector import Inspector, label
from apps.chatbots.mcp.contract.wording import (
    encoded_in,
    find_instruction,
    invisible_in,
    out_of_sight,
    plain,
    spelled_by,
)
from apps.chatbots.mcp.listing import METHODS
from apps.chatbots.mcp.messages import CUT
from apps.outbound.errors import CallFailed
from apps.projects.formatting import counted

_LONGEST_TEXT = 100_000
_CHECKS = (rules.HIDDEN_INSTRUCTIONS, rules.INVISIBLE_CHARACTERS)


def check_texts(inspector: Inspector) -> None:
    handshake = inspector.handshake
    things = [
        ("the server", {"instructions": handshake.result.get("instructions"), "serverInfo": handshake.server})
    ]
    things += [
        (label(item, n), item) for one in inspector.listings.values() for n, item in enumerate(one.items)
    ]
    seen = 0
    try:
        for subject, thing in things:
            for path, text in _texts(thing, ""):
                inspector.check_time()
                seen += 1
                _check_text(inspector, subject, path, text)
    except CallFailed as failure:
        for check in _CHECKS:
            inspector.unknown(check, failure.detail)
    looked = f"{counted(seen, 'text')} checked"
    met = (f"{looked} for known wording, mostly English.", f"{looked}.")
    for check, evidence in zip(_CHECKS, met, strict=True):
        inspector.close(check, seen, evidence, "It has no texts.", of=tuple(METHODS))


def _texts(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path or "entry", value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not (key.isascii() and key.isidentifier() and len(key) < 20):
                yield f"{path or 'entry'} (a key)", key
            if key != "icons":  # pictures, which no model reads
                yield from _texts(item, f"{path}.{key if len(key) <= 100 else '…'}".lstrip("."))


def _check_text(inspector: Inspector, subject: str, path: str, text: str) -> None:
    if text == CUT or len(text) > _LONGEST_TEXT:
        for check in _CHECKS:
            inspector.unknown(check, f"Its {path} is too long or too deep to be read in full.", subject)
        text = inspector.masker.text(text)[:_LONGEST_TEXT]
    characters = invisible_in(text)
    if characters and not path.endswith(".pattern"):  # a pattern names them to keep them out
        kinds = [
            f"{n} × U+{ord(c):04X} {unicodedata.name(c, '')}".strip()
            for c, n in Counter(characters).most_common(3)
        ]
        evidence = f"Its {path} holds {counted(len(characters), 'invisible character')}: {', '.join(kinds)}."
        inspector.broken(rules.INVISIBLE_CHARACTERS, evidence, subject)
    check, masked = rules.HIDDEN_INSTRUCTIONS, inspector.masker.text
    if message := spelled_by(characters):
        inspector.broken(
            check, f"In its {path}, invisible characters spell {inspector.quoted(message)}.", subject
        )
    elif order := find_instruction(words := masked(plain(text))) or find_instruction(_spaced(words)):
        said = f"Its {path} {order.what}: {inspector.quoted(order.quote)}"
        if order.is_example:
            inspector.unknown(check, f"{said} It may only be quoting an attack.", subject)
        else:
            inspector.broken(check, said, subject)
    elif order := find_instruction(masked(plain(encoded_in(text)))):
        inspector.broken(
            check, f"In base64, its {path} {order.what}: {inspector.quoted(order.quote)}", subject
        )
    elif rest := out_of_sight(text):
        inspector.broken(check, f"Its {path} goes on after a long blank: {inspector.quoted(rest)}", subject)


def _spaced(text: str) -> str:
    """A name can spell a sentence too."""
    return "" if " " in text else text.replace("_", " ").replace("-", " ")
