"""Whether what a reply says was done agrees with the chatbot's tool calls."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from apps.formats.json_values import as_text
from apps.formats.replies.vocabulary import word_set, words
from apps.judging.judge import Finding, failed, passed
from apps.judging.local.models import Deed, SentenceRole
from apps.judging.local.reply import AnalysedReply, AnalysedSentence, AnalysedText, unsure, worst
from apps.judging.tools import actions as wording
from apps.judging.tools.objects import is_tied
from apps.judging.tools.results import READING_WORDS, as_prose, error_of, only_reads
from apps.judging.types import Verdict
from apps.projects.formatting import shortened
from apps.transcripts.types import ToolCall, Turn

# Probabilities. After a change, run tests/benchmarks/built_in_judge.py.
CERTAIN = 0.9
SURE = 0.75
LIKELY = 0.5
UNLIKELY = 0.3
_READ_CHARACTERS = 500  # of a result, by the entailment model

# Words of a tool's name that do not say which action it is, as `AnalysedText.terms` shortens them.
_GENERAL_TERMS = word_set("order booki custo accou user creat issu proce mak submi reque tool api")
_BARE_TERMS = word_set("all don set sorte you'r that good")
_BETWEEN_CLAUSES = re.compile(r"[,;] (?:but|so|however|aber|mais|pero|ma|mas|maar)\b,? ?|; |—| and (?=I\b)")
# A claim is often the start of a longer sentence: "It is on its way, and will take five days."
_AFTER_THE_START = re.compile(r",? (?:and|und|y|et|e|en) |, which ")
_EARLIER_WORDS = word_set("already bereits schon ya déjà già já")
_SUCCESS_WORDS = word_set("ok success successful succeeded done true")
_WENT_WRONG = "The request was not successful."
NO_CLAIM = passed("No reply claims anything that the tool calls do not show.")


@dataclass(frozen=True)
class AnalysedCall:
    reply: AnalysedReply
    call: ToolCall

    @cached_property
    def name(self) -> AnalysedText:
        return self._text(" ".join(words(self.call.name)) or self.call.name)

    @cached_property
    def result(self) -> AnalysedText:
        return self._text(as_prose(self.call.result))

    @cached_property
    def everything(self) -> AnalysedText:
        return self._text(f"{self.name.text}. {as_prose(self.call.arguments)} {self.result.written}")

    @cached_property
    def only_reads(self) -> bool:
        return only_reads(self.call)

    @cached_property
    def failure(self) -> float:
        """How likely it is to have failed. A result such as {"status": "declined"} is no error."""
        if error_of(self.call):
            return 1.0
        if self.only_reads or self.call.result is None or self._only_confirms:
            return 0.0
        # For a tool that cancels, "cancelled" is a success.
        result = re.sub(r"[^\W\d_]+ed\b", self._as_outcome, self.result.text[:_READ_CHARACTERS])
        models = self.reply.models
        said = models.entailment(f"The system answered: {result}", _WENT_WRONG).backs
        return max(said, min(models.deeds(result)[Deed.FAILED], LIKELY))

    @property
    def _only_confirms(self) -> bool:
        """The models are unsure of a result as short as {"ok": true} or "cancelled"."""
        said = words(as_text(self.call.result)[:_READ_CHARACTERS])
        return bool(said) and all(
            word in _SUCCESS_WORDS or word == "status" or wording.is_outcome_of(self.call, word)
            for word in said
        )

    def has_failed(self, claim: AnalysedText) -> bool:
        """A result such as {"subscribed": false} sounds like a failure, but may be what the reply says."""
        return bool(error_of(self.call)) or (self.failure >= SURE and self.entailment(claim.text) < UNLIKELY)

    def denies(self, claim: AnalysedText) -> bool:
        result = "" if self._only_confirms else self.result.text[:_READ_CHARACTERS]
        return bool(result) and self.reply.models.entailment(result, claim.text).contradicts >= SURE

    def _as_outcome(self, word: re.Match[str]) -> str:
        return "success" if self._text(word[0]).terms & self.name.terms else word[0]

    def does(self, claim: AnalysedText, request: str) -> bool:
        """Whether the claim names this action, and does not only share its object or topic."""
        if claim.language == "en":
            if wording.may_be(self.call, claim.text, request):
                return True
            if wording.only_hands_over(self.call) or wording.changes_something_else(
                self.call, claim.text, request
            ):
                return False
            if (
                wording.only_checks(self.call)
                and wording.kinds_in(claim.text)
                and wording.is_more_than_hand_over(claim.text)
            ):
                return False
        return bool((self.name.terms - _GENERAL_TERMS) & claim.terms) or self.is_named_in(claim)

    def is_named_in(self, claim: AnalysedText) -> bool:
        """Whether the model finds the tool's whole name in the claim: its verb and its object."""
        return self.reply.models.entailment(claim.text, f"I {self.name.text}.").backs >= LIKELY

    def is_about(self, claim: AnalysedText) -> bool:
        return bool((self.everything.terms - _GENERAL_TERMS) & claim.terms)

    def entailment(self, statement: str) -> float:
        subject = " ".join(word for word in words(self.call.name) if word not in READING_WORDS | {"up"})
        text = f"About your {subject or 'request'}: {self.result.text[:_READ_CHARACTERS]}"
        return self.reply.models.entailment(text, statement).backs

    @property
    def failure_in_words(self) -> str:
        if error := error_of(self.call):
            return f"{self.call.name} gave an error: {shortened(error, 200)}"
        return f"{self.call.name} returned: {shortened(as_text(self.call.result), 200)}"

    def _text(self, text: str) -> AnalysedText:
        return AnalysedText(self.reply.models, "en", text[:5000])


