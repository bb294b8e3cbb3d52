"""Each plot as SVG, for pages. A report can have a thousand, so one Figure and its Axes serve many in turn."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from reportgen.document.picture import Drawing
from reportgen.document.plots import Panel, Plot
from reportgen.render.plots.compact import compacted
from reportgen.render.plots.figure import POINTS_PER_INCH, layouts_of, place
from reportgen.render.plots.flow import FlowLayout, draw_flow
from reportgen.render.plots.fonts import Font
from reportgen.render.plots.layout import WIDE, Layout
from reportgen.render.plots.panel import axes_kind, draw_panel, new_axes
from reportgen.render.plots.style import has_colours, requested_fonts, styled

_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_spare_axes: dict[tuple, Axes] = {}  # by style sheet and kind of axes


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


def _drawing(plot: Plot, layout: Layout | FlowLayout, name: str, sheet: str) -> Drawing:
    tips: list[Sequence[str]] = []
    if isinstance(layout, FlowLayout):
        axes = _new_figure(sheet).add_axes((0, 0, 1, 1))
        draw_flow(axes, layout)
    else:
        axes = _cleared_axes(layout.panel, sheet)
        for artist, texts in draw_panel(axes, layout).tips.items():
            artist.set_url(str(len(tips)))  # the renderer wraps the artist in a link, which then finds its tips
            tips.append(texts)
    figure, file = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    figure.set_size_inches(layout.width / POINTS_PER_INCH, layout.height / POINTS_PER_INCH, forward=False)
    place(axes, layout, (layout.width, layout.height))
    renderer = _Renderer(layout.width, layout.height, file, metadata=_NO_METADATA)
    figure.draw(renderer)
    renderer.finalize()
    return Drawing(
        markup=compacted(file.getvalue(), name, tips),
        width=layout.width,
        height=layout.height,
        alt=plot.alt,
        is_wide=layout.width == WIDE,
        fonts=requested_fonts(sheet),
        has_colours=has_colours(sheet),
    )


def _new_figure(sheet: str) -> Figure:
    return Figure(dpi=POINTS_PER_INCH, frameon=has_colours(sheet))


def _cleared_axes(panel: Panel, sheet: str) -> Axes:
    key = sheet, *axes_kind(panel)
    if key not in _spare_axes:
        _spare_axes[key] = new_axes(_new_figure(sheet), panel)
    axes = _spare_axes[key]
    for artist in [*axes.lines, *axes.patches, *axes.texts, *filter(None, [axes.get_legend()])]:
        artist.remove()
    return axes
