"""`reportgen run`: share out the work, show progress, and say how it ended."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path

import click

from reportgen.cli import explained
from reportgen.cli.endings import Ending, as_json, as_notice
from reportgen.cli.notices import Notifier
from reportgen.cli.side_process import SideProcess
from reportgen.container import START_METHOD, available_cores
from reportgen.pipeline import batch
from reportgen.pipeline.job import Job
from reportgen.pipeline.prepared import Prepared
from reportgen.pipeline.progress import Progress, with_progress
from reportgen.pipeline.workers import Workers, cluster, processes
from reportgen.render.formats import warm_up
from reportgen.report.report import Report, Spread, known_formats


def run(
    specs: tuple[Path, ...],
    out: Path | None,
    params: dict[str, str],
    for_each: dict[str, str],
    formats: list[str] | None,
    jobs: int | None,
    scheduler: str | None,
    strict: bool,
    quiet: bool,
    json: bool,
    notify_env: str | None,
    page_process: SideProcess | None = None,
) -> int:
    notifier, endings, code, errors = None, [], 0, list[str]()
    try:
        notifier = Notifier(notify_env) if notify_env is not None else None
        known_formats(formats or [])
        runs = batch.plan(specs, params, for_each, out)
        _complete(runs, formats, jobs or available_cores(), scheduler, page_process, strict, quiet)
        endings = [Ending(each, strict) for each in runs]
    except Exception as error:
        code, errors = explained(error)
    code = max([code, *(ending.code for ending in endings)])
    for ending in endings:
        complaints = ending.complaints(quiet or json)
        if complaints and len(endings) > 1:
            click.echo(f"In {ending.run.name}:", err=True)
        for line in complaints:
            click.echo(line, err=True)
        if not (quiet or json):
            ending.sum_up()
    notice = as_notice(endings, code, errors)
    if notifier and notice and (failure := notifier.send(*notice, is_failure=code > 0)):
        code, errors = 3, [*errors, f"Error: the notice to {notify_env} was not delivered: {failure}."]
    for line in errors:
        click.echo(line, err=True)
    if json:
        click.echo(as_json(endings, code, errors))
    return code


def _complete(
    runs: list[batch.Run],
    formats: list[str] | None,
    cores: int,
    scheduler: str | None,
    page_process: SideProcess | None,
    strict: bool,
    quiet: bool,
) -> None:
    jobs = [each.job for each in runs if each.job]
    with ExitStack() as resources:
        if page_process and len(jobs) == 1 and START_METHOD == "fork":  # a fresh process has too much to load
            runs[0].reading = _read_aside(jobs[0], resources)
        workers = Workers(None, cores)
        has_many_pages = len(jobs) > 1 or any(job.spec.segments for job in jobs)
        if scheduler and jobs:
            workers = resources.enter_context(cluster(scheduler, cores))
        elif cores > 1 and (has_many_pages or any(job.resamples for job in jobs)):
            if page_process and has_many_pages:  # the workers write them
                page_process.dismiss()
                page_process = None
            import_module("reportgen.pipeline.preloaded")  # once, here, and not again in each worker that is forked
            if not page_process:
                warm_up()
            workers = resources.enter_context(processes(cores))
        spread: Spread = workers.map if workers.local else map
        if page_process:
            spread = page_process.map

        def write(report: Report, folder: Path, progress: Progress) -> Path:
            return report.write(folder, formats, with_progress(spread, progress, "Writing the report"), strict)

        batch.complete(runs, workers, write, resources.enter_context(_progress(quiet, len(jobs))))


def _read_aside(job: Job, resources: ExitStack) -> Callable[[], Prepared]:
    """Start reading in another process, which gives all of DuckDB's memory back when it ends."""
    reader = resources.enter_context(closing(SideProcess()))
    prepared = reader.submit(job.read)

    def wait() -> Prepared:
        job.load_libraries()
        try:
            return prepared()
        finally:
            reader.dismiss()

    return wait


@contextmanager
def _progress(quiet: bool, runs: int) -> Iterator[Progress]:
    """A line that changes, on a terminal. In a log, a line as each of several runs starts."""
    if quiet:
        yield lambda _: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("Starting") as status:
            yield lambda stage: status.update(Text(stage))
    else:
        yield lambda stage: click.echo(stage, err=True) if runs > 1 and stage.endswith(batch.READING) else None
