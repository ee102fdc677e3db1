"""Find the passages of a project's documents that are relevant to a text, ranked by BM25."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain, count, zip_longest

from apps.formats.normal_forms import normalize
from apps.judging.text.sentences import sentences
from apps.judging.text.words import FUNCTION_WORDS
from apps.judging.types import Passage

# BM25's usual constants: how soon a repeated word stops counting, and how much a passage's length matters.
SATURATION = 1.2
LENGTH_WEIGHT = 0.75
# In a few short documents "when" is as rare as "refund". It still counts a little: German's "hat" is a hat.
FUNCTION_WORD_WEIGHT = 0.1

PASSAGES_PER_REPLY = 12
PASSAGES_FOR_THE_QUESTION = 3  # of those, how many are kept for the question alone
SMALL_DOCUMENTS = 12_000  # characters in all; up to this size, a reply gets every passage
MOST_SENTENCES = 200  # of a reply, that are each searched for

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out the vowel signs of Indic scripts
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_MARKS}])+)")


def terms(text: str) -> list[str]:
    found: list[str] = []
    for unspaced, word in _WORD.findall(normalize("NFKC", text).casefold()):
        if unspaced:  # nothing shows where its words end, so each character and each pair stands for one
            found += [*unspaced, *(unspaced[at : at + 2] for at in range(len(unspaced) - 1))]
        else:
            found.append(_stem(word))
    return found


def _stem(word: str) -> str:
    """Enough for "refunds" and "refunded" to find "refund"."""
    for ending in ("ing", "ies", "ed", "es", "s", "e", "y"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)
    return word


_FUNCTION_TERMS = set(map(_stem, FUNCTION_WORDS))


class Index:
    def __init__(self, passages: Iterable[Passage]) -> None:
        import numpy as np  # slow to load, and most commands search nothing

        self._passages = list(passages)
        self._is_small = sum(len(passage.text) for passage in self._passages) <= SMALL_DOCUMENTS
        self._term_ids: dict[str, int] = defaultdict(count().__next__)

        @cache  # most words occur many times
        def ids_of(word: str) -> list[int]:
            return [self._term_ids[term] for term in terms(word)]

        ids, ends = array("q"), [0]
        for passage in self._passages:
            # A heading often names the topic that the text under it never repeats.
            ids.extend(chain.from_iterable(map(ids_of, f"{passage.source} {passage.text}".split())))
            ends.append(len(ids))
        size, lengths = max(len(self), 1), np.diff(ends)
        # One number stands for a term in a passage. Sorted, each term's passages are side by side.
        pairs = np.frombuffer(ids, np.int64)
        pairs *= size
        pairs += np.repeat(np.arange(len(self), dtype=np.int32), lengths)
        pairs, counts = np.unique(pairs, return_counts=True)
        self._starts = np.searchsorted(pairs, np.arange(len(self._term_ids) + 1) * size)
        self._positions = (pairs % size).astype(np.int32)
        damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * lengths / (ends[-1] / size or 1))
        self._weights = (counts / (counts + damping[self._positions])).astype(np.float32)

    def __len__(self) -> int:
        return len(self._passages)

    def search(self, text: str, limit: int) -> list[Passage]:
        """Best first. A passage that shares no word with the text is never returned."""
        return [self._passages[position] for _, position in self._rank(text, limit)]

    def passages_for(self, question: str, reply: str) -> list[Passage]:
        """The passages to check a reply against. The best for the question come first."""
        for_question = self._rank(question, PASSAGES_PER_REPLY)
        for_both = self._rank(f"{question}\n{reply}", PASSAGES_PER_REPLY)
        # Polite phrases match weakly, so in this order they never displace a passage for a fact.
        for_sentences = sorted(
            (self._rank(sentence, 2) for sentence in list(dict.fromkeys(sentences(reply)))[:MOST_SENTENCES]),
            reverse=True,
        )
        ranked = [
            *for_question[:PASSAGES_FOR_THE_QUESTION],
            *(best for found in for_sentences for best in found[:1]),
            *chain.from_iterable(
                zip_longest(for_both, for_question, (next_ for found in for_sentences for next_ in found[1:]))
            ),
        ]
        positions = list(dict.fromkeys(position for _, position in filter(None, ranked)))
        if self._is_small:  # a reply in another language shares no word with the passage that backs it
            positions = list(dict.fromkeys([*positions, *range(len(self))]))
        else:
            # With no passage at all the check would be left out, and an invented reply would pass.
            positions = (positions or list(range(len(self))))[:PASSAGES_PER_REPLY]
        return [self._passages[position] for position in positions]

    def _rank(self, text: str, limit: int) -> list[tuple[float, int]]:
        """The score and position of the best passages. Of two with the same score, the earlier wins."""
        import numpy as np

        scores = np.zeros(len(self), np.float32)
        for term in dict.fromkeys(terms(text)):
            if (term_id := self._term_ids.get(term)) is None:
                continue
            start, end = self._starts[term_id : term_id + 2].tolist()
            rarity = math.log(1 + (len(self) - (end - start) + 0.5) / (end - start + 0.5))
            rarity *= FUNCTION_WORD_WEIGHT if term in _FUNCTION_TERMS else 1
            scores[self._positions[start:end]] += rarity * self._weights[start:end]
        found = np.flatnonzero(scores)
        if len(found) > limit:
            found = found[scores[found] >= np.partition(scores[found], -limit)[-limit]]
        best = found[np.argsort(-scores[found], kind="stable")[:limit]]
        return list(zip(scores[best].tolist(), best.tolist(), strict=True))


def cite(name: str, place: str, text: str) -> Passage:
    return Passage(text, f"{name}, {place}" if place else name)
