"""How often the checks raise an alarm on simulated loans, with no drift and with the risk doubled in one segment.

python benchmarks/alarms.py [--runs 200] [--rate 0.1] [--seed 0] [--window 12]

With --window, each run is a year of months in which one small segment has 1.5 times its predicted risk, or none has.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtri

import reportgen
from reportgen.report.alarms import attention

SIZES = np.array([2000, *np.geomspace(100, 3000, 29)], dtype=int)  # the first segment is the one that drifts
SMALL_FIRST = np.array([300, 500, 1000, 2000, 3000])
BASELINE_MONTHS = 6
RATIO = "calibration.observed_expected"


class Alarms(NamedTuple):
    """Counts of runs."""

    no_drift: int
    printed: int  # no drift, and --quiet prints something
    plain_thresholds: int  # no drift, if any estimate out of bounds were an alarm
    no_margin: int  # no drift, with observed / expected bound to be exactly 1: the worst case
    doubled: int  # the drifting segment itself failed


def intercept_for(rate: float) -> float:
    scores = ndtri(np.linspace(0, 1, 1001)[1:-1])
    return brentq(lambda intercept: expit(intercept + scores).mean() - rate, -20, 20)


def loans(
    random: np.random.Generator, rate: float, months: int = 1, times: float = 1, sizes: np.ndarray = SIZES
) -> pd.DataFrame:
    segment = np.repeat(np.arange(len(sizes)), sizes * months)
    score = random.normal(size=len(segment))
    risk = expit(intercept_for(rate) + score)
    defaulted = random.random(len(segment)) < risk * np.where(segment == 0, times, 1)
    return pd.DataFrame({"segment": segment, "score": score, "risk": risk, "defaulted": defaulted})


def monitor(baseline: pd.DataFrame, folder: Path) -> dict:
    """Fit and save a model, and give the spec that watches it."""
    fit = reportgen.run({"formula": "defaulted ~ score", "segments": "segment", "steps": ["coefficients"]}, baseline)
    fit.write(folder, [])
    checks = [
        {"metric": "discrimination.auc", "max_drop": 0.05},
        {"metric": RATIO, "min": 0.8, "max": 1.25},
        {"metric": "stability.psi", "max": 0.1},
    ]
    steps = ["discrimination", "calibration", "stability"]
    return {"fitted": str(folder / "models" / "main.json"), "segments": "segment", "steps": steps, "checks": checks}


def simulate(runs: int, rate: float = 0.1, seed: int = 0) -> Alarms:
    random, counts = np.random.default_rng(seed), np.zeros(len(Alarms._fields), int)
    exact = {"outcome": "defaulted", "predicted": "risk", "segments": "segment", "steps": ["calibration"]}
    exact["checks"] = [{"metric": RATIO, "min": 1, "max": 1}]
    with tempfile.TemporaryDirectory() as folder:
        spec = monitor(loans(random, rate, BASELINE_MONTHS), Path(folder))
        for _ in range(runs):
            month = loans(random, rate)
            quiet = reportgen.run(spec, month)
            drifted = reportgen.run(spec, loans(random, rate, times=2)).results.checks
            counts += Alarms(
                no_drift=quiet.status() != 0,
                printed=bool(attention(quiet.results)),
                plain_thresholds=any(c.status != "pass" and not np.isnan(c.estimate) for c in quiet.results.checks),
                no_margin=reportgen.run(exact, month).status() != 0,
                doubled=any(check.status == "fail" and check.segment == {"segment": "0"} for check in drifted),
            )
    return Alarms(*counts.tolist())


class Years(NamedTuple):
    """Counts of years with an alarm in any month."""

    no_drift: int
    no_margin: int  # no drift, with observed / expected bound to be exactly 1
    found_by_month: int  # the small segment's own check failed, with no window
    found_by_window: int


def simulate_years(runs: int, window: int, rate: float = 0.1, seed: int = 0) -> Years:
    random, counts = np.random.default_rng(seed), np.zeros(len(Years._fields), int)
    bounds = {"metric": RATIO, "min": 0.8, "max": 1.25}
    checks = [bounds, bounds | {"window": window}, {"metric": RATIO, "min": 1, "max": 1, "window": window}]
    spec = {"outcome": "defaulted", "predicted": "risk", "segments": "segment", "steps": ["calibration"]}

    def year(times: float) -> list[set[str]]:
        """For each check, the segments that failed it."""
        failed: list[set[str]] = [set() for _ in checks]
        with tempfile.TemporaryDirectory() as folder:
            for month in range(1, 13):
                keys = {"checks": checks, "history": f"{folder}/history", "period": f"2024-{month:02}"}
                report = reportgen.run(spec | keys, loans(random, rate, times=times, sizes=SMALL_FIRST))
                report.write(f"{folder}/report", [])
                for index, check in enumerate(report.results.checks):
                    if check.status == "fail":
                        failed[index % len(checks)].add(check.segment.get("segment", "overall"))
        return failed

    for _ in range(runs):
        sound, drifted = year(1), year(1.5)
        counts += Years(bool(sound[1]), bool(sound[2]), "0" in drifted[0], "0" in drifted[1])
    return Years(*counts.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rate", type=float, default=0.1, help="the share of loans that default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--window", type=int, help="the months that a check pools")
    arguments = parser.parse_args()
    settings = {"runs": arguments.runs, "rate": arguments.rate, "seed": arguments.seed}
    counts = simulate_years(window=arguments.window, **settings) if arguments.window else simulate(**settings)
    for name, count in counts._asdict().items():
        print(f"{name:18}{count:5} of {arguments.runs} runs")


if __name__ == "__main__":
    main()
