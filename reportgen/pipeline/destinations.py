"""Which folder each run's report goes to.

A series is one spec with one set of values for the parameters that are not its period. Its folder holds the newest
period's report, and an older period's goes beneath `periods/`.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from reportgen.data.sql import PARAMETER
from reportgen.errors import InputError
from reportgen.files import safe_name
from reportgen.monitor.periods import period_from, place_in_time, places_in_time
from reportgen.report.site import OLDER_PERIODS
from reportgen.results import Results


def spec_folders(specs: Iterable[Path], out: Path | None) -> dict[Path, Path]:
    specs = list(specs)
    if len(specs) == 1 and out:
        return {specs[0]: out}
    stems = [spec.stem.lower() for spec in specs]
    names = {
        spec: spec.stem if stems.count(spec.stem.lower()) == 1 else f"{spec.resolve().parent.name}-{spec.stem}"
        for spec in specs
    }
    if len({name.lower() for name in names.values()}) < len(specs):
        raise InputError("Two specs have the same name, so their reports would share a folder. Rename one.")
    return {spec: (out or Path("reports")) / name for spec, name in names.items()}


def period_parameters(written: Mapping, params: Mapping[str, str]) -> list[str]:
    """The parameters that name a run's period."""
    if not written.get("history"):
        return []
    if written.get("period"):
        return PARAMETER.findall(written["period"])
    return [name for name, value in params.items() if period_from({name: value})]


def series_of(written: Mapping, params: Mapping[str, str]) -> dict[str, str]:
    """The other parameters under `for_each`, each with a name for its folder."""
    periods = period_parameters(written, params)
    return {name: folder_name(params[name]) for name in written.get("for_each") or {} if name not in periods}


def folder_name(value: str) -> str:
    """The value itself where every disk allows that."""
    is_plain = re.fullmatch(r"\w([\w .-]{0,58}\w)?", value)
    is_reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", value, re.IGNORECASE)
    return value if is_plain and not is_reserved else safe_name(value)


def period_folders(series: Path, periods: list[str]) -> list[Path]:
    """For the periods about to be run. Where their names do not settle their order, the last listed is the newest."""
    places = places_in_time(periods)
    newest = places.index(max(places)) if places else len(periods) - 1
    place = place_in_time(periods[newest])
    folders = [series / OLDER_PERIODS / folder_name(period) for period in periods]
    if not (place and any((place_in_time(held) or []) > place for held in _periods_in(series))):
        folders[newest] = series
    return folders


def _periods_in(series: Path) -> list[str]:
    periods = [path.parent.name for path in series.glob(f"{OLDER_PERIODS}/*/results.json")]
    periods = [name for name in periods if not re.search("-[0-9a-f]{10}$", name)]  # these are not a period's own name
    with suppress(InputError):  # no report yet
        periods.append(Results.read(series / "results.json", overall_only=True).provenance.period or "")
    return periods
