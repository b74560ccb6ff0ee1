"""Sets as bits: of one integer, or of the words that `miner.rules.bitsets.pack` gives."""

from collections.abc import Iterator

import numpy as np

from miner.kernels import Array
from miner.rules.bitsets import pack, unpack


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def as_integer(flags: Array) -> int:
    return int.from_bytes(pack(flags).tobytes(), "little")


def count(words: Array) -> Array:
    """The size of a set, or of each of several."""
    return np.asarray(np.bitwise_count(words).sum(axis=-1, dtype=np.int64))


def places(words: Array) -> Array:
    """The members of a set, in order. Empty words cost little."""
    held = np.flatnonzero(words)
    within = np.flatnonzero(unpack(words[held], 64 * len(held)))
    return np.asarray(64 * held[within >> 6] + (within & 63))
