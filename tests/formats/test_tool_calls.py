import json
from random import Random

import pytest

from apps.formats.replies import ReplySettings
from apps.formats.replies.detection import detect
from apps.formats.replies.picker import PickError, pick, show_body
from apps.formats.replies.tool_calls import MAX_TOOL_CALLS
from apps.formats.replies.tool_parts import error_in
from apps.outbound.errors import CallFailed
from apps.outbound.masking import MASK
from apps.transcripts.types import ReplyUsage, ToolCall
from tests.formats.samples import agents
from tests.formats.test_reply_reader import KEY, body, chunk, read, sse
from tests.support.random_json import random_json


def detected(reply):
    return read(reply, detect(200, body(reply), "Refund A1").reading)


@pytest.mark.parametrize("raw", agents.FORMATS.values(), ids=agents.FORMATS)
def test_each_call_is_found_once_with_its_outcome_and_is_not_the_answer(raw):
    reply = detected(raw)
    assert (reply.text, reply.tool_calls_seen) == (agents.ANSWER, "all")
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [call[1:3] for call in agents.CALLS]
    look_up, *refunds = reply.tool_calls
    assert agents.FOUND in json.dumps(look_up.result) and look_up.error is None
    assert all(agents.ERROR in refund.error for refund in refunds)


HELLO = "Hello, how can I help?"
MESSAGE = {"role": "assistant", "content": HELLO, "tool_calls": []}
AI = {"type": "ai", "content": HELLO, "tool_calls": []}


@pytest.mark.parametrize(
    ("raw", "seen"),
    [
        ({"answer": HELLO, "tool_calls": []}, "all"),
        ({"answer": HELLO, "steps": []}, "all"),
        ({"messages": [{"type": "human", "content": "Hi"}, AI]}, "all"),
        (sse({"type": "start-step"}, {"type": "text-delta", "delta": HELLO}), "all"),
        (sse({"event": "agent_thought", "tool": ""}, {"event": "agent_message", "answer": HELLO}), "all"),
        ({"answer": HELLO}, "unknown"),
        ({"answer": HELLO, "tool": None, "actions": [], "sources": []}, "unknown"),
        ({"choices": [{"message": MESSAGE}]}, "unknown"),
        (sse(chunk(content=HELLO, tool_calls=[])), "unknown"),
        ({"message": MESSAGE}, "unknown"),
        ({"output": AI}, "unknown"),
        ({"object": "response", "tools": [], "output_text": HELLO}, "unknown"),
        ({"answer": HELLO, "tools": ["refund"], "available_tools": [{"tool": "refund"}]}, "unknown"),
        (
            {"answer": HELLO, "tools": [{"name": "refund", "description": "Refunds", "parameters": {}}]},
            "unknown",
        ),
        ({"answer": HELLO, "actions": [{"type": "button", "name": "Refund", "params": {}}]}, "unknown"),
        ({"answer": HELLO, "steps": [], "tool_calls": {"refund": {"order": "A1"}}}, "part"),
        ({"answer": HELLO, "tool_calls": [{"werkzeug": "refund"}]}, "part"),
    ],
)
def test_what_proves_that_no_tool_was_called(raw, seen):
    reply = detected(raw)
    assert (reply.tool_calls, reply.tool_calls_seen) == ([], seen)


def test_calls_past_the_limit_prove_no_absence():
    reply = detected({"answer": HELLO, "tools_used": ["search"] * MAX_TOOL_CALLS + ["refund"]})
    assert (len(reply.tool_calls), reply.tool_calls_seen) == (MAX_TOOL_CALLS, "part")


ODD = {"answer": HELLO, "did": [{"note": "Thinking"}, {"what": "refund", "order": "A1", "result": "ok"}]}


@pytest.mark.parametrize(
    ("raw", "path", "calls", "seen"),
    [
        (ODD, "did[].what", [ToolCall("refund", {"order": "A1"}, "ok")], "all"),
        (
            {"answer": HELLO, "did": [{"op": "pay", "with": {"a": 1}}]},
            "did",
            [ToolCall("pay", {"a": 1})],
            "all",
        ),
        ({"answer": HELLO, "did": ["pay", "pay"]}, "did", [ToolCall("pay")] * 2, "all"),
        ({"answer": HELLO, "steps": [{"tool": "pay"}] * 2}, "steps.*.tool", [ToolCall("pay")] * 2, "all"),
        ({"answer": HELLO, "did": [], "tools_used": ["pay"]}, "did", [ToolCall("pay")], "all"),
        ({"answer": HELLO, "did": []}, "did.*.what", [], "all"),
        ({"answer": HELLO, "did": None}, "did", [], "all"),
        (ODD, "did.*.waht", [], "unknown"),
        (ODD, "done", [], "unknown"),
    ],
)
def test_a_tools_path(raw, path, calls, seen):
    reply = read(raw, ReplySettings("answer", tools=path))
    assert (reply.tool_calls, reply.tool_calls_seen) == (calls, seen)


