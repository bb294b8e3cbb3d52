import math
from typing import Annotated

import numpy as np

from reportgen.data.disclosure import Cases, Disclosure, Events, NonEvents, Observed, Role
from reportgen.data.sample import Array, Categorical, Sample, as_categorical, is_known
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Paragraph, Row, Span, Table
from reportgen.document.numbers import MISSING, count, fixed, percent
from reportgen.document.words import counted, listed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.scored import Scored
from reportgen.schema import Names, Number, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared.variables import value_text


class Summary(Record):
    mean: Observed = math.nan
    sd: Observed = math.nan
    lower_quartile: Observed = math.nan
    median: Observed = math.nan
    upper_quartile: Observed = math.nan
    cases: Cases = math.nan


class LevelCounts(Record):
    level: Annotated[str, Role.IDENTIFIES]
    non_events: NonEvents
    events: Events


class Described(Record):
    variable: str
    missing: int  # rows, among those that met the conditions
    smd: Number = math.nan
    levels: list[LevelCounts] = []
    level_count: int = 0  # with those that are withheld
    summaries: list[Summary] = []  # of all cases, non-events and events

    @property
    def lacks_levels(self) -> bool:
        return len(self.levels) < self.level_count


class TableOneResult(Result):
    non_events: int
    events: int
    variables: list[Described]


class TableOne(Step[TableOneResult]):
    """Table 1: the variables by outcome, with missing counts and standardised differences."""

    name = "table_one"
    heading = "The cases"
    result = TableOneResult
    requires = {can.BINARY}
    in_r = "`gtsummary::tbl_summary`, `tableone::CreateTableOne`"
    in_sas = "`PROC MEANS`, `PROC FREQ`"

    variables: Names = []
    """The columns to describe, in the model or not. By default, the predictors."""

    def columns(self) -> list[str]:
        return self.variables

    def run(self, fit: Scored) -> TableOneResult:
        if not (names := self.variables or fit.info.predictors):
            raise NotApplicable("There are no predictors to describe. Name some columns under `variables`.")
        events, described = fit.sample.total_events, [_describe(fit, name) for name in names]
        return TableOneResult(non_events=fit.sample.cases - events, events=events, variables=described)

    def present(self, result: TableOneResult, page: Page) -> list[Block]:
        info, rows = page.info, []
        sizes = {"All": result.events + result.non_events, "No event": result.non_events, "Event": result.events}
        for each in result.variables:
            label = Span(info.axis_label(each.variable), "strong")
            rows.append(Row([label, "", "", "", fixed(each.smd, 2), count(each.missing)]))
            lines = _number_lines(each, page) if each.summaries else _level_lines(each, list(sizes.values()))
            rows += [Row([*cells, "", ""], indent=True) for cells in lines]
        header = ["", *(f"{name} (n = {count(size)})" for name, size in sizes.items()), "SMD", "Missing"]
        note = "SMD is the standardised difference between cases with and without the event; its sign is left out."
        if any(each.missing for each in result.variables):
            note += " Missing counts rows before any were removed for that."
        else:
            header, rows = header[:-1], [Row(row.cells[:-1], row.indent) for row in rows]
        if any(each.lacks_levels for each in result.variables):
            note += " Where levels are withheld, percentages are of all the cases in the column."
        return [
            Paragraph(_verdict(result.variables, page)),
            Table(f"The cases, by whether they had the event ({info.event}).", header, rows, note),
        ]

    def methods(self, result: TableOneResult, page: Page) -> Method:
        return Method("Cases with and without the event were compared by standardised mean differences.")


def _verdict(variables: list[Described], page: Page) -> str:
    far = sorted((each for each in variables if each.smd > 0.2), key=lambda each: -each.smd)
    unknown = listed(page.info.label(each.variable) for each in variables if math.isnan(each.smd))
    words = "The standardised difference between cases with and without the event"
    if far:
        words += f" exceeds 0.2 for {listed(page.info.label(each.variable) for each in far)}."
        return f"{words} It cannot be computed for {unknown}." if unknown else words
    if unknown:
        return f"{words} cannot be computed for {unknown}, and exceeds 0.2 for no other variable."
    return f"{words} does not exceed 0.2 for any variable."


