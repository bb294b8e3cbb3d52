"""Matched sets, the random intercept and GEE. reference/clustered.R makes the values from R."""

import json
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats
from test_steps_against_r import differences

import reportgen
from reportgen.errors import InputError
from reportgen.model.families.clustered import Clusters
from reportgen.model.families.conditional import ConditionalLikelihood
from reportgen.model.families.links import link_named
from reportgen.model.families.random_intercept import RandomInterceptLikelihood

REFERENCE = Path(__file__).parent / "reference"
CASES = json.loads((REFERENCE / "clustered.json").read_text())
MATCHED = {"formula": "y ~ x + a + strata(site)"}
MIXED = {"formula": "y ~ x + a + (1 | site)"}
GEE = {"formula": "y ~ x + a", "method": "gee", "standard_errors": {"cluster": "site"}}
DESIGNS = pytest.mark.parametrize("design", [MATCHED, MIXED, GEE], ids=["matched", "mixed", "gee"])


@pytest.fixture(scope="module")
def visits():
    return pd.read_csv(REFERENCE / "visits.csv")


def entries_of(frame, **spec):
    return {entry["step"]: entry for entry in json.loads(reportgen.run(spec, data=frame).results.to_json())["results"]}


def with_terms(design, terms):
    return design | {"formula": design["formula"].replace("x + a", terms)}


def estimates(frame, **spec):
    terms = entries_of(frame, steps=["coefficients"], **spec)["coefficients"]["values"]["terms"]
    return np.array([[term["estimate"], term["std_error"], term["conf_low"]] for term in terms], float)


@pytest.mark.parametrize("name", CASES)
def test_values_are_rs(name, visits, configs):
    case = CASES[name]
    frame = visits if case["data"] == "visits" else pd.read_csv(configs / "data" / f"{case['data']}.csv")
    entries = entries_of(frame, steps=[{step["name"]: step["options"]} for step in case["steps"]], **case["spec"])
    wrong = []
    for step in case["steps"]:
        entry = entries[step["name"]]
        assert entry["status"] == "ok", entry["reason"]
        wrong += differences(entry["values"], step["values"], step["tolerance"], step["name"])
    assert not wrong, "\n".join(wrong)


# The kernels, against their definitions.


@given(st.integers(0, 1000), st.integers(2, 9), st.sampled_from([0.5, 5, 60]))
def test_the_conditional_likelihood_is_the_sum_over_all_subsets(seed, size, spread):
    random = np.random.default_rng(seed)
    x, cases = spread * random.normal(size=size), int(random.integers(1, size))
    sets = Clusters.of(x[None], np.arange(size) < cases, np.ones(size), None, np.zeros(size, int))
    point, sums = ConditionalLikelihood(sets).at(np.ones(1)), np.array(list(map(sum, combinations(x, cases))))
    chances = special.softmax(sums)
    assert point.value == pytest.approx(sums[0] - special.logsumexp(sums), abs=1e-10)
    assert point.gradient[0] == pytest.approx(sums[0] - chances @ sums, abs=1e-9)
    assert point.curvature[0, 0] == pytest.approx(chances @ (sums - chances @ sums) ** 2, abs=1e-7)


def test_one_very_large_set_gives_fishers_conditional_odds_ratio():
    table = pd.DataFrame({"x": [1, 0], "events": [3000, 2500], "n": [20_000, 30_000], "set": 1})
    expected = stats.contingency.odds_ratio([[3000, 17_000], [2500, 27_500]]).statistic
    assert math.exp(estimates(table, formula="events / n ~ x + strata(set)")[0, 0]) == pytest.approx(expected, 1e-7)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_the_gradient_is_that_of_the_quadrature_even_where_it_is_rough(link, visits):
    vectors = np.array([np.ones(len(visits)), visits.x / 50])
    clusters = Clusters.of(vectors, visits.y.to_numpy(float), np.ones(len(visits)), None, visits.site.to_numpy())
    likelihood, at = RandomInterceptLikelihood(clusters, link_named(link), np.zeros(2), 5), np.array([-2, 1, 3.0])
    values = likelihood.at_each(np.vstack([at + 1e-5 * np.eye(3), at - 1e-5 * np.eye(3)]))[0]
    assert likelihood.at(at).gradient == pytest.approx((values[:3] - values[3:]) / 2e-5, 1e-6)


