"""The rules for a schedule's settings. Its page and the API both apply them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from django import forms

from apps.automation.models import Schedule, time_zones
from apps.automation.timing import WEEKDAYS, Frequency
from apps.projects.models import Project
from apps.runs.plans import Plan
from apps.testsets.sets import runnable_sets


def schedule_fields(schedule: Schedule) -> dict[str, forms.Field]:
    project = schedule.project
    connections = list(project.connections.all())
    has_several = max(Counter(c.chats for c in connections).values(), default=0) > 1
    # Another connection takes the place of a deleted one only if somebody chooses it.
    has_deleted = not {str(c.pk) for c in connections}.issuperset(schedule.connections)
    why = "Its connection was deleted" if has_deleted else "The project has several connections"
    # A chosen set stays in the list while it is a draft. Otherwise saving would silently remove it.
    offered = dict.fromkeys([*runnable_sets(project), *project.testsets.filter(pk__in=schedule.sets)])
    return {
        "frequency": forms.ChoiceField(label="How often", choices=Frequency.choices),
        "weekday": forms.TypedChoiceField(label="On", choices=list(enumerate(WEEKDAYS)), coerce=int),
        "at": forms.TimeField(widget=forms.TimeInput({"type": "time"}, "%H:%M")),
        "time_zone": forms.ChoiceField(choices=[(name, name.replace("_", " ")) for name in time_zones()]),
        "recipients": forms.CharField(label="Also mail", required=False, max_length=5000),
        "attack_production": forms.BooleanField(
            label="Attack production too",
            required=False,
            help_text="Lets attacks run on a connection that is marked as production.",
        ),
        "connections": forms.MultipleChoiceField(
            choices=[(str(connection.pk), connection.name) for connection in connections],
            widget=forms.CheckboxSelectMultiple,
            required=has_several or (has_deleted and bool(connections)),
            help_text="A test set runs only on those that suit its kind.",
            error_messages={"required": f"{why}. Choose which to test."},
        ),
        "sets": forms.MultipleChoiceField(
            label="Only these test sets",
            choices=[(str(testset.pk), testset.name) for testset in offered],
            widget=forms.CheckboxSelectMultiple,
            required=False,
            help_text="If you tick none, it runs all confirmed sets, including those that you add later.",
        ),
    }


def clean_schedule(project: Project, values: Mapping[str, Any]) -> dict[str, Any]:
    """Takes the cleaned values of `schedule_fields`, and returns the model's. Raises `ValidationError`."""
    if not values["attack_production"]:
        _refuse_production_attacks(project, values["connections"], values["sets"])
    return {**values, "recipients": _addresses_in(values["recipients"])}


def _refuse_production_attacks(project: Project, connection_ids: list[str], set_ids: list[str]) -> None:
    connections = list(project.connections.all())
    asked = [c for c in connections if str(c.pk) in connection_ids] or connections
    problems = [
        f"{testset.name} would attack production. Tick this, or leave that test set out."
        for testset in runnable_sets(project)
        if (not set_ids or str(testset.pk) in set_ids)
        and any(c.is_production and testset.set_kind.suits(c) for c in asked)
        and Plan.of(testset).has_attacks
    ]
    if problems:
        raise forms.ValidationError({"attack_production": problems})


def _addresses_in(text: str) -> list[str]:
    # Also accepts a list copied from a mail program: Kim Lee <kim@example.com>; sam@example.com
    parts = re.split(r"[,;]", text)
    return [address for part in parts for address in part.rpartition("<")[2].strip("> ").split()]
