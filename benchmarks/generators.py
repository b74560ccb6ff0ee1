"""Synthetic tables whose truth is known. The decision is `class`."""

import numpy as np
import polars as pl

from miner.kernels import Array

Box = dict[str, tuple[float | None, float | None]]

PLANTED_RULES: tuple[Box, ...] = (
    {"a0": (0.2, 0.5), "a1": (0.6, None)},
    {"a2": (None, 0.3), "a3": (0.4, 0.8)},
    {"a4": (0.7, None), "a5": (None, 0.6), "a6": (0.3, None)},
    {"a7": (0.35, 0.65), "a8": (None, 0.4)},
)
PLANTED_SEGMENTS: tuple[tuple[Box, float], ...] = (
    ({"a0": (0.8, None), "a1": (None, 0.1)}, 0.3),
    ({"a2": (0.4, 0.6), "a3": (0.7, None)}, 0.1),
    ({"a4": (None, 0.5), "a5": (0.5, None), "a6": (0.6, None)}, 0.04),
)
PLANTED_REDUCT = ("a3", "a9", "a15", "a21", "a27", "a33")


def _table(columns: Array, truth: Array, flipped: float, rng: np.random.Generator) -> pl.DataFrame:
    labels = truth ^ (rng.random(len(truth)) < flipped)
    return pl.DataFrame({f"a{i}": column for i, column in enumerate(columns)} | {"class": labels.astype(int)})


def _inside(box: Box) -> pl.Expr:
    return pl.all_horizontal(pl.col(name).is_between(lo or -1, hi or 2, "right") for name, (lo, hi) in box.items())


def planted_truth(frame: pl.DataFrame) -> Array:
    """What the planted rules say of each row."""
    return frame.select(pl.any_horizontal(map(_inside, PLANTED_RULES))).to_series().to_numpy()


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


def _categories(rows: int, most: int, rng: np.random.Generator) -> Array:
    n = int(rng.integers(2, most + 1))
    return rng.choice([f"v{i}" for i in range(n)], rows, p=0.9 * rng.dirichlet(np.ones(n)) + 0.1 / n)


def _noise_columns(rows: int, width: int, rng: np.random.Generator) -> dict[str, Array]:
    return {f"a{i}": rng.normal(size=rows) if i % 3 else _categories(rows, 20, rng) for i in range(width)}


def noise(seed: int) -> pl.DataFrame:
    """Labels that owe nothing to the columns. Size, class shares and categories all vary with the seed."""
    rng = np.random.default_rng(seed)
    rows, width = int(rng.choice([50, 200, 1000, 5000])), int(rng.choice([3, 10, 40]))
    columns, labels = _noise_columns(rows, width, rng), _categories(rows, 5, rng)
    labels[:2] = "v0", "v1"
    return pl.DataFrame(columns | {"class": labels})


def rare_noise(seed: int, rate: float) -> pl.DataFrame:
    """The columns of `noise`, on enough rows for two classes of which one has this rate."""
    rng = np.random.default_rng(seed)
    rows, width = int(rng.choice([1000, 5000, 20_000])), int(rng.choice([5, 15, 40]))
    return pl.DataFrame(_noise_columns(rows, width, rng) | {"class": (rng.random(rows) < rate).astype(int)})


def planted_segments(rows: int, seed: int = 0, columns: int = 20) -> pl.DataFrame:
    """Uniform columns. A row has the rate of the first of `PLANTED_SEGMENTS` that it lies in, or else 1%."""
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({f"a{i}": rng.random(rows) for i in range(columns)})
    rates = frame.select(pl.coalesce(*(pl.when(_inside(box)).then(rate) for box, rate in PLANTED_SEGMENTS), 0.01))
    return frame.with_columns(pl.Series("class", (rng.random(rows) < rates.to_series().to_numpy()).astype(int)))


def planted_outcomes(rows: int, kind: str, seed: int = 0, columns: int = 20) -> pl.DataFrame:
    """`planted_segments` with a number or a time for a `target`.

    A number has noise of spread 10 around 130, 120, 110 and so on down. A time is exponential at the segment's rate,
    and is censored at random unless it has the `event`.
    """
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({f"a{i}": rng.random(rows) for i in range(columns)})

    def by_segment(values: list[float], rest: float) -> Array:
        arms = (pl.when(_inside(box)).then(value) for (box, _), value in zip(PLANTED_SEGMENTS, values, strict=True))
        return frame.select(pl.coalesce(*arms, rest)).to_series().to_numpy()

    if kind == "number":
        means = by_segment([100.0 + 10 * k for k in range(len(PLANTED_SEGMENTS), 0, -1)], 100.0)
        return frame.with_columns(target=means + rng.normal(0, 10, rows))
    times = rng.exponential(1 / by_segment([rate for _, rate in PLANTED_SEGMENTS], 0.01))
    return _censored(frame, times, rng.uniform(0, 100, rows))


def _censored(frame: pl.DataFrame, times: Array, ends: Array) -> pl.DataFrame:
    return frame.with_columns(target=np.minimum(times, ends), event=times <= ends)


def noise_outcomes(seed: int, kind: str) -> pl.DataFrame:
    """The columns of `noise`, beside a number or a time that owes them nothing. Its shape varies with the seed."""
    rng = np.random.default_rng(seed)
    rows, width = int(rng.choice([50, 200, 1000, 5000])), int(rng.choice([3, 10, 40]))
    frame = pl.DataFrame(_noise_columns(rows, width, rng))
    if kind == "time":
        return _censored(frame, rng.weibull(rng.choice([0.7, 1, 2]), rows), rng.uniform(0, rng.choice([0.5, 3]), rows))
    claims = rng.lognormal(0, 1, rows) * (rng.random(rows) < 0.2)
    shapes = rng.normal(size=rows), rng.lognormal(0, 1.5, rows), rng.standard_t(2, rows), claims
    return frame.with_columns(target=shapes[seed % len(shapes)])
