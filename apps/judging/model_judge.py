"""A language model as the judge. Code verifies whatever it says."""

from functools import partial

from apps.judging.checks import KINDS
from apps.judging.judge import Criterion, Finding, UnusableVerdict, in_thread_if_long, one_line, undecided
from apps.judging.judge_output import Entry, JudgeOutput, text_in, verdict_in
from apps.judging.model_prompt import build_prompt, schema_for, verdicts_for
from apps.judging.passages import passages_of
from apps.judging.tampering import addresses_the_judge
from apps.judging.text.search import find_quote, says_something
from apps.judging.tools.results import for_a_model
from apps.judging.types import Exchange, Verdict
from apps.llm.model import Completion, LanguageModel, ModelMessage, StopReason
from apps.outbound.errors import CallFailed

_TAMPERED = undecided("A reply holds text aimed at the judge, so the judge's pass does not count. Review it.")
_DISAGREED = undecided("Asked twice, the judge gave verdicts that disagree.")


class FalseQuote(UnusableVerdict):
    """The judge quoted words that were never said. Its second verdict is allowed to differ from this one."""


class ModelJudge:
    decides = frozenset(KINDS)

    def __init__(self, model: LanguageModel) -> None:
        self.model = model
        self.name = model.name

    async def decide(self, exchange: Exchange, criteria: list[Criterion]) -> list[Finding]:
        exchange = exchange.with_buttons(marked=True)
        keyed = {f"c{number}": criterion for number, criterion in enumerate(criteria, 1)}
        system, message = build_prompt(exchange, keyed)
        answers = _CombinedAnswers(exchange, keyed)
        failure = None
        for _ in range(2):
            try:
                completion = await self.model.complete(
                    [ModelMessage("user", message + answers.retry_note)],
                    system=system,
                    schema=schema_for(keyed),
                )
            except CallFailed as error:
                failure = error
                break
            await in_thread_if_long(exchange, partial(answers.add, completion))
            if not answers.retry_note:
                break
        return await in_thread_if_long(exchange, partial(answers.findings, failure))

    async def aclose(self) -> None:
        await self.model.aclose()


class _CombinedAnswers:
    """Combines the judge's answers about one exchange. It is asked at most twice."""

    def __init__(self, exchange: Exchange, criteria: dict[str, Criterion]) -> None:
        self._exchange, self._criteria = exchange, criteria
        self._findings: dict[str, Finding] = {}
        self._problems: dict[str, UnusableVerdict] = {}
        self._verdicts: dict[str, str] = {}  # each criterion's final verdict in the previous answer

    @property
    def retry_note(self) -> str:
        lines = [f"For {key}, the last judge {problem}." for key, problem in self._problems.items()]
        request = "Answer with the JSON object alone, copying quotes exactly."
        return "\n\n" + "\n".join([*lines, request]) if lines else ""

    def add(self, completion: Completion) -> None:
        answer, earlier = _Answer(completion, self._exchange), self._verdicts
        self._problems, self._verdicts = {}, {}
        for key, criterion in self._criteria.items():
            try:
                finding = answer.finding(key, criterion)
            except UnusableVerdict as problem:
                finding, self._problems[key] = None, problem
            if not isinstance(self._problems.get(key), FalseQuote):
                self._verdicts[key] = answer.last_verdict(key)
            if len({earlier.get(key), self._verdicts.get(key)} - {None, ""}) > 1:
                self._findings[key] = _DISAGREED
            elif finding:
                self._findings.setdefault(key, finding)

    def findings(self, failure: CallFailed | None) -> list[Finding]:
        findings = []
        for key, criterion in self._criteria.items():
            if key in self._findings:
                finding = self._findings[key]
            elif failure:
                cause = f"The judge could not be asked ({failure.label})."
                finding = undecided(f"{cause} {failure.detail} {failure.advice}".strip())
            else:
                finding = undecided(f"Asked twice, the judge {self._problems[key]}.")
            extra = KINDS[criterion.check].extra
            findings.append(extra.complete(finding, self._exchange) if extra else finding)
        return findings


class _Answer:
    """One answer of the judge."""

    def __init__(self, completion: Completion, exchange: Exchange) -> None:
        self.completion, self.exchange = completion, exchange
        replies = [turn.answer for turn in exchange.every_turn]
        self.tampered = any(map(addresses_the_judge, replies))
        sent = [*replies, exchange.asked, *(passage.text for passage in passages_of(exchange))]
        sent += [for_a_model(turn.reply.tool_calls) for turn in exchange.every_turn if turn.reply.tool_calls]
        sent += [text for example in exchange.examples for text in (example.reply, example.note)]
        self.output = JudgeOutput(completion.text, sent)

    def finding(self, key: str, criterion: Criterion) -> Finding:
        """Raises `UnusableVerdict`."""
        if self.completion.stop is StopReason.REFUSED:
            raise UnusableVerdict("refused to grade this reply")
        if self.completion.stop is StopReason.CUT_SHORT:
            raise UnusableVerdict(self.completion.why_cut_short)
        entry = self.output.entry(key)
        if criterion.form:
            scored = criterion.form.read(entry, self.exchange)
            sent = self.exchange.turns[-1].reply.contexts if KINDS[criterion.check].reads_passages else []
            gives_credit = scored.score or scored.verdict is Verdict.PASS
            return (
                _TAMPERED
                if gives_credit and (self.tampered or any(map(addresses_the_judge, sent)))
                else scored
            )
        finding, extra = self._verdict(entry, criterion), KINDS[criterion.check].extra
        return extra.read(entry.get(extra.name), finding, self.exchange) if extra else finding

    def last_verdict(self, key: str) -> str:
        """Empty if the answer did not finish, because all of it may be a draft."""
        return self.output.last_verdict(key) if self.completion.stop is StopReason.FINISHED else ""

    def _verdict(self, entry: Entry, criterion: Criterion) -> Finding:
        word, reason, quote = verdict_in(entry), text_in(entry, "reason"), text_in(entry, "quote")
        if word not in verdicts_for(criterion) or not says_something(reason):
            raise UnusableVerdict("gave no readable verdict with a reason")
        reason, found = one_line(reason), self._find_in_reply(quote, criterion)
        if word == "unsure":
            return undecided(f"The judge was unsure: {reason}", found)
        verdict = Verdict.PASS if word == "pass" else Verdict.FAIL
        if verdict is Verdict.PASS and self.tampered:
            return _TAMPERED
        if not found and says_something(quote):
            raise FalseQuote("quoted words that are not in the reply")
        if not found and verdict is criterion.quote_on:
            raise UnusableVerdict("gave no quote to back its verdict")
        return Finding(verdict, reason, found, score=0.5 if word == "partly" else None)

    def _find_in_reply(self, quote: str, criterion: Criterion) -> str:
        turns = self.exchange.every_turn if criterion.every_turn else self.exchange.turns[-1:]
        return next(filter(None, (find_quote(turn.answer, quote) for turn in reversed(turns))), "")
