"""What a kind of model says of itself, before and after the data are read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

from reportgen.data.sample import Account, Sample
from reportgen.formula.design import Design
from reportgen.formula.splines import State
from reportgen.formula.terms import Formula
from reportgen.model.capabilities import Capability
from reportgen.model.fitted import Fitted
from reportgen.model.info import ModelInfo
from reportgen.model.method import LINK_SCALES, EffectScale, MethodNotes
from reportgen.model.options import Model, features_of, survey_conflicts
from reportgen.model.variance.registry import VARIANCES


class Estimator(ABC):
    name: ClassVar[str]  # stored as the model's `method`
    title: ClassVar[str]  # as an error names it
    takes: ClassVar[frozenset[str]]  # the features of a spec that it supports: see `features_of`
    claims: ClassVar[frozenset[Capability]]  # besides those of its variance

    @abstractmethod
    def suits(self, settings: Model, formula: Formula) -> bool:
        """Whether a spec asks for this kind of model."""

    @abstractmethod
    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        """Raises NotApplicable if the data cannot support the model, and FitError if its maximum cannot be found."""

    def conflicts(self, settings: Model, formula: Formula) -> Iterator[tuple[str, str]]:
        """Each key that this kind cannot take, with the reason. They are refused before the data are read."""
        for feature, (key, description) in features_of(settings, formula).items():
            if feature not in self.takes:
                yield key, f"{self.title} cannot be combined with {description}. Remove one of the two."
        if settings.survey:
            yield from survey_conflicts(settings, formula)

    def identifiers(self, settings: Model, formula: Formula) -> list[str]:
        """The columns that tell which rows belong together. Their values are never shown."""
        in_survey = settings.survey.identifiers if settings.survey else []
        return [*filter(None, [settings.cluster]), *formula.groups.columns, *in_survey]

    def design(self, formula: Formula, sample: Sample, state: dict[str, State] | None = None) -> Design:
        return Design.learn(formula, sample, state)

    def prepared(self, info: ModelInfo, sample: Sample, design: Design, spread: Callable[..., Iterable[Any]]) -> Sample:
        """The sample to fit, made from the rows that were read. `spread` runs independent tasks on the workers."""
        return sample

    def link(self, settings: Model) -> str:
        return settings.link

    def errors(self, settings: Model) -> str:
        """The name of its variance."""
        return settings.errors

    def profiles(self, settings: Model) -> bool:
        """Whether it can give profile-likelihood intervals."""
        return self.errors(settings) == "model"

    def capabilities(self, info: ModelInfo) -> frozenset[Capability]:
        variance = VARIANCES[info.errors]
        return (self.claims | variance.capabilities) - variance.forbids

    def scale(self, info: ModelInfo) -> EffectScale:
        return LINK_SCALES[info.link]

    def notes(self, info: ModelInfo) -> MethodNotes:
        notes = VARIANCES[info.errors].notes(info)
        if info.link == "logit":
            return notes
        return replace(notes, regression=f"{info.scale} regression", features=(f"{info.link} link", *notes.features))
