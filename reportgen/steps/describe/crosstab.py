import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from reportgen import limits
from reportgen.data.disclosure import Cases, Outcomes, Role
from reportgen.data.sample import Array, Categorical, as_categorical
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import MISSING, count, percent
from reportgen.document.words import listed
from reportgen.errors import InputError, NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, Test
from reportgen.model.scored import Scored
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import contingency, fisher
from reportgen.steps.shared.groups import groups_of, has_order, outcome_groups, reordered
from reportgen.steps.shared.references import AGRESTI

_MOST_LEVELS = 50
_MOST_STRATA_SHOWN = 12
_MOST_CELLS_STRATIFIED = 500  # in each stratum


class TableTest(Test):
    reason: str = ""  # why it is not given


class Fisher(TableTest):
    is_simulated: bool = False


class MantelHaenszel(TableTest):
    ratio: Number = math.nan
    conf_low: Number = math.nan
    conf_high: Number = math.nan


class CrossRow(Record):
    level: Annotated[str, Role.IDENTIFIES]
    counts: Outcomes
    cases: Cases


class StratumRow(CrossRow):
    stratum: Annotated[str, Role.MARGIN]
    across_strata: Annotated[str, Role.MARGIN]  # its level again: those rows add up to one of the whole table


class CrosstabResult(Result):
    variable: str
    by: str | None
    outcomes: list[str]
    levels: list[CrossRow]
    level_count: int  # with those that are withheld
    reference: str
    is_independent: bool
    is_number: bool  # the trend scores its values, and not 1, 2, 3
    is_incomplete: bool  # some of the model's rows lack the variable or the stratum
    pearson: TableTest
    fisher: Fisher
    trend: TableTest | None = None
    mantel_haenszel: MantelHaenszel | None = None
    breslow_day: TableTest | None = None
    strata: list[StratumRow] = []
    stratum_count: int = 0
    informative_strata: int = 0


