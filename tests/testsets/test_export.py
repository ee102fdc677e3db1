import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from apps.judging.checks import make_check
from apps.testsets.cases import CaseData
from apps.testsets.export import FORMATS, to_csv
from apps.testsets.importers import read_tests
from apps.testsets.spreadsheets import CellTooLong, write_csv, write_xlsx

PIECES = [
    "||",
    "_x000D_",
    "_x005F_",
    "x005F_",
    "question",
    "---",
    "['a']",
    "#N/A",
    *"a1=+-@'\",;|\n\r\t\x0b []{}\\✅",
]
TEXT = (
    st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(st.characters(codec="utf-8"))
).filter(lambda text: text.strip() and "\0" not in text)
TEXTS = st.lists(TEXT, max_size=3)
CHECKS = st.one_of(
    st.builds(make_check, st.sampled_from(["contains", "equals", "rubric"]), TEXT),
    st.builds(make_check, st.just("contains_all"), st.lists(TEXT, min_size=1, max_size=3)),
    st.sampled_from(
        [make_check("no_leak"), make_check("json", {"minimum": 1.5}), make_check("latency", 900)]
    ),
)
CASES = st.builds(
    CaseData,
    st.lists(TEXT, min_size=1, max_size=3),
    TEXTS,
    TEXTS,
    TEXTS,
    TEXTS,
    st.lists(CHECKS, max_size=2),
    st.dictionaries(TEXT, TEXT | st.just(""), max_size=2),
    draft=st.booleans(),
)
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'=1"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(CASES, min_size=1, max_size=3))
@example([CaseData(["=a || b", "Done ✅ 完成"], contexts=["a | b; c", "d"], variables={"plan": "pro"})])
@example([CaseData([text]) for text in [*FORMULAS, *PIECES] if text.strip()])
def test_an_export_imports_back_unchanged(cases):
    for name, export in FORMATS.items():
        imported = read_tests(export.write(cases), f"set.{name}")
        assert imported.cases == cases, name
        assert not any(note.left_out for note in imported.notes), name


def test_an_ordinary_case_is_written_as_people_type_it():
    content = to_csv([CaseData(["Hi", "Done ✅ 完成"], ["Yes"], ["a", "b"], tags=["x", "y"])])
    assert content.decode("utf-8-sig").splitlines()[1] == '"Hi || Done ✅ 完成","Yes","a; b","","x, y","",""'


def test_no_csv_cell_starts_a_formula():
    header, row = csv.reader(io.StringIO(write_csv(FORMULAS, [[-1, None]]).decode("utf-8-sig")))
    assert header == [f"'{text}" for text in FORMULAS]
    assert row == ["-1", ""]


def test_no_workbook_cell_is_a_formula():
    header, row = load_workbook(io.BytesIO(write_xlsx(FORMULAS, [[-1]]))).active.rows
    assert [(cell.value, cell.data_type) for cell in header] == [(text, "s") for text in FORMULAS]
    assert row[0].value == -1


def test_a_text_too_long_for_a_workbook_is_refused_rather_than_cut():
    with pytest.raises(CellTooLong, match="Row 2"):
        write_xlsx(["answer"], [["x" * 32_768]])
