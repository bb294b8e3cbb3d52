"""A plot as data: axes, and the points, lines, bands and rules between them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

Values = Sequence[float]


@dataclass
class Axis:
    label: str
    scale: Literal["linear", "log", "percent", "date", "time"] = "linear"
    categories: Sequence[str] = ()  # when given, positions are indices into these
    limits: tuple[float, float] | None = None


@dataclass
class Points:
    x: Values
    y: Values
    tips: Sequence[str] = ()  # shown on hover
    sizes: Values = ()  # areas are in proportion
    low: Values = ()  # intervals run along y, or along x where y holds categories
    high: Values = ()
    labels: Sequence[str] = ()  # printed beside a point, to flag it
    series: str = ""


@dataclass
class Line:
    x: Values
    y: Values
    series: str = ""
    guide: bool = False  # a line to compare with, not a result


@dataclass
class Band:
    x: Values
    low: Values
    high: Values
    series: str = ""


@dataclass
class Rule:
    axis: Literal["x", "y"]
    at: float


Mark = Points | Line | Band | Rule


@dataclass
class Panel:
    x: Axis
    y: Axis
    marks: list[Mark]
    alt: str  # what the plot shows, for readers who cannot see it
    title: str = ""


def estimates_panel(
    categories: Sequence[str], axis: Axis, values: Values, low: Values, high: Values, alt: str, tips: Sequence[str] = ()
) -> Panel:
    """Estimates with their intervals, one beneath another."""
    points = Points(values, range(len(categories)), tips, low=low, high=high)
    return Panel(axis, Axis("", categories=categories), [points], alt)


@dataclass
class Forest:
    """Estimates that go with a table's rows. A page draws them inside the table, and other formats beneath it."""

    axis: Axis
    labels: list[str] = field(default_factory=list)
    estimates: list[tuple[float, float, float] | None] = field(default_factory=list)  # value, low, high

    @property
    def no_effect(self) -> float:
        return 1 if self.axis.scale == "log" else 0

    @property
    def bounded_axis(self) -> Axis:
        """One very wide interval must not squeeze the rest, so it runs off the edge."""
        values, lows, highs = zip(*filter(None, self.estimates), strict=True)
        low, high = max(min(lows), min(1, *values) / 30), min(max(highs), max(1, *values) * 30)
        is_cut = self.axis.scale == "log" and (low, high) != (min(lows), max(highs))
        return replace(self.axis, limits=(min(low, 1) / 1.1, max(high, 1) * 1.1)) if is_cut else self.axis

    def panel(self) -> Panel:
        drawn = [(label, *estimate) for label, estimate in zip(self.labels, self.estimates, strict=True) if estimate]
        labels, values, low, high = zip(*drawn, strict=True)
        alt = f"Forest plot of each row's {self.axis.label.lower()}, with its interval."
        panel = estimates_panel(labels, self.bounded_axis, values, low, high, alt)
        panel.marks.insert(0, Rule("x", self.no_effect))
        return panel
