"""Rows of totals would count cases twice, and Total can also be a real category."""

import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

NORTH, SOUTH = "a,1,2,20\nb,2,5,20\nc,3,9,20\n", "d,4,12,20\ne,5,15,20\nf,6,18,20\n"
MODEL = "k / n ~ dose"


def write(*rows):
    Path("t.csv").write_text("site,dose,k,n\n" + "".join(rows))


@pytest.mark.usefixtures("_either_path")
@pytest.mark.parametrize("ending", ["", "\nSource: the ward,,,\n", "Mean,3.5,10,20\n"])
def test_footer_leaves_out_totals_and_what_follows_them(read, refusal, ending):
    write(NORTH, SOUTH, "Total,21,61,120\n", ending)
    footer = 1 + bool(ending)
    assert "line 8" in refusal(formula=MODEL) and f"footer: {footer}" in refusal(formula=MODEL)
    assert read({"path": "t.csv", "footer": footer}, MODEL).events == 61


@pytest.mark.parametrize("label", ["", "All", "Yhteensä"])
def test_a_row_of_sums_is_known_by_its_numbers(refusal, label):
    write(f"{label},21,61,120\n", NORTH, SOUTH)
    assert re.search("line 2: the row.* holds the sums", refusal(formula=MODEL))


def test_a_level_of_sums_is_known_by_its_numbers(refusal):
    write(NORTH, SOUTH, "Yhteensä,,61,120\n")
    assert "line 8: the row 'Yhteensä' holds the sums" in refusal(formula="k / n ~ site")


@pytest.mark.parametrize("labels", [("Total", "Total"), ("North Total", "South Total")])
def test_subtotals_are_refused_though_the_model_does_not_use_their_column(read, refusal, labels):
    write(NORTH, f"{labels[0]},6,16,60\n", SOUTH, f"{labels[1]},15,45,60\n")
    assert "line 5" in refusal(formula=MODEL)
    assert read({"path": "t.csv", "where": f"site NOT IN {labels}"}, MODEL).events == 61


@pytest.mark.usefixtures("_either_path")
def test_subtotals_among_groups_are_refused(read, refusal):
    Path("t.csv").write_text("x,g,k,n\n1,a,1,4\n1,b,2,5\n1,All,3,9\n2,a,1,3\n2,b,2,3\n2,All,3,6\n")
    assert "line 4: the row 'All' holds the sums" in refusal(formula="k / n ~ x + g")
    assert read({"path": "t.csv", "where": "g <> 'All'"}, "k / n ~ x + g").events == 6


@pytest.mark.usefixtures("_either_path")
def test_total_can_be_a_real_category(read):
    Path("t.csv").write_text("x,y,z\nPartial,1,1\nTotal,1,1\nPartial,0,1\nTotal,0,1\n")
    assert read().cases == {"x": ["Partial", "Partial", "Total", "Total"]}
    Path("t.csv").write_text("x,y\nPartial,0\nTotal,0\n")
    assert read(variables={"x": {"levels": {"Total": "Total"}}}).counts == (2, 2)


def groups(blocks, size, seed=0):
    random = np.random.default_rng(seed)
    trials = random.integers(5, 40, blocks * size)
    sites = np.repeat([f"site {block}" for block in range(blocks)], size)
    columns = {"site": sites, "dose": random.integers(1, 9, len(sites)), "k": random.binomial(trials, 0.3), "n": trials}
    return pd.DataFrame(columns)


def with_subtotals(table, label, above=False, grand=False):
    blocks = []
    for site, rows in table.groupby("site", sort=False):
        total = pd.DataFrame({"site": [label.format(site)], "dose": 4, "k": rows.k.sum(), "n": rows.n.sum()})
        blocks += [total, rows] if above else [rows, total]
    if grand:
        blocks.append(pd.DataFrame({"site": [label.format("all")], "dose": 4, "k": table.k.sum(), "n": table.n.sum()}))
    return pd.concat(blocks, ignore_index=True)


WRITERS = {"t.csv": "to_csv", "t.parquet": "to_parquet", "t.xlsx": "to_excel"}


@pytest.mark.parametrize("path", WRITERS)
@pytest.mark.parametrize("label", ["{} total", "{}", "Yhteensä"])
@pytest.mark.parametrize(("above", "grand"), [(False, False), (True, False), (False, True)])
def test_subtotals_are_refused_in_any_source_under_any_label(refusal, path, label, above, grand):
    getattr(with_subtotals(groups(3, 4), label, above, grand), WRITERS[path])(path, index=False)
    assert "looks like totals" in refusal(path, MODEL)


@pytest.mark.parametrize(("blocks", "size"), [(2, 1500), (40, 2000)])
def test_the_size_of_a_file_or_a_block_makes_no_difference(read, refusal, blocks, size):
    table = groups(blocks, size)
    with_subtotals(table, "Subtotal").to_csv("t.csv", index=False)
    assert f"line {size + 2}: the row 'Subtotal'" in refusal(formula=MODEL)
    assert read({"path": "t.csv", "where": "site <> 'Subtotal'"}, MODEL).events == table.k.sum()


