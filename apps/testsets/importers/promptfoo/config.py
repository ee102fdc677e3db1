"""Flatten a config into plain tests: follow `$ref`, apply `defaultTest` and pair up scenarios."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from apps.testsets.importers import limits
from apps.testsets.importers.collector import Collector
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.promptfoo.templates import NotImported, Unopened, where_it_is
from apps.testsets.importers.records import PromptfooFile
from apps.testsets.importers.types import BadFile
from apps.testsets.importers.values import as_list, as_text

_EXPANDED = "Shorten its list variables, scenarios and defaults, or split it."
_SETTINGS = {
    "threshold": "Every check must pass here, so pass marks for a combined score were not imported.",
    "description": "Descriptions of tests were not imported.",
    "provider": "Providers were not imported: the project's connection is asked.",
    "providerOutput": "Ready-made answers were not imported. Paste them into an answer sheet.",
    "assertScoringFunction": "Scoring functions are code, and were not imported.",
}
_TEST_KEYS = {*_SETTINGS, "vars", "assert", "options", "metadata", "prompts", "providers"}
_ASSERTION_KEYS = {"type", "value", "threshold", "weight", "metric", "transform", "contextTransform"}
# Those that are read or get a note of their own, and those that change no test.
_OPTIONS = {
    *("prefix", "suffix", "transform", "postprocess", "transformVars", "repeat", "storeOutputAs"),
    *("disableVarExpansion", "disableDefaultAsserts", "disableConversationVar", "runSerially"),
}
_CONFIG_KEYS = {
    *(
        "tests",
        "prompts",
        "providers",
        "targets",
        "defaultTest",
        "scenarios",
        "assertionTemplates",
        "redteam",
    ),
    *("description", "env", "outputPath", "sharing", "tags", "metadata", "$schema", "writeLatestResults"),
}


@dataclass
class PromptfooTest:
    row: int
    variables: dict[str, Any] = field(default_factory=dict)
    assertions: list[dict[str, Any]] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    prompts: list[Any] = field(default_factory=list)  # the labels of the only prompts that it uses
    references: list[str] = field(default_factory=list)
    scenario: int | None = None  # the first row of its scenario's config entry


@dataclass(frozen=True)
class SheetRow:
    """A test in a CSV file or a workbook that a config names."""

    read: Callable[[int], PromptfooTest]  # takes its number among all the tests


class SizeBudget:
    """Limits the size of the result while it grows: defaults, scenarios and lists all multiply it."""

    def __init__(self) -> None:
        self.values = self.characters = 0

    def spend(self, value: Any) -> None:
        self.values += 1
        limits.check_limit(self.values, limits.MAX_CELLS, "values once expanded", _EXPANDED)
        if isinstance(value, str):
            self.spend_characters(len(value))
        elif isinstance(value, dict | list):
            for item in (*value, *value.values()) if isinstance(value, dict) else value:
                self.spend(item)

    def spend_characters(self, count: int) -> None:
        self.characters += count
        # A text counts twice where it is both a variable and filled into a prompt.
        limits.check_limit(self.characters, 2 * limits.MAX_CHARACTERS, "characters once expanded", _EXPANDED)


def check_count(questions: int) -> None:
    limits.check_limit(questions, limits.MAX_QUESTIONS, "questions once expanded", _EXPANDED)


def note_settings(settings: dict[str, Any], collector: Collector) -> None:
    for key, text in _SETTINGS.items():
        if settings.get(key) not in (None, ""):
            collector.note(text)


def flatten(file: PromptfooFile, collector: Collector) -> list[PromptfooTest]:
    return list(_Flattener(file.config, collector).tests(file.tests))


def pointed_at(document: Any, pointer: str, budget: SizeBudget) -> Any:
    """`pointer` is what follows the # of a `$ref`. Raises `LookupError`."""
    for step in pointer.split("/")[1:] if pointer.startswith("/") else filter(None, [pointer]):
        budget.spend(step)
        key = step.replace("~1", "/").replace("~0", "~")
        try:
            document = document[int(key) if isinstance(document, list) else key]
        except (TypeError, ValueError):
            raise LookupError(key) from None
    budget.spend([None] * len(document) if isinstance(document, dict) else None)
    return document


def _is_misplaced(name: str, value: Any) -> bool:
    """Whether a variable looks like a part of its test."""
    if name in ("options", "metadata"):
        return isinstance(value, dict)
    return name.lower().startswith("assert") or name in ("threshold", "providers", "storeOutputAs")


