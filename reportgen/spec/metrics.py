"""Names for what is in the results, such as `coefficients.terms.age.estimate`. Checks and prose use them."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from reportgen.errors import suggest
from reportgen.schema import Record
from reportgen.spec.validation import models_in
from reportgen.steps import STEPS

_ROW_NAMES = ("term", "variable", "level", "name", "full", "group", "condition", "threshold")


class Metric(NamedTuple):
    model: str | None
    step: str
    path: str

    @classmethod
    def parse(cls, text: str, models: Collection[str]) -> "Metric":
        model, _, rest = text.strip().partition("/")
        step, _, path = (rest if model in models else text.strip()).partition(".")
        return cls(model if model in models else None, step, path)

    def fault(self, steps: Collection[str], kinds: tuple[type, ...] = (int, float)) -> str | None:
        """Why no run of these steps could give it, if none could."""
        if self.step not in steps:
            hint = "Add it to `steps`." if self.step in STEPS else suggest(self.step, steps)
            return f"no step that runs is called {self.step!r}. {hint}"
        patterns = list(_patterns(STEPS[self.step].result, kinds))
        for before, row, after in (pattern.partition("NAME") for pattern in patterns):
            if self.path == before or (
                row and self.path.startswith(before) and self.path.endswith(after.split("NAME")[-1])
            ):
                return None
        return f"{self.step} gives no {self.path!r}. {suggest(self.path, patterns)}"

    def find(self, result: Record) -> tuple[Record, str] | None:
        """The record that holds it, and its field there."""
        return _find(result, self.path)


def _patterns(kind: type[BaseModel], kinds: tuple[type, ...]) -> Iterator[str]:
    for name, field in kind.model_fields.items():
        is_list, inner = get_origin(field.annotation) is list, next(models_in(field.annotation), None)
        if inner and not field.exclude:
            yield from (f"{name}.{'NAME.' * is_list}{rest}" for rest in _patterns(inner, kinds))
        elif get_origin(field.annotation) not in (list, dict) and {field.annotation, *get_args(field.annotation)} & {
            *kinds
        }:
            yield name


def _find(node: Any, path: str) -> tuple[Record, str] | None:
    if isinstance(node, list):
        named = [(str(getattr(row, name, None)), row) for row in node for name in _ROW_NAMES]
        for name, row in [*named, *((str(index), row) for index, row in enumerate(node))]:
            if path.startswith(f"{name}.") and (found := _find(row, path[len(name) + 1 :])):
                return found
        return None
    name, _, rest = path.partition(".")
    if not isinstance(node, Record) or name not in type(node).model_fields:
        return None
    return _find(getattr(node, name), rest) if rest else (node, name)
