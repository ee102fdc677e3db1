"""A conversation test, an eval and a RAG test, each from “New test” to its report."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.arranging import use_model
from tests.support.bots import connect, curl
from tests.support.provider import StandIn, error, judge
from tests.support.scoring import RETURNS, SHIPPING, customer, literal_judge, rag_bot

DATASET = (
    "question\treference\texpected sources\n"
    f"Can I return boots?\tReturns are free.\t{RETURNS}\n"
    f"Do you ship abroad?\tWe ship to Canada.\t{SHIPPING}\n"
    "Is there a warranty?\tTwo years.\tThe warranty lasts two years.\n"
)


def during_runs(step):
    """The assistant, which explains a run once it has ended, is turned away."""
    return lambda call: (
        step if {"c1", "status"} & set((call.schema or {}).get("properties", ())) else error(404)
    )


@pytest.fixture
def provider(arrange, serve):
    """The project gets a connected chatbot, and this provider as its model."""
    provider = StandIn(serve, during_runs(literal_judge))
    arrange(connect, curl(serve(rag_bot).url, {"message": "Hi", "history": []}), per_minute=0)
    arrange(use_model, provider.url)
    return provider


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_a_conversation(page, overview, provider):
    grades = judge("pass", quote="order number", c2={"verdict": "fail", "quote": ""})
    provider.script(during_runs(customer("My boots are too small", "It is 48213", judge=grades)))
    page.goto(f"{overview}sets/new/test/")
    follow(page, "Can a customer get something done")
    page.get_by_label("Goal").fill("Send back the boots of order 48213")
    page.get_by_label("Persona").fill("In a hurry")
    page.get_by_label("Success criteria").fill("Asks for the order number\nSays that it is free")
    press(page, "Create test")
    expect(page.get_by_text("6 to the chatbot, 7 to models")).to_be_visible()
    press(page, "Start test")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Not passed")
    page.get_by_text("More", exact=True).click()
    follow(page, "Steps")
    expect(page.get_by_role("cell", name="Simulated user")).to_have_count(3)
    follow(page, "Transcript")
    conversation = page.get_by_role("article")
    expect(conversation).to_contain_text("1 of 2 criteria met")
    expect(conversation).to_contain_text("Turn 1: order number")
    press(page, "Save these messages as a case")
    expect(page.get_by_role("list", name="Questions")).to_contain_text("It is 48213")

    follow(page, "Overview")
    expect(page.get_by_text("8 to the chatbot, 8 to models")).to_be_visible()
    expect(page.locator("[data-chosen]")).to_contain_text("2 test sets on")
    page.get_by_text("Choose what to test").click()
    page.get_by_label("Saved conversations").uncheck()
    expect(page.locator("[data-chosen]")).not_to_contain_text("2 test sets")
    expect(page.get_by_text("6 to the chatbot, 7 to models")).to_be_visible()


def test_an_eval_and_a_rag_test_score_one_dataset(page, overview, provider):
    page.goto(f"{overview}sets/new/test/")
    follow(page, "How good are its answers", "New dataset")
    page.get_by_label("Type your questions").fill(DATASET)
    press(page, "Save 3")
    expect(page.get_by_text("No test scores this dataset yet")).to_be_visible()
    to_rag_test = page.get_by_role("link", name="New RAG test").get_attribute("href")

    follow(page, "New eval")
    page.get_by_label("Folder").fill("Release")
    page.get_by_role("checkbox", name="Rubric with levels").check()
    page.get_by_label("Rubric with levels: value").fill("Warmth\n1: Cold\n2: Polite\n3: Warm")
    page.get_by_label("Mean score to reach").fill("60")
    press(page, "Create test")
    press(page, "Start test")
    expect(page.get_by_text("The mean score is at least 60%: it is 66.6%")).to_be_visible()
    follow(page, "Results")
    expect(page.get_by_role("columnheader", name="Warmth")).to_be_visible()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Is there a warranty?")
    follow(page, "Test sets", "Evals")
    expect(page.get_by_role("img", name="Scores, oldest first: 66.6%")).to_be_visible()
    follow(page, "Test sets")
    expect(page.get_by_role("group").filter(has_text="Release")).to_contain_text("Eval")

    follow(page, "New test", "Does it find the right passages")
    assert to_rag_test.startswith(urlsplit(page.url).path)
    press(page, "Create test")
    press(page, "Start test")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Not passed")
    follow(page, "Results")
    expect(page.get_by_role("row").filter(has_text="warranty")).to_contain_text("Retrieval")
    expect(page.get_by_role("row").filter(has_text="ship abroad")).to_contain_text("Generation")
    follow(page, "Do you ship abroad?")
    evidence = page.get_by_role("article", name="Evidence")
    expect(evidence).to_contain_text("Passage 2: We ship to Canada and Norway")
    expect(evidence).to_contain_text("No retrieved passage supports it")
