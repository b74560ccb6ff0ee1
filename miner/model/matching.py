"""Which rows of a frame satisfy which rules. Prediction and every stored figure go through here."""

import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache, reduce
from itertools import takewhile
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from miner.kernels import Array
from miner.model.conditions import COMPARISONS, Condition
from miner.tables.columns import plain
from miner.values import NUMBERS, to_text

_BLOCK_BITS = 1 << 28
# Thousands of rules get so much more room, as on fewer rows a step costs less than calling it does.
_WORTHWHILE_ROWS, _MORE_ROOM = 1 << 16, 4
# Looking a text up takes as long as ten comparisons, and setting one up as long as running it on so many rows.
_FEW_TEXTS, _SETUP_ROWS = 8, 20_000


def satisfies(condition: Condition, dtype: pl.DataType, *, is_long: bool = False) -> pl.Expr:
    """True where a column of this dtype satisfies the condition; false or null elsewhere."""
    column = plain(condition.attribute, dtype)
    if dtype.is_numeric() and _is_single(condition, dtype):
        column, dtype = column.cast(pl.Float32), pl.Float32()
    present = column.is_not_nan().fill_null(False) if dtype.is_float() else column.is_not_null()
    if condition.operator in ("is null", "is not null"):
        return ~present if condition.operator == "is null" else present
    if condition.bounds:
        tests = (COMPARISONS[sign](column, _typed(condition, at, dtype)) for sign, at in condition.bounds)
        test: pl.Expr = reduce(operator.and_, tests)
        if condition.hi is not None:
            return test
    elif len(condition.values) == 1:
        test = column == _typed(condition, condition.values[0], dtype)
    elif condition.type in NUMBERS or (is_long and len(condition.values) <= _FEW_TEXTS):
        test = pl.any_horizontal(column == _typed(condition, value, dtype) for value in condition.values)
    else:
        test = column.is_in(condition.values)
    test = ~test if condition.operator in ("!=", "not in") else test
    return test & present if dtype.is_float() else test


def _is_single(condition: Condition, dtype: pl.DataType) -> bool:
    """Whether to compare in single precision, as only there 0.7 is the same number whichever side has it."""
    return condition.type == "float" or dtype == pl.Float32


def _typed(condition: Condition, value: Any, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_decimal():
        return pl.lit(Decimal(to_text(value)))
    if dtype.is_float():
        return pl.lit(float(value), dtype)
    if isinstance(value, datetime) and isinstance(dtype, pl.Datetime):
        # A time without a zone is taken for UTC, as in the store.
        return pl.lit(value.replace(tzinfo=UTC if dtype.time_zone else None))
    return pl.lit(value)


@dataclass(frozen=True)
class Block:
    """Which of some rows satisfy each premise. `words` is [premises, words], with a bit for each row."""

    words: Array
    n_rows: int

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, premise: int) -> pl.Series:
        return pl.Series(pa.Array.from_buffers(pa.bool_(), self.n_rows, [None, pa.py_buffer(self.words[premise])]))

    def __iter__(self) -> Iterator[pl.Series]:
        return map(self.__getitem__, range(len(self)))

    def first(self) -> Array:
        """The number of the first premise that each row satisfies, from 1, or 0 for none.

        A row is `left` by a run of premises. Bit b of that run's length is the parity of every 2^b-th of them.
        """
        left = ~np.zeros(self.words.shape[1], np.uint64)
        parities = [np.zeros_like(left) for _ in range(len(self).bit_length())]
        for number, words in enumerate(self.words, 1):
            left &= ~words
            for parity in parities[: (number & -number).bit_length()]:
                parity ^= left
        passed = sum(self._flags(parity) * np.int32(2**bit) for bit, parity in enumerate(parities))
        return np.asarray((passed + 1) * (passed < len(self)))

    def total(self, premise: int, weights: Array | None, among: Array | None = None) -> float:
        """The weight of the rows that satisfy a premise, of all or `among` some that are `packed`."""
        words = self.words[premise] if among is None else self.words[premise] & among
        return float(np.bitwise_count(words).sum() if weights is None else weights @ self._flags(words))

    def _flags(self, words: Array) -> Array:
        return np.unpackbits(words.view(np.uint8), count=self.n_rows, bitorder="little").view(bool)


