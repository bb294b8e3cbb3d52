"""Large tables take quicker ways, which must give the same patterns."""

import numpy as np
import pandas as pd
import pytest

from reportgen.data import patterns
from reportgen.data.pooling import pool_equal_rows
from reportgen.data.tally import Tally


@pytest.mark.parametrize("repeats", [0, 1, 40])
def test_equal_rows_are_pooled_in_an_order_that_ignores_the_sources(read, monkeypatch, repeats):
    monkeypatch.setattr(patterns, "_SORTED_UP_TO", 10)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"y": random.integers(0, 2, 50), "x": np.arange(50) / 4, "g": np.resize(["a", "b"], 50)})
    table = pd.concat([table, table[:repeats].assign(y=1)])
    sample, backwards = (read(formula="y ~ x + g", frame=rows).subject.sample for rows in (table, table[::-1]))
    expected, order = table.groupby("x").y.agg(["sum", "count"]), np.argsort(sample.columns["x"])
    assert np.array_equal(np.column_stack([sample.events, sample.trials])[order], expected)
    assert np.array_equal(sample.columns["x"], backwards.columns["x"])


@pytest.mark.parametrize("seed", range(20))
def test_pooling_by_one_sort_agrees_with_pandas(seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 200)
    rows = pd.DataFrame({"s": random.integers(-1, 3, size), "x": random.choice([np.nan, 0, 1.5, 2, 7], size)})
    rows = rows.assign(g=random.integers(4, size=size), events=random.integers(3, size=size).astype(float))
    digests = pd.util.hash_pandas_object(rows[["x", "g"]], index=False).to_numpy()
    columns = {name: column.to_numpy() for name, column in rows.items()}
    found = pd.DataFrame(pool_equal_rows(columns | {"digest": digests}, ["s", "x", "g"], ["s"]))
    expected = rows.groupby(["s", "x", "g"], dropna=False, as_index=False).sum()
    assert found.s.is_monotonic_increasing
    pd.testing.assert_frame_equal(found.sort_values(["s", "x", "g"], ignore_index=True), expected)


def test_unequal_rows_that_share_a_digest_stay_apart():
    found = pool_equal_rows(
        {"x": np.array([1.0, 2.0]), "events": np.array([0.0, 1.0]), "digest": np.zeros(2)}, ["x"], []
    )
    assert sorted(zip(found["x"], found["events"], strict=True)) == [(1, 0), (2, 1)]


@pytest.mark.parametrize("seed", range(20))
def test_a_tally_agrees_with_pandas(seed):
    random = np.random.default_rng(seed)
    trials = random.choice([1, 1, 1, 3, 0.25, 1e-20], 300)
    rows = pd.DataFrame({"events": trials * random.integers(2, size=300), "trials": trials})
    values = random.normal(0, 20, 300).round(seed % 3)
    tally, expected = Tally.of(values, rows.events.to_numpy(), trials), rows.groupby(values).sum()
    np.testing.assert_array_equal(tally.values, expected.index)
    np.testing.assert_allclose(np.column_stack([tally.events, tally.trials]), expected, rtol=1e-12)


def test_zero_and_minus_zero_are_one_value(read, monkeypatch):
    monkeypatch.setattr(patterns, "_SORTED_UP_TO", 1)
    assert len(read(frame=pd.DataFrame({"y": [0, 1, 0], "x": [0.0, -0.0, 1.0]})).subject.sample) == 2


def test_a_wide_table_is_read_like_a_narrow_one(read, write_columns):
    write_columns(**{f"x{number}": ["a", "b", "b", ""] if number % 2 else [1, 2, 3, 4] for number in range(120)})
    found = read({"path": "t.csv", "where": "x0 > 1"}, "y ~ .")
    assert (found.counts, found.cases["x118"], found.cases["x119"]) == ((4, 2), [2, 3], ["b", "b"])
