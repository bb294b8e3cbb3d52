"""The spec's JSON Schema, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from reportgen.spec.options import Spec
from reportgen.steps.registry import STEPS

_PARAMETER = r"\$\{.+\}"


def json_schema() -> dict[str, Any]:
    kinds: list[type[BaseModel]] = [Spec, *STEPS.values()]
    _, schema = models_json_schema([(kind, "validation") for kind in kinds])
    root = schema["$defs"].pop("Spec")
    options = {name: {"$ref": f"#/$defs/{step.__name__}"} for name, step in STEPS.items()}
    optional = {name: {"anyOf": [schema, {"type": "null"}]} for name, schema in options.items()}
    with_options = {"type": "object", "properties": optional, "additionalProperties": False, "maxProperties": 1}
    root["properties"]["steps"]["items"] = {"anyOf": [{"enum": ["default", *STEPS]}, with_options, options["text"]]}
    root["properties"]["grouping"]["anyOf"].append({"const": True})
    return _lenient({"$schema": "https://json-schema.org/draft/2020-12/schema", **root, **schema})


def _lenient(node: Any) -> Any:
    """An editor reads `reference: 1` as a number, and `${level}` as text. reportgen accepts either, so this must."""
    if isinstance(node, list):
        return [_lenient(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _lenient(value) for key, value in node.items()}
    if "enum" in node:
        return _or(node, {"type": "string", "pattern": _PARAMETER})
    if node.get("type") == "array" and "items" in node:
        return _or(node, node["items"])  # one value stands for a list of one
    if node.get("type") == "string":
        return node | {"type": ["string", "number", "boolean"]}
    if node.get("type") in ("number", "integer", "boolean"):
        return node | {"type": [node["type"], "string"], "pattern": _PARAMETER}
    return node


def _or(node: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Either form, with the words that an editor shows kept at the top."""
    shown = {key: value for key, value in node.items() if key in ("title", "description", "default")}
    return shown | {"anyOf": [{key: value for key, value in node.items() if key not in shown}, other]}
