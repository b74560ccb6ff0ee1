"""Synthetic tables whose truth is known. The decision is `class`."""

import numpy as np
import polars as pl

from miner.kernels import Array

PLANTED_RULES = (
    {"a0": (0.2, 0.5), "a1": (0.6, None)},
    {"a2": (None, 0.3), "a3": (0.4, 0.8)},
    {"a4": (0.7, None), "a5": (None, 0.6), "a6": (0.3, None)},
    {"a7": (0.35, 0.65), "a8": (None, 0.4)},
)
PLANTED_REDUCT = ("a3", "a9", "a15", "a21", "a27", "a33")


def _table(columns: Array, truth: Array, flipped: float, rng: np.random.Generator) -> pl.DataFrame:
    labels = truth ^ (rng.random(len(truth)) < flipped)
    return pl.DataFrame({f"a{i}": column for i, column in enumerate(columns)} | {"class": labels.astype(int)})


def planted_truth(frame: pl.DataFrame) -> Array:
    """What the planted rules say of each row."""
    rules = (
        pl.all_horizontal(pl.col(name).is_between(lo or -1, hi or 2, "right") for name, (lo, hi) in rule.items())
        for rule in PLANTED_RULES
    )
    return frame.select(pl.any_horizontal(rules)).to_series().to_numpy()


def planted_rules(rows: int, seed: int = 0, columns: int = 20) -> pl.DataFrame:
    """Uniform columns, positive where any of four rules holds, with 5% of labels flipped."""
    rng = np.random.default_rng(seed)
    values = rng.random((columns, rows))
    return _table(values, planted_truth(pl.DataFrame({f"a{i}": values[i] for i in range(9)})), 0.05, rng)


def planted_reduct(rows: int, seed: int = 0) -> pl.DataFrame:
    """40 columns of 0 to 3, positive where six of them add up to more than 9, with 5% of labels flipped."""
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 4, (40, rows))
    return _table(values, values[[int(name[1:]) for name in PLANTED_REDUCT]].sum(axis=0) > 9, 0.05, rng)


def xor(rows: int, seed: int = 0, flipped: float = 0.0) -> pl.DataFrame:
    """XOR of a3 and a7 at 0.5, among ten other uniform columns."""
    rng = np.random.default_rng(seed)
    values = rng.random((12, rows))
    return _table(values, (values[3] > 0.5) ^ (values[7] > 0.5), flipped, rng)


def noise(seed: int) -> pl.DataFrame:
    """Labels that owe nothing to the columns. Size, class shares and categories all vary with the seed."""
    rng = np.random.default_rng(seed)
    rows, width = int(rng.choice([50, 200, 1000, 5000])), int(rng.choice([3, 10, 40]))

    def categories(most: int) -> Array:
        n = int(rng.integers(2, most + 1))
        return rng.choice([f"v{i}" for i in range(n)], rows, p=0.9 * rng.dirichlet(np.ones(n)) + 0.1 / n)

    columns = {f"a{i}": rng.normal(size=rows) if i % 3 else categories(20) for i in range(width)}
    labels = categories(5)
    labels[:2] = "v0", "v1"
    return pl.DataFrame(columns | {"class": labels})
