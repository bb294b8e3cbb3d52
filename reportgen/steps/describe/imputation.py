import math
from typing import Annotated

import numpy as np

from reportgen.data.disclosure import Cases, Observed, Role
from reportgen.data.sample import Array, Categorical, Sample, as_categorical, is_known
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Figure, Paragraph, Table, Text
from reportgen.document.numbers import MISSING, count, fixed, percent, significant
from reportgen.document.plots import Axis, Line, Mark, Panel
from reportgen.document.words import listed
from reportgen.errors import FitError, NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.estimators.imputed import IMPUTED, PooledFit
from reportgen.model.inference import Inferred
from reportgen.schema import Number, Record
from reportgen.steps.base import Finding, Page, Result, Step, note, warning
from reportgen.steps.shared.balance import difference_in_means, difference_in_shares
from reportgen.steps.shared.groups import outcome_groups
from reportgen.steps.shared.variables import MOST_PANELS

_MOST_PATTERNS, _MOST_CHAINS_DRAWN = 15, 10
_DRIFT = 4  # standard errors by which the chains' mean may move late in the run


class GapPattern(Record):
    lacking: list[str]
    cases: Cases


class RowsCompared(Record):
    """A variable in the complete rows, and in those incomplete ones that have it."""

    variable: Annotated[str, Role.MARGIN]
    level: str | None = None  # for a category, the values are its share
    missing: int = 0
    cases: Cases = math.nan  # incomplete rows in which it is known
    complete: Observed = math.nan
    incomplete: Observed = math.nan
    smd: Observed = math.nan


class PooledTerm(Record):
    term: str
    pooled: Inferred
    complete_cases: Inferred
    missing_information: Number
    df: Number


class Trace(Record):
    variable: str
    is_share: bool
    cases: Cases  # whose values were imputed
    chains: list[list[float]]


class ImputationResult(Result):
    imputations: int
    complete: int
    incomplete: int
    patterns: list[GapPattern]
    variables: list[RowsCompared]
    terms: list[PooledTerm]
    traces: list[Trace]


class Imputation(Step[ImputationResult]):
    """The pattern of missing values, complete against incomplete rows, the pooled estimates beside the complete-case
    ones with each fraction of missing information, and a plot of the chains' convergence."""

    name = "imputation"
    heading = "Missing values and imputation"
    result = ImputationResult
    requires = {can.FITTED, IMPUTED}
    diagnostic = "the imputations"
    codes = ("few_imputations", "not_converged")
    in_r = "`mice::md.pattern`, `pool`, `plot`; `smcfcs`"
    in_sas = "`PROC MI`, `PROC MIANALYZE`"

    def run(self, fit: PooledFit) -> ImputationResult:
        assert fit.info.impute and fit.sample.completion
        observed = fit.as_observed()
        sample, names = observed.sample, list(dict.fromkeys([*fit.formula.variables, *fit.info.impute.auxiliary]))
        lacks = np.array([~is_known(sample.columns[name]) for name in names])
        is_incomplete = np.logical_or.reduce(lacks[: len(fit.formula.variables)])
        variables = _outcome_compared(observed, is_incomplete)
        for name in names:
            variables += _compared(name, observed.categories(name) or sample.columns[name], sample, is_incomplete)
        terms, traces = _terms(fit), _traces(fit, dict(zip(names, lacks @ sample.trials, strict=True)))
        return ImputationResult(
            imputations=fit.info.impute.imputations,
            complete=round(sample.trials[~is_incomplete].sum()),
            incomplete=round(sample.trials[is_incomplete].sum()),
            patterns=_patterns(names, lacks, sample.trials),
            variables=variables if is_incomplete.any() else [],
            terms=terms,
            traces=traces,
            findings=_findings(fit, terms, traces),
        )

    def present(self, result: ImputationResult, page: Page) -> list[Block]:
        if not result.incomplete:
            return [Paragraph("No predictor has a missing value, so nothing was imputed.")]
        words = (
            f"{_extent(result, page)} This assumes that they are missing at random: that, given the outcome and what "
            "was observed, whether a value is missing does not depend on the value itself. Data cannot show that. "
            "Counts and plots elsewhere in this report, except Table 1, are averages over the imputations."
        )
        blocks: list[Block] = [Paragraph(words), _patterns_table(result, page), _rows_table(result, page)]
        blocks.append(_terms_table(result, page))
        if panels := [_panel(trace, page) for trace in result.traces[:MOST_PANELS]]:
            caption = (
                "The imputed values in each iteration, a line for each chain. Converged chains end mixed and level."
            )
            blocks.append(Figure(caption, panels))
        return blocks

    def headlines(self, result: ImputationResult, page: Page) -> list[Text]:
        return [_extent(result, page)] if result.incomplete else []