class _Flattener:
    def __init__(self, config: dict[str, Any], collector: Collector) -> None:
        self.config, self.collector, self.budget = config, collector, SizeBudget()

    def tests(self, items: list[tuple[int, Any]]) -> Iterator[PromptfooTest]:
        self._note_unread(self.config, _CONFIG_KEYS, "The section", None)
        default = self._test(self.config.get("defaultTest") or {}, None, "defaultTest") or PromptfooTest(0)
        scenarios = as_list(self.config.get("scenarios"))
        if not items and not scenarios:
            items = [(1, {})]  # the prompts are the questions
        row = 0
        for row, item in items:
            if test := self._test(item, row, "The test"):
                yield self._merged(row, default, test)
        for item in scenarios:
            scenario = self._object(item, None, "A scenario")
            if scenario is None:
                continue
            entries, tests = (as_list(scenario.get(key)) or [{}] for key in ("config", "tests"))
            check_count(row + len(entries) * len(tests))
            for entry in entries:
                first = row + 1
                for item in tests:
                    row += 1
                    shared = self._test(entry, row, "The scenario's config")
                    if shared and (test := self._test(item, row, "The test")):
                        yield replace(self._merged(row, default, shared, test), scenario=first)

    def _merged(self, row: int, *layers: PromptfooTest) -> PromptfooTest:
        merged = PromptfooTest(row)
        for layer in layers:
            self.budget.spend([layer.variables, layer.assertions, layer.options, layer.metadata])
            merged.variables |= layer.variables
            merged.options |= layer.options
            merged.metadata |= layer.metadata
            merged.prompts = layer.prompts or merged.prompts
        for layer in layers[1:] if merged.options.get("disableDefaultAsserts") else layers:
            merged.assertions += layer.assertions
        return merged

    def _test(self, item: Any, row: int | None, what: str) -> PromptfooTest | None:
        if isinstance(item, SheetRow):
            return item.read(row or 0)
        data = self._object(item, row, what)
        if data is None:
            return None
        if "path" in data and "vars" not in data:
            self.collector.note(
                f"{what} was not imported: it comes from code, which is never run.", row, True
            )
            return None
        parts = {
            key: dict(self._object(data.get(key) or {}, row, f"Its “{key}”") or {})
            for key in ("vars", "options", "metadata")
        }
        assertions = list(self._assertions(data.get("assert"), row))
        for key, part in parts.items():
            if isinstance(part.get("assert"), list | dict):
                text = f"Its “assert” is indented under “{key}”, where promptfoo ignores it. Here it counts."
                self.collector.note(text, row)
                assertions += self._assertions(part.pop("assert"), row)
        for name, value in parts["vars"].items():
            if _is_misplaced(str(name), value):
                text = f"“{excerpt(str(name))}” is indented under “vars”, so it is only a variable."
                self.collector.note(text, row)
        note_settings(data, self.collector)
        if data.get("providers") is not None:
            self.collector.note("Its “providers” was not imported: every connection of a run is asked.", row)
        self._note_unread(data, _TEST_KEYS, "The setting", row)
        self._note_unread(parts["options"], _OPTIONS, "The option", row)
        return PromptfooTest(
            row or 0,
            {str(name): value for name, value in parts["vars"].items()},
            assertions,
            parts["options"],
            parts["metadata"],
            as_list(data.get("prompts")),
        )

    def _note_unread(self, data: dict[str, Any], known: set[str], what: str, row: int | None) -> None:
        for key, value in data.items():
            self.budget.spend(None)
            if key not in known and value is not None:
                self.collector.note(f"{what} “{excerpt(str(key))}” was not imported.", row, left_out=True)

    def _assertions(self, items: Any, row: int | None, depth: int = 0) -> Iterator[dict[str, Any]]:
        if depth > limits.MAX_DEPTH:
            raise BadFile(limits.TOO_DEEP)
        for item in as_list(items):
            self.budget.spend(None)
            try:
                assertion = self._followed(item)
                if isinstance(assertion, list):
                    yield from self._assertions(assertion, row, depth + 1)
                elif isinstance(assertion, Unopened):
                    raise NotImported(f"it is {where_it_is(assertion)}")
                elif not isinstance(assertion, dict):
                    raise NotImported(f"“{excerpt(as_text(assertion))}” is not an object with a type")
                elif assertion.get("type") == "assert-set" and assertion.get("weight") != 0:
                    if assertion.get("threshold") is not None:
                        self.collector.note(
                            "Its assert-set has a pass mark, but here all of it must pass.", row
                        )
                    yield from self._assertions(assertion.get("assert"), row, depth + 1)
                else:
                    self._note_unread(assertion, _ASSERTION_KEYS, "An assertion's", row)
                    yield {**assertion, "value": self._value(assertion.get("value"))}
            except NotImported as reason:
                self.collector.note(f"An assertion was not imported: {reason}.", row, left_out=True)

    def _value(self, value: Any) -> Any:
        # Beside other keys, a $ref belongs to a JSON Schema.
        return self._followed(value) if isinstance(value, dict) and len(value) == 1 else value

    def _object(self, item: Any, row: int | None, what: str) -> dict[str, Any] | None:
        self.budget.spend(None)
        try:
            data = self._followed(item)
            if isinstance(data, dict):
                return data
            if isinstance(data, str):
                raise NotImported(f"it is {where_it_is(data)}")
            raise NotImported("it is not an object with names and values")
        except NotImported as reason:
            self.collector.note(f"{what} was not imported: {reason}.", row, left_out=True)
            return None

    def _followed(self, value: Any) -> Any:
        for _ in range(limits.MAX_DEPTH):
            if not isinstance(value, dict) or "$ref" not in value:
                return value
            pointer = as_text(value["$ref"])
            if not pointer.startswith("#/"):
                raise NotImported(f"it is {where_it_is(pointer)}")
            try:
                target = pointed_at(self.config, pointer[1:], self.budget)
            except LookupError:
                raise NotImported(f"the file has nothing at “{excerpt(pointer)}”") from None
            beside = {name: item for name, item in value.items() if name != "$ref"}
            value = target | beside if isinstance(target, dict) else target
        raise NotImported("its $ref leads back to itself")
