"""What a spec may say about a model."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from reportgen.formula.terms import Formula
from reportgen.model.families.links import LinkName
from reportgen.schema import Names, Options


def _formula(text: str) -> str:
    formula = Formula.parse(" ".join(text.split()))
    formula.computed  # noqa: B018 - reading it checks the outcome
    return formula.text


FormulaText = Annotated[str, AfterValidator(_formula)]


class Grouping(Options):
    """Summarise rows to events and trials."""

    by: Names = []
    """The columns that define a group. By default, the predictors."""
    min_trials: int = Field(default=1, ge=1)
    """Groups with fewer trials are left out, and counted in the report."""


class Clustered(Options):
    cluster: str
    """The column that tells which cases belong together."""


class ModelSettings(Options):
    event: str | None = None
    """The outcome's value that is modelled. Needed unless that is 1, true or yes."""
    link: LinkName = "logit"
    """The link function."""
    weights: str | None = None
    """A column of counts: how many identical cases a row stands for, or a proportion's trials."""
    grouping: Annotated[Grouping | None, BeforeValidator(lambda value: {} if value == "true" else value)] = None
    """Summarise rows to groups, which then are the observations."""
    method: Literal["ml", "firth"] = "ml"
    """Maximum likelihood, or Firth's penalised likelihood."""
    standard_errors: Literal["model", "hc0", "hc1", "hc2", "hc3", "quasi"] | Clustered = "model"
    """Robust, quasi-binomial, or `{cluster: COLUMN}`. Any but `model` makes intervals and tests Wald."""

    @property
    def errors(self) -> str:
        return "cluster" if isinstance(self.standard_errors, Clustered) else self.standard_errors

    @property
    def cluster(self) -> str | None:
        return self.standard_errors.cluster if isinstance(self.standard_errors, Clustered) else None


class Model(ModelSettings):
    """One of several models. What it leaves out comes from the top level."""

    formula: FormulaText
    """As in R."""


def features_of(settings: Model, formula: Formula) -> dict[str, tuple[str, str]]:
    """What a model asks for beyond a plain logistic regression: each feature's key in the spec, and its description.

    A kind of model lists the features that it takes, so a new one is refused by all those that do not know it.
    """
    features: dict[str, tuple[str, str]] = {}
    if settings.method != "ml":
        features[settings.method] = "method", f"`method: {settings.method}`"
    if settings.link != "logit":
        features["link"] = "link", f"`link: {settings.link}`"
    if settings.weights:
        features["weights"] = "weights", "`weights`"
    if settings.grouping:
        features["grouping"] = "grouping", "`grouping`"
    if settings.errors != "model":
        written = "{cluster: …}" if settings.cluster else settings.errors
        features[settings.errors] = "standard_errors", f"`standard_errors: {written}`"
    if formula.outcome_form != "single":
        features["trials"] = "formula", "an outcome of events and trials"
    if formula.offsets:
        features["offset"] = "formula", "an offset"
    if formula.groups.strata:
        features["strata"] = "formula", "strata()"
    if formula.groups.random_intercept:
        features["random_intercept"] = "formula", "a random intercept"
    return features
