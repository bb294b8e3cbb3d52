import math
from collections.abc import Iterator

import numpy as np

from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.plots import Axis, Forest
from reportgen.document.words import amount, listed
from reportgen.errors import InputError, NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.effects.following import followers, free_predictors
from reportgen.model.effects.scenarios import average_risk, delta, levels_of, risk_at, risk_difference
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.schema import Names
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared.effects import p_cell
from reportgen.steps.shared.variables import outcome_text, outcomes_text, points_interval


class MarginalEffect(Inferred):
    term: str
    variable: str
    contrast: str | None = None  # for a level; a slope is per unit
    outcome: str | None = None  # where there are several


class MarginalEffectsResult(Result):
    terms: list[MarginalEffect]


class MarginalEffects(Step[MarginalEffectsResult]):
    """Each predictor's average effect on the probability, allowing for any curves and interactions. For a number it is
    the mean slope, and for a level the mean difference from the reference."""

    name = "marginal_effects"
    heading = "Average marginal effects"
    result = MarginalEffectsResult
    requires = {can.FITTED, can.PROBABILITIES, can.RISKS}
    names_terms = True
    in_r = "`marginaleffects::avg_slopes`"
    in_sas = "The `%Margins` macro"

    variables: Names = []
    """The predictors to show. By default, all."""

    def run(self, fit: Fitted) -> MarginalEffectsResult:
        names = map(fit.predictor_named, self.variables or free_predictors(fit))
        terms = [term for name in names for outcome in fit.response.outcomes for term in _effects(fit, name, outcome)]
        if not terms:
            raise NotApplicable("The model has no predictors.")
        if all(math.isnan(term.estimate) for term in terms):
            fit.require_finite()
        return MarginalEffectsResult(terms=terms)

    def present(self, result: MarginalEffectsResult, page: Page) -> list[Block]:
        info, rows, forest = page.info, [], Forest(Axis("Change in probability", "percent"))
        for term in result.terms:
            variable = info.variables[term.variable]
            change = f": {term.contrast}" if term.contrast else f", per {amount(variable.per, variable.unit)}"
            value = term if term.contrast else term.times(variable.per)
            if term.outcome is not None:
                change += f", on {outcome_text(info, term.outcome)}"
            forest.labels.append(info.heading(variable.label) + change)
            forest.estimates.append(None if math.isnan(value.conf_low) else value.triple)
            rows.append([forest.labels[-1], points_interval(value), p_cell(value, page)])
        note = "Delta-method intervals. A number's row is its average slope, times the change named."
        unknown = (info.label(term.variable) for term in result.terms if math.isnan(term.estimate))
        if absent := listed(dict.fromkeys(unknown)):
            note += f" There is none for {absent}: it is aliased or separated, or its effect has a jump."
        table = Table.of(
            "Average marginal effects.", ["Predictor", f"Percentage points ({page.numbers.ci})", "p"], rows, note
        )
        table.forest = forest if any(forest.estimates) else None
        words = (
            f"How the probability of {outcomes_text(info)} changes with each predictor, averaged over the "
            f"{info.unit.many} as they are."
        )
        return [Paragraph(words), table]

    def methods(self, result: MarginalEffectsResult, page: Page) -> Method:
        return Method("Average marginal effects were computed on the probability scale, with delta-method errors.")


def _effects(fit: Fitted, name: str, outcome: str | None) -> Iterator[MarginalEffect]:
    if not (levels := levels_of(fit, name)):
        yield MarginalEffect(term=name, variable=name, outcome=outcome, **_slope(fit, name, outcome).as_fields())
        return
    base = risk_at(fit, name, levels[0], outcome)
    for level in levels[1:]:
        term = name if levels == ["0", "1"] and fit.categories(name) is None else f"{name}[{level}]"
        change = risk_difference(fit, base, risk_at(fit, name, level, outcome)).as_fields()
        yield MarginalEffect(term=term, variable=name, contrast=f"{level} vs {levels[0]}", outcome=outcome, **change)


def _slope(fit: Fitted, name: str, outcome: str | None) -> Inferred:
    """By central differences, with steps that never cross zero, below which a logarithm fails."""
    derived = followers(fit, name)
    if any(fit.info.derivations[other].has_jumps for other in derived):
        return Inferred()
    nodes = [node for node in fit.formula.factors if {name, *derived} & set(node.variables)]
    jumps = ("<", ">", "<=", ">=", "==", "!=", "%in%", "%%", "%/%", "factor", "C", "cut", "quantiles")
    x = np.asarray(fit.column(name))
    if any(part.value in jumps and part.children for node in nodes for part in node.walk()) or not np.ptp(x):
        return Inferred()
    step = np.full(len(x), 1e-4 * x.std())
    if derived or any(part.is_call("log", "sqrt") for node in nodes for part in node.walk()):
        step = np.where(x > 0, np.minimum(step, 1e-4 * x), step)
    higher, lower = x + step, x - step
    try:
        (up, up_gradient), (down, down_gradient) = (
            average_risk(fit, name, at, 1 / (higher - lower), outcome) for at in (higher, lower)
        )
    except InputError:
        return Inferred()
    return delta(fit, up - down, up_gradient - down_gradient)
