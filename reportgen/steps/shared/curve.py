"""A probability curve with its band, as stored and as drawn."""

from collections.abc import Sequence

from reportgen.document.plots import Band, Line, Mark
from reportgen.schema import Number, Record

POINTS_ON_CURVE = 60


class CurvePoint(Record):
    x: float
    probability: Number
    conf_low: Number
    conf_high: Number


def curve_marks(curve: Sequence[CurvePoint], series: str = "") -> list[Mark]:
    x = [point.x for point in curve]
    band = Band(x, [point.conf_low for point in curve], [point.conf_high for point in curve], series)
    return [band, Line(x, [point.probability for point in curve], series)] if curve else []
