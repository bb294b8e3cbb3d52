import math
from itertools import compress, groupby
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import bdtrc, ndtr

from reportgen import limits
from reportgen.data.disclosure import Cases, Events, Observed, Role
from reportgen.data.sample import Array
from reportgen.document.blocks import Block, Figure, Paragraph, Section, Table
from reportgen.document.numbers import count, percent
from reportgen.document.plots import Axis, Band, Mark, Panel, Points, Rule
from reportgen.document.words import listed, sentence
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.fitted import Fitted
from reportgen.model.inference import critical_value
from reportgen.model.info import ModelInfo
from reportgen.model.scored import Scored
from reportgen.schema import Number, Record
from reportgen.steps.base import Page, Result, Step, note, warning
from reportgen.steps.shared.misfit import misfit, require_overlap, require_ranking
from reportgen.steps.shared.variables import MOST_PANELS, group_values, outcome_text, percent_axis

_GUIDE = 3
_ADVICE = "Look for a trend or a bend in their plot."
_MOST_STORED, _MOST_DRAWN, _MOST_LISTED, _MOST_NAMED = 20_000, 500, 100, 8


class GroupResidual(Record):
    group: Annotated[str, Role.IDENTIFIES]
    fitted: Number
    se_fit: Number
    deviance: Number
    pearson: Number
    standardized: Number
    leverage: Number
    cooks_distance: Number
    events: Events = math.nan
    trials: Cases = math.nan

    @property
    def measures(self) -> tuple[float, ...]:
        residuals = self.deviance, self.pearson, self.standardized
        return self.fitted, self.se_fit, *residuals, self.leverage, self.cooks_distance

    @property
    def size(self) -> float:
        return 0 if math.isnan(self.standardized) else abs(self.standardized)


class ResidualBin(Record):
    probability: float
    cases: Cases
    residual: Observed
    band: float
    outcome: str | None = None  # where there are several


class ResidualsResult(Result):
    rows: list[GroupResidual] = []
    bins: list[ResidualBin] = []
    clustered: bool = False  # the bins' bands allow for clusters
    grouped_by: list[str] = []  # the variables whose values name each group


