from playwright.sync_api import expect

from tests.browser.test_answer_sheet import open_sheet


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_a_run_is_reviewed_and_its_judge_checked_by_keyboard(page, overview, arrange):
    open_sheet(page, overview, arrange, 3)
    for number, answer in enumerate(["About a month.", "Four weeks or so.", "You have 30 days."], 1):
        page.get_by_label(f"Question {number}?").fill(answer)
    page.get_by_role("button", name="Judge answers").click()
    page.get_by_role("link", name="Review them").click()
    heading, evidence = page.get_by_role("heading", level=1), page.get_by_role("article", name="Evidence")
    expect(heading).to_contain_text("2 left")
    page.wait_for_load_state()

    page.keyboard.press("n")
    page.keyboard.type("far off, sorry")
    page.keyboard.press("Enter")
    press(page, "f")
    expect(page.get_by_text("The verdict is settled: Not passed.")).to_be_visible()
    press(page, "b")
    expect(evidence).to_contain_text("Decided by admin")
    expect(evidence).to_contain_text("far off, sorry")
    press(page, "u")
    expect(heading).to_contain_text("2 left")
    expect(evidence).to_contain_text("About a month.")
    press(page, "p")
    note = page.get_by_role("form", name="Your decision").get_by_role("textbox")
    note.fill("Ask Sam")
    note.press("Enter")
    press(page, "s")
    expect(heading).to_have_text("1 still needs review")
    press(page, "r")
    expect(note).to_have_value("Ask Sam")
    note.fill("Sam agrees")
    with page.expect_navigation():
        page.get_by_role("button", name="Make this reply a reference").click()
    expect(note).to_have_value("Sam agrees")
    expect(evidence).to_contain_text("one of the question's references")
    press(page, "p")
    expect(heading).to_have_text("Nothing left to review")
    expect(page.get_by_role("heading", level=2)).to_contain_text("Passed")

    page.get_by_role("link", name="Read the report").click()
    page.get_by_role("link", name="Question 3?").click()
    page.get_by_text("Override this grade").click()
    page.get_by_role("form", name="Override this grade").get_by_role("button", name="Fail").click()
    expect(heading).to_contain_text("Not passed")
    expect(evidence).to_contain_text("The judge said: Pass")
    page.get_by_text("Actions", exact=True).click()
    page.get_by_text("Override the verdict").click()
    form = page.get_by_role("form", name="Override the verdict")
    form.get_by_label("Note").fill("Good enough for the pilot")
    form.get_by_role("button", name="Passed", exact=True).click()
    expect(page.get_by_text("admin set this verdict. Computed: Not passed.")).to_be_visible()

    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Check the judge").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Grade a sample of 1").click()
    press(page, "f")
    expect(page.get_by_role("heading", name="Too few to tell")).to_be_visible()
    expect(page.get_by_role("list", name="Disagreements")).to_contain_text("Question 3?")
