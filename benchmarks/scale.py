"""Time everything at a usual size and at ten times that, to show what grows faster than its job.

Usage: scale.py [steps models structures levels sources commands segments runs history huge]
"""

import sqlite3
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import designs
import numpy as np
import pandas as pd
import tables
from compare import LIKE_THE_PEER, WORKLOADS
from timing import REPORTGEN, chosen, heading, row, seconds, timed, timed_spec

import reportgen
from reportgen.steps.registry import STEPS

CONTINUOUS, DISCRETE = WORKLOADS["continuous"][2], WORKLOADS["discrete"][2]
OPTIONS = {
    "subgroups": {"exposure": "dti", "by": "purpose"},
    "contrasts": {"variable": "grade"},
    "predictions": {"at": {"age": [30, 60]}},
    "ratio_curve": {"variable": "dti"},
    "effective_dose": {"variable": "dti"},
    "crosstab": {"variable": "purpose", "by": "grade"},
    "text": {"text": "There are {{ data.cases }} loans."},
}
SETTINGS = {
    "firth": {"method": "firth"},
    "probit": {"link": "probit"},
    "hc3": {"standard_errors": "hc3"},
    "cluster": {"standard_errors": {"cluster": "branch"}},
    "modified_poisson": {"method": "modified_poisson"},
    "exposure": {"exposure": "grade"},
    "holdout": {"holdout": {"fraction": 0.3}},
    "min_count": {"output": {"min_count": 11}},
}


def grows(name: str, measure: Callable[[int], float], usual: int) -> None:
    small, large = measure(usual), measure(10 * usual)
    row(name, f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}×")


def steps(folder: Path) -> None:
    heading("Python API, with reading and fitting", "20,000 rows", "200,000 rows", "Growth")
    frames = {rows: tables.loans(rows, 1) for rows in (20_000, 200_000)}
    two_models = {"models": {"small": {"formula": DISCRETE}, "large": {"formula": CONTINUOUS}}}
    settings: dict[str, dict] = {name: {"formula": CONTINUOUS} for name in STEPS} | {"compare_models": two_models}
    settings["exposure"] = settings["table_two"] = {"formula": CONTINUOUS, **SETTINGS["exposure"]}
    settings["holdout"] = settings["compare_predictions"] = two_models | SETTINGS["holdout"]
    specs: dict[str, Any] = {name: settings[name] | {"steps": [{name: OPTIONS.get(name, {})}]} for name in STEPS}
    specs |= {f"default report, {name}": {"formula": CONTINUOUS, **keys} for name, keys in SETTINGS.items()}
    reportgen.run({"formula": CONTINUOUS}, frames[20_000])
    for name, spec in specs.items():
        grows(name, lambda rows, spec=spec: seconds(reportgen.run, spec, frames[rows]), 20_000)


def _design_seconds(name: str, frame: pd.DataFrame, **keys: Any) -> float:
    """Of a study design's default report, with its page."""
    workload = designs.WORKLOADS[name]
    return seconds(lambda: reportgen.run({"formula": workload.formula, **workload.keys, **keys}, frame).html)


def models(folder: Path) -> None:
    heading("A design's default report, in Python", "10,000 rows", "100,000 rows", "Growth")
    frames = {rows: designs.loans_with_designs(rows, 1) for rows in (10_000, 100_000)}
    for name in designs.WORKLOADS:
        _design_seconds(name, frames[10_000][:2_000])  # so that imports are not timed
        grows(name, lambda rows, name=name: _design_seconds(name, frames[rows]), 10_000)


