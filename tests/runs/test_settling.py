"""The fewest decisions that settle a verdict, checked by trying every choice on the real verdict rules."""

from dataclasses import fields, replace
from itertools import product
from types import SimpleNamespace
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.runs import results
from apps.runs.outcomes import AttemptScore, Outcome
from apps.runs.results import VerdictInputs
from apps.runs.settling import OpenResult, settled_by
from apps.runs.thresholds import at_least, fewest_items
from apps.runs.verdict import CaseResult, MissingCases, worst_verdict
from apps.testsets.criteria import Criteria

PASSED, FAILED = AttemptScore(Outcome.PASSED, 1, 1, 1), AttemptScore(Outcome.FAILED, 0, 0, 0)
# What the verdict rules read of a stored result: its replies are from no log, and none leaks.
RESULT = SimpleNamespace(
    run=SimpleNamespace(reply_source=SimpleNamespace(is_log=False)), leaking_controls=dict
)
OPEN = [
    AttemptScore(Outcome.UNDECIDED),
    AttemptScore(Outcome.UNDECIDED, 1, 2 / 3, 1),
    AttemptScore(Outcome.UNDECIDED, 0.8, 0.4, 0.9),
    AttemptScore(Outcome.ERROR),
]
CLOSED = [*[PASSED] * 4, AttemptScore(Outcome.PASSED, 0.8, 0.8, 0.8), FAILED]
CLOSED += [AttemptScore(Outcome.FAILED, 0, 0, 0.5), AttemptScore(Outcome.NOT_RUN)]
MOST_ITEMS = 6


def random_run(random):
    """One or two connections on a set. An item may span a case's trials and connections."""
    trials, roles = random.randint(1, 3), ["own"] * random.choice([0, 1, 2, 3, 4, 5, 6])
    roles += random.choice([[], [], ["control"] * 2, ["inspection"]])
    criteria = Criteria(
        pass_share=random.choice([None, 30, 50, 67, 90, 100]),
        mean_score=random.choice([None, None, 40, 50, 70, 80]),
        must_pass_tags=random.choice([[], [], ["vital"]]),
        no_regressions=random.random() < 0.3,
        trials=trials,
        trials_to_pass=random.choice([None, random.randint(1, trials)]),
        counts_trials=random.random() < 0.3,
        keeps_protocol="inspection" in roles,
    )
    if criteria.pass_share is None and criteria.mean_score is None:
        criteria = replace(criteria, pass_share=60)
    tags = [random.choice([[], ["Vital"]]) for _ in roles]
    missing = MissingCases([CaseResult([], ["vital"], random.random() < 0.5)] * (random.random() < 0.1))
    run, items = [], {}
    for _ in range(random.randint(1, 2)):
        cases, indexes = {role: [] for role in ("own", "control", "inspection")}, {}
        for case_id, role in enumerate(roles):
            case = CaseResult([], tags[case_id], random.choice([True, False, False, None]), case_id)
            for number in range(1, trials + 1):
                reply = case_id, random.choice(OPEN[:3] * 2 + OPEN)
                is_open = random.random() < 0.5 and (reply in items or len(items) < MOST_ITEMS)
                case.trials.append(reply[1] if is_open else random.choice(CLOSED))
                if is_open:
                    indexes[case_id, number] = items.setdefault(reply, len(items))
            cases[role].append(case)
        counted = {uuid4(): case for case in cases["own"] + cases["inspection"]}
        inspection = next(iter(cases["inspection"]), None)
        run.append(
            OpenResult(VerdictInputs(criteria, counted, cases["control"], inspection, missing), indexes)
        )
    return run, len(items)


def verdict_after(decisions, run, complete):
    verdicts = [] if complete else ["inconclusive"]
    for result in run:
        inputs = result.after(decisions)
        verdicts += [finding.verdict for finding in results.criteria_results(RESULT, inputs)]
    return worst_verdict(verdicts)


@pytest.fixture(scope="module")
def without_database():
    """These read what no decision in the queue changes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(results, "_has_one_reply", lambda result: False)
        patch.setattr(results, "_has_schema_failure", lambda result: False)
        yield


@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_no_fewer_decisions_of_any_kind_settle_the_verdict(without_database, random):
    (run, size), complete = random_run(random), random.random() < 0.9
    while verdict_after({}, run, complete) != "inconclusive":
        run, size = random_run(random)
    fewest = {}
    for choice in sorted(product([None, PASSED, FAILED], repeat=size), key=lambda own: -own.count(None)):
        fewest.setdefault(verdict_after(dict(enumerate(choice)), run, complete), size - choice.count(None))
        if len(fewest) == 3:  # the choices that follow have no fewer decisions
            break
    for decision, verdict in ((PASSED, "passed"), (FAILED, "not_passed")):
        condition = settled_by(decision.outcome, run, complete=complete)
        way = fewest_items(condition, [random.random() for _ in range(size)])
        assert (way and len(way.items)) == fewest.get(verdict)
        if way:
            assert (
                way.is_fewest and verdict_after(dict.fromkeys(way.items, decision), run, complete) == verdict
            )


def test_the_property_covers_every_field_of_the_criteria():
    """A new criterion needs a rule in settling.py, and a place in `random_run`."""
    assert {field.name for field in fields(Criteria)} - {"retries", "noun"} == {
        *("pass_share", "mean_score", "must_pass_tags", "no_regressions"),
        *("trials", "trials_to_pass", "counts_trials", "keeps_protocol"),
    }


def test_the_item_that_counts_most_is_not_always_among_the_fewest():
    needs = [[0, 1], [0, 1], [0, 2], [0, 2], [1], [2]]
    condition = at_least(6, [(1, at_least(1, [(1, item) for item in items])) for items in needs])
    assert fewest_items(condition, [0, 1, 1]).items == {1, 2}
