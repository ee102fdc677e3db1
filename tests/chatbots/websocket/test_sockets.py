"""Opening a socket: sign-in, ids, pings, Socket.IO, and the guard."""

import asyncio
import json
import ssl
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from itertools import count
from urllib.parse import urlsplit

import pytest
import trustme
from django.utils.html import escape

from apps.connections.memory_check import request_memory_check
from apps.outbound.errors import CallFailed
from apps.outbound.guard import Guard
from apps.outbound.websocket import open_websocket
from apps.reports.connection_warnings import end_warning
from apps.testsets.cases import CaseData
from apps.testsets.sets import create_set
from tests.support.bots import ANSWER, KEY, talk
from tests.support.provider import StandIn, judge
from tests.support.runs import finished_run, outcomes, questions, report
from tests.support.scoring import customer
from tests.support.sockets import MESSAGE, QUIET, Close, connect_socket, play, socket_bot, tokens, words

__all__ = ["socket_bot"]

pytestmark = pytest.mark.sqlite_is_enough

OLD = "7c9e6679-7425-40de-944b-e07fc1f90ae7"


@pytest.fixture
def connect(actor, project, settings):
    settings.AUDITOR_REQUEST_SECONDS = 5
    return partial(connect_socket, actor, project)


@pytest.mark.parametrize(
    ("query", "headers", "first"),
    [
        (f"?access_token={KEY}", [], ""),
        ("", [("Authorization", f"Bearer {KEY}")], ""),
        ("", [("Sec-WebSocket-Protocol", f"chat.v1, bearer, {KEY}")], ""),
        ("", [], f'{{\n  "type": "auth",\n  "data": "{KEY}"\n}}'),
        ("", [], f"AUTH {KEY}"),
    ],
)
def test_a_token_is_sent_sealed_and_masked(query, headers, first, socket_bot, connect):
    def reply(message):
        if KEY in str(message):
            return [{"type": "token", "text": "Signed in. Welcome back!"}]
        return [
            *({"type": "token", "text": part} for part in ("Use ", KEY[:7], KEY[7:], " now.")),
            {"type": "done"},
        ]

    bot = socket_bot(
        reply, greets=bool(first), select_subprotocol=lambda _, offered: offered[0] if offered else None
    )
    connection = connect(bot.url + query, MESSAGE, first, headers=headers)
    [reply] = talk(connection, ["Key?"])
    assert (reply.text, reply.held_credential) == ("Use •••• now.", True)
    assert KEY in f"{bot.handshakes[-1].path} {bot.handshakes[-1].headers} {bot.received[-1]}"
    assert KEY[7:] not in str(vars(connection))


def test_an_id_from_the_welcome_is_joined_and_sent(socket_bot, connect):
    numbers = count()

    async def handler(connection):
        await play(connection, [0.05, {"type": "session", "id": (own := f"s-{next(numbers)}")}])
        assert json.loads(await connection.recv()) == {"type": "join", "room": own}
        async for frame in connection:
            await play(connection, tokens("") if json.loads(frame)["sessionId"] == own else [Close(4404)])

    message, first = json.dumps({"sessionId": OLD, "text": "Hi?"}), json.dumps({"type": "join", "room": OLD})
    connection = connect(socket_bot(handler=handler, greets=True).url, message, first)
    assert [reply.text for reply in talk(connection, ["One?", "Two?"], ["Three?"])] == [ANSWER] * 3


def test_an_id_from_the_answer_carries_a_conversation_over_closed_sockets(socket_bot, connect):
    def reply(message):
        if message.get("conversation_id") not in (None, "c-1"):
            return [{"type": "error", "message": "No such conversation"}]
        return [{"conversation_id": "c-1", "answer": ANSWER}, Close()]

    bot = socket_bot(reply)
    talk(connect(bot.url, json.dumps({"conversation_id": OLD, "query": "Hi?"})), ["One?", "Two?"])
    assert bot.received[-2:] == [[{"query": "One?"}], [{"conversation_id": "c-1", "query": "Two?"}]]


def test_a_session_id_that_signs_in_is_kept(socket_bot, connect):
    bot = socket_bot(lambda message: tokens("") if message.get("session_id") == OLD else [Close(4401)])
    connection = connect(bot.url, json.dumps({"session_id": OLD, "text": "Hi?"}))
    assert (connection.test_answer, OLD in str(vars(connection))) == (ANSWER, False)
    assert connect(bot.url, key=KEY).key_problem == "refused"


