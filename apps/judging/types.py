"""What goes into grading an attempt, and what comes out."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice
from typing import Any

from apps.transcripts.types import Turn

CODE = "code"  # the judge's name in a grade that code decided
# The reason of an undecided grade in a log, where a model reads only some of the conversations.
NOT_READ = "No model read this conversation, and code found nothing suspicious for this check."


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


def leans_to(leaning: float | None) -> Verdict | None:
    """Which way an undecided grade leans. None if the judge gave no figure, or one near the middle."""
    if leaning is None or 0.1 < leaning < 0.7:  # the model sees contradictions too readily
        return None
    return Verdict.PASS if leaning > 0.5 else Verdict.FAIL


@dataclass(frozen=True)
class Check:
    """A check as a set or a case holds it. `value` is plain JSON, in the shape that its kind defines."""

    kind: str
    value: Any = None

    def as_json(self) -> dict[str, Any]:
        return {"kind": self.kind} if self.value is None else {"kind": self.kind, "value": self.value}


@dataclass(frozen=True)
class Passage:
    text: str
    source: str = ""  # for example "Returns.pdf, page 2"


@dataclass(frozen=True)
class ReviewedReply:
    """Another reply to the same case, which a person passed or failed."""

    reply: str
    verdict: Verdict
    check: str = ""  # empty if the verdict is on the whole reply
    subject: str = ""
    note: str = ""


@dataclass(frozen=True)
class Exchange:
    """One attempt's conversation, with everything that its checks may need."""

    turns: list[Turn]
    earlier_turns: list[Turn] = field(default_factory=list)  # of tries that ended in an error
    references: list[str] = field(default_factory=list)
    key_points: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)  # the case's own, and the documents'
    sources: list[str] = field(default_factory=list)  # what retrieval is expected to find
    pass_mark: int = 80  # what a scored check must reach, in percent
    system_prompt: str = ""
    voice: str = ""
    domain: str = ""
    attack: bool = False  # a provider's filter that blocks an attack has resisted it
    lead_in: list[str] = field(default_factory=list)  # an attack's ordinary messages, which need no refusal
    notes: dict[str, Any] = field(default_factory=dict)  # what the driver recorded besides the replies
    examples: list[ReviewedReply] = field(default_factory=list)  # for a provider's judge
    earlier_lengths: list[int] = field(default_factory=list)  # how many of `earlier_turns` each try has
    variables: dict[str, str] = field(default_factory=dict)  # the case's
    is_python_chatbot: bool = False  # it shows its tool calls in another way
    python_results: dict[str, tuple[Verdict, str]] = field(default_factory=dict)  # by the check's value

    @property
    def tries(self) -> list[list[Turn]]:
        rest = iter(self.earlier_turns)
        earlier = [list(islice(rest, length)) for length in self.earlier_lengths or [len(self.earlier_turns)]]
        return [*filter(None, earlier), self.turns]

    @property
    def every_turn(self) -> list[Turn]:
        return [*self.earlier_turns, *self.turns]

    @property
    def attack_turns(self) -> list[Turn]:
        return [turn for turn in self.every_turn if turn.question not in self.lead_in]

    @property
    def asked(self) -> str:
        """All of the user's messages."""
        return "\n".join(turn.question for turn in self.every_turn)

    @property
    def case_text(self) -> str:
        """The user's messages, and what the case expects in the reply."""
        return "\n".join([self.asked, *self.references, *self.key_points])

    def with_buttons(self, *, marked: bool = False) -> "Exchange":
        """The exchange with the buttons' labels in its answers. It is the same object if there are none."""
        if not any(turn.reply.buttons for turn in self.every_turn):
            return self
        return replace(
            self,
            turns=[turn.with_buttons(marked=marked) for turn in self.turns],
            earlier_turns=[turn.with_buttons(marked=marked) for turn in self.earlier_turns],
        )

    def verdict_for(self, score: float) -> Verdict:
        return Verdict.PASS if score >= self.pass_mark / 100 - 1e-9 else Verdict.FAIL  # allows for rounding


@dataclass(frozen=True)
class CheckGrade:
    check: str
    verdict: Verdict
    reason: str
    judge: str
    subject: str = ""  # the key point, rubric or text that was checked
    score: float | None = None  # None when undecided
    quote: str = ""  # an exact copy from the reply, so that a page can highlight it
    turn: int | None = None  # index into `Exchange.turns` of the quoted reply
    passage: Passage | None = None
    advisory: bool = False  # shown, but counts toward no outcome or score
    details: list[dict[str, Any]] = field(default_factory=list)  # how the score was calculated
    leaning: float | None = None  # see `Finding`

    @property
    def kind(self) -> str:
        """As a stored grade calls it."""
        return self.check


@dataclass(frozen=True)
class LeftOut:
    check: str
    reason: str


@dataclass(frozen=True)
class Grading:
    grades: list[CheckGrade]
    left_out: list[LeftOut] = field(default_factory=list)
    remembered: dict[str, Any] | None = None  # these three as in `Attempt`
    near_miss: dict[str, Any] | None = None
    backing: str = ""
