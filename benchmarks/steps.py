"""Time steps beside the same work in R, at a usual size and at ten times that, and check one number of each.

Usage: steps.py [--seed N] [STEP... predict]
Each side reads a CSV file and fits the model. In a session, the libraries are loaded already and no page is made.
As a process, R Markdown prints the number, and reportgen writes its page. Needs the packages of designs.py, and rms,
pROC, sandwich and rmarkdown.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import tables
from designs import GEE, SURVEY, TERMS, loans_with_designs
from timing import REPORTGEN, chosen, heading, row, seconds, timed, timed_spec

import reportgen


class StepWorkload(NamedTuple):
    keys: dict[str, Any]
    number: Callable[[Any], float] | None  # from the step's result
    options: dict[str, Any] = {}
    rows: int = 20_000
    tolerance: float = 1e-3


PLAIN, GRADED = {"formula": f"defaulted ~ {TERMS}"}, {"formula": f"defaulted ~ {TERMS} + grade"}
MATCHED, SAVED = {"formula": f"defaulted ~ {TERMS} + strata(household)"}, {"fitted": "fit/models/main.json"}
HELD_OUT = {"holdout": {"where": "arm = 1"}}
TRIAL = {"study": {"design": "trial", "allocation": "equal"}, "exposure": "arm"}
SPLINE = "ns(dti, knots = c(14, 21), Boundary.knots = c(5, 40))"
WORKLOADS = {
    "allocation": StepWorkload({"formula": f"defaulted ~ {TERMS} + arm", **TRIAL}, lambda found: found.statistic),
    "crosstab": StepWorkload(PLAIN, lambda found: found.pearson.statistic, {"variable": "term", "by": "grade"}),
    "table_two": StepWorkload(GRADED | {"exposure": "grade"}, lambda found: found.models[0].levels[-1].ratio),
    "exposure": StepWorkload(GRADED | {"exposure": "grade"}, lambda found: found.risks[-1].std_error),
    "ratio_curve": StepWorkload(
        {"formula": f"defaulted ~ purpose + age + {SPLINE}"},
        lambda found: found.at[0].ratio,
        {"variable": "dti", "reference": 18, "at": [30]},
    ),
    "effective_dose": StepWorkload(
        {"formula": "defaulted ~ dti"}, lambda found: found.doses[0].estimate, {"variable": "dti", "probabilities": 0.2}
    ),
    "holdout": StepWorkload(PLAIN | HELD_OUT, lambda found: found.test.auc),
    "compare_predictions": StepWorkload(
        {"models": {"plain": PLAIN, "graded": GRADED}, **HELD_OUT}, lambda found: found.comparisons[0].auc_difference
    ),
    "information_value": StepWorkload(
        PLAIN, lambda found: next(each.information_value for each in found.variables if each.variable == "purpose")
    ),
    "scorecard": StepWorkload(
        {"formula": "defaulted ~ purpose + grade + quantiles(dti, 10) + quantiles(score, 10)"},
        lambda found: found.terms[0].levels[-1].points - found.terms[0].levels[0].points,
        {"pdo": 20},
    ),
    "modified_poisson": StepWorkload(PLAIN | {"method": "modified_poisson"}, lambda found: found.terms[-1].std_error),
    "survey_design": StepWorkload(
        PLAIN | {"survey": SURVEY}, lambda found: next(each.risk for each in found.levels if each.level == "car")
    ),
    "imputation": StepWorkload(
        {"formula": "defaulted ~ purpose + age + known_dti + known_score", "impute": {}},
        lambda found: found.terms[-1].complete_cases.estimate,
        rows=5_000,
    ),
    "matched_sets": StepWorkload(MATCHED, lambda found: found.informative),
    "matched_logits": StepWorkload(MATCHED, lambda found: found.variables[0].bins[-1].logit),
    "matched_residuals": StepWorkload(MATCHED, None),
    "random_effects": StepWorkload(
        {"formula": "restructured ~ purpose + scale(dti) + scale(utilisation) + (1 | branch)"},
        lambda found: found.sd,
        rows=5_000,
        tolerance=0.03,  # R's is by Laplace
    ),
    "working_correlation": StepWorkload(
        {"formula": f"restructured ~ {TERMS}", **GEE}, lambda found: found.correlation, tolerance=0.01
    ),
    "category_probabilities": StepWorkload({"formula": "arrears ~ dti", "family": "ordinal"}, None),
    "proportional_odds": StepWorkload(
        {"formula": f"arrears ~ {TERMS}", "family": "ordinal"}, lambda found: found.effects[-1].cuts[-1].estimate
    ),
    "data_quality": StepWorkload(SAVED, lambda found: found.variables[0].cases),
    "expected_performance": StepWorkload(SAVED, lambda found: found.auc),
}


def in_r(function: str, *arguments: Any) -> list[str]:
    call = f"a <- commandArgs(TRUE); source(a[1]); invisible(do.call({function}, as.list(a[-1])))"
    return ["Rscript", "-e", call, str(Path(__file__).with_name("steps.R")), *map(str, arguments)]


def data_of(rows: int, seed: int) -> Path:
    if not (path := Path(f"{rows}.csv").resolve()).exists():
        tables.write(
            loans_with_designs(rows, seed).assign(arm=np.random.default_rng(seed).integers(2, size=rows)), path
        )
    return path


def beside(theirs: float, ours: float) -> str:
    return f"{ours:.2f} s, {theirs / ours:.1f}×"


def compare(name: str, seed: int) -> None:
    workload, step = WORKLOADS[name], "coefficients" if name == "modified_poisson" else name
    in_session, as_process = [], []
    for rows in workload.rows, 10 * workload.rows:
        data = data_of(rows, seed)
        spec = {"data": str(data), "steps": [{step: workload.options}], **workload.keys}
        spec |= {} if "fitted" in spec else {"interval": "wald"}
        theirs, number = subprocess.check_output(in_r("time_step", name, data, data_of(2_000, seed)), text=True).split()
        found = [entry.result for entry in reportgen.run(spec).results.results if entry.step == step][-1]
        if workload.number:
            np.testing.assert_allclose(workload.number(found), float(number), rtol=workload.tolerance, err_msg=name)
        in_session.append(beside(float(theirs), median(seconds(reportgen.run, spec) for _ in range(3))))
        ours = timed_spec(spec | {"output": {"formats": ["html"]}}, Path.cwd())
        as_process.append(beside(timed(*in_r("render_step", name, data)).seconds, ours.seconds))
    row(name, f"{workload.rows:,}", *in_session, *as_process)


def compare_scoring(seed: int) -> None:
    heading("`predict`, from CSV to CSV", "Rscript", "reportgen", "Ratio")
    for rows in 200_000, 2_000_000:
        data = data_of(rows, seed)
        theirs = timed(*in_r("score", data, "r.csv"))
        ours = timed(REPORTGEN, "predict", SAVED["fitted"], data, "--out", "scored.csv")
        row(f"{rows:,} rows", theirs, ours, f"{theirs.seconds / ours.seconds:.1f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["SAVED_FIT"] = str(Path(scratch, "fit.rds"))
        baseline = data_of(10_000, arguments.seed)
        reportgen.run({"data": str(baseline), **PLAIN}).write("fit", [])
        subprocess.check_call(in_r("save_fit", baseline))
        heading("Step", "Rows", "In a session", "At ten times", "As a process", "At ten times")
        for each in chosen([*WORKLOADS, "predict"], arguments.steps):
            if each == "predict":
                compare_scoring(arguments.seed)
            else:
                compare(each, arguments.seed)
