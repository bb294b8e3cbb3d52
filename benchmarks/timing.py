"""Time whole processes, and print Markdown tables."""

import compileall
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil
import yaml

import reportgen

REPORTGEN = str(Path(sys.executable).with_name("reportgen"))
# An installer compiles bytecode. An editable install has none where PYTHONDONTWRITEBYTECODE is set.
compileall.compile_dir(reportgen.__path__[0], quiet=1)


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def timed(*command: Any, repeats: int = 1) -> Timing:
    """The median run. Memory is the peak of the process and its workers together, shared pages counted for each.

    Watching memory takes time from a job that uses every core, so repeated runs are timed without it.
    """
    words = list(map(str, command))
    watched = _watched(words)
    if repeats == 1:
        return watched
    run = partial(subprocess.check_call, words, stdout=subprocess.DEVNULL)
    return watched._replace(seconds=median(seconds(run) for _ in range(repeats)))


def _watched(command: list[str]) -> Timing:
    start, peak, looked = time.perf_counter(), 0, 0.0
    process = psutil.Process(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if time.perf_counter() > looked + 0.05:
            peak, looked = max(peak, _memory(process)), time.perf_counter()
        time.sleep(0.003)
    if ended[1]:
        raise SystemExit(f"{' '.join(command)} failed")
    return Timing(time.perf_counter() - start, peak / 1e6)


def _memory(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def timed_spec(spec: dict[str, Any], folder: Path, *options: str, repeats: int = 1) -> Timing:
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    return timed(REPORTGEN, "run", folder / "spec.yaml", "--out", folder / "out", "--quiet", *options, repeats=repeats)


def seconds(work: Any, *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def heading(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}")


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def chosen(names: Sequence[str], asked: Sequence[str]) -> list[str]:
    if unknown := set(asked) - set(names):
        raise SystemExit(f"Choose from {', '.join(names)}, not {', '.join(unknown)}.")
    return list(asked or names)
