from datetime import date

import pytest


def days(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["-1.5", "+2", "1e3"], [-1.5, 2, 1000]),
        (["1,5", "1.234,5"], [1.5, 1234.5]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["1 234", "1'235", "12,34,567"], [1234, 1235, 1234567]),
        (["(2.50)", "−1", "$1,000.25"], [-2.5, -1, 1000.25]),
        (["－０．５", "１２"], [-0.5, 12]),
        (["1", "", "NA", "n/a", "NaN", "NULL", ".", "#DIV/0!", "#NV", "(null)", "?", "2"], [1, 2]),
    ],
)
def test_numbers_as_they_are_written(read, write_columns, cells, numbers):
    write_columns(x=cells)
    found = read()
    assert found.cases["x"] == numbers
    assert found.subject.account.missing["x"] == len(cells) - len(numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-05", "2024-02-13"],
        ["05/01/2024", "13/02/2024"],
        ["1/5/24", "2/13/24"],
        ["05.01.2024", "13.02.2024"],
        ["5 January 2024", "13-Feb-24"],
        ["05JAN2024", "February 13th, 2024"],
        ["Friday, January 5, 2024", "Tue 13 Feb 2024"],
        ["2024年1月5日", "2024/2/13"],
        ["2024-01-05 00:00:00", "2024-02-13T00:00:00Z"],
        ["2024-01-05 01:00:00 CET", "2024-02-12 19:00:00 EST"],
        ["2024-01-05 00:00:00 GMT", "2024-02-13 01:00:00 BST"],
    ],
)
def test_dates_as_they_are_written(read, write_columns, cells):
    write_columns(x=cells)
    assert read().cases["x"] == [days(2024, 1, 5), days(2024, 2, 13)]


@pytest.mark.parametrize(
    ("cells", "key", "data", "variable", "values"),
    [
        (["1,234", "2,500"], "decimal", {"decimal": ","}, {}, [1.234, 2.5]),
        (["1,234", "2,500"], "decimal", {"thousands": ","}, {}, [1234, 2500]),
        (["01/02/2024", "01/03/2024"], "date_order", {"date_order": "mdy"}, {}, [days(2024, 1, 2), days(2024, 1, 3)]),
        (["24-01-15", "24-02-20"], "date_order", {"date_order": "ymd"}, {}, [days(2024, 1, 15), days(2024, 2, 20)]),
        (["12%", "15%"], "unit", {}, {"unit": "%"}, [12, 15]),
        (["01", "1"], "type: categorical", {}, {"type": "categorical"}, ["01", "1"]),
        (["01", "2"], "type: numeric", {}, {"type": "numeric"}, [1, 2]),
        (["NA", "EU"], "missing", {"missing": ["NA"]}, {}, ["EU"]),
        (["NA", "EU"], "missing: []", {}, {"missing": []}, ["EU", "NA"]),
        (["-", "1", "2"], "missing", {"missing": "-"}, {}, [1, 2]),
        *(
            ([mark, "a"], "missing", {"missing": [mark]}, {}, ["a"])
            for mark in ["?", "--", "—", ".a", "-99", "(blank)"]
        ),
        (["?", "a"], "missing: []", {}, {"missing": []}, ["?", "a"]),
        (["North", "north."], "levels", {}, {"levels": {"north.": "North"}}, ["North", "North"]),
        (["A", "Ａ"], "levels", {}, {"levels": {"Ａ": "Ａ"}}, ["A", "Ａ"]),
        (["North", "No\u200brth"], "levels", {}, {"levels": {"No\u200brth": "North"}}, ["North", "North"]),
    ],
)
def test_an_ambiguous_column_names_the_key_that_settles_it(
    read, refusal, write_columns, cells, key, data, variable, values
):
    write_columns(x=cells)
    message = refusal()
    assert key in message and "t.csv, line" in message and "column 'x'" in message
    assert sorted(read({"path": "t.csv", **data}, variables={"x": variable}).cases["x"]) == values


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["1", "2", "<5"], "<5"),
        (["1", "2", "inf"], "inf"),
        (["1", "2", "1e999"], "1e999"),
        (["1", "2", "1_000"], "1_000"),
        (["1", "2", "٣"], "٣"),
        (["1.5", "2.5", "3,5"], "3,5"),
        (["$1", "$2", "€3"], "€3"),
        (["2024-01-05", "2024-01-06", "2024-02-30"], "2024-02-30"),
        (["2024-01-05 09:00:00", "2024-01-06 09:00:00", "2024-07-01 09:00:00 BST"], "2024-07-01 09:00:00 BST"),
        (["2024-01-05 09:00:00", "2024-01-06 09:00:00", "2024-07-01 09:00:00 IST"], "2024-07-01 09:00:00 IST"),
        (["13/01/98", "14/01/02", "15/01/55"], "15/01/55"),
    ],
)
def test_a_stray_value_never_changes_the_type(refusal, write_columns, cells, stray):
    write_columns(x=cells)
    assert f"line 4, column 'x': {stray!r}" in refusal()


