"""The effects of a model with an equation for each outcome, side by side."""

import math
from collections.abc import Sequence
from dataclasses import replace

from reportgen.document.blocks import Block, Figure, Row, Table
from reportgen.document.plots import Axis, Forest
from reportgen.document.words import sentence
from reportgen.model.effects.comparisons import Effect
from reportgen.model.info import ModelInfo
from reportgen.steps.base import Page
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.counts import counts_cell
from reportgen.steps.shared.variables import MOST_PANELS

_MOST_ACROSS = 3  # outcomes that a table's width holds


def for_each_outcome(effect: Effect, info: ModelInfo) -> list[Effect]:
    """Where each category of the outcome has its own equation, each has its own lines."""
    labels = {each: f"{effect.label} ({each} vs {info.outcome.reference})" for each in effect.outcomes}
    return [effect.for_outcome(each).model_copy(update={"label": label}) for each, label in labels.items()] or [effect]


def outcomes_side_by_side(effects: Sequence[Effect], outcomes: list[str], note: str, page: Page) -> list[Block]:
    """Tables with a column for each outcome, and a forest plot for each."""
    blocks: list[Block] = [
        _table(effects, outcomes[first : first + _MOST_ACROSS], outcomes[0], note, page)
        for first in range(0, len(outcomes), _MOST_ACROSS)
    ]
    forests = {}
    for outcome in outcomes[:MOST_PANELS]:
        parts = [effect.for_outcome(outcome) for effect in effects]
        rows = [(show.row_label(effect, row, page), row) for effect in parts for row in effect.estimates]
        if forest := show.forest_of(rows, page):
            forests[f"{outcome} vs {page.info.outcome.reference}"] = forest
    if forests:
        panels = [replace(forest.panel(), title=title, x=_shared_axis(forests)) for title, forest in forests.items()]
        caption = (
            f"{sentence(page.info.effect)}s with {page.numbers.level} intervals, for each category against "
            f"“{page.info.outcome.reference}”. An interval that crosses the dashed line leaves the direction open."
        )
        blocks.append(Figure(caption, panels))
    return blocks


def _shared_axis(forests: dict[str, Forest]) -> Axis:
    """So that the outcomes' panels can be compared by eye."""
    estimates = [estimate for forest in forests.values() for estimate in forest.estimates if estimate]
    axis = Forest(next(iter(forests.values())).axis, estimates=[*estimates]).bounded_axis
    _, lows, highs = zip(*estimates, strict=True)
    return replace(axis, limits=axis.limits or (min(1, *lows) / 1.1, max(1, *highs) * 1.1))


def _table(effects: Sequence[Effect], outcomes: list[str], counted_in: str, note: str, page: Page) -> Table:
    info = page.info
    first, *columns = (
        list(show.table_lines([effect.for_outcome(outcome) for effect in effects], page))
        for outcome in [counted_in, *outcomes]
    )
    joint = {effect.term: effect.p_value for effect in effects}
    has_counts, rows = any(row.cases for effect in effects for row in effect.rows), []
    for (effect, value, row), *lines in zip(first, *columns, strict=True):
        varies = "varies" if effect.kind == "curve" else ""
        cells = [show.cell(each, page) if each else varies for _, each, _ in lines]
        if has_counts:
            cells.insert(0, counts_cell(value, page.info))
        has_test = not (row.indent or math.isnan(joint[effect.term]))
        rows.append(Row([*row.cells, *cells, page.numbers.p(joint[effect.term]) if has_test else ""], row.indent))
    header = ["Predictor", *(f"{outcome} vs {info.outcome.reference}" for outcome in outcomes), "Joint p"]
    if has_counts:
        header.insert(1, sentence(info.unit.many))
    caption = f"{sentence(info.effect)}s ({page.numbers.ci}) for each category of {info.outcome.label}."
    return Table(caption, header, rows, note)
