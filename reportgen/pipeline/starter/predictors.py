"""Choose the predictors, and say why each other column is not one."""

import re
from itertools import pairwise

import numpy as np

from reportgen.data import hints
from reportgen.data.overview import MANY_LEVELS, ColumnOverview
from reportgen.document.words import listed
from reportgen.pipeline.starter.draft import Draft, in_formula
from reportgen.pipeline.starter.orders import natural_order
from reportgen.pipeline.starter.study_design import are_alike

_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.])?(id|index|key|(tele)?phone|tel|mobile|fax|zip(code)?|post(al)?.?code|ssn|mrn|account|iban)"
    r"([ _.]?(no|number|code))?|row(name)?s?|unnamed.*)|.*[a-z]I[Dd]"
)
_OFFSET = re.compile("off|offset", re.I)
_MOST_PREDICTORS = 30
_OFTEN_MISSING, _MOSTLY_MISSING = 0.2, 0.5
_LONGEST_LABEL = 100
_FEW_VALUES = 6
_FEWEST_ROWS = 20  # with fewer, columns agree by chance


def guess_predictors(draft: Draft) -> None:
    chosen: list[ColumnOverview] = []
    for column in draft.free:
        if why := _unusable(column):
            draft.left_out[column.name] = why
    for column in draft.free:
        if len(chosen) == _MOST_PREDICTORS:
            draft.left_out[column.name] = f"beyond the first {_MOST_PREDICTORS} predictors."
        elif why := _redundant(column, chosen, draft):
            draft.left_out[column.name] = why
        else:
            chosen.append(column)
    draft.terms[:0] = [_term(draft, column) for column in chosen]


def _unusable(column: ColumnOverview) -> str:
    rows, distinct = len(column.values), len(column.distinct)
    if _IDENTIFIER.fullmatch(column.name) or _holds_serial_numbers(column):
        return "an identifier, by its name or its values."
    if column.problem:
        return column.problem
    if distinct < 2:
        return "only one value." if distinct else "empty."
    if column.kind in ("date", "time"):
        return "dates. In a formula, they give a trend over time."
    if column.kind == "categorical" and distinct > min(MANY_LEVELS, max(rows / 2, _FEW_VALUES)):
        return "too many different values for categories."
    if any(len(level.label) > _LONGEST_LABEL for level in column.levels):
        return "free text."
    if column.missing > _MOSTLY_MISSING * rows:
        return "missing in most of the rows, which the model would lose."
    return ""


def _holds_serial_numbers(column: ColumnOverview) -> bool:
    """Long whole numbers that hardly repeat, as telephone and account numbers are."""
    return column.is_count and len(column.distinct) > max(0.9 * len(column.known), 10) and column.distinct[0] >= 1e8


def _redundant(column: ColumnOverview, chosen: list[ColumnOverview], draft: Draft) -> str:
    """Why a column adds nothing, or gives the answer away. The last one left is kept, and the report judges it."""
    if len(column.known) < _FEWEST_ROWS or draft.free == [column]:
        return ""
    if not draft.has_counts:
        if column is draft.columns[0] and column.is_count and np.all(np.diff(column.values) == 1):
            return "row numbers."
        if "family" in draft.settings or "event" in draft.settings:
            outcome = draft.used[0]
            if _decides(column, outcome):
                return f"gives {outcome.name} away exactly, so one was probably made from the other."
    if original := next((earlier for earlier in chosen if _repeats(column, earlier)), None):
        return f"the same information as {original.name}."
    return ""


def _decides(column: ColumnOverview, outcome: ColumnOverview) -> bool:
    """Whether the outcome is this column, cut at some values or under other labels."""
    groups = [column.values[outcome.values == value] for value in outcome.distinct[:MANY_LEVELS]]
    groups = [known for group in groups if len(known := group[~np.isnan(group)])]
    if len(groups) < 2 or min(map(len, groups)) < 3:
        return False
    if column.kind != "numeric":
        return sum(len(np.unique(group)) for group in groups) == len(column.distinct)
    spans = sorted((group.min(), group.max()) for group in groups)
    return all(lower[1] < upper[0] for lower, upper in pairwise(spans))


def _repeats(column: ColumnOverview, earlier: ColumnOverview) -> bool:
    if not column.kind == earlier.kind == "numeric":
        return are_alike(column, earlier)
    both = ~np.isnan(column.values + earlier.values)
    first, second = column.values[both], earlier.values[both]
    return bool(np.ptp(first) and np.ptp(second) and abs(np.corrcoef(first, second)[0, 1]) > 1 - 1e-12)


def _term(draft: Draft, column: ColumnOverview) -> str:
    name, cases = column.name, len(column.known)
    if column.kind == "numeric":
        draft.hints += hints.about_missing_codes(name, column.distinct)
    if (share := column.missing / len(column.values)) > _OFTEN_MISSING:
        draft.hints.append(f"{name} is missing in {share:.0%} of the rows, which the model loses. See `impute`.")
    if column.kind == "numeric" and _OFFSET.fullmatch(name):
        draft.guesses.append(f"{name} is an offset, whose coefficient is fixed at 1.")
        return f"offset({in_formula(column)})"
    if column.kind == "numeric" and hints.are_likely_categories(name, column.distinct, cases):
        draft.variables[name]["type"] = "categorical"
        codes = listed(level.value for level in column.levels)
        draft.guesses.append(f"In {name}, {codes} are codes for categories (`type`). Name them with `levels`.")
    elif column.kind == "numeric":
        draft.hints += hints.about_category_codes(name, column.distinct, cases)
    elif not column.is_ordered:
        labels = [level.label for level in column.levels]
        if (order := natural_order(labels)) and order != labels:
            draft.variables[name]["order"] = order
            draft.guesses.append(f"The levels of {name} run {listed(order)} (`order`).")
    return in_formula(column)
