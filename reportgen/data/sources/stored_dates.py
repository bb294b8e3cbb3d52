"""SAS, SPSS and Stata store a date or a duration as a number, and only its display format says that it is one."""

import re
from typing import Any

import numpy as np
import pandas as pd

_DAY = 86_400
_SAS_LANGUAGE = "[A-Z]{3}DF"  # as in EURDFDD and DEUDFDT
_SAS = {
    "second": rf"DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|(IS|[BE])8601(D[TZNX]|LX)|NLDATM[A-Z]*|{_SAS_LANGUAGE}DT",
    "duration": r"TIME|TIMEAMPM|TOD|HHMM|MMSS|HOUR|(IS|[BE])8601(T[MZX]|LZ)|NLTIM[A-Z]*",
    "day": (
        r"DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|MONNAME|MONTH|QTRR?|YEAR|DOWNAME|JULDAY"
        rf"|JULIAN|WEEKDA(TE|TX|Y)|WORDDAT[EX]|(YY)?WEEK[UVW]|(IS|[BE])8601DA|NLDATE[A-Z]*|MINGUO|NENGO|{_SAS_LANGUAGE}[A-Z]+"
    ),
}
_SPSS = {"second": r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR", "duration": r"[DM]?TIME"}
_STATA = {"d": "day", "td": "day", "tc": "millisecond", "tw": "week", "tm": "month", "tq": "quarter", "th": "half"}
_SECONDS = {"millisecond": 1e-3, "second": 1, "day": _DAY}
_MONTHS = {"month": 1, "quarter": 3, "half": 6}
_EARLIEST, _LATEST = np.datetime64("0001-01-01"), np.datetime64("9999-12-31T23:59:59")


def format_name(display: str) -> str:
    """A format without its width: DATE9. is DATE."""
    return re.sub(r"\d*\.?\d*$", "", display.upper())


def as_displayed(numbers: pd.Series, display: str, program: str) -> pd.Series:
    """A pandas column as the dates or durations that its format shows. A period, such as a month, is its first day."""
    if not (unit := _unit(display, program)):
        return numbers
    counts = np.nan_to_num(numbers.to_numpy(float)).clip(-1e15, 1e15)
    if unit == "duration":
        return pd.Series(_microseconds(counts)).where(numbers.notna())
    epoch = np.datetime64("1582-10-14" if program == "SPSS" else "1960-01-01", "us")
    if unit in _SECONDS:
        moments = epoch + _microseconds(counts * _SECONDS[unit])
    else:
        periods = np.floor(counts).clip(-1e5, 5e5).astype(int)
        # Stata's year has 52 weeks, and each starts on 1 January.
        months, days = (12 * (periods // 52), 7 * (periods % 52)) if unit == "week" else (periods * _MONTHS[unit], 0)
        moments = (np.datetime64("1960-01") + months.clip(-1e6, 1e6).astype(int)).astype("datetime64[D]") + days
    dates = pd.Series(moments.astype("datetime64[us]")).where(numbers.notna())
    if (absurd := numbers.notna() & ((moments < _EARLIEST) | (moments > _LATEST))).any():
        # As text, the column is typed like any other: the number is refused by its row, or listed under `missing`.
        texts = pd.Series(np.datetime_as_string(moments, "ms")).where(numbers.notna())
        return texts.mask(absurd, numbers.map("{:.15g}".format))
    return dates


def _unit(display: str, program: str) -> str | None:
    if program == "Stata":
        found = re.match(r"%-?(t[cdwmqh]|d)", display, re.IGNORECASE)
        return _STATA[found[1].lower()] if found else None
    formats = _SPSS if program == "SPSS" else _SAS
    return next((unit for unit, names in formats.items() if re.fullmatch(names, format_name(display))), None)


def _microseconds(seconds: Any) -> Any:
    return np.round(seconds.clip(-1e12, 1e12) * 1e6).astype("int64").astype("timedelta64[us]")
