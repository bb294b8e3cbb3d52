"""What a report records of how it was made."""

import hashlib
import json
import os
import platform
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from reportgen import __version__
from reportgen.errors import InputError
from reportgen.monitor.periods import period_from, selecting_parameters
from reportgen.pipeline.destinations import period_parameters
from reportgen.pipeline.prepared import Prepared
from reportgen.results import Provenance
from reportgen.spec.options import Spec
from reportgen.spec.parameters import HIDDEN, Parameters
from reportgen.spec.public import public
from reportgen.spec.text import SpecText

_LIBRARIES = ("statsmodels", "numpy", "scipy")


def period_of(spec: Spec, params: Parameters) -> str | None:
    if not spec.history:
        return None
    return spec.period or period_from({name: value for name, value in params.shown.items() if HIDDEN not in value})


def provenance_of(text: SpecText, spec: Spec, params: Parameters, prepared: Prepared) -> Provenance:
    shown, selecting = public(text.values, params), selecting_parameters(text.values)
    names = [params.masked_in(name) for name in prepared.source.names]
    if spec.output.hide_spec:
        shown, selecting, names = _hidden_spec(text, params, shown), ["selection"], ["not shown"]
    versions = {name: import_module(name).__version__ for name in _LIBRARIES} | {"duckdb": prepared.duckdb_version}
    return Provenance(
        software={"reportgen": __version__, "python": platform.python_version(), **versions},
        created=_now().isoformat(timespec="microseconds"),
        period=period_of(spec, params),
        data=prepared.source.model_copy(update={"names": names}),
        saved_model=prepared.saved_hash,
        spec=shown,
        spec_name=text.path.name if text.path and spec.history else None,
        job_hash=_job_hash(text, spec),
        selecting=selecting,
        rows_hash=prepared.rows_hash,
        fingerprints=prepared.fingerprints,
    )


def _job_hash(text: SpecText, spec: Spec) -> str | None:
    """A report shows no folders, and two jobs may differ in nothing else. Moving a whole project leaves it the same."""
    if not (text.path and spec.history):
        return None
    data = text.values.get("data")
    source = data.get("path") if isinstance(data, dict) else data  # as written, with its ${parameters}
    place = os.path.relpath(text.path.resolve(), (text.folder / spec.history).resolve())
    return hashlib.sha256(json.dumps([Path(place).as_posix(), source]).encode()).hexdigest()[:12]


def _hidden_spec(text: SpecText, params: Parameters, shown: dict[str, Any]) -> dict[str, Any]:
    """In place of a spec, and in its shape, so that a history can tell a rerun from an edit or from another job."""

    def fingerprint(values: Any) -> str:
        return HIDDEN + hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]

    unfilled = public(text.values, Parameters(params.values, dict.fromkeys(params.values, HIDDEN)))
    periods = period_parameters(text.values, params.values)
    chosen = {name: params.shown[name] for name in selecting_parameters(text.values) if name not in periods}
    return {
        "settings": fingerprint(unfilled),
        "data": "${selection}",
        "params": {"selection": fingerprint([unfilled.get("data"), chosen])},
        "output": shown["output"],
    }


def _now() -> datetime:
    if not (fixed := os.environ.get("SOURCE_DATE_EPOCH")):
        return datetime.now(UTC)
    if not fixed.isdecimal():
        raise InputError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {fixed!r}.")
    return datetime.fromtimestamp(int(fixed), UTC)
