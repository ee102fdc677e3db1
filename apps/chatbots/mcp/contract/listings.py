"""The handshake, the capabilities and the listings."""

import asyncio
from secrets import token_hex

from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND

from apps.chatbots.mcp.contract import rules
from apps.chatbots.mcp.contract.inspector import Inspector, label
from apps.chatbots.mcp.contract.shapes import entry_problem, shape_problem
from apps.chatbots.mcp.listing import MAX_ITEMS, MAX_PAGES, METHODS, McpListing, list_all
from apps.chatbots.mcp.messages import RpcResponse
from apps.outbound.errors import CallFailed
from apps.projects.formatting import counted

_CAPABILITIES = ("tools", "resources", "prompts")
_NO_SUCH_METHOD = (400, 404, 405, 501)  # as HTTP statuses


def check_handshake(inspector: Inspector) -> None:
    handshake = inspector.handshake
    if problem := shape_problem(handshake.method, handshake.version, handshake.result):
        inspector.broken(rules.HANDSHAKE, f"In its answer to {handshake.method}, {problem}.")
    elif handshake.method == "initialize" and handshake.result["protocolVersion"] != handshake.version:
        named = inspector.shown(handshake.result["protocolVersion"])
        inspector.broken(rules.HANDSHAKE, f"Its protocolVersion is {named}, which is not a version of MCP.")
    inspector.close(rules.HANDSHAKE, 1, f"It answered {handshake.method} with version {handshake.version}.")


async def check_listings(inspector: Inspector) -> None:
    declared = list(filter(inspector.handshake.declares, _CAPABILITIES))
    for kind in _CAPABILITIES:
        listing = await list_all(inspector.ask, kind)
        (_check_declared if kind in declared else _check_undeclared)(inspector, listing)
    if "resources" in inspector.listings:
        templates = await list_all(inspector.ask, "resourceTemplates")
        if not _is_absent(templates):  # a server need not have any
            inspector.listings[templates.kind] = templates
    named = ", ".join(declared)
    inspector.close(rules.DECLARED, 1, f"It declares {named or 'nothing'}, and lists nothing else.")
    inspector.close(rules.LISTED, len(declared), f"It lists {named}.", "It declares nothing to list.")

    listings = list(inspector.listings.values())
    for listing in listings:
        await asyncio.to_thread(_check_shape, inspector, listing)
        _check_paging(inspector, listing)
    pages, entries = (sum(len(getattr(one, part)) for one in listings) for part in ("pages", "items"))
    met = f"{counted(entries, 'item')} on {counted(pages, 'page')}."
    inspector.close(rules.LISTING_SHAPE, pages, met, "It lists nothing.", of=tuple(METHODS))

    paged = [one for one in listings if one.pages and isinstance(one.pages[0].get("nextCursor"), str)]
    for listing in paged:
        await _check_bad_cursor(inspector, listing)
    lengths = ", ".join(f"{one.method} has {counted(len(one.pages), 'page')}" for one in paged)
    inspector.close(rules.PAGING, len(paged), f"{lengths}.", "No listing has a second page.")
    inspector.close(rules.BAD_CURSOR, len(paged), "A made-up cursor got it.", "It gives out no cursors.")


def _is_absent(listing: McpListing) -> bool:
    by_status = listing.failure and listing.failure.status in _NO_SUCH_METHOD
    return not listing.pages and bool(listing.refusal or by_status)


def _check_undeclared(inspector: Inspector, listing: McpListing) -> None:
    if listing.items:
        inspector.listings[listing.kind] = listing
        listed = counted(len(listing.items), listing.kind.removesuffix("s"))
        declared = inspector.shown(inspector.handshake.capabilities)
        evidence = f"It lists {listed}, but its capabilities are {declared}."
        inspector.broken(rules.DECLARED, evidence, listing.kind)
    elif listing.failure and not _is_absent(listing):
        inspector.unknown(rules.DECLARED, f"{listing.method}: {listing.failure.detail}", listing.kind)


def _check_declared(inspector: Inspector, listing: McpListing) -> None:
    refusal = listing.refusal
    # With no tools to check, a server must not pass. Without resources or prompts, it may.
    if listing.kind == "tools" or listing.pages or not (refusal and refusal.code == METHOD_NOT_FOUND):
        inspector.listings[listing.kind] = listing
    if listing.pages:
        return
    if listing.failure:
        inspector.unknown(rules.LISTED, f"{listing.method}: {listing.failure.detail}", listing.kind)
    elif refusal:
        evidence = f"It declares {listing.kind}, but {listing.method} got {inspector.error_in(refusal)}."
        (inspector.broken if is_a_fault(refusal) else inspector.unknown)(rules.LISTED, evidence, listing.kind)


def is_a_fault(answer: RpcResponse) -> bool:
    """A server's own error code is no fault: it may mean that the key lacks a right, or that it is busy."""
    return answer.code in (METHOD_NOT_FOUND, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR)


def _check_shape(inspector: Inspector, listing: McpListing) -> None:
    for page in listing.pages:
        bare = page | {listing.kind: []} if isinstance(page.get(listing.kind), list) else page
        if problem := shape_problem(listing.method, inspector.version, bare):
            inspector.broken(rules.LISTING_SHAPE, f"In the result, {problem}.", listing.method)
    for place, item in enumerate(listing.items):
        if problem := entry_problem(listing.kind, inspector.version, item):
            evidence = f"In {listing.method}, {problem}: {inspector.shown(item)}"
            inspector.broken(rules.LISTING_SHAPE, evidence, label(item, place))


def _check_paging(inspector: Inspector, listing: McpListing) -> None:
    if not listing.pages:
        return
    method, cursor = listing.method, inspector.shown(listing.pages[-1].get("nextCursor"))
    if listing.loops:
        evidence = f"The cursor {cursor} leads to a page that came before, so the listing never ends."
        inspector.broken(rules.PAGING, evidence, method)
    elif listing.refusal:
        evidence = f"Its own cursor {cursor} got {inspector.error_in(listing.refusal)}."
        (inspector.broken if is_a_fault(listing.refusal) else inspector.unknown)(
            rules.PAGING, evidence, method
        )
    elif listing.repeated:
        inspector.broken(
            rules.PAGING, f"This is on two pages: {inspector.shown(listing.repeated[0])}", method
        )
    elif listing.failure:
        inspector.unknown(rules.PAGING, f"Page {len(listing.pages) + 1}: {listing.failure.detail}", method)
    elif listing.is_too_long:
        limits = f"{MAX_PAGES} pages, {MAX_ITEMS:,} items or 4 MB"
        inspector.unknown(rules.PAGING, f"It had not ended after {limits}, where reading stops.", method)


async def _check_bad_cursor(inspector: Inspector, listing: McpListing) -> None:
    try:
        answer = await inspector.ask(listing.method, {"cursor": f"not-a-cursor-{token_hex(4)}"})
    except CallFailed as failure:
        inspector.unknown(rules.BAD_CURSOR, failure.detail, listing.method)
    else:
        if answer.code != INVALID_PARAMS:
            got = inspector.error_in(answer) if answer.error else "a page, and no error"
            inspector.broken(rules.BAD_CURSOR, f"A made-up cursor got {got}.", listing.method)
