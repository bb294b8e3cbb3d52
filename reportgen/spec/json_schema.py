"""The spec's JSON Schema, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from reportgen.spec.options import Spec
from reportgen.steps import STEPS


def json_schema() -> dict[str, Any]:
    kinds: list[type[BaseModel]] = [Spec, *STEPS.values()]
    _, schema = models_json_schema([(kind, "validation") for kind in kinds])
    root = schema["$defs"].pop("Spec")
    options = {name: {"$ref": f"#/$defs/{step.__name__}"} for name, step in STEPS.items()}
    with_options = {"type": "object", "properties": options, "additionalProperties": False, "maxProperties": 1}
    root["properties"]["steps"]["items"] = {"anyOf": [{"enum": ["default", *STEPS]}, with_options, options["text"]]}
    return _lenient({"$schema": "https://json-schema.org/draft/2020-12/schema", **root, **schema})


def _lenient(node: Any) -> Any:
    """An editor reads `reference: 1` as a number, and `${level}` as text. reportgen accepts either, so this must."""
    if isinstance(node, list):
        return [_lenient(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _lenient(value) for key, value in node.items()}
    if node.get("type") == "string" and "enum" not in node:
        node["type"] = ["string", "number", "boolean"]
    elif node.get("type") in ("number", "integer", "boolean"):
        node |= {"type": [node["type"], "string"], "pattern": r"\$\{.+\}"}
    return node
