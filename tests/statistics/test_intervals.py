"""Each interval has a value from R (reference/intervals.R) or a seeded simulation of its coverage."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import reportgen

REFERENCE = Path(__file__).parent / "reference"
R = json.loads((REFERENCE / "intervals.json").read_text())
FORMULA = "y ~ x + z + a + s"


def result_of(step, frame, **spec):
    report = reportgen.run({"steps": [step], "output": {"min_cases": 1}, **spec}, data=frame)
    return report.results.results[-1].result


def ends_of(rows):
    return np.array([[row.conf_low, row.conf_high] for row in rows])


@pytest.fixture(scope="module")
def calibration(study):
    scored = study.assign(risk=expit(-5 + 0.09 * study.x + 0.3 * study.s))
    return result_of("calibration", scored, outcome="y", predicted="risk")


@pytest.fixture(scope="module")
def discrimination(study):
    return result_of({"discrimination": {"thresholds": 0.5}}, study, formula=FORMULA)


def test_event_rate(study):
    assert result_of("data", study, formula=FORMULA).interval("event_rate", 0.95) == approx(R["event_rate"])


def test_odds_ratio_as_a_check_takes_it(study):
    ratio = result_of("coefficients", study, formula=FORMULA, interval="wald").odds_ratios[-1]
    assert ratio.interval("estimate", 0.99) == approx(R["odds_ratio"], 1e-5)


def test_adjusted_risk(study):
    [risks] = result_of({"adjusted_risks": {"variables": "s"}}, study, formula=FORMULA).variables
    assert ends_of(risks.levels)[1] == approx(R["adjusted_risk"], 1e-5)


def test_dispersion(groups):
    found = result_of("dispersion", groups, formula="e / n ~ dose + a")
    assert found.interval("dispersion", 0.95) == approx(R["dispersion"], 1e-5)


def test_auc_and_gini_as_a_check_takes_them(discrimination):
    assert discrimination.interval("auc", 0.99) == approx(R["auc"])
    assert discrimination.interval("gini", 0.99) == approx([2 * end - 1 for end in R["auc"]])


def test_auc_of_clusters_and_of_overdispersed_groups_against_the_jackknife(study, groups):
    clustered = result_of("discrimination", study, formula=FORMULA, standard_errors={"cluster": "site"})
    assert clustered.std_error == approx(R["clustered_auc_error"], 0.03)
    assert clustered.conf_high - clustered.auc == approx(1.96 * R["clustered_auc_error"], 0.03)
    grouped = result_of("discrimination", groups, formula="e / n ~ dose + a", standard_errors="quasi")
    assert grouped.std_error == approx(R["grouped_auc_error"], 0.1)


def test_copies_within_a_cluster_do_not_narrow_the_auc(study, discrimination):
    copies = pd.concat([study.assign(person=study.index)] * 4)
    clustered = result_of("discrimination", copies, formula=FORMULA, standard_errors={"cluster": "person"})
    assert clustered.std_error == approx(discrimination.std_error, 0.01)


def test_ks_reaches_as_far_as_kolmogorovs_critical_value(discrimination):
    reach = stats.kstwobign.isf(0.05) * math.sqrt(1 / 111 + 1 / 129)
    assert discrimination.interval("ks", 0.95) == approx([discrimination.ks - reach, discrimination.ks + reach], 1e-4)


@pytest.mark.parametrize("rate", ["sensitivity", "npv"])
def test_rates_at_a_threshold(rate, discrimination, study, words_of):
    assert discrimination.thresholds[0].interval(rate, 0.95) == approx(R[rate]["exact"])
    printed = "({:.1%} to {:.1%})".format(*R[rate]["wilson"])
    assert printed in words_of(study, [{"discrimination": {"thresholds": 0.5}}], formula=FORMULA)


@pytest.mark.parametrize("measure", ["brier", "intercept", "slope", "observed_expected"])
def test_calibration_measures(measure, calibration):
    # The Brier score's variance is divided by n here, and by n − 1 in R.
    assert calibration.interval(measure, 0.95) == approx(R[measure], 5e-4 if measure == "brier" else 1e-5)


def test_calibration_plot(calibration):
    assert ends_of(calibration.bins) == approx(np.array(R["calibration_bins"]))
    assert ends_of(calibration.curve)[[0, -1]] == approx(np.array(R["calibration_curve"]), 1e-4)


def test_empirical_logits(study):
    [x] = result_of({"empirical_logit": {"variables": "x", "bins": 5}}, study, formula=FORMULA).variables
    assert ends_of(x.bins) == approx(np.array(R["empirical_logits"]), 1e-5)


def test_bands_of_binned_residuals(study):
    assert [row.band for row in result_of("residuals", study, formula=FORMULA).bins] == approx(
        R["residual_bands"], 1e-5
    )


def test_bands_of_fitted_curves(study):
    against_x = result_of("fitted_curve", study, formula="y ~ x").curve
    assert ends_of(against_x)[[0, -1]] == approx(np.array(R["fitted_curve"]), 1e-5)
    assert ends_of(result_of("fitted_curve", study, formula=FORMULA).curve) == approx(np.array(R["mean_fitted"]), 1e-4)


def test_the_bootstrap_resamples_whole_clusters(study):
    """Five copies of each case, as a cluster, are as overfitted as the cases alone: rms::validate gives their slope."""
    case = json.loads((REFERENCE / "steps.json").read_text())["bootstrap"]
    copies = pd.concat([study.assign(person=study.index)] * 5)
    step = {"validation": {"resamples": 300}}
    found = result_of(step, copies, **case["spec"], standard_errors={"cluster": "person"})
    assert found.slope.corrected == approx(case["steps"][1]["values"]["slope"]["corrected"], abs=0.03)
    assert found.auc.corrected == approx(case["steps"][0]["values"]["auc"]["corrected"], abs=0.007)


def test_psi_and_ks_cover_the_truth(tmp_path):
    """Each of 150 segments has a baseline and a shifted month of its own."""
    random, segments, size = np.random.default_rng(0), 150, 400
    before, after = np.array([0.4, 0.3, 0.2, 0.1]), np.array([0.2, 0.25, 0.3, 0.25])
    risks = np.array([0.15, 0.3, 0.5, 0.7])

    def draw(shares):
        level = random.choice(4, segments * size, p=shares)
        y = (random.random(len(level)) < risks[level]).astype(int)
        return pd.DataFrame({"y": y, "level": np.array(list("abcd"))[level], "run": np.arange(len(level)) // size})

    reportgen.run({"formula": "y ~ level", "segments": "run", "steps": ["data"]}, data=draw(before)).write(tmp_path, [])
    spec = {"fitted": str(tmp_path / "models/main.json"), "segments": "run", "steps": ["stability", "discrimination"]}
    entries = [entry for entry in reportgen.run(spec, data=draw(after)).results.results if entry.segment]

    def coverage(step, field, truth, confidence):
        intervals = [entry.result.interval(field, confidence) for entry in entries if entry.step == step]
        return np.mean([low <= truth <= high for low, high in intervals])

    psi = (after - before) @ np.log(after / before)
    assert 0.72 <= coverage("stability", "psi", psi, 0.8) <= 0.88
    events, others = after * risks, after * (1 - risks)
    ks = np.abs(np.cumsum(events / events.sum() - others / others.sum())).max()
    assert coverage("discrimination", "ks", ks, 0.8) >= 0.8  # a bound, so it covers more than it says


def test_held_out_measures_and_their_difference_as_checks_take_them(study):
    """Their standard errors are R's, in reference/prediction.R."""
    case = json.loads((REFERENCE / "prediction.json").read_text())["paired AUCs"]
    found, paired = (
        result_of("compare_predictions", study, **case["spec"]),
        case["steps"][0]["values"]["comparisons"][0],
    )
    assert found.comparisons[0].interval("auc_difference", 0.95) == approx([paired["conf_low"], paired["conf_high"]])
    model = found.models[1]
    exact = stats.binomtest(model.events, model.cases).proportion_ci()
    expected_share = model.events / model.cases / model.observed_expected
    assert model.interval("observed_expected", 0.95) == approx(np.array(exact) / expected_share)
    for field in ("brier", "slope"):
        assert model.interval(field, 0.95) == approx(
            stats.norm.interval(0.95, getattr(model, field), model.std_errors[field])
        )
    related = model.model_copy(update={"std_errors": {"log_ratio": 0.1}})
    assert related.interval("observed_expected", 0.95) == approx(
        stats.lognorm.interval(0.95, 0.1, 0, model.observed_expected)
    )


