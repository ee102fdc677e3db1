"""Connects only to the IP addresses that the guard has just checked.

If httpx looked the name up again, it could get an address that nobody checked. The Host header, SNI and
the certificate check still use the name.
"""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Self

# httpx would import these during the first request, and that time would count as the chatbot's latency.
import anyio._backends._asyncio  # noqa: F401
import httpcore  # noqa: F401

from apps.outbound import tls
from apps.outbound.guard import Guard

CONNECT_SECONDS = 10
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading them is slow, and plain HTTP needs none
# Below the 5 seconds after which many servers close an idle connection.
KEEP_ALIVE_SECONDS = 4

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Connector = Callable[[str, int], Awaitable[Streams]]


async def connect_to_first(ips: list[str], port: int, connector: Connector | None = None) -> Streams:
    """Tries each address in turn. Raises `ConnectionError` if none accepts."""
    for ip in ips:
        with suppress(OSError):  # this includes a timeout
            async with asyncio.timeout(CONNECT_SECONDS):
                return await (connector or asyncio.open_connection)(ip, port)
    raise ConnectionError


def pinned_transport(httpx: ModuleType, guard: Guard, scheme: str, connector: Connector | None) -> Any:
    """An httpx transport for one scheme: the guard needs the scheme, and httpx does not tell its backend."""
    context = tls.trusted_certificates() if scheme == "https" else _NO_CERTIFICATES
    limits = httpx.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE_SECONDS)
    transport = httpx.AsyncHTTPTransport(verify=context, limits=limits)
    # httpx has no option for this. Without its private attribute, calls would skip the guard, so fail.
    if not hasattr(transport._pool, "_network_backend"):
        raise RuntimeError("This version of httpx cannot be pinned to an address.")
    transport._pool._network_backend = _Backend(httpx, guard, scheme, connector)
    return transport


async def prepare_idle_connections(transport: Any) -> None:
    """Call it before each request."""
    for connection in transport._pool.connections:
        if not ((http11 := connection._connection) and http11.is_idle()):
            continue
        # If a server sent more than its reply, httpx would read the rest as the reply to the next request.
        if http11._h11_state.trailing_data[0]:
            await connection.aclose()
        # httpcore's locks let all other tasks run, even when they are free. That would count as latency.
        elif not isinstance(http11._state_lock, asyncio.Lock):
            connection._request_lock, http11._state_lock = asyncio.Lock(), asyncio.Lock()


@dataclass(frozen=True)
class _Backend:
    """An httpcore network backend."""

    httpx: ModuleType
    guard: Guard
    scheme: str
    connector: Connector | None

    async def connect_tcp(self, host: str, port: int, **_: object) -> "_NetworkStream":
        ips = await self.guard.approve(self.scheme, host, port)
        try:
            return _NetworkStream(self.httpx, *await connect_to_first(ips, port, self.connector))
        except ConnectionError:
            raise self.httpx.ConnectError("No address accepted a connection.") from None


@dataclass(frozen=True)
class _NetworkStream:
    """An httpcore network stream. It ignores httpx's timeouts, because each request has one deadline.

    httpcore's own stream does not read while it writes, so it loses a refusal of a long body.
    """

    httpx: ModuleType
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    unsent: list[bytes] = field(default_factory=list)

    async def start_tls(self, ssl_context: ssl.SSLContext, server_hostname: str, **_: object) -> Self:
        try:
            await self.writer.start_tls(ssl_context, server_hostname=server_hostname)
        except OSError as error:  # asyncio has closed the socket
            raise self.httpx.ConnectError("The handshake failed.") from error
        return self

    async def read(self, max_bytes: int, **_: object) -> bytes:
        if self.unsent:
            self.writer.write(b"".join(self.unsent))
            self.unsent.clear()
        try:
            return await self.reader.read(max_bytes)
        except OSError as error:
            raise self.httpx.ReadError("The connection broke.") from error

    async def write(self, buffer: bytes, **_: object) -> None:
        """httpcore reads after it has written a request. That sends the headers and the body together."""
        self.unsent.append(buffer)

    async def aclose(self) -> None:
        self.writer.transport.abort()  # a normal close would wait for the server

    def get_extra_info(self, info: str) -> bool | None:
        if info != "is_readable":
            return None
        # httpcore drops an idle connection that is readable. Some servers send a 408 as they close one.
        return bool(vars(self.reader)["_buffer"]) or self.reader.at_eof() or self.writer.is_closing()
