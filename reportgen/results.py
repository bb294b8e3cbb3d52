"""The versioned record of a run: `results.json`. A report renders from it alone."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from reportgen.data.sample import SourceInfo
from reportgen.document.picture import Picture
from reportgen.document.words import settings_text
from reportgen.errors import InputError
from reportgen.model.info import ModelInfo
from reportgen.schema import Number, Record
from reportgen.steps.base import Finding, Result, Step
from reportgen.steps.registry import STEPS

Segment = dict[str, str]
Verdict = Literal["pass", "inconclusive", "fail"]
OTHER_REFERENCE = "other_reference"  # a finding: this segment's terms do not mean what the overall ones do
NO_OUTCOMES = "It waits for outcomes, which are not in yet."  # why a step is skipped, or a check has no verdict
NEW_ROWS, SEGMENT_PRESENT = "new rows", "segment present"  # checks that no spec need ask for, listed if they fail


def segment_name(segment: Segment) -> str:
    return settings_text(segment) or "overall"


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
    position: int = 0  # of its step among the spec's

    @cached_property
    def settings(self) -> Step:
        step = STEPS.for_stored(self.step)
        return step.model_validate(self.options if self.step in STEPS else {"title": self.step} | self.options)

    @cached_property
    def result(self) -> Result:
        return self.settings.result.model_validate(self.values | {"findings": self.findings})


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
    doubt: Literal["chance", "waiting"] | None = None  # why it is inconclusive, if that is harmless
    baseline: Number = math.nan  # what the bounds are relative to
    periods: list[str] = []  # those pooled

    def fails(self, strict: bool = False) -> bool:
        return self.status == "fail" or (strict and self.status == "inconclusive" and self.doubt != "waiting")

    @property
    def needs_attention(self) -> bool:
        """In a sound period, some estimates stray by chance, and a thin segment's cannot be computed."""
        return self.status == "fail" or (self.status == "inconclusive" and not self.doubt and not self.segment)


class SegmentResults(NamedTuple):
    """What a run holds for one segment."""

    segment: Segment
    entries: list[Entry]
    checks: list[CheckResult]

    def cases(self, model: str) -> float:
        """Those with an outcome. Here and below, NaN if they are withheld."""
        return self._data(model).get("cases", math.nan)

    def cases_scored(self, model: str) -> float:
        scored = self._data(model).get("cases_scored")
        return self.cases(model) if scored is None else scored

    @property
    def awaits_outcomes(self) -> bool:
        model = self.entries[0].model
        return self.cases(model) == 0 and self.cases_scored(model) > 0

    def _data(self, model: str) -> dict[str, Any]:
        return next((entry.values for entry in self.entries if (entry.model, entry.step) == (model, "data")), {})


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
    segment: Segment = {}
    metric: str = ""


class History(Record):
    trends: list[Trend]
    changes: Changes | None  # since the period before
    rerun: Changes | None = None  # since the run that this one replaces
    periods: list[str] = []

    def of_segment(self, segment: Segment) -> "History":
        trends = [trend for trend in self.trends if trend.segment == segment]
        return History(trends=trends, changes=None, periods=self.periods)


class Fingerprint(Record):
    """Of rows that are too varied to recur by chance."""

    segment: Segment
    rows: str
    predictors: str
    has_outcomes: bool


class Provenance(Record):
    software: dict[str, str]
    created: str
    period: str | None = None
    data: SourceInfo
    saved_model: str | None = None  # its hash
    spec: dict[str, Any]
    spec_name: str | None = None  # of its file
    job_hash: str | None = None  # of where its spec and its data lie, as seen from the history
    selecting: list[str] = []  # the parameters that choose the data or the model
    rows_hash: str | None = None  # of the values in use, in the rows that meet the conditions
    fingerprints: list[Fingerprint] = []

    @property
    def label(self) -> str:
        """Its period, or else the day on which it was run."""
        return self.period or self.created[:10]

    def fingerprint_of(self, segment: Segment) -> Fingerprint | None:
        return next((each for each in self.fingerprints if each.segment == segment), None)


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
    format: Literal[1, 2] = 2  # 2 only adds keys, so format 1 opens as it is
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
            if stored["format"] not in (1, 2):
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

    def entry(self, segment: Segment, model: str, step: str) -> Entry | None:
        """The first that has a result."""
        wanted = step, model, "ok", segment
        return next(
            (each for each in self.results if (each.step, each.model, each.status, each.segment) == wanted), None
        )

    def by_segment(self) -> list[SegmentResults]:
        """The overall analysis first."""
        parts: dict[tuple, SegmentResults] = {}
        for entry in self.results:
            parts.setdefault(tuple(entry.segment.items()), SegmentResults(entry.segment, [], [])).entries.append(entry)
        for check in self.checks:
            if part := parts.get(tuple(check.segment.items())):
                part.checks.append(check)
        return list(parts.values())
