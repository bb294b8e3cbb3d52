"""A folder with one results file for each period. Nothing in it is ever lost: a replaced run is kept aside."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from reportgen.files import locked, safe_name, write_atomically
from reportgen.monitor.differences import causes, differences
from reportgen.monitor.estimates import followed
from reportgen.results import History, Results, Trend, TrendPoint

_MOST_PERIODS = 120
_TIME_WORDS = re.compile("(.*_)?(period|date|day|week|month|quarter|year|season|as_?of)", re.IGNORECASE)


def period_from(params: Mapping[str, str]) -> str | None:
    """The parameters that name a time. With none, a period is known by its data."""
    times = [
        value for name, value in params.items() if _TIME_WORDS.fullmatch(name) or re.match(r"\d{4}-[\dQW]\d?", value)
    ]
    return " ".join(times) or None


def history_of(folder: Path, current: Results) -> History:
    """The runs up to this one's period, and what changed since the last."""
    own = _path(folder, current)
    stored = {path: Results.read(path, overall_only=True) for path in sorted(folder.glob("run-*.json"))}
    replaced = stored.pop(own, None)
    earlier = sorted(
        (path for path in stored if _order(stored[path]) <= _order(current)), key=lambda p: _order(stored[p])
    )
    last = own if replaced and causes(replaced, current) else earlier[-1] if earlier else None
    trends: dict[tuple[str, str], Trend] = {}
    runs = [*(stored[path] for path in earlier[1 - _MOST_PERIODS :]), current]
    for run, label in zip(runs[::-1], _labels(runs)[::-1], strict=True):
        for entry in (entry for entry in run.results if not entry.segment):
            for each in followed(entry, current.confidence, run.models[entry.model].origin == "fitted"):
                if run is current:
                    trends[entry.model, each.name] = Trend(model=entry.model, name=each.name, points=[])
                if trend := trends.get((entry.model, each.name)):
                    trend.points.insert(0, TrendPoint.of(label, each.value, each.conf_low, each.conf_high))
    changes = differences(Results.read(last), current) if last else None
    if changes and last == own:
        changes.since = "the earlier run of this period"
    return History(trends=list(trends.values()), changes=changes)


def record(folder: Path, results: Results) -> None:
    path, stored = _path(folder, results), results.model_copy(update={"history": None})
    with locked(folder / ".reportgen"):
        if path.exists() and causes(Results.read(path, overall_only=True), stored):
            earlier = path.read_bytes()
            write_atomically(
                folder / "replaced" / f"{path.stem}-{hashlib.sha256(earlier).hexdigest()[:8]}.json", earlier
            )
        write_atomically(path, stored.to_json())


def _path(folder: Path, results: Results) -> Path:
    return folder / f"run-{safe_name(results.provenance.period or results.provenance.data.hash[-12:])}.json"


def _order(results: Results) -> tuple:
    """Periods that start with a year, or are numbers, sort by name. Any others sort by when they were run."""
    period = results.provenance.period or ""
    if re.fullmatch(r"\d{4}.*|\D*\d+", period) and not re.fullmatch(r"[A-Za-z]{3,9}[ -]?\d{4}", period):
        return 1, [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", period)]
    return 0, [results.provenance.created]


def _labels(runs: list[Results]) -> list[str]:
    labels = [run.provenance.period or run.provenance.created[:10] for run in runs]
    return [f"{label} ({n + 1})" if (n := labels[:index].count(label)) else label for index, label in enumerate(labels)]
