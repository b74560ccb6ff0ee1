"""The key by which a row is drawn into a pool: a hash of its values, whatever the width of their types.

It is DuckDB 2's `hash(seed, value, ..., 0)`, with text as it is, and all else as a double that is NaN where missing.
So a database can pass over the rows that will not be drawn: see `miner.work.Sieve`.
"""

import numpy as np
import polars as pl

from miner.kernels import Array, inner, kernel, read_only
from miner.tables.columns import on_number_line, plain_series, type_of

_MIXER, _NULL, _NAN = np.uint64(0xD6E8FEB86659FD93), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x7FF8000000000000)
_TEXT_SEED, _TEXT_LENGTH = np.uint64(0xE17A1465), np.uint64(0xC6A4A7935BD1E995)


def seed_value(seed: int) -> float:
    return float(np.random.SeedSequence(seed).generate_state(1)[0])


def row_keys(frame: pl.DataFrame, seed: int) -> Array:
    keys = np.zeros(frame.height, np.uint64)
    _fold_numbers(keys, read_only(np.full(frame.height, seed_value(seed))))
    for column in frame.get_columns() if frame.height else ():
        if type_of(column.dtype) == "text":
            texts = plain_series(column).rechunk()
            held = texts.fill_null("").to_arrow(compat_level=pl.CompatLevel.oldest())
            _, ends, text = held.buffers()
            ends, is_missing = np.frombuffer(ends, np.int64)[held.offset :], read_only(texts.is_null().to_numpy())
            _fold_texts(keys, ends, np.frombuffer(text, np.uint8), is_missing)
            continue
        start = 0
        # Each chunk is read where it lies, which spares a copy of the column.
        for chunk in (column.cast(pl.Float64) if column.dtype.is_float() else on_number_line(column)).get_chunks():
            _fold_numbers(keys[start : start + len(chunk)], read_only(chunk.to_numpy()))
            start += len(chunk)
    return (keys ^ (keys >> np.uint64(32))) * _MIXER


@inner
def _scrambled(word: np.uint64) -> np.uint64:
    return np.uint64((word ^ (word >> np.uint64(32))) * _MIXER)


@inner
def _mixed(word: np.uint64) -> np.uint64:
    word = _scrambled(_scrambled(word))
    return np.uint64(word ^ (word >> np.uint64(32)))


@kernel
def _fold_numbers(keys: Array, numbers: Array) -> None:
    for i in range(len(keys)):
        # One NaN for all, and one zero for both signs.
        bits = np.float64(numbers[i] + 0.0).view(np.uint64) if numbers[i] == numbers[i] else _NAN
        keys[i] = _scrambled(keys[i]) ^ _mixed(bits)


@kernel
def _fold_texts(keys: Array, ends: Array, text: Array, is_missing: Array) -> None:
    for i in range(len(keys)):
        hashed = _TEXT_SEED ^ (np.uint64(ends[i + 1] - ends[i]) * _TEXT_LENGTH)
        for start in range(ends[i], ends[i + 1], 8):
            word = np.uint64(0)
            for place in range(min(8, ends[i + 1] - start)):
                word |= np.uint64(text[start + place]) << np.uint64(8 * place)
            hashed = (hashed ^ word) * _MIXER
        keys[i] = _scrambled(keys[i]) ^ (_NULL if is_missing[i] else _mixed(hashed))
