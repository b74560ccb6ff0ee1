"""Row weights. A whole weight is so many rows. Other weights say only how rows compare with each other."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from miner.errors import InputError
from miner.kernels import Array
from miner.tables.columns import on_number_line, plain_series
from miner.tables.conversion import Conversion

# Beyond this, doubles no longer count every row.
_HEAVIEST = 1e12


def read_weights(column: pl.Series) -> Array:
    name = column.name
    try:
        numbers = Conversion("double").apply(column.cast(pl.UInt8) if column.dtype == pl.Boolean else column)
    except InputError as error:
        raise InputError(
            f"The weights in column {name!r} must be numbers. {str(error).partition(', but')[0]}."
        ) from error
    weights = on_number_line(plain_series(numbers)).to_numpy()
    if len(wrong := weights[~((weights >= 0) & (weights <= _HEAVIEST))]):
        held = "a missing value" if np.isnan(wrong[0]) else f"{wrong[0]:g}"
        raise InputError(f"A weight must be from 0 to {_HEAVIEST:g}, but column {name!r} has {held}. Mend those rows.")
    return weights


@dataclass(frozen=True)
class WeightSums:
    """What the scale of some weights follows from. These add up over shards."""

    total: float = 0.0
    squares: float = 0.0
    are_whole: bool = True

    @classmethod
    def of(cls, weights: Array | None) -> WeightSums:
        if weights is None:
            return cls()
        return cls(float(weights.sum()), float(weights @ weights), bool((weights == np.floor(weights)).all()))

    def __add__(self, other: WeightSums) -> WeightSums:
        return WeightSums(self.total + other.total, self.squares + other.squares, self.are_whole and other.are_whole)

    @property
    def tested(self) -> float:
        """The factor that makes weights rows for a test: it scales their sum to Kish's effective sample size."""
        return 1.0 if self.are_whole else self.total / self.squares

    @property
    def shown(self) -> float:
        """The factor for figures. Weights that add up to 1 would otherwise give every rule a strength of 0."""
        return max(self.tested, 1.0)
