from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydantic import Field

from reportgen.data.sample import Array, Categorical
from reportgen.document.blocks import Block, Figure, Row, Section, Span, Table
from reportgen.document.plots import Axis, Panel, Points, Rule
from reportgen.errors import NotApplicable
from reportgen.formula.syntax import Node
from reportgen.model import capabilities as can
from reportgen.model.estimators.conditional import MATCHED
from reportgen.model.fitted import Fitted
from reportgen.model.scored import tally_of
from reportgen.schema import Names, Number, Record
from reportgen.steps.base import Page, Result, Step
from reportgen.steps.shared.variables import MOST_PANELS, axis_of, value_text

_MOST_LEVELS = 20
_BIN = Node("name", "bin of a predictor")


class MatchedBin(Record):
    """Against the first bin."""

    x: float | None  # the mean of the bin
    level: str | None
    logit: Number
    conf_low: Number
    conf_high: Number


class MatchedPredictor(Record):
    variable: str
    bins: list[MatchedBin]


class MatchedLogitsResult(Result):
    variables: list[MatchedPredictor]


class MatchedLogits(Step[MatchedLogitsResult]):
    """The empirical logit plot for matched sets: in bins of each predictor, the log odds ratio within sets against
    the first bin. Pooling the sets, as `empirical_logit` would, hides or invents trends."""

    name = "matched_logits"
    heading = "Empirical logits within sets"
    supporting = True
    result = MatchedLogitsResult
    requires = {can.FITTED, MATCHED}
    in_r = "`clogit(y ~ cut(x, …) + strata(set))`"
    in_sas = "`PROC RANK`, `PROC LOGISTIC` with `STRATA`"

    variables: Names = []
    """The predictors to show. By default, all."""
    bins: int = Field(default=5, ge=2, le=_MOST_LEVELS)
    """The number of bins, of about equal size."""

    def run(self, fit: Fitted) -> MatchedLogitsResult:
        variables = []
        for name in map(fit.predictor_named, self.variables or fit.formula.predictors[:MOST_PANELS]):
            with suppress(NotApplicable):  # it does not vary within the sets
                variables.append(MatchedPredictor(variable=name, bins=self._logits(fit, name)))
        if not variables:
            raise NotApplicable(f"No predictor has from 2 to {_MOST_LEVELS} bins or levels that vary within sets.")
        return MatchedLogitsResult(variables=variables)

    def _logits(self, fit: Fitted, name: str) -> list[MatchedBin]:
        places: list[tuple[float | None, str | None]]
        if (categories := fit.categories(name)) is not None:
            present = sorted(categories.present(), key=lambda code: categories.levels[code] != categories.reference)
            if len(present) > _MOST_LEVELS:
                raise NotApplicable("There are too many levels to draw.")
            position = np.zeros(len(categories.levels), int)
            position[present] = np.arange(len(present))
            codes, places = position[categories.codes], [(None, categories.levels[code]) for code in present]
        else:
            tally = fit.shared(tally_of, name)
            starts = fit.info.disclosure.merged(tally, tally.bins(self.bins))
            codes = np.searchsorted(tally.values[starts], np.asarray(fit.column(name)), side="right") - 1
            places = [(mean, None) for mean in tally.pooled(starts).values.tolist()]
        if len(places) < 2:
            raise NotApplicable("There is only one bin.")
        triples = [(0.0, np.nan, np.nan), *_against_first(fit, codes, len(places))]
        return [MatchedBin.of(*place, *triple) for place, triple in zip(places, triples, strict=True)]

    def present(self, result: MatchedLogitsResult, page: Page) -> list[Block]:
        info, rows = page.info, []
        for variable in result.variables:
            rows.append(Row([Span(info.axis_label(variable.variable), "strong"), ""]))
            cells = [
                page.numbers.estimate_interval(each.logit, each.conf_low, each.conf_high) for each in variable.bins
            ]
            labels = _labels(variable, page)
            rows += [Row(list(row), indent=True) for row in zip(labels, ["0 (reference)", *cells[1:]], strict=True)]
        header = ["Level, or mean of the bin", f"Log odds ratio ({page.numbers.ci})"]
        table = Table("Log odds ratios within sets.", header, rows, "Wald intervals.")
        caption = [f"Log odds ratios for {info.event} within sets, against the first bin or level of each predictor."]
        if any(_is_curve(variable) for variable in result.variables):
            caption.append("Points near a straight line support a linear effect.")
        if len(info.predictors) > 1:
            caption.append("No panel is adjusted for the other predictors.")
        figure = Figure(" ".join(caption), [_panel(variable, page) for variable in result.variables])
        return [figure, Section("The bins", [table], folded=True)]


def _against_first(fit: Fitted, codes: Array, count: int) -> list[tuple[float, float, float]]:
    column = Categorical(codes, tuple(map(str, range(count))))
    alone = fit.refit([(_BIN,)], replace(fit.sample, columns=fit.sample.columns | {_BIN.value: column}))
    contrasts = np.eye(count - 1)
    found = zip(alone.infer(contrasts, wald=True), alone.estimable(contrasts), strict=True)
    return [value.triple if is_known else (np.nan, np.nan, np.nan) for value, is_known in found]


def _is_curve(variable: MatchedPredictor) -> bool:
    return variable.bins[0].level is None and len(variable.bins) > 2


def _labels(variable: MatchedPredictor, page: Page) -> list[str]:
    return [each.level or value_text(page.info, variable.variable, each.x or 0, 4) for each in variable.bins]


def _panel(variable: MatchedPredictor, page: Page) -> Panel:
    info, name, labels = page.info, variable.variable, _labels(variable, page)
    drawn = [(index, each) for index, each in enumerate(variable.bins) if not np.isnan(each.logit)]
    logits = [each.logit for _, each in drawn]
    low, high = (np.nan_to_num([getattr(each, end) for _, each in drawn]).tolist() for end in ("conf_low", "conf_high"))
    described = [f"{labels[index]}: {page.numbers.estimate(each.logit)}" for index, each in drawn]
    axis, alt = Axis("Log odds ratio"), f"Log odds ratio within sets by {info.label(name)}, up to {described[-1]}."
    if _is_curve(variable):
        points = Points([each.x or 0 for _, each in drawn], logits, low=low, high=high)
        return Panel(axis_of(info, name), axis, [Rule("y", 0), points], alt)
    points = Points(logits, [index for index, _ in drawn], low=low, high=high)
    return Panel(axis, Axis(info.axis_label(name), categories=labels), [Rule("x", 0), points], alt)
