"""One request and its reply."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.conf import settings

from apps.formats.replies.body import Body
from apps.formats.replies.decoder import Decoder, decode
from apps.formats.replies.failures import http_failure
from apps.outbound.client import Cookies, HttpClient, Response, retry_after
from apps.outbound.errors import CallFailed
from apps.outbound.masking import Masker
from apps.outbound.transport import MAX_STREAM_BYTES

# Some servers leave a stream open after its end. After a clear end marker, a short wait lets the connection
# be reused. After a likely end, the wait is longer, because sources or more text may still come.
_AFTER_THE_END_SECONDS = 0.2
_AFTER_A_LIKELY_END_SECONDS = 10

_as_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True)
class OutgoingRequest:
    method: str
    url: str
    headers: Mapping[str, str]
    body: Any = None
    as_form: bool = False
    may_redirect: bool = False


@dataclass(frozen=True)
class DecodedResponse:
    status: int
    headers: Mapping[str, str]
    body: Body
    at_ms: int = 0


def status_failure(received: DecodedResponse, masker: Masker) -> CallFailed:
    """For a response with an error status."""
    failure = http_failure(received.status, received.body, masker)
    failure.retry_after = retry_after(received.headers)
    return failure


def elapsed_ms(started: float) -> int:
    return round((time.monotonic() - started) * 1000)


async def exchange(
    client: HttpClient,
    request: OutgoingRequest,
    cookies: Cookies | None,
    started: float,
    on_response: Callable[[Decoder], None] | None = None,
) -> DecodedResponse:
    """Times are counted from `started`, which is a value of `time.monotonic`.

    `on_response` gets the body's decoder, which still holds what came if the response breaks off.
    """
    headers, content = dict(request.headers), None
    if request.body is not None:
        kind, text = "application/json", _as_json(request.body)
        if request.as_form:
            kind, text = "application/x-www-form-urlencoded", urlencode(request.body, doseq=True)
        content = text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape
        if "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = kind
    async with client.request(
        request.method,
        request.url,
        headers=headers,
        content=content,
        cookies=cookies,
        may_redirect=request.may_redirect,
    ) as response:
        decoder = Decoder(response.headers.get("content-type", ""))
        if on_response:
            on_response(decoder)
        try:
            body, at_ms = await _read(response, decoder, started)
        except CallFailed:
            if response.status < 400:
                raise
            body, at_ms = decode(b""), elapsed_ms(started)  # the status matters more than the page
        return DecodedResponse(response.status, response.headers, body, at_ms)


async def _read(response: Response, decoder: Decoder, started: float) -> tuple[Body, int]:
    clock = asyncio.get_running_loop().time
    likely_end_seconds = min(_AFTER_A_LIKELY_END_SECONDS, settings.AUDITOR_REQUEST_SECONDS / 4)
    ended_ms = None
    try:
        async with asyncio.timeout(None) as timeout:
            async for chunk in response.chunks(MAX_STREAM_BYTES):
                had_ended, now_ms = decoder.ended, elapsed_ms(started)
                decoder.feed(chunk, now_ms)
                if not decoder.may_have_ended:
                    ended_ms = None
                    timeout.reschedule(None)
                elif ended_ms is None or decoder.ended != had_ended:
                    ended_ms = now_ms
                    timeout.reschedule(
                        clock() + (_AFTER_THE_END_SECONDS if decoder.ended else likely_end_seconds)
                    )
    except TimeoutError:
        return decoder.close(), ended_ms or 0
    return decoder.close(), elapsed_ms(started)
