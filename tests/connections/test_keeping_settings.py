"""What a person has set survives a fill-in, a new paste and a wrong click."""

import json
from dataclasses import replace
from functools import partial

import pytest
from django.core.management import call_command

from apps.connections.connection_test import test_now
from apps.connections.fill_in.models import FillIn
from apps.connections.lifecycle import connection_from_paste, save_connection
from apps.connections.settings import Settings, oauth_step, settings_of
from apps.formats.templates.rendering import TemplateValues, render_headers
from tests.support.bots import ANSWER, KEY, connect, curl, plain_bot, talk
from tests.support.fill_in import as_shown, finished, site, taking
from tests.support.servers import Answer

COOKIE = "sid=9Zx8Cv7Bn6Mm5"
NOTE = "Orders ship from Oslo on weekdays."
UUID = "3f2b8c1e-7a54-4d09-9b6e-2c8f1a7d5e40"
REPLY = {"reply": ANSWER, "extra": {"note": NOTE}, "trace": UUID, "ticket": "k-77", "role": "assistant"}


def locked(handler, **headers):
    """Like many servers, it asks for the headers before it looks at the route."""
    wanted = {name.replace("_", "-"): value for name, value in headers.items()}.items()
    return lambda r: (
        handler(r) if all(r.headers[n] == v for n, v in wanted) else Answer({"detail": "No"}, 401)
    )


@pytest.fixture
def fill(as_owner, project, work):
    return partial(finished, as_owner, project, work)


@pytest.fixture
def click(as_owner, work):
    def click_value(connection, text, role="answer"):
        url = connection.get_absolute_url()
        lines = (line for event in as_owner.get(url).context["events"] for line in event.lines)
        [value] = {
            token.reference for line in lines for token in line.tokens if token.text == f'"{text}"'
        } - {""}
        as_owner.post(f"{url}pick/", {"test": connection.test_id, "role": role, "value": value})
        work()
        connection.refresh_from_db()

    return click_value


@pytest.fixture
def fill_saved(as_owner, work):
    def fill_in(connection, **changes):
        url = connection.get_absolute_url()
        as_owner.post(f"{url}fill-in/", as_shown(as_owner.get(f"{url}edit/")) | changes)
        work()
        connection.refresh_from_db()
        return FillIn.objects.get()

    return fill_in


@pytest.mark.parametrize(
    ("header", "first_key"), [({"Authorization": f"Bearer {KEY}"}, "mistyped-key"), ({"X_API_Key": KEY}, "")]
)
def test_a_failed_guess_does_not_reach_the_form(fill, serve, as_owner, header, first_key):
    bot = serve(locked(site({"POST /api/chat": taking("message")}), **header))
    row = fill(url=bot.url, key=first_key, headers="X-App: shop")
    shown = as_shown(as_owner.get(row.get_absolute_url()))
    assert row.outcome == ("key_refused" if first_key else "needs_key")
    assert (shown["url"], shown["headers"]) == (bot.url, "X-App: shop")
    assert fill(**shown | {"key": f"Bearer {KEY}"}).connection.test_answer == ANSWER


def test_the_other_usual_header_is_tried_when_the_forms_is_refused(fill, serve):
    bot = serve(locked(taking("message"), Authorization=f"Bearer {KEY}"))
    assert fill(url=f"{bot.url}/chat", key=KEY, headers="X-API-Key: {{key}}").outcome == "connected"


@pytest.mark.parametrize(
    ("name", "template", "key", "sent"),
    [
        ("Authorization", "Bearer {{key}}", "bearer  abc", "Bearer abc"),
        ("Authorization", "Bearer {{key}}", "Authorization: Bearer abc", "Bearer abc"),
        ("Authorization", "Bearer {{key}}", "Token abc", "Token abc"),
        ("Authorization", "Bearer {{key}}", "Bearerabc", "Bearer Bearerabc"),
        ("Authorization", "{{key}}", "Bearer abc", "Bearer abc"),
        ("X-Auth", "{{key}}", "Bearer abc", "Bearer abc"),
        ("api-key", "{{key}}", "Bearer abc", "abc"),
    ],
)
def test_a_key_may_be_typed_with_its_scheme(name, template, key, sent):
    assert render_headers({name: template}, TemplateValues(key=key)) == {name: sent}


