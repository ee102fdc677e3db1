"""A round trip through the real commands, on each database."""

import shutil
from contextlib import ExitStack

import pytest

from tests.support.installation import Installation
from tests.support.postgres import Postgres, client_path

# What runs in an installation's shell begins with this.
HELPERS = """
import os, subprocess, sys, time
from django.core.management import CommandError, call_command
from django.db import transaction
from apps.auditlog.log import COMMAND
from apps.projects.models import Project
from apps.projects.projects import project_named
from apps.projects.secrets import open_secrets, save_secret

def save(project):
    save_secret(COMMAND, project_named(COMMAND, project), "KEY", "sealed-välue", ["https://bot.example"])

def show():
    for project in Project.objects.order_by("name"):
        print(project, open_secrets(project.pk, ["KEY"], "https://bot.example")["KEY"], sep="=")

def restore(*arguments):
    try:
        call_command("restore", *arguments)
    except CommandError as error:
        print(error.returncode, " ".join(str(error).split()))
"""
# The writer's transaction is open for as long as the backup takes.
BACK_UP_WHILE_WRITING_THEN_RESTORE = """
save("Kept")
with transaction.atomic():
    project_named(COMMAND, "Later")
    backup = subprocess.Popen([sys.executable, "-m", "auditor", "backup", "backup"], stderr=subprocess.PIPE)
    while not os.path.exists("backup") and backup.poll() is None:
        time.sleep(0.05)
assert backup.wait() == 0, backup.stderr.read()
restore("backup")
assert Project.objects.count() == 2
restore("backup", "--replace")
show()
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def installations(request, tmp_path):
    """One in use, and an empty one on another machine."""
    with ExitStack() as stack:
        variables = [{}, {}]
        if request.param == "postgresql":
            postgres = stack.enter_context(Postgres())
            urls = postgres.create_database("first", "migrated"), postgres.create_database("second")
            variables = [{"DATABASE_URL": url, "PATH": client_path()} for url in urls]
        first = stack.enter_context(Installation(tmp_path, **variables[0]))
        second = Installation(tmp_path, **variables[1], AUDITOR_DATA_DIR=str(tmp_path / "second"))
        yield first, second


def test_a_backup_restores_with_its_keys_and_overwrites_nothing_silently(installations, tmp_path):
    first, second = installations
    refusal, *restored = first.python(HELPERS + BACK_UP_WHILE_WRITING_THEN_RESTORE).splitlines()
    assert refusal.startswith("2 ") and "--replace" in refusal
    assert restored == ["Kept=sealed-välue"]
    backup, key = tmp_path / "backup", first.data / "sealing.key"
    assert backup.stat().st_mode & 0o777 == 0o600 and key.read_bytes().strip() not in backup.read_bytes()

    moved = second.run("restore", backup)
    assert moved.returncode == 0 and "lacks the private key" in moved.stderr, moved.stderr
    shutil.copy(key, tmp_path / "second")
    (tmp_path / "cut").write_bytes(backup.read_bytes()[:-9000])
    damaged, *kept = second.python(HELPERS + 'save("New"); restore("cut", "--replace"); show()').splitlines()
    assert damaged.startswith("2 ") and ("damaged" in damaged or "nothing was changed" in damaged)
    assert kept == ["Kept=sealed-välue", "New=sealed-välue"]
