import json
from itertools import product

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from apps.connections.settings import SettingsError
from apps.formats.templates.validation import TemplateError
from apps.formats.websocket.messages import SocketMessage, read_messages
from tests.connections.test_pages import as_shown, dump
from tests.support.bots import ANSWER, KEY
from tests.support.sockets import QUIET, socket_bot, socket_settings

__all__ = ["socket_bot"]

pytestmark = pytest.mark.sqlite_is_enough

COOKIE = "sid=9Zx8Cv7Bn6Mm5Kk4"
URL = "wss://shop.example/chat"


def handshake(url, token=KEY):
    """As Chromium copies it."""
    return rf"""curl '{url}?token={token}' \
  -H 'Upgrade: websocket' \
  -H 'Origin: https://shop.example' \
  -H 'Cache-Control: no-cache' \
  -b '{COOKIE}' \
  -H 'Connection: Upgrade' \
  -H 'Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==' \
  -H 'Sec-WebSocket-Protocol: chat.v1' \
  -H 'Sec-WebSocket-Version: 13' \
  -H 'Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits'"""


def test_a_pasted_handshake_leads_to_the_form_and_connects(socket_bot, as_owner, project, work):
    frame = {"reply": ANSWER, "extra": {"tip": "Keep the receipt until then."}, "done": True}
    bot = socket_bot(lambda _: [frame], subprotocols=["chat.v1"], origins=["https://shop.example"])
    new = reverse("new-connection", args=[project.pk])
    typed = {"paste": handshake(bot.url), "name": "Shop", "authorised": "on", "system_prompt": "Be brief."}
    page = as_owner.post(new, as_shown(as_owner.get(new)) | typed)
    assert "Add one message as its page sends it" in page.text
    as_owner.post(new, as_shown(page) | {"body": '{"text": "Hi?"}', "quiet_seconds": QUIET, "concurrency": 1})
    work()
    connection, sent = project.connections.get(), bot.handshakes[-1]
    assert (connection.name, connection.system_prompt, connection.test_answer) == (
        "Shop",
        "Be brief.",
        ANSWER,
    )
    assert (sent.path, sent.headers["Cookie"]) == (f"/chat?token={KEY}", COOKIE)
    assert KEY not in (stored := dump()) and COOKIE not in stored

    def post(route, **values):
        as_owner.post(reverse(route, args=[project.pk, connection.pk]), values)
        work()
        connection.refresh_from_db()

    post(
        "edit-connection",
        **as_shown(as_owner.get(reverse("edit-connection", args=[project.pk, connection.pk]))),
    )
    post("renew-connection", paste=handshake(bot.url.replace("ws:", "http:"), "fresh-4Tc6Vb3Rd7Hq2"))
    assert (connection.revision, bot.handshakes[-1].path) == (1, "/chat?token=fresh-4Tc6Vb3Rd7Hq2")
    post("try-connection", message="Returns?")
    assert connection.tries.get().turns[0]["answer"] == ANSWER
    post("pick-field", test=connection.test_id, role="answer", value="0-1")
    assert connection.test_answer == "Keep the receipt until then."


def test_an_address_leads_to_the_form_and_nothing_is_lost(as_owner, project, subtests):
    form = as_shown(as_owner.get(reverse("new-connection", args=[project.pk])))
    for route, field in product(["new-connection", "start-fill-in"], ["paste", "url"]):
        typed = {field: URL, "key": KEY, "headers": "X-Shop: north", "name": "Shop", "authorised": "on"}
        wanted = typed | {"type": "websocket", "url": URL, "paste": "", "body": ""}
        with subtests.test(route, field=field):
            shown = as_shown(as_owner.post(reverse(route, args=[project.pk]), form | typed))
            assert shown.items() >= wanted.items()


@pytest.mark.parametrize(
    ("url", "message", "saved_url", "template"),
    [
        (URL, "Do you ship\nto Norway?", URL, "{{question}}"),
        (URL, "42 is the answer?", URL, "{{question}}"),
        (URL, '"{{question}}"', URL, "{{question}}"),
        (
            "https://shop.example/bot",
            '42/bot,["chat message","Hi?"]',
            "wss://shop.example/socket.io/?EIO=4&transport=websocket",
            ["chat message", "{{question}}"],
        ),
        (
            "wss://shop.example/io/?EIO=3&transport=polling&t=Ox1",
            '["ask", {"role": "user", "content": "Hi?"}]',
            "wss://shop.example/io/?EIO=3&transport=websocket",
            ["ask", {"role": "user", "content": "{{question}}"}],
        ),
        (
            f"{URL}?session_id=abc-1",
            '{"id": "7c9e6679-7425-40de-944b-e07fc1f90ae7", "text": "Hi?", "history": []}',
            f"{URL}?session_id={{{{conversation_id}}}}",
            {"id": "{{message_id}}", "text": "{{question}}", "history": "{{history}}"},
        ),
    ],
)
def test_a_copied_message_becomes_a_template(url, message, saved_url, template):
    settings = socket_settings(url, message)
    assert (settings.url, json.loads(settings.body)) == (saved_url, template)


@pytest.mark.parametrize(
    ("message", "error"),
    [
        (" ", "Give one message"),
        ('40{"token": "abc"}', "Give one message"),
        ('{"type": "ping"}', "no text that could be the question"),
        ('{"text": "Hi?"', "not valid JSON"),
        ('42{"text": "Hi?"}', "name of its event"),
        ('SEND\ndestination:/chat\n\n{"text": "Hi?"}', "JSON inside other text"),
        (json.dumps({"command": "message", "data": '{"text": "Hi?"}'}), "JSON inside a string"),
    ],
)
def test_a_message_that_cannot_be_used_says_why(message, error):
    with pytest.raises(SettingsError, match=error):
        socket_settings(URL, message)


@given(
    st.lists(st.dictionaries(st.text(), st.text() | st.lists(st.text())), max_size=3),
    st.text('42/,[]{}"\n a'),
)
def test_written_messages_are_read_back_and_other_text_never_crashes(payloads, text):
    messages = [SocketMessage(["event", data], "/", with_callback=bool(data)) for data in payloads]
    assert read_messages("\n".join(message.text for message in messages)) == messages
    try:
        assert len(read_messages(text)) <= text.count("\n") + 1
    except TemplateError as error:
        assert str(error).endswith(".")
