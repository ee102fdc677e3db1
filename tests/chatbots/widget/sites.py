"""Serves the pages in pages/, and connects to them."""

import asyncio
import socket
from contextlib import nullcontext
from contextvars import copy_context
from pathlib import Path

import pytest

from apps.chatbots.widget.browser import _SWITCHES, Browser
from apps.connections.connection_test import test_now
from apps.connections.lifecycle import save_connection
from apps.connections.settings import Settings
from apps.outbound.guard import Guard
from tests.support.programs import program
from tests.support.servers import Answer

PAGES = Path(__file__).parent / "pages"
QUIET = {"quiet_seconds": 0.2}
PLAIN = {"box": "#q", "replies": "#chat-messages > p"}
FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# No emulated graphics card, and no optimising of scripts that run only briefly.
CHEAPER = (
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--in-process-gpu",
    "--js-flags=--no-opt --no-maglev",
)


@pytest.fixture
def chromium(settings, monkeypatch):
    """The names that the guard was asked to look up. None is found, so no test leaves this machine."""
    settings.AUDITOR_CHROMIUM = program("chromium-headless-shell", *FULL_BROWSERS)  # it is cheaper
    monkeypatch.setattr("apps.chatbots.widget.browser._SWITCHES", (*_SWITCHES, *CHEAPER))
    names, look_up = [], socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            names.append(host)
            raise socket.gaierror
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    return names


def keep_browser():
    """The product's browser, and the event loop that it is tied to."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        yield (browser := Browser(Guard())), runner
        runner.run(browser.aclose())


def use_browser(browser, runner, monkeypatch):
    monkeypatch.setattr("apps.chatbots.widget.tab.LOOK_SECONDS", 0.25)  # one look then spans the quiet time
    monkeypatch.setattr(Browser, "_running", staticmethod(browser._running))
    monkeypatch.setattr(asyncio, "run", lambda coroutine: runner.run(coroutine, context=copy_context()))
    monkeypatch.setattr(asyncio, "Runner", lambda: nullcontext(runner))  # where a model helps


@pytest.fixture(scope="module")
def lasting_browser():
    yield from keep_browser()


@pytest.fixture
def one_chromium(lasting_browser, chromium, monkeypatch):
    """For tests of what is done on a page: Chromium and its driver start once for the whole file.

    Each visit still has its own context and gateway.
    """
    use_browser(*lasting_browser, monkeypatch)


def reply_to(question, turn):
    return f"This is turn {turn}.\n\nIt has {len(question.split())} words."


def site(answer=lambda request: reply_to(request.json["question"], request.json["turn"]), **pages):
    def handler(request):
        name = request.path.partition("?")[0].strip("/")
        if name == "ask":
            return answer(request)
        file = PAGES / (name if "." in name else f"{name}.html")
        if name not in pages and not file.is_file():
            return Answer("", 404)
        kind = "javascript" if name.endswith(".js") else "html"
        body = pages[name] if name in pages else file.read_bytes()
        return Answer(body, headers={"Content-Type": f"text/{kind}; charset=utf-8"})

    return handler


def save_widget(actor, project, url, options=None, **more):
    settings = Settings(type="widget", url=url, authorised=True, options=QUIET | (options or {}), **more)
    return save_connection(actor, project, settings, test=False)


def connect_widget(actor, project, url, options=None, **more):
    return test_now(save_widget(actor, project, url, options, **more))


def known_widget(actor, project, url, **more):
    """The plain page, as its test would have left it."""
    connection = save_widget(actor, project, url, PLAIN, **more)
    connection.offered, connection.status = {"greetings": 0, "mixed": True}, "connected"
    connection.save()
    return connection