def test_subtotals_are_found_though_one_is_mistyped_or_where_hides_their_rows(read, refusal):
    table = with_subtotals(groups(4, 4), "Total")
    assert "looks like totals" in refusal({"where": "dose > 2", "path": "t.csv"}, MODEL, table)
    assert read({"where": "site = 'Total'", "path": "t.csv"}, MODEL, table).counts == (20, 4)
    table.loc[4, "n"] += 1
    assert "looks like totals" in refusal(formula=MODEL, frame=table)


def test_a_margin_of_a_frequency_table_is_refused_though_its_column_is_not_used(read, refusal):
    rows = "1,F,yes,3\n1,F,no,7\n2,F,yes,5\n2,F,no,4\n1,M,yes,2\n1,M,no,9\n2,M,yes,6\n2,M,no,1\n"
    Path("t.csv").write_text(f"x,sex,y,n\n{rows}1,All,yes,5\n1,All,no,16\n2,All,yes,11\n2,All,no,5\n")
    assert "line 10: the row 'All'" in refusal(weights="n")
    assert read({"path": "t.csv", "where": "sex <> 'All'"}, weights="n").events == 16


@pytest.mark.parametrize("repeats", [3, 12_000])
def test_subtotals_of_single_cases_are_not_taken_for_non_events(refusal, repeats):
    block = "ward,1,3\nward,0,2\n" * repeats + f"Ward total,{repeats},{5 * repeats}\n"
    Path("t.csv").write_text("where,y,x\n" + block * 2)
    assert f"line {2 * repeats + 2}: the row 'Ward total'" in refusal(event=1)


@pytest.mark.parametrize("path", WRITERS)
def test_a_last_row_named_total_is_refused_in_any_source(refusal, path):
    table = pd.DataFrame({"id": ["a", "b", "c", "Total"], "y": [0, 1, 0, 1], "x": [1, 2, 3, 6]})
    getattr(table, WRITERS[path])(path, index=False)
    assert "the last row is named 'Total'" in refusal(path)


@pytest.mark.parametrize("seed", range(25))
def test_sound_tables_of_small_counts_are_not_refused(read, seed):
    random = np.random.default_rng(seed)
    trials = random.integers(1, 5, size := random.integers(3, 30))
    table = pd.DataFrame({"dose": np.arange(size) % 7, "k": random.binomial(trials, 0.3), "n": trials})
    table["surgery"] = np.resize(["Total knee", "Partial knee"], size)
    assert read(formula=MODEL, frame=table).counts == (size, size)


@pytest.mark.parametrize("levels", [{}, {"Average": "Middling"}])
def test_an_outcome_may_be_average(read, levels):
    Path("t.csv").write_text("y,x\n" + "Poor,1\nAverage,2\nGood,3\n" * 3)
    assert read(event="Good", variables={"y": {"levels": levels}}).counts == (9, 9)


def test_a_frequency_table_may_not_count_its_outcomes_together(read, refusal):
    Path("t.csv").write_text("x,y,n\n1,yes,3\n1,no,7\n1,Total,10\n2,yes,5\n2,no,4\n2,Total,9\n")
    assert "line 4: the row 'Total'" in refusal(weights="n", event="yes")
    assert read({"path": "t.csv", "where": "y <> 'Total'"}, weights="n").events == 8


@pytest.mark.parametrize("model", [{"event": 1}, {"family": "ordinal"}])
@pytest.mark.parametrize(("label", "summary"), [("Ward total", "mean"), (None, "sum")])
def test_subtotals_of_single_cases_need_no_label_in_the_first_column(read, refusal, model, label, summary):
    cases = pd.DataFrame({"id": range(40), "ward": "a", "y": np.arange(40) % 2, "x": np.arange(40) + 20})
    rows = []
    for ward in cases[:16], cases[16:]:
        rows += [ward, pd.DataFrame([{"ward": label, "y": ward.y.sum(), "x": ward.x.agg(summary)}])]
    pd.concat(rows).to_csv("t.csv", index=False)
    assert re.search("line 18: the row.*looks like totals", refusal(**model))
    assert read({"path": "t.csv", "where": "id IS NOT NULL"}, **model).counts == (42, 40)


@pytest.mark.parametrize(("grouping", "predictor"), [("ROLLUP", "site"), ("CUBE", "site"), ("CUBE", "dose")])
def test_the_totals_of_a_rollup_are_refused_in_any_order(read, refusal, grouping, predictor):
    cells = "SELECT 's' || i % 3 AS site, i // 3 AS dose, i AS k, 10 + i * i AS n FROM range(9) t(i)"
    query = f"SELECT site, dose, sum(k) AS k, sum(n) AS n FROM ({cells}) GROUP BY {grouping} (site, dose) ORDER BY 4"
    duckdb.sql(query).write_csv("t.csv")
    assert "add up to 2 times its counts" in refusal(formula=f"k / n ~ {predictor}")
    detail = {"path": "t.csv", "where": ["site IS NOT NULL", "dose IS NOT NULL"]}
    assert read(detail, f"k / n ~ {predictor}").events == 36


def test_a_rare_exposure_that_has_all_the_severe_cases_is_no_total(read):
    frame = pd.DataFrame({"y": [1, 2, 1, 2] + [0] * 60, "x": [1] * 4 + [0] * 60})
    assert read(frame=frame, family="ordinal").counts == (64, 64)
