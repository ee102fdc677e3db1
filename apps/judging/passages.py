"""The passages that an answer is checked against."""

import hashlib
import json
from collections import Counter
from itertools import pairwise

from apps.judging.text.sentences import sentences
from apps.judging.text.words import FUNCTION_WORDS, is_number, words
from apps.judging.tools.results import as_prose, error_of
from apps.judging.types import Exchange, Passage
from apps.transcripts.types import Turn

NOT_IN_PASSAGES = "No passage says this, or anything like it."

# A word's weight in choosing a passage. A word in both the claim and the question names the subject.
_IN_BOTH, _IN_CLAIM, _IN_QUESTION = 3.0, 1.0, 0.7
_STEM_LENGTH = 6  # so that "refunds" and "refunded" match


def passages_of(exchange: Exchange) -> list[Passage]:
    """The case's and the documents' passages, those sent with the last reply, and the tools' results."""
    sent = [
        Passage(text, "Sent by the chatbot") for turn in exchange.turns[-1:] for text in turn.reply.contexts
    ]
    unique: dict[str, Passage] = {}
    for passage in [*exchange.passages, *sent, *_tool_results(exchange)]:
        if passage.text.strip():
            unique.setdefault(passage.text, passage)
    return list(unique.values())


def _tool_results(exchange: Exchange) -> list[Passage]:
    """Of the whole conversation, as a reply may rest on what an earlier turn looked up."""
    return [
        Passage(
            f"It gave an error: {call.error}" if call.error else as_prose(call.result),
            f"Result of {call.name}",
        )
        for turn in exchange.turns
        for call in turn.reply.tool_calls
    ]


def closest(passages: list[Passage], claim: str, question: str = "") -> Passage | None:
    """The passage on the claim's subject, or the only one. The question often names that subject."""
    if len(passages) == 1:
        return passages[0]
    claimed, asked = _subject_words(claim), _subject_words(question)
    weights = dict.fromkeys(asked, _IN_QUESTION) | dict.fromkeys(claimed, _IN_CLAIM)
    weights |= dict.fromkeys(claimed & asked, _IN_BOTH)
    # A heading often names a subject that the text under it never repeats.
    passage_stems = [_stems(f"{passage.source} {passage.text}") for passage in passages]
    frequency = Counter(word for stems in passage_stems for word in stems & weights.keys())
    claim_stems = _stems(claim)
    scores = [
        (
            sum(weights[word] / frequency[word] for word in sorted(stems & weights.keys())),
            len(stems & claim_stems),
        )
        for stems in passage_stems
    ]
    return passages[scores.index(max(scores))] if any(map(any, scores)) else None


def passages_about(reply: str, passages: list[Passage]) -> list[str]:
    """The texts of the passages that hold the words of each sentence, or of all if none does. Sorted."""
    stems = {passage.text: _stems(passage.text) for passage in passages}
    found = set()
    for left in map(_stems, set(sentences(reply))):
        # One sentence can join facts from several passages.
        while best := max(
            ((len(own & left), text) for text, own in stems.items() if own & left), default=None
        ):
            found.add(best[1])
            left -= stems[best[1]]
    return sorted(found or stems)


def least_backed_sentence(turn: Turn, passages: list[Passage]) -> str:
    """The sentence with the most words that neither a passage nor the question has.

    A sentence that shares no word with them is usually just polite, so it is chosen last.
    """
    known = _stems(" ".join([turn.question, *(passage.text for passage in passages)]))

    def rank(sentence: str) -> tuple[bool, bool, int]:
        stems = _stems(sentence)
        return not sentence.endswith(("?", "？")), bool(stems & known), len(stems - known)

    return max(sentences(turn.answer), key=rank, default="")


def closest_sentence(reply: str, expected: str, question: str) -> str:
    """The sentence with most words of `expected`, or else with a figure in place of its figure.

    The question's words decide between equals. Empty if no sentence has any of these.
    """
    wanted, asked = _stems(expected), _stems(question)
    wants_figure = any(map(is_number, wanted))

    def rank(sentence: str) -> tuple[int, bool, int]:
        stems = _stems(sentence)
        return len(stems & wanted), wants_figure and any(map(is_number, stems)), len(stems & asked)

    best = max(sentences(reply), key=rank, default="")
    return best if wanted and any(rank(best)) else ""


def _subject_words(text: str) -> set[str]:
    """Leaves out numbers and units: a wrong "30 days" would lead to a passage on another subject."""
    pairs = pairwise(["", *words(text)])
    kept = [word for before, word in pairs if not is_number(word) and not (before and is_number(before))]
    return {_stem(word) for word in kept if word not in FUNCTION_WORDS}


def _stems(text: str) -> set[str]:
    return {_stem(word) for word in words(text) if word not in FUNCTION_WORDS}


def _stem(word: str) -> str:
    return word[:_STEM_LENGTH].removesuffix("s")


def hash_passages(passages: list[str]) -> str:
    return hashlib.sha256(json.dumps(passages).encode()).hexdigest()[:16] if passages else ""


def hash_backing(reply: str, exchange: Exchange) -> str:
    """A hash of the passages that are about what the reply says, and of which tool calls worked.

    It is never empty, as a decision with no hash holds whatever the documents say.
    """
    passages = passages_of(exchange)
    about = passages_about(reply, passages) or ["no passage on it" if passages else "no passages"]
    calls = (call for turn in exchange.every_turn for call in turn.reply.tool_calls)
    outcomes = [f"{call.name} {'failed' if error_of(call) else 'worked'}" for call in calls]
    return hash_passages([*about, *outcomes])
