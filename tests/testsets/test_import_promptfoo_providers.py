"""The curl command in a provider's note is read by the paste reader that it is meant for."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.formats.curl import read_paste
from apps.testsets.importers import read_tests

URL = "https://bot.example/chat"
BODY = {"message": "{{prompt}}"}


def notes(*providers):
    config = {"providers": providers, "tests": [{"vars": {"query": "Hi", "plan": "pro"}}]}
    return [note.text for note in read_tests(json.dumps(config), "config.json").notes]


def pasted(provider):
    [note] = notes(provider)
    return read_paste(note.partition("filled in: ")[2])


@pytest.mark.parametrize(
    "provider",
    [
        {"id": "https", "config": {"url": URL, "method": "post", "body": BODY}},
        {"id": URL, "config": {"body": json.dumps(BODY)}},
        {URL: {"config": {"body": {"message": "{{ query }}"}}}},
    ],
)
def test_each_spelling_gives_the_same_request(provider):
    paste = pasted(provider)
    assert (paste.url, paste.body) == (URL, {"message": "{{question}}"})


def test_variables_and_plain_values_carry_over():
    body = {**BODY, "plan": "{{plan}}", "session": "{{sessionId}}", "max_tokens": 50, "tone": "it's warm"}
    paste = pasted({"id": f"{URL}?v=2", "config": {"queryParams": {"shop": "a&b"}, "body": body}})
    assert paste.url == f"{URL}?v=2&shop=a%26b"
    ours = {"message": "{{question}}", "plan": "{{vars.plan}}", "session": "{{conversation_id}}"}
    assert paste.body == body | ours


def test_no_key_is_repeated():
    headers = {"Authorization": "Bearer hush", "X-Team": "Token hush", "X-Api-Key": "{{env.A}}hush"}
    body = {**BODY, "user": {"password": "hush", "ref": "hush1234567890"}, "via": "sk-hush"}
    body |= {"hub": "hf_hushWithNoDigitInIt", "back": "/done?token=hush-hush"}
    url = "https://kim:hush@bot.example/hush1234567890?key=hush"
    found = notes({"id": url, "config": {"headers": headers, "queryParams": {"token": "hush"}, "body": body}})
    assert "Bearer $AUTHORIZATION" in found[0] and "hush" not in found[0]


@pytest.mark.parametrize(
    "provider",
    [
        "openai:gpt-5-mini",
        {"id": "file://bot.py"},
        {"id": URL, "config": {"body": BODY, "transformRequest": "prompt.trim()"}},
        {"id": URL, "config": {"body": BODY, "method": "GET"}},
        {"id": URL, "config": {"body": "message={{prompt}}"}},
        {"id": URL, "config": {"body": {"message": "Answer this: {{prompt}}"}}},
        {"id": URL, "config": {"body": {"message": "{{prompt | trim}}"}}},
    ],
)
def test_what_a_curl_command_cannot_say_is_named_and_not_guessed(provider):
    [note] = notes(provider)
    assert "was not imported" in note and "curl" not in note


NAMES = st.sampled_from(["id", "label", "config", "url", "body", "headers", "queryParams", "https", URL])
VALUES = st.recursive(
    st.none() | st.integers() | st.text() | NAMES | st.just(BODY),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
)


@given(VALUES, st.dictionaries(NAMES, VALUES, max_size=4))
def test_any_provider_gets_a_note(provider, config):
    assert notes(provider, {"id": URL, "config": {"body": BODY, **config}})
