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
    "end-of-file mark": "y,x,g\r\n1,1.5,a\r\n0,2,b\x1a",
    "end-of-file mark on its own line": "y,x,g\r\n1,1.5,a\r\n0,2,b\r\n\x1a\r\n",
    "a long cell": f"y,x,g,note\n1,1.5,a,{'long ' * 500_000}\n0,2,b,\n",
    "joined files with byte-order marks": "\ufeffy,x,g\n1,1.5,a\n\ufeffy,x,g\n0,2,b\n",
    "joined files": "y,x,g\n1,1.5,a\ny,x,g\n0,2,b\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_reads_as_the_clean_file(read, layout):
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
    ids=["empty", "header only", "repeated name", "spaces", "units", "cut short"],
)
def test_a_broken_file_is_refused(refusal, name, content, words):
    Path(name).write_bytes(content)
    assert words in refusal(name)


def test_a_plain_file_is_not_read_record_by_record(read, monkeypatch, tmp_path):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(delimited, "data_rows", None)
    Path("t.csv").write_text("id,y,x\n1,1,1\n2,,\n3,0,NA\n4,0,2\n")
    assert read().counts == (4, 2)


def test_r_writes_a_missing_label_bare_and_a_real_one_in_quotes(read, refusal):
    Path("t.csv").write_text('"y","x"\n1,NA\n0,"EU"\nNA,NA\n1,"AS"\n')
    assert (read().cases, read().counts) == ({"x": ["AS", "EU"]}, (4, 2))
    assert read(variables={"x": {"missing": []}}).cases == {"x": ["AS", "EU", "NA"]}
    Path("t.csv").write_text('"","y","x"\n"1",1,NA\n"2",0,"EU"\n"3",1,"NA"\n"4",1,"a,NA,b"\n')
    assert (read().cases, read().counts) == ({"x": ["a,NA,b", "EU", "NA"]}, (4, 3))


@pytest.mark.parametrize("content", ['"y","x"\n"1","NA"\n"0","EU"\n"0",""\n', '"y","x"\n1,NA\n0,EU\n'])
def test_na_is_in_doubt_where_quotes_do_not_set_it_apart(refusal, content):
    Path("t.csv").write_text(content)
    assert "could be a category or a missing value" in refusal()


@pytest.mark.parametrize("rows", [1, 600])
def test_what_a_row_means_does_not_depend_on_how_far_down_it_is(read, refusal, rows):
    start = b"y,x,note\n" + b"0,a,\n" * rows
    Path("t.csv").write_bytes(start + b',,note\ny,x,note\n1,   "b",caf\xe9\n')
    assert (read().levels, read().counts) == ({"x": ["a", "b"]}, (rows + 2, rows + 1))
    Path("t.csv").write_bytes(start + b"1,caf\xe9,\n")
    assert "encoding" in refusal()


def test_a_long_cell_can_be_used(read):
    Path("t.csv").write_text(f"y,x\n1,{'a' * 2_500_000}\n0,b\n")
    assert read({"path": "t.csv", "derive": {"z": "length(x)"}}, "y ~ z").cases == {"z": [1, 2_500_000]}


def test_a_code_that_lost_its_zero_in_one_file_is_not_another_level(read, refusal):
    Path("1.csv").write_text("y,x\n1,01\n0,12\n")
    Path("2.csv").write_text("y,x\n1,1\n0,12\n")
    assert "2.csv, line 2, column 'x': '1' is written '01'" in refusal("*.csv", "y ~ factor(x)")
    assert read("*.csv", variables={"x": {"levels": {"1": "01"}}}).cases == {"x": ["01", "01", "12", "12"]}


def test_one_file_may_write_true_and_another_1(read):
    Path("1.csv").write_text("y,x\nTrue,True\nFalse,False\n")
    Path("2.csv").write_text("y,x\n1,1\n0,0\n0,\n")
    assert (read("*.csv").cases, read("*.csv").events) == ({"x": ["FALSE", "FALSE", "TRUE", "TRUE"]}, 2)


def test_the_dot_needs_the_same_columns_in_every_file(refusal):
    Path("1.csv").write_text("y,x\n1,1\n")
    Path("2.csv").write_text("y,x,z\n0,2,3\n")
    assert "2.csv has the column 'z', and 1.csv does not" in refusal("*.csv", "y ~ .")


@pytest.mark.parametrize(
    ("first", "second", "what"),
    [("y,x\n1,1.5\n", "y;x\n0;2,5\n", "numbers"), ("y,x\n1,13/02/2024\n", "y,x\n0,02/14/2024\n", "dates")],
)
def test_files_that_disagree_are_named_as_the_cause(refusal, first, second, what):
    Path("1.csv").write_text(first)
    Path("2.csv").write_text(second)
    assert f"the files do not all write {what} alike" in refusal("*.csv")
