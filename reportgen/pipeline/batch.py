"""Many runs in one command: several specs, and each combination under a spec's `for_each`.

This thread reads each run's data and hands its analyses to the workers, a few runs ahead of those that are being
finished. The runs that share a history finish in the order of their periods, so each is compared with the one before.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.data.request import source_name
from reportgen.document.words import settings_text
from reportgen.errors import InputError
from reportgen.monitor.periods import place_in_time
from reportgen.pipeline.destinations import period_folders, spec_folders
from reportgen.pipeline.job import Job
from reportgen.pipeline.prepared import Prepared
from reportgen.pipeline.progress import Progress
from reportgen.pipeline.workers import Workers
from reportgen.report.report import Report
from reportgen.results import Results
from reportgen.spec.for_each import combinations
from reportgen.spec.text import SpecText

if TYPE_CHECKING:
    from reportgen.data.shared_source import SharedSource

Write = Callable[[Report, Path, Progress], Path]
READING = "Reading the data"  # the first stage of each run
_AT_ONCE_ON_A_CLUSTER = 8  # each run holds its data in this process


@dataclass
class Run:
    """One spec with one value for each parameter. It ends with results and its report's path, or with an error."""

    spec: Path
    varied: dict[str, str] = field(default_factory=dict)  # its values from `for_each`, as a report may show them
    job: Job | None = None
    folder: Path = Path()
    reading: Callable[[], Prepared] | None = None  # waits for its data, if they are being read already
    results: Results | None = None
    path: Path | None = None
    needs_its_folder: bool = False
    error: Exception | None = None

    @property
    def name(self) -> str:
        return f"{self.spec}, {settings_text(self.varied)}" if self.varied else str(self.spec)


def plan(specs: Sequence[Path], params: Mapping[str, str], for_each: Mapping[str, str], out: Path | None) -> list[Run]:
    """One wrong spec does not stop the others. Each takes the parameters that it declares."""
    folders, texts, runs = spec_folders(specs, out), {}, []
    for spec in specs:
        try:
            texts[spec] = SpecText.of(spec)
        except InputError as error:
            runs.append(Run(spec, error=error))
    declared = {name for text in texts.values() for name in text.parameters}
    for spec, text in texts.items():
        for_others = declared - set(text.parameters)
        given, varied = ({k: v for k, v in each.items() if k not in for_others} for each in (params, for_each))
        try:
            runs += [
                Run(spec, job.varied, job, folders[spec].joinpath(*job.series.values()))
                for job in jobs_of(text, given, varied)
            ]
        except InputError as error:
            runs.append(Run(spec, error=error))
    _require_separate_histories(runs)
    _set_older_periods_aside(runs)
    return runs


def jobs_of(text: SpecText, params: Mapping[str, str], for_each: Mapping[str, str]) -> list[Job]:
    """`for_each` is from the command line: values with commas between them, for parameters that the spec declares."""
    try:
        if for_each and isinstance(text.values, dict):
            text.vary({name: [item.strip() for item in values.split(",")] for name, values in for_each.items()})
        each = combinations(text, params)
    except InputError as error:
        raise text.located(error) from None
    return [Job(text, {**params, **values}) for values in each]


def _require_separate_histories(runs: list[Run]) -> None:
    owners: dict[Path, Path] = {}
    for run in runs:
        if run.job and run.job.history and owners.setdefault(run.job.history.resolve(), run.folder) != run.folder:
            raise InputError("Two specs name the same `history` folder. Give each its own.")


def _set_older_periods_aside(runs: list[Run]) -> None:
    series: dict[Path, list[tuple[Run, str]]] = {}
    for run in runs:
        if run.job and run.job.period:
            series.setdefault(run.folder, []).append((run, run.job.period))
    for folder, members in series.items():
        for (run, _), destination in zip(members, period_folders(folder, [each for _, each in members]), strict=True):
            run.folder = destination
    if len({run.folder for run in runs if run.job}) < sum(bool(run.job) for run in runs):
        raise InputError("Two runs have the same period, so their reports would share a folder.")


