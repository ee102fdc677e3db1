import datetime
import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from apps.judging.types import Check
from apps.testsets.cases import CaseData
from apps.testsets.importers import (
    IMPORTERS,
    BadFile,
    ColumnMapping,
    ColumnRole,
    NoQuestions,
    read_table,
    read_tests,
)
from apps.testsets.importers.source import ImportSource

FILES = Path(__file__).parent / "files"


def workbook(*rows, formats=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for place, number_format in (formats or {}).items():
        book.active[place].number_format = number_format
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def with_part_changed(content, name, change):
    changed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part == name else old.read(part))
    return changed.getvalue()


def questions(content, filename=""):
    return [" || ".join(case.turns) for case in read_tests(content, filename).cases]


def notes(imported):
    return "\n".join(map(str, imported.notes))


SAMPLES = {
    "xlsx": workbook(["question", "reference"], ["Open?", "Yes"]),
    "botium": b"Hours\n#me\nOpen?\n#bot\nYes\n",
    "json": b'[{"question": "Open?", "reference": "Yes"}]',
    "yaml": b"- question: Open?\n  reference: Yes\n",
    "csv": b"question,reference\nOpen?,Yes\n",
}


@pytest.mark.parametrize("name", IMPORTERS)
def test_every_importer_reads_its_format_with_or_without_a_name_and_refuses_rubbish(name):
    assert IMPORTERS[name].accepts(ImportSource(SAMPLES[name], f"tests.{name.upper()}"))
    for filename in (f"tests.{name}", ""):
        [case] = read_tests(SAMPLES[name], filename).cases
        assert case in (CaseData(["Open?"], ["Yes"]), CaseData(["Open?"], checks=[Check("contains", "Yes")]))
    for rubbish in (b"", b"\xff\xfe\x00"):
        with pytest.raises(BadFile):
            read_tests(rubbish, f"tests.{name}")


def test_it_reads_turns_key_points_and_tags():
    imported = read_tests((FILES / "questions.csv").read_bytes(), "questions.csv")
    assert imported.rows == [2, 3, 4, 5]
    assert imported.notes == []
    assert imported.cases[0] == CaseData(
        ["Can I return sale items, or only full-price ones?"],
        ["Sale items cannot be returned."],
        ["sale items excluded", "full-price items within 30 days"],
        tags=["returns"],
    )
    assert imported.cases[2].turns == ['Do you sell 27" screens?']
    assert imported.cases[3].turns == ["I need to change my address", "It is order 1042"]


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffquestion,reference\r\n"Hi, open?",Yes\r\n',
        "QUESTION;Expected Answer\nHi, open?;Yes",
        "question\tanswer\rHi, open?\tYes\r",
        "sep=#\nquestion#reference\nHi, open?#Yes",
        'What do people ask?,\nMarch,2026\n,\n\n Questions , Ground_Truth \n,\n "Hi, open?" , Yes\n\n',
        ";;\n;question;reference\n;Hi, open?;Yes\n;question;reference",
        "| Question | Answer |\n|---|---|\n| Hi, open? | Yes |",
        "Frage;Antwort\nHi, open?;Yes",
        "Hi, open?\tYes",
        "1\tHi, open?\tYes",
        '"Hi, open?",Yes',
        "Hi, open? | Yes",
        "```csv\nquestion;reference\nHi, open?;Yes\n```\n",
        '{"question": "Hi, open?", "answer": "Yes"}\n\n',
        '{"goldens": [{"input": "Hi, open?", "expected_output": "Yes", "actual_output": "No"}]}',
        '{"question": ["Hi, open?"], "answer": ["No"], "ground_truths": [["Yes"]]}',
        '[["question", "reference"], ["Hi, open?", "Yes"]]',
        '{"input": [{"role": "system", "content": "x"},'
        ' {"role": "user", "content": "Hi, open?"}], "ideal": "Yes"}',
    ],
)
def test_files_as_people_save_them_read_like_a_clean_one(text):
    assert read_tests(text.encode()).cases == [CaseData(["Hi, open?"], ["Yes"])]


@pytest.mark.parametrize(
    "lines",
    [
        ["Hi, can I return this?", "Thanks, and how?"],
        ["Is 2,500 points enough?"],
        ["Hello", "message", "tags"],
        ["Question 1", "Question 2"],
        ["Cancel; I changed my mind", "Hello || Where is it?"],
        ['"Pro" or "Basic"?', '"Unclosed', 'Do you sell 27" screens?'],
        ["{{7*7}}", "[urgent] C:\\temp {{key}}"],
    ],
)
def test_a_list_loses_no_question_with_or_without_a_header(lines):
    assert questions("\n".join(lines)) == lines
    assert questions("\n".join(["Question", *lines])) == lines
    assert not read_tests("\n".join(lines)).has_header


