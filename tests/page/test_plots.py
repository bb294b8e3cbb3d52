"""matplotlib's figures: on the page, in Python, and as a journal's files."""

import io
import math
import re
import subprocess
import sys
from datetime import datetime
from xml.etree import ElementTree

import matplotlib
import matplotlib.figure
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader

import reportgen
from reportgen import InputError
from reportgen.document.blocks import Document, Figure, Section
from reportgen.document.picture import Picture, pictures_in
from reportgen.document.plots import Area, Axis, Band, Bars, Flow, Histogram, Line, Panel, Points, Rug, Rule, Stage
from reportgen.render.formats import Order, render
from reportgen.render.plots.figure import figure_of
from reportgen.results import Results

SPEC = {"formula": "low ~ lwt + race", "steps": ["coefficients", "residuals", "empirical_logit"]}


def files_of(*panels, formats=("html",), **order):
    document = Document("Title", [Section("Section", [Figure("Caption.", list(panels))])])
    return render(document, Order("report", formats, datetime(2026, 1, 1), **order), {})


def texts_in(page):
    return re.findall(r"<text[^>]*>([^<]*)", page)


def with_output(births, **output):
    return reportgen.run({**SPEC, "output": output}, births)


def test_figures_are_matplotlibs_and_hold_the_results(births):
    report = reportgen.run(SPEC, births)
    assert list(report.figures) == ["coefficients", "residuals", "empirical_logit"]
    assert isinstance(report.figures["residuals"], matplotlib.figure.Figure)
    (axes,) = report.figures["residuals"].axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Predicted probability", "Observed − predicted")
    assert list(axes.lines[-1].get_ydata()) == pytest.approx(list(report.tables["residuals.bins"].residual))
    assert len(report.figures["empirical_logit"].axes) >= 1
    assert report.figures["residuals"] is report.figures["residuals"]
    with pytest.raises(KeyError, match="residuals"):
        report.figures["residual"]


def test_a_forest_plot_has_its_numbers(births):
    (axes,) = reportgen.run({"formula": "low ~ smoke", "steps": ["coefficients"]}, births).figures["coefficients"].axes
    assert axes.get_xscale() == "log"
    assert "2.02 (1.08 to 3.80)" in [text.get_text() for text in axes.texts]  # R's exp(confint(glm(low ~ smoke)))


def test_figures_are_named_by_segment_and_model(births):
    models = {"a": {"formula": "low ~ lwt"}, "b": {"formula": "low ~ lwt + age"}}
    report = reportgen.run({"models": models, "segments": ["smoke"], "steps": ["residuals"]}, births)
    assert {"a/residuals", "b/residuals", "smoke = 1/b/residuals"} <= set(report.figures)


def test_the_hosts_settings_neither_change_nor_matter(births):
    page = reportgen.run(SPEC, births).html.partition('id="provenance"')[0]
    with matplotlib.rc_context({"font.size": 30, "axes.grid": False, "lines.linewidth": 9, "text.usetex": True}):
        before = matplotlib.rcParams.copy()
        report = reportgen.run(SPEC, births)
        assert report.html.partition('id="provenance"')[0] == page
        assert report.figures["residuals"].axes[0].xaxis.label.get_fontsize() == 12
        assert [key for key in before if key != "backend" and before[key] != matplotlib.rcParams[key]] == []


