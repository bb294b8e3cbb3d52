"""Sizes past which a job is refused, quickly and clearly. Each is set well above real use."""

import sys

from reportgen import container
from reportgen.errors import InputError

SPEC_BYTES = 1_000_000
SPEC_VALUES = 100_000  # counted after aliases are expanded
NESTING = 40
LEVELS = 1_000
OUTCOME_CATEGORIES = 100
DESIGN_COLUMNS = 2_000
SEGMENTS = 2_000
RUNS = 1_000  # of one spec, under `for_each`
INDEXED_RUNS = 100_000  # beneath one folder, for `reportgen index`
IMPUTATIONS = 1_000
ITERATIONS = 1_000
IMPUTED_LEVELS = 50  # of a variable with gaps to fill
BINS = 1_000
RESAMPLES = 100_000
LINES_ABOVE_HEADER = 200
CELL_CHARACTERS = 50_000_000


def require_memory(needed: float, purpose: str) -> None:
    """Refuse work that would run the machine out of memory."""
    if needed > 2e8 and needed > (free := free_memory()):
        raise InputError(
            f"{purpose} needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. Use fewer rows "
            "(`where`) or terms, round continuous predictors (`derive`) so that rows pool, or use a larger machine."
        )


def free_memory() -> float:
    import psutil

    bounds = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            bounds.append(cap - process.memory_info().vms)
        bounds.append(container.free_memory())
    return float(min(bounds))
