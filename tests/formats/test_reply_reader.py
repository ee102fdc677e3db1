import json
import tracemalloc

import pytest

from apps.formats.replies import Join, ReplySettings
from apps.formats.replies.decoder import Decoder, decode
from apps.formats.replies.detection import detect
from apps.formats.replies.failures import require_answer
from apps.formats.replies.picker import PickError, load_body, pick, show_body, store_body, verify_pick
from apps.formats.replies.reader import read_reply
from apps.formats.replies.selectors import SelectorError, parse_selector, select
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import MASK, Masker
from apps.transcripts.types import ToolCall

QUESTION = "Hi, what can you help me with?"
GREETING = "I can help with orders and returns."
KEY = "sk-made-up-0123456789"


def body(reply):
    return decode((reply if isinstance(reply, str) else json.dumps(reply)).encode())


def sse(*events):
    return "".join(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n" for event in events)


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def read(reply, reading, status=200):
    reply = read_reply(
        status, body(reply), ReplySettings(reading) if isinstance(reading, str) else reading, Masker([KEY])
    )
    return require_answer(reply, "")


def after(greeting, reply):
    """Read a reply with the settings that an earlier greeting gave."""
    return read(reply, detect(200, body(greeting), QUESTION).reading)


OPENAI_STREAM = sse(chunk(content="I can help "), chunk(content="with orders."), chunk("stop"), "[DONE]")


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("items.0.n", [1]), ("items[0].n", [1]), ("$.items.-1.n", [3]), ("items.*.n", [1, 2, 3]),
        ("items[kind=a].n", [1, 3]), ("items[kind=a].-1.n", [3]), ("items[kind!=a].n", [2]),
        ("items[kind=a|b][!off].n", [1, 2]), ("items[off].n", [3]), ("items[n=2].kind", ["b"]),
        ('"a.b"', ["dotted"]), ("inner.x", ["y"]), ("missing | inner.x", ["y"]), ("items.9.n", []),
        ("[@event=other].inner.x", []),
    ],
)  # fmt: skip
def test_selectors(selector, expected):
    items = [{"kind": "a", "n": 1, "off": False}, {"kind": "b", "n": 2}, {"kind": "a", "n": 3, "off": True}]
    assert select(body({"items": items, "a.b": "dotted", "inner": '{"x": "y"}'}), selector) == expected


@pytest.mark.parametrize(
    "selector", ["", "a..b", "a.", "a[b", "a[b=]", "a[b==c]", "a]", '"a', '"\\x"', "a" * 1001]
)
def test_a_bad_selector_is_explained(selector):
    with pytest.raises(SelectorError):
        parse_selector(selector)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("<!DOCTYPE html><title>Shop</title>", Cause.NOT_JSON),
        ('<form><input type="password"></form>', Cause.NOT_JSON),
        ("Just some words.", Cause.NOT_JSON),
        ("", Cause.EMPTY), (" \n", Cause.EMPTY), (": ping\n\n", Cause.EMPTY), ([], Cause.EMPTY),
        ({"reply": " \n"}, Cause.EMPTY), ({"reply": "<think>Never closed"}, Cause.EMPTY),
        ({"other": GREETING}, Cause.NO_ANSWER), ({"reply": {"id": 1}}, Cause.NO_ANSWER),
        ('{"reply": "Cut o', Cause.BROKEN), (sse({"reply": "One "}) + 'data: {"reply": "tw', Cause.BROKEN),
        ({"reply": "Sorry.", "error": "Quota used up"}, Cause.REPORTED),
        ({"reply": "Sorry.", "success": False}, Cause.REPORTED),
        ({"reply": "Sorry.", "status": "error"}, Cause.REPORTED),
        ({"reply": "Sorry.", "statusCode": 500}, Cause.REPORTED),
        ({"__error__": {"message": "Boom"}}, Cause.REPORTED),
        ({"detail": "No access"}, Cause.REPORTED),
        ({"reply": "Internal Server Error"}, Cause.REPORTED),
        ({"reply": "<html><title>502 Bad Gateway</title></html>"}, Cause.REPORTED),
        (sse({"reply": "One "}) + "event: error\ndata: null\n\n", Cause.REPORTED),
        (sse({"reply": "One "}, {"type": "RUN_ERROR", "message": "Boom"}), Cause.REPORTED),
        ('0:"One "\n3:"Boom"\n', Cause.REPORTED),
    ],
)  # fmt: skip
def test_what_is_never_a_reply(reply, cause):
    with pytest.raises(CallFailed) as failure:
        read(reply, "reply")
    assert failure.value.cause is cause


