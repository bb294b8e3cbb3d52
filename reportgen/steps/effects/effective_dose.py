import math

import numpy as np
from pydantic import Field

from reportgen.document.blocks import Block, Figure, Paragraph, Span, Table, Text
from reportgen.document.numbers import MISSING, count, printed, short, significant, with_interval
from reportgen.document.plots import Line, Mark, Panel, Points, Rule
from reportgen.document.words import listed, plural, sentence
from reportgen.errors import InputError
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Comparison
from reportgen.model.effects.doses import Dose, along, dose_at, straight_in
from reportgen.model.effects.following import free_predictors, interacting
from reportgen.model.effects.interactions import settings_of
from reportgen.model.effects.scenarios import levels_of, predict_at, values_across
from reportgen.model.fitted import Fitted
from reportgen.model.scored import tally_of
from reportgen.schema import Names, Probabilities, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.curve import POINTS_ON_CURVE, CurvePoint, ObservedBin, curve_marks, number_to_draw
from reportgen.steps.shared.references import FIELLER
from reportgen.steps.shared.variables import MOST_PANELS, axis_of, percent_axis, typical_values, value_text

_MOST_IN_WORDS = 4
_MOST_POINTS = 20
_PROBLEMS = {
    "unbounded": "The slope cannot be told from 0, so the interval is unbounded: the data do not fix this value.",
    "open": "The interval runs past the end of the data, and has no limit on that side.",
    "extrapolated": "This lies beyond the data, and holds only if the fitted line does too.",
    "not_reached": "The fitted curve does not reach this probability within the range of the data.",
    "several": "The fitted curve crosses this probability more than once, so no one value gives it.",
    "not_estimable": "It cannot be estimated on these data.",
}


class DoseOnCurve(Dose):
    curve: int  # the index of the one that it is on


class DoseCurve(Record):
    held: Comparison  # the values that set it apart from the other curves
    points: list[CurvePoint]


class EffectiveDoseResult(Result):
    variable: str
    doses: list[DoseOnCurve]
    curves: list[DoseCurve]
    observed: list[ObservedBin] = []  # if the model has no other variable
    held: dict[str, str]  # for all the curves
    is_logarithm: bool


