import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.sample import Array
from reportgen.document.blocks import Block, Figure, Paragraph, Section, Table
from reportgen.document.plots import Axis, Band, Histogram, Line, Mark, Panel, Rug, Rule
from reportgen.document.words import listed, sentence
from reportgen.errors import InputError, NotApplicable
from reportgen.formula.syntax import Node
from reportgen.formula.transforms import FUNCTIONS
from reportgen.model.effects.comparisons import Comparison, identified
from reportgen.model.effects.curvature import curve_against_line
from reportgen.model.effects.following import followers, interacting
from reportgen.model.effects.interactions import Conditioning, settings_of
from reportgen.model.effects.scenarios import Value, column_of, columns_at, is_beyond, is_exact, values_across
from reportgen.model.effects.written_curves import knots_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.model.scored import tally_of
from reportgen.schema import Names, Number, Record
from reportgen.steps.base import Method, Page, Result, Step, warning
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.curve import POINTS_ON_CURVE, number_to_draw
from reportgen.steps.shared.equation import FittedEquation, equations
from reportgen.steps.shared.exposure import covariates
from reportgen.steps.shared.references import HARRELL
from reportgen.steps.shared.variables import MOST_PANELS, axis_of, value_text

_ENDS, _PERCENTILES = np.array([0.01, 0.99]), np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_BINS = 30


class RatioPoint(Record):
    x: float
    ratio: Number  # on a scale that has no ratios, the difference
    conf_low: Number
    conf_high: Number


class RatioAt(RatioPoint):
    p_value: Number
    curve: int  # the index of the one that it is on


class Curve(Record):
    outcome: str | None  # where each has its own equation
    held: Comparison  # the values of the variables that it interacts with
    points: list[RatioPoint]


class RatioCurveResult(Result):
    variable: str
    reference: float
    is_median: bool
    is_shortened: bool  # it stops short of those percentiles, which too few cases reach
    at: list[RatioAt]
    curves: list[Curve]
    knots: list[float]
    has_outer_knots: bool  # at the ends of the data. They are individuals' values, and so are not among `knots`
    edges: list[float]  # of the histogram
    shares: list[float]
    association: Test
    curvature: Test | None  # None where a straight line is no special case of the curve
    line: str  # what that line is straight in
    adjusted_for: list[str]
    equation: FittedEquation | None = None


