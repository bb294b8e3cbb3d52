"""Risks by marginal standardisation, with their differences and ratios."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from reportgen.model.effects.scenarios import Value, delta, risk_at, risk_difference
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.schema import Number, Record
from reportgen.steps.shared.variables import value_text


class Risk(Record):
    level: str
    risk: Number
    std_error: Number
    conf_low: Number
    conf_high: Number
    difference: Inferred | None = None  # from the first level
    log_ratio: Inferred | None = None
    risk_ratio: Number = math.nan


def risks_at(fit: Fitted, name: str, values: Sequence[Value], outcome: str | None = None) -> list[Risk]:
    """The average risk if everyone had each value."""
    averages = [risk_at(fit, name, value, outcome) for value in values]
    rows: list[Risk] = []
    base, base_gradient = averages[0]
    for value, (risk, gradient) in zip(values, averages, strict=True):
        # On the scale of the log-odds, the interval stays within 0 to 1.
        odds = delta(fit, logit(risk), gradient / (risk * (1 - risk)))
        estimate, low, high = expit(odds.triple)
        row = Risk.of(value_text(fit.info, name, value, 4), estimate, odds.std_error * risk * (1 - risk), low, high)
        if rows:
            row.difference = risk_difference(fit, averages[0], (risk, gradient))
            row.log_ratio = delta(fit, np.log(risk / base), gradient / risk - base_gradient / base)
            row.risk_ratio = row.log_ratio.ratios[0]
        rows.append(row)
    return rows
