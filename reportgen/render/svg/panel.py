"""Lay out one panel: its legend, axes and marks. The height follows from what it has to hold."""

from collections.abc import Iterator
from typing import NamedTuple

from reportgen.document.plots import Band, Line, Panel, Points, Rule
from reportgen.render.svg import marks, text
from reportgen.render.svg.scales import Scale


class Drawn(NamedTuple):
    body: str
    width: int
    height: int


def draw_panel(panel: Panel, width: int) -> Drawn:
    series = list(dict.fromkeys(mark.series for mark in panel.marks if not isinstance(mark, Rule) and mark.series))
    x, y = Scale.fit(panel.x, _extent(panel, "x")), Scale.fit(panel.y, _extent(panel, "y"))
    title, unit = text.wrap(panel.title, width - 4, 2), text.wrap(panel.y.label, width - 4, 2)
    legend, top = _legend(panel, series, width, 4 + text.LEADING * len(title))
    parts = [text.draw(title, 1, 14, bold=True), legend, text.draw(unit, 1, top + 11, bold=bool(panel.y.categories))]
    top += text.LEADING * len(unit) + 9
    if panel.y.categories:
        labels = [
            (at, text.wrap(label, width * 0.42, 3 if len(panel.y.categories) < 12 else 2))
            for at, label in enumerate(panel.y.categories)
        ]
        least = max(9 * len(series) + 8, 26 * (len(labels) < 12))
        y.start, y.end = top, top + len(labels) * max(text.LEADING * max(len(own) for _, own in labels) + 5, least)
    else:
        y.start, y.end = top + round(width * 0.3 + 70), top
        labels = [(at, [label]) for at, label in y.ticks(horizontal=False)]  # type: ignore[misc]
    bottom = max(y.start, y.end)
    x.start, x.end = round(max((text.width(line) for _, lines in labels for line in lines), default=0)) + 9, width - 16
    ticks = x.ticks(horizontal=True)
    grid = "".join(f"M{x.start} {y(at):.1f}H{x.end}" for at, _ in labels)
    axis = f"M{x.start} {bottom}H{x.end}" + "".join(f"M{x(at):.1f} {bottom}v4" for at, _ in ticks)
    parts += [f'<path class="grid" d="{grid}" stroke="#e6e8eb"/><path class="axis" d="{axis}" stroke="#8a8f98"/>']
    parts += [text.draw(lines, x.start - 7, y(at) + 4 - 7.5 * (len(lines) - 1), "end") for at, lines in labels]
    parts += [centred([label], x(at), bottom + 17, width) for at, label in ticks]
    caption = text.wrap(panel.x.label, width - 8, 2)
    parts += [centred(caption, (x.start + x.end) / 2, bottom + 35, width), *_marks(panel, x, y, series)]
    return Drawn("".join(parts), width, round(bottom + 26 + text.LEADING * len(caption)))


def centred(lines: list[str], at: float, y: float, width: float) -> str:
    """Moved inwards if it would cross an edge."""
    half = max(map(text.width, lines), default=0) / 2
    return text.draw(lines, min(max(at, half), width - half), y, "middle")


def _extent(panel: Panel, side: str) -> Iterator[float]:
    intervals = "x" if panel.y.categories else "y"
    for mark in panel.marks:
        if isinstance(mark, Rule):
            yield from [mark.at] * (mark.axis == side)
            continue
        yield from getattr(mark, side, ())
        if side == intervals and not isinstance(mark, Line):
            yield from (*mark.low, *mark.high)


def _legend(panel: Panel, series: list[str], width: int, top: int) -> tuple[str, int]:
    parts, left = [], 2.0
    for index, name in enumerate(series):
        label = text.wrap(name, width - 40, 1)
        if left > 2 and left + 30 + text.width(label[0]) > width:
            left, top = 2, top + 17
        kinds = {type(mark) for mark in panel.marks if not isinstance(mark, Rule) and mark.series == name}
        key = marks.stroke(f"M{left:.0f} {top + 7}h24", index) * (Line in kinds)
        key += marks.marker(left + 12, top + 7, 3.6, index) * (Points in kinds)
        parts += [marks.coloured(index, key), text.draw(label, left + 28, top + 11)]
        left += 40 + text.width(label[0])
    return "".join(parts), top + 20 * bool(series)


def _marks(panel: Panel, x: Scale, y: Scale, series: list[str]) -> Iterator[str]:
    for mark in panel.marks:
        if isinstance(mark, Rule):
            yield marks.rule(mark, x, y)
            continue
        index = series.index(mark.series) if mark.series else 0
        if isinstance(mark, Band):
            yield marks.band(mark, x, y, index)
        elif isinstance(mark, Line):
            yield marks.line(mark, x, y, index)
        else:
            apart = 9 * (index - (len(series) - 1) / 2) if series and panel.y.categories else 0
            yield marks.points(mark, x, y, index, apart)
