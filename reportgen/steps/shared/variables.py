"""A variable's values and axis, as a reader sees them."""

from reportgen.data.sample import Categorical, Sample
from reportgen.document.numbers import moment, short, significant, with_interval
from reportgen.document.plots import Axis
from reportgen.model.effects.following import is_determined
from reportgen.model.effects.scenarios import typical
from reportgen.model.fitted import Fitted
from reportgen.model.inference import Inferred
from reportgen.model.info import ModelInfo

MOST_PANELS = 24
MOST_SERIES = 6


def value_text(info: ModelInfo, name: str, value: float | str, digits: int = 10) -> str:
    if isinstance(value, str):
        return value
    if (kind := info.variables[name].kind) not in ("date", "time"):
        whole_digits = len(f"{abs(value):.0f}")
        return short(float(f"{value:.{max(digits, whole_digits)}g}"))
    return moment(value, kind)


def typical_values(fit: Fitted) -> dict[str, str]:
    """What each variable is held at while another varies."""
    free = [name for name in fit.formula.variables if not is_determined(fit.info, name)]
    return {name: value_text(fit.info, name, fit.shared(typical, name), 3) for name in free}


def outcome_text(info: ModelInfo, outcome: str | None) -> str:
    """One category of an outcome that has several."""
    return "" if outcome is None else f"{info.outcome.label} = {outcome}"


def outcomes_text(info: ModelInfo) -> str:
    """What follows 'the probability of', where that is given for every outcome."""
    return f"each category of {info.outcome.label}" if info.outcome.categories else info.event


def group_values(info: ModelInfo, sample: Sample, index: int) -> list[str]:
    return [
        (*column.levels, "missing")[column.codes[index]]
        if isinstance(column, Categorical)
        else value_text(info, name, column[index])
        for name, column in sample.columns.items()
    ]


def axis_of(info: ModelInfo, name: str, log: bool = False) -> Axis:
    kind = info.variables[name].kind
    return Axis(info.axis_label(name), kind if kind in ("date", "time") else "log" if log else "linear")


def percent_axis(label: str = "Probability") -> Axis:
    return Axis(label, "percent")


def points_interval(change: Inferred) -> str:
    """A change in probability, in percentage points."""
    return with_interval(change.triple, lambda *ends: (significant(100 * value, 2, 1) for value in ends))