def _extent(result: ImputationResult, page: Page) -> str:
    total = result.complete + result.incomplete
    return (
        f"Of the {page.info.unit.counted(total)}, {count(result.incomplete)} ({percent(result.incomplete / total)}) "
        "lacked a predictor, and had its value imputed."
    )


def _patterns(names: list[str], lacks: Array, trials: Array) -> list[GapPattern]:
    with_gaps = lacks.any(axis=1)
    patterns, pattern_of = np.unique(lacks[with_gaps].T, axis=0, return_inverse=True)
    cases = np.bincount(pattern_of, trials)
    return [
        GapPattern(lacking=np.array(names)[with_gaps][patterns[index]].tolist(), cases=cases[index])
        for index in np.argsort(-cases, kind="stable")[:_MOST_PATTERNS]
    ]


def _outcome_compared(fit: PooledFit, is_incomplete: Array) -> list[RowsCompared]:
    groups = outcome_groups(fit)
    counts = np.array([[cases[side].sum() for cases in groups.values()] for side in (~is_incomplete, is_incomplete)])
    return _shares_compared(fit.info.outcome.columns[0], list(groups), counts, 0)


def _compared(name: str, column: Array | Categorical, sample: Sample, is_incomplete: Array) -> list[RowsCompared]:
    known = is_known(column)
    sides, missing = (known & ~is_incomplete, known & is_incomplete), round(sample.trials[~known].sum())
    if isinstance(column, Categorical) or len(np.unique(column[known])) <= 2:
        column = as_categorical(column)
        counts = np.array([np.bincount(column.codes[side], sample.trials[side], len(column.levels)) for side in sides])
        present = column.present()
        return _shares_compared(name, [column.levels[code] for code in present], counts[:, present], missing)
    row = RowsCompared(variable=name, missing=missing, cases=sample.trials[sides[1]].sum())
    if all(side.any() for side in sides):
        tallies = [Tally.of(column[side], sample.trials[side], sample.trials[side]) for side in sides]
        row.complete, row.incomplete, row.smd = tallies[0].mean, tallies[1].mean, difference_in_means(tallies)
    return [row]


def _shares_compared(name: str, levels: list[str], counts: Array, missing: int) -> list[RowsCompared]:
    shares = counts / counts.sum(axis=1, keepdims=True)
    smd = difference_in_shares(counts) if counts.any(axis=1).all() else math.nan
    return [
        RowsCompared.of(name, level, missing, counts[1, index], *shares[:, index], smd)
        for index, level in enumerate(levels)
    ]


def _terms(fit: PooledFit) -> list[PooledTerm]:
    contrasts = {each.name: each.contrast for each in fit.response.named_parameters}
    if fit.response.size > len(contrasts):  # the spread of a random intercept
        contrasts[fit.response.labels[-1]] = np.eye(fit.response.size)[-1]
    complete: dict[str, Inferred] = {}
    try:
        other = fit.of_complete_cases()
        if other.response.labels == fit.response.labels:  # else a level is gone, and the names mean something else
            complete = dict(zip(contrasts, other.infer(np.array(list(contrasts.values()))), strict=True))
    except (NotApplicable, FitError):
        pass  # the table says that they cannot be estimated
    rows = np.array(list(contrasts.values()))
    pooled = fit.infer(rows)
    is_known_term = np.array([value.std_error > 0 for value in pooled])
    fractions, df = (
        np.where(is_known_term, each(rows), np.nan) for each in (fit.pool.missing_information, fit.pool.df)
    )
    return PooledTerm.from_columns(
        contrasts, pooled, [complete.get(name, Inferred()) for name in contrasts], fractions, df
    )


