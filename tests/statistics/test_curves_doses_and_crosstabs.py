"""What R has no function for, and what happens at the edges. reference/papers.R has the rest."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import fisher_exact

import reportgen
from reportgen.document.numbers import read_number
from reportgen.model.inference import Inferred
from reportgen.steps.shared import contingency, fisher
from reportgen.steps.shared.e_values import e_value


def by_hand(markdown, row):
    """The right side of the first printed equation, worked out for one row from the report's text alone."""
    latex = " ".join(re.findall(r"```math(.*?)```", markdown.partition("Here p̂")[0], re.S)).partition("=")[2]
    latex = latex.replace("{}", "")
    lines = [[cell.strip() for cell in line.replace("\\", "").split("|")[1:-1]] for line in markdown.splitlines()]

    def value(name):
        if ":" in name:
            return math.prod(map(value, name.split(":")))
        if level := re.fullmatch(r"(\w+)\[(\w+)\]", name):
            return float(row[level[1]] == level[2])
        if column := re.fullmatch(r"\w+\((\w+), .*\]", name):
            return curve(name, value(column[1]))
        if scaled := re.search(rf"{re.escape(name)} subtracts ([\d.]+), and then divides by ([\d.]*\d)", markdown):
            return (row[name[6:-1]] - float(scaled[1])) / float(scaled[2])
        return eval(name, {"log": math.log}, dict(row))

    def curve(name, x):
        for cells in (cells for cells in lines if cells and cells[0].startswith(name)):
            end = re.search(r"(?:below|to) (\S+)", cells[1])
            if not end or x < read_number(end[1]):
                origin, *multiples = map(read_number, cells[2:])
                return sum(b * (x - origin) ** power for power, b in enumerate(multiples))
        raise LookupError(name)

    latex = re.sub(r"\\text\{(.*?)\}", lambda name: f"({value(name[1])})", latex)
    latex = re.sub(r"f_\{(\d)\}", lambda number: f"(lambda x: curve('f{chr(0x2080 + int(number[1]))}', x))", latex)
    latex = re.sub(r"\^\{(.*?)\}", r"**(\1)", latex).replace(r"\times", "*")
    return eval(" ".join(latex.split()), {"curve": curve})


@pytest.mark.parametrize(
    "right_side",
    [
        "ns(x, 3) + a + z",
        "ns(log(z), 4) + scale(x)",
        "ns(x, 3) * b",
        "ns(x, 2) * ns(z, 2)",
        "ns(x, knots = c(45, 55), Boundary.knots = c(40, 60))",
        "bs(x, 5) + poly(z, 3)",
        "bs(x, knots = c(50, 50), degree = 2)",
        "ns(skewed, 5)",
        "ns(year, 3) + offset(log(t))",
    ],
)
def test_a_printed_equation_gives_the_fitted_log_odds(right_side, study, tmp_path):
    frame = study.assign(skewed=np.exp(study.x / 4), year=1950 + study.x)
    report = reportgen.run({"formula": f"y ~ {right_side}", "steps": ["coefficients"]}, frame)
    report.write(tmp_path, ["md"])
    markdown, rows = (tmp_path / "report.md").read_text(encoding="utf-8"), frame.iloc[::7]
    fitted = reportgen.predict(tmp_path / "models" / "main.json", rows).probability.to_numpy()
    assert [by_hand(markdown, row) for _, row in rows.iterrows()] == approx(np.log(fitted / (1 - fitted)), abs=0.005)


def test_the_curve_prints_that_equation_too(study, words_of):
    printed = [words_of(study, [step], formula="y ~ ns(x, 3) + a") for step in ("ratio_curve", "coefficients")]
    assert by_hand(printed[0], study.iloc[0]) == by_hand(printed[1], study.iloc[0])


@pytest.mark.parametrize("term", ["x", "log(x)"])
def test_a_fixed_shape_has_no_test_of_curvature(term, study, values_of):
    assert values_of(study, ["ratio_curve"], formula=f"y ~ {term} + a")["ratio_curve"]["curvature"] is None


def test_a_value_beyond_the_data_is_warned_of(study, step_of):
    entry = step_of({"ratio_curve": {"at": [50, 500]}}, study, formula="y ~ ns(x, 3)")
    assert [(each["code"], "500" in each["message"]) for each in entry["findings"]] == [("extrapolation", True)]


def test_evenly_spread_whole_numbers_give_a_level_histogram(values_of):
    frame = pd.DataFrame({"age": np.repeat(np.arange(20, 67), 20), "y": np.tile([0, 0, 1, 0], 235)})
    found = values_of(frame, ["ratio_curve"], formula="y ~ age")["ratio_curve"]
    assert np.array(found["shares"]) / np.diff(found["edges"]) == approx(1 / 47)


