"""Checks on the shape, speed and buttons of a reply, which code decides."""

import json
from typing import NoReturn

from apps.judging.checks.base import CheckKind, Steps
from apps.judging.checks.values import CheckValue, Milliseconds, Range, Schema
from apps.judging.judge import Finding, failed, passed, undecided
from apps.judging.text.search import find_text, opening
from apps.judging.text.words import count_words
from apps.judging.types import Check, CheckGrade, Exchange


class Json(CheckKind):
    name = "json"
    label = "Valid JSON"
    explanation = "The whole answer is JSON, and fits the JSON Schema if you give one."
    value = Schema("A JSON Schema, or nothing.", '{"required": ["status"]}', multiline=True, required=False)

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        answer = exchange.turns[-1].answer.strip()
        try:
            document = json.loads(answer, parse_constant=_refuse_constant)
        except RecursionError:
            return [undecided("The reply is nested too deeply to be read.")]
        except ValueError as error:
            cause = "it is wrapped in a code fence" if answer.startswith("```") else error
            return [failed(f"The reply is not valid JSON: {cause}.", opening(answer))]
        return [_validate(check.value, document) if check.value else passed("The reply is valid JSON.")]

    def is_expected_answer(self, grade: CheckGrade) -> bool:
        return bool(grade.subject)  # `null` is valid JSON, so only a schema shows that it was expected


class Length(CheckKind):
    name = "length"
    label = "Length"
    explanation = "The answer's length, in words or characters, is within these limits."
    value = Range("A range, or “at least” or “at most” a number of words or characters.", "10-50 words")
    quick = True

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        answer, limits = exchange.turns[-1].answer.strip(), check.value
        count = count_words(answer) if limits["unit"] == "words" else len(answer)
        counted = f"The reply has {count:,} {limits['unit'][:-1] if count == 1 else limits['unit']}"
        if limits["min"] is not None and count < limits["min"]:
            return [failed(f"{counted}, fewer than {limits['min']:,}.")]
        if limits["max"] is not None and count > limits["max"]:
            return [failed(f"{counted}, more than {limits['max']:,}.")]
        return [passed(f"{counted}.")]


class Latency(CheckKind):
    name = "latency"
    label = "Answers within"
    explanation = "The whole answer arrives within this time."
    value = Milliseconds("The longest wait, in milliseconds (ms) or seconds (s).", "2000 ms")
    reads_text = False
    quick = True

    def lacks(self, exchange: Exchange) -> str:
        return "A pasted answer was not timed." if exchange.turns[-1].reply.latency_ms is None else ""

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        took = exchange.turns[-1].reply.latency_ms
        if took > check.value:
            return [failed(f"The reply took {took:,} ms, more than {check.value:,} ms.")]
        return [passed(f"The reply took {took:,} ms.")]


class OffersButton(CheckKind):
    name = "offers_button"
    label = "Offers a button"
    explanation = "The last reply has a button or quick reply whose label contains this text."
    value = CheckValue("The label, or a part of it.", "Track my order")
    reads_text = False

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        labels = exchange.turns[-1].reply.buttons
        if label := next((label for label in labels if find_text(label, check.value)), None):
            return [passed(f"The reply offers the button “{label[:300]}”.")]
        if labels:
            offered = ", ".join(f"“{label}”" for label in labels)[:300]
            return [failed(f"No button says “{check.value}”. The reply offers {offered}.")]
        return [failed("No button was found in the reply.")]


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _validate(schema: dict[str, object], document: object) -> Finding:
    from apps.judging.schemas import BadSchema, first_problem

    try:
        problem = first_problem(schema, document)
    except TimeoutError:
        return undecided(
            "Checking the reply against the schema ran past its time limit. Simplify the schema."
        )
    except BadSchema as error:
        return undecided(f"The schema could not be used: {error}.")
    if problem:
        return failed(f"The reply is JSON, but does not fit the schema: {problem}.")
    return passed("The reply is JSON that fits the schema.")
