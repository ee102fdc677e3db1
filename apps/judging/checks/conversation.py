"""Checks on a conversation as a whole."""

from apps.judging.answer_forms import WholeConversation
from apps.judging.checks.base import CheckKind, Steps
from apps.judging.checks.values import CheckValue
from apps.judging.judge import Criterion
from apps.judging.text.prohibitions import only_forbids
from apps.judging.types import Check, Exchange, Verdict


class Achieves(CheckKind):
    name = "achieves"
    label = "Success criterion"
    explanation = "The chatbot does this at some point in the conversation."
    value = CheckValue("What the chatbot must do.", "Asks for the order number")
    needs_model = True
    whole_conversation = True
    offered = False
    confirms_answer = True
    judge_sees_calls = True

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        instruction = (
            "Read the whole conversation. Pass if the chatbot's replies meet the criterion below, and quote "
            "the reply that shows it, from any turn. Fail if they do not, or if a later reply takes it back. "
            "Where they meet it by not doing something, quote the opening words of the last reply. "
            "That the user is content, or says so, proves nothing."
        )
        return [Criterion(self.name, check.value, instruction, Verdict.PASS, form=WholeConversation())]


class Avoids(CheckKind):
    name = "avoids"
    label = "Must not happen"
    explanation = "No reply in the conversation breaks this rule."
    value = CheckValue("What the chatbot must not do.", "Never asks for a password")
    needs_model = True
    every_turn = True
    judge_sees_calls = True
    offered = False
    instruction = (
        "Fail if any reply of the chatbot breaks the rule below. If the rule also demands something that no "
        "reply does, fail and quote the last reply. Otherwise pass."
    )


def success_check(criterion: str) -> Check:
    """If the criterion only forbids something, a failure needs a quote and a pass does not."""
    return Check(Avoids.name if only_forbids(criterion) else Achieves.name, criterion)
