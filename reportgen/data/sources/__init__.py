"""Each kind of source as parts that DuckDB can select from."""

import glob
from collections.abc import Callable
from pathlib import Path

from reportgen.data.sources.delimited import Delimited
from reportgen.data.sources.json_records import JsonLines
from reportgen.data.sources.parquet import Parquet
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
_SIGNATURES = {  # how a file starts, what it then is, and the suffix that it should have
    b"PK\x03\x04": ("a workbook or a zip archive", ".xlsx or .ods"),
    b"\xd0\xcf\x11\xe0": ("an old or password-protected Excel workbook", ".xls"),
    b"PAR1\x15": ("a Parquet file", ".parquet"),
    b"\x1f\x8b": ("gzipped", ".csv.gz"),
    b"$FL2": ("an SPSS file", ".sav"),
    b"<stata_dta>": ("a Stata file", ".dta"),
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
    if kind is Delimited and path.suffix.lower() != ".gz":
        _require_text(path)
    return kind(path, reading)


def _require_text(path: Path) -> None:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
    for signature, (what, suffix) in _SIGNATURES.items():
        if start.startswith(signature):
            raise InputError(f"{path.name} is {what}, not text. Rename it so that it ends in {suffix}.")
