"""An effect is read where the data are, and a derived column moves with its sources. R's values: effects.R."""

import json
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import reportgen

R = json.loads((Path(__file__).parent / "reference" / "effects.json").read_text())


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ("low ~ smoke * age + race", "smoke_by_age"),
        ("low ~ smoke * ns(age, 2)", "smoke_by_spline"),
        ("low ~ lwt * race", "lwt_by_race"),
        ("low ~ race / lwt", "lwt_by_race"),
    ],
)
def test_an_effect_is_given_at_the_quartiles_or_at_each_level(step_of, births, formula, name):
    effects = step_of("coefficients", births, formula=formula)["values"]["effects"]
    [rows] = [effect["rows"] for effect in effects if effect["term"] == name.split("_")[0]]
    assert [row["estimate"] for row in rows] == approx(R[name]["estimate"], rel=1e-6)
    assert [row["std_error"] for row in rows] == approx(R[name]["std_error"], rel=1e-4)


def test_a_trial_with_an_interaction_keeps_its_treatment_in_the_summary(words_of):
    frame = pd.DataFrame({"arm": [0, 1] * 4, "sex": list("FFMM") * 2, "site": list("aaaabbbb"), "n": 200})
    words = words_of(frame.assign(e=[40, 80] * 4), ["coefficients"], formula="e / n ~ arm * sex + site")
    summary = words.split("## Data")[0]
    for sex in "FM":
        assert f"Where sex is {sex}, the odds of “e” are 2.67 times as high where arm is 1" in summary


def test_a_number_is_held_at_its_median_and_not_at_zero(words_of, births):
    summary, rest = words_of(births, ["coefficients"], formula="low ~ smoke * age + race").split("## Data")
    assert "Where age is 23 (the median)" in summary
    assert "quartile" not in summary
    assert "where age is 19 (the lower quartile)" in rest
    assert "age is 0" not in summary + rest


def test_a_term_with_an_infinite_estimate_is_still_tested(words_of, births):
    words = words_of(
        births.assign(low=births.low * (1 - births.ui)), ["coefficients"], formula="low ~ ui + age + smoke"
    )
    assert "**ui.** There is evidence of an association (p \\< 0.001)" in words.replace("p < ", "p \\< ")
    assert "Cannot be" not in words


def test_one_centre_without_events_leaves_the_treatments_risks(step_of, births):
    frame = births.assign(low=births.low * (births.race != "black"))
    smoke, race = step_of("adjusted_risks", frame, formula="low ~ smoke + race")["values"]["variables"]
    assert [level["risk"] for level in smoke["levels"]] == approx(R["no_events"], rel=1e-6)
    assert smoke["levels"][1]["difference"]["std_error"] > 0
    assert [level["risk"] is None for level in race["levels"]] == [True, False, False]


@pytest.mark.parametrize("step", ["adjusted_risks", "marginal_effects"])
def test_a_risk_difference_stays_within_100_points(step_of, step):
    values = step_of(step, pd.DataFrame({"t": [0, 1], "e": [1, 11], "n": 12}), formula="e / n ~ t")["values"]
    difference = values["terms"][0] if "terms" in values else values["variables"][0]["levels"][1]["difference"]
    assert (difference["estimate"], difference["conf_high"]) == (approx(10 / 12), 1)


def test_a_number_that_is_cut_has_a_risk_for_each_range(step_of, births):
    values = step_of("adjusted_risks", births, formula="low ~ cut(age, c(0, 20, 99))")["values"]
    expected = births.groupby(births.age > 20).low.mean()
    assert [level["risk"] for level in values["variables"][0]["levels"]] == approx(list(expected))


@pytest.mark.parametrize(("label", "phrase"), [("kick", "a made kick"), ("kick results", "kick results = made")])
def test_an_event_is_named_in_english_where_its_label_allows(words_of, kicks, label, phrase):
    spec = {"formula": "result ~ distance", "event": "made", "variables": {"result": {"label": label}}}
    assert f"The odds of {phrase} are" in words_of(kicks, ["coefficients"], **spec)


SQUARED = {"formula": "low ~ age + age2 + smoke", "data": {"derive": {"age2": "age * age"}}}


@pytest.mark.parametrize(
    "derive", [{"age2": "age * age"}, {"centred": "AGE - 20", "age2": "pow(centred, 2)"}], ids=["direct", "chained"]
)
def test_a_derived_column_follows_its_source(values_of, births, derive):
    steps = [{"predictions": {"at": {"age": 35, "smoke": 1}}}, {"adjusted_risks": {"at": {"age": [20, 35]}}}]
    values = values_of(births, [*steps, "marginal_effects"], **SQUARED | {"data": {"derive": derive}})
    assert values["predictions"]["rows"][0]["probability"] == approx(R["squared"]["prediction"])
    assert [row["risk"] for row in values["adjusted_risks"]["variables"][0]["levels"]] == approx(R["squared"]["risks"])
    assert [row["term"] for row in values["marginal_effects"]["terms"]] == ["age", "smoke"]
    assert values["marginal_effects"]["terms"][0]["estimate"] == approx(R["squared"]["slope"], rel=1e-5)


@pytest.mark.parametrize(
    ("derived", "written"),
    [("age * age", "I(age^2)"), ("age * smoke", "age:smoke"), ("if(age > 25, 'old', 'young')", "I(age > 25)")],
)
def test_a_derived_column_gives_the_plots_that_the_formula_would(step_of, births, derived, written):
    def heights(term, **more):
        spec = {"formula": f"low ~ age + smoke + {term}", "variables": {"smoke": {"label": "smoking"}}, **more}
        plots = step_of("effect_plots", births, **spec)["values"]["variables"]
        return [point["probability"] for plot in plots for curve in plot["curves"].values() for point in curve]

    assert heights("z", data={"derive": {"z": derived}}) == approx(heights(written))


def test_a_column_and_its_square_are_one_curve(values_of, births):
    values = values_of(births, ["coefficients", "linearity"], **SQUARED)
    curve, _ = values["coefficients"]["effects"]
    assert (curve["term"], curve["kind"], curve["test"]["df"]) == ("age", "curve", 2)
    assert curve["test"]["statistic"] == approx(R["squared"]["test"])
    assert not values["linearity"]


@pytest.mark.parametrize(
    ("formula", "derive"),
    [
        ("low ~ age + z", {"z": "pow(age - avg(age) OVER (), 2)"}),
        ("low ~ age + z", {"z": "age / lwt"}),
        ("low ~ age + z", {"z": "age * age", "age": "age - 20"}),
    ],
)
def test_a_step_declines_where_a_derived_column_cannot_follow(step_of, births, formula, derive):
    entry = step_of({"predictions": {"at": {"age": 15}}}, births, formula=formula, data={"derive": derive})
    assert entry["status"] == "skipped"
    assert "in the formula instead" in entry["reason"]


@pytest.mark.parametrize(
    ("rows", "formula", "more", "code"),
    [
        (slice(None), "low ~ I(bwt < 2500)", {}, "separation"),
        (slice(0, 138), "low ~ age + lwt", {}, "few_events"),
        (slice(None), "low ~ age", {"standard_errors": {"cluster": "ftv"}}, "few_clusters"),
    ],
)
def test_what_the_data_cannot_support_is_found_whatever_the_steps(births, rows, formula, more, code):
    frame = births.sort_values("low")[rows].assign(bwt=lambda frame: 3000 - 1000 * frame.low)
    results = reportgen.run({"formula": formula, "steps": [{"text": "Nothing else."}], **more}, frame).results
    assert code in [finding.code for entry in results.results for finding in entry.findings]
