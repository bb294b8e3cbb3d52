"""A report's figures, as matplotlib's own."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from reportgen.document.blocks import Block, Figure, Section, Table
from reportgen.errors import suggest
from reportgen.render.formats import drawable
from reportgen.report.pages import compose, views_of
from reportgen.results import Results, segment_name

if TYPE_CHECKING:
    import matplotlib.figure


class Figures(Mapping[str, "matplotlib.figure.Figure"]):
    """Each is drawn when it is first asked for.

    A figure has its step's name, after its segment's and its model's where there are several, as in
    `full/residuals`. A step's second figure is `residuals.2`.
    """

    def __init__(self, results: Results) -> None:
        views, steps = views_of(results), {}
        for view in views:
            for entry in view.entries:
                segment = segment_name(view.segment) if view.segment else ""
                model = entry.model if len(view.models) > 1 else ""
                steps[view.anchor(entry)] = "/".join(filter(None, [segment, model, entry.step]))
        self._style = results.look.style
        self._drawn: dict[str, matplotlib.figure.Figure] = {}
        self._blocks: dict[str, Figure] = {}
        for step, figure in _named(compose(views, complete=True).sections, steps, ""):
            if drawable(figure):
                names = (step if number == 1 else f"{step}.{number}" for number in range(1, len(self._blocks) + 2))
                self._blocks[next(name for name in names if name not in self._blocks)] = figure

    def __getitem__(self, name: str) -> "matplotlib.figure.Figure":
        from reportgen.render.plots.figure import figure_of

        if name not in self._blocks:
            raise KeyError(f"There is no figure {name!r}. {suggest(str(name), self._blocks)}".strip())
        if name not in self._drawn:
            self._drawn[name] = figure_of(drawable(self._blocks[name]), self._style)
        return self._drawn[name]

    def __contains__(self, name: object) -> bool:
        return name in self._blocks

    def __iter__(self) -> Iterator[str]:
        return iter(self._blocks)

    def __len__(self) -> int:
        return len(self._blocks)

    def __repr__(self) -> str:
        return f"<Figures {list(self)}>"


def _named(blocks: Sequence[Block], steps: Mapping[str, str], name: str) -> Iterator[tuple[str, Figure]]:
    """A figure outside every step, as of the segments or the history, takes the anchor of its outermost section."""
    for block in blocks:
        if isinstance(block, Section):
            yield from _named(block.blocks, steps, steps.get(block.anchor) or name or block.anchor)
        elif isinstance(block, Figure):
            yield name, block
        elif isinstance(block, Table) and block.forest:
            yield name, block.forest_figure
