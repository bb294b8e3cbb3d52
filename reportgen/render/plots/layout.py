"""Where the parts of a panel go. Its margins and its height follow from the measured size of its labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from reportgen.document.plots import Panel
from reportgen.render.plots.fonts import Font
from reportgen.render.plots.style import setting
from reportgen.render.scales import Scale, Ticks

ALONE, BESIDE, WIDE = 440, 370, 660  # a panel's width
EDGE = 2  # kept clear all round
COLUMN_GAP = 14
LEGEND_KEY, LEGEND_PAD, LEGEND_GAP, LEGEND_LEADING = 2.0, 0.4, 1.0, 0.3  # in ems, as matplotlib takes them
_LABEL_SHARE, _WIDE_LABEL_SHARE = 0.42, 0.55  # of the width, for the names of categories
_TALLEST_ROWS = 720  # with the axis and a caption, this fills a printed page
_FEW_CATEGORIES = 12
_MARGIN_STEP = 14  # so that panels with slightly different labels still line up


@dataclass
class PanelLayout:
    panel: Panel
    width: float
    x: Scale
    y: Scale
    height: float = 0
    title: str = ""  # this and the other texts are broken into lines
    x_label: str = ""
    y_label: str = ""
    x_ticks: Ticks = ()
    y_ticks: Ticks = ()
    legend: tuple[str, ...] = ()
    legend_columns: int = 1
    legend_top: float = 0
    x_label_top: float = 0
    column_titles: tuple[str, ...] = ()
    column_ends: tuple[float, ...] = ()

    @property
    def box(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the axes."""
        return self.x.start, min(self.y.start, self.y.end), self.x.end, max(self.y.start, self.y.end)

    def fractions(self, across: float, down: float) -> tuple[float, float]:
        """A place in the panel, in matplotlib's axes coordinates."""
        left, top, right, bottom = self.box
        return (across - left) / (right - left), (bottom - down) / (bottom - top)


def lay_out(panel: Panel, alone: bool) -> list[PanelLayout]:
    """A panel with more categories than a page holds comes in several parts, each with the same x axis."""
    layout = PanelLayout(
        panel, _width(panel, alone), Scale.fit(panel.x, panel.extent("x")), Scale.fit(panel.y, panel.extent("y"))
    )
    layout.title = _title_font().wrap(panel.title, layout.width - 2 * EDGE)
    layout.legend_top = EDGE + _title_font().height(layout.title)
    top = layout.legend_top + _place_legend(layout)
    if not panel.y.categories:
        _place_x_axis(layout, _place_y_axis(layout, top), layout.width - 12)
        return [_finished(layout)]
    return [_finished(part) for part in _place_categories(layout, top)]


def _title_font() -> Font:
    return Font.named("axes.titlesize", setting("axes.titleweight"))


def _label_font() -> Font:
    return Font.named("axes.labelsize", setting("axes.labelweight"))


def tick_room(axis: str) -> float:
    """Between an axis and its ticks' labels."""
    outward = {"out": 1, "inout": 0.5, "in": 0}[setting(f"{axis}tick.direction")]
    return setting(f"{axis}tick.major.pad") + outward * setting(f"{axis}tick.major.size")


def _width(panel: Panel, alone: bool) -> int:
    """Many long labels, or columns of numbers, get a whole row of the page."""
    width, font = ALONE if alone else BESIDE, Font.named("ytick.labelsize")
    too_long = [font.width(label) / (_LABEL_SHARE * width) for label in panel.y.categories]
    is_crowded = sum(lines > 1 for lines in too_long) > 4 or any(lines > 3 for lines in too_long)
    return WIDE if is_crowded or panel.columns else width


