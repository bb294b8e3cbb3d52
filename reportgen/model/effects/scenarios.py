"""What a fit predicts when variables are set to chosen values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from reportgen.data.sample import Array, Categorical, Column, Columns, as_categorical, number_label
from reportgen.data.tally import Tally
from reportgen.errors import InputError, NotApplicable, suggest
from reportgen.formula.syntax import Node
from reportgen.model.capabilities import CATEGORIES
from reportgen.model.effects.following import followed
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred, critical_value
from reportgen.model.quantiles import population_quantiles
from reportgen.model.scored import tally_of

Value = str | float


def _categories(fit: Fitted, name: str) -> Categorical | None:
    """A number that is anywhere inside factor() can take only the values that it was fitted with."""
    if (column := fit.categories(name)) is not None:
        return column
    wrapped = [node.children[0] for node in fit.formula.factors if node.is_call("factor", "C")]
    return as_categorical(fit.column(name)) if Node("name", name) in wrapped else None


def is_indicator(fit: Fitted, name: str) -> bool:
    """A number that is only ever 0 or 1 reads better as two levels."""
    column, variable = fit.sample.columns[name], fit.info.variables[name]
    if isinstance(column, Categorical) or variable.per != 1 or variable.unit or column.min() != 0 or column.max() != 1:
        return False
    return bool(((column == 0) | (column == 1)).all())


def bin_medians(fit: Fitted, name: str) -> dict[str, float]:
    """If the model cuts a number, each of its ranges with its median, the reference first."""
    if not (node := fit.formula.cut_of(name)):
        return {}
    values, trials = np.asarray(fit.column(name)), fit.sample.population.trials
    bins = as_categorical(fit.design.evaluate(node, fit.sample.columns))
    medians = {}
    for code in sorted(bins.present(), key=lambda code: bins.levels[code] != fit.design.encoding.references[str(node)]):
        inside = bins.codes == code
        tally = Tally.of_cases(values[inside], trials[inside])
        medians[bins.levels[code]] = float(population_quantiles(fit.sample, tally, 0.5))
    return medians


def levels_of(fit: Fitted, name: str) -> list[str] | None:
    """The values of a category or a 0/1 variable, or the ranges of a number that is cut, the reference first."""
    if ranges := fit.shared(bin_medians, name):
        return list(ranges)
    if (column := _categories(fit, name)) is None:
        return ["0", "1"] if is_indicator(fit, name) else None
    return sorted((column.levels[code] for code in column.present()), key=lambda level: level != column.reference)


def typical(fit: Fitted, name: str) -> Value:
    """The commonest level, or the mean."""
    trials = fit.sample.population.trials
    if (column := _categories(fit, name)) is not None:
        return column.levels[np.bincount(column.codes, trials).argmax()]
    values = np.asarray(fit.column(name))
    mean = float(values @ trials / trials.sum())
    if is_banded(fit, name):
        return float(values[np.abs(values - mean).argmin()])
    return str(round(mean)) if is_indicator(fit, name) else mean


def is_banded(fit: Fitted, name: str) -> bool:
    """Whether factor() makes levels from a number, so that a value between those seen may have no level."""
    return any(node.is_call("factor", "C") and name in node.variables for node in fit.formula.factors)


def values_across(fit: Fitted, name: str, shares: Array, even: bool) -> Array:
    """Values at shares of a number's range if `even`, and otherwise its quantiles. They stop short of the ends
    that few cases reach."""
    tally, disclosure = fit.shared(tally_of, name), fit.info.disclosure
    if not (span := disclosure.span(tally)):
        raise NotApplicable(
            f"Too few values of {fit.info.label(name)} differ for a curve that shows no individual's "
            "(`output.min_cases`)."
        )
    low, high = span
    values = low + shares * (high - low) if even else _quantiles(fit, name, shares).clip(low, high)
    if is_banded(fit, name):
        return tally.values[np.searchsorted(tally.values, values).clip(max=len(tally) - 1)]
    return values


def is_exact(fit: Fitted, name: str, shares: Array) -> Array:
    """Whether `values_across` gives each quantile itself. One that it moves inward must not keep its name."""
    low, high = fit.info.disclosure.span(fit.shared(tally_of, name)) or (math.nan, math.nan)
    quantiles = _quantiles(fit, name, shares)
    return (low <= quantiles) & (quantiles <= high)


def _quantiles(fit: Fitted, name: str, shares: Array) -> Array:
    tally = fit.shared(_weighted_tally if fit.sample.survey else tally_of, name)
    return population_quantiles(fit.sample, tally, shares)


def _weighted_tally(fit: Fitted, name: str) -> Tally:
    population = fit.sample.population
    return Tally.of(np.asarray(fit.column(name)), population.events, population.trials)


def column_of(fit: Fitted, name: str, values: Sequence[Value]) -> Column:
    column = fit.column(name)
    if (categories := _categories(fit, name)) is not None:
        known = [categories.levels[code] for code in categories.present()]
        labels = [value if isinstance(value, str) else number_label(value) for value in values]
        if unknown := [label for label in labels if label not in known]:
            raise InputError(f"{unknown[0]!r} is not a level of {name!r}. {suggest(unknown[0], known)}")
        if isinstance(column, Categorical):
            return replace(column, codes=np.array([column.levels.index(label) for label in labels]))
    kind, ranges = fit.info.variables[name].kind, fit.shared(bin_medians, name)
    try:
        return np.array([ranges[str(value)] if value in ranges else _number(value, kind) for value in values])
    except ValueError:
        expected = "numbers" if kind == "numeric" else "dates, as 2024-01-31"
        raise InputError(f"The values of {name!r} must be {expected}, not {list(values)}.") from None


def is_beyond(fit: Fitted, name: str, values: Sequence[Value]) -> bool:
    """Whether any of the values lies outside the data's range."""
    seen, asked = fit.column(name), column_of(fit, name, values)
    if isinstance(seen, Categorical) or isinstance(asked, Categorical):
        return False
    return bool(asked.min() < seen.min() or asked.max() > seen.max())


