"""Every kind of model goes through every step and every format. A step works, or is skipped with a reason."""

import importlib.util

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import reportgen
from reportgen.model.estimators.registry import ESTIMATORS
from reportgen.model.variance.registry import VARIANCES
from reportgen.results import Results
from reportgen.steps.registry import STEPS

RIGHT = "x + treated + group"
SURVEY = {"weights": "weight", "strata": "stratum", "cluster": "site"}
BY_SITE = {"standard_errors": {"cluster": "site"}}
WITH_GAPS = {
    "derive": {"x": "CASE WHEN weight > 1.6 THEN x END", "group": """CASE WHEN weight < 3.7 THEN "group" END"""}
}
IMPUTED = {"data": WITH_GAPS, "impute": {"imputations": 3, "iterations": 2}}
KINDS = {
    "logit": {},
    "cloglog": {"link": "cloglog", "standard_errors": "hc3"},
    "firth": {"method": "firth"},
    "quasi": {"formula": f"events / trials ~ {RIGHT}", "standard_errors": "quasi"},
    "clustered": BY_SITE,
    "survey": {"survey": SURVEY},
    "risk ratios": {"method": "modified_poisson"},
    "survey of risk ratios": {"method": "modified_poisson", "survey": SURVEY},
    "matched": {"formula": f"y ~ {RIGHT} + strata(site)"},
    "mixed": {"formula": f"y ~ {RIGHT} + (1 | site)"},
    "gee": {"method": "gee", **BY_SITE},
    "ordinal": {"formula": f"grade ~ {RIGHT}", "family": "ordinal"},
    "ordinal survey": {"formula": f"grade ~ {RIGHT}", "family": "ordinal", "survey": SURVEY},
    "multinomial": {"formula": f"grade ~ {RIGHT}", "family": "multinomial"},
    "imputed": IMPUTED,
    "imputed ordinal": IMPUTED | {"formula": f"grade ~ {RIGHT}", "family": "ordinal"},
    "imputed survey": IMPUTED | {"survey": SURVEY},
    "imputed mixed": IMPUTED | {"formula": f"y ~ {RIGHT} + (1 | site)"},
}
OPTIONS = {
    "subgroups": {"exposure": "treated", "by": "group"},
    "contrasts": {"variable": "group"},
    "predictions": {"at": {"x": [0, 1]}},
    "validation": {"resamples": 10},
    "ratio_curve": {"variable": "x"},
    "effective_dose": {"variable": "x"},
    "crosstab": {"variable": "treated"},
    "text": {"text": "There are {{ data.cases }} rows."},
}
# A step that counts every row alike would quietly ignore the weights, so each of these has been made to use them.
WITH_WEIGHTS = {
    "scorecard",
    *("data", "table_one", "survey_design", "coefficients", "crude_adjusted", "table_two", "exposure", "contrasts"),
    *("likelihood_ratio", "wald_test", "subgroups", "marginal_effects", "adjusted_risks", "predictions", "robustness"),
    *("effect_plots", "empirical_logit", "residuals", "linearity", "collinearity", "events_per_parameter", "text"),
    *(
        "imputation",
        "conditions",
        "methods",
        "category_probabilities",
        "proportional_odds",
        "ratio_curve",
        "effective_dose",
    ),
}
FORMATS = ["html", "md", *(["docx", "pdf"] if importlib.util.find_spec("typst") else [])]


@pytest.fixture(scope="module")
def study():
    random, size = np.random.default_rng(5), 400
    site = np.arange(size) // 10
    x, treated = random.normal(size=size).round(2), random.integers(2, size=size)
    eta = -1 + 0.4 * x + 0.5 * treated + 0.6 * random.normal(size=40)[site]
    columns = {"x": x, "treated": treated, "group": random.choice(list("abc"), size), "site": site}
    columns |= {"y": random.binomial(1, expit(eta)), "events": random.binomial(8, expit(eta)), "trials": 8}
    columns |= {"grade": np.searchsorted([-1.5, 0], eta + random.logistic(size=size))}
    return pd.DataFrame(columns | {"stratum": site // 8, "weight": random.uniform(1, 4, size)})


@pytest.fixture(scope="module", params=KINDS)
def report(request, study):
    steps = [{name: OPTIONS.get(name, {})} for name in STEPS]
    spec = {"formula": f"y ~ {RIGHT}", "exposure": "treated", "steps": steps, "explain": True}
    return reportgen.run(spec | KINDS[request.param], study)


def test_every_estimator_and_variance_is_tried(study):
    specs = [{"formula": f"y ~ {RIGHT}", "steps": ["data"]} | kind for kind in KINDS.values()]
    models = [reportgen.run(spec, study).results.models["main"] for spec in specs]
    assert {type(model.estimator) for model in models} >= set(map(type, ESTIMATORS.values()))
    assert {VARIANCES[model.errors] for model in models} == set(VARIANCES.values())


def test_a_kind_of_model_keeps_the_contract(report, tmp_path):
    entries, model = report.results.results, report.results.models["main"]
    done = {entry.step for entry in entries if entry.status == "ok"}
    assert {"data", "coefficients", "likelihood_ratio", "crude_adjusted", "table_two", "methods"} <= done
    assert "subgroups" in done or model.outcome.reference  # a multinomial model has no one effect to compare
    assert all(entry.status == "skipped" and entry.reason for entry in entries if entry.step not in done)
    assert not model.survey or done <= WITH_WEIGHTS

    results, terms = report.fits["main"], report.tables["coefficients"]
    assert type(results).__module__.startswith(("statsmodels", "reportgen.model.subclasses"))
    assert set(np.round(terms.estimate, 8)) <= set(np.round(np.ravel(results.params), 8))
    assert set(np.round(terms.std_error, 8)) <= set(np.round(np.ravel(results.bse), 8))
    assert "treated" in str(results.summary())
    if "fit_statistics" in done:
        assert results.aic == pytest.approx(report.tables["fit_statistics"].aic[0], nan_ok=True)

    page = report.write(tmp_path, FORMATS).read_text(encoding="utf-8")
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert all((tmp_path / f"report.{suffix}").stat().st_size > 5000 for suffix in FORMATS)
    assert not {"nan", "None", "inf"} & set(text.replace("(", " ").replace(")", " ").split())
    assert reportgen.Report(Results.read(tmp_path)).html == page
