"""The example specs that are shipped with reportgen."""

import re
from importlib.resources import files
from itertools import takewhile

from reportgen.errors import InputError, suggest


def examples() -> list[str]:
    return sorted(
        file.name.removesuffix(".yaml") for file in files("reportgen.configs").iterdir() if ".yaml" in file.name
    )


def example_files(name: str) -> dict[str, bytes]:
    """A shipped spec, with the specs and data that it mentions."""
    if name not in examples():
        raise InputError(f"There is no data file or example called {name!r}. {suggest(name, examples())}")
    shipped = files("reportgen.configs")
    text = shipped.joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    found = {
        f"{other}.yaml": shipped.joinpath(f"{other}.yaml").read_bytes()
        for other in examples()
        if f"{other}.yaml" in text or other == name
    }
    for folder in (entry for entry in shipped.iterdir() if entry.is_dir() and re.search(rf"\b{entry.name}\b", text)):
        wanted = (file for file in folder.iterdir() if folder.name != "data" or file.name in text)
        found |= {f"{folder.name}/{file.name}": file.read_bytes() for file in wanted}
    return found


def introduction(spec: bytes) -> str:
    """The comment that opens an example, which says what it shows and how to run it."""
    comments = takewhile(lambda line: line.startswith("#"), spec.decode().splitlines())
    return "\n".join(line.removeprefix("#").removeprefix(" ") for line in comments)
