from playwright.sync_api import expect

from apps.runs.manual.sheet import start_manual_run
from apps.testsets.cases import CaseData
from apps.testsets.sets import create_set


def add_questions(arrange, count):
    arrange(create_set, "Returns", [CaseData([f"Question {n + 1}?"], ["30 days"]) for n in range(count)])


def open_sheet(page, overview, arrange, count):
    add_questions(arrange, count)
    page.goto(f"{overview}runs/{arrange(start_manual_run).pk}/answers/")


def test_answers_are_typed_imported_and_judged(page, overview, arrange, tmp_path):
    add_questions(arrange, 1000)
    page.goto(overview)
    page.get_by_role("button", name="Paste the answers").last.click()
    expect(page.get_by_role("heading", name="Answer sheet")).to_be_visible()
    first, second = page.get_by_label("Question 1?"), page.get_by_label("Question 2?")
    first.fill("You have 30 days.")
    expect(first).to_have_accessible_description("Saved")
    second.fill("x" * 8001)
    expect(page.get_by_text("Not saved. The answer has 8,001 characters")).to_be_visible()
    page.get_by_role("button", name="Judge answers").click()
    expect(second).to_be_focused()
    expect(second).to_have_value("x" * 8001)

    page.route("**/answers/*/", lambda route: route.fulfill(status=408, body="Timed out"), times=1)
    second.fill("You get 30 days.")
    expect(page.get_by_text("Not saved: the server did not answer")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    assert '"Question 2?","You get 30 days."' in download.value.path().read_text()

    (file := tmp_path / "answers.csv").write_text(
        "Question;Answer\nquestion 900;You have 30 days.\nWho?;Nobody\n"
    )
    page.get_by_label("Import answers from CSV").set_input_files(file)
    expect(page.get_by_role("list", name="Notes")).to_contain_text("Row 3: “Who?” was not imported")
    expect(page.get_by_text("3 of 1,000 answered")).to_be_visible()
    expect(first).to_have_value("You have 30 days.")

    page.get_by_label("Question 3?").fill("You have 30 days.")
    page.get_by_role("button", name="Judge answers").click()
    expect(page.get_by_text("996 of 1,000 questions had no answer")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Passed on part of the set")
    page.get_by_role("link", name="Answer sheet").click()
    expect(page.get_by_text("This sheet is locked")).to_be_visible()
    expect(page.get_by_role("textbox")).to_have_count(0)
