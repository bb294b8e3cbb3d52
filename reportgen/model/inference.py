"""Tests, intervals, and the distributions that they refer to."""

import math
from typing import Any

import numpy as np
from scipy import special

from reportgen.document.numbers import Numbers, count
from reportgen.schema import Number, Record


class Test(Record):
    __test__ = False

    statistic: Number = math.nan
    df: int = 0
    p_value: Number = math.nan
    df_residual: int | None = None  # set for an F test

    @classmethod
    def chi_square(cls, statistic: float, df: int) -> "Test":
        statistic = max(statistic, 0) if df else 0
        return Test(statistic=statistic, df=df, p_value=special.chdtrc(df, statistic) if df else math.nan)

    @classmethod
    def f(cls, statistic: float, df: int, df_residual: float) -> "Test":
        p_value = special.fdtrc(df, df_residual, statistic)
        return Test(statistic=statistic, df=df, df_residual=max(round(df_residual), 1), p_value=p_value)

    def as_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Test.model_fields}

    def cells(self, numbers: Numbers) -> list[str]:
        return [numbers.statistic(self.statistic), count(self.df), numbers.p(self.p_value)]

    def in_words(self, numbers: Numbers, symbol: str = "χ²") -> str:
        df = f"{count(self.df)} and {count(self.df_residual)}" if self.df_residual else count(self.df)
        statistic = f"{'F' if self.df_residual else symbol} = {numbers.statistic(self.statistic)}"
        return f"{statistic} on {df} df, {numbers.p_equals(self.p_value)}"


class Inferred(Record):
    """An estimate with its uncertainty. `p_value` is Wald's; `lr_p_value` goes with a profile interval."""

    estimate: Number = math.nan
    std_error: Number = math.nan
    statistic: Number = math.nan
    p_value: Number = math.nan
    lr_p_value: Number = math.nan
    conf_low: Number = math.nan
    conf_high: Number = math.nan
    confidence: float | None = None  # of those limits; older results lack it
    t_df: float | None = None  # where they refer to t

    @classmethod
    def wald(cls, estimate: float, std_error: float, confidence: float, df: float | None = None) -> "Inferred":
        statistic = estimate / std_error if std_error else math.nan
        tail = special.ndtr(-abs(statistic)) if df is None else special.stdtr(df, -abs(statistic))
        reach = critical_value(confidence, df) * std_error
        return Inferred(
            estimate=estimate,
            std_error=std_error,
            statistic=statistic,
            p_value=2 * tail,
            conf_low=estimate - reach,
            conf_high=estimate + reach,
            confidence=confidence,
            t_df=df,
        )

    @property
    def agreeing_p(self) -> float:
        """The p-value that agrees with the interval."""
        return self.p_value if math.isnan(self.lr_p_value) else self.lr_p_value

    @property
    def triple(self) -> tuple[float, float, float]:
        return self.estimate, self.conf_low, self.conf_high

    @property
    def ratios(self) -> tuple[float, float, float]:
        with np.errstate(over="ignore"):
            value, low, high = np.exp(self.triple).tolist()
        return value, low, high

    def as_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Inferred.model_fields}

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        """Its own limits, each stretched to this level. That is exact for Wald's, and keeps the skew of a profile."""
        if field not in ("estimate", "odds_ratio"):
            return None
        if self.confidence is None:
            low, high = around(self.estimate, self.std_error, confidence)
        else:
            stretch = critical_value(confidence, self.t_df) / critical_value(self.confidence, self.t_df)
            low, high = (self.estimate + stretch * (end - self.estimate) for end in (self.conf_low, self.conf_high))
        return (low, high) if field == "estimate" else Inferred(conf_low=low, conf_high=high).ratios[1:]

    def times(self, factor: float) -> "Inferred":
        low, high = sorted([self.conf_low * factor, self.conf_high * factor])
        scaled = {"estimate": self.estimate * factor, "std_error": self.std_error * abs(factor)}
        return self.model_copy(update=scaled | {"conf_low": low, "conf_high": high})


def critical_value(confidence: float, df: float | None = None) -> float:
    share = (1 + confidence) / 2
    return float(special.ndtri(share) if df is None else special.stdtrit(df, share))


def around(estimate: float, std_error: float, confidence: float) -> tuple[float, float]:
    reach = critical_value(confidence) * std_error
    return estimate - reach, estimate + reach


def holm(p_values: Any) -> Any:
    """p-values corrected for their number, by Holm's (1979) method. Those that are missing do not count.

    statsmodels' `multipletests` gives the same, but collects garbage at each call, which takes longer than a segment.
    """
    p_values = np.array(p_values, float)
    known = np.count_nonzero(~np.isnan(p_values))
    ascending = np.argsort(p_values)[:known]
    p_values[ascending] = np.minimum(np.maximum.accumulate(p_values[ascending] * np.arange(known, 0, -1)), 1)
    return p_values


def wilson_interval(events: Any, trials: Any, confidence: float) -> tuple[Any, Any]:
    from statsmodels.stats.proportion import proportion_confint

    return proportion_confint(events, trials, 1 - confidence, method="wilson")


def exact_interval(events: float, trials: float, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's (1934), which never covers less than it says."""
    from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(events, trials, 1 - confidence, method="beta")
    return float(low), float(high)


def logit_interval(events: Any, trials: Any, confidence: float, df: int) -> tuple[Any, Any]:
    """For a survey's effective counts, as R's `svyciprop`. At 0 or 1 it is Wilson's, as the log-odds are infinite."""
    with np.errstate(all="ignore"):
        centre, reach = special.logit(events / trials), np.sqrt(1 / events + 1 / (trials - events))
        ends = (special.expit(centre + side * critical_value(confidence, df) * reach) for side in (-1, 1))
        pairs = zip(ends, wilson_interval(events, trials, confidence), strict=True)
        low, high = (np.where(np.isfinite(centre), end, wilson) for end, wilson in pairs)
    return low, high
