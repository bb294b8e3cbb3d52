"""One panel on matplotlib's Axes: its scales, ticks, titles and legend, and then its marks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator, NullLocator

from reportgen.document.plots import Panel
from reportgen.render.plots import layout as measures
from reportgen.render.plots.fonts import Font, printable
from reportgen.render.plots.layout import EDGE, PanelLayout, tick_room
from reportgen.render.plots.marks import Marks, legend_keys
from reportgen.render.plots.style import setting
from reportgen.render.scales import Ticks


def axes_kind(panel: Panel) -> tuple[bool, bool, bool]:
    """Panels of one kind can be drawn, in turn, on the same Axes."""
    return panel.x.scale == "log", panel.y.scale == "log", bool(panel.y.categories)


def new_axes(figure: Figure, panel: Panel) -> Axes:
    log_x, log_y, has_rows = axes_kind(panel)
    axes = figure.add_axes((0, 0, 1, 1), xscale="log" if log_x else None, yscale="log" if log_y else None)
    axes.set_autoscale_on(False)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_minor_locator(NullLocator())
    axes.xaxis.label.set_linespacing(1.25)
    axes.yaxis.label.set(verticalalignment="top", linespacing=1.25)
    if has_rows:
        axes.yaxis.label.set(rotation=0, horizontalalignment="left", verticalalignment="bottom", fontweight="bold")
    return axes


def draw_panel(axes: Axes, layout: PanelLayout) -> None:
    set_limits(axes, layout)
    label_x_axis(axes, layout)
    label_y_axis(axes, layout)
    for artist in draw_contents(axes, layout).artists:
        axes.add_artist(artist)


def set_limits(axes: Axes, layout: PanelLayout) -> None:
    y_limits = layout.y.limits[::-1] if layout.panel.y.categories else layout.y.limits
    axes.viewLim.set_points(np.column_stack([layout.x.limits, y_limits]))


def label_x_axis(axes: Axes, layout: PanelLayout) -> None:
    _set_ticks(axes.xaxis, layout.x_ticks)
    axes.xaxis.label.set_text(layout.x_label)
    axes.xaxis.set_label_coords(0.5, layout.fractions(0, layout.x_label_top)[1])


def label_y_axis(axes: Axes, layout: PanelLayout) -> None:
    """The names of categories line up on the left, as in a table, beneath the axis's label."""
    _, top, _, bottom = layout.box
    _set_ticks(axes.yaxis, layout.y_ticks)
    axes.yaxis.label.set_text(layout.y_label)
    if not layout.panel.y.categories:
        axes.yaxis.set_label_coords(*layout.fractions(EDGE, (top + bottom) / 2))
        return
    axes.yaxis.set_label_coords(*layout.fractions(EDGE, top - 4))
    axes.yaxis.set_tick_params(pad=layout.x.start - EDGE - tick_room("y") + setting("ytick.major.pad"))
    for tick in axes.yaxis.get_major_ticks(len(layout.y_ticks)):
        tick.label1.set_horizontalalignment("left")


def draw_contents(axes: Axes, layout: PanelLayout) -> Marks:
    """All but the axes themselves. The marks are left for the caller to add, or to draw at once."""
    if layout.title:
        across, up = layout.fractions(EDGE, EDGE)
        axes.set_title(layout.title, loc="center", x=across, y=up, pad=0, ha="left", va="top")
    if layout.legend:
        _legend(axes, layout)
    if layout.panel.columns:
        _number_columns(axes, layout)
    marks = Marks(axes, layout)
    marks.draw()
    return marks


def _set_ticks(axis: XAxis | YAxis, ticks: Ticks) -> None:
    axis.set_major_locator(FixedLocator([at for at, _ in ticks]))
    axis.set_major_formatter(FixedFormatter([label for _, label in ticks]))
    for tick in axis.get_major_ticks(len(ticks)):
        tick.label1.set_in_layout(False)  # they are measured already


def _number_columns(axes: Axes, layout: PanelLayout) -> None:
    font, top = Font.named("ytick.labelsize"), layout.box[1]
    for column, title, end in zip(layout.panel.columns, layout.column_titles, layout.column_ends, strict=True):
        common: dict[str, Any] = {"transform": axes.transAxes, "ha": "right"}
        size = Font.named("axes.labelsize").size
        for index, line in enumerate(reversed(title.splitlines())):
            place = layout.fractions(end, top - 4 - 1.25 * size * index)
            axes.text(*place, line, va="bottom", weight="bold", size=size, **common)
        for at, _ in layout.y_ticks:
            cell = printable(column.cells[int(at)])
            axes.text(*layout.fractions(end, layout.y(at)), cell, va="center", size=font.size, **common)


def _legend(axes: Axes, layout: PanelLayout) -> None:
    # matplotlib fills a legend by columns, and people read one by rows.
    order = sorted(range(len(layout.legend)), key=lambda index: index % layout.legend_columns)
    keys = legend_keys(layout.panel)
    axes.legend(
        [keys[index] for index in order],
        [layout.legend[index] for index in order],
        loc="upper left",
        bbox_to_anchor=layout.fractions(EDGE, layout.legend_top + 2),
        ncols=layout.legend_columns,
        borderpad=0,
        borderaxespad=0,
        handlelength=measures.LEGEND_KEY,
        handletextpad=measures.LEGEND_PAD,
        columnspacing=measures.LEGEND_GAP,
        labelspacing=measures.LEGEND_LEADING,
    )
