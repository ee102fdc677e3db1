from playwright.sync_api import expect

from tests.browser.test_answer_sheet import open_sheet


def judge(page, answer):
    page.get_by_label("Question 1?").fill(answer)
    page.get_by_role("button", name="Judge answers").click()


def test_a_review_settles_the_next_run_until_it_is_withdrawn(page, overview, arrange):
    heading = page.get_by_role("heading", level=1)
    open_sheet(page, overview, arrange, 1)
    judge(page, "About a month.")
    page.get_by_role("link", name="Review them").click()
    with page.expect_navigation():
        page.get_by_role("form", name="Your decision").get_by_role("button", name="Pass").click()
    page.goto(f"{overview}runs/reviews/")
    expect(page.get_by_role("listitem").filter(has_text="About a month.")).to_contain_text("admin")

    page.goto(overview)
    page.get_by_role("button", name="Paste the answers").last.click()
    judge(page, "about a **month**.")
    page.get_by_role("link", name="Decided earlier 1").click()
    expect(heading).to_contain_text("Passed")
    page.get_by_role("link", name="Decided earlier by admin").click()
    expect(page.get_by_role("region", name="Earlier review")).to_contain_text("admin passed this reply")
    page.get_by_role("button", name="Withdraw this decision").click()
    expect(heading).to_contain_text("Inconclusive")
    page.goto(f"{overview}runs/reviews/")
    expect(page.get_by_role("heading", name="No remembered reviews yet")).to_be_visible()
