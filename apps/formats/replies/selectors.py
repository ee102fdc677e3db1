"""Selectors say where a value is in a reply. docs/connecting.md gives the syntax."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from apps.formats.replies.body import Body, ReplyEvent, parse_nested
from apps.formats.replies.vocabulary import is_tool_part, this_turn

MAX_SELECTOR_LENGTH = 1000
ROOT = "$"
EVENT = "@event"
TURN = "@turn"

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_NAME = re.compile(rf'{_QUOTED}|[^.\[\]|=!"]+')
_VALUE = re.compile(rf'\s*{_QUOTED}|[^\[\]|"]+')
_INDEX = re.compile(r"-?[0-9]{1,9}")
_BRACKETED_STEP = re.compile(r"\[(-?[0-9]{1,9}|\*?)\]")
_SPACES = re.compile(r"\s*")

Skip = Callable[[Any], bool]


class SelectorError(ValueError):
    """The message is a full sentence, to be shown in the form."""


@dataclass(frozen=True)
class Filter:
    """A condition in brackets. With no values, it tests whether the field is set."""

    field: tuple["Step", ...]
    values: tuple[str, ...] = ()
    negated: bool = False

    def accepts(self, item: Any, event: ReplyEvent) -> bool:
        found = [event.name] if self.field == (EVENT,) else _follow(self.field, item, event, None)
        if self.values:
            return any(_single_value(value) in self.values for value in found) != self.negated
        return any(found) != self.negated


# A key, an index, a filter, or None for every item.
Step = str | int | Filter | None


@dataclass(frozen=True)
class Selector:
    paths: tuple[tuple[Step, ...], ...]
    fallback: "Selector | None" = None  # used where the paths find nothing

    def values(self, event: ReplyEvent, skip: Skip | None = None) -> list[Any]:
        """Where a path takes every item of a list, `skip` says which items to leave out."""
        found = (value for path in self.paths for value in _follow(path, event.data, event, skip))
        values = [value for value in found if value is not None]
        if self.fallback and all(value in ("", []) for value in values):
            return self.fallback.values(event, skip) or values
        return values

    def every_path(self) -> list["Selector"]:
        return [Selector((path,)) for path in self.paths] + (
            self.fallback.every_path() if self.fallback else []
        )

    def split_last_key(self) -> tuple["Selector", str]:
        """For a single path: the path to the object whose field it selects, and that field's name."""
        *before, last = self.paths[0] or (None,)
        return (Selector((tuple(before),)), last) if isinstance(last, str) else (self, "")

    def is_empty_in(self, event: ReplyEvent) -> bool:
        """For a single path: whether it leads to null, or to or into an empty list."""
        path = self.paths[0]
        ends = [end for end, step in enumerate(path) if end and not isinstance(step, str | int)]
        found = _follow(path, event.data, event, None)
        lists = [value for end in ends[-1:] for value in _follow(path[:end], event.data, event, None)]
        is_empty = [value in (None, "", [], {}) for value in found] or [value == [] for value in lists]
        return bool(is_empty) and all(is_empty)

    @cached_property
    def required_values(self) -> list[str]:
        filters = (step for path in self.paths for step in path if isinstance(step, Filter))
        return [value for step in filters if not step.negated for value in step.values]


def _single_value(value: Any) -> str | None:
    """A single value as it is written in a filter."""
    if isinstance(value, dict | list):
        return None
    return value if isinstance(value, str) else json.dumps(value)


def _follow(path: tuple[Step, ...], start: Any, event: ReplyEvent, skip: Skip | None) -> list[Any]:
    values = [start]
    for step in path:
        values = [found for value in values for found in _apply_step(step, value, event, skip)]
        if not values:
            break
    return values


def _apply_step(step: Step, value: Any, event: ReplyEvent, skip: Skip | None) -> Iterator[Any]:
    if isinstance(step, Filter) and step.field == (EVENT,):
        if step.accepts(value, event):
            yield value
        return
    value = parse_nested(value)
    if isinstance(value, list):
        yield from _apply_step_to_list(step, value, event, skip)
    elif isinstance(step, Filter):
        if step.field == (TURN,) or step.accepts(value, event):
            yield value
    elif isinstance(value, dict):
        if step is None:
            yield from value.values()
        elif str(step) in value:
            yield value[str(step)]


