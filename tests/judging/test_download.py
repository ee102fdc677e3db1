"""Getting the built-in judge's models, from a hub on loopback. Only the smallest model is really fetched."""

import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import pytest
from django.core.management import call_command

from apps.judging.local import download as downloads
from apps.judging.local.download import download, download_embeddings
from apps.judging.local.models import CannotLoad
from apps.judging.local.packs import ENGLISH, MULTILINGUAL
from tests.support.installation import Installation, wait_for

SMALL = ENGLISH.embeddings


@pytest.fixture
def home(downloaded_models, hub, tmp_path, monkeypatch):
    """A folder for models that lacks only `SMALL`, which the hub has."""
    hub.offer(SMALL)
    for name, value in hub.environment(tmp_path / "home", ENGLISH.entailment).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "home"


def leftovers(home):
    return [
        *home.rglob("*.incomplete"),
        *home.glob("auditor/draft"),
        *home.glob(f"auditor/{SMALL.folder.name}"),
    ]


def test_from_a_damaged_download_to_a_model_that_needs_no_network(home, hub, tmp_path):
    """One test, because each download and preparation takes a second."""
    sound = hub.send
    hub.send = lambda handler, content: sound(handler, content[:-1] + b"?" if len(content) > 1e5 else content)
    with pytest.raises(CannotLoad, match=r"tokenizer\.json is damaged"):
        download(ENGLISH)
    assert not leftovers(home)

    hub.send = sound
    hub.requests.clear()
    said = []
    with ThreadPoolExecutor() as threads:
        hub.open.clear()
        both = [threads.submit(download, ENGLISH, report=said.append) for _ in range(2)]
        wait_for(lambda: any(text.startswith("Waiting") for text in said))
        hub.open.set()
        assert [done.result() for done in both] == [None, None]
    fetched = [path.rpartition("/")[2] for method, path in hub.requests if method == "GET"]
    assert SMALL.is_prepared() and fetched == ["tokenizer.json", "model.safetensors"], "Once for both."
    assert "Downloading the built-in judge's English model: 91 of 91 MB" in said
    assert all(file.stat().st_mode & 0o004 for file in SMALL.folder.iterdir()), "Other users can read it."

    hub.requests.clear()
    call_command("download_judge", stderr=(output := StringIO()))
    assert "English model is ready" in output.getvalue() and not hub.requests, "No other language."

    with (SMALL.folder / "model.weights").open("r+b") as weights:
        weights.write(b"damage")
    assert not SMALL.is_prepared()
    installation = Installation(tmp_path)
    done = installation.run("download_judge", "--all")
    assert SMALL.is_prepared() and "Downloading" in done.stderr and "English model is ready" in done.stderr
    assert all(MULTILINGUAL.entailment.repository in path for _, path in hub.requests), "From the cache."
    assert done.returncode == 2 and "multilingual model is not available" in done.stderr
    assert "HTTP 404" in done.stderr and "Traceback" not in done.stderr
    assert not list(installation.data.glob("*.sqlite3"))


@pytest.mark.parametrize("stalls_at", ["the first request", "half of a file"])
def test_a_hub_that_hangs_is_given_up(home, hub, monkeypatch, stalls_at):
    def send_half(handler, content):
        handler.wfile.write(content[: len(content) // 2])
        hub.open.clear()
        hub.open.wait()

    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "100000")
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "100000")
    monkeypatch.setattr(downloads, "STALL_SECONDS", 1)
    hub.send = send_half
    if stalls_at == "the first request":
        hub.open.clear()
    with pytest.raises(CannotLoad, match="sent nothing"):
        download_embeddings(ENGLISH, print)
    assert not leftovers(home)


def test_a_download_that_keeps_breaking_off_is_given_up(home, hub, monkeypatch):
    monkeypatch.setattr(downloads, "STALL_SECONDS", 2)
    hub.send = lambda handler, content: handler.wfile.write(content[:-1])
    with pytest.raises(CannotLoad, match="connection"):
        download_embeddings(ENGLISH, print)
    assert not leftovers(home)


def test_offline_no_download_is_announced(home, hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    said = []
    with pytest.raises(CannotLoad, match="HF_HUB_OFFLINE forbids"):
        download_embeddings(ENGLISH, said.append)
    assert (said, hub.requests) == ([], [])


def test_a_full_disk_is_named(home, monkeypatch):
    """A limit on the size of files stands in for it."""
    start = subprocess.Popen

    def limited(*arguments, **options):
        return start(
            *arguments,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, 10**5)),
            **options,
        )

    monkeypatch.setattr(subprocess, "Popen", limited)
    with pytest.raises(CannotLoad, match="The disk is full"):
        download_embeddings(ENGLISH, print)
    assert not leftovers(home)


def test_a_folder_that_cannot_be_written_is_named(hub, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    for name, value in hub.environment(tmp_path / "file" / "home").items():
        monkeypatch.setenv(name, value)
    with pytest.raises(CannotLoad, match="cannot be written"):
        download(ENGLISH)


def test_a_model_of_the_users_own_needs_the_extra(monkeypatch):
    monkeypatch.setattr("apps.judging.local.own_model.find_spec", lambda library: None)
    with pytest.raises(CannotLoad, match="--extra local"):
        download(ENGLISH, "someone/model")