class EffectiveDose(Step[EffectiveDoseResult]):
    """The value of a number at which the fitted probability reaches a given one, such as the ED50, with Fieller's
    interval, marked on the fitted curve. It is in the variable's own units, also under `log`."""

    name = "effective_dose"
    heading = "Effective dose"
    result = EffectiveDoseResult
    requires = {can.FITTED, can.PREDICTS, can.RISKS}
    in_r = "`MASS::dose.p` for the estimate; its interval is by the delta method"
    in_sas = "`PROC PROBIT INVERSECL`"

    variable: str | None = None
    """The number. By default the `exposure`, or the model's only curve or only number."""
    probabilities: Probabilities = Field(default=[0.5], min_length=1, max_length=100)
    """The probabilities to reach."""
    by: Names = []
    """Predictors that get a dose for each level or quartile. So do those that interact with the number, and a model's
    only other predictor if it is a category. The rest are held at their means or commonest levels."""

    def run(self, fit: Fitted) -> EffectiveDoseResult:
        fit.require_finite()
        name = number_to_draw(fit, self.variable)
        by, x = self._by(fit, name), values_across(fit, name, np.linspace(0, 1, POINTS_ON_CURVE), even=True)
        if is_logarithm := straight_in(fit, name) == "logarithm":
            x = np.geomspace(x[0], x[-1], len(x))
        doses, curves = list[DoseOnCurve](), list[DoseCurve]()
        for setting in settings_of(fit, by, 1):
            for probability in self.probabilities:
                doses.append(DoseOnCurve(**dict(dose_at(fit, name, probability, setting.values)), curve=len(curves)))
            points = CurvePoint.from_columns(x, *predict_at(fit, along(name, x, setting.values), len(x)))
            curves.append(DoseCurve(held=Comparison(term=name, at=setting.values, marks=setting.marks), points=points))
        others = {each: value for each, value in typical_values(fit).items() if each != name}
        held = {each: value for each, value in others.items() if each not in by}
        result = EffectiveDoseResult(variable=name, doses=doses, curves=curves, held=held, is_logarithm=is_logarithm)
        if not others and fit.can(can.UNWEIGHTED):
            tally = fit.shared(tally_of, name)
            size = _MOST_POINTS if len(tally) <= _MOST_POINTS else min(max(fit.sample.cases // 15, 3), _MOST_POINTS)
            bins = tally.pooled(fit.info.disclosure.merged(tally, tally.bins(size)))
            result.observed = ObservedBin.from_columns(bins.values, bins.events, bins.trials)
        return result

    def _by(self, fit: Fitted, name: str) -> list[str]:
        if name in self.by:
            raise InputError(f"{name!r} is the dose itself. Name another predictor under `by`.")
        others = [each for each in free_predictors(fit) if each != name]
        lone_category = others if len(others) == 1 and levels_of(fit, others[0]) else []
        return list(dict.fromkeys([*map(fit.predictor_named, self.by), *interacting(fit, name), *lone_category]))

    def present(self, result: EffectiveDoseResult, page: Page) -> list[Block]:
        info, has_several = page.info, len(result.curves) > 1
        rows = [[_title(result.curves[d.curve], page), _percent(d), _cell(d, result, page)] for d in result.doses]
        header = ["Curve", "Probability", f"{info.axis_label(result.variable)} ({page.numbers.ci})"]
        if not has_several:
            header, rows = header[1:], [row[1:] for row in rows]
        caption = f"Where the fitted probability of {info.event} reaches each value."
        table = Table.of(caption, header, rows, f"Fieller's intervals. {_held(result, page)}".strip(), len(header) - 1)
        caption = (
            f"The fitted probability of {info.event}, with its {page.numbers.level} band"
            f"{', over the observed proportions' if result.observed else ''}. A dashed line marks each value in the "
            "table that lies within the data, and the horizontal bar is its interval."
        )
        panels = [_panel(result, index, page) for index in range(len(result.curves))[:MOST_PANELS]]
        return [*_cautions(result, page), table, Figure(caption, panels)]

    def headlines(self, result: EffectiveDoseResult, page: Page) -> list[Text]:
        if len(result.doses) > _MOST_IN_WORDS:
            return []
        words = " ".join([*(_in_words(dose, result, page) for dose in result.doses), _held(result, page)])
        return [[Span(f"{self.title or self.heading}.", "strong"), f" {words}".rstrip()]]

    def methods(self, result: EffectiveDoseResult, page: Page) -> Method:
        targets = listed(dict.fromkeys(map(_percent, result.doses)))
        label = page.info.label(result.variable)
        return Method(f"The {label} that gives a probability of {targets} has Fieller's interval.", (FIELLER,))


def _percent(dose: Dose) -> str:
    return printed(f"{short(100 * dose.probability)}%", value=dose.probability)


def _title(curve: DoseCurve, page: Page) -> str:
    return sentence(show.where(curve.held, page)) if curve.held.at else ""


def _held(result: EffectiveDoseResult, page: Page) -> str:
    held = listed((f"{page.info.label(name)} {value}" for name, value in result.held.items()), most=20)
    return held and f"The other predictors are held at: {held}."


def _values(dose: Dose, result: EffectiveDoseResult, page: Page) -> list[str]:
    """The estimate and its limits, with the digits that tell them apart."""
    ends, digits = (dose.estimate, dose.conf_low, dose.conf_high), page.numbers.digits
    if page.info.variables[result.variable].kind != "numeric":  # a date more than 1,000 years off is no date
        reach = 365_000 * (1 if page.info.variables[result.variable].kind == "date" else 86_400)
        return [value_text(page.info, result.variable, x) if abs(x) < reach else "no limit" for x in ends]
    known = {x for x in ends if not math.isnan(x)}
    while digits < 12 and len({significant(x, digits) for x in known}) < len(known):
        digits += 1
    return ["no limit" if math.isnan(x) else significant(x, digits) for x in ends]


def _cell(dose: Dose, result: EffectiveDoseResult, page: Page) -> str:
    if math.isnan(dose.estimate):
        return MISSING
    texts = _values(dose, result, page)
    if math.isnan(dose.conf_low) and math.isnan(dose.conf_high):
        return printed(f"{texts[0]} (unbounded)", "unbounded", value=dose.estimate)
    return with_interval((dose.estimate, dose.conf_low, dose.conf_high), lambda *_: texts)


def _in_words(dose: DoseOnCurve, result: EffectiveDoseResult, page: Page) -> str:
    info, title = page.info, _title(result.curves[dose.curve], page)
    subject = f"{f'{title}, the' if title else 'The'} fitted probability of {info.event}"
    label, problem = info.label(result.variable), _PROBLEMS.get(dose.problem or "", "")
    if math.isnan(dose.estimate):
        return f"{subject} is {_percent(dose)} at no one value of {label}. {problem}"
    (value, low, high), variable = _values(dose, result, page), info.variables[result.variable]
    if variable.unit and variable.kind == "numeric":
        value += f" {plural(variable.unit)}"
    if low != high:
        value += f" ({page.numbers.ci} {low} to {high})"
    return f"{subject} is {_percent(dose)} where {label} is {value}. {problem}".strip()


def _cautions(result: EffectiveDoseResult, page: Page) -> list[Block]:
    cautions: list[Block] = []
    for problem, words in _PROBLEMS.items():
        if doses := [dose for dose in result.doses if dose.problem == problem]:
            places = (f"{_percent(d)} {_title(result.curves[d.curve], page).replace('W', 'w', 1)}" for d in doses)
            cautions.append(Paragraph([Span(f"At {listed(map(str.strip, places))}.", "strong"), f" {words}"]))
    return cautions


def _panel(result: EffectiveDoseResult, index: int, page: Page) -> Panel:
    curve, observed = result.curves[index], result.observed
    low, high = curve.points[0].x, curve.points[-1].x
    marks: list[Mark] = curve_marks(curve.points)
    if observed:
        tips = [f"Events: {count(each.events)} of {count(each.trials)}" for each in observed]
        shares, sizes = [each.events / each.trials for each in observed], [each.trials for each in observed]
        marks.append(Points([each.x for each in observed], shares, tips, sizes))
    labels = []
    for dose in (dose for dose in result.doses if dose.curve == index and low <= dose.estimate <= high):
        labels.append(f"{_percent(dose)} at {_values(dose, result, page)[0]}")
        ends = [np.fmax(dose.conf_low, low), np.fmin(dose.conf_high, high)]
        marks += [Rule("x", dose.estimate, labels[-1]), Line(ends, [dose.probability, dose.probability])]
    alt = f"Fitted probability by {page.info.label(result.variable)}: {listed(labels) or 'no value is marked'}."
    axis = axis_of(page.info, result.variable, result.is_logarithm)
    return Panel(axis, percent_axis(), marks, alt, _title(curve, page))
