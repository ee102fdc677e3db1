"""What every kind of test set must offer."""

from dataclasses import asdict

import pytest
from django.urls import reverse

from apps.api.sets import Setup as ApiSetup
from apps.judging.types import Check
from apps.runs.drivers import DRIVERS
from apps.runs.plans import Plan
from apps.testsets.cases import CaseData
from apps.testsets.criteria import Criteria
from apps.testsets.kinds import SET_KINDS
from apps.testsets.sets import create_set, criteria_of, runnable_sets

every_kind = pytest.mark.parametrize("kind", SET_KINDS.values(), ids=list(SET_KINDS))


@every_kind
def test_it_explains_itself_and_has_a_driver(kind):
    assert kind.label
    assert kind.wants_to_know.endswith("?")
    assert kind.description.endswith(".")
    assert (kind.driver in DRIVERS) == kind.is_test
    assert kind.purpose or not kind.needs_model
    assert bool(kind.inspection) == bool(kind.inspection_route)


@every_kind
def test_each_of_its_settings_is_stored_and_the_api_takes_it(kind):
    fields, setup = kind.settings_fields(80).keys(), asdict(kind.setup_type()).keys()
    assert setup <= fields and setup <= ApiSetup.model_fields.keys()
    assert fields <= {"confirmed", *setup, *Criteria().as_json()}


def test_its_pages_open(actor, project, as_owner):
    for name, kind in SET_KINDS.items():
        assert as_owner.get(reverse(kind.create_route, args=[project.pk])).status_code == 200, name
        testset = create_set(actor, project, "Fresh <set>", [], kind=name)
        assert "Fresh &lt;set&gt;" in as_owner.get(testset.get_absolute_url()).text, name
        testset.delete()  # so that each kind's pages are seen in an empty project


def test_it_has_a_criterion_in_its_own_words(actor, project):
    for name, kind in SET_KINDS.items():
        criteria = criteria_of(create_set(actor, project, "Set", [], kind=name), [Check("correct")])
        assert criteria.pass_share or criteria.mean_score == project.pass_mark, name
        assert kind.noun in criteria.regression_rule, name


@pytest.mark.parametrize("size", [0, 2])
def test_it_is_runnable_when_it_has_cases_and_they_keep_their_ids(size, actor, project):
    for name, kind in SET_KINDS.items():
        testset = create_set(actor, project, "Set", [CaseData(["Hello"])] * size, kind=name)
        ids = [case.pk for case in testset.cases_to_run()]
        assert ids == [case.pk for case in testset.cases_to_run()], name
        assert len(set(ids)) == len(ids), name
        assert (testset in runnable_sets(project)) == bool(ids), name
        calls = Plan.of(testset).calls
        assert calls.chatbot >= len(ids), name
        assert kind.purpose or not calls.model, name


def test_a_conversation_is_added_edited_and_deleted(actor, project, as_owner, as_viewer):
    testset = create_set(actor, project, "Talks", [], kind="conversation")
    new = reverse("new-conversation", args=[project.pk, testset.pk])
    refused = as_owner.post(new, {"goal": " ", "persona": "Half written"})
    assert "Half written" in refused.text and not testset.cases.exists()
    as_owner.post(
        new, {"goal": "Return <b>boots</b>", "criteria": "- Says sorry\r\n\r\n• Never swears\r\nSays sorry"}
    )
    case = testset.cases.get()
    assert Plan.of(testset).cases[0][1] == [Check("achieves", "Says sorry"), Check("avoids", "Never swears")]
    assert "Return &lt;b&gt;boots" in as_viewer.get(testset.get_absolute_url()).text
    edit = reverse("edit-conversation", args=[project.pk, testset.pk, case.pk])
    assert "Says sorry\nNever swears" in as_owner.get(edit).text
    as_owner.post(edit, {"goal": "Return a coat"})
    assert "Return a coat" in Plan.of(testset).cases[0][1][0].value
    as_owner.post(edit, {"delete": ""})
    assert not testset.cases.exists()


def test_a_scored_test_changes_its_dataset_and_folder(actor, project, as_owner):
    first, second = (create_set(actor, project, name, [CaseData([name])], kind="dataset") for name in "AB")
    testset = create_set(actor, project, "Eval", [], kind="eval", dataset=first)
    form = {"name": "Eval", "dataset": second.pk, "trials": 2, "check": ["safe"]}
    for folder in ("Release", ""):
        as_owner.post(testset.get_absolute_url(), form | {"folder": folder})
        testset.refresh_from_db()
        assert (testset.folder, Plan.of(testset).cases[0][0].turns) == (folder, ["B"])
