import json
import shlex
from pathlib import Path
from random import Random

import pytest

from apps.formats.curl import IdSource, PasteError, read_paste
from apps.formats.templates.placeholders import carries_conversation
from apps.formats.templates.rendering import EarlierTurn, TemplateValues, render_address, render_body
from tests.support.random_json import random_json

APIS = json.loads((Path(__file__).parent / "cases/chat-apis.json").read_text(encoding="utf-8"))
Q = "{{question}}"
UUID = "3f2b8c1e-5a47-4d09-9b6e-0c1d2e3f4a5b"
USUAL = [{"role": "user", "content": "One?"}, {"role": "assistant", "content": "Yes."}]
SOURCES = {"server_id": IdSource.REPLY, "client_id": IdSource.OURS, "created_session": IdSource.OPENED}


def pasted(body, path="/chat", *words):
    return read_paste(shlex.join(["curl", f"https://bot.test{path}", *words, "-d", json.dumps(body)]))


def second_turn(paste):
    values = TemplateValues("Two?", [EarlierTurn("One?", "Yes.")], paste.shape, conversation_id="ID")
    return render_body(paste.body, values)


@pytest.mark.parametrize("api", APIS, ids=lambda api: api["name"])
def test_each_api_gets_a_template_that_links_its_turns(api):
    sample = json.dumps(api["request"])
    paste = pasted(json.loads(sample.replace("__QUESTION__", "Hello")), api["path"])
    kind, sent = api["conversation"]["kind"], json.dumps(second_turn(paste))
    assert "Hello" not in sent
    assert sent.count("Two?") == 1
    assert ("One?" in sent) == ("Yes." in sent) == (kind == "history")
    assert carries_conversation(paste.url, paste.body) == (kind != "app_defined" or "gradio" in api["name"])
    assert (paste.type == "openai") == ("chat/completions" in api["path"] and kind == "history")
    if kind in SOURCES:
        assert paste.conversation_id.source is SOURCES[kind]
        assert paste.conversation_id.reply_field in api["conversation"].get("reply_path", "")
    if kind == "server_id":
        first = TemplateValues("__QUESTION__", first_turn=paste.conversation_id.first_turn)
        assert render_address(paste.url, first).endswith(api["path"])
        assert ("messageId" in sample) or render_body(paste.body, first) == api["request"]
    if kind == "created_session":
        assert paste.conversation_id.open_url.removeprefix("https://bot.test") in [
            s["path"] for s in api["steps"]
        ]


@pytest.mark.parametrize(
    ("body", "template"),
    [
        ({"system_prompt": "Be kind?", "user_input": "Hi"}, {"system_prompt": "Be kind?", "user_input": Q}),
        ({"context": "string", "text": "string"}, {"context": "string", "text": Q}),
        ({"prompt": "Be kind.", "question": "Hi"}, {"prompt": "Be kind.", "question": Q}),
        ({"shop": "north", "vraag": "Hoe laat is het?"}, {"shop": "north", "vraag": Q}),
        ({"data": [0.7, "Hi", "en"]}, {"data": [0.7, Q, "en"]}),
        ({"user": "Hi there"}, {"user": Q}),
        ({"message": {"role": "user", "content": "user"}}, {"message": {"role": "user", "content": Q}}),
        (
            {"query": "mutation ($t: String) { ask(t: $t) }", "variables": {"t": "Hi"}},
            {"query": "mutation ($t: String) { ask(t: $t) }", "variables": {"t": Q}},
        ),
        (
            {"query": "Hi", "messages": [{"role": "user", "content": "Hi"}]},
            {"query": Q, "messages": ["{{history}}", {"role": "user", "content": Q}]},
        ),
        (
            {"text": "Now", "messages": [{"role": "user", "content": "a"}, {"role": "bot", "content": "b"}]},
            {"text": Q, "messages": "{{history}}"},
        ),
        ({"messages": ["a", "b", "c"]}, {"messages": ["{{history}}", Q]}),
        ({"message": "Hi", "history": "User: a Bot: b"}, {"message": Q, "history": ""}),
    ],
)
def test_the_question_is_found(body, template):
    assert pasted(body).body == template


