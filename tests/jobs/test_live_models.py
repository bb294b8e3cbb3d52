"""A saved model in use: before outcomes are in, against its baseline, and over several periods."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, mannwhitneyu

import reportgen
from reportgen.errors import InputError

RATIO = {"metric": "calibration.observed_expected", "min": 0.8, "max": 1.25}
PSI = {"metric": "stability.psi", "max": 0.1}
MODEL = "fit/models/main.json"


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(frame, formula="y ~ x + kind", **keys):
        report = reportgen.run({"formula": formula, "steps": ["coefficients"], **keys}, frame)
        report.write("fit", [])
        return report

    return save


def watch(frame, *checks, month=None, **keys):
    if month:
        keys |= {"history": "runs", "period": month}
    report = reportgen.run({"fitted": MODEL, "checks": list(checks), **keys}, frame)
    if month:
        report.write("out", [])
    return report


def result(report, step, **segment):
    return report.results.entry(segment, "main", step).result


def auc(rows):
    score = reportgen.predict(MODEL, rows).probability
    return mannwhitneyu(score[rows.y == 1], score[rows.y == 0]).statistic / (rows.y.sum() * (1 - rows.y).sum())


@pytest.mark.parametrize("form", ["absent.csv", "empty.csv", "absent.xlsx", "empty.parquet"])
@pytest.mark.parametrize("outcome", ["y", "late"])
def test_without_outcomes_drift_is_checked_and_the_rest_waits(fit, draw, form, outcome):
    fit(draw(2000), f"{outcome} ~ x + kind", data={"derive": {"late": "y > 0.5"}}, segments=["region"])
    month = draw(seed=1).assign(y=None)
    month = month.drop(columns="y") if "absent" in form else month
    getattr(month, {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}[form.split(".")[1]])(
        form, index=False
    )
    checks = PSI, RATIO, {"metric": "data.event_rate", "max": 0.5}, {"forbid": "miscalibrated"}
    report = watch(None, *checks, data=form, segments=["region"])
    assert [check.doubt or check.status for check in report.results.checks] == [
        "pass",
        "waiting",
        "waiting",
        "waiting",
    ] * 3
    assert (report.status(strict=True), result(report, "data").cases_scored) == (0, 600)
    assert "not a measurement" in report.html


def test_drift_counts_the_rows_that_have_no_outcome_yet(fit, draw):
    fit(draw(2000))
    month = pd.concat([draw(300, seed=1), draw(900, seed=2).eval("x = x + 12").assign(y=None, region="new")])
    report = watch(month, PSI, RATIO, segments=["region"])
    assert (result(report, "data").share_with_outcome, report.results.checks[0].status) == (0.25, "fail")
    assert [check.doubt for check in report.results.by_segment()[-1].checks] == [None, "waiting"]


def test_a_few_early_outcomes_are_waited_on(fit, draw):
    fit(draw())
    month = draw(seed=1)
    month.loc[3:, "y"] = None
    assert [check.doubt or check.status for check in watch(month, PSI, RATIO).results.checks] == ["pass", "waiting"]


def test_the_performance_to_expect_equals_a_sum_over_pairs(fit, draw):
    fit(draw())
    month = draw(200, seed=1).drop(columns="y")
    risk = reportgen.predict(MODEL, month).probability.to_numpy()
    pairs = np.outer(risk, 1 - risk) * (1 - np.eye(200))
    concordance = (pairs * (1 + np.sign(np.subtract.outer(risk, risk))) / 2).sum() / pairs.sum()
    found = result(watch(month), "expected_performance")
    assert [found.event_rate, found.auc, found.brier] == pytest.approx(
        [risk.mean(), concordance, (risk * (1 - risk)).mean()]
    )


def test_a_rerun_fills_the_period_in(fit, draw):
    fit(draw(2000))
    watch(draw(seed=1), RATIO, month="2024-01")
    waiting = watch(draw(seed=2).drop(columns="y"), RATIO, month="2024-02").results.history
    filled = watch(draw(seed=2), RATIO, month="2024-02").results.history
    assert (waiting.changes.flips, filled.changes.since) == ([], "2024-01")
    assert [
        [len(trend.points) for trend in history.trends if trend.name == "AUC"] for history in (waiting, filled)
    ] == [[1], [2]]


def test_data_quality_against_the_baseline(fit, draw):
    past = draw(2000)
    past.loc[:99, "x"] = None
    fit(past, output={"min_cases": 1})
    month = draw(1000, seed=1)
    month.loc[:199, "x"], month.loc[200:229, "x"], month.loc[300:349, "kind"] = None, 999, "s"
    with pytest.raises(InputError, match="unseen_levels"):
        watch(month)
    checks = (
        {"metric": "data_quality.variables.*.missing", "max_rise": 0.05},
        {"metric": "data_quality.variables.*.new_levels", "max": 0},
    )
    report = watch(month, *checks, unseen_levels="skip", output={"min_cases": 1})
    x, kind = result(report, "data_quality").variables
    beyond = ((month.x < past.x.min()) | (month.x > past.x.max())).mean()
    assert (x.missing, x.baseline_missing, x.high, x.out_of_range) == (0.2, 0.05, 999, beyond)
    assert (kind.named_levels, kind.out_of_range) == (["s"], 0.05)
    assert [check.status for check in report.results.checks] == ["fail", "pass", "fail"]
    data = result(report, "data")
    assert (data.cases, data.removed[-1].rows) == (750, 50)
    assert "leaves 50 of 1,000" in data.findings[-1].message


def test_an_unseen_level_is_refused_in_a_row_with_no_outcome_too(fit, draw):
    fit(draw())
    month = draw(seed=1)
    month.loc[:9, ["y", "kind"]] = None, "s"
    with pytest.raises(InputError, match="'s'"):
        watch(month, steps=["calibration"])


def test_predict_takes_a_report_and_a_database_and_can_skip_unseen_levels(fit, draw, command):
    report, month = fit(draw()), draw(50, seed=1)
    expected = reportgen.predict(MODEL, month).probability
    assert reportgen.predict(report, month).probability.tolist() == expected.tolist()
    month.loc[:4, "kind"] = "s"
    with closing(sqlite3.connect("loans.db")) as database:
        month.to_sql("loans", database, index=False)
    query = "--query", "SELECT * FROM loans WHERE x > ${least}", "--param", "least=0"
    arguments = "predict", MODEL, "sqlite:///loans.db", "--out", "scored.csv"
    assert [command(*arguments, *more).exit_code for more in ([], query, query[:2])] == [2, 2, 2]
    assert not Path("scored.csv").exists()
    assert "5 have a level" in command(*arguments, *query, "--unseen-levels", "skip").stderr
    assert pd.read_csv("scored.csv").probability.tolist() == pytest.approx(
        [np.nan] * 5 + expected[5:].tolist(), nan_ok=True
    )


def test_a_check_can_demand_evidence(fit, draw):
    fit(draw(4000))
    for size, status in (100, "fail"), (4000, "pass"):
        plain, demanding = watch(draw(size, seed=3), RATIO, RATIO | {"demand_evidence": True}).results.checks
        assert (plain.status, demanding.status) == ("pass", status)


def test_bounds_follow_each_segments_own_baseline(fit, draw):
    def rows(seed):
        frame = draw(6000, seed)
        return frame[(frame.region == "a") | frame.x.between(47, 53)]  # so b ranks worse, and always did

    fit(past := rows(0), segments=["region"])
    check = {"metric": "discrimination.auc", "max_drop": 0.05}
    checks = watch(rows(1), check, segments=["region"]).results.checks
    assert [each.status for each in checks] == ["pass"] * 3
    assert [each.min for each in checks] == pytest.approx(
        [auc(part) - 0.05 for part in (past, *(each for _, each in past.groupby("region")))]
    )
    assert watch(rows(1).assign(y=lambda frame: frame.y.to_numpy()[::-1]), check).status() == 1


def test_a_window_finds_what_no_single_period_shows(fit, draw):
    fit(draw(6000))
    months = [draw(60, seed, lift=0.8) for seed in range(1, 9)]
    checks = RATIO | {"window": 6}, {"metric": "discrimination.auc", "min": 0.5, "window": 6}
    for number, month in enumerate(months, 1):
        ratio, area = watch(
            month, *checks, month=f"2024-0{number}", steps=["calibration", "discrimination"]
        ).results.checks
    rows = pd.concat(months[2:], ignore_index=True)
    risk = reportgen.predict(MODEL, rows).probability.mean()
    ends = binomtest(int(rows.y.sum()), len(rows)).proportion_ci()
    assert [ratio.estimate, ratio.conf_low, ratio.conf_high] == pytest.approx(
        [each / risk for each in (rows.y.mean(), *ends)]
    )
    assert (ratio.status, ratio.periods[0]) == ("fail", "2024-03")
    weights = [month.y.sum() * (1 - month.y).sum() for month in months[2:]]
    assert area.estimate == pytest.approx(np.average([auc(month) for month in months[2:]], weights=weights))
    fit(draw(6000, seed=9))
    assert watch(draw(60, 10), *checks, month="2024-09").results.checks[0].periods == ["2024-09"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"checks": [RATIO | {"window": 3}]}, "Add `history"),
        ({"checks": [PSI | {"window": 3}], "history": "runs"}, "can pool only"),
        ({"checks": [{"metric": "calibration.slope", "max_drop": 0.1}]}, "A baseline holds only"),
        ({"retired": [{"regoin": "a"}], "segments": ["region"]}, "Did you mean 'region'"),
        ({"outcome": "why"}, "no column 'why'"),
    ],
)
def test_what_cannot_be_watched_is_a_spec_error(fit, draw, keys, says):
    fit(draw())
    with pytest.raises(InputError, match=says):
        reportgen.run({"fitted": MODEL, **keys}, draw(seed=1))


def test_rows_that_lack_a_predictor_are_not_said_to_lack_an_outcome(fit, draw):
    fit(draw(), formula=None, models={"small": {"formula": "y ~ x"}, "large": {"formula": "y ~ x + z"}})
    month = draw(seed=1)
    month.loc[:99, "z"] = None
    saved = {name: f"fit/models/{name}.json" for name in ("small", "large")}
    results = reportgen.run({"fitted": saved, "steps": ["expected_performance"]}, month).results
    assert results.entry({}, "small", "data").result.share_with_outcome == 1


def test_a_month_in_which_every_level_is_unseen_cannot_be_skipped(fit, draw):
    fit(draw())
    with pytest.raises(InputError, match="none is left"):
        watch(draw(seed=1).assign(kind="s"), unseen_levels="skip")


def test_the_baseline_of_an_imputed_fit_has_the_missing_values(fit, draw):
    def gappy(seed):
        rows = draw(1500, seed)
        return rows.assign(x=rows.x.where(rows.index % 4 > 0))

    fit(gappy(0), impute={"imputations": 2}, segments=["region"])
    report = watch(gappy(1), PSI, PSI | {"metric": "stability.variables.*.psi"}, segments=["region"])
    assert {check.status for check in report.results.checks} == {"pass"}
    assert result(report, "data_quality").variables[0].baseline_missing == 0.25
