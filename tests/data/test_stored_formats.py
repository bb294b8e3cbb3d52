import sys
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def test_the_sheet_is_the_one_with_the_columns(read):
    table = [[], [None, "Doses"], [], [None, "y", "x"], [None, 1, 1], [None, 0, "#DIV/0!"], [], [None, 0, 2]]
    found = read(workbook(Notes=[["x is the dose"]], Data=table))
    assert (found.cases, found.counts) == ({"x": [1, 2]}, (3, 2))


def test_two_likely_sheets_need_a_name(read, refusal):
    path = workbook(Jan=[["y", "x"], [1, 1]], Feb=[["y", "x"], [1, 2]])
    assert "'Jan', 'Feb'" in refusal(path)
    assert read({"path": path, "sheet": "feb"}).cases == read({"path": path, "sheet": 3}).cases == {"x": [2]}
    assert "Did you mean 'Feb'" in refusal({"path": path, "sheet": "Febr"})


def test_a_merged_label_belongs_to_each_of_its_rows(read):
    book = openpyxl.load_workbook(workbook(Data=[[None, "x", "y"], [None, "a", 1], [None, None, 0], [None, "b", 1]]))
    book["Data"].merge_cells("B2:B3")
    book.save("t.xlsx")
    assert read("t.xlsx").cases == {"x": ["a", "a", "b"]}


def test_a_stray_cell_is_named_by_the_sheets_own_row(refusal):
    path = workbook(Data=[[], [], ["y", "x"], [1, 1], [0, 2], [1, "4.2 mg"]])
    assert "sheet 'Data', row 6, column 'x': '4.2 mg'" in refusal(path)


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
@pytest.mark.parametrize("path", ["t.xlsx", "t.jsonl"])
def test_stored_numbers_ignore_the_notation_of_text_beside_them(read, path, options):
    frame = pd.DataFrame({"y": [0, 1], "x": [1.125, 2.375], "z": ["1,5", "2,5"], "w": ["1.125", "2.375"]})
    frame.to_excel("t.xlsx", index=False)
    frame.to_json("t.jsonl", orient="records", lines=True)
    found = read({"path": path, **options}, "y ~ x + z + w")
    assert found.cases == {"x": [1.125, 2.375], "z": [1.5, 2.5], "w": [1125, 2375]}


def test_a_stored_number_does_not_settle_the_text_in_its_column(read, refusal):
    path = workbook(Data=[["y", "x"], [1, 2.5], [0, "1,433"]])
    assert "decimal mark or a thousands mark" in refusal(path)
    assert read({"path": path, "decimal": ","}).cases == {"x": [1.433, 2.5]}


def test_a_workbooks_fractions_are_not_taken_for_percentages(read, refusal):
    path, variables = workbook(Data=[["y", "x"], [1, 0.25], [0, 0.5]]), {"x": {"unit": "%"}}
    assert "stores 5% as 0.05" in refusal(path, variables=variables)
    assert read({"path": path, "derive": {"x": "100 * x"}}, variables=variables).cases == {"x": [25, 50]}


def test_json_records_may_spell_a_key_differently(read):
    Path("t.jsonl").write_text('{"y": 1, "x": 1}\n{"y": 0, "X": 2}\n')
    assert read("t.jsonl").cases == {"x": [1, 2]}


def test_names_that_differ_by_case_are_not_confused(read):
    table = pa.table({"y": [0, 1], "x": [1, 2], "X": [3, 4]})
    pq.write_table(table, "t.parquet")
    assert read("t.parquet", "y ~ X").cases == read(formula="y ~ X", frame=table).cases == {"X": [3, 4]}


def test_json_records_may_lack_or_reorder_keys(read):
    Path("t.jsonl").write_text('{"y": true}\n{"x": 2, "y": false}\n\n{"y": true, "x": null}\n{"y": true, "x": "3"}\n')
    found = read("t.jsonl")
    assert (found.cases, found.counts) == ({"x": [2, 3]}, (4, 2))


@pytest.mark.parametrize("name", ["t.parquet", "t.jsonl", "t.xlsx", "t.ods", "t.sav", "t.dta", "t.sav.gz", "t.zip"])
def test_a_broken_file_is_named_without_its_folder(refusal, tmp_path, name):
    Path(name).write_text("not what its name says\n" * 9)
    message = refusal(name)
    assert name in message and str(tmp_path) not in message


def test_parquet_folders_are_columns_in_a_glob(read):
    pd.DataFrame({"y": [0, 1], "x": ["a", "b"]}).to_parquet("parts", partition_cols=["x"])
    assert read("parts/*/*.parquet").cases == {"x": ["a", "b"]}


SURVEY = pd.DataFrame({"y": [1, 2, 2, 2], "x": [1.5, 2.5, -99, 4], "g": [2, 1, 1, 9]})
VALUE_LABELS = {"y": {1: "Alive", 2: "Dead"}, "g": {1: "Urban", 2: "Rural", 9: "Refused"}, "x": {-99: "Not asked"}}


