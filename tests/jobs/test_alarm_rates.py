import runpy
from pathlib import Path


def test_checks_are_quiet_without_drift_and_loud_with_it():
    simulate = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "alarms.py"))["simulate"]
    alarms = simulate(runs=5)
    assert (alarms.no_drift, alarms.printed, alarms.plain_thresholds, alarms.doubled) == (0, 0, 5, 5)