# statsmodels' results.


def test_matched_results_agree_with_their_parent(visits):
    from statsmodels.discrete.conditional_models import ConditionalLogit

    ours = reportgen.run({"formula": "y ~ x + t + strata(site)", "steps": ["coefficients"]}, data=visits).fits["main"]
    with pytest.warns(match="Dropped"):
        stock = ConditionalLogit(visits.y, visits[["x", "t"]], groups=visits.site)
    elsewhere = np.array([0.1, -0.4])
    assert isinstance(ours.model, ConditionalLogit)
    assert ours.model.loglike(elsewhere) == pytest.approx(stock.loglike(elsewhere))
    assert ours.model.score(elsewhere) == pytest.approx(stock.score(elsewhere))
    assert ours.model.hessian(elsewhere) == pytest.approx(stock.hessian(elsewhere), 1e-4)
    assert list(ours.model.fit().params) == pytest.approx(list(ours.params))
    assert ours.nobs == stock.nobs
    assert "Informative sets" in str(ours.summary())


def test_gee_results_agree_with_their_parent(visits):
    import statsmodels.api as sm

    ours = reportgen.run(with_terms(GEE, "x + w") | {"steps": ["coefficients"]}, data=visits).fits["main"]
    model = sm.GEE(
        visits.y,
        sm.add_constant(visits[["x", "w"]]),
        visits.site,
        None,
        sm.families.Binomial(),
        sm.cov_struct.Exchangeable(),
    )
    stock = model.fit(ddof_scale=0, ctol=1e-10)
    assert isinstance(ours.model, sm.GEE)
    assert list(ours.params) == pytest.approx(list(stock.params))
    assert list(ours.bse) == pytest.approx(list(stock.bse))
    assert ours.cov_struct.dep_params == pytest.approx(stock.cov_struct.dep_params)
    assert ours.qic(scale=1) == pytest.approx(stock.qic(scale=1))
    assert "Exchangeable" in str(ours.summary())
    assert list(ours.model.fit(ddof_scale=0, ctol=1e-10).params) == pytest.approx(list(stock.params))


def test_mixed_results_are_a_generic_likelihood_model(visits):
    from statsmodels.base.model import GenericLikelihoodModel

    ours = reportgen.run(MIXED | {"steps": ["coefficients"]}, data=visits).fits["main"]
    assert isinstance(ours.model, GenericLikelihoodModel)
    assert list(ours.params.index) == ["Intercept", "x", "a[q]", "a[r]", "sd(site)"]
    assert ours.model.score(ours.params.to_numpy()) == pytest.approx(0, abs=1e-6)
    assert "sd(site)" in str(ours.summary())


# What must not change the answer.


@DESIGNS
def test_the_order_of_rows_the_names_of_clusters_and_pooling_change_nothing(design, visits):
    design = with_terms(design, "t + a")
    renamed = visits.assign(site=[f"s{7 * site % 45}" for site in visits.site]).sample(frac=1, random_state=1)
    counted = visits.groupby(["site", "t", "a", "y"]).size().rename("n").reset_index()
    expected = estimates(visits, **design)
    assert estimates(renamed, **design) == pytest.approx(expected, 1e-5)
    assert estimates(counted, weights="n", **design) == pytest.approx(expected, 1e-5)


# What has no number.


@DESIGNS
def test_separation_is_named(design, visits):
    frame = visits.assign(sure=visits.y * (visits.t == 3) * (visits.a == "p"))
    entries = entries_of(frame, **with_terms(design, "x + sure"))
    terms = {term["term"]: term for term in entries["coefficients"]["values"]["terms"]}
    assert terms["sure"]["estimate"] is None
    assert terms["x"]["estimate"] == pytest.approx(
        estimates(frame[frame.sure == 0], **with_terms(design, "x"))[-1, 0], 1e-4
    )
    assert "separation" in [finding["code"] for finding in entries["coefficients"]["findings"]]
    assert "error" not in [entry["status"] for entry in entries.values()]


