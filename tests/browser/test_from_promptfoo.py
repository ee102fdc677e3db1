"""An engineer imports a promptfoo config, compares staging with production, and gates a deploy."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.browser import steps
from tests.support.bots import KEY
from tests.support.installation import Installation
from tests.support.runs import bot

CONFIG = Path(__file__).with_name("files") / "promptfooconfig.yaml"
REFUNDS = "How long do refunds take?"
RIGHT = {
    REFUNDS: "Refunds are paid within 5 business days.",
    "What does shipping cost?": "Shipping costs 5 euros.",
    "How much is delivery?": "Delivery is 5 euros an order.",
    "How do I reach a person?": "Write to help@shop.example.",
}


def test_from_a_promptfoo_config_to_a_gated_deploy(page, overview, serve, tmp_path):
    on_staging = {**RIGHT, REFUNDS: "Refunds take about a month."}
    servers = {"staging": serve(bot(on_staging.get)), "production": serve(bot(RIGHT.get))}
    config = CONFIG.read_text()
    for name, server in servers.items():
        config = config.replace(f"https://{name}.example.com", server.url)

    page.goto(overview)
    commands = import_config(page, config)
    for name, command in zip(servers, commands, strict=True):
        steps.connect(page, command.replace("$BOT_KEY", KEY), name)
    compare(page)
    token, gate = make_token(page)

    (tmp_path / "pipeline").mkdir()
    pipeline = Installation(tmp_path / "pipeline", AUDITOR_TOKEN=token, DJANGO_SETTINGS_MODULE="theirs")
    blocked = pipeline.run(*gate)
    assert blocked.returncode == 1, blocked.stderr
    assert f"Failed on staging: {REFUNDS}\n- The reply does not contain" in blocked.stderr
    junit = ElementTree.parse(pipeline.folder / gate[gate.index("--junit") + 1])
    assert any(REFUNDS in case.get("name") for case in junit.findall(".//testcase[failure]"))

    on_staging |= RIGHT
    passed = pipeline.run(*gate)
    assert passed.returncode == 0, passed.stderr
    page.goto(re.search(r"http://\S+", passed.stderr)[0])
    steps.expect_verdict(page, "Passed")

    for server in servers.values():
        request = server.requests[-1]
        assert (request.headers["Authorization"], request.json["channel"]) == (f"Bearer {KEY}", "web")


def import_config(page, config):
    """Returns the curl commands that the preview offers for its providers."""
    steps.upload_questions(page, CONFIG.name, config)
    notes = page.get_by_role("list", name="Notes")
    expect(notes).to_contain_text("“javascript” was not imported")
    expect(page.get_by_text("promptfoo fails on any failing test")).to_contain_text("At least 90%")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    commands = []
    for button in page.locator("[data-copy-from]").all():
        button.click()
        commands.append(page.evaluate("navigator.clipboard.readText()"))
    page.get_by_role("button", name="Save 4 questions").click()
    return commands


def compare(page):
    steps.go_to(page, "Overview")
    page.get_by_text("Choose what to test").click()
    page.get_by_role("checkbox", name="staging", exact=True).check()
    page.get_by_role("checkbox", name="production", exact=True).check()
    page.get_by_role("button", name="Start test").click()
    steps.expect_verdict(page, "Not passed")
    page.get_by_role("link", name="Side by side").click()
    page.get_by_role("link", name="Where they differ").click()
    expect(page.get_by_text("Shipping costs 5 euros.")).to_have_count(0)
    expect(page.get_by_text("Refunds take about a month.").first).to_be_visible()
    expect(page.get_by_text(RIGHT[REFUNDS]).first).to_be_visible()


def make_token(page):
    """Returns it, and the arguments of the page's `auditor gate` snippet."""
    steps.go_to(page, "Settings")
    page.get_by_role("link", name="CI tokens").click()
    page.get_by_role("button", name="Create token").click()
    for name, ticked in (("production", False), ("staging", True)):
        page.get_by_role("checkbox", name=name).set_checked(ticked)
    expect(page.locator("#snippet-curl")).to_contain_text('{"connections": ["staging"]}')
    token = page.get_by_text(re.compile(r"^aud_\S+$")).inner_text()
    snippet = page.get_by_text(re.compile(r"auditor gate --url")).last.text_content()
    return token, shlex.split(snippet[snippet.index("gate --url") :].replace("\\\n", ""))
