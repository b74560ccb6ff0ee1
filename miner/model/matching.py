"""Which rows of a frame satisfy which rules. Prediction and every stored figure go through here."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

import polars as pl

from miner.model.conditions import Condition

_BLOCK_BITS = 1 << 28


def matches(
    frame: pl.DataFrame, premises: Sequence[tuple[Condition, ...]], extra_bits: int = 0
) -> Iterator[tuple[slice, list[pl.Series]]]:
    """Blocks of rows, each with a Boolean series for every premise.

    Blocks bound the caller's memory too, if it holds `extra_bits` more for each row.
    """
    schema = frame.schema
    distinct = {c: i for i, c in enumerate(dict.fromkeys(c for premise in premises for c in premise))}
    tests = [c.expr(schema[c.attribute]).fill_null(False).alias(str(i)) for c, i in distinct.items()]
    step = max(1, _BLOCK_BITS // (len(premises) + len(tests) + extra_bits + 1))
    for start in range(0, frame.height if premises else 0, step):
        block = frame.slice(start, step)
        holds, always = block.select(tests).get_columns(), pl.repeat(True, block.height, eager=True)
        rows = slice(start, start + step)
        yield rows, [reduce(and_, [holds[distinct[c]] for c in p] or [always]) for p in premises]
