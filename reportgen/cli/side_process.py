"""A process that works while the main one loads statsmodels: to read the data, or to load matplotlib for the page.

It has to start before it is safe to have threads, as a pool of workers may yet be forked. So it is a bare process with
a socket, and no executor.
"""

import multiprocessing
import pickle
import signal
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from reportgen.container import START_METHOD
from reportgen.errors import InputError

Task = Callable[[], Any]


class SideProcess:
    """It does one task at a time. If it fails or is gone, the task is done here, where any error is told in full."""

    def __init__(self, preparation: Task = int) -> None:
        context = multiprocessing.get_context(START_METHOD)
        self._socket, theirs = socket.socketpair()
        arguments = preparation, theirs, self._socket
        self._process = context.Process(target=_serve, args=arguments, daemon=True)  # type: ignore[attr-defined]
        self._process.start()
        theirs.close()

    def submit(self, task: Task) -> Task:
        """Start a task, and give the call that waits for it."""
        with suppress(OSError):
            _send(self._socket, task)
        return partial(self._result, task)

    def map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return [self.submit(partial(work, item))() for item in items]

    def _result(self, task: Task) -> Any:
        try:
            result = _receive(self._socket)
        except (EOFError, OSError, pickle.UnpicklingError):
            return task()
        if isinstance(result, InputError):
            raise result
        return result

    def dismiss(self) -> None:
        """It is asked to stop, and not killed, so that it removes its temporary files."""
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # later processes hold copies of it, so closing is not enough
        self._process.terminate()

    def close(self) -> None:
        self.dismiss()
        self._process.join()


def _serve(preparation: Task, own_end: socket.socket, parents_end: socket.socket) -> None:
    parents_end.close()  # so that the socket ends when the parent does, however it dies
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with suppress(Exception, KeyboardInterrupt):
        preparation()
        while True:
            try:
                _send(own_end, _receive(own_end)())
            except InputError as error:
                _send(own_end, error)


def _stop_with_parent() -> None:
    """A job that is killed must not leave a long query running."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _send(end: socket.socket, value: Any) -> None:
    """Arrays follow the pickle as they lie in memory, so that none is copied on the way."""
    arrays: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
    with end.makefile("wb") as stream:
        pickle.dump((pickled, [array.raw().nbytes for array in arrays]), stream)
        stream.writelines(array.raw() for array in arrays)


def _receive(end: socket.socket) -> Any:
    import numpy as np

    with end.makefile("rb") as stream:
        pickled, sizes = pickle.load(stream)
        arrays = [np.empty(size, np.uint8) for size in sizes]
        if [stream.readinto(array.data) for array in arrays] != sizes:
            raise EOFError
    return pickle.loads(pickled, buffers=arrays)
