"""The links, on statsmodels' own, with what the binomial likelihood needs of each."""

import threading
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.data.sample import Array

LinkName = Literal["logit", "probit", "cloglog"]
_TURN_TO_IMPORT = threading.Lock()


class Contributions(NamedTuple):
    """Each row's log-likelihood, and its first and negated second derivatives in the linear predictor."""

    log_likelihood: Array
    score: Array
    curvature: Array


class Link:
    bounds: tuple[float, float]  # past these, a probability or its complement would underflow
    canonical = False

    def __init__(self, forward_name: str, mirrored_name: str) -> None:
        """The names of statsmodels' link and of its mirror image. They load on first use, so data can be read first."""
        self.forward_name, self.mirrored_name = forward_name, mirrored_name

    @cached_property
    def forward(self) -> Any:
        return getattr(load_links(), self.forward_name)()

    @cached_property
    def mirrored(self) -> Any:
        return getattr(load_links(), self.mirrored_name)()

    def __call__(self, probability: Any) -> Array:
        return self.forward(probability)

    def probability(self, eta: Any) -> Array:
        return self.forward.inverse(np.clip(eta, *self.bounds))

    def complement(self, eta: Array) -> Array:
        """1 − p, exact even where p rounds to 1."""
        return self.mirrored.inverse(-np.clip(eta, *self.bounds))

    def density(self, eta: Array) -> Array:
        return self.forward.inverse_deriv(np.clip(eta, *self.bounds))

    def log_density_slope(self, eta: Array) -> Array:
        """The derivative of the log of the density."""
        raise NotImplementedError

    def hazards(self, eta: Array) -> tuple[Array, Array]:
        """The score of an event, and the negated score of a non-event."""
        density = self.density(eta)
        return density / self.probability(eta), density / self.complement(eta)

    def information(self, eta: Array) -> Array:
        """The expected information in one trial."""
        return np.multiply(*self.hazards(eta))

    def certainty(self, eta: Array, events: Array, trials: Array) -> tuple[Array, Array]:
        """The way in which each row's likelihood rises without end (1, −1 or 0), and the chance that it leaves."""
        signs = (events == trials).astype(float) - (events == 0)
        return signs, np.where(signs > 0, self.complement(eta), self.probability(eta))

    def contributions(self, eta: Array, events: Array, trials: Array, curvature: bool = True) -> Contributions:
        inside = np.clip(eta, *self.bounds)
        p, q, density, others = self.probability(inside), self.complement(inside), self.density(inside), trials - events
        up, down = density / p, density / q
        score = events * up - others * down
        # Past the bounds the log-likelihood goes on along its tangent, so that it never flattens.
        log_likelihood = events * np.log(p) + others * np.log(q) + score * (eta - inside)
        if not curvature:
            return Contributions(log_likelihood, score, score)
        slope = self.log_density_slope(inside)
        return Contributions(log_likelihood, score, np.abs(events * up * (up - slope) + others * down * (down + slope)))

    def totals(self, eta: Array, events: Array, trials: Array) -> tuple[Array, Array]:
        """For several linear predictors, one to a row: the log-likelihood of each, and its scores."""
        parts = self.contributions(eta, events, trials, curvature=False)
        return parts.log_likelihood.sum(axis=1), parts.score


class Logit(Link):
    canonical = True
    bounds = (-350.0, 350.0)

    def log_density_slope(self, eta: Array) -> Array:
        return -np.tanh(eta / 2)

    def hazards(self, eta: Array) -> tuple[Array, Array]:
        return self.complement(eta), self.probability(eta)

    def contributions(self, eta: Array, events: Array, trials: Array, curvature: bool = True) -> Contributions:
        # The canonical link needs only one exponential and one logarithm, as log(1 − p) is log(p) − eta.
        inside = np.maximum(eta, self.bounds[0])
        p = self.forward.inverse(inside)
        expected = trials * p
        log_likelihood = trials * (np.log(p) - inside) + events * eta
        return Contributions(log_likelihood, events - expected, expected * (1 - p) if curvature else expected)

    def totals(self, eta: Array, events: Array, trials: Array) -> tuple[Array, Array]:
        """Profiles spend their time here, so the sums are matrix products and the scores are formed in place."""
        if eta.min() < self.bounds[0]:
            return super().totals(eta, events, trials)
        p = self.forward.inverse(eta)
        values = np.log(p) @ trials - eta @ (trials - events)
        p *= trials
        return values, np.subtract(events, p, out=p)


class Probit(Link):
    bounds = (-35.0, 35.0)

    def log_density_slope(self, eta: Array) -> Array:
        return -eta


class CLogLog(Link):
    bounds = (-350.0, 6.4)

    def probability(self, eta: Any) -> Array:
        return -np.expm1(-np.exp(np.clip(eta, *self.bounds)))  # statsmodels' 1 − exp(·) rounds a small risk to 0

    def log_density_slope(self, eta: Array) -> Array:
        return -np.expm1(np.minimum(eta, self.bounds[1]))


class PoissonLog(Link):
    """The logarithm, with the Poisson likelihood of each case in place of the binomial one."""

    bounds = (-350.0, 350.0)
    canonical = True

    def probability(self, eta: Any) -> Array:
        return np.minimum(self._mean(eta), 1)

    def complement(self, eta: Array) -> Array:
        return 1 - self.probability(eta)

    def density(self, eta: Array) -> Array:
        return np.where(np.asarray(eta) > 1e-9, 0, self._mean(eta))

    def hazards(self, eta: Array) -> tuple[Array, Array]:
        return 1 - (mean := self._mean(eta)), mean

    def information(self, eta: Array) -> Array:
        return self._mean(eta)

    def certainty(self, eta: Array, events: Array, trials: Array) -> tuple[Array, Array]:
        return -(events == 0).astype(float), self._mean(eta)

    def contributions(self, eta: Array, events: Array, trials: Array, curvature: bool = True) -> Contributions:
        expected = trials * self._mean(eta)
        return Contributions(events * eta - expected, events - expected, expected)

    def _mean(self, eta: Any) -> Array:
        return self.forward.inverse(np.clip(eta, *self.bounds))


@cache
def link_named(name: str) -> Link:
    if name == "log":
        return PoissonLog("Log", "")  # it has no mirror image
    if name == "cloglog":
        return CLogLog("CLogLog", "LogLog")
    return Logit("Logit", "Logit") if name == "logit" else Probit("Probit", "Probit")


def load_links() -> ModuleType:
    """Python refuses an import when two threads enter statsmodels at different points, so they take turns."""
    with _TURN_TO_IMPORT:
        return import_module("statsmodels.genmod.families.links")
