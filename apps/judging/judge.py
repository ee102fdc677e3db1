"""The `Judge` protocol, with its questions (`Criterion`) and its answers (`Finding`)."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from apps.judging.types import Exchange, Passage, Verdict
from apps.outbound.masking import strip_nul

REASON_LENGTH = 600
_MAX_SHORT_LENGTH = 20_000  # characters

T = TypeVar("T")


class UnusableVerdict(Exception):
    """Its message completes "The judge …"."""


class AnswerForm(ABC):
    """The shape of a model's answer to a criterion, if it is not a plain verdict on the last reply."""

    def data(self, exchange: Exchange) -> list[tuple[str, str]]:
        """Labelled texts that the judge needs in addition to the conversation."""
        return []

    @abstractmethod
    def schema(self) -> dict[str, Any]: ...

    @abstractmethod
    def read(self, entry: dict[str, Any], exchange: Exchange) -> "Finding":
        """Raises `UnusableVerdict`."""


class ExtraProperty(ABC):
    """One more property that a model gives beside a plain verdict."""

    name: str
    schema: dict[str, Any]
    instruction: str

    @abstractmethod
    def read(self, value: Any, finding: "Finding", exchange: Exchange) -> "Finding":
        """Adds the value to the finding. Raises `UnusableVerdict`."""

    def complete(self, finding: "Finding", exchange: Exchange) -> "Finding":
        """For every finding, also where the model gave no usable answer."""
        return finding


def one_line(text: object) -> str:
    """Makes a model's text safe to store. JSON escapes can produce characters that a database refuses."""
    return " ".join(strip_nul(text).split())[:REASON_LENGTH] if isinstance(text, str) else ""


@dataclass(frozen=True)
class Criterion:
    """One thing about an exchange that code alone cannot decide."""

    check: str
    subject: str = ""  # the key point or the rubric; references and passages are in the exchange
    instruction: str = ""  # what passes and what fails, for a language model
    quote_on: Verdict | None = None  # the verdict that claims something was said, and so needs a quote
    every_turn: bool = False  # otherwise only the last reply counts
    partly: bool = False  # whether "partly met" is an answer
    form: AnswerForm | None = None  # if set, the instruction must describe the answer's format


@dataclass(frozen=True)
class Finding:
    """A verdict with its evidence. Grading adds the check and the judge's name, to make a `CheckGrade`."""

    verdict: Verdict
    reason: str
    quote: str = ""  # an exact copy from a reply; grading finds the turn
    passage: Passage | None = None
    score: float | None = None  # None means 1 for a pass and 0 for a failure
    subject: str = ""  # a judge need not set it
    details: list[dict[str, Any]] = field(default_factory=list)
    # If undecided: what the model's probabilities favour, from 0 (fail) to 1 (pass). None if there are none.
    leaning: float | None = None
    turn: int | None = None  # for a finding with no quote


def passed(reason: str, quote: str = "") -> Finding:
    return Finding(Verdict.PASS, reason, quote)


def failed(reason: str, quote: str = "") -> Finding:
    return Finding(Verdict.FAIL, reason, quote)


def undecided(reason: str, quote: str = "") -> Finding:
    return Finding(Verdict.UNDECIDED, reason, quote)


async def in_thread_if_long(exchange: Exchange, read: Callable[[], T]) -> T:
    """Uses a thread for long replies, because a blocked event loop would add to other replies' latency."""
    is_short = sum(len(turn.answer) for turn in exchange.every_turn) <= _MAX_SHORT_LENGTH
    return read() if is_short else await asyncio.to_thread(read)


@dataclass
class JudgeStatus:
    """A judge's problems and progress. A run shows them once, not in every grade."""

    problems: dict[str, str] = field(default_factory=dict)  # cause and fix, for each part that is missing
    progress: str = ""  # of the download that it waits for
    on_progress: Callable[[str], None] = lambda text: None

    def report(self, progress: str) -> None:
        self.progress = progress
        self.on_progress(progress)


class ProgressLog:
    """Writes progress such as "Downloading: 5 MB" as lines: at each new step, and every few seconds."""

    SECONDS = 3

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._last, self._written_at = write, "", 0.0

    def __call__(self, progress: str) -> None:
        is_new_step = progress.partition(":")[0] != self._last.partition(":")[0]
        is_due = progress != self._last and time.monotonic() - self._written_at > self.SECONDS
        if progress and (is_new_step or is_due):
            self._last, self._written_at = progress, time.monotonic()
            self._write(progress)


class Judge(Protocol):
    name: str
    decides: frozenset[str]  # kinds of check; the rules judge decides the others

    async def decide(self, exchange: Exchange, criteria: list[Criterion]) -> Sequence[Finding | None]:
        """Returns one finding per criterion, in order. If it cannot tell, the finding is undecided.

        None means that its model is not available, and the rules judge is used instead.
        The last reply holds at least one word, unless the criterion reads every turn.
        """

    async def aclose(self) -> None: ...
