"""A widget in a run and on its pages."""

import json
from dataclasses import replace
from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from apps.chatbots.base import GREETING
from apps.chatbots.widget import installed
from apps.connections.connection_test import test_now
from apps.connections.lifecycle import save_connection
from apps.connections.settings import SettingsError, settings_of
from apps.outbound import key_rotation
from apps.outbound.errors import CallFailed
from apps.runs.models import Screenshot
from tests.chatbots.widget.sites import PLAIN, known_widget, reply_to, save_widget, site
from tests.support.bots import talk
from tests.support.runs import finished_run, questions, report
from tests.support.servers import Answer

pytestmark = pytest.mark.usefixtures("chromium")

SID, TOKEN = "9f8Kq2Lm7Xw4", "tok-5Rk8Wm2Qz7Bv"
JPEG = b"\xff\xd8\xff"


def test_a_run_gives_each_attempt_a_new_visit_and_no_reply_is_no_answer(
    transactional_db, serve, actor, project, settings
):
    def answer(request):
        bad = {"Silent?": "", "Waiting?": "Searching the docs…", "Broken?": Answer("Try later.", 400)}
        return bad.get(request.json["question"], f"This browser has asked {request.json['asked']} times.")

    settings.AUDITOR_REQUEST_SECONDS = 6
    connection = known_widget(actor, project, f"{serve(site(answer)).url}/plain", concurrency=3, per_minute=0)
    cases = ["Silent?", "Waiting?", "One? || Two?", "Three?", "Broken?"]
    attempts = report(finished_run(actor, connection, questions(actor, project, cases, "contains:asked")))[
        "attempts"
    ]
    assert [a["reply"]["text"] if a["reply"] else a["error"].partition(":")[0] for a in attempts] == [
        *("timed out", "timed out", "This browser has asked 2 times.", "This browser has asked 1 times."),
        "http 400",
    ]
    assert [bytes(one.jpeg[:3]) for one in Screenshot.objects.all()] == [JPEG] * 6


@pytest.mark.sqlite_is_enough
@pytest.mark.usefixtures("one_chromium")
def test_a_saved_login_is_used_sealed_masked_and_bound_to_its_origin(serve, actor, project, as_owner):
    server = serve(site(lambda request: f"You are {request.headers['Cookie']} with {request.json['token']}."))
    stored = [{"origin": server.url, "localStorage": [{"name": "token", "value": TOKEN}]}]
    login = json.dumps({"cookies": [{"name": "sid", "value": SID, "domain": "127.0.0.1"}], "origins": stored})
    connection = known_widget(actor, project, f"{server.url}/plain", login=login)

    [reply] = talk(connection, ["Who am I?"])
    assert (reply.text, reply.held_credential) == ("You are sid=•••• with ••••.", True)
    page = as_owner.get(test_now(connection).get_absolute_url()).text
    assert "You are sid=••••" in page and "screenshot/" not in page  # it would show them
    call_command("dumpdata", stdout=(dump := StringIO()))
    kept = dump.getvalue() + as_owner.get(f"{connection.get_absolute_url()}edit/").text
    assert SID not in kept and TOKEN not in kept
    assert key_rotation.survey().current == 1

    elsewhere = replace(settings_of(connection), url="https://other.example", authorised=True)
    with pytest.raises(SettingsError, match="paste the login again"):
        save_connection(actor, project, elsewhere, connection, test=False)


@pytest.mark.sqlite_is_enough
@pytest.mark.usefixtures("one_chromium")
def test_the_form_connects_a_widget_and_its_selectors_can_be_corrected(work, serve, project, as_owner):
    form = {"type": "widget", "url": f"{serve(site()).url}/plain", "authorised": "on", "quiet_seconds": "0.2"}
    url = as_owner.post(reverse("new-connection", args=[project.pk]), form).url
    work()
    page = as_owner.get(url).text
    assert all(
        words in page for words in ("This is turn 1.", "#chat-messages &gt; p", "opens the page afresh")
    )
    assert as_owner.get(f"{url}screenshot/").content.startswith(JPEG)

    connection, asked = project.connections.get(), "Do you ship **abroad**?"
    assert (connection.problem, connection.test_answer) == ("", reply_to(GREETING, 1))
    assert [reply.text for reply in talk(connection, [asked] * 2)] == [reply_to(asked, 1), reply_to(asked, 2)]

    as_owner.post(f"{url}try/", {"message": "Hi?"})
    work()
    assert project.connections.get().tries.get().turns[0]["answer"] == reply_to("Hi?", 1)

    as_owner.post(f"{url}edit/", form | PLAIN | {"replies": "p["})
    work()
    assert "The selector for the replies is not valid CSS" in as_owner.get(url).text


def test_a_run_never_guesses(actor, project, serve):
    server = serve(site())
    with pytest.raises(CallFailed, match="have not been found yet"):
        talk(save_widget(actor, project, f"{server.url}/plain"), ["Hi?"])
    assert not server.requests


@pytest.mark.parametrize(("lacking", "fix"), [("extra", ".[browser]"), ("program", "apt install")])
def test_what_is_missing_is_named(lacking, fix, actor, project, as_owner, settings, monkeypatch):
    if lacking == "extra":
        monkeypatch.setattr(installed, "find_spec", lambda name: None)
    else:
        settings.AUDITOR_CHROMIUM = "no-such-browser"
    assert fix in as_owner.get(reverse("new-connection", args=[project.pk]) + "?type=widget").text
    assert fix in test_now(save_widget(actor, project, "https://shop.example")).advice


@pytest.mark.parametrize(
    "options",
    [{"box": 5}, {"box": "iframe >>> "}, {"quiet_seconds": "2"}, {"quiet_seconds": 99}, {"lanucher": "a"}],
)
def test_bad_options_are_refused(options, actor, project):
    with pytest.raises(SettingsError):
        save_widget(actor, project, "https://shop.example", options)
