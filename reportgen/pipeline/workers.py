"""Where tasks run: here, in local processes, or on a Dask cluster, all behind `concurrent.futures`."""

import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from reportgen import __version__
from reportgen.container import START_METHOD
from reportgen.errors import InputError, import_extra

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 60


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    cores: int = 1  # for the work that stays in this process
    local: bool = True  # the workers can see this machine's files
    rescue: Callable[[Callable[[], Any]], Any] | None = None  # takes the tasks of an executor that is lost

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        """Start a task, and give the call that waits for it. With no executor, that call does the work."""
        task = partial(work, *arguments)
        if not self.executor:
            return task
        if not isinstance(self.executor, ProcessPoolExecutor):  # its workers may have several threads
            from reportgen.pipeline import preloaded

            task = partial(preloaded.call, task)
        try:
            future = self.executor.submit(task)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        return partial(self._result, future, task)

    def map(self, work: Callable[..., Any], items: Iterable[Any]) -> Iterator[Any]:
        return (wait() for wait in [self.submit(work, item) for item in items])

    def _result(self, future: Future, task: Callable[[], Any]) -> Any:
        try:
            return future.result()
        except (BrokenExecutor, CancelledError):
            if not self.rescue:
                raise
        return self.rescue(task)


@contextmanager
def processes(count: int) -> Iterator[Workers]:
    others = set(multiprocessing.active_children())  # one that reads data has files to remove, so is never killed
    pool, spare = _pool(count, START_METHOD), _Spare()
    try:
        pool.submit(int).result()  # fork now, before this process has threads or data
        yield Workers(pool, count, rescue=spare.run)
    except (KeyboardInterrupt, SystemExit):  # the job is being stopped, so running tasks are not waited for
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        spare.close()


class _Spare:
    """One worker's death fails all of a pool's tasks. Run here one at a time, only the fatal one fails again."""

    def __init__(self) -> None:
        self._pool: Executor | None = None
        self._turn = threading.Lock()

    def run(self, task: Callable[[], Any]) -> Any:
        with self._turn:
            self._pool = self._pool or _pool(1, "spawn")  # by now there are threads, so forking is not safe
            try:
                return self._pool.submit(task).result()
            except BrokenExecutor:
                self.close()
                raise

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None


def _pool(count: int, method: str) -> Executor:
    context = multiprocessing.get_context(method)
    return ProcessPoolExecutor(count, context, initializer=_set_up_worker, initargs=(os.getpid(),))


def _set_up_worker(parent: int) -> None:
    """The libraries are loaded by now. What each task leaves behind is collected, as reusing memory is quicker."""
    gc.freeze()
    gc.set_threshold(20_000)
    _end_with_parent(parent)


def _end_with_parent(parent: int) -> None:
    """A job that is killed must leave no workers behind. Ctrl-C reaches them too, and is the job's to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch() -> None:
        while os.getppid() == parent:
            threading.Event().wait(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str, cores: int) -> Iterator[Workers]:
    distributed = import_extra("distributed", "dask")
    for name in "distributed", "distributed.client":  # they log tracebacks for what the job reports in words
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start some with `dask worker`.") from None
        _require_same_version(client)
        done = threading.Event()
        threading.Thread(target=_leave_if_deserted, args=(client, done), daemon=True).start()
        try:
            yield Workers(client.get_executor(pure=False), cores, local=False, rescue=_cluster_lost)
        finally:
            done.set()


def _require_same_version(client: Any) -> None:
    """The report names the version that made its numbers."""

    def version() -> str | None:  # nested, so that it travels by value to a worker that lacks this module
        try:
            from reportgen import __version__ as theirs
        except ImportError:
            return None
        return theirs

    for worker, found in client.run(version, on_error="ignore").items():
        if found != __version__:
            has = f"reportgen {found}" if found else "no reportgen"
            raise InputError(f"The Dask worker at {worker} has {has}. Install reportgen {__version__} there.")


def _leave_if_deserted(client: Any, done: threading.Event) -> None:
    """A scheduler that has lost its workers would keep the job waiting for ever. Leaving cancels the tasks."""
    looks, empty = 10, 0
    while not done.wait(_SECONDS_WITHOUT_WORKERS / looks):
        empty += 1
        with suppress(Exception):  # a scheduler that does not answer is no better than an empty one
            if client.nthreads():
                empty = 0
        if empty > looks:
            client.close()
            return


def _cluster_lost(task: Callable[[], Any]) -> Any:
    raise BrokenExecutor("the Dask scheduler, or all of its workers, went away")
