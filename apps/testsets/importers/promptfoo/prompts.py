"""A config's prompts, as templates for the turns of a question."""

import re
from dataclasses import dataclass
from typing import Any

from apps.testsets.importers import cells
from apps.testsets.importers.collector import Collector
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.promptfoo import templates
from apps.testsets.importers.promptfoo.config import check_count
from apps.testsets.importers.values import as_list, as_text

_PATH = re.compile(r"\w+://\S+|[^\s{]+\.(?:txt|md|json|jsonl|ya?ml|j2|csv|py|[cm]?js|ts)(?::[\w.]+)?")


@dataclass
class PromptTemplate:
    turns: list[str]
    labels: list[str]
    names: set[str]  # of the variables in it


def is_path(text: str) -> bool:
    return templates.is_external_reference(text) or _PATH.fullmatch(text) is not None


def read_prompts(config: dict[str, Any], has_variables: bool, collector: Collector) -> list[PromptTemplate]:
    """The usable prompts. If there is none, the question's variable is sent by itself."""
    written = config.get("prompts")
    items = list(written) if isinstance(written, dict) and "raw" not in written else as_list(written)
    check_count(len(items))
    prompts = []
    for item in items:
        named = item if isinstance(item, dict) else {"raw": item}
        text = as_text(named.get("raw") or named.get("id")).strip()
        messages = cells.chat_messages(text)
        turns = cells.turns(text) if messages else [text]
        names = set().union(*map(templates.names_in, turns))
        if is_path(text):
            raw = named.get("raw")
            reason = f"it is {templates.where_it_is(raw if isinstance(raw, templates.Unopened) else text)}"
        elif not has_variables and any(map(templates.names_used, turns)):
            reason = "it is a template, and no test gives its variables. Add tests with “vars”"
        elif has_variables and any(map(templates.has_template_logic, turns)):
            reason = "it is a template with more than plain variables"
        else:
            if not all(map(cells.is_user_message, messages)):
                collector.note("Only the user's messages of a chat prompt were imported.")
            prompts.append(PromptTemplate(turns, [as_text(named.get(key)) for key in ("label", "id")], names))
            continue
        collector.note(f"The prompt “{excerpt(text)}” was not imported: {reason}.", left_out=True)
    return prompts


def select_prompts(prompts: list[PromptTemplate], labels: list[Any]) -> list[PromptTemplate]:
    """The prompts that a test limits itself to, by label, id or `prefix*`."""
    if not labels:
        return prompts
    wanted = set(map(as_text, labels))
    prefixes = tuple(label[:-1] for label in wanted if label.endswith("*"))
    return [
        prompt
        for prompt in prompts
        if any(label in wanted or label.startswith(prefixes) for label in prompt.labels)
    ]
