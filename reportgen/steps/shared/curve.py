"""A probability curve with its band, as stored and as drawn, and the number that it runs along."""

from collections.abc import Sequence

from reportgen.data.disclosure import Cases, Events
from reportgen.document.plots import Band, Line, Mark
from reportgen.errors import NotApplicable
from reportgen.model.effects.comparisons import curves_of
from reportgen.model.effects.following import free_predictors
from reportgen.model.effects.scenarios import is_banded, levels_of
from reportgen.model.fitted import Fitted
from reportgen.schema import Number, Record

POINTS_ON_CURVE = 60


class CurvePoint(Record):
    x: float
    probability: Number
    conf_low: Number
    conf_high: Number


class ObservedBin(Record):
    x: float
    events: Events
    trials: Cases


def curve_marks(curve: Sequence[CurvePoint], series: str = "") -> list[Mark]:
    x = [point.x for point in curve]
    band = Band(x, [point.conf_low for point in curve], [point.conf_high for point in curve], series)
    return [band, Line(x, [point.probability for point in curve], series)] if curve else []


def number_to_draw(fit: Fitted, asked_for: str | None) -> str:
    """By default the exposure, or else the model's only curve or only number."""
    numbers = [name for name in free_predictors(fit) if not (levels_of(fit, name) or is_banded(fit, name))]
    if name := asked_for or (fit.info.exposure if fit.info.exposure in fit.formula.predictors else None):
        if name not in fit.formula.predictors and any(name in peer.info.predictors for peer in fit.peers):
            raise NotApplicable(f"{fit.info.label(name)} is not in this model.")
        if levels_of(fit, fit.predictor_named(name)) or is_banded(fit, name):
            raise NotApplicable(f"This model takes {fit.info.label(name)} as categories, which make no curve.")
        return name
    candidates = [name for name in numbers if name in curves_of(fit)] or numbers
    if len(candidates) != 1:
        raise NotApplicable("Name a number of the model, as `variable: age`.")
    return candidates[0]
