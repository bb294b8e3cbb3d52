"""What an analysis asks of the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from reportgen.data.names import Header
from reportgen.data.options import DataOptions, Variable
from reportgen.data.sample import FamilyName, Kind
from reportgen.data.sql import PARAMETER
from reportgen.errors import Key


@dataclass(frozen=True)
class Outcome:
    form: Literal["single", "trials", "cbind"]
    columns: list[str]
    event: str | None = None
    weights: str | None = None
    known_non_events: list[str] | None = None  # a saved model's, when new data may hold no event at all
    family: FamilyName = "binomial"

    @property
    def all_columns(self) -> list[str]:
        return [*self.columns, *filter(None, [self.weights])]


@dataclass(frozen=True)
class SavedReading:
    """How a saved model's own data were read."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    derived: frozenset[str] = frozenset()  # the expressions that come from it, and not from the spec
    decimal_comma: bool = False
    outcome: str | None = None  # a column that the data need not have yet


@dataclass(frozen=True)
class Request:
    options: DataOptions
    folder: Path
    params: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, Variable] = field(default_factory=dict)
    shown_params: Mapping[str, str] = field(default_factory=dict)  # as a report may show them
    hide_conditions: bool = False  # a report knows each only by its number
    optional: frozenset[str] = frozenset()  # variables that need not be columns
    frame: Any = None  # in place of the source that `options` names
    named: Mapping[str, Key] = field(default_factory=dict)  # each column in use, and where the spec names it
    labels: frozenset[str] = frozenset()  # those used as categories
    outcomes: frozenset[str] = frozenset()
    computed: Mapping[str, str] = field(default_factory=dict)  # SQL for the expressions on a formula's left
    holdout: str | None = None  # the condition that the test rows meet
    everything: bool = False  # read the columns that are not named, too
    carried: bool = False  # copy the columns that are not named, without typing them
    may_have_totals: bool = False  # an outcome could be a sum, so labels such as Total are sought beyond column 1
    keep_rows: bool = False  # identical rows must not be merged as they are read
    tolerant: bool = False  # a column that cannot be typed is noted, and left as text
    fitted: SavedReading = SavedReading()

    @property
    def named_levels(self) -> set[str]:
        """The values that the spec names under `levels`, and so knows to be real."""
        return {value for variable in self.variables.values() for value in variable.levels}

    def variable(self, name: str, among: Header) -> Variable:
        """What the spec says of one of some columns, however it spells the name."""
        named = self.variables.items()
        return next((variable for key, variable in named if among.positions(key) == among.positions(name)), Variable())


def source_name(options: DataOptions, params: Mapping[str, str]) -> str:
    """Equal for two runs whose sources give the same rows."""
    return repr((options, [params[name] for name in PARAMETER.findall(options.query or "")]))
