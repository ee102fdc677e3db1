"""Character sets and compression, from the chatbot's bytes to its answer."""

import gzip
import json
import sys
import zlib
from importlib import import_module

import brotli
import pytest

from apps.outbound.errors import CallFailed, Cause
from tests.support.bots import ANSWER, connect, curl, plain_bot, talk
from tests.support.servers import Answer

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

GERMAN = "Die Rückgabe ist gebührenfrei."
BODY = json.dumps({"reply": ANSWER}).encode()


@pytest.fixture
def ask(serve, actor, project):
    """Returns the text that is read from these bytes, which arrive in pieces of three."""
    server = serve(plain_bot)
    connection = connect(actor, project, curl(server.url))

    def read(body, headers, status=200):
        pieces = (body[at : at + 3] for at in range(0, len(body), 3))
        server.handler = lambda _: Answer(pieces, status, headers)
        return talk(connection, ["One?"])[0].text

    return read


def declared(charset):
    return {"Content-Type": f"application/json; charset={charset}"}


@pytest.mark.parametrize("frame", ['{"reply": "%s"}', 'data: {"reply": "%s"}\n\n'])
def test_the_declared_charset_is_used(ask, frame):
    for charset, codec, text in [
        ("iso-8859-1", "latin-1", GERMAN),
        ('"ISO-8859-1"', "cp1252", "It’s 5 € a month."),
        ("windows-1251", "cp1251", "Возврат бесплатный."),
        ("Shift_JIS", "cp932", "返品は無料です。"),
        ("gb2312", "gbk", "退货是免费的。"),
        ("utf-16", "utf-16", GERMAN),
        ("utf8mb4", "utf-8", GERMAN),
        ("zlib", "utf-8", GERMAN),
    ]:
        assert ask((frame % text).encode(codec), declared(charset)) == text


def test_bytes_that_do_not_decode_are_an_error(ask):
    latin = f'{{"reply": "{GERMAN}"}}'.encode("latin-1")
    for body, headers in [
        (latin, {}),
        (latin, declared("utf-8")),
        (b"data: " + latin + b"\n\n", declared("no-such-set")),
        (BODY, declared("utf-16")),
    ]:
        with pytest.raises(CallFailed, match=r"broken reply: The reply is not valid UTF-"):
            ask(body, headers)


def test_an_error_is_quoted_in_its_charset(ask):
    body = '{"error": "Schlüssel ungültig"}'.encode("latin-1")
    for status in (200, 401):
        with pytest.raises(CallFailed, match="Schlüssel ungültig"):
            ask(body, declared("latin1"), status)
    with pytest.raises(CallFailed, match=r"http 401.*Schl.ssel"):
        ask(body, {}, 401)


def test_compressed_replies_are_read_whole(ask):
    for encoding, body in [
        ("gzip", gzip.compress(BODY[:20]) + gzip.compress(BODY[20:])),
        ("gzip", gzip.compress(BODY) + bytes(8)),
        ("X-Gzip", gzip.compress(BODY)),
        ("deflate", zlib.compress(BODY)),
        ("deflate", zlib.compress(BODY, wbits=-15)),
        ("deflate, gzip", gzip.compress(zlib.compress(BODY))),
        ("br", brotli.compress(BODY)),
        ("zstd", zstd.compress(BODY[:20]) + zstd.compress(BODY[20:])),
        ("none", BODY),
        ("UTF-8", BODY),
        ("identity, gzip", gzip.compress(BODY)),
    ]:
        assert ask(body, {"Content-Encoding": encoding}) == ANSWER


def test_a_second_gzip_member_that_is_cut_or_damaged_is_an_error(ask):
    for rest in (gzip.compress(b" and more")[:-5], b"and more"):
        with pytest.raises(CallFailed) as caught:
            ask(gzip.compress(BODY) + rest, {"Content-Encoding": "gzip"})
        assert caught.value.cause is Cause.BROKEN


def test_headers_that_break_http_are_named(ask, subtests):
    for headers, said in [
        ({"transfer-encoding": "chunked"}, "Transfer-Encoding twice"),
        ({"transfer-encoding": "gzip"}, "Transfer-Encoding other than"),
        ({"Content-Length": "1", "content-length": "2"}, "Content-Length"),
        ({"Bad name": "secret"}, "header line"),
    ]:
        with subtests.test(said):
            with pytest.raises(CallFailed, match=f"broken reply: .*{said}") as caught:
                ask(BODY, headers)
            assert "secret" not in caught.value.explanation
