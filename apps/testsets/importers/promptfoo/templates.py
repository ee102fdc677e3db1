"""Fill in plain `{{name}}` variables. Nothing else of the template language is evaluated."""

import re
from typing import Any, Self

from apps.testsets.importers.notes import excerpt

_VARIABLE = re.compile(r"\{\{ *([^\W\d]\w*) *\}\}")
_TEMPLATE = re.compile(r"\{\{|\{%")
_FIRST_NAME = re.compile(r"\{[{%]-?\s*([^\W\d]\w*)")


class NotImported(Exception):
    """The message says why, and completes "… was not imported: "."""


class Unopened(str):
    """A reference to a file that a command tried to follow."""

    __slots__ = ("reason",)
    reason: str

    def __new__(cls, reference: str, reason: NotImported) -> Self:
        unopened = super().__new__(cls, reference)
        unopened.reason = str(reason)
        return unopened


def where_it_is(reference: str) -> str:
    """Says why a file was not read. It follows "it is"."""
    reason = "is never opened here. Commands read a promptfoo config with the files in its folder"
    # An address can hold a key after its question mark.
    place = excerpt(reference.partition("?")[0])
    return f"in “{place}”, which {reference.reason if isinstance(reference, Unopened) else reason}"


def names_in(template: str) -> set[str]:
    return set(_VARIABLE.findall(template))


def names_used(template: str) -> set[str]:
    """The word that each pair of braces starts with, also in `{{name | trim}}` and `{% if … %}`."""
    return set(_FIRST_NAME.findall(template))


def has_template_logic(template: str) -> bool:
    return _TEMPLATE.search(_VARIABLE.sub("", template)) is not None


def is_external_reference(value: Any) -> bool:
    is_named_so = isinstance(value, str) and value.startswith(("file://", "package:", "exec:"))
    return is_named_so or isinstance(value, Unopened)


def added_length(template: str, variables: dict[str, str]) -> int:
    return sum(len(variables.get(name, "")) for name in _VARIABLE.findall(template))


def fill(template: str, variables: dict[str, str]) -> str:
    """One pass, so braces inside a variable's own text stay as they are."""
    for name in _VARIABLE.findall(template):
        if name not in variables:
            raise NotImported(f"it needs the variable “{name[:60]}”, which has no value here")
    return _VARIABLE.sub(lambda found: variables[found[1]], template)
