from typing import Annotated

import numpy as np

from reportgen.data.disclosure import Cases, Events, Observed, Role
from reportgen.data.sample import as_categorical
from reportgen.document.blocks import Block, Paragraph, Row, Span, Table
from reportgen.document.numbers import count, fixed, percent
from reportgen.document.words import counted
from reportgen.model import capabilities as can
from reportgen.model.effects.scenarios import levels_of
from reportgen.model.fitted import Fitted
from reportgen.model.inference import logit_interval
from reportgen.model.variance.survey import SURVEY
from reportgen.schema import Number, Record
from reportgen.steps.base import Page, Result, Step

_MOST_LEVELS = 50


class WeightedLevel(Record):
    variable: Annotated[str, Role.MARGIN]
    level: str
    cases: Cases
    events: Events
    share: Observed  # of the population
    risk: Observed
    conf_low: Observed
    conf_high: Observed


class DesignEffect(Record):
    term: str
    design_effect: Number


class SurveySummaryResult(Result):
    strata: int
    clusters: int | None
    df: int
    df_residual: int
    sum_of_weights: float
    effective_size: float  # Kish's
    terms: list[DesignEffect]
    levels: list[WeightedLevel]


class SurveySummary(Step[SurveySummaryResult]):
    """A survey's strata, clusters and degrees of freedom, each level's unweighted count with its weighted
    percentages, and each coefficient's design effect."""

    name = "survey_design"
    heading = "Survey design"
    result = SurveySummaryResult
    requires = {can.FITTED, SURVEY}
    in_r = "`survey::degf`, `svymean`, `svyciprop`"
    in_sas = "`PROC SURVEYLOGISTIC`, `PROC SURVEYFREQ`"

    def run(self, fit: Fitted) -> SurveySummaryResult:
        sample, parameters = fit.sample, fit.response.named_parameters
        each = np.array([parameter.contrast for parameter in parameters])
        assert sample.survey and fit.t_df
        rows, weights = sample.in_design, np.asarray(sample.columns[sample.survey.options.weights])
        design_errors = np.array([value.std_error for value in fit.infer(each, wald=True)])
        effects = (design_errors / fit.std_errors(each, model_based=True)) ** 2
        names = fit.formula.predictors if fit.can(can.BINARY) else []
        return SurveySummaryResult(
            strata=len(rows.sizes),
            clusters=None if rows.cluster is None else rows.units,
            df=rows.df,
            df_residual=fit.t_df,
            sum_of_weights=weights @ sample.trials,
            effective_size=(weights @ sample.trials) ** 2 / (weights**2 @ sample.trials),
            terms=DesignEffect.from_columns([parameter.name for parameter in parameters], effects),
            levels=[level for name in names for level in _levels(fit, name)],
        )

    def present(self, result: SurveySummaryResult, page: Page) -> list[Block]:
        unit, strata = page.info.unit, "1 stratum" if result.strata == 1 else f"{count(result.strata)} strata"
        units = f"{counted(result.clusters, 'cluster')} in {strata}" if result.clusters else strata
        words = (
            f"The {unit.many} come from {units}, which gives the design {count(result.df)} degrees of freedom; "
            f"{count(result.df_residual)} are left for intervals and tests. Their weights add up to "
            f"{count(result.sum_of_weights)}. Allowing for the spread of the weights alone, they are worth about "
            f"{count(result.effective_size)} equally weighted {unit.many} (Kish's effective size)."
        )
        blocks: list[Block] = [Paragraph(words)]
        if result.levels:
            blocks.append(_levels_table(result.levels, page))
        note = (
            "A design effect is a coefficient's variance over the one that the model would give it in a simple random "
            "sample of this size. Above 1, the design costs precision."
        )
        cells = [[each.term, fixed(each.design_effect, 2)] for each in result.terms if each.design_effect > 0]
        return [*blocks, Table.of("Design effects.", ["Term", "Design effect"], cells, note)] if cells else blocks


def _levels(fit: Fitted, name: str) -> list[WeightedLevel]:
    if not (levels := levels_of(fit, name)) or len(levels) > _MOST_LEVELS:
        return []
    sample, column = fit.sample, as_categorical(fit.column(name))
    present, groups = np.unique(column.codes, return_inverse=True)
    events, trials = sample.effective_counts(groups)
    return WeightedLevel.from_columns(
        [name] * len(present),
        [column.levels[code] for code in present],
        np.bincount(groups, sample.trials),
        np.bincount(groups, sample.events),
        np.bincount(groups, sample.population.trials) / sample.population.trials.sum(),
        events / trials,
        *logit_interval(events, trials, fit.info.confidence, sample.in_design.df),
    )


def _levels_table(levels: list[WeightedLevel], page: Page) -> Table:
    rows = []
    for name in dict.fromkeys(level.variable for level in levels):
        rows.append(Row([Span(page.info.axis_label(name), "strong"), "", "", "", ""]))
        for each in (level for level in levels if level.variable == name):
            risk = page.numbers.percent_interval(each.risk, each.conf_low, each.conf_high)
            rows.append(Row([each.level, count(each.cases), percent(each.share), count(each.events), risk], True))
    header = ["", "n", "Weighted share", "Events", f"Weighted, with the event ({page.numbers.ci})"]
    note = "Counts are unweighted. Intervals are design-based."
    return Table(f"Each level in the population, and its share with {page.info.event}.", header, rows, note)
