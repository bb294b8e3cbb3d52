"""A forest plot inside the cells of a page's table: a bar in each row, and their scale beneath."""

from html import escape

from reportgen.document.plots import Forest
from reportgen.render.scales import Scale

_WIDTH, _MARGIN = 170, 8
_DIGIT = 7.7  # the width of one in DejaVu Sans, the widest of the common fonts. The labels are all numbers.


class ForestCells:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        ends = [end for estimate in forest.estimates for end in estimate or ()]
        self.scale = Scale.fit(forest.bounded_axis, [forest.no_effect, *ends])
        self.scale.start, self.scale.end = _MARGIN, _WIDTH - _MARGIN
        self.rule = f"{self.scale(forest.no_effect):.1f}px"

    def row(self, index: int) -> str:
        """An end that runs off the scale has an arrowhead."""
        if not (estimate := self.forest.estimates[index]):
            return ""
        value, low, high = map(self.scale, estimate)
        path = f"M{low:.1f} 8H{high:.1f}"
        if not self.scale.holds(estimate[1]):
            path += f"M{low + 5:.1f} 5l-5 3l5 3"
        if not self.scale.holds(estimate[2]):
            path += f"M{high - 5:.1f} 5l5 3l-5 3"
        dot = f'<circle cx="{value:.1f}" cy="8" r="3.8"><title>{escape(self.forest.labels[index])}</title></circle>'
        return _cell(f'<path class="bar" d="{path}"/>{dot}', 16)

    def axis(self) -> str:
        ticks = self.scale.ticks(lambda label: _label_width(label) + 10)
        path = "".join(f"M{self.scale(at):.1f} 0v4" for at, _ in ticks)
        labels = []
        for at, label in ticks:
            half = _label_width(label) / 2
            labels.append(f'<text x="{min(max(self.scale(at), half), _WIDTH - half):.0f}" y="16">{label}</text>')
        return _cell(f'<path class="ticks" d="{path}"/>{"".join(labels)}', 20)


def _label_width(label: str) -> float:
    return _DIGIT * sum({".": 0.5, ",": 0.5, "−": 1.4, "%": 1.5}.get(character, 1) for character in label)


def _cell(body: str, height: int) -> str:
    return f'<svg width="{_WIDTH}" height="{height}" aria-hidden="true">{body}</svg>'
