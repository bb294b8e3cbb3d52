"""What a workbook holds besides its cells' values: formulas, hidden sheets and merged cells."""

import openpyxl
import pytest
import xlsxwriter
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P


def write_xlsx(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def write_ods(rows):
    """A cell is its text, the attributes of a cell with no text, or both."""
    book, table = OpenDocumentSpreadsheet(), Table(name="Data")
    for cells in rows:
        table.addElement(row := TableRow())
        for cell in cells:
            text, attributes = cell if isinstance(cell, tuple) else (cell, {})
            row.addElement(element := CoveredTableCell() if cell is None else TableCell(**attributes))
            if text:
                element.setAttribute("valuetype", "string")
                element.addElement(P(text=text))
    book.spreadsheet.addElement(table)
    book.save("t.ods")
    return "t.ods"


@pytest.mark.parametrize("last", [[0, "=1+1"], ["=1-1", "=1+1"]])
def test_a_formula_with_no_stored_value_is_refused(refusal, last):
    path = write_xlsx([[], [None, "y", "x"], [None, 1, 1], [None, *last]])
    assert "row 4, column" in refusal(path) and "never been calculated" in refusal(path)


def test_a_formula_outside_the_data_in_use_is_no_obstacle(read):
    path = write_xlsx([["=TODAY()"], ["id", "y", "x", "z"], ["a", 1, 1, "=1"], ["b", 0, 2], ["Total", "=SUM(B3:B4)"]])
    assert read({"path": path, "footer": 1}).cases == {"x": [1, 2]}


def test_a_stored_zero_may_only_stand_in_for_a_result(read, refusal):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "x", "z"])
        for row in 1, 2:
            sheet.write_row(row, 0, [row - 1, f"={row}*2"])
            sheet.write_formula(row, 2, f"={row}-1", value=row - 1)
    assert "row 2, column 'x'" in refusal("t.xlsx")
    assert read("t.xlsx", "y ~ z").cases == {"z": [0, 1]}


def test_an_ods_formula_with_no_stored_value_is_refused(refusal):
    path = write_ods([["y", "x"], ["1", "1"], ["0", ("", {"formula": "of:=1+1"})]])
    assert "row 3, column 'x'" in refusal(path)


def test_a_merged_ods_cell_belongs_to_each_of_its_rows(read):
    gap = ("", {"numbercolumnsrepeated": 2})
    rows = [[], [gap, "x", "y"], [gap, ("a", {"numberrowsspanned": 2}), "1"], [gap, None, "0"], [gap, "b", "1"]]
    assert read(write_ods([[""], *rows[1:]])).cases == {"x": ["a", "a", "b"]}


def test_a_hidden_sheet_is_read_only_by_its_name(read, refusal):
    book = openpyxl.Workbook()
    for sheet, rows in (book.active, [["y", "x", "z"], [1, 1, 1]]), (book.create_sheet("Now"), [["y", "x"], [1, 2]]):
        for row in rows:
            sheet.append(row)
    book["Sheet"].sheet_state = "hidden"
    book.save("t.xlsx")
    assert read("t.xlsx").cases == read({"path": "t.xlsx", "sheet": 1}).cases == {"x": [2]}
    assert read({"path": "t.xlsx", "sheet": "Sheet"}).cases == {"x": [1]}
    assert "A hidden sheet ('Sheet')" in refusal("t.xlsx", "y ~ z")