def test_a_missing_share_and_a_very_large_psi(study, tmp_path):
    reportgen.run({"formula": "y ~ x", "steps": ["data"]}, data=study).write(tmp_path, [])
    month, saved = study.assign(x=study.x.mask(study.index < 30)), str(tmp_path / "models/main.json")
    [quality] = result_of("data_quality", month, fitted=saved).variables
    assert quality.interval("missing", 0.95) == approx(tuple(stats.binomtest(30, 240).proportion_ci()))
    # So far from 0, the interval is a normal approximation to the non-central χ².
    shift = result_of("stability", study, fitted=saved).score.model_copy(update={"psi": 0.2, "chance_psi": 9e-5})
    df = len(shift.bins) - 1
    centralities = np.array(shift.interval("psi", 0.95)) * df / shift.chance_psi
    assert stats.ncx2.cdf(0.2 * df / shift.chance_psi, df, centralities) == approx([0.975, 0.025], abs=0.005)


def test_the_auc_of_a_window_is_about_as_sure_as_that_of_its_rows_together(study, tmp_path):
    reportgen.run({"formula": FORMULA, "steps": ["data"]}, data=study).write(tmp_path / "fit", [])
    check = {"metric": "discrimination.auc", "min": 0.5, "window": 3}
    spec = {"fitted": str(tmp_path / "fit/models/main.json"), "history": str(tmp_path / "history"), "checks": [check]}
    for month in range(3):
        report = reportgen.run({**spec, "period": f"2024-0{month + 1}", "confidence": 0.99}, data=study[month::3])
        report.write(tmp_path / "out", [])
    pooled = report.results.checks[0]
    assert pooled.conf_high - pooled.conf_low == approx(R["auc"][1] - R["auc"][0], 0.1)


