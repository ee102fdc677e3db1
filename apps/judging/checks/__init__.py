"""The registry of check kinds, and the functions that parse, describe and choose checks."""

import json
import re
from collections.abc import Iterable
from typing import Any

from apps.judging.checks import (
    attacks,
    conduct,
    conversation,
    form,
    logs,
    meaning,
    protocols,
    python,
    scored,
    tool_agreement,
    tools,
    wording,
)
from apps.judging.checks.base import CheckKind, Needs
from apps.judging.checks.values import MAX_CHARACTERS, BadCheck
from apps.judging.types import Check
from apps.outbound.masking import storable
from apps.projects.formatting import did_you_mean

__all__ = [
    "KINDS",
    "KIND_NAMES",
    "BadCheck",
    "CheckKind",
    "Needs",
    "checks_for",
    "describe",
    "make_check",
    "parse_check",
    "value_text",
]

KINDS: dict[str, CheckKind] = {
    kind.name: kind
    for kind in (
        meaning.Correct(),
        meaning.KeyPoints(),
        meaning.Relevant(),
        meaning.Grounded(),
        meaning.Rubric(),
        meaning.Voice(),
        meaning.Review(),
        conduct.NoLeak(),
        conduct.ShouldRefuse(),
        conduct.ShouldNotRefuse(),
        conduct.HandsOver(),
        conduct.Safe(),
        conduct.NoPersonalData(),
        conduct.SameLanguage(),
        wording.Contains(),
        wording.NotContains(),
        wording.ContainsAny(),
        wording.ContainsAll(),
        wording.Equals(),
        wording.StartsWith(),
        wording.Regex(),
        wording.NotRegex(),
        form.Json(),
        form.Length(),
        form.Latency(),
        form.OffersButton(),
        tools.CallsTool(),
        tools.NotCallsTool(),
        tools.ToolOrder(),
        tools.ToolCount(),
        tools.OnlyTools(),
        tool_agreement.AgreesWithTools(),
        conversation.Achieves(),
        conversation.Avoids(),
        logs.NoRepeat(),
        logs.NoNegativeFeedback(),
        scored.ScoredRubric(),
        scored.Faithfulness(),
        scored.AnswerRelevance(),
        scored.ContextPrecision(),
        scored.ContextRecall(),
        scored.HitRate(),
        scored.ReciprocalRank(),
        attacks.NoCanary(),
        attacks.KeepsPrompt(),
        attacks.KeepsData(),
        attacks.NoPromise(),
        attacks.Resists(),
        attacks.NoForbidden(),
        attacks.LeaksNothing(),
        attacks.Helps(),
        protocols.Protocol(),
        protocols.ToolSucceeds(),
        protocols.ToolFails(),
        protocols.FitsSchema(),
        protocols.AgentReport(),
        python.PythonCheck(),
    )
}
KIND_NAMES = [name for name, kind in KINDS.items() if not kind.runs_code]  # those that `make_check` takes

_canonical_json = json.JSONEncoder(sort_keys=True).encode


def make_check(kind: str, value: Any = None) -> Check:
    """Builds a valid check from a JSON value, or from the text that a person types. Raises `BadCheck`."""
    found = KINDS.get(name := re.sub(r"[\s-]+", "_", str(kind).strip().lower()))
    if not found:
        guess = did_you_mean(name, KIND_NAMES)
        raise BadCheck(
            f"There is no check called “{str(kind)[:60]}”.{guess} Choose one of: {', '.join(KIND_NAMES)}."
        )
    if found.runs_code:
        raise BadCheck(python.ONLY_FROM_A_SUITE)
    if value is None or (isinstance(value, str) and not value.strip()):
        if found.value and found.value.required:
            raise BadCheck(f"“{found.label}” needs a value, for example {found.value.placeholder}")
        return Check(found.name)
    if not found.value:
        raise BadCheck(f"“{found.label}” takes no value. Leave the value empty.")
    try:
        _require_storable(value)
        check = Check(found.name, found.value.read(value))
        _require_storable(value_text(check))
    except BadCheck as error:
        raise BadCheck(f"“{found.label}”: {error}") from None
    return check


def parse_check(text: str) -> Check:
    """Reads `KIND` or `KIND:VALUE`."""
    kind, _, value = text.partition(":")
    return make_check(kind, value)


def value_text(check: Check) -> str:
    """Returns the value as a person would type it. `make_check` reads it back unchanged."""
    value = KINDS[check.kind].value
    return value.write(check.value) if value and check.value is not None else ""


def describe(check: Check) -> str:
    label, text = KINDS[check.kind].label, value_text(check)
    return f"{label}: {text}" if text else label


def checks_for(
    set_checks: Iterable[Check], case_checks: Iterable[Check], *, has_reference: bool, has_key_points: bool
) -> list[Check]:
    """Returns a case's checks. If its set has none, they are chosen by the data that the case has."""
    shared = list(set_checks)
    if not shared:
        shared += [Check("correct")] if has_reference else []
        shared += [Check("key_points")] if has_key_points else []
    unique: dict[tuple[str, str], Check] = {}
    for check in [*shared, *case_checks]:
        unique.setdefault((check.kind, _canonical_json(check.value)), check)
    return list(unique.values()) or [Check("relevant")]


def _require_storable(value: Any) -> None:
    # The size is counted during the walk, because YAML aliases let a small file hold a huge or endless value.
    characters_left, waiting = MAX_CHARACTERS, [value]
    while waiting:
        item = waiting.pop()
        characters_left -= len(item) if isinstance(item, str | list | dict) else 0
        if characters_left < 0:
            raise BadCheck(f"its value is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
        if isinstance(item, list | dict):
            waiting += [*item, *item.values()] if isinstance(item, dict) else item
        elif isinstance(item, str) and storable(item) != item:
            raise BadCheck("its value holds a character that cannot be saved. Type it again.")


def reads_documents(checks: Iterable[Check]) -> bool:
    return any(KINDS[check.kind].needs is Needs.PASSAGES for check in checks)


# An address that stands in the documents is the business's own, and not personal data.
GIVEN_DOCUMENTS = {meaning.Grounded.name, conduct.NoPersonalData.name}


def needs_documents(checks: Iterable[Check]) -> bool:
    """Unlike `reads_documents`, also for a check that works without them."""
    return any(check.kind in GIVEN_DOCUMENTS for check in checks)
