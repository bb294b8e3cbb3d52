import math

import numpy as np
from scipy.special import ndtri

from reportgen.data.sample import as_categorical
from reportgen.document.blocks import Block, Figure, Paragraph, Table, Text
from reportgen.document.numbers import count, fixed
from reportgen.document.plots import Axis, Panel, Points, Rule, estimates_panel
from reportgen.model import capabilities as can
from reportgen.model.estimators.mixed import RANDOM_INTERCEPT, MixedFit, cluster_label
from reportgen.model.inference import Test, critical_value
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step, note

MERLO = (
    "Merlo J, Chaix B, Ohlsson H, and others (2006). A brief conceptual tutorial of multilevel analysis in social "
    "epidemiology. Journal of Epidemiology and Community Health 60, 290–297."
)
_LATENT_VARIANCE = {"logit": math.pi**2 / 3, "probit": 1, "cloglog": math.pi**2 / 6}
_MOST_DRAWN = 60


class Intercept(Record):
    rank: int
    cluster: str | None  # only if the spec asks
    estimate: float
    conf_low: float
    conf_high: float


class RandomEffectsResult(Result):
    clusters: int
    sd: Number
    sd_low: Number
    sd_high: Number
    icc: Number
    icc_low: Number
    icc_high: Number
    median_odds_ratio: Number
    median_odds_ratio_low: Number
    median_odds_ratio_high: Number
    test: Test  # of a variance of zero
    intercepts: list[Intercept]


class RandomEffects(Step[RandomEffectsResult]):
    """How much the clusters differ: the intercepts' standard deviation with its profile-likelihood interval, the
    latent intraclass correlation, the median odds ratio, and a caterpillar plot."""

    name = "random_effects"
    heading = "Variation between clusters"
    result = RandomEffectsResult
    requires = {can.FITTED, RANDOM_INTERCEPT}
    codes = ("zero_variance",)
    in_r = "`lme4::VarCorr`, `confint`, `ranef`, `performance::icc`"
    in_sas = "`PROC GLIMMIX METHOD=QUAD`, `COVTEST / CL(TYPE=PLR)`"

    name_clusters: bool = False
    """Whether the plot and the results name each cluster. Leave it off where a cluster is a person."""

    def run(self, fit: MixedFit) -> RandomEffectsResult:
        fit.require_finite_sd()
        sds = np.array([fit.sd, *fit.sd_interval()])
        iccs = sds**2 / (sds**2 + _LATENT_VARIANCE[fit.info.link])
        ratios = np.exp(math.sqrt(2) * ndtri(0.75) * sds) if fit.info.ratios else np.full(3, np.nan)
        values = {
            f"{name}{end}": value
            for name, triple in {"sd": sds, "icc": iccs, "median_odds_ratio": ratios}.items()
            for end, value in zip(("", "_low", "_high"), triple.tolist(), strict=True)
        }
        zero = note(
            "zero_variance",
            "The variance between clusters is estimated as zero, so the estimates are those of the model without "
            "a random intercept.",
        )
        return RandomEffectsResult(
            clusters=len(fit.cluster_sizes),
            test=fit.test_of_sd,
            intercepts=self._intercepts(fit) if fit.sd else [],
            findings=[] if fit.sd else [zero],
            **values,
        )

    def _intercepts(self, fit: MixedFit) -> list[Intercept]:
        """Of many clusters, those at evenly spaced ranks. One too small to describe is left out."""
        estimates, spreads = fit.intercepts()
        order, reach = np.argsort(estimates, kind="stable"), critical_value(fit.info.confidence) * spreads
        sizes, events = fit.cluster_sizes, fit.cluster_events
        ranks = np.flatnonzero(sizes[order] >= fit.info.disclosure.min_cases)
        ranks = ranks[np.linspace(0, len(ranks) - 1, min(len(ranks), _MOST_DRAWN)).round().astype(int)]
        names: list[str | None] = [None] * len(ranks)
        if self.name_clusters:
            column = as_categorical(fit.column(fit.formula.groups.columns[0]))
            first_row = np.unique(fit.cluster_of_row, return_index=True)[1]
            is_small = fit.info.disclosure.is_small(sizes, events, sizes - events)
            names = [None if is_small[each] else column.levels[column.codes[first_row[each]]] for each in order[ranks]]
        triple = (values[order[ranks]].round(3) for values in (estimates, estimates - reach, estimates + reach))
        return Intercept.from_columns(ranks + 1, names, *triple)

    def present(self, result: RandomEffectsResult, page: Page) -> list[Block]:
        info, numbers, cluster = page.info, page.numbers, cluster_label(page.info)
        rows = [
            [f"Standard deviation, on the {info.scale} scale", *_cells(result.sd, result.sd_low, result.sd_high)],
            ["Intraclass correlation (latent)", *_cells(result.icc, result.icc_low, result.icc_high)],
        ]
        notes = [
            "Profile-likelihood intervals. The intraclass correlation is the share of the unexplained variance in an "
            "underlying continuous outcome that lies between clusters."
        ]
        if info.ratios:
            value, low, high = _median_odds_ratio(result, page)
            rows.append(["Median odds ratio", value, f"{low} to {high}"])
            notes.append(
                f"The median odds ratio compares like {info.unit.many} in two clusters picked at random, the one of "
                "higher risk against the other."
            )
        caption = f"The random intercept of {cluster}, in {count(result.clusters)} clusters."
        blocks: list[Block] = [
            Paragraph(_verdict(result, page)),
            Table.of(caption, ["", "Estimate", numbers.ci], rows, " ".join(notes)),
        ]
        if result.intercepts:
            blocks.append(_caterpillar(result, page))
        elif result.sd:
            blocks.append(
                Paragraph("The clusters are too small to be drawn one by one (output.min_cases).", aside=True)
            )
        return blocks

    def headlines(self, result: RandomEffectsResult, page: Page) -> list[Text]:
        sd, limits = _cells(result.sd, result.sd_low, result.sd_high)
        lead = f"Between the {count(result.clusters)} clusters ({cluster_label(page.info)})"
        if not result.sd:
            return [f"{lead}, the standard deviation is estimated as zero ({page.numbers.ci} {limits})."]
        sizes = f"an intraclass correlation of {fixed(result.icc, 2)}"
        if page.info.ratios:
            sizes += f" and a median odds ratio of {_median_odds_ratio(result, page)[0]}"
        spread = f"the {page.info.scale} intercept has a standard deviation of {sd} ({page.numbers.ci} {limits})"
        return [f"{lead}, {spread}: {sizes}."]

    def figures(self, result: RandomEffectsResult, page: Page) -> list[tuple[str, str]]:
        return [("Clusters", count(result.clusters)), ("ICC", fixed(result.icc, 2))]

    def methods(self, result: RandomEffectsResult, page: Page) -> Method:
        measures = "the latent intraclass correlation" + (" and the median odds ratio" if page.info.ratios else "")
        return Method(f"Variation between clusters was summarised by {measures}.", (MERLO,))


