"""The command line: arguments, and the exit code for each way in which a command can end."""

import os
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import click

from reportgen import __version__
from reportgen.cli.process import command_line_process
from reportgen.errors import InputError

_FILE = click.Path(path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter("write it as NAME=VALUE.")
        if pairs.setdefault(name, value) != value:
            hint = f" To run each, write --for-each {name}=A,B." if option.name == "params" else ""
            raise click.BadParameter(f"{name} is given twice, with different values.{hint}")
    return pairs


def _formats(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    return [name.strip().lower() for name in ",".join(given).split(",") if name.strip()] if given else None


_PARAM = click.option(
    "--param", "params", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Set a parameter."
)
_FORMAT = click.option(
    "--format",
    "formats",
    multiple=True,
    metavar="html,md,docx,pdf,xlsx",
    callback=_formats,
    help="The formats to write.",
)
_READ = click.option(
    "--data",
    "options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_pairs,
    help="A key of `data`, as encoding=cp1252.",
)


def _do(command: str, arguments: dict[str, Any]) -> NoReturn:
    """The work is imported only now, so that --help is quick."""
    module, _, name = command.partition(".")
    try:
        code = getattr(import_module(f"reportgen.cli.{module}"), name)(**arguments)
    except KeyboardInterrupt:  # the process says which signal it was
        code = 130
    except Exception as error:
        code, lines = explained(error)
        click.echo("\n".join(lines), err=True)
    sys.exit(code or 0)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="reportgen")
def commands() -> None:
    """Logistic regression reports from a YAML spec.

    \b
    Exit codes: 0 done; 1 a check failed; 2 the input is wrong, and nothing
    was written; 3 the job, or part of it, broke; 130 or 143 it was stopped.
    """


@commands.command()
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...", type=_FILE)
@click.option("--out", type=_FILE, help="The report's folder. By default, reports/NAME, after the spec.")
@_PARAM
@click.option(
    "--for-each",
    multiple=True,
    metavar="NAME=VALUES",
    callback=_pairs,
    help="Run once for each value: region=North,South or month=2024-01..2024-06.",
)
@_FORMAT
@click.option("--jobs", type=click.IntRange(1), help="How many cores to use. By default, all.")
@click.option("--scheduler", metavar="ADDRESS", help="Run segments, specs and resamples on a Dask cluster.")
@click.option("--strict", is_flag=True, help="An inconclusive check fails too.")
@click.option("--quiet", is_flag=True, help="Print only what needs a look: errors, failed checks and shifts.")
@click.option("--json", is_flag=True, help="Print the status, the failed checks and the paths as JSON.")
@click.option("--notify-env", metavar="NAME", help="If something needs a look, tell the Apprise URL in this variable.")
def run(**arguments: Any) -> None:
    """Run specs, and write their reports."""
    from reportgen.cli.side_process import SideProcess
    from reportgen.container import available_cores

    has_spare_core = (arguments["jobs"] or available_cores()) > 1
    if len(arguments["specs"]) > 1 or not has_spare_core or "matplotlib" in sys.modules:
        _do("running.run", arguments)
    with closing(SideProcess(_warm_up)) as page_process:
        _do("running.run", arguments | {"page_process": page_process})


def _warm_up() -> None:
    from reportgen.render.formats import warm_up

    warm_up()


@commands.command()
@click.argument("spec", type=_FILE)
@_PARAM
def check(**arguments: Any) -> None:
    """Validate a spec against its data, without fitting."""
    _do("specs.check", arguments)


@commands.command()
@click.argument("source", required=False, metavar="[DATA|EXAMPLE]")
@click.option("--out", type=_FILE, help="The spec to write or, for an example, the folder to copy it into.")
@click.option("--outcome", metavar="NAME", help='The outcome: a column, or such as "deaths / patients".')
@_READ
def init(**arguments: Any) -> None:
    """Write a starter spec for a data file, or copy an example. With no argument, list the examples."""
    _do("specs.init", arguments)


@commands.command()
def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    _do("specs.schema", {})


@commands.command()
@click.argument("results", type=_FILE)
@click.option("--out", type=_FILE, help="The report's folder. By default, that of the results.")
@_FORMAT
@click.option("--templates", type=_FILE, help="A folder of your own templates.")
@click.option("--reference-docx", type=_FILE, help="A Word document whose styles to take.")
def render(**arguments: Any) -> None:
    """Render a report again from its results.json, without the data."""
    _do("stored.render", arguments)


@commands.command()
@click.argument("model", type=_FILE)
@click.argument("data", metavar="FILE|URL")
@click.option("--out", type=_FILE, required=True, help="A .csv or .parquet file.")
@click.option("--confidence", type=click.FloatRange(0.5, 1, max_open=True), help="By default, the model's own.")
@click.option("--query", help="For a database's URL: the SELECT that gives the rows.")
@click.option(
    "--unseen-levels",
    type=click.Choice(["refuse", "skip"]),
    default="refuse",
    help="With skip, a row at a level that the model does not know gets no probability.",
)
@_PARAM
@_READ
def predict(**arguments: Any) -> None:
    """Write a saved model's probabilities, with intervals, beside the rows of a file or a query."""
    _do("stored.predict", arguments)


@commands.command()
@click.argument("folder", type=_FOLDER)
@click.option("--history", "histories", multiple=True, type=_FOLDER, help="A history that is not beneath FOLDER.")
@click.option("--title", default="Reports", help="The page's title.")
def index(**arguments: Any) -> None:
    """Write FOLDER/index.html, which links to every report and past period beneath it, worst status first."""
    _do("stored.index", arguments)


@commands.command()
@click.argument("old", type=_FILE)
@click.argument("new", type=_FILE)
def diff(**arguments: Any) -> None:
    """Say what changed between two runs, each a results file or a report's folder."""
    _do("stored.diff", arguments)


@commands.command()
@click.argument("spec", type=_FILE)
@click.argument("results", type=_FILE)
@_PARAM
def verify(**arguments: Any) -> None:
    """Compute a stored result again, and say whether it still holds."""
    _do("stored.verify", arguments)


def explained(error: BaseException) -> tuple[int, list[str]]:
    """An error's exit code, and its lines, without a traceback."""
    if isinstance(error, InputError):
        return 2, [f"Error: {problem.message}" for problem in error.problems]
    if os.environ.get("REPORTGEN_DEBUG"):
        raise error
    if isinstance(error, OSError) and error.strerror:
        place = f": {error.filename}" if error.filename else ""
        return 3, [f"Error: the job broke: {error.strerror}{place}. Check the disk, and its permissions."]
    cause = "it ran out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
    return 3, [f"Error: the job broke: {cause}", "Set REPORTGEN_DEBUG=1 to see where."]


def main() -> None:
    with command_line_process():
        commands(prog_name="reportgen")