class RatioCurve(Step[RatioCurveResult]):
    """The odds ratio along a number's range, against one value: each BMI against a BMI of 25, say. The curve runs from
    the 1st to the 99th percentile, with tests of any association and of curvature. In an interaction there is a
    curve for each level, or quartile, of the other variable."""

    name = "ratio_curve"
    heading = "Shape of the association"
    result = RatioCurveResult
    codes = ("extrapolation",)
    in_r = "`rms::contrast`, `rms::Predict(ref.zero = TRUE, fun = exp)`, `anova.rms`"
    in_sas = "`EFFECT SPLINE`, with `ESTIMATE / EXP CL` at each value"

    variable: str | None = None
    """The number to draw. By default the `exposure`, or the model's only curve or only number."""
    reference: str | None = None
    """The value that the others are compared with. By default, the median."""
    at: Names = Field(default=[], max_length=limits.BINS)
    """The values for the table. By default the 5th, 25th, 50th, 75th and 95th percentiles, rounded."""
    equation: bool = True
    """Print the equation of a model that has splines or polynomials, in a form that can be applied by hand."""

    def run(self, fit: Fitted) -> RatioCurveResult:
        name = number_to_draw(fit, self.variable)
        low, high = values_across(fit, name, _ENDS, even=False)
        if low == high:
            raise NotApplicable(f"Nearly all values of {fit.info.label(name)} are the same, so there is no curve.")
        percentiles = values_across(fit, name, _PERCENTILES, even=False)
        reference = _numbers(fit, name, [self.reference])[0] if self.reference else float(percentiles[2])
        decimals = 2 - math.floor(math.log10(high - low))
        usual = {reference, *np.delete(percentiles, [] if self.reference else 2).round(decimals).tolist()}
        asked = _numbers(fit, name, self.at) or sorted(usual)
        along = np.union1d(np.linspace(low, high, POINTS_ON_CURVE), np.clip(reference, low, high)).tolist()

        carriers = [name, *followers(fit, name)]
        curves, at = list[Curve](), list[RatioAt]()
        for setting in settings_of(fit, interacting(fit, name), 1):
            for outcome in fit.response.equations:
                found = _against(fit, name, [*asked, *along], reference, setting, outcome)
                shown = [each.ratios if fit.info.ratios else each.triple for each in found]
                at += [RatioAt.of(x, *shown[i], found[i].p_value, len(curves)) for i, x in enumerate(asked)]
                points = [RatioPoint.of(x, *shown[i]) for i, x in enumerate(along, len(asked))]
                held = Comparison(term=name, at=setting.values, marks=setting.marks)
                curves.append(Curve(outcome=outcome, held=held, points=points))
        if not any(point.conf_low < point.conf_high for curve in curves for point in curve.points):
            fit.require_finite()
            raise NotApplicable(f"The effect of {fit.info.label(name)} cannot be estimated on these data.")

        (line, curvature), (edges, shares) = curve_against_line(fit, carriers), _histogram(fit, name, low, high)
        result = RatioCurveResult(
            variable=name,
            reference=reference,
            is_median=not self.reference and is_exact(fit, name, _PERCENTILES)[2].item(),
            is_shortened=not is_exact(fit, name, _ENDS).all(),
            at=at,
            curves=curves,
            knots=_knots(fit, name, low, high),
            has_outer_knots=any(
                "Boundary.knots" not in node.arguments(FUNCTIONS[node.value]) for node in _splines(fit, name)
            ),
            edges=edges.tolist(),
            shares=shares.tolist(),
            association=fit.test(fit.without_variable(*carriers)),
            curvature=curvature,
            line=line,
            adjusted_for=covariates(fit, name),
        )
        if self.equation and fit.design.encoding.widths and not fit.is_separated:
            result.equation = FittedEquation.of_fit(fit, wald=True)
        given = [*(asked if self.at else []), reference]
        if beyond := [value_text(fit.info, name, x) for x in dict.fromkeys(given) if is_beyond(fit, name, [x])]:
            message = f"No data reach {fit.info.label(name)} = {listed(beyond, 'or')}: there the curve is extrapolated."
            result.findings.append(warning("extrapolation", message))
        return result

    def present(self, result: RatioCurveResult, page: Page) -> list[Block]:
        blocks: list[Block] = [Paragraph(_tests(result, page)), _figure(result, page), _table(result, page)]
        if result.equation and result.equation.curves:
            blocks.append(Section("The model's equation", equations(result.equation, page)))
        return blocks

    def methods(self, result: RatioCurveResult, page: Page) -> Method:
        info, knots = page.info, _knots_in_words(result, page)
        words = f"The {info.effect} was drawn across {info.label(result.variable)} against {_reference(result, page)}"
        if knots:
            words += f", from a spline with {knots}"
        if knots and result.has_outer_knots:
            words += ", and boundary knots at the least and greatest values"
        if result.curvature:
            words += f"; {info.notes.test} tests compared the curve with no effect and with a straight line"
        return Method(f"{words}.", (HARRELL,) if knots else ())


def _numbers(fit: Fitted, name: str, values: Sequence[Value]) -> list[float]:
    numbers = np.asarray(column_of(fit, name, values))
    if not np.isfinite(numbers).all():
        raise InputError(f"The values of {name!r} must be finite numbers, not {list(values)}.")
    try:
        for node in (node for node in fit.formula.factors if node.variables == [name] and len(numbers)):
            fit.design.evaluate(node, {name: numbers})
    except InputError:
        raise InputError(
            f"{node} has no value at {name} = {listed(map(str, values), 'or')}. Choose other values."
        ) from None
    return numbers.tolist()


