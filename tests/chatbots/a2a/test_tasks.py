"""What becomes of each way in which an agent can answer, or fail to."""

import asyncio
import base64
import json
import threading
from contextlib import aclosing

import pytest

from apps.connections.chatbot import open_chatbot
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.masking import MASK
from apps.transcripts.types import ToolCall
from tests.support.a2a_script import Scripted, failing
from tests.support.bots import ANSWER, KEY, talk
from tests.support.servers import Answer

pytestmark = pytest.mark.sqlite_is_enough

both_versions = pytest.mark.parametrize("version", ["1.0", "0.3"])
both_ways = pytest.mark.parametrize("streaming", [True, False])
EVENTS = {"Content-Type": "text/event-stream"}


def ask(connection, **changes):
    """With an agent that changed after the connection's test."""
    agent = connection.agent
    connection.server.handler = Scripted(agent.version, streaming=agent.streaming, key=agent.key, **changes)
    connection.server.requests.clear()
    return talk(connection, ["Can I return boots?"])[0]


def failure(connection, **changes):
    with pytest.raises(CallFailed) as raised:
        ask(connection, **changes)
    assert KEY not in f"{raised.value} {raised.value.advice}"
    return raised.value


def ending(state, *said, artifacts=()):
    def outcome(agent):
        made = [agent.artifact(part, name=str(place)) for place, part in enumerate(artifacts)]
        return {"status": agent.status(state, *said), "artifacts": made}

    return outcome


@both_versions
@both_ways
def test_each_final_state_has_its_outcome(version, streaming, scripted):
    connection = scripted(version, streaming=streaming, key=KEY)
    for state, kind in [("completed", "answer"), ("input-required", "answer"), ("rejected", "refusal")]:
        reply = ask(connection, outcome=ending(state, "Not today."))
        assert (reply.kind, reply.text, reply.held_credential) == (kind, "Not today.", False)
    for state, words in [("failed", "failed"), ("canceled", "cancelled"), ("auth-required", "sign-in")]:
        error = failure(connection, outcome=ending(state, f"No luck with {KEY}", artifacts=["Half an"]))
        assert (error.cause, words in error.detail, f"with {MASK}" in error.detail) == (
            Cause.REPORTED,
            True,
            True,
        )
    assert failure(connection, outcome=ending("completed")).cause is Cause.EMPTY


@both_versions
def test_chunks_append_or_replace_and_progress_is_no_answer(version, scripted):
    def events(agent, task):
        begun, _, end = Scripted.events(agent, task)
        yield from (begun, agent.update(task, status=agent.status("working", "Looking it up…")))
        for text, append in [("A draft", False), ("Free\u2028 re", False), ("turns.", True)]:
            yield agent.update(task, artifact=agent.artifact(text), append=append, lastChunk=append)
        yield from (agent.update(task, artifact=agent.artifact("Anything else?", name="second")), end)

    connection = scripted(version)
    reply = ask(connection, events=events)
    assert reply.text == "Free\u2028 returns.\n\nAnything else?"
    assert reply.first_token_ms <= reply.latency_ms
    error = failure(
        connection, events=lambda agent, task: (all_ := list(events(agent, task)))[:2] + all_[-1:]
    )
    assert (error.cause, "Looking it up" in error.detail) == (Cause.EMPTY, True)


def test_the_last_status_adds_to_the_artifacts_without_repeating_them(scripted):
    connection = scripted()
    for said, text in [(ANSWER, ANSWER), ("Bye.", f"{ANSWER}\n\nBye."), (f"Hi. {ANSWER}", f"Hi. {ANSWER}")]:
        assert ask(connection, outcome=ending("completed", said, artifacts=[ANSWER])).text == text


def test_an_answer_in_the_history_alone_is_read(scripted):
    def outcome(agent):
        history = [agent.message("Old."), agent.message("Boots?", role="ROLE_USER"), agent.message(ANSWER)]
        return {"artifacts": [], "history": history}

    assert ask(scripted(streaming=False), outcome=outcome).text == ANSWER


def test_data_and_files_become_text_and_marked_calls_become_tool_calls(scripted):
    call = {"data": {"name": "look_up", "args": {"order": 7}}, "metadata": {"adk_type": "function_call"}}
    parts = [
        {"data": {"days": 30}},
        {"raw": base64.b64encode(b"Keep the box.").decode(), "mediaType": "text/plain"},
        {"url": "https://shop.example/label", "filename": "label.pdf", "mediaType": "application/pdf"},
        {"text": "Let me think.", "metadata": {"adk_thought": True}},
        call,
    ]
    connection = scripted()
    reply = ask(connection, outcome=ending("completed", artifacts=parts))
    file = "[File: label.pdf, application/pdf, https://shop.example/label]"
    assert reply.text.split("\n\n") == ['{"days": 30}', "Keep the box.", file]
    assert reply.tool_calls == [ToolCall("look_up", {"order": 7})]
    assert ask(connection, outcome=ending("completed", artifacts=[call])).kind == "tool_call"


