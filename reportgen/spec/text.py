"""A spec's YAML as plain values. Every scalar stays text, for the schema to type: `no` and `010` are not changed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import yaml

from reportgen import limits
from reportgen.data.sql import PARAMETER
from reportgen.errors import InputError, Key, Problem

# ${name} would open a mapping inside [ ] or { }, so it is disguised while the YAML is parsed.
_DISGUISED = re.compile("\ue000(.*?)\ue001")
_TAG = re.compile("!(?!!)")
_TOO_MUCH = f"The spec has more than {limits.SPEC_VALUES:,} values or {limits.NESTING} levels, which is the limit."


@dataclass
class SpecText:
    name: str
    folder: Path
    values: Any = None
    path: Path | None = None
    lines: dict[Key, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    _count: int = 0

    @classmethod
    def of(cls, source: str | Path | Mapping[str, Any]) -> "SpecText":
        if isinstance(source, Mapping):
            text = cls("the spec", Path.cwd())
            text.values = text._from_python(source, 0)
            return text
        path = Path(source)
        text = cls(str(path), path.resolve().parent, path=path)
        root = text._parse(path)
        text.values = text._from_node(root, ()) if root else None
        return text

    @property
    def parameters(self) -> list[str]:
        declared = self.values.get("params") if isinstance(self.values, dict) else None
        return list(declared) if isinstance(declared, dict) else []

    def line(self, key: Key) -> int:
        return next((self.lines[key[:size]] for size in range(len(key), 0, -1) if key[:size] in self.lines), 0)

    def located(self, error: InputError) -> InputError:
        """The error, with the spec's name and line before each problem that is about a place in it."""
        messages = []
        for message, key in sorted(error.problems, key=lambda problem: self.line(problem.key)):
            place = f"{self.name}, line {line}: " if (line := self.line(key)) else f"{self.name}: " * bool(key)
            messages.append(place + message.strip())
        return InputError(*dict.fromkeys(messages))

    def _parse(self, path: Path) -> Any:
        try:
            if path.stat().st_size > limits.SPEC_BYTES:
                raise InputError(f"{path} is over {limits.SPEC_BYTES:,} bytes, the limit for a spec. Is it the data?")
            text = path.read_text(encoding="utf-8-sig")
        except OSError as error:
            raise InputError(f"The spec {path} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"The spec {path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
        text = PARAMETER.sub("\ue000\\1\ue001", text.replace("\u00a0", " "))
        # PyYAML refuses tabs even where they only pad: after a key or a dash, before a comment, at a line's end.
        text = re.sub(r"(?<=[:-])\t+|\t+(?=#)", " ", text)
        text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
        try:
            return yaml.compose(text, Loader=yaml.BaseLoader)
        except RecursionError:
            raise InputError(f"{path}: {_TOO_MUCH}") from None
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
        self.lines.setdefault(key, node.start_mark.line + 1)
        if _TAG.match(node.start_mark.buffer, node.start_mark.pointer):
            self.problems.append(Problem("YAML drops a ! at the start of a value. Write NOT, or use quotes.", key))
        if isinstance(node, yaml.ScalarNode):
            in_list = bool(key) and isinstance(key[-1], int)  # `missing: [null]` lists a word
            is_null = node.style is None and node.value in ("", "~", "null") and not in_list
            return None if is_null else _scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._from_node(item, (*key, index)) for index, item in enumerate(node.value)]
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name_node, value in node.value:
            name = _scalar(name_node) if isinstance(name_node, yaml.ScalarNode) else "?"
            earlier, self.lines[*key, name] = self.lines.get((*key, name)), name_node.start_mark.line + 1
            if name in own:
                self.problems.append(Problem(f"`{name}` is given twice, here and on line {earlier}.", (*key, name)))
            elif name == "<<" and isinstance(value, yaml.MappingNode):
                inherited |= self._from_node(value, (*key, name))
            else:
                own[name] = self._from_node(value, (*key, name))
        return inherited | own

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


def _scalar(node: Any) -> str:
    text = _DISGUISED.sub(r"${\1}", node.value)
    curly = node.style is None and re.fullmatch("“([^“”]*)”|‘([^‘’]*)’", text)
    return text[1:-1] if curly else text


def _hint(line: str, problem: str) -> str:
    if "\t" in line:
        return "The line has a tab: indent with spaces."
    if "\\" in line and ("escape" in problem or "hexadecimal" in problem):
        return "In double quotes, a backslash is an escape. Write a Windows path with / or in 'single quotes'."
    if set(line) & set("‘’“”"):
        return "The line has curly quotes: retype them as straight ones."
    return "Check the indentation, and put quotes around a value that holds `: `, or starts with [, {, `, % or *."