def _traces(fit: PooledFit, missing: dict[str, float]) -> list[Trace]:
    assert fit.sample.completion
    chains = fit.sample.completion.means
    return [
        Trace(
            variable=name,
            is_share=fit.sample.completion.categories[name],
            cases=missing[name],
            chains=[means[name] for means in chains],
        )
        for name in (chains[0] if chains else [])
        if missing[name] >= fit.info.disclosure.fewest_cases
    ]


def _findings(fit: PooledFit, terms: list[PooledTerm], traces: list[Trace]) -> list[Finding]:
    findings, imputations = [], len(fit.pool.estimates)
    largest = max((term.missing_information for term in terms if term.missing_information > 0), default=0)
    # White, Royston and Wood (2011), Statistics in Medicine 30, 377–399.
    if (advised := 10 * math.ceil(10 * largest)) > max(imputations, 20):
        message = (
            f"Up to {percent(largest, 0)} of the information is missing, so another seed could move the results a "
            f"little. Use about {advised} `imputations` for a final analysis."
        )
        findings.append(note("few_imputations", message))
    if drifting := listed(fit.info.label(trace.variable) for trace in traces if _drifts(np.array(trace.chains))):
        message = f"The imputed values of {drifting} were still moving when the chains stopped. Raise `iterations`."
        findings.append(warning("not_converged", message))
    return findings


def _drifts(chains: Array) -> bool:
    """Whether the chains moved together over the last half of their iterations."""
    moves = chains[:, -1] - chains[:, (chains.shape[1] - 1) // 2]
    return len(moves) >= 10 and bool(abs(moves.mean()) > _DRIFT * moves.std(ddof=1) / math.sqrt(len(moves)) > 0)


def _patterns_table(result: ImputationResult, page: Page) -> Table:
    total = result.complete + result.incomplete
    rows = [
        [
            listed(map(page.info.label, each.lacking), most=30) or "Nothing",
            count(each.cases),
            percent(each.cases / total),
        ]
        for each in result.patterns
    ]
    note = f"The {_MOST_PATTERNS} commonest patterns." if len(rows) == _MOST_PATTERNS else ""
    return Table.of("The pattern of missing values.", ["Missing", "n", "Share"], rows, note)


def _rows_table(result: ImputationResult, page: Page) -> Table:
    rows, before = [], None
    for each in result.variables:
        label = page.info.heading(page.info.label(each.variable))
        means = [percent(mean) if each.level else significant(mean) for mean in (each.complete, each.incomplete)]
        ends = ["", ""] if each.variable == before else [fixed(each.smd, 2), count(each.missing)]
        rows.append([f"{label}: {each.level}" if each.level else f"{label}, mean", *means, *ends])
        before = each.variable
    header = ["", f"Complete (n = {count(result.complete)})", f"Incomplete (n = {count(result.incomplete)})"]
    note = "Observed values only, unweighted. SMD is the standardised difference between the two kinds of row."
    return Table.of("Complete against incomplete rows.", [*header, "SMD", "Missing"], rows, note)


def _terms_table(result: ImputationResult, page: Page) -> Table:
    interval = page.numbers.estimate_interval
    rows = [
        [
            each.term,
            interval(*each.pooled.triple),
            interval(*each.complete_cases.triple),
            MISSING if math.isnan(each.missing_information) else percent(each.missing_information, 0),
        ]
        for each in result.terms
    ]
    header = ["Term", f"Pooled ({page.numbers.ci})", f"Complete rows only ({page.numbers.ci})", "FMI"]
    note = "FMI is the fraction of missing information: how much of the estimate's variance is due to the gaps."
    return Table.of(f"Pooled and complete-case coefficients, on the {page.info.scale} scale.", header, rows, note)


def _panel(trace: Trace, page: Page) -> Panel:
    label = page.info.label(trace.variable)
    lines: list[Mark] = [Line(range(1, len(means) + 1), means) for means in trace.chains[:_MOST_CHAINS_DRAWN]]
    axis = Axis("Share beyond the first level", "percent") if trace.is_share else Axis("Mean of the imputed values")
    alt = f"The imputed values of {label}, by iteration, in {len(lines)} chains."
    return Panel(Axis("Iteration"), axis, lines, alt, page.info.heading(label))
