"""Long work says how far it has got."""

from pathlib import Path

from reportgen.pipeline.job import Job
from reportgen.pipeline.workers import Workers
from reportgen.spec.text import SpecText


def stages_of(path):
    job, stages = Job(SpecText.of(Path(path)), {}), []
    job.analyse(job.prepare(), Workers(), stages.append)
    return stages


def test_imputations_are_counted(draw, spec):
    rows = draw()
    rows.loc[::7, "x"] = None
    path = spec(rows, formula="y ~ x + z", impute={"imputations": 2, "iterations": 1}, steps=["coefficients"])
    assert stages_of(path) == ["Fitting", "Imputing", "Imputing: 50%", "Imputing: 100%"]


def test_resamples_are_counted(draw, spec):
    path = spec(draw(), formula="y ~ x", steps=[{"validation": {"resamples": 10}}])
    assert stages_of(path) == ["Fitting", "Resampling", "Resampling: 100%"]
