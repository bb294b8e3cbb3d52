"""Points, lines, bands and rules. A series differs in shape and dash as well as in colour."""

import math

from reportgen.document.plots import Band, Line, Points, Rule, Values
from reportgen.render.svg import text
from reportgen.render.svg.scales import Scale

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#b3569a", "#a87400", "#555555")
_DASHES = ("", "7 3", "2 3", "9 3 2 3", "12 4", "4 4")
_CORNERS = (
    (),
    ((-1, -1), (1, -1), (1, 1), (-1, 1)),
    ((0, -1.3), (1.2, 0.9), (-1.2, 0.9)),
    ((0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)),
    ((0, 1.3), (1.2, -0.9), (-1.2, -0.9)),
    ((-0.9, -1.2), (1.3, 0), (-0.9, 1.2)),
)
GUIDE = 'class="guide" stroke="#8a8f98" stroke-dasharray="4 3" fill="none"'
Box = tuple[float, float, float, float]


def coloured(series: int, content: str) -> str:
    series %= len(COLOURS)
    return f'<g class="s{series}" color="{COLOURS[series]}" fill="currentColor">{content}</g>'


def stroke(path: str, series: int = 0, weight: float = 2) -> str:
    dash = f' stroke-dasharray="{dashes}"' if (dashes := _DASHES[series % len(_DASHES)]) else ""
    return f'<path d="{path}" fill="none" stroke="currentColor" stroke-width="{weight}"{dash}/>'


def marker(x: float, y: float, radius: float, series: int = 0, tip: str = "") -> str:
    title = f"<title>{text.safe(tip)}</title>" if tip else ""
    if corners := _CORNERS[series % len(_CORNERS)]:
        places = " ".join(f"{x + dx * radius * 0.9:.1f},{y + dy * radius * 0.9:.1f}" for dx, dy in corners)
        return f'<polygon points="{places}">{title}</polygon>'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}">{title}</circle>'


def interval(scale: Scale, low: float, high: float, across: float, horizontal: bool) -> str:
    """A path, with an arrowhead at an end that runs off the axis."""
    if math.isnan(low) or math.isnan(high):
        return ""
    if not horizontal:
        return f"M{across:.1f} {scale(low):.1f}V{scale(high):.1f}"
    heads = [(scale(low), 5)] * (scale.share(low) < 0) + [(scale(high), -5)] * (scale.share(high) > 1)
    arrows = "".join(f"M{at + back:.1f} {across - 3:.1f}l{-back} 3l{back} 3" for at, back in heads)
    return f"M{scale(low):.1f} {across:.1f}H{scale(high):.1f}{arrows}"


def rule(mark: Rule, x: Scale, y: Scale) -> str:
    path = f"M{x(mark.at):.1f} {y.start}V{y.end}" if mark.axis == "x" else f"M{x.start} {y(mark.at):.1f}H{x.end}"
    return f'<path d="{path}" {GUIDE}/>'


def line(mark: Line, x: Scale, y: Scale, series: int) -> str:
    path = _path(mark.x, mark.y, x, y)
    return f'<path d="{path}" {GUIDE}/>' if mark.guide else coloured(series, stroke(path, series))


def band(mark: Band, x: Scale, y: Scale, series: int) -> str:
    path = _path([*mark.x, *reversed(mark.x)], [*mark.high, *reversed(mark.low)], x, y)
    return coloured(series, f'<path d="{path}z" opacity=".16"/>') if path else ""


def points(mark: Points, x: Scale, y: Scale, series: int, shift: float) -> str:
    horizontal, largest = bool(y.axis.categories), max(mark.sizes, default=0)
    is_dense = len(mark.x) > 60 and not horizontal
    bars, dots, names = [], [], []
    taken: list[Box] = []
    for index, (across, up) in enumerate(zip(mark.x, mark.y, strict=True)):
        if math.isnan(across) or math.isnan(up):
            continue
        left, top = x(across) + shift * (not horizontal), y(up) + shift * horizontal
        if mark.low:
            ends = mark.low[index], mark.high[index]
            bars.append(interval(x, *ends, top, True) if horizontal else interval(y, *ends, left, False))
        radius = max(5.5 * math.sqrt(mark.sizes[index] / largest), 2) if largest else 2.2 if is_dense else 3.4
        dots.append(marker(left, top, radius, series, mark.tips[index] if mark.tips else ""))
        if mark.labels and mark.labels[index]:
            names.append(_name(mark.labels[index], left, top, x, taken))
    intervals = stroke("".join(bars), 0, 0.5 if is_dense else 1.2) if bars else ""
    return coloured(series, f"{intervals}{''.join(dots)}") + "".join(names)


def _name(label: str, left: float, top: float, x: Scale, taken: list[Box]) -> str:
    """Beside its point, on whichever side is free. With no room, the name is left to the point's tip."""
    lines = text.wrap(label, 140, 1)
    size = text.width(lines[0])
    for start in left + 7, left - 7 - size:
        box = start, start + size, top - 7, top + 7
        clear = all(box[1] < other[0] or box[0] > other[1] or box[3] < other[2] or box[2] > other[3] for other in taken)
        if clear and x.start <= start <= x.end - size:
            taken.append(box)
            return text.draw(lines, start if start > left else left - 7, top + 4, "start" if start > left else "end")
    return ""


def _path(across: Values, up: Values, x: Scale, y: Scale) -> str:
    """It stops where it leaves the plot."""
    pairs = [(a, b) for a, b in zip(across, up, strict=True) if math.isfinite(a) and -0.01 <= y.share(b) <= 1.01]
    return "M" + " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in pairs) if pairs else ""
