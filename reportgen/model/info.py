"""What a model is, as a report needs to know it: its settings, and the words for its parts."""

from typing import Literal

from reportgen.data.disclosure import Disclosure
from reportgen.data.sample import OutcomeInfo, VariableInfo
from reportgen.data.types.labels import TRUTH
from reportgen.document.words import Noun, plural, sentence
from reportgen.model.families.links import SCALE_NAMES, LinkName
from reportgen.model.inference import Errors
from reportgen.model.study import Study
from reportgen.schema import Record

Method = Literal["ml", "firth"]


class ModelInfo(Record):
    name: str
    origin: Literal["fitted", "saved", "predicted"] = "fitted"
    formula: str
    link: LinkName = "logit"
    method: Method = "ml"
    errors: Errors = "model"
    cluster: str | None = None
    intervals: Literal["profile", "wald"] = "wald"
    confidence: float = 0.95
    outcome: OutcomeInfo
    variables: dict[str, VariableInfo]
    predictors: list[str]
    grouped: bool = False
    statements: dict[str, str] = {}  # the author's own, on the conditions that data cannot show
    study: Study = Study()
    exposure: str | None = None
    disclosure: Disclosure = Disclosure()

    @property
    def unit(self) -> Noun:
        return self.study.noun

    @property
    def alpha(self) -> float:
        return round(1 - self.confidence, 12)

    @property
    def event(self) -> str:
        """What follows 'the probability of'."""
        outcome = self.outcome
        labelled = outcome.label not in outcome.columns
        if outcome.event is None:
            return outcome.label if labelled else f"“{outcome.label}”"
        return outcome.label if labelled and TRUTH.get(outcome.event.lower()) else f"{outcome.label} = {outcome.event}"

    @property
    def scale(self) -> str:
        return SCALE_NAMES[self.link]

    @property
    def ratios(self) -> bool:
        return self.link == "logit"

    @property
    def effect(self) -> str:
        return "odds ratio" if self.ratios else f"difference in {self.scale}"

    @property
    def kind(self) -> str:
        return f"{'logistic' if self.ratios else self.scale} regression"

    @property
    def independent(self) -> bool:
        """Whether the cases are taken to be independent, as the classical tests of fit assume."""
        return self.errors not in ("cluster", "quasi")

    @property
    def interval_name(self) -> str:
        if self.intervals == "profile":
            return "penalised profile-likelihood" if self.method == "firth" else "profile-likelihood"
        names = {"model": "Wald", "quasi": "quasi-binomial Wald (t)", "cluster": "cluster-robust Wald"}
        return names.get(self.errors, f"robust ({self.errors.upper()}) Wald")

    @property
    def test_name(self) -> str:
        if self.errors == "model":
            return "penalised likelihood-ratio" if self.method == "firth" else "likelihood-ratio"
        return "quasi-binomial F" if self.errors == "quasi" else self.interval_name

    @property
    def test_symbol(self) -> str:
        return {"model": "G", "quasi": "F"}.get(self.errors, "χ²")

    def label(self, name: str) -> str:
        return self.variables[name].label if name in self.variables else name

    def heading(self, label: str) -> str:
        """A label at the start of a line. A column's own name keeps its case, as does a label such as pH."""
        word = label.partition(" ")[0]
        is_label = any(label.startswith(variable.label) and variable.labelled for variable in self.variables.values())
        return sentence(label) if is_label and word.islower() and "(" not in word else label

    def axis_label(self, name: str) -> str:
        variable = self.variables[name]
        unit = f" ({plural(variable.unit)})" if variable.unit and variable.kind == "numeric" else ""
        return self.heading(variable.label) + unit
