"""An interval, a percentile or a verdict is called only what it is."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from scipy.special import expit

import reportgen
from reportgen.steps.shared.deviance import deviance_bias


def result_of(step, frame, **spec):
    return reportgen.run({"steps": [step], **spec}, data=frame).results.results[-1].result


@pytest.fixture(scope="module")
def six_clusters():
    random = np.random.default_rng(1)
    g, x, z = np.repeat(np.arange(6), 100), random.normal(size=600), random.normal(size=600)
    y = random.binomial(1, expit(x * (0.8 + random.normal(0, 0.4, 6)[g])))
    return pd.DataFrame({"g": g, "x": x, "z": z, "y": y, "w": 1 + g % 2, "gaps": np.where(z > 1, np.nan, x)})


@pytest.fixture(scope="module")
def overdispersed():
    random, x = np.random.default_rng(2), np.linspace(-1, 1, 40)
    return pd.DataFrame({"x": x, "n": 50, "e": random.binomial(50, expit(x + random.normal(0, 0.7, 40)))})


@pytest.mark.parametrize(
    "spec",
    [
        {"formula": "y ~ x"},
        {"formula": "y ~ x", "standard_errors": {"cluster": "g"}},
        {"formula": "y ~ x", "survey": {"weights": "w", "cluster": "g"}},
        {"formula": "y ~ gaps", "impute": {"imputations": 5}},
    ],
)
def test_a_checks_interval_is_the_tables(six_clusters, spec):
    result = result_of("coefficients", six_clusters, **spec)
    for row in result.terms[1], result.odds_ratios[0], result.effects[0].rows[0]:
        assert row.interval("estimate", 0.95) == approx((row.conf_low, row.conf_high))


def test_a_check_refers_to_t_at_any_level(overdispersed):
    x, e, n = (overdispersed[name] for name in "xen")
    stock = sm.GLM(np.c_[e, n - e], sm.add_constant(x), sm.families.Binomial()).fit()
    expected = stats.t.interval(0.999, 38, stock.params["x"], stock.bse["x"] * np.sqrt(stock.pearson_chi2 / 38))
    result = result_of("coefficients", overdispersed, formula="e / n ~ x", standard_errors="quasi")
    assert result.terms[1].interval("estimate", 0.999) == approx(expected, 1e-5)
    assert result.odds_ratios[0].interval("estimate", 0.999) == approx(np.exp(expected), 1e-5)


def test_a_surveys_quartiles_are_weighted():
    random = np.random.default_rng(3)
    age = random.integers(20, 86, 600)
    frame = pd.DataFrame({"age": age, "w": np.where(age > 60, 10, 1)})
    frame["t"], frame["y"] = random.integers(0, 2, (2, 600))
    expected = np.quantile(np.repeat(age, frame.w), [0.25, 0.5, 0.75], method="inverted_cdf")
    effects = result_of("coefficients", frame, formula="y ~ t * age", survey={"weights": "w"}).effects
    assert [row.at["age"] for row in effects[0].rows] == list(expected)


def test_a_percentile_that_was_moved_loses_its_name(words_of):
    frame = pd.DataFrame({"x": np.arange(1, 13) ** 2, "y": [0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 0, 1], "t": [0, 0, 1, 1] * 3})
    for spec in {"formula": "y ~ x", "exposure": "x"}, {"formula": "y ~ t * x"}:
        assert "er quartile)" not in words_of(frame, ["coefficients"], **spec)
        assert "lower quartile)" in words_of(frame, ["coefficients"], **spec, output={"min_cases": 1})
    frame = pd.DataFrame({"x": np.arange(24) ** 2, "y": [1, 2, 3] * 8})
    spec = {"formula": "y ~ x", "family": "ordinal"}
    assert "90th" not in words_of(frame, ["category_probabilities"], **spec)
    assert "90th" in words_of(frame, ["category_probabilities"], **spec, output={"min_cases": 1})


def test_robustness_names_what_it_could_not_judge(words_of):
    x = np.linspace(-3, 3, 60)
    words = words_of(pd.DataFrame({"x": x, "y": (x > 0) ^ (np.arange(60) == 10)}), ["robustness"], formula="y ~ x")
    assert "could not be judged for x, with the most influential left out." in words
    assert "each analysis in the table" not in words


def test_quasi_errors_do_not_make_a_poor_fit_good(overdispersed, words_of):
    words = words_of(overdispersed, ["goodness_of_fit", "dispersion"], formula="e / n ~ x", standard_errors="quasi")
    assert "Both tests find a lack of fit" in words
    assert "no serious problem" not in words


@pytest.mark.parametrize("step", ["goodness_of_fit", "dispersion"])
@pytest.mark.parametrize(("intercept", "slope"), [(-4, 1.5), (-5.3, 0), (4, 1.5)])
def test_groups_that_expect_too_few_of_an_outcome_are_not_tested(step_of, step, intercept, slope):
    x = np.linspace(-2, 2, 200)
    frame = pd.DataFrame({"x": x, "n": 10, "e": np.random.default_rng(4).binomial(10, expit(intercept + slope * x))})
    assert "too sparse" in step_of(step, frame, formula="e / n ~ x")["reason"]


def test_dispersion_needs_independent_groups(overdispersed, step_of):
    frame = overdispersed.assign(id=np.arange(40) // 2)
    assert "clustered" in step_of("dispersion", frame, formula="e / n ~ x", standard_errors={"cluster": "id"})["reason"]


def test_a_plot_says_how_many_levels_it_draws(six_clusters, words_of):
    frame = six_clusters.assign(g=list("abcdefgh") * 75)
    assert "only its first 6 levels are drawn" in words_of(frame, ["effect_plots"], formula="y ~ x * g")


def test_an_estimate_without_a_test_is_not_called_inestimable(six_clusters, words_of):
    frame = six_clusters.assign(first=(six_clusters.g == 0).astype(int))
    words = words_of(frame, ["coefficients"], formula="y ~ x + z + first", standard_errors={"cluster": "g"})
    assert "Cannot be tested: first." in words
    assert "Cannot be estimated" not in words


def test_the_deviance_of_many_small_groups_has_no_p_value():
    random, x = np.random.default_rng(0), np.linspace(-1, 1, 200)
    risk = 1 / (1 + np.exp(1.3 - x / 2))
    rows = pd.DataFrame({"x": x, "n": 10, "y": random.binomial(10, risk)})
    report = reportgen.run({"formula": "y / n ~ x", "steps": ["goodness_of_fit"]}, rows)
    found = report.results.entry({}, "main", "goodness_of_fit").result
    assert np.isnan(found.deviance.p_value) and found.pearson.p_value > 0
    assert "The deviance has no p-value" in report.html
    fitted = report.fitted["main"].probability
    drawn = random.binomial(10, fitted, (4000, 200))
    deviances = 2 * (stats.binom.logpmf(drawn, 10, drawn / 10) - stats.binom.logpmf(drawn, 10, fitted)).sum(axis=1)
    assert deviance_bias(report.fitted["main"]) == pytest.approx(deviances.mean() - 200, abs=1)
