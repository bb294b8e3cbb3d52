"""The design matrix: R's coding of a formula's terms, frozen so that it applies to any rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from reportgen import limits
from reportgen.data.sample import Array, Categorical, Column, Columns, Sample
from reportgen.errors import InputError, quoted
from reportgen.formula.bins import Bins
from reportgen.formula.cuts import CUTS, Cut
from reportgen.formula.splines import State
from reportgen.formula.syntax import Node
from reportgen.formula.terms import Formula, Term
from reportgen.formula.transforms import Evaluator
from reportgen.schema import Record

_CHUNK_ROWS = 1 << 16
_CHUNK_CELLS = 1 << 23
_OTHER_NUMBERS_FOR_A_ROW = 20  # that a fit and the default steps hold at their peak


class Encoding(Record):
    """All that a design learns from its data, by factor."""

    levels: dict[str, list[str]] = {}
    references: dict[str, str] = {}
    widths: dict[str, int] = {}  # the columns of a polynomial or a spline
    state: dict[str, State] = {}


@dataclass(frozen=True)
class Coefficient:
    term: Term  # empty for the intercept
    parts: tuple[str | int | None, ...]  # for each factor: a level, one column of a curve, or None for a number

    @property
    def name(self) -> str:
        pairs = zip(self.term, self.parts, strict=True)
        return ":".join(str(node) if part is None else f"{node}[{part}]" for node, part in pairs) or "Intercept"


class Entries(NamedTuple):
    """One value for each row, and the design's column that it is in. A factor's many columns make one of these."""

    position: Array | int
    values: Array | float


@dataclass(frozen=True)
class Design:
    formula: Formula
    encoding: Encoding
    added_columns: int = 0  # by a step, so they do not count towards the limit

    @classmethod
    def learn(cls, formula: Formula, sample: Sample, state: dict[str, State] | None = None) -> "Design":
        encoding = Encoding(state=dict(state or {}))
        evaluator = Evaluator(sample.columns, encoding.state, sample.trials)
        for node in formula.factors:
            name, value = str(node), evaluator.factor(node)
            if isinstance(value, Categorical):
                levels = encoding.levels[name] = [value.levels[code] for code in value.present()]
                if len(levels) > limits.LEVELS:
                    raise InputError(f"{name} has {len(levels):,} levels, and the limit is {limits.LEVELS:,}.")
                encoding.references[name] = value.reference if value.reference in levels else levels[0]
            elif value.ndim == 2:
                encoding.widths[name] = len(value)
        for node in formula.offsets:
            evaluator.factor(node)
        return cls(formula, encoding)

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        choices = list(self._choices())
        size = sum(math.prod(map(len, parts)) for _, parts in choices) - self.added_columns
        if size > limits.DESIGN_COLUMNS:
            raise InputError(
                f"The formula makes {size:,} columns, and the limit is {limits.DESIGN_COLUMNS:,}. "
                "Use fewer interactions, or merge levels."
            )
        # The first factor varies fastest, as in R.
        return [Coefficient(term, parts[::-1]) for term, each in choices for parts in product(*each[::-1])]

    @cached_property
    def positions(self) -> dict[Coefficient, int]:
        return {coefficient: index for index, coefficient in enumerate(self.coefficients)}

    @property
    def names(self) -> list[str]:
        return [coefficient.name for coefficient in self.coefficients]

    def _choices(self) -> Iterator[tuple[Term, list[Sequence[str | int | None]]]]:
        """R's rule: a factor loses its reference level where an earlier term holds the rest of its term."""
        encoding, needs_constant = self.encoding, not self.formula.intercept
        earlier: list[set[Node]] = [set()]
        if self.formula.intercept and not self.formula.groups.strata:
            yield (), []
        for term in self.formula.terms:
            parts: list[Sequence[str | int | None]] = []
            for node in term:
                if levels := encoding.levels.get(name := str(node)):
                    rest = set(term) - {node}
                    contrasts = not needs_constant and any(rest <= other for other in earlier)
                    parts.append([level for level in levels if not contrasts or level != encoding.references[name]])
                    needs_constant = False
                else:
                    parts.append(range(1, encoding.widths[name] + 1) if name in encoding.widths else [None])
            earlier.append(set(term))
            yield term, parts

    def columns_of(self, terms: Sequence[Term]) -> list[int]:
        wanted = set(terms)
        return [index for index, coefficient in enumerate(self.coefficients) if coefficient.term in wanted]

    def resting_on(self, factor: str) -> list[str]:
        """The coefficients whose meaning depends on a factor's reference level."""
        terms = [set(term) for term in self.formula.terms if factor in map(str, term)]
        return [each.name for each in self.coefficients if any(set(each.term) <= term for term in terms)]

    def bins(self, node: Node) -> Bins | None:
        """The breaks and labels of a factor, if it is a cut() or quantiles()."""
        return Cut.of(node).bins(self.encoding.state[str(node)]) if node.is_call(*CUTS) else None

    def evaluate(self, node: Node, columns: Columns) -> Column:
        return Evaluator(columns, self.encoding.state).factor(node)

    def has_unseen_level(self, columns: Columns, size: int) -> Array:
        """For rows that have every value that the formula requires."""
        unseen = np.zeros(size, bool)
        for node in self.formula.factors:
            known = self.encoding.levels.get(str(node))
            if size and known and isinstance(value := self.evaluate(node, columns), Categorical):
                unseen |= np.isin(value.levels, known, invert=True)[value.codes]
        return unseen

    def with_missing_levels(self, sample: Sample) -> Sample:
        """The sample with each variable of an addNA() as its levels, so that no step meets a missing value."""
        optional, factors = self.formula.may_be_missing, self.formula.factors
        nodes = {name: node for node in factors for name in node.variables if name in optional}
        if not nodes:
            return sample
        return replace(
            sample, columns=sample.columns | {n: self.evaluate(node, sample.columns) for n, node in nodes.items()}
        )

    def chunks(self, columns: Columns, size: int) -> Iterator[tuple[slice, Array]]:
        """Each stretch of rows, with its matrix."""
        for rows, entries in self._entries_by_chunk(columns, size, _CHUNK_CELLS // max(len(self.coefficients), 1)):
            matrix = np.zeros((len(self.coefficients), rows.stop - rows.start))
            _fill(matrix, entries)
            yield rows, matrix

    def matrix(self, columns: Columns, size: int, spread: Callable[..., Iterable[None]] = map) -> Array:
        """A row for each coefficient, so that each is contiguous in memory."""
        self._require_memory(size)
        matrix = np.zeros((len(self.coefficients), size))

        def fill(chunk: tuple[slice, Iterator[Entries]]) -> None:
            rows, entries = chunk
            _fill(matrix[:, rows], entries)

        list(spread(fill, self._entries_by_chunk(columns, size)))
        return matrix

    def share_columns(self, matrix: Array, columns: dict[str, Column]) -> None:
        """A number that enters as it is has an equal row in the matrix. Holding only that row saves memory.

        Those entries of `columns` become views of `matrix`, which must not be written to afterwards.
        """
        for coefficient, row in zip(self.coefficients, matrix, strict=True):
            if coefficient.parts == (None,) and coefficient.term[0].kind == "name":
                name = coefficient.term[0].value
                owner = np.asarray(columns[name]).base
                if getattr(owner, "ndim", 1) == 1:  # else it is part of an earlier fit's matrix already
                    columns[name] = row

    @property
    def entries_in_a_row(self) -> int:
        """The most values other than 0 that one row of data can have."""
        widths = self.encoding.widths
        return sum(math.prod(widths.get(str(node), 1) for node in term) for term, _ in self._choices())

    def sparse_matrix(self, columns: Columns, size: int) -> Any:
        """`matrix`, as a sparse array of SciPy's."""
        from scipy import sparse

        self._require_memory(size)  # statsmodels will need the dense one
        entries = list(self._entries(columns))
        positions, values = (
            np.column_stack([np.broadcast_to(part, size) for part in parts]) for parts in zip(*entries, strict=True)
        )
        starts = len(entries) * np.arange(size + 1)
        matrix = sparse.csc_array((values.ravel(), positions.ravel(), starts), (len(self.coefficients), size), float)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix

    def _require_memory(self, size: int) -> None:
        width = len(self.coefficients)
        needed = 8 * size * (width + _OTHER_NUMBERS_FOR_A_ROW)
        limits.require_memory(needed, f"A model of {width:,} coefficients on {size:,} distinct rows")

    def offset(self, columns: Columns) -> Array | None:
        parts = [np.asarray(self.evaluate(node, columns)) for node in self.formula.offsets]
        return reduce(np.add, parts) if parts else None

    def linear_predictor(self, columns: Columns, size: int, estimates: Array) -> Array:
        """Summed term by term, not by a matrix product, so that equal rows get bit-equal values."""
        total = np.zeros(size)
        for rows, entries in self._entries_by_chunk(columns, size):
            for position, values in entries:
                total[rows] += estimates[position] * values
        return total if (offset := self.offset(columns)) is None else total + offset

    def _entries_by_chunk(
        self, columns: Columns, size: int, most_rows: int = _CHUNK_ROWS
    ) -> Iterator[tuple[slice, Iterator[Entries]]]:
        step = min(most_rows, _CHUNK_ROWS)
        for start in range(0, size, step):
            rows = slice(start, min(start + step, size))
            yield rows, self._entries({name: columns[name][rows] for name in self.formula.predictors})

    def _entries(self, columns: Columns) -> Iterator[Entries]:
        values, first = self._factors(columns), 0
        for term, choices in self._choices():
            if not all(choices):  # a factor with one level has no columns
                continue
            # The first factor varies fastest, so each later one moves by the product of the widths before it.
            entries, stride = [Entries(first, 1.0)], 1
            for node, parts in zip(term, choices, strict=True):
                entries = [
                    Entries(before.position + stride * each.position, before.values * each.values)
                    for each in _entries_of(values[node], parts)
                    for before in entries
                ]
                stride *= len(parts)
            yield from entries
            first += stride

    def _factors(self, columns: Columns) -> dict[Node, Column]:
        values = {node: self.evaluate(node, columns) for node in self.formula.factors}
        for node, value in values.items():
            if isinstance(value, Categorical) != (str(node) in self.encoding.levels):
                raise InputError(f"{node} holds numbers in one of the model and the data, and categories in the other.")
            if isinstance(value, Categorical):
                known = self.encoding.levels[str(node)]
                if unseen := {value.levels[code] for code in value.present()} - set(known):
                    raise InputError(
                        f"{node} has the level {quoted(sorted(unseen))}, which the model was not fitted with. It "
                        f"knows {quoted(known)}. Map the level to one of those with `levels`, skip its rows "
                        "with `unseen_levels: skip` (for predict, --unseen-levels skip), or fit the model again."
                    )
        return values


def _entries_of(value: Column, parts: Sequence[str | int | None]) -> list[Entries]:
    """Those of one factor, with its columns numbered from 0. A level that has no column gets the value 0."""
    if isinstance(value, Categorical):
        position_of = {level: position for position, level in enumerate(parts)}
        positions = np.array([*(position_of.get(level, -1) for level in value.levels), -1]).take(value.codes)
        return [Entries(np.maximum(positions, 0), positions >= 0)]
    return [Entries(position, column) for position, column in enumerate(np.atleast_2d(value))]


def _fill(zeros: Array, entries: Iterator[Entries]) -> None:
    rows = np.arange(zeros.shape[1])
    for position, values in entries:
        zeros[position, slice(None) if isinstance(position, int) else rows] = values
