"""One file for each analysis step."""

from reportgen.steps.adjusted_risks import AdjustedRisks
from reportgen.steps.calibration import Calibration
from reportgen.steps.coefficients import Coefficients
from reportgen.steps.collinearity import Collinearity
from reportgen.steps.compare_models import CompareModels
from reportgen.steps.conditions import Conditions
from reportgen.steps.contrasts import Contrasts
from reportgen.steps.crude_adjusted import CrudeAdjusted
from reportgen.steps.data import Data
from reportgen.steps.decision_curve import DecisionCurve
from reportgen.steps.discrimination import Discrimination
from reportgen.steps.dispersion import Dispersion
from reportgen.steps.effect_plots import EffectPlots
from reportgen.steps.empirical_logit import EmpiricalLogit
from reportgen.steps.events_per_parameter import EventsPerParameter
from reportgen.steps.fit_statistics import FitStatistics
from reportgen.steps.fitted_curve import FittedCurve
from reportgen.steps.goodness_of_fit import GoodnessOfFit
from reportgen.steps.hosmer_lemeshow import HosmerLemeshow
from reportgen.steps.influence import Influence
from reportgen.steps.likelihood_ratio import LikelihoodRatio
from reportgen.steps.linearity import Linearity
from reportgen.steps.marginal_effects import MarginalEffects
from reportgen.steps.methods import Methods
from reportgen.steps.predictions import Predictions
from reportgen.steps.prose import Prose
from reportgen.steps.residuals import Residuals
from reportgen.steps.robustness import Robustness
from reportgen.steps.score_test import ScoreTest
from reportgen.steps.sparse_fit import SparseFit
from reportgen.steps.stability import Stability
from reportgen.steps.step import Step
from reportgen.steps.subgroups import Subgroups
from reportgen.steps.table_one import TableOne
from reportgen.steps.validation import Validation
from reportgen.steps.wald_test import WaldTest

_ALL: list[type[Step]] = [
    Data,
    TableOne,
    Coefficients,
    CrudeAdjusted,
    LikelihoodRatio,
    CompareModels,
    WaldTest,
    ScoreTest,
    Contrasts,
    Subgroups,
    MarginalEffects,
    AdjustedRisks,
    Predictions,
    EffectPlots,
    FitStatistics,
    GoodnessOfFit,
    Dispersion,
    SparseFit,
    HosmerLemeshow,
    EmpiricalLogit,
    Residuals,
    FittedCurve,
    Linearity,
    Collinearity,
    Influence,
    EventsPerParameter,
    Discrimination,
    Calibration,
    DecisionCurve,
    Stability,
    Validation,
    Robustness,
    Conditions,
    Methods,
    Prose,
]
STEPS = {step.name: step for step in _ALL}

DEFAULT_FOR_FITS = [
    *("compare_models", "coefficients", "likelihood_ratio", "fit_statistics", "goodness_of_fit", "hosmer_lemeshow"),
    *("empirical_logit", "residuals", "fitted_curve", "linearity", "collinearity", "discrimination", "conditions"),
]
DEFAULT_FOR_SCORES = ["discrimination", "calibration", "hosmer_lemeshow", "residuals", "stability"]
