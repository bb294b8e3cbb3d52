"""Survey designs, against R's survey package: see reference/designs.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reportgen

R = json.loads((Path(__file__).parent / "reference" / "designs.json").read_text())
DESIGN = {"weights": "weight", "strata": "stratum", "cluster": "psu"}
BASE = {"formula": "high_cholesterol ~ age + sex", "survey": DESIGN, "steps": ["coefficients", "likelihood_ratio"]}
SPECS = {
    "whole": {},
    "subpopulation": {"formula": "high_cholesterol ~ sex", "data": {"where": "race = 4"}},
    "weights_alone": {"survey": {"weights": "weight"}},
    "strata_alone": {"survey": {"weights": "weight", "strata": "stratum"}, "data": {"where": "race = 3"}},
    "finite": {"survey": DESIGN | {"fpc": "size"}},
    "probit": {"link": "probit"},
    "risk_ratios": {"method": "modified_poisson"},
    "certainty": {"survey": DESIGN | {"single_cluster": "certainty"}},
    "adjust": {"survey": DESIGN | {"single_cluster": "adjust"}},
}


@pytest.fixture(scope="module")
def nhanes(configs):
    return pd.read_csv(configs / "data" / "nhanes.csv").assign(size=lambda rows: 5 + rows.stratum % 3)


def with_a_lonely_cluster(rows):
    return rows[(rows.stratum != 75) | (rows.psu == 1)]


def assert_as_r(tables, expected):
    for field in "estimate", "std_error", "p_value", "conf_low":
        assert tables["coefficients"][field].tolist() == pytest.approx(expected[field], rel=1e-5)
    assert tables["likelihood_ratio"].p_value.tolist() == pytest.approx(expected["term_p"], rel=1e-5)
    assert set(tables["likelihood_ratio"].df_residual) == {expected["df"]}


@pytest.mark.parametrize("name", SPECS)
def test_each_design_agrees_with_svyglm(nhanes, name):
    rows = with_a_lonely_cluster(nhanes) if name in ("certainty", "adjust") else nhanes
    assert_as_r(reportgen.run(BASE | SPECS[name], rows).tables, R["surveys"][name])


def test_residual_bands_allow_for_the_designs_clusters(nhanes):
    """Each row five times over, in a cluster of its own, is no more information."""

    def bands(rows):
        spec = BASE | {"survey": {"weights": "weight", "cluster": "id"}, "steps": [{"residuals": {"bins": 2}}]}
        entries = json.loads(reportgen.run(spec, rows.assign(id=rows.index)).results.to_json())["results"]
        return [each["band"] for entry in entries if entry["step"] == "residuals" for each in entry["values"]["bins"]]

    assert len(bands(nhanes)) == 2
    assert bands(nhanes.loc[nhanes.index.repeat(5)]) == pytest.approx(bands(nhanes), rel=0.1)


def test_a_segment_is_a_subpopulation_whatever_the_strata_are_called(nhanes):
    rows = nhanes.assign(stratum="s" + nhanes.stratum.astype(str), psu="p" + nhanes.psu.astype(str))
    tables = reportgen.run(BASE | {"formula": "high_cholesterol ~ sex", "segments": "race"}, rows).tables
    assert_as_r(
        {name: table[table.segment == "race = 4"] for name, table in tables.items()}, R["surveys"]["subpopulation"]
    )


def test_a_weight_of_zero_leaves_a_row_in_the_design(nhanes):
    rows = nhanes.assign(weight=nhanes.weight * (nhanes.race == 4))
    assert_as_r(reportgen.run(BASE | {"formula": "high_cholesterol ~ sex"}, rows).tables, R["surveys"]["subpopulation"])


def test_percentages_are_weighted_and_counts_are_not(nhanes):
    report = reportgen.run(BASE | {"steps": ["survey_design", "adjusted_risks", "empirical_logit"]}, nhanes)
    tables, expected = report.tables, R["described"]
    assert tables["data"].cases[0] == nhanes.high_cholesterol.notna().sum()
    assert tables["data"].event_rate[0] == pytest.approx(expected["rate"])
    women = tables["survey_design.levels"].query("variable == 'sex'").iloc[0]
    assert [women.share, women.risk] == pytest.approx([expected["share"], expected["risk"]])
    assert [women.conf_low, women.conf_high] == pytest.approx(expected["risk_interval"], rel=1e-5)
    logit = tables["empirical_logit.variables.bins"].query("variable == 'sex'").iloc[0]
    assert logit.logit == pytest.approx(np.log(expected["risk"] / (1 - expected["risk"])))
    assert (logit.conf_high - logit.logit) / 2.119905 == pytest.approx(expected["logit_error"], rel=1e-5)  # t on 16 df
    risks = tables["adjusted_risks.variables.levels"].query("variable == 'sex'").risk
    assert risks.tolist() == pytest.approx(expected["adjusted_risks"])


@pytest.mark.parametrize(
    ("change", "spec", "says"),
    [
        (with_a_lonely_cluster, {}, "only one cluster in the stratum stratum = 75.*single_cluster"),
        (lambda rows: rows.assign(weight=-rows.weight), {}, "not a sampling weight"),
        (lambda rows: rows.assign(psu=rows.psu.where(rows.index > 0)), {}, "no 'psu'"),
        (lambda rows: rows.assign(size=rows.index + 9), SPECS["finite"], "must have one value"),
        (lambda rows: rows.assign(size=1.5), SPECS["finite"], "number of clusters in the population"),
        (None, {"method": "firth"}, "cannot be combined with `survey`"),
        (None, {"standard_errors": "hc1"}, "come from its design"),
        (None, {"weights": "size"}, "one row for each sampled case"),
        (lambda rows: rows, {"survey": None, "weights": "weight"}, "`survey"),
    ],
)
def test_a_faulty_design_is_refused(nhanes, change, spec, says):
    with pytest.raises(reportgen.InputError, match=says):
        reportgen.run(BASE | spec, change(nhanes) if change else pd.DataFrame())
