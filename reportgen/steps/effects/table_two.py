import math
from dataclasses import replace
from typing import Annotated

import numpy as np

from reportgen.data.disclosure import Count, Role
from reportgen.data.sample import as_categorical
from reportgen.document.blocks import Block, Row, Table
from reportgen.document.words import listed, sentence
from reportgen.errors import NotApplicable
from reportgen.formula.syntax import Node
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Effect
from reportgen.model.effects.scenarios import bin_medians
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared.counts import counts_cell, counts_title, with_counts_note
from reportgen.steps.shared.exposure import covariates, effects_of_exposure
from reportgen.steps.shared.groups import has_order, in_order
from reportgen.steps.shared.side_by_side import ModelEffects, lines_of, titles_of

_SCORE = "score for trend"


class ExposureLevel(Record):
    level: str | None  # None for a slope
    events: Annotated[Count | None, Role.EVENTS]
    cases: Annotated[Count | None, Role.CASES]
    ratio: Number  # NaN on a scale that has no ratios
    conf_low: Number
    conf_high: Number
    p_value: Number
    outcome: str | None = None  # where each category has its own equation


class Adjustment(ModelEffects):
    levels: list[ExposureLevel]
    adjusted_for: list[str]
    intervals: str  # their kind
    test: str
    p_value: Number  # of the exposure as a whole
    trend: Test | None = None


class TableTwoResult(Result):
    exposure: str
    models: list[Adjustment]
    is_cut: bool
    is_ordered: bool


class TableTwo(Step[TableTwoResult]):
    """Table 2: the exposure's levels down, and each model's ratio across, with p for trend. It is in the default
    report of a spec that has `exposure`."""

    name = "table_two"
    heading = "Estimates from each model"
    result = TableTwoResult
    across_models = True
    default_with = ("exposure",)
    in_r = "`gtsummary::tbl_merge` of `tbl_regression(include = exposure)`"
    in_sas = "`PROC LOGISTIC`, once for each model"

    exposure: str | None = None
    """The predictor to show. By default, the spec's `exposure`."""
    trend: bool | None = None
    """Show p for trend, which scores the ranges of a cut number by their medians and other levels as 1, 2, 3. By
    default it is shown for ranges, and for levels that are numbers or whose order is not just the alphabet's."""

    def run(self, fit: Fitted) -> TableTwoResult:
        if not (name := self.exposure or fit.info.exposure):
            raise NotApplicable("Name the predictor to show, as `exposure: smoking`.")
        fits = self.chosen_peers(fit) or [fit]
        fits = [peer for peer in fits if name in peer.formula.predictors] or [fits[-1]]
        fits[-1].predictor_named(name)
        models = [_adjustment(peer, name) for peer in fits]
        is_cut = any(peer.formula.cut_of(name) for peer in fits)
        levels = next(([row.level or "" for row in model.levels] for model in models if model.trend), [])
        is_ordered = is_cut or has_order(levels)
        return TableTwoResult(exposure=name, models=models, is_cut=is_cut, is_ordered=is_ordered)

    def _shows_trend(self, result: TableTwoResult) -> bool:
        is_wanted = result.is_ordered if self.trend is None else self.trend
        return is_wanted and any(model.trend and len(model.levels) > 2 for model in result.models)

    def present(self, result: TableTwoResult, page: Page) -> list[Block]:
        info, models = page.info, result.models
        lines, (titles, measure) = lines_of(models, page), titles_of(models, page)
        if len(models) == 1:
            titles = [measure]
        rows = [line.row(counts_cell(line.counts, info)) for line in lines]
        rows.append(Row(["p", "", *(page.numbers.p(model.p_value) for model in models)]))
        if self._shows_trend(result):
            trends = [page.numbers.p(model.trend.p_value) if model.trend else "" for model in models]
            rows.append(Row(["p for trend", "", *trends]))
        header = ["", counts_title(info), *titles]
        if not any(row.cells[1] for row in rows):
            header, rows = ["", *titles], [Row([row.cells[0], *row.cells[2:]], row.indent) for row in rows]
        caption = f"{measure} for {info.event}, by {info.label(result.exposure)}."
        return [Table(caption, header, rows, with_counts_note(self._note(result), info))]

    def _note(self, result: TableTwoResult) -> str:
        notes, before = [], list[str]()
        are_alike = all(model.adjusted_for == result.models[0].adjusted_for for model in result.models)
        for model in result.models[:1] if are_alike else result.models:
            added = [label for label in model.adjusted_for if label not in before]
            if not model.adjusted_for:
                words = "unadjusted"
            elif before and added and set(before) <= set(model.adjusted_for):
                words = f"also adjusted for {listed(added, most=40)}"
            else:
                words = f"adjusted for {listed(model.adjusted_for, most=40)}"
            notes.append(f"{sentence(words)}." if are_alike else f"{model.name}: {words}.")
            before = model.adjusted_for
        intervals = listed(dict.fromkeys(model.intervals for model in result.models))
        tests = listed(dict.fromkeys(model.test for model in result.models))
        notes.append(f"{sentence(intervals)} intervals; p is from {tests} tests of the exposure as a whole.")
        if self._shows_trend(result):
            notes.append(f"The trend scores {_scores(result)}.")
        return " ".join(notes)

    def methods(self, result: TableTwoResult, page: Page) -> Method | None:
        if not self._shows_trend(result):
            return None
        return Method(f"The test for trend in {page.info.label(result.exposure)} scored {_scores(result)}.")


