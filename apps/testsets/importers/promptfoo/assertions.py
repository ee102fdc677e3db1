"""What each of promptfoo's assertions means here."""

import re
from dataclasses import dataclass, field
from typing import Any

from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.promptfoo import templates, tools
from apps.testsets.importers.promptfoo.templates import NotImported
from apps.testsets.importers.types import BadFile
from apps.testsets.importers.values import as_list, as_text, json_or_none

_CODE = {"javascript", "python", "ruby", "webhook"}
_RUBRICS = {"llm-rubric", "model-graded-closedqa", "g-eval"}
_FACTS = {"factuality", "model-graded-factuality"}
_LIKENESS = {"similar", "similar:cosine", "similar:dot", "similar:euclidean", "levenshtein"}
_LIKENESS |= {"rouge-n", "rouge-l", "rouge-s", "bleu", "gleu", "meteor"}
_CASE_SENSITIVE = {"equals", "contains", "contains-any", "contains-all", "starts-with"}
_WITHOUT_VALUE = {
    "is-refusal": "should_refuse",
    "not-is-refusal": "should_not_refuse",
    "answer-relevance": "relevant",
    "conversation-relevance": "relevant",
    "context-faithfulness": "grounded",
    "moderation": "safe",
}
_OTHERS = (
    "icontains icontains-any icontains-all regex is-json contains-json is-xml contains-xml is-html "
    "contains-html is-sql contains-sql word-count latency cost finish-reason perplexity perplexity-score "
    "guardrails is-valid-function-call is-valid-openai-function-call is-valid-openai-tools-call "
    "skill-used trace-span-count trace-span-duration trace-error-spans trajectory:goal-success "
    "context-recall context-relevance classifier search-rubric agent-rubric pi"
)
TYPES = {*_CODE, *_RUBRICS, *_FACTS, *_LIKENESS, *_CASE_SENSITIVE, *_WITHOUT_VALUE, *_OTHERS.split()}
TYPES |= tools.TYPES

_LIST_ITEM = re.compile(r'\s*(?:"((?:[^"\\]|\\.|"")*)"\s*|([^",\s][^,]*)|)(?:,|\Z)', re.DOTALL)


@dataclass
class Meaning:
    checks: list[tuple[str, Any]] = field(default_factory=list)  # each a kind and its value
    references: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # true of the whole file, so each is shown once


def translate(assertion: dict[str, Any], variables: dict[str, str]) -> Meaning:
    """Raises `NotImported` for an assertion that has no meaning here."""
    name = as_text(assertion.get("type"))
    base = name.removeprefix("not-")
    if base in _CODE:
        raise NotImported("it runs code or calls a service, which an import never does")
    if assertion.get("transform") or assertion.get("contextTransform"):
        raise NotImported("it depends on a transform, which is code")
    if assertion.get("weight") == 0:
        raise NotImported("its weight is 0, so it can never fail")
    if name in _WITHOUT_VALUE:
        return Meaning([(_WITHOUT_VALUE[name], None)])

    written = assertion.get("value")
    value = _filled(written, variables, in_objects=base.startswith("trajectory:"))
    if base in tools.TYPES:
        checks, notes = tools.translate_tools(name, value, assertion.get("threshold"))
        return Meaning(checks, notes=notes)
    takes_list = base.endswith(("contains-any", "contains-all"))
    if takes_list and isinstance(value, str):
        items = json_or_none(value) if value != written else None  # a variable that is a list
        value = items if isinstance(items, list) else _comma_list(value)
    if name in _FACTS | _LIKENESS:
        note = "Assertions that compare the reply with a text, such as “similar”, became reference answers."
        return Meaning(references=_texts(value), notes=[note])
    meaning = Meaning(_checks(name.replace("icontains", "contains"), value, assertion.get("threshold")))
    if takes_list and isinstance(written, list):
        meaning.notes += [
            f"“{excerpt(item)}” is an item of a list, so its value is one text and is not split at commas."
            for item, filled in zip(written, value, strict=True)
            if isinstance(item, str) and item != filled and "," in filled
        ]
    if base in _CASE_SENSITIVE:
        meaning.notes.append("Text checks ignore letter case here, even where promptfoo's do not.")
    if base in _RUBRICS and assertion.get("threshold") is not None:
        meaning.notes.append("Rubrics pass or fail here, so their thresholds were not imported.")
    return meaning


