"""The counts that stand beside an estimate in a table."""

from reportgen.document.numbers import MISSING, count
from reportgen.model import capabilities as can
from reportgen.model.effects.comparisons import Comparison
from reportgen.model.info import ModelInfo


def counts_title(info: ModelInfo) -> str:
    if can.BINARY not in info.capabilities:
        return "N"
    return "Cases/controls" if info.study.is_case_control else "Events/N"


def with_counts_note(note: str, info: ModelInfo) -> str:
    return f"{note} {info.notes.counts}".strip()


def counts_cell(row: Comparison | None, info: ModelInfo) -> str:
    if not row or not row.cases:
        return ""
    if can.BINARY not in info.capabilities:
        return count(row.cases)
    events = row.events or 0
    total = row.cases - events if info.study.is_case_control else row.cases
    return f"{count(events)}/{count(total)}" if row.cases > 0 else MISSING
