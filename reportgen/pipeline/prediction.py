"""Score rows with a saved model."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from reportgen.data.export import RowsWith, rows_with
from reportgen.data.patterns import Patterns
from reportgen.data.request import Request
from reportgen.data.table import TypedTable, with_table
from reportgen.errors import InputError
from reportgen.files import replacing
from reportgen.model.saved import SavedModel
from reportgen.pipeline.planning import as_when_fitted
from reportgen.spec.validation import data_options

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")
COLUMNS = ("probability", "conf_low", "conf_high")


def predict(model: str | Path, data: Any, confidence: float | None = None, **options: Any) -> "pandas.DataFrame":
    """The rows of a file or a table, with each one's probability and its interval.

    `options` are the keys of a spec's `data`, such as `encoding`. A row that lacks a predictor gets no probability.
    """
    scored = _scored(Path(model), data, confidence, options, lambda rows: rows.frame())
    return scored.set_axis(data.index) if isinstance(data, type(scored)) else scored


def write_predictions(
    model: Path, data: str, out: Path, confidence: float | None, options: dict[str, Any]
) -> tuple[int, int]:
    """Gives the number of rows, and of those scored."""
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, not {out.name!r}.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. --out must name a file.")

    def write(rows: RowsWith) -> tuple[int, int]:
        if out.resolve() in [path.resolve() for path in (model, *rows.files)]:
            raise InputError(f"{out} is an input, so it will not be overwritten. Choose another --out.")
        with replacing(out) as draft:
            rows.write(draft, out.suffix.lower())
        return rows.total, rows.filled

    return _scored(model, data, confidence, options, write)


def _scored(
    path: Path, data: Any, confidence: float | None, options: dict[str, Any], finish: Callable[[RowsWith], T]
) -> T:
    saved, is_file = SavedModel.read(path), isinstance(data, str | Path)
    formula = saved.design.formula
    request = Request(
        options=data_options(options | ({"path": str(data)} if is_file else {})),
        folder=Path.cwd(),
        frame=None if is_file else data,
        named=dict.fromkeys(formula.variables, ()),
        carried=True,
        keep_rows=True,
    )

    def score(table: TypedTable) -> T:
        patterns = Patterns(table, formula.variables)
        numbers, columns = patterns.rows(formula.variables)
        with np.errstate(all="ignore"):
            values = saved.predict(columns, len(numbers), confidence or saved.about.confidence)
        return finish(rows_with(table, numbers, dict(zip(COLUMNS, values, strict=True))))

    return with_table(as_when_fitted(request, saved.for_predictors()), score)
