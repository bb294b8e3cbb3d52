"""Score rows with a saved model."""

import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np

from reportgen.data.export import RowsWith, rows_with
from reportgen.data.patterns import Patterns
from reportgen.data.request import Request
from reportgen.data.sql import PARAMETER
from reportgen.data.table import TypedTable, with_table
from reportgen.errors import InputError, quoted, suggest
from reportgen.files import replacing
from reportgen.model.families.links import load_links
from reportgen.model.saved import SavedModel
from reportgen.pipeline.planning import as_when_fitted
from reportgen.report.report import Report
from reportgen.spec.text import as_text
from reportgen.spec.validation import data_options

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")


@dataclass(frozen=True)
class Scoring:
    confidence: float | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    unseen_levels: str = "refuse"
    options: dict[str, Any] = field(default_factory=dict)  # the keys of a spec's `data`


class Written(NamedTuple):
    """Counts of rows."""

    rows: int
    incomplete: int
    unseen: int


def predict(
    model: str | Path | Report | SavedModel,
    data: Any,
    confidence: float | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    unseen_levels: Literal["refuse", "skip"] = "refuse",
    **options: Any,
) -> "pandas.DataFrame":
    """The rows of a file, a table or a database, with each one's probability and its interval.

    `model` is a saved model's path, a report that fitted one model, or one of a report's `models`. For a database,
    `data` is its URL. `options` are the keys of a spec's `data`, such as `encoding` or `query`. A row that lacks a
    predictor gets no probability, and with `unseen_levels="skip"` nor does one at a level that the model does not know.
    """
    scoring = Scoring(confidence, params or {}, unseen_levels, options)
    scored, unseen = _scored(_saved(model), data, scoring, lambda rows, unseen: (rows.frame(), unseen))
    if unseen:
        warnings.warn(
            f"{unseen:,} rows have a level that the model does not know, so have no probability.", stacklevel=2
        )
    return scored.set_axis(data.index) if isinstance(data, type(scored)) else scored


def write_predictions(model: Path, data: str, out: Path, scoring: Scoring) -> Written:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, not {out.name!r}.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. --out must name a file.")

    def write(rows: RowsWith, unseen: int) -> Written:
        if out.resolve() in [path.resolve() for path in (model, *rows.files)]:
            raise InputError(f"{out} is an input, so it will not be overwritten. Choose another --out.")
        with replacing(out) as draft:
            rows.write(draft, out.suffix.lower())
        return Written(rows.total, rows.total - rows.filled - unseen, unseen)

    return _scored(SavedModel.read(model), data, scoring, write)


def _saved(model: str | Path | Report | SavedModel) -> SavedModel:
    if isinstance(model, str | Path):
        return SavedModel.read(Path(model))
    if isinstance(model, Report):
        if not model.models:
            raise InputError("This report has no model that can score. Give the path of a saved model.")
        if len(model.models) > 1:
            raise InputError(f"This report has the models {quoted(model.models)}. Give one, as report.models[NAME].")
        if any(check.fails() for check in model.results.checks):
            raise InputError("This report's model failed a check. To use it all the same, give report.models[NAME].")
        [model] = model.models.values()
    model.require_finite(model.about.name)
    return model


def _request(saved: SavedModel, data: Any, scoring: Scoring) -> Request:
    if scoring.unseen_levels not in ("refuse", "skip"):
        raise InputError(f"unseen_levels must be 'refuse' or 'skip', not {scoring.unseen_levels!r}.")
    source = {}
    if isinstance(data, str | Path):
        source = {"url" if "query" in scoring.options else "path": str(data)}
        if "://" in str(data) and "path" in source:
            raise InputError("A database needs a query, as --query 'SELECT * FROM loans'.")
    options = data_options(scoring.options | source)
    written = [*options.where, *options.derive.values(), options.query or ""]
    for name in PARAMETER.findall(" ".join(written)):
        if name not in scoring.params:
            raise InputError(f"The parameter {name!r} has no value. Give one: --param {name}=VALUE")
    known = PARAMETER.findall(" ".join([*written, *saved.derive.values()]))
    for name in (name for name in scoring.params if name not in known):
        raise InputError(f"Neither the model nor the query has a parameter {name!r}. {suggest(name, known)}".strip())
    request = Request(
        options=options,
        folder=Path.cwd(),
        params={name: as_text(value) for name, value in scoring.params.items()},
        frame=None if source else data,
        named=dict.fromkeys(saved.design.formula.variables, ()),
        carried=True,
        keep_rows=True,
    )
    return as_when_fitted(request, saved.for_predictors())


def _scored(saved: SavedModel, data: Any, scoring: Scoring, finish: Callable[[RowsWith, int], T]) -> T:
    """`finish` is given the rows, and how many were skipped for an unseen level."""
    variables = saved.design.formula.variables

    def score(table: TypedTable) -> T:
        numbers, columns = Patterns(table, saved.design.formula.required).rows(variables)
        unseen = np.zeros(len(numbers), bool)
        with np.errstate(all="ignore"):
            if scoring.unseen_levels == "skip":
                unseen = saved.design.has_unseen_level(columns, len(numbers))
                numbers, columns = numbers[~unseen], {name: column[~unseen] for name, column in columns.items()}
            values = saved.predict(columns, len(numbers), scoring.confidence or saved.about.confidence)
        return finish(rows_with(table, numbers, values), int(unseen.sum()))

    with ThreadPoolExecutor(1) as background:  # statsmodels loads while DuckDB reads
        background.submit(load_links)
        return with_table(_request(saved, data, scoring), score)
