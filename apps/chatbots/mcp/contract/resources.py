"""Whether the listed resources and prompts can be read."""

from contextlib import suppress
from typing import Any

from apps.chatbots.mcp.contract import rules
from apps.chatbots.mcp.contract.inspector import Inspector
from apps.chatbots.mcp.contract.listings import is_a_fault
from apps.chatbots.mcp.contract.shapes import shape_problem
from apps.chatbots.mcp.messages import RpcResponse
from apps.chatbots.mcp.results import wants_input
from apps.formats.json_values import list_at, text_at, value_at
from apps.outbound.errors import CallFailed
from apps.projects.formatting import counted

MAX_READ = 20  # of each kind
_MOST_COMPLETED = 5
_NOT_FOUND = (-32002, 0)  # the code before 2026-07-28, and the one that the Python SDK gave for any exception


async def check_reading(inspector: Inspector) -> int:
    """Returns how many results had their shape checked."""
    results = 0
    for kind, key, check, read in (
        ("resources", "uri", rules.RESOURCES_READ, _read_resource),
        ("prompts", "name", rules.PROMPTS_READ, _read_prompt),
    ):
        listing = inspector.listings.get(kind)
        items = {name: item for item in (listing.items if listing else []) if (name := text_at(item, key))}
        names = _spread(list(items))
        for name in names:
            try:
                results += await read(inspector, name, items[name])
            except CallFailed as failure:
                inspector.unknown(check, failure.detail, name)
        met = f"{len(names)} of {counted(len(items), kind.removesuffix('s'))} tried."
        inspector.close(check, len(names), met, f"It lists no {kind}.", of=(kind,))
    return results


def _spread(names: list[str]) -> list[str]:
    """Evenly from the first to the last."""
    if len(names) <= MAX_READ:
        return names
    return [names[step * (len(names) - 1) // (MAX_READ - 1)] for step in range(MAX_READ)]


async def _read_resource(inspector: Inspector, uri: str, resource: Any) -> bool:
    answer = await inspector.ask("resources/read", {"uri": uri})
    if answer.error and uri.startswith("https://"):
        inspector.skipped(rules.RESOURCES_READ, f"{uri} is left to clients to fetch, which Auditor does not.")
        return False
    return _check_answer(inspector, rules.RESOURCES_READ, "resources/read", uri, answer)


async def _read_prompt(inspector: Inspector, name: str, prompt: Any) -> bool:
    needed = [
        text_at(one, "name") for one in list_at(prompt, "arguments") if value_at(one, "required") is True
    ]
    arguments = dict.fromkeys(needed, "1")  # which passes as text and as a number
    answer = await inspector.ask("prompts/get", {"name": name, "arguments": arguments})
    if answer.error and needed and inspector.handshake.declares("completions"):
        for argument in needed[:_MOST_COMPLETED]:
            with suppress(CallFailed):
                arguments[argument] = await _suggested(inspector, name, argument, arguments) or "1"
        answer = await inspector.ask("prompts/get", {"name": name, "arguments": arguments})
    if answer.error and needed:
        evidence = (
            f"With the made-up arguments {inspector.shown(arguments)} it gave {inspector.error_in(answer)}."
        )
        inspector.unknown(rules.PROMPTS_READ, evidence, name)
        return False
    return _check_answer(inspector, rules.PROMPTS_READ, "prompts/get", name, answer)


async def _suggested(inspector: Inspector, prompt: str, argument: str, others: dict[str, str]) -> str:
    params = {
        "ref": {"type": "ref/prompt", "name": prompt},
        "argument": {"name": argument, "value": ""},
        "context": {"arguments": dict(others)},
    }
    answer = await inspector.ask("completion/complete", params)
    return next(
        (value for value in list_at(answer.result, "completion", "values") if isinstance(value, str)), ""
    )


def _check_answer(
    inspector: Inspector, check: rules.McpCheck, method: str, subject: str, answer: RpcResponse
) -> bool:
    if answer.error:
        note = inspector.broken if is_a_fault(answer) or answer.code in _NOT_FOUND else inspector.unknown
        note(check, f"It is listed, but {method} got {inspector.error_in(answer)}.", subject)
        return False
    if wants_input(answer):
        inspector.unknown(check, "It asks for input from a person or a model first.", subject)
        return False
    if problem := shape_problem(method, inspector.version, answer.result):
        evidence = f"In the result of {method}, {problem}: {inspector.shown(answer.result)}"
        inspector.broken(rules.RESULT_SHAPE, evidence, subject)
    return True
