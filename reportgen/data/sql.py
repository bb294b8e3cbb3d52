"""Users' text inside SQL: values stay values, and names stay names."""

import re
from collections.abc import Callable, Iterable, Mapping

PARAMETER = re.compile(r"\$\{([^{}\s]+)\}")
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_MYSQL_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


class Syntax:
    """Where one kind of SQL has its comments, quoted names and strings."""

    def __init__(self, comment: str, quoted: str, backslash_escapes: bool = False) -> None:
        self.backslash_escapes = backslash_escapes
        string = _between("'", backslash_escapes)
        self.token = re.compile(
            rf"(?P<comment>{comment}|/\*.*?\*/)|(?P<quoted>{quoted})|(?P<string>{string})|\$\{{(?P<bare>[^{{}}\s]+)\}}",
            re.DOTALL,
        )

    def value_of(self, string: str) -> str:
        """The text that a string in single quotes stands for."""
        escape = r"''|\\(.)" if self.backslash_escapes else "''"
        return re.sub(escape, _unescaped, string[1:-1], flags=re.DOTALL)


def _between(quote: str, backslash_escapes: bool = False) -> str:
    """The pattern of text between two of these quotes, in which a doubled quote stands for one."""
    character = rf"[^{quote}\\]|\\." if backslash_escapes else f"[^{quote}]"
    return f"{quote}(?:{character}|{quote}{quote})*{quote}"


def _unescaped(escape: re.Match[str]) -> str:
    return "'" if escape[0] == "''" else _MYSQL_ESCAPES.get(escape[1], escape[1])


_LINE_COMMENT, _NAME, _BACKTICKED = r"--[^\n]*", _between('"'), _between("`")
_ESCAPE_STRING, _DOLLAR_STRING = r"\b[eE]" + _between("'", True), r"\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"
STANDARD = Syntax(_LINE_COMMENT, f"{_NAME}|{_ESCAPE_STRING}|{_DOLLAR_STRING}")  # DuckDB and PostgreSQL
SQLITE = Syntax(_LINE_COMMENT, rf"{_NAME}|{_BACKTICKED}|\[[^\]]*\]")


def mysql_syntax(sql_mode: str) -> Syntax:
    """The server's `sql_mode` decides what a backslash and a double quote mean."""
    escapes = "NO_BACKSLASH_ESCAPES" not in sql_mode
    double_quoted = _between('"', escapes and "ANSI_QUOTES" not in sql_mode)
    return Syntax(r"(?:#|--(?=[\x00-\x20\x7f]|$))[^\n]*", f"{double_quoted}|{_BACKTICKED}", escapes)


def literal(value: str | float) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else f"({value!r})"


def literals(values: Iterable[str | float]) -> str:
    return ", ".join(map(literal, values))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def with_parameters(
    sql: str, params: Mapping[str, str], place: Callable[[str | float], str] = literal, syntax: Syntax = STANDARD
) -> str:
    """Replace each ${name}, or the string that holds one, with what `place` makes of its value."""

    def replace(token: re.Match[str]) -> str:
        if token["bare"]:
            text = params[token["bare"]]
            if not NUMBER.fullmatch(text):
                return place(text)
            return place(int(text) if text.lstrip("-").isdigit() else float(text))
        if token["comment"] or not PARAMETER.search(token[0]):
            return token[0]
        if token["quoted"]:
            raise ValueError("a parameter is a value: write it bare or inside plain single quotes.")
        return place(PARAMETER.sub(lambda name: params[name[1]], syntax.value_of(token["string"])))

    return syntax.token.sub(replace, sql)


def statements(sql: str, syntax: Syntax = STANDARD) -> list[str]:
    """The statements in a script, without their comments, strings and quoted names."""
    return [part.strip() for part in syntax.token.sub(" ", sql).split(";") if part.strip()]


def require_one_select(query: str, syntax: Syntax) -> None:
    """A read-only transaction does not stop INTO OUTFILE, and MySQL runs what is inside a /*! comment */."""
    script = statements(query, syntax)
    is_select = len(script) == 1 and re.match(r"[(\s]*(select|with|table|values)", script[0], re.IGNORECASE)
    if not is_select or re.search(r"(?<![\w.])into\b|into\s+(out|dump)file\b", script[0], re.IGNORECASE):
        raise ValueError("it must be one SELECT, without INTO, as it may only read.")
    if any(token[0].startswith(("/*!", "/*M!")) for token in syntax.token.finditer(query)):
        raise ValueError("a comment that starts with /*! would be run. Write its SQL plainly, or remove it.")


def column_name(index: int) -> str:
    return f"_c{index}"