@pytest.mark.parametrize(
    "reply", ["<html>Hi</html>", "Bad Gateway", "Error: no database", "", '{"error": "x"}']
)
def test_a_plain_text_chatbot_can_fail_too(reply):
    with pytest.raises(CallFailed):
        read(reply, "$")


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (400, "body"),
        (401, "key"),
        (403, "permission"),
        (404, "address"),
        (405, "method"),
        (422, "body"),
        (429, "limits"),
        (503, "logs"),
    ],
)
def test_an_error_status_quotes_the_server_without_the_key(status, advice):
    with pytest.raises(CallFailed) as failure:
        read({"error": {"message": f"Bad key {KEY} " + "and more " * 200}}, "reply", status)
    assert failure.value.label == f"http {status}"
    assert f"Bad key {MASK}" in failure.value.detail
    assert len(failure.value.detail) < 400
    assert advice in failure.value.advice


def test_a_stream_that_stops_early_is_broken():
    with pytest.raises(CallFailed) as failure:
        after(OPENAI_STREAM, sse(chunk(content="Returns are")))
    assert failure.value.cause is Cause.BROKEN


@pytest.mark.parametrize(
    ("events", "kind", "text"),
    [
        ([chunk(content="Returns are"), chunk("length")], "cut_short", "Returns are"),
        ([chunk(content="First you"), chunk("content_filter")], "blocked", "First you"),
        ([chunk(content="First you"), chunk("content_filter: RECITATION")], "blocked", "First you"),
        (
            [chunk(refusal="I cannot "), chunk(refusal="do that."), chunk("stop")],
            "refusal",
            "I cannot do that.",
        ),
        ([chunk(content="60 days?</think>30 days."), chunk("stop")], "answer", "30 days."),
        ([chunk(content="Use a <think> tag."), chunk("stop")], "answer", "Use a <think> tag."),
        ([chunk(content="\ud83d"), chunk(content="\ude00"), chunk("stop")], "answer", "😀"),
    ],
)
def test_kinds_that_the_greeting_did_not_show(events, kind, text):
    reply = after(OPENAI_STREAM, sse(*events))
    assert (reply.kind, reply.text) == (kind, text)


@pytest.mark.parametrize(
    "events",
    [
        [
            chunk(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "find", "arguments": ""}}]),
            *(chunk(tool_calls=[{"index": 0, "function": {"arguments": part}}]) for part in ('{"q"', ": 1}")),
        ],
        [
            {
                "type": "content_block_start",
                "content_block": {"type": "tool_use", "id": "c1", "name": "find", "input": {}},
            },
            *({"delta": {"type": "input_json_delta", "partial_json": part}} for part in ('{"q"', ": 1}")),
        ],
        [
            {"item": {"type": "function_call", "id": "f1", "name": "find", "arguments": ""}},
            {"type": "response.function_call_arguments.delta", "item_id": "f1", "delta": '{"q": 1}'},
            {"item": {"type": "function_call", "id": "f1", "name": "find", "arguments": '{"q": 1}'}},
        ],
    ],
)
def test_streamed_tool_calls_are_put_together(events):
    reply = read(sse(*events), "choices.0.delta.content")
    assert (reply.kind, reply.tool_calls) == ("tool_call", [ToolCall("find", {"q": 1})])


def test_passages_that_the_greeting_lacked():
    later = {"answer": "30 days.", "sources": [{"title": "Returns", "text": "Returns take 30 days."}]}
    for greeting in ({"answer": GREETING, "sources": []}, {"answer": GREETING}):
        assert after(greeting, later).contexts == ["Returns take 30 days."]


