"""Grades in another process while chatbots are being timed. This is the engine's side of it.

Work on the event loop would count as a chatbot's latency, and so would work in a thread, which holds
Python's global lock. Judges that call a model or a service stay here, with their keys and limits: the
other process asks this one to make each call. See `grading_server.py` for the messages.
"""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE
from contextlib import suppress
from itertools import count
from typing import Any

from apps.background.children import encode, python_command, python_environment, receive
from apps.judging.checks import needs_documents
from apps.judging.grading import Judge
from apps.judging.types import Grading
from apps.outbound.errors import CallFailed
from apps.runs.engine.grader import Grader, GradingRequest
from apps.runs.engine.grading_server import MessageType, describe_judge, serve

_START = f"from {serve.__module__} import serve; serve()"
LOW_PRIORITY = 4  # when all cores are busy, timing goes first; a much lower priority would stop grading


class ProcessEnded(Exception):
    pass


class GradingProcess:
    def __init__(self, grader: Grader) -> None:
        self._grader = grader
        self._client: _Client | None = None
        self._starting = asyncio.Lock()
        self.asking_is_over = asyncio.Event()
        self.asking_is_over.set()

    async def start(self) -> "_Client":
        """Does not wait for the process to be ready. If it has ended, starts a new one."""
        async with self._starting:
            if self._client is None or self._client.has_ended:
                await self.stop()
                process = await asyncio.create_subprocess_exec(
                    *python_command(_START), env=python_environment(), stdin=PIPE, stdout=PIPE
                )
                self._client = _Client(process)
                await self._client.send_documents(self._grader)
            return self._client

    async def stop(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.stop()

    async def grade(self, request: GradingRequest, judge: Judge, comparer: Judge | None = None) -> Grading:
        try:
            return await self._grade(request, judge, comparer)
        except ProcessEnded:  # it may have been killed from outside
            return await self._grade(request, judge, comparer)

    async def _grade(self, request: GradingRequest, judge: Judge, comparer: Judge | None) -> Grading:
        if self.asking_is_over.is_set() and not needs_documents(request.checks):
            # Only its index makes the process worth using now.
            return await self._grader.grade(request, judge, comparer)
        client = self._client if self.asking_is_over.is_set() else await self.start()
        if client and not client.is_ready.is_set():
            await _first_of(client.is_ready, self.asking_is_over)
        if client and client.is_ready.is_set() and not (client.has_ended and self.asking_is_over.is_set()):
            return await client.grade(request, judge, comparer)
        # No chatbot is being timed any more, so a short run need not wait for the process to start.
        await self.stop()
        return await self._grader.grade(request, judge, comparer)


class _Client:
    """Talks to one process."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._input, self._output = process, process.stdin, process.stdout
        if sys.platform != "win32":
            with suppress(OSError):  # it may have ended already
                os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + LOW_PRIORITY)
        self._ids = count(1)
        self._inboxes: dict[int, asyncio.Queue[tuple[MessageType, Any]]] = {}
        self.is_ready = asyncio.Event()  # also set when it ends, so that nobody waits for ever
        self.has_ended = False
        self._reading = asyncio.create_task(self._read())

    async def send_documents(self, grader: Grader) -> None:
        self._send(0, MessageType.DOCUMENTS, grader.passages)
        with suppress(ConnectionError):  # `_read` notices that it has ended
            await self._input.drain()

    async def grade(self, request: GradingRequest, judge: Judge, comparer: Judge | None) -> Grading:
        if self.has_ended:
            raise ProcessEnded
        inbox = self._inboxes[request_id := next(self._ids)] = asyncio.Queue()
        judges = describe_judge(judge), comparer and describe_judge(comparer)
        self._send(request_id, MessageType.GRADE, (request, *judges))
        try:
            while True:
                kind, content = await inbox.get()
                if kind is MessageType.RETURN:
                    grading: Grading = content
                    return grading
                if kind is MessageType.RAISE:
                    raise content
                called = comparer if kind is MessageType.COMPARE else judge
                self._send(request_id, *await _call(called, kind, content))
        except BaseException:
            self._send(request_id, MessageType.CANCEL, None)
            raise
        finally:
            del self._inboxes[request_id]

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._input.close()
        await asyncio.shield(self._reading)

    def _send(self, request_id: int, kind: MessageType, content: Any) -> None:
        if not self._input.is_closing():
            self._input.write(encode((request_id, kind, content)))

    async def _read(self) -> None:
        try:
            with suppress(asyncio.IncompleteReadError):
                while True:
                    request_id, kind, content = await receive(self._output.readexactly)
                    self.is_ready.set()
                    if inbox := self._inboxes.get(request_id):
                        inbox.put_nowait((kind, content))
        finally:
            self.has_ended = True
            self.is_ready.set()
            for inbox in self._inboxes.values():
                inbox.put_nowait((MessageType.RAISE, ProcessEnded()))
        await self._process.wait()


async def _call(judge: Any, kind: MessageType, content: Any) -> tuple[MessageType, Any]:
    """Makes a call that the other process asks for. It runs in the attempt's task, which notes its time."""
    if kind in (MessageType.DECIDE, MessageType.COMPARE):
        return MessageType.RETURN, (await judge.decide(*content), judge.name)
    messages, options = content
    try:
        return MessageType.RETURN, await judge.model.complete(messages, **options)
    except CallFailed as error:
        # Sent as a plain `CallFailed`: a subclass with other arguments cannot be unpickled.
        return MessageType.RAISE, CallFailed(
            error.cause, error.detail, error.advice, status=error.status, retry_after=error.retry_after
        )


async def _first_of(*events: asyncio.Event) -> None:
    waiting = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in waiting:
            task.cancel()
