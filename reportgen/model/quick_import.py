"""Load statsmodels' families without scipy.stats and pandas, which would take half of a small job.

On its way in, statsmodels takes one name from each of two slow modules, and a logit uses neither. Each gets a stand-in
that loads the real thing when it is used. Only the command line does this, as its process is ours alone.
"""

import sys
from importlib import import_module
from typing import Any

_TAKEN = {"scipy.stats": "norm", "statsmodels.tools.tools": "add_constant"}


class _Module:
    def __init__(self, name: str, taken: str) -> None:
        self.__name__ = name
        setattr(self, taken, _Name(self, taken))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # the import system's questions
            raise AttributeError(name)
        return getattr(self.load(), name)

    def load(self) -> Any:
        self.withdraw()
        return import_module(self.__name__)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


class _Name:
    def __init__(self, module: _Module, name: str) -> None:
        self._real = lambda: getattr(module.load(), name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._real()(*arguments, **keywords)


def load_statsmodels() -> None:
    stand_ins: list[Any] = [_Module(*pair) for pair in _TAKEN.items()]
    for stand_in in stand_ins:
        sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        import_module("statsmodels.genmod.families")
    finally:
        for stand_in in stand_ins:
            stand_in.withdraw()
