"""Results as DataFrames."""

import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from reportgen.results import Results, segment_name

if TYPE_CHECKING:
    import pandas


def tables_of(results: Results) -> dict[str, "pandas.DataFrame"]:
    """A step's single values make the table `step`, and each list in it the table `step.list`.

    A step with no single values of its own, or with `terms`, goes by that list under its plain name too.
    """
    import pandas

    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for entry in results.results:
        _collect(entry.step, entry.values, {"segment": segment_name(entry.segment), "model": entry.model}, rows)
    for step in {entry.step for entry in results.results}:
        lists = [name for name in rows if name.rpartition(".")[0] == step]
        if lists and (step not in rows or f"{step}.terms" in rows):
            rows[f"{step}.summary"] = rows[step]
            rows[step] = rows[lists[0]]
    rows["checks"] = [check.model_dump() | {"segment": segment_name(check.segment)} for check in results.checks]
    return {name: pandas.json_normalize(table) for name, table in rows.items() if table}


def _collect(name: str, values: dict[str, Any], keys: dict[str, Any], rows: dict[str, list[dict[str, Any]]]) -> None:
    lists = {field: value for field, value in values.items() if isinstance(value, list)}
    single = {field: math.nan if value is None else value for field, value in values.items() if field not in lists}
    if single:
        rows[name].append(keys | single)
    inherited = keys | {field: values[field] for field in ("variable", "term") if field in values and field not in keys}
    for field, items in lists.items():
        for item in (item for item in items if isinstance(item, dict)):
            _collect(f"{name}.{field}", item, inherited, rows)
