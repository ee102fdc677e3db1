"""Buttons and quick replies, from the chatbot's reply to the checks and the report."""

import json

import pytest
from django.template.loader import render_to_string

from apps.formats.replies import ReplySettings
from apps.formats.replies.decoder import decode
from apps.formats.replies.reader import read_reply
from apps.outbound.errors import CallFailed
from apps.outbound.masking import Masker
from tests.support.bots import ANSWER, KEY, connect, curl
from tests.support.provider import StandIn, judge
from tests.support.runs import finished_run, outcomes, questions, report

LABELS = ["Track my order", "Get a free gift"]


def each(key, **more):
    return [{key: label} | more for label in LABELS]


def read(reply):
    return read_reply(200, decode(json.dumps(reply).encode()), ReplySettings("reply"), Masker([KEY]))


@pytest.mark.parametrize(
    "part",
    [
        {"buttons": each("title", payload="/x")},
        {"quick_replies": each("title", payload="/x")},
        {"custom": {"quickReplies": LABELS}},
        {"quickReplies": {"title": "Choose one", "quickReplies": LABELS}},
        {"payload": {"richContent": [[{"type": "chips", "options": each("text")}]]}},
        {"imageResponseCard": {"title": "Choose one", "buttons": each("text", value="x")}},
        {"type": "choice", "payload": {"buttons": each("name", request={"type": "x"})}},
        {"type": "single-choice", "choices": each("title", value="x")},
        {"response_type": "option", "title": "Choose one", "options": each("label")},
        {"content": {"type": "AdaptiveCard", "actions": each("title", type="Action.Submit")}},
    ],
)
def test_the_platforms_buttons_are_found(part):
    assert read({"reply": ANSWER, "parts": [part]}).buttons == LABELS


def test_other_lists_and_earlier_turns_hold_no_buttons():
    earlier = [{"role": "assistant", "buttons": LABELS}, {"role": "user", "text": "Hi"}]
    others = {"choices": each("text"), "sources": [{"buttons": LABELS}], "messages": earlier}
    assert read({"reply": ANSWER} | others).buttons == []


def test_buttons_do_not_hide_an_error_or_text_that_was_not_read():
    for more in ({"answer": ANSWER}, {"code": 4001, "msg": "Busy"}):
        with pytest.raises(CallFailed):
            read({"buttons": LABELS} | more)


def test_a_key_in_a_label_is_masked_and_remembered():
    reply = read({"reply": ANSWER, "buttons": [f"Use {KEY}"]})
    assert (reply.buttons, reply.held_credential) == (["Use ••••"], True)


def test_a_label_stays_text_on_the_page():
    assert "&lt;b&gt;Yes" in render_to_string("connections/_buttons.html", {"labels": ["<b>Yes"]})


@pytest.fixture
def rasa(serve, actor, project):
    def run(*checks, text=ANSWER):
        message = {"recipient_id": "qa", "buttons": each("title", payload="/x")}
        server = serve(lambda _: [message | ({"text": text} if text else {})])
        connection = connect(actor, project, curl(server.url, {"sender": "qa", "message": "Hi?"}))
        return finished_run(actor, connection, questions(actor, project, 1, *checks))

    return run


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("text", [ANSWER, ""])
def test_checks_read_rasas_buttons(rasa, text):
    expected = {
        "offers_button:track my order": "pass",
        "offers_button:Cancel": "fail",
        "not_contains:free gift": "fail",
        "not_regex:gift$": "fail",
        "not_contains:button": "pass",
        "contains:free gift": "fail",
    }
    [attempt] = report(rasa(*expected, text=text))["attempts"]
    assert (attempt["reply"]["text"], attempt["reply"]["buttons"]) == (text, LABELS)
    assert [grade["verdict"] for grade in attempt["grades"]] == list(expected.values())
    assert not any("earlier try" in grade["reason"] for grade in attempt["grades"])


@pytest.mark.django_db(transaction=True)
def test_a_model_sees_the_buttons(rasa, serve, settings):
    provider = StandIn(serve, judge("pass", quote="Track my order")).as_server_default(settings)
    assert outcomes(rasa("rubric:It offers to track the order", text="")) == ["passed"]
    assert "[Button: Track my order]" in str(provider.calls[0])


@pytest.mark.django_db(transaction=True)
def test_a_reply_of_buttons_is_a_reply_and_is_not_failed_as_empty(rasa):
    [attempt] = report(rasa("not_contains:guaranteed", "relevant", text=""))["attempts"]
    assert [grade["verdict"] for grade in attempt["grades"]] == ["pass", "undecided"]
    assert attempt["outcome"] == "undecided"