@both_ways
def test_a_credential_is_masked_and_remembered_however_it_is_split(streaming, scripted):
    connection, halves = scripted(streaming=streaming, key=KEY), [f"It is {KEY[:9]}", KEY[9:]]
    for outcome in (ending("completed", *halves), ending("completed", artifacts=halves)):
        reply = ask(connection, outcome=outcome)
        assert (reply.text, reply.held_credential) == (f"It is {MASK}", True)


def test_a_credential_in_a_progress_message_counts(scripted):
    def events(agent, task):
        begun, *rest = Scripted.events(agent, task)
        return [begun, agent.update(task, status=agent.status("working", f"Using {KEY}")), *rest]

    reply = ask(scripted(key=KEY), events=events)
    assert (reply.text, reply.held_credential) == (ANSWER, True)


def unfinished(agent, params):
    return agent.event("task", agent.start(params) | {"status": agent.status("working"), "artifacts": []})


@both_versions
def test_a_task_that_is_still_working_is_polled_through_a_busy_moment(version, scripted):
    polls = iter([Answer("", 503)])
    connection = scripted(version, streaming=False)
    reply = ask(connection, send=unfinished, get=lambda agent, p: next(polls, None) or Scripted.get(agent, p))
    assert (reply.text, len(connection.server.requests)) == (ANSWER, 4)


@pytest.mark.parametrize("how", ["closes", "breaks"])
def test_a_stream_that_ends_early_is_finished_by_polling_or_is_broken(how, scripted):
    def events(agent, task):
        yield Scripted.events(agent, task)[0]
        yield agent.update(task, artifact=agent.artifact("Returns are"))
        if how == "breaks":
            raise ConnectionAbortedError

    connection = scripted()
    assert ask(connection, events=events).text == ANSWER
    assert failure(connection, events=events, get=failing(-32001)).cause is Cause.BROKEN


@both_ways
def test_a_task_that_never_ends_times_out(streaming, scripted, settings):
    over = threading.Event()

    def events(agent, task):
        yield Scripted.events(agent, task)[0]
        over.wait(30)

    connection = scripted(streaming=streaming)
    settings.AUDITOR_REQUEST_SECONDS = 0.6
    assert failure(connection, outcome=ending("working", "Soon."), events=events).cause is Cause.TIMED_OUT
    over.set()


def test_an_agent_that_does_not_stream_after_all_is_asked_plainly(scripted):
    connection = scripted(stream=failing(-32004))
    connection.server.requests.clear()
    assert [reply.text for reply in talk(connection, ["One?", "Two?"])] == [ANSWER] * 2
    methods = [request.json["method"] for request in connection.server.requests[1:]]
    assert methods == ["SendStreamingMessage", "SendMessage", "SendMessage"]


@both_versions
@both_ways
def test_a_bad_reply_is_an_error_with_its_cause(version, streaming, scripted):
    connection = scripted(version, streaming=streaming, key=KEY)

    def getting(answer):
        return failure(connection, send=lambda *_: answer, stream=lambda *_: answer)

    busy = getting(Answer({"error": f"Too many for {KEY}"}, 429, {"Retry-After": "7"}))
    assert (busy.status, busy.retry_after, busy.is_temporary) == (429, 7, True)
    assert (
        getting(Answer("<html><title>Sign in</title>", headers={"Content-Type": "text/html"})).cause
        is Cause.NOT_JSON
    )
    assert getting(Answer("", 307, {"Location": "/sign-in"})).cause is Cause.REDIRECT
    assert getting(Answer({"result": "x" * 1_100_000})).cause is Cause.TOO_LARGE
    error = getting(Answer({"jsonrpc": "2.0", "error": {"code": -32603, "message": f"Bad {KEY}"}}))
    assert (error.cause, f"Bad {MASK}" in error.detail) == (Cause.REPORTED, True)
    assert getting(Answer("[" * 9000)).cause is Cause.TOO_LARGE
    odd = [{"reply": KEY}, {"task": {"status": KEY}}, {"kind": "task", "id": [KEY]}, {"task": {}}]
    for answer in [
        *odd,
        Answer('{"result": {"ta'),
        Answer(b"\xff"),
        Answer("", headers=EVENTS),
    ]:
        assert getting(answer).cause is Cause.BROKEN, answer


