import pytest
from playwright.sync_api import expect

from tests.browser.arranging import use_model
from tests.support.assistant import entry, numbered, questions
from tests.support.bots import curl
from tests.support.provider import StandIn, busy, judge
from tests.support.runs import bot

STARTERS = ["Can I return boots?", "Do you ship to Norway?", "Where is my order?", "Who won the cup?"]


def explain(call):
    cause = {
        "title": "Changes the subject",
        "detail": "Check its prompt.",
        "attempts": [*numbered(call, "attempt")],
    }
    return {"summary": "It talks about the weather.", "causes": [cause]}


@pytest.fixture
def provider(serve):
    failing = judge("fail", quote="It is sunny.", reason="It is about something else.")
    drafts = questions(*(entry(n, text) for n, text in enumerate(STARTERS, 1)))
    answer = {"answer": "Start with returns.", "attempts": [1]}
    return StandIn(serve, busy(retry_after=5), drafts, *[failing] * 3, explain, answer)


def test_from_starter_questions_to_an_explained_run(page, overview, arrange, provider, serve):
    shop = serve(bot(lambda question: "It is sunny."))
    arrange(use_model, provider.url)
    page.goto(f"{overview}connections/new/")
    page.get_by_label("I'm authorised to test this chatbot").check()
    page.get_by_label("Paste a curl command").fill(curl(f"{shop.url}/chat"))
    page.get_by_role("button", name="Connect", exact=True).click()
    page.get_by_role("link", name="Watch").click()
    expect(page.get_by_text("waits in line: number 1")).to_be_visible()

    page.get_by_label("Draft 4").uncheck()
    page.get_by_role("button", name="Approve ticked").click()
    page.get_by_role("button", name="Delete ticked").click()
    expect(page.get_by_role("list", name="Drafts").get_by_role("listitem")).to_have_count(3)
    page.get_by_role("link", name="Next: start a test").click()
    page.get_by_role("button", name="Start test").click()

    explanation = page.get_by_role("region", name="Explanation")
    expect(explanation).to_contain_text("Changes the subject (3)")
    explanation.get_by_role("link", name="Do you ship to Norway?").click()
    expect(page.get_by_role("article", name="Evidence")).to_contain_text("Do you ship to Norway?")

    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Chat", exact=True).click()
    page.get_by_role("button", name="What should we fix first?").click()
    chat = page.get_by_role("region", name="Chat")
    expect(chat).to_contain_text("Start with returns.")
    expect(chat.get_by_role("link", name="Can I return boots?")).to_be_visible()
    expect(page.get_by_label("Your question")).to_be_focused()
