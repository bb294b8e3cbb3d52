"""A finding is raised by its fault and judged by its size, and a sentence claims no more than was computed."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency


def findings(entry):
    return {finding["code"]: finding["severity"] for finding in entry["findings"]}


def expected_counts(bend, size):
    """Cases in exactly the proportions of a curve, so that no misfit is chance."""
    x = np.linspace(-2, 2, 100)
    events = np.round(size / 100 * expit(x + bend * x**2))
    return pd.DataFrame({"x": [*x, *x], "y": [1] * 100 + [0] * 100, "n": [*events, *(size / 100 - events)]})


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("linearity", "nonlinear"),
        ("hosmer_lemeshow", "lack_of_fit"),
        ("goodness_of_fit", "lack_of_fit"),
        ("sparse_fit", "lack_of_fit"),
        ("residuals", "residual_pattern"),
    ],
)
def test_at_a_million_cases_a_misfit_is_judged_by_its_size(step_of, step, code):
    none, slight, serious = (
        step_of(step, expected_counts(bend, 10**6), formula="y ~ x", weights="n") for bend in (0, 0.03, 0.3)
    )
    assert findings(none) == {}
    assert findings(slight) == {"small_misfit": "note"}
    assert "percentage points" in slight["findings"][0]["message"]
    assert findings(serious) == {code: "warning"}


def test_the_size_of_a_misfit_leaves_out_chance(step_of):
    random = np.random.default_rng(0)
    x = np.arange(4000) / 4000
    frame = pd.DataFrame({"x": x, "n": 20, "e": random.binomial(20, random.normal(0.5, 0.05, len(x)))})
    message = step_of("goodness_of_fit", frame, formula="e / n ~ x")["findings"][0]["message"]
    assert float(message.split("about ")[-1].split()[0]) == pytest.approx(5, abs=0.7)


@pytest.mark.parametrize(
    ("spread", "expected"), [(0.028, {"small_misfit": "note"}), (0.1, {"overdispersion": "warning"})]
)
def test_dispersion_is_judged_by_its_size(step_of, spread, expected):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": range(10_000), "n": 20, "e": random.binomial(20, random.normal(0.5, spread, 10_000))})
    assert findings(step_of("dispersion", frame, formula="e / n ~ x")) == expected


def test_a_symmetric_curve_is_found_though_its_slope_is_zero(step_of):
    frame = pd.DataFrame({"x": [-2, -1, 0, 1, 2], "e": [40, 20, 10, 20, 40], "n": 50})
    assert findings(step_of("linearity", frame, formula="e / n ~ x")) == {"nonlinear": "warning"}


@pytest.mark.parametrize(("first", "expected"), [(11, {}), (35, {"influential": "warning"})])
def test_one_of_a_few_groups_is_influential_only_if_it_fits_badly(step_of, first, expected):
    frame = pd.DataFrame({"x": range(4), "e": [first, 10, 25, 40], "n": 50})
    entry = step_of("influence", frame, formula="e / n ~ x")
    assert entry["values"]["cases"][0]["cooks_distance"] > 1
    assert findings(entry) == expected


def test_collinearity_spares_a_power_and_its_own_variable(step_of, study):
    assert findings(step_of("collinearity", study, formula="y ~ x + I(x^2)")) == {}
    near = study.assign(z=study.x + study.t)
    assert findings(step_of("collinearity", near, formula="y ~ x + z")) == {"collinearity": "warning"}


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_only_the_logit_has_odds_ratios(words_of, study, link):
    steps = ["coefficients", "crude_adjusted", "robustness", "methods", {"subgroups": {"exposure": "x", "by": "b"}}]
    assert "odds ratio" not in words_of(study, steps, formula="y ~ x + a * s", link=link).lower()


def test_two_levels_are_put_into_plain_words(words_of, study):
    smoking = {"s": {"label": "smoking", "levels": {0: "No", 1: "Yes"}}}
    assert "with smoking rather than without" in words_of(study, ["coefficients"], formula="y ~ s", variables=smoking)
    assert "where s is 1 rather than where it is 0" in words_of(study, ["coefficients"], formula="y ~ s")


def test_what_cannot_be_computed_is_not_called_absent(words_of, study):
    assert "cannot be computed for w" in words_of(study.assign(w=study.y), ["table_one"], formula="y ~ w")
    step = {"subgroups": {"exposure": "s", "by": "b"}}
    assert "cannot test whether" in words_of(study.assign(s=study.s * (study.b == "u")), [step], formula="y ~ s")
    emptied = study.assign(y=study.y * (study.s == 0))
    assert "cannot be compared for s" in words_of(
        emptied, ["crude_adjusted"], formula="y ~ x + s", standard_errors="hc0"
    )


def test_influence_is_that_of_one_case_among_those_in_a_row(words_of):
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [90, 10, 50, 50]})
    assert "Leaving out one observation like row 2" in words_of(frame, ["influence"], formula="y ~ x", weights="n")


def test_a_risk_beyond_the_data_is_marked(step_of, study):
    assert "extrapolation" in findings(step_of({"adjusted_risks": {"at": {"x": [50, 500]}}}, study, formula="y ~ x"))


def test_a_reversal_by_adjustment_is_named(words_of):
    """Simpson's paradox: treatment helps at each site, and is mostly given where cases do worst."""
    frame = pd.DataFrame({"site": list("aabb"), "t": [0, 1, 0, 1], "e": [180, 10, 80, 540], "n": [900, 100, 100, 900]})
    assert "Reversed by adjustment: t." in words_of(frame, ["crude_adjusted"], formula="e / n ~ t + site")


def test_a_factor_is_judged_as_a_whole_and_not_by_its_most_extreme_level(words_of):
    frame = pd.DataFrame({"g": list("abcdefgh"), "e": [40, 56, 48, 48, 48, 48, 48, 48], "n": 100})
    words = words_of(frame, ["coefficients"], formula="e / n ~ g")
    p_value = chi2_contingency([frame.e, frame.n - frame.e], lambda_="log-likelihood").pvalue
    assert f"no clear evidence that its levels differ (p = {p_value:.3f})" in words
    assert f"to {56 / 44 / (40 / 60):.2f} (“b”)" in words
