"""How a model's own data were read, so that new data can be read in the same way."""

from contextlib import suppress

from reportgen.data.levels import is_categorical, levels_of
from reportgen.data.names import Header
from reportgen.data.request import Outcome
from reportgen.data.table import TypedTable
from reportgen.errors import InputError
from reportgen.formula.terms import Formula
from reportgen.pipeline.saved.saving import Recipe

_MOST_OUTCOME_VALUES = 20


def recipe_of(formula: Formula, outcome: Outcome, dot: list[str], table: TypedTable) -> Recipe:
    options = table.request.options
    for_outcome = [*outcome.all_columns, *(name for part in formula.outcome_parts for name in part.variables)]
    derive, used = _derivations([*formula.variables, *for_outcome], table)
    for_predictors, _ = _derivations(formula.variables, table)
    outcome_only = [name for name in derive if name not in for_predictors]
    variables = {}
    for name in (name for name in dict.fromkeys(used) if name in table):
        column = table[name]
        settings = column.variable.model_dump(exclude_defaults=True, exclude={"reference"})
        if options.missing is not None:
            settings["missing"] = [*options.missing, *(column.variable.missing or [])]
        if name in formula.variables and column.kind in ("categorical", "numeric"):
            as_labels = is_categorical(column) or name in formula.categories
            settings["type"] = "categorical" if as_labels else "numeric"
        variables[name] = settings
    return Recipe(
        outcome.event, dot, derive, outcome_only, _outcome_values(outcome, table), variables, options.decimal_mark
    )


def _outcome_values(outcome: Outcome, table: TypedTable) -> dict[str, list[str]]:
    """Where the outcome is derived from one column of a few labels, those labels and any that it is compared with."""
    name, sources = outcome.columns[0], table.sources(outcome.columns[:1])
    if len(sources) != 1 or not Header(list(table.derived)).positions(name):
        return {}
    [(source, column)] = sources.items()
    if column.kind != "categorical" or column.sql != table[source].sql:
        return {}
    with suppress(InputError):  # there are too many to be states of an outcome
        labels = [
            level.label for level in levels_of(table, column, "_failed IS NULL", _MOST_OUTCOME_VALUES, outcome=True)
        ]
        compared = [text for each in table.derived.values() for text in each.compared.get(source.lower(), [])]
        return {source: list(dict.fromkeys([*labels, *compared]))}
    return {}


def _derivations(names: list[str], table: TypedTable) -> tuple[dict[str, str], list[str]]:
    """The expressions that some columns need, in order, and every column that is used on the way."""
    derive: dict[str, str] = {}
    for name in reversed(table.request.options.derive):
        if Header(names).positions(name):
            derive, names = {name: table.request.options.derive[name]} | derive, names + table.derived[name].columns
    return derive, names
