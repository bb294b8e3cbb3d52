import errno
import itertools
import json
import multiprocessing
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import reportgen
from reportgen.files import safe_name
from reportgen.monitor.history import record
from reportgen.pipeline import preparation
from reportgen.render.folder import publish

QUICK = {"formula": "y ~ x", "steps": ["coefficients"]}
OLD = {"report.html": b"old", "figures/both.svg": b"old", "segments/stale.html": b"old"}
NEW = {"report.html": b"new", "figures/both.svg": b"new", "models/fresh.json": b"new"}
THEIRS = {"figures/theirs.svg": b"theirs"}
CALLS = "mkdir", "fsync", "link", "symlink", "replace", "unlink", "rmdir"

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
forks = multiprocessing.get_context("fork")


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupted(work, at, how):
    """Run `work` in a process of its own, where `how` comes before each filesystem call from number `at` on."""
    count = itertools.count()

    def guard(real):
        def call(*arguments, **keys):
            if next(count) >= at and (how is kill or real.__name__ not in ("unlink", "rmdir")):
                how()
            return real(*arguments, **keys)

        return call

    def child():
        for name in CALLS:
            setattr(os, name, guard(getattr(os, name)))
        try:
            work()
        except OSError:
            os._exit(3)
        os._exit(0 if next(count) <= at else 4)

    process = forks.Process(target=child)
    process.start()
    process.join()
    return process.exitcode


@pytest.mark.parametrize(("how", "before"), [(kill, OLD), (kill, {}), (fill_disk, OLD)])
def test_stopped_at_any_call_a_folder_holds_one_whole_report(tmp_path, contents, how, before):
    seen = []
    for at in itertools.count():
        folder = tmp_path / str(at)
        publish(folder, before)
        (folder / "figures").mkdir(exist_ok=True)
        (folder / "figures/theirs.svg").write_bytes(b"theirs")
        code = interrupted(lambda folder=folder: publish(folder, NEW), at, how)
        seen.append([before | THEIRS, NEW | THEIRS].index(contents(folder)))
        publish(folder, {"report.html": b"next"})
        assert contents(folder) == {"report.html": b"next"} | THEIRS
        assert not any(path.is_symlink() for path in folder.rglob("*"))
        assert set(os.listdir(folder / ".reportgen")) <= {"lock", "files.json"}
        if code == 0:
            break
    assert seen == sorted(seen)
    assert min(seen.count(0), seen.count(1)) > 5


@pytest.mark.parametrize("how", [kill, fill_disk])
def test_stopped_at_any_call_a_history_loses_nothing(tmp_path, draw, contents, how):
    keys = {**QUICK, "history": str(tmp_path / "unused"), "period": "2024"}
    old, new = (reportgen.run(keys, draw(seed=seed)).results for seed in (0, 1))
    record(tmp_path / "old", old), record(tmp_path / "new", new)
    whole = {*contents(tmp_path / "old").values(), *contents(tmp_path / "new").values()}
    for at in itertools.count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / str(at))
        code = interrupted(lambda folder=folder: record(folder, new), at, how)
        found = contents(folder)
        assert "run-2024.json" in found
        assert set(contents(tmp_path / "old").values()) <= set(found.values()) <= whole
        if code == 0:
            break
    assert set(found.values()) == whole


