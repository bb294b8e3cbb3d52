"""What a run is called in a history, and where it comes in time."""

import hashlib
import json
import re
from collections.abc import Mapping

from reportgen.results import Provenance

_TIME_WORDS = re.compile("(.*_)?(period|date|day|week|month|quarter|year|season|as_?of)", re.IGNORECASE)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: n for n, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, len(name))}


def period_from(params: Mapping[str, str]) -> str | None:
    """The parameters that name a time."""
    times = [value for name, value in params.items() if _TIME_WORDS.fullmatch(name) or re.match(r"\d{4}-[\dQW]", value)]
    return " ".join(times) or None


def spelling(period: str | None) -> str:
    """A period without its case and leading zeros: 2024-2 is 2024-02."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", (period or "").lower())


def identity(run: Provenance) -> str:
    """With no period, a run is known by its rows: the source, and the parameters that choose from it."""
    if run.period:
        return run.period
    source = json.dumps(run.spec.get("data"), ensure_ascii=False)
    chosen = {name: value for name, value in run.spec.get("params", {}).items() if f"${{{name}}}" in source}
    return hashlib.sha256(json.dumps([run.data.hash, chosen], sort_keys=True).encode()).hexdigest()[:12]


def place_in_time(period: str) -> list[int] | None:
    """Numbers to sort by, the largest unit first. None where the name does not settle it, as in 03/04/2024."""
    words = re.findall(r"\d+|[a-z]+", period.lower())
    numbers = [word for word in words if word.isdecimal()]
    months = [_MONTH_NUMBERS[word] for word in words if word in _MONTH_NUMBERS]
    years = [int(word) for word in numbers if len(word) == 4]
    rest = [int(word) for word in numbers if len(word) != 4]
    if len(years) == 1 and (months or len(rest) <= 1):
        return [*years, *months, *rest]
    if len(numbers) == 1 or (numbers and len(numbers[0]) >= 4):
        return None if months and not years else [int(word) for word in numbers]
    return None
