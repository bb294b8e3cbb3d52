"""Read a survey's design from every row, before any is left out."""

from reportgen.data.outcome import Counts
from reportgen.data.patterns import Patterns
from reportgen.data.survey.design import Stratum, SurveyDesign, SurveyOptions
from reportgen.data.table import TypedTable
from reportgen.errors import InputError, Problem


def with_positive_weights(table: TypedTable, options: SurveyOptions, counts: Counts) -> Counts:
    """A row whose weight is 0 stands for no one. It stays in the design, and is counted as removed."""
    weight = table[options.weights]
    is_weight = f"{weight.sql} >= 0" if weight.kind == "numeric" else f"{weight.sql} IS NULL"
    table.forbid(weight, f"NOT ({is_weight})", "is not a sampling weight, which is a number that is not negative.")
    if not table.ask(f"SELECT 1 FROM typed WHERE {weight.sql} = 0 LIMIT 1"):
        return counts
    counted = f"({weight.sql} > 0)::INT"
    return counts._replace(events=f"{counts.events} * {counted}", trials=f"{counts.trials} * {counted}")


def read_design(table: TypedTable, patterns: Patterns, options: SurveyOptions) -> SurveyDesign:
    weight, placed = table[options.weights], "true"
    for name in filter(None, [options.strata, options.cluster, options.fpc]):
        why = f"is the weight of a row with no {name!r}. Each sampled row needs its place in the design."
        table.forbid(weight, f"{weight.sql} > 0 AND {table[name].sql} IS NULL", why)
        placed += f" AND {table[name].sql} IS NOT NULL"
    stratum, key = (table[options.strata].sql, patterns.value(options.strata)) if options.strata else ("''", "0")
    units = f"count(DISTINCT {table[options.cluster].sql})" if options.cluster else "sum(_n)"
    if not options.cluster:  # with no weight, a row is not known to have been sampled
        placed += f" AND {weight.sql} IS NOT NULL"
    if options.fpc and table[options.fpc].kind != "numeric":
        raise table.refuse(table[options.fpc], placed, "is not a number, and `fpc` is a size or a fraction.")
    fpc = table[options.fpc].sql if options.fpc else "0"
    rows = table.ask(
        f"SELECT {stratum} AS _stratum, any_value({key}), {units}, min({fpc}), max({fpc}) FROM typed WHERE {placed} "
        f"GROUP BY _stratum HAVING bool_or({patterns.kept}) ORDER BY _stratum"
    )
    are_sizes = any(largest > 1 for *_, largest in rows)
    return SurveyDesign(options, {key: _stratum(options, are_sizes, label, *rest) for label, key, *rest in rows})


def _stratum(options: SurveyOptions, are_sizes: bool, label: object, units: int, least: float, most: float) -> Stratum:
    label = f"{label:.15g}" if isinstance(label, float) else label
    where = f"the stratum {options.strata} = {label}" if options.strata else "the survey"
    unit = "cluster" if options.cluster else "row"
    if least != most:
        message = f"{options.fpc!r} runs from {least:.15g} to {most:.15g} in {where}, which must have one value."
        raise InputError(Problem(message, ("survey", "fpc")))
    if least < (units if are_sizes else 0):
        message = (
            f"{options.fpc!r} is {least:.15g} in {where}, which has {units:,} {unit}s in the sample. `fpc` is the "
            f"number of {unit}s in the population, or else the fraction of them that was sampled."
        )
        raise InputError(Problem(message, ("survey", "fpc")))
    fraction = units / most if are_sizes else most
    if units == 1 and fraction < 1 and not options.single_cluster:
        message = (
            f"There is only one {unit} in {where}, so its variance cannot be estimated. Under `survey`, set "
            "`single_cluster: certainty` if it was sure to be sampled, or `single_cluster: adjust` for a cautious "
            "variance; or merge it with a similar stratum."
        )
        raise InputError(Problem(message, ("survey",)))
    return Stratum(units, fraction)