def test_a_new_process_gives_the_same_bytes_and_never_loads_pyplot(births, crowded, tmp_path):
    assert crowded.html  # so that this process reuses axes which have held other plots
    here = with_output(births, figures=["pdf", "png", "svg", "tiff"]).write(tmp_path / "here", ["html", "md"]).parent
    script = f"""
import sys, pathlib, reportgen
from reportgen.results import Results
reportgen.Report(Results.read(pathlib.Path({str(here)!r}))).write({str(tmp_path / "there")!r}, ["html", "md"])
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    names = [path.relative_to(here) for path in [here / "report.html", *here.glob("figures/*")]]
    assert len(names) == 1 + 3 * 4
    assert [name for name in names if (here / name).read_bytes() != (tmp_path / "there" / name).read_bytes()] == []


def test_no_id_repeats_and_every_reference_finds_one(every_step):
    page = every_step[0].html
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids)) > 50
    assert set(re.findall(r'(?:xlink:href="|url\()#([^")]+)', page)) <= set(ids)


def test_journal_files_are_at_300_dpi_with_text_as_text(births, tmp_path):
    with_output(births, figures=["pdf", "svg", "png", "tiff"]).write(tmp_path, ["html"])
    for suffix in "png", "tiff":
        with Image.open(tmp_path / "figures" / f"figure-1.{suffix}") as image:
            assert [round(each) for each in image.info["dpi"]] == [300, 300]
            assert image.width > 1500
    assert "Predicted probability" in PdfReader(tmp_path / "figures" / "figure-1.pdf").pages[0].extract_text()
    assert "Predicted probability" in ElementTree.parse(tmp_path / "figures" / "figure-1.svg").getroot().itertext()


def test_a_style_sheet_restyles_every_form_and_is_stored(births, tmp_path):
    sheet = "font.size: 15\nfont.family: Some Absent Font\naxes.prop_cycle: cycler('color', ['aa0011'])\n"
    sheet += "text.usetex: True\n"
    (tmp_path / "house.mplstyle").write_text(sheet, encoding="utf-8-sig")
    report = with_output(births, style=tmp_path / "house.mplstyle")
    assert all(part in report.html for part in ('fill="#aa0011"', 'font-size="15px"', "Some Absent Font"))
    assert report.figures["residuals"].axes[0].lines[-1].get_color() == "#aa0011"
    report.write(tmp_path / "out", [])
    (tmp_path / "house.mplstyle").unlink()
    assert reportgen.Report(Results.read(tmp_path / "out")).html == report.html
    assert "#aa0011" not in reportgen.run(SPEC, births).html


@pytest.mark.parametrize("line", ["font.sise: 9", "font.size: huge", "font.size 9", "axes.prop_cycle: print('x')"])
def test_a_mistake_in_a_style_sheet_gives_its_line(births, tmp_path, line):
    (tmp_path / "house.mplstyle").write_text(f"# Ours\n{line}\n")
    with pytest.raises(InputError, match=r"house\.mplstyle.*line 2") as raised:
        with_output(births, style=tmp_path / "house.mplstyle")
    assert "/" not in str(raised.value)


def test_labels_are_not_read_as_maths_or_hidden():
    lines = [Line([0, 1], [0, 1], "_private"), Line([0, 1], [1, 0], "$10 to $20")]
    page = files_of(Panel(Axis('a "b" <c> 0.123456'), Axis("y"), lines, "Alt"))["report.html"].decode()
    assert {"_private", "$10 to $20", 'a "b" &lt;c&gt; 0.123456'} <= set(texts_in(page))


def test_each_tip_stays_with_its_point():
    """Points are regrouped by size, and some are missing."""
    points = Points([1, 2, math.nan, 4, 5], [1, 2, 3, 4, 5], list("abcde"), sizes=[9, 1, 9, 9, 1])
    page = files_of(Panel(Axis("x"), Axis("y"), [points], "Alt"))["report.html"].decode()
    places = re.findall(r'<use [^>]* x="([\d.]+)"[^>]*><title>(\w)</title>', page)
    assert [tip for _, tip in sorted(places, key=lambda place: float(place[0]))] == list("abde")


def test_a_point_without_a_tip_names_its_values():
    panel = Panel(
        Axis("Risk", "percent"), Axis("", categories=["Yes"]), [Points([0.3], [0], low=[0.2], high=[0.4])], ""
    )
    assert "<title>Yes; Risk: 30.0% (20.0% to 40.0%)</title>" in files_of(panel)["report.html"].decode()


def test_areas_and_bars_stack():
    areas = Panel(Axis("x"), Axis("y"), [Area([0, 1], [1, 2], "a"), Area([0, 1], [3, 5], "b")], "")
    bars = Panel(Axis("x"), Axis("y", categories=["k"]), [Bars([2], [0], series="a"), Bars([3], [0], series="b")], "")
    stacked, barred = figure_of([areas, bars], "").axes
    assert stacked.patches[1].get_xy()[:4].tolist() == [[0, 4], [1, 7], [1, 2], [0, 1]]
    assert stacked.get_ylim()[1] >= 7
    assert [(bar.get_x(), bar.get_width()) for bar in barred.patches] == [(0, 2), (2, 3)]


def test_rules_distributions_and_flows_are_drawn_in_every_format():
    marks = [
        Histogram([0, 1, 3], [4, 4]),
        Line([0, 3], [1, 2]),
        Rug([1, 2]),
        Rule("x", 2, "ED50"),
        Rule("y", 1.5, "Goal"),
    ]
    panel, flow = Panel(Axis("x"), Axis("y", "log"), marks, ""), Flow([Stage("Read", ["7 missing"]), Stage("Used")], "")
    heights = figure_of([panel], "").axes[0].patches[0].get_xy()[:, 1]
    assert heights[1] == pytest.approx(2 * heights[3])  # a bin twice as wide is half as high
    files = files_of(panel, flow, formats=["html", "md", "pdf"])
    printed = PdfReader(io.BytesIO(files["report.pdf"])).pages[0].extract_text()
    for text in files["report.html"].decode(), files["figures/figure-1.svg"].decode(), printed:
        assert all(word in text for word in ("ED50", "Goal", "7 missing", "Used"))


def test_a_stored_picture_is_shown_in_every_format_and_holds_no_markup():
    figure = matplotlib.figure.Figure((3, 2))
    figure.add_subplot(title="<script>x</script>").plot([1, 2], url="javascript:alert(1)")
    stored = {"plots": [Picture.from_figure(figure, 'A "line" <up>').model_dump()]}
    (picture,) = pictures_in(stored)
    files = files_of(picture, formats=["html", "md", "docx", "pdf"], figure_formats=["tiff"])
    assert b'alt="A &quot;line&quot; &lt;up&gt;"' in files["report.html"]
    assert b"javascript" not in files["report.html"]
    assert Image.open(io.BytesIO(files["figures/figure-1.png"])).size == (900, 600)
    assert Image.open(io.BytesIO(files["figures/figure-1.tiff"])).size == (900, 600)
    assert len(PdfReader(io.BytesIO(files["report.pdf"])).pages[0].images) == 1
    assert b"word/media/" in files["report.docx"]
    with pytest.raises(ValueError, match="pattern"):
        list(pictures_in(stored["plots"][0] | {"data": '"><script>'}))


VALUES = st.one_of(st.floats(-1e12, 1e12), st.sampled_from([0.0, 1.0, math.nan, math.inf, 1e-300]))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(VALUES, VALUES, VALUES), max_size=5), st.sampled_from(["linear", "log", "percent"]), st.text()
)
def test_any_values_and_any_label_give_a_sound_picture(rows, scale, label):
    x, y, spread = ([row[index] for row in rows] for index in range(3))
    low, high = ([at + sign * abs(size) for at, size in zip(y, spread, strict=True)] for sign in (-1, 1))
    marks = [Band(x, low, high), Line(x, y, label), Points(x, y, low=low, high=high, labels=[label] * len(x))]
    svg = files_of(Panel(Axis(label), Axis(label, scale), marks, label), formats=["md"])["figures/figure-1.svg"]
    for element in ElementTree.fromstring(svg).iter():
        assert not re.search("nan|inf", " ".join(element.get(key, "") for key in ("d", "x", "y", "transform")))
