"""Each kind of mark as matplotlib's artists. A series differs in shape and dash as well as in colour."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon, Rectangle

from reportgen.document.plots import Area, Band, Bars, Histogram, Line, Panel, Points, Rug, Rule
from reportgen.render.plots.fonts import Font
from reportgen.render.plots.layout import PanelLayout
from reportgen.render.plots.style import PAPER, SOFT, setting
from reportgen.render.plots.tips import tip_of

_DASHES = (
    "-",
    (0, (3.5, 1.5)),
    (0, (1, 1.5)),
    (0, (4.5, 1.5, 1, 1.5)),
    (0, (6, 2)),
    (0, (2, 2)),
    (0, (3, 1, 1, 1, 1, 1)),
)
_SHAPES = "os^Dv>P"  # there are more dashes and shapes than colours, so that a seventh series is not the first again
_GUIDE: dict[str, Any] = {"color": SOFT, "linewidth": 1, "linestyle": (0, (4, 3)), "marker": "none"}
_DENSE = 60  # more points than this are drawn smaller
_APART = 9  # between the series in one category's row
_HISTOGRAM_HEIGHT, _RUG_HEIGHT = 0.18, 0.04  # as shares of the axes' height
_BAR_WIDTH, _FILL_OPACITY = 0.7, 0.8
A = TypeVar("A", bound=Artist)
Box = tuple[float, float, float, float]  # left, top, right, bottom


class Pen(NamedTuple):
    colour: Any
    dashes: Any
    shape: str

    @classmethod
    def of(cls, panel: Panel, series: str) -> "Pen":
        index = panel.series.index(series) if series else 0
        cycle = list(setting("axes.prop_cycle"))
        given = cycle[index % len(cycle)]
        return cls(
            given.get("color", setting("text.color")),
            given.get("linestyle", _DASHES[index % len(_DASHES)]),
            given.get("marker", _SHAPES[index % len(_SHAPES)]),
        )


def legend_keys(panel: Panel) -> list[Artist]:
    keys: list[Artist] = []
    for name in panel.series:
        pen, kinds = Pen.of(panel, name), {type(mark) for mark in panel.marks if getattr(mark, "series", "") == name}
        if kinds & {Line, Points}:
            dashes: Any = pen.dashes if Line in kinds else "none"
            shape = pen.shape if Points in kinds else "none"
            keys.append(Line2D([], [], color=pen.colour, linestyle=dashes, marker=shape, markeredgewidth=0))
        else:
            keys.append(Patch(facecolor=pen.colour, alpha=0.16 if kinds == {Band} else _FILL_OPACITY, linewidth=0))
    return keys


class Marks:
    """Makes a panel's lines and shapes, ready to draw on its axes, and keeps what each shows on hover."""

    def __init__(self, axes: Axes, layout: PanelLayout) -> None:
        self.axes, self.layout, self.panel, self.x, self.y = axes, layout, layout.panel, layout.x, layout.y
        self.has_rows = bool(self.panel.y.categories)
        self.artists: list[Artist] = []
        self.tips: dict[Artist, Sequence[str]] = {}  # one for each of the artist's points, or for its one shape
        self._labelled: list[Box] = []
        self._stacked: dict[tuple[type, float], float] = defaultdict(float)

    def draw(self) -> None:
        methods: dict[type, Callable[[Any], None]] = {
            Points: self._points,
            Line: self._line,
            Band: self._band,
            Rule: self._rule,
            Area: self._area,
            Bars: self._bars,
            Histogram: self._histogram,
            Rug: self._rug,
        }
        for mark in self.panel.marks:
            methods[type(mark)](mark)

    def _stroke(self, x: Any, y: Any, clip: bool = False, **style: Any) -> Line2D:
        return self._add(Line2D(x, y, **style), clip)

    def _add(self, artist: A, clip: bool = False) -> A:
        artist.set_figure(self.axes.figure)
        artist.set_clip_on(clip)
        if clip:
            artist.set_clip_box(self.axes.bbox)
        if not artist.is_transform_set():
            artist.set_transform(self.axes.transData)
        self.artists.append(artist)
        return artist

    def _fill(self, x: Any, low: Any, high: Any, **style: Any) -> None:
        x, low, high = np.array([x, low, high], dtype=float)
        known = np.isfinite(x) & ~np.isnan(low) & ~np.isnan(high)
        if known.any():
            across = np.clip([*x[known], *x[known][::-1]], *self.x.limits)
            up = np.clip([*high[known], *low[known][::-1]], *self.y.limits)
            self._add(Polygon(np.column_stack([across, up]), linewidth=0, **style))

    def _line(self, mark: Line) -> None:
        pen = Pen.of(self.panel, mark.series)
        style = _GUIDE if mark.guide else {"color": pen.colour, "linestyle": pen.dashes, "marker": "none"}
        self._stroke(mark.x, mark.y, clip=not (self.x.holds(*mark.x) and self.y.holds(*mark.y)), **style)

    def _band(self, mark: Band) -> None:
        self._fill(mark.x, mark.low, mark.high, facecolor=Pen.of(self.panel, mark.series).colour, alpha=0.16)

    def _rule(self, mark: Rule) -> None:
        left, top, right, bottom = self.layout.box
        places: list[tuple[float, float]]
        if mark.axis == "x" and self.x.holds(mark.at):
            self._stroke([mark.at, mark.at], self.y.limits, **_GUIDE)
            places = [(self.x(mark.at), down) for down in range(int(top) + 8, int(bottom), 16)]
        elif mark.axis == "y" and self.y.holds(mark.at):
            self._stroke(self.x.limits, [mark.at, mark.at], **_GUIDE)
            places = [(across, self.y(mark.at) + shift) for shift in (-9, 9) for across in (right, left)]
        else:
            return
        if mark.label:
            self._label(mark.label, places, room=right - left - 8)

    def _stack(self, kind: type, places: Iterable[float], sizes: Iterable[float]) -> tuple[list[float], list[float]]:
        """Where each piece starts and ends, on top of those drawn before it."""
        starts, ends = [], []
        for place, size in zip(places, sizes, strict=True):
            starts.append(self._stacked[kind, place])
            self._stacked[kind, place] += 0 if math.isnan(size) else size
            ends.append(self._stacked[kind, place])
        return starts, ends

    def _area(self, mark: Area) -> None:
        starts, ends = self._stack(Area, mark.x, mark.y)
        self._fill(mark.x, starts, ends, facecolor=Pen.of(self.panel, mark.series).colour, alpha=_FILL_OPACITY)
        self._stroke(mark.x, ends, color=PAPER, linewidth=1, linestyle="-", marker="none")

    def _bars(self, mark: Bars) -> None:
        places, sizes, scale = (mark.y, mark.x, self.y) if self.has_rows else (mark.x, mark.y, self.x)
        thickness = _BAR_WIDTH * self.panel.bar_spacing
        style = {"facecolor": Pen.of(self.panel, mark.series).colour, "edgecolor": PAPER, "alpha": _FILL_OPACITY}
        for index, (place, start, end) in enumerate(zip(places, *self._stack(Bars, places, sizes), strict=True)):
            if end == start or not scale.holds(place):
                continue
            if self.has_rows:
                bar = Rectangle((start, place - thickness / 2), end - start, thickness, linewidth=0.5, **style)
            else:
                bar = Rectangle((place - thickness / 2, start), thickness, end - start, linewidth=0.5, **style)
            self._add(bar, clip=True)
            if mark.tips:
                self.tips[bar] = [mark.tips[index]]

    def _histogram(self, mark: Histogram) -> None:
        widths = np.diff([self.x.share(edge) for edge in mark.edges])
        density = np.divide(mark.counts, widths, out=np.zeros(len(widths)), where=widths > 0)
        if density.any():
            across = np.repeat(np.clip(mark.edges, *self.x.limits), 2)
            up = [0, *np.repeat(_HISTOGRAM_HEIGHT * density / density.max(), 2), 0]
            style: dict[str, Any] = {"facecolor": SOFT, "alpha": 0.3, "linewidth": 0, "zorder": 0.8}
            outline = Polygon(np.column_stack([across, up]), transform=self.axes.get_xaxis_transform(), **style)
            self._add(outline)

    def _rug(self, mark: Rug) -> None:
        places = [at for at in mark.x if self.x.holds(at)]
        up = np.tile([0, _RUG_HEIGHT, math.nan], len(places))
        style = {"color": setting("text.color"), "linewidth": 1, "linestyle": "-", "marker": "none"}
        self._stroke(np.repeat(places, 3), up, transform=self.axes.get_xaxis_transform(), **style)

    def _points(self, mark: Points) -> None:
        pen, x, y = Pen.of(self.panel, mark.series), np.array(mark.x, dtype=float), np.array(mark.y, dtype=float)
        if self.has_rows and mark.series:
            offset = self.panel.side_by_side.index(mark.series) - (len(self.panel.side_by_side) - 1) / 2
            y += offset * _APART / (self.y(self.y.low + 1) - self.y(self.y.low))
        is_dense = len(x) > _DENSE and not self.has_rows
        known = [index for index in range(len(x)) if not (math.isnan(mark.x[index]) or math.isnan(mark.y[index]))]
        if self.has_rows:
            known = [index for index in known if self.y.holds(mark.y[index])]
        if len(mark.low):
            self._intervals(mark, known, y if self.has_rows else x, pen, 0.5 if is_dense else 1.2)
        usual, largest = setting("lines.markersize"), max(mark.sizes, default=0)
        by_size = defaultdict(list)  # matplotlib draws markers of one size far quicker than a scatter of many
        for index in known:
            if self.x.holds(mark.x[index]) and self.y.holds(mark.y[index]):
                area = mark.sizes[index] / largest if largest else 0.17 if is_dense else 0.41
                by_size[max(round(usual * 11 / 7 * math.sqrt(area)), 4)].append(index)
        style = {"color": pen.colour, "marker": pen.shape, "markeredgecolor": PAPER, "markeredgewidth": 0.4}
        for size, indices in sorted(by_size.items(), reverse=True):
            dots = self._stroke(x[indices], y[indices], linestyle="none", markersize=size, zorder=2.5, **style)
            self.tips[dots] = [tip_of(self.panel, mark, index) for index in indices]
        for index in known:
            if mark.labels and mark.labels[index]:
                self._label(mark.labels[index], [(self.x(x[index]), self.y(y[index]))], room=140)

    def _intervals(self, mark: Points, indices: list[int], places: np.ndarray, pen: Pen, weight: float) -> None:
        """An interval that runs off the axis ends in an arrowhead."""
        scale, arrowheads = (self.x, "<>") if self.has_rows else (self.y, "v^")
        ends = np.array([mark.low, mark.high], dtype=float).T[indices]
        drawn = ~np.isnan(ends).any(axis=1)
        ends, places = ends[drawn], places[indices][drawn]
        inside = np.clip(ends, *scale.limits)

        def stroke(along: Any, across: Any, **style: Any) -> None:
            self._stroke(*((along, across) if self.has_rows else (across, along)), color=pen.colour, **style)

        gaps = np.full(len(places), math.nan)
        stroke(
            np.column_stack([inside, gaps]).ravel(),
            np.repeat(places, 3),
            linewidth=weight,
            linestyle="-",
            marker="none",
        )
        for side, arrowhead in enumerate(arrowheads):
            cut = [not scale.holds(end) for end in ends[:, side]]
            if any(cut):
                stroke(
                    inside[cut, side], places[cut], linestyle="none", marker=arrowhead, markersize=5, markeredgewidth=0
                )

    def _label(self, text: str, places: Sequence[tuple[float, float]], room: float) -> None:
        """Beside the first place that has a free side. With none, a point's name is left to its tip."""
        font, (left, top, right, bottom) = Font.named(), self.layout.box
        text = font.wrap(text, room, most_lines=1)
        width, half = font.width(text), font.leading / 2
        for across, down in places:
            for start, align in (across + 6, "left"), (across - 6 - width, "right"):
                box = start, down - half, start + width, down + half
                is_inside = left <= box[0] and box[2] <= right and top - half <= box[1] and box[3] <= bottom + half
                if is_inside and not any(_overlap(box, other) for other in self._labelled):
                    self._labelled.append(box)
                    place = self.layout.fractions(box[0] if align == "left" else box[2], down)
                    self.axes.text(*place, text, ha=align, va="center", transform=self.axes.transAxes)
                    return


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