def _checks(name: str, value: Any, threshold: Any) -> list[tuple[str, Any]]:
    text = as_text(value)
    match name:
        case "equals" if isinstance(value, dict | list):
            return [("json", {"const": value})]
        case "equals" | "contains" | "not-contains" | "starts-with" | "regex" | "not-regex":
            return [(name.replace("-", "_"), text)]
        case "contains-any" | "contains-all":
            return [(name.replace("-", "_"), _texts(value))]
        case "not-contains-any":
            return [("not_contains", item) for item in _texts(value)]
        case "not-contains-all":
            return [("not_regex", r"(?is)\A" + "".join(f"(?=.*{re.escape(item)})" for item in _texts(value)))]
        case "not-equals" if not isinstance(value, dict | list):
            return [("not_regex", rf"(?i)\A\s*{re.escape(text)}\s*\Z")]
        case "not-starts-with":
            return [("not_regex", rf"(?i)\A\s*{re.escape(_texts(text)[0])}")]
        case "is-json":
            return [("json", _schema(value))]
        case "word-count":
            bounds = json_or_none(text) if text.startswith("{") else {"min": value, "max": value}
            bounds = {key: _number(bounds[key]) for key in ("min", "max") if key in (bounds or {})}
            return [("length", {**bounds, "unit": "words"})]
        case "latency":
            return [("latency", _number(value if threshold is None else threshold))]
        case "trajectory:goal-success":
            return [
                ("rubric", goal) for goal in _texts(value.get("goal") if isinstance(value, dict) else value)
            ]
        case _ if name in _RUBRICS:
            return [("rubric", rubric.strip()) for rubric in _texts(value)]
        case _ if name.removeprefix("not-") in _RUBRICS:
            return [("rubric", f"The reply does not meet this: {rubric.strip()}") for rubric in _texts(value)]
    raise NotImported("no check here means the same")


def _filled(value: Any, variables: dict[str, str], *, in_objects: bool) -> Any:
    if isinstance(value, list):
        return [_filled(item, variables, in_objects=in_objects) for item in value]
    if isinstance(value, dict) and in_objects:
        return {key: _filled(item, variables, in_objects=True) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if templates.is_external_reference(value):
        raise NotImported(f"its value is {templates.where_it_is(value)}")
    if templates.has_template_logic(value):
        raise NotImported("its value is a template with more than plain variables")
    for name in templates.names_in(value) & variables.keys():
        if templates.names_used(variables[name]) & variables.keys():
            raise NotImported(f"its variable “{excerpt(name)}” names another variable. Write its text out")
    return templates.fill(value, variables)


def _texts(value: Any) -> list[str]:
    texts = [text for text in map(as_text, as_list(value)) if text.strip()]
    if not texts:
        raise NotImported("it has no value")
    return texts


def _number(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", as_text(value)):
        raise NotImported("it needs a number as its limit")
    return int(float(value))


def _schema(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    from apps.testsets.importers.safe_yaml import load_yaml

    try:
        return json_or_none(value.strip()) or load_yaml(value)
    except BadFile:
        raise NotImported("its schema is neither JSON nor YAML") from None


def _comma_list(text: str) -> list[str]:
    if len(text) > 100_000:
        raise NotImported("its list is too long")
    items, position = [], 0
    while position < len(text):
        found = _LIST_ITEM.match(text, position)
        if not found:
            raise NotImported("a double quote in its list is not closed")
        quoted, plain = found.groups("")
        items.append(re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) or plain.strip())
        position = found.end()
    return [item for item in items if item]
