"""The keys of a spec that name files."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reportgen.errors import Key
from reportgen.spec.options import OUTPUT_PATHS
from reportgen.spec.text import SpecText

_LOCAL_IMAGE = re.compile(r"!\[[^\]]*\]\(<?(?![</]|\w+:)")  # in Markdown, up to the start of its path
_DATA_FILES = {("data",), ("data", "path")}
_PATHS = {*_DATA_FILES, ("history",), *(("output", name) for name in OUTPUT_PATHS)}


def is_path(key: Key) -> bool:
    return key in _PATHS or key[:1] == ("fitted",)


def texts_in(values: dict[str, Any], parent: Key = ()) -> Iterator[tuple[Key, dict[str, Any], str]]:
    """Each single value outside lists: its key, the mapping that holds it, and its name there."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from texts_in(value, (*parent, name))
        elif isinstance(value, str):
            yield (*parent, name), values, name


def rebase_paths(values: dict[str, Any], text: SpecText) -> None:
    """A path is relative to the file that states it. Make those that are inherited relative to the spec."""
    for key, holder, name in texts_in(values):
        if (folder := text.place(key).folder) == text.folder:
            continue
        relative, value = _relative(folder, text), holder[name]
        if is_path(key):
            is_pattern = key in _DATA_FILES and glob.escape(value) != value and not (folder / value).is_file()
            holder[name] = _beneath(glob.escape(relative) if is_pattern else relative, value)
        elif key == ("data", "url") and value.startswith("sqlite") and ":///" in value:
            kind, _, file = value.partition(":///")
            holder[name] = f"{kind}:///{_beneath(relative, file)}"
    if isinstance(steps := values.get("steps"), list) and (folder := text.place(("steps",)).folder) != text.folder:
        prefix = quote(_relative(folder, text))
        for step in (step for step in steps if isinstance(step, dict)):
            for _, holder, name in texts_in(step):
                holder[name] = _LOCAL_IMAGE.sub(rf"\g<0>{prefix}/", holder[name])


def _relative(folder: Path, text: SpecText) -> str:
    return Path(os.path.relpath(folder, text.folder)).as_posix()


def _beneath(folder: str, path: str) -> str:
    return path if path.startswith("~") or "://" in path or os.path.isabs(path) else f"{folder}/{path}"