def start(*arguments, **keys):
    environment = {name: value for name, value in os.environ.items() if name != "REPORTGEN_DEBUG"}
    line = [sys.executable, "-m", "reportgen", "run", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(line, env=environment | keys.pop("env", {}), **pipes, **keys)


def test_a_real_job_killed_while_writing_leaves_a_report_and_no_workers(draw, spec, command, contents, stopped_clock):
    keys = {**QUICK, "segments": "region"}
    command("run", spec(draw(regions="abcde"), **keys), "--out", "out", "--jobs", 1)
    old, path = contents("out"), spec(draw(regions="bcdefg"), **keys)
    command("run", path, "--out", "new", "--jobs", 1)
    with start(path, "--out", "out", "--jobs", 2) as job:
        workers = []
        while job.poll() is None and not os.path.exists("out/.reportgen/new"):
            workers = workers if len(workers) > 1 else psutil.Process(job.pid).children()
            time.sleep(0.001)
        job.kill()
        job.communicate(timeout=60)  # the workers hold its pipes, so this ends only when they have
    assert workers
    assert contents("out") in (old, contents("new"))
    command("run", path, "--out", "out", "--jobs", 1)
    assert contents("out") == contents("new")


def test_a_real_job_that_cannot_write_exits_3_and_leaves_the_last_report(draw, spec, command, contents):
    command("run", spec(draw(), **QUICK), "--out", "out")
    old = contents("out")
    limit = len(old["report.html"]) // 2
    path = spec(draw(seed=1), **QUICK)
    job = start(path, "--out", "out", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    _, said = job.communicate()
    assert (job.returncode, b"Traceback" in said, contents("out")) == (3, False, old)


def test_without_a_terminal_or_a_home_and_in_an_ascii_locale(draw, spec):
    checks = [{"metric": "coefficients.terms.Intercept.estimate", "min": 0}]
    path = spec(draw(), **QUICK, title="Défauts – 月", checks=checks)
    bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "HOME": os.path.abspath(path)}
    job = start(path, env=bare)
    said = b"".join(job.communicate())
    assert (job.returncode, b"Report:" in said, b"\x1b" in said) == (1, True, False)
    assert "Défauts – 月".encode() in Path("reports/job/report.html").read_bytes()


def test_runs_at_once_take_turns(tmp_path, draw, contents):
    keys = {**QUICK, "history": str(tmp_path / "runs")}
    reports = [reportgen.run(keys | {"period": str(2020 + n % 2)}, draw(seed=n)) for n in range(3)]

    def write(report):
        for _ in range(5):
            report.write(tmp_path / "out")

    writers = [forks.Process(target=write, args=[report]) for report in reports]
    for step in "start", "join":
        for writer in writers:
            getattr(writer, step)()
    assert [writer.exitcode for writer in writers] == [0, 0, 0]
    kept = {json.loads(content)["provenance"]["data"]["hash"] for content in contents(tmp_path / "runs").values()}
    assert len(kept) == 3
    alone = [contents(report.write(tmp_path / str(n)).parent) for n, report in enumerate(reports)]
    assert contents(tmp_path / "out") in alone


def test_a_disk_without_links_still_gets_the_report(tmp_path, contents, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "symlink", refuse)
    publish(tmp_path, OLD), publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_killed_on_a_disk_without_links_the_next_run_still_knows_its_files(tmp_path, contents, monkeypatch):
    def symlink(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "symlink", symlink)
    for at in itertools.count():
        folder = tmp_path / str(at)
        publish(folder, OLD)
        code = interrupted(lambda folder=folder: publish(folder, NEW), at, kill)
        publish(folder, {"report.html": b"next"})
        assert contents(folder) == {"report.html": b"next"}
        if code == 0:
            break


@pytest.mark.parametrize(("earlier_run", "why"), [(False, "is not known as"), (True, "has been edited")])
def test_a_users_own_report_is_not_overwritten(draw, spec, command, contents, earlier_run, why):
    path = spec(draw(), **QUICK)
    os.mkdir("out")
    if earlier_run:
        command("run", path, "--out", "out")
    Path("out/report.md").write_text("My notes")
    before = contents("out")
    done = command("run", path, "--out", "out")
    assert (done.exit_code, f"report.md {why}" in done.stderr, contents("out")) == (2, True, before)
    assert command("run", path, "--out", "out", "--format", "html").exit_code == 0
    assert Path("out/report.md").read_text() == "My notes"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("send", [os.killpg, os.kill])  # a terminal or systemd tells the workers too
def test_a_job_that_is_stopped_says_so_and_leaves_no_rows_behind(long_query, stop, jobs, send):
    path, scratch = long_query
    settings = {"start_new_session": True, "preexec_fn": lambda: signal.signal(stop, signal.SIG_DFL)}
    with start(path, "--jobs", jobs, env={"TMPDIR": str(scratch)}, **settings) as job:
        while job.poll() is None and not any(file.stat().st_size for file in scratch.rglob("*.csv")):
            time.sleep(0.01)
        send(job.pid, stop)
        _, said = job.communicate(timeout=60)
    assert (job.returncode, said.decode().strip()) == (128 + stop, f"Stopped by {stop.name}.")
    assert not os.listdir(scratch) and not os.path.exists("reports")


@pytest.mark.parametrize(("line", "code"), [("--help", 0), ("schema", 0), ("run job.yaml", 1), ("run no.yaml", 2)])
def test_a_reader_that_leaves_changes_no_exit_code(draw, spec, line, code):
    spec(draw(), **QUICK, checks=[{"metric": "data.cases", "min": 1000}])
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "reportgen", *line.split()], stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, os.path.exists("reports/job/report.html")) == (code, code == 1)


def test_a_parameter_given_twice_is_refused(draw, spec, command):
    done = command("run", spec(draw(), **QUICK, params={"a": 0}), "--param", "a=1", "--param", "a=2")
    assert (done.exit_code, "a is given twice" in done.stderr) == (2, True)


