"""Where the effect of a variable in an interaction is read: at each level, and at the quartiles of each number."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from reportgen.data.sample import Array, Categorical
from reportgen.errors import NotApplicable
from reportgen.formula.syntax import Node
from reportgen.model.effects.scenarios import Value, column_of, is_exact, levels_of, typical, values_across
from reportgen.model.fitted import Fitted

_QUARTILES = np.array([0.25, 0.5, 0.75])
_MARKS = ("lower quartile", "median", "upper quartile")
_MARKS_IF_MOVED = ("lowest value shown", "", "highest value shown")
_MOST_COMBINATIONS = 18  # with more, the variables are varied one at a time
_MOST_COMPARISONS = 200  # with more, only the central setting is given


class HeldValue(NamedTuple):
    value: Value
    mark: str  # which quartile a number is at
    is_central: bool  # the median, or the reference level


class Conditioning(NamedTuple):
    values: dict[str, Value]
    marks: dict[str, str]
    is_central: bool

    def __str__(self) -> str:
        return ", ".join(f"{name} {self.marks.get(name, value)}" for name, value in self.values.items())


def settings_of(fit: Fitted, names: Sequence[str], comparisons: int) -> list[Conditioning]:
    """Values of some variables, at each of which this many comparisons will be made."""
    choices = [_choices(fit, name) for name in names]
    centre = tuple(next(choice for choice in each if choice.is_central) for each in choices)
    if math.prod(map(len, choices)) <= _MOST_COMBINATIONS:
        combinations = list(product(*choices))
    else:
        varied = ((*centre[:at], choice, *centre[at + 1 :]) for at, each in enumerate(choices) for choice in each)
        combinations = list(dict.fromkeys(varied))
    if len(combinations) * comparisons > _MOST_COMPARISONS:
        combinations = [centre]
    settings = []
    for combination in combinations:
        chosen = dict(zip(names, combination, strict=True))
        marks = {name: choice.mark for name, choice in chosen.items() if choice.mark}
        settings.append(
            Conditioning({name: choice.value for name, choice in chosen.items()}, marks, combination == centre)
        )
    return settings


def _choices(fit: Fitted, name: str) -> list[HeldValue]:
    if levels := levels_of(fit, name):
        return [HeldValue(level, "", level == levels[0]) for level in levels]
    try:
        values = values_across(fit, name, _QUARTILES, even=False).tolist()
    except NotApplicable:  # its quartiles would be individuals' values
        return [HeldValue(typical(fit, name), "", True)]
    marks = np.where(is_exact(fit, name, _QUARTILES), _MARKS, _MARKS_IF_MOVED).tolist()
    choices = [HeldValue(value, marks[index], index == 1) for index, value in enumerate(values)]
    return [choice for choice in choices if choice.is_central or choice.value != values[1]]


def contrast_at(fit: Fitted, node: Node, level: str | None, values: Mapping[str, Value]) -> Array:
    """What one level of a factor, or one unit of a number, adds to the linear predictor at these other values."""
    columns = {name: column_of(fit, name, [value]) for name, value in values.items()}
    partners = {other for term in fit.formula.terms if node in term for other in term if other != node}
    evaluated = {partner: fit.design.evaluate(partner, columns) for partner in partners}

    def multiplier(factor: Node, part: str | int | None) -> float:
        if factor == node:
            return float(part == level)
        if isinstance(value := evaluated[factor], Categorical):
            return float(value.levels[value.codes[0]] == part)
        return float(value[0] if part is None else value[int(part) - 1, 0])

    coefficients = fit.design.coefficients
    return np.array([math.prod(map(multiplier, c.term, c.parts)) if node in c.term else 0.0 for c in coefficients])