def _cells(value: float, low: float, high: float) -> tuple[str, str]:
    upper = "no limit found" if math.isnan(high) else fixed(high, 2)
    return fixed(value, 2), f"{fixed(low, 2)} to {upper}"


def _median_odds_ratio(result: RandomEffectsResult, page: Page) -> list[str]:
    triple = result.median_odds_ratio, result.median_odds_ratio_low, result.median_odds_ratio_high
    return [page.numbers.ratio(value) for value in triple]


def _verdict(result: RandomEffectsResult, page: Page) -> str:
    if not result.sd:
        return (
            "The variance between clusters is estimated as zero: given the predictors, they differ no more than "
            "chance would make them. The interval shows how much variation these data still allow."
        )
    evidence = "There is evidence" if result.test.p_value < page.info.alpha else "There is no clear evidence"
    return (
        f"{evidence} that the clusters differ by more than the predictors explain (G = "
        f"{page.numbers.statistic(result.test.statistic)}, {page.numbers.p_equals(result.test.p_value)}, which is "
        "half the p-value of χ² on 1 df, as a variance cannot be negative)."
    )


def _caterpillar(result: RandomEffectsResult, page: Page) -> Figure:
    info, drawn = page.info, result.intercepts
    names = [each.cluster or f"rank {count(each.rank)}" for each in drawn]
    values, low, high = ([getattr(each, field) for each in drawn] for field in ("estimate", "conf_low", "conf_high"))
    tips = [f"{name}; random intercept: {fixed(value, 2)}" for name, value in zip(names, values, strict=True)]
    axis = Axis(f"Intercept ({info.scale})")
    alt = f"Caterpillar plot of the clusters' intercepts, from {fixed(values[0], 2)} to {fixed(values[-1], 2)}."
    if any(each.cluster for each in drawn):
        panel = estimates_panel(names, axis, values, low, high, alt, tips)
        panel.marks.insert(0, Rule("x", 0))
    else:
        points = Points([each.rank for each in drawn], values, tips, low=low, high=high)
        panel = Panel(Axis(f"Rank of {cluster_label(info)}"), axis, [Rule("y", 0), points], alt)
    caption = (
        f"Each cluster's predicted intercept, against the median cluster's, with a {page.numbers.level} interval that "
        "takes the model's estimates as known. Small clusters are drawn toward 0, and the order is itself uncertain."
    )
    if len(drawn) < result.clusters:
        caption += f" Of the {count(result.clusters)} clusters, {len(drawn)} are drawn"
        if len(drawn) == _MOST_DRAWN:
            caption += ", at evenly spaced ranks"
        if info.disclosure.min_cases > 1:
            caption += f", and none with fewer than {info.unit.counted(info.disclosure.min_cases)}"
        caption += "."
    return Figure(caption, [panel])
