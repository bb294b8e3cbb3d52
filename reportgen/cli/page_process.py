"""A second process, which loads matplotlib and the templates while the first loads statsmodels and fits the model.

It has to start before those libraries load, when it is not yet known whether the job will want a pool of workers.
So it is a bare process with a pipe, and no executor, whose threads would make it unsafe to fork that pool.
"""

import multiprocessing
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any


class PageProcess:
    def __init__(self) -> None:
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._pipe), daemon=True)  # type: ignore[attr-defined]
        self._process.start()
        theirs.close()

    def map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return [self._call(work, item) for item in items]

    def _call(self, work: Callable[[Any], Any], item: Any) -> Any:
        """If the other process fails or is gone, the work is done here, where any error is reported in full."""
        try:
            self._pipe.send((work, item))
            return self._pipe.recv()
        except (EOFError, OSError):
            return work(item)

    def close(self) -> None:
        """An idle process would leave by itself, but one that is still loading libraries is not waited for."""
        self._pipe.close()
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()  # so that the pipe ends when the parent does, however it dies
    with suppress(Exception, KeyboardInterrupt):
        from reportgen.render.formats import warm_up

        warm_up()
        while True:
            work, item = pipe.recv()
            pipe.send(work(item))
