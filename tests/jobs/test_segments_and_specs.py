import os
import re
import signal
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest

import reportgen
from reportgen.pipeline.workers import processes
from reportgen.steps.effects.coefficients import Coefficients

QUICK = {"formula": "y ~ x", "steps": ["coefficients"]}


def coefficients(results):
    return {"/".join(e["segment"].values()): e for e in results["results"] if e["step"] == "coefficients"}


def test_a_segment_equals_a_run_on_its_rows_alone(draw):
    frame, keys = draw(), {"formula": "y ~ x + log(z) + kind"}
    whole = reportgen.run({**keys, "segments": ["region"]}, data=frame).results
    alone = reportgen.run(keys, data=frame.query("region == 'b'")).results
    own = [entry.values for entry in whole.results if entry.segment == {"region": "b"}]
    assert own == [entry.values for entry in alone.results]


def test_thin_segments_are_skipped_and_missing_values_form_one(draw, spec, command, stored):
    frame = draw()
    frame.loc[:99, "region"] = None
    thin = pd.DataFrame(
        {"region": ["none"] * 5 + ["two"] * 2 + ["blank"], "y": [0] * 6 + [1, 1], "x": [1, 2, 3, 4, 5, 1, 2, None]}
    )
    assert command("run", spec(pd.concat([frame, thin]), segments="region", **QUICK), "--jobs", 1).exit_code == 0
    found = coefficients(stored())
    assert found["(missing)"]["values"]["cases"] == 100
    reasons = {name: entry["reason"] for name, entry in found.items() if entry["status"] == "skipped"}
    assert list(reasons) == ["blank", "none", "two"]
    assert "None of the 5 observations" in reasons["none"]


def test_a_label_is_never_taken_for_the_missing_segment(draw):
    frame = draw().assign(region=lambda rows: rows.region.map({"a": "(missing)"}))
    with pytest.raises(reportgen.InputError, match="missing"):
        reportgen.run({"segments": "region", **QUICK}, data=frame)


def test_a_segment_without_the_reference_level_says_so(draw):
    frame = draw().query("region == 'a' or kind != 'p'")
    check = {"metric": "coefficients.terms.kind[r].estimate", "min": -9}
    keys = {"formula": "y ~ kind", "segments": "region", "steps": ["coefficients"], "checks": [check]}
    report = reportgen.run(keys, data=frame)
    assert [check.status for check in report.results.checks] == ["pass", "pass", "inconclusive"]
    assert "compare with q here" in report.html


def break_segment(monkeypatch, how):
    def run(step, fit, run=Coefficients.run):
        return how() if fit.sample.cases == 77 else run(step, fit)

    monkeypatch.delenv("REPORTGEN_DEBUG")
    monkeypatch.setattr(Coefficients, "run", run)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_broken_segment_does_not_stop_the_others(draw, spec, command, stored, monkeypatch, jobs):
    break_segment(monkeypatch, lambda: 1 / 0)
    frame = pd.concat([draw(), draw(77, regions=["aa"])])
    done = command("run", spec(frame, segments="region", **QUICK), "--jobs", jobs)
    assert (done.exit_code, "region = aa" in done.stderr) == (3, True)
    assert [entry["status"] for entry in coefficients(stored()).values()] == ["ok", "ok", "error", "ok"]
    assert "broke" in Path("reports/job/report.html").read_text()


def test_a_killed_worker_costs_nothing(draw, spec, command, contents, monkeypatch, stopped_clock):
    path = spec(pd.concat([draw(), draw(77, regions=["aa"])]), segments="region", **QUICK)
    command("run", path, "--jobs", 1, "--out", "calm")
    break_segment(monkeypatch, lambda: os.kill(os.getpid(), signal.SIGKILL))
    assert command("run", path, "--jobs", 2, "--out", "killed").exit_code == 0
    assert contents("killed") == contents("calm")


def test_a_task_that_always_kills_its_worker_fails_alone():
    with processes(2) as workers:
        fatal, other = workers.submit(os._exit, 1), workers.submit(abs, -2)
        with pytest.raises(RuntimeError):
            fatal()
        assert (other(), list(workers.map(abs, [-3]))) == (2, [3])


def test_many_segments_get_linked_pages_under_safe_names(draw, spec, command, contents):
    names = ["north", "North", "../up", "a/b", "a b", "con", "é", "è", "<b>", "x" * 300]
    apart = {"region": {"levels": {name: name for name in names}}}
    command("run", spec(draw(900, regions=names), segments="region", variables=apart, **QUICK), "--jobs", 1)
    files = contents("reports/job")
    pages = {name for name in files if name.startswith("segments/") and name.endswith(".html")}
    assert len({name.lower() for name in pages}) == len(names)
    assert all(re.fullmatch(r"segments/[\w-]{1,70}\.html", name, re.ASCII) for name in pages)
    assert set(map(unquote, re.findall(r'href="(segments/[^"]+)"', files["report.html"].decode()))) == pages


def test_every_byte_is_the_same_whatever_the_jobs_and_after_render(draw, spec, command, contents, stopped_clock):
    steps = ["coefficients", "calibration", {"validation": {"resamples": 30}}]
    path = spec(draw(regions="abcde"), formula="y ~ x", segments="region", steps=steps, history="runs")
    for jobs in 1, 2:
        assert command("run", path, "--jobs", jobs, "--out", jobs).exit_code == 0
    first = contents("1")
    assert contents("2") == first
    os.remove("job.csv")
    command("render", "2/results.json")
    command("render", "2/results.json", "--out", "elsewhere")
    assert contents("2") == first
    assert contents("elsewhere") == {name: content for name, content in first.items() if "models/" not in name}


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_wrong_spec_does_not_stop_the_others(draw, spec, command, stored, jobs):
    specs = [spec(draw(), "a", **QUICK), spec(draw(), "b", formula="y ~ absent"), spec(draw(50), "c", **QUICK)]
    done = command("run", *specs, "--out", "all", "--jobs", jobs)
    assert (done.exit_code, "absent" in done.stderr) == (2, True)
    assert {name: coefficients(stored(f"all/{name}"))[""]["values"]["cases"] for name in os.listdir("all")} == {
        "a": 600,
        "c": 50,
    }


def test_a_spec_waits_for_the_model_that_another_saves(draw, spec, command):
    scoring = spec(draw(), "score", fitted="reports/fit/models/main.json", steps=["calibration"])
    assert command("run", scoring, spec(draw(), "fit", **QUICK), "--jobs", 2).exit_code == 0


def test_specs_cannot_share_a_history(draw, spec, command):
    done = command("run", *(spec(draw(), name, history="runs", **QUICK) for name in "ab"))
    assert (done.exit_code, "same `history`" in done.stderr) == (2, True)
