"""One run of chained equations, in a form that is compatible with the model to be fitted.

Each variable in turn is drawn from its regression on the others, and the draw is accepted according to how likely it
makes the outcome under the formula itself. So the formula's interactions and curves survive. See Bartlett, Seaman,
White and Carpenter (2015), Statistical Methods in Medical Research 24, 462–487.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.data.sample import Array, Categorical, Column, Columns, codes_of, is_known
from reportgen.formula.design import Design
from reportgen.model.imputation.regressions import CategoryRegression, draw_linear
from reportgen.model.solver.blocks import using_cores

_PROPOSALS = 4  # Metropolis–Hastings steps for each value, in each iteration
_MOST_DONORS = 1_000_000
_SKEWED = 1  # a positive number more skewed than this is modelled by its logarithm


@dataclass(frozen=True)
class VariableCoding:
    """How a variable enters the regressions of the others, and which values it may be given."""

    values: Array  # those observed, ascending; codes, for a category
    is_category: bool
    transform: Callable[[Array], Array]

    @classmethod
    def of(cls, column: Column, frequencies: Array, is_factor: bool) -> "VariableCoding":
        known = is_known(column)
        observed, weights = codes_of(column)[known], frequencies[known]
        values = np.unique(observed)
        if is_factor or isinstance(column, Categorical) or len(values) <= 2:
            return cls(values, True, np.asarray)
        deviations = observed - np.average(observed, weights=weights)
        skewness = np.average(deviations**3, weights=weights) / np.average(deviations**2, weights=weights) ** 1.5
        return cls(values, False, np.log if values[0] > 0 and skewness > _SKEWED else np.asarray)

    def predictors(self, values: Array) -> Array:
        return values == self.values[1:, None] if self.is_category else self.transform(values)[None]

    def nearest(self, transformed: Array) -> Array:
        """The observed values nearest to some draws, so that no imputed value is one that cannot occur."""
        order, nearest = np.argsort(transformed), np.empty(len(transformed), self.values.dtype)
        nearest[order] = self.values[np.searchsorted(self._midpoints, transformed[order])]  # quicker in order
        return nearest

    @cached_property
    def _midpoints(self) -> Array:
        scale = self.transform(self.values)
        return (scale[1:] + scale[:-1]) / 2


class Imputed(NamedTuple):
    values: dict[str, Array]  # for each variable with gaps, its values in the incomplete rows
    means: dict[str, list[float]]  # of the values that were imputed, after each iteration


@dataclass(frozen=True)
class Chain:
    """All that a worker needs. The rows each have one outcome; the incomplete ones come first, one case to a row."""

    columns: Columns  # the model's variables, and then the auxiliary ones
    codings: dict[str, VariableCoding]
    outcome: Array  # each row's category, from 0
    frequencies: Array
    incomplete: int
    design: Design
    iterations: int
    seed: int

    def run(self, number: int) -> Imputed:
        """The same seed and number give the same values, wherever this runs."""
        with using_cores(1), np.errstate(all="ignore"):
            state = _State(self, np.random.default_rng([self.seed, number]))
            means: dict[str, list[float]] = {name: [] for name in state.gaps}
            for name in state.gaps:
                state.start(name)
            for _ in range(self.iterations):
                state.draw_outcome_model()
                for name, rows in state.gaps.items():
                    state.redraw(name)
                    means[name].append(self._mean(name, state.values[name][rows]))
        return Imputed({name: state.values[name][: self.incomplete] for name in state.gaps}, means)

    def _mean(self, name: str, values: Array) -> float:
        """For a category, the share that is not at its first level."""
        coding = self.codings[name]
        return float(np.mean(values != coding.values[0] if coding.is_category else values))


class _State:
    def __init__(self, chain: Chain, random: np.random.Generator) -> None:
        self.chain, self.random = chain, random
        self.values = {name: codes_of(column).copy() for name, column in chain.columns.items()}
        self.gaps: dict[str, Array] = {}
        for name, column in chain.columns.items():
            if not (known := is_known(column)).all():
                self.gaps[name] = rows = np.flatnonzero(~known)
                self.values[name][rows] = self.values[name][
                    random.choice(self._cases(chain.frequencies * known), len(rows))
                ]
        every_row = np.arange(len(chain.outcome))
        # The outcome's predictors: the formula's columns, and the auxiliary variables.
        raw = self._outcome_predictors(every_row, self.values)
        self._centres, self._spreads = _standardisation(raw)
        self.for_outcome = (raw - self._centres) / self._spreads
        self.outcome_model = CategoryRegression(int(chain.outcome.max()) + 1)
        # Each variable's predictors: the others, as main effects.
        blocks = {name: coding.predictors(self.values[name]) for name, coding in chain.codings.items()}
        ends = np.cumsum([1, *map(len, blocks.values())])
        self.places = {name: slice(start, end) for name, start, end in zip(blocks, ends, ends[1:], strict=False)}
        raw = np.vstack([np.ones(len(every_row)), *blocks.values()])
        self._main_centres, self._main_spreads = _standardisation(raw)
        self.main_effects = (raw - self._main_centres) / self._main_spreads
        self.category_models = {name: CategoryRegression(len(chain.codings[name].values)) for name in self.gaps}

    def start(self, name: str) -> None:
        """Draw as ordinary chained equations do, from the observed values' regression on the others and the outcome.

        That is near where the chain will settle, which saves most of its iterations.
        """
        chain, rows = self.chain, self.gaps[name]
        if len(chain.codings[name].values) > 1:
            outcomes = chain.outcome == np.arange(1, chain.outcome.max() + 1)[:, None]
            others = np.vstack([np.delete(self.main_effects, self.places[name], axis=0), outcomes])
            observed = chain.frequencies * is_known(chain.columns[name])
            values = self._proposer(name, others, observed, CategoryRegression(len(chain.codings[name].values)))()
            self._set(name, values, self._predictors_with(rows, name, values))

    def draw_outcome_model(self) -> None:
        self.outcome_model.draw(self.for_outcome, self.chain.outcome, self.chain.frequencies, self.random)

    def redraw(self, name: str) -> None:
        """Metropolis–Hastings steps, with the variable's regression on the others as the proposal."""
        rows = self.gaps[name]
        if len(self.chain.codings[name].values) == 1:
            return
        others = np.delete(self.main_effects, self.places[name], axis=0)
        propose = self._proposer(name, others, self.chain.frequencies, self.category_models[name])
        values, predictors = self.values[name][rows], self.for_outcome[:, rows]
        likelihood = self._likelihood(rows, predictors)
        for _ in range(_PROPOSALS):
            proposed = self._predictors_with(rows, name, proposal := propose())
            proposed_likelihood = self._likelihood(rows, proposed)
            accepted = self.random.random(len(rows)) * likelihood < proposed_likelihood
            for current, new in (values, proposal), (predictors, proposed), (likelihood, proposed_likelihood):
                np.copyto(current, new, where=accepted)
        self._set(name, values, predictors)

    def _set(self, name: str, values: Array, for_outcome: Array) -> None:
        rows, place = self.gaps[name], self.places[name]
        self.values[name][rows], self.for_outcome[:, rows] = values, for_outcome
        as_predictors = self.chain.codings[name].predictors(values)
        self.main_effects[place, rows] = (as_predictors - self._main_centres[place]) / self._main_spreads[place]

    def _proposer(self, name: str, others: Array, frequencies: Array, model: CategoryRegression) -> Callable[[], Array]:
        """Fit the variable's regression on some predictors, and give the function that draws from it for its gaps."""
        rows, coding = self.gaps[name], self.chain.codings[name]
        if coding.is_category:
            model.draw(others, np.searchsorted(coding.values, self.values[name]), frequencies, self.random)
            cumulative = model.chances(others[:, rows]).cumsum(axis=0)[:-1]
            return lambda: coding.values[(self.random.random(len(rows)) > cumulative).sum(axis=0)]
        means, residuals = draw_linear(others, coding.transform(self.values[name]), frequencies, self.random)
        # Residuals are drawn from those of the data, which need not be normal.
        donors = self._cases(frequencies)
        return lambda: coding.nearest(means[rows] + residuals[self.random.choice(donors, len(rows))])

    def _cases(self, frequencies: Array) -> Array:
        """Rows to draw from: each as often as it has cases or, if those are very many, a random million of them."""
        if frequencies.sum() <= max(_MOST_DONORS, 2 * len(frequencies)):
            return np.repeat(np.arange(len(frequencies)), frequencies.astype(int))
        return self.random.choice(len(frequencies), _MOST_DONORS, p=frequencies / frequencies.sum())

    def _predictors_with(self, rows: Array, name: str, values: Array) -> Array:
        """The outcome's standardised predictors in some rows, if a variable had these values there."""
        columns = {other: column[rows] for other, column in self.values.items()} | {name: values}
        return (self._outcome_predictors(rows, columns) - self._centres) / self._spreads

    def _outcome_predictors(self, rows: Array, values: dict[str, Array]) -> Array:
        chain = self.chain
        columns = {name: with_values(chain.columns[name], values[name]) for name in chain.design.formula.variables}
        parts = [np.ones(len(rows)), chain.design.matrix(columns, len(rows))]
        if (offset := chain.design.offset(columns)) is not None:
            parts.append(offset)
        auxiliary = (coding.predictors(values[name]) for name, coding in chain.codings.items() if name not in columns)
        return np.vstack([*parts, *auxiliary])

    def _likelihood(self, rows: Array, predictors: Array) -> Array:
        return self.outcome_model.chances(predictors)[self.chain.outcome[rows], np.arange(len(rows))]


def with_values(column: Column, values: Array) -> Column:
    """A column of the same kind, with other values or codes."""
    return replace(column, codes=values) if isinstance(column, Categorical) else values


def _standardisation(predictors: Array) -> tuple[Array, Array]:
    """Each row's centre and spread. The first is the intercept, which stays as it is."""
    centres, spreads = predictors.mean(axis=1, keepdims=True), predictors.std(axis=1, keepdims=True)
    centres[0] = 0
    return centres, np.where(spreads > 0, spreads, 1)