def test_predicted_intercepts_cover_the_true_ones():
    random = np.random.default_rng(0)
    truth, site = random.normal(size=50), np.arange(2000) % 50
    frame = pd.DataFrame({"site": site, "x": random.normal(size=2000)})
    frame["y"] = (random.random(2000) < expit(frame.x + truth[site])).astype(int)
    step = {"random_effects": {"name_clusters": True}}
    drawn = result_of(step, frame, formula="y ~ x + (1 | site)", confidence=0.8).intercepts
    covered = [each.conf_low <= truth[int(each.cluster)] - truth.mean() <= each.conf_high for each in drawn]
    assert 0.65 <= np.mean(covered) <= 0.93


def test_matched_residuals_stay_within_their_band_as_often_as_it_says():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 4))
    event = (x + random.gumbel(size=x.shape)).argmax(axis=1)  # the conditional logit's own law
    y = np.arange(4) == event[:, None]
    frame = pd.DataFrame({"set": np.repeat(np.arange(2000), 4), "x": x.ravel(), "y": y.ravel().astype(int)})
    bins = result_of({"matched_residuals": {"bins": 200}}, frame, formula="y ~ x + strata(set)", confidence=0.8).bins
    assert 0.72 <= np.mean([abs(each.residual) <= each.band for each in bins]) <= 0.88
