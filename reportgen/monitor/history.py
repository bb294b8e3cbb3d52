"""A folder with one results file for each period. Nothing in it is ever lost: a replaced run is kept aside."""

import hashlib
import math
from pathlib import Path

from reportgen.errors import InputError, Problem
from reportgen.files import locked, safe_name, write_atomically
from reportgen.monitor.differences import causes, differences
from reportgen.monitor.estimates import followed
from reportgen.monitor.periods import identity, place_in_time, spelling
from reportgen.results import History, Results, Trend, TrendPoint

_MOST_PERIODS = 120


def history_of(folder: Path, current: Results) -> History:
    """The runs up to this one's period, and what changed since the last. A period keeps its first spelling."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(Problem("`history` must be a folder, and a file is in its place.", ("history",)))
    stored = {path: Results.read(path, overall_only=True) for path in sorted(folder.glob("run-*.json"))}
    known = {spelling(run.provenance.period): run.provenance.period for run in stored.values()}
    current.provenance.period = known.get(spelling(current.provenance.period), current.provenance.period)
    own = _path(folder, current)
    earlier = _earlier(stored, own, current)
    changes = None
    if own in stored and causes(stored[own], current):
        changes = differences(Results.read(own), current)
        changes.since = "the earlier run of this period"
    elif earlier:
        changes = differences(Results.read(earlier[-1]), current)
    return History(trends=_trends([*(stored[path] for path in earlier), current][-_MOST_PERIODS:]), changes=changes)


def record(folder: Path, results: Results) -> None:
    path, work = _path(folder, results), folder / ".reportgen"
    with locked(work):
        if path.exists():
            if _substance(Results.read(path)) == _substance(results):
                return
            content = path.read_bytes()
            aside = folder / "replaced" / f"{path.stem}.{hashlib.sha256(content).hexdigest()[:8]}.json"
            write_atomically(aside, content, work / "draft")
        write_atomically(path, results.model_copy(update={"history": None}).to_json(), work / "draft")


def _path(folder: Path, results: Results) -> Path:
    return folder / f"run-{safe_name(identity(results.provenance))}.json"


def _substance(results: Results) -> str:
    return results.model_dump_json(exclude={"history": True, "provenance": {"created"}})


def _earlier(stored: dict[Path, Results], own: Path, current: Results) -> list[Path]:
    """In the order of the periods' names if they all settle it, and otherwise in the order first run."""
    runs = {path: run.provenance for path, run in stored.items()}
    runs.setdefault(own, current.provenance)
    places = {path: place_in_time(run.period or "") or [] for path, run in runs.items()}
    if all(places.values()):
        order = sorted(runs, key=lambda path: (places[path], path))
    else:
        order = sorted(runs, key=lambda path: _first_run(path, runs[path].created))
    return order[: order.index(own)]


def _first_run(path: Path, latest: str) -> tuple[str, float]:
    """The file's own time breaks ties, as when SOURCE_DATE_EPOCH stops the clock."""
    files = list(path.parent.glob(f"replaced/{path.stem}.*.json"))
    created = min([latest, *(Results.read(file, overall_only=True).provenance.created for file in files)])
    return created, path.stat().st_mtime_ns if path.exists() else math.inf


def _trends(runs: list[Results]) -> list[Trend]:
    """Each overall estimate of the last run, in every run that has it."""
    points: dict[tuple[str, str], list[TrendPoint]] = {}
    for run, label in zip(runs, _labels(runs), strict=True):
        estimates = {
            (entry.model, each.name): TrendPoint.of(label, each.value, each.conf_low, each.conf_high)
            for entry in run.by_segment()[0].entries
            for each in followed(entry, run.confidence, run.models[entry.model].origin == "fitted")
        }
        for key, point in estimates.items():
            points.setdefault(key, []).append(point)
    return [Trend(model=model, name=name, points=points[model, name]) for model, name in estimates]


def _labels(runs: list[Results]) -> list[str]:
    labels = [run.provenance.period or run.provenance.created[:10] for run in runs]
    return [f"{label} ({n + 1})" if (n := labels[:index].count(label)) else label for index, label in enumerate(labels)]
