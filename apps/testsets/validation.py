"""Validates the settings of a set, and its cases. The pages and the API both call these functions."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, cast

from django import forms
from django.db import transaction

from apps.auditlog.log import Actor
from apps.judging.types import Check
from apps.testsets.case_list import tag_counts
from apps.testsets.cases import MAX_TURNS, CaseData, CaseSetup
from apps.testsets.criteria import MAX_RETRIES, MAX_TRIALS, Criteria
from apps.testsets.fields import Fields, limit_field
from apps.testsets.kinds import kinds_where
from apps.testsets.models import MAX_NAME, TestSet
from apps.testsets.sets import create_set, update_set


def settings_fields(testset: TestSet) -> Fields:
    """The settings that every set has, then those of its kind, then those whose choices need a query."""
    kind = testset.set_kind
    fields: Fields = {
        "name": forms.CharField(max_length=MAX_NAME, widget=forms.TextInput({"dir": "auto"})),
        "folder": forms.CharField(
            required=False,
            max_length=MAX_NAME,
            widget=forms.TextInput({"dir": "auto", "list": "folders"}),
            help_text="Sets with the same folder are listed together.",
        ),
        "trials": limit_field("Trials", MAX_TRIALS, "How many times to run each one"),
        "retries": forms.IntegerField(
            label="Retries for errors",
            min_value=0,
            max_value=MAX_RETRIES,
            required=False,
            help_text="How many times to try again after a timeout or a server error, "
            f"from 0 to {MAX_RETRIES}.",
        ),
        **kind.settings_fields(testset.project.pass_mark),
    }
    if kind.holds_questions:
        tags = [*dict(tag_counts(list(testset.cases.all()))), *Criteria(**testset.criteria).must_pass_tags]
        fields["must_pass_tags"] = forms.MultipleChoiceField(
            choices=[(tag, tag) for tag in dict.fromkeys(tags)],
            required=False,
            label="Tags whose questions must all pass",
            widget=forms.CheckboxSelectMultiple,
        )
        fields["no_regressions"] = forms.BooleanField(
            required=False, label="No regressions: no question that passed in the baseline run may fail"
        )
    if kind.uses_dataset:
        sources = kinds_where(lambda one: one.holds_questions and not one.generates_cases)
        fields["dataset"] = forms.ModelChoiceField(
            testset.project.testsets.filter(kind__in=sources).order_by("kind", "name"),
            empty_label=None,
            help_text="A dataset, or any set of questions.",
        )
    return fields


def saved_settings(testset: TestSet) -> dict[str, Any]:
    return {
        "name": testset.name,
        "folder": testset.folder,
        "confirmed": testset.confirmed,
        "dataset": testset.dataset_id,
        **Criteria(**testset.criteria).as_json(),
        **asdict(testset.typed_setup),
    }


@transaction.atomic
def save_settings(
    actor: Actor, testset: TestSet, values: dict[str, Any], checks: list[Check] | None
) -> TestSet:
    """Saves the cleaned values of `settings_fields`. Creates the set if it is not saved yet."""
    if testset._state.adding:
        testset = create_set(actor, testset.project, values["name"], [], kind=testset.kind)
    criteria = {name: values[name] for name in Criteria().as_json() if values.get(name) is not None}
    update_set(
        actor,
        testset,
        name=values["name"],
        folder=values["folder"],
        confirmed=values.get("confirmed"),
        dataset=values.get("dataset"),
        checks=checks,
        criteria=Criteria(**criteria),
        setup={name: values[name] for name in asdict(testset.typed_setup)},
    )
    return testset


def offered_checks(usual: Iterable[str], saved: list[Check]) -> list[str]:
    """The kinds of check to choose from. A saved check always stays on offer."""
    return list(dict.fromkeys([*usual, *(check.kind for check in saved)]))


def ordered_checks(chosen: list[Check], offered: list[str], saved: list[Check]) -> list[Check]:
    """Each chosen check once, in the offered order. If the choice is unchanged, the saved order stays."""
    unique = {repr(check): check for check in chosen}
    if unique.keys() == set(map(repr, saved)):
        return saved
    return sorted(unique.values(), key=lambda check: offered.index(check.kind))


def goal_case(values: dict[str, Any]) -> CaseData:
    """Builds a case from the cleaned values of a kind's `goal_fields`."""
    setup = dict(values)
    return CaseData([tidy_text(setup.pop("goal"))], setup=cast(CaseSetup, setup))


def validate_turns(turns: list[str]) -> None:
    if len(turns) > MAX_TURNS:
        raise forms.ValidationError(f"This has {len(turns)} turns, and the most is {MAX_TURNS}.")


def validate_variables(variables: list[tuple[str, str]]) -> None:
    names = [name for name, _ in variables]
    if not all(names) or len(set(names)) < len(names):
        raise forms.ValidationError("Give each variable a name of its own.")


def tidy_text(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def tidy_texts(texts: Iterable[str]) -> list[str]:
    return list(filter(None, map(tidy_text, texts)))


def tidy_variables(variables: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name.strip(), tidy_text(text)) for name, text in variables if (name + text).strip()]
