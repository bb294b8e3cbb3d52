"""How a job tells what it is doing."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from reportgen.report.report import Spread

Progress = Callable[[str], None]


def with_progress(spread: Spread, progress: Progress, stage: str) -> Spread:
    """The same way of sharing out tasks, which also tells how much of a stage is done."""

    def counting(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        tasks = list(items)
        progress(stage)
        for done, result in enumerate(spread(work, tasks), 1):
            progress(f"{stage}: {done / len(tasks):.0%}")
            yield result

    return counting
