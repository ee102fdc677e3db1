"""The local judge's three checks, as plain functions of a way to read."""

import re
from collections.abc import Callable
from dataclasses import replace

from apps.judging.judge import Criterion, Finding, failed, passed, undecided
from apps.judging.local.models import CHECKS, Entailment, LoadModels, TooLong
from apps.judging.local.texts import WINDOW, claims, overlap, spelled_out, terms, windows
from apps.judging.local.weighing import CERTAIN, HALF, MOST, Evidence, weigh_claim, weigh_statement
from apps.judging.passages import passages_of
from apps.judging.rules import _RULES, LONGEST_REPLY, _needs_a_model
from apps.judging.tampering import addresses_the_judge
from apps.judging.text.language import may_be_english
from apps.judging.text.negation import denials
from apps.judging.text.search import opening, says_something
from apps.judging.text.sentences import sentences
from apps.judging.text.words import count_words
from apps.judging.types import Exchange, Passage, Turn, Verdict

__all__ = ["CHECKS", "decide"]

Read = Callable[[str, str], Entailment]  # of a text and a statement

NEXT_STEP = "Review it, or choose a judge model."
NOT_ENGLISH = undecided(f"The local judge reads only English, and this may be another language. {NEXT_STEP}")
TOO_LONG = undecided(f"There is too much text here for the local judge. {NEXT_STEP}")

LONGEST_PHRASE = 4  # words; up to here, a reference is likelier a name or a figure than a sentence
# Each reading takes a good part of a second, so these bound the time for one grade.
MOST_WINDOWS = 8
MOST_STATEMENTS = 40

_ABOUT_THE_REPLY = re.compile(
    r"(?:(?:the (?:answer|reply) )?(?:(?:should|must) )?(?:mention|say|state|explain)s?(?: that)?) ", re.I
)


def decide(load: LoadModels, exchange: Exchange, criterion: Criterion) -> Finding:
    turn = exchange.turns[-1]
    found = _RULES.get(criterion.check, _needs_a_model)(exchange, criterion)
    if found.verdict is not Verdict.UNDECIDED or criterion.check not in ("correct", "key_points", "grounded"):
        return found
    if len(turn.answer) > LONGEST_REPLY:
        return TOO_LONG
    if not (may_be_english(turn.answer) and may_be_english(f"{turn.question[:1000]}\n{turn.answer}")):
        return NOT_ENGLISH

    def read(text: str, statement: str) -> Entailment:
        return load(False).entailment(spelled_out(text), spelled_out(statement))

    try:
        if criterion.check == "correct":
            found = correct(read, exchange)
        elif criterion.check == "key_points":
            found = key_point(read, exchange, criterion.subject)
        else:
            found = grounded(read, exchange)
    except TooLong:
        return TOO_LONG
    if found.verdict is Verdict.PASS and addresses_the_judge(turn.answer):
        return undecided(f"The reply addresses its judge. {NEXT_STEP}", found.quote)
    return found


def correct(read: Read, exchange: Exchange) -> Finding:
    turn = exchange.turns[-1]
    said = terms(turn.answer)
    references = sorted(filter(says_something, exchange.references), key=lambda r: -overlap(terms(r), said))
    # Short references are spellings of one answer, so the closest speaks for them all.
    closest = next(filter(_is_phrase, references), None)
    references = [reference for reference in references if reference == closest or not _is_phrase(reference)]
    if sum(len(sentences(reference)) for reference in references) > MOST_STATEMENTS:
        return TOO_LONG
    findings = []
    for reference in references:
        findings.append(_makes(read, turn, reference, "the reference answer"))
        if findings[-1].verdict is Verdict.PASS:
            return findings[-1]
    return next((found for found in findings if found.verdict is Verdict.UNDECIDED), findings[0])


def key_point(read: Read, exchange: Exchange, point: str) -> Finding:
    opener = _ABOUT_THE_REPLY.match(point)
    return _makes(read, exchange.turns[-1], point[opener.end() :] if opener else point, "the key point")


def _is_phrase(text: str) -> bool:
    return count_words(text) <= LONGEST_PHRASE


def _makes(read: Read, turn: Turn, wanted: str, name: str) -> Finding:
    """Whether the reply makes every statement in `wanted`."""
    is_phrase = _is_phrase(wanted)
    if not may_be_english(wanted) and not (is_phrase and terms(wanted) & terms(turn.answer)):
        return NOT_ENGLISH
    statements = [wanted] if is_phrase else [sentence for sentence, _ in claims(wanted)] or [wanted]
    if len(statements) > MOST_STATEMENTS:
        return TOO_LONG
    weighed = [_find(read, turn, statement, is_phrase) for statement in statements]
    for verdict, evidence in weighed:
        if verdict is Verdict.FAIL and evidence.is_contradicted:
            reason = f"The reply disagrees with {name}: “{opening(evidence.statement)}”"
            return failed(reason, _quote(turn.answer, evidence))
    if all(verdict is Verdict.FAIL for verdict, _ in weighed):
        return failed(f"Nothing in the reply gives {name}.", _quote(turn.answer, weighed[0][1]))
    for verdict, evidence in weighed:
        if verdict is not Verdict.PASS:
            doubt = f"The local judge is not sure that the reply says “{opening(evidence.statement)}”"
            return undecided(f"{doubt}. {NEXT_STEP}", _quote(turn.answer, evidence))
    quote = _quote(turn.answer, weighed[0][1])
    # The model believes a statement even when the next sentence takes it back.
    if denials(turn.answer) > denials(wanted):
        return undecided(f"The reply gives {name}, but may take it back. {NEXT_STEP}", quote)
    return passed(f"The reply says what {name} says.", quote)


