"""What several tests do in the browser."""

from playwright.sync_api import expect


def go_to(page, section):
    page.get_by_role("navigation", name="Project").get_by_role("link", name=section).click()


def connect(page, command, name):
    go_to(page, "Connections")
    page.get_by_role("link", name="Connect a chatbot").click()
    page.get_by_role("textbox", name="curl command").fill(command)
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("authorised to test").check()
    page.get_by_role("button", name="Connect", exact=True).click()
    expect(page.get_by_role("region", name="Test result")).to_contain_text("Connected")


def upload_questions(page, name, text):
    """From the overview."""
    page.get_by_role("link", name="Add questions").click()
    upload = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label("upload a file").set_input_files(upload)


def expect_verdict(page, verdict):
    expect(page.get_by_role("heading", name=verdict, exact=True)).to_be_visible()
