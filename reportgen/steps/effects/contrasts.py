import math
from itertools import combinations
from typing import Literal

import numpy as np

from reportgen.document.blocks import Block, Paragraph, Table
from reportgen.document.words import listed
from reportgen.errors import InputError, NotApplicable
from reportgen.model.capabilities import FITTED, ONE_EQUATION
from reportgen.model.effects.comparisons import Comparison, effects_of, identified
from reportgen.model.effects.scenarios import levels_of, rows_at
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, critical_value
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import effects as show

_MOST_LEVELS = 25
_CORRECTIONS = {"tukey": "Tukey's correction", "bonferroni": "Bonferroni's correction", "none": "no correction"}


class ContrastsResult(Result):
    pairs: list[Comparison]  # their intervals and p-values are the corrected ones


class Contrasts(Step[ContrastsResult]):
    """Every pair of a factor's levels, with Wald intervals and p-values corrected for their number."""

    name = "contrasts"
    heading = "Pairwise contrasts"
    result = ContrastsResult
    requires = {FITTED, ONE_EQUATION}
    in_r = "`pairs(emmeans(fit, ~ factor), reverse = TRUE)`"
    in_sas = "`LSMEANS / DIFF ADJUST=TUKEY`"

    variable: str
    """The factor."""
    adjust: Literal["tukey", "bonferroni", "none"] = "tukey"
    """The correction for multiplicity."""

    def run(self, fit: Fitted) -> ContrastsResult:
        if not (levels := levels_of(fit, name := fit.predictor_named(self.variable))):
            raise InputError(f"{name!r} is a number, so it has no levels to compare.")
        if not 2 <= len(levels) <= _MOST_LEVELS:
            raise NotApplicable(f"Pairs are compared for factors of 2 to {_MOST_LEVELS} levels.")
        term = next(str(node) for node in fit.formula.factors if name in node.variables)
        if not any(effect.term == term and effect.stands_alone for effect in fit.shared(effects_of)):
            raise NotApplicable(f"{name} is in an interaction, so its levels differ by no one amount. Try `subgroups`.")
        rows, pairs = rows_at(fit, {name: levels}, len(levels))[0], list(combinations(range(len(levels)), 2))
        contrasts = np.array([rows[later] - rows[earlier] for earlier, later in pairs])
        found = zip(pairs, fit.infer(contrasts, wald=True), identified(fit, contrasts), strict=True)
        critical, results = self._critical(fit, len(levels)), []
        for (earlier, later), value, estimable in found:
            row = Comparison(term=f"{levels[later]} vs {levels[earlier]}")
            if estimable and not math.isnan(value.estimate):
                reach = critical * value.std_error
                value.conf_low, value.conf_high = value.estimate - reach, value.estimate + reach
                value.p_value = self._p_value(fit, value, len(levels))
                row.fill(value, fit.info.ratios)
            results.append(row)
        return ContrastsResult(pairs=results)

    def _critical(self, fit: Fitted, levels: int) -> float:
        from scipy.stats import studentized_range

        if self.adjust == "tukey":
            width = studentized_range.ppf(fit.info.confidence, levels, fit.t_df or np.inf)
            return float(width / math.sqrt(2))
        return critical_value(1 - fit.info.alpha / self._tests(levels), fit.t_df)

    def _p_value(self, fit: Fitted, value: Inferred, levels: int) -> float:
        from scipy.stats import studentized_range

        bonferroni = min(value.p_value * self._tests(levels), 1)
        if self.adjust != "tukey" or bonferroni < 1e-10:  # the integral loses its digits so far out
            return bonferroni
        return float(studentized_range.sf(abs(value.statistic) * math.sqrt(2), levels, fit.t_df or np.inf))

    def _tests(self, levels: int) -> int:
        return 1 if self.adjust == "none" else math.comb(levels, 2)

    def present(self, result: ContrastsResult, page: Page) -> list[Block]:
        label, correction = page.info.label(self.variable), _CORRECTIONS[self.adjust]
        rows = [[row.term, show.cell(row, page), show.p_cell(row, page)] for row in result.pairs]
        note = f"Wald intervals and p-values, both with {correction} for the number of pairs."
        table = Table.of(f"Each pair of levels of {label}.", ["Pair", show.column_title(page), "p"], rows, note)
        table.forest = show.forest_of([(row.term, row) for row in result.pairs], page)
        clear = listed(row.term for row in result.pairs if row.p_value < page.info.alpha)
        words = f"there is a clear difference for {clear}" if clear else "no pair of levels differs clearly"
        if all(math.isnan(row.p_value) for row in result.pairs):
            return [Paragraph("No pair of levels can be tested on these data."), table]
        if unknown := listed(row.term for row in result.pairs if math.isnan(row.p_value)):
            words += f", leaving aside {unknown}, which cannot be tested"
        return [Paragraph(f"With {correction}, {words}."), table]

    def methods(self, result: ContrastsResult, page: Page) -> Method:
        return Method(
            f"Levels of {page.info.label(self.variable)} were compared in pairs, with {_CORRECTIONS[self.adjust]}."
        )
