"""What changed between two runs: the causes, the estimates that moved, and the conclusions that flipped."""

import math
from collections.abc import Iterator
from typing import Any

from reportgen.document.words import listed
from reportgen.monitor.estimates import Followed, followed
from reportgen.results import Changes, Move, Results, segment_name

_MOST_MOVES = 30
_TOLERANCE = 1e-6


def differences(old: Results, new: Results) -> Changes:
    before, after = _estimates(old), _estimates(new)
    moves, flips = [], []
    for key in (key for key in after if key in before):
        (segment, model, name), was, now = key, before[key], after[key]
        if abs(now.value - was.value) > 1e-9 * abs(was.value) + 1e-9 * was.std_error:
            shift = (now.value - was.value) / was.std_error if was.std_error else math.nan
            moves.append(Move.of(dict(segment), model, name, was.value, now.value, shift))
        verdicts = _verdict(was, old), _verdict(now, new)
        if verdicts[0] != verdicts[1] and not name.endswith(" Intercept"):
            flips.append(f"{_place(key, new)}{name} was {verdicts[0]}, and is now {verdicts[1]}.")
    conclusions = _conclusions(old), _conclusions(new)
    for key, state in conclusions[1].items():
        if (earlier := conclusions[0].get(key, state)) != state:
            flips.append(f"{_place(key, new)}{key[2]} went from “{earlier}” to “{state}”.")
    for words, one, other in ("New", after, before), ("No longer estimated", before, after):
        if names := listed(dict.fromkeys(f"{_place(key, new)}{key[2]}" for key in one if key not in other)):
            flips.append(f"{words}: {names}.")
    moves.sort(key=lambda move: 0 if math.isnan(move.std_errors) else -abs(move.std_errors))
    since = old.provenance.period or f"the run of {old.provenance.created[:10]}"
    return Changes(since=since, causes=causes(old, new), moves=moves[:_MOST_MOVES], flips=flips)


def causes(old: Results, new: Results) -> list[str]:
    was, now, found = old.provenance, new.provenance, []
    if was.data.hash != now.data.hash:
        rows = [
            f"{next(e for e in run.results if e.step == 'data').values.get('rows_read', 0):,}" for run in (old, new)
        ]
        found.append(f"The data changed: {rows[0]} rows read before, and {rows[1]} now.")
    if keys := listed(dict.fromkeys(".".join(path[:2]) for path, _, _ in _differing(was.spec, now.spec, ()))):
        found.append(f"The spec changed, in {keys}.")
    if was.saved_model != now.saved_model:
        found.append("The saved model changed.")
    if versions := listed(f"{path[0]} {a} to {b}" for path, a, b in _differing(was.software, now.software, ())):
        found.append(f"The software changed: {versions}.")
    return found


def mismatches(stored: Results, fresh: Results) -> list[str]:
    """Every number or status that a new run does not reproduce."""

    def outline(results: Results) -> dict[str, Any]:
        tree: dict[str, Any] = {}
        for entry in results.results:
            findings = [finding.code for finding in entry.findings]
            own = tree.setdefault(f"{segment_name(entry.segment)}: {entry.model}/{entry.step}", [])
            own.append({"status": entry.status, "findings": findings, **entry.values, "version": None})
        tree = {name: own[0] if len(own) == 1 else own for name, own in tree.items()}
        return tree | {"checks": [check.status for check in results.checks]}

    def shown(value: Any) -> str:
        return "absent" if value is None else "present" if isinstance(value, dict | list) else repr(value)

    found = _differing(outline(stored), outline(fresh), ())
    return [f"{'.'.join(path)} was {shown(was)}, and is now {shown(now)}." for path, was, now in found]


def _differing(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differing(old.get(key), new.get(key), (*path, str(key)))
    elif isinstance(old, float) and isinstance(new, float):
        # An estimate can be tiny and still matter; any other number near zero is rounding.
        slack = 1e-15 if path[-1] in ("estimate", "std_error") else 1e-9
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
    found = {}
    for entry in results.results:
        warnings = listed(sorted({finding.code for finding in entry.findings if finding.severity == "warning"}))
        state = entry.status if entry.status != "ok" else f"warning: {warnings}" if warnings else "no warning"
        found[tuple(entry.segment.items()), entry.model, f"The step {entry.step}"] = state
    for check in results.checks:
        found[tuple(check.segment.items()), check.model, f"The check on {check.metric}"] = check.status
    return found


def _place(key: tuple, results: Results) -> str:
    parts = [segment_name(dict(key[0]))] * bool(key[0]) + [key[1]] * (len(results.models) > 1)
    return f"[{', '.join(parts)}] " if parts else ""
