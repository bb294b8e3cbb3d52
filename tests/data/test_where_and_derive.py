from pathlib import Path

import duckdb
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


def derived(read, write_columns, expression):
    """The expression's value in each of five rows, or None where it is missing."""
    write_columns(row=[1, 2, 3, 4, 5], a=[1, 9, "", "", 0], b=[5, "", 9, 1, 0], g=["p", "p", "", "q", "q"])
    cases = read({"path": "t.csv", "derive": {"z": f"({expression})::DOUBLE"}}, "y ~ row + z").cases
    return [dict(zip(cases["row"], cases["z"], strict=True)).get(row) for row in range(1, 6)]


NA = None


# Each expected value is what R's ifelse, pmin, pmax, rank(na.last = "keep") or ave gives.
@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("CASE WHEN a < 5 THEN 0 ELSE 1 END", [0, 1, NA, NA, 0]),
        ("CASE g WHEN 'p' THEN 1 ELSE 2 END", [1, 1, NA, 2, 2]),
        ("CASE WHEN g IN ('p', 'r') THEN 1 WHEN a BETWEEN 0 AND 1 THEN 2 ELSE 3 END", [1, 1, NA, NA, 2]),
        ("2 * IF(a > 5, 1, 0) + 1", [1, 3, NA, NA, 1]),
        ("CASE WHEN a > 5 OR b > 5 THEN 1 ELSE 0 END", [0, 1, 1, NA, 0]),
        ("CASE WHEN row < 3 THEN a ELSE b END", [1, 9, 9, 1, 0]),
        ("least(a, 5)", [1, 5, NA, NA, 0]),
        ("greatest(least(a, 5), b)", [5, NA, NA, NA, 0]),
        ("greatest(nullif(a, 9), 2)", [2, NA, NA, NA, 2]),
        ("length(concat(g, '-'))", [2, 2, NA, 2, 2]),
        ("length(concat_ws('-', g, g))", [3, 3, NA, 3, 3]),
        ("list_sum([a, b])", [6, NA, NA, NA, 0]),
        ("list_max(ARRAY[a, b])", [5, NA, NA, NA, 0]),
        ("hash(g) >= 0", [1, 1, NA, 1, 1]),
        ("a / b > 1", [0, NA, NA, NA, NA]),
        ("ntile(3) OVER (ORDER BY a)", [2, 3, NA, NA, 1]),
        ("rank() OVER (ORDER BY a DESC)", [2, 1, NA, NA, 3]),
        ("percent_rank() OVER (ORDER BY a)", [0.5, 1, NA, NA, 0]),
        ("count(*) OVER (PARTITION BY g)", [2, 2, NA, 2, 2]),
        ("ntile(5) OVER (ORDER BY row > 0)", [1, 2, 3, 4, 5]),
    ],
)
def test_what_depends_on_a_missing_value_is_missing(read, write_columns, expression, values):
    assert derived(read, write_columns, expression) == values


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("CASE WHEN a IS NULL THEN 7 WHEN a < 5 THEN 0 ELSE 1 END", [0, 1, 7, 7, 0]),
        ("CASE WHEN a < 5 THEN 0 WHEN a IS NULL THEN 7 ELSE 1 END", [0, 1, 7, 7, 0]),
        ("CASE WHEN a < 5 THEN 0 WHEN a IS NOT NULL THEN 1 ELSE 7 END", [0, 1, 7, 7, 0]),
        ("CASE WHEN a < b THEN 0 WHEN a IS NULL THEN 7 ELSE 1 END", [0, NA, 7, 7, 1]),
        ("CASE WHEN a > 5 THEN 5 ELSE coalesce(a, 7) END", [1, 5, 7, 7, 0]),
        ("coalesce(CASE WHEN a < 5 THEN 0 ELSE 1 END, 7)", [0, 1, 7, 7, 0]),
        ("least(ifnull(a, 3), 5)", [1, 5, 3, 3, 0]),
        ("(a > 5) IS TRUE", [0, 1, 0, 0, 0]),
        ("coalesce(a, median(a) OVER ())", [1, 9, 1, 1, 0]),
        ("if(a IS NULL, 0, ntile(3) OVER (ORDER BY a))", [2, 3, 0, 0, 1]),
        ("row_number() OVER (ORDER BY a NULLS FIRST)", [4, 5, 1, 2, 3]),
    ],
)
def test_an_expression_can_deal_with_missing_values_itself(read, write_columns, expression, values):
    assert derived(read, write_columns, expression) == values


def test_a_condition_does_not_keep_a_row_for_its_missing_value(read):
    found = read({"path": "t.csv", "where": "if(x > 2, 'high', 'low') = 'low'"}, "y ~ g")
    assert found.counts == (4, 2)
    assert found.subject.account.removed[0].detail == "if(x > 2, 'high', 'low') = 'low'"


def test_deep_nesting_is_run_or_refused_quickly(read, refusal):
    assert read({"path": "t.csv", "where": f"({' + '.join(['x'] * 200)}) / 200 > 2"}).cases == {"x": [3]}
    nested = "g"
    for _ in range(25):
        nested = f"replace({nested}, 'b', 'c')"
    assert read({"path": "t.csv", "where": f"{nested} = 'c'"}).cases == {"x": [2, 3]}
    for _ in range(25):
        nested = f"upper(coalesce({nested}, g))"
    assert "nested too deeply" in refusal({"path": "t.csv", "where": f"{nested} = 'C'"})


@pytest.mark.parametrize(
    "clock",
    [
        "now()",
        "TODAY()",
        "current_date",
        "CURRENT_TIMESTAMP",
        "localtimestamp",
        "current_localtimestamp()",
        "get_current_timestamp()",
        "ago(INTERVAL 1 DAY)",
        "age(DATE '2000-01-01')",
    ],
)
def test_the_clock_is_refused(refusal, clock):
    assert "--param as_of" in refusal({"path": "t.csv", "derive": {"z": f"x + year({clock})"}}, "y ~ z")


def test_every_function_that_duckdb_calls_volatile_is_refused(refusal):
    with duckdb.connect() as database:
        query = "SELECT DISTINCT function_name FROM duckdb_functions() WHERE stability = 'VOLATILE'"
        names = {name for (name,) in database.execute(query).fetchall()} - {"error"}
    assert len(names) > 10
    for name in names:
        assert "is not allowed" in refusal({"path": "t.csv", "where": f"{name}() IS NULL"})


@pytest.mark.parametrize("interval", ["INTERVAL ${n} DAY", "INTERVAL '${n}' DAY", "INTERVAL '${n} days'"])
def test_a_parameter_can_be_the_length_of_an_interval(read, write_columns, interval):
    write_columns(x=["2024-01-01", "2024-01-25", "2024-01-31"])
    data = {"path": "t.csv", "where": f"x > DATE '${{day}}' - {interval}"}
    assert read(data, params={"day": "2024-01-31", "n": 10}).counts == (3, 2)


def test_no_break_spaces_between_words_are_spaces(read):
    assert read({"path": "t.csv", "where": "x\u00a0>\u00a01\u00a0AND g = 'b'"}).cases == {"x": [2, 3]}