def packed(flags: pl.Series) -> Array:
    """A Boolean series without nulls as words. Arrow holds it so already, but perhaps from the middle of a byte."""
    words, n_bytes = np.zeros((len(flags) + 63) // 64, np.uint64), (len(flags) + 7) // 8
    bits = pa.concat_arrays([flags.rechunk().to_arrow()]).buffers()[1]
    words.view(np.uint8)[:n_bytes] = np.frombuffer(bits, np.uint8, n_bytes)
    words[-1] &= np.uint64(2 ** (len(flags) % 64 or 64) - 1)
    return words


def matches(
    frame: pl.DataFrame, premises: Sequence[tuple[Condition, ...]], extra_bits: int = 0
) -> Iterator[tuple[slice, Block]]:
    """Blocks of rows, each with its place in the frame.

    Blocks bound the caller's memory too, if it holds `extra_bits` more for each row.
    """
    schema = frame.schema
    # With the commonest conditions first, premises most often begin alike.
    distinct: dict[Condition, int] = {}
    numbers = {
        c: [distinct.setdefault(side, len(distinct)) for side in _sides(c)]
        for c, _ in Counter(c for premise in premises for c in premise).most_common()
    }
    paths = sorted((sorted(i for c in premise for i in numbers[c]), place) for place, premise in enumerate(premises))
    dtypes = tuple({c.attribute: schema[c.attribute] for c in distinct}.items())
    tests = _tests(tuple(distinct), dtypes, is_long=frame.height > _SETUP_ROWS)
    step = max(1, _BLOCK_BITS // (len(premises) + len(tests) + extra_bits + 1))
    step = max(step, min(_WORTHWHILE_ROWS, _MORE_ROOM * step))
    for start in range(0, frame.height if premises else 0, step):
        block = frame.slice(start, step)
        holds = list(map(packed, block.select(tests).get_columns()))
        always = packed(pl.repeat(True, block.height, eager=True))
        yield slice(start, start + step), Block(_conjunctions(paths, holds, always), block.height)


def _sides(condition: Condition) -> list[Condition]:
    """An interval as a condition for each end, since many rules have far fewer ends than intervals."""
    if condition.operator != "between":
        return [condition]
    name, type = condition.attribute, condition.type
    return [
        Condition.interval(name, type, condition.lo, None, lo_closed=condition.lo_closed),
        Condition.interval(name, type, None, condition.hi, hi_closed=condition.hi_closed),
    ]


@lru_cache(4)
def _tests(
    conditions: tuple[Condition, ...], dtypes: tuple[tuple[str, pl.DataType], ...], *, is_long: bool
) -> list[pl.Expr]:
    """The same rules are applied several times running, and on a few rows this takes longer than applying them."""
    schema = dict(dtypes)
    tests = (satisfies(c, schema[c.attribute], is_long=is_long) for c in conditions)
    return [test.fill_null(False).alias(str(i)) for i, test in enumerate(tests)]


def _conjunctions(paths: list[tuple[list[int], int]], holds: list[Array], always: Array) -> Array:
    """For each place, the AND of `holds` along its path. Each path reuses the start that it shares with the last."""
    found, last, partial = np.empty((len(paths), len(always)), np.uint64), list[int](), [always]
    for path, place in paths:
        del partial[1 + sum(takewhile(bool, map(operator.eq, path, last, strict=False))) :]
        for i in path[len(partial) - 1 :]:
            partial.append(partial[-1] & holds[i])
        found[place], last = partial[-1], path
    return found