@DESIGNS
def test_complete_separation_is_named(design, visits):
    entries = entries_of(visits.assign(sure=visits.y + visits.x / 1000), **with_terms(design, "sure"))
    assert {term["estimate"] for term in entries["coefficients"]["values"]["terms"]} == {None}
    assert "error" not in [entry["status"] for entry in entries.values()]


@DESIGNS
def test_an_aliased_column_has_no_estimate(design, visits):
    found = estimates(visits.assign(double=2 * visits.x), **with_terms(design, "x + double"))
    assert np.isnan(found[-1]).all()
    assert found[:-1] == pytest.approx(estimates(visits, **with_terms(design, "x")), 1e-5)


def test_a_matching_variable_is_said_to_be_adjusted_for_already(visits, words_of):
    words = words_of(visits, ["coefficients", "crude_adjusted"], formula="y ~ x + w + strata(site)")
    assert "does not vary within any set" in words
    assert "Both sets of estimates" in words


def test_few_clusters_are_a_warning_only_for_a_predictor_between_them(visits):
    def codes(terms):
        entries = entries_of(visits[visits.site <= 15], steps=["coefficients"], **with_terms(MIXED, terms))
        return [finding["code"] for finding in entries["coefficients"]["findings"]]

    assert "few_clusters" in codes("x + w")
    assert "few_clusters" not in codes("x")


def test_gee_intervals_make_up_for_the_sandwichs_bias(visits):
    twelve = visits[visits.site.isin(visits.site.unique()[:12])]
    twelve = twelve.assign(treated=pd.factorize(twelve.site)[0] % 2)
    term = entries_of(twelve, **with_terms(GEE, "treated"))["coefficients"]["values"]["terms"][1]
    corrected = stats.t.ppf(0.975, 10) * math.sqrt(12 / 10) * term["std_error"]
    assert term["conf_high"] - term["estimate"] == pytest.approx(corrected, rel=0.01)


