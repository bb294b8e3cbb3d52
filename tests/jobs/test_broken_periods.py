"""A period whose data are broken must not pass."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import yaml
from scipy.stats import fisher_exact

import reportgen
from reportgen.errors import InputError

RATIO = {"metric": "calibration.observed_expected", "min": 0.8, "max": 1.25}
MODEL = "fit/models/main.json"
QUICK = ["--jobs", 1, "--format", "md", "--quiet"]


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(frame, formula="y ~ x + z", **keys):
        report = reportgen.run({"formula": formula, "steps": ["coefficients"], **keys}, frame)
        report.write("fit", [])
        return report

    return save


def with_status(frame):
    return frame.assign(status=np.where(frame.y, "bad", "good"))


@pytest.mark.parametrize(
    "keys",
    [
        {"formula": "status ~ x", "event": "bad"},
        {"formula": "lost ~ x", "data": {"derive": {"lost": "status = 'bad'"}}},
        {"formula": 'I(status == "bad") ~ x'},
    ],
)
def test_an_outcome_that_the_model_never_saw_is_refused(fit, draw, keys):
    fit(with_status(draw()), **keys)
    month = with_status(draw(seed=1))
    month.loc[month.index[::4], "status"] = "charged_off"
    with pytest.raises(InputError, match=r"'charged_off' is an outcome that the saved model never saw"):
        reportgen.run({"fitted": MODEL}, month)
    for setting, events in (
        ({"levels": {"charged_off": "bad"}}, month.status != "good"),
        ({"missing": ["charged_off"]}, month.status == "bad"),
    ):
        mended = reportgen.run({"fitted": MODEL, "variables": {"status": setting}, "steps": ["data"]}, month)
        assert mended.results.results[0].values["events"] == events.sum()


def test_a_predictor_that_goes_missing_shifts_itself_and_the_score(fit, draw):
    fit(draw(3000))
    month = draw(2000, seed=1)
    month.loc[month.index[:360], "z"] = None
    checks = [{"metric": name, "max": 0.1} for name in ("stability.psi", "stability.variables.*.psi")]
    results = reportgen.run({"fitted": MODEL, "checks": checks}, month).results
    assert [(check.metric.split(".")[-2], check.status) for check in results.checks] == [
        ("stability", "fail"),
        ("x", "pass"),
        ("z", "fail"),
    ]
    z = results.entry({}, "main", "stability").result.variables[1]
    assert (z.bins[-1], z.current[-1]) == ("(missing)", 0.18)


def test_values_that_were_always_missing_are_no_shift(fit, draw):
    def gappy(seed):
        frame = draw(3000, seed)
        return frame.assign(z=frame.z.where(frame.x < 54))  # so complete rows have a lower x than the rest

    fit(gappy(0), segments=["region"])
    checks = [{"metric": name, "max": 0.03} for name in ("stability.psi", "stability.variables.*.psi")]
    results = reportgen.run({"fitted": MODEL, "checks": checks, "segments": ["region"]}, gappy(1)).results
    assert {check.status for check in results.checks} == {"pass"}


def test_a_vanished_segment_fails_until_it_is_retired(fit, draw, spec, command):
    fit(draw(regions="abc"), segments=["region"])
    keys = {"fitted": MODEL, "segments": ["region"], "steps": ["calibration"]}
    done = command("run", spec(draw(seed=1), **keys), *QUICK)
    assert (done.exit_code, "region = c has no row" in done.stderr) == (1, True)
    assert "region = c has no row" in Path("reports/job/report.md").read_text().split("## Segments")[0]
    assert command("run", spec(**keys, retired=[{"region": "c"}]), *QUICK).exit_code == 0
    by_choice = {**keys, "data": {"where": ["region <> 'c'"]}}
    assert reportgen.run(by_choice, draw(seed=1, regions="abc")).status() == 0


@pytest.mark.parametrize("size", [100, 200, 400, 800])
def test_a_rare_segment_may_be_absent_by_chance(fit, draw, size):
    past = draw()
    past.loc[:7, "region"] = "rare"
    fit(past, segments=["region"])
    report = reportgen.run({"fitted": MODEL, "segments": ["region"], "steps": ["data"]}, draw(size, seed=1))
    assert report.status() == (fisher_exact([[8, 592], [0, size]], "greater").pvalue * 3 < 0.05)


def test_a_stale_export_fails_however_it_is_ordered_or_dated(fit, draw, spec, command):
    fit(draw())
    keys = {"fitted": MODEL, "params": {"month": None}, "history": "runs", "steps": ["calibration"]}
    keys["data"] = {"path": "job.csv", "where": ["month = '${month}'"]}
    months = {"2024-01": draw(seed=1), "2024-02": draw(seed=2), "2024-03": draw(seed=1)[::-1]}
    runs = [
        command("run", spec(rows.assign(month=month), **keys), "--param", f"month={month}", *QUICK)
        for month, rows in months.items()
    ]
    assert [run.exit_code for run in runs] == [0, 0, 1]
    assert "identical to those of 2024-01" in runs[2].stderr
    assert "identical to those of 2024-01" in Path("reports/job/report.md").read_text().split("## Checks")[0]


def test_a_segment_that_has_nearly_gone_fails_and_one_that_has_halved_does_not(fit, draw):
    fit(draw(regions="abc"), segments=["region"])
    month, keys = draw(900, seed=1, regions="abc"), {"fitted": MODEL, "segments": ["region"], "steps": ["data"]}
    for kept, failed in (3, ["region = c has hardly any rows"]), (15, ["region = c has hardly any rows"]), (150, []):
        rows = month[(month.region != "c") | (month.groupby("region").cumcount() < kept)]
        assert [check.reason[12:42] for check in reportgen.run(keys, rows).results.checks] == failed


@pytest.mark.parametrize(
    ("february", "failed"),
    [
        (lambda old, new: pd.concat([old, old]), [{}]),
        (lambda old, new: old.assign(y=None), [{}]),
        (lambda old, new: old.drop(columns="y"), [{}]),
        (lambda old, new: pd.concat([old[old.region == "b"], new[new.region == "a"]]), [{"region": "b"}]),
        (lambda old, new: old.assign(y=new.y), []),  # the same accounts, followed for another month
        (lambda old, new: new.assign(y=None), []),
    ],
)
def test_a_stale_export_fails_when_doubled_blanked_or_in_one_segment(fit, draw, february, failed):
    fit(draw(), segments=["region"])
    keys = {"fitted": MODEL, "segments": ["region"], "history": "runs", "steps": ["data"]}
    january = draw(seed=1)
    reportgen.run(keys | {"period": "2024-01"}, january).write("out", [])
    report = reportgen.run(keys | {"period": "2024-02"}, february(january, draw(seed=2)))
    assert [check.segment for check in report.results.checks] == failed
    assert ("those of 2024-01" in report.html) == bool(failed)


def run_months(keys, months):
    for number, rows in enumerate(months, 1):
        report = reportgen.run(keys | {"history": "runs", "period": f"2024-{number:02}"}, rows)
        report.write("out", [])
    return report


def test_quiet_months_of_a_fixed_design_are_not_stale_and_all_count_in_a_window(fit, draw):
    fit(draw(), "y ~ region")
    months = [pd.DataFrame({"region": ["a", "b"] * 20, "y": np.arange(40) < events}) for events in (0, 0, 0, 0, 8)]
    keys = {"fitted": MODEL, "steps": ["data"]}
    assert run_months(keys, months[:4]).results.checks == []
    [check] = run_months(
        keys | {"checks": [{"metric": "data.event_rate", "max": 0.5, "window": 5}]}, months
    ).results.checks
    assert check.estimate == pytest.approx(8 / 200)


def test_a_stale_export_of_few_patterns_fails(fit, draw):
    fit(draw(), "y ~ region")
    assert run_months({"fitted": MODEL, "steps": ["data"]}, [draw(seed=1)] * 2).status() == 1


def test_a_window_counts_a_stale_segment_once(fit, draw):
    fit(draw(), segments=["region"])
    stale = draw(seed=9, regions="b")
    keys = {"fitted": MODEL, "segments": ["region"], "steps": ["data"]}
    keys["checks"] = [{"metric": "data.event_rate", "max": 0.9, "window": 3, "scope": "segments"}]
    report = run_months(keys, [pd.concat([draw(seed=seed, regions="a"), stale]) for seed in (1, 2, 3)])
    assert [len(check.periods) for check in report.results.checks[:2]] == [3, 1]


def test_a_stale_export_fails_though_its_outcome_is_derived_with_the_month(fit, draw):
    fit(draw())
    keys = {"fitted": MODEL, "steps": ["data"], "data": {"derive": {"y": "CASE WHEN month <= 6 THEN y END"}}}
    assert run_months(keys, [draw(seed=1).assign(month=month) for month in (1, 2)]).status() == 1


def test_seasons_follow_in_the_order_in_which_they_were_run(fit, draw):
    fit(draw())
    for seed, period in enumerate(["Spring 2024", "Autumn 2024"], 1):
        report = reportgen.run(
            {"fitted": MODEL, "steps": ["data"], "history": "runs", "period": period}, draw(seed=seed)
        )
        report.write("out", [])
    assert report.results.history.periods == ["Spring 2024", "Autumn 2024"]


def test_strict_says_when_it_sets_a_model_aside(spec, command):
    rows = pd.DataFrame({"y": np.arange(100) < 52, "x": np.arange(100) % 7})
    path = spec(rows, formula="y ~ x", steps=["data"], checks=[{"metric": "data.event_rate", "max": 0.5}])
    assert "models/rejected" in command("run", path, "--strict", *QUICK).stderr


def test_check_refuses_a_later_run_that_has_no_events(draw, spec, command):
    rows = draw().eval("y = y * (region == 'a')")
    data = {"path": "job.csv", "where": ["region = '${name}'"]}
    done = command("check", spec(rows, data=data, formula="y ~ x", params={"name": ""}, for_each={"name": ["a", "b"]}))
    assert (done.exit_code, "With name = b" in done.stderr) == (2, True)


def test_closed_years_in_a_growing_book_are_not_stale(fit, draw):
    fit(draw())
    keys = {"fitted": MODEL, "segments": ["year"], "history": "runs", "steps": ["data"]}
    book = draw(900, seed=1).assign(year=np.repeat([2023, 2024], 450))
    reportgen.run(keys | {"period": "2024-01"}, book[:600]).write("out", [])
    assert reportgen.run(keys | {"period": "2024-02"}, book).status() == 0


@pytest.mark.parametrize("renamed", ["defaulted", "is_default", "Default Flag", "default_ind"])
def test_an_outcome_that_was_renamed_is_not_taken_as_awaited(fit, draw, renamed):
    fit(draw().rename(columns={"y": "default"}), "default ~ x")
    month, keys = draw(seed=1), {"fitted": MODEL, "steps": ["data"]}
    with pytest.raises(InputError, match=f"no column 'default', but has '{renamed}'") as refused:
        reportgen.run(keys, month.rename(columns={"y": renamed}))
    mend = yaml.safe_load(str(refused.value).split("`")[1])
    mended = reportgen.run(keys | {"data": mend}, month.rename(columns={"y": renamed}))
    assert mended.results.results[0].values["events"] == month.y.sum()
    assert reportgen.run(keys, month.rename(columns={"y": "prior_default"})).results.by_segment()[0].awaits_outcomes


def test_segments_leave_the_overall_verdict_alone(draw):
    keys = {"outcome": "y", "predicted": "risk", "steps": ["calibration"], "checks": [RATIO]}
    month = draw(1500, regions="abcdefghijklmnopqrst")
    month["risk"] *= month.y.mean() / month.risk.mean() / 1.36  # clear alone, and not with a correction for 21
    alone, among = (reportgen.run(keys | more, month).results.checks[0] for more in ({}, {"segments": "region"}))
    assert (alone.status, alone.conf_low) == ("fail", among.conf_low)


def test_a_refit_that_fails_its_checks_leaves_the_good_model(fit, draw):
    keys = {"steps": ["discrimination"], "checks": [{"metric": "discrimination.auc", "min": 0.65}]}
    noise = draw(2000).assign(y=draw(2000, seed=5).y)
    fit(noise, **keys)
    with pytest.raises(InputError, match="failed a check"):
        reportgen.predict(MODEL, noise)
    fit(draw(2000), **keys)
    good = Path(MODEL).read_bytes()
    assert not Path("fit/models/rejected").exists()
    for _ in range(2):
        report = fit(noise, **keys)
    assert Path(MODEL).read_bytes() == good != Path("fit/models/rejected/main.json").read_bytes()
    assert "models/rejected" in report.html
    with pytest.raises(InputError, match="failed a check"):
        reportgen.predict(report, noise)


def test_a_parameter_in_derive_is_given_again(fit, draw, command):
    rows = draw()
    fit(rows, "y ~ age", params={"year": 2024}, data={"derive": {"age": "${year} - 1900 - x"}})
    assert "2024" not in json.loads(Path(MODEL).read_text())["derive"]["age"]
    rows.to_csv("rows.csv", index=False)
    refused = command("predict", MODEL, "rows.csv", "--out", "scored.csv")
    assert (refused.exit_code, "--param year=" in refused.stderr) == (2, True)
    assert command("predict", MODEL, "rows.csv", "--out", "scored.csv", "--param", "year=2025").exit_code == 0
    later = reportgen.predict(MODEL, rows, params={"year": 2034}).probability
    assert later.tolist() == pytest.approx(
        reportgen.predict(MODEL, rows.eval("x = x - 10"), params={"year": 2024}).probability.tolist()
    )
    with pytest.raises(InputError, match="year"):
        reportgen.run({"fitted": MODEL}, rows)
    assert reportgen.run({"fitted": MODEL, "params": {"year": 2024}, "steps": ["stability"]}, rows).status() == 0


def test_another_job_cannot_replace_a_period(draw, spec, command, contents):
    keys = {"formula": "y ~ x", "steps": ["coefficients"], "history": "runs", "period": "2024-01"}
    keys |= {
        "params": {"region": "a", "by": "me"},
        "data": {"path": "job.csv", "where": ["region = '${region}'"]},
        "subtitle": "${by}",
    }
    command("run", spec(draw(), **keys), *QUICK)
    before = contents("runs"), contents("reports")
    others = [
        ["job.yaml", "--param", "region=b"],
        [spec(name="copy", **keys | {"formula": "y ~ z"})],
        [spec(name="narrow", **keys | {"data": {"path": "job.csv", "where": ["region = 'b'"]}})],
    ]
    for arguments in others:
        done = command("run", *arguments, *QUICK)
        assert (done.exit_code, "history already holds" in done.stderr) == (2, True)
    assert (contents("runs"), contents("reports")) == before
    assert command("run", spec(draw(seed=1), **keys | {"formula": "y ~ z"}), "--param", "by=you", *QUICK).exit_code == 0


def test_quiet_tells_of_a_shifted_predictor_and_not_of_chance(fit, draw, spec, command, stored):
    fit(draw(3000))
    keys = {"fitted": MODEL, "segments": ["region"], "checks": [RATIO | {"min": 0.98, "max": 1.02}]}
    sound = command("run", spec(draw(seed=2), **keys), *QUICK)
    assert "inconclusive" in [check["status"] for check in stored()["checks"]]
    assert (sound.exit_code, sound.output) == (0, "")
    shifted = command("run", spec(draw(seed=1).eval("z = z * 2"), **keys), *QUICK)
    assert "have shifted" in shifted.stderr


@pytest.mark.parametrize("term", ["scale(x)", "poly(x, 2)", "ns(x, 3)"])
def test_segments_share_the_scale_and_knots_of_all_the_data(draw, term):
    rows = draw(1000)
    rows["x"] += 15 * (rows.region == "a")
    keys = {"formula": f"y ~ {term}", "steps": ["coefficients"], "interval": "wald"}
    report = reportgen.run({**keys, "segments": "region"}, rows)
    [overall] = report.models.values()
    columns = overall.design.matrix({"x": rows.x.to_numpy()}, len(rows)).T
    chosen = (rows.region == "b").to_numpy()
    expected = sm.Logit(rows.y.to_numpy()[chosen], columns[chosen]).fit(disp=0).params
    terms = report.results.entry({"region": "b"}, "main", "coefficients").result.terms
    assert [each.estimate for each in terms] == pytest.approx(expected, rel=1e-5)
