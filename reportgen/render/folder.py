"""Replace a folder's report, all of it or none of it, and touch no file that is not ours.

No rename covers several files. So for a moment each name becomes a link through `.reportgen/current`, which one
rename turns from the old files to the new; then each link becomes a plain file again. Killed at any point, the
folder reads as one whole report, and the next run finishes the tidying.
"""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from reportgen.errors import InputError
from reportgen.files import locked, write_atomically, write_durably

_OURS = ".reportgen"
_MANIFEST = f"{_OURS}/files.json"
_ANY_CONTENT = "*"  # in the manifest, for a file that is being replaced
_WRITERS = 8


def publish(folder: Path, files: Mapping[str, bytes], inputs: Collection[Path] = (), keep: bool = False) -> None:
    """With `keep`, the last run's other files stay."""
    folder, sources = folder.resolve(), {path.resolve() for path in inputs}
    _require_room(folder, files, sources)
    with locked(folder / _OURS):
        _settle(folder)
        try:
            before = {name: digest for name, digest in _manifest(folder).items() if _is_unchanged(folder, name, digest)}
            _require_ours(folder, files, before)
            kept = {name: digest for name, digest in before.items() if keep or folder / name in sources}
            manifest = kept | {name: _digest(content) for name, content in files.items()}
            new = {**files, _MANIFEST: json.dumps(manifest, indent=1, sort_keys=True).encode()}
            _write_all({folder / _OURS / "new" / name: content for name, content in new.items()})
            _switch(folder, [*new, *(name for name in before if name not in manifest)])
        finally:
            _settle(folder)


def _write_all(files: Mapping[Path, bytes]) -> None:
    """Each file waits until the disk has it, so many wait together."""
    for parent in dict.fromkeys(path.parent for path in files):
        parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(_WRITERS) as writers:
        list(writers.map(write_durably, files, files.values()))


def _require_room(folder: Path, names: Collection[str], sources: set[Path]) -> None:
    paths = [folder / name for name in names]
    for path in paths:
        if path.resolve() in sources or path.is_dir():
            kind = "a folder" if path.is_dir() else "an input"
            raise InputError(f"{path} is {kind}, so it is not overwritten. Choose another --out.")
    for parent in {parent for path in paths for parent in path.parents}:
        if parent.is_file():
            raise InputError(f"{parent} is a file, where the report needs a folder. Choose another --out.")


def _require_ours(folder: Path, files: Mapping[str, bytes], ours: Collection[str]) -> None:
    for name, content in files.items():
        path = folder / name
        if name not in ours and path.exists() and path.read_bytes() != content:
            why = "has been edited since it was written" if name in _manifest(folder) else "is not known as reportgen's"
            raise InputError(f"{path} {why}, so it is not overwritten. Move or delete it, or choose another --out.")


def _switch(folder: Path, names: list[str]) -> None:
    work = folder / _OURS
    write_durably(work / "names.draft", json.dumps(names).encode())
    try:
        for name in (name for name in names if (folder / name).exists()):
            (work / "old" / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(folder / name, work / "old" / name)
        os.symlink("old", work / "current")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        in_doubt = _manifest(folder) | {name: _ANY_CONTENT for name in names if name != _MANIFEST}
        write_atomically(folder / _MANIFEST, json.dumps(in_doubt).encode(), work / "names.draft")
        names = sorted(names, key=lambda name: name == _MANIFEST)
        for name in names:  # this disk has no links, so the best that it offers is one whole file at a time
            _put(work / "new" / name, folder / name)
        return
    os.replace(work / "names.draft", work / "names.json")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        _link(os.path.relpath(work / "current" / name, (folder / name).parent.resolve()), folder / name, work)
    _link("new", work / "current", work)


def _link(target: str, path: Path, work: Path) -> None:
    os.symlink(target, work / "link")
    os.replace(work / "link", path)


def _put(source: Path, path: Path) -> None:
    """Move a file into place or, if there is none, remove what is there."""
    if source.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(source, path)
    else:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(path.parent)


def _settle(folder: Path) -> None:
    """Turn any links back into plain files, and clear the rest away."""
    work = folder / _OURS
    if (work / "names.json").exists():
        for name in json.loads((work / "names.json").read_bytes()):
            if (folder / name).is_symlink() and _is_inside(name) and _OURS in os.readlink(folder / name) + name:
                _put(work / "current" / name, folder / name)
    for name in "names.json", "names.draft", "link", "current":
        (work / name).unlink(missing_ok=True)
    for name in "old", "new":
        shutil.rmtree(work / name, ignore_errors=True)


def _manifest(folder: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads((folder / _MANIFEST).read_bytes())
    return {}


def _is_unchanged(folder: Path, name: str, digest: str) -> bool:
    """A file that someone has edited is theirs now."""
    path = folder / name
    return _is_inside(name) and path.is_file() and digest in (_ANY_CONTENT, _digest(path.read_bytes()))


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
