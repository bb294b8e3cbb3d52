import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.steps.registry import STEPS

# Text that means something in HTML, Markdown, LaTeX, Typst, Jinja or a spreadsheet.
AWKWARD = [
    "<script>alert(1)</script>",
    "**bold** _it_ [a](b) | `c`",
    r"$10 to $20 \frac{a}{b}",
    '#read("x") @ref <lbl> // gone',
    "{{ 7 * 7 }} {% raw %}",
    "=SUM(A1:A9)",
]
OPTIONS = {
    "subgroups": {"exposure": "smoke", "by": "race"},
    "contrasts": {"variable": "race"},
    "predictions": {"at": {"age": [20, 30]}},
    "validation": {"resamples": 20},
    "ratio_curve": {"variable": "age"},
    "effective_dose": {"variable": "age", "probabilities": [0.3]},
    "crosstab": {"variable": "smoke", "by": "race"},
    "discrimination": {"thresholds": [0.3]},
    "text": {"text": "The AUC is **{{ discrimination.auc }}**.\n\n- one\n- two", "title": "Remarks"},
}
DESIGNS = [
    {"data": "incomplete.csv", "formula": "y ~ x + g", "impute": {"imputations": 2, "iterations": 2}},
    {
        "data": "birthwt.csv",
        "models": {"small": {"formula": "low ~ lwt"}, "large": {"formula": "low ~ lwt + smoke"}},
        "holdout": {"fraction": 0.3},
        "steps": ["holdout", "compare_predictions"],
    },
    {"data": "nhanes.csv", "formula": "high_cholesterol ~ sex", "survey": {"weights": "weight"}},
    {"data": "infert.csv", "formula": "case ~ spontaneous + induced + strata(stratum)"},
    {"data": "cbpp.csv", "formula": "incidence / size ~ factor(period) + (1 | herd)"},
    {"data": "infert.csv", "formula": "case ~ spontaneous", "method": "gee", "standard_errors": {"cluster": "stratum"}},
    {
        "data": "housing.csv",
        "formula": "Sat ~ Infl",
        "weights": "Freq",
        "family": "ordinal",
        "variables": {"Sat": {"order": ["Low", "Medium", "High"]}},
    },
]


@pytest.fixture(scope="session")
def awkward_texts():
    return AWKWARD


@pytest.fixture(scope="session")
def every_step(births, configs, tmp_path_factory):
    """Reports that between them have every step run: on cases, on groups, with a saved model, and by design."""
    steps = [{name: OPTIONS.get(name, {})} for name in STEPS]
    models = {"small": {"formula": "low ~ age + race + smoke"}, "large": {"formula": "low ~ age + lwt + race + smoke"}}
    cases = reportgen.run({"models": models, "steps": steps, "explain": True}, births)
    grouped = {"formula": "low ~ race + smoke", "grouping": {}, "steps": ["goodness_of_fit", "dispersion", "residuals"]}
    folder = tmp_path_factory.mktemp("saved")
    cases.write(folder, [])
    scored = reportgen.run({"fitted": folder / "models" / "large.json"}, births)
    trial = {"formula": "low ~ smoke + age", "exposure": "smoke", "study": {"design": "trial", "allocation": "equal"}}
    reports = [cases, reportgen.run(grouped, births), scored, reportgen.run(trial | {"steps": ["table_two"]}, births)]
    return reports + [reportgen.run(spec | {"data": configs / "data" / spec["data"]}) for spec in DESIGNS]


@pytest.fixture(scope="session")
def awkward():
    """Those texts as titles, labels, levels, a column's name and the names of segments."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame({AWKWARD[0]: random.normal(size=1500), "g": random.choice(AWKWARD, 1500)})
    frame["s"], frame["y"] = random.choice([AWKWARD[0], AWKWARD[3]], 1500), random.integers(0, 2, 1500)
    spec = {
        "title": AWKWARD[3] + AWKWARD[0],
        "subtitle": AWKWARD[2],
        "authors": [AWKWARD[4]],
        "variables": {"g": {"label": AWKWARD[1]}, "y": {"label": AWKWARD[2]}},
        "formula": f"y ~ `{AWKWARD[0]}` + g",
        "segments": ["s"],
        "steps": ["coefficients", "empirical_logit"],
    }
    return reportgen.run(spec, frame)


@pytest.fixture(scope="session")
def crowded():
    """Long labels, forty levels and several scripts."""
    random = np.random.default_rng(2)
    places = ["東京都千代田区丸の内一丁目", "Москва, Центральный округ", "القاهرة الجديدة", "A_very_long_name_" * 4]
    levels = [f"{places[number % 4]} {number}" for number in range(40)]
    frame = pd.DataFrame({"place": random.choice(levels, 6000), "cost": random.lognormal(14, 1, 6000)})
    frame["day"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(random.integers(0, 900, 6000), "D")
    frame["y"] = random.random(6000) < 0.3
    label = "the total cost of the treatment as billed to the insurer over the whole first year after admission"
    return reportgen.run({"formula": "y ~ place + cost + day", "variables": {"cost": {"label": label}}}, frame)
