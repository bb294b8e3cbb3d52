"""Turn a document's plots into drawings, once for all formats, and put several drawings into one picture."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import PurePosixPath

from reportgen.document.blocks import Document, Figure, Table, walk
from reportgen.document.picture import Drawing, Picture
from reportgen.document.plots import Flow, Panel

_ROW_WIDTH, _MARGIN, _GAP = 770, 6, 14  # two ordinary panels fit side by side
_FONTS = ("Helvetica Neue", "Helvetica", "Arial", "Liberation Sans", "Noto Sans", "DejaVu Sans")
Size = tuple[float, float]


def figures_in(document: Document, forests: bool) -> Iterator[tuple[str, Figure]]:
    """Each figure with its file's name. `forests` adds the plots of tables, which HTML draws in their cells."""
    for block in walk(document.sections):
        if isinstance(block, Figure):
            yield f"figure-{block.number}", block
        elif isinstance(block, Table) and block.forest and forests:
            yield f"table-{block.number}", block.forest_figure


def figure_path(page: str, name: str, suffix: str) -> str:
    """In the folder `figures` beside the page. Segments' pages share that folder, so their names go first."""
    path = PurePosixPath(page)
    return str(path.parent / "figures" / (f"{path.name}-{name}.{suffix}" if path.parent.name else f"{name}.{suffix}"))


def draw(figures: Sequence[tuple[str, Figure]], sheet: str) -> None:
    """Each figure's plots give way to their drawings."""
    plots = [(name, [each for each in figure.panels if isinstance(each, Panel | Flow)]) for name, figure in figures]
    if not any(found for _, found in plots):
        return
    from reportgen.render.plots.svg import drawings_of

    for (_, figure), drawings in zip(figures, drawings_of(plots, sheet), strict=True):
        figure.panels = [*drawings, *(each for each in figure.panels if isinstance(each, Picture))]


def arranged(sizes: Sequence[Size]) -> tuple[list[Size], Size]:
    """The top left corner of each, in rows, and the size of the whole."""
    corners: list[Size] = []
    left: float = _MARGIN
    top: float = _MARGIN
    right = bottom = 0.0
    for width, height in sizes:
        if left > _MARGIN and left + width > _ROW_WIDTH:
            left, top = _MARGIN, bottom + _GAP
        corners.append((left, top))
        right, bottom = max(right, left + width), max(bottom, top + height)
        left += width + _GAP
    return corners, (right + _MARGIN, bottom + _MARGIN)


def font_list(names: Sequence[str]) -> str:
    quoted = ("'{}'".format(name.replace("'", "").replace("\\", "")) for name in [*names, *_FONTS])
    return escape(", ".join([*quoted, "sans-serif"]))


def svg_file(drawings: Sequence[Drawing]) -> bytes:
    """On white, so that it also reads on a dark page."""
    corners, (width, height) = arranged([(drawing.width, drawing.height) for drawing in drawings])
    parts = [
        f'<g transform="translate({left:g} {top:g})">{drawing.markup}</g>'
        for drawing, (left, top) in zip(drawings, corners, strict=True)
    ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width:g}" height="{height:g}" viewBox="0 0 {width:g} {height:g}" stroke-linejoin="round" '
        f'font-family="{font_list(drawings[0].fonts)}"><rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(parts)}</svg>\n"
    ).encode()
