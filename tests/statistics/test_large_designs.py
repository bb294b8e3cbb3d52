"""A large design is fitted as it stands, dense or sparse, and must give the numbers of stock statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from scipy.stats import chi2

import reportgen
from reportgen import limits
from reportgen.model.estimators import glm
from reportgen.model.solver import profile
from reportgen.model.solver.basis import Basis

CRITICAL = chi2.ppf(0.95, 1)


@pytest.fixture
def bases(monkeypatch):
    """Every design counts as large. Gives the bases that are made."""
    made, sharing = [], Basis.sharing

    def recorded(matrix, trials):
        made.append(sharing(matrix, trials))
        return made[-1]

    monkeypatch.setattr(glm, "_SHARED_FROM", 0)
    monkeypatch.setattr(glm, "_SPARSE_FROM", 4)
    monkeypatch.setattr(Basis, "sharing", recorded)
    return made


def cases(size=2000, levels=25, seed=0):
    random = np.random.default_rng(seed)
    site, x, z = random.integers(levels, size=size), random.normal(50, 5, size), random.normal(size=size)
    y = random.binomial(1, expit(np.sin(site) / 2 + (x - 50) / 10 - z / 2))
    return pd.DataFrame({"y": y, "site": [f"s{code:02}" for code in site], "x": x, "z": z})


def fitted(formula, frame, steps=("coefficients",), **spec):
    report = reportgen.run({"formula": formula, "steps": list(steps), **spec}, frame)
    values = {entry.step: entry.model_dump()["values"] for entry in report.results.results}
    return report.fits["main"], values


def stock(formula, frame, link=None, **keywords):
    return sm.GLM.from_formula(formula, frame, family=sm.families.Binomial(link)).fit(tol=1e-12, **keywords)


def by_our_names(values):
    return {name.replace("[T.", "["): value for name, value in values.items()}


@pytest.mark.parametrize(("formula", "is_sparse"), [("y ~ x * z", False), ("y ~ site * z + x", True)])
@pytest.mark.parametrize("link", ["logit", "probit"])
def test_estimates_errors_and_profile_limits(bases, formula, is_sparse, link):
    frame, theirs = cases(), {"logit": sm.families.links.Logit, "probit": sm.families.links.Probit}[link]
    (ours, _), expected = fitted(formula, frame, link=link), stock(formula, frame, theirs())
    assert bases[0].vectors.transform is not None and bases[0].vectors.is_sparse == is_sparse
    assert dict(ours.params) == approx(by_our_names(expected.params), rel=1e-6, abs=1e-8)
    assert dict(ours.bse) == approx(by_our_names(expected.bse), rel=1e-6)
    exog, endog, bounds = ours.model.exog, ours.model.endog, ours.conf_int().to_numpy()
    for column in 1, len(bounds) - 1:
        for limit in bounds[column]:
            others, offset = np.delete(exog, column, axis=1), limit * exog[:, column]
            held = sm.GLM(endog, others, sm.families.Binomial(theirs()), offset).fit(tol=1e-12)
            assert held.deviance - expected.deviance == approx(CRITICAL, abs=1e-5)


def test_statsmodels_holds_the_matrix_that_was_fitted(bases):
    ours, _ = fitted("y ~ x + z", cases())
    assert np.shares_memory(ours.model.exog, bases[0].shared_matrix)


def test_clustered_errors_of_a_sparse_design(bases):
    frame = cases().assign(family=np.arange(2000) // 4)
    ours, _ = fitted("y ~ site + x", frame, standard_errors={"cluster": "family"})
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": frame.family, "use_correction": False}}
    expected = stock("y ~ site + x", frame, **clustered).bse * np.sqrt(500 / 499)
    assert bases[0].vectors.is_sparse
    assert dict(ours.bse) == approx(by_our_names(expected), rel=1e-6)


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ site + x + z"])
def test_a_curve_is_added_to_a_shared_design(bases, formula):
    frame = cases()
    test = next(iter(fitted(formula, frame, ["linearity"])[1]["linearity"].values()))[0]
    knots = tuple(frame.x.quantile([1 / 3, 2 / 3]).tolist())
    curved = stock(formula.replace("x", f"cr(x, knots={knots}, constraints='center')"), frame)
    assert test["statistic"] == approx(stock(formula, frame).deviance - curved.deviance, abs=1e-6)


@pytest.mark.parametrize("empty", ["s00", "s07"], ids=["the reference", "another"])
def test_a_level_with_no_events_in_a_sparse_design(bases, empty):
    frame = cases()
    frame.loc[frame.site == empty, "y"] = 0
    (ours, _), expected = fitted("y ~ site + x", frame), stock("y ~ site + x", frame[frame.site != empty])
    assert bases[0].vectors.is_sparse
    assert np.isnan(ours.params["site[s07]"]) and np.isnan(ours.params["site[s08]"]) == (empty == "s00")
    assert (ours.params["x"], ours.bse["x"]) == approx((expected.params["x"], expected.bse["x"]), rel=1e-6)


def test_an_ill_conditioned_design_gets_a_basis_of_its_own(bases):
    frame = cases()
    (ours, _), expected = fitted("y ~ x + z", frame.assign(x=frame.x + 1e8)), stock("y ~ x + z", frame)
    assert bases[0].vectors.transform is None
    assert (ours.params["x"], ours.bse["x"]) == approx((expected.params["x"], expected.bse["x"]), rel=1e-6)


def test_nested_factors_stay_sparse(bases):
    frame = cases()
    frame["region"] = np.where(frame.site < "s10", "north", "south")
    (ours, _), expected = fitted("y ~ region + site + x", frame), stock("y ~ site + x", frame)
    assert bases[-1].vectors.is_sparse
    assert set(by_our_names(expected.params)) - set(ours.params.index) == {"site[s24]"}
    assert ours.params["region[south]"] == approx(expected.params["site[T.s24]"], rel=1e-6)
    assert (ours.params["x"], ours.bse["x"]) == approx((expected.params["x"], expected.bse["x"]), rel=1e-6)


def test_a_column_that_is_only_nearly_aliased_is_kept(bases):
    frame = cases()
    ours, _ = fitted("y ~ site + x + near", frame.assign(near=frame.x + frame.z * 1e-6))
    assert ours.params["near"] == approx(stock("y ~ site + x + z", frame).params["z"] * 1e6, rel=1e-5)


def test_a_model_at_the_limit_on_columns_is_still_tested_for_curves(monkeypatch):
    monkeypatch.setattr(limits, "DESIGN_COLUMNS", 3)
    tests = next(iter(fitted("y ~ x + z", cases(), ["linearity"])[1]["linearity"].values()))
    assert [test["df"] for test in tests] == [2, 2]


def test_firths_limits_on_many_rows():
    frame = cases(60_000)
    ours, _ = fitted("y ~ x + z", frame, method="firth")
    exog, y = np.column_stack([np.ones(len(frame)), frame.x - 50, frame.z]), frame.y.to_numpy()

    def deviance(intercept_and_x, z):
        eta = exog @ [*intercept_and_x, z]
        information = (exog.T * expit(eta) * expit(-eta)) @ exog
        return -2 * (y @ eta + log_expit(-eta).sum()) - np.linalg.slogdet(information)[1]

    start = [ours.params["Intercept"] + 50 * ours.params["x"], ours.params["x"]]
    limit = ours.conf_int().loc["z"].iloc[1]
    held = minimize(deviance, start, (limit,), "Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-7})
    assert held.fun - deviance(start, ours.params["z"]) == approx(CRITICAL, abs=1e-5)


def test_firths_fit_with_a_coefficient_held_at_0_is_made_once(monkeypatch):
    held, constrained_maximum = [], profile.constrained_maximum

    def recorded(likelihood, constraints, start):
        held.append(len(constraints))
        return constrained_maximum(likelihood, constraints, start)

    monkeypatch.setattr(profile, "constrained_maximum", recorded)
    fitted("y ~ x + z", cases(100), ["coefficients", "likelihood_ratio"], method="firth")
    assert held.count(1) == 3