class Residuals(Step[ResidualsResult]):
    """For groups: standardised residuals, leverage and Cook's distance. For one case a row: binned residuals."""

    name = "residuals"
    heading = "Residuals"
    result = ResidualsResult
    requires = {can.PROBABILITIES}
    diagnostic = "residuals"
    codes = ("outliers", "residual_pattern", "small_misfit")
    in_r = "`rstandard`, `hatvalues`, `cooks.distance`, `arm::binnedplot`"
    in_sas = "`MODEL / INFLUENCE`"

    bins: int | None = Field(default=None, ge=2, le=limits.BINS)
    """The number of bins. By default, the square root of the number of cases, up to 40."""

    def examined(self, info: ModelInfo) -> str:
        """Related rows' bins are related too, so they are drawn and not tested."""
        is_tested = info.independent or (info.grouped and can.INFLUENCE in info.capabilities)
        return self.diagnostic if is_tested else ""

    def run(self, fit: Scored) -> ResidualsResult:
        if isinstance(fit, Fitted) and fit.can(can.CATEGORIES):
            return self._by_category(fit)
        if not (isinstance(fit, Fitted) and fit.can(can.INFLUENCE) and fit.sample.grouped):
            return self._binned(fit)
        if fit.df_residual < 1:
            raise NotApplicable("The model has as many coefficients as there are groups, so every residual is 0.")
        result = _grouped(fit)
        result.grouped_by = list(fit.sample.columns)
        if len(fit.sample) > _MOST_DRAWN or _withheld(fit).mean() > 0.5:
            result.bins, result.clustered = self._binned(fit).bins, fit.units() is not None
        return result

    def _binned(self, fit: Scored) -> ResidualsResult:
        bins = self._bins(fit, fit.units())
        claim = f"{_outside(bins)} of the {len(bins)} binned residuals lie outside their band"
        findings = misfit(fit, "residual_pattern", claim, _chance(bins, fit), _ADVICE)
        return ResidualsResult(bins=bins, clustered=fit.units() is not None, findings=findings)

    def _by_category(self, fit: Fitted) -> ResidualsResult:
        """The worst category is judged, with Bonferroni's allowance for their number."""
        require_overlap(fit)
        if not fit.df_model:
            raise NotApplicable("The model has no predictors.")
        found = {}
        for category, probability in zip(fit.sample.categories, fit.probabilities, strict=True):
            as_event = Scored(fit.info, fit.sample.as_binary([category]), fit.account)
            as_event.probability = probability
            found[category] = self._bins(as_event, fit.units(), category)
        worst = min(found, key=lambda outcome: _chance(found[outcome], fit))
        bins = found[worst]
        claim = f"For “{worst}”, {_outside(bins)} of the {len(bins)} binned residuals lie outside their band"
        gap = float(np.average([abs(each.residual) for each in bins], weights=[each.cases for each in bins]))
        findings = misfit(fit, "residual_pattern", claim, _chance(bins, fit) * len(found), _ADVICE, gap)
        bins = [each for bins in found.values() for each in bins]
        return ResidualsResult(bins=bins, clustered=fit.units() is not None, findings=findings)

    def _bins(self, fit: Scored, units: Array | None, outcome: str | None = None) -> list[ResidualBin]:
        if outcome is None:
            require_ranking(fit)
        ranking = fit.ranking
        starts = ranking.bins(self.bins or min(max(math.isqrt(fit.sample.cases), 2), 40))
        starts = fit.info.disclosure.merged(ranking, starts)
        pooled = ranking.pooled(starts)
        if fit.can(can.UNWEIGHTED):
            variances = np.add.reduceat(ranking.trials * ranking.values * (1 - ranking.values), starts)
            observed, predicted, errors = (
                pooled.events / pooled.trials,
                pooled.values,
                np.sqrt(variances) / pooled.trials,
            )
        else:
            observed, predicted, errors = _weighted_bins(fit, ranking.values[starts])
        if units is not None:  # a bin that lies in few clusters can seem more precise than independent rows would be
            errors = np.maximum(errors, _clustered_errors(fit, units, ranking.values[starts]))
        bands = critical_value(fit.info.confidence) * errors
        return ResidualBin.from_columns(predicted, pooled.trials, observed - predicted, bands, [outcome] * len(bands))

    def present(self, result: ResidualsResult, page: Page) -> list[Block]:
        blocks = _binned_blocks(result.bins, result.clustered, page) if result.bins else []
        if not result.rows:
            return blocks
        blocks = blocks or [_grouped_figure(result, page)]
        rows = _largest(result.rows, _MOST_LISTED) if len(result.rows) > _MOST_LISTED else result.rows
        cells = [[row.group, *map(page.numbers.statistic, row.measures)] for row in rows]
        header = ["Group", "Fitted", "SE of fit", "Deviance", "Pearson", "Standardised", "Leverage", "Cook's D"]
        table_note = f"Fitted values are on the {page.info.scale} scale."
        if len(rows) < len(result.rows):
            table_note += f" The {len(rows)} largest standardised residuals."
        table = Table.of("Residuals, leverage and influence of each group.", header, cells, table_note)
        return [*blocks, Section("Residuals of each group", [table], folded=True) if len(rows) > 12 else table]


def _weighted_bins(fit: Scored, lowest: Array) -> tuple[Array, Array, Array]:
    """Each bin's weighted proportion, its weighted mean prediction, and the first's standard error under the model."""
    risk, population = fit.probability, fit.sample.population
    bin_of = np.searchsorted(lowest, risk, side="right") - 1
    variances = population.trials * fit.sample.weights * risk * (1 - risk)
    sizes, events, expected, variance = (
        np.bincount(bin_of, values)
        for values in (population.trials, population.events, population.trials * risk, variances)
    )
    return events / sizes, expected / sizes, np.sqrt(variance) / sizes


def _clustered_errors(fit: Scored, units: Array, lowest: Array) -> Array:
    """The standard error of each bin's mean residual, from how each cluster's part of it varies."""
    sample, bin_of = fit.sample.population, np.searchsorted(lowest, fit.probability, side="right") - 1
    cells, cell_of = np.unique(units * len(lowest) + bin_of, return_inverse=True)
    residuals, bin_of_cell = sample.events - sample.trials * fit.probability, cells % len(lowest)
    sizes = np.bincount(bin_of, sample.trials)
    means = np.bincount(bin_of, residuals) / sizes
    parts = np.bincount(cell_of, residuals - sample.trials * means[bin_of])
    return np.sqrt(np.bincount(bin_of_cell, parts**2)) / sizes


