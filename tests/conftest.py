import json
from importlib.resources import files
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import reportgen
from reportgen import cli

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=20, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _raise_what_breaks(monkeypatch):
    """A step that breaks fails its test with a traceback, and is not just recorded."""
    monkeypatch.setenv("REPORTGEN_DEBUG", "1")


@pytest.fixture(scope="session")
def configs():
    return Path(str(files("reportgen.configs").joinpath("__init__.py"))).parent


@pytest.fixture(scope="session")
def births(configs):
    return pd.read_csv(configs / "data" / "birthwt.csv")


@pytest.fixture(scope="session")
def kicks(configs):
    return pd.read_csv(configs / "data" / "field_goals.csv")


@pytest.fixture(scope="session")
def framingham():
    path = Path(__file__).parents[2] / "shared" / "acceptance" / "data" / "framingham.csv"
    if not path.exists():
        pytest.skip("the Framingham extract is not ours to ship")
    return path


@pytest.fixture(scope="session")
def step_of():
    """step_of("coefficients", frame, formula="y ~ x") runs that step, and gives its entry in results.json."""

    def run(step, frame=None, **spec):
        name = step if isinstance(step, str) else next(iter(step))
        stored = json.loads(reportgen.run({"steps": [step], **spec}, data=frame).results.to_json())
        return next(entry for entry in stored["results"] if entry["step"] == name)

    return run


@pytest.fixture
def command(tmp_path, monkeypatch):
    """command("run", "spec.yaml") runs the command line in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(cli.commands, list(map(str, arguments)), catch_exceptions=False)
