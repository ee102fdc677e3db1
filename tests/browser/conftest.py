"""Browser tests drive Chromium against a real `auditor serve` with its workers."""

import re
from contextlib import ExitStack, contextmanager
from functools import cache
from tempfile import mkdtemp

import pytest
from playwright.sync_api import expect, sync_playwright

from apps.projects.models import Project
from apps.projects.projects import create_project
from tests.browser.shell import open_shell
from tests.support.installation import PASSWORD, Installation
from tests.support.programs import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--disable-gpu", "--disable-software-rasterizer"]
# No test looks at pixels. With so little memory for them, pages are laid out but hardly painted.
QUIET += ["--in-process-gpu", "--force-gpu-mem-available-mb=1"]
QUIET += ["--enable-features=NetworkServiceInProcess2"]  # one process fewer
# Each context would start processes for a toolbar that nobody sees, which cost more than its page.
QUIET += [
    "--disable-features=InitialWebUI,WebUIReloadButton,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "WebUIOmniboxFullPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,PaintHolding,"
    "AutofillServerCommunication,OptimizationHints,NetworkTimeServiceQuerying,MediaRouter,Translate,"
    "RenderDocument"  # it would rebuild the frame for each page
]
# A page is left before optimising its scripts pays off.
QUIET += ["--js-flags=--no-opt --no-maglev --single-threaded --no-flush-bytecode --min-semi-space-size=16"]
REFUSED = "status of 4|Status Error Code 4"  # as Chromium and htmx log an answer that a test provoked
LOST = "net::ERR_FAILED|htmx:(sendError|afterRequest)|502"
WAIT_MS = 45_000

expect.set_options(timeout=WAIT_MS)


_running = ExitStack()


def _shared(open_it):
    """Makes a context manager of a generator. It is entered once for all the tests of a folder."""

    @cache
    def get(*arguments):
        _running.callback(get.cache_clear)
        return _running.enter_context(contextmanager(open_it)(*arguments))

    return get


def _chromium_path():
    # The headless shell shows the same pages for about two thirds of the CPU time.
    return program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@_shared
def _site(parent):
    variables = {"ALLOW_INTERNAL_TARGETS": "true", "AUDITOR_WORKERS": "1"}
    with Installation(mkdtemp(prefix="site", dir=parent), **variables) as site:
        site.add_admin()
        site.serve("--no-demo", AUDITOR_CHROMIUM=_chromium_path())
        yield site
    assert "Traceback" not in site.log, site.log


@_shared
def _shell(site):
    with open_shell(site) as call:
        yield call


@_shared
def _chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=_chromium_path(), args=QUIET)


@_shared
def _admins_page(browser):
    with watched_page(browser) as page_and_problems:
        yield page_and_problems


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One installation for most tests. Each makes a project of its own in it."""
    return _site(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def browser():
    return _chromium()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """The site and Chromium serve a folder's tests, and no more.

    Idle workers keep polling, and other tests cannot run beside Playwright's event loop.
    """
    try:
        return (yield)
    finally:
        if nextitem is None or nextitem.path.parent != item.path.parent:
            _running.close()


@contextmanager
def watched_page(browser):
    """A page, and the list that its script errors and content security violations go to."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(WAIT_MS)
    page = context.new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page, problems
    context.close()


def sign_in(page, username="admin"):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def _unprovoked(problems, request):
    provoked = f"{REFUSED}|{LOST}" if request.node.get_closest_marker("loses_requests") else REFUSED
    return [problem for problem in problems if not re.search(provoked, problem)]


@pytest.fixture
def blank_page(browser, request):
    """In a browser of its own. Any script error or content security violation fails the test."""
    with watched_page(browser) as (page, problems):
        yield page
    assert _unprovoked(problems, request) == []


@pytest.fixture
def shell(site):
    """See `open_shell`."""
    return _shell(site)


@pytest.fixture
def project(shell):
    return shell(create_project, Project(name="Shop"))


@pytest.fixture
def overview(site, project):
    return site.url + project.get_absolute_url()


@pytest.fixture
def arrange(shell, project):
    """`arrange(function, …)` calls `function(admin, project, …)` in the installation."""
    return lambda function, *arguments, **options: shell(function, project, *arguments, **options)


@pytest.fixture
def page(site, browser, request):
    """Signed in as the administrator, and watched like `blank_page`.

    Tests share this tab, as a new one starts a process and has nothing in its caches.
    """
    page, problems = _admins_page(browser)
    if not any(cookie["name"] == "auditor_session" for cookie in page.context.cookies()):
        page.goto(site.url)
        sign_in(page)
        page.wait_for_url(f"{site.url}/")
    problems.clear()
    yield page
    found = _unprovoked(problems, request)
    page.unroute_all(behavior="ignoreErrors")
    for other in page.context.pages[1:]:
        other.close()
    page.goto(f"{site.url}/healthz")  # or the last page would go on polling, into the next test
    assert found == []
