import math

import numpy as np

from reportgen.data.disclosure import Disclosure
from reportgen.data.sample import Array
from reportgen.data.tally import Tally
from reportgen.document.blocks import Block, Figure, Paragraph, Section, Table, Text
from reportgen.document.numbers import MISSING, fixed, percent, short
from reportgen.document.plots import Axis, Line, Panel
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.inference import Inferred, exact_interval, wilson_interval
from reportgen.model.info import ModelInfo
from reportgen.model.performance.delong import auc_design_effect, auc_df, auc_error, has_auc_interval
from reportgen.model.performance.measures import FEWEST_FOR_AUC_CHECK, above, auc, roc_points
from reportgen.model.performance.related import effective_cases
from reportgen.model.scored import Scored
from reportgen.schema import Number, Probabilities, Record
from reportgen.steps.base import Method, Page, Result, Step, note
from reportgen.steps.shared import references
from reportgen.steps.shared.misfit import require_ranking

_RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}


class Threshold(Record):
    threshold: float
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    sensitivity: Number = math.nan
    specificity: Number = math.nan
    ppv: Number = math.nan
    npv: Number = math.nan
    effective: dict[str, Number] = {}  # where cases are related, the independent ones that each rate's are worth

    def fraction(self, rate: str) -> tuple[int, int]:
        hits = self.true_positives if rate in ("sensitivity", "ppv") else self.true_negatives
        return hits, hits + (self.false_negatives if rate in ("sensitivity", "npv") else self.false_positives)

    def effective_fraction(self, rate: str) -> tuple[float, float]:
        hits, total = self.fraction(rate)
        size = self.effective.get(rate)
        return (hits / total * size, size) if size and total else (hits, total)

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        return exact_interval(*self.effective_fraction(field), confidence) if field in _RATES else None


class Gain(Record):
    share_of_cases: float
    share_of_events: float
    lift: float


class DiscriminationResult(Result):
    auc: float
    std_error: Number
    df: int | None = None  # of that error, where cases are related
    design_effect: float = 1  # how many times their relation multiplies the AUC's variance
    conf_low: Number
    conf_high: Number
    gini: float
    ks: float
    events: int
    non_events: int
    baseline_auc: Number = math.nan
    thresholds: list[Threshold]
    gains: list[Gain]
    roc: list[tuple[float, float]]  # 1 − specificity, sensitivity

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        if field == "ks":  # Smirnov's bound on how far two samples' distribution functions can stray
            reach = math.sqrt(math.log(2 / (1 - confidence)) / 2 * (1 / self.events + 1 / self.non_events))
            reach *= math.sqrt(self.design_effect)
            return self.ks - reach, self.ks + reach
        if field not in ("auc", "gini"):
            return None
        std_error = self.std_error if has_auc_interval(self.events, self.non_events) else math.nan
        _, low, high = Inferred.wald(self.auc, std_error, confidence, self.df).triple
        return (low, high) if field == "auc" else (2 * low - 1, 2 * high - 1)


class Discrimination(Step[DiscriminationResult]):
    """The ROC curve, AUC with DeLong's interval, Gini, KS, gains and lift, and accuracy at chosen thresholds."""

    name = "discrimination"
    heading = "Discrimination"
    result = DiscriminationResult
    requires = {can.PREDICTS, can.UNWEIGHTED}
    in_r = "`pROC::roc`, `ci.auc`, `coords`"
    in_sas = "`ROC`, `MODEL / CTABLE`"

    thresholds: Probabilities = []
    """Probabilities at or above which a case is called an event."""
    gains: bool | None = None
    """Show Gini, KS, gains and lift. By default they are shown, unless the spec has `exposure` or `study.design`."""

    def is_supporting(self, info: ModelInfo) -> bool:
        return info.exposure is not None

    def run(self, fit: Scored) -> DiscriminationResult:
        events, others = fit.sample.total_events, fit.sample.cases - fit.sample.total_events
        if not (events and others):
            raise NotApplicable("Ranking needs both events and non-events.")
        require_ranking(fit)
        ranking = fit.ranking
        area, std_error = auc(ranking), auc_error(fit)
        disclosure = fit.info.disclosure
        thresholds = _thresholds(fit, self.thresholds)
        too_close = f"Thresholds are left out where they would set apart {disclosure.rule} ({disclosure.setting})."
        result = DiscriminationResult(
            auc=area,
            std_error=std_error,
            df=auc_df(fit),
            design_effect=auc_design_effect(fit, std_error),
            conf_low=math.nan,
            conf_high=math.nan,
            gini=2 * area - 1,
            ks=np.abs(np.cumsum(ranking.events / events - (ranking.trials - ranking.events) / others)).max(),
            events=events,
            non_events=others,
            baseline_auc=fit.saved.performance.auc if fit.saved else math.nan,
            thresholds=thresholds,
            gains=_gains(ranking, disclosure),
            findings=[note("withheld", too_close)] if len(thresholds) < len(self.thresholds) else [],
            roc=roc_points(ranking, disclosure),
        )
        result.conf_low, result.conf_high = np.clip(result.interval("auc", fit.info.confidence) or (), 0, 1).tolist()
        return result

    def present(self, result: DiscriminationResult, page: Page) -> list[Block]:
        statistic, first = page.numbers.statistic, result.gains[0]
        with_gains = not (page.info.exposure or page.info.study.design) if self.gains is None else self.gains
        words = _sentence(result, page)
        if with_gains:
            words += f" Gini is {statistic(result.gini)}, and KS {statistic(result.ks)}."
        if not math.isnan(result.baseline_auc):
            words += f" On the data that it was fitted to, its AUC was {statistic(result.baseline_auc)}."
        elif page.info.origin == "fitted":
            words += " Measured on the data that the model was fitted to, these flatter it."
        gains = [(0.0, 0.0), *((gain.share_of_cases, gain.share_of_events) for gain in result.gains)]
        held = f"the top {percent(first.share_of_cases, 0)} hold {percent(first.share_of_events, 0)} of events"
        panels = [
            _curve(result.roc, "1 − specificity", "Sensitivity", f"ROC curve: its area is {statistic(result.auc)}."),
        ]
        if with_gains:
            panels.append(_curve(gains, "Share of all, highest risk first", "Share of events", f"Gains: {held}."))
        caption = (
            f"How well the model ranks the {page.info.unit.many}. "
            "A good model bows to the top left; the diagonal is chance."
        )
        blocks: list[Block] = [Paragraph(words), Figure(caption, panels)]
        if result.thresholds:
            rates, table_note = ["sensitivity", "specificity"], f"Wilson {page.numbers.level} intervals."
            if result.df is not None:
                table_note = f"{table_note[:-1]}, which allow for the {page.info.notes.units or 'clusters'}."
            if can.RISKS in page.info.capabilities:  # predictive values depend on the share of events
                rates = list(_RATES)
                table_note = f"PPV and NPV are the positive and negative predictive values. {table_note}"
            rows = [[short(each.threshold), *(_rate(each, rate, page) for rate in rates)] for each in result.thresholds]
            caption = "Accuracy when a probability at or above the threshold is called an event."
            blocks.append(Table.of(caption, ["Threshold", *(_RATES[rate] for rate in rates)], rows, table_note))
        if not with_gains:
            return blocks
        rows = [[percent(g.share_of_cases), percent(g.share_of_events), fixed(g.lift, 2)] for g in result.gains]
        lift = Table.of("Gains and lift, from the highest risks down.", ["Top share", "Share of events", "Lift"], rows)
        return [*blocks, Section("Gains and lift", [lift], folded=True)]

    def headlines(self, result: DiscriminationResult, page: Page) -> list[Text]:
        return [] if page.info.origin == "fitted" else [_sentence(result, page)]

    def figures(self, result: DiscriminationResult, page: Page) -> list[tuple[str, str]]:
        return [("AUC", page.numbers.statistic(result.auc))]

    def methods(self, result: DiscriminationResult, page: Page) -> Method:
        words = "Discrimination was measured by the area under the ROC curve (AUC), with DeLong's interval"
        words += f", adapted to the {units}." if (units := page.info.notes.units) else "."
        return Method(words, (references.DELONG,))


