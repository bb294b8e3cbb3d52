"""What a spec may say about its data."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from reportgen.schema import Names, Options


def _codes(given: Any) -> Any:
    """These slips would leave the codes in the data without a word."""
    if given is None:
        raise ValueError("It lists nothing. Put a value that starts with # in quotes, as ['#NV'].")
    if isinstance(given, str) and ", " in given:
        raise ValueError(f"Write several values as a list: [{given}].")
    return given


_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
Character = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(lambda text: _CHARACTER_NAMES.get(str(text), text))
]
Codes = Annotated[Names | None, BeforeValidator(_codes)]
DateOrder = Literal["dmy", "mdy", "ymd"]


class DataOptions(Options):
    """Where the rows come from, and which of them are used."""

    path: str | None = None
    """A file, or a pattern such as `exports/*.csv` for several, which are stacked."""
    url: str | None = None
    """A database, as a SQLAlchemy URL."""
    query: str | None = None
    """The SELECT that gives the rows. It can only read, and a `${parameter}` in it is always a value."""
    password_env: str | None = None
    """The environment variable that holds the database's password."""
    derive: dict[str, str] = {}
    """New columns, each a SQL expression, as in `{obese: bmi >= 30}`."""
    where: Names = []
    """SQL conditions that a row must meet. The report counts the rows that each removes."""
    missing: Codes = None
    """Values that mean missing in any column, such as `-99` or `NA`. `[]` says that a label `NA` is a real one."""
    sheet: str | None = None
    """A workbook's sheet, by name or number. Needed only when several have the spec's columns."""
    encoding: str = "utf-8"
    """A text file's encoding, such as `cp1252` or `utf-16`."""
    delimiter: Character | None = None
    """The separator, when it is not a comma, semicolon, tab or pipe."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if numbers such as `1,234` could be read in two ways."""
    thousands: Literal[".", ",", " ", "'"] | None = None
    """The thousands mark, for the same purpose."""
    date_order: DateOrder | None = None
    """The order of day, month and year, if dates such as `01/02/2024` could be read in two ways."""
    names: Names = []
    """The columns' names, in order, for a text file or a sheet that has no header."""
    skip: int = Field(default=0, ge=0)
    """Lines to pass over before looking for the header."""
    subheader: int = Field(default=0, ge=0)
    """Rows beneath the header, such as units or a survey's questions, that are not data."""
    footer: int = Field(default=0, ge=0)
    """Rows at the end, such as totals or notes, that are not data. Empty rows do not count."""

    @property
    def decimal_mark(self) -> str | None:
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding. Usual ones are utf-8, cp1252 and utf-16.") from None
        return codecs.lookup(name).name


class Variable(Options):
    """How a column is read and shown. Put these keys under its name, as in `age: {unit: year, per: 10}`."""

    label: str | None = None
    """Its name in the report."""
    unit: str | None = None
    """Its unit, in the singular. `%` also lets a value written `12%` be read as 12."""
    per: float = Field(default=1, gt=0)
    """Show its odds ratio for this many units, such as 10 years. The coefficient stays that of one unit."""
    type: Literal["numeric", "categorical", "date"] | None = None
    """Its type, if the values do not show it, as when 1, 2 and 3 are codes for categories."""
    reference: str | None = None
    """The level that others are compared with. By default, the first in sorted order."""
    levels: dict[str, str] = {}
    """A label for each value, as in `{0: No, 1: Yes}`. Values with the same label are merged."""
    order: Names = []
    """Levels in the order to show them. The first is then the default reference."""
    missing: Codes = None
    """Values that mean missing in this column. `[]` says that a label `NA` is a real one."""

    @field_validator("levels", mode="before")
    @classmethod
    def _levels_are_a_mapping(cls, levels: Any) -> Any:
        if isinstance(levels, list):
            raise ValueError("This maps values to labels, as {1: Open, 2: Dome}. To order levels, use `order`.")
        return levels

    @property
    def describes_levels(self) -> bool:
        return self.type == "categorical" or bool(self.levels or self.reference or self.order)

    def over(self, defaults: "Variable") -> "Variable":
        """These settings, with `defaults` for whatever they leave out."""
        return defaults.model_copy(update=self.model_dump(exclude_unset=True))
