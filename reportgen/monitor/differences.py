"""What changed between two runs: the causes, the estimates that moved, and the conclusions that flipped."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from reportgen.document.words import listed
from reportgen.monitor.estimates import Followed, followed
from reportgen.results import NO_OUTCOMES, Changes, Move, Results, Segment, segment_name

_MOST_MOVES = 30
_TOLERANCE = 1e-6


def differences(old: Results, new: Results) -> Changes:
    before, after = _estimates(old), _estimates(new)
    moves, flips, earlier = [], [], _conclusions(old)
    # What waits for outcomes has not changed: it is not known yet.
    waiting = {
        tuple(group.segment.items()) for run in (old, new) for group in run.by_segment() if group.awaits_outcomes
    }
    for key, state in _conclusions(new).items():
        if earlier.get(key, state) != state:
            flips.append(f"{_place(key, new)}{key[2]} went from “{earlier[key]}” to “{state}”.")
    for key in (key for key in after if key in before):
        (segment, model, name), was, now = key, before[key], after[key]
        if not math.isclose(now.value, was.value, rel_tol=1e-9, abs_tol=1e-12):
            shift = (now.value - was.value) / was.std_error if was.std_error else math.nan
            moves.append(Move.of(dict(segment), model, name, was.value, now.value, shift))
        verdicts = _verdict(was, old), _verdict(now, new)
        if verdicts[0] != verdicts[1] and not name.endswith(" Intercept"):
            flips.append(f"{_place(key, new)}{name} was {verdicts[0]}, and is now {verdicts[1]}.")
    for words, one, other in ("New", after, before), ("No longer estimated", before, after):
        only_here = [key for key in one if key not in other and key[0] not in waiting]
        if names := listed(dict.fromkeys(f"{_place(key, new)}{key[2]}" for key in only_here)):
            flips.append(f"{words}: {names}.")
    moves.sort(key=lambda move: 0 if math.isnan(move.std_errors) else -abs(move.std_errors))
    since = old.provenance.period or f"the run of {old.provenance.created[:10]}"
    return Changes(since=since, causes=causes(old, new), moves=moves[:_MOST_MOVES], flips=flips)


def causes(old: Results, new: Results) -> list[str]:
    was, now, found = old.provenance, new.provenance, []
    if was.data.hash != now.data.hash:
        found.append(f"The data changed: {_rows_read(old):,} rows read before, and {_rows_read(new):,} now.")
    found += _spec_changes(was.spec, now.spec)
    if was.saved_model != now.saved_model:
        found.append("The saved model changed.")
    if versions := listed(f"{path[0]} {a} to {b}" for path, a, b in _differing(was.software, now.software, ())):
        found.append(f"The software changed: {versions}.")
    return found


def _spec_changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """A key that only follows a parameter is not a change of its own."""
    before, after = old.get("params", {}), new.get("params", {})
    moved = [name for name in before if name in after and before[name] != after[name]]

    def follows(was: Any, now: Any) -> bool:
        return isinstance(was, str) and any(was.replace(before[name], after[name]) == now for name in moved)

    found = [f"The parameter {name} went from {before[name]} to {after[name]}." for name in moved]
    keys = [".".join(path[:2]) for path, was, now in _differing(old, new, ()) if not follows(was, now)]
    if keys:
        found.append(f"The spec changed, in {listed(dict.fromkeys(keys))}.")
    return found


def _rows_read(results: Results) -> int:
    return next((entry.values["rows_read"] for entry in results.results if "rows_read" in entry.values), 0)


def mismatches(stored: Results, fresh: Results) -> list[str]:
    """Every number or status that a new run does not reproduce.

    Another version of reportgen may add results, or draw a curve at other points. Then only the estimates, each
    step's own numbers and the checks' verdicts are compared.
    """
    in_full = stored.provenance.software["reportgen"] == fresh.provenance.software["reportgen"]

    def shown(value: Any) -> str:
        return "absent" if value is None else "present" if isinstance(value, dict | list) else repr(value)

    found = _differing(_outline(stored, in_full), _outline(fresh, in_full), ())
    return [
        f"{'.'.join(path)} was {shown(was)}, and is now {shown(now)}."
        for path, was, now in found
        if in_full or was is not None or path[0] == "checks"
    ]


def _outline(results: Results, in_full: bool) -> dict[str, Any]:
    steps: dict[str, list[dict[str, Any]]] = {}
    for entry in results.results:
        if in_full:
            values = {"findings": [finding.code for finding in entry.findings], **entry.values, "version": None}
        else:
            values = {name: value for name, value in entry.values.items() if isinstance(value, int | float)}
            values |= {each.name: each.value for each in followed(entry, results.confidence, fitted=False)}
        name = f"{segment_name(entry.segment)}: {entry.model}/{entry.step}"
        steps.setdefault(name, []).append({"status": entry.status, **values})
    fields = None if in_full else {"segment", "model", "metric", "estimate", "status"}
    checks = [from_json(check.model_dump_json(include=fields, exclude={"reason"})) for check in results.checks]
    return {name: runs[0] if len(runs) == 1 else runs for name, runs in steps.items()} | {"checks": checks}


def _differing(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differing(old.get(key), new.get(key), (*path, str(key)))
    elif isinstance(old, float) and isinstance(new, float):
        # An estimate can be tiny and still matter; any other number near zero is rounding.
        slack = 1e-15 if path[-1] in ("estimate", "std_error") and path[0] != "checks" else 1e-9
        if not math.isclose(old, new, rel_tol=_TOLERANCE * (100 if "p_value" in path[-1] else 1), abs_tol=slack):
            yield path, old, new
    elif old != new:
        yield path, old, new


def _estimates(results: Results) -> dict[tuple, Followed]:
    return {
        (tuple(entry.segment.items()), entry.model, each.name): each
        for entry in results.results
        for each in followed(entry, results.confidence, results.models[entry.model].origin == "fitted")
        if not math.isnan(each.value)
    }


def _verdict(each: Followed, results: Results) -> str:
    if not each.p_value < 1 - results.confidence:
        return "not clearly different from 0"
    return "clearly positive" if each.value > 0 else "clearly negative"


def _conclusions(results: Results) -> dict[tuple, str]:
    found: dict[tuple, str] = {}
    seen: Counter[tuple] = Counter()

    def add(segment: Segment, model: str, name: str, state: str) -> None:
        key = tuple(segment.items()), model, name
        seen[key] += 1  # a step can run twice, and a metric can have two checks
        found[*key, seen[key]] = state

    for check in (check for check in results.checks if check.doubt != "waiting"):
        add(check.segment, check.model, f"The check on {check.metric}", check.status)
    for entry in (entry for entry in results.results if entry.reason != NO_OUTCOMES):
        warnings = listed(sorted({finding.code for finding in entry.findings if finding.severity == "warning"}))
        state = f"warning: {warnings}" if warnings else "no warning"
        add(
            entry.segment,
            entry.model,
            entry.settings.heading or entry.step,
            state if entry.status == "ok" else entry.status,
        )
    return found


def _place(key: tuple, results: Results) -> str:
    segment, model, *_ = key
    parts = [segment_name(dict(segment))] if segment else []
    if len(results.models) > 1:
        parts.append(model)
    return f"[{', '.join(parts)}] " if parts else ""
