import re
from pathlib import Path

import pytest

import reportgen
from reportgen.document.blocks import Callout, Figure, Table, plain, walk
from reportgen.document.plots import Points, Rule
from reportgen.report.alarms import in_words
from reportgen.report.pages import compose, views_of

SPEC = {
    "outcome": "y",
    "predicted": "risk",
    "variables": {"y": {"label": "default"}},
    "subtitle": "Car loans",
    "segments": "region",
    "steps": ["calibration"],
    "checks": [{"metric": "calibration.observed_expected", "min": 0.8, "max": 1.25, "scope": "segments"}],
    "history": "runs",
}


@pytest.fixture
def alarm(draw, tmp_path, monkeypatch):
    """Two periods. In the second, the risk in c is understated most, then in d, then in b."""
    monkeypatch.chdir(tmp_path)

    def run(regions):
        months = [draw(4000, seed, regions=regions) for seed in (0, 1)]
        months[1]["risk"] /= months[1].region.map({"b": 1.7, "c": 3, "d": 2.2}).fillna(1)
        for period, month in zip(["2024-01", "2024-02"], months, strict=True):
            report = reportgen.run({**SPEC, "period": period}, month)
            report.write("out", ["html"] if period == "2024-02" else [])
        ratios = [month.query("region == 'c'").eval("y.sum() / risk.sum()") for month in months]
        return compose(views_of(report.results)), ratios

    return run


def test_failures_come_worst_first_with_their_numbers_and_trends(alarm):
    document, ratios = alarm("abcd")
    summary = document.sections[0].blocks
    lines = [plain(item) for item in summary[1].items]
    assert [re.search(r"times as many defaults as expected in (\w)", line)[1] for line in lines] == ["c", "d", "b"]
    assert lines[0].startswith(f"{ratios[1]:.2f} times")
    grid = next(block for block in summary if isinstance(block, Table))
    assert grid.header[1] == "O/E check"
    assert [(plain(row.cells[0]), row.alarm) for row in grid.rows][1:] == [
        ("c", True),
        ("d", True),
        ("b", True),
        ("a", False),
    ]
    over_time = next(section for section in document.sections if section.anchor == "history")
    marks = next(block for block in over_time.blocks if isinstance(block, Figure)).panels[0].marks
    assert [mark.at for mark in marks if isinstance(mark, Rule)] == [0.8, 1.25]
    assert list(next(mark.y for mark in marks if isinstance(mark, Points))) == pytest.approx(ratios)
    failed = next(section for section in document.sections if section.title == "region = c")
    assert [block.tone for block in walk(failed.blocks) if isinstance(block, Callout) and block.tone != "warning"] == [
        "error"
    ]


@pytest.mark.parametrize("regions", ["abcd", "abcdef"])
def test_each_failure_links_to_its_segments_plot(alarm, regions):
    alarm(regions)
    address = re.search(r'times as many.*?href="(.*?)"', Path("out/report.html").read_text())[1]
    page, _, anchor = address.partition("#")
    html = Path("out", page or "report.html").read_text()
    assert "region = c" in re.search(rf'(?s)id="{anchor}".*?</figure>', html)[0]
    if page:
        assert "region = c" in re.search("<title>(.*?)</title>", html)[1]
        assert "Car loans" in html.partition("Summary")[0]
        assert "No warnings" not in html


def test_a_share_and_its_baseline_are_told_as_percentages(draw, tmp_path):
    reportgen.run({"formula": "y ~ x", "steps": ["data"]}, draw(1000)).write(tmp_path, [])
    month = draw(1000, seed=1)
    month.loc[:299, "x"] = None
    check = {"metric": "data_quality.variables.*.missing", "max_rise": 0.05}
    results = reportgen.run({"fitted": tmp_path / "models/main.json", "checks": [check]}, month).results
    words = in_words(results.checks[0], results)
    assert words.startswith("The share that lack x is 30.0% (")
    assert words.endswith("where at most 5% is allowed. At the baseline it was 0%.")
