"""The versioned record of a run: `results.json`. A report renders from it alone."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from reportgen.data.reader import SourceInfo
from reportgen.document.picture import Picture
from reportgen.errors import InputError
from reportgen.model.info import ModelInfo
from reportgen.schema import Number, Record
from reportgen.steps.base import Finding, Result, Step
from reportgen.steps.registry import STEPS

Segment = dict[str, str]
Verdict = Literal["pass", "inconclusive", "fail"]
OTHER_REFERENCE = "other_reference"  # a finding: this segment's terms do not mean what the overall ones do


def segment_name(segment: Segment) -> str:
    return ", ".join(f"{column} = {label}" for column, label in segment.items()) or "overall"


class Entry(Record):
    """One step's result for one model in one segment."""

    segment: Segment
    model: str
    step: str
    status: Literal["ok", "skipped", "error"] = "ok"
    reason: str | None = None
    values: dict[str, Any] = {}
    findings: list[Finding] = []
    options: dict[str, Any] = {}

    @cached_property
    def settings(self) -> Step:
        return STEPS[self.step].model_validate(self.options)

    @cached_property
    def result(self) -> Result:
        return STEPS[self.step].result.model_validate(self.values | {"findings": self.findings})


class CheckResult(Record):
    segment: Segment
    model: str
    metric: str  # or, for a forbidden finding, 'no CODE'
    min: float | None = None
    max: float | None = None
    estimate: Number = math.nan
    conf_low: Number = math.nan  # corrected for the number of segments
    conf_high: Number = math.nan
    status: Verdict = "inconclusive"
    reason: str | None = None


class SegmentResults(NamedTuple):
    """What a run holds for one segment."""

    segment: Segment
    entries: list[Entry]
    checks: list[CheckResult]


class Move(Record):
    segment: Segment
    model: str
    name: str
    old: float
    new: float
    std_errors: Number  # the change, in the earlier run's standard errors


class Changes(Record):
    since: str
    causes: list[str]  # what differs in the data, the spec and the software
    moves: list[Move]  # the largest
    flips: list[str]


class TrendPoint(Record):
    period: str
    value: Number
    conf_low: Number
    conf_high: Number


class Trend(Record):
    model: str
    name: str
    points: list[TrendPoint]


class History(Record):
    trends: list[Trend]
    changes: Changes | None


class Provenance(Record):
    software: dict[str, str]
    created: str
    period: str | None = None
    data: SourceInfo
    saved_model: str | None = None  # its hash
    spec: dict[str, Any]


class Look(Record):
    title: str
    subtitle: str = ""
    authors: list[str] = []
    logo: str = ""  # a data URI
    accent: str = ""
    digits: int = 3
    ratio_decimals: int | None = None
    style: str = ""  # the text of a matplotlib style sheet
    figures: list[str] = []  # the formats in which each figure is also written
    single_file: bool = False
    images: dict[str, Picture] = {}  # those in the author's prose, by the address that it gives
    explain: bool = False


class Results(Record):
    format: Literal[1] = 1
    provenance: Provenance
    look: Look
    models: dict[str, ModelInfo]
    results: list[Entry]
    checks: list[CheckResult] = []
    history: History | None = None

    @classmethod
    def read(cls, path: Path, overall_only: bool = False) -> "Results":
        path = path / "results.json" if path.is_dir() else path
        try:
            stored = from_json(path.read_bytes())
            if stored["format"] != 1:
                raise InputError(f"{path} has format {stored['format']}, newer than this reportgen reads. Upgrade it.")
            stored["results"] = [entry for entry in stored["results"] if not (overall_only and entry["segment"])]
            return cls.model_validate(stored)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        except InputError:
            raise
        except (ValidationError, ValueError, LookupError, TypeError):
            raise InputError(
                f"{path} is not a whole results.json from reportgen. Restore it, or move it away."
            ) from None

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1 if len(self.results) < 500 else None).encode() + b"\n"

    @property
    def confidence(self) -> float:
        return next(iter(self.models.values())).confidence

    def by_segment(self) -> list[SegmentResults]:
        """The overall analysis first."""
        parts: dict[tuple, SegmentResults] = {}
        for entry in self.results:
            parts.setdefault(tuple(entry.segment.items()), SegmentResults(entry.segment, [], [])).entries.append(entry)
        for check in self.checks:
            if part := parts.get(tuple(check.segment.items())):
                part.checks.append(check)
        return list(parts.values())
