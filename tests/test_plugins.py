"""The docs' plug-in, installed from its folder as a real package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reportgen
from reportgen.results import Results

SPEC = """
data: births.csv
formula: low ~ lwt + smoke
steps: [coefficients, {link_test: {bins: 5}}, {text: "Its p is {{ link_test.p_value }}."}]
checks: [{forbid: wrong_link}]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, configs):
    """With the report that the plug-in helped to make."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(Path(__file__).parents[1] / "docs" / "plugin", folder / "source")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", folder / "site", source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shutil.copy(configs / "data" / "birthwt.csv", folder / "births.csv")
    (folder / "spec.yaml").write_text(SPEC, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    run = [sys.executable, "-m", "reportgen", "run", "spec.yaml", "--out", "out"]
    subprocess.run(run, cwd=folder, env=environment, check=True)
    return folder


def test_a_plug_in_step_runs_as_a_built_in_one(folder):
    stored = json.loads((folder / "out" / "results.json").read_text(encoding="utf-8"))
    [entry] = [entry for entry in stored["results"] if entry["step"] == "link_test"]
    assert entry["values"]["p_value"] == pytest.approx(0.478067, rel=1e-4)  # R: glm(low ~ eta + I(eta^2), binomial)
    assert [check["status"] for check in stored["checks"]] == ["pass"]
    page = (folder / "out" / "report.html").read_text(encoding="utf-8")
    assert "For the square of the linear predictor" in page
    assert 'alt="The fitted risks."' in page


def test_its_results_render_without_it(folder):
    page = reportgen.Report(Results.read(folder / "out")).html
    assert "is not installed" in page
    assert 'alt="The fitted risks."' in page
    assert "Its p is 0.478." in page


def test_a_spec_cannot_name_what_is_not_installed(folder):
    with pytest.raises(reportgen.InputError, match="There is no step 'link_test'"):
        reportgen.run(folder / "spec.yaml")


def test_a_quote_that_cannot_be_looked_up_without_it_is_a_dash(folder):
    stored = (folder / "out" / "results.json").read_text(encoding="utf-8")
    (folder / "edited.json").write_text(stored.replace("link_test.p_value", "link_test.slope"), encoding="utf-8")
    assert "Its p is —." in reportgen.Report(Results.read(folder / "edited.json")).html
