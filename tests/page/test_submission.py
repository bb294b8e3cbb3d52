"""What goes to a journal or to other readers: tables as data, Word's captions, and a report sent as one file."""

import io
import math
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pypdf import PdfReader

import reportgen
from reportgen.document.blocks import Row, Table
from reportgen.document.numbers import Numbers, count, percent
from reportgen.render.cells import grid_of
from reportgen.render.columns import PAGE, needs, page_wide_parts, shares

SMOKING = {"formula": "low ~ smoke", "variables": {"smoke": {"levels": {0: "No", 1: "Yes"}}}, "steps": ["coefficients"]}


def word_xml(path):
    return zipfile.ZipFile(path).read("word/document.xml").decode()


@pytest.mark.parametrize(
    ("title", "cell", "expected"),
    [
        ("Events/cases", "1,007/12,000", {"Events": 1007, "Cases": 12000}),
        ("n", "96 (50.8%)", {"n": 96, "n: share": 0.508}),
        ("Age", "−23.2 (5.3)", {"Age": -23.2, "Age: bracketed": 5.3}),
        ("95% CI", "−1.5 to 2.0×10⁻⁷", {"95% CI low": -1.5, "95% CI high": 2e-7}),
        ("OR (95% CI)", "1 (reference)", {"OR": 1, "OR: note": "reference"}),
        ("p", Numbers().p(1.5e-9), {"p": 1.5e-9}),
        ("n", count(math.nan), {"n": None}),
        ("Rate", percent(1 / 3), {"Rate": 1 / 3}),
        ("Month", "2021-03", {"Month": "2021-03"}),
        (
            "OR (95% CI)",
            Numbers().ratio_interval(2 / 3, 0, math.inf),
            {"OR": 2 / 3, "OR 95% CI low": 0, "OR 95% CI high": math.inf},
        ),
    ],
)
def test_a_cell_gives_its_numbers(title, cell, expected):
    grid = grid_of(Table.of("", ["Label", title], [["007", cell]]))
    assert dict(zip(grid.header, grid.rows[0], strict=True)) == {"Label": "007", **expected}


def test_a_workbook_has_numbers_as_numbers(births, tmp_path):
    book = openpyxl.load_workbook(reportgen.run(SMOKING, births).write(tmp_path, ["xlsx"]))
    sheet = next(sheet for sheet in book if "Odds ratios" in sheet["A1"].value)
    header, no, yes = list(sheet.values)[2:5]
    row = dict(zip(header, yes, strict=True))
    assert (no[1], row["Level"], row["Events"]) == ("No", "Yes", 30)
    assert row["Odds ratio"] == pytest.approx(30 / 44 / (29 / 86), rel=1e-9)
    assert sheet.title in [row[0] for row in book["Contents"].values]


def test_a_workbook_keeps_text_as_text(awkward, awkward_texts, tmp_path):
    book = openpyxl.load_workbook(awkward.write(tmp_path, ["xlsx"]))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert set(awkward_texts) <= {cell.value for cell in cells}
    assert {cell.data_type for cell in cells} == {"s", "n"}


@pytest.mark.parametrize(
    ("value", "shown"),
    [(1.1649, "1.16"), (27.04, "27.04"), (0.75, "0.75"), (1, "1.00"), (1.003, "1.003"), (0.002, "0.002")],
)
def test_fixed_decimals_never_hide_a_ratios_direction(value, shown):
    assert Numbers(ratio_decimals=2).ratio(value) == shown


def test_ratios_take_fixed_decimals(births):
    spec = {"formula": "low ~ ht", "steps": ["coefficients"], "output": {"ratio_decimals": 2}}
    assert "3.37 (1.03 to 11.83)" in reportgen.run(spec, births).html  # R's exp(confint(glm(low ~ ht)))
    assert Numbers(digits=2).ratio(1.16) == "1.16"


