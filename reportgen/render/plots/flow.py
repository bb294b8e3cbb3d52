"""A flow diagram: stages down the left, joined by arrows, with what was excluded between them on the right."""

import math
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from reportgen.document.plots import Flow
from reportgen.render.plots.fonts import Font
from reportgen.render.plots.layout import ALONE, EDGE
from reportgen.render.plots.style import setting

_STAGE_WIDTH, _SIDE_LEFT = 200, 150
_PADDING, _GAP = 8, 12
_MOST_LINES = 12


@dataclass
class TextBox:
    text: str
    left: float
    top: float
    right: float
    bottom: float


class FlowLayout:
    def __init__(self, flow: Flow) -> None:
        self.width = ALONE
        self.stages: list[TextBox] = []
        self.exclusions: list[TextBox] = []
        top: float = EDGE
        for stage in flow.stages:
            self.stages.append(_boxed([stage.text], EDGE, top, EDGE + _STAGE_WIDTH))
            top = self.stages[-1].bottom + 2 * _GAP
            if stage.excluded:
                self.exclusions.append(_boxed(list(stage.excluded), _SIDE_LEFT, top - _GAP, self.width - EDGE))
                top = self.exclusions[-1].bottom + _GAP + 4
        self.height = math.ceil(max(box.bottom for box in self.stages + self.exclusions) + EDGE)
        self.box = 0, 0, self.width, self.height


def _boxed(paragraphs: list[str], left: float, top: float, right: float) -> TextBox:
    font = Font.named()
    wrapped = [font.wrap(each, right - left - 2 * _PADDING - font.size, _MOST_LINES) for each in paragraphs]
    if len(wrapped) > 1:  # a hanging indent shows where each reason starts
        wrapped = [each.replace("\n", "\n\u2003") for each in wrapped]
    text = "\n".join(wrapped)
    return TextBox(text, left, top, right, top + font.height(text) + 2 * _PADDING)


def draw_flow(axes: Axes, layout: FlowLayout) -> None:
    axes.set(xlim=(0, layout.width), ylim=(layout.height, 0))
    axes.set_axis_off()
    colour, leading, stem = setting("text.color"), Font.named().leading, EDGE + _STAGE_WIDTH / 2
    for box in layout.stages + layout.exclusions:
        size = box.right - box.left, box.bottom - box.top
        axes.add_artist(Rectangle((box.left, box.top), *size, fill=False, edgecolor=colour, linewidth=0.8))
        across, align = (stem, "center") if box in layout.stages else (box.left + _PADDING, "left")
        for index, line in enumerate(box.text.splitlines()):
            axes.text(across, box.top + _PADDING + leading * (index + 0.5), line, ha=align, va="center")
    arrow = {
        "color": colour,
        "linewidth": 0.8,
        "linestyle": "-",
        "markevery": [1],
        "markersize": 6,
        "markeredgewidth": 0,
    }
    for above, below in zip(layout.stages, layout.stages[1:], strict=False):
        axes.plot([stem, stem], [above.bottom, below.top - 3], marker="v", **arrow)
    for box in layout.exclusions:
        middle = (box.top + box.bottom) / 2
        axes.plot([stem, box.left - 3], [middle, middle], marker=">", **arrow)
