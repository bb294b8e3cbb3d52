"""The training rows and the test rows. Everything else in the pipeline sees only the first."""

from dataclasses import replace

from reportgen.data.outcome import counts_of
from reportgen.data.patterns import Layout, Patterns
from reportgen.data.table import TypedTable
from reportgen.document.numbers import short
from reportgen.errors import InputError, Problem, quoted
from reportgen.model.capabilities import PREDICTS, UNWEIGHTED
from reportgen.pipeline.analysis import Analysis, Subject
from reportgen.pipeline.planning import ModelPlan
from reportgen.pipeline.withholding import small_segments
from reportgen.spec.options import Spec


def _refuse(message: str) -> InputError:
    return InputError(Problem(message, ("holdout",)))


def set_test_rows_aside(spec: Spec, models: list[ModelPlan], table: TypedTable) -> str:
    """Leave the table with the training rows, and give the SQL that is true of a test row."""
    assert spec.holdout
    _require_row_by_row([name for model in models for name in model.formula.variables], table)
    is_test = table.holdout_condition or _drawn(spec.holdout.fraction or 0, spec.holdout.seed, models, table)
    sides = {side for (side,) in table.ask(f"SELECT DISTINCT {is_test} FROM typed WHERE _failed IS NULL")}
    if sides and True not in sides:
        raise _refuse("`holdout` holds out no row, so there is nothing to test the model on.")
    if sides and False not in sides:
        raise _refuse("`holdout` holds out every row, so there is nothing to fit the model to.")
    table.keep_only(f"NOT ({is_test})")
    return is_test


def _require_row_by_row(names: list[str], table: TypedTable) -> None:
    for name, expression in reversed(table.derived.items()):
        if name.lower() in map(str.lower, names):
            if expression.over_rows:
                raise expression.error(
                    "this is computed over all the rows, so the model would learn from the test rows. "
                    "Use scale() or quantiles() in the formula, or compute it in the source."
                )
            names = [*names, *expression.columns]


def _drawn(fraction: float, seed: int, models: list[ModelPlan], table: TypedTable) -> str:
    """The units are put in the order of a hash, which is the same on every machine and in every version."""
    units = {table[name].sql: name for model in models for name in model.identifiers}
    if len(units) > 1:
        raise _refuse(f"`fraction` cannot keep each of {quoted(list(units.values()))} whole. Use `where`.")
    if not units and any(model.outcome.weights for model in models):
        raise _refuse("With `weights` as frequencies, rows cannot be drawn as if they were cases. Use `where`.")
    unit = next(iter(units), "_row")
    candidates = f"SELECT DISTINCT {unit} AS unit FROM typed WHERE _failed IS NULL AND {unit} IS NOT NULL"
    [(size,)] = table.ask(f"SELECT count(*) FROM ({candidates})")
    order = f"md5_number('{seed}:' || unit::VARCHAR)"
    table.ask(f"CREATE TABLE held_out AS FROM ({candidates}) ORDER BY {order} LIMIT {round(fraction * size)}")
    return f"({unit} IN (SELECT unit FROM held_out))"


def add_test_rows(
    analyses: list[Analysis], spec: Spec, models: list[ModelPlan], table: TypedTable, is_test: str
) -> None:
    """Each model's test rows hold every model's variables, so that any of them can score the rows of another."""
    if not any({PREDICTS, UNWEIGHTED} <= subject.info.capabilities for subject in analyses[0].subjects):
        raise _refuse(
            "`holdout` tests the probability of one event, with every row counted alike. This kind of model has no "
            "such test, so the rows would only be lost. Remove it."
        )
    table.keep_only(is_test)
    patterns = Patterns(table, [name for model in models for name in model.required], spec.segments)
    if not table.ask(f"SELECT 1 FROM typed WHERE {patterns.kept} LIMIT 1"):
        raise _refuse("Every row that `holdout` holds out lacks a value that the model needs.")
    variables = [name for model in models for name in model.formula.variables]
    identifiers = [name for model in models for name in model.identifiers if name not in variables]
    for name in identifiers:
        patterns.use_as_labels(name)
    for index, model in enumerate(models):
        overall = analyses[0].subjects[index]
        trained = overall.info.outcome
        counts = counts_of(table, replace(model.outcome, known_non_events=trained.non_events), patterns.kept)
        if trained.non_events and (unseen := sorted(set(counts.info.non_events) - set(trained.non_events))):
            raise _refuse(
                f"Only the test rows have the outcome {quoted(unseen)}. Say what it means with `levels` or `missing`."
            )
        samples = patterns.samples(Layout(counts, list(dict.fromkeys(variables + identifiers))))
        overall.held_out = samples.pop(())[0]
        labels, rows = [patterns.label(segment) for segment in samples], [sample for sample, _ in samples.values()]
        too_small = small_segments(labels, rows, overall.info.disclosure)
        shown = {str(label): sample for label, sample, small in zip(labels, rows, too_small, strict=True) if not small}
        for analysis in analyses[1:]:
            analysis.subjects[index].held_out = shown.get(str(analysis.segment))
        overall.info.holdout = _in_words(spec, overall, model, table)
    table.keep_only(f"NOT ({is_test})")


def _in_words(spec: Spec, subject: Subject, model: ModelPlan, table: TypedTable) -> str:
    assert spec.holdout
    if spec.holdout.fraction is None:
        return f"those that meet {table.holdout_text}"
    units = "the rows"
    if model.identifiers:
        units = f"the clusters of {subject.info.label(model.identifiers[0])}"
    return f"a random {short(100 * spec.holdout.fraction)}% of {units}, drawn with seed {spec.holdout.seed}"
