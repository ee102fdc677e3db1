"""A real installation in a folder of its own, driven through the `auditor` command."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import closing
from pathlib import Path

from django.contrib.auth.hashers import make_password

from tests.support.migrated import new_sqlite

AUDITOR = str(Path(sys.executable).with_name("auditor"))
PASSWORD = "correct-horse-9"


def wait_for(condition, seconds=90):
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "It never happened."
        time.sleep(min(0.1 + waited / 10, 0.5))  # on a busy machine, asking often slows what it waits for
    return result


def http(url, method="GET", headers=None, body=None):
    """The status and text of the answer."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(
            urllib.request.Request(url, body, headers or {}, method=method), timeout=60
        ) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class Installation:
    """In a `with` block it starts from a prepared SQLite file, unless it is `from_nothing`."""

    def __init__(self, folder, command=AUDITOR, *, from_nothing=False, **variables):
        self.folder, self.command = Path(folder), command
        self.data = self.folder / "data"
        self.log_file = self.folder / "log.txt"
        own = ("DATABASE_URL", "PORT")
        inherited = {name: value for name, value in os.environ.items() if name not in own}
        self.environment = {**inherited, "AUDITOR_DATA_DIR": str(self.data), **variables}
        self._from_nothing = from_nothing or "DATABASE_URL" in variables
        self.processes = []
        self.url = self.first_account_link = None

    def run(self, *arguments, **variables):
        return subprocess.run(
            [self.command, *map(str, arguments)],
            env={**self.environment, **variables},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )

    def do(self, *arguments, **variables):
        """Run a command that must succeed, and return what it prints."""
        done = self.run(*arguments, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def python(self, code):
        """Run code in the installation's Django shell, and return what it prints."""
        return self.do("shell", "--no-imports", "-c", code)

    def do_all(self, *commands):
        """Several commands for the cost of one start."""
        call = "from django.core.management import call_command"
        return self.python(f"{call}\nfor command in {commands!r}: call_command(*command)")

    def add_admin(self):
        """Written to the file, as `createsuperuser` would cost one more start."""
        with closing(sqlite3.connect(self.data / "auditor.sqlite3")) as database, database:
            database.execute(
                "INSERT INTO auth_user (username, password, is_superuser, is_staff, is_active, date_joined, "
                "email, first_name, last_name) VALUES ('admin', ?, 1, 1, 1, datetime('now'), '', '', '')",
                [make_password(PASSWORD)],
            )

    def verdicts(self):
        """Of its runs, the oldest first. Read from the file, as polling with a command would be dear."""
        with closing(sqlite3.connect(self.data / "auditor.sqlite3")) as database:
            return [row[0] for row in database.execute("SELECT verdict FROM runs_run ORDER BY created_at")]

    def start(self, *arguments, **variables):
        with self.log_file.open("a") as log:
            process = subprocess.Popen(
                [self.command, *map(str, arguments)],
                env={**self.environment, **variables},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def serve(self, *arguments, command="serve", **variables):
        seen = len(self.log)
        process = self.start(command, "--port", 0, *arguments, **variables)

        def printed():
            assert process.poll() is None, self.log
            return re.findall(r"at (http://127\.0\.0\.1:\d+)/\n", self.log[seen:])

        [self.url] = wait_for(printed)
        assert http(f"{self.url}/healthz")[0] == 200
        link = re.search(r"\S+/first-account/\S+", self.log[seen:])
        self.first_account_link = link and link[0]
        return process

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def stop(self):
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            process.wait(30)

    def __enter__(self):
        if not self._from_nothing and not self.data.exists():
            self.data.mkdir(mode=0o700, parents=True)
            shutil.copy(new_sqlite(), self.data / "auditor.sqlite3")
        return self

    def __exit__(self, *_):
        self.stop()
