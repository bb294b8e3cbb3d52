"""A Document as pandoc's own tree. Text goes in as data, so no format's markup can be read into it."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from reportgen.document import blocks as b
from reportgen.document.picture import Drawing, Picture
from reportgen.render.columns import page_wide_parts, shares
from reportgen.render.drawings import arranged, svg_file

Node = dict[str, Any]
_PLAIN: list[Any] = ["", [], []]
_STYLES = {"strong": "Strong", "fail": "Strong", "emphasis": "Emph"}
_PAGE_WIDTH, _PAGE_HEIGHT = 16, 20  # the centimetres that a picture can take
_POINTS_PER_CM = 44  # plots are drawn for a screen, and shrink by a third on paper
_MOST_ROWS_KEPT_TOGETHER = 16
_NUMBERED = re.compile(r"#(table|figure)-(\d+)")


def _node(kind: str, content: Any = None) -> Node:
    return {"t": kind} if content is None else {"t": kind, "c": content}


def _word_field(instruction: str, shown: str) -> Node:
    field = f'<w:fldSimple w:instr=" {instruction} "><w:r><w:t>{shown}</w:t></w:r></w:fldSimple>'
    return _node("RawInline", ["openxml", field])


def _reference(block: b.Table | b.Figure) -> b.Span:
    return b.Span(f"{block.kind.capitalize()} {block.number}", "link", f"#{block.kind}-{block.number}")


def _note(content: Node) -> Node:
    """Small print, in Word by a named style and in Typst by a size."""
    return _node("Div", [["", [], [["custom-style", "Note"], ["typst:text:size", "8.5pt"]]], [content]])


class Tree:
    """`store` saves a picture's bytes under a suffix, and gives the file's name."""

    def __init__(self, suffix: str, store: Callable[[bytes, str], str]) -> None:
        self.suffix, self.store = suffix, store
        self.targets: set[str] = set()

    def document(self, document: b.Document) -> Node:
        for block in b.walk(document.sections):
            if isinstance(block, b.Section):
                self.targets.add(f"#{block.anchor}")
            elif isinstance(block, b.Table | b.Figure):
                self.targets.add(f"#{block.kind}-{block.number}")
        head = {"title": document.title, "subtitle": document.subtitle, "author": document.byline}
        meta = {name: _node("MetaInlines", self.text(text)) for name, text in head.items() if text}
        body = self.blocks(document.sections, 1)
        if logo := re.fullmatch(r"data:image/(\w+).*?,(.*)", document.logo):
            name = self.store(base64.b64decode(logo[2]), logo[1])
            body.insert(0, _node("Para", [_node("Image", [["", [], [["height", "1.2cm"]]], [], [name, ""]])]))
        return {"pandoc-api-version": [1, 23, 1], "meta": meta, "blocks": body}

    def text(self, text: b.Text) -> list[Node]:
        nodes = []
        for span in b.spans(text):
            content = span if isinstance(span, str) else span.text
            words = [
                _node("Str", word) if word != " " else _node("Space")
                for word in re.findall("[^ ]+| ", _printable(content))
            ]
            if isinstance(span, str) or span.style in ("pass", "inconclusive"):
                nodes += words
            elif span.style == "link":
                nodes += self.link(span, words)
            else:
                nodes.append(
                    _node("Code", [_PLAIN, content]) if span.style == "code" else _node(_STYLES[span.style], words)
                )
        return nodes

    def link(self, span: b.Span, words: list[Node]) -> list[Node]:
        if span.target.startswith("#") and span.target not in self.targets:  # Typst would refuse it
            return words
        if not (numbered := _NUMBERED.fullmatch(span.target)):
            return [_node("Link", [_PLAIN, words, [span.address(self.suffix), ""]])]
        kind, number = numbered.groups()
        if self.suffix == "docx" and span.text == f"{kind.capitalize()} {number}":
            return [_word_field(rf"REF {kind}_{number} \h", span.text)]
        return [_node("Link", [_PLAIN, words, [f"#{kind}_{number}", ""]])]

    def caption(self, block: b.Table | b.Figure) -> list[Node]:
        """In Word the number is a field, which it renumbers, lists and refers to as it does its own."""
        word, number = block.kind.capitalize(), str(block.number)
        counter = _word_field(rf"SEQ {word} \* ARABIC", number) if self.suffix == "docx" else _node("Str", number)
        label = _node("Span", [[f"{block.kind}_{number}", [], []], [*self.text(f"{word} "), counter]])
        return [label, *self.text(f". {block.caption}")]

    def paragraph(self, text: b.Text, kind: str = "Para") -> Node:
        return _node(kind, self.text(text))

    def blocks(self, blocks: Sequence[b.Block], level: int) -> list[Node]:
        return [node for block in blocks for node in self.block(block, level)]

    def block(self, block: b.Block, level: int) -> list[Node]:
        match block:
            case b.Section():
                heading = _node("Header", [level, [block.anchor, [], []], self.text(block.title)])
                return [heading, *self.blocks(block.blocks, level + 1)]
            case b.Paragraph():
                return [_note(self.paragraph(block.text)) if block.aside else self.paragraph(block.text)]
            case b.Bullets():
                items = [
                    [self.paragraph(item), *self.blocks(block.nested.get(index, []), level)]
                    for index, item in enumerate(block.items)
                ]
                numbering = [1, _node("Decimal"), _node("Period")]
                return [_node("OrderedList", [numbering, items]) if block.ordered else _node("BulletList", items)]
            case b.Equation():
                return [_node("Para", [_node("Math", [_node("DisplayMath"), line])]) for line in block.lines()]
            case b.Listing():
                return [_node("CodeBlock", [_PLAIN, block.text])]
            case b.Callout():
                lead = b.Span(f"{block.title}.", "strong")
                return [_node("BlockQuote", [self.paragraph([lead, " ", *b.spans(block.text)])])]
            case b.Facts():
                facts = [span for label, value in block.items for span in (f" · {label} ", b.Span(value, "strong"))]
                return [self.paragraph([f"{block.items[0][0]} ", *facts[1:]])]
            case b.Figure():
                return self.figure(block, self.caption(block), [_reference(block), ", continued."])
        continued = self.text([_reference(block), ", continued."])
        first, *rest = page_wide_parts(block)
        nodes = [self.table(first, self.caption(block)), *(self.table(part, continued) for part in rest)]
        if block.note:
            nodes.append(_note(self.paragraph(block.note)))
        if len(block.rows) <= _MOST_ROWS_KEPT_TOGETHER and not rest:
            nodes = [_node("Div", [["", [], [["typst:breakable", "false"]]], nodes])]
        if block.forest:
            words: list[str | b.Span] = ["The estimates of ", _reference(block)]
            nodes += self.figure(block.forest_figure, self.text([*words, "."]), [*words, ", continued."])
        return nodes

    def figure(self, figure: b.Figure, caption: list[Node], continued: b.Text) -> list[Node]:
        """A figure too tall for a page goes on over the next, as shrinking it would shrink its labels."""
        images = []
        for drawings in _pageful([each for each in figure.panels if isinstance(each, Drawing)]):
            _, (width, height) = arranged([(drawing.width, drawing.height) for drawing in drawings])
            centimetres = min(width / _POINTS_PER_CM, _PAGE_WIDTH, _PAGE_HEIGHT * width / height)
            alt = " ".join(dict.fromkeys(drawing.alt for drawing in drawings))
            images.append(self.image(svg_file(drawings), "svg", alt, centimetres))
        for each in figure.panels:
            if isinstance(each, Picture):
                centimetres = min(2.54 * each.inches, _PAGE_WIDTH) if each.inches else 0
                images.append(self.image(each.content, each.suffix, each.alt, centimetres))
        captions = [caption, *(self.text(continued) for _ in images[1:])]
        return [
            _node("Figure", [_PLAIN, [None, [_node("Plain", words)]], [_node("Plain", [image])]])
            for image, words in zip(images, captions, strict=False)
        ]

    def image(self, content: bytes, suffix: str, alt: str, centimetres: float) -> Node:
        size = [["width", f"{centimetres:.1f}cm"]] if centimetres else []
        return _node("Image", [["", [], size], self.text(alt), [self.store(content, suffix), ""]])

    def table(self, table: b.Table, caption: list[Node]) -> Node:
        def row(cells: Sequence[b.Text], indent: bool = False) -> list[Any]:
            texts = [[*b.spans(_with_unbroken_interval(cell) or "\u00a0")] for cell in cells]
            if indent:
                texts[0].insert(0, "\u2003")
            return [_PLAIN, [[_PLAIN, _node("AlignDefault"), 1, 1, [self.paragraph(text, "Plain")]] for text in texts]]

        columns = [
            [_node("AlignLeft" if column < table.text_columns else "AlignRight"), _node("ColWidth", share)]
            for column, share in enumerate(shares(table))
        ]
        head = [_PLAIN, [row(table.unbroken_header)]]
        body = [_PLAIN, 0, [], [row(each.cells, each.indent) for each in table.aligned()]]
        return _node("Table", [_PLAIN, [None, [_node("Plain", caption)]], columns, head, [body], [_PLAIN, []]])


def _pageful(drawings: list[Drawing]) -> Iterator[list[Drawing]]:
    page: list[Drawing] = []
    for drawing in drawings:
        _, (_, height) = arranged([(each.width, each.height) for each in [*page, drawing]])
        if page and height > _PAGE_HEIGHT * _POINTS_PER_CM:
            yield page
            page = []
        page.append(drawing)
    if page:
        yield page


def _with_unbroken_interval(cell: b.Text) -> b.Text:
    """A narrow cell then breaks before the bracket, and nowhere else."""
    if not isinstance(cell, str):
        return cell
    return re.sub(r"\((\S{1,7}) to (\S{1,7})\)$", "(\\1\u00a0to\u00a0\\2)", cell)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f]", " ", text)