@pytest.mark.parametrize(
    ("sample", "sent"),
    [
        ([["a", "b"]], [["One?", "Yes."]]),
        ([["human", "a"], ["ai", "b"]], [["human", "One?"], ["ai", "Yes."]]),
        (["a", "b"], ["One?", "Yes."]),
        ([{"question": "a", "answer": "b"}], [{"question": "One?", "answer": "Yes."}]),
        ([{"user": "a", "bot": "b"}], [{"user": "One?", "bot": "Yes."}]),
        (
            [{"type": "human", "content": "a"}],
            [{"type": "human", "content": "One?"}, {"type": "ai", "content": "Yes."}],
        ),
        (
            [{"sender": "bot", "text": "a"}],
            [{"sender": "user", "text": "One?"}, {"sender": "bot", "text": "Yes."}],
        ),
        (
            [{"isUser": True, "text": "a"}],
            [{"isUser": True, "text": "One?"}, {"isUser": False, "text": "Yes."}],
        ),
        ([{"role": "user", "content": "a", "x": "{{history}}"}], USUAL),
        ([], USUAL),
    ],
)
def test_history_takes_the_shape_that_the_sample_shows(sample, sent):
    assert second_turn(pasted({"chat_history": sample, "input": "Hi"})) == {
        "chat_history": sent,
        "input": "Two?",
    }


def test_a_history_item_keeps_nothing_private_from_the_sample():
    turn = {"role": "user", "content": "a", "token": "t_12345678", "sessionId": UUID}
    paste = pasted({"message": "Hi", "sessionId": UUID, "history": [turn]})
    assert paste.shape.user == {"role": "user", "content": "{{text}}", "sessionId": "{{conversation_id}}"}


def test_history_by_position():
    assert second_turn(pasted({"data": ["Hi", [["Old one?", "b"]]]})) == {
        "data": ["Two?", [["One?", "Yes."]]]
    }


@pytest.mark.parametrize(
    ("field", "value", "source", "first_turn"),
    [
        ("conversation_id", None, IdSource.REPLY, "null"),
        ("threadId", "", IdSource.REPLY, '""'),
        ("chat_id", 412, IdSource.REPLY, ""),
        ("conversationId", "65f1c2d3e4a5b6c7d8e9f0a1", IdSource.REPLY, ""),
        ("previous_response_id", "r1", IdSource.REPLY, ""),
        ("session", UUID, IdSource.OURS, ""),
    ],
)
def test_who_issues_the_conversation_id(field, value, source, first_turn):
    paste = pasted({"message": "Hi", field: value})
    assert paste.body[field] == "{{conversation_id}}"
    assert (paste.conversation_id.source, paste.conversation_id.first_turn) == (source, first_turn)


def test_ids_in_the_address_and_headers():
    headers = ["-H", f"X-Session-Id: {UUID}", "-H", "Idempotency-Key: 8a7b6c5d4e3f2a1b"]
    paste = pasted({"message": "Hi"}, f"/chat/{UUID}?sessionId={UUID}", *headers)
    assert paste.url == "https://bot.test/chat/{{conversation_id}}?sessionId={{conversation_id}}"
    assert paste.all_headers == {"X-Session-Id": "{{conversation_id}}", "Idempotency-Key": "{{message_id}}"}


def test_a_method_after_the_id_in_the_path_is_kept():
    assert pasted({"text": "Hi"}, "/sessions/s1:detectIntent").url.endswith(
        "/{{conversation_id}}:detectIntent"
    )


def test_an_openai_call_fills_its_own_form():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    paste = pasted({"messages": messages, "temperature": 0}, "/openai/deployments/shop/chat/completions?v=1")
    assert (paste.type, paste.model, paste.system_prompt) == ("openai", "shop", "Be brief.")
    assert paste.extra_body == {"temperature": 0}


WORDS = [
    "messages", "history", "role", "user", "ai", "content", "parts", "contents", "data", "id", "session_id",
    "question", "answer", "token", "isUser", "", "{{question}}", "{{key}}", "Hi there?",
]  # fmt: skip


def test_any_body_gives_a_template_or_a_cause():
    for seed in range(300):
        check_any_body(random_json(Random(seed), [*WORDS, *[None, True, 3] * 2], WORDS, fields=3))


def check_any_body(body):
    try:
        paste = pasted(body)
    except PasteError:
        return
    secrets = dict.fromkeys(paste.secrets, "s")
    values = TemplateValues("Two?", secrets=secrets, vars={"question": "v"}, conversation_id="ID")
    assert "Two?" in json.dumps(render_body(paste.body, values))


@pytest.mark.parametrize("name", ["session_key", "conversationToken", "thread_key"])
def test_a_conversations_key_is_its_id_and_no_credential(name):
    paste = pasted({"message": "Hi?", name: "8f7d6s5a4f3d2s1a"})
    assert (second_turn(paste)[name], paste.secrets) == ("ID", {})
