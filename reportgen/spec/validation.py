"""pydantic's errors, reworded for a spec's author."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from reportgen.data.options import DataOptions
from reportgen.errors import InputError, Key, Problem, near_miss, suggest

M = TypeVar("M", bound=BaseModel)
_BRANCH = re.compile(r"literal\[|Clustered$")
_MOST_KEYS_LISTED = 10
_SHAPES = {
    "model_type": "keys and values, as {key: value}",
    "dict_type": "keys and values, as {key: value}",
    "list_type": "a list, as [a, b]",
    "string_type": "one value (put quotes around text that holds `: ` or starts with a bracket)",
}


def validated(kind: type[M], values: Any, key: Key, problems: list[Problem]) -> M | None:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        for detail in error.errors(include_url=False):
            if not _is_other_branch(detail):
                place = tuple(part for part in detail["loc"] if not _BRANCH.match(str(part)))
                problems.append(Problem(_message(kind, key, place, detail), (*key, *place)))
        return None


def _is_other_branch(detail: Any) -> bool:
    """Of a union of words and a mapping, only the branch that has the value's shape has anything to say."""
    if not any(_BRANCH.match(str(part)) for part in detail["loc"]):
        return False
    return detail["type"] == ("model_type" if isinstance(detail["input"], str) else "literal_error")


def data_options(values: dict[str, Any]) -> DataOptions:
    """The keys of `data`, given outside a spec."""
    problems: list[Problem] = []
    if not (options := validated(DataOptions, values, (), problems)):
        raise InputError(*problems)
    return options


def _message(root: type[BaseModel], key: Key, place: Key, detail: Any) -> str:
    names = [part for part in (*key, *place) if isinstance(part, str)]
    name, value, kind = ".".join(names), detail["input"], detail["type"]
    if kind == "extra_forbidden":
        name, colon, _ = name.partition(":")  # what follows is a value, and may hold a password
        return f"Unknown key `{name}{colon}`. {'Put a space after the colon.' if colon else _nearest_key(root, place)}"
    if kind == "missing":
        return f"`{name}` is missing."
    if kind == "value_error":
        return f"`{name}`: {detail['ctx']['error']}"
    if value is None:
        return f"`{name}` has no value. Give one, or remove the key."
    if kind == "literal_error":
        choices = re.findall("'(.+?)'", detail["ctx"]["expected"])
        return f"`{name}` cannot be {value!r}. {suggest(str(value), choices)}"
    if kind in _SHAPES:
        return f"`{name}` must be {_SHAPES[kind]}."
    reason = detail["msg"].partition(", unable")[0].replace("Input should", "It should")
    hint = " Write a share, as 0.95." if name == "confidence" else ""
    return f"`{name}` cannot be {value!r}. {reason}.{hint}"


def _nearest_key(root: type[BaseModel], place: Key) -> str:
    kind = root
    for part in place[:-1]:
        if field := kind.model_fields.get(str(part)):
            kind = next(models_in(field.annotation), kind)
    word = str(place[-1])
    for name, field in kind.model_fields.items():
        if any(word in inner.model_fields for inner in models_in(field.annotation)):
            return f"It belongs under `{name}`."
    if len(kind.model_fields) > _MOST_KEYS_LISTED:
        return near_miss(word, kind.model_fields) or "docs/spec.md lists the keys, and so does `reportgen schema`."
    return suggest(word, kind.model_fields)


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
