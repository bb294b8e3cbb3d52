import math

import numpy as np

from reportgen.document.blocks import Block, Row, Table, Text, plain
from reportgen.document.numbers import count, percent, significant, with_interval
from reportgen.document.words import listed
from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Effect
from reportgen.model.effects.scenarios import Value, is_exact, levels_of, values_across
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.steps.base import Method, Page, Result, Step
from reportgen.steps.shared import effects as show
from reportgen.steps.shared.counts import counts_cell, counts_title, with_counts_note
from reportgen.steps.shared.exposure import covariates, effects_of_exposure
from reportgen.steps.shared.references import ALTMAN
from reportgen.steps.shared.risks import Risk, risks_at
from reportgen.steps.shared.variables import points_interval

_MOST_IN_WORDS = 4
_QUARTILES = np.array([0.25, 0.75])


class ExposureResult(Result):
    effects: list[Effect]
    adjusted_for: list[str]
    risks: list[Risk] = []  # at each level or, for a number, at its lower and upper quartiles
    at_quartiles: bool = False  # it is a number, and neither quartile was moved inward


class Exposure(Step[ExposureResult]):
    """The effect of the spec's `exposure` in the last model, and the average risk if everyone had each of its levels.
    These lead the summary. A trial also has the relative lift and the number needed to treat. It always runs with
    `exposure`."""

    name = "exposure"
    heading = "Absolute risks"
    result = ExposureResult
    across_models = True
    leads = True
    always_with = ("exposure",)
    in_r = "`marginaleffects::avg_predictions`, `avg_comparisons`"
    in_sas = "The `%Margins` macro"

    def run(self, fit: Fitted) -> ExposureResult:
        if not fit.info.exposure:
            raise NotApplicable("The spec names no `exposure`.")
        name = fit.predictor_named(fit.info.exposure)
        result = ExposureResult(effects=effects_of_exposure(fit, name), adjusted_for=covariates(fit, name))
        if fit.can(can.PREDICTS) and fit.can(can.RISKS):
            result.at_quartiles = not levels_of(fit, name) and bool(is_exact(fit, name, _QUARTILES).all())
            result.risks = _risks(fit, name)
        return result

    def present(self, result: ExposureResult, page: Page) -> list[Block]:
        if not result.risks:
            return []
        info, numbers = page.info, page.numbers
        counts = {row.level: row for effect in result.effects if effect.stands_alone for row in effect.rows}
        columns = {
            info.axis_label(info.exposure or ""): [_level(result, index) for index in range(len(result.risks))],
            counts_title(info): [counts_cell(counts.get(row.level), info) for row in result.risks],
            f"Risk ({numbers.ci})": [numbers.percent_interval(r.risk, r.conf_low, r.conf_high) for r in result.risks],
        }
        compared = [(row.difference or Inferred(), row.log_ratio or Inferred()) for row in result.risks[1:]]
        columns[f"Difference, points ({numbers.ci})"] = ["0 (reference)", *(points_interval(d) for d, _ in compared)]
        if info.study.is_trial:
            columns[f"Relative lift ({numbers.ci})"] = ["", *(_lift(ratio) for _, ratio in compared)]
        else:
            ratios = [numbers.ratio_interval(*ratio.ratios) for _, ratio in compared]
            columns[f"Risk ratio ({numbers.ci})"] = ["1 (reference)", *ratios]
        note = "Delta-method intervals."
        if result.adjusted_for:
            note = (
                f"Each risk is the model's average when all the {info.unit.many} are given that value, and keep their "
                f"own {listed(result.adjusted_for, most=40)}. {note}"
            )
        if info.study.is_trial:
            columns[f"NNT ({numbers.ci})"] = ["", *(_number_needed(difference) for difference, _ in compared)]
            note += " NNT, the number needed to treat, is 1 over the difference, rounded up."
        columns = {title: cells for title, cells in columns.items() if any(cells)}
        rows = [Row(cells) for cells in zip(*columns.values(), strict=True)]
        caption = f"The risk of {info.event}, by {info.label(info.exposure or '')}."
        return [Table(caption, list(columns), rows, with_counts_note(note, info))]

    def headlines(self, result: ExposureResult, page: Page) -> list[Text]:
        lines = [show.sentences(effect, page) for effect in result.effects]
        words = [_absolute(result, page)] if result.risks else []
        if result.adjusted_for:
            words.append(f"The estimates are adjusted for {listed(result.adjusted_for, most=20)}.")
        if not page.info.study.is_trial:
            words.append("An association need not be a cause.")
        return [*lines, " ".join(words)] if words else lines

    def methods(self, result: ExposureResult, page: Page) -> Method:
        info = page.info
        role = "The arms were given by" if info.study.is_trial else "The exposure was"
        words = f"{role} {info.label(info.exposure or '')}."
        if result.risks:
            words += " Risks and their differences came from marginal standardisation, with delta-method intervals."
        if result.risks and info.study.is_trial:
            return Method(f"{words} The number needed to treat is the reciprocal of the difference.", (ALTMAN,))
        return Method(words)


