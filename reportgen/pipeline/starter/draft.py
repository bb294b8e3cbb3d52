"""A spec as it is being guessed, with a sentence for each guess."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from reportgen.data.overview import ColumnOverview
from reportgen.document.words import counted, listed


@dataclass
class Draft:
    columns: list[ColumnOverview]
    data: dict[str, Any]
    outcome: str = "OUTCOME"
    has_counts: bool = False  # a row may stand for many cases
    terms: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    used: list[ColumnOverview] = field(default_factory=list)  # those that have a role other than predictor
    guesses: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # why, for each column

    @property
    def free(self) -> list[ColumnOverview]:
        """The columns that have no role yet."""
        return [column for column in self.columns if column not in self.used and column.name not in self.left_out]

    def account(self) -> list[str]:
        """What was guessed and what was left out, for the terminal."""
        names_by_reason = defaultdict(list)
        for name, why in self.left_out.items():
            names_by_reason[why].append(name)
        left_out = [f"{listed(names)}: {why}" for why, names in names_by_reason.items()]
        lines = [f"Formula: {self._formula}"]
        for heading, items in ("Guessed:", self.guesses), ("Left out:", left_out), ("Worth a look:", self.hints):
            if items:
                lines += [heading, *(f"  - {_one_line(item)}" for item in items)]
        return lines

    def yaml(self, file_name: str) -> str:
        lines = [
            "# A starter spec. Check its guesses, then run",
            f"#   reportgen run {file_name}",
            *(f"# - {_one_line(guess)}" for guess in self.guesses),
            "data:",
            *(f"  {key}: {_flow(value)}" for key, value in self.data.items()),
            "  # where: [age >= 18]      # SQL conditions that a row must meet",
            "  # missing: [NA, -99]      # values that mean missing",
            "",
            f"formula: {_flow(self._formula)}",
            *(f"{key}: {_flow(value)}" for key, value in self.settings.items()),
            "",
            "# The file's columns. To label one, remove the # before its line, and any before `variables`.",
            "variables:" if any(self.variables.values()) else "# variables:",
            *map(self._line_for, self.columns),
        ]
        return "\n".join(lines) + "\n"

    @property
    def _formula(self) -> str:
        return f"{self.outcome} ~ {' + '.join(self.terms) or '1'}"

    def _line_for(self, column: ColumnOverview) -> str:
        summary = f"{column.kind}, {counted(len(column.distinct), 'value')}"
        if column.levels and (column.kind != "numeric" or len(column.levels) <= 6):
            summary += f": {listed((level.label[:40] for level in column.levels), most=6)}"
        summary += f"; {column.missing:,} missing"
        if why := self.left_out.get(column.name):
            summary += f". Left out: {why}"
        settings = self.variables.get(column.name)
        entry = f"{_flow(column.name)}: {_flow(settings or {'label': column.label or column.name})}"
        return f"{'  ' if settings else '#   '}{entry}    # {_one_line(summary)}"


def in_formula(column: ColumnOverview) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w.]*", column.name) and column.name not in ("TRUE", "FALSE")
    return column.name if is_plain else f"`{column.name}`"


def _flow(value: Any) -> str:
    """A value as one line of YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    text = str(value)
    is_plain = re.fullmatch(r"(-?\w|[./])[\w ./~+-]*", text) and text.lower() != "null" and text == text.strip()
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _one_line(text: str) -> str:
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())
