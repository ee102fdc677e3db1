"""Sheets, titles, header rows and what a workbook shows or hides."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.http import QueryDict
from openpyxl import Workbook
from openpyxl.styles import Font

from apps.testsets.cases import CaseData
from apps.testsets.forms.preview import Preview
from apps.testsets.importers import BadFile, ColumnMapping, read_tests
from tests.testsets.test_import_tables import notes, questions, workbook


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def book_of(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


TESTS = [["Ready for May?", None, None, "Ann"], [], [None, "Guest asks", "We say"], [None, "Open?", "Yes"]]
BOOK = saved(book_of(Cover=[], Tests=TESTS, More=[["We say", "Guest asks"], ["No", "Shut?"]]))


@pytest.mark.parametrize(
    "title",
    [
        ["Shop tests", "Draft two"],
        ["Test plan", "1 May 2026"],
        ["Topic", "Hours"],
        ["Questions", "Version 3"],
    ],
)
@pytest.mark.parametrize(
    "header",
    [
        ["Question", "We say"],
        ["Guest asks", "We say"],
        ["Guest asks", "Correct answer"],
        ["Guest asks", "We say", "Owner"],
    ],
)
def test_a_title_of_two_cells_is_not_the_header(title, header):
    imported = read_tests(workbook(title, header, ["Open?", "Yes", "Ann"][: len(header)]))
    assert [case.turns for case in imported.cases] == [["Open?"]]
    assert [column.name for column in imported.columns] == header


@pytest.mark.parametrize(
    "first",
    ["Hello,Hi", "Good morning,Welcome", "Hallo,Guten Tag", "Cancel my order,Done", "Returns,Within 30 days"],
)
def test_a_short_first_row_is_kept(first):
    text = f"{first}\nHow long do refunds take?,5 days"
    assert read_tests(text, "a.csv").rows == [1, 2]
    assert read_tests(workbook(*(line.split(",") for line in text.splitlines()))).rows == [1, 2]


def test_a_header_that_is_a_guess_is_named():
    assert "Row 1: “Kysymys, Vastaus” was taken as the header" in notes(
        read_tests("Kysymys,Vastaus\nAuki?,On", "a.csv")
    )


@pytest.mark.parametrize("sheet", ["Tests", " tests", "2"])
def test_the_sheet_and_the_header_row_can_be_chosen(sheet):
    assert read_tests(BOOK, mapping=ColumnMapping(sheet=sheet, header_row=3)).cases == [CaseData(["Open?"])]


def test_a_header_row_can_be_chosen_in_text():
    text = "Ready? Yes, nearly\n\nGuest asks;We say\nOpen?;Yes"
    assert read_tests(text, "a.csv", ColumnMapping(header_row=3)).cases == [CaseData(["Open?"])]


@pytest.mark.parametrize(
    ("content", "choice", "message"),
    [
        (BOOK, {}, "“Cover” is empty.*“Tests”, “More”"),
        (BOOK, {"sheet": "4"}, "no sheet “4”.*“Cover”, “Tests”"),
        (BOOK, {"sheet": "Tests", "header_row": 2}, "Row 2 is empty"),
        ("Open?", {"sheet": "Tests"}, "not an Excel workbook"),
        ('[{"question": "Open?"}]', {"header_row": 1}, "no header row"),
        ("question\nOpen?", {"header_row": 1, "has_header": False}, "no header"),
    ],
    ids=range(6),
)
def test_a_choice_that_does_not_fit_is_refused(content, choice, message):
    with pytest.raises(BadFile, match=message):
        read_tests(content, mapping=ColumnMapping(**choice))


def test_column_choices_follow_their_columns_to_another_header_row_and_sheet():
    def after(shown, roles=None, **choices):
        data = QueryDict(mutable=True)
        if shown:
            data.update({"header": shown.header, "sheet": shown.sheet})
            data.update({"shown_header": shown.header, "shown_sheet": shown.sheet})
            data.setlist("position", list(map(str, shown.imported.layout.positions)))
            columns = shown.imported.columns
            data.setlist("column", [column.name for column in columns])
            data.setlist("shown", [column.role for column in columns])
            data.setlist("role", [(roles or {}).get(i, column.role) for i, column in enumerate(columns)])
            data.setlist("corrected", list(map(str, shown.mapping.roles)))
        data.update(choices)
        return Preview(data, SimpleUploadedFile("a.xlsx", BOOK))

    empty = after(None)
    assert empty.error and empty.imported.layout.sheets == ["Cover", "Tests", "More"]
    mended = after(after(empty, sheet="Tests"), {1: "question", 2: "reference"}, header="3")
    assert mended.cases == [CaseData(["Open?"], ["Yes"])]
    assert after(mended, sheet="More").cases == [CaseData(["Shut?"], ["No"])]


def test_the_commands_take_a_sheet_and_a_header_row(tmp_path, capsys):
    (file := tmp_path / "a.xlsx").write_bytes(BOOK)
    call_command("import_tests", str(file), "--dry-run", "--sheet", "Tests", "--header-row", "3")
    assert [case["turns"] for case in json.loads(capsys.readouterr().out)["cases"]] == [["Open?"]]
    call_command("import_tests", str(file), "--dry-run", "--sheet", "More", "--header-row", "0")
    assert len(json.loads(capsys.readouterr().out)["cases"]) == 2


@pytest.mark.parametrize("header", ["question,__expected", "question,checks", "reference,question,tags"])
def test_a_command_prints_a_warning_once_with_its_rows(header, tmp_path, capsys):
    row = "Answer {0},,a" if header.endswith("tags") else "Size {0}?,Answer {0}"
    (file := tmp_path / "a.csv").write_text("\n".join([header, *map(row.format, range(250)), "a,b"]))
    call_command("import_tests", str(file), "--dry-run")
    assert len(capsys.readouterr().err.splitlines()) <= 12


def test_hidden_rows_and_headings_are_noted():
    rows = [["Question", "Reference", "Tags"], ["Returns"], ["Open?", "Yes", "a", "b"], ["Old?", "No"]]
    book = book_of(Tests=[*rows, ["Shipping"], ["Gone?"], ["Wide?"]])
    sheet = book.worksheets[0]
    sheet.merge_cells("A2:C2")
    sheet.merge_cells("A7:B7")
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["C"].hidden = True
    sheet["A5"].font, sheet["A6"].font = Font(bold=True), Font(strike=True)
    assert questions(saved(book)) == ["Open?", "Old?", "Shipping", "Gone?", "Wide?"]
    said = notes(read_tests(saved(book)))
    for text in (
        "Row 2: It is a heading",
        "Row 4: It is hidden",
        "Row 5: It is bold",
        "Row 6: Its",
        "“Tags” is",
    ):
        assert text in said
    assert "quotes" not in said


def test_cells_that_are_merged_in_every_row_are_no_headings():
    book = book_of(Tests=[["Question", None, "Reference"], ["Hello"], ["Help", None, "Sure"]])
    for row in (1, 2, 3):
        book.worksheets[0].merge_cells(f"A{row}:B{row}")
    assert questions(saved(book)) == ["Hello", "Help"]


NUMBERS = [
    (0.125, "0.0#%", "12.5%"),
    (0.12345, "0.0#%", "12.35%"),
    (0.12, "#.##%", "12%"),
    (0.125, "0.0?\\ %", "12.5 %"),
    (12.5, '0.0"%"', "12.5%"),
    (12.5, "0.0\\%", "12.5%"),
    (1249.5, '#,##0.0# "€"', "1,249.5 €"),
    (5, '0 "of 10; or so"', "5 of 10; or so"),
    (30, 'General" days"', "30 days"),
    (-5, "$0.00;($0.00)", "($5.00)"),
    (-5, "0.0;[Red]-0.0", "-5.0"),
    (0, '0.00;-0.00;"free"', "free"),
    (49.9, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$49.90"),
    (12000, '0,"k"', "12k"),
    (5550100, "000\\-0000", "555-0100"),
    (1.5, "# ?/?", "1.5"),
    (1200, "0.0E+00", "1200"),
    (7, "@", "7"),
]


def test_a_number_reads_as_its_format_shows_it():
    formats = {f"B{row}": number_format for row, (_, number_format, _) in enumerate(NUMBERS, 2)}
    content = workbook(
        ["question", "reference"], *(["What?", value] for value, *_ in NUMBERS), formats=formats
    )
    assert [case.references for case in read_tests(content).cases] == [[shown] for *_, shown in NUMBERS]
