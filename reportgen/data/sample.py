"""The one representation of data: events and trials for each covariate pattern."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from reportgen.data.survey.design import SampledRows, SurveyDesign
from reportgen.schema import Record

if TYPE_CHECKING:
    import pandas

Array = NDArray[Any]
Kind = Literal["numeric", "categorical", "logical", "date", "time"]
FamilyName = Literal["binomial", "ordinal", "multinomial"]
MISSING_LEVEL = "(missing)"
LOGICAL = ("FALSE", "TRUE")


@dataclass(frozen=True)
class Categorical:
    codes: Array  # indices into `levels`; -1 is missing
    levels: tuple[str, ...]
    reference: str | None = None  # the first level present, unless given

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Categorical":
        return replace(self, codes=self.codes[rows])

    def present(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.codes + 1, minlength=1)[1:]).tolist()


Column = Array | Categorical
Columns = Mapping[str, Column]


def number_label(value: float) -> str:
    return f"{value:z.15g}"


def as_categorical(column: Column) -> Categorical:
    if isinstance(column, Categorical):
        return column
    if column.dtype == bool:
        return Categorical(column.astype(np.int8), LOGICAL)
    values, codes = np.unique(column, return_inverse=True)
    # Values that print alike are one level, as in R.
    labels = [number_label(value) for value in values]
    position = {label: index for index, label in enumerate(dict.fromkeys(labels)) if label != "nan"}
    return Categorical(np.array([position.get(label, -1) for label in labels], int)[codes], tuple(position))


def codes_of(column: Column) -> Array:
    """A category's codes, or a number itself."""
    return column.codes if isinstance(column, Categorical) else column


def is_known(column: Column) -> Array:
    return column.codes >= 0 if isinstance(column, Categorical) else ~np.isnan(column)


@dataclass(frozen=True)
class Sample:
    """Cases pooled into rows.

    Where the outcome has several categories, a row's cases all share one: `category` says which, `trials` is the
    row's frequency, and `events` counts the cases outside the first category.
    """

    columns: dict[str, Column]
    events: Array
    trials: Array
    grouped: bool = False  # the observations are these groups, not the cases in them
    rows: Array | None = None  # the first data row among each pattern's non-events [0] and events [1]
    category: Categorical | None = None
    survey: SurveyDesign | None = None  # its columns are among the others
    completion: "Completion | None" = None  # if it is a stack of imputed samples

    def __len__(self) -> int:
        return len(self.trials)

    def __getitem__(self, chosen: Any) -> "Sample":
        columns = {name: column[chosen] for name, column in self.columns.items()}
        rows = None if self.rows is None else self.rows[:, chosen]
        category = None if self.category is None else self.category[chosen]
        events, trials = self.events[chosen], self.trials[chosen]
        return replace(self, columns=columns, events=events, trials=trials, rows=rows, category=category)

    @cached_property
    def cases(self) -> int:
        return round(self.trials.sum())

    @cached_property
    def total_events(self) -> int:
        return round(self.events.sum())

    @property
    def observations(self) -> int:
        return len(self) if self.grouped else self.cases

    @property
    def categories(self) -> list[str]:
        """Those of the outcome that these rows have, in order."""
        return [] if self.category is None else [self.category.levels[code] for code in self.category.present()]

    def is_in(self, categories: Sequence[str]) -> Array:
        """Whether each row has one of some categories."""
        assert self.category is not None
        return np.isin(self.category.levels, categories)[self.category.codes]

    def as_binary(self, categories: Sequence[str]) -> "Sample":
        """The same rows, with some of the outcome's categories as the event."""
        return replace(self, events=self.trials * self.is_in(categories), category=None)

    @property
    def outcome_counts(self) -> Array:
        """The events and the non-events, or else the cases in each category."""
        if self.category is None:
            return np.array([self.events.sum(), self.trials.sum() - self.events.sum()])
        return np.bincount(self.category.codes, self.trials, len(self.category.levels))

    @cached_property
    def weights(self) -> Array:
        """Each row's sampling weight, scaled to average 1 over the cases. Without a survey, all are 1."""
        if not self.survey:
            return np.ones(len(self))
        weights = np.asarray(self.columns[self.survey.options.weights])
        return weights * (self.trials.sum() / (weights @ self.trials))

    @property
    def population(self) -> "Sample":
        """The same rows with their counts weighted, for means over the population that they were drawn from."""
        if not self.survey:
            return self
        return replace(self, events=self.events * self.weights, trials=self.trials * self.weights, survey=None)

    @cached_property
    def in_design(self) -> SampledRows:
        assert self.survey
        options = self.survey.options
        strata = codes_of(self.columns[options.strata]) if options.strata else np.zeros(len(self))
        clusters = codes_of(self.columns[options.cluster]) if options.cluster else None
        return SampledRows(self.survey, strata, clusters, self.trials)

    def effective_counts(self, groups: Array, clusters: Array | None = None) -> tuple[Array, Array]:
        """For each group of rows, numbered from 0: the events and trials of the simple random sample that would give
        its weighted proportion as precisely. See Korn and Graubard (1998), Survey Methodology 24, 193–201.

        `clusters` is for related cases outside a survey.
        """
        if not self.survey and clusters is None:
            return np.bincount(groups, self.events), np.bincount(groups, self.trials)
        weights, sizes = self.weights, np.bincount(groups, self.population.trials)
        shares = np.bincount(groups, self.population.events) / sizes
        share, others = shares[groups], self.trials - self.events
        residuals = weights * (self.events - self.trials * share)
        squares = weights**2 * (self.events * (1 - share) ** 2 + others * share**2)

        def sums(units: Array) -> Array:
            count = units.max() + 1
            return np.bincount(groups * count + units, residuals, len(sizes) * count).reshape(len(sizes), count)

        rows = self.in_design if self.survey or clusters is None else SampledRows.of_clusters(clusters)
        covariance = rows.covariance(sums, lambda factors: np.diag(np.bincount(groups, factors * squares)))
        variances = np.diag(covariance) / sizes**2
        # Where the design shows no variance, as in a group with no events, only the weights' spread is allowed for.
        by_weights = sizes**2 / np.bincount(groups, weights**2 * self.trials)
        trials = np.divide(shares * (1 - shares), variances, out=by_weights, where=variances > 1e-20)
        if not self.survey:  # a group in few clusters can seem more precise than independent cases would be
            trials = np.minimum(trials, sizes)
        return shares * trials, trials

    def to_frame(self) -> "pandas.DataFrame":
        """The columns, with `events` and `trials`. Where a column has one of those names, the count's ends in _."""
        import pandas

        columns: dict[str, Any] = {
            name: pandas.Categorical.from_codes(column.codes, column.levels)
            if isinstance(column, Categorical)
            else column
            for name, column in self.columns.items()
        }
        counts = {"events": self.events, "trials": self.trials}
        return pandas.DataFrame(columns | {f"{name}_" if name in columns else name: n for name, n in counts.items()})

    def pooled(self, names: Sequence[str]) -> tuple["Sample", Array | slice]:
        """The sample pooled over all other columns, and one member of each pool."""
        if set(names) >= set(self.columns):
            return self, slice(None)
        pool, first = np.zeros(len(self), np.int64), np.zeros(1, np.int64)
        keys = [self.columns[name] for name in names]
        if self.category is not None:
            keys.append(self.category)
        for column in keys:
            codes = column.codes + 1 if isinstance(column, Categorical) else np.unique(column, return_inverse=True)[1]
            _, first, pool = np.unique(pool * (int(codes.max()) + 1) + codes, return_index=True, return_inverse=True)
        columns = {name: self.columns[name][first] for name in names}
        events, trials = np.bincount(pool, self.events), np.bincount(pool, self.trials)
        category = None if self.category is None else self.category[first]
        return Sample(columns, events, trials, self.grouped, category=category), first


