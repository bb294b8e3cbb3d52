"""Whole pictures: a panel for a page, a figure for a file, and a forest plot for a table's cells."""

from collections.abc import Sequence

from reportgen.document.plots import Forest, Panel
from reportgen.render.svg import marks, text
from reportgen.render.svg.panel import centred, draw_panel
from reportgen.render.svg.scales import Scale

ALONE, BESIDE, WIDE = 470, 370, 660  # a panel's width
_FOREST = 170
_FONTS = "Helvetica Neue, Helvetica, Arial, Liberation Sans, Noto Sans, sans-serif"


def _width(panel: Panel, alone: bool) -> int:
    """Many long labels get a whole row, so that each needs fewer lines."""
    labels = panel.y.categories
    is_crowded = sum(text.width(label) > 0.42 * (ALONE if alone else BESIDE) for label in labels) > 4
    return WIDE if is_crowded else ALONE if alone else BESIDE


def inline(panel: Panel, alone: bool = True) -> str:
    body, width, height = draw_panel(panel, _width(panel, alone))
    svg = (
        f'<svg class="plot" viewBox="0 0 {width} {height}" role="img" aria-label="{text.safe(panel.alt)}">{body}</svg>'
    )
    return f'<div class="wide scroll" tabindex="0">{svg}</div>' if width == WIDE else svg


def standalone(panels: Sequence[Panel]) -> str:
    """The panels two abreast, on white, so that they also read on a dark page."""
    parts, left, top, width, height = [], 6, 6, 0, 0
    for panel in panels:
        drawn = draw_panel(panel, _width(panel, len(panels) == 1))
        if left > 6 and left + drawn.width > 2 * BESIDE + 20:
            left, top = 6, height
        parts.append(f'<g transform="translate({left} {top})">{drawn.body}</g>')
        left += drawn.width + 14
        width, height = max(width, left - 8), max(height, top + drawn.height + 10)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="{_FONTS}" font-size="{text.SIZE}" fill="#24292f">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>\n'
    )


class ForestCells:
    """Each row's interval, and the axis beneath them, on one scale."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.scale = Scale.fit(
            forest.bounded_axis, [forest.no_effect, *(v for own in forest.estimates for v in own or ())]
        )
        self.scale.start, self.scale.end = 8, _FOREST - 8
        self.rule = f"{self.scale(forest.no_effect):.1f}px"

    def row(self, index: int) -> str:
        if not (estimate := self.forest.estimates[index]):
            return ""
        value, low, high = estimate
        bar = marks.stroke(marks.interval(self.scale, low, high, 8, True), 0, 1.5)
        return _cell(marks.coloured(0, bar + marks.marker(self.scale(value), 8, 3.8, 0, self.forest.labels[index])), 16)

    def axis(self) -> str:
        ticks = self.scale.ticks(horizontal=True)
        path = "".join(f"M{self.scale(at):.1f} 0v4" for at, _ in ticks)
        labels = "".join(centred([label], self.scale(at), 16, _FOREST) for at, label in ticks)
        return _cell(f'<path class="axis" d="{path}"/>{labels}', 20)


def _cell(body: str, height: int) -> str:
    return f'<svg class="plot" width="{_FOREST}" height="{height}" aria-hidden="true">{body}</svg>'
