"""Users' text inside SQL: values stay values, and names stay names."""

import re
from collections.abc import Callable, Iterable, Mapping

PARAMETER = re.compile(r"\$\{([^{}\s]+)\}")
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_TOKEN = re.compile(
    r"""(?P<inert>--[^\n]*|/\*.*?\*/|"(?:[^"]|"")*"|\b[eE]'(?:[^'\\]|\\.|'')*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)"""
    r"""|'(?P<string>(?:[^']|'')*)'|\$\{(?P<bare>[^{}\s]+)\}""",
    re.DOTALL,
)


def literal(value: str | float) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else f"({value!r})"


def literals(values: Iterable[str | float]) -> str:
    return ", ".join(map(literal, values))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def with_parameters(sql: str, params: Mapping[str, str], place: Callable[[str | float], str] = literal) -> str:
    """Replace each ${name}, or the string that holds one, with what `place` makes of its value."""

    def replace(token: re.Match[str]) -> str:
        if token["bare"]:
            text = params[token["bare"]]
            if not _NUMBER.fullmatch(text):
                return place(text)
            return place(int(text) if text.lstrip("-").isdigit() else float(text))
        if token["string"] and PARAMETER.search(token["string"]):
            return place(PARAMETER.sub(lambda name: params[name[1]], token["string"].replace("''", "'")))
        if PARAMETER.search(token[0]) and not token[0].startswith(("--", "/*")):
            raise ValueError("a parameter is a value: write it bare or inside plain single quotes")
        return token[0]

    return _TOKEN.sub(replace, sql)


def statements(sql: str) -> list[str]:
    """The statements in a script, without their comments, strings and quoted names."""
    return [part.strip() for part in _TOKEN.sub(" ", sql).split(";") if part.strip()]
