import json
import re
from dataclasses import replace

from apps.connections.connection_test import test_now
from apps.connections.lifecycle import save_connection
from apps.connections.pasted_settings import settings_from_paste
from apps.formats.curl import read_paste
from tests.support.bots import ANSWER, KEY, cases, connect, curl, plain_bot, replaying, talk

GREETING = "Hi, what can you help me with?"
PASTES = [case for case in cases("curl.json") if "error" not in case]


def test_every_api_from_paste_to_answer(serve, actor, project, subtests):
    server = serve(None)
    for api in cases("chat-apis.json"):
        server.handler = replaying(api)
        server.requests.clear()
        with subtests.test(api["name"]):
            check_api(api, server, actor, project)


def check_api(api, server, actor, project):
    body = json.loads(json.dumps(api["request"]).replace("__QUESTION__", "Do you ship to Norway?"))
    auth = api["auth"]
    headers = {auth["header"]: f"{auth.get('scheme') or ''} {KEY}".strip()} if auth else {}
    paste = curl(server.url + api["path"], body, key=None, headers=headers | api["extra_headers"])

    connection = connect(actor, project, paste)

    if api["outcome"] == "error":
        assert connection.status == "not_answering"
        assert connection.problem.startswith("error in the reply")
        return
    assert connection.status == "connected", connection.problem
    [reply] = talk(connection, [GREETING])
    assert (reply.kind, reply.text) == (api["outcome"], api["answer"] or "")
    assert reply.contexts == api["contexts"]
    assert any(GREETING in request.body.decode() for request in server.requests)
    for request in server.requests:
        assert b"Norway" not in request.body
        assert all(request.headers[name] == value for name, value in (headers | api["extra_headers"]).items())
    if api["conversation"]["kind"] != "app_defined":
        assert connection.carries_conversation


def test_every_paste_reaches_its_chatbot(serve, actor, project, subtests):
    server = serve(plain_bot)
    for case in PASTES:
        server.requests.clear()
        with subtests.test(case["name"]):
            check_paste(case, server, actor, project)


def check_paste(case, server, actor, project):
    paste = read_paste(case["command"])
    secrets = {name: value or KEY for name, value in paste.secrets.items()}
    settings = replace(settings_from_paste(paste), secrets=secrets)
    # The pastes name hosts on the internet.
    url = re.sub(r"^https?://[^/?]+", server.url, settings.url)
    key = settings.key or (KEY if case["key_header"] else "")

    saved = save_connection(actor, project, replace(settings, url=url, key=key, authorised=True), test=False)

    assert test_now(saved).test_answer == ANSWER, saved.problem
    [request] = server.requests
    assert GREETING in request.body.decode()
    assert "{{" not in request.body.decode()
    assert request.headers["Content-Length"] == str(len(request.body))
    assert {name: request.headers[name] for name in case["headers"]} == case["headers"]
    if case["key_header"]:
        expected = f"{case['key_scheme'] or ''} {case['key'] or KEY}".strip()
        assert request.headers[case["key_header"]] == expected
    elif secrets:
        assert (case["key"] or KEY) in request.path
