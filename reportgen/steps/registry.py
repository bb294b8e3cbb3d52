"""The steps that a spec can name, and those of the default report."""

from reportgen.steps.base import Step
from reportgen.steps.clusters.matched_logits import MatchedLogits
from reportgen.steps.clusters.matched_residuals import MatchedResiduals
from reportgen.steps.clusters.matched_sets import MatchedSets
from reportgen.steps.clusters.random_effects import RandomEffects
from reportgen.steps.clusters.working_correlation import WorkingCorrelation
from reportgen.steps.describe.allocation import Allocation
from reportgen.steps.describe.conditions import Conditions
from reportgen.steps.describe.crosstab import Crosstab
from reportgen.steps.describe.data import Data
from reportgen.steps.describe.imputation import Imputation
from reportgen.steps.describe.methods import Methods
from reportgen.steps.describe.prose import Prose
from reportgen.steps.describe.survey_design import SurveySummary
from reportgen.steps.describe.table_one import TableOne
from reportgen.steps.diagnostics.collinearity import Collinearity
from reportgen.steps.diagnostics.dispersion import Dispersion
from reportgen.steps.diagnostics.empirical_logit import EmpiricalLogit
from reportgen.steps.diagnostics.events_per_parameter import EventsPerParameter
from reportgen.steps.diagnostics.fit_statistics import FitStatistics
from reportgen.steps.diagnostics.fitted_curve import FittedCurve
from reportgen.steps.diagnostics.goodness_of_fit import GoodnessOfFit
from reportgen.steps.diagnostics.hosmer_lemeshow import HosmerLemeshow
from reportgen.steps.diagnostics.influence import Influence
from reportgen.steps.diagnostics.linearity import Linearity
from reportgen.steps.diagnostics.proportional_odds import ProportionalOdds
from reportgen.steps.diagnostics.residuals import Residuals
from reportgen.steps.diagnostics.sparse_fit import SparseFit
from reportgen.steps.effects.adjusted_risks import AdjustedRisks
from reportgen.steps.effects.category_probabilities import CategoryProbabilities
from reportgen.steps.effects.coefficients import Coefficients
from reportgen.steps.effects.contrasts import Contrasts
from reportgen.steps.effects.crude_adjusted import CrudeAdjusted
from reportgen.steps.effects.effect_plots import EffectPlots
from reportgen.steps.effects.effective_dose import EffectiveDose
from reportgen.steps.effects.exposure import Exposure
from reportgen.steps.effects.marginal_effects import MarginalEffects
from reportgen.steps.effects.predictions import Predictions
from reportgen.steps.effects.ratio_curve import RatioCurve
from reportgen.steps.effects.robustness import Robustness
from reportgen.steps.effects.subgroups import Subgroups
from reportgen.steps.effects.table_two import TableTwo
from reportgen.steps.plugins import StepsByName
from reportgen.steps.prediction.calibration import Calibration
from reportgen.steps.prediction.compare_predictions import ComparePredictions
from reportgen.steps.prediction.data_quality import DataQuality
from reportgen.steps.prediction.decision_curve import DecisionCurve
from reportgen.steps.prediction.discrimination import Discrimination
from reportgen.steps.prediction.expected_performance import ExpectedPerformance
from reportgen.steps.prediction.holdout import Holdout
from reportgen.steps.prediction.information_value import InformationValue
from reportgen.steps.prediction.scorecard import Scorecard
from reportgen.steps.prediction.stability import Stability
from reportgen.steps.prediction.validation import Validation
from reportgen.steps.tests.compare_models import CompareModels
from reportgen.steps.tests.likelihood_ratio import LikelihoodRatio
from reportgen.steps.tests.score_test import ScoreTest
from reportgen.steps.tests.wald_test import WaldTest

_ALL: list[type[Step]] = [
    Data,
    Allocation,
    TableOne,
    Crosstab,
    SurveySummary,
    Imputation,
    TableTwo,
    Exposure,
    Coefficients,
    MatchedSets,
    RandomEffects,
    WorkingCorrelation,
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
    CategoryProbabilities,
    EffectPlots,
    RatioCurve,
    EffectiveDose,
    FitStatistics,
    GoodnessOfFit,
    Dispersion,
    SparseFit,
    HosmerLemeshow,
    EmpiricalLogit,
    Residuals,
    MatchedLogits,
    MatchedResiduals,
    FittedCurve,
    ProportionalOdds,
    Linearity,
    Collinearity,
    Influence,
    EventsPerParameter,
    Discrimination,
    Calibration,
    DecisionCurve,
    Stability,
    DataQuality,
    ExpectedPerformance,
    Validation,
    Holdout,
    ComparePredictions,
    InformationValue,
    Scorecard,
    Robustness,
    Conditions,
    Methods,
    Prose,
]
STEPS = StepsByName(_ALL)

DEFAULT_FOR_FITS = [
    *("allocation", "table_one", "table_two", "exposure"),
    *("compare_predictions", "holdout"),
    *(
        "compare_models",
        "coefficients",
        "survey_design",
        "imputation",
        "matched_sets",
        "random_effects",
        "working_correlation",
    ),
    *("category_probabilities", "likelihood_ratio", "proportional_odds"),
    *("fit_statistics", "goodness_of_fit", "hosmer_lemeshow"),
    *("empirical_logit", "residuals", "matched_logits", "matched_residuals"),
    *("fitted_curve", "linearity", "collinearity", "discrimination", "conditions"),
    "methods",
]
DEFAULT_FOR_SCORES = [
    "compare_predictions",
    "discrimination",
    "calibration",
    "hosmer_lemeshow",
    "residuals",
    "stability",
    "data_quality",
    "expected_performance",
]
