"""R's cut, and quantiles: a number as ordered ranges."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from reportgen.data.sample import MISSING_LEVEL, Array, Categorical
from reportgen.data.tally import Tally
from reportgen.errors import NotApplicable

_LABEL_DIGITS = 6


@dataclass(frozen=True)
class Bins:
    """Bin i runs from breaks[i] to breaks[i + 1]. Bins learnt from data are open at both ends, to take new cases."""

    breaks: tuple[float, ...]
    right: bool = True  # each bin holds its upper break, and not its lower one
    include_lowest: bool = False  # the outermost break that would be left out is held too
    names: tuple[str, ...] = ()  # the author's own labels
    reference: float | None = None  # a value in the reference bin, which is otherwise the lowest

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """As a journal prints them: '≤ 70', '> 70 to 100', '> 100'."""
        return self.names or tuple(self._label(index) for index in range(len(self.breaks) - 1))

    def limits(self, label: str) -> tuple[float, float]:
        index = self.labels.index(label)
        return self.breaks[index], self.breaks[index + 1]

    def codes(self, x: Array) -> Array:
        """Each value's bin, or -1 if it is missing or in none."""
        codes = np.searchsorted(self.breaks, x, side="left" if self.right else "right") - 1
        last = len(self.breaks) - 2
        if self.include_lowest and self.right:
            codes[x == self.breaks[0]] = 0
        elif self.include_lowest:
            codes[x == self.breaks[-1]] = last
        codes[codes > last] = -1
        return codes

    def categories(self, x: Array) -> Categorical:
        reference = None if self.reference is None else self.labels[self.codes(np.array([self.reference]))[0]]
        return Categorical(self.codes(x), self.labels, reference)

    @cached_property
    def _printed_breaks(self) -> list[str]:
        for digits in range(_LABEL_DIGITS, 18):
            printed = [_printed(value, digits) for value in self.breaks]
            if len(set(printed)) == len(printed):
                break
        return printed

    def _label(self, index: int) -> str:
        low, high = self._printed_breaks[index : index + 2]
        holds_low = not self.right or (self.include_lowest and index == 0)
        holds_high = self.right or (self.include_lowest and index == len(self.breaks) - 2)
        if self.breaks[index] == -np.inf:
            return f"≤ {high}" if holds_high else f"< {high}"
        if self.breaks[index + 1] == np.inf:
            return f"≥ {low}" if holds_low else f"> {low}"
        start = low if holds_low else f"> {low}"
        return f"{start} to {high}" if holds_high else f"{start} to < {high}"


def with_missing_level(column: Categorical) -> Categorical:
    """R's addNA: a missing value becomes the last level."""
    levels = tuple(dict.fromkeys([*column.levels, MISSING_LEVEL]))
    return Categorical(np.where(column.codes < 0, levels.index(MISSING_LEVEL), column.codes), levels, column.reference)


def _printed(value: float, digits: int) -> str:
    whole_digits = len(f"{abs(value):.0f}")
    return np.format_float_positional(value + 0.0, max(digits, whole_digits), fractional=False, trim="-")


def quantile_breaks(x: Array, cases: Array, count: int) -> list[float]:
    """The inner breaks of R's type 7 quantile bins. Tied breaks are merged, and an empty bin joins the one above."""
    tally = Tally.of_cases(x, cases)
    breaks = np.unique(tally.quantiles(np.arange(count + 1) / count))
    values_up_to = np.searchsorted(tally.values, breaks[1:-1], side="right")
    inner = breaks[1:-1][np.diff(values_up_to, prepend=0) > 0]
    if not len(inner):
        raise NotApplicable("so many values are tied that they all fall in one bin. Give the breaks, with cut().")
    return inner.tolist()


def equal_width_breaks(x: Array, count: int) -> list[float]:
    """The inner breaks of R's cut(x, count)."""
    breaks = np.linspace(x.min(), x.max(), count + 1)
    if any(low >= high for low, high in pairwise(breaks)):
        raise NotApplicable("the variable has only one value.")
    return breaks[1:-1].tolist()
