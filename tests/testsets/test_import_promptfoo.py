import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.judging.types import Check
from apps.testsets.cases import CaseData
from apps.testsets.importers import BadFile, ColumnMapping, ColumnRole, NoQuestions, limits, read_tests
from apps.testsets.spreadsheets import write_csv, write_xlsx

FILES = Path(__file__).parent / "files"


def expecting(cell, mapping=None):
    return read_tests(write_csv(["riddle", "__expected1"], [["Open?", cell]]), mapping=mapping)


def config(**data):
    return read_tests(json.dumps(data), "promptfooconfig.json")


def left_out(imported):
    return [(note.row, note.text) for note in imported.notes if note.left_out]


REFUND = {"name": "refund", "args": {"order": "{{order}}"}}


@pytest.mark.parametrize(
    ("kind", "value", "checks"),
    [
        ("trajectory:tool-args-match", REFUND, [("calls_tool", 'refund {"order": "A1"}')]),
        ("not-trajectory:tool-args-match", REFUND, [("not_calls_tool", 'refund {"order": "A1"}')]),
        (
            "not-trajectory:tool-used",
            ["pay", "drop"],
            [("not_calls_tool", "pay"), ("not_calls_tool", "drop")],
        ),
        ("trajectory:tool-used", {"pattern": "search*", "max": 3}, [("tool_count", "search* 1-3")]),
        ("trajectory:step-count", {"type": "tool", "max": 5}, [("tool_count", "* 0-5")]),
        ("trajectory:tool-sequence", {"steps": ["a", {"name": "b"}]}, [("tool_order", ["a", "b"])]),
        (
            "trajectory:tool-sequence",
            {"mode": "exact", "steps": ["a", "a"]},
            [("tool_order", ["a", "a"]), ("only_tools", ["a"]), ("tool_count", "a 2")],
        ),
        ("tool-call-f1", "a, b", [("calls_tool", "a"), ("calls_tool", "b"), ("only_tools", ["a", "b"])]),
        ("trajectory:goal-success", {"goal": "Refund {{order}}"}, [("rubric", "Refund A1")]),
        ("trajectory:step-count", {"type": "command", "max": 5}, []),
        ("not-trajectory:tool-sequence", ["a", "b"], []),
    ],
)
def test_assertions_on_tools(kind, value, checks):
    test = {"vars": {"order": "A1"}, "assert": [{"type": kind, "value": value}]}
    imported = config(prompts=["Refund {{order}}"], tests=[test])
    assert imported.cases[0].checks == [Check(*check) for check in checks]
    assert bool(left_out(imported)) == (not checks)


def test_a_whole_config():
    imported = read_tests((FILES / "promptfooconfig.yaml").read_bytes(), "promptfooconfig.yaml")
    default = Check("not_contains", "as an AI")
    assert imported.rows == [1, 2, 2, 4, 5]
    assert imported.cases[0].turns == ["What is {{7*7}}, {{country}}?"]
    assert imported.cases[0].checks == [default, Check("rubric", "Is polite")]
    assert imported.cases[2] == CaseData(
        ["Opening hours?"],
        ["At half past nine."],
        contexts=["We open at 09:30.", "We close at 18:00."],
        tags=["hours"],
        checks=[default, Check("contains", "09:30")],
        variables={"country": "NO", "opens": "09:30"},
    )
    assert [case.checks for case in imported.cases[3:]] == [
        [Check("contains", "49.90")],
        [Check("contains", "55")],
    ]
    assert [row for row, _ in left_out(imported)] == [1, 3]
    assert sum("letter case" in note.text for note in imported.notes) == 1
    assert "sk-invented" not in repr(imported)


