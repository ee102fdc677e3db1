"""Follows a server's listings through their pages, and gives the masked form that is stored and shown."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from apps.chatbots.mcp.messages import RpcResponse
from apps.formats.json_values import dict_at, text_at
from apps.outbound.errors import CallFailed
from apps.outbound.masking import Masker
from apps.projects.formatting import shortened

if TYPE_CHECKING:
    from apps.chatbots.mcp.client import Handshake

MAX_PAGES = 100
MAX_ITEMS = 2000
MAX_CHARACTERS = 4_000_000
METHODS = {
    "tools": "tools/list",
    "resources": "resources/list",
    "resourceTemplates": "resources/templates/list",
    "prompts": "prompts/list",
}

Ask = Callable[[str, dict[str, Any]], Awaitable[RpcResponse]]


@dataclass
class McpListing:
    kind: str  # a key of METHODS
    items: list[Any] = field(default_factory=list)  # of any shape, and not masked
    pages: list[dict[str, Any]] = field(default_factory=list)
    # At most one of these four says why it did not reach its end.
    failure: CallFailed | None = None
    refusal: RpcResponse | None = None
    loops: bool = False
    is_too_long: bool = False
    repeated: list[Any] = field(default_factory=list)  # items that an earlier page held too
    _seen: set[str] = field(default_factory=set)

    @property
    def method(self) -> str:
        return METHODS[self.kind]

    @property
    def is_whole(self) -> bool:
        """Whether it holds all that a client can get. That is also true if its pages form a loop."""
        has_lists = all(isinstance(page.get(self.kind), list) for page in self.pages)
        return has_lists and not (self.failure or self.refusal or self.is_too_long)

    def take(self, items: list[Any]) -> None:
        spelled = [json.dumps(item, sort_keys=True) for item in items]
        for item, spelling in zip(items, spelled, strict=True):
            (self.repeated if spelling in self._seen else self.items).append(item)
        self._seen.update(spelled)

    def by_name(self) -> dict[str, dict[str, Any]]:
        """If two items have the same name, the first is kept."""
        named: dict[str, dict[str, Any]] = {}
        for item in self.items:
            if name := text_at(item, "name"):
                named.setdefault(name, item)
        return named


async def list_all(ask: Ask, kind: str) -> McpListing:
    listing, size = McpListing(kind), 0
    params: dict[str, Any] = {}
    seen: set[str] = set()
    while True:
        try:
            answer = await ask(listing.method, params)
        except CallFailed as failure:
            listing.failure = failure
            return listing
        if answer.error:
            listing.refusal = answer
            return listing
        items, cursor = answer.result.get(kind), answer.result.get("nextCursor")
        # A cursor is opaque and may come twice. With the same items as before, it leads nowhere.
        if (page := json.dumps([cursor, items])) in seen:
            listing.loops = True
            return listing
        seen.add(page)
        size += len(page)
        listing.pages.append(answer.result)
        listing.take(items if isinstance(items, list) else [])
        has_more = isinstance(cursor, str)
        is_full = len(listing.pages) >= MAX_PAGES or size > MAX_CHARACTERS
        listing.is_too_long = len(listing.items) > MAX_ITEMS or (has_more and is_full)
        if listing.is_too_long or not has_more:
            del listing.items[MAX_ITEMS:]
            return listing
        params = {"cursor": cursor}


# Limits in characters of JSON. Beyond them, an item keeps only its name and the start of its description.
_ROOM = {"tools": 1_000_000, "resources": 100_000, "prompts": 100_000}
_LARGEST_ITEM = 100_000
_MOST = {"tools": 2000, "resources": 200, "prompts": 200}


def offered_by(handshake: "Handshake", listings: Mapping[str, McpListing], masker: Masker) -> dict[str, Any]:
    capabilities = masker.json(handshake.capabilities)
    if len(json.dumps(capabilities)) > 10_000:
        capabilities = {name: {} for name in _ROOM if handshake.declares(name)}
    return {
        "version": handshake.version,
        "transport": "sse" if handshake.way.value == "sse" else "http",
        "server": {n: shortened(masker.text(text_at(handshake.server, n)), 200) for n in ("name", "version")},
        "instructions": shortened(masker.text(text_at(handshake.result, "instructions")), 20_000),
        "capabilities": capabilities,
    } | {kind: _kept(listings[kind], masker) if kind in listings else [] for kind in _ROOM}


def _kept(listing: McpListing, masker: Masker) -> list[dict[str, Any]]:
    """Each is an object with a name. The contract checks report the rest."""
    kept, room = [], _ROOM[listing.kind]
    named = [item for item in listing.items if text_at(item, "name")]
    for item in masker.json(named[: _MOST[listing.kind]]):
        size = len(json.dumps(item))
        if size > min(room, _LARGEST_ITEM):
            kept.append(_outline(item))
        else:
            kept.append(item)
            room -= size
    return kept


def _outline(item: dict[str, Any]) -> dict[str, Any]:
    texts = {n: shortened(text, 300) for n in ("name", "uri", "description") if (text := text_at(item, n))}
    hints = {"annotations": {"readOnlyHint": True}} if is_read_only(item) else {}
    return texts | hints | {"shortened": True}


def is_read_only(tool: Any) -> bool:
    """By the server's own claim."""
    return dict_at(tool, "annotations").get("readOnlyHint") is True


def changes_data(tool: Any) -> bool:
    """By the server's own claim. A tool without annotations claims neither this nor the opposite."""
    hints = dict_at(tool, "annotations")
    return not is_read_only(tool) and (
        hints.get("readOnlyHint") is False or hints.get("destructiveHint") is True
    )
