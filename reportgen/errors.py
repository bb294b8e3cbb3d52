"""The ways in which a job can go wrong, and the wording that errors share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

Key = tuple[str | int, ...]


class Problem(NamedTuple):
    message: str
    key: Key = ()  # the place in the spec that it is about, if any


class InputError(ValueError):
    """The spec, the data or the command line is wrong. The message says where, what, and how to mend it."""

    def __init__(self, *problems: str | Problem) -> None:
        super().__init__(*problems)
        self.problems = [Problem(problem) if isinstance(problem, str) else problem for problem in problems]

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


class NotApplicable(Exception):
    """A step or a fit is not valid for these data. The message is the reason, as the report prints it."""


class FitError(Exception):
    """The maximum of a likelihood could not be found."""


def near_miss(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, if one is near."""
    by_case = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word.casefold(), by_case, n=1)
    return f"Did you mean {by_case[near[0]]!r}?" if near else ""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice or, when none is near, lists them."""
    distinct = {choice.casefold(): choice for choice in choices}.values()
    return near_miss(word, distinct) or (f"The choices are {quoted(distinct, 20)}." if distinct else "")


def quoted(values: Iterable[str], most: int = 8) -> str:
    shown = [repr(value[:60]) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"This needs the {extra!r} extra, as {module} is not installed. "
            f'In a checkout of reportgen, run: pip install ".[{extra}]"'
        ) from None
