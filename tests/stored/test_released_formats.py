"""Files as each format's first release wrote them, from the examples. They are never written again, and must open."""

import gzip
from pathlib import Path

import pytest

import reportgen
from reportgen.results import Results


@pytest.fixture
def stored(tmp_path):
    def unpack(name):
        path = tmp_path / Path(name).name
        path.write_bytes(gzip.decompress((Path(__file__).parent / f"{name}.gz").read_bytes()))
        return path

    return unpack


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("format_1/fit.json", "Internal validation"),
        ("format_1/monitor.json", "What changed"),
        ("format_2/cohort_paper.json", "Table 2"),
        ("format_2/cholesterol_survey.json", "design-based"),
        ("format_2/cattle_herds.json", "median odds ratio"),
        ("format_2/housing.json", "proportional odds"),
        ("format_2/missing_values.json", "imputations"),
    ],
)
def test_results_render(stored, name, shows):
    assert shows in reportgen.Report(Results.read(stored(name))).html


@pytest.mark.parametrize("folder", ["format_1", "format_2"])
def test_a_model_scores_as_r_does(stored, births, folder):
    scored = reportgen.predict(stored(f"{folder}/model.json"), births[:3])
    assert scored.probability.tolist() == pytest.approx([0.20825815485, 0.07994514374, 0.36034316674])
