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
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.schema import Number, Record


class Comparison(Inferred):
    """On the scale of the link, for the change that its effect names."""

    term: Annotated[str, Role.MARGIN]
    level: str | None = None
    is_reference: bool = False
    events: Annotated[Count | None, Role.EVENTS] = None
    cases: Annotated[Count | None, Role.CASES] = None
    odds_ratio: Number = math.nan

    def fill(self, value: Inferred, ratios: bool) -> None:
        for field, number in value.as_fields().items():
            setattr(self, field, number)
        self.odds_ratio = value.ratios[0] if ratios else math.nan


class Effect(Record):
    term: str
    label: str
    kind: Literal["slope", "levels", "interaction", "curve"]
    per: str | None = None  # for a slope: 'year', '5 yards', 'doubling'
    reference: str | None = None
    condition: str | None = None  # inside an interaction, where the effect holds
    adjusted_for: list[str] = []
    rows: list[Comparison] = []
    test: Test | None = None  # for an interaction or a curve, which no one number describes
    joint: Test | None = None  # of all a factor's levels, if it makes several comparisons

    @property
    def stands_alone(self) -> bool:
        return self.kind in ("slope", "levels") and not self.condition

    @property
    def estimates(self) -> list[Comparison]:
        return [row for row in self.rows if not row.is_reference]

    @property
    def p_value(self) -> float:
        """One for the whole effect."""
        test = self.test or self.joint
        return test.p_value if test else self.estimates[0].agreeing_p


class Contrast(NamedTuple):
    row: Comparison  # still to be filled
    contrast: Array
    size: float  # of the change, on the column's scale


def effects_of(fit: Fitted) -> list[Effect]:
    effects = list(plan(fit))
    wanted = [planned for _, rows in effects for planned in rows]
    if wanted:
        contrasts = np.array([planned.contrast for planned in wanted])
        for planned, value, known in zip(wanted, fit.infer(contrasts), identified(fit, contrasts), strict=True):
            planned.row.fill(value.times(planned.size) if known else Inferred(), fit.info.ratios)
    for effect, rows in effects:
        if effect.kind == "levels" and len(rows) > 1:
            effect.joint = _joint_test(fit, effect, np.array([planned.contrast for planned in rows]))
    return [effect for effect, _ in effects]


def _joint_test(fit: Fitted, effect: Effect, contrasts: Array) -> Test:
    """Of the comparisons that are shown, so that it agrees with them."""
    known = identified(fit, contrasts)
    if effect.stands_alone and fit.formula.intercept and not known.all():
        return fit.term_tests([fit.term_named(effect.term)])[0]
    return fit.test(contrasts[known])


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
    terms, described = fit.formula.terms, set()
    tangled = [name for name in fit.formula.predictors if _is_tangled(fit, name)]
    estimated = [term for term in terms if not fit.aliased[fit.design.columns_of([term])].all()]
    adjusters = dict.fromkeys(name for term in estimated for node in term for name in node.variables)

    def others(names: Sequence[str]) -> list[str]:
        return [fit.info.label(name) for name in adjusters if name not in names]

    for term in terms:
        names = [name for node in term for name in node.variables]
        if curved := [name for name in names if name in tangled]:
            for name in (name for name in curved if name not in described):
                described.add(name)
                effect = Effect(term=name, label=fit.info.label(name), kind="curve", adjusted_for=others([name]))
                effect.test = fit.test(fit.without_variable(name))
                yield effect, []
        elif len(term) > 1:
            yield _interaction(fit, term, others(names))
        elif fit.design.columns_of([term]):
            effect, planned = _main_effect(fit, term[0], others(names))
            for row in effect.rows if effect.condition else []:
                row.events = row.cases = None  # they count all the cases, and the effect holds only for some
            yield effect, planned


def _is_tangled(fit: Fitted, name: str) -> bool:
    """Whether no coefficient gives a variable's effect: it is a curve, or its interactions lack their main effects."""
    nodes, curves = [node for node in fit.formula.factors if name in node.variables], fit.design.encoding.widths
    if len(nodes) > 1 or str(nodes[0]) in curves:
        return True
    terms = {frozenset(term) for term in fit.formula.terms}
    interactions = [term for term in terms if nodes[0] in term and len(term) > 1]
    return any(term - {node} not in terms or str(node) in curves for term in interactions for node in term)


def unit_contrast(fit: Fitted, coefficient: Coefficient) -> Array:
    return np.eye(1, len(fit.design.coefficients), fit.design.positions[coefficient])[0]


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
    partners = dict.fromkeys(other for term in fit.formula.terms if node in term for other in term if other != node)
    condition = listed(_baseline(fit, partner) for partner in partners) or None
    fixed = {fit.info.label(variable) for partner in partners for variable in partner.variables}
    effect = Effect(term=name, label=fit.label((node,)), kind="levels", condition=condition)
    effect.adjusted_for = [label for label in others if label not in fixed]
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
    of_reference = Coefficient(
        (node,), (effect.reference,)
    )  # without an intercept, the reference has a coefficient too
    base = unit_contrast(fit, of_reference) if of_reference in fit.design.positions else 0
    levels = [(row, Coefficient((node,), (row.level,))) for row in effect.estimates]
    return effect, [Contrast(row, unit_contrast(fit, coefficient) - base, 1) for row, coefficient in levels]


def is_indicator(fit: Fitted, name: str) -> bool:
    """A number that is only ever 0 or 1 reads better as two levels."""
    column, variable = fit.sample.columns[name], fit.info.variables[name]
    if isinstance(column, Categorical) or variable.per != 1 or variable.unit or column.min() != 0 or column.max() != 1:
        return False
    return bool(((column == 0) | (column == 1)).all())


def _counted(fit: Fitted, name: str, codes: Array, levels: Sequence[str]) -> list[Comparison]:
    sample = fit.sample
    events, cases = (np.bincount(codes.astype(int), counts, len(levels)) for counts in (sample.events, sample.trials))
    return [
        Comparison(term=f"{name}[{level}]", level=level, events=events[code], cases=cases[code])
        for code, level in enumerate(levels)
    ]


def _baseline(fit: Fitted, node: Node) -> str:
    if reference := fit.design.encoding.references.get(str(node)):
        return f"{fit.label((node,))} is {reference}"
    if node.is_call("scale"):
        return f"{fit.label((node,))} is {significant(fit.design.encoding.state[str(node)]['center'][0])}"
    return f"{fit.label((node,))} is 0"


def _interaction(fit: Fitted, term: Term, others: list[str]) -> tuple[Effect, list[Contrast]]:
    effect = Effect(term=term_name(term), label=fit.label(term), kind="interaction", adjusted_for=others)
    effect.test, planned = fit.term_tests([term])[0], []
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
