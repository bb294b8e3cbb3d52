"""The page in real Chromium."""

import csv
import io
import math
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

import reportgen

CLASHES = """() => [...document.querySelectorAll('svg[role=img]')].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const boxes = [...svg.querySelectorAll('text')].map((text) => [text.textContent, text.getBoundingClientRect()]);
  const slack = (box) => box.height / 4;  // a line's box is taller than its letters
  return boxes.flatMap(([name, a], index) => [
    ...(a.left < frame.left - 1 || a.right > frame.right + 1 || a.top + slack(a) < frame.top
        || a.bottom - slack(a) > frame.bottom ? [`clipped: ${name}`] : []),
    ...boxes.slice(index + 1)
      .filter(([, b]) => a.left < b.right && b.left < a.right
        && a.top + slack(a) < b.bottom - slack(b) && b.top + slack(b) < a.bottom - slack(a))
      .map(([other]) => `overlap: ${name} / ${other}`)]);
})"""
DEAD_LINKS = """() => [...document.querySelectorAll('a[href^="#"]')]
  .map((link) => link.hash).filter((hash) => !document.getElementById(hash.slice(1)))"""
PROSE = """
- outer
    1. inner
        - innermost

![my plot](<{image}>) and [the count](https://example.org/?n={{{{ data.cases }}}})
"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def pages(tmp_path_factory, every_step, awkward, crowded, configs, births, kicks):
    folder = tmp_path_factory.mktemp("pages")
    reports = {"every_step": every_step[0], "scored": every_step[2], "awkward": awkward, "crowded": crowded}
    reports |= {name: reportgen.run(configs / f"{name}.yaml") for name in ("field_goals", "managers_brief")}
    doubtful = {"formula": "low ~ age + lwt + race + smoke + ptl + ht + ui + ftv"}
    reports["doubtful"] = reportgen.run(doubtful, births)
    reports["doubtful_brief"] = reportgen.run({**doubtful, "output": {"templates": configs / "brief"}}, births)
    reports["nested"], reports["alike"] = seven_nested_models(births), forty_names_alike()
    Image.new("RGB", (40, 30), "teal").save(folder / "my plot.png")
    steps = [{"text": PROSE.format(image=folder / "my plot.png")}]
    reports["prose"] = reportgen.run({"formula": "result ~ distance", "event": "made", "steps": steps}, kicks)
    return {name: report.write(folder / name, ["html"]).as_uri() for name, report in reports.items()}


def seven_nested_models(births):
    terms = ["ht", "lwt", "race", "smoke", "ui", "age", "ptl"]
    names = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh"]
    models = {name: {"formula": f"low ~ {' + '.join(terms[:size])}"} for size, name in enumerate(names, 1)}
    return reportgen.run({"models": models, "steps": ["compare_models", "coefficients"]}, births)


def forty_names_alike():
    random = np.random.default_rng(4)
    name = "The general hospital of the northern district, ward {:02} of the department of internal medicine"
    frame = pd.DataFrame({"site": [name.format(row % 40) for row in range(4000)], "x": random.normal(size=4000)})
    frame["y"] = random.random(4000) < 0.3
    return reportgen.run({"formula": "y ~ site + x", "steps": ["coefficients", "crude_adjusted"]}, frame)


@pytest.fixture
def visit(browser, pages):
    contexts = []

    def visit(name, width=1200, **settings):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **settings))
        page, events = contexts[-1].new_page(), []
        page.on("request", lambda request: request.url == pages[name] or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("dialog", lambda dialog: (events.append("a script ran"), dialog.dismiss()))
        page.goto(pages[name])
        return page, events

    yield visit
    for context in contexts:
        context.close()


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")


@pytest.mark.parametrize("name", ["every_step", "scored", "awkward", "crowded", "field_goals", "managers_brief"])
def test_a_page_is_quiet_and_fits_a_phone(visit, name):
    page, events = visit(name, width=375)
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate(CLASHES) == []
    page.set_viewport_size({"width": 1200, "height": 800})
    assert page.evaluate(CLASHES) == []
    assert page.evaluate("[...document.querySelectorAll('svg[role=img]')].every((svg) => svg.ariaLabel.length > 20)")
    assert page.evaluate(DEAD_LINKS) == []
    assert events == []


@pytest.mark.parametrize(
    ("name", "scheme", "width"),
    [
        ("every_step", "light", 1200),
        ("awkward", "dark", 1200),
        ("field_goals", "dark", 375),
        ("managers_brief", "light", 375),
    ],
)
def test_axe_finds_no_violation(visit, name, scheme, width):
    page, _ = visit(name, width, color_scheme=scheme)
    unfold(page)
    violations = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"][:200]) for each in violations] == []


def test_it_reads_in_full_without_javascript(visit):
    with_scripts, without = (visit("field_goals", java_script_enabled=enabled)[0] for enabled in (True, False))
    assert without.locator("button").count() == 0
    assert without.locator("main").text_content() == with_scripts.locator("main").text_content().replace("CopyCSV", "")
    without.locator("#provenance > summary").click()
    assert without.get_by_text("Data's hash").is_visible()


def test_the_contents_stay_in_view_and_open_what_is_folded(visit):
    page, _ = visit("field_goals")
    page.locator("nav a", has_text="Provenance").click()
    assert page.get_by_text("Data's hash").is_visible()
    assert page.evaluate("scrollY") > 1000
    assert 0 <= page.locator("nav").bounding_box()["y"] < 100


def test_a_warning_links_to_its_evidence(visit):
    page, _ = visit("doubtful")
    link = page.locator("#summary .warning a").first
    link.click()
    assert page.locator(":target > h2").inner_text() == link.inner_text()


def test_a_table_saves_as_csv_in_which_text_stays_text(visit, awkward_texts):
    page, _ = visit("awkward")
    with page.expect_download() as download:
        page.locator("#coefficients figure.table").first.get_by_role("button", name="CSV").click()
    rows = list(csv.reader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig"))))
    assert rows[0][:3] == ["Predictor", "Level", "Events"]
    assert {row[1] for row in rows} >= {*awkward_texts[:-1], "'=SUM(A1:A9)"}


def test_a_table_copies_with_plain_numbers(visit):
    page, _ = visit("field_goals", permissions=["clipboard-read"])
    page.locator("#coefficients-1 figure.table").nth(1).get_by_role("button", name="Copy").click()
    assert "distance\t-0.10263112\t" in page.evaluate("navigator.clipboard.readText()")


def test_a_notebook_shows_it_without_being_restyled(browser, every_step):
    page = browser.new_page()
    style = "getComputedStyle(document.querySelector('h1')).cssText + getComputedStyle(document.body).font"
    page.set_content("<h1>Notebook</h1>")
    before = page.evaluate(style)
    page.set_content(f"<h1>Notebook</h1>{every_step[1]._repr_html_()}")
    frame = page.frame_locator("iframe")
    frame.locator("nav a", has_text="Provenance").click()
    assert frame.locator("h1").inner_text() == "Logistic regression of low"
    assert page.evaluate(style) == before


def test_the_brief_prints_on_one_page(visit):
    assert len(PdfReader(io.BytesIO(visit("managers_brief")[0].pdf(format="A4"))).pages) == 1


def test_the_odds_ratios_save_with_a_column_for_each_thing(visit):
    page, _ = visit("managers_brief")
    with page.expect_download() as download:
        page.locator("#coefficients").get_by_role("button", name="CSV").click()
    table = pd.read_csv(download.value.path()).set_index(["Predictor", "Level"])
    assert all(table[name].dtype == float for name in table if "note" not in name)
    row = table.loc["Hypertension", "Yes"]
    assert list(row.iloc[:2]) == [7, 12]
    # From R: exp(cbind(coef(m), confint(m))) and drop1(m, test = "LRT"), for low ~ lwt + smoke + ht.
    expected = {
        "Odds ratio": 6.18437,
        "Odds ratio 95% CI low": 1.67716,
        "Odds ratio 95% CI high": 26.169,
        "p": 0.00622866,
    }
    assert dict(row[list(expected)]) == pytest.approx(expected, rel=1e-3)


def printed(page):
    """Each A4 page's text, and the sizes of all its type."""
    texts, sizes = [], []

    def measure(words, page_matrix, text_matrix, font, size):
        if words.strip():
            sizes.append(size * math.hypot(*page_matrix[:2]) * math.hypot(*text_matrix[:2]))

    for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages:
        texts.append(sheet.extract_text(visitor_text=measure))
    return texts, sizes


