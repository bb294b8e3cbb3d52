"""A fitted model as a file: all that scoring needs, and no rows."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from reportgen.data.options import Variable
from reportgen.data.sample import Array, Categorical, Column, Columns, as_categorical
from reportgen.errors import InputError, Problem
from reportgen.formula.design import Design, Encoding
from reportgen.formula.terms import Formula
from reportgen.model.families.links import link_named
from reportgen.model.inference import critical_value
from reportgen.model.info import ModelInfo
from reportgen.model.solver.basis import is_combination
from reportgen.schema import Number, Record


class Binning(Record):
    """Levels, or the inner edges of intervals closed on the right."""

    levels: list[str] = []
    edges: list[float] = []

    def counts(self, column: Column, trials: Array) -> list[int]:
        if self.levels or isinstance(column, Categorical):
            column = as_categorical(column)
            totals = dict(zip(column.levels, np.bincount(column.codes, trials, len(column.levels)), strict=True))
            return [round(totals.get(level, 0)) for level in self.levels]
        return np.bincount(np.searchsorted(self.edges, column), trials, len(self.edges) + 1).astype(int).tolist()


class Baseline(Record):
    """The cases in each bin when the model was fitted."""

    segment: dict[str, str]
    score: list[int]
    predictors: dict[str, list[int]]


class Performance(Record):
    cases: int
    events: int
    auc: Number
    brier: Number


class SavedModel(Record):
    format: Literal[1] = 1
    about: ModelInfo
    event: str | None = None  # as the spec gave it
    dot: list[str] = []  # what the formula's dot stood for
    derive: dict[str, str] = {}
    outcome_only: list[str] = []  # the derived columns that no predictor needs
    variables: dict[str, dict] = {}  # how the spec said to read each column
    decimal: str | None = None  # the mark, if the spec gave one
    coefficients: dict[str, float | None]  # 0 if aliased; null under separation
    covariance: list[list[Number]]
    aliases: dict[str, list[float]] = {}  # each aliased column, as a combination of the others
    t_df: int | None = None
    encoding: Encoding
    performance: Performance
    score_bins: Binning
    predictor_bins: dict[str, Binning]
    baselines: list[Baseline] = []

    @classmethod
    def read(cls, path: Path) -> "SavedModel":
        def refuse(why: str) -> InputError:
            return InputError(Problem(f"The saved model {path.name} {why}", ("fitted",)))

        try:
            model = cls.model_validate_json(path.read_bytes())
            whole = model.design.names == list(model.coefficients) and bool(model.baselines)
        except OSError as error:
            raise refuse(f"cannot be read: {error.strerror}. A run writes it as models/NAME.json.") from None
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("format",):
                raise refuse("has a newer format than this reportgen reads. Upgrade reportgen.") from None
            raise refuse("is not a model file. A run writes one as models/NAME.json.") from None
        except ValueError:
            whole = False
        if not whole or [len(row) for row in model.covariance] != [len(model.coefficients)] * len(model.coefficients):
            raise refuse("has been changed: its coefficients do not match its formula.")
        if None in model.coefficients.values():
            raise refuse("has infinite coefficients (separation), so it cannot score. Fit it with `method: firth`.")
        return model

    @cached_property
    def design(self) -> Design:
        return Design(Formula.parse(self.about.formula, self.dot), self.encoding)

    @property
    def reading(self) -> dict[str, Variable]:
        return {name: Variable.model_validate(settings) for name, settings in self.variables.items()}

    def for_predictors(self) -> "SavedModel":
        """Without what only the outcome needs, which data to be scored do not have yet."""
        return self.model_copy(update={"derive": {k: v for k, v in self.derive.items() if k not in self.outcome_only}})

    def eta(self, columns: Columns, size: int) -> Array:
        if self.aliases:
            self._require_estimable(columns, size)
        return self.design.linear_predictor(columns, size, np.array(list(self.coefficients.values())))

    def _require_estimable(self, columns: Columns, size: int) -> None:
        """An aliased coefficient's 0 is harmless only in rows where the aliasing still holds."""
        for _, each in self.design.chunks(columns, size):
            matrix = np.array(list(each), float)
            for name, weights in self.aliases.items():
                if not is_combination(matrix[[self.design.names.index(name)]], np.array([weights]), matrix).all():
                    raise InputError(
                        f"Some rows need the coefficient of {name}, which the model's own data could not estimate. "
                        "Leave those rows out with `where`, or fit the model again without that term."
                    )

    def probability(self, columns: Columns, size: int) -> Array:
        return link_named(self.about.link).probability(self.eta(columns, size))

    def predict(self, columns: Columns, size: int, confidence: float) -> tuple[Array, Array, Array]:
        """Probabilities, and their Wald intervals formed on the scale of the link."""
        eta, reach, covariance = self.eta(columns, size), np.empty(size), np.array(self.covariance)
        for rows, each in self.design.chunks(columns, size):
            matrix = np.array(list(each), float)
            reach[rows] = np.sqrt(np.abs(np.einsum("ij,ij->j", covariance @ matrix, matrix)))
        reach *= critical_value(confidence, self.t_df)
        probability = link_named(self.about.link).probability
        return probability(eta), probability(eta - reach), probability(eta + reach)

    def distribution(self, segment: Mapping[str, str], columns: Columns, trials: Array, score: Array) -> Baseline:
        predictors = {name: bins.counts(columns[name], trials) for name, bins in self.predictor_bins.items()}
        return Baseline(segment=dict(segment), score=self.score_bins.counts(score, trials), predictors=predictors)
