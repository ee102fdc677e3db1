"""The limits on a request, against servers on loopback."""

import asyncio
import gzip
import itertools
import ssl
import sys
import time
from contextlib import closing, suppress
from datetime import datetime
from importlib import import_module

import brotli
import pytest
import trustme

from apps.outbound.client import Cookies, HttpClient, retry_after
from apps.outbound.errors import CallFailed, Cause
from apps.outbound.guard import Guard
from apps.outbound.sdk_clients import sdk_client
from tests.support.installation import wait_for
from tests.support.servers import Answer

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

GZIP = {"Content-Encoding": "gzip"}


async def with_our_client(guard, url, **options):
    async with HttpClient(guard) as client, client.request("GET", url, **options) as response:
        return await response.read()


async def with_the_sdk_client(guard, url, **options):
    async with sdk_client(guard) as client:
        return (await client.get(url, **options)).content


@pytest.fixture(params=[with_our_client, with_the_sdk_client])
def get(request):
    return lambda url, proxy="", **options: asyncio.run(
        request.param(Guard(allow_internal=True, proxy=proxy), url, **options)
    )


def failure(get, *arguments, **options):
    with pytest.raises(CallFailed) as caught:
        get(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    "pack",
    [
        lambda body: Answer(body),
        lambda body: Answer(gzip.compress(body), 200, GZIP),
        lambda body: Answer(brotli.compress(body), 200, {"Content-Encoding": "br"}),
        lambda body: Answer(zstd.compress(body), 200, {"Content-Encoding": "zstd"}),
    ],
)
def test_a_reply_may_be_one_megabyte_and_no_more(get, serve, pack):
    assert len(get(serve(lambda _: pack(b"a" * 2**20)).url)) == 2**20
    assert failure(get, serve(lambda _: pack(b"a" * (2**20 + 1))).url).cause is Cause.TOO_LARGE


def test_an_endless_reply_is_cut_off(get, serve):
    assert failure(get, serve(lambda _: itertools.repeat(b"a" * 9999)).url).cause is Cause.TOO_LARGE


def test_damaged_cut_or_threefold_compression_is_refused(get, serve):
    packed = gzip.compress(b"Hello there")
    layered = Answer(gzip.compress(gzip.compress(packed)), 200, {"Content-Encoding": "gzip, gzip, gzip"})
    for answer in (layered, Answer(b"not gzip", 200, GZIP), Answer(packed[:-6], 200, GZIP)):
        assert failure(get, serve(lambda _, answer=answer: answer).url).cause is Cause.BROKEN


def test_the_deadline_covers_a_dripping_reply(get, serve, settings):
    def drip(request):
        while True:
            time.sleep(0.05)
            yield b"a"

    settings.AUDITOR_REQUEST_SECONDS = 0.4
    assert failure(get, serve(drip).url).cause is Cause.TIMED_OUT


def test_a_redirect_is_reported_and_not_followed(get, serve):
    elsewhere = serve(lambda _: "here")
    error = failure(get, serve(lambda _: Answer("", 307, {"Location": f"{elsewhere.url}/x?token=abc"})).url)
    assert error.cause is Cause.REDIRECT and "token" not in error.detail and not elsewhere.requests


def test_a_bad_header_value_is_not_repeated(get, serve):
    error = failure(get, serve(lambda _: "").url, headers={"X-Key": "secret\nvalue"})
    assert error.cause is Cause.SETTINGS and "secret" not in str(error)


def test_a_wrong_content_length_is_a_fault_of_the_settings(get):
    async def read(reader, writer):
        with closing(writer):
            await reader.read()

    def get_from(port):
        return asyncio.to_thread(get, f"http://127.0.0.1:{port}", headers={"Content-Length": "5"})

    assert failure(against, read, get_from).cause is Cause.SETTINGS


def test_only_our_own_proxy_setting_is_used(get, serve, monkeypatch):
    proxy, target = serve(lambda _: "by proxy"), serve(lambda _: "direct")
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert get(target.url) == b"direct"
    assert get(f"{target.url}/a", proxy=proxy.url) == b"by proxy"
    assert [request.path for request in proxy.requests] == [f"{target.url}/a"]


