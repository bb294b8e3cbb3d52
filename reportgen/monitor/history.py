"""A folder with one results file for each period. Nothing in it is ever lost: a replaced run is kept aside."""

import hashlib
import math
from pathlib import Path

from reportgen.errors import InputError, Problem
from reportgen.files import locked, safe_name, write_atomically
from reportgen.monitor.differences import causes, differences
from reportgen.monitor.periods import identity, other_job, places_in_time, spelling
from reportgen.monitor.trends import period_labels, trends_of
from reportgen.results import History, Results

_MOST_PERIODS = 120
_MOST_PERIODS_OF_SEGMENTS = 24


def earlier_runs(folder: Path, current: Results, window: int = 1) -> list[Results]:
    """The runs before this one's period, oldest first. A period keeps its first spelling.

    Only the latest keep their segments: enough for their trends, and for a check's `window`.
    """
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise InputError(Problem("`history` must be a folder, and a file is in its place.", ("history",)))
    stored = {path: Results.read(path, overall_only=True) for path in sorted(folder.glob("run-*.json"))}
    known = {spelling(run.provenance.period): run.provenance.period for run in stored.values()}
    current.provenance.period = known.get(spelling(current.provenance.period), current.provenance.period)
    earlier = _earlier(stored, _path(folder, current), current)
    with_segments = max(window, _MOST_PERIODS_OF_SEGMENTS) - 1 if len(current.by_segment()) > 1 else 1
    stored |= {path: Results.read(path) for path in earlier[-with_segments:]}
    return [stored[path] for path in earlier]


def history_of(folder: Path, earlier: list[Results], current: Results) -> History:
    """The trends up to this period, and what changed since the period before and since any earlier run of this one."""
    runs = [*earlier, current][-_MOST_PERIODS:]
    changes = differences(earlier[-1], current) if earlier else None
    history = History(periods=period_labels(runs), trends=trends_of(runs), changes=changes)
    if (path := _path(folder, current)).exists() and causes(replaced := Results.read(path), current):
        history.rerun = differences(replaced, current)
        history.rerun.since = "the earlier run of this period"
    return history


def require_same_job(folder: Path, results: Results) -> None:
    """A period is replaced only by a rerun, and never by another region's run or another spec's."""
    path = _path(folder, results)
    if path.exists() and (how := other_job(Results.read(path, overall_only=True).provenance, results.provenance)):
        raise InputError(
            f"The history already holds this period, from another job: {how}. Give each job a history of its own, "
            f"as with `history: runs/${{region}}`. If this run is meant to replace that one, move {path} away first."
        )


def record(folder: Path, results: Results) -> None:
    path, work = _path(folder, results), folder / ".reportgen"
    with locked(work):
        require_same_job(folder, results)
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


def _earlier(stored: dict[Path, Results], current_path: Path, current: Results) -> list[Path]:
    """In the order of the periods' names if they all settle it, and otherwise in the order first run."""
    runs = {path: run.provenance for path, run in stored.items()}
    runs.setdefault(current_path, current.provenance)
    if places := places_in_time([run.period or "" for run in runs.values()]):
        order = [path for _, path in sorted(zip(places, runs, strict=True))]
    else:
        order = sorted(runs, key=lambda path: _first_run(path, runs[path].created))
    return order[: order.index(current_path)]


def _first_run(path: Path, latest: str) -> tuple[str, float]:
    """The file's own time breaks ties, as when SOURCE_DATE_EPOCH stops the clock."""
    files = list(path.parent.glob(f"replaced/{path.stem}.*.json"))
    created = min([latest, *(Results.read(file, overall_only=True).provenance.created for file in files)])
    return created, path.stat().st_mtime_ns if path.exists() else math.inf