def test_a_stale_file_that_someone_edited_is_theirs(tmp_path, contents):
    publish(tmp_path, OLD)
    (tmp_path / "segments/stale.html").write_bytes(b"annotated")
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"segments/stale.html": b"annotated"}


def test_inputs_are_never_overwritten_or_removed(draw, spec, command, contents):
    draw().to_json("results.json", orient="records")
    before = Path("results.json").read_bytes()
    done = command("run", spec(data="results.json", **QUICK), "--out", ".")
    assert (done.exit_code, "is an input" in done.stderr, Path("results.json").read_bytes()) == (2, True, before)
    command("run", spec(draw(), **QUICK), "--out", "out")
    model = contents("out")["models/main.json"]
    for _ in range(2):
        assert command("run", spec(fitted="out/models/main.json", steps=["calibration"]), "--out", "out").exit_code == 0
    assert contents("out")["models/main.json"] == model


@pytest.mark.parametrize("out", ["job.csv", "job.csv/below"])
def test_a_file_where_a_folder_is_needed_is_bad_input(draw, spec, command, out):
    assert command("run", spec(draw(), **QUICK), "--out", out).exit_code == 2


@pytest.mark.parametrize(
    "wrong",
    [
        {"formula": "y ~ absent"},
        {"data": "absent.csv"},
        {"checks": [{"metric": "coefficients.terms.absent.estimate", "min": 0}]},
        {"output": {"templates": "absent"}},
        {"steps": [{"text": "{{ coefficients.terms.absent.estimate }}"}, "coefficients"]},
    ],
)
def test_bad_input_leaves_the_report_and_the_history_untouched(draw, spec, command, contents, wrong):
    command("run", spec(draw(), **QUICK, history="runs"))
    before = contents("reports"), contents("runs")
    assert command("run", spec(draw(seed=1), **QUICK | wrong, history="runs")).exit_code == 2
    assert (contents("reports"), contents("runs")) == before


def test_safe_names_stay_distinct_where_case_is_ignored():
    texts = ["a", "A", "a ", "", ".", "..", "nul", "a/b", "a-b", safe_name("A").lower(), "é" * 200]
    assert len({safe_name(text).lower() for text in texts}) == len(texts)


def test_a_format_given_twice_writes_both(draw, spec, command, tmp_path):
    command("run", spec(draw(), **QUICK), "--out", tmp_path / "both", "--format", "html", "--format", "md")
    assert {"report.html", "report.md"} <= {path.name for path in (tmp_path / "both").iterdir()}


def test_a_job_that_is_stopped_once_its_workers_are_up_leaves_no_rows_behind(long_query):
    path, scratch = long_query
    with start(path, "--jobs", 2, env={"TMPDIR": str(scratch)}) as job:
        while job.poll() is None and len(psutil.Process(job.pid).children()) < 3:
            time.sleep(0.01)
        time.sleep(0.3)
        assert os.listdir(scratch)
        job.terminate()
        job.communicate(timeout=60)
    assert not os.listdir(scratch)


@pytest.fixture
def long_query(tmp_path, spec):
    sqlite3.connect("t.db").close()
    rows = "WITH RECURSIVE t(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM t) SELECT x % 2 AS y, x, x % 3 AS g FROM t"
    path = spec(data={"url": "sqlite:///t.db", "query": f"{rows} LIMIT 50000000"}, segments="g", **QUICK)
    (scratch := tmp_path / "scratch").mkdir()
    return path, scratch


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the reader is not forked, so cannot tidy up")
def test_a_job_that_is_killed_while_reading_leaves_no_reader(long_query):
    path, scratch = long_query
    with start(path, "--jobs", 2, env={"TMPDIR": str(scratch)}) as job:
        while job.poll() is None and not any(file.stat().st_size for file in scratch.rglob("*.csv")):
            time.sleep(0.01)
        job.kill()
        job.communicate(timeout=20)  # the reader holds its pipes
    assert not os.listdir(scratch)


def test_a_stop_during_a_query_is_not_taken_for_one_runs_error(draw, monkeypatch):
    def endless(spec, models, table):
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        table.ask("SELECT sum(hash(range)) FROM range(1000000000)")

    monkeypatch.setattr(preparation, "_analyses", endless)
    before = signal.signal(signal.SIGALRM, lambda *_: sys.exit(143))
    try:
        with pytest.raises((KeyboardInterrupt, SystemExit)):
            reportgen.run(QUICK, draw())
    finally:
        signal.signal(signal.SIGALRM, before)
