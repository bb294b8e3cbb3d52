"""What calamine does not tell of a sheet: the formulas that were never calculated, and the merged cells of ODS."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

Cell = tuple[int, int]  # its row and column, from 0
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


class Markup(NamedTuple):
    uncalculated: list[Cell]
    merged: list[tuple[Cell, Cell]]


def markup_of(path: Path, sheet: str) -> Markup:
    """The binary formats, .xls and .xlsb, are written by programs that calculate."""
    if path.suffix.lower() in (".xls", ".xlsb"):
        return Markup([], [])
    with ZipFile(path) as archive:
        return _ods(archive, sheet) if path.suffix.lower() == ".ods" else Markup(_xlsx_formulas(archive, sheet), [])


def _xlsx_formulas(archive: ZipFile, sheet: str) -> list[Cell]:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(entry for entry in workbook.iterfind("{*}sheets/{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    content = archive.read(posixpath.join("/xl", target).lstrip("/"))
    if not re.search(rb"[<:]f[ >/]", content):
        return []
    results: dict[int, dict[int, str | None]] = defaultdict(dict)  # of the formulas, by column and row
    row = -1
    for element in _elements(content, "row"):
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column = _column_of(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if cell.find("{*}f") is not None:
                stored = cell.findtext("{*}v")
                results[column][row] = stored if cell.get("t") == "str" else stored or None
    # Some programs store 0 for every formula, and ask that the workbook be calculated when it is opened.
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr"))
    unknown = []
    for column, values in results.items():
        placeholders = stale and set(values.values()) == {"0"}
        unknown += [(row, column) for row, value in values.items() if value is None or placeholders]
    return sorted(unknown)


def _ods(archive: ZipFile, sheet: str) -> Markup:
    content, found = archive.read("content.xml"), Markup([], [])
    if b"number-rows-spanned" not in content and b"formula=" not in content:
        return found
    row, name = 0, None
    for event, element in ElementTree.iterparse(BytesIO(content), ["start", "end"]):
        if event == "start" and element.tag == f"{_TABLE}table":
            name = element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if name == sheet:
                column = 0
                for cell in element:
                    if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                        found.merged.append(((row, column), (row + height - 1, column)))
                    if cell.get(f"{_TABLE}formula") and not (cell.get(f"{_OFFICE}value-type") or len(cell)):
                        found.uncalculated.append((row, column))
                    column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
            element.clear()
    return found


def _elements(content: bytes, name: str) -> Iterator[ElementTree.Element]:
    for _, element in ElementTree.iterparse(BytesIO(content)):
        if element.tag.rpartition("}")[2] == name:
            yield element
            element.clear()


def _column_of(reference: str) -> int:
    """B7 is in column 1."""
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
