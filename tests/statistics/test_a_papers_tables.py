"""A study has one question, and its report the tables of a paper. R's values: effects.R."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import chisquare

import reportgen
from reportgen.document.words import Noun

R = json.loads((Path(__file__).parent / "reference" / "effects.json").read_text())
MODELS = {
    "crude": {"formula": "low ~ quantiles(lwt, 3)"},
    "adjusted": {"formula": "low ~ quantiles(lwt, 3) + age + race"},
}
TRIAL = pd.DataFrame({"arm": ["control", "drug"] * 2, "sex": list("FFMM"), "e": [60, 40, 40, 20], "n": 250})
OF_TRIAL = {"formula": "e / n ~ arm", "exposure": "arm", "study": {"design": "trial", "unit": "patient"}}


def summary(words):
    return words.split("## Data")[0]


def test_table_two_agrees_with_r(step_of, births):
    models = step_of("table_two", births, models=MODELS, exposure="lwt")["values"]["models"]
    for model, expected in zip(models, R["table_two"], strict=True):
        assert [level["events"] for level in model["levels"]] == expected["events"]
        assert [level["ratio"] for level in model["levels"]] == approx(expected["ratios"])
        assert model["trend"]["statistic"] == approx(expected["trend"])


def test_levels_with_no_order_have_no_trend(words_of, births):
    assert "for trend" not in words_of(births, ["table_two"], formula="low ~ race", exposure="race")
    assert "p for trend" in words_of(births, ["table_two"], formula="low ~ factor(ftv)", exposure="ftv")


def test_table_one_is_by_the_exposure_with_rs_tests(step_of, births):
    spec = {"formula": "low ~ smoke + age + lwt + race + ht", "exposure": "smoke"}
    values = step_of({"table_one": {"p_values": True}}, births, **spec)["values"]
    assert values["groups"] == {"0": 115, "1": 74}
    assert [each["shown_by"] for each in values["variables"][:2]] == ["mean", "median"]
    age, lwt, race, _ = (each["p_value"] for each in values["variables"])
    assert [age, lwt, race] == approx(R["table_one"][:3])
    assert values["variables"][3]["p_value"] == approx(R["table_one"][3])


def test_table_one_is_weighted_in_a_survey(step_of, births):
    spec = {"formula": "low ~ smoke + age + ht", "exposure": "smoke", "survey": {"weights": "lwt"}}
    age, ht = step_of("table_one", births, **spec)["values"]["variables"]
    assert age["summaries"][0]["mean"] == approx(np.average(births.age, weights=births.lwt))
    assert ht["levels"][1]["weighted_shares"][0] == approx(np.average(births.ht, weights=births.lwt))
    assert ht["levels"][1]["cases"] == births.ht.sum()


def test_the_summary_leads_with_the_exposure_in_the_last_model(words_of, births):
    words = words_of(births, ["default"], models=MODELS, exposure="lwt", study={"unit": "birth"})
    body, appendix = words.split("## Appendix")
    assert summary(words).split("## Summary")[1].strip().startswith("**lwt.**")
    assert f"{R['table_two'][1]['ratios'][2]:.3f}" in summary(words)
    assert "The risk is" in summary(words)
    assert "**race.**" not in words
    assert re.findall(r"^## (.*)", body, re.M) == [
        *("Summary", "Data", "Characteristics", "Estimates from each model", "Absolute risks", "Methods")
    ]
    assert appendix.count("# Collinearity") == 2
    assert not re.search(r"Gini|\bKS\b|\blift\b|\bcases?\b", words)


def test_several_models_stand_side_by_side_as_odds_ratios(words_of, births):
    models = {"a": {"formula": "low ~ smoke"}, "b": {"formula": "low ~ smoke + age"}}
    variables = {"smoke": {"label": "smoking", "levels": {0: "No", 1: "Yes"}}}
    words = words_of(births, ["table_one", "default"], models=models, variables=variables, interval="wald")
    assert re.search(r"Yes *\| *2\.02 \(1\.08 to 3\.78\) *\| *2\.00 \(", words)
    assert [words.count(f"## {title}\n") for title in ("Data", "Characteristics")] == [1, 1]
    assert words.index("## Appendix") < words.index("Hosmer–Lemeshow test\n")


def test_a_trial_has_its_difference_lift_and_number_needed_to_treat(words_of):
    """Risks of 20% and 12%, in 500 each."""
    reach = 1.959964 * math.sqrt(0.2 * 0.8 / 500 + 0.12 * 0.88 / 500)
    words = words_of(TRIAL, ["coefficients", {"subgroups": {"by": "sex"}}], **OF_TRIAL)
    assert f"−8.0 percentage points (95% CI −{100 * (0.08 + reach):.1f} to −{100 * (0.08 - reach):.1f})" in words
    assert "relative lift is −40%" in summary(words)
    assert f"to treat is 13 ({math.ceil(1 / (0.08 + reach))} to {math.ceil(1 / (0.08 - reach))})" in summary(words)
    assert re.search(r"Overall\W+100/500\W+60/500", words)
    assert re.search(r"M\W+40/250\W+20/250", words)
    assert "association" not in words


def test_an_unclear_difference_has_no_bounded_number_needed_to_treat(words_of):
    words = words_of(TRIAL.assign(e=[60, 55, 40, 40]), ["coefficients"], **OF_TRIAL)
    assert "has no upper limit" in summary(words)
    assert "to ∞, to" in words


@pytest.mark.parametrize(("plan", "shares"), [("1:1", [0.5, 0.5]), ({"drug": 3, "control": 2}, [0.4, 0.6])])
def test_the_split_between_the_arms_is_tested(plan, shares):
    spec = OF_TRIAL | {"study": {"design": "trial", "allocation": plan}, "steps": ["coefficients"]}
    results = reportgen.run(spec, TRIAL.assign(n=[200, 310] * 2)).results.results
    [entry] = [entry for entry in results if entry.step == "allocation"]
    expected = chisquare([400, 620], 1020 * np.array(shares))
    assert entry.values["statistic"] == approx(expected.statistic)
    assert bool(entry.findings) == (expected.pvalue < 0.001)


def test_a_case_control_study_shows_no_risks(words_of, births):
    steps = ["default", "adjusted_risks", "marginal_effects", "effect_plots", "calibration"]
    spec = {"formula": "low ~ smoke + age", "exposure": "smoke", "study": {"design": "case_control"}}
    words = words_of(births, steps, **spec)
    assert "59 cases and 130 controls" in summary(words)
    assert "Cases/controls" in words
    assert words.count("it gives no risks") == 4
    assert not re.search("Event rate|31.2%|The risk|# Hosmer–Lemeshow test", words)
    with pytest.raises(reportgen.InputError, match="odds ratio"):
        words_of(births, steps, link="probit", **spec)


def test_the_flow_diagram_accounts_for_every_row(births):
    gappy = births.assign(lwt=births.lwt.mask(births.age == 20))
    spec = {"formula": "low ~ lwt", "data": {"where": ["age < 30"]}, "steps": [{"data": {"diagram": True}}]}
    page, young = reportgen.run(spec, gappy).html, (births.age < 30).sum()
    assert f"{young} eligible" in page
    assert f"Analysed: {young - (births.age == 20).sum()} observations" in page


@pytest.mark.parametrize(
    ("one", "many"),
    [("birth", "births"), ("delivery", "deliveries"), ("older person", "older people"), ("day", "days")],
)
def test_a_unit_has_its_plural(one, many):
    assert Noun.of(one).counted(2) == f"2 {many}"


def test_an_exposure_must_be_in_the_last_model(births):
    with pytest.raises(reportgen.InputError, match="'smoke' is not a predictor"):
        reportgen.run({"formula": "low ~ age", "exposure": "smoke", "steps": ["coefficients"]}, births)
