"""A spec as a report may show it: with no credentials and no local paths."""

import copy
import re
from typing import Any

from reportgen.data.sources.database import public_name
from reportgen.data.sql import PARAMETER
from reportgen.spec.options import OUTPUT_PATHS

_PATHS = [("data",), ("data", "path"), ("fitted",), ("history",)]
_PATHS += [("output", name) for name in OUTPUT_PATHS]
_SECRET = re.compile(r"pass|pwd|secret|token|credential|auth(?!or)|(^|_|api|access|private)(key|pw)$", re.IGNORECASE)
HIDDEN = "…"


def public(written: dict[str, Any], filled: dict[str, Any]) -> dict[str, Any]:
    """`written` still has its ${parameters}, which shows where each one was used."""
    shown = copy.deepcopy(filled)
    for *parents, name in _PATHS:
        if isinstance(path := (holder := _at(shown, parents)).get(name), str):
            holder[name] = _last_part(path)
    if url := _at(shown, ["data"]).get("url"):
        shown["data"]["url"] = public_name(url)
    in_url = PARAMETER.findall(_at(written, ["data"]).get("url") or "")
    in_paths = PARAMETER.findall(" ".join(v for *p, name in _PATHS if isinstance(v := _at(written, p).get(name), str)))
    for name, value in shown.get("params", {}).items():
        if name in in_url or _SECRET.search(name) or "://" in value:
            shown["params"][name] = HIDDEN
        elif (name in in_paths and re.search(r"[/\\]", value)) or re.match(r"/.*/|~/|[A-Za-z]:[/\\]", value):
            shown["params"][name] = f"{HIDDEN}/{_last_part(value)}"
    return shown


def _at(values: Any, keys: list[str]) -> dict[str, Any]:
    for key in keys:
        values = values.get(key)
    return values if isinstance(values, dict) else {}


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


def as_yaml(values: dict[str, Any]) -> str:
    import yaml

    class Plain(yaml.SafeDumper):
        yaml_implicit_resolvers: dict = {}  # every value is text, so none needs quotes to keep it so

    Plain.add_representer(
        str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
    )
    return yaml.dump(values, Dumper=Plain, allow_unicode=True, sort_keys=False, default_flow_style=None, width=90)
