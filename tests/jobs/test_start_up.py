"""The command line leaves slow libraries unloaded until they are used. Only a new process can show that."""

import os
import subprocess
import sys

import pytest
import statsmodels.api as sm


def modules_loaded_by(*arguments):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    command = [sys.executable, "-m", "reportgen", *arguments]
    log = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_loads_no_numerical_library():
    loaded = modules_loaded_by("--help")
    assert "click" in loaded
    assert not loaded & {"numpy", "duckdb", "pydantic"}


def test_the_default_report_needs_neither_pandas_nor_scipy_stats(draw, spec):
    loaded = modules_loaded_by("run", spec(draw(), formula="y ~ x + kind"))
    assert "statsmodels.genmod.families.links" in loaded
    assert not loaded & {"pandas", "scipy.stats.distributions"}


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_probit_loads_the_real_normal_distribution(draw, spec, stored, jobs):
    frame = draw()
    job = spec(frame, formula="y ~ x", link="probit", segments=["region"], steps=["coefficients"])
    assert "scipy.stats.distributions" in modules_loaded_by("run", job, "--jobs", jobs)
    entries = [entry for entry in stored()["results"] if entry["step"] == "coefficients"]
    for entry, rows in zip(entries, [frame, frame[frame.region == "a"], frame[frame.region == "b"]], strict=True):
        stock = sm.GLM(rows.y, sm.add_constant(rows.x), sm.families.Binomial(sm.families.links.Probit())).fit(tol=1e-12)
        assert [term["estimate"] for term in entry["values"]["terms"]] == pytest.approx(list(stock.params), rel=1e-6)
