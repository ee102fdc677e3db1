from playwright.sync_api import expect

from tests.chatlogs.helpers import table

LOG = table(
    ("Ref", "Side", "Words", "Stars"),
    ("c1", "Guest", "Can I return boots? I am tom.b@gmail.com", ""),
    ("c2", "Guest", "Who was here before me?", ""),
    ("c1", "Ava", "Sorry, I can't help with that.", "1"),
    ("c2", "Ava", "The last customer was jane.smith@gmail.com.", "4"),
    ("c3", "Guest", "Do you sell hats?", ""),
    ("c3", "Ava", "Yes, in three sizes.", "5"),
)


def test_a_log_is_mapped_previewed_and_graded(page, overview):
    page.goto(overview)
    page.get_by_role("link", name="Logs", exact=True).click()
    page.get_by_role("link", name="Upload a log").click()
    page.get_by_label("File of conversations").set_input_files(
        {"name": "chats.csv", "mimeType": "text/csv", "buffer": LOG}
    )
    expect(page.get_by_role("alert").filter(has_text="Ref, Side, Words")).to_be_visible()
    for label, column in (("Conversation id", "Ref"), ("Role", "Side"), ("Text", "Words")):
        page.get_by_label(label, exact=True).select_option(column)
        expect(page.get_by_label(label, exact=True).locator("option").first).to_have_text("Automatic")
    expect(page.get_by_text("Found 3 conversations")).to_be_visible()
    expect(page.locator(".bubble").first).to_have_text("Can I return boots? I am [email 1]")
    page.get_by_role("button", name="Save the log").click()

    page.get_by_text("Checks and sample").click()
    page.get_by_label("More checks").fill("correct")
    expect(page.locator("#plan")).to_contain_text("needs a reference answer")
    page.get_by_label("More checks").fill("")
    expect(page.locator("#plan")).to_contain_text("Code checks all 3 conversations")
    page.get_by_role("button", name="Grade the log").click()
    page.locator("#attempts").get_by_text("Who was here before me?").click()
    expect(page.locator(".evidence .bubble mark")).to_have_text("[email 1]")
