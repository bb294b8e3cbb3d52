"""`reportgen check`, `init` and `schema`."""

import json
from pathlib import Path

import click

from reportgen.errors import InputError
from reportgen.files import write_atomically
from reportgen.pipeline import inspection, starters
from reportgen.pipeline.job import Job
from reportgen.spec.json_schema import json_schema
from reportgen.spec.text import SpecText


def check(spec: Path, params: dict[str, str]) -> None:
    click.echo("\n".join([*inspection.check(Job(SpecText.of(spec), params)), f"{spec} is valid."]))


def init(source: str | None, out: Path | None, options: dict[str, str]) -> None:
    if source is None:
        click.echo(f"Give a data file, or one of these examples: {', '.join(starters.examples())}")
        return
    if Path(source).is_file():
        spec = out or Path(f"{Path(source).name.partition('.')[0] or 'spec'}.yaml")
        files = {spec: starters.starter(Path(source), spec, options).encode()}
    else:
        spec = (out or Path()) / f"{source}.yaml"
        files = {spec.parent / name: content for name, content in starters.example_files(source).items()}
    for path, content in files.items():
        if path.exists() and (path.is_dir() or path.read_bytes() != content):
            raise InputError(f"{path} exists already, and is left as it is. Choose another --out.")
    for path, content in files.items():
        write_atomically(path, content)
    introduction = "" if Path(source).is_file() else starters.introduction(files[spec])
    if "reportgen run" in introduction:
        click.echo(f"Wrote {spec}. From its folder:\n{introduction}")
    else:
        click.echo(f"Wrote {spec}. Read it, then: reportgen run {spec}")


def schema() -> None:
    click.echo(json.dumps(json_schema(), indent=1))
