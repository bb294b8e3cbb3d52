"""The shipped examples give the figures that were published for their data."""

import json

import pytest
from pytest import approx

import reportgen


def lookup(spec, **params):
    entries = json.loads(reportgen.run(spec, params=params).results.to_json())["results"]
    return lambda step, model="main": [e["values"] for e in entries if (e["step"], e["model"]) == (step, model)]


@pytest.fixture(scope="module")
def goals(configs):
    return lookup(configs / "field_goals.yaml")


@pytest.mark.parametrize("model", ["grouped", "ungrouped"])
def test_field_goals_in_either_shape(goals, model):
    [fitted], [fit] = goals("coefficients", model), goals("goodness_of_fit", model)
    assert [term["estimate"] for term in fitted["terms"]] == approx([5.925, -0.103], abs=5e-4)
    ratio = fitted["odds_ratios"][0]
    assert [ratio["estimate"], ratio["conf_low"], ratio["conf_high"]] == approx([0.902, 0.883, 0.921], abs=5e-4)
    assert [fit["deviance"][key] for key in ("statistic", "df", "p_value")] == approx([45.663, 38, 0.184], abs=5e-4)


def test_field_goal_fit(goals):
    assert goals("fit_statistics", "grouped")[0]["pseudo_r2"] == approx(0.821, abs=5e-4)
    assert goals("fit_statistics", "ungrouped")[0]["deviance"] == approx(1425.1, abs=0.05)
    tests = goals("hosmer_lemeshow", "ungrouped")
    assert [test["statistic"] for test in tests] == approx([4.6227, 4.8413], abs=5e-5)
    assert [test["p_value"] for test in tests] == approx([0.797, 0.774], abs=5e-4)


def test_heart_smoking(configs):
    found = lookup(configs / "heart_smoking.yaml")
    bins, slope = found("empirical_logit")[0]["variables"][0]["bins"], found("coefficients")[0]["terms"][1]
    assert [each["logit"] for each in bins] == approx([-1.774, -1.666], abs=5e-4)
    assert [slope["estimate"], slope["conf_low"], slope["conf_high"]] == approx([0.108, -0.059, 0.276], abs=5e-4)


def test_heart_disease(configs, framingham):
    found = lookup(configs / "heart_disease.yaml", framingham=str(framingham))
    age, [fit] = found("coefficients")[0]["terms"][1], found("fit_statistics")
    assert age["estimate"] == approx(0.0747, abs=5e-5)
    assert age["statistic"] == approx(14.178, abs=1e-3)
    assert [fit["null_deviance"], fit["deviance"]] == approx([3612.209, 3396.610], abs=5e-4)
    assert found("likelihood_ratio")[0]["overall"]["statistic"] == approx(215.599, abs=5e-4)
