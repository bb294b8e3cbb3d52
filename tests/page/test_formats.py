"""Every step through JSON and every format."""

import html
import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader

import reportgen
from reportgen.pipeline.withholding import WITHHELD
from reportgen.results import Results
from reportgen.steps.registry import STEPS

FORMATS = ["html", "md", "docx", "pdf"]


def without_tags(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def word_part(folder, part="document"):
    return zipfile.ZipFile(folder / "report.docx").read(f"word/{part}.xml").decode()


def text_of(folder, suffix):
    if suffix == "pdf":
        text = " ".join(page.extract_text() for page in PdfReader(folder / "report.pdf").pages)
    elif suffix == "docx":
        text = without_tags(word_part(folder))
    else:
        source = (folder / f"report.{suffix}").read_text(encoding="utf-8")
        text = without_tags(MarkdownIt().enable("table").render(source) if suffix == "md" else source)
    return squeezed(text)


def squeezed(text):
    """A PDF keeps neither its spaces nor its ligatures' letters apart."""
    return re.sub(r"[\s\u200b]", "", text).replace("ﬀ", "ff").replace("ﬁ", "fi").replace("ﬃ", "ffi").replace("ﬂ", "fl")


@pytest.fixture(scope="module")
def written(every_step, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("formats") for _ in every_step]
    for report, folder in zip(every_step, folders, strict=True):
        report.write(folder, FORMATS)
    return folders


def test_every_step_runs_somewhere_and_declares_its_findings(every_step):
    entries = [entry for report in every_step for entry in report.results.results]
    assert {entry.step for entry in entries if entry.status == "ok"} == set(STEPS)
    raised = {(entry.step, finding.code) for entry in entries for finding in entry.findings}
    assert [(step, code) for step, code in raised if code not in (*STEPS[step].codes, WITHHELD)] == []


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_step_is_in_every_format(every_step, written, suffix):
    for report, folder in zip(every_step, written, strict=True):
        text = text_of(folder, suffix)
        assert [entry.step for entry in report.results.results if squeezed(STEPS[entry.step].heading) not in text] == []


def test_stored_results_are_strict_json_and_render_the_same_page(every_step, written):
    for report, folder in zip(every_step, written, strict=True):
        json.loads((folder / "results.json").read_bytes(), parse_constant=pytest.fail)
        assert reportgen.Report(Results.read(folder)).html == report.html
        assert not re.search(r"\b(nan|inf|None)\b", without_tags(report.html.partition("<main>")[2]))


def test_markdown_has_its_figures_beside_it(written):
    addresses = re.findall(r"\]\((figures/.*?)\)", (written[0] / "report.md").read_text(encoding="utf-8"))
    assert len(addresses) > 10
    assert all(ElementTree.parse(written[0] / address).getroot().tag.endswith("svg") for address in addresses)


def test_word_has_native_tables_equations_and_figures(written):
    assert all(tag in word_part(written[0]) for tag in ("<w:tbl>", "<m:f>", "<w:drawing>"))


def test_word_takes_a_reference_document(births, written, tmp_path):
    with zipfile.ZipFile(written[0] / "report.docx") as source, zipfile.ZipFile(tmp_path / "house.docx", "w") as house:
        for name in source.namelist():
            house.writestr(name, source.read(name).replace(b"Calibri", b"HouseFont"))
    spec = {"formula": "low ~ age", "steps": ["coefficients"], "output": {"reference_docx": tmp_path / "house.docx"}}
    reportgen.run(spec, births).write(tmp_path / "out", ["docx"])
    assert "HouseFont" in word_part(tmp_path / "out", "styles")


def test_the_pdf_has_page_numbers_and_keeps_to_its_margins(crowded, tmp_path):
    pages = PdfReader(crowded.write(tmp_path, ["pdf"])).pages
    starts = []
    for number, page in enumerate(pages, 1):
        text = page.extract_text(visitor_text=lambda text, cm, tm, *_: text.strip() and starts.append(cm[4] + tm[4]))
        assert f"{number} / {len(pages)}" in text
    assert max(starts) < float(pages[0].mediabox.width) - 55


@pytest.fixture(scope="module")
def awkward_folder(awkward, tmp_path_factory):
    return awkward.write(tmp_path_factory.mktemp("awkward"), FORMATS).parent


@pytest.mark.parametrize("suffix", FORMATS)
def test_text_stays_text(awkward_folder, awkward_texts, suffix):
    text = text_of(awkward_folder, suffix)
    assert [each for each in awkward_texts if text.count(squeezed(each)) < 3] == []


def test_text_stays_text_in_figures(awkward_folder):
    texts = [
        text for path in awkward_folder.glob("figures/*.svg") for text in ElementTree.parse(path).getroot().itertext()
    ]
    assert any("<script>" in text for text in texts)


@pytest.mark.parametrize("link", ["probit", "cloglog"])
def test_other_links_never_say_odds_ratio(births, link):
    steps = ["default", "crude_adjusted", "robustness", "methods", {"contrasts": {"variable": "race"}}]
    page = reportgen.run({"formula": "low ~ lwt * ht + race + smoke", "link": link, "steps": steps}, births).html
    assert "odds ratio" not in page.lower()


def test_the_page_does_not_grow_with_the_rows():
    def size(rows):
        random = np.random.default_rng(0)
        frame = pd.DataFrame(random.normal(size=(rows, 7)), columns=list("abcdefg"))
        frame["y"] = random.logistic(size=rows) < frame.a - 1
        return len(reportgen.run({"formula": "y ~ ."}, frame).html.encode())

    assert size(100_000) < 1.05 * size(4_000) < 300_000
