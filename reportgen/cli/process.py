"""The command line's process: how it starts, how it is stopped, and what it does when nobody reads its output."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TextIO

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def command_line_process() -> Iterator[None]:
    """Settings that suit a process which is ours alone. The Python API makes none of them."""
    gc.set_threshold(5_000_000)  # collecting while libraries load would take a third of a small job
    os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # their threads would only fight our workers
    sys.stdout, sys.stderr = _outliving_its_reader(sys.stdout), _outliving_its_reader(sys.stderr)
    try:
        with _stopped_by_signals():
            yield
    finally:
        gc.freeze()  # so that the last collection, at exit, has nothing to look through


@contextmanager
def _stopped_by_signals() -> Iterator[None]:
    """Unwind, so that temporary files and workers go, and exit as shells do: with 128 plus the signal's number."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        if not received:  # a second signal must not cut the tidying short
            received.append(number)
            sys.exit(128 + number)

    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    try:
        yield
    finally:
        if received:  # whatever a library has turned the exit into
            print(f"Stopped by {signal.Signals(received[0]).name}.", file=sys.stderr)
            sys.exit(128 + received[0])


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outliving_its_reader(stream: TextIO) -> TextIO:
    """After `| head` has read enough, the job goes on, and its exit code keeps its meaning."""
    if stream is None or stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, "backslashreplace", line_buffering=True)
