"""Warnings shown beside the verdict, because a conversation or an answer may not have been whole."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from apps.connections.models import Connection, Memory
from apps.runs.models import Result


@dataclass(frozen=True)
class ConnectionWarning:
    summary: str
    detail: str  # what it means, or what to do
    terminal_detail: str = ""  # takes the place of `detail` in a terminal
    unchecked_id: UUID | None = None  # the connection on whose page the memory can be checked

    def __str__(self) -> str:
        return f"{self.summary} {self.detail}"

    @property
    def in_terminal(self) -> str:
        return f"{self.summary} {self.terminal_detail or self.detail}"

    @property
    def memory_url(self) -> str:
        """Empty if there is nothing to check, or the connection has been deleted."""
        saved = Connection.objects.filter(pk=self.unchecked_id).first() if self.unchecked_id else None
        return f"{saved.get_absolute_url()}#memory" if saved else ""


def memory_warning(result: Result) -> ConnectionWarning | None:
    """Shared conversations can change any answer. The other results matter only to follow-ups."""
    connection = result.connection
    if connection.memory == Memory.SHARED:
        return ConnectionWarning(
            f"Conversations are shared on {connection}: in its memory check, it repeated a word from another "
            "conversation.",
            "One case may have changed the answer to another.",
        )
    if not connection.has_follow_ups:
        return None
    if connection.memory == Memory.FORGETS:
        return ConnectionWarning(
            f"{connection} forgets: in its memory check, it did not repeat a word from the message before.",
            "Its follow-up questions may have been answered without the earlier turns.",
        )
    if connection.memory != Memory.NOT_CHECKED:
        return None
    summary = (
        f"The memory of {connection} was not checked, so follow-up questions may not have stayed in "
        "their conversation."
    )
    if result.run.suite:  # its connections are not kept, so they have no page
        return ConnectionWarning(summary, "Add “check_memory: true” to the suite file.")
    return ConnectionWarning(
        summary,
        "Use “Check its memory” on the connection's page.",
        "Use --check-memory with `audit`, or “Check its memory” on the connection's page.",
        connection.source_id,
    )


def end_warning(result: Result) -> ConnectionWarning | None:
    if (seconds := result.connection.quiet_end_seconds) is None:
        return None
    fix = "If it can pause for longer, raise the connection's quiet time"
    return ConnectionWarning(
        f"{result.connection} showed no end marker in its test, so a pause of {round(seconds, 1):g} s could "
        "end an answer. Text after such a pause was not graded.",
        f"{fix}.",
        f"{fix} (--quiet-seconds).",
    )


def connection_warnings(results: Iterable[Result]) -> list[ConnectionWarning]:
    warnings = (warning for result in results for warning in (memory_warning(result), end_warning(result)))
    return list(dict.fromkeys(filter(None, warnings)))