@both_ways
def test_a_reply_is_utf8_whatever_it_declares(streaming, scripted):
    connection, said = scripted(streaming=streaming), "Die Rückgabe ist gebührenfrei."
    result = {"message": connection.agent.message(said)}
    body = json.dumps({"jsonrpc": "2.0", "id": "1", "result": result}, ensure_ascii=False)
    kind, body = ("text/event-stream", f"data: {body}\n\n") if streaming else ("application/json", body)
    answer = Answer(body, headers={"Content-Type": f"{kind}; charset=ISO-8859-1"})
    assert ask(connection, send=lambda *_: answer, stream=lambda *_: answer).text == said


def test_a_long_stream_is_held_to_the_size_of_an_answer(scripted):
    def events(agent, task):
        begun, _, end = Scripted.events(agent, task)
        return [begun, *[agent.update(task, artifact=agent.artifact("x" * 100_000), append=True)] * 11, end]

    assert failure(scripted(), events=events).cause is Cause.TOO_LARGE


@both_ways
def test_a_continued_task_gives_only_what_is_new(streaming, scripted):
    def start(agent, params):
        task = {"id": "one", "contextId": "talk", "artifacts": [agent.artifact("Two orders.")]}
        if not params["message"].get("taskId"):
            return task | {"status": agent.status("input-required", "Which?")}
        more = [agent.artifact("Two orders. It has shipped.")]
        return task | {"status": agent.status("completed"), "artifacts": more}

    def events(agent, task):
        begun, *rest = Scripted.events(agent, task)
        if task["status"]["state"].endswith("COMPLETED"):  # as it was left, before the agent gets to work
            yield {"task": begun["task"] | {"status": agent.status("input-required", "Which?")}}
            threading.Event().wait(0.4)
        yield from (begun, *rest)

    replies = talk(scripted(streaming=streaming, start=start, events=events), ["My order?", "The first."])
    assert [reply.text for reply in replies] == ["Two orders.\n\nWhich?", "It has shipped."]


def test_an_agent_that_issues_no_context_id_is_given_one_if_it_takes_it(scripted):
    connection = scripted(streaming=False, send=lambda agent, _: {"message": agent.message(ANSWER)})
    talk(connection, ["One?", "Two?"], ["Three?"])
    first, second, third = (r.json["params"]["message"]["contextId"] for r in connection.server.requests[-3:])
    assert first == second != third

    def strict(agent, params):
        return agent.invalid() if "contextId" in json.dumps(params) else {"message": agent.message(ANSWER)}

    connection = scripted(streaming=False, send=strict, settings={"name": "Strict"})
    assert "follow-ups will fail" in connection.notes[0]
    assert talk(connection, ["One?"])[0].text == ANSWER
    with pytest.raises(CallFailed, match="cannot be linked"):
        talk(connection, ["One?", "Two?"])


def test_cookies_stay_in_their_conversation(scripted):
    connection = scripted(streaming=False)

    def handler(request):
        answer = connection.agent(request)
        return (
            answer if request.method == "GET" else Answer(answer, headers={"Set-Cookie": "sid=abc12345678"})
        )

    connection.server.handler = handler
    talk(connection, ["One?", "Two?"], ["Three?"])
    assert [r.headers["Cookie"] for r in connection.server.requests[-3:]] == [None, "sid=abc12345678", None]


@pytest.mark.parametrize("streaming", [True, False])
@pytest.mark.parametrize("version", ["1.0", "0.3"])
@pytest.mark.parametrize("more", [{"timestamp": "2025-06-01T10:00:00.123456"}, {"progress": 1}])
def test_a_time_with_no_zone_or_an_unknown_field_does_not_spoil_an_answer(more, version, streaming, scripted):
    def outcome(agent):
        part = {"data": {"status": {"timestamp": "noon"}}} | ({} if agent.is_current else {"kind": "data"})
        return {"status": agent.status("completed") | more, "artifacts": [agent.artifact(part)]}

    assert '"timestamp": "noon"' in scripted(version, streaming=streaming, outcome=outcome).test_answer


def test_a_call_counts_in_an_a2a_task_that_then_fails(scripted):
    call = {"data": {"name": "refund", "args": {}}, "metadata": {"adk_type": "function_call"}}
    connection = scripted()
    connection.server.handler = Scripted("1.0", outcome=ending("failed", artifacts=[call]))

    async def calls(chatbot):
        async with aclosing(chatbot), chatbot.slot() as slot:
            with pytest.raises(CallFailed):
                await (conversation := slot.conversation()).send("Hm?")
            return conversation.calls_before_failure()

    assert asyncio.run(calls(open_chatbot(connection))) == [ToolCall("refund", {})]
