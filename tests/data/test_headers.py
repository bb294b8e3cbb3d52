"""Files with no header, and rows beneath a header that are not data."""

from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("_either_path")

ANSWERS = "yes,a\nno,b\nyes,b\nno,a\n" * 3


@pytest.mark.parametrize(
    ("content", "formula"),
    [
        ("60,1\n60,1\n57,0\n58,1\n", "`1` ~ `60`"),
        ("60,1\n57,0\n58,1\n", "y ~ x"),
        (ANSWERS, "yes ~ a"),
        ("Ann,60,1\nBen,57,0\nCy,58,1\n", "`1` ~ `60`"),
    ],
)
def test_a_row_of_values_is_not_taken_for_a_header(refusal, content, formula):
    Path("t.csv").write_text(content)
    assert "`data: {names:" in refusal(formula=formula)


@pytest.mark.parametrize("header", ["y,2019,2020,name", "0,1,2,3", "1,2,3,name"])
def test_numbers_can_be_names(read, header):
    Path("t.csv").write_text(f"{header}\n1,2,4,a\n0,1,3,b\n1,3,5,c\n")
    outcome, predictor, *_ = header.split(",")
    assert read(formula=f"`{outcome}` ~ `{predictor}`").counts == (3, 3)


@pytest.mark.parametrize("start", ["", "\ufeff", "sep=;\n", "X;Y\n"])
def test_names_keep_the_first_row_and_those_equal_to_it(read, start):
    Path("t.csv").write_text(f"{start}60,5;1\n60,5;1\n57;0\n", "utf-8")
    found = read({"path": "t.csv", "names": ["x", "y"]})
    assert (found.cases, found.events) == ({"x": [57, 60.5, 60.5]}, 2)


def test_names_serve_a_sheet_and_no_source_that_names_itself(read, refusal):
    table = pd.DataFrame({"a": [60, 60, 57], "b": [1, 1, 0]})
    table.to_excel("t.xlsx", header=False, index=False)
    table.to_parquet("t.parquet")
    assert read({"path": "t.xlsx", "names": ["x", "y"]}).cases == {"x": [57, 60, 60]}
    assert "names its own columns" in refusal({"path": "t.parquet", "names": ["x", "y"]})


def test_names_replace_a_header_only_when_it_is_skipped(read, refusal):
    Path("t.csv").write_text(f"returns,plan\n{ANSWERS}")
    assert "skip: 1" in refusal({"path": "t.csv", "names": ["y", "x"]})
    assert read({"path": "t.csv", "names": ["y", "x"], "skip": 1}).counts == (12, 12)
    assert "line 2: the row has 2 values" in refusal({"path": "t.csv", "names": ["y", "x", "z"], "skip": 1})


@pytest.mark.parametrize("subheader", [{}, {"subheader": 1}, {"subheader": 2}])
def test_a_qualtrics_export_needs_no_setting(read, subheader):
    imports = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"'
    Path("t.csv").write_text(f"y,x\nWould you return?,Plan\n{imports}\n{ANSWERS}")
    assert read({"path": "t.csv", **subheader}).counts == (12, 12)


@pytest.mark.parametrize("row", ["Would you return?,Which plan do you have?", "Response,Response", "Return,Your plan"])
def test_a_row_of_questions_is_not_a_case(read, refusal, row):
    Path("t.csv").write_text(f"y,x\n{row}\n{ANSWERS}")
    assert "subheader: 1" in refusal(event="yes")
    assert read({"path": "t.csv", "subheader": 1}).counts == (12, 12)
    assert read({"path": "t.csv", "subheader": 0}, event="yes").counts == (13, 13)
