from playwright.sync_api import expect

from tests.support.bots import connect, curl
from tests.support.history import BAD, GOOD
from tests.support.runs import bot, questions


def test_a_regression_is_found_confirmed_and_exported(page, overview, arrange, serve):
    answers = {}
    server = serve(bot(lambda question: answers.get(question, [GOOD]).pop(0)))
    arrange(questions, 3, "contains:free")
    arrange(connect, curl(f"{server.url}/chat"), per_minute=0)
    page.goto(overview)
    page.get_by_role("button", name="Start test").click()
    page.get_by_text("Actions", exact=True).click()
    page.get_by_role("button", name="Pin as baseline").click()
    expect(page.get_by_text("new runs are compared with run 1")).to_be_visible()

    answers |= {"Question 1": [BAD] * 4, "Question 2": [BAD, GOOD, GOOD, GOOD]}
    page.goto(overview)
    page.get_by_role("button", name="Start test").click()
    expect(page.get_by_text("Too few to tell")).to_be_visible()
    page.get_by_role("link", name="Compared with run 1, the pinned baseline").click()
    expect(page.get_by_role("article")).to_have_count(2)
    page.get_by_role("button", name="Ask the changed questions again").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("on part of the set")
    expect(page.get_by_text("Confirmed regression 1")).to_be_visible()
    expect(page.get_by_text("Flaky 1")).to_be_visible()

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Markdown").click()
    assert "Not passed on part of the set" in download.value.path().read_text(encoding="utf-8")
    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_role("link", name="Analytics").click()
    expect(page.get_by_role("group", name="Pass rate").get_by_role("link")).to_have_count(2)
