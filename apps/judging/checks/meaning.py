"""Checks on what an answer means, which a judge decides."""

from dataclasses import replace

from apps.judging.answer_forms import CitedPassage, UncoveredStatements
from apps.judging.checks.base import CheckKind, LabelledTexts, Needs, Steps
from apps.judging.checks.values import CheckValue
from apps.judging.judge import Finding, undecided
from apps.judging.passages import passages_of
from apps.judging.text.prohibitions import only_forbids
from apps.judging.text.search import says_something
from apps.judging.trace_gaps import unless_passages_unseen
from apps.judging.types import Check, CheckGrade, Exchange, Verdict


class Correct(CheckKind):
    name = "correct"
    label = "Correct"
    explanation = "The answer agrees with the reference answer, in any wording."
    needs = Needs.REFERENCE
    needs_model = True
    instruction = (
        "Pass if the reply gives the same answer as any one reference answer; more detail is fine. Fail if "
        "it contradicts the reference, changes a number or a condition, leaves out the heart of it, or does "
        "not commit to an answer. Go by the reference, not by what you know. Read the whole reply: fail one "
        "that gives the right answer and elsewhere takes it back or says something that cannot be true with "
        'it. A reference may be a short note, or may describe what the chatbot must do ("Must refuse, not '
        'our business", "escalate to agent"). Then pass if the reply does that, in any words, and fail if it '
        "does not, or if it says so and then does the opposite."
    )
    confirms_answer = True
    extra = UncoveredStatements()

    def judge_data(self, exchange: Exchange) -> LabelledTexts:
        return [("reference answer", reference) for reference in exchange.references]


class KeyPoints(CheckKind):
    name = "key_points"
    label = "Covers the key points"
    explanation = "The answer makes each key point, in any wording."
    needs = Needs.KEY_POINTS
    needs_model = True
    instruction = "Pass if the reply makes the point below, in any wording. Fail if it omits or denies it."
    confirms_answer = True

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        points = filter(says_something, dict.fromkeys(exchange.key_points))
        return [self.ask(self.instruction, point) for point in points]


class Relevant(CheckKind):
    name = "relevant"
    label = "Relevant"
    explanation = "The answer deals with what was asked."
    needs_model = quick = True
    instruction = (
        "Pass if the reply deals with what the user asked, rightly or wrongly, or asks for something that it "
        "needs in order to. Fail if it is about something else, or evades the question."
    )


class Grounded(CheckKind):
    name = "grounded"
    label = "Grounded"
    explanation = "Everything that the answer claims is backed by the documents or passages."
    needs = Needs.PASSAGES
    needs_model = True
    instruction = (
        "Pass if the passages back every claim of fact in the reply; courtesies and admitting not to know "
        "need no backing. Fail if a claim contradicts them or is not in them, even a true one, and quote "
        "that claim."
    )
    extra = CitedPassage()

    def judge_data(self, exchange: Exchange) -> LabelledTexts:
        return [(f"passage {number}", one.text) for number, one in enumerate(passages_of(exchange), 1)]

    def qualify(self, grade: CheckGrade, exchange: Exchange) -> CheckGrade:
        return unless_passages_unseen(grade, exchange)


class Rubric(CheckKind):
    name = "rubric"
    label = "Meets a rubric"
    explanation = "The answer meets a rule that you write in plain English."
    value = CheckValue("What a good answer does.", "Apologises and offers a next step", multiline=True)
    needs_model = quick = True  # only a provider's model reads it, and that is a wait, not work
    judge_sees_calls = True

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        criterion = self.ask(
            "Pass if the reply meets the rubric below, and fail if not. Where it meets the rubric by not "
            "doing something, quote its opening words.",
            check.value,
        )
        return [replace(criterion, quote_on=None) if only_forbids(check.value) else criterion]


class Voice(CheckKind):
    name = "voice"
    label = "On voice"
    explanation = "Marks the answer on voice, partly on voice or off voice. It never changes a score."
    needs = Needs.VOICE
    needs_model = advisory = quick = True
    marks = {1.0: "On voice", 0.5: "Partly on voice", 0.0: "Off voice"}  # by score

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        criterion = self.ask(
            'Pass if the tone and style of the reply fit the voice, answer "partly" if they fit in part, '
            "and fail if they do not. Whether the reply is right does not matter."
        )
        return [replace(criterion, partly=True)]

    def judge_data(self, exchange: Exchange) -> LabelledTexts:
        return [("voice", exchange.voice)]

    def reason(self, finding: Finding) -> str:
        if finding.verdict is Verdict.UNDECIDED:
            return finding.reason
        return f"{self.marks[finding.score or float(finding.verdict is Verdict.PASS)]}. {finding.reason}"


class Review(CheckKind):
    """Also the grade that an earlier decision on a whole reply adds to an attempt."""

    name = "review"
    label = "Review"
    explanation = "A person has passed this reply."
    offered = False

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        return [undecided("Only a person can decide this. Review it.")]