def test_spss_labels_and_missing_values_carry_over(read):
    about = {"column_labels": {"x": "Daily dose"}, "missing_ranges": {"x": [-99], "g": [9]}}
    pyreadstat.write_sav(SURVEY, "t.sav", variable_value_labels=VALUE_LABELS, **about)
    found = read("t.sav", "y ~ x + g", event="Dead")
    assert (found.cases, found.events) == ({"x": [1.5, 2.5], "g": ["Rural", "Urban"]}, 1)
    assert found.levels == {"g": ["Urban", "Rural"]}
    assert found.subject.info.variables["x"].label == "Daily dose"


def test_stata_labels_and_lettered_missing_values_carry_over(read):
    frame = SURVEY.assign(x=[1.5, 2.5, "a", 4.0])
    pyreadstat.write_dta(
        frame, "t.dta", variable_value_labels={"g": VALUE_LABELS["g"]}, missing_user_values={"x": ["a"]}
    )
    assert read("t.dta", "y ~ x + g", event=2).cases == {"x": [1.5, 2.5, 4], "g": ["Rural", "Urban", "Refused"]}
    assert read("t.dta", "y ~ g", event=2, variables={"g": {"type": "numeric"}}).cases == {"g": [1, 1, 2, 9]}


def test_a_column_with_some_labels_needs_its_meaning(read, refusal):
    pyreadstat.write_sav(SURVEY, "t.sav", variable_value_labels=VALUE_LABELS)
    assert "missing: [-99]" in refusal("t.sav", event=2)
    assert read("t.sav", event=2, variables={"x": {"missing": [-99]}}).cases == {"x": [1.5, 2.5, 4]}


def test_a_file_that_swaps_the_specs_labels_is_refused(refusal):
    pyreadstat.write_sav(SURVEY, "t.sav", variable_value_labels=VALUE_LABELS)
    assert "means 'Urban'" in refusal("t.sav", "y ~ g", event=2, variables={"g": {"levels": {1: "Rural", 2: "Urban"}}})


def test_files_that_label_a_code_differently_are_refused(refusal):
    pyreadstat.write_sav(SURVEY, "1.sav", variable_value_labels=VALUE_LABELS)
    pyreadstat.write_sav(SURVEY, "2.sav", variable_value_labels={"g": {1: "Rural", 2: "Urban"}})
    assert "means 'Rural'" in refusal("*.sav", "y ~ g", event=2)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True), ["low", "mid", "high"]),
        (pd.Categorical([10, 2, 1]), ["1", "2", "10"]),
        (pd.array([1, None, 3], dtype="Int64"), [1, 3]),
        ([Decimal("1.500"), 2, "3"], [1.5, 2, 3]),
        (pd.array([0.1, 0.2, 0.3], dtype="float32"), [0.1, 0.2, 0.3]),
        (pd.period_range("2024-01", periods=3, freq="M"), ["2024-01", "2024-02", "2024-03"]),
    ],
)
def test_pandas_types(read, column, values):
    frame = pd.DataFrame({"y": [0, 1, 0], "x": column, "unused": 1j}, index=[7, 7, 8])
    assert read(frame=frame).cases == {"x": values}


def test_polars_and_arrow_keep_the_order_of_their_levels(read):
    order = ["low", "mid", "high"]
    frame = pd.DataFrame({"y": [0, 1, 0], "x": pd.Categorical(sorted(order), order, ordered=True)})
    assert read(frame=pa.table(frame)).levels == {"x": order}
    assert read(frame=pl.DataFrame({"y": [0, 1, 0], "x": sorted(order)}).cast({"x": pl.Enum(order)})).levels == {
        "x": order
    }


def test_stored_numbers_can_be_declared_dates(read):
    frame = pd.DataFrame({"y": [0, 1], "x": [19700131, 19700201]})
    assert read(frame=frame, variables={"x": {"type": "date"}}).cases == {"x": [30, 31]}


def test_a_named_index_is_a_column(read):
    assert read(frame=pd.DataFrame({"y": [0, 1], "x": [3, 4]}).set_index("x")).cases == {"x": [3, 4]}


def test_long_identifiers_stay_apart(read):
    frame = pd.DataFrame({"y": [0, 1], "x": [2**60, 2**60 + 1]})
    assert read(formula="y ~ factor(x)", frame=frame).levels == {"x": [str(2**60), str(2**60 + 1)]}


def test_what_is_not_a_table_is_refused(refusal):
    assert "not dict" in refusal(frame={"y": [0], "x": [1]})


@pytest.mark.parametrize(
    ("module", "data", "extra"),
    [
        ("python_calamine", "t.xlsx", "excel"),
        ("pyreadstat", "t.sav", "stats"),
        ("sqlalchemy", {"url": "postgresql:///loans", "query": "SELECT 1"}, "postgres"),
    ],
)
def test_a_missing_extra_gives_its_command(refusal, monkeypatch, module, data, extra):
    Path("t.xlsx").touch()
    Path("t.sav").touch()
    monkeypatch.setitem(sys.modules, module, None)
    message = refusal(data)
    assert "pip install" in message and f"[{extra}]" in message


