"""Robust covariances, as R's sandwich package gives them: vcovHC, and vcovCL with its default for a glm.

statsmodels gives HC0 for all of HC0 to HC3, and scales clustered errors differently from R and Stata.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtridf, stdtrit

from reportgen.data.sample import Array
from reportgen.errors import NotApplicable
from reportgen.model.capabilities import INDEPENDENT, INDEPENDENT_GROUPS
from reportgen.model.families.clustered import cluster_numbers
from reportgen.model.findings import Finding, warning
from reportgen.model.inference import Test
from reportgen.model.info import ModelInfo
from reportgen.model.method import MethodNotes
from reportgen.model.solver.vectors import Vectors
from reportgen.model.variance.base import Variance

if TYPE_CHECKING:
    from reportgen.model.estimators.maximised import MaximisedFit

ZEILEIS = (
    "Zeileis A (2006). Object-oriented computation of sandwich estimators. Journal of Statistical Software 16(9), 1–16."
)
DONALD = (
    "Donald SG, Lang K (2007). Inference with difference-in-differences and other panel data. "
    "Review of Economics and Statistics 89, 221–233."
)
MANCL = (
    "Mancl LA, DeRouen TA (2001). A covariance estimator for GEE with improved small-sample properties. "
    "Biometrics 57, 126–134."
)
_LEVERAGE_POWERS = {"hc0": 0, "hc1": 0, "hc2": 1, "hc3": 2}  # MacKinnon and White (1985)
_FEW_CLUSTERS = 30


class RobustVariance(Variance):
    """For independent observations whose variance may not be the model's."""

    capabilities = frozenset({INDEPENDENT, INDEPENDENT_GROUPS})

    def __init__(self, fit: "MaximisedFit") -> None:
        estimate, kind = fit.estimate, fit.info.errors
        likelihood, coordinates, bread = estimate.likelihood, estimate.optimum.coordinates, estimate.inverse_information
        self.covariance = bread
        if not bread.size:
            return
        sample = fit.sample if estimate.separated_rows is None else fit.sample[~estimate.separated_rows]
        leverage = likelihood.leverage(coordinates, bread)
        if leverage is None and _LEVERAGE_POWERS[kind]:
            raise NotApplicable(f"{kind.upper()} needs leverages, which this kind of model lacks. Use `hc1`.")
        leverage = np.zeros(len(sample)) if leverage is None else leverage
        if leverage.max() > 1 - 1e-8:
            raise NotApplicable(
                "Robust standard errors are not valid here: a group is fitted exactly, so its residual says nothing "
                "about its variance. Use the model's own standard errors, or fewer terms."
            )
        meat = likelihood.score_products(coordinates, (1 - leverage) ** -_LEVERAGE_POWERS[kind])
        if kind == "hc1":
            meat *= sample.observations / (sample.observations - len(bread))
        self.covariance = bread @ meat @ bread

    @classmethod
    def notes(cls, info: ModelInfo) -> MethodNotes:
        name = f"robust ({info.errors.upper()}) Wald"
        return MethodNotes(name, name, "χ²", features=(f"{info.errors} standard errors",), references=(ZEILEIS,))


class ClusterVariance(Variance):
    """For cases that are related within clusters: Liang and Zeger (1986), Biometrika 73, 13–22.

    Intervals refer to t, on the clusters less the coefficients that are constant within them, as Donald and Lang
    (2007) advise for few clusters. The sandwich is too small by about df / clusters: Mancl and DeRouen (2001),
    Biometrics 57, 126–134. So the df are lowered until a 95% interval makes up for what `adjustment` does not.
    """

    def __init__(self, fit: "MaximisedFit") -> None:
        assert fit.info.cluster
        estimate = fit.estimate
        self.covariance = bread = estimate.inverse_information
        self.units = cluster_numbers([fit.sample.columns[fit.info.cluster]])
        clusters = estimate.clusters_in_limit(self.units)
        self._count = count = int(clusters.max(initial=-1)) + 1
        if not bread.size:
            return
        if count < 2:
            raise NotApplicable("Clustered standard errors need at least two clusters.")
        scores = estimate.likelihood.score_sums(estimate.optimum.coordinates, clusters)
        self.covariance = bread @ scores @ scores.T @ bread * self.adjustment(count)
        self.mark_single_clusters(estimate, self.units)
        df = cluster_df(fit.basis.vectors, fit.sample.trials, self.units, count)
        critical = stdtrit(df, 0.975) * np.sqrt(count / df / self.adjustment(count))
        self.df = max(round(stdtridf(0.975, critical)), 1)

    @staticmethod
    def adjustment(clusters: int) -> float:
        return clusters / (clusters - 1)

    @classmethod
    def notes(cls, info: ModelInfo) -> MethodNotes:
        cluster = info.label(info.cluster or "")
        return MethodNotes(
            "cluster-robust Wald (t)",
            "cluster-robust Wald",
            "F",
            uses_t=True,
            features=("cluster standard errors",),
            details=(
                f"Standard errors were clustered by {cluster}, with t and F on the clusters' degrees of freedom, "
                "lowered where needed to make up for the downward bias of such errors."
            ),
            dependence=f"The errors allow for dependence within {cluster}.",
            units="clusters",
            references=(ZEILEIS, DONALD, MANCL),
        )

    def test(self, statistic: float, df: int) -> Test:
        """Hotelling's T², which allows for estimating the covariance of several constraints from few clusters."""
        if self.df is None or not df:
            return Test.chi_square(statistic, df)
        if (df_residual := self.df - df + 1) < 1:
            return Test(df=df)
        return Test.f(max(statistic, 0) * df_residual / (df * self.df), df, df_residual)

    def findings(self) -> list[Finding]:
        if not 0 < self._count < _FEW_CLUSTERS:
            return []
        message = (
            f"There are only {self._count} clusters. The intervals allow for that by using t on {self.df} df, but can "
            "still be too narrow if the clusters differ much in size."
        )
        return [warning("few_clusters", message)]


class EquationsVariance(ClusterVariance):
    """GEE's own sandwich, which geepack and SAS give with no adjustment for the number of clusters."""

    @staticmethod
    def adjustment(clusters: int) -> float:
        return 1


def cluster_df(basis: Vectors, trials: Array, clusters: Array, count: int) -> int:
    """`count` clusters, less the design's directions that are constant within each; at least the intercept's one."""
    means = basis.sums_by(clusters, trials) / np.sqrt(np.bincount(clusters, trials))
    between = int((np.linalg.eigvalsh(means @ means.T) > 1 - 1e-8).sum())
    # With a coefficient for each cluster, only effects within clusters have intervals.
    return count - max(between, 1) if between < count else count - 1
