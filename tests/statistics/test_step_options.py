"""The less common options of steps, against statsmodels and plain arithmetic."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx


def stock(formula, frame):
    return sm.GLM.from_formula(formula, frame, family=sm.families.Binomial()).fit(tol=1e-12)


def subgroup_estimates(step_of, frame, exposure, by, **spec):
    entry = step_of({"subgroups": {"exposure": exposure, "by": by}}, frame, **spec)
    return [row["estimate"] for row in entry["values"]["variables"][0]["levels"]]


def test_subgroups_of_a_factor_with_a_chosen_reference(step_of, study):
    found = subgroup_estimates(step_of, study, "a", "b", formula="y ~ x + a", variables={"a": {"reference": "r"}})
    within = stock("y ~ x + b / A", study.assign(A=pd.Categorical(study.a, ["r", "p", "q"]))).params
    assert found == approx([within[f"b[{b}]:A[T.{a}]"] for b in "uv" for a in "pq"])


@pytest.mark.parametrize("others", ["a * b", "x * b", "k"])
def test_subgroups_keep_the_other_terms(step_of, study, others):
    found = subgroup_estimates(step_of, study, "z", "b", formula=f"y ~ z + {others}", variables={"z": {"per": 2}})
    within = stock(f"y ~ b + b:z + {others}", study).params
    assert found == approx([2 * within["b[u]:z"], 2 * within["b[v]:z"]])


def test_subgroups_leave_out_only_their_own_missing_values(values_of, study):
    frame = study.assign(b=study.b.mask(study.k == 0))
    found = values_of(frame, [{"subgroups": {"exposure": "x", "by": "b"}}], formula="y ~ x")
    levels, within = found["subgroups"]["variables"][0]["levels"], stock("y ~ b / x", frame.dropna()).params
    assert found["data"]["cases"] == len(study)
    assert [row["estimate"] for row in levels] == approx([within["b[u]:x"], within["b[v]:x"]])


def test_a_standard_deviation_is_the_same_in_every_set_of_subgroups(step_of, study):
    frame = study.assign(b=study.b.mask(study.x > 58))
    found = subgroup_estimates(step_of, frame, "x", "b", formula="y ~ scale(x)")
    within = stock("y ~ b / x", frame.dropna()).params * study.x.std()
    assert found == approx([within["b[u]:x"], within["b[v]:x"]])


def test_leaving_out_cases_keeps_the_unit_of_an_effect(step_of, study):
    entry = step_of({"robustness": {"leave_out": 5}}, study, formula="y ~ scale(x)")
    top = np.argsort(-stock("y ~ x", study).get_influence().cooks_distance[0])[:5]
    slope = stock("y ~ x", study.drop(top)).params["x"] * study.x.std()
    assert entry["values"]["terms"][0]["variants"]["without_influential"]["estimate"] == approx(slope)


def test_adjusted_risks_at_values_of_a_number(step_of, study):
    entry = step_of({"adjusted_risks": {"at": {"x": [40, 60]}}}, study, formula="y ~ x * a")
    risks = [stock("y ~ x * a", study).predict(study.assign(x=x)).mean() for x in (40, 60)]
    assert [row["risk"] for row in entry["values"]["variables"][0]["levels"]] == approx(risks)


def test_bonferronis_contrasts(step_of, study):
    pair = step_of({"contrasts": {"variable": "a", "adjust": "bonferroni"}}, study, formula="y ~ a")["values"]["pairs"][
        1
    ]
    fitted = stock("y ~ a", study)
    assert pair["p_value"] == approx(3 * fitted.pvalues["a[T.r]"])
    assert [pair["conf_low"], pair["conf_high"]] == approx(list(fitted.conf_int(0.05 / 3).loc["a[T.r]"]))


def test_empirical_logits_in_bins_of_equal_width_split_by_a_factor(step_of, study):
    options = {"bins": 3, "method": "width", "correction": "always", "by": "b"}
    bins = step_of({"empirical_logit": options}, study, formula="y ~ x")["values"]["variables"][0]["bins"]
    own = study[study.b == "v"]
    counts = pd.crosstab(pd.cut(own.x, 3), own.y) + 0.5
    assert [each["logit"] for each in bins if each["group"] == "v"] == approx(list(np.log(counts[1] / counts[0])))


def test_binned_residuals(step_of, study):
    bins = step_of({"residuals": {"bins": 4}}, study, formula="y ~ x + z")["values"]["bins"]
    fitted = stock("y ~ x + z", study).fittedvalues
    assert [each["residual"] for each in bins] == approx(list((study.y - fitted).groupby(pd.qcut(fitted, 4)).mean()))


def test_the_fitted_curve_and_its_band(step_of, study):
    curve = pd.DataFrame(step_of("fitted_curve", study, formula="y ~ x")["values"]["curve"])
    expected = stock("y ~ x", study).get_prediction(curve).summary_frame()
    columns = ["mean", "mean_ci_lower", "mean_ci_upper"]
    assert curve[["probability", "conf_low", "conf_high"]].to_numpy() == approx(expected[columns].to_numpy())


def test_calibration_on_the_fitting_data_is_perfect_and_says_why(step_of, words_of, study):
    found = step_of("calibration", study, formula="y ~ x + a")["values"]
    assert [found["intercept"], found["slope"], found["observed_expected"]] == approx([0, 1, 1], abs=1e-7)
    assert "flatter" in words_of(study, ["calibration"], formula="y ~ x + a")
