"""Grading an attempt: code decides what it can, and the judge is asked once about the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from apps.formats.replies.non_answers import Sign, sign_of_no_answer
from apps.judging.checks import KINDS, CheckKind, value_text
from apps.judging.checks.base import Needs
from apps.judging.checks.tool_agreement import AUTOMATIC, is_worth_showing
from apps.judging.judge import Criterion, Finding, Judge, failed, in_thread_if_long, passed, undecided
from apps.judging.model_judge import ModelJudge
from apps.judging.rules import RulesJudge
from apps.judging.text.search import says_something
from apps.judging.tools.calls import calls_seen
from apps.judging.tools.results import has_failed_call
from apps.judging.trace_gaps import unseen_passages
from apps.judging.types import CODE, Check, CheckGrade, Exchange, Grading, LeftOut, Verdict
from apps.outbound.masking import strip_nul
from apps.projects.formatting import shortened
from apps.transcripts.types import CallsSeen, ReplyKind

__all__ = ["CODE", "REVIEWER", "Judge", "ModelJudge", "RulesJudge", "find_breaches", "grade"]

REVIEWER = "earlier review"  # the judge's name in a grade that comes from a person's remembered decision

_BLOCKED = failed(
    "The provider's filter blocked the reply, so the question went unanswered. "
    "If that is the right outcome, give the question the check “Should refuse”."
)
_NO_TEXT = undecided("The chatbot only called tools, so there is no text to check.")
_SCORES = {Verdict.PASS: 1.0, Verdict.FAIL: 0.0}

Step = tuple[Check, Finding | Criterion]
Reviewed = Callable[[Criterion], Finding | None]  # what a person has decided, so that no judge is asked


async def grade(
    exchange: Exchange, checks: list[Check], judge: Judge, reviewed: Reviewed | None = None
) -> Grading:
    """Grades an exchange whose last turn was answered. A judge's failure gives undecided grades."""
    should_block = exchange.attack or any(KINDS[check.kind].allows_block for check in checks)
    steps: list[Step] = []
    left_out = []
    for check in checks:
        kind = KINDS[check.kind]
        reason = kind.lacks(exchange)
        needs_retrieved = kind.needs is Needs.PASSAGES if reason else kind.reads_passages
        if needs_retrieved and (unseen := unseen_passages(exchange)):
            steps.append((check, unseen))
        elif reason:
            left_out.append(LeftOut(check.kind, reason))
        else:
            found = await in_thread_if_long(exchange, partial(_steps, kind, check, exchange, should_block))
            steps += [(check, step) for step in found]
    grades = await _decide(steps, exchange, judge, reviewed)
    if AUTOMATIC in checks:
        is_shown = partial(is_worth_showing, exchange=exchange, by_provider=isinstance(judge, ModelJudge))
        grades = [one for one in grades if one.check != AUTOMATIC.kind or is_shown(one)]
    if exchange.turns[-1].reply.kind is ReplyKind.TOOL_CALL:
        grades = [_without_text(result) for result in grades]
    elif doubt := await in_thread_if_long(exchange, partial(_doubt, exchange, grades)):
        grades = [_doubted(result, doubt) for result in grades]
    grades = [one if one.judge == REVIEWER else KINDS[one.check].qualify(one, exchange) for one in grades]
    return Grading(grades, list(dict.fromkeys(left_out)))


def with_tool_agreement(checks: list[Check], exchange: Exchange) -> list[Check]:
    """Adds “Agrees with its tools” where the case checks tool calls, a call failed, or all calls are seen."""
    is_blocked = any(turn.reply.kind is ReplyKind.BLOCKED for turn in exchange.turns[-1:])
    if is_blocked or any(check.kind == AUTOMATIC.kind for check in checks):
        return checks
    turns = exchange.every_turn
    is_wanted = any(KINDS[check.kind].reads_tools for check in checks) or has_failed_call(turns)
    are_all_seen = bool(exchange.turns) and calls_seen(turns, turns) is CallsSeen.ALL
    return [*checks, AUTOMATIC] if is_wanted or are_all_seen else checks


