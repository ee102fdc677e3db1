"""An administrator follows docs/operating.md: installs, invites, restores a backup and rotates the key."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.journeys.https import HttpsProxy
from tests.support.bots import KEY, curl
from tests.support.installation import PASSWORD, Installation, wait_for
from tests.support.postgres import Postgres, client_path
from tests.support.runs import bot
from tests.support.servers import Answer
from tests.support.smtp import Smtp

QUESTIONS = "question,checks\nAre returns free?,contains:free\n"


class Team:
    """Its database server and proxy, and a browser for each person."""

    def __init__(self, stack, folder, browser, settings):
        self.stack, self.folder, self.browser = stack, folder, browser
        self.postgres, self.proxy = stack.enter_context(Postgres()), stack.enter_context(HttpsProxy())
        self.settings = settings | {
            "SECRET_KEY": "the-same-on-every-machine-and-long-enough-for-django-0123",
            "AUDITOR_URL": self.proxy.url,
            "AUDITOR_TRUSTED_PROXY": "127.0.0.1",
            "AUDITOR_WORKERS": "1",
            "PATH": client_path(),
        }

    def machines(self, database):
        """A web machine and a worker, each with a data folder of its own, on a new database."""
        settings = self.settings | {"DATABASE_URL": self.postgres.create_database(database)}
        for role in ("web", "worker"):
            (folder := self.folder / f"{database}-{role}").mkdir()
            yield self.stack.enter_context(Installation(folder, **settings))

    def start(self, web, worker):
        worker.start("worker")
        wait_for(lambda: "The workers are running" in worker.log)
        web.serve(command="web")
        self.proxy.target = web.url

    def page(self):
        context = self.stack.enter_context(self.browser.new_context(ignore_https_errors=True))
        context.set_default_timeout(45_000)
        return context.new_page()


@pytest.fixture
def smtp():
    with ThreadPoolExecutor() as aside:  # Playwright keeps this thread's event loop busy
        yield (server := aside.submit(Smtp).result())
        aside.submit(server.stop).result()


@pytest.fixture
def chatbot(serve):
    """It answers only to its key."""
    return serve(lambda r: bot()(r) if r.headers["Authorization"] == f"Bearer {KEY}" else Answer(status=401))


@pytest.fixture
def team(tmp_path, browser, chatbot, smtp):
    settings = {"EMAIL_URL": smtp.url, "AUDITOR_ALLOWED_TARGETS": f"127.0.0.1:{chatbot.port}"}
    with ExitStack() as stack:
        yield Team(stack, tmp_path, browser, settings)


def test_from_an_empty_database_to_a_restored_backup_and_a_new_key(team, chatbot, smtp, tmp_path):
    web, worker = team.machines("first")
    assert "Run `auditor migrate` first" in worker.run("worker").stderr
    worker.do("migrate")
    team.start(web, worker)
    worker.do("doctor")
    web.do("doctor", "--web")

    admin = team.page()
    create_account(admin, web.first_account_link, "ada")
    admin.get_by_role("link", name="New project").click()
    admin.get_by_label("Name", exact=True).fill("Shop")
    admin.get_by_role("button", name="Create project").click()
    steps.upload_questions(admin, "questions.csv", QUESTIONS)
    admin.get_by_role("button", name="Save 1 question").click()
    expect(admin.get_by_text("Saved 1 question")).to_be_visible()
    steps.connect(admin, curl(f"{chatbot.url}/chat"), "Shop bot")
    steps.go_to(admin, "Settings")
    admin.get_by_role("link", name="Members").click()
    editor, viewer = (invite(admin, team.page(), role, smtp) for role in ("Editor", "Viewer"))
    run_the_test(editor, 1)
    viewer.goto(editor.url)
    steps.expect_verdict(viewer, "Passed")
    steps.go_to(viewer, "Overview")
    expect(viewer.get_by_text("At least 90% of questions pass")).to_be_visible()
    expect(viewer.get_by_role("button", name="Start test")).to_have_count(0)

    worker.do("backup", backup := tmp_path / "auditor.backup")
    old_key = shutil.copy(worker.data / "sealing.key", tmp_path / "password-manager")
    assert KEY.encode() not in backup.read_bytes() and not (web.data / "sealing.key").exists()
    web.stop()
    worker.stop()

    new_web, new_worker = team.machines("second")
    restored = new_worker.run("restore", backup)
    assert restored.returncode == 0 and "lacks the private key" in restored.stderr, restored.stderr
    shutil.copy(old_key, new_worker.data / "sealing.key")
    team.start(new_web, new_worker)

    new_worker.do_all(("rotate_key", "--prepare"), ("rotate_key",), ("rotate_key", "--retire"))
    [new_key] = (new_worker.data / "sealing.key").read_text().split()
    assert new_key not in old_key.read_text()
    run_the_test(editor, 2)  # still signed in, and the chatbot's key opens with the new key alone

    for machine in (web, worker, new_web, new_worker):
        assert "Traceback" not in machine.log and KEY not in machine.log, machine.log


def create_account(page, link, name):
    """From the first account's link, or an invitation's."""
    page.goto(link)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()


def invite(admin, page, role, smtp):
    """From the page of members. Returns the page on which that person has joined."""
    name = role.lower()
    admin.get_by_label("Email").fill(f"{name}@example.com")
    admin.get_by_label("Role", exact=True).select_option(label=role)
    admin.get_by_role("button", name="Invite").click()
    wait_for(lambda: smtp.messages and smtp.messages[-1].recipients == [f"{name}@example.com"])
    create_account(page, smtp.link(), name)
    expect(page.get_by_role("navigation", name="Project")).to_be_visible()
    admin.reload()
    expect(admin.get_by_label(f"Role of {name}").get_by_role("option", selected=True)).to_have_text(role)
    return page


def run_the_test(page, number):
    steps.go_to(page, "Overview")
    page.get_by_role("button", name="Start test").click()
    expect(page).to_have_title(re.compile(f"Run {number}"))
    steps.expect_verdict(page, "Passed")