@pytest.mark.parametrize("way", ["pasted", "typed", "command"])
def test_a_fill_in_sends_and_keeps_a_saved_cookie(way, serve, actor, project, click, fill_saved):
    bot = serve(
        locked(
            lambda r: REPLY if r.method == "POST" and r.json else Answer("No.", 400),
            Authorization=f"Bearer {KEY}",
            Cookie=COOKIE,
            X_App="shop",
        )
    )
    headers = {"Cookie": COOKIE, "X-App": "shop"}
    typed = {"headers": [("Authorization", "Bearer {{key}}"), *headers.items()]} if way == "typed" else {}
    saved = connect(actor, project, curl(f"{bot.url}/chat", headers=headers), **typed)
    if way == "command":
        call_command("connect", url=saved.url, name=saved.name, project=project.name, authorised=True)
        saved.refresh_from_db()
    else:
        click(saved, NOTE)
        row = fill_saved(saved)
        assert (row.outcome, saved.test_answer, saved.revision) == ("connected", NOTE, 2)
        assert COOKIE not in str(row.log)
    assert (saved.status, project.connections.count()) == ("connected", 1)


def test_a_fill_in_signs_in_as_the_connection_does(serve, actor, project, fill_saved):
    login = serve(lambda _: {"access_token": "token-of-today"})
    bot = serve(locked(site({"POST /chat": taking("message")}), Authorization="Bearer token-of-today"))
    steps = {"sign_in": oauth_step(login.url, "qa", KEY, "")}
    saved = save_connection(actor, project, Settings(url=bot.url, authorised=True, steps=steps), test=False)
    assert fill_saved(saved).outcome == "connected"
    assert (saved.url, saved.test_answer) == (f"{bot.url}/chat", ANSWER)


def test_a_fill_in_takes_no_cookie_to_another_host(serve, actor, project, fill_saved):
    saved = connect(actor, project, curl(serve(plain_bot).url, headers={"Cookie": COOKIE}))
    other = serve(site({"POST /chat": taking("message")}))
    assert fill_saved(saved, url=other.url, authorised="on").outcome == saved.status == "connected"
    assert not any(
        request.headers["Cookie"] or request.headers["Authorization"] for request in other.requests
    )


def test_a_fill_in_does_not_replace_a_body_that_holds_a_secret(serve, actor, project, fill_saved):
    saved = connect(actor, project, curl(serve(plain_bot).url, {"message": "Hi?", "token": "9Zx8Cv7Bn6Mm5"}))
    assert fill_saved(saved).outcome == "stopped"
    assert project.secrets.count() == 1


@pytest.mark.parametrize("path", ["/chat", "/chat?lang=de", "/v2/chat"])
def test_a_new_paste_keeps_the_clicked_fields_and_the_sign_in(
    path, serve, actor, project, as_owner, work, click
):
    bot = serve(lambda _: REPLY)
    steps = {"sign_in": oauth_step(f"{bot.url}/token", "qa", "9Zx8Cv7Bn6Mm5", "")}
    steps["sign_in"] = replace(steps["sign_in"], path="trace")
    saved = connect(actor, project, curl(f"{bot.url}/chat"), steps=steps)
    click(saved, NOTE)
    click(saved, "k-77", "conversation_id")
    url = f"{saved.get_absolute_url()}edit/"
    paste = curl(bot.url + path, {"message": "Hi?", "tone": "warm"})
    filled = as_owner.post(url, as_shown(as_owner.get(url)) | {"paste": paste, "fill": ""})
    as_owner.post(url, as_shown(filled))
    work()
    saved.refresh_from_db()
    assert talk(saved, ["One?", "Two?"])[1].text == NOTE
    assert bot.requests[-1].json == {"message": "Two?", "tone": "warm", "ticket": "k-77"}
    assert bot.requests[-1].headers["Authorization"] == f"Bearer {UUID}"


