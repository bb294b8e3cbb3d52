"""A fitted model as a file: all that scoring needs, and no rows."""

import hashlib
import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from reportgen.data.options import Variable
from reportgen.data.sample import Array, Categorical, Column, Columns, Sample, as_categorical, is_known
from reportgen.errors import InputError, Problem
from reportgen.formula.design import Design, Encoding
from reportgen.formula.terms import Formula
from reportgen.model.families.averaged_link import AveragedLink
from reportgen.model.families.links import link_named
from reportgen.model.inference import critical_value
from reportgen.model.info import ModelInfo
from reportgen.model.responses import AveragedResponse, Response, response_for
from reportgen.model.solver.basis import is_combination
from reportgen.schema import Number, Record

REJECTED = "rejected"  # the folder, among the models, for those of a fit that failed a check
_PREDICTED = ("probability", "conf_low", "conf_high")


class Binning(Record):
    """Levels, or the inner edges of intervals closed on the right."""

    levels: list[str] = []
    edges: list[float] = []
    span: tuple[float, float] | None = None  # a number's range, short of the ends that few cases reach

    def bin_of(self, column: Column) -> Array:
        """Numbered from 0. A missing value has −1, and a level that is not listed −2."""
        if self.levels or isinstance(column, Categorical):
            column, position = as_categorical(column), {level: index for index, level in enumerate(self.levels)}
            return np.array([*(position.get(level, -2) for level in column.levels), -1])[column.codes]
        return np.where(is_known(column), np.searchsorted(self.edges, column), -1)

    def counts(self, column: Column, trials: Array) -> list[int]:
        """A missing value is in no bin, and nor is a level that is not listed."""
        size = len(self.levels) if self.levels or isinstance(column, Categorical) else len(self.edges) + 1
        return np.bincount(self.bin_of(column) + 2, trials, size + 2)[2:].round().astype(int).tolist()

    def is_outside(self, column: Column) -> Array:
        """Whether each value is beyond the range, or a level that is not listed."""
        if self.levels or isinstance(column, Categorical):
            return self.bin_of(column) == -2
        low, high = self.span or (-math.inf, math.inf)
        return (column < low) | (column > high)

    def outside(self, column: Column, trials: Array) -> int:
        return round(trials[self.is_outside(column)].sum())


def level_totals(column: Column, trials: Array) -> dict[str, int]:
    column = as_categorical(column)
    totals = np.bincount(column.codes + 1, trials, len(column.levels) + 1)[1:]
    return {level: round(total) for level, total in zip(column.levels, totals, strict=True) if total}


class Performance(Record):
    cases: int
    events: int
    auc: Number
    brier: Number


class Baseline(Record):
    """The cases in each bin when the model was fitted, before any was left out for a missing value."""

    segment: dict[str, str]
    score: list[int]
    predictors: dict[str, list[int]]
    unscored: int = 0
    missing: dict[str, int] | None = None  # None if only the cases that were fitted to are counted
    outside: dict[str, int] = {}
    performance: Performance | None = None  # a segment's

    @property
    def cases(self) -> int:
        return sum(self.score) + self.unscored

    def missing_share(self, name: str) -> float:
        return self.missing[name] / self.cases if self.missing and name in self.missing else math.nan


def digest_of(path: Path) -> str:
    """Of what the file holds, and not of how it is laid out or of what this version would add to it."""
    return hashlib.sha256(to_json(from_json(path.read_bytes()))).hexdigest()