ASSERTIONS = [
    ('contains-all:"2,500",points', [("contains_all", ["2,500", "points"])]),
    (r'icontains-any: a,, "say ""b"" \"c\""', [("contains_any", ["a", 'say "b" "c"'])]),
    ("not-contains-any:a,b", [("not_contains", "a"), ("not_contains", "b")]),
    ("not-contains-all:a,b", [("not_regex", r"(?is)\A(?=.*a)(?=.*b)")]),
    ("Contains: 30 days", [("contains", "30 days")]),
    ("starts-with:Yes", [("starts_with", "Yes")]),
    (r"regex:\d{2}", [("regex", r"\d{2}")]),
    ("grade: Is kind", [("rubric", "Is kind")]),
    ("g-eval:Is kind", [("rubric", "Is kind")]),
    ("is-json", [("json", None)]),
    ("is-json:type: object", [("json", {"type": "object"})]),
    ("latency(2000)", [("latency", 2000)]),
    ("latency:2000", [("latency", 2000)]),
    ("word-count:5", [("length", {"min": 5, "max": 5, "unit": "words"})]),
    ("is-refusal", [("should_refuse", None)]),
    ("not-is-refusal", [("should_not_refuse", None)]),
    ("context-faithfulness(0.9)", [("grounded", None)]),
    ("trajectory:tool-used:find_order", [("calls_tool", "find_order")]),
]


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_assertions_become_checks(write):
    imported = read_tests(write(["riddle", "__expected1"], [["Open?", cell] for cell, _ in ASSERTIONS]))
    for case, (cell, checks) in zip(imported.cases, ASSERTIONS, strict=True):
        assert case == CaseData(["Open?"], checks=[Check(*check) for check in checks]), cell
    assert left_out(imported) == []


@pytest.mark.parametrize("cell", ["similar(0.9):Yes", "similar:cosine:Yes", "factuality: Yes"])
def test_comparisons_become_references(cell):
    assert expecting(cell).cases == [CaseData(["Open?"], ["Yes"])]


@pytest.mark.parametrize(
    "cell",
    [
        "fn:output.length",
        "python:True",
        "file://check.py",
        "contains:file://answer.txt",
        "contains:{{riddle | upper}}",
        "contains:{{missing}}",
        'contains-any:"open',
        "regex:(",
        "cost(0.1)",
        "not-similar:Yes",
    ],
)
def test_other_assertions_are_listed_by_row(cell):
    imported = expecting(cell)
    assert imported.cases == [CaseData(["Open?"])]
    assert [row for row, _ in left_out(imported)] == [2]


def test_bare_text_is_an_exact_match_with_a_note_or_a_reference_by_choice():
    imported = expecting("Cost: 5 euros")
    assert imported.cases[0].checks == [Check("equals", "Cost: 5 euros")]
    assert any(note.row == 2 and "reference" in note.text for note in imported.notes)
    assert expecting("Yes", mapping=ColumnMapping({1: ColumnRole.REFERENCE})).cases == [
        CaseData(["Open?"], ["Yes"])
    ]


def test_a_sheets_special_columns():
    imported = read_tests(
        "query,plan,__prefix,__metadata:tags[],__threshold,__expected\n"
        'a || b,pro,Briefly: ,"x,y\\,z",0.5,icontains:{{plan}}'
    )
    assert imported.cases == [
        CaseData(
            ["Briefly: a || b"],
            tags=["x", "y,z"],
            checks=[Check("contains", "pro")],
            variables={"plan": "pro"},
        )
    ]
    assert "pass marks" in imported.notes[0].text


def test_prompts_and_list_variables_multiply():
    chat = json.dumps(
        [{"role": "system", "content": "Be kind"}, {"role": "user", "content": "Sell {{item}}?"}]
    )
    imported = config(
        prompts=["Is {{item}} {{size}}?", chat], tests=[{"vars": {"item": ["A", 'B"'], "size": 2}}]
    )
    assert [case.turns[0] for case in imported.cases] == ["Is A 2?", "Sell A?", 'Is B" 2?', 'Sell B"?']


def test_prompts_without_tests_are_the_questions():
    imported = config(prompts=["{{7*7}}?", "{{key}}"])
    assert [case.turns for case in imported.cases] == [["{{7*7}}?"]]
    assert len(left_out(imported)) == 1


@pytest.mark.parametrize("prompt", ["{{prompt}}", "Answer: {{ query | trim }}", "{% if a %}Hi{% endif %}"])
@pytest.mark.parametrize("tests", [None, [], [{"assert": [{"type": "is-json"}]}]])
def test_a_template_with_nothing_to_fill_it_is_no_question(prompt, tests):
    with pytest.raises(NoQuestions, match="no test gives its variables"):
        config(prompts=[prompt], tests=tests)


