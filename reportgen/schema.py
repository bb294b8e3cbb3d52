"""The two kinds of typed value: what a user writes, and what a run records."""

import ast
import inspect
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def field_docs(kind: type) -> dict[str, str]:
    """The docstring beneath each field. pydantic can read them as it builds a class, but that slows every start."""
    docs = {}
    for base in (base for base in reversed(kind.__mro__) if issubclass(base, Options) and "[" not in base.__name__):
        for field, text in pairwise(ast.parse(inspect.getsource(base)).body[0].body):  # type: ignore[attr-defined]
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                docs[ast.unparse(field.target)] = " ".join(ast.literal_eval(text.value).split())
    return docs


def _describe_fields(schema: dict[str, Any], kind: type) -> None:
    for name, text in field_docs(kind).items():
        schema["properties"][name]["description"] = text


class Options(BaseModel):
    """Part of a spec. A field's docstring is its entry in the JSON Schema and in the reference docs."""

    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False, json_schema_extra=_describe_fields)


class Record(BaseModel):
    """Part of a stored result. A number that cannot be estimated is NaN here, and null in JSON."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def of(cls, *values: Any) -> Self:
        """From values in the order of the fields."""
        return cls(**dict(zip(cls.model_fields, values, strict=False)))

    @classmethod
    def from_columns(cls, *columns: Iterable[Any]) -> list[Self]:
        return [cls.of(*row) for row in zip(*columns, strict=True)]

    def interval(self, field: str, confidence: float) -> tuple[float, float] | None:
        """A field's interval at any level, for checks: None if it has none, and NaN if it cannot be formed here."""
        return None


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | None) else [value]


Number = Annotated[float, BeforeValidator(lambda value: float("nan") if value is None else value)]
Names = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]
Probability = Annotated[float, Field(gt=0, lt=1)]
Probabilities = Annotated[list[Probability], BeforeValidator(as_list)]
