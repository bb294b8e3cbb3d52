"""How a report looks. The files that a spec names for that are read into the results, which then need no others."""

import base64
from pathlib import Path
from xml.etree import ElementTree

from reportgen.document.picture import Picture
from reportgen.errors import InputError, Key, Problem
from reportgen.results import Look
from reportgen.spec.options import OUTPUT_PATHS, Spec

_PIXELS_PER_INCH = 96
_TALLEST_INCHES = 7.8  # what a printed page holds


def look_of(spec: Spec, folder: Path) -> Look:
    """Made before the work, and by `check`. The title is empty if the spec gives none."""
    output = spec.output
    for key in OUTPUT_PATHS:
        if (path := getattr(output, key)) and not (folder / path).exists():
            raise InputError(Problem(f"`{key}`: {path} is missing. Paths are relative to the spec.", ("output", key)))
    return Look(
        title=spec.title or "",
        subtitle=spec.subtitle or "",
        authors=spec.authors,
        logo=_picture(folder / output.logo, "logo", ("output", "logo")).uri if output.logo else "",
        accent=output.accent or "",
        digits=output.digits,
        ratio_decimals=output.ratio_decimals,
        style=_style_sheet(folder / output.style) if output.style else "",
        figures=list(dict.fromkeys(output.figures)),
        single_file=output.single_file,
        images={path: _picture(folder / path, "image", step.place) for step in spec.steps for path in step.images()},
        explain=spec.explain,
    )


def _picture(path: Path, what: str, place: Key) -> Picture:
    from PIL import Image

    try:
        data = base64.b64encode(path.read_bytes()).decode()
        if path.suffix.lower() == ".svg":
            ElementTree.parse(path)
            return Picture(media="svg+xml", data=data, alt="")
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            inches = min(image.width / _PIXELS_PER_INCH, _TALLEST_INCHES * image.width / image.height)
            return Picture(media="png" if image.format == "PNG" else "jpeg", data=data, alt="", inches=inches)
    except (OSError, ElementTree.ParseError, Image.DecompressionBombError):
        message = f"The {what} {path.name} must be a PNG, JPEG or SVG file that exists. Paths are relative to the spec."
        raise InputError(Problem(message, place)) from None


def _style_sheet(path: Path) -> str:
    from reportgen.render.plots.style import read_sheet

    try:
        sheet = path.read_text(encoding="utf-8-sig")
        read_sheet(sheet)
    except (OSError, UnicodeDecodeError):
        message = f"`style`: {path.name} must be a matplotlib style sheet, saved as UTF-8 text."
        raise InputError(Problem(message, ("output", "style"))) from None
    except InputError as error:
        raise InputError(Problem(f"`style`: in {path.name}: {error}", ("output", "style"))) from None
    return sheet
