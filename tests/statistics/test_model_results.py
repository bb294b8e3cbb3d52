"""`report.fits` against stock statsmodels: every method that a subclass overrides, where its parent is right."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.genmod.generalized_linear_model import GLMResults

import reportgen

LINKS = {"logit": sm.families.links.Logit, "probit": sm.families.links.Probit, "cloglog": sm.families.links.CLogLog}
STATISTICS = ("llf", "llnull", "deviance", "null_deviance", "aic", "bic_llf", "pearson_chi2", "df_resid", "nobs")


def assert_same(ours, stock):
    assert ours.params.to_numpy() == pytest.approx(stock.params.to_numpy(), rel=1e-6)
    assert ours.bse.to_numpy() == pytest.approx(stock.bse.to_numpy(), rel=1e-5)
    for name in STATISTICS:
        assert getattr(ours, name) == pytest.approx(getattr(stock, name), rel=1e-6), name


@pytest.mark.parametrize("link", LINKS)
def test_cases_agree_with_stock_statsmodels(births, link):
    formula = "low ~ lwt + smoke"
    ours = reportgen.run({"formula": formula, "link": link, "interval": "wald"}, births).fits["main"]
    stock = smf.glm(formula, births, family=sm.families.Binomial(LINKS[link]())).fit(tol=1e-13)
    assert_same(ours, stock)
    assert ours.conf_int().to_numpy() == pytest.approx(stock.conf_int().to_numpy(), rel=1e-5)
    assert ours.wald_test("lwt = 0, smoke = 0").statistic == pytest.approx(
        stock.wald_test("lwt, smoke").statistic, 1e-5
    )
    leverage = np.repeat(ours.get_hat_matrix_diag(), ours.model.freq_weights.astype(int))
    assert np.sort(leverage) == pytest.approx(np.sort(stock.get_hat_matrix_diag(observed=False)), rel=1e-4)


def test_groups_agree_with_stock_statsmodels(births):
    groups = births.groupby("age").low.agg(events="sum", trials="size").reset_index()
    ours = reportgen.run({"formula": "events / trials ~ age"}, groups).fits["main"]
    stock = smf.glm("events + I(trials - events) ~ age", groups, family=sm.families.Binomial()).fit(tol=1e-13)
    assert_same(ours, stock)
    assert ours.resid_deviance.to_numpy() == pytest.approx(stock.resid_deviance.to_numpy(), rel=1e-6)


def test_the_summary_agrees_with_the_report(births):
    report = reportgen.run({"formula": "low ~ lwt + race"}, births)
    results, terms = report.fits["main"], report.tables["coefficients"]
    assert isinstance(results._results, GLMResults)
    assert results.params.index.tolist() == terms.term.tolist()
    assert results.conf_int().to_numpy() == pytest.approx(terms[["conf_low", "conf_high"]].to_numpy())
    assert "AIC: 231.259" in str(results.summary())  # R's
    assert report.tables["fit_statistics"].aic[0] == pytest.approx(231.259, abs=1e-3)


def test_what_the_report_withholds_is_no_number_in_the_results(births):
    rows = births.assign(twice=2 * births.lwt)
    results = reportgen.run({"formula": "low ~ lwt + twice + factor(ptl)"}, rows).fits["main"]
    assert "twice" not in results.params
    assert results.params.isna().tolist() == results.bse.isna().tolist() == [False] * 4 + [True]
    assert "nan" in str(results.summary())
