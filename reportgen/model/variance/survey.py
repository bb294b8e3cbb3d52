"""The design-based variance of a weighted fit, by linearisation, as R's `svyglm` gives it."""

from typing import TYPE_CHECKING

from reportgen.errors import NotApplicable
from reportgen.model import capabilities as can
from reportgen.model.findings import Finding, warning
from reportgen.model.info import ModelInfo
from reportgen.model.method import MethodNotes
from reportgen.model.variance.base import Variance

if TYPE_CHECKING:
    from reportgen.model.estimators.maximised import MaximisedFit

BINDER = (
    "Binder DA (1983). On the variances of asymptotically normal estimators from complex surveys. "
    "International Statistical Review 51, 279–292."
)
LUMLEY = "Lumley T (2010). Complex Surveys: A Guide to Analysis Using R. Wiley."
SURVEY = can.Capability(3, "It describes a survey's design, and the spec has no `survey`.")
_FEW_DF = 8


class SurveyVariance(Variance):
    capabilities = frozenset({SURVEY})
    forbids = frozenset({can.UNWEIGHTED, can.LIKELIHOOD, can.BINOMIAL, can.INFLUENCE, can.RESAMPLES})

    def __init__(self, fit: "MaximisedFit") -> None:
        rows, weights, estimate = fit.sample.in_design, fit.sample.weights, fit.estimate
        # As R: the design's df allow for one mean already, and thresholds after the first cost none.
        self.df, self.units, self._design_df = rows.df + 1 - fit.rank + fit.ancillary, rows.cluster, rows.df
        if self.df < 1:
            raise NotApplicable(
                f"The design has {rows.df:,} degrees of freedom here (its units less its strata), too few for "
                f"{fit.rank} parameters. Use fewer terms."
            )
        # Separated rows have scores of 0, and their clusters still count.
        likelihood, coordinates = estimate.full_likelihood, estimate.supremum.coordinates
        meat = rows.covariance(
            lambda groups: likelihood.score_sums(coordinates, groups),
            lambda multipliers: likelihood.score_products(coordinates, multipliers * weights),
        )
        bread = estimate.inverse_information @ estimate.finite.T
        self.covariance = bread @ meat @ bread.T
        if rows.cluster is not None:
            self.mark_single_clusters(estimate, rows.cluster)

    @classmethod
    def notes(cls, info: ModelInfo) -> MethodNotes:
        assert info.survey
        parts = {"weighted by": info.survey.weights, "stratified by": info.survey.strata}
        parts |= {"clustered by": info.survey.cluster, "with the finite population correction": info.survey.fpc}
        design = ", ".join(f"{words} {info.label(name)}" for words, name in parts.items() if name)
        return MethodNotes(
            "design-based Wald (t)",
            "design-based Wald",
            "F",
            fitting="weighted pseudo-likelihood",
            uses_t=True,
            features=("survey design",),
            meaning="Estimates and percentages are weighted, and counts are not.",
            details=(
                f"Variances came from linearisation under the survey's design ({design}), with the rows that were "
                "analysed taken as a subpopulation."
            ),
            dependence="The errors allow for the survey's design.",
            references=(BINDER, LUMLEY),
        )

    def findings(self) -> list[Finding]:
        if self._design_df >= _FEW_DF:
            return []
        message = f"The design has only {self._design_df} degrees of freedom here, so its standard errors are unstable."
        return [warning("few_clusters", message)]
