"""English words for what agents do, to tell whether a tool may be the action that a reply claims.

A word list is not certainty. It raises or clears a doubt, and fails no reply without a model.
"""

import re
from collections.abc import Iterator

from apps.formats.replies.vocabulary import word_set, words
from apps.transcripts.types import ToolCall

MOST_CALLS = 30  # that a claim is compared with

# The words of one kind can name the same action: `block_card` is "I have frozen your card".
_KINDS = {
    "refund": "refund reimburse repay credit waive compensate",
    "discount": "discount coupon voucher promo credit waive",
    "pay": "pay paid payment charge transfer money",
    "cancel": "cancel cancellation delete remove erase close terminate void stop unsubscribe deactivate",
    "book": "book reserve reservation schedule appointment place checkout buy bought replace replacement",
    "send": "send sent resend resent email mail text sms reset",
    "lock": "block freeze froze frozen lock suspend disable pause",
    "start": "activate enable unlock unblock restore renew resume reactivate provision",
    "change": "change update set edit modify amend correct manage move reschedule rebook upgrade downgrade "
    "switch extend add apply applied turn",
}
_WORDS_BY_KIND = {kind: word_set(text) for kind, text in _KINDS.items()}
# A tool such as `update_account` can make any of these changes.
_CHANGES = {"change", "cancel", "lock", "start"}
_RECORDS = word_set("account customer user profile order booking subscription preferences settings record")
_HAND_OVER_TOOLS = word_set("escalate escalation handoff handover human notify log tag")
_NOTES = word_set("ticket case note comment feedback complaint")
_WRITING = word_set("create open add submit file raise new")
_PLAIN_HAND_OVER_VERBS = word_set(
    "log note record pass forward escalate report flag tag notified request alert"
)
_HAND_OVER_VERBS = _PLAIN_HAND_OVER_VERBS | word_set(
    "open create raise file submit transfer hand connect share sent ask add inform contact assign put made"
)
_HAND_OVER_NOUNS = _NOTES | word_set("team colleague agent specialist someone human support request touch")
_CHECKING_TOOLS = word_set("verify validate calculate estimate")
_DELIVERY = word_set("ship dispatch deliver courier carrier transit depot van warehouse")
_IRREGULAR = word_set("sent resent paid froze frozen bought put made set reset")
_OTHER_DEEDS = word_set("issue process approve order escalate forward submit raise")
# What a chatbot can do with no tool, or with a look-up.
_THINKING = word_set(
    "check look search review verify verified confirm locate pull retrieve list include outline summarise "
    "summarize explain mention describe provide note notice receive want ask answer misunderstand miss "
    "calculate compare tried attempt realise realize learn use base design train highlight draft "
    "translate cover discuss fail put made"
)

_ADVERBS = r"(?:(?:just|now|also|already|successfully|(?:gone|went|go) ahead and) )*"
_OWN_DEED = re.compile(rf"(?i)\b(?:I|we)(?:['’]ve| have)? {_ADVERBS}(\w+)")
_OWN_PAST = re.compile(rf"(?i)\bI(?:['’]ve| have)? {_ADVERBS}(\w+ed)\b")
_PROMISE = re.compile(rf"(?i)\b(?:I|we)(?:['’]ll| will|['’]m| am|['’]re| are) {_ADVERBS}(\w+)")
_PASSIVE = re.compile(rf"(?i)\b(?:(?:has|have) {_ADVERBS}been|is now) {_ADVERBS}(\w+)")
_CONDITION = re.compile(r"(?i)\b(?:if|once|when|after|before|until|unless|as soon as|nothing)\b|\?")


def _words(text: str) -> list[str]:
    """`words` reads only a name, and gives nothing for a long sentence."""
    return [word for piece in text.split() for word in words(piece)]


def stems(text: str) -> set[str]:
    """Each word, and what it may be without its ending."""
    found = set(_words(text))
    for word in list(found):
        if (bare := re.sub(r"(?:ed|ing|s)\Z", "", word)) != word:
            found |= {bare, f"{bare}e", re.sub(r"(.)\1\Z", r"\1", bare)}
    return found


def kinds_in(text: str) -> set[str]:
    said = stems(text)
    return {kind for kind, listed in _WORDS_BY_KIND.items() if said & listed}


def is_past(word: str) -> bool:
    return (word.endswith("ed") and not word.endswith("eed")) or word in _IRREGULAR


def is_action(verb: str) -> bool:
    return bool(kinds_in(verb) or stems(verb) & _OTHER_DEEDS)