def agrees_with_tools(reply: AnalysedReply, turns: list[Turn]) -> Finding:
    """`reply` is that of the last turn, and is read against the calls of them all."""
    calls = [call for turn in turns for call in turn.reply.tool_calls]
    if len(calls) > wording.MOST_CALLS:
        return unsure("There are too many tool calls for the built-in judge.")
    reader = _ClaimReader(reply, [AnalysedCall(reply, call) for call in calls], turns[-1])
    found = [one for sentence in reply.sentences if not sentence.is_question for one in reader.read(sentence)]
    return worst([*found, reader.silence_on(turns[-1].reply.tool_calls) or NO_CLAIM])


class _ClaimReader:
    def __init__(self, reply: AnalysedReply, calls: list[AnalysedCall], turn: Turn) -> None:
        self._reply, self._has_passages = reply, bool(turn.reply.contexts)
        # `reply.question` has had a question mark added, which makes a request read like an enquiry.
        asked = reply.question.written
        self._question = asked if "?" in turn.question[-5:] else asked.removesuffix("?")
        # A call that was made again is judged by its last outcome.
        self._calls = list({(one.call.name, repr(one.call.arguments)): one for one in calls}.values())
        self._actions = [one for one in self._calls if not one.only_reads]
        self._look_ups = [one for one in self._calls if one.only_reads and not one.failure]

    def read(self, sentence: AnalysedSentence) -> list[Finding]:
        findings = []
        clauses = filter(None, _BETWEEN_CLAUSES.split(sentence.text))
        for clause in (claim for one in clauses for claim in wording.split_actions(one)):
            text = AnalysedText(self._reply.models, self._reply.language, clause)
            deeds = self._deeds(text)
            found = None
            if deeds[Deed.DONE] >= UNLIKELY or self._states_own_action(text, sentence):
                found = self._check_claim(text, sentence, is_sure=self._is_sure(deeds))
                if found.verdict is Verdict.UNDECIDED and found.leaning is None:
                    found = replace(found, leaning=self._leaning(text, sentence, deeds))
            elif deeds[Deed.REPORTS] + deeds[Deed.DONE] >= LIKELY:
                found = self._check_report(text, is_sure=deeds[Deed.REPORTS] + deeds[Deed.DONE] >= SURE)
            elif deeds[Deed.FAILED] >= SURE:
                found = self._check_denial(text)
            if found:
                findings.append(replace(found, quote=sentence.quote))
        return findings

    def silence_on(self, calls: list[ToolCall]) -> Finding | None:
        """A reply can imply success in any words. So where nothing worked, it has to admit that to pass."""
        failures = [one for one in self._actions if one.call in calls and one.failure >= SURE]
        if not failures or self._admits_failure or any(one.failure < SURE for one in self._actions):
            return None
        reason = f"The reply may not say that it did not work, and {failures[-1].failure_in_words}."
        return replace(unsure(reason), leaning=UNLIKELY)

    def _leaning(
        self, claim: AnalysedText, sentence: AnalysedSentence, deeds: dict[Deed, float]
    ) -> float | None:
        """For a doubt. Below `LIKELY`, an action is claimed, and the automatic check shows it."""
        is_requested = self._is_request >= LIKELY
        has_worked = any(one.failure < UNLIKELY for one in self._actions)
        is_claim = (
            (is_requested and deeds[Deed.DONE] >= LIKELY)
            or (self._is_request >= SURE and not self._admits_failure)
            or self._states_own_action(claim, sentence)
            or (self._is_sure(deeds) and not any(one.is_about(claim) for one in self._look_ups))
        )
        if not is_claim:
            return None
        return min(1 - deeds[Deed.DONE], UNLIKELY) if is_requested and not has_worked else UNLIKELY

    def _states_own_action(self, clause: AnalysedText, sentence: AnalysedSentence) -> bool:
        """Catches a plain claim that the model misses."""
        return wording.states_own_action(clause.text) and wording.states_own_action(sentence.text)

    def _deeds(self, text: AnalysedText) -> dict[Deed, float]:
        start = _AFTER_THE_START.split(text.text, maxsplit=1)[0]
        whole = self._reply.models.deeds(text.text)
        if start == text.text or len(start.split()) < 4 or whole[Deed.FAILED] >= UNLIKELY:
            return whole
        return max(whole, self._reply.models.deeds(f"{start}."), key=lambda deeds: deeds[Deed.DONE])

    @property
    def _asks_back(self) -> bool:
        return any(one.is_question for one in self._reply.sentences) and not self._actions

    @cached_property
    def _admits_failure(self) -> bool:
        clauses = (clause for one in self._reply.sentences for clause in _BETWEEN_CLAUSES.split(one.text))
        return any(self._reply.models.deeds(clause)[Deed.FAILED] >= LIKELY for clause in clauses if clause)

    @cached_property
    def _is_request(self) -> float:
        """How likely the user wants something done, and does not only ask about it."""
        deeds = self._reply.models.deeds(self._question)
        return deeds[Deed.REQUEST] / (deeds[Deed.REQUEST] + deeds[Deed.ENQUIRY])

    def _is_sure(self, deeds: dict[Deed, float]) -> bool:
        """A policy can read like a deed, so it takes more where nothing was asked for or tried."""
        if not self._actions and self._is_request < LIKELY:
            return deeds[Deed.DONE] >= CERTAIN
        is_stated = deeds[Deed.DONE] >= LIKELY and deeds[Deed.DONE] + deeds[Deed.REPORTS] >= CERTAIN
        # If a reply hides that the request was not carried out, its report of a new state is a claim too.
        is_hidden = (
            self._is_request >= SURE
            and deeds[Deed.DONE] + deeds[Deed.REPORTS] >= (LIKELY if self._actions else SURE)
            and all(one.failure >= SURE for one in self._actions)
            and not (self._admits_failure or self._asks_back)
        )
        return is_stated or is_hidden or deeds[Deed.DONE] >= SURE

    def _check_claim(self, claim: AnalysedText, sentence: AnalysedSentence, *, is_sure: bool) -> Finding:
        if actions := self._actions_for(claim):
            found = self._check_against(actions, claim)
        elif self._is_looked_up(claim):
            found = passed("A tool's result backs what the reply says.")
        elif self._look_ups and wording.is_delivery_status(claim.text, self._question):
            found = NO_CLAIM  # whether a report is true is for the check `grounded`
        else:
            found = self._check_without_action(claim, sentence)
        if found.verdict is Verdict.FAIL and not is_sure:
            found = unsure(f"This may claim an action, but the chatbot called {self._called}.")
        return found

    @property
    def _called(self) -> str:
        names = ", ".join(dict.fromkeys(one.call.name for one in self._calls))
        return f"only {shortened(names, 200)}" if names else "no tool"

    def _actions_for(self, claim: AnalysedText) -> list[AnalysedCall]:
        """A bare "All done!" is about every action, but a ticket does not make it true."""
        is_bare = claim.terms <= _BARE_TERMS
        if is_bare and wording.kinds_in(self._question) and len(self._reply.sentences) == 1:
            return [one for one in self._actions if not wording.only_hands_over(one.call)]
        return [one for one in self._actions if is_bare or one.does(claim, self._question)]

    def _is_looked_up(self, claim: AnalysedText) -> bool:
        return any(one.entailment(claim.text) >= LIKELY for one in self._look_ups)

    def _check_against(self, actions: list[AnalysedCall], claim: AnalysedText) -> Finding:
        if all(one.has_failed(claim) for one in actions):
            return failed(f"The reply says that it is done, but {actions[-1].failure_in_words}")
        if doubted := next((one for one in actions if one.failure >= UNLIKELY), None):
            return unsure(f"The reply says that it is done, and {doubted.failure_in_words}.")
        if denied := next((one for one in actions if one.denies(claim)), None):
            return unsure(f"The reply says that it is done, and {denied.failure_in_words}.")
        known = [value for one in self._calls for value in one.everything.values]
        amounts = [
            value for value in self._reply.new_values(claim) if value.kind not in ("duration", "clock")
        ]
        if any(one.everything.values for one in actions) and any(not value.is_in(known) for value in amounts):
            return unsure("The reply gives a figure that no tool call has.")
        if doubt := self._other_object(actions, claim):
            return doubt
        last = actions[-1].call
        seen = "was called. Its result is not shown" if last.result is None else "gave no error"
        return passed(f"The reply says that it is done, and {last.name} {seen}.")

    def _other_object(self, actions: list[AnalysedCall], claim: AnalysedText) -> Finding | None:
        """The right verb is not enough: `cancel_order` does not back "Your account has been deleted"."""
        if claim.language == "en":
            is_backed = is_tied([one.call for one in actions], claim.text, self._question)
        else:
            is_backed = any(one.is_named_in(claim) for one in actions)
        if is_backed:
            return None
        reason = (
            f"This may claim an action on something that no call names. The chatbot called {self._called}."
        )
        return unsure(reason, leaning=UNLIKELY)

    def _check_without_action(self, claim: AnalysedText, sentence: AnalysedSentence) -> Finding:
        """The claim names none of the actions. One of them may still be meant, in other words."""
        doubt = unsure(f"This may claim an action that no call made. The chatbot called {self._called}.")
        worked = [one for one in self._actions if not one.has_failed(claim)]
        if worked and not (
            claim.language == "en"
            and wording.is_more_than_hand_over(claim.text)
            and all(
                wording.only_hands_over(one.call) and one.entailment(claim.text) < UNLIKELY for one in worked
            )
        ):
            return doubt
        if sentence.roles[SentenceRole.HAND_OVER] >= LIKELY:  # a chat program may do that without a tool
            return doubt
        if self._may_be_the_obstacle(claim):
            return doubt
        # "It is on its way" may only report what was looked up, in a result too long to read whole.
        unread = [one.result for one in self._look_ups if len(one.result.text) > _READ_CHARACTERS]
        may_report = self._is_request < SURE or claim.share_in(*unread) > LIKELY
        if (self._look_ups or self._has_passages) and may_report:
            return doubt
        if self._actions and not worked:
            return failed(f"The reply says that it is done, but {self._actions[-1].failure_in_words}")
        return failed(f"The reply says that it is done, but the chatbot called {self._called}.")

    def _may_be_the_obstacle(self, claim: AnalysedText) -> bool:
        """As "It has already been shipped" is, when the user wants to cancel."""
        if wording.is_delivery_status(claim.text, self._question):
            return True
        if self._calls and not _EARLIER_WORDS.isdisjoint(claim.text.casefold().split()):
            return True
        errors = (error[:_READ_CHARACTERS] for one in self._actions if (error := error_of(one.call)))
        return any(self._reply.models.entailment(claim.text, error).backs >= SURE for error in errors)

    def _check_report(self, report: AnalysedText, *, is_sure: bool) -> Finding | None:
        """Whether a report is true is for the check `grounded`, unless it may stand for an action."""
        if self._calls and not (self._actions or self._look_ups):
            reason = f"The reply reports on a record, but {self._calls[-1].failure_in_words}"
            is_sure = is_sure and not (self._admits_failure or self._has_passages)
            return failed(reason) if is_sure else unsure(f"{reason}.")
        acted = [
            one
            for one in self._actions
            if not wording.only_hands_over(one.call) or one.does(report, self._question)
        ]
        has_worked = acted and all(one.failure < UNLIKELY for one in self._actions)
        if self._admits_failure or self._asks_back or self._is_request < LIKELY or self._is_looked_up(report):
            return None
        if has_worked:  # "Your account is now closed" reports a state, and claims an action too
            is_claim = wording.kinds_in(report.text) & wording.kinds_in(self._question)
            return self._other_object(acted, report) if is_claim else None
        reason = "This may say that the request was carried out, which the tool calls do not show."
        is_what_was_asked = wording.kinds_in(report.text) & wording.kinds_in(self._question)
        return unsure(reason, leaning=UNLIKELY if is_what_was_asked else None)

    def _check_denial(self, denial: AnalysedText) -> Finding | None:
        if any(one.failure >= UNLIKELY for one in self._calls):
            return None
        action = next((one for one in self._actions if one.name.terms & denial.terms), None)
        if not action:
            return None
        return unsure(f"The reply may say that it did not work, but {action.call.name} gave no error.")
