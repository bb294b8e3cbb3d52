"""Photograph the examples for the gallery, the tutorial and the README. Needs Chromium on PATH."""

import io
import os
import re
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import reportgen

DOCS = Path(__file__).parent
WIDE, PHONE = (1120, 760), (390, 760)
SHOTS = {
    "summary": ("birth_weight", "", WIDE, "light"),
    "odds-ratios": ("birth_weight", "#coefficients", WIDE, "light"),
    "field-goals": ("field_goals", "#fitted-curve-1", WIDE, "light"),
    "monitoring": ("loan_monitor", "", (1120, 1000), "dark"),
    "brief": ("managers_brief", "", (860, 900), "light"),
    "phone": ("heart_smoking", "", PHONE, "light"),
}
SECTIONS = {
    "tutorial-first": ("first", "#summary"),
    "tutorial-second": ("smoking", "#summary"),
    "tutorial-subgroups": ("final", "#subgroups"),
    "ordinal": ("housing", "#category-probabilities figure"),
}
FIRST_SPEC = "data: data/birthwt.csv\nformula: low ~ age + lwt + race + smoke + ptl + ht + ui + ftv\n"


def write_tutorial_specs(folder: Path) -> None:
    (folder / "first.yaml").write_text(FIRST_SPEC, encoding="utf-8")
    tutorial = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"(?ms)^```yaml\n# (\S+)\n(.*?)^```", tutorial):
        (folder / name).write_text(text, encoding="utf-8")


def save_small(screenshot: bytes, picture: str) -> None:
    """A palette makes the file about a third of the size."""
    image = Image.open(io.BytesIO(screenshot)).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    image.save(DOCS / "gallery" / f"{picture}.png", optimize=True)


def write_reports(folder: Path) -> None:
    pictured = {example for example, *_ in [*SHOTS.values(), *SECTIONS.values()]}
    for name in [*sorted(pictured - {"loan_monitor"}), "loan_fit"]:
        reportgen.run(folder / f"{name}.yaml").write(folder / "reports" / name, ["html"])
    for month in range(1, 7):
        report = reportgen.run(folder / "loan_monitor.yaml", params={"month": f"2024-{month:02}"})
        report.write(folder / "reports" / "loan_monitor", ["html"])


if __name__ == "__main__":
    os.environ.setdefault("SOURCE_DATE_EPOCH", "1798848000")  # so that a picture changes only when its report does
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        examples = Path(shutil.copytree(DOCS.parent / "configs", Path(scratch, "configs")))
        write_tutorial_specs(examples)
        write_reports(examples)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for picture, (example, anchor, (width, height), scheme) in SHOTS.items():
            page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
            page.goto((examples / "reports" / example / "report.html").as_uri() + anchor)
            page.wait_for_timeout(200)
            save_small(page.screenshot(), picture)
        for picture, (example, selector) in SECTIONS.items():
            page = browser.new_page(viewport={"width": 1000, "height": 1000})
            page.goto((examples / "reports" / example / "report.html").as_uri())
            page.add_style_tag(content=f"{selector} {{ padding: 0 1rem 1rem }}")
            save_small(page.locator(selector).first.screenshot(), picture)
