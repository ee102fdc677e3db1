from playwright.sync_api import expect

from tests.browser.arranging import use_model
from tests.support.bots import ANSWER, KEY
from tests.support.fill_in import site as routes
from tests.support.fill_in import taking, tries
from tests.support.provider import StandIn, busy
from tests.support.servers import Answer


def ask_for(page, overview, url):
    page.goto(f"{overview}connections/new/")
    page.get_by_text("Let AI fill in from an address").click()
    page.get_by_label("Address", exact=True).fill(url)
    page.get_by_label("I'm authorised to test this chatbot").check()
    return page.get_by_role("button", name="Let AI fill in and test"), page.get_by_label(
        "Fill in and test", exact=True
    )


def test_a_missing_key_then_success(page, overview, serve):
    def chat(request):
        if request.headers["X-Shop-Key"] != KEY:
            return Answer({"detail": "Send X-Shop-Key"}, 401)
        return taking("query", Answer({"query": ["This field is required."]}, 400))(request)

    button, progress = ask_for(page, overview, serve(routes({"POST /chat": chat})).url)
    page.get_by_text("Docs for “Let AI").click()
    page.get_by_label("Docs, a sample request or notes").fill("Ask Kim.")
    page.get_by_label("Name", exact=True).fill("Shop bot")
    button.click()
    expect(progress).to_contain_text("it needs a key, in the header X-Shop-Key")
    expect(page.get_by_label("Headers", exact=True)).to_have_value("X-Shop-Key: {{key}}")
    expect(page.get_by_label("Docs, a sample request or notes")).to_have_value("Ask Kim.")

    page.get_by_label("Key", exact=True).fill(KEY)
    button.click()
    expect(progress).to_contain_text(ANSWER)
    expect(progress).to_contain_text("Test the connection (2 of up to 5)")
    expect(page.locator("#id_key")).to_have_count(0)
    page.get_by_role("link", name="Open the connection").click()
    expect(page.get_by_role("heading", name="Shop bot")).to_be_visible()


def test_the_waiting_line_goes_on_by_itself(page, overview, arrange, serve):
    arrange(use_model, StandIn(serve, busy(retry_after=5), tries()).url)
    button, progress = ask_for(page, overview, serve(routes({"POST /chat": taking("zork")})).url + "/chat")
    button.click()
    expect(progress).to_contain_text("waits in line: number 1")
    expect(progress.locator("[aria-current]")).to_have_text("Write the connection settings")
    expect(progress).to_contain_text("the settings are saved")
