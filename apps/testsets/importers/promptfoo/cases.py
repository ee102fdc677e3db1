"""promptfoo's tests as cases. Their variables are the columns that a person can map."""

from itertools import product
from math import prod
from typing import Any

from apps.outbound.masking import storable
from apps.testsets.cases import CaseData
from apps.testsets.importers import cells, limits
from apps.testsets.importers.collector import Collector
from apps.testsets.importers.columns import apply_corrections, question_name, recognise, role_of
from apps.testsets.importers.conversations import RowCase, add_conversations, conversation_id
from apps.testsets.importers.notes import excerpt
from apps.testsets.importers.promptfoo import templates
from apps.testsets.importers.promptfoo.assertions import translate
from apps.testsets.importers.promptfoo.config import PromptfooTest, SizeBudget, check_count, flatten
from apps.testsets.importers.promptfoo.prompts import PromptTemplate, read_prompts, select_prompts
from apps.testsets.importers.promptfoo.providers import note_providers
from apps.testsets.importers.promptfoo.templates import NotImported
from apps.testsets.importers.records import PromptfooFile
from apps.testsets.importers.types import ColumnMapping, ColumnRole, ImportColumn, Imported, ImportNote
from apps.testsets.importers.values import as_list, as_text


def read_config(file: PromptfooFile, mapping: ColumnMapping, collector: Collector | None = None) -> Imported:
    collector = collector or Collector(Imported([]))
    tests = flatten(file, collector)
    examples = {name: value for test in reversed(tests) for name, value in test.variables.items()}
    names = list(dict.fromkeys(name for test in tests for name in test.variables))
    limits.check_limit(len(names), limits.MAX_COLUMNS, "different variables")
    prompts = read_prompts(file.config, bool(names), collector)
    roles = variable_roles(names)
    if prompts and len(names) == 1 and _is_only_for_assertions(names[0], tests, prompts):
        roles = [ColumnRole.VARIABLE]
    if "_conversation" in as_text(file.config.get("prompts")):  # the prompt repeats the earlier turns
        for test in tests:
            if not test.options.get("disableConversationVar"):
                test.metadata.setdefault("conversationId", f"scenario at {test.scenario}")
    # A prompt with no variable is a placeholder if the provider's request uses the question's variable.
    is_stand_in = ColumnRole.QUESTION in roles and not any(prompt.names for prompt in prompts)
    question = names[roles.index(ColumnRole.QUESTION)] if ColumnRole.QUESTION in roles else None
    roles = apply_corrections(roles, mapping)
    chose_another = any(
        r is ColumnRole.QUESTION and name != question for name, r in zip(names, roles, strict=True)
    )
    if prompts and (is_stand_in or chose_another):
        collector.note("The prompts were not imported: each question is its variable's text.")
        prompts = []
    collector.imported.config, collector.imported.question_variable = file.config, question
    note_providers(file.config, question, collector)
    if file.config.get("redteam"):
        collector.note("The “redteam” section was not imported. Add a red-team set instead.", left_out=True)
    collector.imported.columns = [
        ImportColumn(excerpt(name, 200), role, excerpt(as_text(examples[name])))
        for name, role in zip(names, roles, strict=True)
    ]
    return make_cases(tests, prompts, dict(zip(names, roles, strict=True)), collector)


def _is_only_for_assertions(name: str, tests: list[PromptfooTest], prompts: list[PromptTemplate]) -> bool:
    if role_of(name) is ColumnRole.QUESTION or any(name in prompt.names for prompt in prompts):
        return False
    values = (as_text(assertion.get("value")) for test in tests for assertion in test.assertions)
    return any(name in templates.names_in(value) for value in values)


def variable_roles(names: list[str]) -> list[ColumnRole]:
    roles = recognise(names, unknown=ColumnRole.VARIABLE)
    if len(names) == 1:
        return [ColumnRole.QUESTION]
    # promptfoo gives no name a meaning, so these are ordinary variables. A "topic" is often asked about.
    plain = (ColumnRole.ANSWER, ColumnRole.QUESTION_ID, ColumnRole.CHECKS, ColumnRole.DRAFT)
    return [
        ColumnRole.VARIABLE
        if role in plain
        or (role is ColumnRole.TAGS and not name.lower().startswith("tag"))
        or (role is ColumnRole.CONVERSATION_ID and not name.lower().startswith("conv"))
        else role
        for name, role in zip(names, roles, strict=True)
    ]