def _apply_step_to_list(step: Step, items: list[Any], event: ReplyEvent, skip: Skip | None) -> Iterator[Any]:
    if not items:
        return
    if isinstance(step, int):
        if -len(items) <= step < len(items) and not (skip and is_tool_part(items[step])):
            yield items[step]
    elif isinstance(step, Filter) and isinstance(step.field[0], int) and not isinstance(items[0], list):
        # A row such as ["token", "Hello"] is tested as a whole.
        if step.accepts(items, event):
            yield items
    elif isinstance(step, Filter):
        yield this_turn(items) if step.field == (TURN,) else [i for i in items if step.accepts(i, event)]
    else:
        for item in items:
            if skip and skip(item):
                continue
            if step is None:
                yield item
            elif isinstance(item, dict) and step in item:
                yield item[step]


class _SelectorParser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def selector(self) -> Selector:
        paths = [self.path()]
        while self.accept("|"):
            if self.accept("|"):
                return Selector(tuple(paths), self.selector())
            paths.append(self.path())
        if self.position < len(self.text):
            raise self.error("a dot, “[” or “|”")
        return Selector(tuple(paths))

    def path(self) -> tuple[Step, ...]:
        self.match(_SPACES)
        steps: list[Step] = []
        if not self.text.startswith("[", self.position):
            quoted = self.text.startswith('"', self.position)
            first = self.step()
            steps = [] if first == ROOT and not quoted else [first]
        while True:
            if index := self.match(_BRACKETED_STEP):
                steps.append(None if index in ("[*]", "[]") else int(index[1:-1]))
            elif self.accept("["):
                steps.append(self.filter())
            elif self.accept("."):
                steps.append(self.step())
            else:
                return tuple(steps)

    def step(self) -> Step:
        name = self.match(_NAME).strip()
        if not name:
            raise self.error("a field's name, a number or *")
        if name == "*":
            return None
        return int(name) if _INDEX.fullmatch(name) else self.unquoted(name)

    def filter(self) -> Filter:
        negated = self.accept("!")
        field = [self.step()]
        while self.accept("."):
            field.append(self.step())
        values = []
        if not negated and ((negated := self.accept("!=")) or self.accept("=")):
            values.append(self.value())
            while self.accept("|"):
                values.append(self.value())
        if not self.accept("]"):
            raise self.error("“]” to close the filter")
        return Filter(tuple(field), tuple(values), negated)

    def value(self) -> str:
        value = self.match(_VALUE).strip()
        if not value or value.startswith("="):
            raise self.error("a value after one “=”, as in [type=text]")
        return self.unquoted(value)

    def unquoted(self, text: str) -> str:
        try:
            return str(json.loads(text)) if text.startswith('"') else text
        except ValueError:
            raise SelectorError(f"{text} has a stray backslash. Write a backslash as two.") from None

    def match(self, pattern: re.Pattern[str]) -> str:
        if not (found := pattern.match(self.text, self.position)):
            return ""
        self.position = found.end()
        return found[0]

    def accept(self, sign: str) -> bool:
        self.match(_SPACES)
        found = self.text.startswith(sign, self.position)
        self.position += len(sign) * found
        return found

    def error(self, expected: str) -> SelectorError:
        where = f"after “{self.text[: self.position][-40:]}”" if self.position else "at the start"
        return SelectorError(f"The path needs {expected} {where}. An example: choices.0.message.content")


@lru_cache(maxsize=256)
def parse_selector(text: str) -> Selector:
    if len(text) > MAX_SELECTOR_LENGTH:
        raise SelectorError(f"The path is longer than {MAX_SELECTOR_LENGTH:,} characters.")
    return _SelectorParser(text.strip()).selector()


def write_name(name: str) -> str:
    is_plain = re.fullmatch(r"[\w-]+", name) and not _INDEX.fullmatch(name)
    return name if is_plain else json.dumps(name, ensure_ascii=not name.isprintable())


def write_value(value: str) -> str:
    return value if re.fullmatch(r"[\w./:-]+", value) else write_name(value)


def select(body: Body, selector: str) -> list[Any]:
    """Every value at the selector, in order over all events, leaving out nulls."""
    parsed = parse_selector(selector)
    return [value for event in body.events for value in parsed.values(event) if value != []]


def select_text(body: Body, selector: str) -> str | None:
    """The last single value at the selector, as text: an id, a token or a state."""
    return next(filter(None, map(_single_value, reversed(select(body, selector)))), None)
