from enum import StrEnum

from apps.judging.checks.values import CheckValue
from apps.judging.judge import Criterion, ExtraProperty, Finding
from apps.judging.passages import passages_of
from apps.judging.text.search import says_something
from apps.judging.types import CODE, Check, CheckGrade, Exchange, Verdict

Steps = list[Finding | Criterion]
LabelledTexts = list[tuple[str, str]]


class Needs(StrEnum):
    """Data without which a check is left out. Each value fits the sentence "It needs …"."""

    REFERENCE = "a reference answer"
    KEY_POINTS = "key points"
    SYSTEM_PROMPT = "the chatbot's system prompt"
    PASSAGES = "documents or passages"
    SOURCES = "expected sources"
    VOICE = "a description of the voice"

    def met_by(self, exchange: Exchange) -> bool:
        texts = {
            Needs.REFERENCE: exchange.references,
            Needs.KEY_POINTS: exchange.key_points,
            Needs.SYSTEM_PROMPT: [exchange.system_prompt],
            Needs.PASSAGES: [passage.text for passage in passages_of(exchange)],
            Needs.SOURCES: exchange.sources,
            Needs.VOICE: [exchange.voice],
        }
        return any(map(says_something, texts[self]))


class CheckKind:
    """A kind of check. Subclass it, and add a line to `KINDS`."""

    name: str
    label: str
    explanation: str
    instruction: str  # what passes and what fails, for the judge
    value: CheckValue | None = None
    needs: Needs | None = None
    needs_model = False  # without a model, most replies are undecided
    every_turn = False  # it is about what must not be said, so it reads every turn of every try
    security = False  # a set that has it must pass every case
    advisory = False  # shown, but counts toward no outcome or score
    offered = True  # in the check picker; otherwise it belongs to one kind of test
    runs_code = False  # so `make_check` refuses it, and only a suite file can hold it
    reads_text = True  # so it is undecided for a reply that only calls tools
    whole_conversation = False  # any reply of the last try can meet it
    reads_passages = False  # it scores what was retrieved, so it is undecided for a blocked reply
    reads_tools = False  # so a pasted answer cannot have it
    confirms_answer = False  # if it passes, a reply such as "None" was the expected answer
    allows_block = False  # where a case has it, a provider's block does not fail what must not be said
    passes_block = False  # it examines a blocked reply itself
    judge_sees_calls = False  # a provider's judge is shown the tool calls, if there are any
    extra: ExtraProperty | None = None  # what a provider's judge gives beside its verdict
    quick = False  # on a short reply, it takes less time than handing it to another process would

    def examine(self, check: Check, exchange: Exchange) -> Steps:
        """Returns a finding for what code decides, and a criterion for what the judge must decide."""
        return [self.ask(self.instruction, check.value or "")]

    def judge_data(self, exchange: Exchange) -> LabelledTexts:
        """What a provider's judge needs beside the conversation. It is sent nothing else."""
        return []

    def breaches(self, check: Check, exchange: Exchange) -> Steps:
        """Like `examine`, for a conversation that ended early. Only its failures count."""
        return self.examine(check, exchange) if self.every_turn else []

    def qualify(self, grade: CheckGrade, exchange: Exchange) -> CheckGrade:
        """The last word on a grade, whoever gave it."""
        return grade

    @property
    def asks_judge(self) -> bool:
        """Whether it may cost a model call."""
        return self.needs_model

    def lacks(self, exchange: Exchange) -> str:
        """Says why the check is left out. Empty if it applies."""
        return f"It needs {self.needs}." if self.needs and not self.needs.met_by(exchange) else ""

    def is_expected_answer(self, grade: CheckGrade) -> bool:
        """For a pass. See `confirms_answer`."""
        return self.confirms_answer

    def decided_by(self, exchange: Exchange) -> str:
        """Who gave the findings that `examine` returns."""
        return CODE

    def reason(self, finding: Finding) -> str:
        return finding.reason

    def ask(self, instruction: str, subject: str = "") -> Criterion:
        quote_on = Verdict.FAIL if self.every_turn else Verdict.PASS
        return Criterion(self.name, subject, instruction, quote_on, self.every_turn)
