from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection as database
from django.utils import timezone

from apps.auditlog.models import Event
from apps.background.models import Task
from apps.connections.connection_test import first_worked, test_now
from apps.connections.lifecycle import (
    connection_from_paste,
    delete_connection,
    save_connection,
)
from apps.connections.models import Connection
from apps.connections.renewal import renew_credentials
from apps.connections.settings import SettingsError, settings_of
from apps.formats.replies import ReplySettings
from tests.support.bots import ANSWER, KEY, connect, curl, plain_bot, talk
from tests.support.provider import StandIn, busy, error

BEARER = ("Authorization", "Bearer {{key}}")


@pytest.fixture
def server(serve):
    return serve(plain_bot)


@pytest.fixture
def change(actor, project):
    def save(connection, **values):
        settings = replace(settings_of(connection), **values)
        return save_connection(actor, project, settings, connection, test=False)

    return save


def test_only_a_change_in_behaviour_is_a_revision(server, actor, project, change, subtests):
    connection = connect(actor, project, curl(server.url, headers={"X-App": "web"}))
    for values, revision in [
        ({"name": "Other", "concurrency": 9, "key": "fresh-key-0123456"}, 1),
        ({"headers": [BEARER, ("X-App", "web"), ("Cookie", "sid=fresh-cookie")]}, 2),
        ({"headers": [BEARER, ("X-App", "web")]}, 1),
        ({"headers": [BEARER, ("X-App", "")]}, 1),
        ({"headers": [BEARER, ("X-App", "mobile")]}, 2),
        ({"body": '{"text": "{{question}}"}'}, 2),
        ({"reading": ReplySettings("other")}, 2),
    ]:
        with subtests.test(str(values)):
            connection.save()  # as it was before the last change
            assert change(connection, **values).revision == revision


def test_another_origin_needs_authorisation_key_and_headers_again(server, serve, actor, project, change):
    connection = connect(actor, project, curl(server.url, headers={"X-App": "web"}))
    values = {"url": serve(plain_bot).url}
    for field, value in {"authorised": True, "key": KEY, "headers": [BEARER]}.items():
        with pytest.raises(SettingsError) as raised:
            change(connection, **values)
        assert raised.value.field == field
        values[field] = value
    assert test_now(change(connection, **values)).status == "connected"


def test_each_connection_keeps_its_own_secret(server, actor, project):
    def paste(value):
        return curl(f"{server.url}/?api_key={value}", key=None)

    first, second = (
        connect(actor, project, paste(value)) for value in ("first-123456789", "second-123456789")
    )
    second = renew_credentials(actor, second, paste("third-123456789")).connection
    talk(first, ["One?"])
    delete_connection(actor, first)
    talk(second, ["One?"])

    assert [request.path.partition("=")[2][:5] for request in server.requests] == [
        "first",
        "secon",
        "first",
        "third",
    ]
    assert [secret.name for secret in project.secrets.all()] == ["API_KEY_2"]
    assert server.url not in str(list(Event.objects.filter(action__startswith="connection").values()))
    assert Event.objects.filter(action="connection.deleted").count() == 1


def test_a_stale_test_never_overwrites_newer_settings(work, server, actor, project):
    connection = connection_from_paste(actor, project, curl(server.url), name="Bot")

    def saves_meanwhile(request):
        save_connection(
            actor, project, replace(settings_of(connection), name="Newer"), connection, test=False
        )
        database.close()
        return plain_bot(request)

    server.handler = saves_meanwhile
    work()

    connection.refresh_from_db()
    assert (len(server.requests), connection.name, connection.status) == (1, "Newer", "untested")


def test_the_first_success_alone_is_announced(server, actor, project):
    heard = []

    def listen(connection, **_):
        heard.append(connection.status)

    first_worked.connect(listen, Connection)
    test_now(connect(actor, project, curl(server.url)))
    first_worked.disconnect(listen, Connection)
    assert heard == ["connected"]


def test_a_path_that_a_person_chose_is_never_guessed_again(server, actor, project, change):
    connection = change(connect(actor, project, curl(server.url)), reading=ReplySettings("data.reply"))
    assert test_now(connection).problem.startswith("nothing at the answer path")


@pytest.mark.parametrize(
    ("says", "status"),
    [
        ({"path": "beta"}, "connected"),
        ({"path": "id"}, "not_answering"),
        ("Beta.", "not_answering"),
        (error(401), "not_answering"),
    ],
)
def test_the_model_picks_when_detection_cannot_and_code_checks(says, status, serve, actor, project, settings):
    provider = StandIn(serve, says).as_server_default(settings)
    reply = {"alpha": "Orders ship from Oslo within 2 days of payment.", "beta": ANSWER, "id": f"x{KEY}"}
    reply["refresh_token"] = "hunter-22"
    connection = connect(actor, project, curl(serve(lambda _: reply).url))
    assert (connection.status, connection.test_answer) == (status, ANSWER * (status == "connected"))
    assert ANSWER in provider.calls[0].text
    assert KEY not in provider.calls[0].text and "hunter-22" not in provider.calls[0].text


def test_picking_the_field_waits_in_line_for_a_busy_provider(serve, actor, project, settings, work, as_owner):
    StandIn(serve, busy(), {"path": "beta"}).as_server_default(settings)
    reply = {"alpha": "Orders ship from Oslo within 2 days of payment.", "beta": ANSWER}
    connection = connection_from_paste(actor, project, curl(serve(lambda _: reply).url), name="Bot")
    work()
    assert "waits in line: number 1" in as_owner.get(connection.get_absolute_url()).text
    Task.objects.update(due_at=timezone.now() - timedelta(seconds=5))
    work()
    connection.refresh_from_db()
    assert (connection.status, connection.test_answer) == ("connected", ANSWER)
