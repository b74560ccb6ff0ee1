"""Kernel-density cuts of one ordered column.

The column is laid on a grid of cells in rank space, which makes the estimate indifferent to skew and outliers.
Each class's counts are smoothed with a biweight kernel whose bandwidth follows Silverman's rule for that class.
Cuts are then taken one by one where they part the smoothed class masses best.

    cells    |  |  |  |  |  |  |  |  |  |  |  |
    class 0  ..:::####:::..
    class 1           ..::::#####::..
    cuts                |
"""

import math

import numpy as np

from miner import tuning
from miner.kernels import Array, Floats, floats, inner, kernel
from miner.tables.roles import MAX_VALUES

TUNED = floats(tuning.BANDWIDTH, tuning.EVENNESS, tuning.SHARP_EDGE, tuning.INSISTENT, MAX_VALUES, tuning.GRID_CELLS)
COARSE = floats(*TUNED[:-1], tuning.SCREEN_CELLS)


@inner
def _grid(probe: Array, borders: Array) -> int:
    """Write the lower ends of cells of about equal mass from sorted values, and return how many there are."""
    present = 0
    distinct = 0
    while present < len(probe) and probe[present] == probe[present]:
        distinct += present == 0 or probe[present] != probe[present - 1]
        present += 1
    cells, start, i = 1, 0, 0
    borders[0] = -np.inf
    while i < present and cells < len(borders):
        end = i + 1
        while end < present and probe[end] == probe[i]:
            end += 1
        # A value that many rows share gets a cell to itself, and the others share out the remaining cells.
        room = len(borders) - cells
        if i > 0 and (distinct <= room or (end - 1 - start) * (room + 1) >= present - start):
            borders[cells] = probe[i]
            cells, start = cells + 1, i
        distinct -= 1
        i = end
    for cell in range(cells, len(borders)):
        borders[cell] = np.nan
    return cells


@inner
def _share(size: float, distance: float, reach: float) -> float:
    u = distance / reach
    return size * (1 - u * u) * (1 - u * u)


@inner
def _smooth(counts: Array, cells: int, bandwidth: float, masses: Array) -> None:
    """masses[c, k + 1] = the smoothed mass of class c in cells 0..k, from counts[c, k + 1]. It must start as zeros.

    Inner loops have unsigned indexes and carry no sum, so that they run in vector registers.
    """
    sizes, ranks, total = np.zeros(cells), np.zeros(cells), 0.0
    for cell in range(cells):
        for c in range(len(counts)):
            sizes[cell] += counts[c, cell + 1]
        ranks[cell] = total + sizes[cell] / 2
        total += sizes[cell]
    # For each cell that holds the class: its rank, its rows, and the sum of the shares in which it spreads them.
    centres, held, wholes = np.zeros(cells), np.zeros(cells), np.zeros(cells)
    for c in range(len(counts)):
        rows, first, second, n_held = 0.0, 0.0, 0.0, 0
        for cell in range(cells):
            count = counts[c, cell + 1]
            rows, first, second = rows + count, first + count * ranks[cell], second + count * ranks[cell] * ranks[cell]
            centres[n_held], held[n_held], wholes[n_held] = ranks[cell], count, 0.0
            n_held += count > 0
        if rows == 0:
            continue
        reach = bandwidth * math.sqrt(max(second / rows - (first / rows) ** 2, 0.0)) * rows**-0.2 + 1e-9
        lo = hi = 0
        for near in range(cells):
            size, rank = sizes[near], ranks[near]
            while lo < n_held and rank > centres[lo] + reach:
                lo += 1
            while hi < n_held and rank >= centres[hi] - reach:
                hi += 1
            for k in range(np.uint64(lo), np.uint64(hi)):
                wholes[k] += _share(size, rank - centres[k], reach)
        lo = hi = 0
        spread = masses[c, 1:]
        for i in range(n_held):
            centre, each = centres[i], held[i] / wholes[i]
            while ranks[lo] < centre - reach:
                lo += 1
            while hi < cells and ranks[hi] <= centre + reach:
                hi += 1
            for k in range(np.uint64(lo), np.uint64(hi)):
                spread[k] += _share(sizes[k], ranks[k] - centre, reach) * each
        for cell in range(cells):
            masses[c, cell + 1] += masses[c, cell]


@inner
def _best_cut(masses: Array, emphasis: Array, lo: int, hi: int, evenness: float, work: Array) -> tuple[int, float]:
    """The border that parts cells lo..hi - 1 best, by Gini gain plus a little for even halves.

    `work` has room for each border's mass on the left, and for its gain.
    """
    first, end, total = np.uint64(lo + 1), np.uint64(hi), 0.0
    for cut in range(first, end):
        work[0, cut] = work[1, cut] = 0.0
    for c in range(len(emphasis)):
        below = masses[c, lo]
        total += masses[c, hi] - below
        for cut in range(first, end):
            work[0, cut] += masses[c, cut] - below
    for c in range(len(emphasis)):
        below, inside, weight = masses[c, lo], masses[c, hi] - masses[c, lo], emphasis[c]
        for cut in range(first, end):
            excess = masses[c, cut] - below - inside * work[0, cut] / total
            work[1, cut] += weight * excess * excess
    for cut in range(first, end):
        spread = work[0, cut] * (total - work[0, cut]) / total
        work[1, cut] = 0.0 if spread < 1e-9 else work[1, cut] / spread + evenness * spread * total
    best, best_gain = 0, 0.0
    for cut in range(lo + 1, hi):
        if work[1, cut] > best_gain:
            best, best_gain = cut, work[1, cut]
    return best, best_gain


