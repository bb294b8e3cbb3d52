"""Rows of totals would count cases twice, and Total can also be a real category."""

from pathlib import Path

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
    assert "line 2, column 'dose': 21 is the sum of the other rows" in refusal(formula=MODEL)


def test_a_level_of_sums_is_known_by_its_numbers(refusal):
    write(NORTH, SOUTH, "Yhteensä,,61,120\n")
    assert "line 8, column 'site': 'Yhteensä'" in refusal(formula="k / n ~ site")


@pytest.mark.parametrize("labels", [("Total", "Total"), ("North Total", "South Total")])
def test_subtotals_are_refused_though_the_model_does_not_use_their_column(read, refusal, labels):
    write(NORTH, f"{labels[0]},6,16,60\n", SOUTH, f"{labels[1]},15,45,60\n")
    assert "line 5" in refusal(formula=MODEL)
    assert read({"path": "t.csv", "where": f"site NOT IN {labels}"}, MODEL).events == 61


@pytest.mark.usefixtures("_either_path")
def test_subtotals_among_groups_are_refused(read, refusal):
    Path("t.csv").write_text("x,g,k,n\n1,a,1,4\n1,b,2,5\n1,All,3,9\n2,a,1,3\n2,b,2,3\n2,All,3,6\n")
    assert "line 4, column 'g': 'All'" in refusal(formula="k / n ~ x + g")
    assert read({"path": "t.csv", "where": "g <> 'All'"}, "k / n ~ x + g").events == 6


@pytest.mark.usefixtures("_either_path")
def test_total_can_be_a_real_category(read):
    Path("t.csv").write_text("x,y,z\nPartial,1,1\nTotal,1,1\nPartial,0,1\nTotal,0,1\n")
    assert read().cases == {"x": ["Partial", "Partial", "Total", "Total"]}
    Path("t.csv").write_text("x,y\nPartial,0\nTotal,0\n")
    assert read(variables={"x": {"levels": {"Total": "Total"}}}).counts == (2, 2)
