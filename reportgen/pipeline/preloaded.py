"""Importing this module loads statsmodels, whole and in one thread.

Elsewhere it is loaded where it is first used. But Python refuses an import when two threads enter that package at
different points, as on a Dask worker that unpacks one task while it runs another. So such a task names
this module first.
"""

from collections.abc import Callable
from typing import Any

import reportgen.model.subclasses.glm  # noqa: F401


def call(task: Callable[[], Any]) -> Any:
    return task()
