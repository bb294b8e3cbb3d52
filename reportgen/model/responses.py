"""How a model's parameters give the probability of each outcome.

The parameters are the design's coefficients in each equation, and then any that are ancillary. A `matrix` has a row
for each of the design's columns, and a column for each observation.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from reportgen.data.sample import Array, Columns, OutcomeInfo
from reportgen.formula.design import Design
from reportgen.model.families.averaged_link import AveragedLink
from reportgen.model.families.links import Link
from reportgen.model.families.ordinal import chance_between


class Parameter(NamedTuple):
    """A contrast that a report shows under a name of its own."""

    term: str
    outcome: str | None  # where each outcome has its own equation
    contrast: Array

    @property
    def name(self) -> str:
        return self.term if self.outcome is None else f"{self.term} ({self.outcome})"


class Split(NamedTuple):
    """Two sets of categories, by name, that the model sets against each other."""

    label: str
    events: tuple[str, ...]
    others: tuple[str, ...]


@dataclass(frozen=True)
class Response:
    """One event, whose probability follows from one linear predictor. Its outcome has no name: it is None."""

    link: Link
    names: list[str]  # of the design's columns

    @property
    def outcomes(self) -> list[str | None]:
        """Those that have a probability."""
        return [None]

    @property
    def equations(self) -> list[str | None]:
        """The outcome that each set of coefficients is for."""
        return [None]

    @property
    def size(self) -> int:
        return len(self.names) * len(self.equations)

    @property
    def labels(self) -> list[str]:
        """A name for each parameter."""
        return [Parameter(name, outcome, np.empty(0)).name for outcome in self.equations for name in self.names]

    @property
    def splits(self) -> list[Split]:
        return []

    @property
    def coefficients(self) -> list[Parameter]:
        each = iter(np.eye(self.size))
        return [Parameter(name, outcome, next(each)) for outcome in self.equations for name in self.names]

    @property
    def thresholds(self) -> list[Parameter]:
        return []

    @property
    def named_parameters(self) -> list[Parameter]:
        return [*self.coefficients, *self.thresholds]

    def in_equation(self, contrasts: Array, outcome: str | None) -> Array:
        """Contrasts over the design, as contrasts over all the parameters."""
        before = self.equations.index(outcome) * len(self.names)
        return np.pad(contrasts, ((0, 0), (before, self.size - before - len(self.names))))

    def linear_predictors(self, parameters: Array, matrix: Array, offset: Array | None) -> Array:
        """Summed column by column, not by a matrix product, so that equal rows get bit-equal values."""
        coefficients = parameters[: len(self.equations) * len(matrix)].reshape(-1, len(matrix))
        eta = np.zeros((len(coefficients), matrix.shape[1]))
        for estimates, column in zip(coefficients.T, matrix, strict=True):
            eta += estimates[:, None] * column
        return eta if offset is None else eta + offset

    def in_chunks(
        self, parameters: Array, design: Design, columns: Columns, size: int
    ) -> Iterator[tuple[slice, Array, Array]]:
        """For each stretch of rows, its matrix and its linear predictors."""
        offset = design.offset(columns)
        for rows, matrix in design.chunks(columns, size):
            yield rows, matrix, self.linear_predictors(parameters, matrix, None if offset is None else offset[rows])

    def probabilities(self, eta: Array) -> Array:
        """A row for each outcome."""
        return self.link.probability(eta)

    def gradients(self, eta: Array, matrix: Array, outcome: int) -> Array:
        """Of each observation's probability of an outcome, in the parameters, as a column."""
        return matrix * self.link.density(eta[0])

    def unbounded(self, eta: Array, matrix: Array, outcome: int) -> tuple[Array, Array]:
        """The probabilities on a scale with no ends, on which Wald's intervals are formed, and their gradients."""
        return eta[0], matrix

    def bounded(self, values: Array) -> Array:
        """Probabilities again."""
        return self.link.probability(values)


@dataclass(frozen=True)
class AveragedResponse(Response):
    """One event's probability, averaged over a random intercept whose standard deviation is the last parameter."""

    link: AveragedLink
    cluster: str

    @property
    def size(self) -> int:
        return len(self.names) + 1

    @property
    def labels(self) -> list[str]:
        return [*self.names, f"sd({self.cluster})"]

    def gradients(self, eta: Array, matrix: Array, outcome: int) -> Array:
        return self.unbounded(eta, matrix, outcome)[1] * self.link.density(eta[0])

    def unbounded(self, eta: Array, matrix: Array, outcome: int) -> tuple[Array, Array]:
        return eta[0], np.vstack([matrix, self.link.sd_column(eta[0])])