class Crosstab(Step[CrosstabResult]):
    """The outcome by one column, on the model's rows, with Pearson's χ², Fisher's exact test and a test for trend;
    and with `by`, the tests of Mantel and Haenszel and of Breslow and Day. None has a continuity correction. A test
    that is not valid for the counts gives its reason."""

    name = "crosstab"
    heading = "Cross-tabulation"
    result = CrosstabResult
    requires = {can.UNWEIGHTED}
    in_r = "`chisq.test(correct = FALSE)`, `fisher.test`, `prop.trend.test`, `mantelhaen.test(correct = FALSE)`"
    in_sas = "`PROC FREQ`, with `TABLES / CHISQ FISHER TREND CMH`"

    variable: str | None = None
    """The column for the rows, in the model or not. By default, the `exposure`. A number is cut as the model cuts it
    or else, if it has more than 8 values, into quarters."""
    by: str | None = None
    """A column whose values form strata. A number that the model cuts is cut in the same way."""
    trend: bool | None = None
    """Test for a trend across three or more levels. A number is scored by its values, or by its ranges' medians, and
    other levels as 1, 2, 3. By default it is tested unless the levels' order is just the alphabet's."""

    def columns(self) -> list[str]:
        return [name for name in (self.variable, self.by) if name]

    def run(self, fit: Scored) -> CrosstabResult:
        info, disclosure = fit.info, fit.info.disclosure
        if not (name := self.variable or info.exposure):
            raise NotApplicable("Name the column for the rows, as `variable: smoking`.")
        if name == self.by or {name, self.by} & set(info.outcome.columns):
            raise InputError("The outcome, `variable` and `by` must be three different columns.")
        rows = groups_of(fit, name)
        strata = _strata(fit, self.by) if self.by else Categorical(np.zeros(len(rows), int), ("",))
        tables, outcomes, levels, stratum_labels = _counts(fit, rows, strata)
        table = tables.sum(axis=0)

        reason = ""
        if disclosure.min_count > 1 and disclosure.is_small(table.sum(axis=1), *table.T).any():
            reason = f"It would give away a count that is withheld ({disclosure.setting})."
        unless_related = reason or ("" if info.independent else can.INDEPENDENT.reason)
        result = CrosstabResult(
            variable=name,
            by=self.by,
            outcomes=outcomes,
            levels=CrossRow.from_columns(levels, table.tolist(), table.sum(axis=1)),
            level_count=len(levels),
            reference=rows.reference if rows.reference in levels else levels[0],
            is_independent=info.independent,
            is_number=not isinstance(fit.column(name), Categorical),
            is_incomplete=round(table.sum()) < fit.sample.cases,
            pearson=_tried(unless_related, contingency.pearson, table),
            fisher=Fisher(reason=unless_related) if unless_related else _fisher(table),
        )
        if disclosure.is_small(table[levels.index(result.reference)].sum()):
            result.reference = ""  # its name is withheld with its row
        is_wanted = (result.is_number or has_order(levels)) if self.trend is None else self.trend
        if is_wanted and len(levels) > 2:
            if info.outcome.reference is not None:
                result.trend = TableTest(reason="The outcome's categories have no order.")
            else:
                result.trend = _tried(unless_related, contingency.trend, table, _scores(fit, name, rows, levels))
        if self.by:
            is_matching = isinstance(fit, Fitted) and list(fit.formula.groups.strata) == [self.by]
            reference = levels.index(rows.reference) if rows.reference in levels else 0
            _add_stratified(result, tables, reference, reason if is_matching else unless_related, info.alpha)
            if len(tables) <= _MOST_STRATA_SHOWN and not is_matching:
                result.strata = [
                    StratumRow.of(level, counts.tolist(), counts.sum(), stratum, level)
                    for stratum, each in zip(stratum_labels, tables, strict=True)
                    for level, counts in zip(levels, each, strict=True)
                    if counts.any()
                ]
        return result

    def present(self, result: CrosstabResult, page: Page) -> list[Block]:
        blocks: list[Block] = [_counts_table(result, page)]
        if result.strata:
            blocks.append(_strata_table(result, page))
        if verdict := _verdict(result, page):
            blocks.insert(0, Paragraph(verdict))
        tests, numbers = _named_tests(result), page.numbers
        rows = [
            [name.removeprefix("the "), *(("", "", numbers.p(test.p_value)) if not test.df else test.cells(numbers))]
            for name, test in tests.items()
            if not test.reason
        ]
        if rows:
            blocks.append(Table.of("Tests on the counts.", ["Test", "χ²", "df", "p"], rows, _note(result, page)))
        for reason in dict.fromkeys(test.reason for test in tests.values() if test.reason):
            names = listed(name for name, test in tests.items() if test.reason == reason)
            blocks.append(Paragraph(f"Not given: {names}. {reason}", aside=True))
        return blocks

    def methods(self, result: CrosstabResult, page: Page) -> Method | None:
        if not (names := [name for name, test in _named_tests(result).items() if not test.reason]):
            return None
        info = page.info
        within = f", and within strata of {info.label(result.by)}" if result.by else ""
        words = f"We tabulated {info.outcome.label} by {info.label(result.variable)}{within}"
        return Method(f"{words}, and used {listed(names)}, with no continuity correction.", (AGRESTI,))


def _strata(fit: Scored, name: str) -> Categorical:
    """A number, such as a centre's, is not cut into quarters: each value is a stratum."""
    is_cut = isinstance(fit, Fitted) and fit.formula.cut_of(name)
    return groups_of(fit, name) if is_cut else reordered(as_categorical(fit.column(name)))


def _counts(fit: Scored, rows: Categorical, strata: Categorical) -> tuple[Array, list[str], list[str], list[str]]:
    """The counts by stratum, level and outcome, and the names of the outcomes, levels and strata that occur."""
    known = (rows.codes >= 0) & (strata.codes >= 0)
    groups = {label: cases[known] for label, cases in outcome_groups(fit).items() if cases[known].any()}
    (levels, row), (layers, layer) = (np.unique(each.codes[known], return_inverse=True) for each in (rows, strata))
    if len(levels) < 2 or len(groups) < 2:
        raise NotApplicable("The table would have only one row, or only one outcome.")
    if len(levels) > _MOST_LEVELS:
        raise NotApplicable(f"The table would have {len(levels):,} rows, and the limit is {_MOST_LEVELS}. Merge some.")
    limits.require_memory(32 * len(layers) * (len(levels) + len(groups)) ** 2, f"A table of {len(layers):,} strata")
    cells = [np.bincount(layer * len(levels) + row, cases, len(layers) * len(levels)) for cases in groups.values()]
    tables = np.array(cells).T.reshape(len(layers), len(levels), len(groups))
    return tables, list(groups), [rows.levels[code] for code in levels], [strata.levels[code] for code in layers]


