"""Any column, or the outcome, as groups to compare."""

import math
import re
from collections.abc import Sequence

import numpy as np

from reportgen.data.sample import Array, Categorical, as_categorical, is_known
from reportgen.data.spelling import sort_key
from reportgen.formula.bins import Bins, quantile_breaks
from reportgen.model.fitted import Fitted
from reportgen.model.scored import Scored

_RANGE = re.compile(r"(?P<side>[<>≤≥]?=?)[\s$£€(\[]*(?P<number>-?\d+(,\d{3}(?!\d))*(\.\d+)?)(?P<rest>.*)")
_SIDES = {"<": -1, "≤": -1, ">": 1, "≥": 1}
_MOST_VALUES = 8  # a number with more is cut


def groups_of(fit: Scored, name: str) -> Categorical:
    """A number is cut as the model cuts it or else, if it has many values, into quarters."""
    column = fit.column(name)
    if isinstance(column, Categorical):
        return reordered(column)
    if isinstance(fit, Fitted) and (cut := fit.formula.cut_of(name)) and (bins := fit.design.bins(cut)):
        return bins.categories(column)
    known = is_known(column)
    is_factor = isinstance(fit, Fitted) and name in fit.formula.categories
    if is_factor or len(np.unique(column[known])) <= _MOST_VALUES:
        return as_categorical(column)
    breaks = quantile_breaks(column[known], fit.sample.trials[known], 4)
    return Bins((-math.inf, *breaks, math.inf)).categories(column)


def outcome_groups(fit: Scored) -> dict[str, Array]:
    """The count of each outcome in each row of the sample."""
    sample = fit.sample
    if (category := sample.category) is not None:
        return {level: np.where(category.codes == code, sample.trials, 0) for code, level in enumerate(category.levels)}
    without, having = ("Controls", "Cases") if fit.info.study.is_case_control else ("No event", "Event")
    return {without: sample.trials - sample.events, having: sample.events}


def reordered(column: Categorical) -> Categorical:
    """With its levels `in_order`, and the same reference."""
    if (levels := in_order(column.levels)) == list(column.levels):
        return column
    codes = np.array([*map(levels.index, column.levels), -1])[column.codes]
    first = next((column.levels[code] for code in column.present()), None)
    return Categorical(codes, tuple(levels), column.reference or first)


def in_order(levels: Sequence[str]) -> list[str]:
    """Ranges such as 0-39, 120+ and 40-79 in the order of their numbers, unless the spec gave them another."""
    places = _places(levels) if _are_alphabetical(levels) else None
    return sorted(levels, key=places.__getitem__) if places else list(levels)


def has_order(levels: Sequence[str]) -> bool:
    """Levels in alphabetical order are taken to have none, unless their numbers confirm it."""
    return not _are_alphabetical(levels) or (bool(_places(levels)) and in_order(levels) == list(levels))


def _are_alphabetical(levels: Sequence[str]) -> bool:
    return list(levels) == sorted(levels, key=sort_key)


def _places(levels: Sequence[str]) -> dict[str, tuple[float, int]] | None:
    """Where each level lies on a scale, if they all begin with a number and can be taken to share their unit."""
    matches = [match for level in levels if (match := _RANGE.match(level))]
    places = {
        match.string: (float(match["number"].replace(",", "")), _SIDES.get(match["side"][:1], 0)) for match in matches
    }
    units = {
        unit.removesuffix("s") for match in matches for unit in re.findall(r"[^\W\d][\w/]*", match["rest"].lower())
    }
    are_numbered = sorted(number for number, _ in places.values()) == list(range(1, len(levels) + 1))
    is_one_scale = are_numbered or len(units - {"to", "or", "and", "more", "over", "above"}) <= 1
    return places if is_one_scale and len(set(places.values())) == len(levels) else None