def _against(
    fit: Fitted, name: str, values: list[float], reference: float, setting: Conditioning, outcome: str | None
) -> list[Inferred]:
    """Wald's contrast of each value with the reference."""
    size = len(values) + 1
    held = {other: [value] * size for other, value in setting.values.items()}
    columns = columns_at(fit, {name: [reference, *values], **held}, size)
    if (offset := fit.design.offset(columns)) is not None and np.ptp(offset):
        raise NotApplicable(f"{fit.info.label(name)} is in an offset, so part of its effect is assumed, not estimated.")
    rows = fit.design.matrix(columns, size).T
    contrasts = rows[1:] - rows[0]
    inferred, known = fit.infer(fit.response.in_equation(contrasts, outcome), wald=True), identified(fit, contrasts)
    no_change = Inferred(estimate=0, conf_low=0, conf_high=0)
    return [
        no_change if x == reference else each if is_known else Inferred()
        for x, each, is_known in zip(values, inferred, known, strict=True)
    ]


def _histogram(fit: Fitted, name: str, low: float, high: float) -> tuple[Array, Array]:
    """The edges of the bins, and each one's share of the population. Those with few cases join their neighbours."""
    tally, population = fit.shared(tally_of, name), fit.sample.population
    inside = tally.values[(tally.values >= low) & (tally.values <= high)]
    # Bins that hold unequal numbers of the possible values, as of whole years, would show false peaks.
    step = np.diff(inside).min(initial=high - low)
    width = math.ceil((high - low) / _BINS / step) * step
    edges = np.arange(low - step / 2, high + width, width)
    edges = edges[fit.info.disclosure.apart(tally, np.searchsorted(tally.values, edges)) | (edges > high)]
    edges = np.unique([low - step / 2, *edges[edges < high], high + step / 2])
    counts = np.histogram(np.asarray(fit.column(name)), edges, weights=population.trials)[0]
    # The end bins are drawn only as far as the curve, and keep their density.
    drawn = edges.clip(low, high)
    return drawn, counts / population.trials.sum() * np.diff(drawn) / np.diff(edges)


def _splines(fit: Fitted, name: str) -> list[Node]:
    return [node for node in fit.formula.factors if node.is_call("ns", "bs") and node.variables == [name]]


def _knots(fit: Fitted, name: str, low: float, high: float) -> list[float]:
    """In the variable's own units, also for a spline of its logarithm."""
    knots: list[float] = []
    for node in _splines(fit, name):
        found = np.array(knots_of(fit, node))
        if node.children[0].kind != "name":
            x = np.union1d(np.linspace(low, high, 2000), fit.shared(tally_of, name).values)
            transformed = np.asarray(fit.design.evaluate(node.children[0], {name: x}))
            is_rising = (np.diff(transformed) >= 0).all()
            found = np.interp(found, transformed, x, math.nan, math.nan) if is_rising else found[:0]
        knots += found[~np.isnan(found)].tolist()
    return sorted(set(knots))


def _reference(result: RatioCurveResult, page: Page) -> str:
    value = value_text(page.info, result.variable, result.reference, 6)
    return f"{value} (the median)" if result.is_median else value


def _knots_in_words(result: RatioCurveResult, page: Page) -> str:
    places = listed((value_text(page.info, result.variable, knot, 4) for knot in result.knots), most=20)
    return places and f"{'knots' if len(result.knots) > 1 else 'a knot'} at {places}"


def _tests(result: RatioCurveResult, page: Page) -> str:
    info, label = page.info, page.info.label(result.variable)

    def verdict(test: Test, claim: str) -> str:
        if math.isnan(test.p_value):
            return f"These data allow no test of whether {claim}."
        evidence = "evidence" if test.p_value < info.alpha else "no clear evidence"
        return f"There is {evidence} that {claim} ({test.in_words(page.numbers, info.notes.symbol)})."

    words = verdict(result.association, f"{label} is associated with {info.outcome.label}")
    if not result.curvature:
        return f"{words} The formula fixes the shape, so curvature is not tested."
    line = "a straight line" if result.line == result.variable else f"a straight line in {result.line}"
    return f"{words} {verdict(result.curvature, f'the association departs from {line} on the {info.scale} scale')}"