def test_word_numbers_its_captions_and_refers_to_them(births, tmp_path):
    text = {"text": "See [Table](#coefficients) and [Figure](#residuals), but not [this](#nowhere)."}
    report = reportgen.run({"formula": "low ~ lwt", "steps": [text, "coefficients", "residuals"]}, births)
    xml = word_xml(report.write(tmp_path, ["docx", "pdf"]))
    numbers = re.findall(r'SEQ Table \\\* ARABIC "><w:r><w:t>(\d+)', xml)
    assert numbers == [str(number) for number in range(1, xml.count("<w:tbl>") + 1)]
    assert "SEQ Figure" in xml
    table = re.search(r'id="table-(\d+)"', report.html.partition('id="coefficients"')[2])[1]
    assert (
        {f"table_{table}", "figure_1"} <= set(re.findall(r"REF (\w+)", xml)) <= set(re.findall(r'w:name="(\w+)"', xml))
    )
    assert f'See <a href="#table-{table}">Table {table}</a> and <a href="#figure-1">Figure 1</a>' in report.html


def test_a_wide_table_goes_on_beneath_itself_and_loses_no_column():
    header = ["Predictor", *(f"Model {number}" for number in range(12))]
    table = Table("", header, [Row(["Smoking in pregnancy", *["12.79 (11.31 to 16.19)"] * 12])])
    parts = page_wide_parts(table)
    assert [title for part in parts for title in part.header[1:]] == header[1:]
    for part in parts:
        assert part.header[0] == "Predictor"
        assert sum(shares(part)) <= 1 + 1e-9
        assert all(share * PAGE >= need.least - 1e-9 for share, need in zip(shares(part), needs(part), strict=True))


@pytest.fixture(scope="module")
def branches():
    random = np.random.default_rng(3)
    frame = pd.DataFrame({"x": random.normal(size=6000), "branch": [f"Branch {n % 30:02}" for n in range(6000)]})
    frame["y"] = random.logistic(size=6000) < frame.x
    return frame


BY_BRANCH = {"formula": "y ~ x", "segments": ["branch"], "steps": ["coefficients"]}


def test_word_and_pdf_hold_every_segment_in_type_that_can_be_read(branches, tmp_path):
    reportgen.run(BY_BRANCH, branches).write(tmp_path, ["pdf", "docx"])
    assert not (tmp_path / "segments").exists()
    xml = word_xml(tmp_path / "report.docx")
    anchors = set(re.findall(r'<w:hyperlink w:anchor="([^"]+)"', xml))
    assert len(anchors) >= 30
    assert anchors <= set(re.findall(r'w:name="([^"]+)"', xml))
    assert "<w:hyperlink r:id" not in xml
    sizes, text = [], ""

    def measure(words, page_matrix, text_matrix, font, size):
        if words.strip():
            sizes.append(size * math.hypot(*page_matrix[:2]) * math.hypot(*text_matrix[:2]))

    for page in PdfReader(io.BytesIO((tmp_path / "report.pdf").read_bytes())).pages:
        text += page.extract_text(visitor_text=measure)
    assert all(f"branch = Branch {number:02}" in text for number in range(30))
    assert min(sizes) >= 6.5


def test_a_single_file_needs_no_other(branches, tmp_path):
    page = reportgen.run({**BY_BRANCH, "output": {"single_file": True}}, branches).write(tmp_path, ["html"]).read_text()
    links = set(re.findall(r'<a href="([^"]+)"', page))
    assert len(links) > 60
    assert links <= {f"#{name}" for name in re.findall(r' id="([^"]+)"', page)}
    assert "whole folder" not in page
    assert not (tmp_path / "segments").exists()


def test_an_index_and_the_terminal_say_that_the_folder_is_needed(branches, command, tmp_path):
    branches.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "s.yaml").write_text("{data: d.csv, formula: y ~ x, segments: [branch], steps: [coefficients]}")
    said = command("run", "s.yaml", "--out", "out", "--jobs", "1").output
    assert "whole folder" in said
    assert "single_file" in said
    assert all("whole folder" in (tmp_path / "out" / name).read_text() for name in ("report.html", "report.md"))