def test_measurements_with_units_are_not_categories(refusal, write_columns):
    write_columns(x=[f"{dose} mg" for dose in range(20)])
    assert "number with text attached" in refusal()


def test_another_column_settles_the_decimal_mark(read, write_columns):
    write_columns(x=["1.234", "2.500"], z=["0,5", "1,5"])
    assert read(formula="y ~ x + z").cases["x"] == [1234, 2500]


def test_missing_codes_match_as_numbers(read, write_columns):
    write_columns(x=["-99.0", "1", "-99", "2"])
    assert read({"path": "t.csv", "missing": [-99]}).cases["x"] == [1, 2]


@pytest.mark.parametrize(
    ("cells", "data"),
    [
        (["99,90", "1,5"], {"missing": ["99,9"]}),
        (["1900-01-01 00:00:00", "2024-01-05 00:00:00"], {"missing": ["1900-01-01"]}),
        (["01/01/1900", "13/02/2024"], {"missing": ["1900-01-01"]}),
    ],
)
def test_a_missing_code_matches_in_the_columns_own_notation(read, write_columns, cells, data):
    write_columns(x=cells)
    assert read({"path": "t.csv", **data}).counts == (2, 1)


def test_codes_that_are_equal_as_numbers_are_not_merged(read, refusal, write_columns):
    write_columns(x=["1.1", "1.10", "1.2"])
    assert "'1.10'" in refusal(formula="y ~ factor(x)")
    assert read(variables={"x": {"levels": {"1.10": "1.10"}}}).levels == {"x": ["1.1", "1.10", "1.2"]}
    write_columns(x=["1", "1.0", "2"])
    assert read(variables={"x": {"type": "categorical"}}).levels == {"x": ["1", "2"]}


def test_a_misspelt_level_does_not_move_the_reference(read, refusal, write_columns):
    write_columns(x=["North", "South"])
    assert "Did you mean 'South'" in refusal(variables={"x": {"order": ["south", "North"]}})
    assert read(variables={"x": {"order": ["Overseas", "South"]}}).levels == {"x": ["South", "North"]}


def test_none_is_a_category_among_categories(read, write_columns):
    write_columns(x=["None", "Mild"], z=["None", "1"])
    assert read(formula="y ~ x + factor(z)").levels == {"x": ["Mild", "None"], "z": ["1", "None"]}


def test_composed_and_decomposed_accents_are_one_label(read, write_columns):
    write_columns(x=["Caf\u00e9", "Cafe\u0301"])
    assert read().levels == {"x": ["Café"]}


def test_unused_columns_are_not_judged(read, write_columns):
    write_columns(x=[1, 2], z=["1", "4.2 mg"])
    assert read().counts == (2, 2)


def test_labels_keep_the_order_of_their_codes(read, write_columns):
    write_columns(x=[10, 2, 1])
    levels = {1: "Open", 2: "Dome"}
    assert read(variables={"x": {"levels": levels}}).levels["x"] == ["Open", "Dome", "10"]
    assert read(variables={"x": {"levels": levels, "order": ["Dome"]}}).levels["x"] == ["Dome", "Open", "10"]


def test_yes_and_no_match_in_any_case(read, write_columns):
    write_columns(y=["Yes", "YES", "no", "No", "NA"], x=[1, 2, 3, 4, 5])
    assert (read().events, read().counts) == (2, (5, 4))


def test_non_events_are_listed(read, write_columns):
    write_columns(y=["made", "missed", "blocked"], x=[1, 2, 3])
    assert read(event="made").subject.info.outcome.non_events == ["blocked", "missed"]