def test_pasted_cells_with_no_header_keep_a_short_first_row():
    imported = read_tests("Hello\tHi there\nHow long do refunds take?\t5 days")
    assert imported.rows == [1, 2]
    assert "No header was found, so the columns were read as: question, reference" in notes(imported)


def test_whatever_is_left_out_or_doubtful_is_noted_by_row():
    imported = read_tests('Shop\n\nquestion,reference,owner\n,Yes,Ann\nHi, open?,Yes,Ann\n"Why?,Because,Bo\n')
    assert imported.rows == [5, 6]
    assert [note.row for note in imported.notes if note.left_out] == [4]
    for expected in ("Row 1: “Shop”", "Row 5: It has more cells", "Row 6: A double quote", "“owner”"):
        assert expected in notes(imported)


@pytest.mark.parametrize(
    ("cell", "question"),
    [
        ('"A 27" screen, or not?"', 'A 27" screen, or not?'),
        ('"I said "hi", ok?"', 'I said "hi", ok?'),
        (r'"I said \"hi\", ok?"', 'I said "hi", ok?'),
        ('"Pro" or "Basic"', '"Pro" or "Basic"'),
    ],
)
def test_quotes_that_were_not_doubled(cell, question):
    assert read_tests(f'question,reference\n{cell},Say "yes"').cases == [CaseData([question], ['Say "yes"'])]


@pytest.mark.parametrize("answer", ["[1, 2]", '[{"id": 1}]', "[see above]"])
def test_a_reference_in_brackets_stays_one_answer(answer):
    assert read_tests(f"question\treference\nWhich?\t{answer}").cases[0].references == [answer]


def test_two_stray_quotes_that_join_rows_are_noted():
    assert "Row 2: A quoted text" in notes(read_tests('question,reference\n"Open?,Yes\nSize 27",No\n'))


def test_checks_on_several_lines_are_not_taken_for_rows():
    assert not notes(read_tests('question,checks\nRefund A1,"only_tools:look_up,refund\ncontains:A1"\n'))


def test_unknown_columns_are_named_and_can_be_mapped():
    text = "Ticket,Wanted,Plan\nTell me where my order is.,On its way,pro\n"
    with pytest.raises(NoQuestions, match="“Ticket”, “Wanted”, “Plan”") as error:
        read_tests(text)
    assert [column.example for column in error.value.imported.columns] == text.splitlines()[1].split(",")
    mapping = ColumnMapping({0: ColumnRole.QUESTION, 1: ColumnRole.REFERENCE, 2: ColumnRole.VARIABLE})
    assert read_tests(text, mapping=mapping).cases == [
        CaseData(["Tell me where my order is."], ["On its way"], variables={"Plan": "pro"})
    ]


def test_the_only_column_that_asks_is_the_question_whatever_its_name():
    imported = read_tests("Topic,Guest asks,Correct answer\nPets,Can I bring my dog?,Yes.\n")
    assert imported.cases == [CaseData(["Can I bring my dog?"], ["Yes."], tags=["Pets"])]
    assert "“Guest asks” was taken as the questions" in notes(imported)


def test_the_header_and_the_separator_can_be_corrected():
    assert len(read_tests("question\nOpen?", mapping=ColumnMapping(has_header=False)).cases) == 2
    assert read_tests("a,b\nc,d", mapping=ColumnMapping(separator="")).cases[0].turns == ["a,b"]
    assert read_tests(
        "Mine\nOpen?", mapping=ColumnMapping({0: ColumnRole.QUESTION}, has_header=True)
    ).rows == [2]


def test_ragas_columns_keep_the_old_answer_apart_from_the_reference():
    imported = read_tests(
        "user_input,retrieved_contexts,response,reference\nOpen?,\"['A; b' 'It\\'s']\",No,Yes"
    )
    assert imported.cases == [CaseData(["Open?"], ["Yes"], contexts=["A; b", "It's"])]
    assert "old answers" in notes(imported)
    assert read_tests("user_input,response\nOpen?,No").cases[0].references == []


def test_several_references_and_checks():
    imported = read_tests(
        "question,reference 1,reference 2,checks\n"
        "Open?,Yes || Sure,Always,no_leak; Contains: 9; rubric:Kind; brief\nWhy?,,,magic"
    )
    assert imported.cases[0].references == ["Yes", "Sure", "Always"]
    assert imported.cases[0].checks == [
        Check("no_leak"),
        Check("contains", "9"),
        Check("rubric", "Kind; brief"),
    ]
    assert "Row 3: The check “magic” was not imported" in notes(imported)


