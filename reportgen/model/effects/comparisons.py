"""Which coefficients can be read as the effect of one variable, and on what conditions."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np

from reportgen.data.disclosure import Count, Role
from reportgen.data.sample import Array, Categorical
from reportgen.document.numbers import significant
from reportgen.document.words import amount, listed
from reportgen.formula.design import Coefficient
from reportgen.formula.syntax import Node
from reportgen.formula.terms import Term, term_name
from reportgen.model.capabilities import BINARY
from reportgen.model.effects.following import followers, free_predictors, is_determined, siblings
from reportgen.model.effects.interactions import contrast_at, settings_of
from reportgen.model.effects.scenarios import is_indicator, levels_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.schema import Number, Record


class Comparison(Inferred):
    """On the scale of the link, for the change that its effect names."""

    term: Annotated[str, Role.MARGIN]
    level: str | None = None
    outcome: str | None = None  # where each has its own equation
    is_reference: bool = False
    events: Annotated[Count | None, Role.EVENTS] = None
    cases: Annotated[Count | None, Role.CASES] = None
    odds_ratio: Number = math.nan
    at: dict[str, str | float] = {}  # the values of the variables that it depends on
    marks: dict[str, str] = {}  # for those that are numbers: 'median' or 'lower quartile', say

    @property
    def is_typical(self) -> bool:
        return set(self.marks.values()) <= {"median"}

    def fill(self, value: Inferred, ratios: bool) -> None:
        for field, number in value.as_fields().items():
            setattr(self, field, number)
        self.odds_ratio = value.ratios[0] if ratios else math.nan


class Effect(Record):
    term: str
    label: str
    kind: Literal["slope", "levels", "conditional", "interaction", "curve"]
    per: str | None = None  # for a slope: 'year', '5 yards', 'doubling'
    reference: str | None = None
    condition: str | None = None  # where the effect holds, in results stored before there were conditional effects
    adjusted_for: list[str] = []
    rows: list[Comparison] = []
    test: Test | None = None  # of an effect that no one number describes
    joint: Test | None = None  # of all its comparisons, if it makes several

    @property
    def stands_alone(self) -> bool:
        return self.kind in ("slope", "levels") and not self.condition

    @property
    def estimates(self) -> list[Comparison]:
        return [row for row in self.rows if not row.is_reference]

    @property
    def outcomes(self) -> list[str]:
        return list(dict.fromkeys(row.outcome for row in self.rows if row.outcome is not None))

    def for_outcome(self, outcome: str) -> "Effect":
        """The comparisons in one outcome's equation. Its tests are still those of all the equations."""
        rows = [row.model_copy(update={"outcome": None}) for row in self.rows if row.outcome == outcome]
        return self.model_copy(update={"rows": rows})

    @property
    def p_value(self) -> float:
        """One for the whole effect."""
        test = self.test or self.joint
        if test:
            return test.p_value
        return self.estimates[0].agreeing_p if self.estimates else math.nan


class Contrast(NamedTuple):
    row: Comparison  # still to be filled
    contrast: Array
    size: float  # of the change, on the column's scale


def effects_of(fit: Fitted) -> list[Effect]:
    effects = list(plan(fit))
    wanted = [planned for _, rows in effects for planned in rows]
    found: list[list[Comparison]] = [[] for _ in effects]
    for number, outcome in enumerate(fit.response.equations):
        _fill(fit, wanted, outcome)
        # Each group is counted once, however many equations there are.
        update = {"outcome": outcome, "cases": None} if number else {"outcome": outcome}
        for comparisons, (effect, _) in zip(found, effects, strict=True):
            comparisons += [row.model_copy(update=update) for row in effect.rows]
    hypotheses = {}
    for number, (comparisons, (effect, rows)) in enumerate(zip(found, effects, strict=True)):
        effect.rows = comparisons
        if effect.stands_alone and len(effect.estimates) > 1:
            hypotheses[number] = _joint_hypothesis(fit, effect, np.array([planned.contrast for planned in rows]))
        elif effect.stands_alone and fit.is_separated and math.isnan(effect.p_value):
            hypotheses[number] = fit.term_hypothesis(fit.term_named(effect.term))  # an infinite estimate has a test
    for number, test in zip(hypotheses, fit.tests(list(hypotheses.values())), strict=True):  # in the same passes
        effects[number][0].joint = test
    return [effect for effect, _ in effects]


def _fill(fit: Fitted, wanted: list[Contrast], outcome: str | None) -> None:
    if wanted:
        contrasts = np.array([planned.contrast for planned in wanted])
        values = fit.infer(fit.response.in_equation(contrasts, outcome))
        for planned, value, known in zip(wanted, values, identified(fit, contrasts), strict=True):
            planned.row.fill(value.times(planned.size) if known else Inferred(), fit.info.ratios)


