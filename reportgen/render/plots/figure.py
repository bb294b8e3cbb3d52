"""A whole figure of the report as a matplotlib Figure: for callers in Python, and for a journal's files."""

import io
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text

from reportgen.document.picture import DOTS_PER_INCH, Picture
from reportgen.document.plots import Flow, Plot
from reportgen.render.drawings import arranged
from reportgen.render.plots.flow import FlowLayout, draw_flow
from reportgen.render.plots.fonts import Font, families_for
from reportgen.render.plots.layout import PanelLayout, lay_out
from reportgen.render.plots.panel import draw_panel, new_axes
from reportgen.render.plots.style import styled

POINTS_PER_INCH = 72
_FILE_OPTIONS: dict[str, dict] = {
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {},
    "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}
_MOST_DOTS = 60_000  # along one side; Agg stops at 2 ** 16


def layouts_of(plot: Plot, alone: bool) -> Sequence[PanelLayout | FlowLayout]:
    return [FlowLayout(plot)] if isinstance(plot, Flow) else lay_out(plot, alone)


def place(
    axes: Axes, layout: PanelLayout | FlowLayout, size: tuple[float, float], corner: tuple[float, float] = (0, 0)
) -> None:
    """Put the axes where the layout has them, with the plot's corner at `corner` of a figure of that size."""
    (left, top, right, bottom), (width, height) = layout.box, size
    across, up = (corner[0] + left) / width, 1 - (corner[1] + bottom) / height
    axes.set_position((across, up, (right - left) / width, (bottom - top) / height))


def figure_of(plots: Sequence[Plot | Picture], sheet: str) -> Figure:
    with styled(sheet):
        if isinstance(plots[0], Picture):
            return _figure_of_picture(plots[0])
        layouts = [
            each for plot in plots if not isinstance(plot, Picture) for each in layouts_of(plot, len(plots) == 1)
        ]
        corners, size = arranged([(layout.width, layout.height) for layout in layouts])
        figure = Figure((size[0] / POINTS_PER_INCH, size[1] / POINTS_PER_INCH))
        for layout, corner in zip(layouts, corners, strict=True):
            if isinstance(layout, FlowLayout):
                axes = figure.add_axes((0, 0, 1, 1))
                draw_flow(axes, layout)
            else:
                axes = new_axes(figure, layout.panel)
                draw_panel(axes, layout)
                axes.get_xticklabels(), axes.get_yticklabels()  # matplotlib fills these in only when asked
            place(axes, layout, size, corner)
        texts = figure.findobj(Text)
        families = families_for((text.get_text() for text in texts), list(Font.named().families))
        for text in texts:
            text.set_fontfamily(families)
        return figure


def _figure_of_picture(picture: Picture) -> Figure:
    pixels = imread(io.BytesIO(picture.content))
    figure = Figure((pixels.shape[1] / DOTS_PER_INCH, pixels.shape[0] / DOTS_PER_INCH), dpi=DOTS_PER_INCH)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.imshow(pixels, interpolation="none")
    return figure


def figure_files(plots: Sequence[Plot | Picture], suffixes: Sequence[str], sheet: str) -> dict[str, bytes]:
    """The figure as PDF, PNG or TIFF, by suffix."""
    files = {}
    with styled(sheet):
        figure = figure_of(plots, sheet)
        resolution = min(DOTS_PER_INCH, _MOST_DOTS // figure.get_figheight())
        for suffix in suffixes:
            file = io.BytesIO()
            figure.savefig(file, format=suffix, dpi=resolution, **_FILE_OPTIONS[suffix])
            files[suffix] = file.getvalue()
    return files
