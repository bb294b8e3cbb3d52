"""Logistic regression reports from a YAML spec."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.pipeline.job import run
    from reportgen.pipeline.saved.prediction import predict
    from reportgen.report.report import Report

__version__ = "0.2.0"
__all__ = ["InputError", "Report", "predict", "run"]

_HOMES = {"run": "pipeline.job", "predict": "pipeline.saved.prediction", "Report": "report.report"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `reportgen --help` does not wait for the numerical libraries.
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)
