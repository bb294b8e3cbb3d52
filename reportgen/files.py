"""Files that are never half written, and names that are safe on any disk."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


def safe_name(text: str) -> str:
    """Distinct for distinct texts, even where a disk ignores case."""
    reserved = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d|.*-[0-9a-f]{10}", text)
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", text) and not reserved:
        return text
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:48] or "x"
    return f"{readable}-{hashlib.sha256(text.encode()).hexdigest()[:10]}"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One writer at a time. The system releases the lock of a process that is killed."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        yield


def write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """A draft that takes a file's place only if the block succeeds. Under a lock, name one: kills leave no trail."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft or path.with_name(f".{path.name}.{uuid4().hex}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, draft: Path | None = None) -> None:
    with replacing(path, draft) as file:
        write_durably(file, content)
