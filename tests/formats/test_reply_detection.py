import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.formats.replies import ReplySettings
from apps.formats.replies.decoder import Decoder, decode
from apps.formats.replies.detection import detect
from apps.formats.replies.picker import (
    PickError,
    PickRole,
    load_body,
    pick,
    show_body,
    store_body,
    verify_pick,
)
from apps.formats.replies.reader import read_reply
from apps.formats.replies.selectors import select_text
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import Masker
from tests.support.random_json import random_json

QUESTION = "Hi, what can you help me with?"


def load(name):
    text = (Path(__file__).parent / "cases" / name).read_text(encoding="utf-8")
    return {case["name"]: case for case in json.loads(text.replace("__QUESTION__", QUESTION))}


APIS = load("chat-apis.json")
HOME_MADE = load("home-made-replies.json")
SIBLINGS = {
    "openai-chat-refusal": "openai-chat",
    "openai-chat-tool-call": "openai-chat",
    "compatible-content-parts": "openai-chat",
    "azure-on-your-data": "openai-chat",
    "azure-content-filter-400": "azure-on-your-data",
    "compatible-stream-error": "openai-chat-stream",
    "compatible-think-tags-stream": "openai-chat-stream",
    "compatible-reasoning-content-stream": "azure-stream",
    "gemini-blocked": "gemini",
    "dify-stream-replace": "dify-stream",
    "ragflow-error": "ragflow",
}


def body_of(case):
    return decode(case["reply"].encode())


def outcome(case, example):
    try:
        reading = detect(example["status"], body_of(example), QUESTION).reading
        reply = read_reply(case["status"], body_of(case), reading, Masker())
    except CallFailed as failure:
        assert failure.cause is Cause.REPORTED
        return "error", None, []
    return reply.kind, reply.text or None, reply.contexts


@pytest.mark.parametrize(("name", "example"), [*((name, name) for name in APIS), *SIBLINGS.items()])
def test_known_apis(name, example):
    case = APIS[name]
    assert outcome(case, APIS[example]) == (case["outcome"], case["answer"], case["contexts"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai-responses", "resp_1"),
        ("openai-responses-stream", "resp_1"),
        ("coze-stream", "7401"),
        ("ragflow-stream", "s9"),
        ("openai-chat", None),
    ],
)
def test_conversation_ids(name, expected):
    body = body_of(APIS[name])
    selector = detect(200, body, QUESTION).reading.conversation_id
    assert (select_text(body, selector) if selector else None) == expected


@pytest.mark.parametrize("name", HOME_MADE)
def test_home_made_replies(name):
    case = HOME_MADE[name]
    body = body_of(case)
    detection = detect(200, body, QUESTION)
    assert (detection.reading is None) == (case["answer"] is None), detection
    if detection.reading is None:
        return
    reading = ReplySettings.from_json(json.loads(json.dumps(detection.reading.as_json())))
    reply = read_reply(200, body, reading, Masker())
    assert (reply.text, reply.contexts) == (case["answer"], case.get("contexts", [])), detection
    if "conversation_id" in case:
        assert select_text(body, reading.conversation_id) == case["conversation_id"]


ANSWERED = [
    case for case in (APIS | HOME_MADE).values() if case["answer"] and case.get("outcome") != "refusal"
]


@pytest.mark.parametrize("case", ANSWERED, ids=lambda case: case["name"])
def test_a_click_or_a_proposal_gives_the_whole_answer(case):
    body = load_body(store_body(body_of(case), Masker()))
    proposed = verify_pick(body, detect(200, body, QUESTION).reading.answer, QUESTION)
    assert read_reply(200, body, proposed, Masker()).text == case["answer"]

    tokens = (token for event in show_body(body) for line in event.lines for token in line.tokens)
    likely = (token for token in tokens if token.reference and case["answer"][0] in token.text)
    assert case["answer"] in (answer_after_click(body, token) for token in likely)


def answer_after_click(body, token):
    try:
        return read_reply(200, body, pick(body, token.reference, "answer", None, QUESTION), Masker()).text
    except PickError:
        return None


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from([*APIS.values(), *HOME_MADE.values()]), st.integers(1, 40), st.booleans())
def test_chunk_boundaries_make_no_difference(case, size, windows):
    raw = case["reply"].encode()
    if windows:
        raw = b"\xef\xbb\xbf" + raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    decoder = Decoder()
    for start in range(0, len(raw), size):
        decoder.feed(raw[start : start + size], 0)
    assert decoder.close() == decode(raw)
    assert decode(raw).format == body_of(case).format


NAMES = [
    "answer", "text", "type", "role", "content", "parts", "choices", "error", "code", "data", "id", "loc",
    "sources", "tool_calls", "function", "name", "arguments", "index", "finish_reason", "refusal", "user",
    "status", "delta", "tool", "session_id", "a.b", "", "*", "$", "0", "@event", '"', "\ud800", "\x00",
]  # fmt: skip
SCALARS = [None, True, False, 0, -1, 404, 2**70, 0.5, 1e308, float("nan"), float("inf")]
LEAVES = [*NAMES, *SCALARS * 2, *["We can help you today."] * 10]


def random_reply(random):
    """Any bytes, any JSON, a stream of any JSON, or a real reply that is cut off."""

    def value():
        return json.dumps(random_json(random, LEAVES, NAMES, depth=3, nests_text=True))

    start = random.choice(["data: ", "", "0:", "event: tool_call\ndata:"])
    return random.choice(
        [
            random.randbytes(random.randint(0, 60)),
            value().encode(),
            "".join(f"{start}{value()}\n\n" for _ in range(random.randint(0, 4))).encode(),
            random.choice(ANSWERED)["reply"].encode()[: random.randint(0, 900)],
        ]
    )


def test_no_input_crashes():
    for random in map(Random, range(400)):
        check_any_reply(random_reply(random), random.choice([200, 200, 200, 400]))


def check_any_reply(raw, status):
    body = decode(raw)
    stored = store_body(body, Masker())
    json.dumps(stored, allow_nan=False, ensure_ascii=False).encode()
    shown = load_body(stored)
    readings = [ReplySettings("$"), ReplySettings("answer | text", passages="@sources")]
    references = [t.reference for event in show_body(shown) for line in event.lines for t in line.tokens]
    for reference in filter(None, references[:12]):
        for role in PickRole:
            try:
                readings.append(pick(shown, reference, role, ReplySettings("text")))
            except PickError:
                continue
    for reading in [None, *readings]:
        try:
            if reading := reading or detect(status, body, QUESTION).reading:
                reply = read_reply(status, body, reading, Masker())
                assert reply.text.encode().strip() or reply.kind != "answer"
        except CallFailed:
            continue
