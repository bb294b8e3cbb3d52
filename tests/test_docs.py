"""The docs' examples run, their links lead somewhere, and the generated pages are current."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import reportgen
from reportgen.spec.options import Spec
from reportgen.spec.text import SpecText
from reportgen.steps.registry import STEPS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    found = [(page, pattern.findall(page.read_text(encoding="utf-8"))) for page in PAGES]
    return [pytest.param(text, id=f"{page.stem}-{number}") for page, own in found for number, text in enumerate(own, 1)]


@pytest.fixture
def beside_the_data(configs, tmp_path, monkeypatch):
    shutil.copytree(configs / "data", tmp_path / "data")
    shutil.copy(configs / "birth_weight.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


# The tutorial's specs build on each other, and have a test of their own.
@pytest.mark.parametrize("text", [each for each in examples("yaml") if not each.id.startswith("tutorial")])
def test_specs_run_and_fragments_are_valid(text, beside_the_data, command):
    (path := beside_the_data / "spec.yaml").write_text(text, encoding="utf-8")
    values = SpecText.of(path).values
    if "for_each" in values:
        assert command("run", path, "--jobs", 1, "--format", "md").exit_code == 0
    elif "data" in values and {"formula", "models"} & set(values):
        report = reportgen.run(path)
        assert report.status() < 2
        assert report.write("out").stat().st_size > 1000
    else:
        assert Spec.model_validate(values).model_fields_set == set(values)


@pytest.mark.parametrize("text", [each for each in examples("python") if "import reportgen\n" in each.values[0]])
def test_python_runs(text, beside_the_data):
    exec(text, names := {})
    assert names["report"].status() == 0


@pytest.mark.parametrize("text", [each for each in examples("python") if each.values[0].startswith("# From ")])
def test_quoted_code_is_the_code_that_runs(text):
    source, *lines = text.splitlines()
    real = (ROOT / source.removeprefix("# From ")).read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if line not in real] == []


@pytest.mark.parametrize("text", examples("jinja"))
def test_templates_render(text, births, tmp_path):
    (tmp_path / "report.html.j2").write_text(text, encoding="utf-8")
    assert (
        "189 cases. Internal" in reportgen.run({"formula": "low ~ age", "output": {"templates": tmp_path}}, births).html
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "", page.read_text(encoding="utf-8"))  # code can show how a link is written
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_guide_to_reading_explains_every_section_and_finding():
    guide = (ROOT / "docs" / "reading.md").read_text(encoding="utf-8")
    wanted = {text for step in STEPS.values() for text in (step.heading, *(f"`{code}`" for code in step.codes))}
    assert sorted(text for text in wanted if text not in guide) == []


def test_the_gallery_lists_every_example_and_each_data_file_is_credited(configs):
    gallery = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    assert [spec.stem for spec in configs.glob("*.yaml") if f"`{spec.stem}`" not in gallery] == []
    origins = (configs / "data" / "README.md").read_text(encoding="utf-8")
    files = [*configs.glob("data/*.csv"), *configs.glob("data/*.parquet")]
    assert [file.name for file in files if f"`{file.name}`" not in origins] == []


def test_the_reference_is_current():
    for name, text in runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run `make docs`"
