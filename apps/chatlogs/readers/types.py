"""The inputs and results of reading a log. Their texts are not redacted yet, so they are never stored."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from apps.transcripts.types import ToolCall

MAX_BYTES = 100 * 2**20
MAX_CONVERSATIONS = 100_000
MAX_MESSAGES = 2_000_000
MAX_TURNS = 200  # a longer conversation is split
TOO_LARGE = "The file is larger than 100 MB. Export a shorter period, or split the file."
_ROWS_NAMED = 5


class LogField(StrEnum):
    """What a column, or a key in JSON, can hold."""

    CONVERSATION_ID = "conversation_id"
    MESSAGES = "messages"
    QUESTION = "question"
    ANSWER = "answer"
    ROLE = "role"
    TEXT = "text"
    TIME = "time"
    ORDER = "order"
    FEEDBACK = "feedback"
    COMMENT = "comment"
    TOOL_CALLS = "tool_calls"
    PASSAGES = "passages"
    ERROR = "error"

    @property
    def label(self) -> str:
        return self.value.replace("_", " ").capitalize()


class LogFormat(StrEnum):
    MESSAGES = "messages"
    PAIRS = "pairs"
    ROWS = "rows"
    LANGFUSE = "langfuse"
    LANGSMITH = "langsmith"

    @property
    def label(self) -> str:
        return {
            "messages": "A list of messages for each conversation",
            "pairs": "A question and its answer in each row",
            "rows": "One message in each row",
            "langfuse": "Langfuse export",
            "langsmith": "LangSmith export",
        }[self]


@dataclass(frozen=True)
class LogMapping:
    """A person's corrections to how a log was understood. What is left out is recognised as usual."""

    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # by `LogField`; "" for no column
    user_roles: list[str] = field(default_factory=list)
    chatbot_roles: list[str] = field(default_factory=list)
    negative_feedback: list[str] = field(default_factory=list)  # the values that are negative
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None


class LogRecord(NamedTuple):
    number: int  # of its row or line; in a JSON list, its position
    values: dict[str, Any]


class Feedback(NamedTuple):
    name: str
    value: Any
    comment: str = ""


@dataclass(slots=True)
class LogMessage:
    role: str  # as the log writes it, in lower case
    text: str = ""
    time: str = ""
    tools: tuple[Any, ...] = ()  # `ToolCall`s, or the JSON that tells of calls and their results
    passages: tuple[str, ...] = ()
    feedback: tuple[Feedback, ...] = ()
    error: str = ""


@dataclass(slots=True)
class LogEntry:
    """What one record adds to a conversation."""

    number: int
    conversation: str
    messages: list[LogMessage]
    time: str = ""
    order: float | None = None
    history: tuple[LogMessage, ...] = ()  # earlier messages, which other entries may hold too
    is_whole: bool = False  # it is a conversation by itself


@dataclass
class RawTurn:
    question: str
    time: str = ""
    answer: str = ""
    answer_time: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    passages: list[str] = field(default_factory=list)
    feedback: list[tuple[Feedback, bool | None]] = field(default_factory=list)  # and whether it is negative
    error: str = ""
    person_joined: bool = False  # a member of staff wrote after it

    @property
    def is_answered(self) -> bool:
        return bool(self.answer or self.calls)


@dataclass
class RawConversation:
    id: str
    turns: list[RawTurn]  # only the last can lack a reply
    opening: str = ""  # what the chatbot said before the user's first message
    instructions: str = ""  # the system messages


class LogNotes:
    """What a reader should know about a file. A note that concerns many rows names only the first."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._rows: dict[str, list[int]] = {}

    def add(self, text: str, row: int | None = None) -> None:
        rows = self._rows.setdefault(text, [])
        if row is not None:
            self._counts[text] += 1
            rows += [row] * (len(rows) < _ROWS_NAMED)

    def lines(self) -> list[str]:
        lines = []
        for text, rows in self._rows.items():
            more = self._counts[text] - len(rows)
            place = f"Row{'s' * (len(rows) > 1)} {', '.join(f'{row:,}' for row in rows)}"
            lines.append(f"{place}{f' and {more:,} more' * bool(more)}: {text}" if rows else text)
        return lines
