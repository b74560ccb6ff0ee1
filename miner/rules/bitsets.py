"""Sets of granules as arrays of 64-bit words."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from miner.kernels import Array, kernel


@intrinsic
def lowest_bit(_context: Any, word: Any) -> Any:
    """The index of the lowest set bit of a word that has one."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(word), build


@intrinsic
def count_bits(_context: Any, word: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(word), build


def pack(flags: Array) -> Array:
    words = np.zeros((len(flags) + 63) // 64, np.uint64)
    packed = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def unpack(words: Array, length: int) -> Array:
    return np.unpackbits(words.view(np.uint8), count=length, bitorder="little").view(bool)


@kernel
def mass(words: Array, weights: Array) -> float:
    """The total weight of a set."""
    total = 0.0
    for w in range(len(words)):
        word = words[w]
        while word:
            total += weights[64 * w + lowest_bit(word)]
            word &= word - np.uint64(1)
    return total


@kernel
def pick(words: Array, weights: Array, uniform: float) -> int:
    """The member of a set at which its running weight passes the share `uniform` of the total."""
    left, member = uniform * mass(words, weights), 0
    for w in range(len(words)):
        word = words[w]
        while word and left >= 0:
            member = 64 * w + lowest_bit(word)
            left -= weights[member]
            word &= word - np.uint64(1)
    return member
