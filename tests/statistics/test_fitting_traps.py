"""Where a library's defaults give a wrong number without a word."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import chi2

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
    entry = step_of("data", frame, formula="y ~ x", grouping={"by": ["x"]}, output={"min_cases": 1})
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


def test_firths_estimates_and_limits_come_from_the_highest_peak(step_of):
    random = np.random.default_rng(7)
    frame = pd.DataFrame(random.lognormal(size=(24, 4)).round(1), columns=list("abcd"))
    y, x = (frame @ [2, -2, 1, -1] + random.logistic(size=24) > 0).to_numpy(), sm.add_constant(frame).to_numpy()

    def peak(*held):
        def depth(free):
            eta = x @ np.append(free, held)
            penalty = np.linalg.slogdet(x.T * expit(eta) * expit(-eta) @ x)[1] / 2
            return min(-log_expit(np.where(y, eta, -eta)).sum() - penalty, 1e9)

        return min((minimize(depth, start) for start in random.normal(0, 2, (20, 5 - len(held)))), key=lambda f: f.fun)

    entry, top = step_of("coefficients", frame.assign(y=y), formula="y ~ a + b + c + d", method="firth"), peak()
    assert list(estimates(entry).values()) == approx(top.x, abs=1e-3)
    last = entry["values"]["terms"][-1]
    drops = [2 * (peak(value).fun - top.fun) for value in (last["conf_low"], last["conf_high"], 0)]
    assert drops == approx([chi2.isf(0.05, 1)] * 2 + [chi2.isf(last["lr_p_value"], 1)], abs=1e-3)


def test_what_one_cluster_alone_determines_has_no_clustered_interval(step_of, study):
    frame = study.assign(site=study.site % 8)
    spec = {"formula": "y ~ x + factor(site)", "standard_errors": {"cluster": "site"}}
    entry, fit = step_of("coefficients", frame, **spec), stock("y ~ x + C(site)", frame)
    _, x, *sites = entry["values"]["terms"]
    robust = fit.model.fit(cov_type="cluster", cov_kwds={"groups": frame.site, "use_correction": False})
    assert x["std_error"] == approx(robust.bse["x"] * math.sqrt(8 / 7), rel=1e-5)
    assert [site["estimate"] for site in sites] == approx(list(fit.params.filter(like="site")))
    assert {term[key] for term in sites for key in ("std_error", "conf_low", "p_value")} == {None}
    assert "one_cluster" in codes(entry)
    assert step_of("likelihood_ratio", frame, **spec)["values"]["terms"][1]["p_value"] is None
    assert {row["p_value"] for row in step_of("marginal_effects", frame, **spec)["values"]["terms"][1:]} == {None}
    within = step_of({"subgroups": {"exposure": "x", "by": "site"}}, frame, **spec)["values"]["variables"][0]
    assert {within["interaction"]["p_value"], *(level["p_value"] for level in within["levels"])} == {None}


def test_one_treated_cluster_gives_no_p_value(step_of, study):
    frame = study.assign(treated=study.site == study.site.mode()[0])
    terms = step_of("coefficients", frame, formula="y ~ x + treated", standard_errors={"cluster": "site"})["values"][
        "terms"
    ]
    assert [term["p_value"] is None for term in terms] == [False, False, True]


@pytest.mark.parametrize(
    ("formula", "full", "without"),
    [
        ("y ~ b / x", "y ~ b * x", "y ~ x"),
        ("y ~ b:a + x", "y ~ b * a + x", "y ~ a + x"),
        ("y ~ 0 + b + b:x", "y ~ b * x", "y ~ x"),
        ("y ~ b:x", "y ~ b:x", "y ~ x"),
    ],
)
def test_a_variable_is_not_credited_with_its_partners_effect(step_of, study, formula, full, without):
    effects = step_of("coefficients", study, formula=formula)["values"]["effects"]
    test = next(effect["test"] for effect in effects if effect["term"] == "b")
    larger, smaller = stock(full, study), stock(without, study)
    assert test["statistic"] == approx(smaller.deviance - larger.deviance, abs=1e-5)
    assert test["df"] == smaller.df_resid - larger.df_resid


@pytest.mark.parametrize("formula", ["y ~ 0 + a + x", "y ~ a + x + is_p"])
def test_a_factors_p_value_is_of_the_differences_that_are_shown(step_of, study, formula):
    entry = step_of("crude_adjusted", study.assign(is_p=study.a == "p"), formula=formula)
    test = entry["values"]["terms"][0]["adjusted"]["joint"]
    assert (test["statistic"], test["df"]) == approx(
        (stock("y ~ x", study).deviance - stock("y ~ a + x", study).deviance, 2)
    )


def test_firths_interval_reaches_a_second_peak_that_its_test_finds(step_of):
    random = np.random.default_rng(5)
    x = random.lognormal(size=(random.choice([15, 25, 50, 120]), 4))
    eta = x @ random.normal(size=4) * random.choice([1, 4, 20])
    y = eta - np.median(eta) + random.logistic(size=len(x)) > 0
    frame = pd.DataFrame(x, columns=list("abcd")).assign(y=y, g=random.choice(list("pqr"), len(x), p=[0.6, 0.3, 0.1]))
    entry = step_of("coefficients", frame, formula="y ~ a * b + g", method="firth", link="probit")
    for term in entry["values"]["terms"]:
        assert (term["conf_low"] < 0 < term["conf_high"]) == (term["lr_p_value"] > 0.05)
