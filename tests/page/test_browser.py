"""The page in real Chromium."""

import csv
import io
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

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


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def pages(tmp_path_factory, every_step, awkward, crowded, configs):
    reports = {"every_step": every_step[0], "scored": every_step[2], "awkward": awkward, "crowded": crowded}
    reports |= {name: reportgen.run(configs / f"{name}.yaml") for name in ("field_goals", "managers_brief")}
    folder = tmp_path_factory.mktemp("pages")
    return {name: report.write(folder / name, ["html"]).as_uri() for name, report in reports.items()}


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
    broken = "[...document.querySelectorAll('a[href^=\"#\"]')].filter((a) => !document.getElementById(a.hash.slice(1)))"
    assert page.evaluate(f"{broken}.map((a) => a.hash)") == []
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
    page, _ = visit("field_goals")
    page.locator("#summary .warning a").click()
    assert "Hosmer–Lemeshow" in page.locator(":target").inner_text()


def test_a_table_saves_as_csv_in_which_text_stays_text(visit, awkward_texts):
    page, _ = visit("awkward")
    with page.expect_download() as download:
        page.locator("#coefficients figure.table").first.get_by_role("button", name="CSV").click()
    rows = list(csv.reader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig"))))
    assert rows[0] == ["Predictor", "Events/cases", "Odds ratio (95% CI)", "p"]
    assert {row[0] for row in rows} >= {*awkward_texts[:-1], "'=SUM(A1:A9)"}


def test_a_table_copies_with_plain_numbers(visit):
    page, _ = visit("field_goals", permissions=["clipboard-read"])
    page.locator("#coefficients-1 figure.table").nth(1).get_by_role("button", name="Copy").click()
    assert "distance\t-0.103\t" in page.evaluate("navigator.clipboard.readText()")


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
    from pypdf import PdfReader

    assert len(PdfReader(io.BytesIO(visit("managers_brief")[0].pdf(format="A4"))).pages) == 1