def test_a_follow_up_is_not_sent_to_a_new_conversation(socket_bot, connect, actor, project, transactional_db):
    connection = connect(socket_bot(lambda _: [ANSWER, Close()]).url, "Do you ship to Norway?")
    testset = questions(actor, project, [CaseData(["One?"]), CaseData(["One?", "Two?"])], "contains:30 days")
    assert outcomes(finished_run(actor, [connection], testset)) == ["passed", "error"]


def test_pings_are_answered_once_the_server_has_shown_that_it_needs_that(socket_bot, connect):
    async def handler(connection):
        async for _ in connection:
            await (await connection.ping())
            await connection.send('{"type": "ping", "id": 7}')
            try:
                assert json.loads(await asyncio.wait_for(connection.recv(), 0.3)) == {"type": "pong", "id": 7}
            except TimeoutError:
                return await connection.close(4000)
            await play(connection, tokens(""))

    connection = connect(socket_bot(handler=handler).url)
    assert (connection.test_answer, connection.options["answer_pings"]) == (ANSWER, True)


def test_a_server_that_takes_only_binary_frames_gets_them(socket_bot, connect):
    connection = connect(socket_bot(lambda m: tokens(m) if isinstance(m, bytes) else [Close(1003)]).url)
    assert (connection.test_answer, connection.options["send_binary"]) == (ANSWER, True)


@pytest.mark.parametrize(("receivers", "concurrency"), [("own", 4), ("all", 1), ("newest", 1)])
def test_sockets_that_share_answers_are_not_used_at_once(receivers, concurrency, socket_bot, connect):
    sockets = []

    async def handler(connection):
        sockets.append(connection)
        async for _ in connection:
            for one in {"own": [connection], "all": sockets[-2:][::-1], "newest": sockets[-1:]}[receivers]:
                await play(one, tokens(""))
        sockets.remove(connection)

    connection = connect(socket_bot(handler=handler).url, concurrency=4)
    assert (connection.test_answer, connection.concurrency) == (ANSWER, concurrency)


@pytest.mark.parametrize(
    ("status", "headers", "failure"),
    [
        (401, {}, "http 401: The chatbot replied with status 401: “No entry for ••••”"),
        (302, {"Location": "/other?token=1"}, "redirect: It answered 302 and pointed to /other."),
        (200, {}, "broken reply: The address gave an ordinary reply"),
    ],
)
def test_a_refused_handshake_is_explained(status, headers, failure, socket_bot, connect):
    asked = []

    def refuse(connection, request):
        asked.append(request.path)
        response = connection.respond(HTTPStatus(status), f"No entry for {KEY}")
        response.headers.update(headers)
        return response

    assert connect(socket_bot(process_request=refuse).url, key=KEY).failure.startswith(failure)
    assert asked == ["/chat"]


