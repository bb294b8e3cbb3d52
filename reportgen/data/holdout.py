"""What a spec may say about a holdout."""

from typing import Self

from pydantic import Field, model_validator

from reportgen.schema import Options, Probability


class HoldoutOptions(Options):
    """Rows to leave out of the fit, and to test the model on."""

    where: str | None = None
    """A SQL condition that picks the test rows, as in `year >= 2024`."""
    fraction: Probability | None = None
    """The share of the rows to draw at random instead. If the model has clusters, whole clusters are drawn."""
    seed: int = Field(default=0, ge=0)
    """The same seed draws the same rows from the same data."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.where is None) == (self.fraction is None):
            raise ValueError("Give either `where`, a condition, or `fraction`, such as 0.3.")
        if self.where and "seed" in self.model_fields_set:
            raise ValueError("`seed` goes with `fraction`: a condition draws nothing at random.")
        return self
