"""Which rows of a frame satisfy which rules. Prediction and every stored figure go through here."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from miner.conditions import Condition

_BLOCK_CELLS = 1 << 24


def matches(
    frame: pl.DataFrame, premises: Sequence[tuple[Condition, ...]], extra_width: int = 0
) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
    """Blocks of rows, each with its matches as [premises, rows]. Blocks bound the memory of the caller too,
    which holds `extra_width` more cells for each row.
    """
    schema = frame.schema
    distinct = {c: i for i, c in enumerate(dict.fromkeys(c for premise in premises for c in premise))}
    tests = [c.expr(schema[c.attribute]).fill_null(False).alias(str(i)) for c, i in distinct.items()]
    step = max(1, _BLOCK_CELLS // (len(premises) + len(tests) + extra_width + 1))
    for start in range(0, frame.height if premises else 0, step):
        holds = [column.to_numpy() for column in frame.slice(start, step).select(tests)]
        block = np.ones((len(premises), len(holds[0])), np.bool_)
        for match, premise in zip(block, premises, strict=True):
            for condition in premise:
                match &= holds[distinct[condition]]
        yield slice(start, start + step), block