@dataclass(frozen=True)
class Completion:
    """Where a stack of imputed samples came from."""

    observed: Sample  # with its gaps
    means: list[dict[str, list[float]]]  # for each chain and variable: the imputed values' mean after each iteration
    categories: dict[str, bool]  # whether each variable was imputed as a category, whose mean is a share


class VariableInfo(Record):
    """A column as it was read."""

    label: str
    labelled: bool = False  # the label was given, and is not just the column's name
    kind: Kind
    unit: str | None = None
    per: float = 1
    levels: list[str] = []


class OutcomeInfo(Record):
    """What was counted as an event, or else the outcome's categories."""

    form: Literal["cases", "frequencies", "trials", "cbind", "proportion"]
    columns: list[str]
    label: str
    event: str | None = None
    non_events: list[str] = []
    rounded: bool = False  # proportions were rounded to whole events
    categories: list[str] = []  # of an ordinal outcome, from the lowest; of a multinomial one, as they are shown
    reference: str | None = None  # the category that a multinomial outcome's others are compared with


class Removal(Record):
    reason: Literal["where", "holdout", "missing", "no_cases", "min_trials", "unseen_level", "no_outcome"]
    detail: str = ""
    rows: int


class Account(Record):
    """What became of every row."""

    rows_read: int
    removed: list[Removal]
    missing: dict[str, int]  # for each column, among the rows that met the conditions
    rows_used: int
    also_missing: dict[str, int] = {}  # for the columns that only a step uses, which remove no row

    @property
    def incomplete(self) -> int:
        return sum(removal.rows for removal in self.removed if removal.reason == "missing")

    def lacks_outcomes(self, outcome: OutcomeInfo) -> bool:
        is_waiting = any(removal.reason == "no_outcome" for removal in self.removed)
        return is_waiting or bool(self.missing.get(outcome.columns[0]))

    def without(self, removal: Removal) -> "Account":
        return self.model_copy(update={"removed": [*self.removed, removal], "rows_used": self.rows_used - removal.rows})


class SourceInfo(Record):
    names: list[str]
    hash: str  # "sha256:" of the files' bytes, or "rows:" of the values in use
