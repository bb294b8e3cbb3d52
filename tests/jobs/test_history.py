import json
from pathlib import Path

import pytest

import reportgen
from reportgen.monitor.periods import place_in_time

QUICK = {"formula": "y ~ x", "steps": ["coefficients"]}


@pytest.fixture
def run(tmp_path, monkeypatch, draw):
    monkeypatch.chdir(tmp_path)

    def one(period, seed, **keys):
        named = {"params": {"month": period}} if period else {}
        report = reportgen.run({**QUICK, "history": "runs", **named, **keys}, draw(200, seed))
        report.write("out", [])
        return report.results.history

    return one


def periods(history):
    return [point.period for point in history.trends[0].points]


@pytest.mark.parametrize(
    "names",
    [
        ["2023-12", "2024-2", "2024-10"],
        ["Dec 2023", "February 2024", "Apr 2024"],
        ["2024-Jan", "2024-Feb", "2024-Apr"],
        ["12/2023", "02/2024", "10/2024"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["2023-W52", "2024-W01", "2024-W10"],
        ["20231231", "20240101", "20240201"],
        ["2024-01-31", "2024-02-01", "2024-02-01T10:00"],
        ["31 Jan 2024", "1 Feb 2024", "10 Feb 2024"],
        ["week 9", "week 10", "week 11"],
    ],
)
def test_periods_sort_in_time(names):
    first, second, third = map(place_in_time, names)
    assert first < second < third


def test_a_late_period_takes_its_place(run):
    run("2024-03", 3), run("2024-01", 1)
    assert periods(run("2024-02", 2)) == ["2024-01", "2024-02"]
    latest = run("2024-04", 4)
    assert (periods(latest), latest.changes.since) == (["2024-01", "2024-02", "2024-03", "2024-04"], "2024-03")


@pytest.mark.parametrize("names", [["spring", "summer", "autumn"], ["30/01/2024", "02/02/2024", "01/03/2024"]])
def test_other_periods_keep_the_order_of_their_first_runs(run, names):
    run(names[0], 0), run(names[1], 1), run(names[0], 0), run(names[0], 5)
    assert periods(run(names[2], 2)) == names


def test_a_rerun_counts_once_and_loses_nothing(run, contents):
    run("2024-01", 1), run("2024-02", 2)
    before = contents("runs")
    assert periods(run("2024-02", 2)) == ["2024-01", "2024-02"]
    assert contents("runs") == before
    corrected = run("2024-02", 3)
    assert periods(corrected) == ["2024-01", "2024-02"]
    assert (corrected.changes.since, corrected.rerun.since) == ("2024-01", "the earlier run of this period")
    assert len(contents("runs")) == 3
    assert set(before.values()) < set(contents("runs").values())


def test_a_rerun_with_a_new_subtitle_is_still_compared_with_the_period_before(run):
    run("2024-01", 1)
    first, again = run("2024-02", 2), run("2024-02", 2, subtitle="Mended")
    assert (again.changes.since, again.changes.moves) == ("2024-01", first.changes.moves)


def test_a_period_counts_once_however_it_is_spelt(run):
    run("2024-01", 1), run("2024-02", 2)
    assert periods(run("2024-2", 2)) == ["2024-01", "2024-02"]


def test_without_a_period_a_run_is_known_by_its_rows(run, stopped_clock):
    rates = [run(None, seed).trends[0].points[-1].value for seed in (1, 2, 3, 3)]
    assert [point.value for point in run(None, 3).trends[0].points] == rates[:3]
    for batch in "ab":
        history = run(None, 3, params={"batch": batch}, data={"where": ["region = ${batch}"]})
    assert len(periods(history)) == 5


@pytest.mark.parametrize("path", ["runs", "runs/run-2024-01.json"])
def test_a_damaged_history_stops_the_job_before_it_writes(run, path):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text('{"format": 1, "res')
    with pytest.raises(reportgen.InputError, match=r"run-2024-01\.json|must be a folder"):
        run("2024-02", 2)
    assert not Path("out").exists()


def test_diff_names_the_causes_the_moves_and_the_flips(draw, spec, command, stored):
    checks = [{"metric": "data.cases", "max": 600}, {"metric": "data.cases", "min": 1}]
    command("run", spec(draw(), **QUICK, checks=checks), "--out", "old")
    assert "No estimate moved" in command("diff", "old", "old").output
    command("run", spec(draw(700).eval("x = -x"), **QUICK, checks=checks, confidence=0.9), "--out", "new")
    said = command("diff", "old", "new/results.json").output.replace("−", "-")
    was, now = (stored(name)["results"][1]["values"]["terms"][1] for name in ("old", "new"))
    assert f"{(now['estimate'] - was['estimate']) / was['std_error']:.2f}" in said
    for words in "data changed", "in confidence", "clearly positive, and is now clearly negative", "“pass” to “fail”":
        assert words in said


def test_diff_reports_a_move_that_has_no_standard_error(draw, spec, command):
    for name, seed in ("old", 1), ("new", 2):
        path = spec(draw(12, seed), outcome="y", predicted="risk", steps=["discrimination"])
        command("run", path, "--out", name)
    assert "AUC" in command("diff", "old", "new").output


def test_verify(draw, spec, command, contents):
    data = {"path": "job.csv", "where": ["region = ${region}"]}
    keys = {"data": data, "params": {"region": "a"}, "checks": [{"metric": "data.cases", "min": 1}], "history": "runs"}
    path = spec(draw(), formula="y ~ x + kind", **keys)
    command("run", path, "--param", "region=b", "--out", "out")
    before = contents(".")
    assert command("verify", path, "out/results.json").exit_code == 0
    assert contents(".") == before
    for place in lambda tree: tree["results"][1]["values"]["terms"][1], lambda tree: tree["checks"][0]:
        tree = json.loads(before["out/results.json"])
        place(tree)["estimate"] *= 1.0001
        Path("edited.json").write_text(json.dumps(tree))
        done = command("verify", path, "edited.json")
        assert (done.exit_code, "1 difference" in done.output) == (1, True)
    draw(seed=1).to_csv("job.csv", index=False)
    done = command("verify", path, "out")
    assert (done.exit_code, "The data changed" in done.output) == (1, True)
    assert command("verify", path, "job.csv").exit_code == 2


def test_the_loan_example_is_quiet_until_june(command, stored):
    command("init", "loan_monitor")
    assert command("run", "loan_fit.yaml", "--jobs", 1, "--format", "").exit_code == 0
    arguments = "run", "loan_monitor.yaml", "--jobs", 1, "--format", "", "--strict", "--param"
    assert [command(*arguments, f"month=2024-0{month}").exit_code for month in range(1, 7)] == [0, 0, 0, 0, 0, 1]
    results = stored("reports/loan_monitor")
    assert [check["segment"] for check in results["checks"] if check["status"] == "fail"] == [{}, {"channel": "broker"}]
    trends = [each for each in results["history"]["trends"] if each["segment"] == {"channel": "broker"}]
    [ratios] = [each["points"] for each in trends if each["name"] == "Observed / expected"]
    assert [round(point["value"], 3) for point in ratios] == [1.026, 0.970, 1.111, 0.965, 0.962, 1.943]  # statsmodels
    changes = results["history"]["changes"]
    assert changes["causes"] == ["The parameter month went from 2024-05 to 2024-06."]
    assert "The check on" in changes["flips"][0]
    assert len(results["history"]["trends"][0]["points"]) == 6


def test_a_copy_in_another_folder_cannot_replace_a_period(draw, command):
    text = "{data: rows.csv, formula: y ~ x, steps: [coefficients], history: ../runs, period: 2024-01}"
    for seed, folder in enumerate(map(Path, ["north", "south"])):
        folder.mkdir()
        (folder / "job.yaml").write_text(text)
        draw(seed=seed).to_csv(folder / "rows.csv", index=False)
    assert [command("run", f"{name}/job.yaml", "--format", "").exit_code for name in ("north", "south")] == [0, 2]
    draw(seed=2).to_csv("north/rows.csv", index=False)
    assert command("run", "north/job.yaml", "--format", "").exit_code == 0
