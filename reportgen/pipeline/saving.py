"""A fit as a saved model, with the recipe for reading new data in the same way."""

from dataclasses import dataclass, field

import numpy as np

from reportgen.data.disclosure import Disclosure
from reportgen.data.levels import is_categorical
from reportgen.data.names import Header
from reportgen.data.request import Outcome
from reportgen.data.table import TypedTable
from reportgen.data.tally import Tally
from reportgen.formula.terms import Formula
from reportgen.model.fitted import Fitted
from reportgen.model.performance import auc, brier
from reportgen.model.saved import Baseline, Binning, Performance, SavedModel
from reportgen.model.scored import tally_of


@dataclass(frozen=True)
class Recipe:
    event: str | None = None
    dot: list[str] = field(default_factory=list)
    derive: dict[str, str] = field(default_factory=dict)
    outcome_only: list[str] = field(default_factory=list)
    variables: dict[str, dict] = field(default_factory=dict)
    decimal: str | None = None


def recipe_of(formula: Formula, outcome: Outcome, dot: list[str], table: TypedTable) -> Recipe:
    options = table.request.options
    for_outcome = [*outcome.all_columns, *(name for part in formula.outcome_parts for name in part.variables)]
    derive, used = _derivations([*formula.variables, *for_outcome], table)
    for_predictors, _ = _derivations(formula.variables, table)
    outcome_only = [name for name in derive if name not in for_predictors]
    variables = {}
    for name in (name for name in dict.fromkeys(used) if name in table):
        own = table[name]
        settings = own.variable.model_dump(exclude_defaults=True, exclude={"reference"})
        if options.missing is not None:
            settings["missing"] = [*options.missing, *(own.variable.missing or [])]
        if name in formula.variables and own.kind in ("categorical", "numeric"):
            as_labels = is_categorical(own) or name in formula.categories
            settings["type"] = "categorical" if as_labels else "numeric"
        variables[name] = settings
    return Recipe(outcome.event, dot, derive, outcome_only, variables, options.decimal_mark)


def _derivations(names: list[str], table: TypedTable) -> tuple[dict[str, str], list[str]]:
    """The expressions that some columns need, in order, and every column that is used on the way."""
    derive: dict[str, str] = {}
    for name in reversed(table.request.options.derive):
        if Header(names).positions(name):
            derive, names = {name: table.derived[name].text} | derive, names + table.derived[name].columns
    return derive, names


def saved_from(fit: Fitted, recipe: Recipe) -> SavedModel:
    sample, aliased = fit.sample, np.array(fit.design.names)[fit.aliased].tolist()
    coefficients = zip(fit.design.names, fit.coefficients.tolist(), fit.infinite, strict=True)
    model = SavedModel(
        about=fit.info.model_copy(update={"statements": {}}),
        **vars(recipe),
        coefficients={name: None if infinite else value for name, value, infinite in coefficients},
        covariance=fit.covariance.tolist(),
        aliases=dict(zip(aliased, fit.aliases.tolist(), strict=True)),
        t_df=fit.t_df,
        encoding=fit.design.encoding,
        performance=Performance.of(sample.cases, sample.total_events, auc(fit.ranking), brier(fit.ranking)),
        score_bins=_deciles(fit.ranking, fit.info.disclosure),
        predictor_bins={name: _binning(fit, name) for name in fit.formula.predictors},
    )
    counts = {name: _counts(fit, name, bins) for name, bins in model.predictor_bins.items()}
    model.baselines = [Baseline.of({}, model.score_bins.counts(fit.ranking.values, fit.ranking.trials), counts)]
    return model


def _counts(fit: Fitted, name: str, bins: Binning) -> list[int]:
    if bins.levels:
        return bins.counts(fit.column(name), fit.sample.trials)
    tally = fit.shared(tally_of, name)  # in order already, so much quicker to bin than the rows
    return bins.counts(tally.values, tally.trials)


def _binning(fit: Fitted, name: str) -> Binning:
    if (categories := fit.categories(name)) is not None:
        return Binning(levels=[categories.levels[code] for code in categories.present()])
    return _deciles(fit.shared(tally_of, name), fit.info.disclosure)


def _deciles(tally: Tally, disclosure: Disclosure) -> Binning:
    """Edges lie midway between values, so that rounding cannot move a tied value across one."""
    # Tied deciles merge, which would leave a column of mostly zeros one bin, and a PSI of 0 whatever happened to it.
    common = np.flatnonzero(tally.trials >= tally.trials.sum() / 10)
    starts = np.unique(np.concatenate([tally.bins(10), common, common + 1]))
    # The bins count cases and not events, so `min_count` has no bearing on them.
    starts = Disclosure(min_cases=disclosure.min_cases).merged(tally, starts[starts < len(tally)])[1:]
    return Binning(edges=((tally.values[starts - 1] + tally.values[starts]) / 2).tolist())
