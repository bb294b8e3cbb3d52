"""What one model says of the study's exposure."""

import numpy as np

from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Comparison, Contrast, Effect, effects_of
from reportgen.model.effects.following import followers
from reportgen.model.effects.scenarios import Value, is_exact, levels_of, rows_at, values_across
from reportgen.model.fitted import Fitted
from reportgen.steps.shared.variables import value_text

_PERCENTILES = {10: "10th percentile", 25: "lower quartile", 50: "median", 75: "upper quartile", 90: "90th percentile"}


def effects_of_exposure(fit: Fitted, name: str) -> list[Effect]:
    """Its own effects, without its interactions' rows. A curve is read at percentiles, against the median."""
    terms = {name, *(str(node) for node in fit.formula.factors if name in node.variables)}
    effects = [effect for effect in fit.shared(effects_of) if effect.term in terms and effect.kind != "interaction"]
    return [_at_percentiles(fit, name, effect) if effect.kind == "curve" else effect for effect in effects]


def covariates(fit: Fitted, name: str) -> list[str]:
    """The labels of what the exposure's effect is adjusted for."""
    carriers = {name, *followers(fit, name)}
    return [fit.info.label(other) for other in fit.formula.predictors if other not in carriers]


def _at_percentiles(fit: Fitted, name: str, curve: Effect) -> Effect:
    effect, contrasts = plan_at_percentiles(fit, name, curve)
    for planned in contrasts:
        planned.row.fill(fit.infer(planned.contrast[None])[0], fit.info.ratios)
    return effect


def plan_at_percentiles(fit: Fitted, name: str, curve: Effect) -> tuple[Effect, list[Contrast]]:
    """A curve's comparisons with its median, still to be filled. It has none if they depend on other variables."""
    carriers = {name, *followers(fit, name)}
    terms = [{variable for node in term for variable in node.variables} for term in fit.formula.terms]
    sources = {source for each in carriers & set(fit.info.derivations) for source in fit.info.derivations[each].sources}
    depends_on_others = any(used & carriers and used - carriers for used in terms) or sources - carriers
    if depends_on_others or levels_of(fit, name) or not fit.can(can.ONE_EQUATION):
        return curve, []
    shares = np.array(list(_PERCENTILES)) / 100
    try:
        values: list[Value] = values_across(fit, name, shares, even=False).tolist()
        rows = rows_at(fit, {name: values}, len(values))[0]
    except NotApplicable:
        return curve, []
    median, exact = list(_PERCENTILES).index(50), is_exact(fit, name, shares)
    if not exact[median]:
        return curve, []
    comparisons, contrasts = [], []
    for index, (value, mark) in enumerate(zip(values, _PERCENTILES.values(), strict=True)):
        level = f"{value_text(fit.info, name, value, 3)} ({mark})"
        comparison = Comparison(term=f"{name} at its {mark}", level=level, is_reference=index == median)
        if index == median:
            comparisons.append(comparison)
        elif value != values[median] and exact[index]:
            comparisons.append(comparison)
            contrasts.append(Contrast(comparison, rows[index] - rows[median], 1))
    if not contrasts:
        return curve, []
    reference = next(each.level for each in comparisons if each.is_reference)
    return curve.model_copy(update={"rows": comparisons, "reference": reference}), contrasts
