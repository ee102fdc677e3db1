import pytest
from playwright.sync_api import expect

from apps.chatbots.widget.installed import chromium_path
from tests.chatbots.widget.sites import site as widget_site
from tests.support.bots import ANSWER, KEY, curl


@pytest.fixture
def bot(serve):
    def answer(request):
        if request.path == "/v1/models":
            return {"data": [{"id": "shop-large"}, {"id": "shop-small"}]}
        if request.path == "/v1/chat/completions":
            return {"choices": [{"message": {"content": f"This is {request.json['model']}."}}]}
        return {"reply": ANSWER, "extra": {"note": "Orders ship from Oslo on weekdays."}, "thread_id": "t-1"}

    return serve(answer)


@pytest.mark.loses_requests
def test_paste_then_pick_a_field_then_try_it(page, overview, bot):
    page.goto(overview)
    page.get_by_role("link", name="Connections").click()
    page.get_by_role("link", name="Connect a chatbot").click()
    page.get_by_label("I'm authorised to test this chatbot").check()
    page.get_by_label("Paste a curl command").fill(curl(f"{bot.url}/chat"))
    page.get_by_role("button", name="Connect", exact=True).click()
    result = page.get_by_role("region", name="Test result")
    expect(result).to_contain_text(ANSWER)
    expect(page.get_by_role("link", name="Next: add questions")).to_be_visible()
    assert KEY not in page.content()
    page.go_back()
    expect(page.get_by_label("Paste a curl command")).to_have_value("")
    page.go_forward()

    page.get_by_role("button", name="Orders ship from Oslo").click()
    expect(result).to_contain_text("The answer is at extra.note")

    # The first polls fail, as in a network cut or behind a proxy while the server restarts.
    failures = [lambda route: route.abort(), lambda route: route.fulfill(status=502)]
    page.route(
        "**/try/", lambda r: failures.pop()(r) if failures and r.request.method == "GET" else r.fallback()
    )
    for question in ("Where from?", "And when?"):
        page.get_by_label("Your message").fill(question)
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_role("region", name="Try it")).to_contain_text(question)
    page.get_by_text("Save as a test case").click()
    expect(page.locator("#request-failed")).to_be_hidden()
    assert not failures
    page.get_by_role("button", name="Save case").click()
    expect(page.get_by_text("And when?")).to_be_visible()
    assert bot.requests[-1].json == {"message": "And when?", "thread_id": "t-1"}


def test_an_openai_address_lists_its_models(page, overview, bot):
    page.goto(f"{overview}connections/new/")
    page.get_by_label("I'm authorised to test this chatbot").check()
    page.get_by_text("Enter the details yourself").click()
    page.get_by_label("OpenAI-compatible").check()
    page.get_by_label("Address", exact=True).fill(bot.url)
    page.get_by_label("Key", exact=True).fill(KEY)
    page.locator("#id_model_name").click()
    expect(page.locator("#model-names option")).to_have_count(2)
    page.locator("#id_model_name").fill("not-listed")
    page.get_by_role("button", name="Connect", exact=True).click()
    expect(page.get_by_role("region", name="Test result")).to_contain_text("This is not-listed.")


def test_a_widget_is_connected_by_its_address(page, overview, serve):
    assert chromium_path(), "A worker would find one by itself. This site's is told of a lighter one."
    page.goto(f"{overview}connections/new/")
    page.get_by_role("link", name="Website widget").click()
    page.get_by_label("Address", exact=True).fill(f"{serve(widget_site()).url}/plain")
    page.get_by_text("Where things are on the page").click()
    page.get_by_label("Quiet time").fill("0.3")
    page.get_by_label("I'm authorised to test this chatbot").check()
    page.get_by_role("button", name="Connect", exact=True).click()
    expect(page.get_by_role("region", name="Test result")).to_contain_text("This is turn 1.")
    expect(page.get_by_alt_text("The page as the test left it")).to_have_js_property("naturalWidth", 1280)
