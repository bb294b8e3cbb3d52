import math
from typing import Literal

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.disclosure import DEFAULT_MIN_CASES, Disclosure
from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import MISSING, count, fixed, latex, percent
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test
from reportgen.model.scored import Scored
from reportgen.schema import Number, Record
from reportgen.steps.base import Finding, Method, Page, Result, Step, note, warning
from reportgen.steps.shared import references
from reportgen.steps.shared.misfit import misfit, require_ranking

_FEWEST_WITHOUT_A_RANGE = 3  # of two cases, each would learn the other's outcome
_GROUPINGS = {"quantile": "at quantiles of the probability", "balanced": "of balanced size, as SAS forms them"}


class RiskGroup(Record):
    """The test's own cells, so `_shown` withholds them, and not the pipeline."""

    low: Number
    high: Number
    size: int
    observed: int
    expected: float


class HosmerLemeshowResult(Result, Test):
    groups: list[RiskGroup]
    groups_tested: int | None = None  # where the table merges some of them


class HosmerLemeshow(Step[HosmerLemeshowResult]):
    """Observed against expected events in groups of similar probability. Its df are the groups less 2, or all
    the groups when nothing was fitted to these data."""

    name = "hosmer_lemeshow"
    heading = "Hosmer–Lemeshow test"
    result = HosmerLemeshowResult
    requires = {can.PREDICTS, can.UNWEIGHTED, can.EXPECTED_COUNTS, can.INDEPENDENT, can.RISKS}
    diagnostic = "observed against expected events"
    codes = ("lack_of_fit", "small_misfit", "small_expected_counts")
    in_r = "`ResourceSelection::hoslem.test`, `glmtoolbox::hltest`"
    in_sas = "`MODEL / LACKFIT`"

    groups: int = Field(default=10, ge=3, le=limits.BINS)
    """The number of groups to aim for. Ties can make fewer."""
    method: Literal["quantile", "balanced"] = "quantile"
    """`quantile` cuts at quantiles of the probability; `balanced` fills groups as SAS does."""

    def run(self, fit: Scored) -> HosmerLemeshowResult:
        require_ranking(fit)
        ranking, fitted = fit.ranking, isinstance(fit, Fitted)
        if isinstance(fit, Fitted) and len(fit.patterns[0]) <= fit.rank:
            raise NotApplicable("The model fits each covariate pattern exactly, so there is nothing to test.")
        starts = (ranking.quantile_bins if self.method == "quantile" else ranking.balanced_bins)(self.groups)
        if (df := len(starts) - 2 if fitted else len(starts)) < 1:
            raise NotApplicable("The probabilities form fewer than three groups.")
        bins = ranking.pooled(starts)
        expected = bins.values * bins.trials
        if np.median(np.minimum(expected, bins.trials - expected)) < 1:
            raise NotApplicable(
                "Most groups expect less than one event, or less than one non-event, so the statistic does not follow "
                "its χ² distribution. Try fewer `groups`."
            )
        variance = np.maximum(expected * (1 - bins.values), 1e-12)
        test = Test.chi_square(((bins.events - expected) ** 2 / variance).sum(), df)
        groups = _shown(ranking, starts, fit.info.disclosure)
        claim = "Observed and expected events differ by more than chance in the Hosmer–Lemeshow test"
        advice = "A term may be missing or curved." if fitted else "The model may need recalibrating."
        findings = misfit(fit, "lack_of_fit", claim, test.p_value, advice) + _small_counts(expected, bins.trials)
        tested = len(starts) if len(groups) < len(starts) else None
        return HosmerLemeshowResult(groups=groups, groups_tested=tested, findings=findings, **test.as_fields())

    def present(self, result: HosmerLemeshowResult, page: Page) -> list[Block]:
        numbers, first = page.numbers, result.groups[0]
        rows = [
            [
                MISSING if math.isnan(group.low + group.high) else f"{percent(group.low)} to {percent(group.high)}",
                count(group.size),
                *(count(group.observed), fixed(group.expected, 1)),
                *(count(group.size - group.observed), fixed(group.size - group.expected, 1)),
            ]
            for group in result.groups
        ]
        header = ["Probability", "N", "Events", "Expected events", "Non-events", "Expected non-events"]
        conclusion = f"There is {'' if result.p_value < numbers.alpha else 'no clear '}evidence of a lack of fit."
        null, expected = "the expected counts are right in every group", latex(fixed(first.expected, 2))
        first_cell = rf"\frac{{\left({first.observed} - {expected}\right)^2}}{{{expected}}}"
        formula = [r"\chi^2 = \sum \frac{\left(O - E\right)^2}{E}", rf"= {first_cell} + \cdots"]
        notes = []
        if result.groups_tested:
            formula = formula[:1]
            notes.append("Small groups are merged in this table, but not in the test.")
        if any(math.isnan(group.low) for group in result.groups):
            notes.append("The probabilities of a small group are withheld.")
        return [
            Paragraph(
                f"The {page.info.unit.many} form {result.groups_tested or len(rows)} groups {_GROUPINGS[self.method]}. "
                f"The null hypothesis is that {null}: "
                f"χ² = {numbers.statistic(result.statistic)} on {result.df} df, "
                f"{numbers.p_equals(result.p_value)}. {conclusion}"
            ),
            Table.of(f"Observed and expected counts ({self.method} grouping).", header, rows, " ".join(notes)),
            *page.worked(f"{null}.", "in some group they are not.", formula, result, conclusion),
        ]

    def methods(self, result: HosmerLemeshowResult, page: Page) -> Method:
        grouping = f"{result.groups_tested or len(result.groups)} {self.method} groups"
        return Method(f"Fit was tested by the Hosmer–Lemeshow statistic with {grouping}.", (references.HOSMER,))


def _shown(ranking: Tally, starts: Array, disclosure: Disclosure) -> list[RiskGroup]:
    """A group is known only by its rank. So by default one of three or four keeps its counts, and loses its range."""
    merging = disclosure
    if _FEWEST_WITHOUT_A_RANGE < disclosure.min_cases <= DEFAULT_MIN_CASES:
        merging = disclosure.model_copy(update={"min_cases": _FEWEST_WITHOUT_A_RANGE})
    starts = merging.merged(ranking, starts)
    bins, ranges = ranking.pooled(starts), np.array([ranking.values[starts], ranking.highest(starts)])
    # The outermost probabilities are those of single cases, so the first and last ranges are left open.
    is_extreme = np.isnan(disclosure.reached(ranking, ranges))
    ranges = np.where(is_extreme, [[0.0], [1.0]], ranges)
    ranges[:, disclosure.is_small(bins.trials)] = np.nan
    return RiskGroup.from_columns(*ranges, bins.trials, bins.events, bins.values * bins.trials)


def _small_counts(expected: Array, sizes: Array) -> list[Finding]:
    cells = [*expected, *(sizes - expected)]
    small = sum(cell < 5 for cell in cells)
    message = (
        f"In the Hosmer–Lemeshow table, {small} of the {len(cells)} expected counts {'is' if small == 1 else 'are'} "
        "under 5, so its p-value is only approximate."
    )
    if small > len(cells) / 5 and small > 1:  # Cochran (1954) allows one count in five to be so small
        return [warning("small_expected_counts", message)]
    return [note("small_expected_counts", message)] if small else []
