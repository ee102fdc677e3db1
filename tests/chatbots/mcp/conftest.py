import asyncio

import pytest

from apps.chatbots.mcp.transport import McpTransport
from apps.connections.chatbot import open_chatbot
from tests.support.mcp_servers import connect_mcp


async def _no_wait():
    pass


@pytest.fixture
def connect(serve, actor, project):
    """`connect(server)` serves it and saves a connection with `add` ticked. It is then `connect.http`."""

    def start(server, tools=("add",), path="/mcp", **more):
        start.http = serve(server)
        return connect_mcp(actor, project, start.http.url + path, tools, **more)

    return start


@pytest.fixture
def inspect(connect):
    def run(server, tools=("add",), examples=None, pace=_no_wait, **more):
        conversation = open_chatbot(connect(server, tools, **more)).conversation()
        return asyncio.run(conversation.inspect(pace, examples))

    return run


@pytest.fixture
def in_session(connect):
    """`in_session(server, use)` gives what `await use(session)` returns."""

    def run(server, use=lambda session: session.call("add", {"a": 1, "b": 2}), run_id=None, **more):
        conversation = open_chatbot(connect(server, **more), run_id=run_id).conversation()

        async def go():
            try:
                async with conversation.session() as session:
                    return await use(session)
            finally:
                assert [task for task in asyncio.all_tasks() if McpTransport.__name__ in repr(task)] == []

        return asyncio.run(go())

    return run
