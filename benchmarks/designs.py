"""Time each study design beside its R package, and check that their numbers agree.

Usage: designs.py [--seed N] [survey matched mixed gee ordinal multinomial imputed]
Needs R with data.table, survey, survival, lme4, geepack, ordinal, nnet and mice.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import tables
from timing import chosen, heading, row, timed, timed_spec


class Workload(NamedTuple):
    rows: int
    package: str
    formula: str
    keys: dict
    tolerance: float = 0.01  # between the two sides' estimates, in standard errors, and their errors, as a share


TERMS = "purpose + age + log(income) + dti + utilisation"
SCALED = "purpose + scale(age) + scale(log(income)) + scale(dti) + scale(utilisation)"
SURVEY = {"weights": "weight", "strata": "region", "cluster": "branch"}
GEE = {"method": "gee", "standard_errors": {"cluster": "household"}}
WORKLOADS = {
    "survey": Workload(1_000_000, "survey", f"defaulted ~ {TERMS}", {"survey": SURVEY}),
    "matched": Workload(1_000_000, "survival", f"defaulted ~ {TERMS} + strata(household)", {}),
    "mixed": Workload(100_000, "lme4, by Laplace", f"restructured ~ {SCALED} + (1 | branch)", {}, 0.03),
    "gee": Workload(500_000, "geepack", f"defaulted ~ {TERMS}", GEE),
    "ordinal": Workload(1_000_000, "ordinal", f"arrears ~ {TERMS}", {"family": "ordinal"}),
    "multinomial": Workload(200_000, "nnet", f"arrears ~ {TERMS}", {"family": "multinomial"}, 0.1),
    # Two sets of random imputations agree only within their simulation error.
    "imputed": Workload(50_000, "mice", "defaulted ~ purpose + age + known_dti + known_score", {"impute": {}}, 0.5),
}


def loans_with_designs(rows: int, seed: int) -> pd.DataFrame:
    table, random = tables.loans(rows, seed), np.random.default_rng([seed, 12])
    branch = table.branch.cat.codes.to_numpy()
    table["region"], table["household"] = branch % 40, np.arange(rows) // 5
    table["weight"] = random.gamma(3, 10, rows).round(2) + 1
    latent = 0.04 * (table.dti - 18) + table.utilisation + random.logistic(size=rows)
    table["arrears"] = np.searchsorted([-0.5, 0.7, 2], latent)
    table["restructured"] = (latent + random.normal(0, 0.5, branch.max() + 1)[branch] > 2).astype(int)
    for name in "dti", "score":
        table[f"known_{name}"] = table[name].where(random.random(rows) > np.where(table.defaulted, 0.25, 0.1))
    return table


def compare(name: str, seed: int, folder: Path) -> None:
    workload = WORKLOADS[name]
    data = tables.write(loans_with_designs(workload.rows, seed), folder / "data.csv")
    peer = timed("Rscript", Path(__file__).with_name("designs.R"), name, workload.formula, data, folder / "r.csv")
    spec = {"data": str(data), "formula": workload.formula, "interval": "wald", "steps": ["coefficients"]}
    ours = timed_spec(spec | workload.keys | {"output": {"formats": ["html"]}}, folder, repeats=3)
    entries = json.loads((folder / "out" / "results.json").read_bytes())["results"]
    terms = pd.DataFrame(next(entry["values"]["terms"] for entry in entries if entry["step"] == "coefficients"))
    theirs = pd.read_csv(folder / "r.csv")
    np.testing.assert_allclose((terms.estimate - theirs.estimate) / theirs.std_error, 0, atol=workload.tolerance)
    np.testing.assert_allclose(terms.std_error, theirs.std_error, rtol=workload.tolerance)
    row(f"{name}: {workload.rows:,} rows", workload.package, peer, ours, f"{peer.seconds / ours.seconds:.1f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    heading("Design", "R package", "R", "reportgen", "Ratio")
    for design in chosen(list(WORKLOADS), arguments.designs):
        with tempfile.TemporaryDirectory() as scratch:
            compare(design, arguments.seed, Path(scratch))
