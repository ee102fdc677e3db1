from playwright.sync_api import expect

from tests.browser.conftest import sign_in
from tests.support.runs import questions


def test_typed_text_outlasts_a_refresh_a_colleague_and_the_sign_in(site, page, overview, arrange):
    testset = arrange(questions, ["Are returns free?", "Do you ship to Norway?"])
    page.goto(address := site.url + testset.get_absolute_url())
    page.get_by_label("Edit question 1").click()
    editor = page.locator(".editor")
    (question := editor.get_by_label("Question", exact=True)).fill("Are returns really free?")
    page.get_by_label("Search the questions").fill("Norway")
    expect(page.locator("#new-case .editor")).to_be_visible()
    page.get_by_label("Search the questions").fill("")
    expect(page.locator("#cases .editor")).to_be_visible()
    page.get_by_label("Select question 2").check()
    page.get_by_role("button", name="Make draft").click()
    expect(page.get_by_text("Made drafts of 1 question")).to_be_visible()
    expect(question).to_have_value("Are returns really free?")

    other = page.context.new_page()
    other.goto(address)
    other.get_by_label("Edit question 1").click()
    other.get_by_label("Question", exact=True).fill("Is a return free?")
    other.get_by_role("textbox", name="Reference answer").fill("Yes.")
    other.get_by_role("button", name="Save").click()
    expect(other.locator(".editor")).to_have_count(0)
    other.goto(f"{overview}settings/")
    (name := other.get_by_label("Name", exact=True)).fill("Shoe shop")

    page.context.clear_cookies()
    other.get_by_role("button", name="Save").click()
    expect(other.get_by_role("alert")).to_contain_text("You are signed out")
    page.get_by_label("Search the questions").fill("free")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Sign in again").click()
    sign_in(opened.value)
    expect(opened.value.get_by_role("heading", name="Projects")).to_be_visible()
    other.get_by_role("button", name="Save").click()
    expect(other.get_by_text("Settings saved")).to_be_visible()
    expect(name).to_have_value("Shoe shop")

    editor.get_by_role("button", name="Save").click()
    expect(editor.get_by_role("alert")).to_contain_text("Is a return free?")
    editor.get_by_role("button", name="Save").click()
    expect(editor).to_have_count(0)
    expect(page.locator("#cases li").first).to_contain_text("Are returns really free?")
    expect(page.locator("#cases li").first).to_contain_text("Yes.")
