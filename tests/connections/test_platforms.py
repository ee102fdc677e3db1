"""How bot platforms link turns and send several messages, against stand-ins."""

import json
from collections import defaultdict
from itertools import count

import pytest

from apps.chatbots.http import conversation
from apps.connections.connection_test import test_now
from apps.connections.models import Connection
from apps.connections.pasted_settings import settings_from_paste
from apps.formats.curl import read_paste
from apps.outbound.errors import CallFailed
from tests.support.bots import ANSWER, KEY, connect, curl, plain_bot, talk

HELLO = "Hello! I can help with orders and returns."
DIALOGFLOW = {"queryInput": {"text": {"text": "Do you ship?", "languageCode": "en"}}}
VOICEFLOW = {"action": {"type": "text", "payload": "Do you ship?"}}
TEXT = {"text": "Do you ship?"}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for name in ("FIRST_POLL_SECONDS", "LONGEST_POLL_SECONDS", "QUIET_SECONDS"):
        monkeypatch.setattr(conversation, name, 0.01)


def pasted(path, body):
    return settings_from_paste(read_paste(curl(f"https://bot.example.com{path}", body)))


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/state/user/%s/interact?logs=off", VOICEFLOW),
        ("/v2/project/p1/user/%s/interact/stream", VOICEFLOW),
        ("/v2/projects/p/agent/sessions/%s:detectIntent", DIALOGFLOW),
        ("/v2/projects/p/agent/environments/draft/users/-/sessions/%s:detectIntent", DIALOGFLOW),
        ("/v3/projects/p/locations/global/agents/a/sessions/%s:serverStreamingDetectIntent", DIALOGFLOW),
        ("/bots/B1/botAliases/A1/botLocales/en_US/sessions/%s/text", TEXT),
        ("/bot/Shop/alias/live/user/%s/text", {"inputText": "Do you ship?"}),
        ("/agents/A1/agentAliases/B1/sessions/%s/text", {"inputText": "Do you ship?"}),
        ("/api/v1/bots/shop/converse/%s/secured", TEXT),
        ("/conversations/%s/messages", TEXT | {"sender": "user"}),
    ],
)
def test_a_user_or_session_in_the_path_is_ours_to_choose(path, body, subtests):
    for sample in ["alice", "123456789", "my-test_session", "$USER_ID", "me%40example.com"]:
        with subtests.test(sample):
            settings = pasted(path % sample, body)
            assert settings.url == "https://bot.example.com" + path % "{{conversation_id}}"
            assert not settings.linking.id_from_reply
            assert all(step.url == settings.url for step in settings.steps.values())


def test_a_name_in_an_unknown_path_is_replaced_or_pointed_out():
    assert pasted("/api/sessions/alice/ask", TEXT).url.endswith("/sessions/{{conversation_id}}/ask")
    for path in ("/conversations/messages/send", "/session/chat", "/users/me/chat"):
        paste = read_paste(curl(f"https://bot.example.com{path}", TEXT))
        assert paste.url.endswith(path) and not paste.notes
    for path in ("/users/alice/chat", "/sessions/alice", "/v1/agents/agent-7/messages"):
        paste = read_paste(curl(f"https://bot.example.com{path}", TEXT))
        assert paste.url.endswith(path) and "all questions share one conversation" in paste.notes[0]


def test_an_encoded_method_stays_in_the_path():
    settings = pasted("/v2/projects/p/agent/sessions/123%3AdetectIntent", DIALOGFLOW)
    assert settings.url.endswith("/sessions/{{conversation_id}}%3AdetectIntent") and not settings.steps


@pytest.mark.parametrize(
    ("path", "more"),
    [("/chats/42/messages", {}), ("/rooms/r7/send", {}), ("/chat?user=ann", {}), ("/chat", {"userId": "u1"})],
)
def test_a_kept_user_or_chat_is_pointed_out_when_nothing_else_links_turns(path, more):
    def notes(body):
        return " ".join(read_paste(curl(f"https://bot.example.com{path}", body)).notes)

    assert "all questions share one conversation" in notes(TEXT | more)
    assert "all questions share" not in notes(TEXT | more | {"session_id": "s1"})