def _risks(fit: Fitted, name: str) -> list[Risk]:
    """There are none where they cannot be estimated. The relative effect still stands."""
    try:
        values: list[Value] = [*(levels_of(fit, name) or values_across(fit, name, _QUARTILES, False))]
        risks = risks_at(fit, name, values) if len(set(values)) > 1 else []
    except NotApplicable:
        return []
    return risks if any(row.difference and not math.isnan(row.difference.estimate) for row in risks) else []


def _level(result: ExposureResult, index: int) -> str:
    level = result.risks[index].level
    return f"{level} ({'upper' if index else 'lower'} quartile)" if result.at_quartiles else level


def _absolute(result: ExposureResult, page: Page) -> str:
    info, (base, *others) = page.info, result.risks
    known = [(index, row) for index, row in enumerate(others, 1) if row.difference and row.difference.std_error >= 0]
    label = info.label(info.exposure or "")
    words = f"The risk is {percent(base.risk)} where {label} is {_level(result, 0)}"
    if len(known) > _MOST_IN_WORDS or not known:
        risks = [row.risk for row in others if row.risk >= 0]
        return f"{words}, and from {percent(min(risks))} to {percent(max(risks))} at its other levels."
    if len(known) > 1 and not info.study.is_trial:
        return f"{words}, {listed(f'{percent(row.risk)} where it is {row.level}' for _, row in known)}."
    sentences: list[str] = []
    for index, row in known:
        assert row.difference and row.log_ratio
        points, _, limits = plain(points_interval(row.difference)).partition(" (")
        lead = "It is" if sentences else f"{words}, and"
        sentences.append(
            f"{lead} {percent(row.risk)} where {label if sentences else 'it'} is {_level(result, index)}: a difference "
            f"of {points} percentage points ({page.numbers.ci} {limits}."
        )
        if info.study.is_trial:
            sentences.append(_in_a_trial(row.difference, row.log_ratio, page))
    return " ".join(sentences)


def _in_a_trial(difference: Inferred, log_ratio: Inferred, page: Page) -> str:
    words = f"The relative lift is {_lift(log_ratio)}."
    if not difference.p_value < page.info.alpha:
        return f"{words} The difference may be none, so the number needed to treat has no upper limit."
    direction, needed = "more" if difference.estimate > 0 else "fewer", _needed(difference.estimate)
    every = f"one {direction} event for every {needed} {page.info.unit.many}"
    return f"{words} The number needed to treat is {_number_needed(difference)}: {every}."


def _lift(log_ratio: Inferred) -> str:
    """The risk ratio less 1."""

    def signed(ratio: float) -> str:
        return f"{'+' if ratio > 1 else ''}{significant(100 * (ratio - 1), 2)}%"

    return with_interval(log_ratio.ratios, lambda *ratios: map(signed, ratios))


def _needed(difference: float) -> str:
    return count(math.ceil(round(1 / abs(difference), 6))) if abs(difference) > 1e-12 else "∞"


def _number_needed(difference: Inferred) -> str:
    """Altman (1998): where the difference's interval holds 0, this one runs through infinity."""
    estimate, low, high = difference.triple
    if math.isnan(low):
        return "not estimable"
    if low > 0 or high < 0:
        nearest, furthest = sorted([abs(low), abs(high)])
        return f"{_needed(estimate)} ({_needed(furthest)} to {_needed(nearest)})"
    return f"{_needed(estimate)} ({_needed(low)} for one fewer, to ∞, to {_needed(high)} for one more)"
