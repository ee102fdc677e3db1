"""Checks a server against the specification. Import it late, as it loads the SDK."""

import asyncio
from collections.abc import Mapping
from typing import Any

from apps.chatbots.inspection import Inspection
from apps.chatbots.mcp.client import McpClient
from apps.chatbots.mcp.contract import rules
from apps.chatbots.mcp.contract.calls import ToolCallChecks
from apps.chatbots.mcp.contract.definitions import check_definitions
from apps.chatbots.mcp.contract.hidden import check_texts
from apps.chatbots.mcp.contract.inspector import Inspector
from apps.chatbots.mcp.contract.listings import check_handshake, check_listings
from apps.chatbots.mcp.contract.resources import check_reading
from apps.chatbots.mcp.listing import offered_by
from apps.projects.formatting import counted

MAX_RECORDED_CALLS = 300


async def inspect(client: McpClient, examples: Mapping[str, Mapping[str, Any]]) -> Inspection:
    inspector = Inspector(client)
    check_handshake(inspector)
    await check_listings(inspector)
    await asyncio.to_thread(check_texts, inspector)
    await asyncio.to_thread(check_definitions, inspector)
    results = await check_reading(inspector) + await ToolCallChecks(inspector, examples).check()
    nothing = "It lists no resource or prompt, and no tool that is ticked gave a result."
    inspector.close(rules.RESULT_SHAPE, results, f"{counted(results, 'result')} checked.", nothing)
    inspector.close(rules.JSON_RPC, inspector.answers, f"{counted(inspector.answers, 'answer')} checked.")
    offered = offered_by(inspector.handshake, inspector.listings, client.masker)
    return Inspection(list(inspector.findings()), offered, client.calls[:MAX_RECORDED_CALLS])
