"""A finished run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from reportgen.errors import InputError, suggest
from reportgen.files import safe_name
from reportgen.model.fitted import Fitted
from reportgen.model.saved import REJECTED, SavedModel
from reportgen.monitor import history
from reportgen.render.folder import publish
from reportgen.render.formats import Order, render
from reportgen.report.figures import Figures
from reportgen.report.pages import MAIN, compose, has_segment_pages, split, views_of
from reportgen.report.tables import tables_of
from reportgen.results import Results
from reportgen.spec.options import Format, Output

if TYPE_CHECKING:
    import pandas

Spread = Callable[..., Iterable[Any]]


class PageTask(NamedTuple):
    results: Results
    order: Order
    complete: bool  # it holds every segment


@dataclass(repr=False)
class Report:
    results: Results
    models: Mapping[str, SavedModel] = field(default_factory=dict)
    output: Output = field(default_factory=Output)
    base: Path = Path()  # what the paths in `output` are relative to
    inputs: Sequence[Path] = ()
    history: Path | None = None
    fitted: Mapping[str, Fitted] = field(default_factory=dict)

    @property
    def fits(self) -> dict[str, Any]:
        """Each model's statsmodels results, for the overall analysis. A lone formula is `main`."""
        return {name: fit.results for name, fit in self.fitted.items()}

    @property
    def tables(self) -> dict[str, "pandas.DataFrame"]:
        """Every table, unrounded: `coefficients`, `hosmer_lemeshow.groups` and so on."""
        return tables_of(self.results)

    @cached_property
    def figures(self) -> Figures:
        """Every plot as a matplotlib Figure, by its step's name: `coefficients`, `residuals` and so on."""
        return Figures(self.results)

    @property
    def html(self) -> str:
        """The whole report as one page."""
        return render_page(PageTask(self.results, self._order(MAIN, ["html"]), complete=True))[f"{MAIN}.html"].decode()

    def needs_its_folder(self, path: Path) -> bool:
        """Whether the main file is only an index of the segments' pages."""
        return not self._holds_every_segment(path.suffix.removeprefix("."))

    def status(self, strict: bool = False) -> int:
        """The exit code: 3 if part of the job broke, 1 if a check failed, and otherwise 0."""
        if any(entry.status == "error" for entry in self.results.results):
            return 3
        return int(any(check.fails(strict) for check in self.results.checks))

    def write(
        self, folder: str | Path, formats: Sequence[str] | None = None, spread: Spread = map, strict: bool = False
    ) -> Path:
        """Replace the report in a folder, add this run to the history, and give the main file's path.

        If a check failed, the models are set aside in models/rejected, and the last that passed stay in use.
        """
        if self.history:
            history.require_same_job(self.history, self.results)
        files, main = self._rendered(formats, spread)
        files["results.json"] = self.results.to_json()
        is_rejected = any(check.fails(strict) for check in self.results.checks)
        in_use = list(Path(folder, "models").glob("*.json")) if is_rejected else []
        models = f"models/{REJECTED}" if is_rejected else "models"
        for name, model in self.models.items():
            is_distinct = sum(name.lower() == other.lower() for other in self.models) == 1
            stem = name if name.isascii() and name.isidentifier() and is_distinct else safe_name(name)
            files[f"{models}/{stem}.json"] = model.model_dump_json(indent=1).encode() + b"\n"
        publish(Path(folder), files, [*self.inputs, *in_use])
        if self.history:
            history.record(self.history, self.results)
        return Path(folder, main)

    def write_pages(self, folder: Path, formats: Sequence[str] | None) -> Path:
        """Write the pages again, beside their own results, and leave the rest of that run as it is."""
        files, main = self._rendered(formats, map)
        publish(folder, files, self.inputs, keep=True)
        return folder / main

    def _rendered(self, formats: Sequence[str] | None, spread: Spread) -> tuple[dict[str, bytes], str]:
        formats = self.output.formats if formats is None else known_formats(formats)
        if not formats:
            return {}, "results.json"
        tasks = self._tasks(formats)
        if len(tasks) == 1 and not self.output.templates:  # a worker then needs the document, but not the steps
            document = compose(views_of(self.results), tasks[0].complete)
            pages = spread(partial(render, order=tasks[0].order, context={}), [document])
        else:
            pages = spread(render_page, tasks)
        return {name: content for page in pages for name, content in page.items()}, f"{MAIN}.{formats[0]}"

    def _tasks(self, formats: Sequence[str]) -> list[PageTask]:
        """One document for the formats that hold every segment, and a page at a time for the others."""
        complete = [name for name in formats if self._holds_every_segment(name)]
        paged, figures = [name for name in formats if name not in complete], self.results.look.figures
        tasks = []
        if complete:
            tasks.append(PageTask(self.results, self._order(MAIN, complete, figures), complete=True))
            figures = []
        if paged:
            for name, results in split(self.results).items():
                tasks.append(PageTask(results, self._order(name, paged, figures), complete=False))
        return tasks

    def _holds_every_segment(self, suffix: str) -> bool:
        can_be_split = suffix == "md" or (suffix == "html" and not self.results.look.single_file)
        return not (can_be_split and has_segment_pages(self.results))

    def _order(self, name: str, formats: Sequence[str], figure_formats: Sequence[str] = ()) -> Order:
        output, created = self.output, datetime.fromisoformat(self.results.provenance.created)
        templates = self.base / output.templates if output.templates else None
        reference = self.base / output.reference_docx if output.reference_docx else None
        return Order(name, formats, created, figure_formats, self.results.look.style, templates, reference)

    def _repr_html_(self) -> str:
        # In a frame of its own, the page's styles and the notebook's cannot reach each other.
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:48rem;border:1px solid #8884"'
        return f'<iframe title="{escape(self.results.look.title)}" {frame} srcdoc="{escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return f"<Report {self.results.look.title!r}>"


def known_formats(formats: Sequence[str]) -> list[str]:
    for name in (name for name in formats if name not in get_args(Format)):
        raise InputError(f"There is no format {name!r}. {suggest(name, get_args(Format))}")
    return list(formats)


def render_page(task: PageTask) -> dict[str, bytes]:
    """One page's files, in each format. This is what a worker is given to do."""
    views = views_of(task.results)
    context = (
        {"quote": lambda name: views[0].quote(name), "results": task.results.model_dump()}
        if task.order.templates
        else {}
    )
    return render(compose(views, task.complete), task.order, context)
