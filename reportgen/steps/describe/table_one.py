import math
from typing import Annotated, Literal

import numpy as np

from reportgen.data.disclosure import Cases, Events, NonEvents, Observed, Outcomes, Role
from reportgen.data.sample import Array, Categorical, as_categorical, is_known
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Paragraph, Row, Span, Table
from reportgen.document.numbers import MISSING, count, fixed, percent
from reportgen.document.words import counted, listed
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted
from reportgen.model.info import ModelInfo
from reportgen.model.quantiles import population_quantiles
from reportgen.model.scored import Scored
from reportgen.schema import Names, Number, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import balance
from reportgen.steps.shared.groups import groups_of, outcome_groups, reordered
from reportgen.steps.shared.variables import value_text

_MOST_GROUPS = 10
_NOTABLE = 0.2  # a standardised difference
_SKEWED = 1


class Summary(Record):
    mean: Observed = math.nan
    sd: Observed = math.nan
    lower_quartile: Observed = math.nan
    median: Observed = math.nan
    upper_quartile: Observed = math.nan
    cases: Cases = math.nan


class LevelCounts(Record):
    level: Annotated[str, Role.IDENTIFIES]
    non_events: NonEvents = math.nan
    events: Events = math.nan
    counts: Outcomes = []  # in each group, unless the groups are the non-events and the events
    cases: Cases = math.nan
    weighted_shares: list[Number] = []  # in a survey: of all, and then of each group

    @property
    def columns(self) -> list[float]:
        return (
            [self.cases, *self.counts] if self.counts else [self.non_events + self.events, self.non_events, self.events]
        )


class Described(Record):
    variable: str
    missing: int  # rows, among those that met the conditions
    smd: Number = math.nan
    p_value: Number = math.nan
    levels: list[LevelCounts] = []
    level_count: int = 0  # with those that are withheld
    summaries: list[Summary] = []  # of all, and then of each group
    shown_by: Literal["mean", "median"] = "mean"

    @property
    def lacks_levels(self) -> bool:
        return len(self.levels) < self.level_count


class TableOneResult(Result):
    non_events: int
    events: int
    variables: list[Described]
    by: str | None = None  # if not by the outcome
    groups: dict[str, int] = {}  # the size of each
    rows: int = 0  # that met the conditions

    @property
    def sizes(self) -> dict[str, int]:
        return self.groups or {"No event": self.non_events, "Event": self.events}