def _sentence(result: DiscriminationResult, page: Page) -> str:
    area, low, high = map(page.numbers.statistic, (result.auc, result.conf_low, result.conf_high))
    interval = f"{page.numbers.ci} {low} to {high}"
    if not has_auc_interval(result.events, result.non_events):
        rarer = "events" if result.events <= result.non_events else "non-events"
        interval = f"with no interval, as there are fewer than {FEWEST_FOR_AUC_CHECK} {rarer}"
    elif result.df == 0:
        interval = "with no interval, as one cluster holds all the events or all the non-events"
    return (
        f"Of two {page.info.unit.many}, one with the event and one without, the model gives the first the "
        f"higher probability {percent(result.auc, 0)} of the time, counting ties as half "
        f"(AUC {area}, {interval}). "
        "Chance gives 50%."
    )


def _curve(points: list[tuple[float, float]], x: str, y: str, alt: str) -> Panel:
    across, up = zip(*points, strict=True)
    axes = Axis(x, "percent", limits=(0, 1)), Axis(y, "percent", limits=(0, 1))
    return Panel(*axes, [Line([0, 1], [0, 1], guide=True), Line(across, up)], alt, title=alt.partition(":")[0])


def _rate(threshold: Threshold, rate: str, page: Page) -> str:
    hits, total = threshold.fraction(rate)
    if not total:
        return MISSING
    ends = wilson_interval(*threshold.effective_fraction(rate), page.info.confidence)
    return page.numbers.percent_interval(hits / total, *ends)


def _thresholds(fit: Scored, values: list[float]) -> list[Threshold]:
    if not values:
        return []
    ranking, disclosure, ascending = fit.ranking, fit.info.disclosure, np.unique(values)
    apart = ascending[disclosure.apart(ranking, np.searchsorted(ranking.values, ascending))]
    values = [value for value in values if value in apart]
    (hits, alarms), events = above(ranking, np.array(values)), ranking.events.sum()
    rows = Threshold.from_columns(values, hits, alarms, events - hits, ranking.trials.sum() - events - alarms)
    for row in rows:
        for rate in _RATES:
            part, total = row.fraction(rate)
            setattr(row, rate, part / total if total else math.nan)
        if (units := fit.units()) is not None:
            row.effective = _effective(fit, units, row.threshold)
    return rows


def _effective(fit: Scored, units: Array, threshold: float) -> dict[str, float]:
    events, trials, called = fit.sample.events, fit.sample.trials, fit.probability >= threshold
    true_positives, true_negatives = events * called, (trials - events) * ~called
    fractions = {
        "sensitivity": (true_positives, events),
        "specificity": (true_negatives, trials - events),
        "ppv": (true_positives, trials * called),
        "npv": (true_negatives, trials * ~called),
    }
    return {rate: effective_cases(*counts, units, fit.info.confidence) for rate, counts in fractions.items()}


def _gains(ranking: Tally, disclosure: Disclosure) -> list[Gain]:
    hits, alarms = above(ranking, ranking.values[disclosure.merged(ranking, ranking.bins(10))][::-1])
    cases, events = (hits + alarms) / ranking.trials.sum(), hits / ranking.events.sum()
    return Gain.from_columns(cases, events, events / cases)