def _number(value: Value, kind: str) -> float:
    if isinstance(value, str) and kind in ("date", "time"):
        return datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp() / (86400 if kind == "date" else 1)
    return float(value)


def rows_at(fit: Fitted, settings: Mapping[str, Sequence[Value]], size: int) -> tuple[Array, Array]:
    """The design's rows and the linear predictor, with the variables not set at their typical values."""
    columns = columns_at(fit, settings, size)
    return fit.design.matrix(columns, size).T, fit.design.linear_predictor(columns, size, fit.coefficients)


def columns_at(fit: Fitted, settings: Mapping[str, Sequence[Value]], size: int) -> Columns:
    columns = {
        name: column_of(fit, name, settings.get(name) or [fit.shared(typical, name)] * size)
        for name in fit.formula.variables
    }
    return followed(fit, columns, [name for name, values in settings.items() if values])


def predict_at(
    fit: Fitted, settings: Mapping[str, Sequence[Value]], size: int, outcome: str | None = None
) -> tuple[Array, Array, Array]:
    """An outcome's probabilities, with Wald intervals formed on a scale that has no ends."""
    if fit.can(CATEGORIES):  # under separation, only the limit of one event's probability is worked out
        fit.require_finite()
    response, columns = fit.response, columns_at(fit, settings, size)
    matrix = fit.design.matrix(columns, size)
    eta = response.linear_predictors(fit.parameters, matrix, fit.design.offset(columns))
    values, gradients = response.unbounded(eta, matrix, response.outcomes.index(outcome))
    reach = critical_value(fit.info.confidence, fit.t_df) * fit.std_errors(gradients.T)
    values[np.isnan(reach) | ~fit.estimable(matrix.T)] = np.nan
    return response.bounded(values), response.bounded(values - reach), response.bounded(values + reach)


def average_risk(
    fit: Fitted, name: str, values: Column, scale: Array | float = 1, outcome: str | None = None
) -> tuple[float, Array]:
    """The mean of an outcome's risk × `scale` with one variable changed, and its gradient in the parameters."""
    sample, response, index = fit.sample, fit.response, fit.response.outcomes.index(outcome)
    columns = followed(fit, {**sample.columns, name: values}, [name])
    shares = sample.population.trials / sample.trials.sum() * scale
    risk, gradient = 0.0, np.zeros(response.size)
    for rows, matrix, eta in response.in_chunks(fit.parameters, fit.design, columns, len(sample)):
        risks, gradients = response.probabilities(eta)[index], response.gradients(eta, matrix, index)
        if fit.is_separated:
            risks[np.isnan(fit.std_errors(response.unbounded(eta, matrix, index)[1].T, model_based=True))] = np.nan
            certain = _stay_certain(fit, rows, matrix)
            cases = sample[rows][certain]
            risks[certain] = cases.events > 0 if outcome is None else cases.is_in([outcome])
            gradients[:, certain] = 0
        risk += shares[rows] @ risks
        gradient += gradients @ shares[rows]
    return risk, gradient


def _stay_certain(fit: Fitted, rows: slice, matrix: Array) -> Array:
    """Which of some rows, changed as in `matrix`, have an outcome that is certain.

    A row that is told without error, as in a centre with no events, stays so after a change that has a finite effect.
    """
    sample, certain = fit.sample[rows], fit.certain[rows].copy()
    change = (matrix - fit.design.matrix(sample.columns, len(sample))).T
    for equation in fit.response.equations:
        certain &= ~np.isnan(fit.std_errors(fit.response.in_equation(change, equation), model_based=True))
    return certain


def risk_at(fit: Fitted, name: str, value: Value, outcome: str | None = None) -> tuple[float, Array]:
    """The average risk if every case had this value."""
    return average_risk(fit, name, column_of(fit, name, [value])[np.zeros(len(fit.sample), int)], outcome=outcome)


def delta(fit: Fitted, estimate: float, gradient: Array) -> Inferred:
    """Inference by the delta method on a function of the coefficients."""
    rows = gradient[None]
    if math.isnan(estimate) or not fit.estimable(rows)[0]:
        return Inferred()
    errors = np.where(fit.rests_on_one_cluster(rows), np.nan, fit.std_errors(rows))
    return Inferred.wald(estimate, errors[0], fit.info.confidence, fit.t_df)


def risk_difference(fit: Fitted, first: tuple[float, Array], second: tuple[float, Array]) -> Inferred:
    """The second average risk less the first. No difference can pass ±1, so neither do its limits."""
    difference = delta(fit, second[0] - first[0], second[1] - first[1])
    difference.conf_low, difference.conf_high = np.clip(difference.triple[1:], -1, 1).tolist()
    return difference
