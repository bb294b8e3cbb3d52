from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _table(_in_own_folder, write_columns):
    write_columns(x=[1, 2, 3, ""], g=["O'Brien", "b", "b", "b"], code=["01", "1", "02", "1"], h=["a", "A", "c", "c"])


def test_each_condition_counts_the_rows_that_it_removes(read):
    found = read({"path": "t.csv", "derive": {"z": "x * 2", "w": "z + 1"}, "where": ["w > 3", "x < 3"]}, "y ~ w")
    assert found.cases == {"w": [5]}
    assert [removal.rows for removal in found.subject.account.removed] == [2, 1, 0]


def test_a_window_sees_every_row(read):
    assert read({"path": "t.csv", "derive": {"z": "x - avg(x) OVER ()"}}, "y ~ z").cases == {"z": [-1, 0, 1]}


@pytest.mark.parametrize(
    "expression",
    [
        "(SELECT count(*) FROM read_csv('t.csv')) > 0",
        "EXISTS (FROM 't.csv')",
        "true; COPY (SELECT 1) TO 'out.csv'",
        "true) AS a FROM read; COPY (SELECT 1) TO 'out.csv'; SELECT (true",
        "true FROM read_text('t.csv')",
        "length(read_text('t.csv')) > 0",
        "current_setting('temp_directory') <> ''",
        "random() < 0.5",
        "unnest([true, true])",
        "COLUMNS(*) IS NULL",
    ],
)
def test_an_expression_sees_only_the_table(refusal, expression):
    assert "`where` expression" in refusal({"path": "t.csv", "where": expression})
    assert "`derive` expression" in refusal({"path": "t.csv", "derive": {"z": expression}})
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("condition", ["g = ${name}", "g = '${name}'", "g LIKE '${name}%' -- it's ${name}"])
def test_a_parameter_stays_a_value(read, refusal, condition):
    data = {"path": "t.csv", "where": condition}
    assert read(data, params={"name": "O'Brien"}).cases == {"x": [1]}
    assert "No rows are left" in refusal(data, params={"name": "z' OR '1' = '1"})


def test_a_negative_parameter_starts_no_comment(read):
    assert read({"path": "t.csv", "where": "x-${shift} > 3"}, params={"shift": -1}).cases == {"x": [3]}


def test_a_code_is_compared_as_it_is_written(read):
    assert read({"path": "t.csv", "where": "code = '01'"}).cases == {"x": [1]}


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("h = 'a'", "also has 'A'"),
        ("log(x) > 0", "ln() or log10()"),
        ("x // 2 = 1", "floor("),
        ("g = ‘b’", "curly quotes"),
        ('g = "b"', "single quotes"),
        ("x + 1", "not a condition"),
        ("x > avg(x)", "OVER ()"),
        ("(x > 1", "brackets"),
    ],
)
def test_a_slip_is_explained(refusal, condition, words):
    assert words in refusal({"path": "t.csv", "where": condition})


@pytest.mark.parametrize(
    "condition", ["x >= 2024-02-01", "x >= '01/02/24'", "x BETWEEN '01-02-24' AND '2024-12-31'", "x >= 1/2/2024"]
)
def test_a_date_is_compared_only_in_the_one_clear_spelling(read, refusal, write_columns, condition):
    write_columns(x=["2024-01-31", "2024-02-01"])
    assert "'2024-01-31'" in refusal({"path": "t.csv", "where": condition})
    assert read({"path": "t.csv", "where": "x >= '2024-02-01'"}).counts == (2, 1)


def test_labelled_numbers_are_compared_by_code(read, refusal):
    variables = {"x": {"levels": {1: "Open"}}}
    assert "compare with 1" in refusal({"path": "t.csv", "where": "x = 'Open'"}, variables=variables)
    assert read({"path": "t.csv", "where": "x = 1"}, variables=variables).cases == {"x": ["Open"]}


def test_a_division_by_zero_names_its_line(refusal):
    assert "line 3, column 'z'" in refusal({"path": "t.csv", "derive": {"z": "1 / (x - 2)"}}, "y ~ z")
