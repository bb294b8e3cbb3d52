"""`extends`: one spec's values over another's. Mappings merge; lists and single values replace."""

from typing import Any

from reportgen.errors import Key

# A spec that gives one of these keys inherits none of its alternatives.
_MODELS = {"formula", "models", "fitted", "predicted"}
_ALTERNATIVES: dict[Key, set[str]] = {
    **{(name,): _MODELS - {name} for name in _MODELS},
    ("data", "path"): {"url", "query", "password_env"},
    ("data", "url"): {"path"},
}


def merged(base: dict[str, Any], child: dict[str, Any], key: Key = ()) -> dict[str, Any]:
    displaced = {other for name in child if child[name] for other in _ALTERNATIVES.get((*key, name), ())}
    values = {name: value for name, value in base.items() if name not in displaced}
    for name, value in child.items():
        if isinstance(value, dict) and isinstance(values.get(name), dict):
            values[name] = merged(values[name], value, (*key, name))
        elif value is None and name in base and key != ("params",):  # an empty parameter is one that must be given
            values.pop(name, None)
        else:
            values[name] = value
    return values


def is_replaced(key: Key, child: Any) -> bool:
    """Whether a place in the base lies within a list or a value that the child gives."""
    for name in key:
        if not isinstance(child, dict):
            return True
        if name not in child:
            return False
        child = child[name]
    return True