def test_a_skewed_number_keeps_its_percentiles(values_of):
    """The ends of a range are rounded so as to show no individual, and that must not cut off the many small values."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.lognormal(0, 1.5, 3000), "y": random.integers(2, size=3000)})
    found = values_of(frame, ["ratio_curve"], formula="y ~ log(x)")["ratio_curve"]
    points = found["curves"][0]["points"]
    assert [points[0]["x"], found["reference"], points[-1]["x"]] == approx(np.quantile(frame.x, [0.01, 0.5, 0.99]))


def doses(affected):
    return pd.DataFrame({"dose": [1, 2, 3, 4, 5], "n": 40, "e": affected})


@pytest.mark.parametrize(
    ("affected", "term", "problem", "words"),
    [
        ([19, 21, 18, 22, 21], "dose", "unbounded", "the interval is unbounded"),
        ([1, 2, 4, 7, 12], "log(dose)", "extrapolated", "beyond the data"),
        ([1, 2, 4, 7, 12], "ns(dose, 2)", "not_reached", "does not reach"),
        ([5, 25, 35, 25, 5], "poly(dose, 2)", "several", "more than once"),
        ([2, 6, 12, 18, 22], "ns(dose, 2)", "open", "to no limit"),
    ],
)
def test_a_dose_that_the_data_do_not_fix_says_so(affected, term, problem, words, values_of, words_of):
    arguments = doses(affected), ["effective_dose"]
    [dose] = values_of(*arguments, formula=f"e / n ~ {term}")["effective_dose"]["doses"]
    assert dose["problem"] == problem
    assert (dose["conf_high"] is None) == (problem != "extrapolated")
    assert words in words_of(*arguments, formula=f"e / n ~ {term}")


@pytest.mark.parametrize(
    "spec", [{"formula": "y ~ x + (1 | site)"}, {"formula": "y ~ x", "method": "modified_poisson"}]
)
def test_a_dose_and_its_limits_lie_on_the_fitted_band(spec, study, values_of):
    [dose] = values_of(study, [{"effective_dose": {"probabilities": 0.4}}], **spec)["effective_dose"]["doses"]
    at = {"x": [dose["estimate"], dose["conf_low"], dose["conf_high"]]}
    table = reportgen.run({"steps": [{"predictions": {"at": at}}], **spec}, study).tables["predictions.rows"]
    assert [table.probability[0], table.conf_high[1], table.conf_low[2]] == approx([0.4, 0.4, 0.4], abs=1e-4)


@pytest.mark.parametrize(
    ("table", "in_r"),
    [
        ([[1, 2, 1, 0], [3, 3, 6, 1], [10, 10, 14, 9], [6, 7, 12, 11]], 0.782684938966),
        ([[0, 5, 2, 0, 9, 1], [4, 0, 3, 7, 0, 1]], 7.40645523305e-07),
        ([[40, 2, 1], [3, 35, 0], [1, 2, 30]], 1.25413182e-38),
        ([[3, 1], [0, 2], [1, 4], [0, 2], [2, 5], [1, 0]], 0.269659442724),
    ],
)
def test_fishers_test_of_a_larger_table(table, in_r):
    assert fisher.exact_p(np.array(table)) == approx(in_r, rel=1e-7, abs=0)
    assert fisher.simulated_p(np.array(table)) == approx(in_r, abs=0.005)


def test_a_sparse_table_with_too_many_like_it_is_simulated(values_of):
    """R's exact p, given room enough, is 0.5313."""
    counts = [1, 2, 1, 0, 3, 3, 6, 1, 10, 10, 14, 9, 6, 7, 12, 11, 2, 9, 4, 3]
    frame = pd.DataFrame({"y": np.tile(range(4), 5), "income": np.repeat(range(5), 4), "n": counts})
    spec = {"formula": "y ~ income", "family": "ordinal", "weights": "n", "output": {"min_cases": 1}}
    found = values_of(frame, [{"crosstab": {"variable": "income"}}], **spec)["crosstab"]["fisher"]
    assert (found["p_value"], found["is_simulated"]) == (approx(0.5313, abs=0.005), True)


@given(st.lists(st.integers(1, 60), min_size=4, max_size=4))
def test_an_empty_row_leaves_fishers_test_alone(cells):
    table = np.reshape(cells, (2, 2))
    assert fisher.exact_p(np.vstack([table, [0, 0]])) == approx(fisher_exact(table).pvalue)


def test_a_zero_count_is_not_shifted_and_a_tiny_p_is_not_zero():
    test = contingency.pearson(np.array([[100.0, 0], [0, 100]]))
    assert (test.statistic, test.p_value) == approx((200, 2.088488e-45), rel=1e-6, abs=0)


def test_breslow_day_where_the_common_ratio_is_exactly_one():
    tables = np.array([[[20.0, 10], [10, 20]], [[10, 20], [20, 10]]])
    assert contingency.breslow_day(tables).statistic == approx(40 / 3)