def _scores(result: TableTwoResult) -> str:
    return "each range by its median" if result.is_cut else "the levels as 1, 2, 3 and so on, in the order shown"


def _adjustment(fit: Fitted, name: str) -> Adjustment:
    info, effects = fit.info, [_with_rows_in_order(fit, effect) for effect in effects_of_exposure(fit, name)]
    levels = []
    for row in (row for effect in effects for row in effect.rows):
        ratios = (1, math.nan, math.nan) if row.is_reference else row.ratios
        ratios = ratios if info.ratios else (math.nan, math.nan, math.nan)
        levels.append(ExposureLevel.of(row.level, row.events, row.cases, *ratios, row.agreeing_p, row.outcome))
    has_trend = effects and effects[0].stands_alone and effects[0].kind == "levels" and fit.can(can.ONE_EQUATION)
    if name in fit.formula.may_be_missing:  # a missing value has no place in the order
        has_trend = False
    return Adjustment(
        name=info.name,
        measure=info.effect,
        is_ratio=info.ratios,
        effects=effects,
        levels=levels,
        adjusted_for=covariates(fit, name),
        intervals=info.notes.interval,
        test=info.notes.test,
        p_value=effects[0].p_value if len(effects) == 1 else fit.test(fit.without_variable(name)).p_value,
        trend=_trend(fit, name, effects[0]) if has_trend else None,
    )


def _with_rows_in_order(fit: Fitted, effect: Effect) -> Effect:
    """With its levels in their own order, wherever the reference falls."""
    order = in_order(fit.design.encoding.levels.get(effect.term, []))
    if effect.kind != "levels" or not order:
        return effect
    return effect.model_copy(update={"rows": sorted(effect.rows, key=lambda row: order.index(row.level or ""))})


def _trend(fit: Fitted, name: str, effect: Effect) -> Test:
    """The test of one score in place of the levels."""
    [node] = term = fit.term_named(effect.term)
    column = as_categorical(fit.design.evaluate(node, fit.sample.columns))
    scores = fit.shared(bin_medians, name) or {row.level or "": rank for rank, row in enumerate(effect.rows, 1)}
    score = np.array([scores.get(level, math.nan) for level in column.levels], float)[column.codes]
    scored = (Node("name", _SCORE),)
    terms = [scored if each == term else each for each in fit.formula.terms]
    refitted = fit.refit(terms, replace(fit.sample, columns=fit.sample.columns | {_SCORE: score}))
    return refitted.term_tests([scored])[0]