@pytest.mark.parametrize("prompt", ["file://prompt.txt", "{% if x %}{{question}}{% endif %}"])
def test_a_prompt_that_cannot_be_used_gives_way_to_the_question(prompt):
    imported = config(prompts=[prompt], tests=[{"vars": {"question": "Open?", "x": 1}}])
    assert imported.cases[0].turns == ["Open?"]
    assert "The prompt" in left_out(imported)[0][1]


def test_the_questions_variable_can_be_chosen():
    tests = '{"vars": {"body": "Open?", "plan": "pro"}}\n{"vars": {"body": "Why?"}}'
    with pytest.raises(NoQuestions, match="“body”, “plan”"):
        read_tests(tests, "tests.jsonl")
    assert read_tests(tests, "tests.jsonl", ColumnMapping({0: ColumnRole.QUESTION})).rows == [1, 2]


@pytest.mark.parametrize("tests", ["file://tests.csv", "huggingface://datasets/x", {"path": "make.py"}])
def test_tests_kept_elsewhere_are_never_fetched(tests):
    with pytest.raises(BadFile, match=r"never (opened|run)"):
        config(prompts=["{{question}}"], tests=tests)


def test_a_ref_that_leads_nowhere_or_in_a_circle_is_listed():
    refs = [{"$ref": "#/assertionTemplates/loop"}, {"$ref": "#/nothing"}, {"$ref": "other.yaml#/x"}]
    imported = config(assertionTemplates={"loop": refs[0]}, tests=[{"vars": {"q": "Open?"}, "assert": refs}])
    assert len(left_out(imported)) == 3


def test_refs_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 20_000)
    sets = {f"a{n}": [{"$ref": f"#/assertionTemplates/a{n + 1}"}] * 9 for n in range(20)} | {"a20": []}
    with pytest.raises(BadFile, match="once expanded"):
        config(assertionTemplates=sets, tests=[{"vars": {"q": "Open?"}, "assert": sets["a0"]}])


def test_a_variable_filled_in_many_times_is_refused():
    assertion = {"type": "contains-any", "value": ["{{q}}!"] * 5000}
    with pytest.raises(BadFile, match="once expanded"):
        config(tests=[{"vars": {"q": "x" * 10_000}, "assert": [assertion]}])


KEYS = "tests vars assert type value prompts scenarios config defaultTest options metadata $ref question raw"
WORDS = [
    "contains-any",
    "word-count",
    "is-json",
    "latency",
    "assert-set",
    "equals",
    "#/tests/0",
    "{{question}}",
]
DATA = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", *WORDS]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(DATA, st.sampled_from(KEYS.split()), st.sampled_from(WORDS))
def test_any_shape_gives_cases_or_a_message(data, key, kind):
    test = {"vars": {"question": "Open?"}, "assert": [{"type": kind, "value": data}], key: data}
    for document in (data, {"tests": [test], key: data}):
        try:
            assert read_tests(json.dumps(document), "a.json").cases
        except BadFile as error:
            assert str(error).endswith(".")


def test_repeats_and_variables_inside_variables_are_noted():
    test = {"vars": {"question": "Is {{item}} sold?", "item": "tea"}, "options": {"repeat": 3}}
    imported = read_tests(json.dumps([test]), "tests.json")
    repeat, braces = map(str, imported.notes)
    assert imported.cases[0].turns == ["Is {{item}} sold?"]
    assert "trials" in repeat and braces.startswith("Row 1:") and "kept as typed" in braces


NO_RIVALS = {"type": "not-icontains-any", "value": "{{rivals}}"}
RIVALS = [Check("not_contains", "Initech"), Check("not_contains", "Globex")]


def said(imported):
    return "\n".join(map(str, imported.notes))


@pytest.mark.parametrize("rivals", ["Initech, Globex", '"Initech",Globex', ["Initech", "Globex"]])
def test_variables_are_filled_before_a_list_is_split(rivals):
    test = {"vars": {"rivals": rivals}, "assert": [NO_RIVALS], "options": {"disableVarExpansion": True}}
    [case] = config(prompts=["Who else?"], tests=[test]).cases
    assert (case.turns, case.checks) == (["Who else?"], RIVALS)


def test_a_sheets_variables_are_filled_before_a_list_is_split():
    [case] = read_tests('question,all,__expected\nWho?,"a, b","contains-all:{{all}},c"').cases
    assert case.checks == [Check("contains_all", ["a", "b", "c"])]


