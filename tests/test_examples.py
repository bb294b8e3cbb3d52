"""The shipped examples show the published figures, and come with an installed package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reportgen

PUBLISHED = {
    "field_goals": [
        *("5.925", "−0.103", "0.902 (0.883 to 0.921)", "45.663", "0.184", "0.821", "1425.1"),
        *("4.623 on 8 df, p = 0.797", "4.841 on 8 df, p = 0.774"),
    ],
    "heart_smoking": ["−1.774", "−1.666", "0.108", "−0.0594 to 0.276"],
    "infertility": ["4.00 (1.67 to 10.5)", "53.206", "83 matched sets"],
    "cattle_herds": ["−1.399", "0.65", "median odds ratio of 1.85"],
    "cohort_paper": ["2,708 participants", "143/672", "4.47 (3.11 to 6.56)", "3.35 (2.30 to 4.97)"],  # from R
    "birth_weight": ["2.79 (1.31 to 6.19)", "AUC 0.734", "30.724"],
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_an_example_shows_its_figures(command, name):
    assert command("init", name).exit_code == 0
    assert command("run", f"{name}.yaml").exit_code == 0
    for suffix in "html", "md":
        text = Path("reports", name, f"report.{suffix}").read_text(encoding="utf-8")
        assert [figure for figure in PUBLISHED[name] if figure not in text] == []


def test_heart_disease_takes_the_users_own_copy(configs, framingham):
    page = reportgen.run(configs / "heart_disease.yaml", params={"framingham": framingham}).html
    assert [figure for figure in ("0.0747", "14.178", "3612.209", "3396.610", "215.599") if figure not in page] == []
    assert str(framingham.parent) not in page


def test_an_installed_wheel_runs_outside_the_checkout(tmp_path):
    root, source = Path(__file__).parents[1], tmp_path / "source"
    shutil.copytree(root, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "reports"))
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site", source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shutil.rmtree(source)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    homes = "import reportgen.configs as a, reportgen.templates as b; print(a.__file__, b.__file__)"
    assert python("-c", homes).count(str(tmp_path / "site")) == 2
    python("-m", "reportgen", "init", "managers_brief")
    python("-m", "reportgen", "run", "managers_brief.yaml", "--out", "out", "--format", "html,md,docx,pdf")
    assert "The size of each effect" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
