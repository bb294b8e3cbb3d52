"""Large tables take quicker ways, which must give the same patterns."""

import numpy as np
import pandas as pd
import pytest

from reportgen.data import patterns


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


def test_zero_and_minus_zero_are_one_value(read, monkeypatch):
    monkeypatch.setattr(patterns, "_SORTED_UP_TO", 1)
    assert len(read(frame=pd.DataFrame({"y": [0, 1, 0], "x": [0.0, -0.0, 1.0]})).subject.sample) == 2


def test_a_wide_table_is_read_like_a_narrow_one(read, write_columns):
    write_columns(**{f"x{number}": ["a", "b", "b", ""] if number % 2 else [1, 2, 3, 4] for number in range(120)})
    found = read({"path": "t.csv", "where": "x0 > 1"}, "y ~ .")
    assert (found.counts, found.cases["x118"], found.cases["x119"]) == ((4, 2), [2, 3], ["b", "b"])