def structures(folder: Path) -> None:
    heading("A design's default report, on 20,000 rows", "Usual", "Ten times", "Growth")
    frame = designs.loans_with_designs(20_000, 1)
    position = np.arange(len(frame))
    latent = frame.utilisation + np.random.default_rng(1).logistic(size=len(frame))
    columns: dict[tuple[str, str, int], Callable[[int], dict[str, Any]]] = {
        ("matched", "rows in a set", 20): lambda size: {"household": position // size},
        ("gee", "rows in a cluster", 20): lambda size: {"household": position // size},
        ("mixed", "clusters", 200): lambda count: {
            "branch": position % count,
            "restructured": (latent + np.sin(position % count) > 1.5).astype(int),
        },
        ("survey", "clusters", 400): lambda count: {"branch": position % count, "region": position % (count // 4)},
        ("ordinal", "categories", 5): lambda count: {"arrears": pd.qcut(latent, count, labels=False)},
        ("multinomial", "categories", 3): lambda count: {"arrears": pd.qcut(latent, count, labels=False)},
    }
    _design_seconds("survey", frame)
    for (name, what, usual), make in columns.items():
        grows(
            f"{name}: {usual} {what}",
            lambda size, name=name, make=make: _design_seconds(name, frame.assign(**make(size))),
            usual,
        )
    grows("imputed: 5 imputations", lambda count: _design_seconds("imputed", frame, impute={"imputations": count}), 5)


def levels(folder: Path) -> None:
    heading("A factor, on 50,000 rows", "50 levels", "500 levels", "Growth")
    for name, settings in {"default report": {}, "Wald report": LIKE_THE_PEER}.items():

        def measure(count: int, settings: dict = settings) -> float:
            data = tables.write(tables.loans(50_000, 1, count), folder / "data.csv")
            return timed_spec(
                {"data": str(data), "formula": "defaulted ~ branch + dti + score", **settings}, folder
            ).seconds

        grows(name, measure, 50)


def sources(folder: Path) -> None:
    heading("Source, through the command line", "20,000 rows", "200,000 rows", "Growth")
    writers: dict[str, Callable[[pd.DataFrame, Path], Any]] = {
        "data.csv": lambda table, path: table.to_csv(path, index=False),
        "data.csv.gz": lambda table, path: table.to_csv(path, index=False),
        "commas.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
        "data.parquet": tables.write,
        "data.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
        "data.xlsx": lambda table, path: table.to_excel(path, index=False),
        "data.dta": lambda table, path: table.to_stata(path, write_index=False),
        "data.db": lambda table, path: table.to_sql("loans", sqlite3.connect(path), if_exists="replace"),
    }
    for name in writers:

        def measure(rows: int, name: str = name) -> float:
            writers[name](tables.loans(rows, 1), folder / name)
            data = {"url": f"sqlite:///{name}", "query": "SELECT * FROM loans"} if name == "data.db" else name
            return timed_spec({"data": data, "formula": CONTINUOUS, **LIKE_THE_PEER}, folder).seconds

        grows(name, measure, 20_000)


def commands(folder: Path) -> None:
    heading("Command", "100,000 rows", "1,000,000 rows", "Growth")
    for rows in 100_000, 1_000_000:
        (own := folder / str(rows)).mkdir()
        timed_spec({"data": str(tables.write(tables.loans(rows, 1), own / "data.csv")), "formula": CONTINUOUS}, own)
    lines = {
        "check": "check {0}/spec.yaml",
        "init": "init {0}/data.csv --out {0}/starter.yaml",
        "predict": "predict {0}/out/models/main.json {0}/data.csv --out {0}/scored.csv",
        "verify": "verify {0}/spec.yaml {0}/out",
        "diff": "diff {0}/out {0}/out",
        **{f"render {kind}": f"render {{0}}/out --format {kind}" for kind in ("html", "md", "docx", "pdf", "xlsx")},
    }
    for name, line in lines.items():
        grows(name, lambda rows, line=line: timed(REPORTGEN, *line.format(folder / str(rows)).split()).seconds, 100_000)


def segments(folder: Path) -> None:
    heading("Segments of 1,000 rows", "20", "200", "Growth")
    outputs = {
        "default report": {},
        "one HTML file": {"formats": ["html"], "single_file": True},
        **{kind: {"formats": [kind]} for kind in ("docx", "pdf", "xlsx")},
    }
    for name, output in outputs.items():

        def measure(count: int, output: dict = output) -> float:
            data = tables.write(tables.loans(1_000 * count, 1, count), folder / "data.csv")
            spec = {"data": str(data), "formula": WORKLOADS["segments"][2], "segments": "branch", "output": output}
            return timed_spec(spec, folder).seconds

        grows(name, measure, 20)


def runs(folder: Path) -> None:
    heading("Reports of 1,000 rows", "10", "100", "Growth")

    def for_each(count: int) -> float:
        (site := folder / str(count)).mkdir()
        table = tables.loans(1_000 * count, 1, count)
        data = {"path": str(tables.write(table, site / "data.csv")), "where": "branch = '${name}'"}
        names = {"params": {"name": ""}, "for_each": {"name": list(table.branch.cat.categories)}}
        return timed_spec({"data": data, "formula": WORKLOADS["segments"][2], **names}, site).seconds

    grows("run, with for_each", for_each, 10)
    grows("index", lambda count: timed(REPORTGEN, "index", folder / str(count) / "out").seconds, 10)


def history(folder: Path) -> None:
    heading("Periods in the history", "24", "240", "Growth")
    spec = {"formula": CONTINUOUS, "history": str(folder / "history"), "period": "${n}", "params": {"n": 0}}
    spec["data"] = str(tables.write(tables.loans(2_000, 1), folder / "data.csv"))

    def measure(count: int) -> float:
        report = reportgen.run(spec, tables.loans(2_000, 2))  # other rows, or the next period would be stale
        for number in range(count):
            report.results.provenance.period = str(number)
            report.write(folder / "out", [])
        return timed_spec(spec, folder, "--param", f"n={count}").seconds

    grows("one more run", measure, 24)


def huge(folder: Path) -> None:
    heading("Parquet, default report", "Rows", "Time, peak memory")
    for name, formula, sizes in ("discrete", DISCRETE, (10, 100)), ("continuous", CONTINUOUS, (2, 20)):
        for millions in sizes:
            data = tables.write_loan_parts(millions * 1_000_000, 1, folder / f"{name}{millions}")
            row(name, f"{millions} million", timed_spec({"data": data, "formula": formula}, folder))


if __name__ == "__main__":
    every_part = steps, models, structures, levels, sources, commands, segments, runs, history, huge
    parts = {part.__name__: part for part in every_part}
    for part in chosen(list(parts), sys.argv[1:]):
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))
