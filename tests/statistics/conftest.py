import json
from pathlib import Path

import pandas as pd
import pytest

import reportgen

REFERENCE = Path(__file__).parent / "reference"


@pytest.fixture(scope="session")
def study():
    return pd.read_csv(REFERENCE / "study.csv")


@pytest.fixture(scope="session")
def graded(study):
    """The study, with an ordinal `grade` and a multinomial `choice`."""
    return study.join(pd.read_csv(REFERENCE / "graded.csv")).assign(w=study.k + 1, area=study.site % 4)


@pytest.fixture(scope="session")
def groups():
    return pd.read_csv(REFERENCE / "groups.csv")


@pytest.fixture(scope="session")
def values_of():
    """values_of(frame, steps, formula=...) gives each step's values by name, from one run."""

    def run(frame, steps, **spec):
        entries = json.loads(reportgen.run({"steps": steps, **spec}, data=frame).results.to_json())["results"]
        return {entry["step"]: entry["values"] for entry in entries}

    return run


@pytest.fixture
def words_of(tmp_path):
    """The report as Markdown."""

    def run(frame, steps, **spec):
        reportgen.run({"steps": steps, **spec}, data=frame).write(tmp_path, ["md"])
        return (tmp_path / "report.md").read_text(encoding="utf-8")

    return run
