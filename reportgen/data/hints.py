"""Numbers that may not be measurements: codes for categories, and codes for a missing value."""

import re
from collections.abc import Iterator

import numpy as np

from reportgen.data.sample import Array
from reportgen.data.types.cells import setting

_HIGH_CODE = re.compile(r"9+|9+[5-8]|88+|77+|99+\.9+")
_LOW_CODE = re.compile(r"-([1-9]|9+|9+[5-8]|88+|77+|66+|99+\.9+)")
_NEVER_ZERO = re.compile(
    r"bmi|glucose|pressure|(^|\b|_|sys|dia)[sd]?bp|height|cholesterol|chol$|pulse|heart.?rate", re.I
)
_CATEGORY = re.compile(
    r"(^|[\W_])(race|ethnic\w*|region|state|country|county|site|cent(er|re)|type|group|class|category|code|arm|"
    r"marital\w*|religion|occupation|industry|colou?r|brand|education|cl|cluster|herd|clinic|hospital|ward|school)s?($|[\W_])",
    re.I,
)
_FEW_CODES, _MANY_CODES, _CASES_PER_CODE = 7, 30, 5
_MEASURED_FROM = 10  # distinct values


def missing_codes(name: str, distinct: Array) -> list[float]:
    """Values such as 999 or -9 that lie far outside the rest, and 0 for a measurement that cannot be 0."""
    texts = [f"{value:g}" for value in [*distinct[:6], *distinct[-6:]]]
    low = {float(text) for text in texts if _LOW_CODE.fullmatch(text)}
    high = {float(text) for text in texts if _HIGH_CODE.fullmatch(text)}
    rest = distinct[~np.isin(distinct, [*low, *high])]
    if len(rest) < 2:
        return []
    least, most = rest[0], rest[-1]
    # In -2, -1, 0, 1 or in 7, 8, 9, the values run on, and none is a code.
    runs_below = {-1.0} <= low and least == 0 and len(rest) < _MEASURED_FROM and most == len(rest) - 1
    codes = [code for code in low if (least >= 0 and not (runs_below and code > -6)) or code < 3 * least - 2 * most]
    codes += [code for code in high if code - most > max((most - least) / (2 if code > 9 else 1.5), 2)]
    if least == 0 and len(rest) >= _MEASURED_FROM and _NEVER_ZERO.search(name):
        codes.append(0.0)
    return sorted(codes)


def has_stray_zero(distinct: Array) -> bool:
    """Whether 0 lies far beneath all the other values of a measurement."""
    if len(distinct) <= _MEASURED_FROM or distinct[0] != 0:
        return False
    lower, upper = np.quantile(distinct[1:], [0.25, 0.75])
    return bool(distinct[1] > upper - lower)


def may_be_categories(name: str, distinct: Array, cases: float) -> bool:
    """A few whole numbers that run 1, 2, 3 or 0, 1, 2; or more of them, under a name such as region."""
    if len(distinct) < 3 or cases < _CASES_PER_CODE * len(distinct) or np.any(distinct != np.abs(distinct).round()):
        return False
    if _CATEGORY.search(name):
        return len(distinct) <= _MANY_CODES
    return bool(distinct[0] <= 1 and distinct[-1] - distinct[0] + 1 == len(distinct) <= _FEW_CODES)


def are_likely_categories(name: str, distinct: Array, cases: float) -> bool:
    """Counts start at 0 and codes at 1, so only those from 1 are taken for categories without a telling name."""
    return may_be_categories(name, distinct, cases) and (distinct[0] == 1 or bool(_CATEGORY.search(name)))


def about_missing_codes(name: str, distinct: Array) -> Iterator[str]:
    if codes := missing_codes(name, distinct) or ([0.0] if has_stray_zero(distinct) else []):
        shown = ", ".join(f"{code:g}" for code in codes)
        mend = setting(name, f"missing: [{shown}]")
        yield f"{name} holds {shown}, far from its other values. If that means missing, set {mend}."


def about_category_codes(name: str, distinct: Array, cases: float) -> Iterator[str]:
    if may_be_categories(name, codes := distinct[~np.isin(distinct, missing_codes(name, distinct))], cases):
        yield (
            f"{name} holds {len(codes)} whole numbers, from {codes[0]:g} to {codes[-1]:g}, and is fitted as a straight "
            f"line. If they are codes for categories, set {setting(name, 'type: categorical')}."
        )
