"""One spec, from its text to its report."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.container import available_cores
from reportgen.data.sample import MISSING_LEVEL
from reportgen.data.sql import PARAMETER
from reportgen.document.words import sentence
from reportgen.errors import InputError, Problem
from reportgen.model.families.links import load_links
from reportgen.model.saved import SavedModel
from reportgen.monitor.checks import run_checks
from reportgen.monitor.feed import expected_segments, repeated_rows, vanished_segments
from reportgen.monitor.history import earlier_runs, history_of
from reportgen.pipeline.analysis import Analysed, Analysis, analyse, broken
from reportgen.pipeline.destinations import series_of
from reportgen.pipeline.look import look_of
from reportgen.pipeline.prepared import Prepared
from reportgen.pipeline.progress import Progress, with_progress
from reportgen.pipeline.provenance import period_of, provenance_of
from reportgen.pipeline.saved.saving import add_baseline
from reportgen.pipeline.workers import Workers
from reportgen.report.report import Report
from reportgen.results import Look, Results, Segment
from reportgen.spec.loading import load
from reportgen.spec.options import OUTPUT_PATHS
from reportgen.spec.text import SpecText

if TYPE_CHECKING:
    from reportgen.data.shared_source import SharedSource


def run(
    spec: str | Path | Mapping[str, Any],
    data: Any = None,
    params: Mapping[str, Any] | None = None,
    executor: Executor | None = None,
) -> Report:
    """Run a spec, given as a path or a mapping, and return its report. Nothing is written until `Report.write`.

    `data` is a pandas, polars or Arrow table to use in place of the spec's source. Segments and bootstrap resamples
    run on `executor` if one is given. Bad input raises InputError.
    """
    return Job(SpecText.of(spec), params or {}, data).run(Workers(executor, available_cores()))


class Job:
    def __init__(self, text: SpecText, params: Mapping[str, Any], frame: Any = None) -> None:
        self.text, self.frame = text, frame
        with self.located():
            self.spec, self.params = load(self.text, params, frame is not None)
            self._look = look_of(self.spec, text.folder)
        self.period = period_of(self.spec, self.params)
        self.varied = {name: self.params.shown[name] for name in text.varied}
        self.series = series_of(text.values, self.params.values)

    @property
    def history(self) -> Path | None:
        """Each series of a `for_each` has its own."""
        if not self.spec.history:
            return None
        named = PARAMETER.findall(self.text.values["history"])
        folders = [folder for name, folder in self.series.items() if name not in named]
        return self.text.folder.joinpath(self.spec.history, *folders)

    @property
    def saved_models(self) -> list[Path]:
        return [self.text.folder / path for path in self.spec.saved_paths.values()]

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.text.located(error) from None

    @property
    def has_parallel_work(self) -> bool:
        return bool(self.spec.segments) or self.resamples

    @property
    def _imputes(self) -> bool:
        return any(model.impute for model in self.spec.all_models.values())

    @property
    def resamples(self) -> bool:
        return self._imputes or any(step.parallel for step in self.spec.steps)

    def prepare(self, source: "SharedSource | None" = None) -> Prepared:
        # DuckDB reads without the interpreter's lock, so statsmodels' slow import overlaps with it.
        with ThreadPoolExecutor(1) as background:
            background.submit(self.load_libraries)
            return self.read(source)

    def load_libraries(self) -> None:
        load_links()
        if not (self.spec.fitted or self.spec.predicted):
            import_module("reportgen.pipeline.preloaded")

    def read(self, source: "SharedSource | None" = None) -> Prepared:
        from reportgen.pipeline.preparation import prepare  # only the process that reads loads DuckDB

        with self.located():
            prepared = prepare(self.spec, self.text.folder, self.frame, source)
            _require_distinct([analysis.segment for analysis in prepared.analyses])
            return prepared

    def run(self, workers: Workers) -> Report:
        prepared = self.prepare()
        return self.conclude(prepared, self.analyse(prepared, workers))

    def analyse(
        self, prepared: Prepared, workers: Workers, progress: Progress = lambda _: None, offload: bool = False
    ) -> Analysed:
        """The overall analysis, with each segment's entries after its own. `offload` sends even it to a worker."""
        overall, *segments = prepared.analyses
        with self.located():
            waiting = [workers.submit(analyse, segment) for segment in segments]
            progress("Fitting")
            if offload and not self.resamples:
                analysed = workers.submit(analyse, overall)()
            else:
                spread = with_progress(workers.map, progress, "Imputing" if self._imputes else "Resampling")
                analysed = analyse(overall, 1 if segments and workers.executor else workers.cores, spread, True)
            for index, (segment, wait) in enumerate(zip(segments, waiting, strict=True), 1):
                progress(f"Segment {index} of {len(segments)}")
                _add_baselines(analysed.models, segment)
                done = _finished(segment, wait)
                done.warn_of_other_references(analysed)
                analysed.entries.extend(done.entries)
        return analysed

    def conclude(self, prepared: Prepared, analysed: Analysed) -> Report:
        """Make the checks, against the history as it is now."""
        spec, folder, overall, history = self.spec, self.text.folder, prepared.analyses[0], self.history
        with self.located():
            look, provenance = self._titled_look(prepared), provenance_of(self.text, spec, self.params, prepared)
            models = {subject.info.name: subject.info for subject in overall.subjects}
            results = Results(provenance=provenance, look=look, models=models, results=analysed.entries)
            self._monitor(results, prepared, history)
        paths = [*spec.saved_paths.values(), *look.images, *(getattr(spec.output, key) for key in OUTPUT_PATHS)]
        inputs = [
            *filter(None, [self.text.path]),
            *self.text.bases,
            *prepared.files,
            *(folder / path for path in paths if path),
        ]
        return Report(results, analysed.models, spec.output, folder, inputs, history, analysed.fits)

    def _monitor(self, results: Results, prepared: Prepared, history: Path | None) -> None:
        """Add the checks' verdicts, and then the history, which follows them."""
        spec = self.spec
        saved = {subject.info.name: subject.saved for subject in prepared.analyses[0].subjects if subject.saved}
        window = max((check.window for check in spec.checks), default=1)
        earlier = earlier_runs(history, results, window) if history else []
        expected, vanished = [], []
        if spec.segments and (model := next(iter(saved.values()), None)):
            expected = expected_segments(model, spec.segments, [*spec.retired, *prepared.segments_left_out])
            scored = [(analysis.segment, analysis.subjects[0].cases_scored) for analysis in prepared.analyses]
            vanished = vanished_segments(results, expected, sum(model.baselines[0].score), scored)
        # These come first, as a check that pools periods leaves out stale ones.
        results.checks = stale = repeated_rows(results, earlier, expected, prepared.analyses[0].subjects[0].described)
        results.checks = [*run_checks(spec.checks, results, saved, earlier), *vanished, *stale]
        results.history = history_of(history, earlier, results) if history else None

    def _titled_look(self, prepared: Prepared) -> Look:
        info = prepared.analyses[0].subjects[0].info
        kind = sentence(info.kind) if info.origin == "fitted" else "Validation of predictions"
        if any(subject.info.in_sample for subject in prepared.analyses[0].subjects):
            kind = "In-sample predictions"
        return self._look.model_copy(update={"title": self._look.title or f"{kind} of {info.outcome.label}"})


def _require_distinct(segments: list[Segment]) -> None:
    if len({tuple(segment.values()) for segment in segments}) < len(segments):
        message = f"The value {MISSING_LEVEL!r} is also the name of the segment of missing values. "
        raise InputError(Problem(message + "List it under `missing`, or rename it with `levels`.", ("segments",)))


def _finished(segment: Analysis, wait: Callable[[], Analysed]) -> Analysed:
    try:
        return wait()
    except Exception as error:
        if os.environ.get("REPORTGEN_DEBUG"):
            raise
        return broken(segment, error)


def _add_baselines(models: dict[str, SavedModel], segment: Analysis) -> None:
    for subject in segment.subjects:
        if (model := models.get(subject.info.name)) and not subject.withheld:
            add_baseline(model, segment.segment, subject.sample, subject.eligible)
