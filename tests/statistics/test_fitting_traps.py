"""Where a library's defaults give a wrong number without a word."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

from reportgen.errors import InputError


def estimates(entry):
    return {term["term"]: term["estimate"] for term in entry["values"]["terms"]}


def codes(entry):
    return [finding["code"] for finding in entry["findings"]]


def stock(formula, frame):
    return sm.GLM.from_formula(formula, frame, family=sm.families.Binomial()).fit(tol=1e-12)


@pytest.mark.parametrize(
    ("no", "yes", "spec"),
    [(False, True, {}), ("no", "yes", {}), ("well", "ill", {"event": "ill"}), (1, 2, {"event": 2})],
)
def test_the_event_keeps_its_direction(step_of, study, no, yes, spec):
    entry = step_of("coefficients", study.assign(y=np.where(study.y, yes, no)), formula="y ~ x", **spec)
    assert estimates(entry)["x"] == approx(stock("y ~ x", study).params["x"])


@pytest.mark.parametrize("formula", ["two ~ x", "a ~ x", "k / s ~ x", "y ~ log(k)", "y ~ one + x", "y ~ sqrt(x - 50)"])
def test_what_cannot_be_fitted_is_refused(step_of, study, formula):
    with pytest.raises(InputError):
        step_of("coefficients", study.assign(two=study.y + 1, one="same"), formula=formula)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_complete_separation_has_no_estimates(step_of, link):
    entry = step_of("coefficients", pd.DataFrame({"x": range(10), "y": [0] * 5 + [1] * 5}), formula="y ~ x", link=link)
    assert codes(entry) == ["separation"]
    assert estimates(entry) == {"Intercept": None, "x": None}


def test_quasi_separation_keeps_the_other_estimates(step_of, study):
    entry = step_of("coefficients", study.assign(y=study.y * (study.a != "q")), formula="y ~ x + a")
    limit = stock("y ~ x + a", study[study.a != "q"]).params
    assert codes(entry) == ["separation"]
    expected = {"Intercept": limit["Intercept"], "x": limit["x"], "a[q]": None, "a[r]": limit["a[T.r]"]}
    assert estimates(entry) == approx(expected)


def test_a_saturated_table_is_not_separated(step_of):
    entry = step_of("coefficients", pd.DataFrame({"g": ["a", "b"], "e": [1, 9], "n": [10, 10]}), formula="e / n ~ g")
    assert not codes(entry)
    assert estimates(entry)["g[b]"] == approx(math.log(81))


def test_firth_adds_a_half_to_each_cell_of_a_table(step_of):
    table = pd.DataFrame({"g": ["a", "b"], "e": [0, 6], "n": [10, 10]})
    entry = step_of("coefficients", table, formula="e / n ~ g", method="firth")
    assert estimates(entry)["g[b]"] == approx(math.log(6.5 / 4.5 * 10.5 / 0.5))


def test_an_aliased_column_takes_no_share_of_its_twin(step_of, study):
    entry = step_of("coefficients", study.assign(twice=2 * study.x), formula="y ~ x + twice")
    slope = stock("y ~ x", study).params["x"]
    assert codes(entry) == ["aliased"]
    assert (estimates(entry)["x"], estimates(entry)["twice"]) == (approx(slope), None)
    assert entry["values"]["odds_ratios"][0]["estimate"] == approx(math.exp(slope))


def test_an_empty_cell_has_no_odds_ratio(step_of, study):
    frame = study[(study.a != "q") | (study.b != "u")]
    entry = step_of("coefficients", frame, formula="y ~ a * b")
    ratios = {row["term"]: row["estimate"] for row in entry["values"]["odds_ratios"]}
    assert ratios["a[q]"] is None  # it is the effect where b is u, and no case shows that
    assert ratios["a[r]"] == approx(math.exp(stock("y ~ a", frame[frame.b == "u"]).params["a[T.r]"]))


def test_a_factor_has_no_odds_ratio_given_one_nested_in_it(step_of, study):
    entry = step_of("coefficients", study.assign(town=study.b + study.a), formula="y ~ b + town")
    assert entry["values"]["odds_ratios"][0]["estimate"] is None


def test_an_unused_level_leaves_the_contrasts_alone(step_of, study):
    entry = step_of("coefficients", study.assign(a=pd.Categorical(study.a, ["o", "p", "q", "r"])), formula="y ~ a")
    assert list(estimates(entry).values()) == approx(list(stock("y ~ a", study).params))


def test_large_numbers_neither_overflow_nor_lose_the_slope(step_of, study):
    frame = study.assign(stamp=1_700_000_000 + study.site * 60, big=study.k * 4_000_000_000)
    found = estimates(step_of("coefficients", frame, formula="y ~ stamp + I(big^2)"))
    small = stock("y ~ site + I(k ** 2)", study).params
    assert [found["stamp"] * 60, found["I(big^2)"] * 16e18] == approx(list(small)[1:], rel=1e-6)


def test_a_missing_value_is_not_false(step_of, study):
    frame = study.assign(x=study.x.mask(study.k == 0))
    entry = step_of("coefficients", frame, formula="y ~ I(x > 50)")
    assert list(estimates(entry).values()) == approx(list(stock("y ~ I(x > 50)", frame.dropna()).params))


def test_compared_models_share_their_rows(step_of, study):
    frame = study.assign(z=study.z.mask(study.k == 0))
    entry = step_of("compare_models", frame, models={"less": {"formula": "y ~ x"}, "more": {"formula": "y ~ x + z"}})
    drop = stock("y ~ x", frame.dropna()).deviance - stock("y ~ x + z", frame.dropna()).deviance
    assert entry["values"]["comparisons"][0]["statistic"] == approx(drop)


def test_a_dot_leaves_out_trials_weights_and_clusters(step_of, study, groups):
    assert list(estimates(step_of("coefficients", groups, formula="e / n ~ ."))) == [
        "Intercept",
        "dose",
        "a[q]",
        "a[r]",
    ]
    spec = {"formula": "y ~ .", "weights": "k", "standard_errors": {"cluster": "site"}}
    assert list(estimates(step_of("coefficients", study[["y", "x", "k", "site"]], **spec))) == ["Intercept", "x"]


def test_awkward_names_are_columns(step_of, study):
    frame = study.rename(columns={"x": "class", "z": "log", "k": "a.b", "t": "dose (mg)"})
    entry = step_of("coefficients", frame, formula="y ~ class + log(log) + a.b + `dose (mg)`")
    expected = stock("y ~ x + logged + k + t", study.assign(logged=np.log(study.z))).params
    assert list(estimates(entry).values()) == approx(list(expected))


def test_grouping_keeps_the_groups_with_no_events(step_of):
    frame = pd.DataFrame({"x": [1, 1, 2, 2, 3, 3], "y": [0, 0, 1, 0, 0, 1]})
    entry = step_of("data", frame, formula="y ~ x", grouping={"by": ["x"]})
    assert [(group["events"], group["trials"]) for group in entry["values"]["groups"]] == [(0, 2), (1, 2), (1, 2)]


def test_per_scales_the_odds_ratio_and_not_the_coefficient(step_of, study):
    entry = step_of("coefficients", study, formula="y ~ x + log(z)", variables={"x": {"per": 10}})
    _, slope, power = stock("y ~ x + logged", study.assign(logged=np.log(study.z))).params
    assert estimates(entry)["x"] == approx(slope)
    assert [row["estimate"] for row in entry["values"]["odds_ratios"]] == approx([math.exp(10 * slope), 2**power])


def test_equal_cases_stay_tied_when_other_columns_tell_them_apart(values_of, study):
    steps = [{"validation": {"resamples": 10}}, {"table_one": {"variables": ["x"]}}]
    found = values_of(study, steps, formula="y ~ k + a + s")["validation"]["auc"]["apparent"]
    risk = stock("y ~ k + a + s", study).fittedvalues.round(12).to_numpy()
    assert found == approx(np.sign(risk[study.y == 1, None] - risk[study.y == 0]).mean() / 2 + 0.5, rel=1e-9)