def test_gee_falls_back_to_independence_where_no_correlation_matrix_fits():
    pairs = pd.DataFrame({"site": np.arange(200) // 2, "y": np.arange(200) % 2})
    large = pd.DataFrame({"site": 500, "y": np.arange(6) % 2})
    frame = pd.concat([pairs, large]).assign(x=np.random.default_rng(1).normal(size=206))
    entries = entries_of(frame, **with_terms(GEE, "x"))
    assert entries["working_correlation"]["values"]["correlation"] == 0
    assert estimates(frame, **with_terms(GEE, "x"))[:, 0] == pytest.approx(estimates(frame, formula="y ~ x")[:, 0])


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"formula": "y ~ x + strata(row)"}, "No set has both outcomes"),
        ({"formula": "y ~ w + strata(site)"}, "No predictor varies"),
        ({"formula": "y ~ x + (1 | row)"}, "only one"),
        ({"formula": "y ~ x + (1 | w)"}, "at least 3 clusters"),
        ({"formula": "w ~ x + (1 | site)"}, "never varies"),
        ({"formula": "within ~ t + (1 | site)"}, "too large to estimate"),
        ({"formula": "y ~ x + factor(triple)"}, r"strata\(triple\).*\(1 \| triple\)"),
    ],
)
def test_data_that_cannot_support_a_design_are_refused(spec, words, visits):
    frame = visits.assign(row=visits.index, triple=visits.index // 3, within=visits.t > visits.site % 4)
    with pytest.raises(InputError, match=words):
        reportgen.run(spec, data=frame)


def test_a_table_of_pairs_is_not_taken_for_four_large_sets():
    pairs = pd.DataFrame(
        {
            "pair": np.repeat(range(4), 2),
            "y": [1, 0] * 4,
            "x": [1, 1, 1, 0, 0, 1, 0, 0],
            "n": np.repeat([9, 37, 16, 82], 2),
        }
    )
    with pytest.raises(InputError, match="count identical sets"):
        reportgen.run({"formula": "y ~ x + strata(pair)", "weights": "n"}, data=pairs)


@pytest.mark.parametrize(
    "spec",
    [
        MATCHED | {"link": "probit"},
        MATCHED | {"method": "firth"},
        MATCHED | {"holdout": {"fraction": 0.3}},
        MATCHED | {"survey": {"weights": "t"}},
        MIXED | {"standard_errors": "hc1"},
        MIXED | {"family": "ordinal"},
        GEE | {"formula": MIXED["formula"]},
        GEE | {"standard_errors": "model"},
        GEE | {"interval": "profile"},
    ],
)
def test_unsupported_combinations_are_refused_before_the_data_are_read(spec):
    with pytest.raises(InputError, match=r"cannot be combined|which rows belong together|needs Wald"):
        reportgen.run(spec | {"data": "no such file.csv"})


# Reports and saved models.


@pytest.mark.parametrize(
    ("design", "present", "absent", "words"),
    [
        (MATCHED, {"matched_sets", "matched_logits", "matched_residuals"}, {"discrimination"}, "same matched set"),
        (MIXED, {"random_effects", "empirical_logit", "residuals"}, {"hosmer_lemeshow"}, "within a cluster"),
        (GEE, {"working_correlation", "empirical_logit", "residuals"}, {"fit_statistics"}, "over the population"),
    ],
)
def test_the_default_report_suits_the_design(design, present, absent, words, visits, tmp_path):
    report = reportgen.run(design | {"segments": ["w"]}, data=visits)
    entries = json.loads(report.results.to_json())["results"]
    assert present <= {entry["step"] for entry in entries if entry["status"] == "ok"}
    assert not absent & {entry["step"] for entry in entries}
    assert "error" not in {entry["status"] for entry in entries}
    report.write(tmp_path, ["md"])
    assert words in (tmp_path / "report.md").read_text(encoding="utf-8")
    assert (tmp_path / "models" / "main.json").exists() == (design is not MATCHED)


def test_residual_bands_allow_for_clusters(visits):
    """With each row five times over, the bins hold five times the rows and no more information."""

    def bands(frame):
        values = entries_of(frame.assign(id=frame.index), steps=["residuals"], **spec)["residuals"]["values"]
        return [each["band"] for each in values["bins"]]

    spec = {"formula": "y ~ a", "method": "gee", "standard_errors": {"cluster": "id"}}
    assert bands(visits.loc[visits.index.repeat(5)]) == pytest.approx(bands(visits))


def test_a_saved_mixed_model_predicts_for_new_clusters(visits, tmp_path):
    report = reportgen.run(with_terms(MIXED, "x") | {"steps": [{"predictions": {"at": {"x": [70]}}}]}, data=visits)
    report.write(tmp_path, ["md"])
    intercept, slope, sd = report.fits["main"].params
    risk = integrate.quad(lambda z: special.expit(intercept + 70 * slope + sd * z) * stats.norm.pdf(z), -9, 9)[0]
    found = reportgen.predict(tmp_path / "models" / "main.json", pd.DataFrame({"x": [70]})).iloc[0]
    (in_report,) = json.loads(report.results.to_json())["results"][-1]["values"]["rows"]
    assert found["probability"] == pytest.approx(risk) == in_report["probability"]
    assert found["conf_low"] == pytest.approx(in_report["conf_low"])
    scored = entries_of(visits.drop(columns="site"), fitted=str(tmp_path / "models" / "main.json"))
    assert scored["discrimination"]["status"] == "ok"


def test_clusters_are_named_only_on_request(visits):
    frame = visits.assign(site=[f"clinic-{site}" for site in visits.site])
    assert b"clinic-" not in reportgen.run(MIXED, data=frame).results.to_json()
    named = entries_of(frame, steps=[{"random_effects": {"name_clusters": True}}], **MIXED)["random_effects"]["values"]
    sizes = frame.site.value_counts()
    assert {each["cluster"] for each in named["intercepts"]} == set(sizes.index[sizes >= 5])