def test_voiceflow_launches_a_new_user_for_each_conversation(serve, actor, project):
    heard = defaultdict(list)

    def bot(request):
        heard[request.path].append(request.json["action"].get("payload") or "launch")
        return [{"type": "text", "payload": {"message": HELLO}}]

    connection = connect(actor, project, curl(f"{serve(bot).url}/state/user/alice/interact", VOICEFLOW))
    talk(connection, ["One?", "Two?"], ["Three?"])
    assert list(heard.values())[1:] == [["launch", "One?", "Two?"], ["launch", "Three?"]]


def dialogflow(*texts):
    messages = [{"text": {"text": [text]}} for text in texts]
    messages.append({"platform": "SLACK", "text": {"text": ["Only for the people on Slack."]}})
    return {"queryResult": {"fulfillmentText": texts[0], "fulfillmentMessages": messages}}


@pytest.mark.parametrize("greeting", [[HELLO], [HELLO, "What do you need?"]])
@pytest.mark.parametrize(
    "reply",
    [
        dialogflow,
        lambda *texts: {"reply": texts[0], "messages": list(texts)},
        lambda *texts: {"text": texts[-1], "responses": [{"type": "text", "text": text} for text in texts]},
        lambda *texts: {"data": {"answer": texts[0], "bubbles": [{"content": text} for text in texts]}},
    ],
)
def test_the_list_of_messages_is_read_and_not_the_field_beside_it(serve, actor, project, reply, greeting):
    server = serve(lambda _: reply(*greeting))
    connection = connect(actor, project, curl(server.url))
    server.handler = lambda _: reply("Let me see.", ANSWER)
    assert talk(connection, ["One?"])[0].text == f"Let me see.\n\n{ANSWER}"


def test_the_field_is_read_when_the_list_is_empty_and_a_new_test_finds_the_list(serve, actor, project):
    server = serve(lambda _: dialogflow(HELLO))
    connection = connect(actor, project, curl(server.url))
    found = connection.reading
    Connection.objects.update(reading=found | {"answer": "queryResult.fulfillmentText"})
    assert test_now(connection).reading == found
    server.handler = lambda _: {"queryResult": {"fulfillmentText": ANSWER}}
    assert talk(connection, ["One?"])[0].text == ANSWER


def test_earlier_and_other_answers_are_not_messages(serve, actor, project, subtests):
    for beside in [
        {"history": [HELLO]},
        {"answers": [{"answer": HELLO, "score": 0.9}]},
        {"previous_replies": [HELLO]},
    ]:
        with subtests.test(str(beside)):
            connection = connect(
                actor, project, curl(serve(lambda _, more=beside: {"reply": HELLO} | more).url)
            )
            assert connection.reading["answer"] == "reply"


def events(*data):
    return "".join(f"data: {json.dumps(item)}\n\n" for item in data)


@pytest.fixture
def dify(serve, actor, project):
    numbers, steps = count(1), []

    def bot(request):
        ids = {"conversation_id": "c1", "message_id": f"m{next(numbers)}"}
        answer = {"event": "message", "answer": ANSWER}
        return events(*(ids | event for event in (*steps, answer, {"event": "message_end"})))

    server = serve(bot)
    body = {"response_mode": "streaming", "query": "Do you ship?", "inputs": {}, "parent_message_id": None}
    return connect(actor, project, curl(f"{server.url}/api/chat-messages", body)), server, steps


def test_a_follow_up_names_the_reply_before_it(dify):
    connection, server, _ = dify
    talk(connection, ["One?", "Two?", "Three?"], ["Four?"])
    assert [r.json["parent_message_id"] for r in server.requests] == [None, None, "m2", "m3", None]


def test_a_pasted_parent_is_not_kept_and_a_missing_one_is_an_error(serve, actor, project):
    server = serve(plain_bot)
    connection = connect(actor, project, curl(server.url, TEXT | {"options": {"parentMessageId": "a1"}}))
    assert server.requests[0].json["options"] == {"parentMessageId": None}
    with pytest.raises(CallFailed, match="no message id"):
        talk(connection, ["One?", "Two?"])


