"""Several saved models on one reading of the data, and whether the rows are new to them."""

import hashlib
import math
from collections.abc import Collection, Mapping
from itertools import combinations
from pathlib import Path

from reportgen.data.sample import Account, Sample
from reportgen.data.tally import Tally
from reportgen.errors import InputError, Problem
from reportgen.model.performance.measures import brier
from reportgen.model.saved import SavedModel, digest_of

_WORDING = {"label", "unit", "per", "order"}  # settings that change no value


def one_reading(saved: Mapping[str, SavedModel], derived_by_spec: Collection[str]) -> SavedModel:
    """The first model, with the derived columns and the settings of them all."""
    for (name, model), (other_name, other) in combinations(saved.items(), 2):
        for column in model.variables.keys() & other.variables.keys():
            if column not in derived_by_spec and _reading(model, column) != _reading(other, column):
                message = (
                    f"The saved models {name} and {other_name} read or derive {column!r} in different ways, so they "
                    "cannot score one table. Fit one again, with that column derived under another name."
                )
                raise InputError(Problem(message, ("fitted",)))
    first, *others = saved.values()
    for other in others:
        about = first.about.model_copy(update={"variables": other.about.variables | first.about.variables})
        shared = {"derive": first.derive | other.derive, "variables": other.variables | first.variables}
        first = first.model_copy(update={"about": about, "decimal": first.decimal or other.decimal, **shared})
    return first


def _reading(model: SavedModel, column: str) -> tuple[str | None, dict]:
    return model.derive.get(column), {
        key: value for key, value in model.variables[column].items() if key not in _WORDING
    }


def joint_digest(paths: list[Path]) -> str | None:
    digests = [digest_of(path) for path in paths]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest() if len(digests) > 1 else next(iter(digests), None)


def was_fitted_to(model: SavedModel, sample: Sample, account: Account, data_hash: str) -> bool:
    """Whether some of the rows are certainly those of the fit: too many of the same data, or just the same rows."""
    if model.data_hash == data_hash and model.rows_used + account.rows_used > account.rows_read:
        return True
    then = model.performance
    if (sample.cases, sample.total_events) != (then.cases, then.events):
        return False
    ranking = Tally.of(model.probability(sample.columns, len(sample)), sample.events, sample.trials)
    return math.isclose(brier(ranking), then.brier, rel_tol=1e-9)
