"""Synthetic tables for the benchmarks. No value in them describes anyone."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

_PART = 5_000_000


def loans(rows: int, seed: int, branches: int = 200) -> pd.DataFrame:
    random = np.random.default_rng([seed, rows])

    def category(names: list[str], weights: list[float]) -> pd.Categorical:
        return pd.Categorical.from_codes(random.choice(len(names), rows, p=np.divide(weights, sum(weights))), names)

    table = pd.DataFrame({"loan_id": np.arange(rows)})
    table["branch"] = category([f"B{number:04}" for number in range(branches)], [1] * branches)
    table["grade"] = category(list("ABCDEF"), [5, 7, 6, 4, 2, 1])
    table["purpose"] = category(["car", "card", "home", "medical", "other"], [11, 5, 4, 3, 2])
    table["age"] = random.integers(21, 76, rows)
    table["term"] = np.where(random.random(rows) < 0.3, 60, 36)
    table["income"] = np.exp(random.normal(11, 0.5, rows)).round(2)
    table["dti"] = random.gamma(4, 4.5, rows).round(2)
    table["utilisation"] = random.beta(2, 2, rows).round(4)
    grade = table.grade.cat.codes.astype(float)
    table["score"] = (720 - 12 * grade + random.normal(0, 30, rows)).round(1)
    risk = -2.3 + 0.3 * grade + 0.1 * table.purpose.cat.codes - 0.01 * (table.age - 45) + 0.012 * (table.term - 36)
    risk += -0.3 * (np.log(table.income) - 11) + 0.02 * (table.dti - 18) + table.utilisation / 2
    table["defaulted"] = (random.logistic(size=rows) < risk - (table.score - 700) / 200).astype(np.int8)
    return table


def cohort(rows: int, seed: int) -> pd.DataFrame:
    """Shaped like a heart study: 16 columns, some with missing values, and an event in about 15% of the rows."""
    random = np.random.default_rng(seed)
    shares = {"male": 0.43, "smoker": 0.5, "treated": 0.03, "stroke": 0.01, "hypertensive": 0.3, "diabetic": 0.03}
    table = pd.DataFrame({name: (random.random(rows) < share).astype(int) for name, share in shares.items()})
    table["age"], table["education"] = random.integers(32, 71, rows), random.integers(1, 5, rows)
    table["cigarettes"] = table.smoker * random.integers(1, 41, rows)
    centres = {"cholesterol": 235, "systolic": 130, "diastolic": 82, "bmi": 25.5, "pulse": 75, "glucose": 80}
    for name, centre in centres.items():
        table[name] = (centre * np.exp(random.normal(0, 0.17, rows))).round(2 if name == "bmi" else 0)
    risk = (
        -8.9 + 0.065 * table.age + 0.6 * table.male + 0.4 * table.smoker + 0.017 * table.systolic + table.glucose / 80
    )
    table["disease"] = (random.logistic(size=rows) < risk).astype(int)
    for name, share in {"glucose": 0.09, "cholesterol": 0.012, "bmi": 0.005}.items():
        table.loc[random.random(rows) < share, name] = np.nan
    return table


def write(table: pd.DataFrame, path: Path) -> Path:
    relation = duckdb.from_df(table)
    (relation.write_parquet if path.suffix == ".parquet" else relation.write_csv)(str(path))
    return path


def write_loan_parts(rows: int, seed: int, folder: Path) -> str:
    """More loans than memory holds at once, as Parquet files. Gives their glob."""
    folder.mkdir()
    for part, start in enumerate(range(0, rows, _PART)):
        write(loans(min(_PART, rows - start), seed + part), folder / f"{part:03}.parquet")
    return str(folder / "*.parquet")
