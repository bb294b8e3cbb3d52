"""`${name}`: the values that parameters take, and which of them a report may show."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.data.addresses import public_name
from reportgen.data.sql import PARAMETER
from reportgen.errors import Key, Problem
from reportgen.spec.paths import is_path, texts_in
from reportgen.spec.text import SpecText, as_text, parameter_hint

HIDDEN = "…"
_SECRET = re.compile(
    r"pass(?!enger|_?(mark|rate|score|grade))|pwd|secret|token|credential|auth(?!or)|(^|_|api|access|private)(key|pw)$",
    re.IGNORECASE,
)
_SQL = {("data", "where"), ("data", "derive"), ("data", "query"), ("holdout", "where")}


@dataclass(frozen=True)
class Parameters:
    values: dict[str, str]
    shown: dict[str, str]  # the same, with credentials and local folders masked

    @classmethod
    def of(cls, text: SpecText, overrides: Mapping[str, Any], problems: list[Problem]) -> "Parameters":
        given = text.parameters
        for name, value in overrides.items():
            if name in given:
                given[name] = as_text(value)
            else:
                problems.append(text.unknown_parameter(name))
        for name, value in given.items():
            if value is None and name in text.varied:
                message = f"This makes one report, and `for_each` has several values of {name!r}. Give it one."
                problems.append(Problem(message, ("for_each", name)))
            elif value is None:
                message = f"The parameter {name!r} has no value. Give one: --param {name}=VALUE"
                problems.append(Problem(message, ("params", name)))
            elif not isinstance(value, str):
                message = f"The parameter {name!r} must be one value. To run several, list them under `for_each`."
                problems.append(Problem(message, ("params", name)))
        values = {name: str(value) for name, value in given.items()}
        shown = {name: _masked(name, values, text.values) for name in values}
        for name in PARAMETER.findall(str(text.values.get("period"))):
            if shown.get(name) == HIDDEN:
                message = f"`period` is shown in reports, and ${{{name}}} is kept out of them, as a credential."
                problems.append(Problem(message, ("period",)))
        return cls(values, shown)

    def masked_in(self, text: str) -> str:
        """A file's name or an error's message, without any credential that has become part of it."""
        for name, value in self.values.items():
            if value and _SECRET.search(name):
                text = text.replace(value, HIDDEN)
        return text

    def fill(self, value: Any, key: Key, problems: list[Problem]) -> Any:
        """A masked parameter has its real value only where that finds the data or a file."""
        if isinstance(value, dict):
            return {name: self.fill(item, (*key, name), problems) for name, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item, (*key, index), problems) for index, item in enumerate(value)]
        if key[0] == "params":
            return self.values.get(str(key[-1]), value)
        if value is None:
            return None
        for name in (name for name in PARAMETER.findall(value) if name not in self.values):
            hint = parameter_hint(name, self.values)
            if key == ("data", "url"):
                hint += " For a password, use `password_env`."
            problems.append(Problem(f"${{{name}}} is not a parameter. {hint}", key))
        if key[:2] in _SQL:  # there a parameter is a value, and is placed later
            return value
        return substituted(value, self.values if key[0] == "data" or is_path(key) else self.shown)


def substituted(text: str, values: Mapping[str, str]) -> str:
    return PARAMETER.sub(lambda found: values.get(found[1], "x"), text)


def last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def _masked(name: str, values: Mapping[str, str], written: dict[str, Any]) -> str:
    value = values[name]
    uses = {key: holder[last] for key, holder, last in texts_in(written) if f"${{{name}}}" in holder[last]}
    url = uses.get(("data", "url"))
    # A parameter that is only the database's name is shown, as that name is.
    is_private_part_of_url = url and (
        f"${{{name}}}" not in public_name(url) or value not in public_name(substituted(url, values))
    )
    if is_private_part_of_url or _SECRET.search(name) or "://" in value:
        return HIDDEN
    if (any(map(is_path, uses)) and re.search(r"[/\\]", value)) or re.match(r"/.*/|~/|[A-Za-z]:[/\\]", value):
        return f"{HIDDEN}/{last_part(value)}"
    return value
