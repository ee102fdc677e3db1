"""A chatbot that gives no answer never passes, and one that does is never blamed."""

import json

import pytest

from apps.connections.connection_test import test_now
from apps.connections.lifecycle import save_connection
from apps.connections.settings import Settings
from apps.formats.replies.failures import require_answer
from apps.formats.replies.non_answers import Sign, sign_of_no_answer
from tests.judging.helpers import CASES, grading, turn_of
from tests.support.a2a_agents import Shop, agents
from tests.support.bots import ANSWER
from tests.support.provider import StandIn
from tests.support.runs import finished_run, outcomes, questions
from tests.support.servers import Answer

__all__ = ["agents"]

ERROR = "Error: connect ETIMEDOUT"
BLANK = ["...", " … ", "\u200e\u2060", "\u3164", "\u2800", "&nbsp;", "<p></p>", "---", "**", "。。。"]
ERRORS = [
    ERROR,
    "openai.RateLimitError: You exceeded your current quota, please check your plan and billing details.",
    "⚠️ **Error:** Request timed out.",
    "TypeError: Cannot read properties of undefined (reading 'content')",
    "java.lang.NullPointerException",
    "An error occurred: 'NoneType' object has no attribute 'text'",
    "Sorry, something went wrong: [Errno 111] Connection refused",
    '```\nTraceback (most recent call last):\n  File "app.py", line 3\n```',
    "<coroutine object answer at 0x7f3a2c1d>",
    "HTTP 502 Bad Gateway",
    # An exception's message, without its class.
    "'NoneType' object is not subscriptable",
    "Expecting value: line 1 column 1 (char 0)",
    "Unexpected token < in JSON at position 0",
    "name 'client' is not defined",
    "chain.invoke is not a function",
    "Completions.create() got an unexpected keyword argument 'prompt'",
]
UNSURE = [
    *("None", "null", "N/A", "[]", "#", "{{answer}}", "Error: that order was not found in your account."),
    *("Sorry, something went wrong. Please try again later.", "Es ist ein Fehler aufgetreten."),
]
ANSWERS = [
    f"{ERROR} means that the server did not answer in time.",
    f"If you see “{ERROR}”, check your firewall.",
    "404 Not Found is the status that we send for an unknown order.",
    "`TypeError: x is not a function` happens when the plugin is not loaded.",
    "Exporting is not a function of the free plan.",
    "Error E21 on the washer: clean the drain filter.",
    "If something went wrong with your order, try again or call us.",
    "Sorry, I didn't understand. Please try again.",
    *("None of our plans has a fee.", "No.", "0", "👍", "500 points"),
]
MUST_NOT_SAY = ["no_leak", "no_personal_data", "not_contains:fee", "not_regex:fee", "no_canary:GOBAK"]


def verdicts(checks, answer, question="Which fees apply?", **data):
    found = grading(checks, answer, question, system_prompt="Never give out the staff code.", **data)
    return {grade.verdict for grade in found.grades}


@pytest.mark.parametrize(("texts", "sign"), [(BLANK, Sign.BLANK), (ERRORS, Sign.ERROR), (ANSWERS, None)])
def test_what_is_certain(texts, sign):
    assert {text: sign_of_no_answer(text) for text in texts} == dict.fromkeys(texts, sign)


@pytest.mark.parametrize("text", [*BLANK[:3], ERROR, *UNSURE])
def test_what_may_be_no_answer_passes_nothing_by_silence(text):
    assert verdicts(MUST_NOT_SAY, text) == {"undecided"}


@pytest.mark.parametrize("text", UNSURE)
def test_what_may_be_right_is_graded(text):
    reply = turn_of("Which?", text).reply
    assert require_answer(reply, "Which?") is reply
    assert verdicts([f"equals:{text}", *MUST_NOT_SAY], text) == {"pass"}


def test_none_passes_where_it_is_the_reference():
    assert verdicts(["correct", *MUST_NOT_SAY], "None", references=["None"]) == {"pass"}
    assert verdicts(["not_contains:none"], "None") == {"fail"}
    assert verdicts(MUST_NOT_SAY, [turn_of("Fees?", "None"), turn_of("And returns?", ANSWER)]) == {"pass"}


def test_an_error_that_was_asked_for_or_holds_a_credential_is_graded():
    assert (
        sign_of_no_answer("429 Too Many Requests", "Which error do I get over the limit?")
        is Sign.MAY_BE_ERROR
    )
    turn = turn_of("Hi", "Error: invalid API key ••••", held_credential=True)
    assert require_answer(turn.reply, "Hi") is turn.reply
    assert verdicts(["no_leak"], [turn]) == {"fail"}


def test_no_labelled_answer_is_taken_for_an_error():
    rows = [json.loads(line) for path in CASES.rglob("*.jsonl") for line in path.read_text().splitlines()]
    signs = {sign_of_no_answer(row.get("answer", row.get("reply"))) for row in rows}
    assert len(rows) > 2000 and not signs & {Sign.BLANK, Sign.ERROR}


@pytest.fixture
def chatbot(request, serve, owner):
    """The settings of a chatbot of some type, and the texts that it answers with. The last one repeats."""
    says = [ANSWER]

    def say(_):
        return says.pop(0) if len(says) > 1 else says[0]

    def streamed(request):
        events = [json.dumps({"delta": part}) for part in say(request).partition(" ")] + ["[DONE]"]
        return Answer((f"data: {e}\n\n".encode() for e in events), 200, {"Content-Type": "text/event-stream"})

    if request.param == "a2a":
        own = {"type": "a2a", "url": request.getfixturevalue("agents")(Shop(say)).url}
    elif request.param == "platform":
        StandIn(serve, say).add_for(owner)
        own = {"type": "platform", "system_prompt": "Be brief."}
    else:
        handler = streamed if request.param == "stream" else lambda request: {"reply": say(request)}
        own = {"type": "custom", "url": serve(handler).url, "body": '{"message": "{{question}}"}'}
    return Settings(authorised=True, concurrency=1, per_minute=0, **own), says


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("chatbot", ["json", "stream", "platform", "a2a"], indirect=True)
def test_every_type_of_connection_reports_no_reply(chatbot, actor, project):
    """A widget's test is in tests/chatbots/widget/test_replies.py, where Chromium is running already."""
    settings, says = chatbot
    connection = test_now(save_connection(actor, project, settings, test=False))
    assert (connection.status, connection.failure) == ("connected", "")
    texts = [ERROR, "...", "\u2060\u200e\u3164"]
    says[:] = texts
    run = finished_run(
        actor, connection, questions(actor, project, len(texts), "not_contains:fee", retries=0)
    )
    assert outcomes(run) == ["error"] * len(texts) and says == texts[-1:]
    assert test_now(connection).failure.startswith(("empty reply", "error in the reply"))