def test_seven_models_print_in_full_and_at_full_size(visit):
    page, _ = visit("nested")
    _, sizes = printed(page)
    assert max(sizes) == pytest.approx(1.75 * 10.5, abs=0.1)  # the title: a page that overflows is shrunk as a whole
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 642, "height": 900})  # A4, between its margins
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 642
    widest = page.locator("figure.table:has(.on-screen)").first
    on_paper = widest.locator(".on-paper thead th:visible").all_text_contents()
    assert set(widest.locator(".on-screen thead th").all_text_contents()) == set(on_paper)
    assert any("seventh" in title for title in on_paper)


def test_a_long_forest_has_its_scale_on_each_printed_page(visit):
    page, _ = visit("alike")
    scale = "".join(page.locator("#coefficients tfoot").first.locator("text").all_text_contents())
    headings = [title.strip() for title in page.locator("h2, h3").all_text_contents()]
    sheets = [text for text in printed(page)[0] if text.strip()]
    assert [text for text in sheets if text.strip().splitlines()[-1].strip() in headings] == []
    in_table = [text for text in sheets if re.search(r"Odds\s+ratio\s+\(95%", text) and "Events/" in text]
    assert len(in_table) >= 2
    assert all(scale in re.sub(r"\s", "", text) and "ward" in text for text in in_table)
    plots = page.locator("#crude-adjusted svg.plot").all()
    assert len(plots) > 1
    for plot in plots:
        assert "Odds ratio" in plot.locator("text").all_text_contents()
        assert plot.bounding_box()["height"] < 900


