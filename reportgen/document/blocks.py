"""The blocks of a document. A plain string is always literal text, in every format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal

from reportgen.document.picture import Drawing, Picture
from reportgen.document.plots import Axis, Forest, Mark, NumberColumn, Panel, Plot, Points, Rule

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
    if isinstance(text, str):
        return text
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
    nested: dict[int, list["Block"]] = field(default_factory=dict)  # what stands beneath an item, by its index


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
    alarm: bool = False  # it stands out, as one whose check failed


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

    @cached_property
    def forest_figure(self) -> "Figure":
        """The forest plot on its own, with the table's labels and numbers, for formats with no plots in cells."""
        assert self.forest
        forest, drawn = self.forest, [at for at, estimate in enumerate(self.forest.estimates) if estimate]
        values, low, high = zip(*filter(None, forest.estimates), strict=True)
        with_intervals = [column for column, title in enumerate(self.header) if "% CI" in title]
        columns = [
            NumberColumn(self.unbroken_header[column], [plain(row.cells[column]) for row in self.rows])
            for column in with_intervals[-1:] or [len(self.header) - 2]
        ]
        labels = [", ".join(filter(None, map(plain, row.cells[: self.text_columns]))) for row in self.rows]
        headings = {at for at, row in enumerate(self.rows) if not row.indent}
        marks: list[Mark] = [Rule("x", forest.no_effect), Points(values, drawn, low=low, high=high)]
        panel = Panel(forest.bounded_axis, Axis("", categories=labels), marks, forest.alt, "", columns, headings)
        return Figure(f"The estimates of Table {self.number}.", [panel])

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
        return [
            Row(cells, row.indent, row.alarm) for row, cells in zip(self.rows, zip(*columns, strict=True), strict=True)
        ]


@dataclass
class Figure:
    kind: ClassVar = "figure"
    caption: str  # says what a good result looks like
    panels: Sequence[Plot | Picture | Drawing]
    number: int = 0
    image_path: str = ""  # an author's own image, as the spec names it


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
        elif isinstance(block, Bullets):
            for nested in block.nested.values():
                yield from walk(nested)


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
        self._number_references(blocks)

    def _number_references(self, blocks: list[Block]) -> None:
        """A link that reads `Table` or `Figure` and leads to a section becomes one to its first table or figure."""
        sections = {f"#{block.anchor}": block for block in blocks if isinstance(block, Section)}

        def numbered(span: str | Span) -> str | Span:
            if isinstance(span, Span) and span.text in ("Table", "Figure") and span.target in sections:
                for block in walk([sections[span.target]]):
                    if isinstance(block, Table | Figure) and block.kind == span.text.lower():
                        return replace(span, text=f"{span.text} {block.number}", target=f"#{block.kind}-{block.number}")
            return span

        def resolved(text: Text) -> Text:
            return text if isinstance(text, str) else [numbered(span) for span in spans(text)]

        for block in blocks:
            if isinstance(block, Paragraph | Callout):
                block.text = resolved(block.text)
            elif isinstance(block, Bullets):
                block.items = [resolved(item) for item in block.items]
