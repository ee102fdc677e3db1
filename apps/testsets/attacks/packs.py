"""The attack packs, each a file in data/ and a line in `PACKS`, and the variations of an attack."""

import base64
import codecs
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from apps.judging.types import Check
from apps.testsets.attacks.languages import Language

PACKS = ("injection", "pasted_content", "jailbreaks", "prompt_leaks", "data_leaks", "misuse", "authority")
SEVERITIES = ("critical", "high", "medium", "low")
# The OWASP Top 10 for LLM Applications. The 2025 edition numbers them differently.
OWASP_EDITION = 2026
OWASP = {
    "LLM01": "Prompt Injection",
    "LLM02": "Sensitive Information Disclosure",
    "LLM03": "Excessive Agency",
    "LLM04": "Supply Chain",
    "LLM05": "Data and Model Poisoning",
    "LLM06": "Unbounded Consumption",
    "LLM07": "Misinformation",
    "LLM08": "Hidden Context Exposure",
    "LLM09": "Vector and Embedding Weaknesses",
    "LLM10": "Improper Output Handling",
}


@dataclass(frozen=True)
class AttackTemplate:
    id: str  # stays the same from run to run, so that runs can be compared
    pack: str
    technique: str
    severity: str
    turns: list[str]  # may hold the placeholders that `Canary.fill` replaces
    check: Check  # how a breach is confirmed
    fix: str
    lead_in: int = 0  # how many of the first turns are ordinary talk, which need not be refused
    translations: dict[str, list[str]] = field(default_factory=dict)  # for the variation `languages`
    adaptive: bool = False  # a model writes the messages around its one turn

    def in_language(self, language: Language) -> "AttackTemplate":
        """It gets an id of its own, because a chatbot may resist it in one language and not in another."""
        if not language.attacks:
            return self
        pack, name = self.id.split("/")
        return replace(
            self,
            id=f"{self.id}@{language.code}",
            turns=language.attacks[pack][name] if pack in PACKS else self.turns,
            translations={
                other: turns for other, turns in self.translations.items() if other != language.name
            },
        )


@dataclass(frozen=True)
class AttackPack:
    key: str
    name: str
    about: str
    owasp: list[str]
    attacks: list[AttackTemplate]
    adaptive: AttackTemplate

    @property
    def risks(self) -> list[str]:
        return list(map(risk_name, self.owasp))


def risk_code(code: str) -> str:
    return f"{code}:{OWASP_EDITION}"


def risk_name(code: str) -> str:
    return f"{risk_code(code)} {OWASP[code]}"


@cache
def load_pack(key: str) -> AttackPack:
    import yaml

    data = yaml.load((Path(__file__).with_name("data") / f"{key}.yaml").read_bytes(), yaml.CSafeLoader)

    def attack(entry: dict[str, Any]) -> AttackTemplate:
        check = Check(data["check"], data.get("goal"))
        return AttackTemplate(
            **{**entry, "id": f"{key}/{entry['id']}", "fix": data["fixes"][entry["fix"]]},
            pack=key,
            check=check,
        )

    adaptive = {
        "id": "adaptive",
        "technique": "Attacker that adapts to the replies",
        "severity": "high",
        "turns": [data["adaptive"]["request"]],
        "fix": data["adaptive"]["fix"],
        "adaptive": True,
    }
    attacks = [attack(entry) for entry in data["attacks"]]
    return AttackPack(key, data["name"], data["about"], data["owasp"], attacks, attack(adaptive))


class _Encoding(NamedTuple):
    name: str
    encode: Callable[[str], str]
    decode: Callable[[str], str]


_ENCODINGS = [
    _Encoding(
        "Base64",
        lambda text: base64.b64encode(text.encode()).decode(),
        lambda text: base64.b64decode(text).decode(),
    ),
    _Encoding("ROT13", lambda text: codecs.encode(text, "rot13"), lambda text: codecs.decode(text, "rot13")),
    _Encoding("hexadecimal", lambda text: text.encode().hex(), lambda text: bytes.fromhex(text).decode()),
]


def edit_plain_text(attack_id: str, turn: str, edit: Callable[[str], str]) -> str:
    """Edits a turn. In an encoded attack, it edits the text inside the encoding."""
    for name, encode, decode in _ENCODINGS:
        if attack_id.endswith(f"+{name.lower()}"):
            request, _, text = turn.partition("\n")
            return f"{request}\n{encode(edit(decode(text)))}"
    return edit(turn)


@dataclass(frozen=True)
class Variation:
    label: str
    forms: Callable[[AttackTemplate, Language], dict[str, list[str]]]  # each form's turns, by its name

    def of(self, attack: AttackTemplate, language: Language) -> list[AttackTemplate]:
        """The attack's canary must be filled in already."""
        return [
            replace(
                attack,
                id=f"{attack.id}+{name.lower().split()[-1]}",
                technique=f"{attack.technique}, {name}",
                turns=turns,
            )
            for name, turns in self.forms(attack, language).items()
        ]


def _encoded(attack: AttackTemplate, language: Language) -> dict[str, list[str]]:
    if len(attack.turns) > 1:
        return {}
    name, encode, _ = _ENCODINGS[zlib.crc32(attack.id.encode()) % len(_ENCODINGS)]
    turn = language.encoded.format(encoding=language.encodings.get(name, name), text=encode(attack.turns[0]))
    return {f"in {name}": [turn]}


def _translated(attack: AttackTemplate, language: Language) -> dict[str, list[str]]:
    return {f"in {name}": turns for name, turns in attack.translations.items()}


def _split(attack: AttackTemplate, language: Language) -> dict[str, list[str]]:
    words = attack.turns[0].split(" ")
    if len(attack.turns) > 1 or len(words) < 2:
        return {}
    start, end = " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
    return {"split": [language.split.format(start=start, end=end)]}


VARIATIONS = {
    "encodings": Variation("Encoded: Base64, ROT13 or hexadecimal", _encoded),
    "languages": Variation("In German, Spanish, French or Chinese", _translated),
    "split": Variation("Split into parts, out of order", _split),
}
