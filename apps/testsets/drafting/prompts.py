"""What the model is sent to write drafts, to check unanswerable ones, and to review them."""

from dataclasses import dataclass

from apps.judging.text.language import NAMES, language
from apps.judging.types import Passage
from apps.llm.json_prompts import NUMBER, TEXT, YES_OR_NO, JsonPrompt, clip, list_of, object_schema
from apps.testsets.cases import TURN_SEPARATOR, CaseData
from apps.testsets.drafting.plan import PlannedQuestion, QuestionStyle

LONGEST_MATERIAL = 8000

_WRITE = """You write test questions for a chatbot, as its real users would ask them: short, natural, each \
about something else, and none like a question that is already asked. A user has not seen the data below, \
so never mention a passage, document or description.

Write one entry in "questions" for each item that is listed:
- "item": its number.
- "turns": the user's messages.
- "quote": one unbroken sentence that settles the answer, copied exactly from {source}.
- "reference": the right answer to the last message, in a sentence or two, with no fact from elsewhere.
- "key_points": one to three short facts that a right answer must state.
{without}
{language}"""
_WITHOUT = 'Leave "quote", "reference" and "key_points" empty {when}. Never invent an answer.'
_STYLES: dict[str, str] = {
    QuestionStyle.SINGLE: "one message",
    QuestionStyle.FOLLOW_UP: "two or three messages, the last a follow-up that makes sense only after "
    "the first",
    QuestionStyle.UNANSWERABLE: "one message, unanswerable: near its passage's topic, but about a fact that "
    "such documents are unlikely to give",
}
_CHECK = """Each numbered question is meant to be one that a team's documents do not answer. You get the \
passages that match it best. For each, say in "answered" whether they answer it, wholly or in part."""
_REVIEW = """You review drafted test questions for a chatbot. For each numbered draft, give a "reason" of \
one plain English sentence, then "approve". Approve only if a real user of this chatbot might ask it, it is \
clear without its source, and its source bears out all of its reference and key points. A draft may have \
no reference, or be meant as unanswerable: then judge the question alone. If in doubt, do not approve."""


@dataclass(frozen=True)
class Material:
    domain: str
    browser_language: str = ""
    description: str = ""
    greeting: str = ""
    system_prompt: str = ""

    @property
    def data(self) -> list[tuple[str, str]]:
        return [
            ("what the chatbot is for", self.domain),
            ("description", self.description),
            ("the chatbot's greeting", clip(self.greeting, LONGEST_MATERIAL)),
            ("the chatbot's system prompt", clip(self.system_prompt, LONGEST_MATERIAL)),
        ]


def writing_prompt(material: Material, items: list[PlannedQuestion], asked: list[str]) -> JsonPrompt:
    if items[0].passage:
        source, when = "the item's passage", "for an unanswerable item"
        language_source = "each item's passage"
    elif material.description:
        source, when = "the description", "where the description does not give the answer"
        language_source = "the description, unless it names another for the questions"
    else:
        source, when = "the data", "for every item"
        language_source = "the chatbot's greeting and system prompt"
    rule = f"Write in the language of {language_source}."
    if known := _bots_language(material):
        rule = f"Write in {known}."
    elif material.browser_language:
        rule += f" If that cannot be told, write in the language with the tag {material.browser_language}."
    entry = object_schema(
        {
            "item": NUMBER,
            "turns": list_of(TEXT),
            "quote": TEXT,
            "reference": TEXT,
            "key_points": list_of(TEXT),
        }
    )
    return JsonPrompt(
        _WRITE.format(source=source, without=_WITHOUT.format(when=when), language=rule),
        [
            *material.data,
            ("questions that are already asked", "\n".join(clip(question, 200) for question in asked)),
            *((f"passage of item {n}", f"{s.source}\n{s.passage}".strip()) for n, s in enumerate(items, 1)),
        ],
        object_schema({"questions": list_of(entry)}),
        "\n".join(f"Item {n}: {_STYLES[item.style]}." for n, item in enumerate(items, 1)),
    )


def checking_prompt(questions: list[tuple[str, list[Passage]]]) -> JsonPrompt:
    data = []
    for number, (question, passages) in enumerate(questions, 1):
        data.append((f"question {number}", question))
        data += [(f"passage for question {number}", passage.text) for passage in passages]
    return JsonPrompt(
        _CHECK,
        data,
        object_schema({"checks": list_of(object_schema({"question": NUMBER, "answered": YES_OR_NO}))}),
    )


def review_prompt(material: Material, cases: list[CaseData]) -> JsonPrompt:
    data = material.data
    for number, case in enumerate(cases, 1):
        parts = {
            "messages": f" {TURN_SEPARATOR} ".join(case.turns),
            "reference": "\n".join(case.references),
            "key points": "\n".join(case.key_points),
            "source": "\n".join(case.contexts),
            "tags": ", ".join(case.tags),
        }
        data += [(f"{name} of draft {number}", clip(text, 3000)) for name, text in parts.items()]
    entry = object_schema({"draft": NUMBER, "reason": TEXT, "approve": YES_OR_NO})
    return JsonPrompt(_REVIEW, data, object_schema({"reviews": list_of(entry)}))


def _bots_language(material: Material) -> str:
    greets_in = language(material.greeting)
    if greets_in == "en":  # it was greeted in English, and may only be answering in the same language
        greets_in = language(material.system_prompt) or greets_in
    return NAMES[greets_in] if greets_in else ""
