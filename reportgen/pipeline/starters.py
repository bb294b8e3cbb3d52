"""A first spec: one of the shipped examples, or one written for a data file."""

import json
import os
import re
from importlib.resources import files
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from reportgen.data.survey import Surveyed, survey
from reportgen.document.words import counted
from reportgen.errors import InputError, suggest
from reportgen.spec.validation import data_options

_MOST_PREDICTORS = 10
_OUTCOME = re.compile("^y$|outcome|event|target|result|default|died|death|status|surviv|churn|admit|respon", re.I)
_TRIALS = re.compile("^n$|trial|attempt|total|tested|exposed|size|people|patients|subjects|sent", re.I)
_FAILURES = re.compile("fail|miss|control|non.?event", re.I)
_SUCCESSES = re.compile("success|made|case|event", re.I)
_WEIGHTS = re.compile("n|count|freq|frequency|people", re.I)
_IDENTIFIER = re.compile(r"(?i:(.*[ _.])?(id|index|key)|row(name)?s?|unnamed.*)|.*[a-z]I[Dd]")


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


def introduction(spec: bytes) -> str:
    """The comment that opens an example, which says what it shows and how to run it."""
    comments = takewhile(lambda line: line.startswith("#"), spec.decode().splitlines())
    return "\n".join(line.removeprefix("#").removeprefix(" ") for line in comments)


class _Guess(NamedTuple):
    left: str  # of the formula
    columns: list[str]
    settings: list[str]


def starter(data: Path, spec: Path, options: dict[str, str]) -> str:
    """A commented spec for a data file, from its real columns."""
    try:
        columns = survey(data_options({"path": data.name, **options}), data.parent)
    except InputError as error:
        hint = ["To `init`, give a key of `data` as --data KEY=VALUE."] if "`" in str(error) else []
        raise InputError(*error.problems, *hint) from None
    outcome = _guess_outcome(columns)
    others = [column for column in columns if column.name not in outcome.columns]
    usable = [column for column in others if column.is_usable and not _IDENTIFIER.fullmatch(column.name)]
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
        f"formula: {_scalar(f'{outcome.left} ~ {terms}')}",
        *outcome.settings,
        "",
        "# The file's columns. To label one, remove the # before `variables` and before its line.",
        "# variables:",
        *(f"#   {_scalar(c.name)}: {{label: {_scalar(c.name)}}}    # {_describe(c)}" for c in columns),
    ]
    return "\n".join(lines) + "\n"


def _guess_outcome(columns: list[Surveyed]) -> _Guess:
    binary = [column for column in columns if column.is_binary]
    if telling := [column for column in binary if _OUTCOME.search(column.name)]:
        return _one_column(telling[0], columns)
    if counts := _counts(columns):
        return counts
    if likely := [column for column in binary if column.is_yes_or_no] or binary:
        is_first = likely[0] is columns[0] and likely[-1] is not columns[-1]  # an outcome is usually at one end
        return _one_column(likely[0] if is_first else likely[-1], columns)
    if few := [column for column in columns if len(column.values) > 1 and not column.problem]:
        return _one_column(few[-1], columns)
    return _Guess(
        "OUTCOME", [], ["# No column looks like an outcome. Replace OUTCOME with one, or with `events / trials`."]
    )


def _one_column(outcome: Surveyed, columns: list[Surveyed]) -> _Guess:
    event = "# event: 1" if outcome.is_yes_or_no else f"event: {_scalar(outcome.values[0])}"
    guess = _Guess(_in_formula(outcome.name), [outcome.name], [f"{event}    # the outcome's value that is modelled"])
    if weights := next((c.name for c in columns if c.is_count and _WEIGHTS.fullmatch(c.name) and c is not outcome), ""):
        guess.columns.append(weights)
        guess.settings.append(f"weights: {_scalar(weights)}    # the number of cases that a row stands for")
    return guess


def _counts(columns: list[Surveyed]) -> _Guess | None:
    """Events with their trials, or with their non-events."""
    counts = [column for column in columns if column.is_count]
    for trials in (column for column in counts if _TRIALS.search(column.name)):
        if within := [column for column in counts if trials.name in column.within]:
            at = columns.index(trials)
            events = min(within, key=lambda c: (not _SUCCESSES.search(c.name), abs(columns.index(c) - at)))
            return _Guess(f"{_in_formula(events.name)} / {_in_formula(trials.name)}", [events.name, trials.name], [])
    failures = [column.name for column in counts if _FAILURES.search(column.name)]
    successes = [column.name for column in counts if _SUCCESSES.search(column.name) and column.name not in failures]
    if successes and failures:
        pair = [successes[0], failures[0]]
        return _Guess(f"cbind({', '.join(map(_in_formula, pair))})", pair, [])
    return None


def _describe(column: Surveyed) -> str:
    values = f": {', '.join(column.values)}" if column.values else ""
    summary = f"{column.kind}, {counted(column.distinct, 'value')}{values}; {column.missing:,} missing"
    return " ".join((column.problem or summary).split())


def _in_formula(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][\w.]*", name) else f"`{name}`"


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w./][\w ./~+-]*", text) and text != "null" else json.dumps(text, ensure_ascii=False)