def make_cases(
    tests: list[PromptfooTest],
    prompts: list[PromptTemplate],
    roles: dict[str, ColumnRole],
    collector: Collector,
) -> Imported:
    check_count(sum(prod(map(len, _choices(test, roles))) for test in tests) * (len(prompts) or 1))
    budget = SizeBudget()
    stored = {as_text(test.options.get("storeOutputAs")) for test in tests} - {""}
    cases = []
    for test in tests:
        if test.options.get("storeOutputAs"):
            text = "Its “storeOutputAs” was not imported: a reply is never put into another test."
            collector.note(text, test.row, left_out=True)
        options = list(select_prompts(prompts, test.prompts)) if prompts else [None]
        if not options:
            collector.note("It was not imported: it is limited to a prompt that is not here.", test.row, True)
        for values in product(*_choices(test, roles)):
            variables = dict(zip(test.variables, values, strict=True))
            for prompt in options:
                budget.spend(
                    [variables, test.assertions, test.metadata, test.options, prompt and prompt.turns]
                )
                try:
                    case = _case(test, variables, prompt, roles, collector, budget)
                    if needed := stored & templates.names_used("\n".join(case.turns)):
                        raise NotImported(f"it needs an earlier reply, stored as “{excerpt(min(needed))}”")
                except NotImported as reason:
                    collector.note(f"It was not imported: {reason}.", test.row, left_out=True)
                else:
                    key = conversation_id(_conversation_of(test, variables, roles))
                    # Each prompt has its own conversation.
                    cases.append(RowCase(test.row, case, (key, id(prompt)) if key else None))
    add_conversations(cases, collector)
    return collector.finish(
        knows_question=bool(prompts) or not roles or ColumnRole.QUESTION in roles.values()
    )


def _conversation_of(test: PromptfooTest, variables: dict[str, Any], roles: dict[str, ColumnRole]) -> str:
    named = (value for name, value in variables.items() if roles[name] is ColumnRole.CONVERSATION_ID)
    return as_text(next(named, test.metadata.get("conversationId")))


def _choices(test: PromptfooTest, roles: dict[str, ColumnRole]) -> list[list[Any]]:
    """The values that each variable takes. A list of passages or of key points belongs to one case."""

    def expands(name: str, value: Any) -> bool:
        is_list = isinstance(value, list) and bool(value) and isinstance(value[0], str)
        multiplies = roles[name] in (ColumnRole.QUESTION, ColumnRole.VARIABLE, ColumnRole.IGNORED)
        return is_list and multiplies and not test.options.get("disableVarExpansion")

    return [value if expands(name, value) else [value] for name, value in test.variables.items()]


def _case(
    test: PromptfooTest,
    variables: dict[str, Any],
    prompt: PromptTemplate | None,
    roles: dict[str, ColumnRole],
    collector: Collector,
    budget: SizeBudget,
) -> CaseData:
    row = test.row
    texts = {}
    for name, value in variables.items():
        if file := next(filter(templates.is_external_reference, as_list(value)), None):
            text = f"The variable “{excerpt(name)}” was not imported: it is {templates.where_it_is(file)}."
            collector.note(text, row, left_out=True)
        else:
            texts[name] = as_text(value)

    values = [as_text(assertion.get("value")) for assertion in test.assertions]
    for template in [*values, *(prompt.turns if prompt else [])]:
        budget.spend_characters(templates.added_length(template, texts))

    asked = [name for name in variables if roles[name] is ColumnRole.QUESTION]
    if not asked and not prompt and ColumnRole.QUESTION in roles.values():
        asked = [name for name in [question_name(list(texts))] if name]  # this test uses another name
    if prompt:
        turns = [templates.fill(turn, texts) if variables else turn for turn in prompt.turns]
        if not variables and prompt.names and roles:
            raise NotImported("it has no variables for the prompt")
    else:
        turns = [texts[name] for name in asked if name in texts]
    case = CaseData([turn.strip() for turn in turns if turn.strip()], list(test.references))
    if case.turns:
        case.turns[0] = as_text(test.options.get("prefix")) + case.turns[0]
        case.turns[-1] += as_text(test.options.get("suffix"))

    for name, text in texts.items():
        if name not in asked:
            # The connection's request may use a conversation's id, like any variable.
            role = ColumnRole.VARIABLE if roles[name] is ColumnRole.CONVERSATION_ID else roles[name]
            collector.fill(case, role, name, text, row)
    for name, value in test.metadata.items():
        if role_of(str(name)) is ColumnRole.TAGS:
            case.tags += cells.tags(as_text(value))
        elif name != "conversationId":
            collector.note(f"The metadata “{excerpt(str(name))}” was not imported.")
    if any(test.options.get(key) for key in ("transform", "postprocess", "transformVars")):
        collector.note(
            "Its “transform” is code and was not imported, so checks read the whole reply.", row, True
        )
    if test.options.get("repeat", 1) != 1:
        collector.note("“repeat” was not imported. Set the number of trials in the set's settings.")
    if any(templates.names_in(text) & texts.keys() for text in texts.values()):
        collector.note("A variable's text names another in double braces, which was kept as typed.", row)
    _add_assertions(case, test, texts, collector)
    case.references = list(dict.fromkeys(case.references))
    return case


def _add_assertions(case: CaseData, test: PromptfooTest, texts: dict[str, str], collector: Collector) -> None:
    for assertion in test.assertions:
        try:
            meaning = translate(assertion, texts)
        except NotImported as reason:
            name = storable(excerpt(as_text(assertion.get("type"))))
            text = storable(f"The assertion “{name}” was not imported: {reason}.")
            collector.add_note(ImportNote(text, test.row, left_out=True, assertion=name))
            continue
        case.references += meaning.references
        for kind, value in meaning.checks:
            case.checks += collector.check(kind, value, test.row)
        for note in meaning.notes:
            collector.note(note)
