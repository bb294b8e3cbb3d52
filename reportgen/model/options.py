"""What a spec may say about a model."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from reportgen import limits
from reportgen.data.sample import FamilyName
from reportgen.data.survey.design import SurveyOptions
from reportgen.formula.terms import Formula
from reportgen.model.families.links import LinkName
from reportgen.schema import Names, Options


def _formula(text: str) -> str:
    formula = Formula.parse(" ".join(text.split()))
    formula.computed  # noqa: B018 - reading it checks the outcome
    return formula.text


def _link(name: Any) -> Any:
    if name == "log":
        raise ValueError("For risk ratios, remove `link` and write `method: modified_poisson`.")
    return name


FormulaText = Annotated[str, AfterValidator(_formula)]


class Grouping(Options):
    """Pool rows into groups of events and trials. `grouping: true` takes the defaults."""

    by: Names = []
    """The columns that define a group. By default, the predictors."""
    min_trials: int = Field(default=1, ge=1)
    """Groups with fewer trials are left out, and counted in the report."""


class Clustered(Options):
    """For clustered errors, or for GEE."""

    cluster: str
    """The column that tells which cases belong together."""


class Impute(Options):
    """Fill in missing predictors several times, and pool the fits. A row that lacks the outcome is left out."""

    imputations: int = Field(default=20, ge=2, le=limits.IMPUTATIONS)
    """How many completed copies of the data to make."""
    auxiliary: Names = []
    """Columns outside the model that help to predict the missing values. They may have gaps too."""
    iterations: int = Field(default=10, ge=1, le=limits.ITERATIONS)
    """How many times the gaps are filled again before a copy is kept. Raise it if the report says that they drift."""
    seed: int = Field(default=0, ge=0)
    """The same seed gives the same result, however the work is shared out."""


class ModelSettings(Options):
    family: FamilyName = "binomial"
    """The kind of outcome: `binomial` for yes or no, `ordinal` for ordered categories, `multinomial` for others."""
    event: str | None = None
    """The outcome's value whose probability is modelled, such as `died`. Not needed if it is 1, true or yes."""
    link: Annotated[LinkName, BeforeValidator(_link)] = "logit"
    """The link function."""
    weights: str | None = None
    """A column of counts: how many identical cases a row stands for, or a proportion's trials."""
    grouping: Annotated[Grouping | None, BeforeValidator(lambda value: {} if value == "true" else value)] = None
    """Pool rows into groups of events and trials. Residuals and tests of fit are then those of the groups."""
    method: Literal["ml", "firth", "modified_poisson", "gee"] = "ml"
    """`ml` is maximum likelihood, `firth` suits few events or separation, `modified_poisson` gives risk ratios, and
    `gee` gives effects averaged over a clustered population."""
    standard_errors: Literal["model", "hc0", "hc1", "hc2", "hc3", "quasi"] | Clustered = "model"
    """`model` for the usual errors; `hc0`, `hc1`, `hc2` or `hc3` for robust ones; `quasi` for overdispersed groups; or
    `{cluster: COLUMN}` for related rows."""
    survey: SurveyOptions | None = None
    """Sampling weights, with any strata, clusters and finite populations."""
    impute: Annotated[Impute | None, BeforeValidator(lambda value: {} if value == "true" else value)] = None
    """Multiple imputation of missing predictors."""

    @property
    def errors(self) -> str:
        if self.survey:
            return "survey"
        return "cluster" if isinstance(self.standard_errors, Clustered) else self.standard_errors

    @property
    def cluster(self) -> str | None:
        return self.standard_errors.cluster if isinstance(self.standard_errors, Clustered) else None


class Model(ModelSettings):
    """Each model has a name, and these keys under it. A key that it leaves out comes from the top level."""

    formula: FormulaText
    """As in R."""


def features_of(settings: Model, formula: Formula) -> dict[str, tuple[str, str]]:
    """What a model asks for beyond a plain logistic regression: each feature's key in the spec, and its description.

    A kind of model lists the features that it takes, so a new one is refused by all those that do not know it.
    """
    features: dict[str, tuple[str, str]] = {}
    if settings.family != "binomial":
        features[settings.family] = "family", f"`family: {settings.family}`"
    if settings.method != "ml":
        features[settings.method] = "method", f"`method: {settings.method}`"
    if settings.link != "logit":
        features["link"] = "link", f"`link: {settings.link}`"
    if settings.weights:
        features["weights"] = "weights", "`weights`"
    if settings.grouping:
        features["grouping"] = "grouping", "`grouping`"
    if settings.survey:
        features["survey"] = "survey", "`survey`"
    elif settings.errors != "model":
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


def survey_conflicts(settings: Model, formula: Formula) -> Iterator[tuple[str, str]]:
    if settings.standard_errors != "model":
        yield "standard_errors", "A survey's errors come from its design. Name any clusters under `survey` instead."
    for feature, (key, description) in features_of(settings, formula).items():
        if feature in ("weights", "grouping", "trials"):
            yield key, f"`survey` needs one row for each sampled case, so it cannot be combined with {description}."
