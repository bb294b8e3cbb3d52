"""Jinja, strict, and sandboxed for a user's templates. Those come first; `reportgen/NAME` is the built-in one."""

import traceback
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reportgen.errors import InputError, suggest

_BUILT_IN = Path(str(files("reportgen.templates").joinpath("__init__.py"))).parent


def environment(folder: Path | None, **settings: Any) -> jinja2.Environment:
    built_in = jinja2.FileSystemLoader(_BUILT_IN)
    loaders = [jinja2.PrefixLoader({"reportgen": built_in}), built_in]
    if folder:
        names = [name for name in built_in.list_templates() if not name.startswith("__")]
        if not any((folder / name).is_file() for name in names):
            nearest = next((file.name for file in folder.glob("*")), "report")
            raise InputError(f"The templates folder {folder.name} has no template to use. {suggest(nearest, names)}")
        loaders.insert(0, jinja2.FileSystemLoader(folder))
    kind = ImmutableSandboxedEnvironment if folder else jinja2.Environment
    return kind(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **settings,
    )


def fill(jinja: jinja2.Environment, name: str, folder: Path | None, **context: Any) -> str:
    """What goes wrong in a user's template is their error, given with its line."""
    try:
        template = jinja.get_template(name)
        if folder:
            _require_known_blocks(jinja, template)
        return template.render(context)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"Template {error.name}, line {error.lineno}: {error.message}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        if not (theirs := [frame for frame in frames if folder and Path(frame.filename).is_relative_to(folder)]):
            raise
        hint = f' To build on the built-in one, extend "reportgen/{name}".' if isinstance(error, RecursionError) else ""
        raise InputError(
            f"Template {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}: {error}.{hint}"
        ) from None


def _require_known_blocks(jinja: jinja2.Environment, template: jinja2.Template) -> None:
    """Jinja ignores a block that the parent lacks, so a mistyped name would do nothing."""
    assert jinja.loader and template.name
    tree = jinja.parse(jinja.loader.get_source(jinja, template.name)[0])
    parent = tree.find(jinja2.nodes.Extends)
    if parent and getattr(parent.template, "value", "").startswith("reportgen/"):
        known = jinja.get_template(parent.template.as_const()).blocks
        for block in (node for node in tree.body if isinstance(node, jinja2.nodes.Block) and node.name not in known):
            problem = f"there is no block {block.name!r}. {suggest(block.name, known)}"
            raise InputError(f"Template {template.name}, line {block.lineno}: {problem}")
