"""A finished run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from reportgen.errors import InputError, suggest
from reportgen.files import safe_name
from reportgen.model.saved import SavedModel
from reportgen.monitor import history
from reportgen.render.folder import publish
from reportgen.render.html import render_html
from reportgen.render.markdown import render_markdown
from reportgen.render.paged import render_docx, render_pdf
from reportgen.report.pages import MAIN, compose, split, views_of
from reportgen.report.tables import tables_of
from reportgen.results import Results
from reportgen.spec.options import Format, Output

if TYPE_CHECKING:
    import pandas

Spread = Callable[..., Iterable[Any]]


@dataclass(repr=False)
class Report:
    results: Results
    models: Mapping[str, SavedModel] = field(default_factory=dict)
    output: Output = field(default_factory=Output)
    base: Path = Path()  # what the paths in `output` are relative to
    inputs: Sequence[Path] = ()
    history: Path | None = None

    @property
    def tables(self) -> dict[str, "pandas.DataFrame"]:
        """Every table, unrounded: `coefficients`, `hosmer_lemeshow.groups` and so on."""
        return tables_of(self.results)

    @property
    def html(self) -> str:
        return self._pages(["html"])((MAIN, self.results))[f"{MAIN}.html"].decode()

    def status(self, strict: bool = False) -> int:
        """The exit code: 3 if part of the job broke, 1 if a check failed, and otherwise 0."""
        if any(entry.status == "error" for entry in self.results.results):
            return 3
        return int(any(check.status == "fail" or (strict and check.status != "pass") for check in self.results.checks))

    def write(self, folder: str | Path, formats: Sequence[str] | None = None, spread: Spread = map) -> Path:
        """Replace the report in a folder, add this run to the history, and give the main file's path."""
        files, main = self._rendered(formats, spread)
        files["results.json"] = self.results.to_json()
        for name, model in self.models.items():
            is_distinct = sum(name.lower() == other.lower() for other in self.models) == 1
            stem = name if name.isascii() and name.isidentifier() and is_distinct else safe_name(name)
            files[f"models/{stem}.json"] = model.model_dump_json(indent=1).encode() + b"\n"
        publish(Path(folder), files, self.inputs)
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
        pages = spread(self._pages(formats), split(self.results).items()) if formats else []
        files = {name: content for page in pages for name, content in page.items()}
        return files, f"{MAIN}.{formats[0]}" if formats else "results.json"

    def _pages(self, formats: Sequence[str]) -> Callable[[tuple[str, Results]], dict[str, bytes]]:
        templates, reference = (
            path and self.base / path for path in (self.output.templates, self.output.reference_docx)
        )
        return partial(render_page, formats, templates or None, reference or None)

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


def render_page(
    formats: Sequence[str], templates: Path | None, reference: Path | None, page: tuple[str, Results]
) -> dict[str, bytes]:
    """One page's files, in each format. This is the task that a worker is given."""
    name, results = page
    views = views_of(results)
    document, created = compose(views), datetime.fromisoformat(results.provenance.created)
    context = {"quote": lambda name: views[0].quote(name), "results": results.model_dump() if templates else None}
    files = {}
    if "html" in formats:
        files[f"{name}.html"] = render_html(document, templates, context).encode()
    if "md" in formats:
        files |= {path: text.encode() for path, text in render_markdown(document, name, templates, context).items()}
    if "docx" in formats:
        files[f"{name}.docx"] = render_docx(document, created, reference)
    if "pdf" in formats:
        files[f"{name}.pdf"] = render_pdf(document, created)
    return files