@dataclass(frozen=True)
class CategoricalResponse(Response):
    categories: list[str]

    @property
    def outcomes(self) -> list[str | None]:
        return [*self.categories]

    def unbounded(self, eta: Array, matrix: Array, outcome: int) -> tuple[Array, Array]:
        probabilities = np.maximum(self.probabilities(eta), 1e-150)
        chance, against = probabilities[outcome], np.delete(probabilities, outcome, axis=0).sum(axis=0)
        return np.log(chance / against), self.gradients(eta, matrix, outcome) / (chance * against)

    def bounded(self, values: Array) -> Array:
        return special.expit(values)


@dataclass(frozen=True)
class OrdinalResponse(CategoricalResponse):
    """The intercept is the negated first threshold. The ancillary parameters are the others' distances from it."""

    @property
    def size(self) -> int:
        return len(self.names) + len(self.categories) - 2

    @property
    def labels(self) -> list[str]:
        first, *others = (threshold.term for threshold in self.thresholds)
        return [*self.names, *(f"{other} less {first}" for other in others)]

    @property
    def splits(self) -> list[Split]:
        return [
            Split(f"Above {lower}", tuple(self.categories[cut:]), tuple(self.categories[:cut]))
            for cut, lower in enumerate(self.categories[:-1], 1)
        ]

    @property
    def coefficients(self) -> list[Parameter]:
        return super().coefficients[1:]

    @property
    def thresholds(self) -> list[Parameter]:
        contrasts = np.eye(len(self.categories) - 1, self.size, len(self.names) - 1)
        contrasts[0] = 0
        contrasts[:, 0] = -1
        names = (f"{lower}|{upper}" for lower, upper in pairwise(self.categories))
        return [Parameter(name, None, contrast) for name, contrast in zip(names, contrasts, strict=True)]

    def linear_predictors(self, parameters: Array, matrix: Array, offset: Array | None) -> Array:
        """θ − x'β, for each threshold θ."""
        distances = np.append(0, parameters[len(matrix) :])
        return distances[:, None] - super().linear_predictors(parameters, matrix, offset)

    def probabilities(self, eta: Array) -> Array:
        ends = np.pad(eta, ((1, 1), (0, 0)), constant_values=((-np.inf, np.inf), (0, 0)))
        return chance_between(self.link, ends[:-1], ends[1:])

    def gradients(self, eta: Array, matrix: Array, outcome: int) -> Array:
        in_thresholds = np.zeros_like(eta)
        if outcome > 0:
            in_thresholds[outcome - 1] = -self.link.density(eta[outcome - 1])
        if outcome < len(eta):
            in_thresholds[outcome] = self.link.density(eta[outcome])
        return np.vstack([-matrix * in_thresholds.sum(axis=0), in_thresholds[1:]])


@dataclass(frozen=True)
class MultinomialResponse(CategoricalResponse):
    reference: str

    @property
    def equations(self) -> list[str | None]:
        return [category for category in self.categories if category != self.reference]

    @property
    def splits(self) -> list[Split]:
        others = (category for category in self.categories if category != self.reference)
        return [Split(f"{category} vs {self.reference}", (category,), (self.reference,)) for category in others]

    def probabilities(self, eta: Array) -> Array:
        return special.softmax(np.insert(eta, self.categories.index(self.reference), 0, axis=0), axis=0)

    def gradients(self, eta: Array, matrix: Array, outcome: int) -> Array:
        probabilities = self.probabilities(eta)
        slopes = -probabilities[outcome] * probabilities
        slopes[outcome] = probabilities[outcome] * np.delete(probabilities, outcome, axis=0).sum(axis=0)
        slopes = np.delete(slopes, self.categories.index(self.reference), axis=0)
        return (slopes[:, None] * matrix).reshape(self.size, -1)


def response_for(outcome: OutcomeInfo, link: Link, names: list[str], categories: list[str]) -> Response:
    """`categories` are those of the outcome that the data have."""
    if not outcome.categories:
        return Response(link, names)
    if outcome.reference is None:
        return OrdinalResponse(link, names, categories)
    return MultinomialResponse(link, names, categories, outcome.reference)