@pytest.mark.parametrize(("pasted", "field"), [({}, "ticket"), ({"thread_id": UUID}, "thread_id")])
def test_a_second_click_mends_the_conversation_id(pasted, field, serve, actor, project, click):
    bot = serve(lambda _: REPLY)
    saved = connect(actor, project, curl(bot.url, {"message": "Hi?"} | pasted))
    for text in (UUID, "assistant", "k-77"):
        click(saved, text, "conversation_id")
    talk(saved, ["One?", "Two?"])
    assert bot.requests[-1].json == {"message": "Two?", field: "k-77"}


def test_a_click_is_taken_back_where_the_id_is_in_a_header(serve, actor, project, click, as_owner):
    bot = serve(lambda _: Answer(REPLY, headers={"X-Conversation-Id": "c-31"}))
    saved = connect(actor, project, curl(bot.url, {"message": "Hi?", "conversationId": UUID}))
    for sent in ("k-77", "c-31"):
        click(saved, "k-77", "conversation_id")
        talk(saved, ["One?", "Two?"])
        assert bot.requests[-1].json == {"message": "Two?", "conversationId": sent}
        assert ("Read at <code>ticket" in as_owner.get(saved.get_absolute_url()).text) == (sent == "k-77")


def test_a_clicked_value_that_is_no_answer_gets_a_warning(serve, actor, project, click):
    saved = connect(actor, project, curl(serve(lambda _: REPLY | {"sent": "2031-05-06 10:00:00"}).url))
    for text in (UUID, "2031-05-06 10:00:00", "assistant", NOTE):
        click(saved, text)
        assert (saved.test_answer, "may not be" in str(saved.notes)) == (text, text != NOTE)


def test_unnamed_connections_get_names_of_their_own(actor, project):
    paste = curl("https://bot.example.com/chat")
    first, second, third = (connection_from_paste(actor, project, paste, test=False) for _ in range(3))
    assert [first.name, second.name, third.name] == [
        "bot.example.com",
        "bot.example.com (2)",
        "bot.example.com (3)",
    ]
    assert save_connection(actor, project, replace(settings_of(first), name=""), first).name == first.name


def test_a_test_that_cannot_open_the_credentials_leaves_ordinary_headers_readable(serve, actor, project):
    headers = [("API-Version", "2"), ("X-Key", "{{secrets.SHOP}}")]
    settings = Settings(url=serve(plain_bot).url, headers=headers, secrets={"SHOP": KEY}, authorised=True)
    saved = save_connection(actor, project, settings, test=False)
    project.secrets.update(sealed={})
    tested = test_now(saved)
    assert "may not be sent" in tested.failure
    assert settings_of(tested).headers == headers


def test_ordinary_headers_are_readable_also_on_an_older_connection(serve, actor, project):
    ordinary = [("Accept", "application/json"), ("Origin", "https://shop.example"), ("API-Version", "2")]
    private = [("Referer", "https://shop.example/?t=9Zx8"), ("X-Shop", "9Zx8"), ("Cookie", COOKIE)]
    settings = Settings(url=serve(plain_bot).url, headers=ordinary + private, authorised=True)
    saved = save_connection(actor, project, settings, test=False)
    assert settings_of(saved).headers[:3] == ordinary
    assert not any(value in json.dumps(saved.headers) for _, value in private[::2])
    assert all(value.startswith("••••") for _, value in settings_of(saved).headers[3:])

    saved.headers = [{name: v for name, v in header.items() if name != "shown"} for header in saved.headers]
    saved.save()
    assert settings_of(test_now(saved)).headers[:3] == ordinary
    assert save_connection(actor, project, settings_of(saved), saved).revision == 1