def _joint_hypothesis(fit: Fitted, effect: Effect, contrasts: Array) -> tuple[Array, Array]:
    """Of the comparisons that are shown, so that it agrees with them."""
    known = identified(fit, contrasts)
    if effect.stands_alone and fit.formula.intercept and not known.all():
        return fit.term_hypothesis(fit.term_named(effect.term))
    return contrasts[known], contrasts[:0]


def identified(fit: Fitted, contrasts: Array) -> Array:
    """Whether each contrast still means what it says, once aliased columns are left out.

    Losing a whole main effect leaves the model without it, which is sound. Losing part of a factor, or of an
    interaction, merges cells, so that the coefficients that remain compare something other than what they name.
    """
    lost = {each.term for each, aliased in zip(fit.design.coefficients, fit.aliased, strict=True) if aliased}
    if any(len(term) > 1 or not fit.aliased[fit.design.columns_of([term])].all() for term in lost):
        return fit.estimable(contrasts)
    return np.ones(len(contrasts), bool)


def plan(fit: Fitted) -> Iterator[tuple[Effect, list[Contrast]]]:
    terms, curves = fit.formula.terms, curves_of(fit)
    estimated = [term for term in terms if not fit.aliased[fit.design.columns_of([term])].all()]
    adjusters = dict.fromkeys(name for term in estimated for node in term for name in node.variables)
    interacting = {node for term in terms if len(term) > 1 for node in term}
    described: set[Node | str] = set()

    def others(names: Sequence[str]) -> list[str]:
        return [fit.info.label(name) for name in adjusters if name not in names]

    def curves_in(node: Node) -> list[str]:
        return [name for name, members in curves.items() if set(members) & set(node.variables)]

    for term in terms:
        for node in (node for node in term if node not in described):
            described.add(node)
            for name in (name for name in curves_in(node) if name not in described):
                described.add(name)
                yield _curve(fit, name, curves[name], others(curves[name])), []
            if not curves_in(node) and (node in interacting or fit.design.columns_of([term])):
                yield (_conditional_effect if node in interacting else _main_effect)(fit, node, others(node.variables))
        has_margins = all(set(term) - {node} in map(set, terms) for node in term)
        if len(term) > 1 and has_margins:
            names = [name for node in term for name in node.variables]
            yield _interaction(fit, term, others(names), has_rows=not any(map(curves_in, term)))


def curves_of(fit: Fitted) -> dict[str, list[str]]:
    """The variables whose effect no coefficient gives, each with the columns that carry it.

    Such a variable is a spline, or is in the model twice: as x and x², whether the formula or `derive` squares it.
    """
    factors, curves = fit.formula.factors, dict[str, list[str]]()
    for name in free_predictors(fit):
        derived = [other for other in followers(fit, name) if is_determined(fit.info, other)]
        # Indicators of a column's levels each have an effect, as a factor's levels do.
        if (alike := siblings(fit, name)) and not all(len(levels_of(fit, each) or []) == 2 for each in [name, *alike]):
            derived += alike
        members = [name, *(other for other in derived if other in fit.formula.predictors)]
        nodes = [node for node in factors if set(members) & set(node.variables)]
        is_curve = len(nodes) > 1 or str(nodes[0]) in fit.design.encoding.widths
        if is_curve and not any(name in earlier for earlier in curves.values()):
            curves[name] = members
    tangled = {name for members in curves.values() for name in members}
    sharing = [name for node in factors if tangled & set(node.variables) for name in node.variables]
    return curves | {name: [name] for name in sharing if name not in tangled}


def _curve(fit: Fitted, name: str, members: list[str], others: list[str]) -> Effect:
    label = listed(fit.info.label(each) for each in members if not is_determined(fit.info, each))
    test = fit.test(fit.without_variable(*members))
    return Effect(term=name, label=label, kind="curve", adjusted_for=others, test=test)


def unit_contrast(fit: Fitted, coefficient: Coefficient) -> Array:
    """It is all zeros for a coefficient that the model does not have."""
    contrast = np.zeros(len(fit.design.coefficients))
    if coefficient in fit.design.positions:
        contrast[fit.design.positions[coefficient]] = 1
    return contrast


def _change(fit: Fitted, node: Node) -> tuple[str, str, float]:
    """A number's label, the change that its effect is shown for, and that change on its column's scale."""
    inner = node.children[0] if node.kind == "call" else node
    if node.is_call("log") and inner.kind == "name":
        doubled = fit.design.evaluate(node, {inner.value: np.array([2.0])})
        return fit.info.label(inner.value), "doubling", float(np.asarray(doubled)[0])
    if node.is_call("scale") and len(node.children) == 1 and not node.keywords:
        spread = fit.design.encoding.state[str(node)]["scale"][0]
        return fit.label((node,)), f"standard deviation ({significant(spread)})", 1
    if node.kind != "name":
        return str(node) if node.is_call("scale") else fit.label((node,)), "unit", 1
    variable = fit.info.variables[node.value]
    return variable.label, amount(variable.per, variable.unit), variable.per


