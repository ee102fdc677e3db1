"""Reading validation errors, API documents and notes, and removing keys."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.connections.fill_in.field_errors import field_errors_in
from apps.connections.fill_in.openapi import operations_in, read_document
from apps.connections.fill_in.samples import bodies_in
from apps.connections.redaction import scrub
from tests.support.random_json import random_json

ERRORS = {
    "pydantic": {
        "detail": [{"type": "missing", "loc": ["body", "ask"], "msg": "Field required", "input": {}}]
    },
    "rest framework": {"ask": ["This field is required."]},
    "marshmallow": {"errors": {"json": {"ask": ["Missing data for required field."]}}},
    "zod": {"error": {"issues": [{"code": "invalid_type", "path": ["ask"], "message": "Required"}]}},
    "zod, flattened": {"formErrors": [], "fieldErrors": {"ask": ["Required"]}},
    "zod, formatted": {"_errors": [], "ask": {"_errors": ["Required"]}},
    "ajv": [{"instancePath": "", "params": {"missingProperty": "ask"}, "message": "must have it"}],
    "fastify": {"statusCode": 400, "message": "body must have required property 'ask'"},
    "express-validator": {"errors": [{"msg": "Invalid value", "path": "ask", "location": "body"}]},
    "nest": {"message": ["ask should not be empty"], "error": "Bad Request"},
    "joi": {"error": '"ask" is required'},
    "laravel": {"message": "The ask field is required.", "errors": {"ask": ["The ask field is required."]}},
    "spring": {"path": "/chat", "message": "Failed", "errors": [{"field": "ask", "defaultMessage": "blank"}]},
    "serde": "Failed to deserialize the JSON body: missing field `ask` at line 1",
    "gin": {"error": "Field validation for 'Ask' failed on the 'required' tag"},
    "by hand": {"error": "No ask provided"},
    "by hand, quoted": {"error": "Missing 'ask' in request body"},
}


@pytest.mark.parametrize("name", ERRORS)
def test_the_field_that_an_error_names(name):
    assert {(c.place, c.path, c.unwanted) for c in field_errors_in(ERRORS[name])} == {
        ("body", ("ask",), False)
    }


def test_an_error_may_name_a_type_choices_or_a_field_too_many():
    issues = [
        {"path": ["a"], "expected": "array", "message": "Invalid input: expected array, received string"},
        {"path": ["b"], "options": ["x", "y"], "message": "Invalid enum value"},
        {"path": [], "keys": ["c"], "message": "Unrecognized key"},
    ]
    a, b, c = field_errors_in({"issues": issues})
    assert (a.kind, b.choices, c.path, c.unwanted) == ("array", ("x", "y"), ("c",), True)
    assert field_errors_in({"error": "Something went wrong"}) == []


SWAGGER = """
swagger: "2.0"
basePath: /v2
securityDefinitions: {key: {type: apiKey, in: header, name: X-Token}}
security: [{key: []}]
paths:
  /embeddings: {post: {}}
  /forget: {post: {summary: Delete the chat}}
  /threads/{thread_id}/messages:
    post:
      summary: Post a message
      parameters:
        - {name: thread_id, in: path, required: true, type: string}
        - {name: version, in: query, required: true, type: string, default: "7"}
        - {name: body, in: body, schema: {$ref: "#/definitions/Ask"}}
definitions:
  Base: {required: [count], properties: {count: {type: integer, minimum: 3}}}
  Ask:
    allOf:
      - $ref: "#/definitions/Base"
      - properties: {input: {properties: {text: {type: string}}}, parent: {$ref: "#/definitions/Ask"}}
"""


def test_swagger_2_in_yaml():
    best, *others = operations_in(read_document(SWAGGER))
    assert (best.path, best.query) == ("/v2/threads/{{conversation_id}}/messages", "version=7")
    assert best.headers == [("X-Token", "{{key}}")]
    assert best.body == {"count": 3, "input": {"text": "{{question}}"}}
    assert best.score > 0 >= max(other.score for other in others)


@pytest.mark.parametrize(
    "text",
    ['Our API:\n```json\n{"paths": {"/chat": {},}}\n```', "```yaml\nopenapi: 3\npaths: {/chat: {}}\n```"],
)
def test_a_document_in_a_code_fence(text):
    assert read_document(text)["paths"] == {"/chat": {}}


KEYWORDS = """$ref allOf anyOf properties required items type enum example schema content application/json
requestBody parameters in name body query security responses 200 message history array #/paths loc msg path"""
NAMES = KEYWORDS.split()


def test_any_shape_of_document_or_error_is_read_without_a_crash():
    for seed in range(100):
        value = random_json(Random(seed), [None, True, False, 0, -7, 2**70, *NAMES], NAMES, fields=5)
        body = {"content": {"application/json": {"schema": value}}}
        paths = {"/a": {"post": value}, "/b": {"post": {"requestBody": body, "parameters": [value]}}}
        assert len(operations_in({"paths": paths, "servers": value, "security": value})) == 2
        assert all(complaint.path for complaint in field_errors_in(value))


def test_a_request_is_told_from_a_reply_in_prose():
    text = 'A 5" screen. Gives {"reply": "Hi", "text": "x"} for {"query": "a } b"} and {broken'
    assert bodies_in(text) == [{"query": "a } b"}]


@pytest.mark.parametrize(
    "text",
    [
        *("Authorization: Bearer SECRET", '{"apiKey": "SECRET"}', "/chat?key=SECRET&a=1", "-u me:SECRET"),
        *(
            "export SHOP_TOKEN='SECRET'",
            "https://me:SECRET@host/",
            "My API key is SECRET.",
            "Cookie: a=SECRET",
        ),
        *("Note: password: SECRET", '{\\"secret\\": \\"SECRET\\"}', "**X-API-Key**: `SECRET`"),
    ],
)
def test_a_value_beside_a_credentials_name_is_removed(text):
    assert "opensesame" not in scrub(text.replace("SECRET", "opensesame"))


@given(st.binary(min_size=16, max_size=32).filter(lambda raw: len(set(raw)) > 10), st.uuids())
def test_random_text_is_removed_wherever_it_stands(raw, uuid):
    assert scrub(f"Use {raw.hex()} or {uuid} here") == "Use •••• or •••• here"


def test_what_a_model_needs_stays():
    text = (
        "POST /api/v1/chat/completions with Authorization: Bearer YOUR_API_KEY or X-API-Key: {{key}} "
        '{"model": "meta-llama/Meta-Llama-3.1-8B-Instruct", "max_tokens": 1000, "a": "ChatCompletion", '
        '"bot_id": "3f2b8c1e-7a54-4d09-9b6e-2c8f1a7d5e40"}'
    )
    assert scrub(text) == text


@pytest.mark.parametrize(("name", "stays"), [("bot_id", True), ("session_id", False), ("accessKeyId", False)])
def test_an_id_stays_unless_it_opens_something(name, stays):
    assert ("Zq8Lm2Vx7Rt4" in scrub(f'{{"{name}": "Zq8Lm2Vx7Rt4Nb9Kc3Wd"}}')) is stays
