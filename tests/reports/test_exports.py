import csv
import io
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from openpyxl import load_workbook

from apps.reports.exports import EXPORTS
from apps.reports.exports.markdown import code
from apps.runs.lifecycle import start_run
from tests.support.history import DOWN, History
from tests.support.runs import finished_run, questions

HOSTILE = "=1+1 `@octocat` <script>x</script> ]]> \x1b\x0b\uffff 退货\n\n# [a](https://a.example) #12 &amp;"


@pytest.fixture
def history(actor, project, serve, transactional_db):
    return History(actor, project, serve, name="@team <b>FAQ</b>")


@pytest.fixture
def run(history):
    history.testset.cases.update(tags=["<i>returns</i>"])
    history.run()
    return history.run(q1=HOSTILE, q2=DOWN, q3="free " + "😀" * 20_000)


def exported(run, name):
    return b"".join(EXPORTS[name].write(run))


def test_every_export_downloads_and_gives_the_verdict(actor, project, history, run, as_viewer):
    active = start_run(actor, project, [history.connection])
    menu = as_viewer.get(run.get_absolute_url()).text
    for name, export in EXPORTS.items():
        url = f"{run.get_absolute_url()}export/{name}/"
        response = as_viewer.get(url)
        assert url in menu and export.label in menu
        assert response.streaming and response["Content-Type"] == export.content_type
        assert f'filename="run-2.{export.extension}"' in response["Content-Disposition"]
        content = response.getvalue()
        if name == "xlsx":
            content = load_workbook(io.BytesIO(content))["Summary"]["A2"].value.encode()
        assert {"json": '"not_passed"', "csv": '"failed"'}.get(name, "Not passed") in content.decode(), name
        early = as_viewer.get(f"{active.get_absolute_url()}export/{name}/")
        assert early.status_code == (302 if export.needs_verdict else 200)
    assert as_viewer.get(f"{run.get_absolute_url()}export/pdf/").status_code == 404
    assert json.loads(exported(run, "json"))["results"][0]["comparison"]["counts"]["newly_failing"] == 1


def assert_no_cell_is_a_formula(run):
    rows = list(csv.DictReader(io.StringIO(exported(run, "csv").decode("utf-8-sig"), newline="")))
    assert [row["outcome"] for row in rows] == ["failed", "error", "passed", "passed"]
    assert (rows[0]["reply"], rows[0]["set"][:2]) == (f"'{HOSTILE}", "'@")
    book = load_workbook(io.BytesIO(exported(run, "xlsx")))
    assert "f" not in {cell.data_type for sheet in book for row in sheet for cell in row}
    assert book["Attempts"]["G2"].value.startswith("=1+1") and book["Attempts"]["G2"].quotePrefix
    long = book["Attempts"]["G4"].value
    assert "cut to fit" in long and len(long.encode("utf-16-le")) <= 2 * 32_767


def marks(root):
    for element in [root, *root]:
        found = [len(list(element.iter(tag))) for tag in ("testcase", "failure", "error")]
        assert [int(element.get(name)) for name in ("tests", "failures", "errors")] == found
        seconds = sum(float(case.get("time")) for case in element.iter("testcase"))
        assert float(element.get("time")) == pytest.approx(seconds)
    return [[child.tag for child in case] for case in root.iter("testcase")]


def assert_junit_is_valid(run):
    root = ElementTree.fromstring(exported(run, "junit"))
    assert marks(root) == [["failure"], ["failure"], ["error"], [], []]
    assert "<script>x</script> ]]>" in root[1].find("testcase/failure").text


def test_junit_of_an_undecided_run_has_no_failure_and_is_not_green(actor, project, history):
    testset = questions(actor, project, ["Same?", "Same? "], "rubric:Is polite", name="Tone")
    root = ElementTree.fromstring(exported(finished_run(actor, history.connection, testset), "junit"))
    assert marks(root) == [["error"], ["skipped"], ["skipped"]]
    assert len({case.get("name") for case in root.iter("testcase")}) == 3
    assert marks(ElementTree.fromstring(exported(history.run(), "junit"))) == [[]] * 5


def test_junit_tells_apart_the_questions_of_sets_that_share_a_name(actor, project, history, work):
    twins = [questions(actor, project, ["Same?"], "contains:free", name=name) for name in "AB"]
    run = start_run(actor, project, [history.connection], twins)
    work()
    run.refresh_from_db()
    run.sets.update(name="Twin")
    cases = ElementTree.fromstring(exported(run, "junit")).iter("testcase")
    assert len({(case.get("classname"), case.get("name")) for case in cases}) == 3


def inline_tokens(text):
    return [child for token in MarkdownIt("commonmark").parse(text) for child in token.children or []]


def assert_markdown_holds_foreign_text_only_as_code(run):
    run.notes = ["@team's <b>bot</b> at www.a.example was **slow**, see #12."]
    text = exported(run, "markdown").decode()
    tokens = inline_tokens(text)
    assert {token.type for token in tokens} == {"text", "code_inline", "strong_open", "strong_close"}
    prose = "".join(token.content for token in tokens if token.type == "text")
    assert not set(prose) & set("@#<[") and "www" not in prose
    assert "### Newly failing (1)" in text and "@octocat" in text


@given(st.text("`\\ \n\r@*<>|a\u2028"))
def test_any_text_is_one_code_span(text):
    assert [token.type for token in inline_tokens(code(text))] == ["code_inline"]


def assert_html_needs_nothing_else_and_the_summary_has_no_transcripts(run):
    whole, summary = exported(run, "html").decode(), exported(run, "summary").decode()
    for text in (whole, summary):
        assert not [tag for tag in ("<script", "<link", "<img", "href=", "<i>returns") if tag in text]
    assert "&lt;script&gt;" in whole and whole.index("Question 2") < whole.index("Question 3")
    assert "<svg" in summary and "<td>Contains" in summary and "returns&lt;/i&gt;" in summary
    assert "Question 1" not in summary and "@octocat" not in summary


def test_what_a_chatbot_says_stays_text_in_every_export(run):
    assert_no_cell_is_a_formula(run)
    assert_junit_is_valid(run)
    assert_html_needs_nothing_else_and_the_summary_has_no_transcripts(run)
    assert_markdown_holds_foreign_text_only_as_code(run)
