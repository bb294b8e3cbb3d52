"""A fit as a saved model, with the baseline that later data are compared with."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from reportgen.data.disclosure import Disclosure
from reportgen.data.sample import Array, Categorical, Sample, as_categorical, is_known
from reportgen.data.tally import Tally
from reportgen.errors import InputError
from reportgen.model.capabilities import PREDICTS
from reportgen.model.fitted import Fitted
from reportgen.model.performance.measures import auc, brier
from reportgen.model.saved import Baseline, Binning, Performance, SavedModel
from reportgen.model.scored import tally_of


@dataclass(frozen=True)
class Recipe:
    event: str | None = None
    dot: list[str] = field(default_factory=list)
    derive: dict[str, str] = field(default_factory=dict)
    outcome_only: list[str] = field(default_factory=list)
    outcome_values: dict[str, list[str]] = field(default_factory=dict)
    variables: dict[str, dict] = field(default_factory=dict)
    decimal: str | None = None
    data_hash: str | None = None
    rows_used: int = 0


def saved_from(fit: Fitted, recipe: Recipe, eligible: Sample | None) -> SavedModel:
    sample, aliased = fit.sample, np.array(fit.design.names)[fit.aliased].tolist()
    response = fit.response
    infinite = np.isnan(fit.std_errors(np.eye(response.size), model_based=True))
    coefficients = zip(response.labels, fit.parameters[: response.size].tolist(), infinite, strict=True)
    model = SavedModel(
        about=fit.info.model_copy(update={"statements": {}}),
        **vars(recipe),
        coefficients={name: None if is_infinite else value for name, value, is_infinite in coefficients},
        covariance=[],
        aliases=dict(zip(aliased, fit.aliases.tolist(), strict=True)),
        t_df=fit.t_df,
        encoding=fit.design.encoding,
    )
    # It is set afterwards, as checking each of what may be millions of numbers would take seconds.
    model.covariance = fit.parameter_covariance[: response.size, : response.size].tolist()
    if not fit.can(PREDICTS):
        return model
    model.performance = Performance.of(sample.cases, sample.total_events, auc(fit.ranking), brier(fit.ranking))
    model.score_bins = _deciles(fit.ranking, fit.info.disclosure)
    model.predictor_bins = {name: _binning(fit, name, eligible) for name in fit.formula.predictors}
    baseline = _baseline_of_fit(fit, model)
    if eligible is None:
        baseline.missing = dict.fromkeys(model.predictor_bins, 0)
    elif None not in model.coefficients.values():
        with suppress(InputError):  # a row that was left out of the fit may have a value that cannot be scored
            baseline = model.distribution({}, eligible)
    model.baselines = [baseline]
    return model


def add_baseline(model: SavedModel, segment: dict[str, str], sample: Sample, eligible: Sample | None) -> None:
    """So that each segment of later data is compared with its own past."""
    if not model.baselines or None in model.coefficients.values() or not (eligible or sample).cases:
        return
    with suppress(InputError), np.errstate(all="ignore"):
        baseline = model.distribution(segment, eligible or sample)
        if (scorable := model.scorable(sample)).cases:
            ranking = Tally.of(model.probability(scorable.columns, len(scorable)), scorable.events, scorable.trials)
            area = auc(ranking) if 0 < scorable.total_events < scorable.cases else None
            baseline.performance = Performance.of(scorable.cases, scorable.total_events, area, brier(ranking))
        model.baselines.append(baseline)


def _baseline_of_fit(fit: Fitted, model: SavedModel) -> Baseline:
    baseline = Baseline.of({}, model.score_bins.counts(*_coarsened(fit.ranking, model.score_bins)), {})
    for name, bins in model.predictor_bins.items():
        column, trials = fit.column(name), fit.sample.trials
        if not bins.levels:
            column, trials = _coarsened(fit.shared(tally_of, name), bins)
        baseline.predictors[name], baseline.outside[name] = bins.counts(column, trials), bins.outside(column, trials)
    return baseline


def _coarsened(tally: Tally, bins: Binning) -> tuple[Array, Array]:
    """One value for each stretch that no edge divides, with its cases. They are much quicker to bin than the rows."""
    edges = [*bins.edges, *(bins.span or ())]
    starts = np.unique([0, *np.searchsorted(tally.values, edges), *np.searchsorted(tally.values, edges, "right")])
    starts = starts[starts < len(tally)]
    return tally.values[starts], np.add.reduceat(tally.trials, starts)


def _binning(fit: Fitted, name: str, eligible: Sample | None) -> Binning:
    disclosure = fit.info.disclosure
    if eligible and name in fit.formula.may_be_missing:  # the fit has its levels, and new data will have its values
        column = eligible.columns[name]
        if isinstance(column, Categorical) or name in fit.formula.categories:
            return _levels(as_categorical(column))
        cases = eligible.trials[is_known(column)]
        tally = Tally.of_cases(column[is_known(column)], cases)
    elif (categories := fit.categories(name)) is not None:
        return _levels(categories)
    else:
        tally = fit.shared(tally_of, name)
    return _deciles(tally, disclosure).model_copy(update={"span": disclosure.span(tally)})


def _levels(column: Categorical) -> Binning:
    return Binning(levels=[column.levels[code] for code in column.present()])


def _deciles(tally: Tally, disclosure: Disclosure) -> Binning:
    """Edges lie midway between values, so that rounding cannot move a tied value across one."""
    # Tied deciles merge, which would leave a column of mostly zeros one bin, and a PSI of 0 whatever happened to it.
    common = np.flatnonzero(tally.trials >= tally.trials.sum() / 10)
    starts = np.unique(np.concatenate([tally.bins(10), common, common + 1]))
    # The bins count cases and not events, so `min_count` has no bearing on them.
    starts = Disclosure(min_cases=disclosure.min_cases).merged(tally, starts[starts < len(tally)])[1:]
    return Binning(edges=((tally.values[starts - 1] + tally.values[starts]) / 2).tolist())
