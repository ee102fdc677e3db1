"""`export_reviews` and `audit --reviews`, and what an audit keeps of the reviews in its project."""

import json

import pytest

from apps.projects.models import Project
from apps.runs.models import Attempt
from apps.runs.overrides import override_attempt
from apps.runs.references import make_reference
from apps.testsets.models import Case
from tests.support.bots import curl
from tests.support.runs import bot

VAGUE = "About a month.\u2028Or so, 大约."
LINE = {"question": "How long?", "reply": VAGUE, "verdict": "pass"}


@pytest.fixture
def audit(auditor, serve, tmp_path):
    (tmp_path / "bot.curl").write_text(curl(f"{serve(bot(lambda _: VAGUE)).url}/chat"))

    def audit(reviews=None, *, reference="30 days", project="Shop", encoding="utf-8"):
        (tmp_path / "questions.csv").write_text(f"question,reference\nHow long?,{reference}\n")
        options = ["--curl", tmp_path / "bot.curl", "--tests", tmp_path / "questions.csv", "--json", "-"]
        if reviews is not None:
            text = reviews if isinstance(reviews, str) else "\r\n\r\n".join(map(json.dumps, reviews))
            (tmp_path / "reviews.jsonl").write_text(text, encoding=encoding)
            options += ["--reviews", tmp_path / "reviews.jsonl"]
        return auditor("audit", *options, "--authorised", "--per-minute", 0, "--project", project)

    return audit


def test_decisions_go_to_another_project_through_a_file(audit, auditor, actor):
    assert audit().returncode == 3
    override_attempt(actor, Attempt.objects.get(), "passed", "Close enough.")
    exported = auditor("export_reviews", "--project", "Shop").stdout
    (line,) = map(json.loads, exported.splitlines())
    assert (
        line.items() >= (LINE | {"references": ["30 days"], "note": "Close enough.", "by": "owner"}).items()
    )

    for project in ("Shop", "CI", "CI"):
        done = audit(exported, project=project)
        remembered = json.loads(done.stdout)["attempts"][0]["remembered"]
        assert (done.returncode, remembered) == (0, {"by": "owner", "at": line["at"], "exact": True})
        assert auditor("export_reviews", "--project", project).stdout == exported
        assert Project.objects.get(name=project).decisions.count() == 1

    done = audit(exported, project="Changed", reference="14 days")
    assert done.returncode == 3 and "are out of date" in done.stderr
    assert audit([line | {"verdict": "fail"}]).returncode == 1


def test_three_fields_are_enough_and_apply_to_the_current_references(audit):
    typed = LINE | {
        "question": " how  long?",
        "verdict": "PASS",
        "note": None,
        "ticket": 7,
        "check": "Correct",
    }
    assert audit([typed], encoding="utf-8-sig").returncode == 0
    assert audit([typed], reference="A month", encoding="utf-16").returncode == 0
    assert audit([typed | {"references": ["30 days"]}], reference="A month").returncode == 3


def test_the_latest_line_wins_and_a_deleted_line_no_longer_counts(audit):
    fail = LINE | {"verdict": "fail"}
    assert audit([fail | {"at": "2026-02-01"}, LINE | {"at": "2026-01-01T10:00:00Z"}]).returncode == 1
    assert audit([fail, LINE]).returncode == 0
    assert audit().returncode == 0
    done = audit([LINE | {"question": "Other?"}])
    assert (
        done.returncode == 3 and "not in this one: 1" in done.stderr and "not in this audit: 1" in done.stderr
    )


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("[]", "one whole object"),
        ("<<<<<<< HEAD", "merge conflict"),
        (LINE | {"verdict": "maybe"}, "pass or fail"),
        (LINE | {"reply": " "}, "“reply” is missing"),
        (LINE | {"reply": "a\0"}, "cannot be saved"),
        (LINE | {"references": "30 days"}, "list of texts"),
        (LINE | {"checks": ["nonsense"]}, "no check called"),
        (LINE | {"check": "corect"}, "no check called “corect”"),
        (LINE | {"refrences": ["30 days"]}, "Write “references”"),
        (LINE | {"at": "yesterday"}, "must be a time"),
        (LINE | {"at": "9999-01-01"}, "in the future"),
        (LINE | {"conversation": [1]}, "“conversation” must be"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_stored(audit, bad, cause):
    done = audit(f"{json.dumps(LINE)}\n{bad if isinstance(bad, str) else json.dumps(bad)}")
    assert done.returncode == 2 and "Line 2: " in done.stderr and cause in done.stderr
    assert not Project.objects.exists()


@pytest.mark.parametrize("reference", ["30 days", ""])
def test_an_accepted_reference_stays_until_the_file_gives_a_new_one(audit, actor, reference):
    audit(reference=reference)
    make_reference(actor, Attempt.objects.get())
    for _ in range(2):
        done = audit(reference=reference)
        assert done.returncode == 0 and "are kept: 1." in done.stderr
    done = audit(reference="14 days")
    assert "gives their question a new reference: 1." in done.stderr
    assert Case.objects.get().references == ["14 days"]
