"""Sets of granules as arrays of 64-bit words."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import intrinsic

from miner.kernels import Array, kernel

# Makes a processor instruction into a function of one word, for use in kernels.
_intrinsic = cast(Callable[[Any], Callable[[Any], int]], intrinsic)


@_intrinsic
def lowest_bit(_context: Any, word: Any) -> Any:
    """The index of the lowest set bit of a word that has one."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, True))

    return types.int64(word), build


@_intrinsic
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


def contains(words: Array, entries: Array) -> Array:
    return np.asarray(words.view(np.uint8)[entries >> 3] >> (entries & 7) & 1, bool)


def word_weights(weights: Array) -> Array:
    """For each word, the weight that all its members share, or -1. Most do share one, and are then only counted."""
    padded = np.pad(weights, (0, -len(weights) % 64), "edge").reshape(-1, 64)
    return np.where((padded == padded[:, :1]).all(axis=1), padded[:, 0], -1.0)


@kernel
def mass(words: Array, weights: Array, by_word: Array) -> float:
    """The total weight of a set. `by_word` is `word_weights(weights)`."""
    total = 0.0
    for w in range(len(words)):
        word = words[w]
        if by_word[w] >= 0:
            total += by_word[w] * count_bits(word)
            continue
        while word:
            total += weights[64 * w + lowest_bit(word)]
            word &= word - np.uint64(1)
    return total


@kernel
def pick(words: Array, uniform: float) -> int:
    """The member that has the share `uniform` of the set before it."""
    size = 0
    for word in words:
        size += count_bits(word)
    left = int(uniform * size)
    for w in range(len(words)):
        word = words[w]
        if left < count_bits(word):
            for _ in range(left):
                word &= word - np.uint64(1)
            return int(64 * w + lowest_bit(word))
        left -= count_bits(word)
    return 0
