"""The binomial model with a random intercept, as R's `lme4::glmer` with `nAGQ = 25`."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.data.sample import Account, Array, Sample
from reportgen.errors import FitError, NotApplicable
from reportgen.formula.design import Design
from reportgen.formula.terms import Formula
from reportgen.model import capabilities as can
from reportgen.model.estimators.base import Estimator
from reportgen.model.estimators.glm import BINOMIAL_FEATURES
from reportgen.model.estimators.maximised import MaximisedFit
from reportgen.model.families.averaged_link import AveragedLink
from reportgen.model.families.binomial import BinomialLikelihood
from reportgen.model.families.clustered import Clusters, cluster_numbers
from reportgen.model.families.links import link_named
from reportgen.model.families.random_intercept import ZERO_BELOW, RandomInterceptLikelihood, accurately_maximised
from reportgen.model.findings import Finding, warning
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Test, critical_value
from reportgen.model.info import ModelInfo
from reportgen.model.method import EffectScale, MethodNotes
from reportgen.model.options import Model
from reportgen.model.responses import AveragedResponse
from reportgen.model.solver import profile
from reportgen.model.solver.estimate import Estimate
from reportgen.model.solver.newton import FOR_VALUE, maximise
from reportgen.model.variance.sandwich import cluster_df

RANDOM_INTERCEPT = can.Capability(3, "It is for a model with a random intercept, such as (1 | site).")
PINHEIRO = (
    "Pinheiro JC, Chao EC (2006). Efficient Laplacian and adaptive Gaussian quadrature algorithms for multilevel "
    "generalized linear mixed models. Journal of Computational and Graphical Statistics 15, 58–81."
)
_FEWEST_CLUSTERS = 3
_FEW_CLUSTERS = 20  # with fewer, a 95% interval between clusters covers under 93% of the time


def cluster_label(info: ModelInfo) -> str:
    return info.label(Formula.parse(info.formula).groups.random_intercept or "")


class Mixed(Estimator):
    name = "mixed"
    title = "A model with a random intercept"
    takes = frozenset({*BINOMIAL_FEATURES, "random_intercept"})
    claims = frozenset({can.FITTED, can.BINARY, can.PREDICTS, can.LIKELIHOOD, can.UNWEIGHTED, RANDOM_INTERCEPT})

    def suits(self, settings: Model, formula: Formula) -> bool:
        return formula.groups.random_intercept is not None

    def fit(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> Fitted:
        return MixedFit(info, sample, account, design)

    def capabilities(self, info: ModelInfo) -> frozenset[can.Capability]:
        return self.claims

    def scale(self, info: ModelInfo) -> EffectScale:
        scale = super().scale(info)
        return replace(scale, left_side=scale.left_side + " - u")

    def notes(self, info: ModelInfo) -> MethodNotes:
        notes, cluster = super().notes(info), cluster_label(info)
        return replace(
            notes,
            regression=f"mixed-effects {notes.regression}",
            fitting=f"adaptive Gauss–Hermite quadrature over a normal random intercept for each {cluster}",
            meaning=(
                f"Each {info.effect} is within a cluster: it compares {info.unit.many} of the same {cluster}, or of "
                "two with the same intercept, while probabilities are averaged over clusters."
            ),
            symbols=f"that probability is within one {cluster}, whose random intercept is u (0 in the median one)",
            dependence=f"The model allows for likeness within each {cluster}, and takes the clusters as independent.",
            units="clusters",
            likelihood="The null model keeps the random intercept, whose standard deviation counts as a parameter.",
            fitting_references=(PINHEIRO,),
        )


class MixedFit(MaximisedFit):
    """Its one ancillary parameter is the standard deviation of the intercepts."""

    ancillary = 1

    def __init__(self, info: ModelInfo, sample: Sample, account: Account, design: Design) -> None:
        (name,) = design.formula.groups.columns
        self.cluster_of_row = cluster_numbers([sample.columns[name]])
        events, sizes = (np.bincount(self.cluster_of_row, each) for each in (sample.events, sample.trials))
        self.cluster_events, self.cluster_sizes = events, sizes
        if len(sizes) < _FEWEST_CLUSTERS:
            raise NotApplicable(
                f"A random intercept needs at least {_FEWEST_CLUSTERS} clusters, and {name} has {len(sizes)}. "
                "Enter it as an ordinary term."
            )
        if sizes.max() == 1:
            raise NotApplicable(f"Each {name} has only one {info.unit.one}, so (1 | {name}) cannot be estimated.")
        if not ((events > 0) & (events < sizes)).any():
            raise NotApplicable(
                f"The outcome never varies within a {name}, so the variance of (1 | {name}) has no finite estimate. "
                f"Analyse one row for each {name}."
            )
        super().__init__(info, sample, account, design)

    def likelihood(self) -> RandomInterceptLikelihood:
        return self._likelihood

    @cached_property
    def _without_intercepts(self) -> BinomialLikelihood:
        sample, offset = self.sample, self.design.offset(self.sample.columns)
        return BinomialLikelihood(self.basis.vectors, sample.events, sample.trials, offset, link_named(self.info.link))

    @cached_property
    def _likelihood(self) -> RandomInterceptLikelihood:
        plain = self._without_intercepts
        clusters = Clusters.of(plain.vectors[:], plain.events, plain.trials, plain.offset, self.cluster_of_row)
        return accurately_maximised(RandomInterceptLikelihood(clusters, plain.link, plain.start()))

    @property
    def sd(self) -> float:
        sd = abs(float(self.parameters[-1]))
        return sd if sd > ZERO_BELOW else 0.0

    @cached_property
    def link(self) -> AveragedLink:
        return AveragedLink(link_named(self.info.link), self.sd)

    def link_at(self, parameters: Array) -> AveragedLink:
        return AveragedLink(link_named(self.info.link), abs(float(parameters[-1])))

    def units(self) -> Array:
        return self.cluster_of_row

    @cached_property
    def response(self) -> AveragedResponse:
        return AveragedResponse(self.link, self.design.names, self.formula.groups.columns[0])

    def findings(self) -> list[Finding]:
        count, sample = len(self.cluster_sizes), self.sample
        if (
            count >= _FEW_CLUSTERS
            or cluster_df(self.basis.vectors, sample.trials, self.cluster_of_row, count) == count - 1
        ):
            return []
        message = (
            f"There are only {count} clusters, so the interval for a predictor that is constant within a cluster "
            "tends to be too narrow. Clustered standard errors without the random intercept allow for that."
        )
        return [warning("few_clusters", message)]

    def design_sums(self, groups: Array, multipliers: Array) -> Array:
        in_sd = np.bincount(groups, multipliers * self.link.sd_column(self.eta))
        return np.column_stack([super().design_sums(groups, multipliers), in_sd])

    def results_at(self, parameters: Array, covariance_root: Array) -> Any:
        from reportgen.model.subclasses.mixed import RandomInterceptResults

        likelihoods = self.log_likelihood, self._null_log_likelihood
        return RandomInterceptResults(self._model, parameters, covariance_root, *likelihoods, self.sample.grouped)

    def _null_log_likelihood(self) -> float:
        (rise,) = self.estimate.deviance_rises([self.on_coordinates(self.without(self.formula.terms))])
        return self.log_likelihood - rise / 2

    @cached_property
    def _model(self) -> Any:
        import pandas as pd

        from reportgen.model.subclasses.glm import named_design
        from reportgen.model.subclasses.mixed import RandomInterceptModel

        sample = self.sample
        return RandomInterceptModel(
            pd.Series(sample.events, name=self.info.outcome.label),
            named_design(self.design, self.basis.kept, sample.columns, len(sample)),
            self._likelihood,
            self.parameter_basis.coordinates[:, self.parameter_basis.kept],
            self.response.labels[-1],
            groups=self.cluster_of_row,
            trials=sample.trials,
            offset=self._without_intercepts.offset,
        )

    # The random intercept.

    @property
    def _sd_contrast(self) -> Array:
        return np.eye(self.rank)[-1:]

    def require_finite_sd(self) -> None:
        if self.estimate.is_unbounded(self._sd_contrast)[0]:
            raise NotApplicable("Separation leaves the variance between clusters with no estimate.")

    @cached_property
    def test_of_sd(self) -> Test:
        """A variance cannot be negative, which halves the p-value: Self and Liang (1987), JASA 82, 605–610."""
        if not self.sd:
            return Test(statistic=0, df=1, p_value=1)
        test = Test.chi_square(2 * (self.log_likelihood - Estimate(self._without_intercepts).optimum.value), 1)
        return test.model_copy(update={"p_value": test.p_value / 2})

    def sd_interval(self) -> tuple[float, float]:
        """By profile likelihood, as Wald's is poor for a variance. A limit that cannot be found is NaN."""
        likelihood, optimum = self.estimate.likelihood, self.estimate.optimum
        contrast, critical = self._sd_contrast @ self.estimate.finite, critical_value(self.info.confidence)
        try:
            high = float(profile.upper_bounds(likelihood, optimum, contrast, critical)[0])
        except FitError:
            high = math.nan
        if self.test_of_sd.statistic <= critical**2:
            return 0.0, high
        low = -float(profile.upper_bounds(likelihood, optimum, -contrast, critical)[0])
        if 0 < low < self.sd:
            return low, high
        from scipy.optimize import brentq

        def excess(sd: float) -> float:  # the search stepped over 0, beyond which the profile is a mirror image
            start = optimum.coordinates + (sd - self.sd) * contrast[0]
            return 2 * (optimum.value - maximise(likelihood, start, contrast, FOR_VALUE).value) - critical**2

        return brentq(excess, 0, self.sd, xtol=1e-6), high

    def intercepts(self) -> tuple[Array, Array]:
        """Each cluster's most likely intercept, and its standard deviation given the cluster's rows."""
        modes = self._likelihood.modes(self.estimate.supremum.coordinates)
        return self.sd * modes.z, self.sd * modes.spread
