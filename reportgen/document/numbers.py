"""How numbers are printed. Rounding never changes what a reader would conclude."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

MISSING = "—"
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_PLAIN_DIGITS = {new: old for old, new in _SUPERSCRIPT.items()}


class Printed(str):
    """Printed numbers that remember their values, so that a table's cell can go to a spreadsheet unrounded."""

    values: dict[str, float]  # by part: `value`, `low` and `high`
    note: str  # what the text says besides


def printed(text: str, note: str = "", **values: float) -> Printed:
    result = Printed(text)
    result.values, result.note = values, note
    return result


def read_number(text: str) -> float:
    """The value of one printed number."""
    plain = text.translate(_PLAIN_DIGITS).replace("−", "-").replace(",", "")
    return float(plain.replace("×10", "e").replace("∞", "inf"))


def count(value: float) -> str:
    return printed(MISSING if math.isnan(value) else f"{value:,.0f}", value=value)


def fixed(value: float, decimals: int) -> str:
    if math.isnan(value):
        return MISSING
    text = f"{value:z.{decimals}f}" if math.isfinite(value) else "∞" if value > 0 else "-∞"
    return printed(text.replace("-", "−"), value=value)


def significant(value: float, digits: int = 3, decimals: int = 0) -> str:
    """At least `digits` significant digits and `decimals` decimals."""
    if not math.isfinite(value) or value == 0:
        return fixed(value, decimals)
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if not -5 < int(power) < 10:
        return printed(f"{mantissa.replace('-', '−')}×10{str(int(power)).translate(_SUPERSCRIPT)}", value=value)
    return fixed(value, max(decimals, digits - 1 - int(power)))


def short(value: float) -> str:
    """A value as a person would type it: 5, 0.25, 1200000."""
    return printed(f"{value:.10g}".replace("-", "−"), value=value)


def moment(value: float, kind: str) -> str:
    """A date from its days since 1970, or a time from its seconds."""
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    if kind == "date":
        return f"{epoch + timedelta(days=value):%Y-%m-%d}"
    return f"{epoch + timedelta(seconds=value):%Y-%m-%d %H:%M}"


def percent(share: float, decimals: int = 1) -> str:
    """A share, with the digits that keep it from reading as none or as all."""
    if 0 < min(share, 1 - share) < 1e-8:
        return printed("<0.000001%" if share < 0.5 else ">99.999999%", value=share)
    while 0 < share < 1 and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return MISSING if math.isnan(share) else printed(fixed(100 * share, decimals) + "%", value=share)


def with_interval(triple: tuple[float, float, float], texts: Callable[..., Iterable[str]]) -> str:
    value, low, high = triple
    if math.isnan(value):
        return "not estimable"
    if math.isnan(low) and math.isnan(high):
        return printed("{} (no valid interval)".format(*texts(value)), "no valid interval", value=value)
    return printed("{} ({} to {})".format(*texts(*triple)), value=value, low=low, high=high)


def latex(text: str) -> str:
    """A printed number, for use in an equation."""
    mantissa, _, power = text.replace("−", "-").replace(",", "{,}").partition("×10")
    plain_power = power.translate(_PLAIN_DIGITS)
    return rf"{mantissa} \times 10^{{{plain_power}}}" if power else mantissa


@dataclass(frozen=True)
class Numbers:
    """Formats that depend on a report's settings."""

    confidence: float = 0.95
    digits: int = 3
    ratio_decimals: int | None = None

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
        """Prints as 1 only what is 1, and as 0 only what is 0."""
        if self.ratio_decimals and 1e-4 < value < 1e6:
            decimals = self.ratio_decimals
            while abs(value - 1) > 1e-10 and round(value, decimals) in (0, 1):
                decimals += 1
            return fixed(value, decimals)
        digits = max(self.digits, 3) if 1 < value < 2 else self.digits  # so that "16% higher" stands beside 1.16
        while 1e-10 < abs(value - 1) < 0.5 and float(significant(value, digits)) == 1:
            digits += 1
        return significant(value, digits)

    def ratios(self, *values: float) -> list[str]:
        """A ratio and its bounds. Near 1 they share their decimals, with enough to tell them apart."""
        if not all(0.9 < value < 1.1 for value in values):
            return [*map(self.ratio, values)]
        distinct, decimals = {round(value, 10) for value in (*values, 1)}, self.ratio_decimals or self.digits
        while decimals < 10 and len({round(value, decimals) for value in distinct}) < len(distinct):
            decimals += 1
        return [fixed(value, decimals) for value in values]

    def p(self, value: float) -> str:
        """Never 0, and never rounded onto or across 0.05 or the report's own significance level."""
        decimals = max(self.digits, 3, math.ceil(-math.log10(self.alpha)))
        if value < 10**-decimals:
            return printed(f"<{10**-decimals:.{decimals}f}", value=value)
        if value > 1 - 10**-decimals:
            return printed(f">{1 - 10**-decimals:.{decimals}f}", value=value)
        cuts = (0.05, self.alpha)
        while decimals < 12 and any((value - cut) * (round(value, decimals) - cut) <= 0 != value - cut for cut in cuts):
            decimals += 1
        return fixed(value, decimals)

    def p_equals(self, value: float) -> str:
        text = self.p(value)
        return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"

    def estimate_range(self, low: float, high: float) -> str:
        if math.isnan(low) and math.isnan(high):
            return MISSING
        return printed(f"{self.estimate(low)} to {self.estimate(high)}", low=low, high=high)

    def estimate_interval(self, value: float, low: float, high: float) -> str:
        return with_interval((value, low, high), lambda *ends: map(self.estimate, ends))

    def ratio_interval(self, value: float, low: float, high: float) -> str:
        return with_interval((value, low, high), self.ratios)

    def percent_interval(self, value: float, low: float, high: float) -> str:
        return MISSING if math.isnan(value) else with_interval((value, low, high), lambda *ends: map(percent, ends))
