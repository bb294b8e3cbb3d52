"""What must hold for any data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from reportgen.data.tally import Tally

LINKS = {"logit": sm.families.links.Logit, "probit": sm.families.links.Probit, "cloglog": sm.families.links.CLogLog}
seeds, links = st.integers(0, 10**6), st.sampled_from(list(LINKS))
few = settings(max_examples=8)


def cases_from(seed, size=200):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.integers(0, 7, size), "a": random.choice(["p", "q", "r"], size)})
    return frame.assign(y=random.binomial(1, 0.25 + 0.04 * frame.x + 0.15 * (frame.a == "q")))


def forms_of(cases):
    groups = cases.groupby(["x", "a"]).y.agg(e="sum", n="size").reset_index()
    return [
        (cases, "y", {}),
        (cases.groupby(["x", "a", "y"]).size().rename("n").reset_index(), "y", {"weights": "n"}),
        (groups, "e / n", {}),
        (groups.assign(f=groups.n - groups.e), "cbind(e, f)", {}),
        (groups.assign(share=groups.e / groups.n), "share", {"weights": "n"}),
    ]


def numbers_in(value):
    if isinstance(value, dict | list):
        return [n for item in (value.values() if isinstance(value, dict) else value) for n in numbers_in(item)]
    return [value] if isinstance(value, int | float) else []


@pytest.mark.parametrize("link", LINKS)
def test_the_outcomes_form_changes_no_estimate(link, values_of):
    steps = ["coefficients", "goodness_of_fit", "hosmer_lemeshow", "discrimination", "marginal_effects", "table_one"]
    steps += ["linearity", "empirical_logit", "adjusted_risks", "score_test", "crude_adjusted", "decision_curve"]
    first, *others = (
        values_of(frame, steps, formula=f"{outcome} ~ scale(x) + a", link=link, output={"min_cases": 1}, **spec)
        for frame, outcome, spec in forms_of(cases_from(1))
    )
    for values in first, *others:
        del values["table_one"]["rows"]  # of the source, which the forms do not share
    for other in others:
        for step in steps:
            assert numbers_in(other[step]) == approx(numbers_in(first[step]), rel=1e-6, abs=1e-8), step


@pytest.mark.parametrize("link", LINKS)
def test_every_form_agrees_with_statsmodels_on_its_own_shape(link, values_of):
    forms = forms_of(cases_from(2))
    for index, (frame, outcome, spec) in enumerate(forms):
        shape, left = (forms[0][0], "y") if index < 2 else (forms[3][0], "e + f")
        stock = sm.GLM.from_formula(f"{left} ~ x", shape, family=sm.families.Binomial(LINKS[link]())).fit(tol=1e-12)
        found = values_of(frame, ["fit_statistics"], formula=f"{outcome} ~ x", link=link, **spec)["fit_statistics"]
        fields = [found[key] for key in ("deviance", "log_likelihood", "aic", "df_residual")]
        assert fields == approx([stock.deviance, stock.llf, stock.aic, stock.df_resid])


@few
@given(seeds, links, st.integers(0, 4))
def test_fits_agree_with_statsmodels(values_of, seed, link, form):
    frame, outcome, spec = forms_of(cases := cases_from(seed))[form]
    stock = sm.GLM.from_formula("y ~ a + x", cases, family=sm.families.Binomial(LINKS[link]())).fit(tol=1e-13)
    terms = values_of(frame, ["coefficients"], formula=f"{outcome} ~ a + x", link=link, **spec)["coefficients"]["terms"]
    assert [term["estimate"] for term in terms] == approx(list(stock.params), abs=1e-6)
    assert [term["std_error"] for term in terms] == approx(list(stock.bse), rel=1e-5)


@few
@given(seeds, links)
def test_row_order_changes_nothing(values_of, seed, link):
    steps, cases = ["coefficients", "hosmer_lemeshow", "residuals", {"validation": {"resamples": 10}}], cases_from(seed)
    shuffled = cases.sample(frac=1, random_state=seed)
    one, other = (values_of(frame, steps, formula="y ~ x + a", link=link) for frame in (cases, shuffled))
    assert numbers_in(one) == approx(numbers_in(other), rel=1e-9)


@pytest.mark.parametrize(
    "spec",
    [{}, {"interval": "wald"}, {"method": "firth"}, {"standard_errors": "hc3"}, {"standard_errors": "quasi"}],
    ids=str,
)
@settings(max_examples=4)
@given(seed=seeds, link=links)
def test_an_interval_just_reaches_no_effect_at_the_level_of_its_p_value(values_of, spec, seed, link):
    groups = forms_of(cases_from(seed))[2][0]

    def slope(confidence):
        found = values_of(groups, ["coefficients"], formula="e / n ~ x + a", link=link, confidence=confidence, **spec)
        term = found["coefficients"]["terms"][1]
        return term["conf_low"] * term["conf_high"] > 0, term["lr_p_value"] or term["p_value"]

    _, p_value = slope(0.95)
    for alpha in np.clip([p_value * 0.99, p_value * 1.01], 0.001, 0.45):
        assert slope(round(1 - alpha, 8))[0] == (p_value < alpha)


@given(
    st.lists(st.integers(-4, 4), min_size=1, max_size=40), st.sampled_from([0, 0.1, 2**53]), st.sampled_from([1, 0.5])
)
def test_a_tally_is_a_group_by_whether_or_not_its_values_are_whole(numbers, shift, scale):
    rows = pd.DataFrame({"value": np.array(numbers, float) * scale + shift}).assign(
        events=lambda d: d.index % 3, trials=2
    )
    tally, expected = Tally.of(*rows.to_numpy(float).T), rows.groupby("value", as_index=False).sum()
    assert np.array_equal([tally.values, tally.events, tally.trials], expected.to_numpy(float).T)
