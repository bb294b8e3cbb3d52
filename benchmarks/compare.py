"""Time reportgen beside R Markdown, from CSV to HTML, and check that their numbers agree.

Usage: compare.py [--seed N] [--other-formulas] [small continuous discrete segments]
Needs R with rmarkdown, ggplot2 and data.table, and pandoc.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from timing import REPORTGEN, chosen, heading, row, timed, timed_spec

LIKE_THE_PEER = {
    "interval": "wald",
    "steps": ["coefficients", "fit_statistics", "likelihood_ratio", "hosmer_lemeshow", "residuals", "empirical_logit"],
    "output": {"formats": ["html"]},
}
WORKLOADS = {
    "small": (tables.cohort, 4_240, "disease ~ age + male + smoker + cholesterol + systolic + bmi + glucose", ""),
    "continuous": (
        tables.loans,
        1_000_000,
        "defaulted ~ grade + purpose + age + term + log(income) + dti + utilisation + score",
        "",
    ),
    "discrete": (tables.loans, 5_000_000, "defaulted ~ grade + purpose + age + term", ""),
    "segments": (tables.loans, 400_000, "defaulted ~ grade + age + dti + score", "branch"),
}
OTHER_FORMULAS = {  # of about the same size, to show that the speed is not that of one formula
    "small": "disease ~ age * smoker + male + diabetic + log(glucose) + diastolic + pulse",
    "continuous": "defaulted ~ purpose + grade + age + term + sqrt(income) + score + dti * utilisation",
    "discrete": "defaulted ~ grade + age + purpose * term",
    "segments": "defaulted ~ purpose + age + utilisation + log(income)",
}
RENDER = """a <- commandArgs(TRUE)
rmarkdown::render(a[1], quiet = TRUE, params = list(data = a[2], formula = a[3], by = a[4]))"""


def require_agreement(folder: Path) -> None:
    """Estimates, standard errors, deviance, each term's test and Hosmer–Lemeshow, as near as glm's tolerance allows."""
    ours: dict[str, dict] = {}
    for entry in json.loads((folder / "out" / "results.json").read_bytes())["results"]:
        ours.setdefault(next(iter(entry["segment"].values()), "overall"), {})[entry["step"]] = entry["values"]
    for segment, theirs in pd.read_csv(folder / "numbers.csv").groupby("segment"):
        own = ours[segment]
        numbers = [term[field] for field in ("estimate", "std_error") for term in own["coefficients"]["terms"]]
        tests = {each["term"]: each["statistic"] for each in own["likelihood_ratio"]["terms"]}
        interacting = {part for term in tests if ":" in term for part in term.split(":")}  # drop1 leaves these out
        numbers += [own["fit_statistics"]["deviance"], *(tests[term] for term in tests if term not in interacting)]
        numbers.append(own["hosmer_lemeshow"]["statistic"])
        np.testing.assert_allclose(np.array(numbers, float), theirs.value, rtol=1e-3, atol=1e-7, err_msg=segment)


def compare(name: str, seed: int, other_formulas: bool, folder: Path) -> None:
    make, rows, formula, by = WORKLOADS[name]
    formula = OTHER_FORMULAS[name] if other_formulas else formula
    data, repeats = tables.write(make(rows, seed), folder / "data.csv"), 7 if name == "small" else 3
    source = shutil.copy(Path(__file__).with_name("peer.Rmd"), folder)
    peer = timed("Rscript", "-e", RENDER, source, data, formula, by, repeats=repeats if name == "small" else 1)
    spec = {"data": str(data), "formula": formula, "segments": [by] if by else []}
    default, ours = timed_spec(spec, folder, repeats=repeats), timed_spec(spec | LIKE_THE_PEER, folder, repeats=repeats)
    require_agreement(folder)
    row(f"{name}: {rows:,} rows", peer, ours, f"{peer.seconds / ours.seconds:.1f}×", default)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--other-formulas", action="store_true")
    arguments = parser.parse_args()
    heading("Workload", "R Markdown", "reportgen", "Ratio", "Default report")
    for workload in chosen(list(WORKLOADS), arguments.workloads):
        with tempfile.TemporaryDirectory() as scratch:
            compare(workload, arguments.seed, arguments.other_formulas, Path(scratch))
    print(f"\n`reportgen --help`: {timed(REPORTGEN, '--help', repeats=9).seconds:.2f} s")
