"""What a run is called in a history, and where it comes in time."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from reportgen.data.sql import PARAMETER
from reportgen.results import Provenance
from reportgen.schema import as_list

_TIME_WORDS = re.compile("(.*_)?(period|date|day|week|month|quarter|year|season|as_?of)", re.IGNORECASE)
_PRESENTATION = ("title", "subtitle", "authors", "output", "conditions", "steps", "checks", "history", "period")
_SOURCE_KEYS = ("path", "sheet", "url", "query", "where")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: n for n, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, len(name))}


def period_from(params: Mapping[str, str]) -> str | None:
    """The parameters that name a time."""
    return " ".join(value for name, value in params.items() if _names_a_time(name, value)) or None


def _names_a_time(name: str, value: str) -> bool:
    return bool(_TIME_WORDS.fullmatch(name) or re.match(r"\d{4}-[\dQW]", value))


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


def selecting_parameters(written: Mapping[str, Any]) -> list[str]:
    """Those that choose the data or the model, in a spec that still has its ${parameters}."""
    choices = json.dumps([value for key, value in written.items() if key not in _PRESENTATION], ensure_ascii=False)
    return sorted(set(PARAMETER.findall(choices)))


def other_job(stored: Provenance, current: Provenance) -> str | None:
    """What shows that two runs of one period are not one job run twice, if anything does."""
    before, after = stored.spec.get("params", {}), current.spec.get("params", {})
    moved = [name for name in after if name in before and spelling(before[name]) != spelling(after[name])]
    for name in moved:
        if name in current.selecting and not _names_a_time(name, after[name]):
            return f"its parameter {name} was {before[name]}, and is {after[name]} here"
    for key, value in (source := _source(stored)).items():
        for name in (name for name in after if before.get(name)):
            value = value.replace(before[name], after[name])
        if _source(current)[key] not in (value, source[key]):
            return f"its `data` had another `{key}`"
    is_only_moved = (stored.spec, stored.data.hash) == (current.spec, current.data.hash)
    if stored.job_hash and current.job_hash and stored.job_hash != current.job_hash and not is_only_moved:
        is_renamed = stored.spec_name != current.spec_name
        return f"its spec was {stored.spec_name}" if is_renamed else "its spec or its data were in another folder"
    return None


def _source(run: Provenance) -> dict[str, str]:
    """The keys of `data` that say which rows are meant."""
    data = run.spec.get("data") or {}
    data = {"path": data} if isinstance(data, str) else data
    return {key: " ".join(" ".join(as_list(data.get(key) or [])).split()) for key in _SOURCE_KEYS}


def places_in_time(periods: Sequence[str]) -> list[list[int]] | None:
    """None unless the names settle the whole order. Spring 2024 and Autumn 2024 do not."""
    places = [place_in_time(period) or [] for period in periods]
    is_settled = all(places) and len(set(map(tuple, places))) == len(set(map(spelling, periods)))
    return places if is_settled else None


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
