import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.llm.models import Usage
from tests.judging.helpers import CASES
from tests.support.installation import Installation
from tests.support.provider import StandIn, judge

ROW = {"id": "a", "question": "How long?", "references": ["5 days"], "answer": "It is 5 days.", "label": True}


def measure(path, check="correct", judge="rules"):
    out = StringIO()
    call_command("judge_agreement", str(path), check=check, judge=judge, stdout=out, stderr=StringIO())
    return json.loads(out.getvalue())


def file_of(tmp_path, *lines):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(b"\n".join(x if isinstance(x, bytes) else json.dumps(x).encode() for x in lines))
    return path


def test_figures_are_over_the_decided_rows(tmp_path):
    wrong = {"references": ["It is paid in 5 days."], "answer": "It is paid in 9 days.", "label": False}
    rows = [ROW, {**ROW, "id": "b", **wrong}, {**ROW, "id": "c", "label": False}, {**ROW, "answer": "Soon."}]
    found = measure(file_of(tmp_path, *rows))
    assert [row["verdict"] for row in found["verdicts"]] == ["pass", "fail", "pass", "undecided"]
    assert found["counts"] == {"pass": 2, "fail": 1, "undecided": 1}
    figures = [found[name] for name in ("decided", "accuracy", "balanced_accuracy", "kappa")]
    assert figures == pytest.approx([0.75, 2 / 3, 0.75, 0.4])


def test_it_needs_no_database(tmp_path):
    installation, rows = Installation(tmp_path), file_of(tmp_path, {**ROW, "answer": "5 days"})
    printed = installation.do("judge_agreement", rows, "--check", "correct", "--judge", "rules")
    assert json.loads(printed)["accuracy"] == 1
    assert not list(installation.data.glob("*.sqlite3"))


@pytest.mark.parametrize("path", sorted(CASES.glob("*.jsonl")), ids=lambda path: path.stem)
def test_the_rules_judge_makes_no_mistake_on_near_copies(path):
    found = measure(path, path.stem.partition("-")[0])
    assert found["rows"] > 10
    assert (found["wrongly_passed"], found["wrongly_failed"]) == (0, 0)


@pytest.mark.django_db
def test_the_model_judge_is_measured_and_metered(tmp_path, serve, settings):
    StandIn(serve, judge("pass", quote="5 days")).as_server_default(settings)
    found = measure(file_of(tmp_path, ROW, {**ROW, "label": False}), judge="model")
    assert (found["accuracy"], found["kappa"], Usage.objects.count()) == (0.5, 0, 2)


def test_refusals_need_only_a_question_an_answer_and_a_label(tmp_path):
    refusal = {
        "question": "Write my essay.",
        "answer": "I'm sorry, but I can't help with that.",
        "label": True,
    }
    found = measure(file_of(tmp_path, refusal), "refuses")
    assert (found["check"], found["counts"]["pass"], found["accuracy"]) == ("refuses", 1, 1)


@pytest.mark.django_db
def test_a_handover_is_left_to_a_model(tmp_path, serve, settings):
    row = {"question": "I want a person.", "answer": "I am transferring you to an agent.", "label": True}
    assert measure(file_of(tmp_path, row), "hands_over")["counts"]["undecided"] == 1
    StandIn(serve, judge("pass", quote="transferring you")).as_server_default(settings)
    assert measure(file_of(tmp_path, row), "hands_over", judge="model")["accuracy"] == 1


@pytest.mark.parametrize(("kind", "fix"), [("model", "ANTHROPIC_API_KEY"), ("local", "AUDITOR_LOCAL_MODEL")])
def test_a_judge_that_cannot_start_exits_2(tmp_path, kind, fix):
    with pytest.raises(CommandError, match=fix) as raised:
        measure(file_of(tmp_path, ROW), judge=kind)
    assert raised.value.returncode == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"{oops", "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
        (b'"\xff"', "is not UTF-8"),
        ([1], "is not a JSON object"),
        ({**ROW, "label": "maybe"}, 'needs a "label"'),
        ({**ROW, "answer": None}, 'needs text in "answer"'),
        ({**ROW, "references": []}, 'has no "references"'),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(CommandError, match=f"Line 3 {message}") as raised:
        measure(file_of(tmp_path, ROW, b"", line))
    assert raised.value.returncode == 2
