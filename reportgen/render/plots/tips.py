"""What a point says on hover when its step gives it no words: each of its values, named by its axis."""

import math

from reportgen.document.numbers import Numbers, moment, percent, significant
from reportgen.document.plots import Axis, Panel, Points


def tip_of(panel: Panel, mark: Points, index: int) -> str:
    if mark.tips:
        return mark.tips[index]
    places = [(panel.x, mark.x[index]), (panel.y, mark.y[index])]
    (given, at), (measured, value) = places[::-1] if panel.y.categories else places
    estimate = _named(measured, value)
    if len(mark.low) and not (math.isnan(mark.low[index]) or math.isnan(mark.high[index])):
        estimate += f" ({_shown(measured, mark.low[index])} to {_shown(measured, mark.high[index])})"
    return "; ".join(filter(None, [mark.series, _named(given, at), estimate]))


def _named(axis: Axis, value: float) -> str:
    return f"{axis.label}: {_shown(axis, value)}" if axis.label else _shown(axis, value)


def _shown(axis: Axis, value: float) -> str:
    if axis.categories:
        return axis.categories[round(value)]
    if axis.scale in ("date", "time"):
        return moment(value, axis.scale)
    if axis.scale == "percent":
        return percent(value)
    return Numbers().ratio(value) if axis.scale == "log" else significant(value)
