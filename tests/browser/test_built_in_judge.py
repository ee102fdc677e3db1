"""The built-in judge in a real worker, with its real model from a hub on loopback."""

import pytest
from playwright.sync_api import expect

from apps.judging.local.packs import DEFAULT_MODEL, ENGLISH
from apps.testsets.cases import CaseData
from apps.testsets.sets import create_set
from tests.browser.conftest import sign_in
from tests.browser.shell import open_shell
from tests.support.installation import Installation
from tests.support.processes import judge_processes, kill

LIBRARIES = {"babel", "huggingface_hub", "numpy", "onnx", "onnxruntime", "py3langid", "safetensors"}
LIBRARIES |= {"text_to_num", "tokenizers", "torch", "transformers"}


@pytest.fixture
def site(downloaded_models, hub, tmp_path):
    """It lacks one model. Its web process logs what it imports."""
    hub.offer(ENGLISH.embeddings)
    machine = hub.environment(tmp_path / "home", ENGLISH.entailment)
    with Installation(tmp_path, AUDITOR_LOCAL_MODEL=DEFAULT_MODEL, AUDITOR_WORKERS="1", **machine) as site:
        site.add_admin()
        site.serve(command="web", PYTHONPROFILEIMPORTTIME="1")
        worker = site.start("worker")
        yield site
        kill(*judge_processes(worker.pid))
    assert "Traceback" not in site.log


@pytest.fixture
def shell(site):
    with open_shell(site) as call:
        yield call


def test_a_failed_download_is_said_once_and_the_next_run_shows_its_progress(
    site, blank_page, overview, arrange, hub
):
    page = blank_page
    arrange(create_set, "Delivery", [CaseData(["Is delivery free?"], references=["Delivery is free."])])
    page.goto(overview)
    sign_in(page)
    expect(page.get_by_text("Built-in judge")).to_be_visible()
    page.get_by_role("button", name="Paste the answers").last.click()
    page.get_by_label("Is delivery free?").fill("Delivery is not free. We charge for every order.")
    hub.status = 403
    page.get_by_role("button", name="Judge answers").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Inconclusive")
    expect(page.locator(".verdict").get_by_text("English model is not available")).to_be_visible()
    assert page.content().count("is not available") == 1

    hub.status = None
    hub.open.clear()
    page.get_by_text("Actions", exact=True).click()
    page.get_by_role("link", name="Regrade").click()
    page.get_by_role("button", name="Regrade").click()
    expect(page.get_by_text("Downloading the built-in judge's English model: 0 of 91 MB")).to_be_visible()
    hub.open.set()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Not passed", timeout=120_000)
    assert "is not available" not in page.content()
    page.get_by_role("link", name="Is delivery free?").click()
    expect(page.get_by_text("Judged by the built-in judge")).to_be_visible()

    imported = {line.rpartition("|")[2].strip() for line in site.log.splitlines()}
    assert "waitress" in imported and not imported & LIBRARIES, "The web process loads none of them."
