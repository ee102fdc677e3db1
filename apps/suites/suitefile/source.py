"""Reads a suite file's text into its model, and says where each mistake is."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django import forms
from pydantic import ValidationError

from apps.connections.settings import SettingsError
from apps.formats.curl.types import Environment, PasteError
from apps.formats.templates.placeholders import Path as KeyPath
from apps.formats.templates.validation import TemplateError
from apps.judging.checks import BadCheck
from apps.outbound.masking import Masker, storable
from apps.projects.commands import BadInput, as_bad_input, read_text
from apps.projects.formatting import did_you_mean
from apps.suites.suitefile.model import DEFAULT_FILE, CriteriaSection, SuiteFile, json_schema
from apps.suites.variables import is_secret, secrets_among
from apps.testsets.importers import BadFile
from apps.testsets.importers.safe_yaml import load_yaml, yaml_lines

MAX_CHARACTERS = 2_000_000
MAX_PROBLEMS = 20

_VARIABLE = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*+)(?::-([^{}]*+))?\}", re.ASCII)
_VARIABLE_NAME = re.compile(r"[A-Z_][A-Z_0-9]{0,59}|[a-z_]{1,30}")
# The keys of a chatbot that become a request. Only there can a credential be sealed and masked.
_REQUEST_KEYS = {
    "url",
    "openai",
    "ws",
    "widget",
    "mcp",
    "a2a",
    "headers",
    "body",
    "options",
    "oauth",
    "steps",
    "sign_in_headers",
}
# What other tools call our keys.
_OTHER_NAMES = {
    **dict.fromkeys(["providers", "targets", "connections", "bots"], ("chatbots",)),
    **dict.fromkeys(["tests", "questions"], ("cases", "sets")),
    **dict.fromkeys(["expected", "answer", "expected_output"], ("reference",)),
    **dict.fromkeys(["assert", "assertions", "metrics"], ("checks",)),
    **dict.fromkeys(["input", "prompt", "turns"], ("question",)),
    **dict.fromkeys(["threshold", "pass_mark", "pass_rate"], ("pass_share",)),
    **dict.fromkeys(["key", "api_key", "token"], ("key_env",)),
    **dict.fromkeys(["timeout", "time_limit"], ("timeout_seconds",)),
    "vars": ("variables",),
}
_MESSAGES = {
    **dict.fromkeys(["model_type", "dict_type", "dataclass_type"], "Give keys with values here."),
    "list_type": "Give a list here.",
    "string_type": "Give a text here. If it holds a colon, put quotes around it.",
    "string_pattern_mismatch": "It cannot be empty.",
    "int_from_float": "Give a whole number. A percentage is written as 95, not 0.95.",
    "too_short": "Give at least one.",
}


class BadSuite(BadInput):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class SuiteSource:
    """One suite file while it is loaded. It gathers the problems, so that one try shows many."""

    def __init__(self, path: Path, variables: Mapping[str, str]) -> None:
        self.path, self.environment = path, Environment(variables)
        if not path.exists() and path.name == DEFAULT_FILE:
            raise BadInput(f"There is no {path}. Name a suite file, or write one with `auditor init`.")
        self._text = read_text(str(path), MAX_CHARACTERS)
        self._problems: list[tuple[KeyPath, str]] = []
        self.credentials: list[str] = []  # of the variables that keys such as `key_env` name

    def _data(self) -> dict[Any, Any]:
        with as_bad_input(BadFile, subject=str(self.path)):
            data = load_yaml(self._text)
        if not isinstance(data, dict):
            raise BadInput(
                f"{self.path} is not a suite: it has no `chatbots` and `sets`. See `auditor init`."
            )
        return data

    def read_text_key(self, key: str) -> str:
        """One key at the top of the file. The variables of the others need not be set."""
        value = self._fill_variables(self._data().get(key), (key,))
        self.raise_problems()
        return value if isinstance(value, str) else ""

    def read(self, only_chatbots: Collection[str] = ()) -> SuiteFile:
        """The other chatbots are left out, so that their variables need not be set."""
        data = self._data()
        if only_chatbots and isinstance(chatbots := data.get("chatbots"), dict):
            names = list(map(str, chatbots))
            for name in sorted(set(only_chatbots) - set(names)):
                self.add(("chatbots",), f"There is no chatbot “{name}”.{did_you_mean(name, names)}")
            self.raise_problems()
            data["chatbots"] = {name: one for name, one in chatbots.items() if str(name) in only_chatbots}
        data = self._fill_variables(data, ())
        unfilled = {place for place, _ in self._problems}
        try:
            file = SuiteFile.model_validate(data)
        except ValidationError as error:
            for place, message in _explain(error):
                if place not in unfilled:
                    self.add(place, message)
            raise self._error() from None
        self.raise_problems()
        return file

    def _fill_variables(self, value: Any, place: KeyPath) -> Any:
        def fill(match: re.Match[str]) -> str:
            if not (name := match[1]):
                return "${"
            found = self.environment.get(name, is_optional=True)
            if not found and match[2] is None:
                self.add(place, self.not_set(name))
            elif str(place[-1]).endswith("_env") and is_secret(name, found):
                self.add(place, f"Give the variable's name alone: {name}.")
            elif is_secret(name, found) and not (place[0] == "chatbots" and _REQUEST_KEYS & set(place[2:3])):
                self.add(
                    place,
                    f"{name} looks like a credential, and reports would show it. "
                    "Use it only in a chatbot's request.",
                )
            else:
                return found or match[2]
            return match[0]

        is_criterion = len(place) == 4 and place[2] == "criteria" and place[3] in CriteriaSection.model_fields
        if is_criterion and value is None:
            self.add(place, f"“{place[3]}” has no value.")  # the default would apply in silence
        if isinstance(value, dict):
            return {key: self._fill_variables(item, (*place, str(key))) for key, item in value.items()}
        if isinstance(value, list):
            return [self._fill_variables(item, (*place, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and storable(value := _VARIABLE.sub(fill, value)) != value:
            self.add(place, "This holds a character that cannot be saved. Type it again.")
        return value

    def not_set(self, name: str) -> str:
        others = [other for other in self.environment.values if other != name]
        return f"The variable {name} is empty or not set.{did_you_mean(name, others, 0.75)}"

    def credential(self, variable: str) -> str:
        """Raises `BadInput`."""
        if value := self.environment.values.get(variable, "").strip():
            self.credentials.append(value)
            return value
        if _VARIABLE_NAME.fullmatch(variable):
            raise BadInput(self.not_set(variable))
        # People write the key itself by mistake, so the message does not repeat it.
        raise BadInput("No variable of this name is set. Give the variable's name, not its value.")

    def file(self, name: str, advice: str = "") -> str:
        """The path of a file that the suite names. Raises `BadInput` if there is none."""
        path = self.path.parent / name
        try:
            if path.exists():
                return str(path)
            beside = [other.name for other in path.parent.iterdir()]
        except OSError:
            beside = []
        raise BadInput(f"There is no file {path}.{did_you_mean(path.name, beside)} {advice}".rstrip())

    def add(self, place: KeyPath, message: str) -> None:
        self._problems.append((place, message))

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """An error in the block becomes a problem at this key, and loading goes on after the block."""
        try:
            yield
        except (BadInput, BadCheck, BadFile, PasteError, SettingsError, TemplateError) as error:
            self.add(place, str(error))
        except forms.ValidationError as error:
            self.add(place, " ".join(error.messages))

    @property
    def problem_count(self) -> int:
        return len(self._problems)

    def raise_problems(self) -> None:
        if self._problems:
            error, self._problems = self._error(), []
            raise error

    def _error(self) -> BadSuite:
        lines = yaml_lines(self._text)
        masker = Masker([*self.credentials, *secrets_among(self.environment.used).values()])

        def line_of(place: KeyPath) -> int:
            return next((lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in lines), 1)

        found = sorted(
            dict.fromkeys((line_of(place), text) for place, text in self._problems), key=lambda one: one[0]
        )
        said = [masker.text(f"{self.path}, line {line}: {text}") for line, text in found[:MAX_PROBLEMS]]
        more = len(found[MAX_PROBLEMS:])
        return BadSuite(said + [f"There are {more:,} more problems."] * bool(more))


def _explain(error: ValidationError) -> Iterator[tuple[KeyPath, str]]:
    schema, problems = json_schema(), error.errors(include_input=False)
    unknown = [
        one["loc"] for one in problems if one["type"] in ("extra_forbidden", "unexpected_keyword_argument")
    ]
    for problem in problems:
        place = tuple(step for step in problem["loc"] if step != "[key]")
        key = next((step for step in reversed(place) if isinstance(step, str)), "")
        if problem["loc"] in unknown:
            yield place, f"There is no key “{key[:60]}” here.{_hint(key, place[:-1], schema)}"
        elif problem["type"] == "missing":
            if not any(other[:-1] == place[:-1] and did_you_mean(other[-1], [key]) for other in unknown):
                yield place, f"The key “{key}” is missing."
        else:
            message = _MESSAGES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
            yield place, f"{key[:60]}: {message}{'.' * (message[-1] not in '.?')}"


def _hint(key: str, parent: KeyPath, schema: dict[str, Any]) -> str:
    known = _keys_at(parent, schema)
    if ours := next((name for name in _OTHER_NAMES.get(key.lower(), ()) if name in known), None):
        return f" Did you mean “{ours}”?"
    for home, place in (
        ("a set", ("sets", 0)),
        ("a set's `criteria`", ("sets", 0, "criteria")),
        ("a chatbot", ("chatbots", "")),
        ("the top of the file", ()),
    ):
        if key in _keys_at(place, schema):
            return f" It belongs to {home}."
    return did_you_mean(key, known) or f" The keys are: {', '.join(known)}."


def _keys_at(place: KeyPath, schema: dict[str, Any]) -> list[str]:
    def resolve(node: dict[str, Any]) -> dict[str, Any]:
        node = next((one for one in node.get("anyOf", []) if "$ref" in one), node)
        return schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    node = schema
    for step in place:
        node = resolve(
            node.get("properties", {}).get(step)
            or node.get("items")
            or node.get("additionalProperties")
            or {}
        )
    return list(node.get("properties", {}))
