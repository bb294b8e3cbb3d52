"""The commands that start from what a run stored: `render`, `predict`, `index`, `diff` and `verify`."""

from pathlib import Path
from typing import Any

import click

from reportgen.container import available_cores
from reportgen.document.blocks import Bullets, Paragraph, Table, plain
from reportgen.document.numbers import Numbers
from reportgen.document.words import counted
from reportgen.errors import InputError
from reportgen.monitor.differences import causes, differences, mismatches
from reportgen.pipeline.job import Job
from reportgen.pipeline.saved.prediction import Scoring, write_predictions
from reportgen.pipeline.workers import Workers
from reportgen.report.history import changes_blocks
from reportgen.report.report import Report
from reportgen.report.site import write_index
from reportgen.results import Results
from reportgen.spec.options import Output
from reportgen.spec.parameters import HIDDEN
from reportgen.spec.text import SpecText

_MOST_MISMATCHES = 20


def render(
    results: Path, out: Path | None, formats: list[str] | None, templates: Path | None, reference_docx: Path | None
) -> None:
    path = results / "results.json" if results.is_dir() else results
    output = Output(
        templates=str(templates) if templates else None, reference_docx=str(reference_docx) if reference_docx else None
    )
    report = Report(Results.read(path), output=output, base=Path.cwd(), inputs=[path])
    folder = out or path.parent
    in_place, as_run = folder.resolve() == path.resolve().parent, report.results.provenance.spec.get("output") or {}
    if in_place and as_run.get("templates") and not templates:
        raise InputError(
            f"This report was made with the templates in {as_run['templates']}. Give --templates, or --out."
        )
    write = report.write_pages if in_place else report.write
    click.echo(f"Report: {write(folder, formats)}")


def predict(model: Path, data: str, out: Path, query: str | None, options: dict[str, str], **settings: Any) -> None:
    if query:
        options = options | {"query": query}
    written = write_predictions(model, data, out, Scoring(options=options, **settings))
    click.echo(f"Wrote {counted(written.rows, 'row')} to {out}.")
    if written.incomplete:
        click.echo(f"{written.incomplete:,} lack a predictor, so have no probability.")
    if written.unseen:
        click.echo(
            f"Warning: {written.unseen:,} have a level that the model does not know, so have no probability.", err=True
        )


def index(folder: Path, histories: tuple[Path, ...], title: str) -> int:
    page, series, unreadable = write_index(folder, list(histories), title)
    past = sum(len(each.runs) - 1 for each in series)
    click.echo(f"Wrote {page}, with {counted(len(series), 'report')} and {counted(past, 'past period')}.")
    for name in unreadable:
        click.echo(f"Error: {name} cannot be read, so it is not listed.", err=True)
    return 3 if unreadable else 0


def diff(old: Path, new: Path) -> None:
    before, after = Results.read(old), Results.read(new)
    for block in changes_blocks(differences(before, after), Numbers(after.confidence, after.look.digits)):
        if isinstance(block, Paragraph):
            click.echo(plain(block.text))
        elif isinstance(block, Bullets):
            click.echo("\n".join(f"  - {plain(item)}" for item in block.items))
        elif isinstance(block, Table):
            rows = [block.header, *([plain(cell) for cell in row.cells] for row in block.rows)]
            width = max(len(row[0]) for row in rows)
            lines = [f"  {name:{width}}" + "".join(f"{cell:>12}" for cell in cells) for name, *cells in rows]
            click.echo("\n".join([block.caption, *lines, block.note]))


def verify(spec: Path, results: Path, params: dict[str, str]) -> int:
    """The stored run's parameters are used again, unless they are given."""
    if results.suffix.lower() in (".yaml", ".yml") and spec.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"The spec comes first, and then the results: reportgen verify {results} {spec}")
    stored, text = Results.read(results), SpecText.of(spec)
    earlier = stored.provenance.spec.get("params", {}).items()
    reused = {name: value for name, value in earlier if name in text.parameters and HIDDEN not in value}
    fresh = Job(text, reused | params).run(Workers(None, available_cores())).results
    found = mismatches(stored, fresh)
    if found:
        click.echo(f"The stored results no longer hold: {counted(len(found), 'difference')}.")
    else:
        click.echo("The stored results hold.")
    for line in [*causes(stored, fresh), *found[:_MOST_MISMATCHES]]:
        click.echo(f"  {line}")
    return 1 if found else 0
