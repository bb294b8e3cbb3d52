"""Each kind of standard error, by the name that results store. A name that is not here is an error, never a default."""

from reportgen.model.variance.base import Variance
from reportgen.model.variance.model import ModelVariance
from reportgen.model.variance.quasi import QuasiVariance
from reportgen.model.variance.sandwich import ClusterVariance, EquationsVariance, RobustVariance
from reportgen.model.variance.survey import SurveyVariance

VARIANCES: dict[str, type[Variance]] = {
    "model": ModelVariance,
    "quasi": QuasiVariance,
    "hc0": RobustVariance,
    "hc1": RobustVariance,
    "hc2": RobustVariance,
    "hc3": RobustVariance,
    "cluster": ClusterVariance,
    "gee": EquationsVariance,
    "survey": SurveyVariance,
}
