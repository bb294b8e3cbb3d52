"""Each estimate across the segments."""

import math
from collections import defaultdict
from collections.abc import Iterator

from reportgen.document.blocks import Block, Figure
from reportgen.document.numbers import significant
from reportgen.document.plots import Axis, Panel, Points, Rule
from reportgen.monitor.estimates import followed
from reportgen.report.view import View
from reportgen.steps.effects.coefficients import CoefficientsResult
from reportgen.steps.shared import effects as show

_MOST_NAMED, _MOST_PANELS = 40, 12
Estimate = tuple[float, float, float]  # value, low, high


def across_segments(views: list[View], model: str, of_model: str) -> list[Block]:
    """The first view is the overall one."""
    overall, *segments = views
    found: dict[tuple[str, str], dict[str, Estimate]] = defaultdict(dict)
    for view in segments:
        for key, estimate in _estimates(view, model):
            if math.isfinite(estimate[0]):
                found[key][view.name] = estimate
    panels = [_panel(*key, value, found[key]) for key, (value, *_) in _estimates(overall, model) if key in found]
    caption = (
        f"Each estimate across the segments{of_model}, with {overall.numbers.level} intervals. Where segments are "
        "alike, most intervals cross the dashed line of the overall estimate."
    )
    if len(segments) > _MOST_NAMED:
        caption += " The segments are ranked; point at one for its name."
    return [Figure(caption, panels[:_MOST_PANELS])] if panels else []


def _estimates(view: View, model: str) -> Iterator[tuple[tuple[str, str], Estimate]]:
    """By title and measure. A title names its reference level, so unlike comparisons never share a plot."""
    page = view.pages[model]
    for entry in view.done(model):
        if page.info.origin != "fitted":
            for each in followed(entry, page.info.confidence, fitted=False):
                yield ("", each.name), (each.value, each.conf_low, each.conf_high)
        elif isinstance(entry.result, CoefficientsResult):
            for effect in (effect for effect in entry.result.effects if effect.stands_alone):
                for row in effect.estimates:
                    yield (show.row_label(effect, row, page), page.info.effect.capitalize()), show.shown(row, page)


def _panel(title: str, measure: str, overall: float, estimates: dict[str, Estimate]) -> Panel:
    ranked = len(estimates) > _MOST_NAMED
    names = sorted(estimates, key=estimates.__getitem__) if ranked else list(estimates)
    values, low, high = zip(*(estimates[name] for name in names), strict=True)
    axis = Axis(measure, "log" if measure.endswith(" ratio") else "percent" if measure == "Event rate" else "linear")
    if axis.scale == "log" and max(high) > 1e4 * min(low):  # one thin segment must not squeeze the rest
        axis.limits = min(values) / 3, max(values) * 3
    tips = [f"{name}; {measure}: {significant(value)}" for name, value in zip(names, values, strict=True)]
    alt = f"{measure} by segment, from {significant(min(values))} to {significant(max(values))}. {title}".strip()
    rules = [Rule("y" if ranked else "x", overall)] if math.isfinite(overall) else []
    if ranked:
        points = Points(range(1, len(names) + 1), values, tips, (), low, high)
        return Panel(Axis("Segments, ranked"), axis, [points, *rules], alt, title)
    points = Points(values, range(len(names)), tips, (), low, high)
    return Panel(axis, Axis("", categories=names), [*rules, points], alt, title)
