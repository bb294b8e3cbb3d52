import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import reportgen
from reportgen.data.reader import Reader

MONTHS = ["2023-11", "2023-12", "2024-01"]
QUICK = {"formula": "y ~ x", "steps": ["coefficients"]}
SOURCE = {"path": "job.csv", "where": ["month = ${month}", "region = ${region}"]}


@pytest.fixture
def rows(draw):
    return pd.concat([draw(200, seed).assign(month=month) for seed, month in enumerate(MONTHS)]).replace("a", "North")


@pytest.fixture
def monthly(spec, rows):
    keys = {"data": SOURCE, "for_each": {"region": ["North", "b"], "month": "2023-11..2024-01"}, "history": "runs"}
    return lambda **changes: spec(rows, **QUICK | keys | changes)


@pytest.fixture
def readings(monkeypatch):
    seen, copy = [], Reader.copy
    monkeypatch.setattr(Reader, "copy", lambda *arguments, **keys: seen.append(1) or copy(*arguments, **keys))
    return seen


def folders(top):
    return sorted(path.parent.relative_to(top).as_posix() for path in Path(top).rglob("results.json"))


def test_each_combination_has_its_folder_and_history_and_the_source_is_read_once(
    monthly, rows, command, stored, readings
):
    done = command("run", monthly(), "--out", "out", "--jobs", 1)
    assert (done.exit_code, len(readings), "Run 6 of 6" in done.stderr) == (0, 1, True)
    assert len(folders("out")) == 6
    for (region, month), part in rows.groupby(["region", "month"]):
        results = stored(f"out/{region}" if month == MONTHS[-1] else f"out/{region}/periods/{month}")
        assert results["results"][0]["values"]["events"] == part.y.sum()
        assert results["provenance"]["spec"]["params"] == {"region": region, "month": month}
        assert Path(f"runs/{region}/run-{month}.json").exists()
    assert stored("out/b")["history"]["changes"]["since"] == "2023-12"


def test_a_backfill_equals_one_run_at_a_time_whatever_the_jobs(monthly, command, contents, stopped_clock):
    path = monthly(segments="kind", for_each={"region": ["North", "b"], "month": MONTHS[::-1]})
    for month in MONTHS:
        assert command("run", path, "--param", f"month={month}", "--out", "one", "--jobs", 1).exit_code == 0
    os.rename("runs", "runs-one")
    assert command("run", path, "--out", "all", "--jobs", 2).exit_code == 0
    assert contents("runs") == contents("runs-one")
    assert {name: file for name, file in contents("all").items() if "periods/" not in name} == contents("one")


def test_rerunning_an_old_period_does_not_replace_the_newest_report(spec, rows, command, contents, stored):
    path = spec(rows, **QUICK, data=SOURCE, params={"month": MONTHS[-1], "region": "b"}, history="runs")
    command("run", path, "--out", "out")
    newest = contents("out")
    done = command("run", path, "--out", "out", "--param", "month=2023-12")
    assert "out/periods/2023-12/report.html" in done.stdout
    assert contents("out").items() > newest.items()
    command("run", path, "--out", "out", "--for-each", "month=2023-11..2024-01")
    assert (folders("out"), stored("out")["provenance"]["period"]) == (
        [".", *(f"periods/{m}" for m in MONTHS[:2])],
        MONTHS[2],
    )


def test_without_a_history_each_value_is_a_folder(spec, rows, command):
    odd = ["../up", "nul", "São Paulo"]
    path = spec(rows, **QUICK, for_each={"place": odd}, title="${place}")
    assert command("run", path, "--out", "out", "--jobs", 1).exit_code == 0
    assert len(os.listdir("out")) == 3 and "São Paulo" in os.listdir("out") and not Path("up").exists()


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_run_that_is_refused_stops_no_other(monthly, command, stored, jobs):
    done = command("run", monthly(for_each={"region": "b", "month": ["2023-11", "2023-10", "2024-01"]}), "--jobs", jobs)
    assert (done.exit_code, "In job.yaml, region = b, month = 2023-10:\nError:" in done.stderr) == (2, True)
    assert stored("reports/job/b")["history"]["changes"]["since"] == "2023-11"


def test_a_query_runs_again_only_when_its_own_parameters_change(monthly, rows, command, stored, readings):
    with closing(sqlite3.connect("t.db")) as connection:
        rows.to_sql("t", connection)
    data = {"url": "sqlite:///t.db", "query": "SELECT * FROM t WHERE region = ${region}", "where": "month = ${month}"}
    assert (command("run", monthly(data=data), "--jobs", 1).exit_code, len(readings)) == (0, 2)
    events = rows.groupby(["region", "month"]).y.sum()
    for region in "North", "b":
        assert stored(f"reports/job/{region}")["results"][0]["values"]["events"] == events[region, MONTHS[-1]]


def test_codes_stay_distinct_in_a_shared_source(spec, draw, command, stored):
    frame = draw(regions=["1", "01", "2"])
    path = spec(frame, **QUICK, data={"path": "job.csv", "where": "region = '${code}'"}, for_each={"code": ["2", "01"]})
    assert command("run", path, "--jobs", 1).exit_code == 0
    assert stored("reports/job/01")["results"][0]["values"]["cases"] == (frame.region == "01").sum()


@pytest.mark.parametrize(
    ("for_each", "words"),
    [
        ({"month": "2024-06..2024-01"}, "ends before it starts"),
        ({"month": "2024-1..2024-6"}, "as 2024-01..2024-06"),
        ({"month": {"from": "2024-01", "to": "2024-06"}}, "as 2024-01..2024-06"),
        ({"month": "a, b"}, "a list"),
        ({"month": []}, "a list"),
        ({"month": ["a", "A"]}, "twice"),
        ({"month": "2024-01..${last}"}, "${last}"),
        ({"month": "0001-01..9999-12"}, "limit"),
        ({"month": "2000-01..2024-12", "region": list("abcd")}, "1,200 runs"),
        (["month"], "maps parameters"),
    ],
)
def test_a_slip_is_named_with_its_line(monthly, command, for_each, words):
    done = command("run", monthly(for_each=for_each))
    assert (done.exit_code, "job.yaml, line" in done.stderr, words in done.stderr) == (2, True, True), done.stderr


def test_check_verify_and_python_take_such_a_spec(monthly, command):
    path = monthly()
    assert "6 runs" in command("check", path).stdout
    with pytest.raises(reportgen.InputError, match="for_each"):
        reportgen.run(path)
    reportgen.run(path, params={"region": "b", "month": MONTHS[0]}).write("out")
    assert command("verify", path, "runs/b/run-2023-11.json").exit_code == 0


def test_stopped_in_mid_batch_it_writes_no_broken_report_and_leaves_no_rows(monthly, stored, tmp_path):
    for_each = {"region": ["North", "b"], "month": MONTHS, "copy": list("pqrstuvwxyz")}
    line = [sys.executable, "-m", "reportgen", "run", monthly(for_each=for_each, segments="kind"), "--jobs", "2"]
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "REPORTGEN_DEBUG": ""}
    with subprocess.Popen([*line, "--quiet"], env=environment, stderr=subprocess.PIPE, text=True) as job:
        while job.poll() is None and not list(Path("runs").rglob("run-*.json")):
            time.sleep(0.02)
        job.terminate()
        _, said = job.communicate(timeout=60)
    assert (job.returncode, said.strip(), list(scratch.glob("reportgen-*"))) == (143, "Stopped by SIGTERM.", [])
    written = folders("reports")
    assert 0 < len(written) < 66
    assert "error" not in {entry["status"] for name in written for entry in stored(f"reports/{name}")["results"]}