def complete(runs: list[Run], workers: Workers, write: Write, progress: Progress) -> None:
    """Give each run that has a job its report, or its error."""
    ready = [(run, run.job) for run in runs if run.job]
    batch = _Batch(workers, write, progress, len(ready))
    try:
        for wave in _waves(ready):
            for sharing in _by_source(wave):
                with _shared_source() if len(sharing) > 1 else nullcontext() as source:
                    for run, job in sharing:
                        batch.begin(run, job, source)
            batch.wait_until_at_most(0)
    finally:
        batch.stop()


def _shared_source() -> "SharedSource":
    from reportgen.data.shared_source import SharedSource

    return SharedSource()


def _waves(ready: list[tuple[Run, Job]]) -> list[list[tuple[Run, Job]]]:
    """A run that scores with a model that another is about to save must wait for it."""
    saving = {(run.folder / "models").resolve() for run, _ in ready}
    waves: list[list[tuple[Run, Job]]] = [[], []]
    for run, job in ready:
        waves[any(path.parent.resolve() in saving for path in job.saved_models)].append((run, job))
    return waves


def _by_source(wave: list[tuple[Run, Job]]) -> list[list[tuple[Run, Job]]]:
    """Runs that read the same rows come together, and each history's periods come in order."""
    if all(place_in_time(job.period) for _, job in wave if job.period):
        wave = sorted(wave, key=lambda pair: place_in_time(pair[1].period or "") or [])
    groups: dict[str, list[tuple[Run, Job]]] = {}
    for run, job in wave:
        groups.setdefault(f"{run.spec} {source_name(job.spec.data, job.params.values)}", []).append((run, job))
    return list(groups.values())


class _Batch:
    def __init__(self, workers: Workers, write: Write, progress: Progress, count: int) -> None:
        self._workers, self._write, self._progress, self._count = workers, write, progress, count
        self._overlapping = count > 1 and workers.executor is not None
        self._at_once = workers.cores + 1 if workers.local else _AT_ONCE_ON_A_CLUSTER
        self._threads = ThreadPoolExecutor(self._at_once)
        self._begun = 0
        self._unfinished: set[Future] = set()
        self._latest_in_history: dict[Path, Future] = {}
        # A cluster's pages are drawn on this machine, where matplotlib can draw only one at a time.
        self._turn_to_write = nullcontext() if workers.local else threading.Lock()
        self._stopped = threading.Event()

    def begin(self, run: Run, job: Job, source: "SharedSource | None") -> None:
        self.wait_until_at_most(self._at_once - 1)
        self._begun += 1
        prefix = f"Run {self._begun} of {self._count} ({run.name}): " if self._count > 1 else ""

        def progress(stage: str) -> None:
            self._progress(prefix + stage)

        try:
            progress(READING)
            prepared = run.reading() if run.reading else job.prepare(source)
        except Exception as error:
            run.error = error
            return
        if not self._overlapping:
            self._finish(run, job, prepared, progress, None)
            return
        if job.has_parallel_work:  # part of it may be fitted in one of this process's threads
            import_module("reportgen.pipeline.preloaded")
        previous = self._latest_in_history.get(job.history) if job.history else None
        self._unfinished.add(future := self._threads.submit(self._finish, run, job, prepared, progress, previous))
        if job.history:
            self._latest_in_history[job.history] = future

    def _finish(self, run: Run, job: Job, prepared: Prepared, progress: Progress, previous: Future | None) -> None:
        try:
            try:
                analysed = job.analyse(prepared, self._workers, progress, offload=self._overlapping)
            finally:
                if previous:
                    wait([previous])
            if self._stopped.is_set():  # its workers were killed, so its results are not whole
                return
            report = job.conclude(prepared, analysed)
            with self._turn_to_write:
                path = self._write(report, run.folder, progress)
            run.results, run.path, run.needs_its_folder = report.results, path, report.needs_its_folder(path)
        except Exception as error:
            run.error = error

    def wait_until_at_most(self, unfinished: int) -> None:
        while len(self._unfinished) > unfinished:
            self._unfinished = wait(self._unfinished, return_when=FIRST_COMPLETED).not_done

    def stop(self) -> None:
        self._stopped.set()
        self._threads.shutdown(wait=False)
