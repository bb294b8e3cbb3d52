"""docs/walkthrough.md, done as it is written."""

import re
import shlex
from pathlib import Path

from reportgen.results import Results

PAGE = Path(__file__).parents[2] / "docs" / "walkthrough.md"


def test_the_life_of_a_model(command, service, monkeypatch):
    monkeypatch.setenv("LOAN_ALERTS", f"json://127.0.0.1:{service.server_port}")
    runs = []
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", PAGE.read_text(encoding="utf-8")):
        if language == "yaml":
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text, encoding="utf-8")
        elif language == "sh":
            runs.append(command(*shlex.split(text)[1:]))
        else:
            assert text.strip() in runs[-1].output
    assert [run.exit_code for run in runs] == [0, 0, 0, 0, 1, 0]
    assert runs[2].output == ""

    [comparison] = (
        Results.read(Path("reports/candidates")).entry({}, "challenger", "compare_predictions").result.comparisons
    )
    assert comparison.conf_low > 0
    june = Results.read(Path("reports/live"))
    [trend] = [
        each
        for each in june.history.trends
        if each.segment == {"channel": "broker"} and each.name == "Observed / expected"
    ]
    assert [0.8 < point.value < 1.25 for point in trend.points] == [True] * 5 + [False]
    [notice] = service.received
    assert "as many defaults as expected in broker" in notice["message"]

    site = Path("reports/index.html").read_text(encoding="utf-8")
    assert site.index("Loan model, 2024-06") < site.index("Loan default models")
    assert all(f"2024-0{month}" in site for month in range(1, 6))
    links = re.findall(r'href="([^"#:]+)["#]', site)
    assert len(links) > 6
    assert [link for link in links if not Path("reports", link).exists()] == []
