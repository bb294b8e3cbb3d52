"""How few cases a report may describe, and the types by which a result declares its counts.

A record with a field of type `Cases`, `Events`, `NonEvents` or `Outcomes` describes a group of cases. The pipeline
withholds the groups that are too small from every result, before it is stored or presented.

The rules are the threshold rule and secondary suppression of Hundepool and others (2012), Statistical Disclosure
Control, chapter 4.
"""

import math
from enum import Enum, auto
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.document.words import Noun
from reportgen.schema import Number, Record

DEFAULT_MIN_CASES = 5


class Role(Enum):
    """What a field tells about a group of cases."""

    CASES = auto()
    EVENTS = auto()
    NON_EVENTS = auto()
    OUTCOMES = auto()  # a count for each category of the outcome
    OBSERVED = auto()  # computed from the group's own cases, and so withheld with its counts
    IDENTIFIES = auto()  # a value from the data, so that a withheld row is left out whole
    MARGIN = auto()  # the rows that share it have a total that the reader may know


def _count(value: Any) -> Any:
    if value is None or math.isnan(value):
        return math.nan
    return int(value) if value == int(value) else float(value)


Count = Annotated[int | float, BeforeValidator(_count)]  # NaN once withheld, and null in JSON
Cases = Annotated[Count, Role.CASES]
Events = Annotated[Count, Role.EVENTS]
NonEvents = Annotated[Count, Role.NON_EVENTS]
Outcomes = Annotated[list[Count], Role.OUTCOMES]
Observed = Annotated[Number, Role.OBSERVED]


def _rounded_up(value: float, decimals: int, limit: float) -> float:
    """To that many decimals, or to the fewest more that keep it within a limit, if the limit leaves any room."""
    candidates = [max(value, math.ceil(value * 10.0**each) / 10.0**each) for each in range(decimals, decimals + 15)]
    return next((each for each in candidates if each <= limit), candidates[0]) if limit > value else candidates[0]


class Disclosure(Record):
    """The defaults withhold nothing."""

    min_cases: int = 1  # in any group that is described
    min_count: int = 1  # in any count of events or of non-events, other than 0

    @property
    def fewest_cases(self) -> int:
        return max(self.min_cases, self.min_count)

    def is_small(self, cases: Any, *outcomes: Any) -> Any:
        """Whether a group must be withheld, given its cases and the count of each outcome. It takes arrays too."""
        small = (cases > 0) & (cases < self.fewest_cases)
        for count in outcomes:
            small = small | ((count > 0) & (count < self.min_count))
        return small

    def withheld(self, cases: Array, *outcomes: Array, margins: tuple[Array, ...] = ()) -> Array:
        """Which of a table's groups to withhold. Each margin labels the groups that add up to one known total.

        Under `min_count` the next smallest groups go too, until no total leaves a small count or a lone group.
        """
        hidden = np.array(self.is_small(cases, *outcomes))
        if self.min_count == 1:
            return hidden
        order = np.lexsort([*outcomes, cases])
        order = order[cases[order] > 0]
        totals = [order, *(order[labels[order] == label] for labels in margins for label in np.unique(labels))]
        settled = False
        while not settled:
            settled = True
            for members in totals:
                gone, shown = members[hidden[members]], members[~hidden[members]]
                is_exposed = self.is_small(cases[gone].sum(), *(count[gone].sum() for count in outcomes))
                if len(shown) and (is_exposed or len(gone) == 1):
                    hidden[shown[0]], settled = True, False
        return hidden

    def merged(self, tally: Tally, starts: Array) -> Array:
        """The first index of each bin, once those that are too small have joined their neighbours."""
        if self.min_count > 1:
            # All binnings of a number share their edges, so that one less another leaves no small count.
            edges = self._finest_bins(tally)
            return np.unique(edges[np.searchsorted(edges, starts, side="right") - 1])
        return starts[self.apart(tally, starts)]

    def apart(self, tally: Tally, starts: Array) -> Array:
        """Which of these ascending indices can cut a tally, and leave no small group between two cuts or beyond one."""
        bins = np.unique(np.append(0, starts[starts < len(tally)]))
        cases, events = (np.cumsum(np.append(0, np.add.reduceat(each, bins))) for each in (tally.trials, tally.events))
        below = list(zip(cases.tolist(), events.tolist(), strict=True))

        def is_small_between(first: int, last: int) -> bool:
            cases, events = below[last][0] - below[first][0], below[last][1] - below[first][1]
            return self.is_small(cases, events, cases - events)

        kept, last_cut = np.zeros(len(starts), bool), 0
        for index, cut in enumerate(np.searchsorted(bins, starts).tolist()):
            if cut == 0 or not (is_small_between(last_cut, cut) or is_small_between(cut, len(bins))):
                kept[index], last_cut = True, cut
        return kept

    def _finest_bins(self, tally: Tally) -> Array:
        """As many bins as can each have enough cases, events and non-events."""
        needs = self.min_cases, self.min_count, self.min_count
        running = [np.cumsum(np.append(0, each)) for each in (tally.trials, tally.events, tally.trials - tally.events)]
        starts = [0]
        while starts[-1] <= len(tally):
            ends = (np.searchsorted(sums, sums[starts[-1]] + need) for sums, need in zip(running, needs, strict=True))
            starts.append(int(max(ends)))
        return np.array(starts[:-2] or [0])  # the last bin takes in what is left over

    def span(self, tally: Tally) -> tuple[float, float] | None:
        """The range of a number that can be shown: enough cases reach each end. None if there is no such range."""
        if self.min_cases == 1:
            return float(tally.values[0]), float(tally.values[-1])
        reach = np.cumsum(tally.trials)
        first, last = np.searchsorted(reach, [self.min_cases, reach[-1] - self.min_cases + 1])
        if first >= last:
            return None
        low, high = float(tally.values[first]), float(tally.values[last])
        # An end that only a few cases have exactly is rounded inward, but on skewed data not past many others.
        depth = min(max(2 * self.min_cases, reach[-1] // 100), reach[-1] // 2)
        inner_low, inner_high = tally.values[np.searchsorted(reach, [depth, reach[-1] - depth + 1])].tolist()
        decimals = 1 - math.floor(math.log10(high - low))
        if tally.trials[first] < self.min_cases:
            low = _rounded_up(low, decimals, inner_low)
        if tally.trials[last] < self.min_cases:
            high = -_rounded_up(-high, decimals, -inner_high)
        return low, high

    def reached(self, tally: Tally, values: Array) -> Array:
        """The values, such as quantiles, with NaN for those that too few cases reach."""
        reach = np.cumsum(np.append(0, tally.trials))
        at_most = reach[np.searchsorted(tally.values, values, side="right")]
        at_least = reach[-1] - reach[np.searchsorted(tally.values, values)]
        return np.where(np.minimum(at_most, at_least) >= self.min_cases, values, np.nan)

    def counted(self, cases: float, unit: Noun) -> str:
        """For a finding's message."""
        return f"fewer than {unit.counted(self.fewest_cases)}" if self.is_small(cases) else unit.counted(cases)

    @property
    def rule(self) -> str:
        """What is too small, for a sentence."""
        if self.min_count < self.min_cases:
            counts = "" if self.min_count == 1 else f", or fewer than {self.min_count} events or non-events"
            return f"fewer than {self.min_cases} observations{counts}"
        return f"fewer than {self.min_count} events or non-events"

    @property
    def setting(self) -> str:
        return "`output.min_cases`" if self.min_count == 1 else "`output.min_count`"
