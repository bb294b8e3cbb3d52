"""The regressions that imputation draws from. Each takes standardised predictors, with a row for each."""

import numpy as np

from reportgen.data.sample import Array
from reportgen.model.families.multinomial import MultinomialLikelihood
from reportgen.model.solver.likelihood import Point
from reportgen.model.solver.newton import maximise
from reportgen.model.solver.vectors import Vectors, cross

# A weak normal prior on standardised coefficients keeps a draw finite under separation or collinearity. Its scale
# is that of Gelman and others (2008), Annals of Applied Statistics 2, 1360–1383.
_PRIOR_PRECISION = 1 / 2.5**2
_RIDGE = 1e-5
_WITHIN_A_STEP = 4  # standard errors squared: from here, one Newton step all but reaches the mode


class _Posterior(MultinomialLikelihood):
    def at(self, coordinates: Array) -> Point:
        point = super().at(coordinates)
        return Point(
            coordinates,
            point.value - _PRIOR_PRECISION * float(coordinates @ coordinates) / 2,
            point.gradient - _PRIOR_PRECISION * coordinates,
            point.curvature + _PRIOR_PRECISION * np.eye(self.size),
        )


class CategoryRegression:
    """A multinomial logistic regression, which keeps its mode from one draw to the next."""

    def __init__(self, categories: int) -> None:
        self.categories = categories
        self._mode: Array | None = None

    def draw(self, predictors: Array, category: Array, frequencies: Array, random: np.random.Generator) -> None:
        """New coefficients, from the normal approximation to their posterior."""
        posterior = _Posterior(Vectors((predictors,)), category, frequencies, self.categories)
        start = np.zeros(posterior.size) if self._mode is None else self._mode
        mode = maximise(posterior, start, tolerance=_WITHIN_A_STEP)
        self._mode = mode.coordinates
        noise = np.linalg.solve(np.linalg.cholesky(mode.curvature).T, random.normal(size=posterior.size))
        self._coefficients = (mode.coordinates + noise).reshape(self.categories - 1, -1)

    def chances(self, predictors: Array) -> Array:
        """A row for each category."""
        eta = np.vstack([np.zeros(predictors.shape[1]), self._coefficients @ predictors])
        odds = np.exp(eta - eta.max(axis=0))
        return odds / odds.sum(axis=0)


def draw_linear(
    predictors: Array, values: Array, frequencies: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Each row's mean under coefficients drawn from their posterior, and the residuals scaled to a drawn variance.

    See van Buuren (2018), Flexible Imputation of Missing Data, 2nd edition, algorithm 3.1.
    """
    cases = frequencies.sum()
    information = cross(predictors, frequencies) + _RIDGE * np.eye(len(predictors))
    estimates = np.linalg.solve(information, predictors @ (frequencies * values))
    residuals = values - estimates @ predictors
    chi_square = random.chisquare(max(cases - len(predictors), 1))
    sd = np.sqrt(frequencies @ residuals**2 / chi_square)
    noise = np.linalg.solve(np.linalg.cholesky(information).T, random.normal(size=len(predictors)))
    return (estimates + sd * noise) @ predictors, residuals * np.sqrt(cases / chi_square)