def _grouped(fit: Fitted) -> ResidualsResult:
    each, groups = fit.diagnostics, len(fit.sample)
    errors = fit.std_errors(fit.design.matrix(fit.sample.columns, groups).T)
    sizes = np.nan_to_num(np.abs(each.standardized))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_STORED])
    names = [", ".join(group_values(fit.info, fit.sample, index)) for index in kept]
    if len(set(names) - {""}) < len(names):  # the predictors do not tell the groups apart
        names = [f"{name} (group {index + 1})".strip() for name, index in zip(names, kept, strict=True)]
    columns = fit.eta, errors, each.deviance, each.pearson, each.standardized, each.leverage, each.cooks_distance
    rows = GroupResidual.from_columns(
        names, *(column[kept] for column in (*columns, fit.sample.events, fit.sample.trials))
    )
    if not (outliers := int((sizes > _GUIDE).sum())):
        return ResidualsResult(rows=rows)
    shown = [row for row in compress(rows, ~_withheld(fit)[kept]) if row.size > _GUIDE]
    message = f"The standardised residual is beyond ±{_GUIDE} in {outliers} of the {count(groups)} groups"
    if named := listed((f"“{row.group}”" for row in _largest(shown, outliers)), most=_MOST_NAMED):
        message += f": {named}" if len(shown) == outliers else f", among them {named}"
    message += "."
    # Either many outliers or one extreme one can be more than chance.
    chance = 2 * min(bdtrc(outliers - 1, groups, 2 * ndtr(-_GUIDE)), groups * 2 * ndtr(-sizes.max()))
    if chance < fit.info.alpha:
        return ResidualsResult(rows=rows, findings=[warning("outliers", message, chance)])
    return ResidualsResult(rows=rows, findings=[note("outliers", f"{message} Among so many, chance can explain that.")])


def _withheld(fit: Fitted) -> Array:
    sample = fit.sample
    return fit.info.disclosure.withheld(sample.trials, sample.events, sample.trials - sample.events)


def _largest(rows: list[GroupResidual], most: int) -> list[GroupResidual]:
    return sorted(rows, key=lambda row: -row.size)[:most]


def _chance(bins: list[ResidualBin], fit: Scored) -> float:
    """Of so many bins outside their band, if the model is right."""
    return bdtrc(_outside(bins) - 1, len(bins), fit.info.alpha) if fit.info.independent else math.nan


def _outside(bins: list[ResidualBin]) -> int:
    return sum(abs(each.residual) > each.band + 1e-9 for each in bins)


def _grouped_figure(result: ResidualsResult, page: Page) -> Block:
    rows = result.rows
    floor = max(_GUIDE, _largest(rows, _MOST_NAMED)[-1].size) if len(rows) > _MOST_NAMED else _GUIDE
    variables, statistic = ", ".join(map(page.info.label, result.grouped_by)), page.numbers.statistic
    points = Points(
        [row.fitted for row in rows],
        [row.standardized for row in rows],
        [
            f"{sentence(variables) or 'Group'}: {row.group}; fitted {page.info.scale}: {statistic(row.fitted)}; "
            f"standardised residual: {statistic(row.standardized)}"
            for row in rows
        ],
        labels=[row.group if row.size > floor else "" for row in rows],
    )
    alt = f"Standardised residuals of {len(rows)} groups; {sum(row.size > _GUIDE for row in rows)} lie beyond ±3."
    marks: list[Mark] = [Rule("y", -_GUIDE), Rule("y", 0), Rule("y", _GUIDE), points]
    panel = Panel(Axis(f"Fitted {page.info.scale}"), Axis("Standardised residual"), marks, alt)
    return Figure("Standardised deviance residuals. A good fit scatters them evenly about 0, within ±3.", [panel])


def _binned_panel(bins: list[ResidualBin], page: Page) -> Panel:
    x = [each.probability for each in bins]
    band = Band(x, [-each.band for each in bins], [each.band for each in bins])
    tips = [
        f"Predicted: {percent(each.probability)}; observed − predicted: {percent(each.residual)}; "
        f"n: {count(each.cases)}"
        for each in bins
    ]
    marks: list[Mark] = [band, Rule("y", 0), Points(x, [each.residual for each in bins], tips)]
    axes = percent_axis("Predicted probability"), percent_axis("Observed − predicted")
    alt = f"Binned residuals. {_outside_in_words(bins, page)}."
    return Panel(*axes, marks, alt, outcome_text(page.info, bins[0].outcome))


def _outside_in_words(bins: list[ResidualBin], page: Page) -> str:
    outside, level = _outside(bins), page.numbers.level
    return f"Of the {len(bins)} bins, {outside or 'none'} {'lies' if outside < 2 else 'lie'} outside the {level} band"


def _binned_blocks(bins: list[ResidualBin], clustered: bool, page: Page) -> list[Block]:
    words, level = _outside_in_words(bins, page), page.numbers.level
    panels = [_binned_panel(list(group), page) for _, group in groupby(bins, lambda each: each.outcome)]
    caption = (
        f"Average residuals in bins of similar probability. A good fit leaves about {level} of them inside the band, "
        "with no trend or bend."
    )
    chance = f"; chance alone would put about {page.info.alpha * len(bins):.1f} there."
    if clustered:
        chance += f" The band allows for the {page.info.notes.units or 'clusters'}."
    elif not page.info.independent:
        chance += " The band assumes independent observations."
    return [Paragraph(words + chance), Figure(caption, panels[:MOST_PANELS])]
