"""`reportgen check`, `init` and `schema`."""

import json
import re
from pathlib import Path

import click

from reportgen.data.shared_source import SharedSource
from reportgen.document.words import listed, settings_text
from reportgen.errors import InputError
from reportgen.files import write_atomically
from reportgen.pipeline import examples, inspection, starter
from reportgen.pipeline.batch import jobs_of
from reportgen.pipeline.job import Job
from reportgen.spec.json_schema import json_schema
from reportgen.spec.text import SpecText


def check(spec: Path, params: dict[str, str]) -> None:
    """Under `for_each`, the first run is described, and every run is checked."""
    first, *others = jobs_of(SpecText.of(spec), params, {})
    lines = inspection.check(first)
    with SharedSource() as source:
        for job in others:
            try:
                inspection.check(job, source)
            except InputError as error:
                values = settings_text(job.varied)
                raise InputError(*(f"With {values}: {problem.message}" for problem in error.problems)) from None
    scope = f" for all {len(others) + 1} runs, of which this is the first" if others else ""
    click.echo("\n".join([*lines, f"{spec} is valid{scope}."]))


def init(source: str | None, out: Path | None, options: dict[str, str], outcome: str | None) -> None:
    if source is None:
        click.echo(f"Give a data file, or one of these examples: {', '.join(examples.examples())}")
    elif Path(source).is_file() or re.search(r"[*?./\\]", source):
        stem = re.split(r"[.*?[]", Path(source).name)[0].strip("-_ ")
        _write_starter(Path(source), out or Path(f"{stem or 'spec'}.yaml"), options, outcome)
    else:
        _copy_example(source, out or Path())


def _write_starter(data: Path, spec: Path, options: dict[str, str], outcome: str | None) -> None:
    draft = starter.draft_for(data, spec, options, outcome)
    _write_new({spec: draft.yaml(spec.name).encode()})
    click.echo("\n".join(draft.account()))
    try:
        inspection.check(Job(SpecText.of(spec), {}))
    except InputError as error:
        click.echo(f"Wrote {spec}, but it will not run until this is mended:\n{error}")
    else:
        click.echo(f"Wrote {spec}. Read it, then: reportgen run {spec}")


def _copy_example(name: str, folder: Path) -> None:
    spec = folder / f"{name}.yaml"
    files = {folder / path: content for path, content in examples.example_files(name).items()}
    _write_new(files)
    introduction = examples.introduction(files[spec])
    click.echo(f"Wrote {listed(path.as_posix() for path in files)}.")
    if "reportgen run" in introduction:
        click.echo(f"From the folder of {spec}:\n{introduction}")
    else:
        click.echo(f"Read the spec, then: reportgen run {spec}")


def _write_new(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        if path.exists() and (path.is_dir() or path.read_bytes() != content):
            raise InputError(f"{path} exists already, and is left as it is. Choose another --out.")
    for path, content in files.items():
        write_atomically(path, content)


def schema() -> None:
    click.echo(json.dumps(json_schema(), indent=1))
