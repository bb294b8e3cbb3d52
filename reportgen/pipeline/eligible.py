"""The rows that meet a spec's conditions, before any is left out for a missing value."""

from reportgen.data.outcome import Counts
from reportgen.data.patterns import Layout, Patterns, Segment
from reportgen.data.request import Outcome
from reportgen.data.sample import OutcomeInfo, Sample
from reportgen.data.table import TypedTable
from reportgen.pipeline.planning import ModelPlan


def eligible_rows(table: TypedTable, model: ModelPlan, info: OutcomeInfo, segments: list[str]) -> dict[Segment, Sample]:
    """The cases for each pattern of the predictors, missing values included. Events are not counted."""
    counts = Counts("0", trials_of(table, model.outcome), False, info)
    patterns, variables = Patterns(table, [], segments), model.formula.variables
    clusters = [name for name in model.identifiers if model.scores and name not in variables]
    for name in clusters:
        patterns.use_as_labels(name)
    samples = patterns.samples(Layout(counts, [*variables, *clusters]))
    return {segment: sample for segment, (sample, _) in samples.items()}


def trials_of(table: TypedTable, outcome: Outcome) -> str:
    """SQL for the cases that a row stands for, whether or not its outcome is known."""
    columns = outcome.all_columns if outcome.form == "cbind" else outcome.all_columns[1:2]
    if not columns:
        return "1"
    total = " + ".join(f"try_cast({table[name].sql} AS DOUBLE)" for name in columns)
    return f"greatest(coalesce(round({total}), 0), 0)"