def _scores(fit: Scored, name: str, rows: Categorical, levels: list[str]) -> Array:
    values, trials = fit.column(name), fit.sample.trials
    if isinstance(values, Categorical):
        return np.arange(len(levels), dtype=float)
    members = (rows.codes == rows.levels.index(level) for level in levels)
    return np.array([Tally.of(values[each], trials[each], trials[each]).quantiles(0.5) for each in members])


def _tried(reason: str, test: Callable[..., Test], *arguments: Any) -> TableTest:
    try:
        return TableTest(reason=reason) if reason else TableTest(**test(*arguments).as_fields())
    except NotApplicable as invalid:
        return TableTest(reason=str(invalid))


def _fisher(table: Array) -> Fisher:
    try:
        return Fisher(p_value=fisher.exact_p(table))
    except NotApplicable as reason:
        if contingency.meets_cochrans_rule(table):
            return Fisher(reason=f"{reason} With counts as large as these, Pearson's test serves.")
        return Fisher(p_value=fisher.simulated_p(table), is_simulated=True)


def _add_stratified(result: CrosstabResult, tables: Array, reference: int, reason: str, alpha: float) -> None:
    result.stratum_count, tables = len(tables), tables[contingency.informative(tables)]
    result.informative_strata = len(tables)
    if not len(tables):
        reason = reason or "No stratum has more than one level and more than one outcome."
    elif tables[0].size > _MOST_CELLS_STRATIFIED:
        reason = reason or f"Each stratum's table has more than {_MOST_CELLS_STRATIFIED} cells."
    test = result.mantel_haenszel = MantelHaenszel(**dict(_tried(reason, contingency.mantel_haenszel, tables)))
    result.breslow_day = _tried(reason, contingency.breslow_day, tables)
    if tables.shape[1:] == (2, 2) and not reason:
        ordered = tables[:, [reference, 1 - reference]]
        test.ratio, test.conf_low, test.conf_high = map(float, contingency.common_odds_ratio(ordered, alpha))


def _named_tests(result: CrosstabResult) -> dict[str, TableTest]:
    for_trend = "Cochran–Armitage" if len(result.outcomes) == 2 else "linear-by-linear"
    tests = {
        "Pearson's χ² test": result.pearson,
        "Fisher's test by simulation" if result.fisher.is_simulated else "Fisher's exact test": result.fisher,
        f"the {for_trend} test for trend": result.trend,
        "the Mantel–Haenszel test": result.mantel_haenszel,
        "the Breslow–Day test": result.breslow_day,
    }
    return {name: test for name, test in tests.items() if test}


def _verdict(result: CrosstabResult, page: Page) -> str:
    info, numbers, words = page.info, page.numbers, []

    def evidence(test: Test, claim: str, name: str) -> str:
        found = "evidence" if test.p_value < info.alpha else "no clear evidence"
        return f"{found} {claim} ({name}, {numbers.p_equals(test.p_value)})."

    test, name = (result.fisher, "Fisher's test") if result.pearson.reason else (result.pearson, "Pearson's test")
    if not test.reason:
        claim = f"that {info.outcome.label} is associated with {info.label(result.variable)}"
        words.append(f"With no adjustment, there is {evidence(test, claim, name)}")
    if (common := result.mantel_haenszel) and not common.reason:
        within = f"Within strata of {info.label(result.by or '')}"
        words.append(f"{within}, there is {evidence(common, 'of an association', 'Mantel–Haenszel')}")
    if common and not math.isnan(common.ratio) and len(result.levels) == 2:
        level = next(row.level for row in result.levels if row.level != result.reference)
        ratio = numbers.ratio_interval(common.ratio, common.conf_low, common.conf_high).replace("(", f"({numbers.ci} ")
        event = f"“{result.outcomes[1]}”" if info.outcome.categories else info.event
        words.append(f"The common odds ratio of {event}, for “{level}” against “{result.reference}”, is {ratio}.")
    if result.breslow_day and not result.breslow_day.reason:
        words.append(f"There is {evidence(result.breslow_day, 'that it differs between the strata', 'Breslow–Day')}")
    return " ".join(words)


