import os
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from reportgen.pipeline import workers as pools

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
RESAMPLED = {"formula": "y ~ x + kind", "steps": ["coefficients", {"validation": {"resamples": 100}}]}


class Cluster:
    """A scheduler in this process, and workers in their own."""

    def __init__(self):
        self.scheduler = distributed.LocalCluster(n_workers=0, **LOOPBACK)
        self.address, self.workers = self.scheduler.scheduler_address, {}
        self.client = distributed.Client(self.address, set_as_default=False)

    def grow_to(self, count):
        while len(self.workers) < count:
            name = f"worker-{time.monotonic_ns()}"
            line = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--name", name, "--nthreads=1"]
            line += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard", "--no-nanny"]
            self.workers[name] = subprocess.Popen(line, stderr=subprocess.DEVNULL)
        while set(self.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.aliases))) != {*self.workers}:
            assert all(worker.poll() is None for worker in self.workers.values())
            time.sleep(0.05)

    def busy(self):
        return [state.name for state in list(self.scheduler.scheduler.workers.values()) if state.processing]

    def kill(self, name):
        worker = self.workers.pop(name)
        worker.kill()
        worker.wait()

    def kill_when_busy(self, everyone=False):
        def watch():
            while not (names := self.busy()):
                time.sleep(0.001)
            for name in list(self.workers) if everyone else names[:1]:
                self.kill(name)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        return watcher


@pytest.fixture(scope="module")
def running():
    cluster = Cluster()
    yield cluster
    for name in list(cluster.workers):
        cluster.kill(name)
    cluster.client.close()
    cluster.scheduler.close()


@pytest.fixture
def cluster(running):
    running.grow_to(2)
    return running


def test_segments_specs_and_resamples_equal_the_local_ones(cluster, draw, spec, command, contents, stopped_clock):
    specs = [
        spec(draw(regions="abcde"), "segmented", formula="y ~ ns(x, 2) + kind", segments="region"),
        spec(draw(seed=1), "resampled", **RESAMPLED),
        spec(draw(seed=2, regions="abcde"), "scored", fitted="reports/segmented/models/main.json", segments="region"),
    ]
    assert command("run", *specs, "--jobs", 1).exit_code == 0
    os.rename("reports", "local")
    assert command("run", *specs, "--scheduler", cluster.address).exit_code == 0
    assert contents("reports") == contents("local")
    done = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(done.values()) >= (1 + 5) + 4 + (1 + 2)


def test_imputations_are_the_same_wherever_they_run(cluster, draw, spec, command, contents, stopped_clock):
    def tasks_done():
        return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    rows = draw()
    rows.loc[::7, "x"], rows.loc[::9, "kind"] = None, None
    impute = {"imputations": 5, "iterations": 2}
    path, before = spec(rows, formula="y ~ x + z + kind", impute=impute, steps=["coefficients"]), tasks_done()
    places = {"one": ["--jobs", 1], "two": ["--jobs", 2], "remote": ["--scheduler", cluster.address]}
    for name, options in places.items():
        assert command("run", path, "--out", name, *options).exit_code == 0
    assert contents("one") == contents("two") == contents("remote")
    assert tasks_done() - before == 5


def test_bad_input_found_on_a_worker_exits_2(cluster, draw, spec, command):
    specs = [spec(draw().assign(kind="p"), name, formula="y ~ kind") for name in "ab"]
    done = command("run", *specs, "--scheduler", cluster.address)
    assert (done.exit_code, "only one level" in done.stderr) == (2, True)


def test_workers_must_have_the_same_version(cluster, draw, spec, command, monkeypatch):
    monkeypatch.setattr(pools, "__version__", "99")
    done = command("run", spec(draw(), **RESAMPLED), "--scheduler", cluster.address)
    assert (done.exit_code, "Install reportgen 99" in done.stderr) == (2, True)


def test_a_worker_killed_in_mid_run_changes_nothing(cluster, draw, spec, command, contents, stopped_clock):
    path = spec(draw(regions="abcd"), segments="region", **RESAMPLED)
    command("run", path, "--jobs", 1, "--out", "local")
    cluster.kill_when_busy()
    assert command("run", path, "--scheduler", cluster.address, "--out", "remote").exit_code == 0
    assert len(cluster.workers) == 1
    assert contents("remote") == contents("local")


def test_a_job_does_not_wait_for_ever_when_every_worker_is_gone(running, draw, spec, command, stored, monkeypatch):
    running.grow_to(1)
    monkeypatch.delenv("REPORTGEN_DEBUG")
    monkeypatch.setattr(pools, "_SECONDS_WITHOUT_WORKERS", 1)
    running.kill_when_busy(everyone=True)
    path = spec(draw(regions="abcd"), segments="region", **RESAMPLED)
    assert command("run", path, "--scheduler", running.address).exit_code == 3
    assert {entry["status"] for entry in stored()["results"]} == {"ok", "error"}
    done = command("run", path, "--scheduler", running.address)
    assert (done.exit_code, "has no workers" in done.stderr) == (2, True)


def test_the_recipe_in_the_docs_listens_on_loopback_only_and_runs_a_backfill(
    draw, spec, command, contents, stopped_clock
):
    page = (Path(__file__).parents[2] / "docs" / "scheduling.md").read_text(encoding="utf-8")
    lines = re.findall(r"^(dask .*) &$", page, re.MULTILINE)
    assert len(lines) == 2
    assert all("--host 127.0.0.1" in line and "--dashboard-address 127.0.0.1:" in line for line in lines)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    lines = [line.replace("8786", port).replace("--nworkers 2", "--nworkers 1") for line in lines]
    data = {"path": "job.csv", "where": "kind = ${kind}"}
    path = spec(draw(), data=data, for_each={"kind": list("pqr")}, formula="y ~ x", steps=["coefficients"])
    command("run", path, "--jobs", 1, "--out", "local")
    started = [psutil.Popen([sys.executable, "-m", *line.split()], stderr=subprocess.DEVNULL) for line in lines]
    try:
        with distributed.Client(f"tcp://127.0.0.1:{port}", timeout=120, set_as_default=False):
            assert command("run", path, "--scheduler", f"tcp://127.0.0.1:{port}", "--out", "remote").exit_code == 0
        processes = [each for process in started for each in (process, *process.children(recursive=True))]
        listening = [one for each in processes for one in each.net_connections() if one.status == psutil.CONN_LISTEN]
    finally:
        for each in [each for process in started for each in (process, *process.children(recursive=True))]:
            each.kill()
        psutil.wait_procs(started)
    assert len(listening) >= 4 and {one.laddr.ip for one in listening} == {"127.0.0.1"}
    assert contents("remote") == contents("local")
