"""The index of many reports, --json, notices, and reports for readers outside."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest

from reportgen.cli import notices

QUICK = {"formula": "y ~ x", "steps": ["coefficients"]}
FAILING = [{"metric": "data.cases", "min": 1000}]
PASSING = [{"metric": "data.cases", "min": 10}]


def links_in(page):
    return [unquote(unescape(link)) for link in re.findall(r'<a href="([^"]+)"', Path(page).read_text())]


def test_an_index_of_too_many_runs_is_refused(tmp_path, command, monkeypatch):
    monkeypatch.setattr("reportgen.limits.INDEXED_RUNS", 2)
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "results.json").touch()
    done = command("index", tmp_path)
    assert (done.exit_code, "more than 2 runs" in done.stderr) == (2, True)


def test_the_index_links_every_report_and_period_worst_first(draw, spec, command, contents):
    months = pd.concat([draw(100, seed).assign(month=f"2024-0{seed}") for seed in (1, 2, 3)])
    data = {"path": "m.csv", "where": "month = ${month}"}
    monthly = spec(months, "m", **QUICK, data=data, params={"month": None}, history="site/runs", checks=PASSING)
    for month in "2024-01", "2024-03", "2024-02":
        command("run", monthly, "--param", f"month={month}", "--out", "site/a monthly #1")
    command("run", spec(draw(), **QUICK, checks=FAILING, title="<b>Z</b>"), "--out", "site/z", "--format", "md")
    Path("site/results.json").write_text('"another program\'s"')
    done = command("index", "site")
    assert (done.exit_code, "2 reports and 2 past periods" in done.stdout) == (0, True)
    links, page = links_in("site/index.html"), Path("site/index.html").read_text()
    assert links[1:3] == ["a monthly #1/report.html", "a monthly #1/periods/2024-02/report.html"]
    assert "&lt;b&gt;Z" in Path("site", links[0]).read_text() and "2024-01" in Path("site", links[3]).read_text()
    assert len(links) == 4 and page.index("Failed") < page.index("Passed") and "<b>Z" not in page
    assert os.getcwd() not in page
    first = contents("site")
    command("index", "site")
    assert contents("site") == first


def test_the_index_takes_a_history_from_elsewhere_and_names_what_it_cannot_read(draw, spec, command):
    for year in 2023, 2024:
        command("run", spec(draw(seed=year), **QUICK, history="runs", period=year))
    command("run", spec(draw(), "other", **QUICK))
    Path("reports/other/results.json").write_text("{")
    done = command("index", "reports", "--history", "runs")
    assert (done.exit_code, "other/results.json" in done.stderr, len(links_in("reports/index.html"))) == (3, True, 2)


def test_the_index_overwrites_no_page_of_the_users(draw, spec, command):
    os.mkdir("reports")
    assert "no report" in command("index", "reports").stderr
    command("run", spec(draw(), **QUICK))
    Path("reports/index.html").write_text("Mine")
    assert (command("index", "reports").exit_code, Path("reports/index.html").read_text()) == (2, "Mine")


def test_json_gives_the_status_the_failed_checks_and_the_paths(draw, spec, command):
    specs = [spec(draw(), "a", **QUICK, checks=FAILING + PASSING), spec(draw(), "b", **QUICK)]
    done = command("run", *specs, "--json", "--jobs", 1)
    summary = json.loads(done.stdout)
    failed, passed = summary["runs"]
    assert (done.exit_code, summary["status"], failed["status"], passed["status"]) == (1, "fail", "fail", "pass")
    [check] = failed["failed_checks"]
    assert (check["metric"], check["estimate"], check["min"], check["conf_low"]) == ("data.cases", 600, 1000, None)
    assert Path(failed["report"]).is_file() and Path(passed["results"]).is_file()


@pytest.mark.parametrize("arguments", [["absent.yaml"], ["absent.yaml", "--format", "absent"]])
def test_json_is_printed_for_bad_input_too(command, arguments):
    done = command("run", *arguments, "--json")
    assert (done.exit_code, json.loads(done.stdout)["status"], "absent" in done.stdout) == (2, "refused", True)


def test_a_notice_is_sent_only_when_something_needs_a_look(draw, spec, command, service):
    assert command("run", spec(draw(), **QUICK, checks=PASSING), "--notify-env", "ALERTS").exit_code == 0
    assert service.received == []
    assert command("run", spec(draw(), **QUICK, checks=FAILING, title="Loans"), "--notify-env", "ALERTS").exit_code == 1
    assert command("run", spec(**QUICK, data="absent.csv"), "--notify-env", "ALERTS").exit_code == 2
    failed, refused = service.received
    assert (failed["title"], failed["type"]) == ("Loans: a check failed", "failure")
    assert "600" in failed["message"] and "reports/job/report.html" in failed["message"]
    assert "absent.csv" in refused["message"]


@pytest.mark.parametrize("answer", [500, None])
def test_a_failed_send_is_reported_in_time_and_loses_no_report(draw, spec, service, contents, answer):
    service.answer = answer
    script = f"import {notices.__name__} as n; n._SECONDS = 3; from reportgen.cli import main; main()"
    line = ["run", spec(draw(), **QUICK, checks=FAILING), "--notify-env", "ALERTS", "--json"]
    done = subprocess.run([sys.executable, "-c", script, *line], capture_output=True, text=True, timeout=120)
    assert (done.returncode, "was not delivered" in done.stderr, len(service.received)) == (3, True, 1)
    assert json.loads(done.stdout)["runs"][0]["status"] == "fail"
    written = contents("reports")
    assert "job/report.html" in written
    assert b"Zq9x" not in b"".join([done.stdout.encode(), done.stderr.encode(), *written.values()])


@pytest.mark.parametrize(("name", "words"), [("UNSET", "is not set"), ("ODD", "knows"), ("json://Zq9x", "the name of")])
def test_a_wrong_destination_is_refused_before_the_work_and_never_shown(draw, spec, command, monkeypatch, name, words):
    pytest.importorskip("apprise")
    monkeypatch.setenv("ODD", "nothing://Zq9x")
    done = command("run", spec(draw(), **QUICK), "--notify-env", name)
    assert (done.exit_code, words in done.output, "Zq9x" in done.output) == (2, True, False)


def test_hide_spec_leaves_conditions_queries_and_parameters_out_of_every_file(draw, spec, command, contents):
    connection = sqlite3.connect("t.db")
    draw(regions=["Zq9a", "Zq9b"]).assign(Zq9c=1, month=["2024-01", "2024-02"] * 300).to_sql("Zq9table", connection)
    connection.close()
    keys = {
        "params": {"Zq9region": "Zq9a", "month": "2024-01"},
        "data": {
            "url": "sqlite:///t.db",
            "query": "SELECT * FROM Zq9table",
            "derive": {"kept": "Zq9c > 0", "high": "z > 5.4321"},
            "where": ["region = ${Zq9region}", "kept", "month = ${month}"],
        },
        "formula": "y ~ x + high",
        "holdout": {"where": "z * Zq9c > 8"},
        "steps": ["default", "methods"],
        "history": "reports/runs",
        "output": {"hide_spec": True},
    }
    for month in "2024-01", "2024-02":
        assert command("run", spec(**keys), "--param", f"month={month}").exit_code == 0
    command("index", "reports")
    written = contents("reports")
    assert [name for name, content in written.items() if b"Zq9" in content] == []
    assert [name for name, content in written.items() if b"z > 5.4321" in content] == ["job/models/main.json"]
    assert b"condition 1" in written["job/report.md"]
    assert "another job" in command("run", spec(**keys), "--param", "Zq9region=Zq9b").stderr
    assert command("verify", "job.yaml", "reports/runs/run-2024-01.json", "--param", "month=2024-01").exit_code == 0


def test_an_error_does_not_quote_a_credential(draw, spec, command):
    path = spec(draw(), **QUICK, params={"token": "Zq9x"}, data={"path": "job.csv", "where": "x = ${token}"})
    done = command("run", path, "--json")
    assert (done.exit_code, "Could not convert" in done.output, "Zq9x" in done.output) == (2, True, False)
