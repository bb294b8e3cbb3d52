import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import bdtr, bdtrc, chdtrc, chndtr, chndtrinc

from reportgen.data.disclosure import Disclosure
from reportgen.data.sample import MISSING_LEVEL, Array, Sample
from reportgen.document.blocks import Block, Figure, Paragraph, Table, Text
from reportgen.document.numbers import percent, significant
from reportgen.document.plots import Axis, Mark, Panel, Points, Rule
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model.capabilities import BASELINE
from reportgen.model.inference import around, holm
from reportgen.model.saved import Baseline, Binning, SavedModel
from reportgen.model.scored import Scored
from reportgen.schema import Number, Record
from reportgen.steps.base import Method, Page, Result, Step, note, warning
from reportgen.steps.shared.contingency import expected_counts, meets_cochrans_rule
from reportgen.steps.shared.design_effect import design_effect
from reportgen.steps.shared.variables import percent_axis, value_text

_MODERATE, _LARGE = 0.1, 0.25
_FEWEST_EXPECTED = 5
_NOT_SCORED = "(not scored)"
_NO_BASELINE = (
    "The saved model has no baseline for this segment, so it is compared with the whole baseline, and a lasting "
    "difference looks like a shift. Fit the model with the same `segments` to save one."
)


class Shift(Record):
    variable: str
    label: str
    psi: float
    chance_psi: float  # what sampling alone gives, on average
    p_value: float
    bins: list[str]
    baseline: list[Number]  # NaN for the share of too few cases
    current: list[Number]
    comparable: bool  # the baseline is of the same segment

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        """Scaled by the sample sizes, PSI follows about a non-central χ²."""
        df, tail = len(self.bins) - 1, (1 - confidence) / 2
        if field != "psi" or not df:
            return None
        if not self.comparable:
            return math.nan, math.nan
        scale = self.chance_psi / df
        if (size := self.psi / scale) > 1e4:
            return around(self.psi, 2 * scale * math.sqrt(size), confidence)
        low, high = (chndtrinc(size, df, p) * scale if chndtr(size, df, 0) > p else 0 for p in (1 - tail, tail))
        return float(low), max(float(high), self.psi)


class StabilityResult(Result):
    psi: float  # of the score
    score: Shift
    variables: list[Shift]

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        return self.score.interval(field, confidence)


class Stability(Step[StabilityResult]):
    """For a saved model: the population stability index (PSI) of its score and of each predictor, against the
    data that it was fitted to. It counts every row that meets the conditions, and missing values are a bin."""

    name = "stability"
    heading = "Stability"
    result = StabilityResult
    requires = {BASELINE}
    needs_outcomes = False
    diagnostic = "stability"
    codes = ("shifted", "no_segment_baseline")
    in_r = "`scorecard::perf_psi`"
    in_sas = "Model Manager's stability report"

    def run(self, fit: Scored) -> StabilityResult:
        saved = fit.saved_model
        then = saved.baseline_for(fit.segment)
        # A baseline that counts no missing values can be compared only with rows that have none.
        rows = fit.eligible if then.missing is not None else saved.scorable(fit.eligible)
        if not rows.cases:
            raise NotApplicable("No row can be scored.")
        now = saved.distribution(fit.segment, rows)
        shift = partial(_shift, comparable=then.segment == fit.segment, disclosure=fit.info.disclosure)
        labels = [*_labels(saved.score_bins, percent), _NOT_SCORED]
        effect = design_effect(fit, rows, partial(_score_bins, saved, rows))
        counts = [*then.score, then.unscored], [*now.score, now.unscored]
        shifts = [shift("score", "the predicted risk", labels, *counts, effect)]
        for name, bins in saved.predictor_bins.items():
            labels = [*_labels(bins, partial(value_text, fit.info, name, digits=4)), "(new levels)", MISSING_LEVEL]
            effect = design_effect(fit, rows, partial(bins.bin_of, rows.columns[name]))
            shifts.append(shift(name, fit.info.label(name), labels, _counts(then, name), _counts(now, name), effect))
        moved = {
            f"{each.label} (PSI {significant(each.psi, 2)})": p_value
            for each, p_value in zip(shifts, holm([each.p_value for each in shifts]), strict=True)
            if p_value < fit.info.alpha and each.psi - each.chance_psi > _MODERATE
        }
        message = f"The data have shifted since the model was fitted, in {listed(moved)}."
        findings = [warning("shifted", message, min(moved.values()))] if moved else []
        if not shifts[0].comparable:
            findings = [note("no_segment_baseline", _NO_BASELINE)]
        return StabilityResult(psi=shifts[0].psi, score=shifts[0], variables=shifts[1:], findings=findings)

    def present(self, result: StabilityResult, page: Page) -> list[Block]:
        numbers = page.numbers
        named = [("Predicted risk", result.score), *((page.info.heading(s.label), s) for s in result.variables)]
        rows = [[label, *map(numbers.statistic, (s.psi, s.chance_psi)), numbers.p(s.p_value)] for label, s in named]
        table_note = (
            f"By convention, under {_MODERATE} is a small shift and over {_LARGE} a large one. “By chance” is the PSI "
            "that samples of these sizes give, on average, with no shift at all."
        )
        if page.info.notes.units:
            table_note += " That figure and the p-values allow for clusters, taking the baseline's to be like these."
        drawn = [named[0], *sorted(named[1:], key=lambda pair: pair[1].chance_psi - pair[1].psi)[:1]]
        caption = (
            "The share of rows in each bin, for the predicted risk and the predictor that moved most. "
            "With no shift, the pairs of points line up. A share of very few rows is not drawn."
        )
        return [
            Paragraph(self.headlines(result, page)[0]),
            Table.of(
                "Population stability index against the baseline.", ["", "PSI", "By chance", "p"], rows, table_note
            ),
            Figure(caption, [_panel(label, shift) for label, shift in drawn if len(shift.bins) <= 40]),
        ]

    def headlines(self, result: StabilityResult, page: Page) -> list[Text]:
        score = result.score
        excess = score.psi - score.chance_psi if score.p_value < page.info.alpha else 0
        size = "a large" if excess > _LARGE else "a moderate" if excess > _MODERATE else "little or no clear"
        words = f"The predicted risks show {size} shift from the baseline (PSI {page.numbers.statistic(score.psi)})."
        if excess > _MODERATE and score.bins[-1] == _NOT_SCORED:
            now, then = percent(score.current[-1]), percent(score.baseline[-1])
            words += f" That counts the rows that could not be scored: {now} now, and {then} at the baseline."
        return [words]

    def figures(self, result: StabilityResult, page: Page) -> list[tuple[str, str]]:
        return [("PSI", page.numbers.statistic(result.psi))]

    def methods(self, result: StabilityResult, page: Page) -> Method:
        return Method(
            "Shifts since fitting were measured by the population stability index, over the baseline's deciles and "
            "a bin for missing values."
        )


