"""The categories of an ordinal or multinomial outcome, and their order."""

from itertools import groupby

from reportgen import limits
from reportgen.data.field import Field
from reportgen.data.levels import Coding, Level, coding_of, levels_of, named_label
from reportgen.data.request import Outcome
from reportgen.data.table import TypedTable
from reportgen.data.types.cells import setting
from reportgen.errors import InputError, Problem, quoted


def categories_of(table: TypedTable, field: Field, outcome: Outcome, rows: str) -> Coding:
    """The categories that some rows have. Ordinal ones run from the lowest to the highest."""
    if field.kind in ("date", "time"):
        raise InputError(Problem(f"The outcome {field.name!r} holds dates, and not categories.", ("family",)))
    distinct = table.ask(f"SELECT count(DISTINCT {field.sql}) FROM typed WHERE {rows}")[0][0]
    if distinct > limits.OUTCOME_CATEGORIES:
        message = (
            f"The outcome {field.name!r} has {distinct:,} distinct values, and the limit is "
            f"{limits.OUTCOME_CATEGORIES} categories. Group them with `derive`."
        )
        raise InputError(Problem(message, ("family",)))
    if outcome.family == "ordinal":
        _require_order(field, levels_of(table, field, rows, limits.OUTCOME_CATEGORIES))
    return coding_of(table, field, rows, limits.OUTCOME_CATEGORIES)


def _require_order(field: Field, levels: list[Level]) -> None:
    """The alphabet puts High before Low, so only numbers are in order by themselves."""
    labels = list(dict.fromkeys(level.label for level in levels))
    key = ("variables", field.name, "order")
    if field.variable.order:
        listed = {named_label(text, field, levels) for text in field.variable.order}
        if unplaced := [label for label in labels if label not in listed]:
            message = (
                f"`order` must place every category of the ordinal outcome {field.name!r}, and it lacks "
                f"{quoted(unplaced)}. Add what belongs on the scale, and name what does not under `missing`."
            )
            raise InputError(Problem(message, key))
        return
    are_numbers = field.kind != "categorical" or all(level.value.isdecimal() for level in levels)
    merges_neighbours_only = len(list(groupby(level.label for level in levels))) == len(labels)
    if not (are_numbers and merges_neighbours_only):
        message = (
            f"The ordinal outcome {field.name!r} has the labels {quoted(labels)}, whose order the data do not show. "
            f"List them from the lowest to the highest, as {setting(field.name, 'order: [...]')}. If they have no "
            "order, set `family: multinomial`."
        )
        raise InputError(Problem(message, ("family",)))
