"""Finds an agent's card, and decides where its messages may go."""

import re
from collections.abc import Mapping
from dataclasses import replace
from ipaddress import ip_address
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

from apps.chatbots.a2a.card import CURRENT, GRPC, JSON_RPC, Card, Interface
from apps.chatbots.a2a.wire import Route, Wire, document_in
from apps.chatbots.http.exchange import DecodedResponse, OutgoingRequest, status_failure
from apps.formats.json_values import as_text
from apps.formats.replies.body import WireFormat
from apps.outbound.addresses import origin_of
from apps.outbound.errors import CallFailed, Cause

WELL_KNOWN = "/.well-known/agent-card.json"
OLDER_WELL_KNOWN = "/.well-known/agent.json"
_CARD_FIELDS = {"skills", "capabilities", "supportedInterfaces", "protocolVersion", "defaultInputModes"}
_INNER_NAME = re.compile(r"[^.]+|.+\.(?:localhost|local|internal|svc|lan)")


class NoCard(CallFailed):
    """An agent seems to be at the address, but has no card that can be read."""


def card_addresses(address: str) -> list[str]:
    """Returns the addresses to try, in order. A card under the path comes before one at the origin."""
    parts, origin = urlsplit(address), origin_of(address)
    path, query = parts.path.rstrip("/"), f"?{parts.query}" if parts.query else ""
    if path.endswith(".json"):  # any other card would belong to a different agent
        return [address]
    under, at_origin = ([base + WELL_KNOWN, base + OLDER_WELL_KNOWN] for base in (path, ""))
    paths = dict.fromkeys([*under, parts.path or "/", *at_origin])
    return [origin + path + query for path in paths]


async def find_card(wire: Wire, address: str, headers: Mapping[str, str]) -> Card:
    tried: list[str] = []
    obstacles: list[CallFailed] = []
    is_garbled = False
    for url in card_addresses(address):
        shown = url.partition("?")[0]
        is_a_card_path = shown.endswith(".json")
        try:
            received = await wire.send(OutgoingRequest("GET", url, {**headers, "Accept": "application/json"}))
        except CallFailed as error:
            if is_a_card_path and error.cause is not Cause.REDIRECT:
                raise
            obstacles += [error] * is_a_card_path
            continue
        data = document_in(received)
        if received.status < 300 and (_CARD_FIELDS & data.keys() or (is_a_card_path and "name" in data)):
            return Card(data, shown, received.headers)
        if is_a_card_path and (failure := status_failure(received, wire.masker)).is_temporary:
            raise failure  # going on could find another agent's card in place of this one
        if received.status in (401, 403, 407):
            obstacles.append(status_failure(received, wire.masker))
        is_garbled |= (
            is_a_card_path and received.status == 200 and received.body.format is not WireFormat.HTML
        )
        what = f"status {received.status}" if received.status >= 300 else "a reply that is not a card"
        tried.append(f"{urlsplit(url).path} gave {what}")
    if obstacles:
        raise obstacles[0]
    is_an_agent = is_garbled or await _answers_json_rpc(wire, address, headers)
    raise (NoCard if is_an_agent else CallFailed)(
        Cause.SETTINGS,
        f"No agent card was found at {origin_of(address)}: {'; '.join(tried)}.",
        f"Check the address. Publish the card at {WELL_KNOWN}, or enter its full address.",
    )


async def _answers_json_rpc(wire: Wire, address: str, headers: Mapping[str, str]) -> bool:
    url, _, query = address.partition("?")
    route = Route(Interface(url, JSON_RPC, CURRENT), url, headers, dict(parse_qsl(query)))
    received = None if url.endswith(".json") else await _probe(wire, route)
    return received is not None and received.status == 200 and "jsonrpc" in document_in(received)


async def find_route(wire: Wire, card: Card, address: str, headers: Mapping[str, str]) -> Route:
    """The connection's headers and query are sent only to its own origin."""
    home = origin_of(address)
    spoken = [interface for interface in card.interfaces if interface.is_spoken]
    if not spoken:
        raise _unspoken(card)
    named = next((interface for interface in spoken if origin_of(interface.url) == home), spoken[0])
    there, parts = origin_of(named.url), urlsplit(named.url)
    query = dict(parse_qsl(urlsplit(address).query) + parse_qsl(parts.query))
    if there == home:
        return Route(replace(named, url=home + parts.path), named.url, headers, query)

    host, own_host = parts.hostname or "", urlsplit(home).hostname or ""
    if host == own_host or _is_internal(host):
        # Behind a proxy or in a container, an agent often knows only its inner address.
        routes = [
            Route(
                replace(named, url=home + path),
                named.url,
                headers,
                query,
                f"The card names {there}{parts.path}, which is not where the agent was reached. "
                f"Messages go to {home}{path} instead. Other clients need the right address in the card.",
            )
            for path in _paths_on_own_origin(card, parts.path)
        ]
        for route in routes:
            if await _is_served(wire, route):
                return route
        if is_this_machine(host) and not is_this_machine(own_host):
            return routes[0]  # the card means the agent's own machine, never Auditor's
    return Route(
        replace(named, url=there + parts.path),
        named.url,
        headers,
        query,
        f"The card sends messages to {there}, another origin than {home}. They go there without this "
        f"connection's key and headers. If the agent needs those, connect to {there} itself.",
        is_foreign=True,
    ).without_credentials()


def other_agent_note(address: str, card: Card, route: Route) -> str:
    """A mistyped path leads to the card at the origin, which may be another agent's."""
    path = urlsplit(address).path.rstrip("/")
    if any(f"{urlsplit(url).path}/".startswith(f"{path}/") for url in (card.url, route.interface.url)):
        return ""
    return f"There is no card under {path}, so {card.url} is used. Check that this is the agent you mean."


def _unspoken(card: Card) -> CallFailed:
    if any(interface.binding == GRPC for interface in card.interfaces):
        return CallFailed(
            Cause.SETTINGS,
            "The agent offers gRPC, which Auditor does not use: it would bypass the address guard.",
            "Add a JSONRPC or HTTP+JSON interface to the agent and its card.",
        )
    return CallFailed(
        Cause.SETTINGS,
        "The card names no web address that takes JSONRPC or HTTP+JSON in A2A 1.0 or 0.3.",
        "Correct the card's supportedInterfaces (in 0.3, its url and preferredTransport).",
    )


def _paths_on_own_origin(card: Card, path: str) -> list[str]:
    """A proxy that serves the card under a prefix probably serves the agent under it too."""
    prefix, found, _ = urlsplit(card.url).path.partition("/.well-known/")
    return [prefix + path, path] if found and not f"{path}/".startswith(f"{prefix}/") else [path]


async def _probe(wire: Wire, route: Route) -> DecodedResponse | None:
    """Asks for a task that cannot exist, which changes nothing."""
    try:
        return await wire.send(route.request("get", {"id": str(uuid4())}))
    except CallFailed:
        return None


async def _is_served(wire: Wire, route: Route) -> bool:
    if not (received := await _probe(wire, route)):
        return False
    data = document_in(received)
    if route.interface.binding == JSON_RPC:
        return received.status == 401 or "jsonrpc" in data
    return received.status == 401 or bool(re.search("task.?not.?found", as_text(data), re.IGNORECASE))


def is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def _is_internal(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return bool(_INNER_NAME.fullmatch(host))