def test_the_checked_address_is_used_with_the_names_certificate(socket_bot, settings, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("shop.example").configure_cert(context)
    authority.cert_pem.write_to_path(bundle := tmp_path / "company.pem")
    settings.AUDITOR_CA_BUNDLE = str(bundle)
    bot, looked_up = socket_bot(on_open=["Hello"], ssl=context), []

    async def resolve(host, port):
        looked_up.append(host)
        return ["127.0.0.1"]

    async def first_message(host, **guard):
        socket = await open_websocket(Guard(resolve=resolve, **guard), bot.url.replace("127.0.0.1", host), {})
        try:
            return await socket.receive()
        finally:
            socket.close()

    assert (asyncio.run(first_message("shop.example", allow_internal=True)), looked_up) == (
        "Hello",
        ["shop.example"],
    )
    with pytest.raises(CallFailed, match="issued for another name"):
        asyncio.run(first_message("other.example", allow_internal=True))
    with pytest.raises(CallFailed, match="private or local address"):
        asyncio.run(first_message("shop.example"))
    assert len(bot.handshakes) == 1


def test_the_proxy_is_asked_and_never_bypassed(socket_bot):
    bot, heads = socket_bot(tokens), []

    async def proxy(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 403 No\r\n\r\n")
        writer.close()

    async def attempt():
        async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            await open_websocket(Guard(allow_internal=True, proxy=url), bot.url, {})

    with pytest.raises(CallFailed, match="proxy would not connect"):
        asyncio.run(attempt())
    assert (heads[0].split()[:2], bot.handshakes) == ([b"CONNECT", bot.url.split("/")[2].encode()], [])


def test_a_socket_goes_through_the_proxys_tunnel(socket_bot):
    bot, heads = socket_bot(lambda message: [f"You said {message}"]), []

    async def pipe(reader, writer):
        with closing(writer), suppress(ConnectionError):
            while chunk := await reader.read(4096):
                writer.write(chunk)

    async def proxy(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        from_bot, to_bot = await asyncio.open_connection("127.0.0.1", urlsplit(bot.url).port)
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await asyncio.gather(pipe(reader, to_bot), pipe(from_bot, writer))

    async def ask():
        async with await asyncio.start_server(proxy, "127.0.0.1", 0) as server:
            url = f"http://qa:pass@127.0.0.1:{server.sockets[0].getsockname()[1]}"
            with closing(await open_websocket(Guard(allow_internal=True, proxy=url), bot.url, {})) as socket:
                socket.send("hello")
                return await socket.receive()

    assert asyncio.run(ask()) == "You said hello"
    assert b"Proxy-Authorization" in heads[0] and "Proxy-Authorization" not in bot.handshakes[0].headers


def test_memory_and_a_simulated_user_stay_on_one_socket(
    socket_bot, connect, serve, actor, owner, project, work
):
    def reply(message):
        return tokens(message, f"What is the order number? I heard: {bot.received[-1][0]['text']}")

    connection = connect((bot := socket_bot(reply)).url)
    request_memory_check(actor, connection)
    work()
    connection.refresh_from_db()
    assert connection.memory == "remembers"

    said = ["My boots are too small", "It is 48213"]
    StandIn(serve, customer(*said, judge=judge("pass", quote="order number"))).add_for(owner)
    case = CaseData(["Send boots back"], setup={"criteria": ["Asks for the order number"]})
    run = finished_run(actor, connection, create_set(actor, project, "Talks", [case], kind="conversation"))
    assert (run.verdict, [message["text"] for message in bot.received[-1]]) == ("passed", said)
    assert report(run)["results"][0]["end_warning"] is None


def test_a_run_says_that_only_a_pause_ends_an_answer(socket_bot, connect, actor, project, as_owner, work):
    connection = connect(socket_bot(lambda _: [{"text": ANSWER}]).url)
    run = finished_run(actor, connection, questions(actor, project, 1, "contains:30 days"))
    warning = report(run)["results"][0]["end_warning"]
    assert f"a pause of {QUIET} s could end an answer" in warning
    page = as_owner.get(run.get_absolute_url()).text
    assert escape(warning) in page and "--quiet-seconds" not in page
    assert "(--quiet-seconds)" in end_warning(run.results.get()).in_terminal


def test_socket_io_with_a_namespace_an_auth_payload_pings_and_callbacks(socket_bot, connect):
    import socketio

    server = socketio.AsyncServer(async_mode="asgi", ping_interval=QUIET, ping_timeout=1)

    @server.on("connect", namespace="/shop")
    async def accept(sid, environ, auth):
        if auth != {"token": KEY}:
            raise socketio.exceptions.ConnectionRefusedError("Unknown visitor")
        await server.emit("reply", {"text": "Welcome! Ask me anything."}, sid, namespace="/shop")

    @server.event(namespace="/shop")
    async def ask(sid, data):
        await server.emit("typing", True, sid, namespace="/shop")
        if data["text"] == "Leave?":
            await server.emit("reply", {"text": "Returns are"}, sid, namespace="/shop")
            return await server.disconnect(sid, "/shop")
        for word in words(ANSWER):
            await server.emit("reply", {"text": word}, sid, namespace="/shop")
        await server.emit("done", to=sid, namespace="/shop")
        return {"status": "ok"}

    @server.event
    async def message(sid, text):
        await asyncio.sleep(QUIET * 2)
        return None, f"{ANSWER} You asked: {text}".encode()

    url = socket_bot(socket_io=server, greets=True).url
    copied = f"{url}/socket.io/?EIO=4&transport=websocket&sid=Xy3kP9aQ2mW7rT5vAAAB"
    sample, first = '42/shop,17["ask",{"text":"Hi?"}]', f'2probe\n5\n40/shop,{{"token":"{KEY}"}}'
    connection = connect(copied, sample, first)
    assert (connection.problem, connection.reading["answer"]) == ("", "[@event=reply].text")
    assert KEY not in str(vars(connection))
    assert [reply.text for reply in talk(connection, ["One?", "Two?"])] == [ANSWER, ANSWER]
    with pytest.raises(CallFailed, match="in the middle of the answer"):
        talk(connection, ["Leave?"])
    assert "refused the namespace /shop: “Unknown visitor”" in connect(url, sample).failure

    [reply] = talk(connect(url, '420["message","Hi?"]'), ["Returns?"])
    assert reply.text == f"{ANSWER} You asked: Returns?"
