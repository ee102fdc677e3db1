"""A model's reasoning is never part of the answer, however it is marked and wherever a stream cuts it."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.formats.replies import ReplySettings
from apps.formats.replies.decoder import decode
from apps.formats.replies.detection import detect
from apps.formats.replies.reader import read_reply
from apps.outbound.errors import CallFailed
from apps.outbound.masking import Masker

THOUGHT, ANSWER = "It may be 30 days.", "You have 60 days."
# What comes before the reasoning, between it and the answer, and after the answer.
MARKS = {
    "DeepSeek, Qwen": ("<think>\n", "\n</think>\n\n", ""),
    "Magistral": ("[THINK]", "[/THINK]", ""),
    "Seed-OSS": ("<seed:think>", "</seed:think>", ""),
    "Kimi": ("◁think▷", "◁/think▷", ""),
    "Command": ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    "OpenThinker": ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>", "<|end_of_solution|>"),
    "gpt-oss": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
        "<|return|>",
    ),
    "gpt-oss without special tokens": ("analysis", "assistantfinal", ""),
    "Gemma": ("<|channel>thought\n", "<channel|>", ""),
    "MedGemma": ("<unused94>thought\n", "<unused95>", ""),
    "Granite 3.2": ("Here is my thought process:\n", "\nHere is my response:\n", ""),
    "Granite 3.3": ("<think>", "</think><response>", "</response>"),
    "Hunyuan": ("<think>\n", "\n</think>\n<answer>\n", "\n</answer>"),
    "Apriel": ("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n", "\n[END FINAL RESPONSE]"),
    "Solar": ("<|think|>", "<|end|><|begin|>assistant<|content|>", ""),
    "Reflection": ("<reflection>", "</reflection><output>", "</output>"),
    "escaped for HTML": ("&lt;think&gt;", "&lt;/think&gt;", ""),
    "in a code fence": ("```thinking\n", "\n```\n", ""),
    "Apertus": ("<|inner_prefix|>", "<|inner_suffix|>", ""),
    "Open WebUI": ('<details type="reasoning" done="true">\n<summary>Thought</summary>', "</details>\n", ""),
    "Dify": ('<details style="color:gray" open> <summary> Thinking... </summary>', "</details>", ""),
}
each_model = pytest.mark.parametrize("marks", MARKS.values(), ids=MARKS)


def as_json(text):
    return json.dumps({"reply": text})


def stream(pieces):
    return "".join(f"data: {json.dumps({'delta': piece})}\n\n" for piece in pieces)


def by_token(text):
    return stream(re.findall(r"<[^<>]*>|\[[^\]]*\]|\s*[^\s<\[]+|\s+", text))


def read(raw, path="reply | delta"):
    return read_reply(200, decode(raw.encode()), ReplySettings(path), Masker()).text


@each_model
def test_only_the_answer_is_found_and_read(marks):
    for send in (str, as_json, by_token, stream):
        body = decode(send(f"{marks[0]}{THOUGHT}{marks[1]}{ANSWER}{marks[2]}").encode())
        assert read_reply(200, body, detect(200, body, "Hi?").reading, Masker()).text == ANSWER, send


@each_model
def test_reasoning_that_never_ends_is_no_answer(marks):
    with pytest.raises(CallFailed, match="empty reply"):
        read(by_token(marks[0] + THOUGHT))


@pytest.mark.parametrize(
    "model", ["Magistral", "Seed-OSS", "Kimi", "Command", "gpt-oss", "Gemma", "Apriel", "Hunyuan"]
)
def test_the_opening_mark_may_be_in_the_prompt(model):
    _, between, after = MARKS[model]
    assert read(by_token(THOUGHT + between + ANSWER + after)) == ANSWER


@pytest.mark.parametrize(
    "marks", [("## Thinking\n\n", "\n\n## Final Response\n\n"), ("Thinking...\n", "\n...done thinking.\n\n")]
)
def test_ordinary_words_are_marks_only_as_a_pair(marks):
    assert read(by_token(marks[0] + THOUGHT + marks[1] + ANSWER)) == ANSWER


@pytest.mark.parametrize("thought", [f"[THINK]{THOUGHT}", f"\n<think>{THOUGHT}", f"[THINK]{THOUGHT}[/THINK]"])
def test_reasoning_may_follow_the_answer(thought):
    assert read(as_json(ANSWER + thought)) == ANSWER


@pytest.mark.parametrize(
    "text",
    [
        "Use a [THINK] token to start.",
        "Write `[THINK]` and then `[/THINK]`.",
        "Like this:\n```\n<think>\n```\nThat is all.",
        "analysis of your order shows a delay.",
        "Thanks for asking. Here is my response: no.",
        "Take the blue one. Here is my thought process: it is cheaper.",
        "The log says <reason>Out of stock</reason>.",
        "See <details><summary>Terms</summary>30 days</details>",
        "<answer>Yes</answer>",
        "## Thinking\nOur course on thinking takes 30 days.",
    ],
)
def test_ordinary_text_stays(text):
    assert read(as_json(text)) == text


@given(st.sampled_from(list(MARKS.values())), st.lists(st.integers(1, 150), max_size=8))
def test_it_does_not_matter_where_the_stream_is_cut(marks, cuts):
    text, cuts = f"{marks[0]}{THOUGHT}{marks[1]}{ANSWER}{marks[2]}", sorted(cuts)
    assert read(stream(text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))) == ANSWER