def _place_legend(layout: PanelLayout) -> float:
    """Gives its height."""
    if not (series := layout.panel.series):
        return 0
    font = Font.named("legend.fontsize")
    key = (LEGEND_KEY + LEGEND_PAD + LEGEND_GAP) * font.size
    layout.legend = tuple(font.wrap(name, layout.width - key) for name in series)
    fitting = int(layout.width // (key + max(map(font.width, layout.legend))))
    layout.legend_columns = min(max(fitting, 1), len(series))
    rows = math.ceil(len(series) / layout.legend_columns)
    return rows * (max(map(font.height, layout.legend)) + LEGEND_LEADING * font.size) + 2


def _place_y_axis(layout: PanelLayout, top: float) -> float:
    """Gives the left edge of the axes."""
    font, length = Font.named("ytick.labelsize"), round(0.3 * layout.width + 70)
    layout.y.end = top + font.leading / 2 + 2
    layout.y.start = layout.y.end + length
    layout.y_ticks = layout.y.ticks(lambda label: 2 * font.leading)
    layout.y_label = _label_font().wrap(layout.panel.y.label, length)
    widest = max((font.width(label) for _, label in layout.y_ticks), default=0)
    needed = EDGE + _label_font().height(layout.y_label) + tick_room("y") + widest
    return _MARGIN_STEP * math.ceil(needed / _MARGIN_STEP) + 3


def _place_categories(layout: PanelLayout, top: float) -> Iterator[PanelLayout]:
    panel, font, bold = layout.panel, Font.named("ytick.labelsize"), Font.named("axes.labelsize", "bold")
    right = layout.width - EDGE
    titles: list[str] = []
    ends: list[float] = []
    for column in reversed(panel.columns):
        room = max([*map(font.width, column.cells), *map(bold.width, column.title.split(" "))]) + 1
        titles.insert(0, bold.wrap(column.title, room))
        ends.insert(0, right)
        right -= room + COLUMN_GAP
    layout.column_titles, layout.column_ends = tuple(titles), tuple(ends)
    labels = _category_labels(panel, font, (_WIDE_LABEL_SHARE if layout.width == WIDE else _LABEL_SHARE) * right)
    left = EDGE + max(map(font.width, labels)) + tick_room("y")
    _place_x_axis(layout, left, min(right, layout.width - 12))
    layout.y_label = bold.wrap(panel.y.label, right - EDGE)
    top += max(map(bold.height, [layout.y_label, *titles])) + 6
    row = max(max(map(font.height, labels)) + 5, 9 * len(panel.side_by_side) + 8)
    if len(labels) < _FEW_CATEGORIES:
        row = max(row, 26)
    parts = math.ceil(len(labels) / max(_TALLEST_ROWS // row, 1))
    size = math.ceil(len(labels) / parts)
    for first in range(0, len(labels), size):
        rows = range(first, min(first + size, len(labels)))
        y = Scale(panel.y, rows[0] - 0.5, rows[-1] + 0.5, top, top + row * len(rows))
        yield replace(layout, y=y, y_ticks=[(at, labels[at]) for at in rows])


def _category_labels(panel: Panel, font: Font, room: float) -> list[str]:
    """Shortened only when very long, and never so that two read alike."""
    for most_lines in 5, 40:
        labels = [font.wrap(label, room, most_lines) for label in panel.y.categories]
        if len(set(labels)) == len(set(panel.y.categories)):
            break
    if not panel.headings:
        return labels
    indent = "\u2003"
    return [
        label if at in panel.headings else indent + label.replace("\n", f"\n{indent}")
        for at, label in enumerate(labels)
    ]


def _place_x_axis(layout: PanelLayout, left: float, right: float) -> None:
    x, font = layout.x, Font.named("xtick.labelsize")
    x.start, x.end = left, right
    if names := x.axis.categories:
        longest_word = max(font.width(word) for name in names for word in name.split(" "))
        room = max((right - left) / len(names) - font.size - 1, min(longest_word, 110))
        x.axis = replace(x.axis, categories=[font.wrap(name, room) for name in names])
    ticks = x.ticks(lambda label: font.width(label) + font.size)
    if ticks:  # the outermost labels are centred on their ticks, so may need the axis to draw in
        (first, first_label), (last, last_label) = ticks[0], ticks[-1]
        x.start += max(font.width(first_label) / 2 + EDGE - x(first), 0) * 1.2
        x.end -= max(x(last) + font.width(last_label) / 2 + EDGE - layout.width, 0) * 1.2
    layout.x_ticks = ticks
    middle = (x.start + x.end) / 2
    layout.x_label = _label_font().wrap(x.axis.label, 2 * (min(middle, layout.width - middle) - EDGE), 4)


def _finished(layout: PanelLayout) -> PanelLayout:
    ticks = max((Font.named("xtick.labelsize").height(label) for _, label in layout.x_ticks), default=0)
    layout.x_label_top = layout.box[3] + tick_room("x") + ticks + 3
    layout.height = math.ceil(layout.x_label_top + _label_font().height(layout.x_label) + 2 * EDGE)
    return layout
