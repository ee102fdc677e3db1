import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from apps.projects.models import Role
from apps.projects.projects import join, remove_member
from apps.projects.tokens import create_token, find_token
from apps.testsets.sets import create_set
from tests.support.mcp_servers import connect_mcp
from tests.support.runs import bot, connected, questions


def ask(project, token):
    """404 means that the token got in."""
    return Client().get(
        f"/v1/projects/{project.pk}/jobs/{project.pk}", headers={"Authorization": f"Bearer {token}"}
    )


def test_a_token_is_shown_once_and_works_until_it_expires_or_is_revoked(as_owner, project):
    page = f"{project.get_absolute_url()}settings/tokens/"
    assert "greater than or equal to 30" in as_owner.post(page, {"per_minute": 1}).text
    created = as_owner.post(page, {"name": "Deploy", "days": 7})
    text = re.search(r"aud_[^<]+", created.text)[0]
    assert "no-store" in created["Cache-Control"] and "Never used" in created.text
    assert ask(project, text).status_code == 404
    shown = as_owner.get(page).text
    assert "Last used" in shown and text not in shown
    project.tokens.update(expires_at=timezone.now())
    assert ask(project, text).status_code == 401
    project.tokens.update(expires_at=None)
    revoke, editor = f"{page}{project.tokens.get().pk}/revoke/", Client()
    editor.force_login(project.members.create(user=User.objects.create_user("editor"), role=Role.EDITOR).user)
    assert (editor.post(revoke).status_code, ask(project, text).status_code) == (403, 404)
    as_owner.post(revoke)
    assert ask(project, text).status_code == 401


@pytest.mark.parametrize(("chosen", "status"), [({}, 403), ({"rights": "full"}, 200)])
def test_the_page_makes_a_limited_token_unless_told_otherwise(as_owner, project, chosen, status):
    page = as_owner.post(f"{project.get_absolute_url()}settings/tokens/", {"name": "Deploy", **chosen})
    headers = {"Authorization": f"Bearer {re.search(r'aud_[^<]+', page.text)[0]}"}
    assert Client().patch(f"/v1/projects/{project.pk}", "{}", headers=headers).status_code == status


@pytest.mark.django_db(transaction=True)
def test_the_limit_holds_for_requests_at_once_and_ends_when_it_says(actor, owner, project, monkeypatch):
    now = datetime(2030, 1, 1, 12, 0, 45, tzinfo=UTC)
    monkeypatch.setattr(timezone, "now", lambda: now)
    text, other = (create_token(actor, project, owner, per_minute=30) for _ in range(2))

    def status(_):
        try:
            return ask(project, text).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(status, range(40))) == [404] * 30 + [429] * 10
    assert ask(project, other).status_code == 404
    now += timedelta(seconds=int(ask(project, text)["Retry-After"]))
    assert (now.second, ask(project, text).status_code) == (0, 404)


def test_a_removed_members_token_stays_dead_when_they_come_back(actor, project):
    kim = User.objects.create_user("kim")
    join(actor, project, kim, Role.EDITOR)
    theirs, ours = create_token(actor, project, kim), create_token(actor, project, actor.user)
    remove_member(actor, project.members.get(user=kim))
    join(actor, project, kim, Role.EDITOR)
    assert find_token(theirs) is None and find_token(ours)


def test_the_snippets_name_their_connections(actor, project, serve, as_owner):
    def gate(**query):
        page = as_owner.get(f"{project.get_absolute_url()}settings/tokens/", query)
        return re.findall(r"--connection=(\S+)", page.context["snippets"]["auditor gate"]), page.text

    server = serve(bot())
    questions(actor, project, 1)
    create_set(actor, project, "Contract", [], kind="mcp")
    assert "Connect a chatbot before you copy" in gate()[1]
    connected(actor, project, server, name="live")
    named, page = gate()
    assert named == ["live"] and "No ticked connection suits <bdi>Contract" in page
    connect_mcp(actor, project, server.url, name="tools")

    staging = connected(actor, project, server, name="staging")
    named, page = gate()
    assert named == ["live", "tools"] and "would leave" not in page
    named, page = gate(chosen="", connection=staging.pk)
    assert named == ["staging"] and "No ticked connection suits <bdi>Contract" in page
    created = as_owner.post(f"{project.get_absolute_url()}settings/tokens/", {"name": "Deploy"})
    assert "--connection=staging" in created.text and gate()[0] == ["staging"]

    project.connections.update(name="twin")
    assert gate(chosen="", connection=staging.pk)[0] == [str(staging.pk)]
    staging.delete()
    assert len(gate()[0]) == 2
