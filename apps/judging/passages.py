"""The passages that an answer is held against."""

from apps.judging.text.words import FUNCTION_WORDS, words
from apps.judging.types import Exchange, Passage


def passages_of(exchange: Exchange) -> list[Passage]:
    """The case's and the documents' passages, then those that the chatbot sent with its last reply."""
    sent = [Passage(text, "Sent by the chatbot") for turn in exchange.turns[-1:] for text in turn.contexts]
    unique: dict[str, Passage] = {}
    for passage in [*exchange.passages, *sent]:
        if passage.text.strip():
            unique.setdefault(passage.text, passage)
    return list(unique.values())


def closest(passages: list[Passage], claim: str) -> Passage | None:
    """The passage that shares most words with the claim, or the only one."""
    if len(passages) == 1:
        return passages[0]
    wanted = set(words(claim)) - FUNCTION_WORDS
    shared = [len(wanted.intersection(words(passage.text))) for passage in passages]
    return passages[shared.index(max(shared))] if any(shared) else None