class SavedModel(Record):
    format: Literal[1, 2] = 2
    about: ModelInfo
    event: str | None = None  # as the spec gave it
    dot: list[str] = []  # what the formula's dot stood for
    derive: dict[str, str] = {}  # as written, so that a ${parameter} is given again
    outcome_only: list[str] = []  # the derived columns that no predictor needs
    outcome_values: dict[str, list[str]] = {}  # the labels in each column that the outcome was derived from
    variables: dict[str, dict] = {}  # how the spec said to read each column
    decimal: str | None = None  # the mark, if the spec gave one
    coefficients: dict[str, float | None]  # 0 if aliased; null under separation
    covariance: list[list[Number]]
    aliases: dict[str, list[float]] = {}  # each aliased column, as a combination of the others
    t_df: int | None = None
    encoding: Encoding
    # What later data are compared with. Only the model of one event has these.
    data_hash: str | None = None  # of the source, with how many of its rows the fit used
    rows_used: int = 0
    performance: Performance = Performance.of(0, 0, math.nan, math.nan)
    score_bins: Binning = Binning()
    predictor_bins: dict[str, Binning] = {}
    baselines: list[Baseline] = []

    @classmethod
    def read(cls, path: Path) -> "SavedModel":
        def refuse(why: str) -> InputError:
            return InputError(Problem(f"The saved model {path.name} {why}", ("fitted",)))

        try:
            model = cls.model_validate_json(path.read_bytes())
            has_baseline = bool(model.about.outcome.categories or model.baselines)
            is_intact = has_baseline and model.response.labels == list(model.coefficients)
        except OSError as error:
            hint = "A run writes it as models/NAME.json."
            if (path.parent / REJECTED / path.name).exists():
                hint = f"The last fit failed a check, so its model was set aside in {REJECTED}/."
            raise refuse(f"cannot be read: {error.strerror}. {hint}") from None
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("format",):
                raise refuse("has a newer format than this reportgen reads. Upgrade reportgen.") from None
            raise refuse("is not a model file. A run writes one as models/NAME.json.") from None
        except ValueError:
            is_intact = False
        if not is_intact or [len(row) for row in model.covariance] != [len(model.coefficients)] * len(
            model.coefficients
        ):
            raise refuse("has been changed: its coefficients do not match its formula.")
        model.require_finite(path.name)
        return model

    def require_finite(self, name: str) -> None:
        if None in self.coefficients.values():
            mend = (
                "Merge sparse levels or categories" if self.about.outcome.categories else "Fit it with `method: firth`"
            )
            why = f"has infinite coefficients (separation), so it cannot score. {mend}."
            raise InputError(Problem(f"The saved model {name} {why}", ("fitted",)))

    @cached_property
    def design(self) -> Design:
        return Design(Formula.parse(self.about.formula, self.dot), self.encoding)

    @cached_property
    def response(self) -> Response:
        outcome, link = self.about.outcome, link_named(self.about.link)
        if cluster := self.design.formula.groups.random_intercept:
            sd = abs(self.coefficients.get(f"sd({cluster})") or 0)
            return AveragedResponse(AveragedLink(link, sd), self.design.names, cluster)
        return response_for(outcome, link, self.design.names, outcome.categories)

    @property
    def cluster(self) -> str | None:
        """The column that told which of its own rows belonged together."""
        return self.about.cluster_in(self.design.formula)

    @property
    def reading(self) -> dict[str, Variable]:
        return {name: Variable.model_validate(settings) for name, settings in self.variables.items()}

    def for_predictors(self) -> "SavedModel":
        """Without what only the outcome needs, which data to be scored do not have yet."""
        return self.model_copy(update={"derive": {k: v for k, v in self.derive.items() if k not in self.outcome_only}})

    def eta(self, columns: Columns, size: int) -> Array:
        if not size:
            return np.zeros(0)
        if self.aliases:
            self._require_estimable(columns, size)
        slopes = np.array(list(self.coefficients.values()))[: len(self.design.names)]
        return self.design.linear_predictor(columns, size, slopes)

    def _require_estimable(self, columns: Columns, size: int) -> None:
        """An aliased coefficient's 0 is harmless only in rows where the aliasing still holds."""
        for _, matrix in self.design.chunks(columns, size):
            for name, weights in self.aliases.items():
                if not is_combination(matrix[[self.design.names.index(name)]], np.array([weights]), matrix).all():
                    raise InputError(
                        f"Some rows need the coefficient of {name}, which the model's own data could not estimate. "
                        "Leave those rows out with `where`, or fit the model again without that term."
                    )

    def probability(self, columns: Columns, size: int) -> Array:
        return self.response.link.probability(self.eta(columns, size))

    def predict(self, columns: Columns, size: int, confidence: float) -> dict[str, Array]:
        """Each outcome's probabilities and the ends of their Wald intervals, under the names of their columns."""
        response, covariance = self.response, np.array(self.covariance)
        parameters, critical = np.array(list(self.coefficients.values())), critical_value(confidence, self.t_df)
        found = np.empty((len(response.outcomes), len(_PREDICTED), size))
        if size:
            if self.aliases:
                self._require_estimable(columns, size)
            for rows, matrix, eta in response.in_chunks(parameters, self.design, columns, size):
                for outcome in range(len(found)):
                    values, gradients = response.unbounded(eta, matrix, outcome)
                    reach = critical * np.sqrt(np.abs(np.einsum("ij,ij->j", covariance @ gradients, gradients)))
                    found[outcome, :, rows] = response.bounded(np.array([values, values - reach, values + reach]))
        return {
            name if outcome is None else f"{name}_{outcome}": values
            for outcome, of_outcome in zip(response.outcomes, found, strict=True)
            for name, values in zip(_PREDICTED, of_outcome, strict=True)
        }

    def baseline_for(self, segment: Mapping[str, str]) -> Baseline:
        """The overall one, for a segment that has none."""
        return next((baseline for baseline in self.baselines if baseline.segment == segment), self.baselines[0])

    def is_complete(self, columns: Columns, size: int) -> Array:
        known = [is_known(columns[name]) for name in self.design.formula.required]
        return np.logical_and.reduce([np.ones(size, bool), *known])

    def is_scorable(self, sample: Sample) -> Array:
        """Whether each row has every predictor, at a level that the model knows."""
        found = self.is_complete(sample.columns, len(sample))
        complete = sample if found.all() else sample[found]
        found[np.flatnonzero(found)] = ~self.design.has_unseen_level(complete.columns, len(complete))
        return found

    def scorable(self, sample: Sample) -> Sample:
        return sample if (chosen := self.is_scorable(sample)).all() else sample[chosen]

    def distribution(self, segment: Mapping[str, str], sample: Sample) -> Baseline:
        """The sample may have missing values."""
        scorable, trials = self.scorable(sample), sample.trials
        predictors = {name: (bins, sample.columns[name]) for name, bins in self.predictor_bins.items()}
        return Baseline(
            segment=dict(segment),
            score=self.score_bins.counts(self.probability(scorable.columns, len(scorable)), scorable.trials),
            predictors={name: bins.counts(column, trials) for name, (bins, column) in predictors.items()},
            unscored=sample.cases - scorable.cases,
            missing={name: round(trials[~is_known(column)].sum()) for name, (_, column) in predictors.items()},
            outside={name: bins.outside(column, trials) for name, (bins, column) in predictors.items()},
        )