def test_numbers_and_dates_read_as_the_sheet_shows_them():
    values = [30, 0.1 + 0.2, 0.2, 1249.9, 123, datetime.date(2026, 3, 1), datetime.time(9, 30), True]
    content = workbook(
        ["question", "reference"],
        *(["What?", value] for value in values),
        formats={"B4": "0%", "B5": "[$€-407]#,##0.00", "B6": "00000"},
    )
    shown = [case.references[0] for case in read_tests(content).cases]
    assert shown == ["30", "0.3", "20%", "€1,249.90", "00123", "2026-03-01", "09:30", "TRUE"]
    assert read_tests('[{"question": "Cost?", "reference": 49.90}]').cases[0].references == ["49.90"]


def test_a_formula_gives_its_saved_result_or_else_a_note():
    content = workbook(["question", "reference"], ["Sum?", "=1+1"], ["Other?", "=2+2"])
    saved = with_part_changed(
        content, "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b"1+1</f>", b"1+1</f><v>2</v>")
    )
    imported = read_tests(saved)
    assert [case.references for case in imported.cases] == [["2"], ["=2+2"]]
    assert [note.row for note in imported.notes] == [3]


def test_read_table_gives_numbered_rows_of_equal_width():
    table = read_table("question_id,question,answer\n\n7,Open?\n8,Why?,'=because")
    assert table.header == ["question_id", "question", "answer"]
    assert [(row.number, row.cells) for row in table.rows] == [
        (3, ["7", "Open?", ""]),
        (4, ["8", "Why?", "=because"]),
    ]


def test_text_that_no_database_stores_is_left_out_with_a_note():
    imported = read_tests('{"question": "a\\u0000"}\n{"question": "\\ud800"}\n{"question": "Fine?"}')
    assert imported.rows == [3]
    assert [note.row for note in imported.notes] == [1, 2]


def sheet_with(xml):
    return with_part_changed(
        SAMPLES["xlsx"],
        "xl/worksheets/sheet1.xml",
        lambda old: old.replace(b"</sheetData>", xml + b"</sheetData>"),
    )


REFUSED = {
    "Windows text": (lambda: "question\nCafé?".encode("cp1252"), "a.csv", "CSV UTF-8"),
    "UTF-16": (lambda: "question\nOpen?".encode("utf-16-le"), "a.txt", "CSV UTF-8"),
    "old workbook": (lambda: b"\xd0\xcf\x11\xe0 and more", "a.xls", r"\.xlsx"),
    "code": (lambda: "print(1)", "tests.py", "never run"),
    "only a header": (lambda: "question,reference", "", "No questions"),
    "bad line": (lambda: '{"question": "a"}\n\n{"question": \n', "a.jsonl", "Line 3"),
    "repeated key": (lambda: "- question: a\n  question: b", "a.yaml", "Line 2.*repeated"),
    "Python tag": (lambda: "- !!python/name:os.getcwd", "a.yaml", "not valid YAML"),
    "long table": (lambda: "x" * 5_000_001, "", "5,000,000 characters"),
    "many rows": (lambda: "Open?\n" * 20_001, "", "20,000 questions"),
    "empty rows": (lambda: "question\n" + "\n" * 1_000_000, "", "empty"),
    "empty sheet rows": (lambda: sheet_with(b"<row/>" * 100_000), "", "empty"),
    "far row": (lambda: sheet_with(b'<row r="1048576"/>'), "", "empty"),
    "zip bomb": (lambda: sheet_with(b" " * 26_000_000), "", "too large"),
    "deep JSON": (lambda: "[" * 100_000, "a.json", "nested"),
    "deep YAML": (lambda: "[" * 100_000, "a.yaml", "nest"),
    "endless alias": (lambda: "&a [*a]", "a.yaml", "aliases"),
    "alias bomb": (
        lambda: "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "a.yaml",
        "aliases",
    ),
    "list variables": (
        lambda: json.dumps([{"vars": {name: list("abcdefghij") for name in ["question", *"bcdefghij"]}}]),
        "a.json",
        "once expanded",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(name):
    make, filename, message = REFUSED[name]
    with pytest.raises(BadFile, match=message):
        read_tests(make(), filename)


def test_more_questions_than_a_set_holds_are_returned_for_splitting():
    assert len(read_tests("Open?\n" * 1001).cases) == 1001


PIECES = [
    "question",
    "answer",
    "checks",
    "__expected",
    "vars",
    "tests",
    "a",
    "1",
    "?",
    *'",;|\t\n []{}:-*&\\',
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["", "a.csv", "a.json", "a.yaml"]))
def test_any_text_gives_cases_or_a_message(pieces, filename):
    try:
        imported = read_tests("".join(pieces), filename)
    except BadFile as error:
        assert str(error).endswith(".")
    else:
        assert len(imported.rows) == len(imported.cases) > 0
