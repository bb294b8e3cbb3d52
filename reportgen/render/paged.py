"""Word and PDF: pandoc lays the document out, and Typst sets the PDF and turns plots into pictures for Word."""

import json
import os
import subprocess
import tempfile
import zipfile
from datetime import datetime
from importlib.resources import files
from pathlib import Path

from reportgen.document.blocks import Document
from reportgen.errors import InputError, import_extra
from reportgen.render.pandoc_tree import Tree
from reportgen.render.word_styles import with_report_styles


def render_pdf(document: Document, created: datetime) -> bytes:
    typst = import_extra("typst", "pdf")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "page.typ").write_bytes(files("reportgen.templates").joinpath("report.typ").read_bytes())
        accent = f"--variable=accent:{document.accent or '#0b5394'}"
        date = f"--variable=created:year: {created.year}, month: {created.month}, day: {created.day}"
        options = ["--to=typst", "--template=page.typ", "--wrap=none", accent, date]
        source = _convert(document, "pdf", folder, options, created)
        (folder / "main.typ").write_bytes(source)
        return typst.compile(str(folder / "main.typ"), root=scratch, font_paths=_font_folders())


def render_docx(document: Document, created: datetime, reference: Path | None) -> bytes:
    if reference and not zipfile.is_zipfile(reference):
        raise InputError(f"`reference_docx`: {reference.name} is missing, or is not a Word document.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not reference:
            reference = folder / "styles.docx"
            stock = _pandoc(["--print-default-data-file=reference.docx"], "docx", folder, created)
            reference.write_bytes(with_report_styles(stock, document.accent))
        return _convert(document, "docx", folder, ["--to=docx", f"--reference-doc={reference.resolve()}"], created)


def _convert(document: Document, suffix: str, folder: Path, options: list[str], created: datetime) -> bytes:
    names: list[str] = []

    def store(content: bytes, kind: str) -> str:
        names.append(f"picture-{len(names)}.{kind}")
        (folder / names[-1]).write_bytes(content)
        return names[-1].replace(".svg", ".png") if suffix == "docx" else names[-1]

    tree = json.dumps(Tree(suffix, store).document(document)).encode()
    if suffix == "docx":
        _rasterise([name for name in names if name.endswith(".svg")], folder)
    return _pandoc(["--from=json", "--output=-", *options], suffix, folder, created, tree)


def _rasterise(names: list[str], folder: Path) -> None:
    """All in one go, a page each, as Typst takes longer to start than to draw."""
    pages = "#pagebreak()".join(f'#image("{name}")' for name in names)
    (folder / "pictures.typ").write_text(f"#set page(width: auto, height: auto, margin: 0pt)\n{pages}")
    typst = import_extra("typst", "docx")
    pictures = typst.compile(str(folder / "pictures.typ"), format="png", ppi=200, font_paths=_font_folders())
    for name, picture in zip(names, pictures if isinstance(pictures, list) else [pictures], strict=False):
        (folder / name).with_suffix(".png").write_bytes(picture)


def _font_folders() -> list[str]:
    """matplotlib's, so that plots have their labels even on a machine with no fonts."""
    import matplotlib

    return [str(Path(matplotlib.get_data_path(), "fonts", "ttf"))]


def _pandoc(options: list[str], extra: str, folder: Path, created: datetime, source: bytes = b"") -> bytes:
    program = import_extra("pypandoc", extra).get_pandoc_path()
    environment = os.environ | {"SOURCE_DATE_EPOCH": str(int(created.timestamp()))}
    done = subprocess.run([program, *options], input=source, capture_output=True, cwd=folder, env=environment)
    if done.returncode:
        raise RuntimeError(f"pandoc failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
