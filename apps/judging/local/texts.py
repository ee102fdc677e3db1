"""Preparing text for a model that reads a few paragraphs at a time."""

import re
import textwrap
import unicodedata

from apps.judging.text.numbers import is_number
from apps.judging.text.search import fold_unstarred
from apps.judging.text.sentences import sentences
from apps.judging.text.words import FUNCTION_WORDS, words

# In characters. With a question and a statement, this much stays within the model's 512 tokens.
WINDOW = 900
STEM = 6

_COURTESY = re.compile(
    r"(?:(?:yes|yeah?|yep|no|well|oh|ok|okay|sure|certainly|absolutely|of course|hello|hi|hey|there"
    r"|unfortunately|however|also|and|so|please|just)\b ?)*"
    r"(?:|(?:thanks?|(?:i'm |i am |we're )?(?:so |very )?sorry|(?:i|we) apologi[sz]e)(?: you)?"
    r"(?: (?:for|to|about) .*)?|(?:i'm|i am) afraid|(?:that's |that is |what )?(?:an? )?\w+ question"
    r"|(?:i'm |i am |i'd be |we're )?(?:happy|glad|here) to (?:help|assist).*|(?:i )?hope (?:th|it).*"
    r"|i understand (?:your|how).*|have a \w+ day|you're welcome|no problem|if you (?:have|need|want).*"
    r"|(?:let (?:me|us) know|feel free to (?:ask|reach|contact|let)|(?:don't|do not) hesitate).*"
    r"|(?:ask|reach out|get in touch|contact (?:us|(?:our )?(?:customer )?support(?: team)?))"
    r"(?: (?:if|for) .*)?|(?:according to|based on) .*"
    r"|i (?:don't|do not|can't|cannot|couldn't) (?:know|find|have (?:\w+ ){0,2}(?:information|details)).*"
    r"|(?:i'm|i am) not sure.*|(?:that|you) ?(?:'s|'re|is|are) (?:right|correct|true)"
    r"|(?:i|we|you|it|they|he|she) (?:sure |certainly )?(?:is|are|was|do|does|did|can|have|has))"
)
_CLAUSE_END = re.compile(r"[,;:.!]| [-–] |—|\b(?:but|because|though)\b")
_HEADING = re.compile(r"#+ .*|\*\*[^\W\d]+(?: [^\W\d]+)?\*\*")
_PRICE = re.compile(r"([$€£])(\d++(?:[.,]\d++)*+)(?![a-z]| (?:m|b)illion)")
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds"}
_REFERS_BACK = re.compile(r"(?:it|its|they|their|these|those|this|that|he|she)\b", re.IGNORECASE)


def terms(text: str) -> set[str]:
    """The words that carry meaning, without accents or endings."""
    plain = "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
    said = [word.removesuffix("'s") for word in words(plain)]
    telling = [word for word in said if word not in FUNCTION_WORDS] or said
    return {word if is_number(word) else word.removesuffix("s")[:STEM] for word in telling}


def overlap(wanted: set[str], said: set[str]) -> float:
    return len(wanted & said) / len(wanted) if wanted else 0.0


def spelled_out(text: str) -> str:
    """The model takes "€29" and "29 euros" for different sums."""
    return _PRICE.sub(lambda price: f"{price[2]} {_CURRENCIES[price[1]]}", text)


def windows(text: str) -> list[str]:
    """Runs of sentences that fit the model. Each repeats the sentence before it, which it may refer to."""
    if len(text) <= WINDOW:
        return [text.strip()]
    found: list[list[str]] = [[]]
    for sentence in sentences(text):
        for piece in textwrap.wrap(sentence, WINDOW // 2):
            if sum(len(held) + 1 for held in found[-1]) + len(piece) > WINDOW + 1:
                found.append(found[-1][-1:])
            found[-1].append(piece)
    return ["\n".join(pieces) for pieces in found]


def claims(reply: str) -> list[tuple[str, str]]:
    """Each sentence that states something, and the same with the one before if it refers back to that."""
    found: list[tuple[str, str]] = []
    for sentence in dict.fromkeys(sentences(reply)):
        text = fold_unstarred(sentence)
        if text.endswith(("?", ":")) or _HEADING.fullmatch(sentence) or _is_courtesy(text):
            continue
        before = f"{found[-1][0]} " if found and _REFERS_BACK.match(text) else ""
        found.append((sentence, before + sentence))
    return found


def _is_courtesy(text: str) -> bool:
    return not any(map(str.isdigit, text)) and all(
        len(clause) < 120 and _COURTESY.fullmatch(clause.strip()) for clause in _CLAUSE_END.split(text)
    )
