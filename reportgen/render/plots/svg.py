"""Each plot as SVG, for pages. A report can have a thousand, so one Figure and its Axes serve many in turn."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from reportgen.document.picture import Drawing
from reportgen.document.plots import Panel, Plot
from reportgen.render.plots.compact import ID_PREFIX, compacted
from reportgen.render.plots.figure import POINTS_PER_INCH, layouts_of, place
from reportgen.render.plots.flow import FlowLayout, draw_flow
from reportgen.render.plots.fonts import Font
from reportgen.render.plots.layout import WIDE, PanelLayout
from reportgen.render.plots.panel import axes_kind, draw_contents, label_x_axis, label_y_axis, new_axes, set_limits
from reportgen.render.plots.style import background, has_colours, requested_fonts, styled

_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_spare_axes: dict[tuple, Axes] = {}  # by style sheet and kind of axes
_frames: dict[Axes, tuple] = {}  # how each of those was last placed
_drawn_axes: dict[tuple, str] = {}  # by all that decides how one looks
_MOST_AXES_KEPT = 2000


class _Renderer(RendererSVG):
    """matplotlib's SVG renderer. It would measure every label afresh for each plot, so it is given ours."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        font = Font(tuple(prop.get_family()), prop.get_size_in_points(), prop.get_weight())
        return font.width(s), font.size, 0.24 * font.size

    def open_group(self, s: str, gid: str | None = None) -> None:
        """A group round every tick and line would only lengthen the page."""

    def close_group(self, s: str) -> None:
        """As no group was opened."""


def drawings_of(figures: Sequence[tuple[str, Sequence[Plot]]], sheet: str) -> list[list[Drawing]]:
    """Each figure comes with a name, which starts the ids in its drawings, so that none repeats on a page."""
    with styled(sheet):
        drawn = []
        for name, plots in figures:
            layouts = [(plot, layout) for plot in plots for layout in layouts_of(plot, len(plots) == 1)]
            drawn.append([_drawing(*each, f"{name}-{number}", sheet) for number, each in enumerate(layouts, 1)])
        return drawn


def _drawing(plot: Plot, layout: PanelLayout | FlowLayout, name: str, sheet: str) -> Drawing:
    layers = _flow_layers(layout) if isinstance(layout, FlowLayout) else _panel_layers(layout, sheet)
    if has_colours(sheet):
        layers.insert(0, f'<rect width="{layout.width}" height="{layout.height}" fill="{background()}"/>')
    return Drawing(
        markup="".join(layer.replace(ID_PREFIX, f"{name}-{index}") for index, layer in enumerate(layers)),
        width=layout.width,
        height=layout.height,
        alt=plot.alt,
        is_wide=layout.width == WIDE,
        fonts=requested_fonts(sheet),
        has_colours=has_colours(sheet),
    )


def _flow_layers(layout: FlowLayout) -> list[str]:
    axes = Figure(dpi=POINTS_PER_INCH).add_axes((0, 0, 1, 1))
    draw_flow(axes, layout)
    _resize(axes, layout)
    return [_svg([axes], layout)]


def _panel_layers(layout: PanelLayout, sheet: str) -> list[str]:
    """The x axis, the y axis, and the rest. Ticks take most of the time, so an axis that recurs is drawn once."""
    axes = _cleared_axes(layout.panel, sheet)
    frame = sheet, axes_kind(layout.panel), layout.width, layout.height, layout.box
    if _frames.get(axes) != frame:
        _resize(axes, layout)
        _frames[axes] = frame
    set_limits(axes, layout)
    x_axis = "x", frame, layout.x.limits, tuple(layout.x_ticks), layout.x_label, layout.x_label_top
    y_axis = "y", frame, layout.y.limits, tuple(layout.y_ticks), layout.y_label
    if len(_drawn_axes) > _MOST_AXES_KEPT:
        _drawn_axes.clear()
    if x_axis not in _drawn_axes:
        label_x_axis(axes, layout)
        _drawn_axes[x_axis] = _svg([axes.patch, axes.xaxis, *axes.spines.values()], layout)
    if y_axis not in _drawn_axes:
        label_y_axis(axes, layout)
        _drawn_axes[y_axis] = _svg([axes.yaxis], layout)
    marks = draw_contents(axes, layout)
    for number, artist in enumerate(marks.tips):
        artist.set_url(str(number))  # the renderer wraps the artist in a link, which then finds its tips
    contents = sorted([*marks.artists, *_words_on(axes), axes.title], key=Artist.get_zorder)
    return [_drawn_axes[x_axis], _drawn_axes[y_axis], _svg(contents, layout, list(marks.tips.values()))]


def _svg(artists: Sequence[Artist], layout: PanelLayout | FlowLayout, tips: Sequence[Sequence[str]] = ()) -> str:
    file = io.StringIO()
    renderer = _Renderer(layout.width, layout.height, file, metadata=_NO_METADATA)
    for artist in artists:
        artist.draw(renderer)
    renderer.finalize()
    return compacted(file.getvalue(), tips)


def _resize(axes: Axes, layout: PanelLayout | FlowLayout) -> None:
    assert isinstance(axes.figure, Figure)
    inches = layout.width / POINTS_PER_INCH, layout.height / POINTS_PER_INCH
    if inches != tuple(axes.figure.get_size_inches()):
        axes.figure.set_size_inches(*inches, forward=False)
    place(axes, layout, (layout.width, layout.height))


def _cleared_axes(panel: Panel, sheet: str) -> Axes:
    key = sheet, axes_kind(panel)
    if key not in _spare_axes:
        _spare_axes[key] = new_axes(Figure(dpi=POINTS_PER_INCH), panel)
    axes = _spare_axes[key]
    for artist in _words_on(axes):
        artist.remove()
    axes.title.set_text("")
    return axes


def _words_on(axes: Axes) -> list[Artist]:
    return [*axes.texts, *filter(None, [axes.get_legend()])]
