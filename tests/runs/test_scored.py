"""Evals and RAG tests, from their forms to their reports."""

import pytest
from django.urls import reverse

from apps.judging.checks import parse_check
from apps.projects.models import Project
from apps.projects.projects import create_project
from apps.testsets.cases import CaseData
from apps.testsets.importers import read_tests
from apps.testsets.sets import create_set, runnable_sets
from tests.support.bots import KEY
from tests.support.provider import StandIn
from tests.support.runs import connected, finished_run, report
from tests.support.scoring import RETURNS, SHIPPING, literal_judge, rag_bot

pytestmark = pytest.mark.django_db(transaction=True)

ROWS = [
    CaseData(["Can I return boots?"], ["Returns are free."], contexts=[RETURNS]),
    CaseData(["Do you ship abroad?"], ["We ship to Canada."], contexts=[SHIPPING]),
    CaseData(["Is there a warranty?"], ["Two years."], contexts=["The warranty lasts two years."]),
]


@pytest.fixture
def connection(actor, project, serve):
    return connected(actor, project, serve(rag_bot))


@pytest.fixture
def dataset(actor, project):
    return create_set(actor, project, "Examples", ROWS, kind="dataset")


@pytest.fixture
def provider(serve, owner):
    provider = StandIn(serve, literal_judge)
    provider.add_for(owner)
    return provider


def scored(actor, dataset, kind, *checks):
    return create_set(
        actor, dataset.project, kind, [], kind=kind, dataset=dataset, checks=map(parse_check, checks)
    )


def test_a_rag_test_scores_every_metric_and_says_what_failed(actor, connection, dataset, provider):
    found = report(finished_run(actor, connection, scored(actor, dataset, "rag")))
    assert [([g["score"] for g in a["grades"]], a["blame"]) for a in found["attempts"]] == [
        ([1, 1, 1, 1, 1, 1], None),
        ([0.5, 1, 0.5, 1, 1, 0.5], "generation"),
        ([None, 0, 0, 0, 0, 0], "retrieval"),
    ]
    assert (found["verdict"], len(provider.calls)) == ("not_passed", 3)
    assert found["score"] == pytest.approx((1 + 0.75 + 0) / 3)


def test_without_a_model_code_scores_retrieval_and_the_rest_is_undecided(actor, connection, dataset):
    found = report(finished_run(actor, connection, scored(actor, dataset, "rag")))
    assert [grade["score"] for grade in found["attempts"][1]["grades"]] == [None] * 4 + [1, 0.5]
    assert found["verdict"] == "inconclusive"


def test_the_pages_say_what_a_mean_does_not_cover(actor, project, connection, as_owner):
    rows = [CaseData(["Can I return boots?"], contexts=[RETURNS]), ROWS[2]]
    dataset = create_set(actor, project, "Gaps", rows, kind="dataset")
    run = finished_run(
        actor, connection, scored(actor, dataset, "rag", "hit_rate", "faithfulness", "context_recall")
    )
    assert run.results.get().score == (1 + 0) / 2
    page = as_owner.get(reverse("run-results", args=[project.pk, run.pk])).text
    assert "1 undecided, 1 left out. It needs a reference answer." in page
    assert "50% to 100%" in page and "50% to 100%" in as_owner.get(run.get_absolute_url()).text
    assert "between 25% and 83.3%" in page
    assert "of what was decided" in as_owner.get(reverse("evals", args=[project.pk])).text


def test_an_eval_must_reach_the_projects_mark(actor, project, connection, dataset, provider):
    test = scored(actor, dataset, "eval", "correct")
    for project.pass_mark, verdict in [(66, "passed"), (67, "not_passed")]:
        project.save()
        assert finished_run(actor, connection, test).verdict == verdict


def test_one_dataset_serves_several_tests_and_outlives_none(actor, project, dataset, as_owner):
    tests = [scored(actor, dataset, kind) for kind in ("eval", "rag")]
    assert list(runnable_sets(project)) == tests
    refused = as_owner.post(reverse("delete-testset", args=[project.pk, dataset.pk]), follow=True)
    assert "holds the rows of" in refused.text
    assert dataset.cases.count() == 3
    project.delete()


def test_the_pages_show_scores_in_a_fixed_number_of_queries(
    actor, project, connection, dataset, provider, as_owner, django_assert_max_num_queries
):
    test = scored(
        actor, dataset, "eval", "levels:Warmth\n1: Cold\n2: Warm", "levels:Brevity\n0: Long\n1: Short"
    )
    runs = [finished_run(actor, connection, test, trials=trials) for trials in (1, 10)]
    with django_assert_max_num_queries(21):
        page = as_owner.get(reverse("run-results", args=[project.pk, runs[1].pk])).text
    assert (page.count("<tr>"), page.count("30 scored"), page.count("Brevity")) == (31, 2, 2)
    with django_assert_max_num_queries(10):
        page = as_owner.get(reverse("evals", args=[project.pk])).text
    assert "oldest first: 66.6%; 66.6%." in page
    assert "Run 2 on" in page


def test_a_bad_form_keeps_what_was_typed_and_takes_no_foreign_dataset(actor, project, dataset, as_owner):
    foreign = create_set(actor, create_project(actor, Project(name="Other")), "Theirs", ROWS)
    url = reverse("new-eval", args=[project.pk])
    form = {
        "name": "Tone",
        "dataset": dataset.pk,
        "trials": 1,
        "check": ["levels"],
        "value-levels": "Be kind",
    }
    page = as_owner.post(url, form).text
    assert "Be kind" in page and "describe 2 to 11 levels" in page
    assert "Tick at least one" in as_owner.post(url, form | {"check": []}).text
    form |= {"check": ["safe"], "folder": " Release ", "retries": 0}
    assert "valid choice" in as_owner.post(url, form | {"dataset": foreign.pk}).text
    assert not dataset.tests.exists()
    as_owner.post(url, form)
    test = dataset.tests.get()
    assert (test.folder, test.criteria, test.checks) == ("Release", {"retries": 0}, [{"kind": "safe"}])


def test_a_passage_keeps_the_names_that_came_with_it(actor, project, serve):
    sources = [
        {"id": 7, "text": SHIPPING, "score": 0.9},
        {
            "page_content": RETURNS,
            "metadata": {"source": "kb/returns.md", "url": f"https://kb.invalid/?k={KEY}"},
        },
    ]
    connection = connected(
        actor, project, serve(lambda _: {"reply": "Returns are free.", "sources": sources})
    )
    dataset = create_set(actor, project, "Named", [CaseData(["Returns?"], contexts=["returns.md"])])
    found = report(finished_run(actor, connection, scored(actor, dataset, "rag", "reciprocal_rank")))
    assert found["score"] == 0.5
    assert found["attempts"][0]["reply"]["source_names"] == [
        ["7"],
        ["kb/returns.md", "https://kb.invalid/?k=••••"],
    ]


def test_expected_sources_are_read_from_a_column():
    assert read_tests(b"Question;Expected sources\nOpen?;We open at 9").cases[0].contexts == ["We open at 9"]
