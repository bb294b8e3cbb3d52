"""A spec's YAML as plain values. Every scalar stays text, for the schema to type: `no` and `010` are not changed."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import yaml

from reportgen import limits
from reportgen.data.sql import PARAMETER
from reportgen.errors import InputError, Key, Problem, suggest
from reportgen.spec.extending import is_replaced, merged

BACKSLASH_HINT = "In double quotes, a backslash is an escape. Write a Windows path with / or in 'single quotes'."
# ${name} would open a mapping inside [ ] or { }, so it is disguised while the YAML is parsed.
_DISGUISED = re.compile("\ue000(.*?)\ue001")
_TAG = re.compile("!(?!!)")
_VALUES_PER_FILE = 100  # so that specs which extend each other many times over reach the limit soon
_TOO_MUCH = f"The spec has more than {limits.SPEC_VALUES:,} values or {limits.NESTING} levels, which is the limit."


class Place(NamedTuple):
    """Where something is written: in the spec itself, or in one that it extends."""

    file: str
    line: int  # 0 if it is not known
    folder: Path


@dataclass
class SpecText:
    name: str
    folder: Path
    values: Any = None
    path: Path | None = None
    bases: list[Path] = field(default_factory=list)  # the files that it extends
    places: dict[Key, Place] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    _count: int = 0
    _as_typed: str = ""  # what is parsed, with its tabs and no-break spaces still in it

    @classmethod
    def of(cls, source: str | Path | Mapping[str, Any]) -> "SpecText":
        if not isinstance(source, Mapping):
            return cls._read(Path(source), [], 0)
        text = cls("the spec", Path.cwd())
        text.values = text._from_python(source, 0)
        text._extend(Path(), [])
        return text

    @classmethod
    def _read(cls, path: Path, extended_by: list[Path], count: int) -> "SpecText":
        text = cls(str(path), path.resolve().parent, path=path, _count=count)
        try:
            root = text._parse(path)
            text.values = text._from_node(root, ()) if root else None
        except RecursionError:
            raise InputError(f"{path}: {_TOO_MUCH}") from None
        text._extend(text.folder if path.is_symlink() else path.parent, [*extended_by, path])
        return text

    @property
    def parameters(self) -> dict[str, Any]:
        """Those under `params`, with their defaults, and those that `for_each` sets."""
        return self._mapping("params") | dict.fromkeys(self.varied)

    @property
    def varied(self) -> list[str]:
        return list(self._mapping("for_each"))

    def _mapping(self, key: str) -> dict[str, Any]:
        value = self.values.get(key) if isinstance(self.values, dict) else None
        return value if isinstance(value, dict) else {}

    def vary(self, for_each: dict[str, list[str]]) -> None:
        """Add to `for_each` from outside the file."""
        for name in (name for name in for_each if name not in self.parameters):
            raise InputError(self.unknown_parameter(name))
        self.values = merged(self.values, {"for_each": for_each})

    def unknown_parameter(self, name: str) -> Problem:
        return Problem(f"The spec has no parameter {name!r}. {parameter_hint(name, self.parameters)}", ("params",))

    def place(self, key: Key) -> Place:
        known = (self.places[key[:size]] for size in range(len(key), 0, -1) if key[:size] in self.places)
        return next(known, Place(self.name, 0, self.folder))

    def located(self, error: InputError) -> InputError:
        """The error, with the file and the line before each problem that is about a place in the spec."""
        messages = []
        for message, key in sorted(error.problems, key=lambda problem: self.place(problem.key)):
            file, line, _ = self.place(key)
            where = f"{file}, line {line}: " if line else f"{file}: "
            messages.append(where + message.strip() if key else message.strip())
        return InputError(*dict.fromkeys(messages))

    def _extend(self, folder: Path, chain: list[Path]) -> None:
        """Put the values over those of the specs that `extends` names. `chain` has the files that led here."""
        if not isinstance(self.values, dict) or "extends" not in self.values:
            return
        inherited = SpecText(self.name, self.folder, {})
        for path in self._bases(folder, chain):
            base = self._read(path, chain, self._count + _VALUES_PER_FILE)
            if not isinstance(base.values, dict):
                raise self._wrong_extends(f"{path} is not a spec.")
            self._count = base._count
            self.bases += [path, *base.bases]
            self.problems += base.located(InputError(*base.problems)).problems
            base._inherit(inherited)
            inherited = base
        self._inherit(inherited)

    def _bases(self, folder: Path, chain: list[Path]) -> list[Path]:
        written = self.values.pop("extends")
        names = written if isinstance(written, list) else [written]
        if not all(name and isinstance(name, str) and not PARAMETER.search(name) for name in names):
            raise self._wrong_extends("give a file, or a list of files, without parameters.")
        if len(chain) > limits.NESTING:
            raise self._wrong_extends(f"specs extend each other more than {limits.NESTING} deep, which is the limit.")
        paths = [folder / name.replace("\\", "/") for name in names]
        for path in paths:
            if not path.is_file():
                raise self._wrong_extends(f"there is no file {path}. Paths are relative to the spec.")
            if any(map(path.samefile, chain)):
                raise self._wrong_extends(f"these go round in a circle: {' > '.join(map(str, [*chain, path]))}.")
        return paths

    def _wrong_extends(self, why: str) -> InputError:
        return self.located(InputError(Problem(f"`extends`: {why}", ("extends",))))

    def _inherit(self, base: "SpecText") -> None:
        if isinstance(self.values.get("data"), str):
            self.values["data"] = {"path": self.values["data"]}
            self.places["data", "path"] = self.place(("data",))
        kept = {key: place for key, place in base.places.items() if not is_replaced(key, self.values)}
        self.places, self.values = kept | self.places, merged(base.values, self.values)

    def _parse(self, path: Path) -> Any:
        try:
            if path.stat().st_size > limits.SPEC_BYTES:
                raise InputError(f"{path} is over {limits.SPEC_BYTES:,} bytes, the limit for a spec. Is it the data?")
            text = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise InputError(f"The spec {path} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"The spec {path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
        lines = PARAMETER.sub("\ue000\\1\ue001", text).split("\n")
        self._as_typed = "\n".join(line.rstrip(" \t\u00a0") for line in lines)
        # YAML takes neither no-break spaces nor tabs as padding: after a key or a dash, or before a comment.
        text = self._as_typed.replace("\u00a0", " ")
        text = re.sub(r"(?<=[:-])\t+|\t+(?=#)", lambda tabs: " " * len(tabs[0]), text)
        try:
            return yaml.compose(text, Loader=yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            marks = [mark for mark in (error.context_mark, error.problem_mark) if mark]
            mark = marks[0] if "scanning" in (error.context or "") or "flow" in (error.context or "") else marks[-1]
            line = f"{text}\n".split("\n")[mark.line]  # never shown, as it may hold a password
            hint = _hint(line, error.problem or "")
            raise InputError(
                f"{path}, line {mark.line + 1}: this is not valid YAML ({error.problem}). {hint}"
            ) from None
        except yaml.YAMLError:
            raise InputError(f"{path} holds control characters. Save it as plain text, with encoding UTF-8.") from None

    def _tally(self, depth: int) -> None:
        self._count += 1
        if self._count > limits.SPEC_VALUES or depth > limits.NESTING:
            raise InputError(f"{self.name}: {_TOO_MUCH} Each use of an alias counts in full.")

    def _from_node(self, node: Any, key: Key) -> Any:
        self._tally(len(key))
        if not key or isinstance(key[-1], int):
            self._note_place(key, node)
        if _TAG.match(node.start_mark.buffer, node.start_mark.pointer):
            self.problems.append(Problem("YAML drops a ! at the start of a value. Write NOT, or use quotes.", key))
        if isinstance(node, yaml.ScalarNode):
            in_list = bool(key) and isinstance(key[-1], int)  # `missing: [null]` lists a word
            is_null = node.style is None and node.value in ("", "~", "null") and not in_list
            return None if is_null else self._scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._from_node(item, (*key, index)) for index, item in enumerate(node.value)]
        return self._from_mapping(node, key)

    def _from_mapping(self, node: Any, key: Key) -> dict[str, Any]:
        values: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for name_node, value in sorted(node.value, key=lambda entry: not _merged_in(*entry)):
            if sources := _merged_in(name_node, value):
                for source in reversed(sources):  # the first in a list wins
                    self._tally(len(key))
                    values |= self._from_mapping(source, key)
                continue
            name = self._scalar(name_node) if isinstance(name_node, yaml.ScalarNode) else "?"
            self._note_place((*key, name), name_node)
            if name in lines:
                self.problems.append(Problem(f"`{name}` is given twice, here and on line {lines[name]}.", (*key, name)))
            else:
                values[name], lines[name] = self._from_node(value, (*key, name)), name_node.start_mark.line + 1
        return values

    def _note_place(self, key: Key, node: Any) -> None:
        self.places[key] = Place(self.name, node.start_mark.line + 1, self.folder)

    def _scalar(self, node: Any) -> str:
        text = node.value
        typed = self._as_typed[node.start_mark.index : node.end_mark.index]
        if node.style in ("'", '"') and re.search("[\t\u00a0]", typed):  # in quotes, they are meant
            unindented = re.sub(r"\n[ \u00a0]+", "\n ", typed[typed.index(node.style) :])
            text = yaml.load(unindented, Loader=yaml.BaseLoader)
        text = _DISGUISED.sub(r"${\1}", text)
        curly = node.style is None and re.fullmatch("“([^“”]*)”|‘([^‘’]*)’", text)
        return text[1:-1] if curly else text

    def _from_python(self, value: Any, depth: int) -> Any:
        self._tally(depth)
        if isinstance(value, Mapping):
            return {as_text(name): self._from_python(item, depth + 1) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._from_python(item, depth + 1) for item in value]
        return None if value is None else as_text(value)


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value.as_posix() if isinstance(value, PurePath) else str(value)


def _merged_in(name: Any, value: Any) -> list[Any]:
    """The mappings that an entry `<<: *a` or `<<: [*a, *b]` brings in."""
    sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
    return sources if name.value == "<<" and all(isinstance(each, yaml.MappingNode) for each in sources) else []


def parameter_hint(name: str, declared: Iterable[str]) -> str:
    return suggest(name, declared) or "Declare it under `params`."


def _hint(line: str, problem: str) -> str:
    if "\t" in line:
        return "The line has a tab: indent with spaces."
    if "\\" in line and ("escape" in problem or "hexadecimal" in problem):
        return BACKSLASH_HINT
    if set(line) & set("‘’“”"):
        return "The line has curly quotes: retype them as straight ones."
    return "Check the indentation, and put quotes around a value that holds `: `, or starts with [, {, `, % or *."
