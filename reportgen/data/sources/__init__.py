"""Each kind of source as parts that DuckDB can select from."""

import glob
from collections.abc import Callable
from pathlib import Path

from reportgen.data.sources.columnar import JsonLines, Parquet
from reportgen.data.sources.delimited import Delimited
from reportgen.data.sources.part import Part, Reading
from reportgen.data.sources.spreadsheet import Spreadsheet
from reportgen.data.sources.statistical import READERS, Statistical
from reportgen.errors import InputError, Problem, near_miss

_BY_SUFFIX: dict[str, Callable[[Path, Reading], Part]] = {
    **dict.fromkeys([".parquet", ".pq"], Parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JsonLines),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Spreadsheet),
    **dict.fromkeys(READERS, Statistical),
}


def find_files(pattern: str, folder: Path) -> list[Path]:
    """The files that a path or a glob names, in sorted order."""
    if "://" in pattern:  # never echoed, as it may hold a password
        message = "`path` is a file on this machine. For a database, use `url` and `query`."
        raise InputError(Problem(message, ("data", "path")))
    path = folder / Path(pattern).expanduser()
    if path.is_file():
        return [path]
    matches = (folder / name for name in glob.glob(str(Path(pattern).expanduser()), root_dir=folder, recursive=True))
    # Excel leaves a ~$ file beside each workbook that it has open.
    if files := sorted(file for file in matches if file.is_file() and not file.name.startswith("~$")):
        return files
    if path.is_dir():
        hint = f"It is a folder: name the files in it, as {pattern.rstrip('/')}/*.csv."
    else:
        beside = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = near_miss(path.name, beside) or "Paths are relative to the spec."
    raise InputError(Problem(f"There is no data file {pattern!r}. {hint}", ("data", "path")))


def open_file(path: Path, reading: Reading) -> Part:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".zip", ".rds", ".rdata", ".db", ".sqlite", ".duckdb", ".feather", ".arrow", ".pkl"):
        raise InputError(
            f"{path.name}: {suffix} files are not read by `path`. Use CSV, Parquet, JSON Lines, Excel, ODS, SAS, "
            "SPSS or Stata; for a database, use `url` and `query`."
        )
    kind = _BY_SUFFIX.get(suffix, Delimited)
    if path.suffix.lower() == ".gz" and kind not in (Delimited, JsonLines):
        raise InputError(f"{path.name}: only text files are read gzipped. Unpack it first.")
    return kind(path, reading)
