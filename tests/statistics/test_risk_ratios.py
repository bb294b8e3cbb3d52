"""Modified Poisson regression, and the correction for few clusters, against R: see reference/designs.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reportgen

R = json.loads((Path(__file__).parent / "reference" / "designs.json").read_text())
FORMULA = "low ~ smoke + race + lwt"
RISK_RATIOS = {"formula": FORMULA, "method": "modified_poisson"}
ERRORS = {"hc0": "model", "hc3": "hc3", "cluster": {"cluster": "ward"}}


@pytest.fixture
def wards(births):
    return births.assign(ward=births.age % 12)


@pytest.mark.parametrize("name", ERRORS)
def test_risk_ratios_agree_with_r(wards, name):
    terms = reportgen.run(RISK_RATIOS | {"standard_errors": ERRORS[name]}, wards).tables["coefficients"]
    for field, expected in R["risk_ratios"][name].items():
        assert terms[field].tolist() == pytest.approx(expected, rel=1e-6)


def test_events_and_trials_count_as_their_cases():
    """One binary predictor gives the textbook ratio, and Katz's standard error."""
    groups = pd.DataFrame({"x": [0, 1], "events": [20, 45], "trials": [100, 90]})
    slope = reportgen.run(RISK_RATIOS | {"formula": "events / trials ~ x"}, groups).tables["coefficients"].iloc[1]
    assert np.exp(slope.estimate) == pytest.approx(2.5)
    assert slope.std_error == pytest.approx(np.sqrt(1 / 20 - 1 / 100 + 1 / 45 - 1 / 90))


def test_the_report_speaks_of_risks_and_never_of_odds(births, tmp_path):
    report = reportgen.run(RISK_RATIOS | {"steps": ["default", "adjusted_risks", "crude_adjusted", "methods"]}, births)
    page = report.write(tmp_path, ["md"]).read_text(encoding="utf-8").lower()
    assert "risk ratio" in page
    assert "odds" not in page


def test_a_level_with_no_events_has_no_ratio(births):
    report = reportgen.run(RISK_RATIOS | {"formula": "low ~ factor(ptl)"}, births)
    assert report.tables["coefficients"].estimate.isna().tolist() == [False, False, False, True]
    assert "Separation" in report.html


def test_a_risk_above_one_is_named():
    x = np.repeat(np.arange(10), 20)
    rows = pd.DataFrame({"x": x, "y": (np.tile(np.arange(20), 10) < x**2 / 2).astype(int)})
    assert "a risk above 100%" in reportgen.run(RISK_RATIOS | {"formula": "y ~ x"}, rows).html


def test_the_log_link_points_to_risk_ratios(births):
    with pytest.raises(reportgen.InputError, match="modified_poisson"):
        reportgen.run({"formula": FORMULA, "link": "log"}, births)


def test_few_clusters_refer_to_t_and_f(wards):
    tables = reportgen.run({"formula": FORMULA, "standard_errors": {"cluster": "ward"}}, wards).tables
    for field in "estimate", "std_error", "conf_low":
        assert tables["coefficients"][field].tolist() == pytest.approx(R["few_clusters"][field], rel=1e-6)
    assert tables["likelihood_ratio"].p_value[1] == pytest.approx(R["few_clusters"]["race_p"], rel=1e-6)


def test_a_predictor_of_whole_clusters_costs_a_degree_of_freedom(wards):
    spec = {"formula": "low ~ lwt + I(ward > 5)", "standard_errors": {"cluster": "ward"}}
    # t(10) × √(11 / 10) = 2.337, and t(7) = 2.365
    assert set(reportgen.run(spec, wards).tables["likelihood_ratio"].df_residual) == {7}