def test_long_names_that_are_alike_can_be_told_apart(visit):
    page, _ = visit("alike")
    text = " ".join(page.locator("#crude-adjusted svg.plot text").all_text_contents())
    assert "…" not in text
    assert all(f"ward {number:02} of" in text for number in range(1, 40))
    assert page.evaluate(CLASHES) == []


CUT_NUMBERS = """() => [...document.querySelectorAll('.scroll:has(table)')].flatMap((frame) => {
  const edges = frame.getBoundingClientRect();
  return [...frame.querySelectorAll('tbody td:not(.text)')].filter((cell) => {
    const left = cell.parentElement.cells[0].getBoundingClientRect().right;
    const range = document.createRange();
    range.selectNodeContents(cell);
    const box = range.getBoundingClientRect();
    const straddles = (edge) => box.left < edge - 1 && box.right > edge + 1;
    return getComputedStyle(cell).opacity === '1' && (straddles(left) || straddles(edges.right));
  }).map((cell) => cell.textContent);
})"""
SETTLED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.mark.parametrize("name", ["nested", "every_step"])
def test_a_phone_shows_whole_numbers_beside_their_labels(visit, name):
    page, _ = visit(name, width=390)
    unfold(page)
    for distance in 0, 37, 150:
        page.evaluate(f"document.querySelectorAll('.scroll').forEach((each) => each.scrollLeft = {distance})")
        page.evaluate(SETTLED)
        assert page.evaluate(CUT_NUMBERS) == []
    label = page.locator(".scrolls tbody th").first
    assert label.evaluate("(cell) => cell.closest('.scroll').scrollLeft") > 0
    assert label.bounding_box()["x"] >= 0
    assert page.locator("nav ol ol a").first.is_visible()


def test_a_phone_keeps_an_interval_on_one_line(visit):
    page, _ = visit("doubtful", width=390)
    rows = page.locator("#coefficients table").last.locator("tbody tr")
    assert " to " in rows.first.inner_text()
    assert max(row.bounding_box()["height"] for row in rows.all()) < 30


def test_the_odds_ratios_fit_a_phone_without_scrolling(visit):
    page, _ = visit("managers_brief", width=390)
    assert page.locator("#coefficients .scroll").evaluate("(frame) => frame.scrollWidth <= frame.clientWidth")


def test_back_returns_from_a_warnings_evidence_to_the_summary(visit):
    page, _ = visit("doubtful")
    page.locator("#summary .warning a").last.click()
    assert page.evaluate("scrollY") > 500
    page.go_back()
    page.wait_for_function("() => scrollY === 0", timeout=5000)


def test_warnings_are_on_a_laptops_first_screen(visit):
    page, _ = visit("doubtful", width=1366)
    box = page.locator("#summary .warning").first.bounding_box()
    assert box["y"] + box["height"] < 600


def test_hovering_names_the_values(visit):
    page, _ = visit("field_goals")
    point = page.locator("#residuals-1 use:has(title)").first
    point.hover()
    tip = page.locator("use:hover title").text_content()
    assert re.fullmatch(r"Kick distance: 19; fitted log-odds: [\d.]+; standardised residual: −?[\d.]+", tip)


def test_plots_follow_a_dark_page(visit):
    fills = {}
    for scheme in "light", "dark":
        page, _ = visit("field_goals", color_scheme=scheme)
        fills[scheme] = page.locator("svg.plot text").first.evaluate("(text) => getComputedStyle(text).fill")
        assert fills[scheme] == page.evaluate("getComputedStyle(document.body).color")
    assert fills["light"] != fills["dark"]


def test_the_brief_cautions_in_plain_words_and_has_no_dead_link(visit):
    page, _ = visit("doubtful_brief")
    assert "does not act evenly" in page.locator(".warning").inner_text()
    assert "ns(" not in page.locator("body").inner_text()
    assert page.evaluate(DEAD_LINKS) == []


def test_prose_nests_its_lists_embeds_its_images_and_quotes_in_links(visit):
    page, events = visit("prose")
    assert page.locator("main ul > li > ol > li > ul > li").inner_text() == "innermost"
    assert page.get_by_alt_text("my plot").evaluate("(image) => image.naturalWidth") == 40
    assert page.get_by_role("link", name="the count").get_attribute("href") == "https://example.org/?n=1892"
    assert events == []
