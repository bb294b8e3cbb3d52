"""Steps from other packages. Only an installed package can add one, so a spec still cannot run code."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from pydantic import ConfigDict

from reportgen.document.blocks import Block, Figure, Paragraph
from reportgen.document.picture import pictures_in
from reportgen.errors import InputError
from reportgen.steps.base import Page, Result, Step

GROUP = "reportgen.steps"


class StepsByName(Mapping[str, type[Step]]):
    """The built-in steps, and then the plug-ins. Each is imported only when it is asked for."""

    def __init__(self, built_in: dict[str, str]) -> None:
        self.built_in = built_in

    @cached_property
    def _installed(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=GROUP) if point.name not in self.built_in}

    def __getitem__(self, name: str) -> type[Step]:
        return _built_in_step(self.built_in[name]) if name in self.built_in else _load(self._installed[name])

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self._installed

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *sorted(self._installed)])

    def __len__(self) -> int:
        return len(self.built_in) + len(self._installed)

    def for_stored(self, name: str) -> type[Step]:
        """The step of some stored results, which must open even where its plug-in is not installed."""
        return self.get(name, AbsentStep)


@cache
def _built_in_step(place: str) -> type[Step]:
    return resolve_name(f"reportgen.steps.{place}")


def _load(point: EntryPoint) -> type[Step]:
    try:
        step = point.load()
    except Exception as error:  # another package may fail in any way
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"The plug-in step {point.name!r} cannot be loaded ({cause}). Install it again.") from None
    if not (isinstance(step, type) and issubclass(step, Step) and getattr(step, "name", None) == point.name):
        raise InputError(f"The plug-in step {point.name!r} must be a subclass of Step, with that `name`.")
    return step


class AbsentResult(Result):
    model_config = ConfigDict(extra="allow")


class AbsentStep(Step[AbsentResult]):
    """Stands for a step whose plug-in is not installed."""

    model_config = ConfigDict(extra="ignore")
    name = "absent"
    heading = "A plug-in's step"
    result = AbsentResult

    def present(self, result: AbsentResult, page: Page) -> list[Block]:
        stored: dict[str, Any] = result.model_extra or {}
        words = "The plug-in that made this step is not installed, so its text and tables cannot be shown. "
        note = Paragraph(words + "Its numbers are in results.json.", aside=True)
        return [note, *(Figure(picture.alt, [picture]) for picture in pictures_in(stored))]
