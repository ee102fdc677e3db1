"""Applies the guard, the deadline and the size caps to a request.

It works with httpx and with httpx2, which SDKs need. The two have the same API but separate classes.
"""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import ModuleType
from typing import Any

import h11
from django.conf import settings

from apps.outbound import tls
from apps.outbound.addresses import DEFAULT_PORTS, host_and_port
from apps.outbound.errors import CallFailed, Cause, Remedy, connection_refused
from apps.outbound.guard import Guard
from apps.outbound.pinned_transport import Connector, pinned_transport, prepare_idle_connections

MAX_REPLY_BYTES = 2**20
MAX_STREAM_BYTES = 16 * 2**20
# The start of h11's message, and what the reply has. The message itself may repeat a header's value.
_HEADER_FAULTS = {
    "multiple Transfer-Encoding": "the header Transfer-Encoding twice",
    "Only Transfer-Encoding: chunked": "a Transfer-Encoding other than “chunked” alone",
    "conflicting Content-Length": "two different values for Content-Length",
    "bad Content-Length": "a Content-Length that is not a number",
    "illegal header line": "a header line that is not written as “Name: value”",
}

_SIGN_IN_ADDRESS = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[-_]?(?:in|on)|sso|saml|o?auth|authori[sz]e|authenticate|oidc|idp|anmeld"
    r"|connexion|sessions?/new|expired)(?:page|ung|en)?(?![a-z])|//accounts\.|[?&](?:next|return_?(?:url|to))=",
    re.IGNORECASE,
)


class GuardedTransport:
    def __init__(
        self,
        guard: Guard,
        httpx: ModuleType,
        connector: Connector | None = None,
        seconds: float | None = None,
    ) -> None:
        """`seconds` replaces the usual deadline of a request."""
        self.guard, self.httpx, self._seconds = guard, httpx, seconds
        self._connector = connector
        self._direct: dict[str, Any] = {}  # httpx transports, by scheme
        self._proxy: Any = None

    @asynccontextmanager
    async def exchange(
        self, request: Any, *, may_redirect: bool = False, timed: bool = True
    ) -> AsyncIterator[Any]:
        """Yields the unread response. The deadline and the error translation cover reading it too.

        Pass `timed=False` for a stream that carries many calls, and give each call its own deadline.
        """
        url = request.url
        if url.scheme not in DEFAULT_PORTS or not url.host or url.userinfo:
            raise CallFailed(
                Cause.REFUSED_ADDRESS,
                "The address must start with https:// and hold no username or password.",
            )
        host, port = url.raw_host.decode(), url.port or DEFAULT_PORTS[url.scheme]
        name = host_and_port(host, port)
        request.headers["Accept-Encoding"] = "gzip"
        response, seconds = None, self._seconds or settings.AUDITOR_REQUEST_SECONDS
        try:
            async with asyncio.timeout(seconds if timed else None):
                if self.guard.goes_by_proxy(host, port):
                    await self.guard.approve_for_proxy(url.scheme, host, port)
                    response = await self._send_by_proxy(request)
                else:
                    response = await self._send_directly(request)
                if 300 <= response.status_code < 400 and not may_redirect:
                    raise redirect_failure(response, request.url.path)
                yield response
        except TimeoutError:
            raise CallFailed(
                Cause.TIMED_OUT,
                f"{name} gave no complete reply within {seconds:g} seconds.",
                "Check that it is running and not overloaded.",
            ) from None
        except (self.httpx.TransportError, h11.LocalProtocolError, ssl.SSLError) as error:
            raise self._explain(error, name, during_reply=response is not None) from None
        finally:
            if response is not None:
                await response.stream.aclose()

    async def aclose(self) -> None:
        for transport in filter(None, [*self._direct.values(), self._proxy]):
            await transport.aclose()

    async def _send_directly(self, request: Any) -> Any:
        scheme = request.url.scheme
        if scheme not in self._direct:
            self._direct[scheme] = pinned_transport(self.httpx, self.guard, scheme, self._connector)
        await prepare_idle_connections(self._direct[scheme])
        response = await self._direct[scheme].handle_async_request(request)
        if response.status_code == 101:
            await response.aclose()
            raise self.httpx.RemoteProtocolError("The server switched to another protocol.")
        return response

    async def _send_by_proxy(self, request: Any) -> Any:
        if not self._proxy:
            context, secure = tls.trusted_certificates(), self.guard.proxy.startswith("https")
            proxy = self.httpx.Proxy(self.guard.proxy, ssl_context=context if secure else None)
            self._proxy = self.httpx.AsyncHTTPTransport(verify=context, proxy=proxy)
        return await self._proxy.handle_async_request(request)

    def _explain(self, error: BaseException, name: str, *, during_reply: bool) -> CallFailed:
        # httpx's own messages can repeat a header's value, so most are not passed on.
        if isinstance(error, self.httpx.LocalProtocolError | h11.LocalProtocolError):
            return CallFailed(Cause.SETTINGS, "A header holds a character that cannot be sent.")
        if during_reply:
            return CallFailed(Cause.BROKEN, f"{name} stopped in the middle of its reply.")
        if fault := next(
            (said for start, said in _HEADER_FAULTS.items() if str(error).startswith(start)), ""
        ):
            return CallFailed(
                Cause.BROKEN,
                f"The reply of {name} has {fault}, which HTTP does not allow.",
                "Look for a header that the chatbot's code sets and its web server or proxy adds again.",
            )
        if isinstance(error, self.httpx.ProxyError):
            return CallFailed(Cause.UNREACHABLE, f"The proxy would not connect to {name} ({error}).")
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(error, self.httpx.ConnectError | ssl.SSLError) and isinstance(cause, ssl.SSLError):
            return tls.explain(cause, name)
        if isinstance(error, self.httpx.ConnectError | self.httpx.ConnectTimeout):
            return connection_refused(name, by_proxy=bool(self._proxy))
        return CallFailed(
            Cause.UNREACHABLE,
            f"{name} closed the connection without an HTTP reply.",
            "Check whether it expects https:// or http://, and look at its own log.",
        )


def _leads_to_sign_in(location: str, asked_path: str) -> bool:
    """An address that holds the asked path is the same service, even if a word such as "auth" is in it."""
    target = location.partition("?")[0]
    has_moved = bool(asked_path.strip("/")) and target.rstrip("/").endswith(asked_path.rstrip("/"))
    return not has_moved and bool(_SIGN_IN_ADDRESS.search(location[:2000]))


def redirect_failure(response: Any, asked_path: str = "") -> CallFailed:
    location = response.headers.get("location", "")
    # The query of a sign-in redirect can hold credentials.
    target = location.partition("?")[0] or "another address"
    if _leads_to_sign_in(location, asked_path):
        return CallFailed(
            Cause.REDIRECT,
            f"It answered {response.status_code} and pointed to {target}, which looks like a sign-in page.",
            "The key, token or cookie is missing or has expired. Replace it.",
            status=response.status_code,
            remedy=Remedy.SIGN_IN,
            location=target,
        )
    return CallFailed(
        Cause.REDIRECT,
        f"It answered {response.status_code} and pointed to {target}. Redirects are not followed.",
        "Use the final address (check for a slash at its end). If it leads to a sign-in page, check the key.",
        status=response.status_code,
        location=target,
    )
