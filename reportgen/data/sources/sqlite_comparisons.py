"""Rewrite a SQLite query so that a parameter is compared as a number with numbers, and as text with text.

A parameter is named :number0 if it is a bare number, and :numeral0 if it is a number in quotes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from reportgen.data.sql import SQLITE

_TOKEN = re.compile(rf"(?:{SQLITE.token.pattern}|[xX]'\w*'|:?[\w$]+|->>?|\|\||<<|>>|[<>!=]=|<>|\S)\s*", re.DOTALL)
_ORDERINGS, _EQUALITIES = {"<", "<=", ">", ">=", "between"}, {"=", "==", "!=", "<>", "is", "in"}
_CLAUSES = "select distinct all from where group order by having window limit offset union intersect except as asc desc"
_JOINS = "join inner left right full cross natural on"
_LOOSE_OPERATORS = ", ; and or not when then else like glob regexp match escape isnull notnull"
# Whatever binds no more tightly than a comparison, and so ends its operand.
_SEPARATORS = {*_ORDERINGS, *_EQUALITIES, *f"{_CLAUSES} {_JOINS} {_LOOSE_OPERATORS}".split()}
_TIGHT_OPERATOR = re.compile(r"[-+*/%&|~.<>]+|over|filter|collate")
_CLOSERS = {"(": ")", "case": "end"}


@dataclass
class _Piece:
    """An operand, or a separator."""

    text: str = ""
    separator: str | None = None
    words: list[str] = field(default_factory=list)  # without those inside its calls and subqueries

    @property
    def is_number(self) -> bool:
        """A numeric parameter, arithmetic on one, or a list that holds one."""
        return "||" not in self.words and any(word.startswith(":number") for word in self.words)

    @property
    def is_numeral(self) -> bool:
        return len(self.words) == 1 and self.words[0].startswith(":numeral")


def comparing_like_with_like(query: str) -> str:
    tokens = (token[0] for token in _TOKEN.finditer(query) if not token["comment"])
    return _text_of(_pieces(tokens, None))


def _text_of(pieces: list[_Piece]) -> str:
    for subject, others, needs_order in _comparisons(pieces):
        numerals = [other for other in others if other.is_numeral]
        if subject.is_number:
            continue
        if any(other.is_number for other in others) and "," not in subject.words:
            subject.text = f"as_number({subject.text}, {int(needs_order)})"
        elif numerals and needs_order:
            # A DATE column would turn '2024' into a number, which is below every date. A + stops that.
            for numeral in numerals:
                numeral.text = f"iif(typeof({subject.text}) = 'text', {numeral.text}, {numeral.text} + 0)"
            subject.text = f"+({subject.text})"
    return " ".join(piece.text for piece in pieces)


def _comparisons(pieces: list[_Piece]) -> Iterator[tuple[_Piece, list[_Piece], bool]]:
    """Each operand that is compared, what it is compared with, and whether by order."""
    pieces = [piece for piece in pieces if piece.separator != "not"]
    for index, (left, operator, right) in enumerate(zip(pieces, pieces[1:], pieces[2:], strict=False)):
        if left.separator or right.separator or operator.separator not in _ORDERINGS | _EQUALITIES:
            continue
        needs_order = operator.separator in _ORDERINGS
        if operator.separator == "between":
            bounds = [right, *pieces[index + 4 : index + 5]]
            yield left, bounds, needs_order
            yield from ((bound, [left], needs_order) for bound in bounds)
        else:
            yield left, [right], needs_order
            if operator.separator != "in":
                yield right, [left], needs_order


def _pieces(tokens: Iterator[str], closer: str | None) -> list[_Piece]:
    """The pieces up to a closing bracket or END."""
    pieces: list[_Piece] = []
    previous = ","
    for token in tokens:
        word = token.strip().lower() if previous != "." else "name"
        if word == closer:
            break
        if word in _SEPARATORS:
            pieces.append(_Piece(token, word, [word]))
            previous = word
            continue
        is_call = word == "(" and previous not in _SEPARATORS and not _TIGHT_OPERATOR.fullmatch(previous)
        continues = is_call or _TIGHT_OPERATOR.fullmatch(word) or _TIGHT_OPERATOR.fullmatch(previous)
        if previous in _SEPARATORS or not continues:  # a name straight after an operand is its alias
            pieces.append(_Piece())
        operand = pieces[-1]
        operand.text += token
        operand.words.append(word)
        if word in _CLOSERS:
            inner = _pieces(tokens, _CLOSERS[word])
            operand.text += f" {_text_of(inner)} {_CLOSERS[word]} "
            if not is_call and all(piece.separator in (None, ",") for piece in inner):
                operand.words += [word for piece in inner for word in piece.words]
        previous = word
    return pieces
