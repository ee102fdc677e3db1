"""Each page of pages.py, on a desktop in the light and on a phone in the dark."""

import json
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.browser.conftest import sign_in, watched_page
from tests.browser.pages import PAGES, USER, WITH_MARKUP
from tests.browser.shell import ROOT

# The markup is the same on both screens, so the phone needs only the rules about colour and layout.
PHONE_RULES = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
SERIOUS_FINDINGS = Path(__file__).with_name("serious_findings.js").read_text()
# On these, a phone shows and hides parts, so every rule is checked there too.
DIFFERENT_ON_A_PHONE = ["overview", "report", "evidence"]
SCREENS = [(1440, "light"), (390, "dark")]

readable_styles = []  # see serious_findings.js


@pytest.fixture(scope="module")
def ids(site):
    script = f"import sys; sys.path.append({ROOT!r})\nfrom tests.browser.furnishing import furnish; furnish()"
    return json.loads(site.python(script))


@pytest.fixture(scope="module")
def visitor(site, ids, browser):
    with watched_page(browser) as (page, problems):
        page.add_init_script(f"window.loadAxe = () => {{ {Axe().axe_script}\n}}")
        page.goto(site.url)
        sign_in(page, USER)
        page.wait_for_url(f"{site.url}/")
        yield page, problems


def show_on(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=scheme)


def flaws(page, phone_rules=PHONE_RULES, screens=SCREENS):
    found = []
    for width, scheme in screens:
        show_on(page, width, scheme)
        options = {"only": None if width == 1440 else phone_rules, "readableStyles": readable_styles}
        findings, readable_styles[:] = page.evaluate(SERIOUS_FINDINGS, options)
        found += [f"{width} px: {finding}" for finding in findings]
    return found


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_sound(site, ids, visitor, name):
    page, problems = visitor
    problems.clear()
    url = site.url + PAGES[name].format(**ids)
    # Resizing is slow, so each page opens on the screen on which the one before it was left.
    screens = SCREENS[::-1] if list(PAGES).index(name) % 2 else SCREENS
    show_on(page, *screens[0])
    assert page.goto(url).status == 200
    assert page.url == url
    page.evaluate("for (const part of document.querySelectorAll('details:not(.menu)')) part.open = true")
    assert flaws(page, None if name in DIFFERENT_ON_A_PHONE else PHONE_RULES, screens) + problems == []
    if name in WITH_MARKUP:
        assert "&lt;img data-planted" in page.evaluate("document.querySelector('main').innerHTML")


def test_the_name_and_cells_of_an_upload_stay_text(site, ids, visitor):
    page, problems = visitor
    problems.clear()
    page.goto(site.url + PAGES["add-questions"].format(**ids))
    tag = "<img data-planted src=x>"
    file = {"name": f"{tag}.csv", "mimeType": "text/csv", "buffer": f"question,{tag}\n{tag},{tag}".encode()}
    page.get_by_label("Or upload a file").set_input_files(file)
    page.get_by_text(f"This is how {tag}.csv was understood").wait_for()
    assert flaws(page) + problems == []


def test_a_long_reply_is_folded_until_it_is_wanted(site, ids, visitor):
    page, _ = visitor
    show_on(page, *SCREENS[1])
    page.goto(site.url + PAGES["evidence-long"].format(**ids))
    reply = page.locator(".evidence .bubble").last
    assert reply.bounding_box()["height"] < 300
    page.get_by_role("button", name="Show all of it").last.click()
    assert reply.bounding_box()["height"] > 1000


def test_the_shared_summary_is_dark_on_a_dark_screen_but_not_on_paper(site, ids, visitor):
    page, _ = visitor
    page.goto(site.url + ids["shared"])
    for media, colour in (("print", "rgb(255, 255, 255)"), ("screen", "rgb(17, 20, 25)")):
        page.emulate_media(media=media, color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == colour


def test_a_missing_page_says_so(site, visitor):
    page, _ = visitor
    assert page.goto(f"{site.url}/nowhere/").status == 404
    assert page.get_by_role("heading").inner_text() == "Page not found"
    assert flaws(page) == []


def test_these_checks_notice_a_flawed_page(visitor):
    page, _ = visitor
    page.goto("about:blank")
    faint = "<style>@media (prefers-color-scheme: dark) { p { color: #ddd } }</style><p>Faint</p>"
    link = "<p>A long sentence with <a href='/' style='color: #333; text-decoration: none'>a link</a>.</p>"
    page.set_content(f"<img data-planted><pre>{'wide' * 30}</pre>{faint}{link}")
    found = "\n".join(flaws(page))
    assert "image-alt" in found and "390 px: it scrolls" in found and "became an element" in found
    assert "1440 px: link-in-text-block" in found
    assert "390 px: color-contrast" in found and "1440 px: color-contrast" not in found


def test_text_that_passed_once_is_measured_again_on_another_background(visitor):
    page, _ = visitor
    page.goto("about:blank")
    page.set_content("<p>Clear</p><div style='background: #222'><p>Dark on dark</p></div>")
    found = [flaw for flaw in flaws(page) if "color-contrast" in flaw]
    assert found == [f"{width} px: color-contrast: <p>Dark on dark</p>" for width in (1440, 390)]