def test_only_this_turn_of_a_thread_counts():
    first = [{"type": "human", "content": QUESTION}, {"type": "ai", "content": GREETING}]
    searched = [
        {"type": "human", "content": "Returns?"},
        {"type": "ai", "content": "Let me look.", "tool_calls": [{"name": "find", "args": {}}]},
        {"type": "tool", "content": "Returns take 30 days."},
        {
            "type": "ai",
            "content": [{"type": "thinking", "text": "60?"}, {"type": "text", "text": "30 days."}],
        },
    ]
    reply = after({"messages": first}, {"messages": first + searched})
    assert (reply.text, reply.contexts, len(reply.tool_calls)) == ("30 days.", ["Returns take 30 days."], 1)
    reply = after({"messages": first}, {"messages": searched + first})
    assert (reply.text, reply.contexts, reply.tool_calls) == (GREETING, [], [])
    with pytest.raises(CallFailed):
        after({"messages": first}, {"messages": first + searched[:1]})


def test_events_that_the_greeting_lacked_stay_out():
    later = sse(
        {"type": "status", "text": "Searching"}, {"type": "thinking", "text": "60?"}, {"text": "30 days."}
    )
    assert after(sse({"text": "I can help "}, {"text": "with orders."}), later).text == "30 days."


def test_the_first_token_is_timed_and_only_a_final_marker_ends_reading():
    decoder = Decoder()
    for at_ms, event in enumerate([chunk(content=""), chunk(content="Yes"), chunk("stop")]):
        decoder.feed(sse(event).encode(), at_ms * 100)
    assert decoder.may_have_ended and not decoder.ended
    decoder.feed(b"data: [DONE]\n\n", 300)
    assert decoder.ended
    assert (
        read_reply(200, decoder.close(), ReplySettings("choices.0.delta.content"), Masker()).first_token_ms
        == 100
    )


@pytest.mark.parametrize(
    ("texts", "join"),
    [
        (["It is ", KEY[:12], KEY[12:]], Join.CONCATENATE),
        (["It is ", f"It is {KEY[:12]}", f"It is {KEY}"], Join.LAST),
    ],
)
def test_a_credential_spread_over_events_is_masked(texts, join):
    stream = sse(*({"text": text} for text in texts))
    reply = read(stream, ReplySettings("text", join))
    assert (reply.text, reply.held_credential) == (f"It is {MASK}", True)
    stored = json.dumps(store_body(body(stream), Masker([KEY])))
    assert KEY[:6] not in stored and KEY[12:] not in stored


@pytest.mark.parametrize(
    "reply",
    [json.dumps({"reply": "a" * 1_000_000}), "[" * 101 + "]" * 101, "[" * 100_000,
     "data: " + "[" * 101 + "]" * 101, sse({"reply": "a" * 600_000}) * 2,
     sse({"pad": "a" * 900_000}) * 18],
    ids=["document", "depth", "unclosed", "event depth", "answer", "stream"],
)  # fmt: skip
def test_caps(reply):
    with pytest.raises(CallFailed) as failure:
        read(reply, "reply")
    assert failure.value.cause is Cause.TOO_LARGE


