"""The author's voice, the author's templates, and the report in Python."""

import base64
import zipfile

import pytest
from markdown_it import MarkdownIt
from PIL import Image
from pypdf import PdfReader

import reportgen
from reportgen import InputError

KICKS = {"formula": "result ~ distance", "event": "made"}


def page_with(kicks, *steps, **spec):
    return reportgen.run({**KICKS, "steps": list(steps), **spec}, kicks).html


def test_prose_quotes_live_results(kicks):
    text = "Slope *{{ coefficients.terms.distance.estimate }}*, {{ hosmer_lemeshow.statistic | 4 }}, "
    text += "{{ data.event_rate | percent }} of {{ data.cases }}, p {{ coefficients.terms.distance.p_value }}."
    page = page_with(kicks, "coefficients", "hosmer_lemeshow", {"text": text, "title": "Remarks"})
    assert "Slope <em>−0.103</em>, 4.6227, 84.5% of 1,892, p &lt;0.001." in page
    assert ">Remarks</a>" in page


def test_prose_cannot_hold_markup_or_fetch_anything(kicks):
    page = page_with(
        kicks, {"text": "<b>x</b> ![a](file:///etc/hosts) [b](javascript:alert(1)) [c](https://example.org)"}
    )
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<img" not in page
    assert 'href="javascript' not in page
    assert '<a href="https://example.org">c</a>' in page


@pytest.mark.parametrize(
    ("name", "says"),
    [("coefficients.terms.distanse.estimate", "distanse"), ("discrimination.auc", "steps"), ("data.casse", "cases")],
)
def test_a_wrong_quote_is_an_error(kicks, name, says):
    with pytest.raises(InputError, match=says):
        page_with(kicks, "coefficients", {"text": f"{{{{ {name} }}}}"})


def test_titles_captions_authors_logo_accent_and_digits(kicks, tmp_path):
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    output = {"logo": tmp_path / "logo.svg", "accent": "#123456", "digits": 5}
    step = {"coefficients": {"title": "What matters", "caption": "From {{ data.cases }} kicks."}}
    page = page_with(kicks, step, authors=["Risk team", "Audit team"], output=output)
    logo = base64.b64encode((tmp_path / "logo.svg").read_bytes()).decode()
    for expected in "What matters", "From 1,892 kicks.", "Risk team and Audit team", logo, "#123456", "−0.10263":
        assert expected in page


def test_explain_puts_the_numbers_into_the_formula(kicks):
    report = reportgen.run({**KICKS, "steps": ["likelihood_ratio"], "explain": True}, kicks)
    assert all(part in report.html for part in ("<mn>1634.490</mn>", "<mn>1425.121</mn>", "χ² distribution with 1 df"))
    assert "step by step" not in page_with(kicks, "likelihood_ratio")


@pytest.fixture
def templated(kicks, tmp_path):
    def render(source, name="report.html.j2"):
        (tmp_path / name).write_text(source)
        return page_with(kicks, "coefficients", title="A <b> title", output={"templates": tmp_path})

    return render


def test_a_template_extends_one_block(templated):
    page = templated(
        '{% extends "reportgen/report.html.j2" %}{% block footer %}n={{ quote("data.cases") }}{% endblock %}'
    )
    assert "n=1,892" in page
    assert "Odds ratio" in page


def test_a_template_replaces_the_page_and_still_escapes(templated):
    assert templated("{{ document.title }} {{ results.format }}") == "A &lt;b&gt; title 2"


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("one\n{{ document.titel }}", "line 2.*titel"),
        ("\n\n{% if %}", "line 3"),
        ("{{ document.__class__.__mro__ }}", "line 1.*unsafe"),
        ('{% include "../pyproject.toml" %}', "line 1"),
        ('{% extends "reportgen/report.html.j2" %}\n{% block foter %}{% endblock %}', "line 2.*footer"),
        ('{% extends "report.html.j2" %}', "reportgen/report.html.j2"),
    ],
)
def test_a_template_error_gives_its_line(templated, source, says):
    with pytest.raises(InputError, match=says):
        templated(source)


def test_render_does_not_replace_a_custom_page_with_the_usual_one(kicks, command, tmp_path):
    (tmp_path / "house").mkdir()
    (tmp_path / "house" / "report.html.j2").write_text("Our own")
    reportgen.run({**KICKS, "steps": ["coefficients"], "output": {"templates": "house"}}, kicks).write("out")
    assert command("render", "out/results.json").exit_code == 2
    assert command("render", "out/results.json", "--templates", "house").exit_code == 0
    assert (tmp_path / "out" / "report.html").read_text() == "Our own"


def test_a_misnamed_template_is_not_ignored(templated):
    with pytest.raises(InputError, match=r"report\.html\.j2"):
        templated("x", name="report.html")


def test_tables_are_data_frames(kicks):
    tables = reportgen.run(KICKS, kicks).tables
    assert tables["coefficients"].set_index("term").estimate["distance"] == pytest.approx(-0.1026311171)
    assert tables["hosmer_lemeshow.groups"]["size"].sum() == 1892
    assert tables["fit_statistics"].deviance[0] == pytest.approx(1425.1208747)
    assert set(tables["empirical_logit.variables.bins"].variable) == {"distance"}


def test_the_api_leaves_its_host_as_it_was(kicks):
    import gc
    import threading

    import numpy as np
    from threadpoolctl import threadpool_info

    def state():
        return gc.isenabled(), gc.get_threshold(), threadpool_info(), threading.active_count(), np.geterr()

    assert reportgen.run(KICKS, kicks).html  # load the libraries first
    before = state()
    assert reportgen.run(KICKS, kicks).html
    assert state() == before


def test_nested_lists_and_images_reach_every_format(kicks, tmp_path):
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "map.jpg")
    (tmp_path / "key.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    text = f"1. outer\n    - inner\n2. next\n\n![The map]({tmp_path / 'map.jpg'})\n\n![The key]({tmp_path / 'key.svg'})"
    out = (
        reportgen.run({**KICKS, "steps": [{"text": text}]}, kicks).write(tmp_path / "out", ["md", "docx", "pdf"]).parent
    )
    markdown = MarkdownIt().render((out / "report.md").read_text(encoding="utf-8"))
    assert "<li>outer<ul><li>inner</li></ul></li><li>next</li>" in markdown.replace("\n", "")
    assert '<img src="figures/figure-1.jpeg" alt="The map"' in markdown
    assert (out / "figures" / "figure-1.jpeg").read_bytes() == (tmp_path / "map.jpg").read_bytes()
    word = zipfile.ZipFile(out / "report.docx")
    assert b'<w:ilvl w:val="1"' in word.read("word/document.xml")
    assert sum(name.startswith("word/media/") for name in word.namelist()) == 2
    assert "Figure 2. The key" in PdfReader(out / "report.pdf").pages[0].extract_text()


@pytest.mark.parametrize("content", [None, b"not a picture"])
def test_an_image_that_cannot_be_shown_is_an_error(kicks, tmp_path, content):
    if content:
        (tmp_path / "map.png").write_bytes(content)
    with pytest.raises(InputError, match=r"map\.png must be a PNG"):
        page_with(kicks, {"text": f"![The map]({tmp_path / 'map.png'})"})