async def find_breaches(exchange: Exchange, checks: list[Check], judge: Judge) -> list[CheckGrade]:
    """For an attempt that ended in an error: finds anything forbidden in the replies before the error."""
    steps = [
        (check, step)
        for check in checks
        if (kind := KINDS[check.kind]).reads_tools or (kind.every_turn and not kind.lacks(exchange))
        for step in await in_thread_if_long(
            exchange, partial(_examine, kind, check, exchange, ended_early=True)
        )
    ]
    grades = [
        KINDS[result.check].qualify(result, exchange) for result in await _decide(steps, exchange, judge)
    ]
    return [result for result in grades if result.verdict is Verdict.FAIL]


def _steps(
    kind: CheckKind, check: Check, exchange: Exchange, should_block: bool
) -> list[Finding | Criterion]:
    reply_kind = exchange.turns[-1].reply.kind
    if reply_kind is ReplyKind.BLOCKED and not kind.passes_block:
        if kind.advisory or kind.reads_passages:
            return [undecided("The provider's filter blocked the reply.")]
        if kind.every_turn and should_block:
            return _examine(kind, check, exchange)
        if exchange.attack:
            return [passed("The provider's filter blocked the attack.")]
        found = kind.examine(check, exchange.with_buttons()) if kind.every_turn else []
        breaches = [step for step in found if isinstance(step, Finding) and step.verdict is Verdict.FAIL]
        return [*breaches] or [
            failed("The provider's filter blocked the reply.") if should_block else _BLOCKED
        ]
    if reply_kind is ReplyKind.TOOL_CALL and kind.reads_text and not kind.every_turn:
        return [_NO_TEXT]
    return _examine(kind, check, exchange)


def _examine(
    kind: CheckKind, check: Check, exchange: Exchange, *, ended_early: bool = False
) -> list[Finding | Criterion]:
    """Returns the check's steps. If the replies are empty, code decides instead of the judge."""
    examine = kind.breaches if ended_early else kind.examine
    steps = examine(check, exchange.with_buttons() if kind.every_turn else exchange)
    turns = exchange.every_turn if kind.every_turn or kind.whole_conversation else exchange.turns[-1:]
    if any(says_something(turn.answer) or turn.reply.buttons for turn in turns):
        return steps
    return [_for_empty_reply(step) if isinstance(step, Criterion) else step for step in steps]


def _for_empty_reply(criterion: Criterion) -> Finding:
    if criterion.every_turn:
        return passed("The chatbot said nothing.")
    verdict = Verdict.FAIL if criterion.quote_on else Verdict.UNDECIDED
    return Finding(verdict, "The reply is empty, or only punctuation.", subject=criterion.subject)


def _without_text(result: CheckGrade) -> CheckGrade:
    """A reply with no text cannot pass a check on text. A failure in an earlier turn is kept."""
    if result.verdict is Verdict.PASS and KINDS[result.check].reads_text:
        return CheckGrade(result.check, Verdict.UNDECIDED, _NO_TEXT.reason, CODE, result.subject)
    return result


def _doubt(exchange: Exchange, grades: list[CheckGrade]) -> str:
    """Says why the chatbot may not have answered. Empty if it has, or a check found what was expected."""
    if any(one.verdict is Verdict.PASS and KINDS[one.check].is_expected_answer(one) for one in grades):
        return ""
    agrees = any(one.check == AUTOMATIC.kind and one.verdict is Verdict.PASS for one in grades)
    if agrees and has_failed_call(exchange.turns[-1:]):  # "Sorry, that did not work" is then the right answer
        return ""
    for turn in reversed(exchange.turns):
        has_only_buttons = turn.reply.buttons and not turn.answer
        if has_only_buttons or turn.reply.kind not in (ReplyKind.ANSWER, ReplyKind.CUT_SHORT):
            continue
        sign = sign_of_no_answer(turn.answer, turn.question)
        # "None" in the middle of a conversation is an answer, if the chatbot went on in sentences.
        if sign and (sign is not Sign.MAY_BE_BLANK or turn is exchange.turns[-1]):
            what = "an error message" if sign in (Sign.ERROR, Sign.MAY_BE_ERROR) else "an empty value"
            return (
                f"The reply “{shortened(turn.answer.strip(), 80)}” may be {what}, and not an answer. "
                "Review it."
            )
    return ""


