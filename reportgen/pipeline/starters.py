"""A first spec: one of the shipped examples, or one written for a data file."""

import json
import os
import re
from importlib.resources import files
from pathlib import Path

from reportgen.data.survey import Surveyed, survey
from reportgen.document.words import counted
from reportgen.errors import InputError, suggest
from reportgen.spec.validation import data_options

_MOST_PREDICTORS = 10


def examples() -> list[str]:
    return sorted(
        file.name.removesuffix(".yaml") for file in files("reportgen.configs").iterdir() if ".yaml" in file.name
    )


def example_files(name: str) -> dict[str, bytes]:
    """A shipped spec, with the specs and data that it mentions."""
    if name not in examples():
        raise InputError(f"There is no data file or example called {name!r}. {suggest(name, examples())}")
    shipped = files("reportgen.configs")
    text = shipped.joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    found = {
        f"{other}.yaml": shipped.joinpath(f"{other}.yaml").read_bytes()
        for other in examples()
        if f"{other}.yaml" in text or other == name
    }
    for folder in (entry for entry in shipped.iterdir() if entry.is_dir() and re.search(rf"\b{entry.name}\b", text)):
        wanted = (file for file in folder.iterdir() if folder.name != "data" or file.name in text)
        found |= {f"{folder.name}/{file.name}": file.read_bytes() for file in wanted}
    return found


def starter(data: Path, spec: Path, options: dict[str, str]) -> str:
    """A commented spec for a data file, from its real columns."""
    columns = survey(data_options({"path": data.name, **options}), data.parent)
    binary = [column for column in columns if column.distinct == 2 and not column.problem]
    telling = [
        column
        for column in binary
        if re.search("^y$|outcome|event|target|result|default|died|death|status", column.name, re.I)
    ]
    outcome = (telling or binary or columns)[0 if telling else -1]
    usable = [column for column in columns if column is not outcome and column.is_usable]
    terms = " + ".join(_in_formula(column.name) for column in usable[:_MOST_PREDICTORS]) or "1"
    source = {"path": Path(os.path.relpath(data, spec.parent)).as_posix(), **options}
    lines = [
        "# A starter spec. The outcome and the predictors are guesses: check them, then run",
        f"#   reportgen run {spec.name}",
        "data:",
        *(f"  {key}: {_scalar(value)}" for key, value in source.items()),
        "  # where: [age >= 18]      # SQL conditions that a row must meet",
        "  # missing: [NA, -99]      # values that mean missing",
        "",
        f"formula: {_scalar(f'{_in_formula(outcome.name)} ~ {terms}')}",
        f"{'' if outcome.event else '# '}event: {_scalar(outcome.event or '1')}    # the value of the outcome that is modelled",
        "",
        "# The file's columns. To label one, remove the # before `variables` and before its line.",
        "# variables:",
        *(f"#   {_scalar(c.name)}: {{label: {_scalar(c.name)}}}    # {_describe(c)}" for c in columns),
    ]
    return "\n".join(lines) + "\n"


def _describe(column: Surveyed) -> str:
    values = f": {', '.join(column.values)}" if column.values else ""
    return " ".join(
        (
            column.problem or f"{column.kind}, {counted(column.distinct, 'value')}{values}; {column.missing:,} missing"
        ).split()
    )


def _in_formula(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w.]*", name) else f"`{name}`"


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w./][\w ./~+-]*", text) and text != "null" else json.dumps(text, ensure_ascii=False)
