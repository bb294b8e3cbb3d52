"""Passes over many rows, in blocks that fit the cache. Sums keep one order, so threads never change a result."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
_CELLS = 1 << 18
_THREADED_FROM = 4
_LONG = 100_000  # rows
_AHEAD = 64  # blocks whose results may wait in memory
_STARTED_ON_ONE = os.environ.get("OPENBLAS_NUM_THREADS") == os.environ.get("MKL_NUM_THREADS") == "1"
_threads: ContextVar[int] = ContextVar("threads", default=1)


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Spread blocks over this many threads, with BLAS on one: its own threads would fight them, and vary the bits."""
    _keep_freed_memory()
    token = _threads.set(count)
    try:
        with nullcontext() if _STARTED_ON_ONE else _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _threads.reset(token)


def _keep_freed_memory() -> None:
    """Until one large array has been freed, glibc hands each block's arrays back to the system: see mallopt(3)."""
    np.empty(8 * _CELLS)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def over_blocks(work: Callable[[slice], T], size: int, width: int, fewest_rows: int = 512) -> Iterator[T]:
    step = max(_CELLS // max(width, 8), fewest_rows)
    blocks = [slice(start, start + step) for start in range(0, size, step)]
    if len(blocks) < _THREADED_FROM or _threads.get() == 1:
        yield from map(work, blocks)
    else:
        with ThreadPoolExecutor(_threads.get()) as pool:
            for first in range(0, len(blocks), _AHEAD):
                yield from pool.map(work, blocks[first : first + _AHEAD])


def in_threads(work: Callable[[Any], T], tasks: Iterable[Any], rows: int = _LONG) -> list[T]:
    """For a few tasks in NumPy, which runs without the interpreter's lock. Each works on so many rows."""
    if rows < _LONG:
        return list(map(work, tasks))
    with ThreadPoolExecutor(_threads.get()) as pool:
        return list(pool.map(work, tasks))


def sum_blocks(work: Callable[[slice], tuple[Any, ...]], size: int, width: int) -> list[Any]:
    parts = over_blocks(work, size, width)
    totals = list(next(parts))
    for part in parts:
        totals = [total + value for total, value in zip(totals, part, strict=True)]
    return totals


def join_blocks(work: Callable[[slice], Any], size: int, width: int, shape: tuple[int, ...] = ()) -> Any:
    """One array of each block's values, `shape` of them for each row, with no second copy on the way."""
    joined = np.empty((*shape, size))

    def fill(rows: slice) -> None:
        joined[..., rows] = work(rows)

    each_block(fill, size, width)
    return joined


def each_block(work: Callable[[slice], None], size: int, width: int) -> None:
    for _ in over_blocks(work, size, width):
        pass
