"""Ordinal and multinomial outcomes: how they are read, refused, withheld, described and saved."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import reportgen
from reportgen.errors import InputError

ORDINAL = {"formula": "grade ~ x + s", "family": "ordinal"}
MULTINOMIAL = {"formula": "choice ~ x + s", "family": "multinomial"}
EITHER = pytest.mark.parametrize("spec", [ORDINAL, MULTINOMIAL], ids=["ordinal", "multinomial"])


def entries_of(frame, **spec):
    stored = json.loads(reportgen.run(spec, data=frame).results.to_json())["results"]
    return {(*entry["segment"].values(), entry["step"]): entry for entry in stored}


def estimates(rows):
    return [row["estimate"] for row in rows]


def test_numbers_are_in_numeric_order_and_labels_follow_order(graded, step_of):
    by_number = step_of("coefficients", graded, **ORDINAL)["values"]
    assert [row["term"] for row in by_number["thresholds"]] == ["1|2", "2|5", "5|10"]
    order = ["poor", "fair", "good", "best"]
    labelled = graded.assign(grade=graded.grade.map(dict(zip([1, 2, 5, 10], order, strict=True))))
    by_label = step_of("coefficients", labelled, **ORDINAL, variables={"grade": {"order": order}})["values"]
    assert estimates(by_label["terms"]) == pytest.approx(estimates(by_number["terms"]))
    labelled["grade"] = pd.Categorical(labelled.grade, order[::-1], ordered=True)
    reverse = step_of("coefficients", labelled, **ORDINAL)["values"]
    assert estimates(reverse["terms"]) == pytest.approx([-value for value in estimates(by_number["terms"])])


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"formula": "choice ~ x", "family": "ordinal"}, "order: \\[...\\]"),
        ({"formula": "choice ~ x", "family": "ordinal", "variables": {"choice": {"order": ["bus", "car"]}}}, "'walk'"),
        (ORDINAL | {"variables": {"grade": {"levels": {"1": "end", "10": "end"}}}}, "order"),
        ({"formula": "grade ~ x"}, "`family: ordinal`"),
        ({"formula": "choice ~ x"}, "`family: multinomial`"),
        ({"formula": "x ~ s", "family": "ordinal"}, "the limit is 100 categories"),
        (ORDINAL | {"data": {"where": "grade = 5"}}, "always “5”"),
        (MULTINOMIAL | {"variables": {"choice": {"reference": "cart"}}}, "'car'"),
    ],
)
def test_an_outcome_that_does_not_suit_its_family_is_refused(graded, spec, says):
    with pytest.raises(InputError, match=says):
        reportgen.run(spec, data=graded)


def test_a_named_event_still_makes_a_binary_outcome_of_several_values(graded, step_of):
    assert step_of("data", graded, formula="choice ~ x", event="bus")["values"]["events"] == sum(graded.choice == "bus")


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        (ORDINAL | {"method": "firth"}, "cannot be combined"),
        (ORDINAL | {"event": "5"}, "`event` has no meaning"),
        (ORDINAL | {"grouping": {}}, "`grouping`"),
        (ORDINAL | {"standard_errors": "quasi"}, "quasi"),
        (ORDINAL | {"standard_errors": "hc3"}, "hc3"),
        (ORDINAL | {"formula": "grade ~ x - 1"}, "thresholds"),
        (ORDINAL | {"formula": "grade / k ~ x"}, "events and trials"),
        (ORDINAL | {"formula": "grade ~ x + (1 | site)"}, "cannot be combined"),
        (MULTINOMIAL | {"formula": "choice ~ x + strata(site)"}, "cannot be combined"),
        (MULTINOMIAL | {"link": "probit"}, "link: probit"),
        (MULTINOMIAL | {"formula": "choice ~ x + offset(t)"}, "an offset"),
    ],
)
def test_what_is_not_supported_is_refused_before_the_data_are_read(spec, says):
    with pytest.raises(InputError, match=says):
        reportgen.run(spec | {"data": "no such file.csv"})


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_two_categories_give_the_binary_model(graded, step_of, family):
    binary = step_of("coefficients", graded, formula="y ~ x + a")["values"]["terms"]
    found = step_of("coefficients", graded, formula="y ~ x + a", family=family)["values"]["terms"]
    for field in "estimate", "std_error", "conf_low", "conf_high", "lr_p_value":
        assert [row[field] for row in found[-3:]] == pytest.approx([row[field] for row in binary[-3:]], 1e-4)


@given(st.sampled_from(["ordinal", "multinomial"]), st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e6]))
def test_frequencies_row_order_and_units_change_nothing(step_of, family, seed, unit):
    random = np.random.default_rng(seed)
    counts = pd.DataFrame({"x": np.repeat(np.arange(4.0), 4), "y": np.tile(np.arange(4), 4)})
    counts["n"] = random.integers(1, 9, len(counts))
    rows = counts.loc[counts.index.repeat(counts.n)].sample(frac=1, random_state=seed)
    spec = {"formula": "y ~ x", "family": family}
    pooled = step_of("coefficients", counts, **spec, weights="n")["values"]["terms"][-1]
    single = step_of("coefficients", rows.assign(x=rows.x * unit), **spec)["values"]["terms"][-1]
    for field in "estimate", "std_error", "conf_low", "conf_high":
        assert single[field] * unit == pytest.approx(pooled[field], 1e-4, 1e-7)


def test_the_ordinal_results_agree_with_stock_statsmodels(graded):
    results = reportgen.run(ORDINAL | {"formula": "grade ~ k + s", "steps": ["coefficients"]}, data=graded).fits["main"]
    stock = OrderedModel(graded.grade, graded[["k", "s"]], distr="logit").fit(method="newton", disp=False)
    assert isinstance(results.model, OrderedModel) and len(results.model.endog) < results.nobs == len(graded)
    assert list(results.params.index) == list(stock.params.index)
    thresholds = stock.model.transform_threshold_params(stock.params.to_numpy())[1:-1]
    assert results.params.to_numpy() == pytest.approx([*stock.params[:2], *thresholds], 1e-5)
    assert results.bse[:3].to_numpy() == pytest.approx(stock.bse[:3].to_numpy(), 1e-4)
    for name in "llf", "llnull", "aic", "bic", "prsquared", "llr_pvalue", "df_resid":
        assert getattr(results, name) == pytest.approx(getattr(stock, name), 1e-5)
    new = graded[["k", "s"]].head()
    assert np.asarray(results.predict(new)) == pytest.approx(np.asarray(stock.predict(new)), 1e-5)
    model, nearby = results.model, results.params.to_numpy() + 0.05
    assert model.score(nearby) == pytest.approx(OrderedModel.score(model, nearby), 1e-5)
    assert model.score_obs(nearby) == pytest.approx(OrderedModel.score_obs(model, nearby), 1e-5, 1e-7)
    assert model.hessian(nearby) == pytest.approx(OrderedModel.hessian(model, nearby), 1e-4, 1e-3)
    assert "5/10" in str(results.summary())


def test_the_multinomial_results_agree_with_stock_statsmodels(graded):
    spec = MULTINOMIAL | {"formula": "choice ~ k + s", "steps": ["coefficients"], "interval": "wald"}
    results = reportgen.run(spec, data=graded).fits["main"]
    design = graded.assign(Intercept=1.0)[["Intercept", "k", "s"]]
    stock = MNLogit(graded.choice, design).fit(disp=False)
    assert isinstance(results.model, MNLogit) and len(results.model.endog) < results.nobs == len(graded)
    for name in "params", "bse", "pvalues", "llf", "llnull", "aic", "bic", "llr_pvalue", "df_resid":
        assert np.asarray(getattr(results, name)) == pytest.approx(np.asarray(getattr(stock, name)), 1e-5)
    for name in "conf_int", "pred_table", "cov_params":
        assert np.asarray(getattr(results, name)()) == pytest.approx(np.asarray(getattr(stock, name)()), 1e-5)
    assert np.asarray(results.predict(design)) == pytest.approx(np.asarray(stock.predict(design)), 1e-5)
    nearby = np.ravel(stock.params, "F") + 0.05
    for name in "loglike", "score", "hessian":
        assert getattr(results.model, name)(nearby) == pytest.approx(getattr(stock.model, name)(nearby))
    assert "choice=walk" in str(results.summary())


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_level_wholly_in_the_top_category_has_no_estimate_and_the_rest_keep_theirs(graded, step_of, link):
    frame = graded.assign(sure=((graded.grade == 10) & (graded.k == 1)).astype(int))
    entry = step_of("coefficients", frame, formula="grade ~ x + sure", family="ordinal", link=link)
    others = step_of("coefficients", frame[frame.sure == 0], formula="grade ~ x", family="ordinal", link=link)
    x, sure = entry["values"]["terms"]
    assert sure["estimate"] is sure["p_value"] is sure["conf_low"] is None
    for field in "estimate", "std_error", "conf_low", "conf_high":
        assert x[field] == pytest.approx(others["values"]["terms"][0][field], 1e-4)
    assert "no finite estimate for sure." in entry["findings"][0]["message"]


def test_one_separated_cut_leaves_its_threshold_and_the_slope_without_a_value(step_of):
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "y": [1, 2, 2, 3], "n": [10, 20, 15, 5]})
    values = step_of("coefficients", frame, formula="y ~ x", family="ordinal", weights="n")["values"]
    assert estimates(values["terms"]) == [None]
    assert estimates(values["thresholds"]) == [pytest.approx(np.log(10 / 20)), None]


def test_an_empty_cell_withholds_only_its_own_categorys_estimate(step_of):
    frame = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "y": [*"abcabc"], "n": [10, 20, 30, 15, 5, 0]})
    entry = step_of("coefficients", frame, formula="y ~ x", family="multinomial", weights="n")
    assert estimates(entry["values"]["terms"]) == pytest.approx([np.log(2), np.log(1 / 6), np.log(3), None])
    assert entry["values"]["terms"][1]["std_error"] == pytest.approx(np.sqrt(1 / 10 + 1 / 20 + 1 / 15 + 1 / 5))
    assert "no finite estimate for x (c)." in entry["findings"][0]["message"]


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_complete_separation_gives_a_whole_report_with_no_estimate(family, tmp_path):
    frame = pd.DataFrame({"x": np.arange(60.0), "y": np.arange(60) // 20})
    report = reportgen.run({"formula": "y ~ x", "family": family}, data=frame)
    report.write(tmp_path, ["md"])
    entries = {entry["step"]: entry for entry in json.loads(report.results.to_json())["results"]}
    assert set(estimates(entries["coefficients"]["values"]["terms"])) == {None}
    assert {entry["status"] for entry in entries.values()} == {"ok", "skipped"}
    assert np.isnan(np.asarray(report.fits["main"].params)).all()
    assert "firth" not in (tmp_path / "report.md").read_text(encoding="utf-8")


@EITHER
def test_an_aliased_column_is_named_and_changes_nothing_else(graded, step_of, spec):
    plain = step_of("coefficients", graded, **spec)["values"]["terms"]
    entry = step_of(
        "coefficients", graded.assign(twice=2 * graded.x), **spec | {"formula": f"{spec['formula']} + twice"}
    )
    rows = entry["values"]["terms"]
    assert {row["estimate"] for row in rows if row["term"] == "twice"} == {None}
    assert estimates(row for row in rows if row["term"] != "twice") == pytest.approx(estimates(plain))
    assert entry["findings"][0]["code"] == "aliased"


def test_one_wild_value_does_not_stop_an_ordinal_fit(step_of):
    frame = pd.DataFrame(
        {"x": [0, 0, 0, 1, 1, 1, 900], "y": [1, 2, 3, 1, 2, 3, 1], "n": [5e6, 3e6, 2e6, 2e6, 3e6, 5e6, 1]}
    )
    slope = step_of("coefficients", frame, formula="y ~ x", family="ordinal", weights="n")["values"]["terms"][0]
    assert slope["estimate"] == pytest.approx(np.log(4), 1e-3)


def test_a_segment_that_lacks_a_category_says_so(graded):
    frame = graded[(graded.b == "u") | ((graded.grade != 2) & (graded.choice != "bus"))]
    entry = entries_of(frame, **ORDINAL, segments="b", steps=["coefficients"])["v", "coefficients"]
    assert [row["term"] for row in entry["values"]["thresholds"]] == ["1|5", "5|10"]
    assert "never “2” here" in entry["findings"][0]["message"]
    entry = entries_of(frame, **MULTINOMIAL, segments="b", steps=["coefficients"])["v", "coefficients"]
    assert entry["status"] == "skipped" and "never “bus” here" in entry["reason"]


@EITHER
def test_the_default_report_never_speaks_of_events(graded, words_of, spec):
    words = words_of(graded, ["default", "methods", "marginal_effects", "adjusted_risks", "effect_plots"], **spec)
    assert " event" not in words.lower() and "Not computed" not in words and "Skipped" not in words


def test_sentences_say_what_the_odds_are_of(graded, words_of):
    assert "The odds of a higher category of grade are" in words_of(graded, ["coefficients"], **ORDINAL)
    assert "choice = car rather than bus" in words_of(graded, ["coefficients"], **MULTINOMIAL)


def test_effects_that_differ_between_cuts_are_a_warning(step_of):
    frame = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "y": [1, 2, 3] * 2, "n": [20, 160, 20, 80, 40, 80]})
    entry = step_of("proportional_odds", frame, formula="y ~ x", family="ordinal", weights="n")
    assert estimates(entry["values"]["effects"][0]["cuts"]) == pytest.approx([-np.log(6), np.log(6)])
    assert entry["findings"][0]["code"] == "not_proportional"


@EITHER
def test_a_saved_model_predicts_each_category_as_the_report_does(graded, tmp_path, spec):
    report = reportgen.run(spec | {"steps": [{"predictions": {"at": {"x": 60, "s": 1}}}]}, data=graded)
    report.write(tmp_path, ["md"])
    rows = json.loads(report.results.to_json())["results"][-1]["values"]["rows"]
    scored = reportgen.predict(tmp_path / "models" / "main.json", pd.DataFrame({"x": [60, None], "s": [1, 1]}))
    assert sum(row["probability"] for row in rows) == pytest.approx(1)
    for row in rows:
        for field in "probability", "conf_low", "conf_high":
            assert scored[f"{field}_{row['outcome']}"].tolist() == pytest.approx([row[field], np.nan], nan_ok=True)
    with pytest.raises(InputError, match="reportgen predict"):
        reportgen.run({"fitted": str(tmp_path / "models" / "main.json")}, data=graded)


def test_each_cuts_empirical_logits_are_those_of_its_counts(step_of):
    frame = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "y": [1, 2, 3] * 2, "n": [10, 20, 30, 15, 5, 20]})

    def logits(family):
        values = step_of("empirical_logit", frame, formula="y ~ x", family=family, weights="n")["values"]
        return {(each["group"], each["x"]): np.exp(each["logit"]) for each in values["variables"][0]["bins"]}

    assert logits("ordinal") == pytest.approx(
        {("Above 1", 0): 50 / 10, ("Above 1", 1): 25 / 15, ("Above 2", 0): 30 / 30, ("Above 2", 1): 20 / 20}
    )
    assert logits("multinomial") == pytest.approx(
        {("2 vs 1", 0): 20 / 10, ("2 vs 1", 1): 5 / 15, ("3 vs 1", 0): 30 / 10, ("3 vs 1", 1): 20 / 15}
    )


def test_binned_residuals_are_each_categorys_observed_share_less_stock_statsmodels(graded, step_of):
    bins = step_of("residuals", graded, formula="choice ~ k", family="multinomial")["values"]["bins"]
    design = graded.assign(one=1.0)[["one", "k"]]
    fitted = MNLogit(graded.choice, design).fit(disp=False).predict(design)[2].groupby(graded.k).mean()
    expected = ((graded.choice == "walk").groupby(graded.k).mean() - fitted)[fitted.sort_values().index]
    assert [each["residual"] for each in bins if each["outcome"] == "walk"] == pytest.approx(list(expected), abs=1e-6)


def test_a_check_names_a_row_by_its_term_and_category(graded):
    spec = MULTINOMIAL | {
        "steps": ["coefficients"],
        "checks": [{"metric": "coefficients.terms.x (walk).estimate", "max": 9}],
    }
    stored = json.loads(reportgen.run(spec, data=graded).results.to_json())
    stock = MNLogit(graded.choice, graded.assign(one=1.0)[["one", "x", "s"]]).fit(disp=False)
    assert stored["checks"][0]["estimate"] == pytest.approx(stock.params.loc["x", 1])


def test_models_of_several_categories_are_compared(graded, step_of):
    models = {"small": {"formula": "choice ~ x"}, "large": {"formula": "choice ~ x + a"}}
    [found] = step_of("compare_models", graded, models=models, family="multinomial")["values"]["comparisons"]
    design = pd.get_dummies(graded.assign(one=1.0)[["one", "x", "a"]], drop_first=True, dtype=float)
    small, large = (MNLogit(graded.choice, columns).fit(disp=False).llf for columns in (design.iloc[:, :2], design))
    assert (found["statistic"], found["df"]) == pytest.approx((2 * (large - small), 4))


def test_complete_separation_in_few_rows_and_many_categories_leaves_no_estimate(step_of):
    for seed in range(12):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {"x": np.sort(random.normal(size=12)), "z": random.normal(size=12), "y": np.arange(12) // 3}
        )
        entry = step_of("coefficients", frame, formula="y ~ x * z", family="multinomial")
        assert set(estimates(entry["values"]["terms"])) == {None}


def test_brants_test_leaves_out_a_cut_beside_a_sparse_category(step_of):
    frame = pd.DataFrame({"x": [0] * 4 + [1] * 4, "y": [1, 2, 3, 4] * 2, "n": [30, 2, 30, 30, 20, 1, 30, 40]})
    spec = {"formula": "y ~ x", "family": "ordinal", "weights": "n"}
    entry = step_of("proportional_odds", frame, **spec)
    assert entry["values"]["cuts"] == ["Above 1", "Above 3"] and entry["findings"][0]["code"] == "sparse_cuts"
    assert "too few" in step_of("proportional_odds", frame[frame.y < 4], **spec)["reason"]


@EITHER
def test_a_survey_gives_a_design_effect_for_each_parameter_and_a_methods_paragraph(graded, spec):
    entries = entries_of(graded, **spec, survey={"weights": "t", "cluster": "site"})
    last = "5|10" if spec is ORDINAL else "s (walk)"
    assert entries["survey_design",]["values"]["terms"][-1]["term"] == last
    assert entries["methods",]["status"] == "ok"


@EITHER
def test_imputing_a_few_values_gives_a_whole_report_near_that_of_the_full_data(graded, spec):
    with_gaps = graded.assign(x=graded.x.mask(graded.index % 12 == 0))
    full, pooled = entries_of(graded, **spec), entries_of(with_gaps, **spec, impute={"imputations": 5})
    assert {entry["status"] for entry in pooled.values()} == {"ok"}
    for before, after in zip(*(each["coefficients",]["values"]["terms"] for each in (full, pooled)), strict=True):
        assert abs(after["estimate"] - before["estimate"]) < before["std_error"]


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
@pytest.mark.parametrize("name", ["a", "z"])
def test_a_centre_wholly_in_one_category_leaves_the_treatments_risks(step_of, family, name):
    """A fifth of the cases stay in the lowest category whatever their treatment, and the rest are fitted alone."""
    rest = pd.DataFrame({"t": [0, 0, 0, 1, 1, 1] * 2, "y": [1, 2, 3] * 4, "centre": np.repeat(["b", "c"], 6)})
    rest["n"] = [20, 10, 10, 10, 15, 15, 25, 10, 5, 12, 8, 20]
    whole = pd.concat([rest, pd.DataFrame({"t": [0, 1], "y": 1, "centre": name, "n": 20})])

    def risks(frame):
        found = step_of("adjusted_risks", frame, formula="y ~ t + centre", family=family, weights="n")
        return found["values"]["variables"]

    found = risks(whole)
    for lowest, expected, each in zip([1, 0, 0], risks(rest), found, strict=False):
        for level, alone in zip(each["levels"], expected["levels"], strict=True):
            assert level["risk"] == pytest.approx(0.8 * alone["risk"] + 0.2 * lowest, 1e-5)
        assert level["difference"]["std_error"] == pytest.approx(0.8 * alone["difference"]["std_error"], 1e-4)
    assert [level["risk"] is None for level in found[3]["levels"]] == [name == "a", False, name == "z"]
