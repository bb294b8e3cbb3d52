"""Files as a released version wrote them, on the birth weight data. They are never written again, and must open."""

import gzip
from pathlib import Path

import pytest

import reportgen
from reportgen.results import Results


@pytest.fixture
def stored(tmp_path):
    def unpack(name):
        (tmp_path / name).write_bytes(gzip.decompress((Path(__file__).parent / "format_1" / f"{name}.gz").read_bytes()))
        return tmp_path / name

    return unpack


@pytest.mark.parametrize(("name", "shows"), [("fit.json", "Internal validation"), ("monitor.json", "What changed")])
def test_results_render(stored, name, shows):
    assert shows in reportgen.Report(Results.read(stored(name))).html


def test_a_model_scores_as_r_does(stored, births):
    scored = reportgen.predict(stored("model.json"), births[:3])
    assert scored.probability.tolist() == pytest.approx([0.20825815485, 0.07994514374, 0.36034316674])
