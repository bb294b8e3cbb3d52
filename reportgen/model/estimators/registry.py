"""Every kind of model. To add one, write its file and list it here."""

from reportgen.formula.terms import Formula
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.conditional import Conditional
from reportgen.model.estimators.firth import Firth
from reportgen.model.estimators.gee import EstimatingEquations
from reportgen.model.estimators.glm import MaximumLikelihood
from reportgen.model.estimators.imputed import MultipleImputation
from reportgen.model.estimators.mixed import Mixed
from reportgen.model.estimators.multinomial import Multinomial
from reportgen.model.estimators.ordinal import Ordinal
from reportgen.model.estimators.poisson import ModifiedPoisson
from reportgen.model.options import Model

# The first that suits a spec is taken, so the most particular come first.
_ALL: list[Estimator] = [
    Ordinal(),
    Multinomial(),
    Conditional(),
    EstimatingEquations(),
    Mixed(),
    ModifiedPoisson(),
    Firth(),
    MaximumLikelihood(),
]
ESTIMATORS = {estimator.name: estimator for estimator in _ALL}


def estimator_for(settings: Model, formula: Formula) -> Estimator:
    name = next(estimator.name for estimator in _ALL if estimator.suits(settings, formula))
    return estimator_named(name, imputed=settings.impute is not None)


def estimator_named(name: str, imputed: bool) -> Estimator:
    return MultipleImputation(ESTIMATORS[name]) if imputed else ESTIMATORS[name]
