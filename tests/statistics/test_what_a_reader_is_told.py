"""Counts, tests and sentences that stand beside an estimate must be about that estimate."""

import io

import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import reportgen

CELLS = pd.read_csv(io.StringIO("g,z,e,n\na,F,10,20\nb,F,70,200\nc,F,130,200\na,M,10,100\nb,M,50,100\nc,M,90,100"))


def test_a_factor_is_judged_by_the_joint_test_of_the_comparisons_shown(step_of):
    effect = step_of("coefficients", CELLS[CELLS.z == "F"], formula="e / n ~ 0 + g")["values"]["effects"][0]
    expected = chi2_contingency([[10, 10], [70, 130], [130, 70]], lambda_="log-likelihood")
    assert (effect["joint"]["statistic"], effect["joint"]["df"]) == (pytest.approx(expected.statistic), 2)


def test_an_effect_that_holds_for_some_cases_has_no_counts_of_all(step_of):
    effects = step_of("coefficients", CELLS, formula="e / n ~ g * z")["values"]["effects"]
    assert {row["cases"] for effect in effects for row in effect["rows"]} == {None}


def test_with_no_intercept_the_overall_test_claims_no_association():
    page = reportgen.run({"formula": "e / n ~ 0 + g"}, CELLS.assign(e=20, n=200)).html
    assert "evidence that at least one predictor" not in page
    assert "With no intercept" in page


def test_r_may_name_the_trials_again_as_weights(step_of):
    plain, weighted = (step_of("fit_statistics", CELLS, formula="e / n ~ g", **more) for more in ({}, {"weights": "n"}))
    assert weighted["values"] == plain["values"]
    with pytest.raises(reportgen.InputError, match="Remove it"):
        step_of("fit_statistics", CELLS, formula="e / n ~ g", weights="e")


def test_groups_with_the_same_predictors_can_be_told_apart(step_of):
    rows = step_of("residuals", CELLS, formula="e / n ~ g")["values"]["rows"]
    assert [row["group"] for row in rows[::3]] == ["a (group 1)", "a (group 4)"]


def test_only_the_models_columns_remove_rows(births):
    gappy = births.assign(age=births.age.mask(births.index < 5), ftv=births.ftv.mask(births.index >= 150))
    data, table = reportgen.run(
        {"formula": "low ~ age", "steps": [{"table_one": {"variables": "ftv"}}]}, gappy
    ).results.results
    assert data.values["missing"] == {"low": 0, "age": 5}
    assert table.values["variables"][0]["missing"] == 39


def test_models_side_by_side_say_how_they_differ(step_of, births):
    models = {"a": {"formula": "low ~ age"}, "b": {"formula": "low ~ age", "event": 0, "method": "firth"}}
    described = step_of("compare_models", births, models=models)["values"]["models"][1]["formula"]
    assert described == "low ~ age (the event is low = 0; Firth's method)"


def test_a_quoted_format_never_hides_a_conclusion(kicks):
    text = "[{{ coefficients.terms.distance.p_value | 2 }}] [{{ coefficients.odds_ratios.distance.conf_high | 0 }}]"
    spec = {
        "formula": "result ~ distance",
        "event": "made",
        "confidence": 0.99,
        "steps": ["coefficients", {"text": text}],
    }
    assert "[&lt;0.001] [0.921]" in reportgen.run(spec, kicks).html


def test_another_reference_spoils_only_the_checks_that_rest_on_it(births):
    frame = births.assign(part=((births.race == "black") | (births.index % 2 == 0)).map({True: "all", False: "some"}))
    checks = [{"metric": f"coefficients.terms.{term}.estimate", "max": 99} for term in ("lwt", "race[white]")]
    spec = {"formula": "low ~ lwt + race", "segments": "part", "steps": ["coefficients"], "checks": checks}
    assert [check.status for check in reportgen.run(spec, frame).results.checks[-2:]] == ["pass", "inconclusive"]


def test_a_saved_model_keeps_its_word_for_a_subject(births, tmp_path):
    reportgen.run({"formula": "low ~ lwt", "study": {"unit": "birth"}}, births).write(tmp_path, ["md"])
    scoring = {"fitted": str(tmp_path / "models" / "main.json")}
    assert "189 births" in reportgen.run(scoring, births).html
    assert "189 mothers" in reportgen.run(scoring | {"study": {"unit": "mother"}}, births).html


def test_a_splines_term_is_named_by_its_label(births):
    spec = {"formula": "low ~ ns(lwt, 3) + ht", "variables": {"lwt": {"label": "weight"}}}
    assert "Weight (spline)" in reportgen.run(spec, births).html