@pytest.mark.parametrize(
    ("issued", "trusted", "said"),
    [
        ({"name": "127.0.0.1"}, True, None),
        ({"name": "127.0.0.1"}, False, "not trusted"),
        ({"name": "other.example"}, True, "another name"),
        ({"name": "127.0.0.1", "not_after": datetime(2020, 1, 1)}, True, "has expired"),
    ],
)
def test_a_certificate_error_says_what_is_wrong(get, serve, settings, tmp_path, issued, trusted, said):
    authority, context, terms = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), dict(issued)
    authority.issue_cert(terms.pop("name"), **terms).configure_cert(context)
    if trusted:
        authority.cert_pem.write_to_path(bundle := tmp_path / "company.pem")
        settings.AUDITOR_CA_BUNDLE = str(bundle)
    url = serve(lambda _: "secure", tls=context).url
    assert said in failure(get, url).detail if said else get(url) == b"secure"


def test_cookies_belong_to_their_jar_and_not_to_the_client(serve):
    server = serve(lambda _: Answer("", 200, {"Set-Cookie": "sid=new"}))

    async def ask_three_times():
        jar = Cookies()
        async with HttpClient(Guard(allow_internal=True)) as client:
            for cookies in (jar, jar, Cookies()):
                async with client.request(
                    "GET", server.url, headers={"Cookie": "sid=old; a=1"}, cookies=cookies
                ):
                    pass

    asyncio.run(ask_three_times())
    assert [r.headers["Cookie"] for r in server.requests] == ["sid=old; a=1", "sid=new; a=1", "sid=old; a=1"]


def test_a_connection_is_reused_only_while_it_is_idle_and_open(serve):
    opened = []

    async def counting(host, port):
        opened.append(port)
        return await asyncio.open_connection(host, port)

    first = serve(
        lambda request: Answer(request.path, 200, {"Connection": "close"} if "last" in request.path else {})
    )
    second = serve(lambda request: request.path)

    async def use():
        async with HttpClient(Guard(allow_internal=True), counting) as client:

            async def get(server, path):
                async with client.request("GET", server.url + path) as response:
                    assert await response.read() == path.encode()

            for server, path in ((first, "/a"), (second, "/b"), (first, "/last"), (first, "/c")):
                await get(server, path)
            assert opened == [first.port, second.port, first.port]
            await asyncio.gather(get(second, "/d"), get(second, "/e"))
            assert opened[3:] == [second.port]

    asyncio.run(use())


def test_a_request_on_an_open_connection_is_sent_before_other_tasks_run(serve):
    """What they do would count as the chatbot's latency."""
    server = serve(lambda _: "Hello")

    async def use():
        async with HttpClient(Guard(allow_internal=True)) as client:

            async def get():
                async with client.request("GET", server.url) as response:
                    return await response.read()

            await get()
            second = asyncio.create_task(get())
            await asyncio.sleep(0)
            wait_for(lambda: len(server.requests) == 2, 10)  # this blocks the event loop
            assert await second == b"Hello"

    asyncio.run(use())


def test_retry_after_is_seconds_or_a_date():
    values = ["7", "0.5", "Wed, 21 Oct 2015 07:28:00 GMT", "soon", "", "-1", "nan"]
    assert [retry_after({"retry-after": value}) for value in values] == [7, 0.5, 0, None, None, None, None]
    assert retry_after({"retry-after": values[2], "date": "Wed, 21 Oct 2015 07:27:35 GMT"}) == 25


