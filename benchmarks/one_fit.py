"""One fit of 1,000,000 × 16 beside glum and scikit-learn (install both), and a bootstrap beside R's rms."""

import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from compare import WORKLOADS
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression
from timing import heading, row, seconds

import reportgen
from reportgen.container import available_cores
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.families.links import link_named
from reportgen.model.solver.basis import Basis
from reportgen.model.solver.blocks import using_cores
from reportgen.model.solver.estimate import Estimate

VALIDATE = """suppressMessages(library(rms)); a <- commandArgs(TRUE)
fit <- lrm(as.formula(a[2]), na.omit(read.csv(a[1])), x = TRUE, y = TRUE)
cat(system.time(validate(fit, B = 200))[["elapsed"]])"""


def fits() -> None:
    table = tables.loans(1_000_000, seed=1)
    table["income"], y = np.log(table.income), table.defaulted.to_numpy(float)
    x = pd.get_dummies(table.drop(columns=["loan_id", "branch", "defaulted"]), drop_first=True).to_numpy(float)

    def ours() -> np.ndarray:
        with using_cores(available_cores()):
            basis = Basis.of(np.vstack([np.ones_like(y), x.T]), trials := np.ones_like(y))
            estimate = Estimate(BinomialLikelihood(basis.vectors, y, trials, None, link_named("logit")))
            return (basis.to_coefficients @ estimate.optimum.coordinates)[1:]

    contenders = {
        "reportgen": ours,
        "glum": lambda: GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-8).fit(x, y).coef_,
        "scikit-learn": lambda: LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(x, y).coef_[0],
    }
    heading("One fit", "Time", "Largest relative difference")
    for name, fit in contenders.items():
        difference = np.abs(fit() / ours() - 1).max()
        row(name, f"{np.median([seconds(fit) for _ in range(5)]):.2f} s", f"{difference:.0e}")


def bootstraps() -> None:
    make, rows, formula, _ = WORKLOADS["small"]
    with tempfile.TemporaryDirectory() as scratch:
        data = tables.write(make(rows, 1), Path(scratch, "data.csv"))
        theirs = float(subprocess.check_output(["Rscript", "-e", VALIDATE, data, formula]))
        spec = {"data": data, "formula": formula, "steps": ["validation"]}
        ours = np.median([seconds(reportgen.run, spec) for _ in range(3)])
    heading("200 resamples of 4,240 rows", "Time")
    row("reportgen, one core, with reading and fitting", f"{ours:.2f} s")
    row("`rms::validate` alone", f"{theirs:.2f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    fits()
    bootstraps()
