"""The keys of a spec."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    SkipValidation,
    field_validator,
    model_validator,
)

from reportgen.data.disclosure import DEFAULT_MIN_CASES
from reportgen.data.holdout import HoldoutOptions
from reportgen.data.options import DataOptions, Variable
from reportgen.errors import Key
from reportgen.model.options import FormulaText, Model, ModelSettings
from reportgen.model.study import Study
from reportgen.schema import Names, Options, as_list
from reportgen.spec.text import BACKSLASH_HINT

Format = Literal["html", "md", "docx", "pdf", "xlsx"]


def _path(text: str) -> str:
    if re.search("[\x00-\x1f\x85]", text):
        raise ValueError(BACKSLASH_HINT)
    return text.replace("\\", "/")


PathText = Annotated[str, AfterValidator(_path)]


class Statements(Options):
    """Your own words on what the data cannot show, for the section Conditions."""

    randomness: str | None = None
    """How the cases were sampled or assigned."""
    independence: str | None = None
    """Why cases are, or are not, independent of each other."""


class Check(Options):
    """Each check is a number with its bounds, or a finding that must not occur. See [Monitoring](monitoring.md)."""

    metric: str | None = None
    """A number, such as `discrimination.auc`. In place of a row's name, `*` stands for every row."""
    min: float | None = None
    """Its lowest acceptable value."""
    max: float | None = None
    """Its highest acceptable value."""
    max_drop: float | None = Field(default=None, ge=0)
    """How far it may fall below the saved model's baseline."""
    max_rise: float | None = Field(default=None, ge=0)
    """How far it may rise above the saved model's baseline."""
    demand_evidence: bool = False
    """Fail unless the whole interval is within the bounds. Otherwise, fail only if it is wholly outside them."""
    window: int = Field(default=1, ge=1, le=120)
    """How many of the history's periods to pool, ending with this one."""
    forbid: str | None = None
    """A finding's code, such as `separation`."""
    scope: Literal["all", "overall", "segments"] = "all"
    """Whether it applies to the overall analysis, to each segment, or to both."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        bounded = self.min is not None or self.max is not None or self.is_relative
        if (self.metric is None) == (self.forbid is None) or bounded != (self.metric is not None):
            raise ValueError("A check is either `metric` with `min` or `max`, or `forbid` with a finding's code.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("Its `min` is above its `max`.")
        if self.forbid and (self.demand_evidence or self.window > 1):
            raise ValueError("`window` and `demand_evidence` go with `metric`, and not with `forbid`.")
        return self

    @property
    def is_relative(self) -> bool:
        return self.max_drop is not None or self.max_rise is not None

    def bounds_around(self, baseline: float) -> tuple[float | None, float | None]:
        """Where a bound is given in both ways, the tighter holds."""
        lows = [self.min, None if self.max_drop is None else baseline - self.max_drop]
        highs = [self.max, None if self.max_rise is None else baseline + self.max_rise]
        least = max((low for low in lows if low is not None), default=None)
        return least, min((high for high in highs if high is not None), default=None)


OUTPUT_PATHS = ("logo", "reference_docx", "style", "templates")


class Output(Options):
    """What is written, and how it looks."""

    formats: Annotated[list[Format], BeforeValidator(as_list)] = ["html", "md"]
    """The kinds of file to write. `results.json` is always written too."""
    single_file: bool = False
    """Keep every segment in the one HTML file. Otherwise, with more than four, each gets a page of its own."""
    figures: Annotated[list[Literal["pdf", "svg", "png", "tiff"]], BeforeValidator(as_list)] = []
    """Also write each figure as a file in these formats. PNG and TIFF are at 300 dpi."""
    style: PathText | None = None
    """A matplotlib style sheet for the plots."""
    templates: PathText | None = None
    """A folder of templates that override or extend the built-in ones."""
    reference_docx: PathText | None = None
    """A Word document whose styles the report takes."""
    logo: PathText | None = None
    """A PNG, JPEG or SVG picture, shown above the title."""
    accent: str | None = None
    """A colour for rules and marks, as `"#7a1f3d"`."""
    digits: int = Field(default=3, ge=2, le=8)
    """The digits shown. Stored results are never rounded."""
    ratio_decimals: int | None = Field(default=None, ge=1, le=8)
    """A fixed number of decimals for odds ratios and other ratios, as many journals ask."""
    min_cases: int = Field(default=DEFAULT_MIN_CASES, ge=1)
    """Describe no group of fewer cases than this. 1 withholds nothing. See [Privacy](privacy.md)."""
    min_count: int = Field(default=1, ge=1)
    """Withhold small counts of events and of non-events: 11 withholds those from 1 to 10."""
    hide_spec: bool = False
    """Leave the spec out of every file, with its conditions, its query and its parameters."""

    @field_validator("accent", mode="before")
    @classmethod
    def _colour(cls, text: Any) -> str:
        if not re.fullmatch("#([0-9a-fA-F]{3}){1,2}", str(text)):
            raise ValueError('Write a colour in quotes, as "#7a1f3d": without them, # starts a comment.')
        return text


class Source(DataOptions):
    __doc__ = DataOptions.__doc__

    @field_validator("path")
    @classmethod
    def _portable(cls, text: str | None) -> str | None:
        return text and _path(text)


class Spec(ModelSettings):
    """An analysis. `data` and `formula` alone give a full report."""

    _shown_params: dict[str, str] = PrivateAttr(default_factory=dict)

    extends: Names = []
    """One or more specs whose settings this one starts from. See [Many runs](many_runs.md)."""
    data: Annotated[
        Source,
        BeforeValidator(lambda v: {"path": v} if isinstance(v, str) else v, json_schema_input_type=Source | str),
    ] = Field(default_factory=Source)
    """A file, or the keys under `data`."""
    formula: FormulaText | None = None
    """The model, as in R: `outcome ~ predictors`."""
    models: dict[str, Model] = {}
    """Several named models in place of `formula`, all fitted on the same rows."""
    fitted: PathText | dict[str, PathText] | None = None
    """A saved model to score the data with, in place of `formula`; or several, each under a name."""
    holdout: HoldoutOptions | None = None
    """Rows to keep out of the fit, and to test the model on."""
    outcome: str | None = None
    """The outcome's column. Needed with `predicted`, and with `fitted` if the column has another name now."""
    predicted: str | None = None
    """In place of `formula`: a column of probabilities from another system, to check against `outcome`."""
    exposure: str | None = None
    """The predictor that the study is about. The summary leads with its effect in the last model."""
    study: Study = Field(default_factory=Study)
    """The study's design, and what to call its subjects."""
    variables: dict[str, Variable] = {}
    """Labels, units, types and levels, by column."""
    params: dict[str, str | None] = {}
    """Values for `${name}` in the spec. `--param name=value` overrides one, and is required for one left empty."""
    for_each: dict[str, Names] = {}
    """One run for each combination of these parameters: lists, or ranges of months such as `2024-01..2024-06`."""
    segments: Names = []
    """Columns whose values split the data. The whole analysis is run again for each segment."""
    retired: Annotated[list[dict[str, str]], BeforeValidator(as_list)] = []
    """Segments of the saved model that have closed, as `[{region: West}]`. Any other fails the run if it vanishes, or
    if it repeats an earlier period's rows."""
    unseen_levels: Literal["refuse", "skip"] = "refuse"
    """What to do with rows at a level that the saved model does not know. Those skipped are counted in a warning."""
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    """The level of every interval. With 0.95, tests are at the 5% level."""
    interval: Literal["profile", "wald"] = "profile"
    """How the intervals of coefficients and odds ratios are formed."""
    steps: SkipValidation[list[Any]] = []
    """The tests, tables and plots, in order. `default` stands for those of the default report."""
    conditions: Statements = Field(default_factory=Statements)
    """The author's statements on randomness and independence."""
    checks: list[Check] = []
    """What must hold. A failure exits 1."""
    history: PathText | None = None
    """A folder that keeps each period's results."""
    period: str | None = None
    """The run's name in the history, such as `${month}`. A rerun of a period replaces it."""
    title: str | None = None
    """The report's title."""
    subtitle: str | None = None
    """A line beneath the title."""
    authors: Names = []
    """Shown beneath the title."""
    explain: bool = False
    """Work each test through, for teaching."""
    output: Output = Field(default_factory=Output)
    """Formats and appearance."""

    @property
    def shown_params(self) -> dict[str, str]:
        """The parameters as a report may show them."""
        return self._shown_params

    @property
    def saved_paths(self) -> dict[str, str]:
        """The file of each saved model, by name."""
        return {"main": self.fitted} if isinstance(self.fitted, str) and self.fitted else dict(self.fitted or {})

    @property
    def all_models(self) -> dict[str, Model]:
        """Each model to fit, with the top-level settings as its defaults."""
        defaults = {name: getattr(self, name) for name in ModelSettings.model_fields}
        written = {"main": Model.model_construct(formula=self.formula)} if self.formula else self.models
        return {
            name: model.model_copy(update={k: v for k, v in defaults.items() if k not in model.model_fields_set})
            for name, model in written.items()
        }

    def key_of(self, model: str, setting: str) -> Key:
        """Where a model's setting is written."""
        is_own = model in self.models and setting in self.models[model].model_fields_set
        return ("models", model, setting) if is_own else (setting,)