def _note(result: CrosstabResult, page: Page) -> str:
    notes = ["There are no continuity corrections."]
    if result.fisher.is_simulated:
        notes.append(f"Fisher's p is from {fisher.SIMULATIONS:,} random tables, as there are too many to enumerate.")
    if result.trend and not result.trend.reason:
        scores = "each row by its value, or its median" if result.is_number else "the rows as 1, 2, 3 and so on"
        notes.append(f"The trend scores {scores}.")
    if result.informative_strata < result.stratum_count:
        notes.append(
            f"Of the {count(result.stratum_count)} strata, {count(result.stratum_count - result.informative_strata)} "
            "had only one level or only one outcome, and so add nothing to the stratified tests."
        )
    return " ".join(notes)


def _has_ratios(result: CrosstabResult, page: Page) -> bool:
    return result.is_independent and bool(result.reference) and not page.info.outcome.categories


def _header(result: CrosstabResult, page: Page) -> list[str]:
    ratio = [f"Odds ratio ({page.numbers.ci})"] if _has_ratios(result, page) else []
    return [page.info.axis_label(result.variable), *result.outcomes, "Total", *ratio]


def _lines(rows: list[CrossRow], result: CrosstabResult, page: Page) -> list[list[str]]:
    """A case-control study has no risks, so its percentages run down the columns."""
    of_columns = np.sum([row.counts for row in rows], axis=0)
    reference, lines = next((row for row in rows if row.level == result.reference), None), []
    for row in rows:
        totals = of_columns if page.info.study.is_case_control else np.full(len(row.counts), row.cases)
        cells = [
            f"{count(n)} ({percent(n / total)})" if n else "0" for n, total in zip(row.counts, totals, strict=True)
        ]
        ratio = [_odds_ratio(row, reference, page)] if _has_ratios(result, page) else []
        lines.append([row.level, *cells, count(row.cases), *ratio])
    return lines


def _odds_ratio(row: CrossRow, reference: CrossRow | None, page: Page) -> str:
    """With Woolf's (1955) interval."""
    if row is reference:
        return "1 (reference)"
    if not reference or not all(cells := [*reference.counts, *row.counts]):
        return MISSING
    estimate, error = math.log(cells[0] * cells[3] / (cells[1] * cells[2])), math.sqrt(sum(1 / n for n in cells))
    return page.numbers.ratio_interval(*Inferred.wald(estimate, error, page.info.confidence).ratios)


def _counts_table(result: CrosstabResult, page: Page) -> Table:
    info = page.info
    notes = [f"Percentages are of each {'column' if info.study.is_case_control else 'row'}."]
    if _has_ratios(result, page):
        notes.append("The odds ratios are unadjusted, with Woolf's intervals, and there is none where a count is 0.")
    if result.is_incomplete:
        lacking = listed(map(info.label, filter(None, [result.variable, result.by])), "or")
        notes.append(f"The {info.unit.many} with no value for {lacking} are left out.")
    if len(result.levels) < result.level_count:
        notes.append("Some rows are withheld. Any tests count them.")
    outcome = info.outcome.label if info.outcome.categories else f"outcome ({info.event})"
    caption = f"The {info.unit.many} by {info.label(result.variable)} and {outcome}."
    return Table.of(caption, _header(result, page), _lines(result.levels, result, page), " ".join(notes))


def _strata_table(result: CrosstabResult, page: Page) -> Table:
    rows, by = [], result.by or ""
    for stratum in dict.fromkeys(row.stratum for row in result.strata):
        members: list[CrossRow] = [row for row in result.strata if row.stratum == stratum]
        rows += [[stratum, *line] for line in _lines(members, result, page)]
    header = [page.info.axis_label(by), *_header(result, page)]
    is_whole = sum(row.cases for row in result.strata) == sum(row.cases for row in result.levels)
    note = "" if is_whole else "Some rows are withheld. Any tests count them."
    return Table.of(f"The same, in each stratum of {page.info.label(by)}.", header, rows, note, text_columns=2)