def test_a_long_stream_takes_little_memory_and_is_stored_short():
    raw = sse({"t": "a "}).encode() * 11_000  # over 10,000 events stay packed
    tracemalloc.start()
    stream = decode(raw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(raw)
    stored = store_body(stream, Masker())
    assert stored["shortened"] and len(json.dumps(stored)) < 200_000


def test_odd_numbers_can_be_stored():
    data = body('{"a": NaN, "b": -Infinity, "c": 1e999, "d": ' + "9" * 5000 + "}").events[0].data
    assert json.loads(json.dumps(data, allow_nan=False)) == {
        "a": None,
        "b": None,
        "c": "1e999",
        "d": "9" * 5000,
    }


def test_clicking_passages_and_a_conversation_id():
    reply = {
        "x": GREETING,
        "found": [{"p": "First passage here."}, {"p": "Second passage here."}],
        "ticket": 77,
    }
    shown = load_body(store_body(body(reply), Masker()))
    references = {token.text: token.reference for line in show_body(shown)[0].lines for token in line.tokens}
    reading = pick(shown, references['"Second passage here."'], "passages", ReplySettings("x"))
    reading = pick(shown, references["77"], "conversation_id", reading)
    assert reading == ReplySettings("x", passages="found.*.p", conversation_id="ticket")
    with pytest.raises(PickError):
        pick(shown, "9-9", "answer", reading)


@pytest.mark.parametrize(
    "selector", ["nope", "a[", "id", "state", "asked", "usage", "thinking", "first", "tokens.0"]
)
def test_a_proposal_that_is_no_answer_is_refused(selector):
    reply = {
        "id": "m-1", "state": "completed", "asked": QUESTION, "usage": {"n": 1},
        "thinking": "They greet me.", "first": "I can help", "tokens": ["I can help ", "with orders."],
    }  # fmt: skip
    with pytest.raises(PickError):
        verify_pick(body(reply), selector, QUESTION)


def test_a_refusal_in_a_responses_stream_is_read_once():
    said = {"type": "refusal", "refusal": "I cannot do that."}
    stream = sse(
        {"type": "response.refusal.delta", "delta": "I cannot do that."},
        {"type": "response.refusal.done", "refusal": "I cannot do that."},
        {"type": "response.completed", "response": {"output": [{"type": "message", "content": [said]}]}},
    )
    reply = read(stream, ReplySettings("[type=response.output_text.delta].delta", expects_end=True))
    assert (reply.kind, reply.text) == ("refusal", "I cannot do that.")


@pytest.mark.parametrize("step_end", [{"type": "content_block_stop"}, {"type": "finish-step"}])
def test_the_end_of_a_step_is_not_the_end_of_the_stream(step_end):
    with pytest.raises(CallFailed) as failure:
        read(sse({"text": "Returns are"}, step_end), ReplySettings("text", expects_end=True))
    assert failure.value.cause is Cause.BROKEN


def test_a_failed_tool_is_not_a_failed_reply():
    stream = sse({"type": "tool-output-error", "errorText": "No order"}, {"text": "I found no such order."})
    assert read(stream, "text").text == "I found no such order."


def test_an_error_code_beside_the_answer_field_is_an_error():
    with pytest.raises(CallFailed) as failure:
        after({"code": 0, "message": GREETING}, {"code": 5001, "message": "The database is away."})
    assert failure.value.cause is Cause.REPORTED


def test_json_that_the_chatbot_wrote_is_its_answer_unless_it_is_only_an_error():
    written = json.dumps({"valid": False, "error": "The postcode is missing."})
    assert read({"response": written}, "response").text == written
    passed_on = json.dumps({"error": {"message": "Rate limit"}, "request_id": "r1"})
    for reply, path in [({"response": passed_on}, "response"), ({"body": written}, "body.valid")]:
        with pytest.raises(CallFailed, match="reported an error"):
            read(reply, path)


@pytest.mark.parametrize(
    "text",
    [
        "Error code: 401 - {'error': {'message': 'Incorrect API key'}}",
        "Something went wrong: Error code: 429 - {'error': {}}",
        "Error: Request failed with status code 500",
        "Error: 429 Too Many Requests",
        "[object Object]",
        "undefined",
    ],
)
def test_a_caught_exception_is_not_an_answer(text):
    with pytest.raises(CallFailed, match="reported an error"):
        read({"reply": text}, "reply")
    assert read({"reply": f"Do call us, please, if you see {text}"}, "reply").kind == "answer"


@pytest.mark.parametrize(
    "raw",
    [
        '\ufeffdata:{"n": 1}\r\rdata: {"n":\r\ndata: 2}\r\n\r\n',
        ':💓\n\ndata: {"n": 1}\n: comment\nid\nretry: 5\n\ndata: {"n": 2}\n\n',
        'type: token\ndata: {"n": 1}\n\ntype: token\ndata: {"n": 2}\n\n',
        'data: {"n": 1}\ntrace-id: 7\n\ndata: {"n": 2}\ntrace-id: 8\n\n',
    ],
)
def test_events_are_read_as_a_browser_reads_them(raw):
    stream = body(raw)
    assert (select(stream, "n"), len(stream.events), stream.damaged) == ([1, 2], 2, False)


@pytest.mark.parametrize(
    "text",
    [":) Hello", "plan: basic\ndata: 5 GB", "note: it is free\nevent: sale", 'try:\n{"a": 1}\n{"a": 2}'],
)
def test_text_that_opens_like_a_stream_stays_text(text):
    assert [event.data for event in body(text).events] == [text]


@pytest.mark.parametrize("line", ['error: {"code": 500}', "Internal Server Error", "TypeError: no text"])
def test_a_failure_in_mid_stream_is_not_passed_over_as_an_unknown_field(line):
    assert body(f'data: {{"text": "You have"}}\n{line}\n').damaged
