"""`reportgen index`: one page that links to every report and past period beneath a folder, worst status first."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote

from reportgen import __version__, limits
from reportgen.errors import InputError
from reportgen.files import write_atomically
from reportgen.monitor.periods import place_in_time
from reportgen.render.folder import publish
from reportgen.report.alarms import attention
from reportgen.report.pages import MAIN
from reportgen.report.report import Report
from reportgen.results import Results

OLDER_PERIODS = "periods"  # beneath a report's folder
_DRAWN = "index-pages"  # for the periods of which only the results are kept
_SIGNATURE = '<meta name="generator" content="reportgen index">'

Status = Literal["error", "fail", "attention", "pass"]
_WORST_FIRST: list[Status] = ["error", "fail", "attention", "pass"]


def status_of(results: Results) -> Status:
    if code := Report(results).status():
        return "error" if code == 3 else "fail"
    return "attention" if attention(results) else "pass"


class ListedRun(NamedTuple):
    """What the index shows of one run."""

    title: str
    subtitle: str
    period: str
    created: str
    status: Status
    lines: list[str]
    checks: int
    passed: int
    link: str


@dataclass
class ListedSeries:
    """A report and its past periods, newest first."""

    name: str
    runs: list[ListedRun]


def write_index(folder: Path, histories: list[Path], title: str) -> tuple[Path, list[ListedSeries], list[str]]:
    """Give the page's path, what it lists, and the files that could not be read."""
    index = folder / "index.html"
    if index.exists() and _SIGNATURE.encode() not in index.read_bytes():
        raise InputError(f"{index} is not known as reportgen's, so it is not overwritten. Move or delete it.")
    site = _Site(folder)
    for path in _files_named(folder, "results.json"):
        site.add_report(path)
    for place in dict.fromkeys(path.parent for top in [folder, *histories] for path in _files_named(top, "run-*.json")):
        site.add_history(place)
    if not (series := site.worst_first()):
        raise InputError(f"There is no report beneath {folder}. Give the folder that `reportgen run` writes to.")
    if site.pages or (folder / _DRAWN).exists():
        publish(folder / _DRAWN, site.pages)
    from reportgen.render.templating import environment

    template = environment(None, autoescape=True).get_template("index.html.j2")
    write_atomically(index, template.render(title=title, series=series, unreadable=site.unreadable).encode())
    return index, series, site.unreadable


def _files_named(folder: Path, pattern: str) -> list[Path]:
    """Not those in hidden folders, nor the runs that a history has set aside."""
    found = []
    for parent, folders, names in os.walk(folder):
        is_history = any(Path(name).match("run-*.json") for name in names)
        folders[:] = [name for name in folders if not name.startswith(".") and not (is_history and name == "replaced")]
        found += [Path(parent, name) for name in names if Path(name).match(pattern)]
        if len(found) > limits.INDEXED_RUNS:
            raise InputError(
                f"There are more than {limits.INDEXED_RUNS:,} runs beneath {folder}, which is the limit. "
                "Make an index for each of its folders."
            )
    return sorted(found)


class _Site:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._series: dict[str, dict[str, ListedRun]] = {}  # each one's runs, by period
        self._series_of_run: dict[str, str] = {}
        self.pages: dict[str, bytes] = {}
        self.unreadable: list[str] = []

    def add_report(self, path: Path) -> None:
        if results := self._read(path):
            is_older = path.parent.parent.name == OLDER_PERIODS and results.provenance.period
            name = self._name(path.parents[2] if is_older else path.parent)
            self._series_of_run[_identity(results)] = name
            pages = (path.with_name(f"{MAIN}.{suffix}") for suffix in ("html", "pdf"))
            self._add(name, results, next((page for page in pages if page.is_file()), None))

    def add_history(self, folder: Path) -> None:
        """It belongs to the report that is one of its runs. Each file is read twice, so that only one is in memory."""
        identities = {path: _identity(run) for path in sorted(folder.glob("run-*.json")) if (run := self._read(path))}
        owners = (self._series_of_run[each] for each in identities.values() if each in self._series_of_run)
        name = next(owners, self._name(folder))
        for path, identity in identities.items():
            if self._series_of_run.get(identity) != name:
                self._add(name, Results.read(path), None)

    def worst_first(self) -> list[ListedSeries]:
        found = []
        for name, by_period in self._series.items():
            runs = sorted(by_period.values(), key=lambda run: run.created, reverse=True)
            if all(place_in_time(run.period) for run in runs):
                runs.sort(key=lambda run: place_in_time(run.period) or [], reverse=True)
            found.append(ListedSeries(name, runs))
        return sorted(found, key=lambda each: (_WORST_FIRST.index(each.runs[0].status), each.name))

    def _add(self, name: str, results: Results, page: Path | None) -> None:
        runs, record = self._series.setdefault(name, {}), results.provenance
        period = record.period or record.created
        if period in runs and runs[period].created >= record.created:
            return
        runs[period] = ListedRun(
            title=results.look.title,
            subtitle=results.look.subtitle,
            period=record.period or "",
            created=record.created,
            status=status_of(results),
            lines=attention(results),
            checks=len(results.checks),
            passed=sum(check.status == "pass" for check in results.checks),
            link=quote((page or self._drawn(results)).relative_to(self._folder).as_posix()),
        )

    def _drawn(self, results: Results) -> Path:
        """A page is named after its content, so that it is drawn only once."""
        digest = hashlib.sha256(results.to_json() + __version__.encode()).hexdigest()[:16]
        path = self._folder / _DRAWN / f"{digest}.html"
        self.pages[path.name] = path.read_bytes() if path.is_file() else Report(results).html.encode()
        return path

    def _read(self, path: Path) -> Results | None:
        try:
            return Results.read(path)
        except InputError:
            if (path.parent / ".reportgen").is_dir():  # otherwise it is another program's
                self.unreadable.append(f"{self._name(path.parent)}/{path.name}")
            return None

    def _name(self, folder: Path) -> str:
        is_beneath = folder != self._folder and folder.is_relative_to(self._folder)
        return folder.relative_to(self._folder).as_posix() if is_beneath else folder.resolve().name


def _identity(results: Results) -> str:
    """The same for a run's report and its file in a history, which a rerun that changes nothing leaves as it is."""
    return results.provenance.model_dump_json(exclude={"created"})
