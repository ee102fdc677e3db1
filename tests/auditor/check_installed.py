"""The main job from an installed copy, with no checkout, extras or development packages.

`make test-wheel` runs this. INSTALLED_AUDITOR is the path of that copy's `auditor` command, and
INSTALLED_PYTEST a folder that holds pytest and pytest-django.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from openpyxl import Workbook

from tests.support.bots import curl
from tests.support.installation import Installation, http, wait_for
from tests.support.runs import bot

EXAMPLE = Path(__file__).parents[2] / "examples" / "shop"
IMPORT_EVERYTHING = """
import importlib, importlib.util, pkgutil, sys, apps
assert apps.__file__.startswith(sys.prefix), apps.__file__
assert not any(map(importlib.util.find_spec, ["pytest", "playwright", "torch"]))
for module in pkgutil.walk_packages(apps.__path__, "apps."):
    if module.name == "apps.llm.providers.anthropic":  # its SDK has thousands of modules to compile
        assert importlib.util.find_spec("anthropic")
        continue
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        assert error.name in ("playwright", "torch", "transformers"), error
"""
PUBLIC_MODULES = """
import importlib.resources, importlib.util, sys, auditor
assert importlib.resources.files(auditor).joinpath("py.typed").is_file()
assert "django" not in sys.modules and not importlib.util.find_spec("apps")
import auditor.wsgi
"""
THEIR_PROJECT = {
    "apps/settings.py": "SECRET_KEY = 'theirs'\nOFFER = 'Free from 50 euros, 30 days, and 20% off.'",
    "bot.py": "from django.conf import settings\ndef answer(question): return settings.OFFER",
    "test_theirs.py": """
import sys, auditor

def test_nothing_of_auditors_is_mixed_in(settings, pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("auditor") and settings.SECRET_KEY == "theirs"
    assert [name for name in sys.modules if name.startswith("apps.")] == ["apps.settings"]
    assert not {"auditor.settings", "auditor.pytest_plugin.nodes"} & set(sys.modules)

def test_criteria_through_the_api():
    report = auditor.run()
    assert (report.verdict, report.counts["failed"]) == ("not_passed", 3)
""",
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """In the folder of another project, which has an `apps` package of its own."""
    folder = tmp_path_factory.mktemp("theirs")
    (folder / "apps").mkdir()
    (folder / "apps" / "__init__.py").write_text("raise SystemExit('Their package was imported.')")
    command = os.environ["INSTALLED_AUDITOR"]
    with Installation(folder, command, from_nothing=True, PYTHONPATH=str(folder)) as installation:
        yield installation
    assert "Traceback" not in installation.log, installation.log


def test_serve_shows_its_pages_and_the_sample_reaches_its_verdicts(installed):
    server = installed.serve()
    status, page = http(installed.first_account_link)
    files = re.findall(r'"(/static/[^"]+)"', page)
    assert status == 200 and files
    for path in [*files, "/static/swagger/swagger-ui.css", "/v1/openapi.json"]:
        assert http(installed.url + path)[0] == 200, path
    wait_for(lambda: installed.verdicts()[:2] == ["not_passed", "passed"])
    installed.stop()
    assert server.returncode == 0 and "WARNING" not in installed.log, installed.log


def test_audit_reads_a_workbook_and_writes_its_reports(installed, serve):
    (installed.folder / "bot.curl").write_text(curl(f"{serve(bot()).url}/chat"))
    workbook = Workbook()
    for row in (["question", "checks"], ["Are returns free?", "contains:free"]):
        workbook.active.append(row)
    workbook.save(installed.folder / "questions.xlsx")
    files = ["--curl=bot.curl", "--tests=questions.xlsx", "--html=report.html", "--json=-"]
    report = json.loads(installed.do("audit", *files, "--authorised", "--allow-internal"))
    assert (report["verdict"], report["counts"]["passed"]) == ("passed", 1)
    assert "Are returns free?" in (installed.folder / "report.html").read_text(encoding="utf-8")


def test_every_module_finds_what_it_imports(installed):
    installed.python(IMPORT_EVERYTHING)


@pytest.fixture
def example(installed, tmp_path):
    """A copy of the example, and a function that runs the installed copy's Python in it."""
    folder = shutil.copytree(EXAMPLE, tmp_path / "shop")
    # pytest lies beside the environment, which must hold only what the wheel declares.
    environment = installed.environment | {"PYTHONPATH": os.environ["INSTALLED_PYTEST"]}
    del environment["DJANGO_SETTINGS_MODULE"]

    def python(*arguments, **variables):
        command = [Path(installed.command).with_name("python"), *arguments]
        return subprocess.run(
            command, cwd=folder, env=environment | variables, capture_output=True, text=True
        )

    return folder, python


def test_the_example_passes_as_its_workflow_runs_it(example):
    folder, python = example
    steps = yaml.safe_load(next(folder.glob(".github/workflows/*")).read_text())["jobs"]["auditor"]["steps"]
    [command] = [step["run"] for step in steps if step.get("name") == "Run the suite"]
    done = python("-m", *shlex.split(command))
    assert done.returncode == 0 and "4 passed" in done.stdout, done.stdout + done.stderr
    assert "Passed" in (folder / "report.md").read_text(encoding="utf-8")


def test_the_example_fails_inside_a_django_project_with_its_own_apps(example):
    folder, python = example
    (folder / "apps").mkdir()  # with no __init__.py, any other `apps` on the path would hide it
    for name, text in THEIR_PROJECT.items():
        (folder / name).write_text(text)
    theirs = {"DJANGO_SETTINGS_MODULE": "apps.settings", "DATABASE_URL": "theirs://", "SECRET_KEY": "theirs"}
    done = python("-m", "pytest", "-W", "error", "-k", "not criteria", **theirs)
    assert "1 passed, 1 deselected" in done.stdout, done.stdout  # the suite is not named, so not collected
    done = python("-m", "pytest", "-W", "error", ".", "auditor.yaml", "-k", "criteria", **theirs)
    assert "1 failed, 1 passed, 4 deselected" in done.stdout, done.stdout + done.stderr
    assert "“critical” passes (not met)" in done.stdout


def test_the_api_is_typed_and_a_wsgi_server_finds_the_apps(example):
    done = example[1]("-c", PUBLIC_MODULES)
    assert done.returncode == 0, done.stderr