def _main_effect(fit: Fitted, node: Node, others: list[str]) -> tuple[Effect, list[Contrast]]:
    encoding, name = fit.design.encoding, str(node)
    effect = Effect(term=name, label=fit.label((node,)), kind="levels", adjusted_for=others)
    if name not in encoding.levels:
        contrast = unit_contrast(fit, Coefficient((node,), (None,)))
        if node.kind == "name" and is_indicator(fit, name):
            effect.reference, effect.rows = "0", _counted(fit, name, np.asarray(fit.column(name)), ["0", "1"])
            effect.rows[0].is_reference, effect.rows[1].term = True, name
            return effect, [Contrast(effect.rows[1], contrast, 1)]
        effect.kind, effect.rows = "slope", [Comparison(term=name)]
        effect.label, effect.per, size = _change(fit, node)
        return effect, [Contrast(effect.rows[0], contrast, size)]
    value = fit.design.evaluate(node, fit.sample.columns)
    assert isinstance(value, Categorical)
    effect.reference = encoding.references[name]
    rows = [row for row in _counted(fit, name, value.codes, value.levels) if row.cases]
    effect.rows = sorted(rows, key=lambda row: row.level != effect.reference)
    effect.rows[0].is_reference = True
    # Without an intercept, the reference has a coefficient too.
    base = unit_contrast(fit, Coefficient((node,), (effect.reference,)))
    levels = [(row, Coefficient((node,), (row.level,))) for row in effect.estimates]
    return effect, [Contrast(row, unit_contrast(fit, coefficient) - base, 1) for row, coefficient in levels]


def _counted(fit: Fitted, name: str, codes: Array, levels: Sequence[str]) -> list[Comparison]:
    sample = fit.sample
    events, cases = (np.bincount(codes.astype(int), counts, len(levels)) for counts in (sample.events, sample.trials))
    has_events = fit.can(BINARY)
    return [
        Comparison(term=f"{name}[{level}]", level=level, events=events[code] if has_events else None, cases=cases[code])
        for code, level in enumerate(levels)
    ]


def _conditional_effect(fit: Fitted, node: Node, others: list[str]) -> tuple[Effect, list[Contrast]]:
    """The effect of a variable that is in an interaction, at chosen values of those that it interacts with."""
    effect, comparisons = _main_effect(fit, node, others)
    partners = [other for term in fit.formula.terms if node in term for other in term if other != node]
    names = list(dict.fromkeys(name for partner in partners for name in partner.variables))
    effect.kind, effect.rows, planned = "conditional", [], []
    effect.adjusted_for = [label for label in others if label not in map(fit.info.label, names)]
    effect.test = fit.test(fit.without_variable(*node.variables))
    is_factor = str(node) in fit.design.encoding.levels
    for setting in settings_of(fit, names, len(comparisons)):
        for row, _, size in comparisons:
            contrast = contrast_at(fit, node, row.level if is_factor else None, setting.values)
            if is_factor:
                contrast = contrast - contrast_at(fit, node, effect.reference, setting.values)
            term = row.term if setting.is_central else f"{row.term} at {setting}"
            effect.rows.append(Comparison(term=term, level=row.level, at=setting.values, marks=setting.marks))
            planned.append(Contrast(effect.rows[-1], contrast, size))
    return effect, planned


def _interaction(fit: Fitted, term: Term, others: list[str], has_rows: bool) -> tuple[Effect, list[Contrast]]:
    effect = Effect(term=term_name(term), label=fit.label(term), kind="interaction", adjusted_for=others)
    effect.test, planned = fit.term_tests([term])[0], []
    if not has_rows:
        return effect, []
    changes = {node: _change(fit, node) for node in term if str(node) not in fit.design.encoding.levels}
    size = math.prod(change[2] for change in changes.values())
    words = {
        node: f"{label} = 1" if node.kind == "name" and is_indicator(fit, node.value) else f"per {per}"
        for node, (label, per, _) in changes.items()
    }
    for coefficient in (each for each in fit.design.coefficients if each.term == term):
        parts = [words.get(node, str(part)) for node, part in zip(term, coefficient.parts, strict=True)]
        effect.rows.append(Comparison(term=coefficient.name, level=" × ".join(parts)))
        planned.append(Contrast(effect.rows[-1], unit_contrast(fit, coefficient), size))
    return effect, planned
