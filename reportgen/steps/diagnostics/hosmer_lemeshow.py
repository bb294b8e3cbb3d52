from typing import Literal

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.numbers import count, fixed, latex, percent
from reportgen.errors import NotApplicable
from reportgen.model.fitted import Fitted, Scored
from reportgen.model.inference import Test
from reportgen.schema import Record
from reportgen.steps.base import Finding, Method, Page, Result, Step, note, warning
from reportgen.steps.shared import references
from reportgen.steps.shared.misfit import misfit, require_independence, require_ranking

_GROUPINGS = {"quantile": "at quantiles of the probability", "balanced": "of balanced size, as SAS forms them"}


class RiskGroup(Record):
    low: float
    high: float
    size: int
    observed: int
    expected: float


class HosmerLemeshowResult(Result, Test):
    groups: list[RiskGroup]


class HosmerLemeshow(Step[HosmerLemeshowResult]):
    """Observed against expected events in groups of similar probability. Its df are the groups less 2, or all
    the groups when nothing was fitted to these data."""

    name = "hosmer_lemeshow"
    heading = "Hosmer–Lemeshow test"
    result = HosmerLemeshowResult
    needs_fit = False
    diagnostic = "observed against expected events"
    codes = ("lack_of_fit", "small_misfit", "small_expected_counts")
    in_r = "`ResourceSelection::hoslem.test`, `glmtoolbox::hltest`"
    in_sas = "`MODEL / LACKFIT`"

    groups: int = Field(default=10, ge=3, le=limits.BINS)
    """The number of groups to aim for. Ties can make fewer."""
    method: Literal["quantile", "balanced"] = "quantile"
    """`quantile` cuts at quantiles of the probability; `balanced` fills groups as SAS does."""

    def run(self, fit: Scored) -> HosmerLemeshowResult:
        require_independence(fit)
        require_ranking(fit)
        ranking, fitted = fit.ranking, isinstance(fit, Fitted)
        if isinstance(fit, Fitted) and len(fit.patterns[0]) <= fit.estimate.rank:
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
        groups = RiskGroup.from_columns(
            ranking.values[starts], ranking.highest(starts), bins.trials, bins.events, expected
        )
        claim = "Observed and expected events differ by more than chance in the Hosmer–Lemeshow test"
        advice = "A term may be missing or curved." if fitted else "The model may need recalibrating."
        findings = misfit(fit, "lack_of_fit", claim, test.p_value, advice) + _small_counts(groups)
        return HosmerLemeshowResult(groups=groups, findings=findings, **test.as_fields())

    def present(self, result: HosmerLemeshowResult, page: Page) -> list[Block]:
        numbers, first = page.numbers, result.groups[0]
        rows = [
            [
                f"{percent(group.low)} to {percent(group.high)}",
                count(group.size),
                *(count(group.observed), fixed(group.expected, 1)),
                *(count(group.size - group.observed), fixed(group.size - group.expected, 1)),
            ]
            for group in result.groups
        ]
        header = ["Probability", "Cases", "Events", "Expected events", "Non-events", "Expected non-events"]
        conclusion = f"There is {'' if result.p_value < numbers.alpha else 'no clear '}evidence of a lack of fit."
        null, expected = "the expected counts are right in every group", latex(fixed(first.expected, 2))
        first_cell = rf"\frac{{({first.observed} - {expected})^2}}{{{expected}}}"
        formula = [r"\chi^2 = \sum \frac{(O - E)^2}{E}", rf"= {first_cell} + \cdots"]
        return [
            Paragraph(
                f"The cases form {len(rows)} groups {_GROUPINGS[self.method]}. The null hypothesis is that {null}: "
                f"χ² = {numbers.statistic(result.statistic)} on {result.df} df, "
                f"{numbers.p_equals(result.p_value)}. {conclusion}"
            ),
            Table.of(f"Observed and expected counts ({self.method} grouping).", header, rows),
            *page.worked(f"{null}.", "in some group they are not.", formula, result, conclusion),
        ]

    def methods(self, result: HosmerLemeshowResult, page: Page) -> Method:
        grouping = f"{len(result.groups)} {self.method} groups"
        return Method(f"Fit was tested by the Hosmer–Lemeshow statistic with {grouping}.", (references.HOSMER,))


def _small_counts(groups: list[RiskGroup]) -> list[Finding]:
    cells = [cell for group in groups for cell in (group.expected, group.size - group.expected)]
    small = sum(cell < 5 for cell in cells)
    message = (
        f"In the Hosmer–Lemeshow table, {small} of the {len(cells)} expected counts {'is' if small == 1 else 'are'} "
        "under 5, so its p-value is only approximate."
    )
    if small > len(cells) / 5 and small > 1:  # Cochran (1954) allows one count in five to be so small
        return [warning("small_expected_counts", message)]
    return [note("small_expected_counts", message)] if small else []