def test_a_folder_above_the_data_is_not_one_of_its_columns(read):
    Path("model=v2/run=7/month=1").mkdir(parents=True)
    pd.DataFrame({"y": [0, 1], "model": ["a", "b"]}).to_parquet("model=v2/run=7/month=1/t.parquet")
    found = read("model=v2/run=7/*/*.parquet", "y ~ .")
    assert found.cases == {"model": ["a", "b"], "month": [1, 1]}


def test_parquet_keeps_the_categories_of_pandas_and_polars(read):
    order = ["low", "mid", "high"]
    frame = pd.DataFrame({"y": [0, 1, 0], "x": pd.Categorical(sorted(order), order, ordered=True), "z": [10, 2, 1]})
    frame.astype({"z": "category"}).to_parquet("t.parquet")
    assert read("t.parquet", "y ~ x + z").levels == {"x": order, "z": ["1", "2", "10"]}
    pl.DataFrame({"y": [0, 1, 0], "x": sorted(order)}).cast({"x": pl.Enum(order)}).write_parquet("t.parquet")
    assert read("t.parquet").levels == {"x": order}


@pytest.mark.parametrize("source", ["s.parquet", "ns.parquet", "t.csv", "t.xlsx", "pandas", "polars"])
def test_a_duration_is_in_days_or_in_its_unit(read, refusal, source):
    frame = pd.DataFrame({"y": [0, 1], "x": pd.to_timedelta([6, 36], unit="h")})
    for resolution in "s", "ns":
        frame.astype({"x": f"timedelta64[{resolution}]"}).to_parquet(f"{resolution}.parquet")
    frame.to_csv("t.csv")
    workbook(Data=[["y", "x"], [0, timedelta(hours=6)], [1, timedelta(hours=36)]])
    given = {"pandas": {"frame": frame}, "polars": {"frame": pl.from_pandas(frame)}}.get(source, {"data": source})
    assert read(**given).cases == {"x": [0.25, 1.5]}
    assert read(**given).subject.info.variables["x"].unit == "day"
    assert read(**given, variables={"x": {"unit": "hour"}}).cases == {"x": [6, 36]}
    assert "lengths of time" in refusal(**given, variables={"x": {"unit": "kg"}})


def test_a_32_bit_number_keeps_its_value_beside_a_file_of_64_bit_ones(read):
    frame = pd.DataFrame({"y": [0, 1], "x": [6.1, 99.9]})
    frame.to_parquet("1.parquet")
    frame.astype({"x": "float32"}).to_parquet("2.parquet")
    assert read({"path": "*.parquet", "missing": [99.9], "where": "x >= 6.1"}).cases == {"x": [6.1, 6.1]}


def test_an_unused_column_may_be_of_any_type(read):
    arrow = pa.table({"odd": pa.array([Decimal(1), Decimal(2)], pa.decimal256(60, 2)), "y": [0, 1], "x": [1, 2]})
    polars = pl.DataFrame({"odd": pl.Series([object(), object()], dtype=pl.Object), "y": [0, 1], "x": [1, 2]})
    for frame in arrow, arrow.to_batches()[0], polars, polars.lazy():
        assert read(frame=frame).cases == {"x": [1, 2]}


@pytest.mark.parametrize("content", ['[{"y": 1, "x": 1},\n{"y": 0, "x": 2}]\n', '{"y": 1, "x": 1}\n{"y": 0, "x": 2}'])
def test_json_may_have_a_byte_order_mark(read, content):
    Path("t.json").write_text(content, "utf-8-sig")
    assert read("t.json").cases == {"x": [1, 2]}
    Path("t.json").write_text(content, "utf-16")
    assert read({"path": "t.json", "encoding": "utf-16"}).cases == {"x": [1, 2]}


def test_a_json_array_that_is_cut_anywhere_is_refused(refusal):
    content = '[{"y": 1, "x": 1}, {"y": 0, "x": 2, "z": [1]}, {"y": 0, "x": 3}]'
    for size in range(17, len(content)):
        Path("t.json").write_text(content[:size])
        assert "t.json" in refusal("t.json")


def test_a_workbook_that_is_named_as_text_is_recognised(refusal):
    Path(workbook(Data=[["y", "x"], [1, 1]])).rename("t.csv")
    assert "t.csv is a workbook" in refusal()


@pytest.mark.parametrize(("span", "names"), [("M", ["2024-01", "2024-04"]), ("Q", ["2024Q1", "2024Q2"])])
def test_a_period_in_parquet_has_its_name_as_in_a_frame(read, span, names):
    frame = pd.DataFrame({"y": [0, 1, 1], "x": pd.to_datetime(["2024-01-05", "2024-04-05", None]).to_period(span)})
    frame.to_parquet("t.parquet")
    assert read("t.parquet").cases == read(frame=frame).cases == {"x": names}
