"""`reportgen run`: share out the work, show progress, and sum up."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import click

from reportgen.cli import explain
from reportgen.cli.page_process import PageProcess
from reportgen.document.words import counted
from reportgen.errors import InputError
from reportgen.pipeline.job import Job, Progress
from reportgen.pipeline.workers import Workers, available_cores, cluster, processes
from reportgen.render.formats import warm_up
from reportgen.report.alarms import attention, tally_of_checks
from reportgen.report.pages import views_of
from reportgen.report.report import Report, Spread, known_formats
from reportgen.results import Results, segment_name
from reportgen.spec.text import SpecText

_SPECS_AT_ONCE = 8  # on a cluster; each holds its data in this process


def run(
    specs: tuple[Path, ...],
    out: Path | None,
    params: dict[str, str],
    formats: list[str] | None,
    jobs: int | None,
    scheduler: str | None,
    strict: bool,
    quiet: bool,
    page_process: PageProcess | None = None,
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
        if page_process:  # the workers write the pages
            page_process.close()
            page_process = None
    with pool as workers, _progress(shown=not quiet and sys.stderr.isatty()) as progress:
        spread: Spread = page_process.map if page_process else workers.map if workers.local else map
        if workers.executor and workers.local:
            for _ in range(cores):  # they have nothing else to do while the data are read
                workers.submit(warm_up)

        def finish(spec: Path) -> tuple[Report, Path] | Exception:
            try:
                report = loaded[spec].run(workers, progress, offload=several and workers.executor is not None)
                progress("Writing the report")
                return report, report.write(folders[spec], formats, spread, strict)
            except Exception as error:
                return error

        ends: dict[Path, tuple[Report, Path] | Exception] = {}
        with ThreadPoolExecutor(_SPECS_AT_ONCE if scheduler else cores) as threads:
            for wave in _waves(loaded, folders):
                ends.update(zip(wave, threads.map(finish, wave) if several else map(finish, wave), strict=True))
    for spec in loaded:
        end = ends[spec]
        if several and (isinstance(end, Exception) or end[0].status(strict) or attention(end[0].results)):
            click.echo(f"In {spec}:", err=True)
        if isinstance(end, Exception):
            codes.append(explain(end))
        else:
            report, path = end
            _say_what_is_wrong(report.results, strict, quiet)
            if not quiet:
                _sum_up(report.results, path)
                if report.needs_its_folder(path):
                    click.echo("  It links to a page for each segment, so share its whole folder.")
                    click.echo("  For one file, set `single_file: true` under `output`, or use --format pdf or docx.")
            codes.append(report.status(strict))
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
        own = {name: value for name, value in params.items() if name in text.parameters or name not in declared}
        try:
            jobs[spec] = Job(text, own)
        except InputError as error:
            codes.append(explain(error))
    histories = [(job.text.folder / job.spec.history).resolve() for job in jobs.values() if job.spec.history]
    if len(set(histories)) < len(histories):
        raise InputError("Two specs name the same `history` folder. Give each its own.")
    return jobs, codes


def _waves(jobs: dict[Path, Job], folders: dict[Path, Path]) -> list[list[Path]]:
    """A spec that scores with a model that another is about to save must wait for it."""
    saving = {(folder / "models").resolve() for folder in folders.values()}
    waiting = [
        spec
        for spec, job in jobs.items()
        if job.spec.fitted and (job.text.folder / job.spec.fitted).parent.resolve() in saving
    ]
    return [[spec for spec in jobs if spec not in waiting], waiting]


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


def _say_what_is_wrong(results: Results, strict: bool, quiet: bool) -> None:
    errors = [f"{segment_name(entry.segment)}: {entry.reason}" for entry in results.results if entry.status == "error"]
    for error in dict.fromkeys(errors):
        click.echo(f"Error: part of the job broke, in {error}", err=True)
    for line in attention(results, strict, with_warnings=quiet):
        click.echo(line, err=True)


def _sum_up(results: Results, path: Path) -> None:
    overall, *segments = views_of(results)
    click.secho(results.look.title, bold=True)
    for model in overall.models:
        figures = ", ".join(f"{label} {value}" for label, value in overall.figures(model).items())
        click.echo(f"  {model}: {figures}" if len(overall.models) > 1 else f"  {figures}")
    totals = [counted(len(segments), "segment")] if segments else []
    if results.checks:
        totals.append(tally_of_checks(results.checks))
    if totals:
        click.echo(f"  {'; '.join(totals)}")
    findings = [finding for entry in overall.entries for finding in entry.findings]
    for message in dict.fromkeys(finding.message for finding in findings if finding.severity == "warning"):
        click.secho(f"  Warning: {message}", fg="yellow")
    click.echo(f"  Report: {path}")
