"""The blocks of a document. A plain string is always literal text, in every format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from reportgen.document.picture import Picture
from reportgen.document.plots import Forest, Plot

_DECIMAL = re.compile(r"[−<>]?\d+\.(\d+)")
_FIGURE_SPACE = "\u2007"
_SYMBOLS_IN_A_LINE = 56


@dataclass(frozen=True)
class Span:
    text: str
    style: Literal["strong", "emphasis", "code", "link", "pass", "inconclusive", "fail"]
    target: str = ""  # one that ends in OTHER_PAGE is another page of the report, in the same format

    def address(self, suffix: str) -> str:
        return self.target.replace(OTHER_PAGE, f".{suffix}")


OTHER_PAGE = ".{format}"


Text = str | Span | Sequence[str | Span]


def spans(text: Text) -> Sequence[str | Span]:
    return [text] if isinstance(text, str | Span) else text


def plain(text: Text) -> str:
    return "".join(span if isinstance(span, str) else span.text for span in spans(text))


@dataclass
class Paragraph:
    kind: ClassVar = "paragraph"
    text: Text
    aside: bool = False  # a remark, set smaller


@dataclass
class Bullets:
    kind: ClassVar = "bullets"
    items: Sequence[Text]
    ordered: bool = False


@dataclass
class Equation:
    kind: ClassVar = "equation"
    parts: list[str]  # LaTeX, never a user's own; a line may break between parts

    def lines(self) -> list[str]:
        """For formats that cannot wrap an equation themselves."""
        lines = [""]
        for part in self.parts:
            symbols = re.sub(r"\\[a-z]+|[{} ]", "", lines[-1] + part)
            if lines[-1] and len(symbols) > _SYMBOLS_IN_A_LINE:
                lines.append("")
            lines[-1] += f" {part}"
        return [line.strip() for line in lines]


@dataclass
class Listing:
    kind: ClassVar = "listing"
    text: str


@dataclass
class Callout:
    kind: ClassVar = "callout"
    tone: Literal["warning", "note", "skipped", "error", "good"]
    title: str
    text: Text


@dataclass
class Facts:
    """A few headline figures, each under its label."""

    kind: ClassVar = "facts"
    items: list[tuple[str, str]]


@dataclass
class Row:
    cells: Sequence[Text]
    indent: bool = False  # a level, beneath its variable


@dataclass
class Table:
    kind: ClassVar = "table"
    caption: str
    header: list[str]
    rows: list[Row]
    note: str = ""
    text_columns: int = 1  # the columns after these hold figures
    forest: Forest | None = None  # one estimate for each row
    number: int = 0

    @classmethod
    def of(
        cls, caption: str, header: list[str], rows: Sequence[Sequence[Text]], note: str = "", text_columns: int = 1
    ) -> "Table":
        return cls(caption, header, [Row(cells) for cells in rows], note, text_columns)

    @property
    def unbroken_header(self) -> list[str]:
        """So that a title never wraps inside '(95% CI)'."""
        return [title.replace("% CI)", "%\u00a0CI)") for title in self.header]

    def aligned(self) -> list[Row]:
        """The rows, with figure spaces after plain numbers so that their decimal points line up."""
        columns = [list(column) for column in zip(*(row.cells for row in self.rows), strict=True)]
        for cells in columns[self.text_columns :]:
            places = {
                i: len(m[1])
                for i, cell in enumerate(cells)
                if isinstance(cell, str) and (m := _DECIMAL.fullmatch(cell))
            }
            most = max(places.values(), default=0)
            for index in (index for index, decimals in places.items() if decimals < most):
                cells[index] = f"{cells[index]}{_FIGURE_SPACE * (most - places[index])}"
        return [Row(cells, row.indent) for row, cells in zip(self.rows, zip(*columns, strict=True), strict=True)]


@dataclass
class Figure:
    kind: ClassVar = "figure"
    caption: str  # says what a good result looks like
    panels: Sequence[Plot | Picture]
    number: int = 0


@dataclass
class Section:
    kind: ClassVar = "section"
    title: str
    blocks: list["Block"]
    anchor: str = ""
    folded: bool = False


Block = Paragraph | Bullets | Equation | Listing | Callout | Facts | Table | Figure | Section


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Section):
            yield from walk(block.blocks)


@dataclass
class Document:
    title: str
    sections: list[Section]
    subtitle: str = ""
    byline: str = ""
    logo: str = ""  # a data URI
    accent: str = ""
    back: Span | None = None  # from a segment's page to the index

    def __post_init__(self) -> None:
        blocks = list(walk(self.sections))
        for kind in Table, Figure:
            for number, block in enumerate((block for block in blocks if isinstance(block, kind)), 1):
                block.number = number
        for number, section in enumerate((block for block in blocks if isinstance(block, Section)), 1):
            section.anchor = section.anchor or f"section-{number}"