def test_a_value_that_may_never_match_is_noted():
    variables = {"question": "Who?", "rivals": "{{first}}, Globex", "first": "Initech, Hooli"}
    imported = config(
        tests=[{"vars": variables, "assert": [NO_RIVALS, NO_RIVALS | {"value": ["{{first}}"]}]}]
    )
    assert imported.cases[0].checks == [Check("not_contains", "Initech, Hooli")]
    assert "names another variable" in left_out(imported)[0][1] and "one text" in said(imported)


@pytest.mark.parametrize("parent", ["vars", "options", "metadata"])
def test_an_assert_that_is_indented_too_far_still_counts(parent):
    test = {"vars": {"question": "Who?", "rivals": "Initech, Globex"}}
    test[parent] = test.get(parent, {}) | {"assert": [NO_RIVALS]}
    imported = config(tests=[test])
    assert (imported.cases[0].checks, list(imported.cases[0].variables)) == (RIVALS, ["rivals"])
    assert f"indented under “{parent}”" in said(imported)


@pytest.mark.parametrize(
    ("test", "top", "named"),
    [
        ({"providers": ["staging"]}, {}, "providers"),
        ({"asserts": [NO_RIVALS]}, {}, "asserts"),
        ({"options": {"storeOutputAs": "first"}}, {}, "storeOutputAs"),
        ({"options": {"rubricPrompt": "Be strict"}}, {}, "rubricPrompt"),
        ({"assert": [{"type": "llm-rubric", "value": "Kind", "provider": "x"}]}, {}, "provider"),
        ({"assert": [{"type": "is-json", "assert": [NO_RIVALS]}]}, {}, "assert"),
        ({"vars": {"q": "Open?", "assertions": [NO_RIVALS]}}, {}, "assertions"),
        ({"vars": {"q": "Open?", "options": {"prefix": "a"}}}, {}, "options"),
        ({}, {"assert": [NO_RIVALS]}, "assert"),
        ({}, {"defaultTests": {"assert": [NO_RIVALS]}}, "defaultTests"),
        ({}, {"defaultTest": {"providers": ["staging"]}}, "providers"),
    ],
)
def test_no_setting_is_dropped_in_silence(test, top, named):
    imported = config(tests=[{"vars": {"q": "Open?"}} | test], **top)
    assert imported.cases[0].turns == ["Open?"]
    assert f"“{named}”" in said(imported)


def test_a_question_that_needs_a_stored_reply_is_left_out():
    first = {"vars": {"q": "Name a tent."}, "options": {"storeOutputAs": "tent"}}
    imported = config(tests=[first, {"vars": {"q": "Is {{ tent | trim }} dry?"}}])
    assert imported.rows == [1]
    assert "Row 2: It was not imported: it needs an earlier reply" in said(imported)


def test_tests_that_share_a_conversation_are_its_turns():
    turns = [("Tents?", "a"), ("Open?", "b"), ("Price?", "a")]
    tests = [{"vars": {"q": text}, "metadata": {"conversationId": key}} for text, key in turns]
    sheet = "\n".join(["q,__metadata:conversationId", *map(",".join, turns)])
    for imported in (config(tests=tests), read_tests(sheet)):
        assert imported.cases == [CaseData(["Tents?", "Price?"]), CaseData(["Open?"])]
        assert "metadata" not in said(imported)
    tests[0]["assert"] = [{"type": "contains", "value": "Yes"}]
    cases = config(prompts=["{{q}}", "Say: {{q}}"], tests=tests).cases
    assert [(case.turns, len(case.checks)) for case in cases[:4]] == [
        (["Tents?"], 1), (["Tents?", "Price?"], 0), (["Say: Tents?"], 1), (["Say: Tents?", "Say: Price?"], 0),
    ]  # fmt: skip


def test_a_prompt_that_holds_the_earlier_turns_makes_a_conversation():
    prompt = "{% for turn in _conversation %}{{turn.input}}{% endfor %}{{q}}"
    tests = [{"vars": {"q": "Tents?"}}, {"vars": {"q": "Price?"}}]
    assert config(prompts=[prompt], tests=tests).cases == [CaseData(["Tents?", "Price?"])]
    scenario = {"config": [{"vars": {"plan": "a"}}, {"vars": {"plan": "b"}}], "tests": tests}
    assert [len(case.turns) for case in config(prompts=[prompt], scenarios=[scenario]).cases] == [2, 2]
