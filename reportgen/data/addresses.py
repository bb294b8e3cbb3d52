"""What can be told from a database's URL without opening it."""

import re
from pathlib import Path


def public_name(url: str) -> str:
    """A database's kind and name, without its credentials, host or folder."""
    kind, separator, rest = url.partition("://")
    if not (separator and re.fullmatch(r"[\w+]+", kind)):
        return "a database"
    address, *settings = re.split(r"[?;][\w ]+=", rest, maxsplit=1)
    if ":" in address and "@" in "".join(settings):  # what looks like a setting may be part of a password
        address = ""
    name = re.split(r"[/\\]", address.rpartition("@")[2].partition("/")[2])[-1]
    return f"{kind.partition('+')[0]}://…/{name}"


def sqlite_file(url: str, folder: Path) -> Path | None:
    kind, _, rest = url.partition(":///")
    return folder / rest.partition("?")[0].replace("\\", "/") if kind.partition("+")[0] == "sqlite" else None