def _level_lines(each: Described, sizes: list[int]) -> list[list[str]]:
    counts = np.reshape([[row.non_events + row.events, row.non_events, row.events] for row in each.levels], (-1, 3))
    shares = counts / np.maximum(sizes if each.lacks_levels else counts.sum(axis=0), 1)
    lines = [
        [level.level, *(f"{count(n)} ({percent(share)})" for n, share in zip(*row, strict=True))]
        for level, *row in zip(each.levels, counts, shares, strict=True)
    ]
    if each.lacks_levels:
        lines.append([f"{counted(each.level_count - len(each.levels), 'level')} withheld", MISSING, MISSING, MISSING])
    return lines


def _number_lines(each: Described, page: Page) -> list[list[str]]:
    # One number of decimals for the variable: at least one, and enough for two digits of its spread.
    spread = each.summaries[0].sd
    decimals = max(1, 1 - math.floor(math.log10(spread))) if spread > 1e-12 else 1

    def value(number: float) -> str:
        is_number = page.info.variables[each.variable].kind == "numeric" or math.isnan(number)
        return fixed(number, decimals) if is_number else value_text(page.info, each.variable, number)

    quartiles = (map(value, (side.median, side.lower_quartile, side.upper_quartile)) for side in each.summaries)
    return [
        ["Mean (SD)", *(f"{value(side.mean)} ({fixed(side.sd, decimals)})" for side in each.summaries)],
        ["Median (quartiles)", *("{} ({}, {})".format(*three) for three in quartiles)],
    ]


def _describe(fit: Scored, name: str) -> Described:
    column = (fit.categories(name) if isinstance(fit, Fitted) else None) or fit.column(name)
    known = is_known(column)
    column, sample = column[known], Sample({}, fit.sample.events[known], fit.sample.trials[known])
    result = Described(variable=name, missing=(fit.account.missing | fit.account.also_missing)[name])
    sides = [sample.trials - sample.events, sample.events]
    if not isinstance(column, Categorical) and not np.isin(column, (0, 1)).all():
        disclosure = fit.info.disclosure
        result.summaries = [_summary(column, cases, disclosure) for cases in (sample.trials, *sides)]
        if any(disclosure.is_small(cases.sum()) for cases in sides):  # one side's mean follows from the other's
            result.summaries[1:] = [Summary(cases=min(cases.sum() for cases in sides))] * 2
        _, without, having = result.summaries
        spread = math.sqrt((without.sd**2 + having.sd**2) / 2)
        result.smd = abs(having.mean - without.mean) / spread if spread else math.nan
    elif known.any():
        column = as_categorical(column)
        counts = np.array([np.bincount(column.codes, cases)[column.present()] for cases in sides])
        result.levels = LevelCounts.from_columns([column.levels[code] for code in column.present()], *counts)
        result.level_count = len(result.levels)
        result.smd = _difference(counts) if counts.any(axis=1).all() else math.nan
    return result


def _summary(values: Array, cases: Array, disclosure: Disclosure) -> Summary:
    if not (held := cases > 0).any():
        return Summary()
    tally = Tally.of(values[held], cases[held], cases[held])
    quartiles = disclosure.reached(tally, tally.quantiles([0.25, 0.5, 0.75]))
    return Summary.of(tally.mean, tally.sd, *quartiles, tally.trials.sum())


def _difference(counts: Array) -> float:
    """Yang and Dalton's standardised difference for any number of levels: a Mahalanobis distance."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    covariance = sum(np.diag(side) - np.outer(side, side) for side in shares) / 2
    gap = shares[1] - shares[0]
    overlap = (shares > 0).all(axis=0).any()
    return math.sqrt(gap @ np.linalg.pinv(covariance, 1e-12, hermitian=True) @ gap) if overlap else math.nan
