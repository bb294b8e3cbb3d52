import numpy as np

from reportgen.document.blocks import Block, Figure, Row, Section, Span, Table
from reportgen.document.numbers import percent
from reportgen.document.plots import Area, Axis, Bars, Mark, Panel
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.effects.following import free_predictors
from reportgen.model.effects.scenarios import Value, is_exact, levels_of, predict_at, values_across
from reportgen.model.fitted import Fitted
from reportgen.schema import Names, Number, Record
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.curve import POINTS_ON_CURVE
from reportgen.steps.shared.variables import MOST_PANELS, axis_of, typical_values, value_text

_ALONG, _TABULATED = np.linspace(0, 1, POINTS_ON_CURVE), np.array([0.1, 0.5, 0.9])
_MOST_LAYERS = 12  # more could not be told apart, so neighbours are drawn together
_MOST_ACROSS = 4  # categories that a table's width holds
_MOST_LEVELS_DRAWN = 60


class CategoryChance(Record):
    outcome: str
    probability: Number
    conf_low: Number
    conf_high: Number


class ChancesAt(Record):
    value: str
    outcomes: list[CategoryChance]


class Stack(Record):
    variable: str
    settings: list[ChancesAt]  # each level, or some percentiles of a number
    x: list[float] = []  # along a number
    layers: list[list[Number]] = []  # each category's probability along it
    is_moved: bool = False  # some of its percentiles were moved inward


class CategoryProbabilitiesResult(Result):
    outcomes: list[str]
    variables: list[Stack]
    held: dict[str, str]


class CategoryProbabilities(Step[CategoryProbabilitiesResult]):
    """The probability of each category of the outcome across each predictor, stacked, with the others held at
    typical values."""

    name = "category_probabilities"
    heading = "Probabilities of each category"
    result = CategoryProbabilitiesResult
    requires = {can.FITTED, can.CATEGORIES, can.RISKS}
    in_r = '`plot(effects::allEffects(fit), style = "stacked")`'
    in_sas = "`EFFECTPLOT / POLYBAR`"

    variables: Names = []
    """The predictors to show. By default, all."""

    def run(self, fit: Fitted) -> CategoryProbabilitiesResult:
        fit.require_finite()
        names = list(map(fit.predictor_named, self.variables or free_predictors(fit)[:MOST_PANELS]))
        if not (stacks := [stack for name in names if (stack := _stack(fit, name))]):
            raise NotApplicable("The model has no predictor whose values can be shown.")
        return CategoryProbabilitiesResult(outcomes=fit.sample.categories, variables=stacks, held=typical_values(fit))

    def present(self, result: CategoryProbabilitiesResult, page: Page) -> list[Block]:
        info, held = page.info, ""
        if len(result.held) > 1:
            values = listed((f"{info.label(name)} {value}" for name, value in result.held.items()), most=20)
            held = f"Predictors that are not varied are held at: {values}."
        caption = (
            f"The fitted probability of each category of {info.outcome.label}, stacked to 100%. Where a predictor "
            f"has no effect, every band keeps its width. {held}"
        )
        drawn = [stack for stack in result.variables if len(stack.settings) <= _MOST_LEVELS_DRAWN]
        panels = [_panel(stack, result.outcomes, page) for stack in drawn]
        table = _table(result, held, page)
        blocks: list[Block] = [Figure(caption.strip(), panels)] if panels else []
        return [*blocks, Section("The probabilities", [table], folded=True) if len(table.rows) > 16 else table]


def _stack(fit: Fitted, name: str) -> Stack | None:
    if levels := levels_of(fit, name):
        return Stack(variable=name, settings=_settings(fit, name, [*levels]))
    try:
        x = values_across(fit, name, _ALONG, even=True).tolist()
    except NotApplicable:  # its range would show an individual's value
        return None
    layers = [predict_at(fit, {name: x}, len(x), outcome)[0].tolist() for outcome in fit.response.outcomes]
    percentiles = np.unique(values_across(fit, name, _TABULATED, even=False)).tolist()
    is_moved = not is_exact(fit, name, _TABULATED).all()
    return Stack(variable=name, settings=_settings(fit, name, percentiles), x=x, layers=layers, is_moved=is_moved)


def _settings(fit: Fitted, name: str, values: list[Value]) -> list[ChancesAt]:
    found = {
        outcome: np.array(predict_at(fit, {name: values}, len(values), outcome)) for outcome in fit.response.outcomes
    }
    return [
        ChancesAt(
            value=value_text(fit.info, name, value, 4),
            outcomes=[CategoryChance.of(outcome, *estimates[:, index]) for outcome, estimates in found.items()],
        )
        for index, value in enumerate(values)
    ]


def _panel(stack: Stack, outcomes: list[str], page: Page) -> Panel:
    info, name, levels = page.info, stack.variable, [setting.value for setting in stack.settings]
    heights = np.array(
        stack.layers or np.transpose([[each.probability for each in s.outcomes] for s in stack.settings])
    )
    marks: list[Mark] = []
    ends = []
    for members in np.array_split(np.arange(len(outcomes)), min(len(outcomes), _MOST_LAYERS)):
        label = " to ".join(dict.fromkeys([outcomes[members[0]], outcomes[members[-1]]]))
        layer = heights[members].sum(axis=0).tolist()
        ends.append(f"{label} from {percent(layer[0])} to {percent(layer[-1])}")
        if stack.x:
            marks.append(Area(stack.x, layer, label))
        else:
            tips = [f"{level}: {label} {percent(height)}" for level, height in zip(levels, layer, strict=True)]
            marks.append(Bars(layer, range(len(levels)), tips, label))
    alt = f"Stacked probabilities across {info.label(name)}: {'; '.join(ends)}."
    shares = Axis("Probability", "percent", limits=(0, 1))
    if stack.x:
        return Panel(axis_of(info, name), shares, marks, alt)
    return Panel(shares, Axis(info.axis_label(name), categories=levels), marks, alt)


def _table(result: CategoryProbabilitiesResult, held: str, page: Page) -> Table:
    """A few categories go side by side, and more go one beneath another."""
    info, numbers, rows = page.info, page.numbers, []
    across = len(result.outcomes) <= _MOST_ACROSS
    header = ["", *result.outcomes] if across else ["", info.heading(info.outcome.label), "Probability"]
    for stack in result.variables:
        rows.append(Row([Span(info.axis_label(stack.variable), "strong"), *[""] * (len(header) - 1)]))
        for setting in stack.settings:
            cells = [numbers.percent_interval(s.probability, s.conf_low, s.conf_high) for s in setting.outcomes]
            if across:
                rows.append(Row([setting.value, *cells], indent=True))
            else:
                rows += [Row([setting.value, *pair], indent=True) for pair in zip(result.outcomes, cells, strict=True)]
    notes = ["Delta-method intervals, formed on the log-odds of each probability.", held]
    moved = listed(info.label(stack.variable) for stack in result.variables if stack.is_moved)
    if moved:
        notes.append(f"The values of {moved} stop short of the ends that few {info.unit.many} reach.")
    if any(stack.x and not stack.is_moved for stack in result.variables):
        notes.append(f"{'Any other' if moved else 'A'} number is shown at its 10th, 50th and 90th percentiles.")
    caption = f"Fitted probability ({numbers.ci}) of each category of {info.outcome.label}."
    return Table(caption, header, rows, " ".join(filter(None, notes)), 1 if across else 2)
