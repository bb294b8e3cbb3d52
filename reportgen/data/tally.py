"""Events and trials at each distinct value of a number, and the ways of binning them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.data.sample import Array


@dataclass(frozen=True)
class Tally:
    values: Array  # ascending
    events: Array
    trials: Array

    @classmethod
    def of(cls, values: Array, events: Array, trials: Array) -> "Tally":
        if (steps := _whole_steps(values)) is not None:
            totals = np.bincount(steps, trials)
            present = np.flatnonzero(totals)
            return cls(present + values.min(), np.bincount(steps, events)[present], totals[present])
        # Each row counts as one non-event, which needs only a sort. Then the rows that are not so are corrected.
        distinct, totals = np.unique(values, return_counts=True)
        others = np.flatnonzero((events != 0) | (trials != 1))
        others = others[np.argsort(values[others])]
        places, totals = np.searchsorted(distinct, values[others]), totals.astype(float)
        np.subtract.at(totals, places, 1.0)
        np.add.at(totals, places, trials[others])
        at_each = np.bincount(places, events[others], len(distinct)).astype(float, copy=False)
        has_cases = slice(None) if totals.all() else totals > 0
        return cls(distinct[has_cases], at_each[has_cases], totals[has_cases])

    @classmethod
    def of_cases(cls, values: Array, cases: Array) -> "Tally":
        """Where events do not matter."""
        return cls.of(values, np.zeros(len(values)), cases)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def non_events(self) -> float:
        return float(self.trials.sum() - self.events.sum())

    @property
    def mean(self) -> float:
        return float(self.values @ self.trials / self.trials.sum())

    @property
    def sd(self) -> float:
        cases = self.trials.sum()
        return float(np.sqrt((self.values - self.mean) ** 2 @ self.trials / (cases - 1))) if cases > 1 else np.nan

    def quantiles(self, shares: Any) -> Array:
        """R's type 7, over the cases. The arithmetic is R's too, as its rounding decides a tied case's bin."""
        reach = np.cumsum(self.trials)
        reach[-1] = round(reach[-1])  # an imputed case's shares add up to 1 only roughly
        index = 1 + (reach[-1] - 1) * np.asarray(shares, float)
        low, high = (self.values[np.searchsorted(reach, rank)] for rank in (np.floor(index), np.ceil(index)))
        part = index - np.floor(index)
        return np.where(low == high, low, (1 - part) * low + part * high)

    def quantile_bins(self, count: int) -> Array:
        """The first index of each bin, here and below."""
        return self.cut(self.quantiles(np.arange(count + 1) / count))

    def width_bins(self, count: int) -> Array:
        return self.cut(np.linspace(self.values[0], self.values[-1], count + 1))

    def cut(self, breaks: Array) -> Array:
        """Intervals closed on the right, with tied breaks merged and empty bins dropped."""
        starts = np.unique(np.append(0, np.searchsorted(self.values, np.unique(breaks)[1:-1], side="right")))
        return starts[starts < len(self)]

    def balanced_bins(self, count: int) -> Array:
        """SAS's groups: ties stay together, and each group grows as near as it can to an equal share."""
        before = np.cumsum(self.trials) - self.trials
        total = self.trials.sum()
        target = np.floor(total / count + 0.5)
        reach = before + np.maximum(np.floor(self.trials / 2), 1)
        starts = [0]
        while starts[-1] < len(self):
            starts.append(max(int(np.searchsorted(reach, before[starts[-1]] + target, "right")), starts[-1] + 1))
        starts.pop()
        if len(starts) > 1 and total - before[starts[-1]] <= target / 2:
            starts.pop()
        return np.array(starts)

    def bins(self, count: int) -> Array:
        """One bin for each value if there are few, and otherwise quantile bins."""
        return np.arange(len(self)) if len(self) <= count else self.quantile_bins(count)

    def pooled(self, starts: Array) -> "Tally":
        """The bins, each at the mean of its cases."""
        trials = np.add.reduceat(self.trials, starts)
        means = np.add.reduceat(self.values * self.trials, starts) / trials
        means = np.clip(means, self.values[starts], self.highest(starts))
        return Tally(means, np.add.reduceat(self.events, starts), trials)

    def highest(self, starts: Array) -> Array:
        return self.values[np.append(starts[1:], len(self)) - 1]


def _whole_steps(values: Array) -> Array | None:
    """Each value's distance from the least, if those are small whole numbers: codes, ages and counts need no sort."""
    if not len(values) or np.mod(values[:100], 1).any() or not values.max() - (least := values.min()) < len(values):
        return None
    steps = (values - least).astype(int)
    return steps if (steps + least == values).all() else None
