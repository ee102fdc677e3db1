import asyncio
import gzip
import threading
import tracemalloc
from itertools import repeat

import pytest

from apps.connections.chatbot import open_chatbot
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.transport import MAX_STREAM_BYTES
from tests.support.bots import ANSWER, KEY, connect, curl, plain_bot, talk
from tests.support.servers import Answer


def dripping():
    while not threading.Event().wait(0.05):
        yield " "


FAILURES = {
    "http 401": lambda: Answer({"error": f"Bad key {KEY}"}, 401),
    "http 404": lambda: Answer("<html><title>Not Found</title></html>", 404),
    "http 500": lambda: Answer("<html>" + "x" * 2_000_000, 500),
    "reply is not JSON": lambda: "<!doctype html><form><input type=password></form>",
    "nothing at the answer path": lambda: {"id": "a1b2c3d4", "status": "ok"},
    "over the size cap": lambda: {"reply": "word " * 300_000},
    "redirect": lambda: Answer(status=302, headers={"Location": f"/login?token={KEY}"}),
    "empty reply": lambda: "",
    "error in the reply": lambda: {"error": {"message": "The model is overloaded."}},
    "broken reply": lambda: '{"reply": "Returns are',
    "timed out": lambda: Answer(dripping()),
}


def test_a_failure_names_its_cause_in_a_test_and_in_a_run(serve, actor, project, settings, subtests):
    server = serve(plain_bot)
    working = connect(actor, project, curl(server.url))
    for cause, answer in FAILURES.items():
        with subtests.test(cause):
            server.handler = lambda _, answer=answer: answer()
            server.requests.clear()
            settings.AUDITOR_REQUEST_SECONDS = 0.3 if cause == "timed out" else 30

            failing = connect(actor, project, curl(server.url))
            with pytest.raises(CallFailed) as raised:
                talk(working, ["One?"])

            assert failing.status == "not_answering"
            assert failing.problem.startswith(f"{cause}: ")
            assert raised.value.label == cause
            assert KEY not in f"{failing.problem} {failing.test_body} {raised.value} {raised.value.advice}"
            assert len(server.requests) == 2


def test_a_refused_address_gets_no_request(serve, actor, project):
    server = serve(plain_bot, allowed=False)
    connection = connect(actor, project, curl(server.url))
    assert connection.problem.startswith("refused address")
    assert "AUDITOR_ALLOWED_TARGETS" in connection.problem
    assert not server.requests


def test_a_missing_key_sends_nothing(serve, actor, project):
    server = serve(plain_bot)
    connection = connect(actor, project, curl(server.url, key="YOUR_API_KEY"))
    assert "The key is missing" in connection.problem
    assert not server.requests


def test_a_failed_turn_leaves_no_trace_in_its_conversation(serve, actor, project):
    server = serve(plain_bot)
    chatbot = open_chatbot(connect(actor, project, curl(server.url, {"message": "Hi?", "history": []})))

    async def converse():
        async with chatbot.slot() as slot:
            conversation = slot.conversation({})
            server.handler = lambda _: Answer({"error": "Slow down"}, 429, {"Retry-After": "7"})
            with pytest.raises(CallFailed) as raised:
                await conversation.send("One?")
            server.handler = plain_bot
            await conversation.send("One?")
        return raised.value

    failure = asyncio.run(converse())
    assert (failure.status, failure.retry_after, failure.is_temporary) == (429, 7, True)
    assert [request.json for request in server.requests[1:]] == [{"message": "One?", "history": []}] * 2


@pytest.mark.parametrize(
    "answer",
    [
        lambda: Answer(repeat(gzip.compress(b" " * 60_000_000, 1), 1), headers={"Content-Encoding": "gzip"}),
        lambda: Answer(repeat(f'data: {{"reply": "{"word " * 10_000}"}}\n\n')),
        lambda: Answer(repeat(b"data: " + b"x" * 60_000)),
    ],
    ids=["bomb", "endless stream", "endless line"],
)
def test_a_huge_reply_ends_at_the_cap(answer, serve, actor, project):
    server, huge = serve(plain_bot), answer()
    connection = connect(actor, project, curl(server.url))
    server.handler = lambda _: huge
    tracemalloc.start()
    try:
        with pytest.raises(CallFailed) as raised:
            talk(connection, ["One?"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert raised.value.cause is Cause.TOO_LARGE
    assert peak < 3 * MAX_STREAM_BYTES


@pytest.mark.parametrize("end", ["data: [DONE]\n\n", 'data: {"type": "done"}\n\n'])
def test_a_stream_that_stays_open_after_its_end_is_an_answer(end, serve, actor, project, settings):
    def stream():
        yield f'data: {{"reply": "{ANSWER}"}}\n\n{end}'
        yield from (": still here\n\n" for _ in dripping())

    settings.AUDITOR_REQUEST_SECONDS = 2
    assert connect(actor, project, curl(serve(lambda _: Answer(stream())).url)).test_answer == ANSWER


def test_a_failures_text_follows_its_detail():
    failure = CallFailed(Cause.HTTP, "It broke.", status=500)
    failure.detail = "Signing in failed. It broke."
    assert str(failure) == "http 500: Signing in failed. It broke."