@pytest.mark.parametrize("levels", [{1: "No", 2: "Yes"}, {1: "No", 0: "Yes"}])
def test_a_code_that_contradicts_its_label_never_flips_the_event(read, refusal, write_columns, levels):
    no, yes = levels
    write_columns(y=[no, no, yes], x=[1, 2, 3])
    variables = {"y": {"levels": levels}}
    assert "`event`" in refusal(variables=variables)
    assert read(variables=variables, event="yes").events == 1
    assert read(variables=variables, event=no).events == 2


def test_an_identifier_is_refused_as_a_predictor(refusal, write_columns):
    write_columns(x=[f"L{number}" for number in range(1001)])
    assert "more than 1,000 distinct values" in refusal()


def test_too_many_segments_are_refused(refusal, write_columns):
    write_columns(x=range(2500), a=[n % 50 for n in range(2500)], b=[n // 50 for n in range(2500)])
    assert "more than 2,000 segments" in refusal(segments=["a", "b"])


def test_a_dash_beside_a_plus_is_a_result(read, write_columns):
    write_columns(x=["-", "+", "++"])
    assert read().counts == (3, 3)


def test_listing_one_missing_value_does_not_make_the_others_real(read, refusal, write_columns):
    write_columns(x=["NA", "?", "EU"])
    assert "'NA' could be a category" in refusal(variables={"x": {"missing": ["?"]}})
    assert read(variables={"x": {"missing": ["?"], "levels": {"NA": "NA"}}}).levels == {"x": ["EU", "NA"]}


def test_excels_serial_numbers_can_be_dates(read, refusal, write_columns):
    write_columns(start_date=["45296", "45335"], x=["23380", "23419"])
    assert "how Excel stores a date" in refusal(formula="y ~ start_date")
    found = read(formula="y ~ start_date", variables={"start_date": {"type": "date"}})
    assert found.cases["start_date"] == [days(2024, 1, 5), days(2024, 2, 13)]
    assert "from no known day" in refusal(variables={"x": {"type": "date"}})
    write_columns(x=range(45296, 45320))
    assert "how Excel stores a date" in refusal()
    assert read(variables={"x": {"type": "numeric"}}).cases["x"][0] == 45296


@pytest.mark.parametrize(
    ("cells", "variable", "values", "unit"),
    [
        (["-1 days +18:00:00", "0 days 12:00:00", "1 day, 6:00:00"], {}, [-0.25, 0.5, 1.25], "day"),
        (["00:01:30", "1:00:00"], {"unit": "min"}, [1.5, 60], "min"),
        (["7 days", "14 days"], {"unit": "week"}, [1, 2], "week"),
    ],
)
def test_durations_are_numbers_of_their_unit(read, write_columns, cells, variable, values, unit):
    write_columns(x=cells)
    found = read(variables={"x": variable})
    assert (found.cases["x"], found.subject.info.variables["x"].unit) == (values, unit)


@pytest.mark.parametrize("rows", [2, 3000])
def test_a_late_value_has_the_same_say_as_an_early_one(read, refusal, write_columns, rows):
    start = [f"{1 + number / 1000:.3f}" for number in range(rows)]
    write_columns(x=[*start, "$7.50"])
    assert read().cases["x"][-1] == 7.5
    write_columns(x=[*start, "1_000"])
    assert "'1_000' is not a number" in refusal()
    write_columns(x=[*start, "1.000"], z=["NA"] * rows + ["0,5"])
    assert read(formula="y ~ x + z").cases == {"x": [1000], "z": [0.5]}


def test_the_dot_names_the_limit_on_columns(refusal, write_columns):
    write_columns(**{f"x{number}": [1, 2] for number in range(2500)})
    assert "2,500 columns, and the limit is 2,000" in refusal(formula="y ~ .")


@pytest.mark.parametrize(("form", "unit"), [("{} days", "day"), ("00:{:02}:00", "minute")])
def test_lengths_of_time_that_could_be_labels_ask_for_their_unit(read, refusal, write_columns, form, unit):
    write_columns(x=[form.format(number) for number in range(20)])
    assert "If they are lengths of time" in refusal()
    assert sorted(read(variables={"x": {"unit": unit}}).cases["x"]) == pytest.approx(list(range(20)))
