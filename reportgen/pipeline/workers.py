"""Where tasks run: here, in local processes, or on a Dask cluster, all behind `concurrent.futures`."""

import logging
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from reportgen.errors import InputError, import_extra


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    cores: int = 1  # for the work that stays in this process
    local: bool = True  # the workers can see this machine's files

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        """Start a task, and give the call that waits for it. With no executor, that call does the work."""
        if not self.executor:
            return lambda: work(*arguments)
        future: Future = self.executor.submit(work, *arguments)
        return future.result

    def map(self, work: Callable[..., Any], items: Iterable[Any]) -> Iterator[Any]:
        return (wait() for wait in [self.submit(work, item) for item in items])


@contextmanager
def processes(count: int) -> Iterator[Workers]:
    from reportgen.model.links import link_named

    link_named("logit")  # forked workers inherit the slow import
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(count, context, initializer=_end_with_parent)
    try:
        pool.submit(int).result()  # fork now, before this process has threads or data
        yield Workers(pool, count)
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """A job that is killed must leave no workers behind."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            threading.Event().wait(0.5)
        os._exit(1)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()


@contextmanager
def cluster(address: str, cores: int) -> Iterator[Workers]:
    distributed = import_extra("distributed", "dask")
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start some with `dask worker`.") from None
        yield Workers(client.get_executor(pure=False), cores, local=False)
