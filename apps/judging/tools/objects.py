"""Whether a tool call acted on the thing that an English claim names. `cancel_order` deletes no account.

A word list is not certainty. A claim that is not tied to a call goes to review, and is not failed.
"""

import re
from itertools import pairwise

from apps.formats.replies.vocabulary import word_set, words
from apps.judging.text.words import FUNCTION_WORDS
from apps.judging.tools.actions import is_action, is_hand_over, is_past, only_hands_over, stems
from apps.judging.tools.arguments import leaves
from apps.transcripts.types import ToolCall

# The words of one group can name the same thing.
_SAME_THING = [
    word_set(group)
    for group in (
        "account profile user customer",
        "order purchase",
        "booking reservation appointment book reserve reschedule rebook",
        "subscription membership plan contract upgrade downgrade",
        "delivery shipment shipping parcel package",
        "refund credit money payment amount fee charge fund euro dollar pound",
        "discount coupon voucher promo",
        "email mail",
        "text sms",
        "phone mobile telephone",
    )
]
# One thing has only one word of a group: a debit card is no credit card.
_RIVALS = [word_set(group) for group in ("billing shipping", "credit debit", "savings checking current")]
_VAGUE = word_set(
    "all everything both them those one done set sorted thing request change update cancellation no longer "
    "new full now just also already successfully right away permanently sure good great news perfect okay "
    "ok yes course problem ve ll re s m d up off out back rid want like ahead go going went today "
    "number detail details information link create issue process make start submit api tool"
)
_FREE_TEXT_KEYS = word_set("reason note notes comment")
_ID_WORDS = word_set("id ref reference number")
_LONGEST_READ = 2000  # characters

_AUXILIARY = word_set("is are was were has have had will been be being")
_PHRASE_END = word_set(
    "for to from on in at of with by as so that which until ending under within because but if since into"
)
_CLAUSE_END = re.compile(r"[,;:!?()]|\.(?!\w)| [-–—] ")
_TOKEN = re.compile(r"[^\W_]+")


def is_tied(calls: list[ToolCall], claim: str, request: str) -> bool:
    """Whether the calls' names, arguments or results have each thing that the claim says was acted on."""
    if any(map(only_hands_over, calls)) and is_hand_over(claim):
        return True
    known = {word for call in calls for word in _words_of(call, request)}
    # "It has been cancelled" is about what the user asked for.
    if phrases := _objects(claim) or _objects(request, is_request=True):
        return all(_is_known(phrase, known) for phrase in phrases)
    # Neither names a thing plainly, as in "Unsubscribe me".
    verbs = [word for word in _tokens(claim) if is_past(word)] or _tokens(request)
    if any(stems(verb) & known for verb in verbs):
        return True
    said = [word for word in _tokens(f"{claim} {request}") if _names_a_thing(word)]
    return not said or any(_synonyms(word) & known for word in said)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text[:_LONGEST_READ].lower())


def _names_a_thing(word: str) -> bool:
    return word not in FUNCTION_WORDS and word not in _VAGUE and not word.endswith("ly")


def _objects(text: str, *, is_request: bool = False) -> list[list[str]]:
    """The words of each thing that is acted on: "your card is frozen", or "I froze your card"."""
    of_actions: list[list[str]] = []
    of_states: list[list[str]] = []  # "Your pass is no longer active"
    for clause in map(_tokens, _CLAUSE_END.split(text[:_LONGEST_READ])):
        verb = next((at for at, word in enumerate(clause) if _is_verb(clause, at, is_request)), None)
        auxiliary = next((at for at, word in enumerate(clause[:verb]) if word in _AUXILIARY), verb)
        subject = [] if is_request or auxiliary is None else _phrases(clause[:auxiliary])
        if verb is None:
            of_states += subject
        else:
            of_actions += subject or _phrases(clause[verb + 1 :])
    return of_actions or of_states


def _is_verb(clause: list[str], at: int, is_request: bool) -> bool:
    word, before = clause[at], clause[at - 1] if at else ""
    if before in ("the", "a", "an", "your", "my") or word == "went":
        return False
    return is_past(word) or (is_action(word) and (is_request or before in ("will", "ll", "am", "m")))


def _phrases(tokens: list[str]) -> list[list[str]]:
    """In "the warranty on your order", only the warranty is acted on."""
    phrases: list[list[str]] = [[]]
    for word in tokens:
        if word in _PHRASE_END and (any(phrases) or word not in ("on", "of", "that", "so")):
            break
        if word == "and":
            phrases.append([])
        elif _names_a_thing(word) and not (word.isdigit() and not phrases[-1]):  # a bare figure is an amount
            phrases[-1].append(word)
    return list(filter(None, phrases))


def _is_known(phrase: list[str], known: set[str]) -> bool:
    codes = [word for word in phrase if not word.isalpha()]
    nouns = [word for word in phrase if word.isalpha()]
    has_codes = any(not word.isalpha() for word in known)
    if has_codes and not known.issuperset(codes):
        return False
    said = set().union(*map(_synonyms, nouns))
    if any(said & rivals and known & rivals and not said & known & rivals for rivals in _RIVALS):
        return False
    if nouns[-2:] == ["email", "address"]:
        nouns.pop()
    return bool(_synonyms(nouns[-1]) & known) if nouns else has_codes


def _synonyms(word: str) -> set[str]:
    forms = stems(word)
    return forms.union(*(group for group in _SAME_THING if group & forms))


def _words_of(call: ToolCall, request: str) -> set[str]:
    texts, name = [call.name], words(call.name)
    names_a_thing = sum(map(_names_a_thing, name)) > 1  # beside its verb
    for path, value in [*leaves(call.arguments), *leaves(call.result)]:
        keys = [word for step in path for word in words(step)]
        if _FREE_TEXT_KEYS.isdisjoint(keys):
            # The `account_id` of `cancel_order` only says whose order it is.
            is_owner = names_a_thing and not _ID_WORDS.isdisjoint(keys[-1:])
            texts += [str(value)[:_LONGEST_READ], *([] if is_owner else keys)]
    found = {word for text in texts for word in _tokens(text)} | set(name)
    # After "Cancel order 5512", the argument 5512 is an order.
    if not names_a_thing:
        found |= {word for word, code in pairwise(_tokens(request)) if code in found and not code.isalpha()}
    return found.union(*map(stems, found))
