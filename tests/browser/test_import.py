from playwright.sync_api import expect

from tests.testsets.test_import_workbooks import BOOK


def open_set(page, name):
    page.get_by_role("navigation", name="Project").get_by_role("link", name="Test sets").click()
    page.get_by_role("link", name=name, exact=True).click()
    return page.get_by_role("list", name="Questions").get_by_role("listitem")


def test_a_file_is_previewed_corrected_and_saved(page, overview, tmp_path):
    page.goto(f"{overview}sets/")
    page.get_by_role("link", name="Add questions").click()
    (file := tmp_path / "faq.csv").write_text(
        "question;What we say;Plan\nHow long?;30 days;pro\n;lost;\nShip?;Yes;\n"
    )
    page.get_by_label("Or upload a file").set_input_files(file)
    notes, preview = page.get_by_role("list", name="Notes"), page.get_by_role("list", name="Preview")
    expect(notes).to_contain_text("Row 3: It has no question")
    expect(notes).to_contain_text("“What we say” was not imported")
    file.write_text("edited after it was chosen")

    page.get_by_label("What we say").select_option("Reference")
    expect(preview).to_contain_text("30 days")
    page.get_by_label("Plan", exact=True).select_option("Variable")
    expect(preview).to_contain_text("Plan = pro")
    page.get_by_role("button", name="Save 2 questions").click()

    expect(page).to_have_url(overview)
    rows = open_set(page, "faq")
    expect(rows).to_have_count(2)
    expect(rows.first).to_contain_text("30 days")
    expect(rows.first).to_contain_text("Plan = pro")


def test_a_sheet_and_a_header_row_are_chosen_and_the_column_choices_stay(page, overview):
    page.goto(f"{overview}sets/new/")
    page.get_by_label("Or upload a file").set_input_files({"name": "a.xlsx", "mimeType": "", "buffer": BOOK})
    expect(page.get_by_role("alert")).to_contain_text("“Cover” is empty")
    sheet, preview = page.get_by_label("Sheet", exact=True), page.get_by_role("list", name="Preview")
    sheet.select_option("Tests")
    page.get_by_label("Column 2").select_option("Question")
    expect(preview).to_contain_text("Guest asks")
    page.get_by_label("Column 3").select_option("Reference")
    expect(preview).to_contain_text("ReferenceWe say")
    page.get_by_label("Header row").select_option("3")
    expect(page.get_by_label("We say", exact=True)).to_have_value("reference")
    sheet.select_option("Cover")
    expect(page.get_by_role("alert")).to_contain_text("“Cover” is empty")
    sheet.select_option("More")
    expect(preview).to_contain_text("ReferenceNo")
    page.get_by_role("button", name="Save 1 question").click()
    expect(page.get_by_text("Saved 1 question")).to_be_visible()
    expect(open_set(page, "a")).to_contain_text("ReferenceNo")


def test_typed_questions_are_saved_then_edited_in_place(page, overview):
    page.goto(f"{overview}sets/new/")
    page.get_by_label("Type your questions").fill(
        "Do you ship, and where?\nHow long to return?\nhow long to return"
    )
    page.get_by_role("button", name="Save 3 questions").click()
    expect(page.get_by_text("Saved 3 questions")).to_be_visible()
    rows = open_set(page, "Questions")

    page.get_by_role("button", name="Edit question 1").click()
    expect(rows.first.get_by_role("textbox").first).to_be_focused()
    page.get_by_role("textbox", name="Reference answer").fill("Worldwide")
    page.get_by_role("button", name="Add another acceptable answer").click()
    page.keyboard.type("Everywhere")
    page.get_by_text("Checks for this question").click()
    page.get_by_role("checkbox", name="Does not contain").check()
    page.get_by_label("Does not contain: value").fill("never")
    page.get_by_label("Tags").fill("abroad")
    page.get_by_label("Select question 2").check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_label("Filter by tag")).to_contain_text("abroad (1)")
    expect(page.locator("#set-facts")).to_contain_text("Does not contain")
    expect(page.get_by_label("Select question 2")).to_be_checked()
    expect(page.get_by_role("button", name="Edit question 1")).to_be_focused()
    expect(rows.first).to_contain_text("Does not contain: never")
    expect(rows.first).to_contain_text("OrEverywhere")

    page.get_by_label("Show", exact=True).select_option("duplicates")
    expect(rows).to_have_count(1)
    rows.get_by_role("button").click()
    rows.get_by_label("Confirmed").uncheck()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_label("Show", exact=True)).to_contain_text("Drafts (1)")
    expect(page.get_by_label("Show", exact=True)).to_have_value("duplicates")
    expect(page.locator("#start")).to_contain_text("2 to the chatbot")
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("link", name="Show all questions").click()
    expect(rows).to_have_count(2)


def test_a_document_is_read_while_the_page_watches(page, overview):
    page.goto(f"{overview}sets/")
    page.get_by_role("link", name="Documents").click()
    file = {"name": "terms.md", "mimeType": "text/markdown", "buffer": b"# Returns\nYou have 30 days."}
    page.get_by_label("Upload documents").set_input_files(file)
    page.get_by_role("link", name="terms.md").click()
    expect(page.get_by_text("You have 30 days.")).to_be_visible()