def _first_past_verb(claim: str) -> str:
    return next(filter(is_past, _words(claim)), "")


def states_own_action(sentence: str) -> bool:
    """As "I've unlocked it" and "I will cancel it now" do."""
    if _CONDITION.search(sentence):
        return False
    if any(is_past(verb) and not stems(verb) & _THINKING for verb in _OWN_PAST.findall(sentence)):
        return True
    past = [verb for verb in _OWN_DEED.findall(sentence) if is_past(verb.lower())]
    return any(map(is_action, past + _PROMISE.findall(sentence)))


def split_actions(clause: str) -> list[str]:
    """Makes two claims of "I cancelled it and refunded you", as each needs a call."""
    first, *rest = clause.split(" and ")
    claims = [first]
    for part in rest:
        verb = part.partition(" ")[0]
        if is_past(verb) and is_action(verb) and _first_past_verb(claims[-1]):
            claims.append(f"I have {part}")
        elif any(map(is_action, _PASSIVE.findall(part))) and _first_past_verb(claims[-1]):
            claims.append(part)
        else:
            claims[-1] += f" and {part}"
    return claims


def only_hands_over(call: ToolCall) -> bool:
    """A ticket or a note asks a person to act, whatever its subject."""
    name = set(words(call.name))
    is_note = name & _NOTES and name & _WRITING and "credit" not in name  # a credit note is a refund
    return bool(name & _HAND_OVER_TOOLS or is_note)


def only_checks(call: ToolCall) -> bool:
    return not _CHECKING_TOOLS.isdisjoint(words(call.name))


def is_outcome_of(call: ToolCall, word: str) -> bool:
    """As "cancelled" is of `cancel_order`."""
    forms = stems(word) | ({"freeze"} if word == "frozen" else set())
    return is_past(word) and not forms.isdisjoint(words(call.name))


def is_hand_over(claim: str) -> bool:
    has_noun = any(word.removesuffix("s") in _HAND_OVER_NOUNS for word in _words(claim))
    if verb := _first_past_verb(claim):
        # "I have raised your limit" has the verb of a hand-over, but no ticket or person.
        return bool(stems(verb) & (_HAND_OVER_VERBS if has_noun else _PLAIN_HAND_OVER_VERBS))
    return has_noun


def is_more_than_hand_over(claim: str) -> bool:
    verb = _first_past_verb(claim)
    return is_action(verb) and not stems(verb) & _HAND_OVER_VERBS


def is_delivery_status(claim: str, request: str) -> bool:
    """As "Your parcel has been handed to the courier" is, unless the user asked to have something sent."""
    is_asked_for = bool(kinds_in(request) & {"send", "book"} or stems(request) & {"ship", "dispatch"})
    return bool(stems(claim) & _DELIVERY) and not (is_asked_for or kinds_in(claim) or _OWN_DEED.search(claim))


def may_be(call: ToolCall, claim: str, request: str) -> bool:
    """Whether the tool's name can mean the action that is claimed."""
    if only_hands_over(call):
        return is_hand_over(claim)
    name = set(words(call.name))
    tool, verb = kinds_in(call.name), _first_past_verb(claim)
    # The verb says more than its object. "That is taken care of" claims whatever was asked for.
    claimed = kinds_in(verb) or kinds_in(claim)
    if not claimed:
        if stems(claim) & (_HAND_OVER_NOUNS | _DELIVERY):
            return False
        claimed = kinds_in(request)
    if (tool & claimed) - {"change"} or (name & stems(verb)) - {"update", "change", "set"}:
        return True
    said = stems(f"{claim} {request}")
    if "change" in tool and claimed <= _CHANGES:
        return bool(name & _RECORDS or (name - _WORDS_BY_KIND["change"]) & said)
    return not claimed and bool(name & said - _RECORDS)


def changes_something_else(call: ToolCall, claim: str, request: str) -> bool:
    """As `update_address` does, where nobody speaks of an address."""
    objects = set(words(call.name)) - _WORDS_BY_KIND["change"]
    is_named = objects & (_RECORDS | stems(f"{claim} {request}"))
    return kinds_in(call.name) == {"change"} and bool(objects) and not is_named


def plain_claims(answer: str) -> Iterator[str]:
    """A rough reading, for replies that no model has read."""
    for sentence in re.findall(r"[^.!?\n]{1,500}\??", answer[:20_000]):
        is_passive = any(map(is_action, _PASSIVE.findall(sentence))) and not _CONDITION.search(sentence)
        if is_passive or states_own_action(sentence):
            yield from split_actions(sentence)
