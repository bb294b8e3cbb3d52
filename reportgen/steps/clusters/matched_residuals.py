import math

import numpy as np
from pydantic import Field

from reportgen import limits
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Figure, Paragraph
from reportgen.document.numbers import fixed
from reportgen.document.plots import Band, Mark, Panel, Points, Rule
from reportgen.model import capabilities as can
from reportgen.model.estimators.conditional import MATCHED, ConditionalFit
from reportgen.model.inference import critical_value
from reportgen.schema import Number, Record
from reportgen.steps.base import Page, Result, Step, warning
from reportgen.steps.shared.variables import percent_axis

_MOST_BINS = 20


class MatchedResidualBin(Record):
    expected: float  # the mean chance of being one of the set's events
    residual: float
    band: float


class MatchedResidualsResult(Result):
    bins: list[MatchedResidualBin]
    largest_dfbetas: Number
    most_moved: str  # that coefficient


class MatchedResiduals(Step[MatchedResidualsResult]):
    """Binned residuals for matched sets, and how far the most influential set moves a coefficient."""

    name = "matched_residuals"
    heading = "Residuals within sets"
    result = MatchedResidualsResult
    requires = {can.FITTED, MATCHED}
    diagnostic = "influential sets"
    codes = ("influential_set",)
    in_r = '`residuals(fit)`, `residuals(fit, "dfbetas", collapse = set)`'
    in_sas = "`PROC LOGISTIC` with `STRATA`, `MODEL / INFLUENCE`"

    bins: int | None = Field(default=None, ge=2, le=limits.BINS)
    """The number of bins. By default, the square root of the number of informative sets, up to 20."""

    def run(self, fit: ConditionalFit) -> MatchedResidualsResult:
        fit.require_finite()
        rows, expected = fit.expected_in_sets()
        # Rounded, so that members who are alike share a bin.
        tally = Tally.of(np.clip(expected / rows.trials, 0, 1).round(10), rows.events, rows.trials)
        wanted = self.bins or min(max(math.isqrt(np.count_nonzero(fit.is_informative)), 2), _MOST_BINS)
        starts = fit.info.disclosure.merged(tally, tally.bins(wanted))
        pooled = tally.pooled(starts)
        variances = np.add.reduceat(tally.trials * tally.values * (1 - tally.values), starts)
        bands = critical_value(fit.info.confidence) * np.sqrt(variances) / pooled.trials
        moves = np.abs(fit.moves_without_each_set()).max(axis=1)
        result = MatchedResidualsResult(
            bins=MatchedResidualBin.from_columns(pooled.values, pooled.events / pooled.trials - pooled.values, bands),
            largest_dfbetas=moves.max(),
            most_moved=fit.design.names[moves.argmax()],
        )
        if result.largest_dfbetas > 1:
            result.findings.append(warning("influential_set", f"{_influence(result)} Check that set's values."))
        return result

    def present(self, result: MatchedResidualsResult, page: Page) -> list[Block]:
        bins, level = result.bins, page.numbers.level
        x, outside = [each.expected for each in bins], sum(abs(each.residual) > each.band + 1e-9 for each in bins)
        band = Band(x, [-each.band for each in bins], [each.band for each in bins])
        marks: list[Mark] = [band, Rule("y", 0), Points(x, [each.residual for each in bins])]
        words = f"Of the {len(bins)} bins, {outside or 'none'} {'lie' if outside > 1 else 'lies'} outside the band."
        axes = percent_axis("Expected, given the set's total"), percent_axis("Observed − expected")
        caption = (
            "Average residuals, in bins of each member's fitted chance of being one of its set's events. A good fit "
            f"leaves at least {level} of them inside the band, with no trend or bend."
        )
        return [Paragraph(f"{words} {_influence(result)}"), Figure(caption, [Panel(*axes, marks, words)])]


def _influence(result: MatchedResidualsResult) -> str:
    return (
        f"Leaving out the most influential set would move a coefficient, that of {result.most_moved}, by about "
        f"{fixed(result.largest_dfbetas, 2)} standard errors."
    )
