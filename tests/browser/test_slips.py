"""Double clicks, going back, reloading, and a sign-in that ends while a page is open."""

import pytest
from playwright.sync_api import expect

from tests.browser.arranging import run_that_waits
from tests.browser.conftest import sign_in
from tests.support.bots import curl
from tests.support.runs import bot, questions

# Two requests at once, which the page's own script would not let through.
SEND_TWICE = """async (button) => {
  const send = () => fetch(button.form.getAttribute("action") ?? "", {
    method: "POST", body: new FormData(button.form, button),
  });
  return (await Promise.all([send(), send()])).map((response) => [response.status, response.url]);
}"""


def send_twice(page, name):
    first, second = page.get_by_role("button", name=name).evaluate(SEND_TWICE)
    assert first == second and first[0] == 200
    page.goto(first[1])


@pytest.fixture
def chatbot(serve):
    return serve(bot())


def test_what_is_sent_twice_is_made_once(site, page, chatbot):
    page.goto(f"{site.url}/projects/new/")
    page.get_by_label("Name", exact=True).fill("Made once")
    send_twice(page, "Create project")
    project = page.url

    page.get_by_role("link", name="Connect your chatbot").click()
    page.locator("[name=paste]").fill(curl(chatbot.url))
    page.get_by_label("authorised to test").check()
    page.get_by_role("button", name="Connect", exact=True).dblclick()
    page.get_by_role("link", name="Next: add questions").click()
    page.get_by_label("Type your questions").fill("Do you ship to Norway?")
    send_twice(page, "Save 1 question")
    send_twice(page, "Start test")
    expect(page.get_by_role("heading", name="Inconclusive")).to_be_visible()

    for part, rows in [
        ("connections/", "main .rows > li"),
        ("sets/", "main .rows > li"),
        ("runs/", "tbody tr"),
    ]:
        page.goto(project + part)
        expect(page.locator(rows)).to_have_count(1)
    page.goto(site.url)
    expect(page.get_by_role("link", name="Made once")).to_have_count(1)


def test_reloading_a_new_token_makes_no_other(page, overview):
    page.goto(f"{overview}settings/tokens/")
    page.get_by_role("button", name="Create token").click()
    expect(page.get_by_text("Your new token.")).to_be_visible()
    page.wait_for_load_state()
    page.reload()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    expect(page.get_by_text("Your new token.")).to_have_count(0)


def test_a_page_that_polls_leads_to_sign_in_and_back(site, page, arrange, chatbot):
    arrange(questions, 1)
    path = arrange(run_that_waits, curl(chatbot.url)).get_absolute_url()
    page.goto(running := f"{site.url}{path}?show=failed")
    page.context.clear_cookies(name="auditor_session")
    expect(page.get_by_text("You are signed out")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    sign_in(page)
    expect(page).to_have_url(running)

    page.route("**/progress/", lambda route: route.fulfill(status=404))
    expect(page.get_by_role("alert")).to_contain_text("This is no longer there")
    page.unroute("**/progress/")
    expect(page.get_by_role("alert")).to_be_hidden()
