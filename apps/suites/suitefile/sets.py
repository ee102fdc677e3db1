"""Turns a suite's sets into plain data, with every case that a run would ask."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

from apps.connections.lifecycle import unused_name
from apps.formats.templates.placeholders import Path as KeyPath
from apps.llm.choice import server_choice
from apps.projects.commands import BadInput, Say
from apps.projects.formatting import did_you_mean
from apps.suites.python.processes import FunctionName
from apps.suites.sets import SuiteSet
from apps.suites.suitefile.cases import CaseReader
from apps.suites.suitefile.model import SetSection
from apps.suites.suitefile.source import SuiteSource
from apps.testsets.cases import MAX_CASES, CaseData
from apps.testsets.kinds import DEFAULT_KIND, SET_KINDS, SetKind
from apps.testsets.models import MAX_NAME


@dataclass
class SetLoader:
    source: SuiteSource
    project: str
    say: Say
    warnings: list[str] = field(default_factory=list)
    functions: dict[FunctionName, KeyPath] = field(default_factory=dict)
    _names: set[str] = field(default_factory=set)

    def load(self, index: int, section: SetSection) -> SuiteSet | None:
        """Returns None after it has added a problem."""
        source, place, problems = self.source, ("sets", index), self.source.problem_count
        kind = _kind_of(section)
        for key in section.given().keys() - _keys_of(kind):
            source.add((*place, key), f"“{key}” does not apply to a set of the kind {kind.name}.")
        if not section.file:
            for key in section.given().keys() & {"sheet", "header_row", "allow_dropped"}:
                source.add((*place, key), f"“{key}” applies only to a set with a `file`.")
        name = self._name(section, kind, place)
        reader = CaseReader(source, place, section, kind, self.say)
        checks, own = reader.checks(section.checks, place), reader.cases()
        self.warnings += reader.warnings
        self.functions |= reader.functions
        if source.problem_count > problems:
            return None
        with source.at(*place):
            if not (own or kind.generates_cases):
                raise BadInput("The set has no cases. Give it a `file` or `cases`.")
            if len(own) > MAX_CASES:
                raise BadInput(f"The set has {len(own):,} cases, and the most is {MAX_CASES:,}. Split it.")
            set_id, setup = uuid5(NAMESPACE_URL, repr((self.project, name))), _setup(section, kind)
            cases = _with_ids(set_id, kind, setup, own)
            criteria = section.criteria.given() if section.criteria else {}
            self._check_criteria(criteria, cases, kind, (*place, "criteria"))
            return SuiteSet(set_id, name, kind.name, cases, checks, criteria, asdict(setup))
        return None

    def _name(self, section: SetSection, kind: SetKind, place: KeyPath) -> str:
        """As `audit` names it, so that a baseline from that command has the same names."""
        usual = Path(section.file).stem if section.file else "Questions" if kind.is_default else kind.label
        name = section.name or usual[:MAX_NAME]
        if name in self._names and section.name:
            self.source.add((*place, "name"), f"Another set is called “{name}”.")
        name = unused_name(name, self._names)
        self._names.add(name)
        return name

    def _check_criteria(
        self, criteria: dict[str, Any], cases: dict[UUID, CaseData], kind: SetKind, place: KeyPath
    ) -> None:
        if criteria.get("trials_to_pass", 1) > criteria.get("trials", 1):
            self.source.add((*place, "trials_to_pass"), "`trials_to_pass` cannot be more than `trials`.")
        if "trials_to_pass" in criteria and (kind.counts_trials or kind.scored):
            self.source.add(
                (*place, "trials_to_pass"), f"In a set of the kind {kind.name}, every trial counts."
            )
        tags = {tag.casefold() for case in cases.values() for tag in case.tags}
        for index, tag in enumerate(criteria.get("must_pass_tags", [])):
            if tag.casefold() not in tags:
                message = f"No case of this set has the tag “{tag}”.{did_you_mean(tag, tags)}"
                self.source.add((*place, "must_pass_tags", index), message)


def _kind_of(section: SetSection) -> SetKind:
    implied = (
        name for name, kind in SET_KINDS.items() if kind.suite_key and getattr(section, kind.suite_key)
    )
    return SET_KINDS[section.kind or next(implied, DEFAULT_KIND)]


def _keys_of(kind: SetKind) -> set[str]:
    keys = {"name", "kind", "criteria"}
    if kind.suite_key:
        return keys | {kind.suite_key}
    keys |= {"file", "cases", "sheet", "header_row", "allow_dropped", *asdict(kind.setup_type())}
    return keys if kind.takes_tool_calls else keys | {"checks"}


def _setup(section: SetSection, kind: SetKind) -> Any:
    own = getattr(section, kind.suite_key) if kind.suite_key else None
    given = own.model_dump(exclude_unset=True) if own else section.given()
    fields, defaults = kind.settings_fields(pass_mark=0), asdict(kind.setup_type())
    values = defaults | {name: fields[name].clean(given[name]) for name in defaults.keys() & given.keys()}
    if all(values.get(name) == [] for name in ("packs", "rules", "attacks")):
        raise BadInput("The red team has no attacks. Give it `packs`, `rules` or `attacks`.")
    return kind.setup_type(**values)


def _with_ids(set_id: UUID, kind: SetKind, setup: Any, own: list[CaseData]) -> dict[UUID, CaseData]:
    """A case has the same id whenever the suite is loaded, on any machine."""
    by_key = kind.generate_cases(setup, own, has_model=bool(server_choice())) if kind.generates_cases else {}
    seen: Counter[str] = Counter()
    for case in own:
        seen[content := repr((case.turns, sorted(case.variables.items())))] += 1
        by_key[f"{content} {seen[content]}"] = case
    return {uuid5(set_id, key): case for key, case in by_key.items()}