def test_what_a_server_sends_as_it_closes_an_idle_connection_is_not_the_next_reply():
    async def use():
        is_idle, has_closed = asyncio.Event(), asyncio.Event()

        async def answer(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            await is_idle.wait()
            if not has_closed.is_set():
                writer.write(b"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            await writer.wait_closed()
            has_closed.set()

        server = await asyncio.start_server(answer, "127.0.0.1", 0)
        async with server, HttpClient(Guard(allow_internal=True)) as client:
            for _ in range(2):
                async with client.request(
                    "GET", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
                ) as got:
                    assert (got.status, await got.read()) == (200, b"")
                is_idle.set()
                await has_closed.wait()

    asyncio.run(use())


def twice(raw, *, hangs_up=False, **options):
    """The bodies of two requests to a server that answers with these bytes, and how often it was dialled."""
    dialled = []

    async def answer(reader, writer):
        dialled.append(writer)
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(raw)
                if hangs_up:
                    break

    async def use():
        server = await asyncio.start_server(answer, "127.0.0.1", 0)
        url, bodies = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", []
        async with server, HttpClient(Guard(allow_internal=True)) as client:
            for _ in range(2):
                async with client.request("GET", url, **options) as response:
                    bodies.append(await response.read())
        return bodies

    return asyncio.run(use()), len(dialled)


HELLO = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nHi"


@pytest.mark.parametrize(
    ("raw", "hangs_up", "dialled"),
    [
        (b"HTTP/1.1 103 Early Hints\r\n\r\n" + HELLO, False, 1),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nH\r\n1\r\ni\r\n0\r\n\r\n", False, 1),
        (b"HTTP/1.0 200 OK\r\n\r\nHi", True, 2),
        (HELLO + HELLO.replace(b"Hi", b"No"), False, 2),
    ],
)
def test_a_reply_ends_where_http_says_and_nothing_after_it_is_the_next(raw, hangs_up, dialled):
    assert twice(raw, hangs_up=hangs_up) == ([b"Hi", b"Hi"], dialled)


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", Cause.UNREACHABLE),
        (b"220 Mail server ready\r\n\r\n", Cause.UNREACHABLE),
        (b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n\x81", Cause.UNREACHABLE),
        (HELLO[:-1], Cause.BROKEN),
    ],
)
def test_what_is_no_whole_http_reply_is_a_failure(raw, cause):
    assert failure(twice, raw, hangs_up=True, headers={"Upgrade": "websocket"}).cause is cause


def against(answer, get_from):
    """Runs `get_from(port)` against a server that handles each connection with `answer`."""

    async def use():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            return await get_from(server.sockets[0].getsockname()[1])

    return asyncio.run(use())


@pytest.mark.parametrize("make_client", [HttpClient, sdk_client])
def test_the_name_is_looked_up_by_the_guard_alone_and_kept_in_the_request(make_client, serve):
    server, dialled = serve(lambda _: "here"), []

    async def connector(host, port):
        dialled.append(host)
        return await asyncio.open_connection(host, port)

    async def resolve(host, port):
        return ["127.0.0.1"]

    async def use():
        url = f"http://localhost:{server.port}"
        client = make_client(Guard(allow_internal=True, resolve=resolve), connector)
        async with client, (client.request if make_client is HttpClient else client.stream)("GET", url):
            pass

    asyncio.run(use())
    assert (dialled, server.requests[0].headers["Host"]) == (["127.0.0.1"], f"localhost:{server.port}")


def test_the_sdk_client_takes_nothing_after_a_reply_as_the_next():
    async def answer(reader, writer):
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(HELLO + HELLO.replace(b"Hi", b"No"))

    async def get_twice(port):
        async with sdk_client(Guard(allow_internal=True)) as client:
            return [(await client.get(f"http://127.0.0.1:{port}")).content for _ in range(2)]

    assert against(answer, get_twice) == [b"Hi", b"Hi"]


def test_a_refusal_of_a_long_body_is_read_before_the_body_is_sent(settings):
    settings.AUDITOR_REQUEST_SECONDS = 5
    has_read = asyncio.Event()

    async def refuse(reader, writer):
        with closing(writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
            await has_read.wait()

    async def post(port):
        async with HttpClient(Guard(allow_internal=True)) as client:
            try:
                async with client.request("POST", f"http://127.0.0.1:{port}", content=bytes(2**25)) as got:
                    return got.status
            finally:
                has_read.set()

    assert against(refuse, post) == 413


@pytest.mark.parametrize("get_with", [with_our_client, with_the_sdk_client])
def test_a_server_that_hangs_up_in_the_handshake_may_be_tried_again(get_with):
    async def hang_up(reader, writer):
        with closing(writer):
            await reader.read(1)

    guard = Guard(allow_internal=True)
    error = failure(against, hang_up, lambda port: get_with(guard, f"https://127.0.0.1:{port}"))
    assert error.cause is Cause.UNREACHABLE and "did not accept" in error.detail
