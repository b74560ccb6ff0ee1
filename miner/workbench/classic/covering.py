"""Few rules that cover a concept: chosen from all the minimal ones, or grown by Grzymala-Busse's LEM2.

A cover takes the minimal rule with most of the rows left, and then drops those that the others make redundant. LEM2
adds the condition that keeps most of the rows left until the rule holds; a tie goes to the one that matches fewest.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from miner.granules.blocks import as_written
from miner.kernels import Array, Arrays, inner, kernel
from miner.rules.bitsets import count_bits, lowest_bit
from miner.workbench.classic.index import Complex, Concept, Index
from miner.workbench.classic.minimal import Limits

# With one cell in so many left, counting the pairs of each cell is quicker than the cells of each pair.
_SPARSE_PARTS = 128
# Room for the counts that later rules with the same first pairs can use again.
_KEPT_COUNTS = 2_000_000
# They are kept only for pairs with more than one part in so many of the rows. A rarer one leaves few cells to count.
_COMMON_PARTS = 256


def greedy_cover(index: Index, concept: Concept, offered: Sequence[Complex]) -> list[Complex]:
    """Rules from `offered`, each of which covers most rows of the goal that are left, the earlier on a tie."""
    heap = [(-gain, i) for i, gain in enumerate(index.count_each(offered, concept)[2].tolist())]
    heapq.heapify(heap)
    left, chosen = concept.goal.copy(), []
    # Gains only fall, so a rule whose fresh gain still leads the heap is the best.
    while heap and left.any():
        known, i = heapq.heappop(heap)
        cover = index.cover(offered[i]) & left
        gain = int(index.rows(cover))
        if gain == -known:
            chosen.append(offered[i])
            left ^= cover
        elif gain:
            heapq.heappush(heap, (-gain, i))
    return chosen


def lem2(index: Index, concept: Concept, limits: Limits, given: Sequence[Complex] = ()) -> Iterator[Complex]:
    """Rules for what the `given` ones leave of the goal, one after another, until nothing is left."""
    left = concept.goal.copy()
    for rule in given:
        left &= ~index.cover(rule)
    # A tie goes to the pair of fewest rows and then to the first, which this order meets last.
    order = np.argsort(index.pair_rows, kind="stable")[::-1].copy()
    n_common = np.count_nonzero(index.pair_rows * _COMMON_PARTS > index.rows(index.everything))
    shape, pairs = (_KEPT_COUNTS // (n_common + 1) + 2, n_common), np.empty(len(order), np.int64)
    tree = np.empty(shape, np.int64), np.empty(shape, np.int32), np.ones(1, np.int64)
    tree[0][0], tree[1][0] = index.pair_rows[order[:n_common]], 0
    sets = concept.bits, index.word_rows, index.everything, concept.good
    ordered = order, index.pair_rows, np.argsort(order)
    errors, rows = as_written(limits.beta).as_integer_ratio()
    while left.any():
        size = _grow(sets, index.pairs_at, left, ordered, tree, errors, rows, pairs)
        rule = tuple(sorted(pairs[:size].tolist()))
        left &= ~index.cover(rule)
        yield rule


def without_redundant[Premise](
    rules: Sequence[Premise], cover_of: Callable[[Premise], Array], goal: Array
) -> list[Premise]:
    """Drop, in order, each rule whose part of the goal the others cover."""
    # The cells of each rule that no later one covers, as the words that have any and those words' bits.
    left, last = goal.copy(), []
    for rule in reversed(rules):
        own = cover_of(rule) & left
        left ^= own
        last.append((words := own.nonzero()[0], own[words]))
    left, kept = goal.copy(), []
    for rule, (words, own) in zip(rules, reversed(last), strict=True):
        if (own & left[words]).any():
            kept.append(rule)
            left &= ~cover_of(rule)
    return kept


@inner
def _holds(sets: Arrays, cover: Array, errors: int, rows: int) -> bool:
    """Whether the cover has at most so many `errors` in so many `rows`."""
    (_, word_rows, _, good), excess = sets, 0
    for w in range(len(cover)):
        if cover[w]:
            excess += word_rows[w] * (count_bits(cover[w] & ~good[w]) * rows - count_bits(cover[w]) * errors)
            if excess > 0 and not errors:
                break
    return excess <= 0


@inner
def _first_needless(sets: Arrays, pairs: Array, start: int, errors: int, rows: int) -> int:
    """The place of the first pair from `start` on without which the others hold, or their number."""
    bits, _, everything, _ = sets
    meeting, near, cover = everything.copy(), everything.copy(), everything.copy()
    # These end as the cells that meet all the pairs, and that fail one at most.
    for pair in pairs:
        for w in range(len(near)):
            near[w] = near[w] & bits[pair, w] | meeting[w]
            meeting[w] &= bits[pair, w]
    for j in range(start, len(pairs)):
        pair = pairs[j]
        for w in range(len(near)):
            cover[w] = meeting[w] | near[w] & ~bits[pair, w]
        if _holds(sets, cover, errors, rows):
            return j
    return len(pairs)


@inner
def _best_by_pairs(bits: Array, word_rows: Array, goal: Array, words: Array, ordered: Arrays, bounds: Array) -> int:
    """The pair that keeps most of the goal. What a pair keeps only falls, so its last count `bounds` the next."""
    (order, pair_rows, _), best, most = ordered, 0, 1
    for rank, pair in enumerate(order):
        if pair_rows[pair] < most:
            break
        if rank >= len(bounds) or bounds[rank] >= most:
            kept = 0
            for k in range(len(words)):
                kept += word_rows[words[k]] * count_bits(goal[k] & bits[pair, words[k]])
            if rank < len(bounds):
                bounds[rank] = kept
            if kept >= most:
                best, most = pair, kept
    return best


@inner
def _best_by_cells(
    pairs_at: Array, word_rows: Array, goal: Array, words: Array, ordered: Arrays, taken: Array, kept: Array
) -> int:
    """The same pair, found from the goal's cells. `kept` has room for a count for each pair, and one more."""
    for pair in range(len(kept)):
        kept[pair] = 0
    for k in range(len(words)):
        word, rows = goal[k], word_rows[words[k]]
        while word:
            cell = np.uint64(64 * words[k] + lowest_bit(word))
            word &= word - np.uint64(1)
            for a in range(pairs_at.shape[1]):
                kept[pairs_at[cell, a]] += rows
    for pair in taken:
        kept[pair] = 0
    (order, pair_rows, _), best, most = ordered, 0, 1
    for pair in order:
        if pair_rows[pair] < most:
            break
        if kept[pair] >= most:
            best, most = pair, kept[pair]
    return best


