"""How often each design's 95% interval holds the true coefficient: python benchmarks/coverage.py [RUNS] [DESIGN...]

Each design simulates one study from a seeded generator. Its term `x` has the true coefficient that it returns.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from timing import heading, row

import reportgen

Study = tuple[pd.DataFrame, dict, float]
DESIGNS: dict[str, Callable[[np.random.Generator], Study]] = {}
SLOPE = 0.5


def design(simulate: Callable[[np.random.Generator], Study]) -> Callable[[np.random.Generator], Study]:
    DESIGNS[simulate.__name__] = simulate
    return simulate


def events(random: np.random.Generator, risks: np.ndarray) -> np.ndarray:
    return (random.random(len(risks)) < risks).astype(int)


def related_events(random: np.random.Generator, risks: np.ndarray, cluster: np.ndarray, share: float) -> np.ndarray:
    """A normal copula relates a cluster's cases, and leaves each one's own risk as it is."""
    common = random.normal(size=cluster.max() + 1)[cluster]
    latent = np.sqrt(share) * common + np.sqrt(1 - share) * random.normal(size=len(risks))
    return (ndtr(latent) < risks).astype(int)


@design
def survey(random: np.random.Generator) -> Study:
    """15 strata of 3 clusters. Events are sampled at twice the rate of the rest, so the weights matter."""
    psu = np.repeat(np.arange(45), 80)
    x = random.normal(size=len(psu)) + random.normal(size=45)[psu] / 2
    y = related_events(random, expit(-1 + SLOPE * x), psu, 0.05)
    chance = np.where(y == 1, 0.8, 0.4) * np.where(x > 0, 1, 0.6)
    rows = pd.DataFrame({"x": x, "y": y, "psu": psu, "stratum": psu // 3, "w": 1 / chance})
    keys = {"weights": "w", "strata": "stratum", "cluster": "psu"}
    return rows[random.random(len(psu)) < chance], {"survey": keys}, SLOPE


@design
def matched(random: np.random.Generator) -> Study:
    """150 sets of four, each with a risk of its own."""
    sets = np.repeat(np.arange(150), 4)
    level = random.normal(size=150)[sets]
    x = level + random.normal(size=len(sets))
    rows = pd.DataFrame({"x": x, "y": events(random, expit(level - 0.5 + SLOPE * x)), "set": sets})
    return rows, {"formula": "y ~ x + strata(set)"}, SLOPE


@design
def mixed(random: np.random.Generator) -> Study:
    """40 sites of 20."""
    site = np.repeat(np.arange(40), 20)
    x = random.normal(size=len(site)) + random.normal(size=40)[site]
    y = events(random, expit(-0.5 + SLOPE * x + 0.8 * random.normal(size=40)[site]))
    return pd.DataFrame({"x": x, "y": y, "site": site}), {"formula": "y ~ x + (1 | site)"}, SLOPE


def mixed_between(random: np.random.Generator, count: int) -> Study:
    """Half of the sites are treated, which is the hardest case for few of them. Each holds 30."""
    x = np.arange(count) % 2
    events = random.binomial(30, expit(-0.5 + SLOPE * x + 0.6 * random.normal(size=count)))
    rows = pd.DataFrame({"x": x, "events": events, "n": 30, "site": range(count)})
    return rows, {"formula": "events / n ~ x + (1 | site)"}, SLOPE


DESIGNS["mixed_40_clusters"] = partial(mixed_between, count=40)
DESIGNS["mixed_12_clusters"] = partial(mixed_between, count=12)


def clustered(random: np.random.Generator, count: int, spec: dict) -> Study:
    """Half of the clusters are treated. They hold from 20 to 40 cases each."""
    site = np.repeat(np.arange(count), random.integers(20, 41, count))
    x = site % 2
    rows = pd.DataFrame({"x": x, "y": related_events(random, expit(-0.5 + SLOPE * x), site, 0.1), "site": site})
    return rows, spec | {"standard_errors": {"cluster": "site"}}, SLOPE


DESIGNS["gee"] = partial(clustered, count=40, spec={"method": "gee"})
DESIGNS["gee_12_clusters"] = partial(clustered, count=12, spec={"method": "gee"})
for clusters in 8, 12, 20, 40:
    DESIGNS[f"{clusters}_clusters"] = partial(clustered, count=clusters, spec={})


@design
def risk_ratios(random: np.random.Generator) -> Study:
    x, z = random.integers(2, size=500), random.random(500)
    rows = pd.DataFrame({"x": x, "z": z, "y": events(random, np.exp(-1.5 + SLOPE * x + 0.5 * z))})
    return rows, {"formula": "y ~ x + z", "method": "modified_poisson"}, SLOPE


@design
def ordinal(random: np.random.Generator) -> Study:
    x = random.normal(size=400)
    y = np.searchsorted([-1, 0, 1.5], SLOPE * x + random.logistic(size=400))
    return pd.DataFrame({"x": x, "y": y}), {"family": "ordinal"}, SLOPE


@design
def multinomial(random: np.random.Generator) -> Study:
    x = random.normal(size=400)
    utility = np.outer(x, [0, SLOPE, -0.3]) + random.gumbel(size=(400, 3))
    return pd.DataFrame({"x": x, "y": np.array(list("abc"))[utility.argmax(axis=1)]}), {"family": "multinomial"}, SLOPE


@design
def imputed(random: np.random.Generator) -> Study:
    """x is missing in about 30% of the rows, by z and the outcome, which biases a complete-case analysis."""
    z = random.normal(size=500)
    x = z / 2 + random.normal(size=500)
    y = events(random, expit(-0.5 + SLOPE * x + 0.4 * z))
    x[random.random(500) < expit(-1.4 + y + 0.7 * z * y)] = np.nan
    return pd.DataFrame({"x": x, "z": z, "y": y}), {"formula": "y ~ x + z", "impute": {"imputations": 20}}, SLOPE


def covers(name: str, seed: int) -> bool:
    rows, spec, truth = DESIGNS[name](np.random.default_rng([seed, 2027]))
    terms = reportgen.run({"formula": "y ~ x", "steps": ["coefficients"]} | spec, rows).tables["coefficients"]
    term = terms[terms.term == "x"].iloc[0]
    return bool(term.conf_low <= truth <= term.conf_high)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    heading("Design", f"Coverage in {runs:,} studies")
    with ProcessPoolExecutor() as pool:
        for name in sys.argv[2:] or DESIGNS:
            row(name, f"{np.mean(list(pool.map(partial(covers, name), range(runs), chunksize=10))):.1%}")
