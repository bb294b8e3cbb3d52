"""Photograph the examples for the gallery and the README. Needs Chromium on PATH."""

import os
import shutil
import tempfile
from pathlib import Path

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


def write_reports(folder: Path) -> None:
    for name in "birth_weight", "field_goals", "managers_brief", "heart_smoking", "loan_fit":
        reportgen.run(folder / f"{name}.yaml").write(folder / "reports" / name, ["html"])
    for month in range(1, 7):
        report = reportgen.run(folder / "loan_monitor.yaml", params={"month": f"2024-{month:02}"})
        report.write(folder / "reports" / "loan_monitor", ["html"])


if __name__ == "__main__":
    os.environ.setdefault("SOURCE_DATE_EPOCH", "1798848000")  # so that a picture changes only when its report does
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        examples = Path(shutil.copytree(DOCS.parent / "configs", Path(scratch, "configs")))
        write_reports(examples)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for picture, (example, anchor, (width, height), scheme) in SHOTS.items():
            page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
            page.goto((examples / "reports" / example / "report.html").as_uri() + anchor)
            page.wait_for_timeout(200)
            page.screenshot(path=DOCS / "gallery" / f"{picture}.png")
