"""Data travels one way: each package imports only those below it, and each library has one home."""

import ast
from pathlib import Path

import reportgen

LAYERS = ["cli", "pipeline", "report", "render", "monitor", "results", "spec", "steps", "model", "formula", "data"]
LAYERS += ["document", "files", "limits", "container", "schema", "errors"]
HOMES = {"click": "cli", "rich": "cli", "jinja2": "render", "yaml": "spec", "duckdb": "data"}


def imports():
    root = Path(reportgen.__file__).parent
    for path in root.rglob("*.py"):
        layer = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))) if layer in LAYERS else []:
            if isinstance(node, ast.Import):
                yield from ((path, layer, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, layer, [*node.module.split("."), alias.name]) for alias in node.names)


def test_each_package_imports_only_those_below_it():
    ours = [(path, layer, name[1]) for path, layer, name in imports() if name[0] == "reportgen" and name[1] in LAYERS]
    assert len(ours) > 100
    assert [(path.name, other) for path, layer, other in ours if LAYERS.index(other) < LAYERS.index(layer)] == []


def test_each_library_has_one_home():
    assert [(path.name, name) for path, layer, name in imports() if HOMES.get(name[0], layer) != layer] == []


def test_steps_never_call_each_other():
    steps = [(path, name) for path, layer, name in imports() if layer == "steps" and path.name != "registry.py"]
    assert {name[2] for _, name in steps if name[:2] == ["reportgen", "steps"]} == {"base", "shared"}