def test_a_failed_step_does_not_discard_the_answer_but_a_failed_workflow_does(dify):
    connection, _, steps = dify
    failed = {"status": "error", "error": "The tool timed out", "data": {"finish_reason": "error"}}
    for name in ("agent_log", "iteration_completed", "loop_completed", "parallel_branch_finished"):
        steps[:] = [{"event": name, "data": failed}]
        assert talk(connection, ["One?"])[0].text == ANSWER
    steps[:] = [{"event": "workflow_finished", "data": failed}]
    with pytest.raises(CallFailed, match="The tool timed out"):
        talk(connection, ["One?"])


def said(text, **more):
    return {"type": "message", "text": text} | more


@pytest.fixture
def direct_line(serve, actor, project):
    """Each poll shows one more item of `script`. None is a poll with nothing new."""
    conversations, script, pending = defaultdict(list), [said(HELLO)], []

    def bot(request):
        if request.path.endswith("/conversations"):
            has_token = "token" in request.headers["Authorization"]
            return {"conversationId": "c0" if has_token else f"c{len(conversations)}"}
        activities = conversations[request.path.split("/")[4]]
        if request.method == "POST":
            activities.append(request.json | {"id": (sent := f"a{len(activities)}")})
            pending[:] = [item and {"from": {"id": "bot"}, "replyToId": sent} | item for item in script]
            return {"id": sent}
        if pending and (item := pending.pop(0)):
            activities.append({name: value for name, value in item.items() if value})
        return {"activities": activities}

    url = f"{serve(bot).url}/v3/directline/conversations/c0/activities"
    body = {"type": "message", "from": {"id": "qa"}, "text": "Do you ship?"}
    return lambda key=KEY: connect(actor, project, curl(url, body, key=key), name=key), script


def test_direct_line_waits_while_the_bot_is_at_work(direct_line, subtests):
    connection, script = direct_line[0](), direct_line[1]
    for before in [
        [said("Einen Augenblick, ich schaue im Lager nach."), {"type": "typing"}],
        [said("Good question."), {"type": "typing", "replyToId": None}],
        [said("Good question.", inputHint="ignoringInput")],
        [said("One moment, please…")],
        [said("Please wait while I look up your order.")],
        [said("Got it! I’ll check the stock for you.")],
        [said("Ich suche Ihre Bestellung…")],
    ]:
        with subtests.test(str(before)):
            script[:] = [*before, None, None, None, said(ANSWER, replyToId=None)]
            assert talk(connection, ["One?"])[0].text == f"{before[0]['text']}\n\n{ANSWER}"


@pytest.mark.parametrize("text", ["Please wait 5 days for the refund.", "Let me check. Which order is it?"])
def test_direct_line_does_not_wait_after_an_answer(direct_line, text):
    connection, script = direct_line[0](), direct_line[1]
    script[:] = [said(text), *[None] * 20, said("Are you still there?")]
    assert talk(connection, ["One?"])[0].text == text


def test_direct_line_never_grades_a_holding_message_alone(direct_line, settings):
    connection, script = direct_line[0](), direct_line[1]
    settings.AUDITOR_REQUEST_SECONDS = 0.6
    script[:] = [said(ANSWER), {"type": "typing"}]
    assert talk(connection, ["One?"])[0].text == ANSWER
    script[:] = [said("One moment"), {"type": "typing"}]
    with pytest.raises(CallFailed, match="timed out"):
        talk(connection, ["One?"])


def test_a_direct_line_token_does_not_join_the_questions_in_silence(direct_line):
    connection = direct_line[0]("token-5Tg6Yh7Uj8Ik")
    with pytest.raises(CallFailed, match="already holds") as caught:
        talk(connection, ["One?"])
    assert "secret" in caught.value.advice


def test_direct_line_gives_the_buttons_of_this_turn_only(direct_line):
    connection, script = direct_line[0](), direct_line[1]
    script[:] = [said("", suggestedActions={"actions": [{"type": "imBack", "title": "Yes", "value": "y"}]})]
    assert [(reply.text, reply.buttons) for reply in talk(connection, ["One?", "Two?"])] == [
        ("", ["Yes"])
    ] * 2
