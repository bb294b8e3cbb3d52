"""Data travels one way: each package imports only those below it, and each library has one home."""

import ast
from collections import Counter
from pathlib import Path

import reportgen
from reportgen.model.estimators.registry import ESTIMATORS
from reportgen.model.variance.registry import VARIANCES
from reportgen.steps.registry import STEPS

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


def comparisons(*packages):
    """Each comparison with a text, as its file, the attribute that is compared and the text."""
    root = Path(reportgen.__file__).parent
    for path in (path for package in packages for path in root.glob(f"{package}/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Compare) and isinstance(node.left, ast.Attribute):
                texts = [part for side in node.comparators for part in ast.walk(side) if isinstance(part, ast.Constant)]
                yield from ((path.name, node.left.attr, text.value) for text in texts)


def test_no_step_asks_which_kind_of_model_it_has():
    kinds = {"method": ESTIMATORS, "errors": VARIANCES, "link": ("logit", "probit", "cloglog", "log")}
    assert [found for found in comparisons("steps") if found[2] in kinds.get(found[1], ())] == []
    inside = (["model", "solver"], ["model", "families"], ["model", "subclasses"])
    assert [(path.name, name) for path, layer, name in imports() if layer == "steps" and name[1:3] in inside] == []


def test_nothing_outside_a_step_tests_its_name():
    """The examples have a folder that is called data too."""
    found = comparisons("cli", "pipeline", "report", "render", "monitor", "spec")
    assert [
        each for each in found if each[1] in ("step", "name") and each[2] in STEPS.built_in and each[0] != "examples.py"
    ] == []


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in Path(reportgen.__file__).parent.rglob("*.py")]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