def _title(curve: Curve, page: Page) -> str:
    parts = [] if curve.outcome is None else [f"{curve.outcome} vs {page.info.outcome.reference}"]
    if curve.held.at:
        parts.append(show.where(curve.held, page))
    return ", ".join(parts) if curve.outcome else sentence(", ".join(parts))


def _figure(result: RatioCurveResult, page: Page) -> Figure:
    info, label, panels = page.info, page.info.label(result.variable), []
    curves = [curve for curve in result.curves if any(p.conf_low < p.conf_high for p in curve.points)][:MOST_PANELS]
    y_axis = _ratio_axis([point for curve in curves for point in curve.points], page)
    number = page.numbers.ratio if info.ratios else page.numbers.estimate
    for curve in curves:
        x, y, low, high = zip(*((p.x, p.ratio, p.conf_low, p.conf_high) for p in curve.points), strict=True)
        marks: list[Mark] = [Histogram(result.edges, result.shares), Rule("y", 1 if info.ratios else 0)]
        marks += [Band(x, low, high), Line(x, y), Rug(result.knots)]
        alt = f"The {info.effect} by {label}: {number(y[0])} at the low end, and {number(y[-1])} at the high end."
        panels.append(Panel(axis_of(info, result.variable), y_axis, marks, alt, _title(curve, page)))
    extent = "from the 1st to the 99th percentile"
    if result.is_shortened:
        first, last = (value_text(info, result.variable, edge, 4) for edge in (result.edges[0], result.edges[-1]))
        extent = f"from {first} to {last}, inside the 1st and 99th percentiles so as to show no individual's value"
    caption = (
        f"The {info.effect} for {info.event} by {label}, against {_reference(result, page)}, with its "
        f"{page.numbers.level} band. The curve runs {extent}, over the distribution in grey."
    )
    if knots := _knots_in_words(result, page):
        caption += f" The strokes at the foot mark the spline's {knots.removeprefix('a ')}."
    return Figure(caption, panels)


def _ratio_axis(points: list[RatioPoint], page: Page) -> Axis:
    """One for all the panels. A very wide band runs off its edge, and the histogram has room beneath the curve."""
    if not page.info.ratios:
        return Axis(sentence(page.info.effect))
    ratios, lows, highs = np.clip([[p.ratio, p.conf_low, p.conf_high] for p in points], 1e-30, 1e30).T
    low = min(max(np.nanmin(lows), np.nanmin(ratios) / 10), 1)
    high = max(min(np.nanmax(highs), np.nanmax(ratios) * 10), 1)
    reach = max(high / low, 1.01)
    return Axis(sentence(page.info.effect), "log", limits=(low / reach**0.2, high * reach**0.03))


def _table(result: RatioCurveResult, page: Page) -> Table:
    info, numbers, rows = page.info, page.numbers, []
    interval = numbers.ratio_interval if info.ratios else numbers.estimate_interval
    has_several = len(result.curves) > 1
    for point in result.at:
        cells = [interval(point.ratio, point.conf_low, point.conf_high), numbers.p(point.p_value)]
        if point.x == result.reference:
            cells = [f"{1 if info.ratios else 0} (reference)", ""]
        lead = [_title(result.curves[point.curve], page)] if has_several else []
        rows.append([*lead, value_text(info, result.variable, point.x, 6), *cells])
    header = [*(["Curve"] if has_several else []), info.axis_label(result.variable), show.column_title(page), "p"]
    note = f"Adjusted for {listed(result.adjusted_for, most=40)}." if result.adjusted_for else "Unadjusted."
    note = f"{note} Wald intervals. {info.notes.meaning}".strip()
    caption = f"The {info.effect} at some values of {info.label(result.variable)}, against {_reference(result, page)}."
    return Table.of(caption, header, rows, note, text_columns=2 if has_several else 1)