@inner
def _child(bounds: Array, children: Array, n_nodes: Array, node: int, rank: int) -> int:
    """The node that a common pair leads to. Once the tree is full, its last node stands in for every new one."""
    if children[node, rank]:
        return int(children[node, rank])
    child = n_nodes[0]
    for other in range(bounds.shape[1]):
        bounds[child, other], children[child, other] = bounds[node, other] * (other != rank), 0
    if child + 1 < len(bounds):
        children[node, rank], n_nodes[0] = child, child + 1
    return int(child)


@kernel
def _grow(
    sets: Arrays,
    pairs_at: Array,
    left: Array,
    ordered: Arrays,
    tree: Arrays,
    errors: int,
    rows: int,
    pairs: Array,
) -> int:
    """Write one rule into `pairs`, and return its size: take the pair that keeps most of `left` until the rule holds,
    then drop the pairs that it does not need.

    `ordered` has the pairs by falling rows, and each one's rows and place among them. The `tree` has a node for each
    way in which a rule has begun: what each common pair kept when last counted there, and where it leads. It also has
    the number of nodes.
    """
    bits, word_rows, (bounds, children, n_nodes) = sets[0], sets[1], tree
    # What the rule still covers of `left` is goal[k] in word words[k].
    words = np.flatnonzero(left).astype(np.uint32)
    goal, kept = left[words], np.empty(len(bits) + 1, np.int64)
    size, node, is_sparse = 0, 0, False
    cover = sets[2].copy()
    while not _holds(sets, cover, errors, rows):
        if is_sparse:
            best = _best_by_cells(pairs_at, word_rows, goal, words, ordered, pairs[:size], kept)
        else:
            best = _best_by_pairs(bits, word_rows, goal, words, ordered, bounds[node])
        pairs[size] = best
        size += 1
        for w in range(len(cover)):
            cover[w] &= bits[best, w]
        n_words = n_cells = 0
        for k in range(len(words)):
            word = goal[k] & bits[best, words[k]]
            goal[n_words], words[n_words] = word, words[k]
            n_words, n_cells = n_words + (word != 0), n_cells + count_bits(word)
        words, rank = words[:n_words], ordered[2][best]
        is_sparse = is_sparse or n_cells * _SPARSE_PARTS <= 64 * len(left) or rank >= bounds.shape[1]
        node = node if is_sparse else _child(bounds, children, n_nodes, node, rank)
    j = 0
    while j < size:
        j = _first_needless(sets, pairs[:size], j, errors, rows)
        if j < size:
            size -= 1
            for k in range(j, size):
                pairs[k] = pairs[k + 1]
            # Where errors are admissible, a pair that was needed may no longer be.
            j = 0 if errors else j
    return size
