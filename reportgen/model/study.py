"""What the author says of the study, which the data cannot show."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from reportgen.document.words import Noun
from reportgen.schema import Options


class Study(Options):
    """What kind of study the data come from."""

    design: Literal["trial", "cohort", "cross_sectional", "case_control"] | None = None
    """It decides what is shown: a case-control study has no risks, for example. See [Papers](papers.md#the-study)."""
    unit: str = Field(default="observation", min_length=1)
    """What the report calls one subject, in the singular: `participant`, `birth`, `loan`."""
    units: str | None = None
    """Its plural, if that is not formed in the usual way."""
    allocation: Literal["equal"] | dict[str, Annotated[float, Field(gt=0)]] | None = None
    """A trial's planned split between its arms, to be tested: `equal`, or as `{control: 2, treated: 1}`."""

    @field_validator("allocation", mode="before")
    @classmethod
    def _equal_ratio(cls, value: Any) -> Any:
        """1:1 and 50/50 are equal splits. Any other ratio must name its arms."""
        if isinstance(value, dict) or value in (None, "equal"):
            return value
        parts = value if isinstance(value, list) else str(value).replace("/", ":").split(":")
        if len(parts) > 1 and len({str(part).strip() for part in parts}) == 1:
            return "equal"
        raise ValueError("Write `equal`, or give each arm its share, as {control: 2, treated: 1}.")

    @property
    def noun(self) -> Noun:
        return Noun(self.unit, self.units) if self.units else Noun.of(self.unit)

    def with_noun_of(self, other: "Study") -> "Study":
        """A saved model's word for its subjects stands, unless the spec gives its own."""
        if "unit" in self.model_fields_set:
            return self
        return self.model_copy(update={"unit": other.unit, "units": other.units})

    @property
    def is_trial(self) -> bool:
        return self.design == "trial"

    @property
    def is_case_control(self) -> bool:
        return self.design == "case_control"
