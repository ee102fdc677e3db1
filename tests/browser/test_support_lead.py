"""Someone who runs support and doesn't code: a colleague's curl command, a messy spreadsheet, no model."""

from openpyxl import Workbook
from playwright.sync_api import expect

from tests.browser.arranging import add_user
from tests.browser.conftest import sign_in
from tests.support.bots import KEY
from tests.support.runs import bot
from tests.support.servers import Answer

MOST_CLICKS = 10
CURL = """$ curl -sS -X POST '{url}/chat' \\
    -H 'Content-Type: application/json' \\
    -H 'Authorization: Bearer {key}' \\
    --data-raw '{{"message": "hello from Sam"}}'
"""
SHEET = [
    ["Bot checks, autumn (do not share)"],
    [],
    [None, "No.", " Customer question ", "What we'd want it to say", "Owner"],
    [None, 1, "How long do refunds take?", "Refunds are paid within 5 business days.", "Sam"],
    [None, 2, "Can I return sale items? ", "Sale items cannot be returned."],
    [],
    [None, 3, "What does shipping cost?", "Standard shipping costs 5 euros an order.", "Kim"],
    [None, 4, "Is the shop open on Sundays?", "No."],
    [],
    [None, 5, "Can I pay by invoice?", "Only business customers can."],
]
ANSWERS = {
    "How long do refunds take?": "Good question! **Refunds are paid within 5 business days.**",
    "Can I return sale items?": "Sale items cannot be returned.",
    "What does shipping cost?": "Standard shipping costs 9 euros an order.",
    "Can I pay by invoice?": "We send invoices to companies, but not to private buyers.",
}


class Mouse:
    """Counts as a person would: a field takes a click unless it has the focus, and a file takes two."""

    def __init__(self, page):
        self.page, self.clicks = page, 0

    def click(self, target):
        self.clicks += 1
        target.click()

    def type(self, field, text):
        field.wait_for()
        self.page.wait_for_load_state()
        if not field.evaluate("field => field === document.activeElement"):
            self.click(field)
        self.page.keyboard.insert_text(text)

    def choose(self, field, file):
        with self.page.expect_file_chooser() as dialog:
            self.click(field)
        self.clicks += 1
        dialog.value.set_files(file)


def spreadsheet(path):
    book = Workbook()
    for row in SHEET:
        book.active.append(row)
    book.active.merge_cells("A1:E1")
    book.save(path)
    return path


def test_ten_clicks_lead_to_a_report_that_says_what_to_do(site, shell, blank_page, serve, tmp_path):
    page, chatbot = blank_page, serve(bot(lambda question: ANSWERS.get(question, Answer("", 404))))
    shell(add_user, "sam")
    page.goto(site.url)
    sign_in(page, "sam")

    mouse = Mouse(page)
    mouse.type(page.get_by_label("What is your chatbot called?"), "Shop")
    mouse.click(page.get_by_role("button", name="Get started"))
    mouse.type(page.locator("[name=paste]"), CURL.format(url=chatbot.url, key=KEY))
    mouse.click(page.get_by_label("authorised to test"))
    mouse.click(page.get_by_role("button", name="Connect", exact=True))
    mouse.click(page.get_by_role("link", name="Next: add questions"))
    mouse.choose(page.get_by_label("Or upload a file"), spreadsheet(tmp_path / "Bot checks FINAL (2).xlsx"))
    mouse.click(page.get_by_role("button", name="Use “What we'd want it to say”"))
    expect(page.get_by_role("list", name="Preview")).to_contain_text("Only business customers can.")
    mouse.click(page.get_by_role("button", name="Save 5 questions"))
    expect(page.get_by_text("At least 90% of questions pass")).to_be_visible()
    mouse.click(page.get_by_role("button", name="Start test"))
    expect(page.get_by_role("heading", name="Not passed")).to_be_visible()
    assert mouse.clicks <= MOST_CLICKS

    the_report_shows_what_is_wrong_and_what_is_unknown(page)
    the_evidence_opens_by_keyboard(page)
    page.get_by_role("link", name="Review them").click()
    for question, decision in [("open on Sundays", "Fail"), ("pay by invoice", "Pass")]:
        expect(page.get_by_role("article", name="Evidence")).to_contain_text(question)
        page.get_by_role("button", name=decision).click()
    expect(page.get_by_text("3 of 5 passed (60%), 2 failed.")).to_be_visible()

    assert chatbot.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in site.data.iterdir() if path.is_file())
    assert KEY.encode() not in stored and KEY not in site.log


def the_report_shows_what_is_wrong_and_what_is_unknown(page):
    expect(page.get_by_text("2 of 5 passed (40%), 1 failed, 2 unknown")).to_be_in_viewport()
    expect(page.get_by_text("These count neither as a pass nor as a failure")).to_be_in_viewport()
    rows = page.get_by_role("region", name="Attempts").get_by_role("listitem")
    expect(rows.first).to_be_in_viewport(ratio=1)
    for row, texts in enumerate(
        [
            ["Failed", "What does shipping cost?", "9 euros", "5 euros", "another number"],
            ["No reply", "open on Sundays", "404"],
            ["Undecided", "We send invoices to companies", "Only business customers can."],
        ]
    ):
        for text in texts:
            expect(rows.nth(row)).to_contain_text(text)


def the_evidence_opens_by_keyboard(page):
    evidence = page.get_by_role("article", name="Evidence")
    for shown in ("costs 9 euros", "http 404", "We send invoices", "Good question!"):
        page.wait_for_load_state()
        expect(page.locator(".htmx-added, .htmx-settling")).to_have_count(0)
        page.keyboard.press("j")
        expect(evidence).to_contain_text(shown)
    page.reload()  # evidence has a link of its own
    expect(evidence.locator(".bubble mark")).to_contain_text("Refunds are paid within 5 business days")
