"""What a model is, as a report needs to know it: its settings, and the words for its parts."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, InstanceOf

from reportgen.data.derivation import Derivation
from reportgen.data.disclosure import Disclosure
from reportgen.data.sample import OutcomeInfo, VariableInfo
from reportgen.data.spelling import TRUTH
from reportgen.data.survey.design import SurveyOptions
from reportgen.document.words import Noun, plural, qualified, sentence
from reportgen.model import capabilities as can
from reportgen.model.method import EffectScale, MethodNotes
from reportgen.model.options import Impute
from reportgen.model.study import Study
from reportgen.schema import Record

if TYPE_CHECKING:
    from reportgen.formula.terms import Formula
    from reportgen.model.estimators.base import Estimator

_OF_SCORES = frozenset(
    {can.BINARY, can.PREDICTS, can.UNWEIGHTED, can.EXPECTED_COUNTS, can.INDEPENDENT, can.INDEPENDENT_GROUPS}
)


class ModelInfo(Record):
    name: str
    origin: Literal["fitted", "saved", "predicted"] = "fitted"
    formula: str
    link: str = "logit"
    method: str = "ml"  # the name of its estimator
    errors: str = "model"  # the name of its variance
    cluster: str | None = None
    intervals: Literal["profile", "wald"] = "wald"
    confidence: float = 0.95
    outcome: OutcomeInfo
    variables: dict[str, VariableInfo]
    predictors: list[str]
    grouped: bool = False
    statements: dict[str, str] = {}  # the author's own, on the conditions that data cannot show
    impute: Impute | None = None
    survey: SurveyOptions | None = None
    study: Study = Study()
    exposure: str | None = None
    disclosure: Disclosure = Disclosure()
    holdout: str = ""  # which rows were kept for testing, in words
    in_sample: bool = False  # a saved model is scoring rows that it was fitted to
    derivations: dict[str, InstanceOf[Derivation]] = Field(default={}, exclude=True)  # for the run, and not stored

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
        if outcome.reference is not None and outcome.event is not None:
            return f"{outcome.label} = {outcome.event} rather than {outcome.reference}"
        if outcome.categories:
            return f"{'a higher' if outcome.reference is None else 'each'} category of {outcome.label}"
        if outcome.event is None:
            return outcome.label if labelled else f"“{outcome.label}”"
        if labelled and TRUTH.get(outcome.event.lower()):
            return outcome.label
        phrase = qualified(outcome.label, outcome.event) if labelled else None
        return phrase or f"{outcome.label} = {outcome.event}"

    def for_equation(self, outcome: str | None) -> "ModelInfo":
        """The words for one outcome's equation, where each has its own."""
        if outcome is None:
            return self
        return self.model_copy(update={"outcome": self.outcome.model_copy(update={"event": outcome})})

    @property
    def modelled(self) -> str:
        """What follows 'We modelled'."""
        if self.outcome.categories:
            return self.outcome.label
        gives_risks = {can.PREDICTS, can.RISKS} <= self.capabilities
        return f"the {'probability' if gives_risks else 'odds'} of {self.event}"

    def cluster_in(self, formula: "Formula") -> str | None:
        """The column that tells which rows belong together: that of clustered errors, or of a random intercept."""
        return self.cluster or formula.groups.random_intercept

    @property
    def estimator(self) -> "Estimator":
        from reportgen.model.estimators.registry import estimator_named  # each of them imports this module

        return estimator_named(self.method, imputed=self.impute is not None)

    @property
    def capabilities(self) -> frozenset[can.Capability]:
        if self.origin == "fitted":
            claimed = self.estimator.capabilities(self)
        else:
            claimed = _OF_SCORES | {can.BASELINE} if self.origin == "saved" else _OF_SCORES
            if self.errors == "cluster":
                claimed -= {can.INDEPENDENT, can.INDEPENDENT_GROUPS}
        if self.holdout:
            claimed |= {can.HELD_OUT}
        if self.holdout or (self.origin == "saved" and not self.in_sample):
            claimed |= {can.NEW_CASES}
        if not self.study.is_case_control:
            claimed |= {can.RISKS}
        return claimed.union(*(capability.implies for capability in claimed))

    @property
    def scale(self) -> EffectScale:
        return self.estimator.scale(self)

    @property
    def notes(self) -> MethodNotes:
        return self.estimator.notes(self)

    @property
    def ratios(self) -> bool:
        return self.scale.is_ratio

    @property
    def effect(self) -> str:
        return self.scale.effect

    @property
    def kind(self) -> str:
        return self.notes.regression

    @property
    def independent(self) -> bool:
        """Whether the cases are taken to be independent, as the classical tests of fit assume."""
        return can.INDEPENDENT in self.capabilities

    @property
    def independent_rows(self) -> bool:
        """The same, for the values that were observed, whatever was imputed."""
        return self.model_copy(update={"impute": None}).independent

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
