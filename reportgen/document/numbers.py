"""How numbers are printed. Rounding never changes what a reader would conclude."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

MISSING = "—"
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def count(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:,.0f}"


def fixed(value: float, decimals: int) -> str:
    if math.isnan(value):
        return MISSING
    text = f"{value:z.{decimals}f}" if math.isfinite(value) else "∞" if value > 0 else "-∞"
    return text.replace("-", "−")


def significant(value: float, digits: int = 3, decimals: int = 0) -> str:
    """At least `digits` significant digits and `decimals` decimals."""
    if not math.isfinite(value) or value == 0:
        return fixed(value, decimals)
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if not -5 < int(power) < 10:
        return f"{mantissa.replace('-', '−')}×10{str(int(power)).translate(_SUPERSCRIPT)}"
    return fixed(value, max(decimals, digits - 1 - int(power)))


def short(value: float) -> str:
    """A value as a person would type it: 5, 0.25, 1200000."""
    return f"{value:.10g}".replace("-", "−")


def percent(share: float, decimals: int = 1) -> str:
    """A share, with the digits that keep it from reading as none or as all."""
    if 0 < min(share, 1 - share) < 1e-8:
        return "<0.000001%" if share < 0.5 else ">99.999999%"
    while 0 < share < 1 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return MISSING if math.isnan(share) else fixed(100 * share, decimals) + "%"


def with_interval(triple: tuple[float, float, float], texts: Callable[..., Iterable[str]]) -> str:
    value, low, high = triple
    if math.isnan(value):
        return "not estimable"
    if math.isnan(low) and math.isnan(high):
        return "{} (no valid interval)".format(*texts(value))
    return "{} ({} to {})".format(*texts(*triple))


def latex(text: str) -> str:
    """A printed number, for use in an equation."""
    mantissa, _, power = text.replace("−", "-").replace(",", "{,}").partition("×10")
    plain_power = power.translate({new: old for old, new in _SUPERSCRIPT.items()})
    return rf"{mantissa} \times 10^{{{plain_power}}}" if power else mantissa


@dataclass(frozen=True)
class Numbers:
    """Formats that depend on a report's settings."""

    confidence: float = 0.95
    digits: int = 3

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)

    @property
    def level(self) -> str:
        return f"{short(100 * self.confidence)}%"

    @property
    def ci(self) -> str:
        return f"{self.level} CI"

    def estimate(self, value: float) -> str:
        return significant(value, self.digits, self.digits)

    def statistic(self, value: float) -> str:
        return fixed(value, self.digits)

    def ratio(self, value: float) -> str:
        """Prints as 1 only what is 1."""
        digits = self.digits
        while 1e-10 < abs(value - 1) < 0.5 and float(significant(value, digits)) == 1:
            digits += 1
        return significant(value, digits)

    def ratios(self, *values: float) -> list[str]:
        """A ratio and its bounds. Near 1 they share their decimals, with enough to tell them apart."""
        if not all(0.9 < value < 1.1 for value in values):
            return [*map(self.ratio, values)]
        distinct, decimals = {round(value, 10) for value in (*values, 1)}, self.digits
        while decimals < 10 and len({round(value, decimals) for value in distinct}) < len(distinct):
            decimals += 1
        return [fixed(value, decimals) for value in values]

    def p(self, value: float) -> str:
        """Never 0, and never rounded onto or across 0.05 or the report's own significance level."""
        decimals = max(self.digits, 3, math.ceil(-math.log10(self.alpha)))
        if value < 10**-decimals:
            return f"<{10**-decimals:.{decimals}f}"
        if value > 1 - 10**-decimals:
            return f">{1 - 10**-decimals:.{decimals}f}"
        cuts = (0.05, self.alpha)
        while decimals < 12 and any((value - cut) * (round(value, decimals) - cut) <= 0 != value - cut for cut in cuts):
            decimals += 1
        return fixed(value, decimals)

    def p_equals(self, value: float) -> str:
        text = self.p(value)
        return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"

    def estimate_range(self, low: float, high: float) -> str:
        return MISSING if math.isnan(low) and math.isnan(high) else f"{self.estimate(low)} to {self.estimate(high)}"

    def estimate_interval(self, value: float, low: float, high: float) -> str:
        return with_interval((value, low, high), lambda *ends: map(self.estimate, ends))

    def ratio_interval(self, value: float, low: float, high: float) -> str:
        return with_interval((value, low, high), self.ratios)

    def percent_interval(self, value: float, low: float, high: float) -> str:
        return MISSING if math.isnan(value) else with_interval((value, low, high), lambda *ends: map(percent, ends))
