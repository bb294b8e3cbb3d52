"""Multiple imputation. Its draws are random, so the pooling is held exactly to R's mice, on imputations that are
given, and the whole to mice's estimates within their simulation error, or to a truth that is known."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportgen
from reportgen.model.imputation.pooling import Pool

REFERENCE = Path(__file__).parent / "reference"
R = json.loads((REFERENCE / "imputation.json").read_text())
SPEC = {"formula": "y ~ x + z + g", "impute": {"imputations": 40}, "steps": ["coefficients"]}
QUICK = {"imputations": 5, "iterations": 5}
COMBINATIONS = {
    "binomial": {},
    "risk_ratios": {"method": "modified_poisson"},
    "survey": {"survey": {"weights": "w", "cluster": "site"}},
    "clustered": {"standard_errors": {"cluster": "site"}},
    "gee": {"method": "gee", "standard_errors": {"cluster": "site"}},
    "mixed": {"formula": "y ~ x + z + g + (1 | site)"},
    "ordinal": {"formula": "grade ~ x + z + g", "family": "ordinal"},
}


@pytest.fixture(scope="module")
def incomplete(configs):
    rows = pd.read_csv(configs / "data" / "incomplete.csv")
    return rows.assign(site=rows.index % 60, w=1 + rows.index % 3, grade=rows.y * (1 + rows.index % 2))


def test_rubins_rules_agree_with_mice():
    given = R["pooling"]
    within = np.linalg.cholesky(np.mean(given["covariances"], axis=0))
    pool = Pool(np.array(given["estimates"]), within, given["complete_df"])
    each = np.eye(len(pool.mean))
    assert pool.mean == pytest.approx(given["estimate"])
    assert np.linalg.norm(pool.root, axis=1) == pytest.approx(given["std_error"])
    assert pool.df(each) == pytest.approx(given["df"])
    assert pool.missing_information(each) == pytest.approx(given["fmi"])
    assert pool.test(each[1:2]).p_value == pytest.approx(given["p_value"][1])
    assert pool.test(each[3:]).statistic == pytest.approx(given["d1"])
    assert pool.test(each[3:]).p_value == pytest.approx(given["d1_p_value"], rel=0.25)  # mice uses Reiter's df


@pytest.mark.parametrize("name", COMBINATIONS)
def test_estimates_agree_with_mice(incomplete, name):
    terms = reportgen.run(SPEC | COMBINATIONS[name], incomplete).tables["coefficients"]
    estimates, errors = np.array(R[name]["estimate"]), np.array(R[name]["std_error"])
    assert np.abs((terms.estimate - estimates) / errors).max() < 0.35
    assert terms.std_error.tolist() == pytest.approx(errors, rel=0.12)


def test_interactions_and_curves_survive():
    """Imputing by main effects alone would shrink both by about two fifths."""
    random = np.random.default_rng(3)
    x, z = random.normal(size=8000), random.integers(2, size=8000)
    y = random.binomial(1, expit(-1 + 0.3 * x + 0.5 * x**2 - 0.8 * x * z))
    rows = pd.DataFrame({"y": y, "z": z, "x": np.where(random.random(8000) < 0.3 + 0.2 * y, np.nan, x)})
    spec = SPEC | {"formula": "y ~ x * z + I(x^2)", "impute": {"imputations": 5}}
    estimates = reportgen.run(spec, rows).tables["coefficients"].set_index("term").estimate
    assert [estimates["I(x^2)"], estimates["x:z"]] == pytest.approx([0.5, -0.8], abs=0.12)


def test_an_auxiliary_column_restores_information(incomplete):
    random = np.random.default_rng(1)
    x = random.normal(size=1500)
    rows = pd.DataFrame({"y": random.binomial(1, expit(x)), "proxy": x + random.normal(size=1500) / 10, "x": x})
    full = reportgen.run({"formula": "y ~ x", "steps": ["coefficients"]}, rows).tables["coefficients"]
    rows.loc[::2, "x"] = np.nan
    spec = SPEC | {"formula": "y ~ x", "impute": {"auxiliary": "proxy"}}
    pooled = reportgen.run(spec, rows).tables["coefficients"]
    assert abs(pooled.estimate[1] - full.estimate[1]) < full.std_error[1]


def test_the_seed_decides_the_result_wherever_it_runs(incomplete):
    spec = SPEC | {"impute": QUICK}
    here = reportgen.run(spec, incomplete).tables["coefficients"]
    with ThreadPoolExecutor(2) as executor:
        assert here.equals(reportgen.run(spec, incomplete, executor=executor).tables["coefficients"])
    assert not here.equals(reportgen.run(spec | {"impute": QUICK | {"seed": 1}}, incomplete).tables["coefficients"])


def test_without_gaps_it_is_the_ordinary_fit(births):
    spec = {"formula": "low ~ log(lwt) + race", "steps": ["coefficients"]}
    plain, pooled = (reportgen.run(spec | more, births).tables["coefficients"] for more in ({}, {"impute": QUICK}))
    assert pooled[["estimate", "std_error"]].to_numpy() == pytest.approx(plain[["estimate", "std_error"]].to_numpy())


def test_the_report_describes_what_was_observed(incomplete):
    tables = reportgen.run(SPEC | {"impute": QUICK, "steps": ["table_one", "imputation"]}, incomplete).tables
    assert tables["data"].cases[0] == len(incomplete)
    assert tables["imputation.summary"].complete[0] == len(incomplete.dropna())
    assert tables["imputation.patterns"].cases.sum() == len(incomplete)
    assert tables["imputation.terms"]["complete_cases.estimate"].tolist() == pytest.approx(
        R["complete_cases"], rel=1e-6
    )
    x = tables["table_one.variables.summaries"].query("variable == 'x'").iloc[0]
    assert x["mean"] == pytest.approx(incomplete.x.mean())


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ({"method": "firth"}, "cannot be combined"),
        ({"formula": "y ~ x + strata(site)"}, "cannot be combined"),
        ({"data": {"derive": {"x2": "x * x"}}, "formula": "y ~ x + x2"}, "in the formula"),
        ({"impute": {"auxiliary": "y"}}, "outcome"),
    ],
)
def test_what_cannot_be_imputed_is_refused(incomplete, spec, says):
    with pytest.raises(reportgen.InputError, match=says):
        reportgen.run(SPEC | spec, incomplete)


@pytest.mark.parametrize("step", ["coefficients", "crude_adjusted", "table_two"])
def test_counts_by_level_are_said_to_be_averages(words_of, incomplete, step):
    spec = {"formula": SPEC["formula"], "exposure": "g" if step == "table_two" else None}
    assert "averages over the imputations" in words_of(incomplete, [step], **spec, impute=QUICK)
    assert "averages over the imputations" not in words_of(incomplete, [step], **spec)


def test_a_centre_without_events_leaves_the_other_risks(step_of, incomplete):
    """Its cases have no risk whatever their level, so each risk is that of the other centres times their share."""
    rows = incomplete.assign(centre=np.resize(list("abcd"), len(incomplete)))
    rows.loc[rows.centre == "a", "y"] = 0

    def risks(frame):
        steps = {"adjusted_risks": {"variables": ["g"]}}
        [variable] = step_of(steps, frame, formula="y ~ x + g + centre", impute=QUICK)["values"]["variables"]
        return np.array([level["risk"] for level in variable["levels"]], float)

    assert risks(rows) == pytest.approx(0.75 * risks(rows[rows.centre != "a"]), abs=0.015)
