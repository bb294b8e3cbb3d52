"""`reportgen run`: share out the work, show progress, and sum up."""

import math
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import click

from reportgen.cli import explain
from reportgen.document.words import counted
from reportgen.errors import InputError
from reportgen.pipeline.job import Job, Progress
from reportgen.pipeline.workers import Workers, available_cores, cluster, processes
from reportgen.report.checks import bounds, check_name, estimate
from reportgen.report.pages import views_of
from reportgen.report.report import Report, known_formats
from reportgen.results import segment_name
from reportgen.spec.text import SpecText


def run(
    specs: tuple[Path, ...],
    out: Path | None,
    params: dict[str, str],
    formats: list[str] | None,
    jobs: int | None,
    scheduler: str | None,
    strict: bool,
    quiet: bool,
) -> int:
    known_formats(formats or [])
    several, cores = len(specs) > 1, jobs or available_cores()
    loaded, codes = _load(specs, params)
    folders = _folders(specs, out)
    pool: AbstractContextManager[Workers] = nullcontext(Workers(None, cores))
    if scheduler and loaded:
        pool = cluster(scheduler, cores)
    elif cores > 1 and (len(loaded) > 1 or any(job.has_parallel_work for job in loaded.values())):
        pool = processes(cores)
    with pool as workers, _progress(shown=not quiet and sys.stderr.isatty()) as progress:

        def finish(spec: Path) -> tuple[Report, Path] | Exception:
            try:
                report = loaded[spec].run(workers, progress, offload=several and workers.executor is not None)
                progress("Writing the report")
                return report, report.write(folders[spec], formats, workers.map if workers.local else map)
            except Exception as error:
                return error

        with ThreadPoolExecutor(8 if scheduler else cores) as threads:
            ends = list(threads.map(finish, loaded) if several else map(finish, loaded))
    for spec, end in zip(loaded, ends, strict=True):
        if isinstance(end, Exception):
            click.echo(f"In {spec}:\n" * several, err=True, nl=False)
            codes.append(explain(end))
        else:
            _sum_up(*end, quiet)
            codes.append(end[0].status(strict))
    return max(codes)


def _load(specs: tuple[Path, ...], params: dict[str, str]) -> tuple[dict[Path, Job], list[int]]:
    """One wrong spec does not stop the others. Each takes the parameters that it declares."""
    texts, jobs, codes = {}, {}, []
    for spec in specs:
        try:
            texts[spec] = SpecText.of(spec)
        except InputError as error:
            codes.append(explain(error))
    declared = {name for text in texts.values() for name in text.parameters}
    for spec, text in texts.items():
        try:
            jobs[spec] = Job(
                text, {name: v for name, v in params.items() if name in text.parameters or name not in declared}
            )
        except InputError as error:
            codes.append(explain(error))
    histories = [(job.text.folder / job.spec.history).resolve() for job in jobs.values() if job.spec.history]
    if len(set(histories)) < len(histories):
        raise InputError("Two specs name the same `history` folder. Give each its own.")
    return jobs, codes


def _folders(specs: tuple[Path, ...], out: Path | None) -> dict[Path, Path]:
    if len(specs) == 1 and out:
        return {specs[0]: out}
    stems = [spec.stem.lower() for spec in specs]
    names = {
        spec: spec.stem if stems.count(spec.stem.lower()) == 1 else f"{spec.resolve().parent.name}-{spec.stem}"
        for spec in specs
    }
    if len({name.lower() for name in names.values()}) < len(specs):
        raise InputError("Two specs have the same name, so their reports would share a folder. Rename one.")
    return {spec: (out or Path("reports")) / name for spec, name in names.items()}


@contextmanager
def _progress(shown: bool) -> Iterator[Progress]:
    if not shown:
        yield lambda _: None
        return
    from rich.console import Console

    with Console(stderr=True).status("Starting") as status:
        yield status.update


def _sum_up(report: Report, path: Path, quiet: bool) -> None:
    results = report.results
    overall, *segments = views_of(results)
    for problem in dict.fromkeys(
        f"{segment_name(e.segment)}: {e.reason}" for e in results.results if e.status == "error"
    ):
        click.echo(f"Error: part of the job broke, in {problem}", err=True)
    for check in (check for check in results.checks if check.status != "pass"):
        value = f" is {estimate(check, overall.numbers)}, and should be {bounds(check)}" * (
            not math.isnan(check.estimate)
        )
        verdict = "Check failed" if check.status == "fail" else "Check inconclusive"
        click.echo(f"{verdict}: {check_name(check, results)}{value}. {check.reason or ''}".strip(), err=True)
    if quiet:
        return
    click.secho(results.look.title, bold=True)
    for model in overall.models:
        figures = ", ".join(f"{label} {value}" for label, value in overall.figures(model).items())
        click.echo(f"  {f'{model}: ' * (len(overall.models) > 1)}{figures}")
    totals = [counted(len(segments), "segment")] * bool(segments)
    totals += [
        f"{sum(c.status == 'pass' for c in results.checks)} of {counted(len(results.checks), 'check')} passed"
    ] * bool(results.checks)
    click.echo(f"  {'; '.join(totals)}\n" * bool(totals), nl=False)
    for message in dict.fromkeys(
        f.message for entry in overall.entries for f in entry.findings if f.severity == "warning"
    ):
        click.secho(f"  Warning: {message}", fg="yellow")
    click.echo(f"  Report: {path}")
