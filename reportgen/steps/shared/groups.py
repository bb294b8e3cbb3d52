"""Any column, or the outcome, as groups to compare."""

import math
import re

import numpy as np

from reportgen.data.sample import Array, Categorical, as_categorical, is_known
from reportgen.formula.bins import Bins, quantile_breaks
from reportgen.model.fitted import Fitted
from reportgen.model.scored import Scored

_MOST_VALUES = 8  # a number with more is cut


def groups_of(fit: Scored, name: str) -> Categorical:
    """A number is cut as the model cuts it or else, if it has many values, into quarters."""
    column = fit.column(name)
    if isinstance(column, Categorical):
        return column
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


def has_order(levels: list[str]) -> bool:
    """Levels in alphabetical order are taken to have none, unless they begin with numbers."""
    return levels != sorted(levels, key=str.lower) or all(re.match(r"\W*\d", level) for level in levels)
