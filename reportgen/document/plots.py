"""A plot as data: axes, and the points, lines, bands and rules between them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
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
    """A dashed line across the plot, at a value on one axis."""

    axis: Literal["x", "y"]
    at: float
    label: str = ""  # printed beside it, as "ED50 = 52"


@dataclass
class Area:
    """A panel's areas are stacked in their order, so they must share their `x`."""

    x: Values
    y: Values  # the height of this layer alone
    series: str = ""


@dataclass
class Bars:
    """A panel's bars are stacked in their order. They lie along x where y holds categories, and otherwise stand."""

    x: Values
    y: Values
    tips: Sequence[str] = ()
    series: str = ""


@dataclass
class Histogram:
    """The distribution of x, in grey along the foot of the plot. Its heights are not on the y axis."""

    edges: Values  # one more than the counts
    counts: Values


@dataclass
class Rug:
    """Short strokes along the foot of the plot, as at a spline's knots."""

    x: Values


Mark = Points | Line | Band | Rule | Area | Bars | Histogram | Rug


@dataclass
class NumberColumn:
    """Printed to the right of a plot whose y axis holds categories."""

    title: str
    cells: Sequence[str]  # one for each category


@dataclass
class Panel:
    x: Axis
    y: Axis
    marks: list[Mark]
    alt: str  # what the plot shows, for readers who cannot see it
    title: str = ""
    columns: Sequence[NumberColumn] = ()
    headings: Collection[int] = ()  # if given, the other categories on the y axis are indented beneath these

    @cached_property
    def series(self) -> list[str]:
        return list(dict.fromkeys(name for mark in self.marks if (name := getattr(mark, "series", ""))))

    @cached_property
    def side_by_side(self) -> list[str]:
        """The series whose points share each category's row."""
        return list(dict.fromkeys(mark.series for mark in self.marks if isinstance(mark, Points) and mark.series))

    @cached_property
    def bar_spacing(self) -> float:
        if self.x.categories or self.y.categories:
            return 1
        places = sorted({at for mark in self.marks if isinstance(mark, Bars) for at in mark.x})
        return min((after - before for before, after in pairwise(places)), default=1)

    def extent(self, side: Literal["x", "y"]) -> Iterator[float]:
        """The values that one axis must reach."""
        is_measured = side == ("x" if self.y.categories else "y")  # intervals and stacks run along this axis
        stacks: dict[tuple[type, float], float] = defaultdict(float)
        for mark in self.marks:
            match mark:
                case Rule() if mark.axis == side:
                    yield mark.at
                case Area() | Bars() if is_measured:
                    places, sizes = (mark.y, mark.x) if side == "x" else (mark.x, mark.y)
                    for place, size in zip(places, sizes, strict=True):
                        stacks[type(mark), place] += 0 if math.isnan(size) else size
                        yield from (0, stacks[type(mark), place])
                case Bars():
                    yield from (at + half * self.bar_spacing for at in mark.x for half in (-0.5, 0.5))
                case Points() | Band() if is_measured:
                    yield from (*getattr(mark, side, ()), *mark.low, *mark.high)
                case Points() | Band() | Line() | Area():
                    yield from getattr(mark, side, ())


@dataclass
class Stage:
    text: str  # as "4,240 rows read"
    excluded: Sequence[str] = ()  # a line for each reason that rows leave between this stage and the next


@dataclass
class Flow:
    """A flow diagram: stages one beneath another, with what was excluded in boxes to the side."""

    stages: Sequence[Stage]
    alt: str


Plot = Panel | Flow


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

    @property
    def alt(self) -> str:
        return f"Forest plot of each row's {self.axis.label.lower()}, with its interval."

    def panel(self) -> Panel:
        drawn = [(label, *estimate) for label, estimate in zip(self.labels, self.estimates, strict=True) if estimate]
        labels, values, low, high = zip(*drawn, strict=True)
        panel = estimates_panel(labels, self.bounded_axis, values, low, high, self.alt)
        panel.marks.insert(0, Rule("x", self.no_effect))
        return panel
