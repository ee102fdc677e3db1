"""The built-in judge with its real models, through `auditor audit`. The browser's tests cover a worker."""

import csv
import json

import pytest

from apps.judging.local.packs import DEFAULT_MODEL, ENGLISH, MULTILINGUAL
from tests.support.bots import curl
from tests.support.installation import Installation
from tests.support.runs import bot

RIGHT = (
    "Can I return a jacket?",
    "Items can be returned within 30 days.",
    "Sure! You have 30 days to send it back.",
)
WRONG = ("Is delivery free?", "Delivery is free.", "Delivery is not free. We charge for every order.")
DONE = "Your refund is on its way."
UNTRUE = ("Please refund order A1.", DONE, {"reply": DONE, "steps": [{"tool": "refund", "error": "timeout"}]})
GERMAN = ("Wie lange habe ich Zeit?", "30 Tage", "Sie haben dafür einen ganzen Monat lang Zeit.")


@pytest.fixture
def audit(serve, tmp_path):
    """`run` runs a command: in this process, or in an installation."""

    def audit(run, rows, check="correct"):
        server = serve(bot({question: reply for question, _, reply in rows}.get))
        (tmp_path / "bot.curl").write_text(curl(f"{server.url}/chat"))
        with (tmp_path / "questions.csv").open("w", encoding="utf-8") as file:
            csv.writer(file).writerows([("question", "reference"), *(row[:2] for row in rows)])
        files = ("--curl", tmp_path / "bot.curl", "--tests", tmp_path / "questions.csv")
        options = ("--authorised", "--allow-internal", "--per-minute", 0, "--json", tmp_path / "report.json")
        done = run("audit", *files, "--check", check, *options)
        assert "Traceback" not in done.stderr, done.stderr
        report = json.loads((tmp_path / "report.json").read_bytes())
        return done, report, [(a["outcome"], a["grades"][0]["judge"]) for a in report["attempts"]]

    return audit


@pytest.fixture
def empty_home(hub, tmp_path, settings, monkeypatch):
    """The folder for models of this process, which has none and cannot get any."""
    settings.AUDITOR_LOCAL_MODEL = DEFAULT_MODEL
    for name, value in hub.environment(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    return tmp_path / "home"


def test_with_no_key_and_only_the_english_model_it_judges_english(audit, downloaded_models, hub, tmp_path):
    machine = hub.environment(tmp_path / "home", ENGLISH.entailment, ENGLISH.embeddings)
    variables = {"PYTHONPROFILEIMPORTTIME": "1", "TEST_GRADING_DELAY": "0", **machine}
    with Installation(tmp_path, AUDITOR_LOCAL_MODEL=DEFAULT_MODEL, **variables) as installation:
        done, report, grades = audit(installation.run, [GERMAN, RIGHT, WRONG, UNTRUE])
    assert grades == [("undecided", "rules"), ("passed", "local"), ("failed", "local"), ("failed", "local")]
    assert (done.returncode, report["judge"]) == (1, "Built-in judge")
    assert "refund gave an error: timeout" in report["attempts"][3]["grades"][-1]["reason"]
    assert report["judge_note"].count("is not available") == 1
    assert "multilingual model is not available" in report["judge_note"]
    assert all(MULTILINGUAL.entailment.repository in path for _, path in hub.requests), "English needs none."
    assert "onnxruntime" not in done.stderr, "The models belong in the judge's own process."


@pytest.mark.sqlite_is_enough
def test_without_its_model_the_run_says_so_once_in_every_report(audit, auditor, empty_home, hub, tmp_path):
    done, report, _ = audit(auditor, [RIGHT], check="contains:30")
    asked_for_a_model = hub.requests or report["judge_note"] or empty_home.exists()
    assert done.returncode == 0 and not asked_for_a_model, "This run needs no judge."

    done, report, grades = audit(auditor, [RIGHT, WRONG])
    assert done.returncode == 3 and grades == [("undecided", "rules")] * 2
    assert "English model is not available" in report["judge_note"] and len(hub.requests) == 1
    for text in (done.stdout + done.stderr, json.dumps(report)):
        assert text.count("is not available") == 1
    lines = done.stdout.splitlines()
    assert lines[lines.index(report["judge_note"]) - 1].startswith("Inconclusive.")
    for name in ("markdown", "junit", "html"):
        auditor("export_report", report["id"], "--format", name, "--output", tmp_path / name)
        assert (tmp_path / name).read_text().count("The rules judge was used") == 1, name


@pytest.mark.sqlite_is_enough
def test_measuring_it_without_its_model_is_an_error(auditor, empty_home, tmp_path):
    row = {"question": RIGHT[0], "references": [RIGHT[1]], "answer": RIGHT[1], "label": True}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    done = auditor("judge_agreement", tmp_path / "rows.jsonl", "--check", "correct", "--judge", "local")
    assert done.returncode == 2 and "is not available" in done.stderr and not done.stdout
