"""How often each diagnostic raises a warning: on data from a correct model, and on data with the fault that it is for.

python benchmarks/simulate.py [RUNS]
"""

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

import reportgen

Draw = Callable[[Generator], pd.DataFrame]


def cases(size: int = 500, base: float = -1, bend: float = 0, overlap: float = 0.3, stray: bool = False) -> Draw:
    def draw(random: Generator) -> pd.DataFrame:
        x, noise = random.normal(size=(2, size))
        z, s = overlap * x + np.sqrt(1 - overlap**2) * noise, random.binomial(1, 0.4, size)
        y = random.binomial(1, expit(base + x + 0.5 * z + 0.5 * s + bend * (x**2 - 1)))
        if stray:
            x[0], y[0] = 15, 0
        return pd.DataFrame({"y": y, "x": x, "z": z, "s": s, "risk": expit(base + x + 0.5 * z + 0.5 * s)})

    return draw


def overconfident(random: Generator) -> pd.DataFrame:
    frame = cases()(random)
    return frame.assign(risk=frame.risk**1.5 / (frame.risk**1.5 + (1 - frame.risk) ** 1.5))


def groups(base: float = 0, spread: float = 0, stray: float = 0, size: int = 30, at: int = 15) -> Draw:
    def draw(random: Generator) -> pd.DataFrame:
        x, trials = np.linspace(-2, 2, size), random.integers(10, 50, size)
        eta = base + 0.8 * x + random.normal(0, spread, size) + stray * (np.arange(size) == at)
        return pd.DataFrame({"x": x, "events": random.binomial(trials, expit(eta)), "trials": trials})

    return draw


class Trial(NamedTuple):
    data: str
    spec: dict[str, Any]
    correct: Draw
    faults: dict[tuple[str, str], tuple[str, Draw]]  # by step and code


CASES, GROUPS = {"formula": "y ~ x + z + s"}, {"formula": "events / trials ~ x"}
BENT, SPREAD = ("adds 0.5 x²", cases(bend=0.5)), ("group effects, SD 0.5", groups(spread=0.5))
RARE_BENT, RARE_SPREAD = ("adds 0.5 x²", cases(1000, -4, 0.5)), ("group effects, SD 1", groups(-4, 1))
FIRST_OF_SIX = "the first group's log-odds up 3", groups(stray=3, size=6, at=0)
STRAY = "one x mistyped as 15", cases(60, stray=True)
EXTREME = "log-odds 1.5 times too large", overconfident
TRIALS = [
    Trial(
        "500 cases",
        CASES,
        cases(),
        {
            ("linearity", "nonlinear"): BENT,
            ("hosmer_lemeshow", "lack_of_fit"): BENT,
            ("sparse_fit", "lack_of_fit"): BENT,
            ("residuals", "residual_pattern"): BENT,
            ("collinearity", "collinearity"): ("correlation 0.98", cases(overlap=0.98)),
            ("influence", "influential"): ("one x mistyped as 15", cases(stray=True)),
            ("robustness", "fragile"): ("60 cases, one x mistyped", cases(60, stray=True)),
        },
    ),
    Trial("60 cases", CASES, cases(60), {("influence", "influential"): STRAY, ("linearity", "nonlinear"): STRAY}),
    Trial(
        "1,000 cases, 5% events",
        CASES,
        cases(1000, -4),
        {
            ("linearity", "nonlinear"): RARE_BENT,
            ("hosmer_lemeshow", "lack_of_fit"): RARE_BENT,
            ("sparse_fit", "lack_of_fit"): RARE_BENT,
            ("residuals", "residual_pattern"): RARE_BENT,
        },
    ),
    Trial(
        "30 groups",
        GROUPS,
        groups(),
        {
            ("goodness_of_fit", "overdispersion"): SPREAD,
            ("dispersion", "overdispersion"): SPREAD,
            ("residuals", "outliers"): ("one group's log-odds up 2", groups(stray=2)),
            ("influence", "influential"): ("the first group's log-odds up 3", groups(stray=3, at=0)),
        },
    ),
    Trial(
        "6 groups",
        GROUPS,
        groups(size=6),
        {
            ("goodness_of_fit", "overdispersion"): FIRST_OF_SIX,
            ("residuals", "outliers"): FIRST_OF_SIX,
            ("influence", "influential"): FIRST_OF_SIX,
        },
    ),
    Trial(
        "30 groups, 3% events",
        GROUPS,
        groups(-4),
        {("goodness_of_fit", "overdispersion"): RARE_SPREAD, ("residuals", "outliers"): RARE_SPREAD},
    ),
    Trial(
        "500 predictions",
        {"outcome": "y", "predicted": "risk"},
        cases(),
        {
            ("calibration", "miscalibrated"): EXTREME,
            ("hosmer_lemeshow", "lack_of_fit"): EXTREME,
            ("residuals", "residual_pattern"): EXTREME,
        },
    ),
]


def rates(spec: dict[str, Any], steps: list[str], draw: Draw, runs: int) -> Counter[tuple[str, str]]:
    """How many data sets get each warning. They are the segments of one job, which is quicker than a job each."""
    frame = pd.concat(draw(np.random.default_rng(run)).assign(run=run) for run in range(runs))
    report = reportgen.run({**spec, "steps": steps, "segments": ["run"]}, data=frame)
    return Counter(
        (entry.step, code)
        for entry in report.results.results
        if entry.segment
        for code in {finding.code for finding in entry.findings if finding.severity == "warning"}
    )


def main(runs: int) -> None:
    print("| Data | Step | Warning | Correct model | Fault | Detected |\n|---|---|---|--:|---|--:|")
    for trial in TRIALS:
        false = rates(trial.spec, [step for step, _ in trial.faults], trial.correct, runs)
        found = {}
        for fault in set(trial.faults.values()):
            steps = [step for (step, _), own in trial.faults.items() if own == fault]
            found[fault] = rates(trial.spec, steps, fault[1], runs)
        for key, fault in trial.faults.items():
            cells = [trial.data, *(f"`{name}`" for name in key), f"{false[key] / runs:.1%}", fault[0]]
            print(f"| {' | '.join(cells)} | {found[fault][key] / runs:.1%} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