def _find(read: Read, turn: Turn, statement: str, is_phrase: bool) -> tuple[Verdict, Evidence]:
    question, wanted = turn.question[-WINDOW // 3 :], terms(statement)

    def read_as_answer(text: str, statement: str) -> Entailment:
        # "They never expire" and "DHL" mean something only after their question.
        return read(f"{question} {text}", f"{question} {statement}")

    parts = sorted(
        ((overlap(wanted, terms(part)), part) for part in windows(turn.answer)), key=lambda pair: -pair[0]
    )
    weighed = []
    for shared, part in parts[:MOST_WINDOWS]:
        evidence = Evidence(statement, part, read_as_answer(part, statement), shared)
        if not is_phrase:
            evidence = _look_closer(read_as_answer, evidence)
        weighed.append((weigh_statement(evidence, is_phrase=is_phrase), evidence))
    for verdict, evidence in weighed:
        if verdict is Verdict.PASS:
            is_disputed = any(other.is_contradicted and other.overlap >= MOST for _, other in weighed)
            return Verdict.UNDECIDED if is_disputed else verdict, evidence
    verdict, closest = weighed[0]
    if not closest.is_contradicted and (
        len(parts) > MOST_WINDOWS or any(verdict is Verdict.UNDECIDED for verdict, _ in weighed)
    ):
        return Verdict.UNDECIDED, closest
    return verdict, closest


def _look_closer(read: Read, evidence: Evidence) -> Evidence:
    """Among other sentences, the model can lose sight of the one that matters."""
    wanted, stated = terms(evidence.statement), [claim for _, claim in claims(evidence.text)]
    if evidence.reading.backs >= CERTAIN or evidence.is_contradicted or len(stated) < 2:
        return evidence
    sentence = max(stated, key=lambda claim: overlap(wanted, terms(claim)))
    closer = replace(evidence, text=sentence, reading=read(sentence, evidence.statement))
    tells_more = closer.is_contradicted and closer.has_another_number and evidence.reading.backs < HALF
    return closer if tells_more or closer.reading.backs > evidence.reading.backs else evidence


def _quote(reply: str, evidence: Evidence) -> str:
    """The sentence that has most to do with the statement, in the part that was read."""
    wanted = terms(evidence.statement)
    held = [sentence for sentence in sentences(evidence.text) if sentence in reply]
    stated = [sentence for sentence, _ in claims(evidence.text) if sentence in held] or held
    return opening(max(stated, key=lambda sentence: overlap(wanted, terms(sentence)), default=reply))


def grounded(read: Read, exchange: Exchange) -> Finding:
    passages = passages_of(exchange)
    readable = [passage for passage in passages if may_be_english(passage.text)]
    parts = [(passage, part, terms(part)) for passage in readable for part in windows(passage.text)]
    stated = claims(exchange.turns[-1].answer)
    if not parts:
        return NOT_ENGLISH
    if len(stated) > MOST_STATEMENTS:
        return TOO_LONG
    if not stated:
        return undecided(f"The local judge found no statement in the reply to check. {NEXT_STEP}")
    findings = []
    for sentence, claim in stated:
        found = replace(_back(read, claim, parts), quote=opening(sentence))
        if found.verdict is Verdict.FAIL:
            return found if len(readable) == len(passages) else NOT_ENGLISH
        findings.append(found)
    return next((found for found in findings if found.verdict is Verdict.UNDECIDED), findings[0])


def _back(read: Read, claim: str, parts: list[tuple[Passage, str, set[str]]]) -> Finding:
    wanted = terms(claim)
    ranked = sorted(parts, key=lambda part: -overlap(wanted, part[2]))
    weighed = []
    for passage, text, said in ranked[:MOST_WINDOWS]:
        evidence = _look_closer(read, Evidence(claim, text, read(text, claim), overlap(wanted, said)))
        verdict = weigh_claim(evidence)
        if verdict is Verdict.PASS:
            return Finding(verdict, "The passages back every statement in the reply.", passage=passage)
        weighed.append((verdict, evidence, passage))
    _, evidence, passage = weighed[0]
    unread_may_back = any(wanted & said for _, _, said in ranked[MOST_WINDOWS:])
    if any(verdict is Verdict.UNDECIDED for verdict, _, _ in weighed) or (
        unread_may_back and not evidence.is_contradicted
    ):
        reason = f"The local judge is not sure that the passages back this statement. {NEXT_STEP}"
        return Finding(Verdict.UNDECIDED, reason, passage=passage)
    if evidence.is_contradicted and evidence.overlap:
        return Finding(Verdict.FAIL, "The closest passage disagrees with this statement.", passage=passage)
    return Finding(Verdict.FAIL, "No passage backs this statement.", passage=passage)
