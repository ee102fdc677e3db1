"""From what the model reads, and from shared words, to a verdict on one statement."""

from dataclasses import dataclass
from itertools import pairwise

from apps.judging.local.models import Entailment
from apps.judging.text.negation import doubts, negations
from apps.judging.text.numbers import is_number
from apps.judging.text.words import numbers, words
from apps.judging.types import Verdict

# The only tuned figures. After a change, run tests/benchmarks/local_judge.py.
CERTAIN = 0.98
SURE = 0.9
UNLIKELY = 0.03
HALF = 0.5
MOST = 0.7


@dataclass(frozen=True)
class Evidence:
    statement: str
    text: str
    reading: Entailment
    overlap: float  # the share of the statement's words that the text holds

    @property
    def is_contradicted(self) -> bool:
        return self.reading.contradicts >= SURE

    @property
    def is_flipped(self) -> bool:
        """Whether the wording shows why the two might disagree."""
        return (
            bool(numbers(self.statement) - numbers(self.text))
            or bool(negations(self.statement)) != bool(negations(self.text))
            or doubts(self.text) > doubts(self.statement)
        )

    @property
    def has_another_number(self) -> bool:
        """The model takes 64 for 65 now and then, so code compares numbers as well."""
        wanted, said = numbers(self.statement), numbers(self.text)
        if all(map(is_number, words(self.statement))):
            return bool(wanted - said and said - wanted)
        return bool(_units(self.statement, wanted - said) & _units(self.text, said - wanted))


def _units(text: str, among: set[str]) -> set[str]:
    """What these numbers count: the sign before each, or else the word after it."""
    return {
        before if before in ("$", "€", "£", "¥") else after
        for (before, number), (_, after) in pairwise(pairwise(["", *words(text), ""]))
        if number in among
    } - {""}


def weigh_statement(evidence: Evidence, *, is_phrase: bool) -> Verdict:
    """Whether a reply makes a reference's statement or a key point."""
    backs = evidence.reading.backs
    if backs >= SURE or (backs >= HALF and evidence.overlap >= HALF):
        return Verdict.UNDECIDED if evidence.has_another_number else Verdict.PASS
    # The model often sees a contradiction in a bare name that the reply does give.
    if evidence.is_contradicted and (not is_phrase or evidence.is_flipped):
        return Verdict.FAIL
    return Verdict.FAIL if backs < UNLIKELY and evidence.overlap <= HALF else Verdict.UNDECIDED


def weigh_claim(evidence: Evidence) -> Verdict:
    """Whether a passage backs a sentence of the reply."""
    backs = evidence.reading.backs
    if backs >= CERTAIN or (backs >= SURE and evidence.overlap >= MOST):
        return Verdict.UNDECIDED if evidence.has_another_number else Verdict.PASS
    if evidence.is_contradicted or backs < UNLIKELY or (backs < HALF and evidence.overlap < MOST):
        return Verdict.FAIL
    return Verdict.UNDECIDED