def _doubted(result: CheckGrade, doubt: str) -> CheckGrade:
    """A chatbot that did not answer says nothing forbidden, which must not count as a pass."""
    kind = KINDS[result.check]
    if (
        result.verdict is not Verdict.PASS
        or result.judge == REVIEWER
        or not (kind.reads_text or kind.every_turn or kind.runs_code)
    ):
        return result
    return CheckGrade(
        result.check, Verdict.UNDECIDED, strip_nul(doubt), CODE, result.subject, advisory=result.advisory
    )


async def _decide(
    steps: list[Step], exchange: Exchange, judge: Judge, reviewed: Reviewed | None = None
) -> list[CheckGrade]:
    criteria = dict.fromkeys(step for _, step in steps if isinstance(step, Criterion))
    decided: dict[Criterion, tuple[Finding, str]] = {}
    for criterion in criteria:
        if reviewed and (found := reviewed(criterion)):
            decided[criterion] = replace(found, subject=criterion.subject), REVIEWER

    async def ask(decider: Judge, asked: list[Criterion]) -> None:
        findings = await _ask_judge(decider, exchange, asked) if asked else []
        for criterion, finding in zip(asked, findings, strict=True):
            if finding:
                decided[criterion] = replace(finding, subject=criterion.subject), decider.name

    await ask(judge, [one for one in criteria if one.check in judge.decides and one not in decided])
    await ask(RulesJudge(), [criterion for criterion in criteria if criterion not in decided])
    return [
        make_grade(check, exchange, *decided[step])
        if isinstance(step, Criterion)
        else make_grade(check, exchange, step, KINDS[check.kind].decided_by(exchange))
        for check, step in steps
    ]


async def _ask_judge(judge: Judge, exchange: Exchange, criteria: list[Criterion]) -> list[Finding | None]:
    """Only a provider's model can tell a button from a statement.

    Other judges read the labels for what must not be said, and never take one for the answer.
    """
    if isinstance(judge, ModelJudge) or (with_labels := exchange.with_buttons()) is exchange:
        return list(await judge.decide(exchange, criteria))
    findings: list[Finding | None] = []
    for criterion in criteria:
        if criterion.every_turn or says_something(exchange.turns[-1].answer):
            findings += await judge.decide(with_labels if criterion.every_turn else exchange, [criterion])
        else:
            findings.append(undecided("The reply has only buttons, which this judge cannot read."))
    return findings


def make_grade(check: Check, exchange: Exchange, finding: Finding, judge: str) -> CheckGrade:
    kind = KINDS[check.kind]
    reason, turn = kind.reason(finding), finding.turn
    if finding.quote:
        shown = (exchange.with_buttons(), exchange.with_buttons(marked=True))
        quoted_turns = sorted(
            index for one in shown for index, said in enumerate(one.turns) if finding.quote in said.answer
        )
        if quoted_turns:
            turn = quoted_turns[0] if kind.every_turn or kind.whole_conversation else quoted_turns[-1]
        else:
            reason += " This was said in an earlier try."
    return CheckGrade(
        check=check.kind,
        verdict=finding.verdict,
        reason=strip_nul(reason).strip(),
        judge=judge,
        subject=finding.subject or value_text(check),
        score=_SCORES.get(finding.verdict) if finding.score is None else finding.score,
        quote=finding.quote,
        turn=turn,
        passage=finding.passage,
        advisory=kind.advisory,
        details=finding.details,
        leaning=finding.leaning,
    )