class TableOne(Step[TableOneResult]):
    """Table 1: the variables by exposure, outcome or any other column, with missing counts and standardised
    differences. There is one for the report, however many its models."""

    name = "table_one"
    heading = "Characteristics"
    result = TableOneResult
    requires = set()
    across_models = True
    default_with = ("exposure",)
    in_r = "`gtsummary::tbl_summary`, `tableone::CreateTableOne`"
    in_sas = "`PROC MEANS`, `PROC FREQ`"

    variables: Names = []
    """The columns to describe, in a model or not. By default, the predictors of all the models."""
    by: str | None = None
    """The column that forms the groups. By default the exposure or, if there is none or the study is case-control,
    the outcome. A number is cut as the model cuts it, or else into quarters."""
    numbers: Literal["auto", "mean", "median"] = "auto"
    """Mean (SD), or median (quartiles). `auto` takes the median where the skewness is beyond 1."""
    p_values: bool = False
    """Add tests: Welch's for means, Kruskal–Wallis for medians, and Pearson's or Fisher's for categories."""

    def is_wanted_for(self, info: ModelInfo) -> bool:
        has_nothing_to_show = info.predictors == [info.exposure] and not info.study.is_case_control
        return not (self._by_default and has_nothing_to_show)

    def columns(self) -> list[str]:
        return [*self.variables, *filter(None, [self.by])]

    def run(self, fit: Scored) -> TableOneResult:
        fit = fit.as_observed()
        info, sample = fit.info, fit.sample
        by = self.by or (None if info.study.is_case_control else info.exposure)
        if by == info.outcome.columns[0]:
            by = None
        models = self.chosen_peers(fit) or [fit]
        predictors = dict.fromkeys(name for model in models for name in model.info.predictors if name != by)
        if not (names := self.variables or list(predictors)):
            raise NotApplicable("There are no predictors to describe. Name some columns under `variables`.")
        groups = _groups(fit, by) if by else outcome_groups(fit)
        return TableOneResult(
            non_events=sample.cases - sample.total_events,
            events=sample.total_events,
            variables=[self._describe(fit, name, list(groups.values()), by) for name in names],
            by=by,
            groups={label: round(cases.sum()) for label, cases in groups.items()},
            rows=fit.account.rows_read - sum(each.rows for each in fit.account.removed if each.reason == "where"),
        )

    def _describe(self, fit: Scored, name: str, groups: list[Array], by: str | None) -> Described:
        column = (fit.categories(name) if isinstance(fit, Fitted) else None) or fit.column(name)
        known = is_known(column)
        column, sizes = column[known], [cases[known] for cases in (fit.sample.trials, *groups)]
        weights = (fit.sample.population.trials / fit.sample.trials)[known]
        described = Described(variable=name, missing=(fit.account.missing | fit.account.also_missing).get(name, 0))
        if not known.any():
            return described
        is_tested = self.p_values and fit.info.independent_rows
        if not isinstance(column, Categorical) and not np.isin(column, (0, 1)).all():
            described.summaries = [_summary(column, cases, weights, fit) for cases in sizes]
            self._compare(described, fit, [_tally(column, cases, weights) for cases in sizes], is_tested)
            return described
        column = reordered(as_categorical(column))
        table = np.array([np.bincount(column.codes, cases)[column.present()] for cases in sizes])
        weighted = np.array([np.bincount(column.codes, cases * weights)[column.present()] for cases in sizes])
        for code, (cases, *counts) in zip(column.present(), table.T.tolist(), strict=True):
            by_event = not by and fit.sample.category is None
            parts = {"non_events": counts[0], "events": counts[1]} if by_event else {"counts": counts}
            described.levels.append(LevelCounts(level=column.levels[code], cases=cases, **parts))
        if fit.sample.survey:
            for level, shares in zip(described.levels, weighted.T / weighted.sum(axis=1), strict=True):
                level.weighted_shares = shares.tolist()
        described.level_count = len(described.levels)
        described.smd = balance.difference_in_shares(weighted[1:])
        described.p_value = balance.association(table[1:]) if is_tested else math.nan
        return described

    def _compare(self, described: Described, fit: Scored, tallies: list[Tally | None], is_tested: bool) -> None:
        overall, disclosure = tallies[0], fit.info.disclosure
        assert overall is not None
        skewness = ((overall.values - overall.mean) / overall.sd) ** 3 @ overall.trials / overall.trials.sum()
        described.shown_by = self.numbers if self.numbers != "auto" else "median" if abs(skewness) > _SKEWED else "mean"
        groups = [tally for tally in tallies[1:] if tally]
        sizes = [summary.cases for summary in described.summaries[1:]]
        if small := [size for size in sizes if disclosure.is_small(size)]:  # its mean would follow from the others'
            described.summaries[1:] = [Summary(cases=small[0]) for _ in tallies[1:]]
        elif len(groups) == len(tallies) - 1:
            described.smd = balance.difference_in_means(groups)
            if is_tested:
                by_mean = described.shown_by == "mean"
                described.p_value = balance.welch(groups) if by_mean else balance.kruskal_wallis(groups)

    def present(self, result: TableOneResult, page: Page) -> list[Block]:
        info = page.info
        sizes = [("All", result.events + result.non_events), *result.sizes.items()]
        extras = {"SMD": [fixed(each.smd, 2) for each in result.variables]}
        if self.p_values and info.independent_rows:
            extras["p"] = [page.numbers.p(each.p_value) for each in result.variables]
        rows = []
        for index, each in enumerate(result.variables):
            first, *levels = _lines(each, [size for _, size in sizes], page)
            if each.missing:
                levels.append(["Missing", _share(each.missing, result.rows), *("" for _ in result.sizes)])
            rows.append(Row([Span(first[0], "strong"), *first[1:], *(cells[index] for cells in extras.values())]))
            rows += [Row([*cells, *("" for _ in extras)], indent=True) for cells in levels]
        header = ["", *(f"{label} (n\u00a0=\u00a0{count(size)})" for label, size in sizes), *extras]
        caption = f"Characteristics of the {info.unit.many}, by {_grouping(result, page)}."
        table = Table(caption, header, rows, self._note(result, page))
        return [Paragraph(_verdict(result, page)), table]

    def _note(self, result: TableOneResult, page: Page) -> str:
        pair = "the two groups" if len(result.sizes) == 2 else "the two groups that differ most"
        notes = [f"Categories are n (%). SMD is the standardised difference between {pair}, without its sign."]
        if page.info.survey:
            notes.append("Counts are of the sample; percentages, means and quantiles are weighted to the population.")
        if self.p_values and page.info.independent_rows:
            notes.append(
                "The tests are Welch's for means, Kruskal–Wallis for medians and Pearson's for categories. Where "
                "counts are too small for that, the test is Fisher's, by simulation if the table is very large."
            )
        elif self.p_values:
            notes.append(f"There are no p-values, as their tests assume independent {page.info.unit.many}.")
        if any(each.missing for each in result.variables):
            notes.append(f"Missing is of the {count(result.rows)} rows before any were left out for that.")
        if outside := result.events + result.non_events - sum(result.sizes.values()):
            notes.append(f"{count(outside)} are counted only under All: their group is unknown, or too small to show.")
        if any(each.lacks_levels for each in result.variables):
            notes.append("Where levels are withheld, percentages are of the whole column.")
        return " ".join(notes)

    def methods(self, result: TableOneResult, page: Page) -> Method:
        return Method(f"Characteristics were compared by {_grouping(result, page)}, with standardised differences.")


