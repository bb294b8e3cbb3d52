"""What reading the data hands on. It may come from another process, so nothing here needs DuckDB."""

from dataclasses import dataclass
from pathlib import Path

from reportgen.data.sample import SourceInfo
from reportgen.pipeline.analysis import Analysis
from reportgen.results import Fingerprint, Segment


@dataclass
class Prepared:
    analyses: list[Analysis]  # the overall one first
    source: SourceInfo
    duckdb_version: str
    saved_hash: str | None
    files: list[Path]
    rows_hash: str | None
    fingerprints: list[Fingerprint]
    segments_left_out: list[Segment]  # by the spec's own conditions