def test_a_test_that_is_not_valid_gives_its_reason(study, values_of):
    steps = [{"crosstab": {"variable": "s", "by": "a"}}]
    few = values_of(study.head(16), steps, formula="y ~ s")["crosstab"]
    related = values_of(study, steps, formula="y ~ s", standard_errors={"cluster": "site"})["crosstab"]
    assert few["fisher"]["p_value"] > 0
    for name in "pearson", "mantel_haenszel", "breslow_day":
        assert (few[name]["p_value"], related[name]["p_value"]) == (None, None)
        assert few[name]["reason"] and "independent" in related[name]["reason"]


@pytest.mark.parametrize(
    "levels",
    [
        ["0-39g/day", "40-79", "120+"],
        ["<25", "25-64", ">=65"],
        ["$900 to $1,999", "$2,000 to $9,999", "$10,000 or more"],
    ],
)
def test_a_trend_takes_ranges_in_the_order_of_their_numbers(levels, study, values_of):
    ranks = study.k.clip(1, 3) - 1
    spec = {"steps": ["table_two", "crosstab"], "formula": "y ~ dose", "exposure": "dose"}
    labelled = values_of(study.assign(dose=np.array(levels)[ranks]), **spec)
    numbered = values_of(study.assign(dose=ranks), **spec | {"formula": "y ~ factor(dose)"})
    assert labelled["table_two"]["is_ordered"]
    assert labelled["table_two"]["models"][0]["trend"] == approx(numbered["table_two"]["models"][0]["trend"])
    assert labelled["crosstab"]["trend"] == approx(numbered["crosstab"]["trend"])


@pytest.mark.parametrize("levels", [["1 year", "3 months", "6 weeks"], ["asian", "Black", "White"]])
def test_other_labels_in_alphabetical_order_have_no_trend(levels, study, values_of):
    frame = study.assign(dose=np.array(levels)[study.k.clip(1, 3) - 1])
    found = values_of(frame, ["table_two", "crosstab"], formula="y ~ dose", exposure="dose")
    assert (found["table_two"]["is_ordered"], found["crosstab"]["trend"]) == (False, None)


def test_matched_sets_as_strata(configs, values_of):
    """As R's mantelhaen.test(spontaneous > 0, case, stratum, correct = FALSE)."""
    frame = pd.read_csv(configs / "data" / "infert.csv").assign(any=lambda rows: rows.spontaneous > 0)
    steps = [{"crosstab": {"variable": "any", "by": "stratum"}}]
    found = values_of(frame, steps, formula="case ~ any + strata(stratum)")["crosstab"]
    assert found["pearson"]["p_value"] is None
    assert (found["mantel_haenszel"]["statistic"], found["mantel_haenszel"]["ratio"]) == approx(
        (29.53636, 4.166667), 1e-5
    )


@pytest.mark.parametrize(
    ("ratios", "published"),
    [((3.9, 1.8, 8.7), (7.26, 3.0)), ((0.8, 0.71, 0.91), (1.81, 1.43)), ((1.06, 0.93, 1.22), (1.31, 1))],
)
def test_e_values_are_vanderweele_and_dings(ratios, published):
    estimate, low, high = np.log(ratios)
    found = e_value(Inferred(estimate=estimate, conf_low=low, conf_high=high), is_risk_ratio=True)
    assert (found.estimate, found.limit) == approx(published, abs=0.005)


def test_the_e_value_of_a_common_outcome_takes_a_root_and_a_trial_has_none(births, values_of):
    def e_value_of(**study):
        return values_of(births, ["robustness"], formula="low ~ smoke", study=study)["robustness"]["terms"][0][
            "e_value"
        ]

    odds_ratio = (30 / 44) / (29 / 86)
    for design, ratio in ("cohort", math.sqrt(odds_ratio)), ("case_control", odds_ratio):
        assert e_value_of(design=design)["estimate"] == approx(ratio + math.sqrt(ratio * (ratio - 1)))
    assert (
        values_of(births, ["robustness"], formula="low ~ smoke", exposure="smoke", study={"design": "trial"})[
            "robustness"
        ]["terms"][0]["e_value"]
        is None
    )


def test_a_curved_exposure_is_tried_at_percentiles(study, values_of):
    spec = {"formula": "y ~ ns(x, 3) + z", "exposure": "x"}
    steps = ["robustness", {"ratio_curve": {"at": np.quantile(study.x, [0.1, 0.25, 0.75, 0.9]).tolist()}}]
    found = values_of(study, steps, **spec)
    tried = found["robustness"]["terms"]
    ratios = [each["effect"]["rows"][0]["odds_ratio"] for each in tried]
    assert ratios == approx([each["ratio"] for each in found["ratio_curve"]["at"]])
    assert all(each["e_value"]["estimate"] > 1 and len(each["variants"]) == 4 for each in tried)


def test_a_percentile_that_too_few_reach_is_left_out(study, values_of):
    [model] = values_of(study.head(30), ["table_two"], formula="y ~ ns(x, 2)", exposure="x")["table_two"]["models"]
    marks = [row["level"].partition("(")[2] for row in model["levels"]]
    assert marks == ["lower quartile)", "median)", "upper quartile)"]