def _score_bins(saved: SavedModel, rows: Sample) -> Array:
    """A row that cannot be scored has −1."""
    is_scorable = saved.is_scorable(rows)
    scorable, bins = rows[is_scorable], np.full(len(rows), -1)
    bins[is_scorable] = saved.score_bins.bin_of(saved.probability(scorable.columns, len(scorable)))
    return bins


def _labels(bins: Binning, show: Callable[[float], str]) -> list[str]:
    if not (edges := list(map(show, bins.edges))):
        return bins.levels or ["all"]
    return [f"up to {edges[0]}", *(f"{low} to {high}" for low, high in pairwise(edges)), f"over {edges[-1]}"]


def _counts(baseline: Baseline, name: str) -> list[int]:
    """The cases in each bin, then those with a new level, and those with no value."""
    counts = baseline.predictors[name]
    if baseline.missing is None:
        return [*counts, 0, 0]
    return [*counts, baseline.cases - sum(counts) - baseline.missing[name], baseline.missing[name]]


def _shift(
    name: str,
    label: str,
    bins: list[str],
    then: list[int],
    now: list[int],
    effect: float,
    comparable: bool,
    disclosure: Disclosure,
) -> Shift:
    """`effect` is the design effect."""
    used = np.add(then, now) > 0
    counts = np.array([then, now], float)[:, used]
    sizes = counts.sum(axis=1, keepdims=True)
    before, after = np.maximum(counts, 0.5) / sizes  # half a case in an empty bin keeps the logarithm finite
    df = used.sum() - 1
    shares = np.where((counts > 0) & (counts < disclosure.min_cases), np.nan, counts / sizes)
    return Shift(
        variable=name,
        label=label,
        psi=(after - before) @ np.log(after / before),
        chance_psi=effect * df * (1 / sizes).sum(),
        p_value=_p_value(np.ceil(counts / effect)) if df else 1,
        bins=[each for each, kept in zip(bins, used, strict=True) if kept],
        baseline=shares[0].tolist(),
        current=shares[1].tolist(),
        comparable=comparable,
    )


def _p_value(counts: Array) -> float:
    """Pearson's test, where Cochran's rule allows it.

    Otherwise it is made on neighbouring bins merged, and each sparse bin has the exact test of Przyborowski and
    Wilenski (1940), Biometrika 31, 313–323. Bonferroni's rule joins them. Fisher's test of the whole table is too slow
    for every segment and variable.
    """
    if meets_cochrans_rule(counts):
        return _pearson(counts)
    expected = expected_counts(counts).min(axis=0)
    then, now = counts[:, expected < _FEWEST_EXPECTED].astype(int)
    share = counts[1].sum() / counts.sum()
    tails = np.minimum(bdtr(now, then + now, share), bdtrc(now - 1, then + now, share))
    p_values = [2 * tails.min() * len(tails)]
    starts, held = [0], 0.0
    for index, cases in enumerate(expected):
        if (held := held + cases) >= _FEWEST_EXPECTED:
            starts, held = [*starts, index + 1], 0
    if len(starts) > 2:  # what is left over joins the last group
        p_values.append(_pearson(np.add.reduceat(counts, starts[:-1], axis=1)))
    return min(min(p_values) * len(p_values), 1)


def _pearson(counts: Array) -> float:
    expected = expected_counts(counts)
    return float(chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / expected).sum()))


def _panel(label: str, shift: Shift) -> Panel:
    marks: list[Mark] = [Rule("x", 0)]
    for name, shares in ("Baseline", shift.baseline), ("Now", shift.current):
        shown = [index for index, share in enumerate(shares) if not math.isnan(share)]
        if shown:
            marks.append(Points([shares[index] for index in shown], shown, series=name))
    alt = f"{label}: shares of rows at the baseline and now, with a PSI of {significant(shift.psi, 2)}."
    return Panel(percent_axis("Share of rows"), Axis(label, categories=shift.bins), marks, alt)
