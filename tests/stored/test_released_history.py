"""The loan example's model and its January, as a released version wrote them. Monitoring carries on from them."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.monitor.differences import mismatches
from reportgen.results import Results

SPEC = {
    "params": {"month": "2024-01"},
    "data": {"path": "data/loans.parquet", "where": ["month = ${month}"]},
    "fitted": "models/main.json",
    "segments": ["channel"],
    "history": "history",
}


@pytest.fixture
def loans(tmp_path, monkeypatch, configs):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, ["models/main.json", "history/run-2024-01.json"]):
        path.parent.mkdir()
        path.write_bytes(gzip.decompress((Path(__file__).parent / "format_1/loans" / f"{path.name}.gz").read_bytes()))
    return pd.read_parquet(configs / "data" / "loans.parquet")


def test_the_next_month_is_quiet_and_pools_with_the_last(loans):
    checks = [
        {"metric": "calibration.observed_expected", "min": 0.8, "max": 1.25, "window": 3},
        {"metric": "discrimination.auc", "max_drop": 0.05},
        {"metric": "stability.variables.*.psi", "max": 0.1},
    ]
    loans.loc[loans.index % 10 == 0, "credit_score"] = None  # the baseline cannot say whether that is usual
    results = reportgen.run({**SPEC, "checks": checks}, loans, {"month": "2024-02"}).results
    assert {check.status for check in results.checks} == {"pass"}
    assert results.checks[0].periods == ["2024-01", "2024-02"]
    assert "The saved model changed." not in results.history.changes.causes
    assert [finding.code for finding in results.entry({}, "main", "data_quality").findings] == ["no_quality_baseline"]
    assert {len(trend.points) for trend in results.history.trends} == {2}


def test_its_period_can_be_run_again_and_its_segments_are_missed(loans):
    report = reportgen.run(SPEC, loans.query("channel != 'broker'"))
    report.write("out", [])
    assert [(check.metric, check.segment) for check in report.results.checks] == [
        ("segment present", {"channel": "broker"})
    ]
    assert len(list(Path("history/replaced").iterdir())) == 1


def test_its_results_can_be_verified(loans):
    stored = Results.read(Path("history/run-2024-01.json"))
    checks = [{"metric": check.metric, "min": check.min, "max": check.max} for check in stored.checks[:3]]
    spec = {**SPEC, "checks": [{key: value for key, value in check.items() if value} for check in checks]}
    stored.provenance.software["reportgen"] += " as released"
    assert mismatches(stored, reportgen.run(spec, loans).results) == []
    loans.loc[loans.index[loans.month == "2024-01"][:5], "defaulted"] = 1
    assert mismatches(stored, reportgen.run(spec, loans).results)