def _groups(fit: Scored, by: str) -> dict[str, Array]:
    """Each group's count in each row of the sample."""
    column, trials = groups_of(fit, by), fit.sample.trials
    if len(column.present()) > _MOST_GROUPS:
        raise NotApplicable(f"{by} has more than {_MOST_GROUPS} levels. Name another column under `by`.")
    groups = {column.levels[code]: np.where(column.codes == code, trials, 0) for code in column.present()}
    groups = {label: cases for label, cases in groups.items() if not fit.info.disclosure.is_small(cases.sum())}
    if len(groups) < 2:
        raise NotApplicable(f"{by} does not form two groups that are large enough to describe.")
    return groups


def _tally(values: Array, cases: Array, weights: Array) -> Tally | None:
    """The weights are scaled to average 1, so that the counts still add up to the sample's size."""
    if not (held := cases > 0).any():
        return None
    counts = cases * weights * (cases.sum() / (cases * weights).sum())
    return Tally.of(values[held], counts[held], counts[held])


def _summary(values: Array, cases: Array, weights: Array, fit: Scored) -> Summary:
    unweighted, tally = _tally(values, cases, np.ones(len(cases))), _tally(values, cases, weights)
    if unweighted is None or tally is None:
        return Summary()
    quartiles = population_quantiles(fit.sample, tally, [0.25, 0.5, 0.75])
    return Summary.of(tally.mean, tally.sd, *fit.info.disclosure.reached(unweighted, quartiles), cases.sum())


def _grouping(result: TableOneResult, page: Page) -> str:
    return page.info.label(result.by) if result.by else f"outcome ({page.info.event})"


def _verdict(result: TableOneResult, page: Page) -> str:
    label, words = page.info.label, "The standardised difference between the groups"
    notable = sorted((each for each in result.variables if each.smd > _NOTABLE), key=lambda each: -each.smd)
    unknown = listed(label(each.variable) for each in result.variables if math.isnan(each.smd))
    if notable:
        words += f" exceeds {_NOTABLE} for {listed(label(each.variable) for each in notable)}."
        return f"{words} It cannot be computed for {unknown}." if unknown else words
    if unknown:
        return f"{words} cannot be computed for {unknown}, and exceeds {_NOTABLE} for no other variable."
    return f"{words} does not exceed {_NOTABLE} for any variable."


def _share(number: float, total: float) -> str:
    return f"{count(number)} ({percent(number / total)})" if number and total else count(number)


def _lines(each: Described, sizes: list[int], page: Page) -> list[list[str]]:
    """The variable's own line, and then one for each level."""
    label = page.info.axis_label(each.variable)
    if each.summaries:
        return [_number_line(each, label, page)]
    counts = np.reshape([row.columns for row in each.levels], (-1, len(sizes)))
    totals = sizes if each.lacks_levels else counts.sum(axis=0)
    lines = {row.level: list(map(_share, row.columns, totals)) for row in each.levels}
    for row in (row for row in each.levels if row.weighted_shares):
        lines[row.level] = [f"{count(n)} ({percent(s)})" for n, s in zip(row.columns, row.weighted_shares, strict=True)]
    if sorted(map(str.lower, lines)) == ["no", "yes"] and not each.lacks_levels:
        return [[label, *next(cells for level, cells in lines.items() if level.lower() == "yes")]]
    if each.lacks_levels:
        lines[f"{counted(each.level_count - len(each.levels), 'level')} withheld"] = [MISSING for _ in sizes]
    return [[label, *("" for _ in sizes)], *([level, *cells] for level, cells in lines.items())]


def _number_line(each: Described, label: str, page: Page) -> list[str]:
    # One number of decimals for the variable: at least one, and enough for two digits of its spread.
    spread = each.summaries[0].sd
    decimals = max(1, 1 - math.floor(math.log10(spread))) if spread > 1e-12 else 1

    def value(number: float) -> str:
        is_number = page.info.variables[each.variable].kind == "numeric" or math.isnan(number)
        return fixed(number, decimals) if is_number else value_text(page.info, each.variable, number)

    if each.shown_by == "mean":
        return [f"{label}, mean (SD)", *(f"{value(s.mean)} ({fixed(s.sd, decimals)})" for s in each.summaries)]
    cells = [f"{value(s.median)} ({value(s.lower_quartile)}, {value(s.upper_quartile)})" for s in each.summaries]
    return [f"{label}, median (quartiles)", *cells]
