import gzip
from pathlib import Path

import pytest

from reportgen.data.sources import delimited

pytestmark = pytest.mark.usefixtures("_either_path")

LAYOUTS = {
    "plain": "y,x,g\n1,1.5,a\n0,2,b\n",
    "semicolons": "y;x;g\n1;1,5;a\n0;2;b\n",
    "tabs": "y\tx\tg\n1\t1.5\ta\n0\t2\tb\n",
    "pipes": "y|x|g\n1|1.5|a\n0|2|b",
    "announced": "sep=^\r\ny^x^g\r\n1^1.5^a\r\n0^2^b\r\n",
    "byte-order mark": "\ufeffy,x,g\r\n1,1.5,a\r\n0,2,b\r\n",
    "old line ends": "y,x,g\r1,1.5,a\r0,2,b\r",
    "mixed line ends": "y,x,g\r\n1,1.5,a\n0,2,b\r\n",
    "titles": "Trial of x\nExported 2024-01-05, by the ward\n\ny,x,g\n1,1.5,a\n0,2,b\n",
    "title with an open quote": '"Trial\ny,x,g\n1,1.5,a\n0,2,b\n',
    "empty rows": "y,x,g\n\n1,1.5,a\n,,\n , ,\n0,2,b\n,,\n\n",
    "trailing separators": "y,x,g\n1,1.5,a,\n0,2,b,,\n",
    "padded": 'y , x , g\n 1 , 1.5 , "a" \n0,2,b\x00\n',
    "quoted": '"y","x","g"\n"1","1.5","a"\n"0","2","b"\n',
    "other case": "Y,X,G\n1,1.5,a\n0,2,b\n",
    "wrapped header": 'y,"Nurse\'s\nnote",x,g\n1,"two\nlines",1.5,a\n0,6" tall,2,b\n',
    "dashes beneath the header": "y,x,g\n-,---,--\n1,1.5,a\n0,2,b\n",
    "joined files": "y,x,g\n1,1.5,a\ny,x,g\n0,2,b\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_reads_as_its_clean_twin(read, layout):
    Path("t.csv").write_bytes(LAYOUTS[layout].encode())
    found = read(formula="y ~ x + g")
    assert (found.cases, found.events, found.counts) == ({"x": [1.5, 2], "g": ["a", "b"]}, 1, (2, 2))


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("c,0,4.2 mg", ["line 7", "'x'", "'4.2 mg'", "missing"]),
        ("c,0", ["line 7", "2 values", "3 columns"]),
        ("c,0,1,5", ["line 7", "4 values"]),
        ('"c,0,1', ["line 7", "quote"]),
        ("Total,1,6", ["line 7", "totals", "footer: 1"]),
        ("c,2,6", ["line 7", "'y'", "`event`"]),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_a_bad_row_is_refused_by_its_line(refusal, name, row, words):
    content = f'Title\nnote,y,x\n"two\nlines",1,1\n\nb,0,2\n{row}\n'.encode()
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    message = refusal(name)
    assert all(word in message for word in words), message


def test_a_late_decimal_and_a_late_stray_are_seen_among_merged_rows(read, refusal):
    rows = "y,x\n" + "0,1\n1,2\n" * 15_000
    Path("t.csv").write_text(rows + "1,2.6\n")
    assert read().cases["x"][-1] == 2.6
    Path("t.csv").write_text(rows + "1,two\n")
    assert "line 30002, column 'x': 'two'" in refusal()


def test_subheader_leaves_out_units_and_questions(read, refusal):
    Path("t.csv").write_text("y,x\n\n,mg\n,How much?\n1,1\n0,2\n")
    assert "subheader" in refusal()
    assert read({"path": "t.csv", "subheader": 2}).cases == {"x": [1, 2]}


def test_decimal_commas_beside_tabs_put_a_point_in_doubt(refusal):
    Path("t.csv").write_text("y\tx\tunused\n1\t1.026\t0,5\n0\t980\t1,5\n")
    assert "'1.026' could have a decimal mark or a thousands mark" in refusal()


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ('y,x\n1,"1,642"\n', "y;x\n0;2,5\n", "do not all write numbers alike"),
        ("y,x\n1,01/02/2024\n", "y,x\n0,13.02.2024\n", "date_order"),
    ],
)
def test_one_file_does_not_settle_another_that_is_written_differently(refusal, first, second, words):
    Path("1.csv").write_text(first)
    Path("2.csv").write_text(second)
    assert words in refusal("*.csv")


def test_the_dot_leaves_out_the_row_numbers_that_pandas_wrote(read):
    Path("t.csv").write_text("Unnamed: 0,y,x\n0,1,1\n1,0,2\n")
    assert read(formula="y ~ .").cases == {"x": [1, 2]}


def test_a_row_that_is_blank_only_where_used_is_counted(read):
    Path("t.csv").write_text("id,y,x\n1,1,1\n2,,\n3,0,2\n")
    assert read().counts == (3, 2)


def test_a_label_can_hold_a_line_break(read, write_columns):
    write_columns(x=["a\nb", "c"])
    assert read().levels == {"x": ["a\nb", "c"]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(read, refusal, encoding):
    Path("t.csv").write_text("y,x\n1,Zürich\n0,Bern\n", encoding=encoding)
    assert "encoding" in refusal()
    assert read({"path": "t.csv", "encoding": encoding}).levels == {"x": ["Bern", "Zürich"]}


def test_a_glob_matches_columns_by_name(read, refusal):
    Path("1.csv").write_text("y,x\n1,1\n")
    Path("2.csv.gz").write_bytes(gzip.compress(b"note;X;y\na;2;0\nb;3;0\n"))
    assert (read("*.csv*").cases, read("*.csv*").events) == ({"x": [1, 2, 3]}, 1)
    Path("3.csv").write_text("x,y\n4,1\nfive,1\n")
    assert "3.csv, line 3" in refusal("*.csv*")
    Path("3.csv").write_text("z,y\n4,1\n")
    assert "3.csv has no column 'x'" in refusal("*.csv*")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"y,x\n", "no rows"),
        ("t.csv", b"y,x,x\n1,2,3\n", "2 columns named 'x'"),
        ("t.csv", b"y x\n1 2\n", "delimiter"),
        ("t.csv", b"y,x\n,mg\n1,2\n0,3\n", "line 2, column 'x': 'mg'"),
        ("t.csv.gz", gzip.compress(b"y,x\n" + b"1,2\n0,3\n" * 9000)[:-20], "cannot be read"),
    ],
    ids=["empty", "header only", "twin columns", "spaces", "units", "cut short"],
)
def test_a_broken_file_is_refused(refusal, name, content, words):
    Path(name).write_bytes(content)
    assert words in refusal(name)


def test_a_large_plain_file_is_not_read_record_by_record(read, monkeypatch):
    monkeypatch.setattr(delimited, "DIRECT_FROM_BYTES", 0)
    monkeypatch.setattr(delimited, "data_rows", None)
    Path("t.csv").write_text("id,y,x\n1,1,1\n2,,\n3,0,NA\n4,0,2\n")
    assert read().counts == (4, 2)
