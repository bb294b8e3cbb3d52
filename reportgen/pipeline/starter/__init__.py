"""A first spec for a data file. The file is read as `run` reads it, and every guess is stated."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.data import hints
from reportgen.data.names import Header
from reportgen.data.options import Variable
from reportgen.data.overview import ColumnOverview, Overview, names_in, overview_of
from reportgen.data.request import Request
from reportgen.data.sources.heading import UndeclaredSubheader
from reportgen.data.types.labels import is_placeholder
from reportgen.document.words import listed
from reportgen.errors import InputError
from reportgen.formula.syntax import FormulaError
from reportgen.formula.terms import Formula
from reportgen.pipeline.starter.draft import Draft
from reportgen.pipeline.starter.outcome import guess_outcome, use_outcome
from reportgen.pipeline.starter.predictors import guess_predictors
from reportgen.pipeline.starter.study_design import guess_design
from reportgen.spec.validation import data_options

_OFTEN_REAL = (-6, -5, -4, -3, -2, -1, 9)  # these are pointed out, and not declared missing


def draft_for(data: Path, spec: Path, options: dict[str, str], outcome: str | None = None) -> Draft:
    """`data` may be a glob, `options` are keys of `data`, and `outcome` is a column or the left of a formula."""
    settings: dict[str, Any] = {"path": Path(os.path.relpath(data, spec.parent)).as_posix(), **options}
    if "names" in options:
        settings["names"] = [name.strip() for name in options["names"].strip("[]").split(",")]
    draft, formula = Draft([], settings), _outcome_formula(outcome) if outcome else None
    wanted = [name for part in formula.outcome_parts for name in part.variables] if formula else []
    try:
        overview = _look(draft, data, wanted)
    except InputError as error:
        hint = ["To `init`, give a key of `data` as --data KEY=VALUE."] if "`" in str(error) else []
        raise InputError(*error.problems, *hint) from None
    draft.columns = overview.columns
    draft.left_out = dict.fromkeys(overview.repeated_names, "the name of several columns. Rename them.")
    if formula:
        header = Header([column.name for column in draft.columns])
        use_outcome(draft, formula, [draft.columns[header.positions(name)[0]] for name in wanted])
    else:
        guess_outcome(draft)
    guess_design(draft)
    guess_predictors(draft)
    return draft


def _outcome_formula(outcome: str) -> Formula:
    """An outcome with a sign of arithmetic or comparison is an expression, and any other is a column's name."""
    if outcome.startswith("cbind(") or set(outcome) & set("/<>=`"):
        with suppress(FormulaError):
            return Formula.parse(f"{outcome} ~ 1")
    try:
        return Formula.parse(f"`{outcome}` ~ 1")
    except FormulaError as error:
        raise InputError(f"--outcome {outcome!r} is not a column or an outcome. {error}") from None


def _look(draft: Draft, data: Path, wanted: list[str]) -> Overview:
    """Read the data, and again each time that a guess changes how they are read."""

    def read() -> Overview:
        request = Request(data_options(draft.data | {"path": str(data)}), Path(), named=dict.fromkeys(wanted, ()))
        variables = {name: Variable(**settings) for name, settings in draft.variables.items()}
        try:
            return overview_of(replace(request, variables=variables))
        except UndeclaredSubheader:
            draft.data["subheader"] = 1
            draft.guesses.append("The row beneath the header holds units or questions, and is not data (`subheader`).")
            return read()

    if "delimiter" not in draft.data and _is_spaced(draft, data):
        draft.data["delimiter"] = "space"
        draft.guesses.append("The values are separated by spaces (`delimiter`).")
    overview = read()
    for column in overview.columns:
        if codes := _missing_codes(column):
            draft.variables[column.name]["missing"] = codes
            draft.guesses.append(f"In {column.name}, {listed(codes, 'or')} means missing (`missing`).")
    return read() if draft.variables else overview


def _is_spaced(draft: Draft, data: Path) -> bool:
    """Whether the usual separators leave one column, and spaces do not."""
    usual, spaced = (data_options(draft.data | {"path": str(data)} | keys) for keys in ({}, {"delimiter": "space"}))
    with suppress(InputError):  # it is raised again, when the data are read
        return len(names_in(Request(usual, Path()))) == 1 < len(names_in(Request(spaced, Path())))
    return False


def _missing_codes(column: ColumnOverview) -> list[str]:
    if column.kind == "numeric":
        codes = hints.missing_codes(column.name, column.distinct)
        return [f"{code:g}" for code in codes if code not in _OFTEN_REAL]
    labels = [level.value for level in column.levels]
    if not column.problem or all(len(label) == 2 and label.isupper() for label in labels):
        return []  # among codes such as EU and AS, NA may well be North America
    return [label for label in labels if is_placeholder(label)]