@inner
def _likelihood_ratio(counts: Array, lo: int, cut: int, hi: int) -> tuple[float, int]:
    """Half the G statistic of a cut on cumulative counts, and its degrees of freedom."""
    left = right = ratio = 0.0
    classes = 0
    for c in range(len(counts)):
        a, b = counts[c, cut] - counts[c, lo], counts[c, hi] - counts[c, cut]
        if a + b > 0:
            ratio += a * math.log(max(a, 1.0) / (a + b)) + b * math.log(max(b, 1.0) / (a + b))
            left, right, classes = left + a, right + b, classes + 1
    total = left + right
    return ratio - left * math.log(left / total) - right * math.log(right / total), classes - 1


@kernel
def density_cuts(
    values: Array, probe: Array, labels: Array, emphasis: Array, n_smoothed: int, tuned: Floats, codes: Array
) -> tuple[Array, Array]:
    """Cut one column `n_smoothed` times, and more only where the raw counts insist. `tuned` is `TUNED`.

    `probe` holds some of its values, sorted, from which the grid is made. `codes` gets each row's bin; missing values
    come last. For each cut, in ascending order, the result has the gap in which it may lie, and its surprise: -log
    of the chance that it parts the classes so well.
    """
    n_classes, (bandwidth, evenness, sharp_edge, insistent, most_cuts, n_borders) = len(emphasis), tuned
    n_borders = int(n_borders)
    while n_borders <= n_smoothed:
        n_borders *= 2
    borders, gaps, surprises = np.zeros(n_borders), np.zeros((n_borders, 2)), np.zeros(n_borders)
    cells = _grid(probe, borders)
    counts = np.zeros((n_classes, cells + 1))
    least, most = np.zeros(cells), np.zeros(cells)
    for cell in range(cells):
        least[cell], most[cell] = np.inf, -np.inf
    step = 1
    while 2 * step < cells:
        step *= 2
    for i in range(len(values)):
        codes[i] = 0
    # A binary search with the rows innermost, so that no step waits for the one before.
    while step:
        for i in range(len(values)):
            codes[i] += step * (borders[np.uint64(codes[i] + step)] <= values[i])
        step >>= 1
    for i in range(len(values)):
        value, cell = values[i], codes[i]
        if value == value:
            counts[labels[i], cell + 1] += 1
            least[cell], most[cell] = min(least[cell], value), max(most[cell], value)
        else:
            codes[i] = cells
    masses, work = np.zeros((n_classes, cells + 1)), np.zeros((2, cells))
    _smooth(counts, cells, bandwidth, masses)
    for c in range(n_classes):
        for cell in range(cells):
            counts[c, cell + 1] += counts[c, cell]

    # Each stretch between cuts is filed under its first cell, with its end and its best cut.
    ends, best, gains = np.zeros(cells + 1, np.int64), np.zeros(cells + 1, np.int64), np.zeros(cells + 1)
    surprise = np.zeros(cells + 1)
    ends[0] = cells
    # Not a literal, for which Numba would compile the functions below once more.
    lo = cut = int(ends[cells])
    evenness = 4 * evenness / len(values)
    for turn in range(min(cells, int(most_cuts))):
        source, even = (masses, evenness) if turn < n_smoothed else (counts, 0.0)
        start, last, highest = 0, lo, 0.0
        while start < cells:
            if start in (last, cut) or turn == n_smoothed:
                best[start], gains[start] = _best_cut(source, emphasis, start, ends[start], even, work)
            # A tie goes to the stretch that was cut last, and then to the first.
            if gains[start] > highest or (gains[start] == highest and start == last):
                lo, highest = start, gains[start]
            start = ends[start]
        if highest == 0:
            break
        cut, hi = best[lo], ends[lo]
        ratio, freedom = _likelihood_ratio(counts, lo, cut, hi)
        # Smoothing shifts a sharp edge. Follow the raw counts where they plainly disagree.
        edge = max(_best_cut(counts, emphasis, lo, hi, 0.0, work)[0], lo + 1)
        edge_ratio = _likelihood_ratio(counts, lo, edge, hi)[0]
        if edge_ratio > ratio + sharp_edge + freedom / 2:
            cut, ratio = edge, edge_ratio
        half = freedom / 2
        surprise[cut] = ratio - half - half * math.log(ratio / half) if ratio > half > 0 else 0.0
        if turn >= n_smoothed and surprise[cut] < insistent:
            break
        ends[lo], ends[cut] = cut, hi

    bins = np.zeros(cells + 1, np.int64)
    n_cuts = 0
    for cell in range(1, cells):
        if ends[cell]:
            # The grid places a cut only to within a cell, so a rounder number nearby is as good.
            slack = min(most[cell - 1] - least[cell - 1], most[cell] - least[cell]) / 2
            slack = slack if least[cell] - most[cell - 1] < slack < np.inf else 0.0
            gaps[n_cuts, 0], gaps[n_cuts, 1] = most[cell - 1] - slack, least[cell] + slack
            surprises[n_cuts] = surprise[cell]
            n_cuts += 1
        bins[cell] = n_cuts
    bins[cells] = n_cuts + 1
    for i in range(len(values)):
        codes[i] = bins[codes[i]]
    return gaps[:n_cuts], surprises[:n_cuts]
