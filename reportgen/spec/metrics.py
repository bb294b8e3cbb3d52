"""Names for what is in the results, such as `coefficients.terms.age.estimate`. Checks and prose use them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from reportgen.errors import suggest
from reportgen.schema import Record
from reportgen.spec.validation import models_in
from reportgen.steps.registry import STEPS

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

    def __str__(self) -> str:
        return f"{self.model}/{self.step}.{self.path}" if self.model else f"{self.step}.{self.path}"

    def fault(self, steps: Collection[str], kinds: tuple[type, ...] = (int, float)) -> str | None:
        """Why no run of these steps could give it, if none could."""
        if self.step not in steps:
            hint = "Add it to `steps`." if self.step in STEPS else suggest(self.step, steps)
            return f"no step that runs is called {self.step!r}. {hint}"
        patterns = list(_patterns(STEPS[self.step].result, kinds))
        if any(re.fullmatch(re.escape(pattern).replace("NAME", ".+"), self.path) for pattern in patterns):
            return None
        return f"{self.step} gives no {self.path!r}. {suggest(self.path, patterns)}"

    def find(self, result: Record) -> tuple[Record, str] | None:
        """The record that holds it, and its field there."""
        return _find(result, self.path)

    def places(self, result: Record) -> dict["Metric", tuple[Record, str]]:
        """What `find` gives, by metric. With `*` for a row's name, there is one for each row that has the number."""
        table, star, rest = self.path.partition(".*.")
        if not star:
            return {self: place} if (place := self.find(result)) else {}
        holder = _find(result, table)
        rows: dict[int, tuple[str, Any]] = {}
        for name, row in _named(getattr(*holder)) if holder else []:
            rows.setdefault(id(row), (name, row))
        return {
            self._replace(path=f"{table}.{name}.{inner.path}"): place
            for name, row in rows.values()
            for inner, place in self._replace(path=rest).places(row).items()
            if getattr(*place) is not None
        }


def _patterns(kind: type[BaseModel], kinds: tuple[type, ...]) -> Iterator[str]:
    for name, field in kind.model_fields.items():
        container, inner = get_origin(field.annotation), next(models_in(field.annotation), None)
        types = {field.annotation, *get_args(field.annotation)}
        if inner and not field.exclude:
            prefix = f"{name}.NAME" if container is list else name
            yield from (f"{prefix}.{rest}" for rest in _patterns(inner, kinds))
        elif container not in (list, dict) and types.intersection(kinds):
            yield name


def _find(node: Any, path: str) -> tuple[Record, str] | None:
    if isinstance(node, list):
        for name, row in _named(node):
            if path.startswith(f"{name}.") and (found := _find(row, path.removeprefix(f"{name}."))):
                return found
        return None
    name, _, rest = path.partition(".")
    if not isinstance(node, Record) or not (name in type(node).model_fields or name in (node.model_extra or {})):
        return None
    return _find(getattr(node, name), rest) if rest else (node, name)


def _with_outcome(name: object, row: Any) -> str:
    """Where a row comes once for each category of the outcome, its name is as `age (severe)`."""
    outcome = getattr(row, "outcome", None)
    return str(name) if outcome is None else f"{name} ({outcome})"


def _named(rows: list[Any]) -> list[tuple[str, Any]]:
    """Each name that means one row alone. A position is a name too, unless it could be taken for another."""
    named = []
    for field in _ROW_NAMES:
        pairs = [(_with_outcome(name, row), row) for row in rows if (name := getattr(row, field, None)) is not None]
        counts = Counter(name for name, _ in pairs)
        named += [(name, row) for name, row in pairs if counts[name] == 1]
    if not any(name.isdecimal() for name, _ in named):
        named += [(str(position), row) for position, row in enumerate(rows)]
    return named