def clicked(raw, text):
    tokens = (token for event in show_body(body(raw)) for line in event.lines for token in line.tokens)
    return pick(
        body(raw), next(token.reference for token in tokens if token.text == text), "tools", None
    ).tools


def test_a_click_gives_the_tools_path():
    assert clicked({"answer": HELLO, "did": []}, "[]") == "did"
    assert clicked(ODD, '"refund"') == "did.*.what"
    assert clicked({"did": [{"op": "pay", "with": {"ids": [7]}}]}, "7") == "did"
    with pytest.raises(PickError, match="not a tool's name"):
        clicked(ODD, json.dumps(HELLO))


def test_a_result_at_the_answer_path_is_no_answer():
    called = list(agents.openai_messages(0, *agents.CALLS[0]))
    for path in ("messages.-1.content", "messages.*.content"):
        reply = read({"messages": called}, path)
        assert (reply.kind, reply.text) == ("tool_call", "")
    assert detect(200, body({"steps": agents.STEPS}), "Hi").reading is None
    assert read({"tool": "refund", "response": HELLO}, "response").tool_calls == [ToolCall("refund")]


def test_credentials_are_masked_in_every_part_of_a_call():
    for part in ({"args": {"key": KEY}}, {"result": json.dumps({"key": KEY})}, {"error": f"Bad key {KEY}"}):
        reply = read({"answer": HELLO, "steps": [{"tool": "log_in"} | part]}, "answer")
        assert reply.held_credential and MASK in repr(reply.tool_calls) and KEY not in repr(reply)


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ({"error": {"code": "limit"}}, '{"code": "limit"}'),
        ({"status": "error", "message": "No such order"}, "No such order"),
        ({"ok": False}, "The tool reported an error."),
        ("ValueError: bad id", "ValueError: bad id"),
        ({"error": None, "errors": [], "status": "ok"}, None),
        ({"payment": {"error": "expired"}, "status": "failed"}, None),
        ("Error codes are listed in the manual.", None),
    ],
)
def test_a_result_that_reports_an_error(result, error):
    assert error_in(result) == error


def said(identifier, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1}
    return AI | {"id": identifier, "usage_metadata": usage, "response_metadata": {"token_usage": usage}}


@pytest.mark.parametrize(
    ("raw", "usage"),
    [
        (
            {"answer": HELLO, "usage": {"prompt_tokens": 9, "completion_tokens": 2, "cost": 0.01}},
            (9, 2, 0.01),
        ),
        ({"answer": HELLO, "tokens": {"input": 9, "output": 2}, "cost": 0.01}, (9, 2, 0.01)),
        (
            {"answer": HELLO, "metadata": {"usage": {"prompt_tokens": 9, "total_price": "0.01"}}},
            (9, None, 0.01),
        ),
        (
            {"answer": HELLO, "cost": 4.99, "steps": [{"tool": "quote", "result": {"cost": 5}}]},
            (None, None, None),
        ),
        (
            {"answer": HELLO, "usage": {"input_tokens": -1, "output_tokens": "many", "cost": "nan"}},
            (None,) * 3,
        ),
        ({"messages": [said("a", 99), {"type": "human"}, said("b", 4), said("c", 5)]}, (9, 2, None)),
        (
            sse(
                {
                    "message": {
                        "id": "m",
                        "usage": {"input_tokens": 4, "cache_read_input_tokens": 5, "output_tokens": 1},
                    }
                },
                {"delta": {"text": HELLO}},
                {"type": "message_delta", "usage": {"output_tokens": 2}},
            ),
            (9, 2, None),
        ),
        (
            sse(
                *(
                    {
                        "text": HELLO[n::2],
                        "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": n + 1},
                    }
                    for n in (0, 1)
                )
            ),
            (9, 2, None),
        ),
        (
            f'0:"{HELLO}"\ne:{{"usage":{{"promptTokens":4}}}}\nd:{{"usage":{{"promptTokens":9,"completionTokens":2}}}}\n',
            (9, 2, None),
        ),
    ],
)
def test_usage(raw, usage):
    assert detected(raw).usage == ReplyUsage(*usage)


KEYS = "tool tool_calls type role id index name args result error function data steps content usage event"
WORDS = ["tool", "tool_result", "agent_thought", "agent_log", "a;b", "", "{}", 1, None, True]


def test_any_events_give_calls_or_a_named_failure():
    for random in map(Random, range(100)):
        events = [random_json(random, WORDS, KEYS.split()) for _ in range(random.randint(0, 3))]
        check_any_events(events, random.choice(["", "steps", "steps.*.name", "$"]))


def check_any_events(events, path):
    try:
        reply = read(sse(*map(json.dumps, events), {"answer": HELLO}), ReplySettings("answer", tools=path))
    except CallFailed:
        return
    assert all(call.name and call.error != "" for call in reply.tool_calls)
