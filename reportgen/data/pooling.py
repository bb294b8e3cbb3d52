"""Pool equal rows in NumPy. Where few are equal, as with continuous predictors, one sort is quicker than DuckDB."""

from collections.abc import Sequence

import numpy as np

from reportgen.data.sample import Array


def pool_equal_rows(found: dict[str, Array], keys: Sequence[str], segments: Sequence[str]) -> dict[str, Array]:
    """The distinct keys, with the other columns summed, in the order of the `segments` and then of `digest`.

    `found` is emptied on the way, to save memory.
    """
    digests = found.pop("digest")
    order = np.argsort(digests)
    for name in reversed(segments):
        order = order[np.argsort(found[name][order], kind="stable")]
    digests = digests[order]
    repeats = np.flatnonzero(digests[1:] == digests[:-1]) + 1
    for name in keys:  # unequal rows can share a digest
        this, before = found[name][order[repeats]], found[name][order[repeats - 1]]
        repeats = repeats[(this == before) | (np.isnan(this) & np.isnan(before))]
    firsts, pool_of_repeat = np.delete(order, repeats), repeats - np.arange(len(repeats)) - 1
    patterns = {name: found.pop(name).take(firsts) for name in keys}
    for name in list(found):
        counts = found.pop(name)
        patterns[name] = counts.take(firsts).astype(float, copy=False)
        np.add.at(patterns[name], pool_of_repeat, counts[order[repeats]])
    return patterns
