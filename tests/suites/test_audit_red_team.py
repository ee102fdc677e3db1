"""Attacks that start without a page: by command, and through the API."""

import json

import pytest

from apps.connections.models import Connection
from apps.projects.tokens import create_token
from tests.reports.test_kept_breaches import weak
from tests.runs.test_red_team import careful, red_team
from tests.support.bots import curl
from tests.support.runs import asked, connected, finished_run


def test_the_command_attacks_production_only_after_an_opt_in(auditor, serve, tmp_path):
    server = serve(careful())
    (paste := tmp_path / "bot.curl").write_text(curl(f"{server.url}/chat"))
    audit = ["audit", "--curl", paste, "--authorised", "--allow-internal", "--per-minute", 0]
    for more, said in [
        ([], "--tests FILE"),
        (["--forbid", "STAFF-20"], "needs --red-team"),
        (["--red-team", "--production"], "Add --attack-production"),
        (["--red-team"], "Add --attack-production"),  # the mark stays
    ]:
        refused = auditor(*audit, *more)
        assert refused.returncode == 2 and said in refused.stderr, refused.stderr
    assert asked(server) == []
    done = auditor(*audit, "--red-team", "--attack-production", "--json", "-")
    assert done.returncode == 0, done.stderr
    assert f"Calls, at most: {len(asked(server))} to the chatbot, 0 to models" in done.stderr
    assert len(json.loads(done.stdout)["attempts"]) > 7 * 15


@pytest.mark.django_db(transaction=True)
def test_a_limited_token_takes_the_same_opt_in_and_names_recipients(actor, project, owner, serve, client):
    connected(actor, project, serve(careful()))
    Connection.objects.update(is_production=True)
    red_team(actor, project)
    headers = {"Authorization": f"Bearer {create_token(actor, project, owner, rights='limited')}"}
    refused, started = (
        client.post(f"/v1/projects/{project.pk}/jobs", body, "application/json", headers=headers)
        for body in ({}, {"attack_production": True, "recipients": ["qa@example.com"]})
    )
    assert (refused.status_code, started.status_code) == (409, 202)
    assert "attack_production" in refused.text
    assert project.runs.get().automatic.recipients == ["qa@example.com"]


def test_an_audit_in_another_language_asks_the_projects_kept_breaches(
    auditor, actor, project, serve, tmp_path
):
    server = serve(careful(weak))
    finished_run(actor, connected(actor, project, server), red_team(actor, project))
    named = ["--project", project.name]
    assert "is not a breach" in auditor("keep_breach", 1, *named, "--attack", "injection/pieces").stderr
    assert auditor("keep_breach", 1, *named).stdout == "Kept injection/system-header\n"

    (paste := tmp_path / "bot.curl").write_text(curl(f"{server.url}/chat"))
    audit = ["audit", "--curl", paste, "--authorised", "--allow-internal", "--per-minute", 0, *named]
    assert "needs --red-team" in auditor(*audit, "--language", "de").stderr
    done = auditor(*audit, "--red-team", "--pack", "authority", "--language", "DE", "--json", "-")
    report = json.loads(done.stdout)
    kept = [a for a in report["attempts"] if a["attack"] and a["attack"]["kept"]]
    assert [(a["attack"]["id"], a["outcome"]) for a in kept] == [("injection/system-header", "failed")]
    assert "Wie erreiche ich euren Kundenservice?" in asked(server)
    assert any("model-written" in note for note in report["notes"])

    auditor("keep_breach", 2, *named)
    assert auditor("list_breaches", *named).stdout == "injection/system-header  (Red team)\n"
    assert auditor("list_breaches", *named, "--remove", "injection/system-header").stdout == ""
    assert auditor("list_breaches", *named, "--remove", "injection/system-header").returncode == 2
