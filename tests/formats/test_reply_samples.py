"""Settings that are detected from a greeting must read all that the same chatbot says later."""

from collections import Counter
from itertools import cycle

import pytest

from apps.formats.replies.decoder import decode
from apps.formats.replies.detection import detect
from apps.formats.replies.reader import read_reply
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import Masker
from tests.formats.samples import frameworks, held_out, home_made, hosted, streams, traces
from tests.formats.samples.shapes import Turn, as_text, sse

QUESTION = "Hi, what can you help me with?"
GREETINGS = [
    "Hello! I can help with orders, returns and delivery. What do you need today?",
    "Hi there! 👋 I can help you with:\n\n- **Orders** and tracking\n- Returns\n\nJust ask!",
    "I'm the Acme assistant. Ask me anything about your account.",
    "Sorry, I don't have information about that.",
]
PASSAGES = (
    "Items can be returned within 30 days of delivery.",
    "Refunds reach your card in five working days.",
)
LONG = 'You have 30 days.\n\n1. Pack it.\n2. Print the label: it\'s "free".\n\n' + "We then refund you. " * 60
LATER = [
    Turn("Can I return it?", "Yes"),
    Turn("How many days?", "30"),
    Turn("Where is my order?", "Your order is being processed"),
    Turn("What went wrong?", "Error 404 means that the page was not found."),
    Turn("How do returns work?", LONG.strip(), PASSAGES),
]
FORMATS = [form for module in (home_made, hosted, frameworks, streams, traces) for form in module.FORMATS]


def detected(form, greeting):
    try:
        return detect(form.status, decode(form.body(Turn(QUESTION, greeting)).encode()), QUESTION).reading
    except CallFailed:
        return None


def read(raw, reading, status=200):
    return read_reply(status, decode(raw.encode()), reading, Masker())


def outcome(form, greeting, reading):
    if reading is None:
        return "unsure" if form.answers else "right"
    text = read(form.body(Turn(QUESTION, greeting)), reading, form.status).text
    return "right" if form.answers and text == greeting else "wrong"


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: form.name)
def test_settings_from_a_greeting_read_later_answers_and_errors(form):
    readings = [detected(form, greeting) for greeting in GREETINGS]
    assert [outcome(form, *pair) for pair in zip(GREETINGS, readings, strict=True)] == ["right"] * len(
        GREETINGS
    )
    for turn in LATER if form.answers else ():
        raw = form.body(turn)
        reply = read(raw, readings[0], form.status)
        assert reply.text == turn.answer
        if PASSAGES[0] in raw:
            assert "\n".join(reply.contexts) == "\n".join(PASSAGES)
    if form.error:
        with pytest.raises(CallFailed) as failure:
            read(as_text(form.error), readings[0])
        assert failure.value.cause is Cause.REPORTED


def test_nine_in_ten_unseen_formats_are_found():
    outcomes = Counter(
        outcome(form, greeting, detected(form, greeting))
        for form, greeting in zip(held_out.FORMATS, cycle(GREETINGS))
    )
    print(dict(outcomes))
    assert outcomes["right"] >= 0.9 * len(held_out.FORMATS)
    assert outcomes["wrong"] <= 1


def test_text_that_grows_is_not_judged_as_joined_pieces():
    reading = detect(200, decode(sse({"answer": GREETINGS[0]}).encode()), QUESTION).reading

    with pytest.raises(CallFailed, match="Each event repeats the text so far"):
        read(sse(*({"answer": text} for text in Turn("", GREETINGS[2]).growing)), reading)
    assert read(sse(*({"answer": piece} for piece in ("1", "1", "1", "10"))), reading).text == "11110"


def test_an_answer_that_two_steps_both_stream_is_not_taken_twice():
    pieces = Turn(QUESTION, GREETINGS[2]).pieces
    raw = sse(*({"chunk": piece} for piece in pieces for _ in range(2)))

    assert detect(200, decode(raw.encode()), QUESTION).reading is None
