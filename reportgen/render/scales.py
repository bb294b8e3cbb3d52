"""From values to positions, with ticks at round values that have room for their labels."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise

from reportgen.document.numbers import fixed, read_number, short
from reportgen.document.plots import Axis

Ticks = Sequence[tuple[float, str]]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass
class Scale:
    axis: Axis
    low: float  # of the logarithm, on a log axis
    high: float
    start: float = 0
    end: float = 1

    @classmethod
    def fit(cls, axis: Axis, values: Iterable[float]) -> "Scale":
        if axis.categories:
            return cls(axis, -0.5, len(axis.categories) - 0.5)
        known = [
            value for value in axis.limits or values if math.isfinite(value) and (value > 0 or axis.scale != "log")
        ]
        low, high = (min(known), max(known)) if known else (1, 1)
        if axis.scale == "log":
            low, high = math.log(low), math.log(high)
        if high - low <= 1e-12 * abs(high):  # one value, give or take rounding
            margin = abs(low) * 0.1 or 0.5
            return cls(axis, low - margin, high + margin)
        if axis.limits:
            return cls(axis, low, high)
        # Round ends give like plots, as of several segments, the same axis.
        unit = _round_steps((high - low) / 16)[0]
        low, high = unit * math.floor(low / unit + 1e-9), unit * math.ceil(high / unit - 1e-9)
        margin = (high - low) * 0.035
        return cls(axis, low - margin, high + margin)

    def __call__(self, value: float) -> float:
        return self.start + min(max(self.share(value), 0), 1) * (self.end - self.start)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The least and greatest values on the axis."""
        if self.axis.scale == "log":
            return math.exp(max(self.low, -700)), math.exp(min(self.high, 700))
        return self.low, self.high

    def holds(self, *values: float) -> bool:
        (least, greatest), slack = self.limits, 1e-9
        if self.axis.scale == "log":
            return all(least * (1 - slack) <= value <= greatest * (1 + slack) for value in values)
        slack *= greatest - least
        return all(least - slack <= value <= greatest + slack for value in values)

    def share(self, value: float) -> float:
        if self.axis.scale == "log":
            value = math.log(value) if value > 0 else -math.inf
        return (value - self.low) / (self.high - self.low)

    def ticks(self, room: Callable[[str], float]) -> Ticks:
        """The finest set whose labels do not crowd, given the room that each needs along the axis."""
        ticks: Ticks = []
        for ticks in self._candidates():
            ticks = [tick for tick in ticks if -1e-9 <= self.share(tick[0]) <= 1 + 1e-9]
            needs = [room(label) for _, label in ticks]
            gaps = [abs(self(after[0]) - self(before[0])) for before, after in pairwise(ticks)]
            if ticks and all(gap >= (one + two) / 2 for gap, (one, two) in zip(gaps, pairwise(needs), strict=True)):
                break
        return ticks

    def _candidates(self) -> Iterator[Ticks]:
        low, high, scale = self.low, self.high, self.axis.scale
        if labels := self.axis.categories:
            for every in range(1, len(labels) + 1):
                yield [(float(at), labels[at]) for at in range(len(labels) - 1, -1, -every)][::-1]
        elif scale in ("date", "time"):
            yield from _calendar(low, high, 86400 if scale == "date" else 1)
        elif scale == "log" and high - low > 1.5:
            decades = range(math.floor(low / math.log(10)), math.ceil(high / math.log(10)) + 1)
            for multiples, every in [((1, 2, 5), 1), ((1, 3), 1), *(((1,), n) for n in (1, 2, 3, 5, 10, 50, 200))]:
                values = [m * 10.0**power for power in decades if power % every == 0 and power < 308 for m in multiples]
                yield [(value, _label(value, scale)) for value in values]
        else:
            low, high = (math.exp(low), math.exp(high)) if scale == "log" else (low, high)
            for step in _round_steps((high - low) / 8):
                values = [step * count for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
                values = [value for value in values if value > 0 or scale != "log"]
                yield list(zip(values, _with_equal_decimals([_label(value, scale) for value in values]), strict=True))


def _round_steps(least: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10(least))
    return [unit * multiple for multiple in (1, 2, 5, 10, 20, 50, 100) if unit * multiple >= least]


def _label(value: float, scale: str) -> str:
    if scale == "percent":
        return f"{short(100 * value)}%"
    return f"{value:,.0f}".replace("-", "−") if 1e4 <= abs(value) < 1e15 and value == round(value) else short(value)


def _with_equal_decimals(labels: list[str]) -> list[str]:
    """0.90 beside 0.92. Zero stays 0, and labels with a sign of per cent or an exponent stay as they are."""
    most = max((len(label.partition(".")[2]) for label in labels), default=0)
    if not most or any("%" in label or "e" in label for label in labels):
        return labels
    return [label if label == "0" else fixed(read_number(label), most) for label in labels]


def _calendar(low: float, high: float, seconds: int) -> Iterator[Ticks]:
    first, last = (_EPOCH + timedelta(seconds=min(max(end * seconds, -6e10), 2.5e11)) for end in (low, high))

    def ticks(moments: Iterable[datetime], form: str) -> Ticks:
        return [((moment - _EPOCH).total_seconds() / seconds, moment.strftime(form)) for moment in moments]

    for hours in (1 / 60, 1 / 12, 0.25, 1, 3, 6, 12, 24, 48, 168, 336):
        step = timedelta(hours=hours)
        if (count := (last - first) // step) < 12 and step.total_seconds() >= seconds:
            moments = (_EPOCH + ((first - _EPOCH) // step + index) * step for index in range(count + 2))
            yield ticks(moments, "%d %b %H:%M" if hours < 24 else "%Y-%m-%d")
    months = range(first.year * 12, last.year * 12 + 12)
    for every in (1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000, 24000):
        if len(months) / every < 50:
            moments = (datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in months if month % every == 0)
            yield ticks(moments, "%Y-%m" if every < 12 else "%Y")
