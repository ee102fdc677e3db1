"""The supervisor and the two halves, as real processes."""

import json
import signal

import pytest
from django.core.management import call_command

from tests.support.bots import curl
from tests.support.installation import Installation, http, wait_for
from tests.support.processes import descendants, is_alive
from tests.support.runs import bot


def test_serve_needs_no_configuration_and_stops_cleanly(tmp_path):
    with Installation(tmp_path, from_nothing=True) as installation:
        server = installation.serve("--no-demo")  # check_installed.py starts one with the sample
        assert "Create the first account" in http(installation.first_account_link)[1]
        assert {path.stat().st_mode & 0o777 for path in installation.data.glob("*.[ks]*")} == {0o600}

        second = installation.run("serve", "--port", installation.url.rpartition(":")[2])
        assert second.returncode == 2 and "Try another --port" in second.stderr

        (tmp_path / "self.curl").write_text(curl(f"{installation.url}/chat"))
        refused = installation.run(
            "connect", "--curl", "self.curl", "--project", "P", "--authorised", "--allow-internal"
        )
        assert "Auditor's own web server" in refused.stderr

        children = descendants(server.pid)
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0 and children and not any(map(is_alive, children))
        assert "Traceback" not in installation.log and "WARNING" not in installation.log, installation.log


def test_web_works_without_the_private_key_and_a_worker_does_the_run(tmp_path, serve):
    with Installation(tmp_path, ALLOW_INTERNAL_TARGETS="true") as installation:
        (tmp_path / "bot.curl").write_text(curl(f"{serve(bot()).url}/chat"))
        (tmp_path / "questions.csv").write_text("question\nAre returns free?\n")
        printed = installation.do_all(
            ["connect", "--curl", "bot.curl", "--project", "Shop", "--authorised"],
            ["import_tests", "questions.csv", "--project", "Shop", "--check", "contains:free"],
            ["createsuperuser", "--noinput", "--username=ci", "--email="],
            ["create_token", "--project", "Shop", "--user", "ci"],
        )
        made = json.loads(printed[printed.rindex("{") :])
        key_file = installation.data / "sealing.key"
        private_key = key_file.read_text()
        key_file.unlink()

        installation.serve(command="web")
        jobs, token = (
            f"{installation.url}/v1/projects/{made['project']}/jobs",
            {"Authorization": f"Bearer {made['token']}"},
        )
        status, job = http(jobs, "POST", token)
        assert status == 202 and not key_file.exists()
        assert installation.run("worker").returncode == 2

        usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as `nohup` starts it
        worker = installation.start("worker", AUDITOR_PRIVATE_KEY=private_key)
        signal.signal(signal.SIGHUP, usual)
        wait_for(lambda: descendants(worker.pid))
        worker.send_signal(signal.SIGHUP)
        url = f"{jobs}/{json.loads(job)['id']}"
        assert wait_for(lambda: json.loads(http(url, headers=token)[1])["verdict"]) == "passed"
        assert worker.poll() is None


@pytest.mark.sqlite_is_enough
def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")  # it exits if they differ
