"""Does an attribute say anything about the decision within the granules that we already have?

The null hypothesis is that labels are shuffled within each granule. Two statistics are taken against it:

- the Gini gain of splitting every granule, with its exact permutation mean and variance (Mantel, 1967), which sees
  any interaction but fades as granules shrink;
- for each group and class, the excess of rows summed over granules (Mantel and Haenszel, 1959), which sees only a
  steady effect but still does so in granules of two rows.

Both give a *surprise*: -log of a Chernoff bound on the chance of so large a value.

Granules are given as `rows`, ordered by granule, and `starts`, where granule g is rows[starts[g]:starts[g + 1]].
"""

import math

import numpy as np

from miner.kernels import Array, inner, kernel


@kernel
def refine(
    rows: Array, starts: Array, codes: Array, size: int, labels: Array, new_rows: Array, new_starts: Array
) -> int:
    """Split granules by one attribute, and return how many are still mixed. Pure ones have no more to tell."""
    counts, places = np.zeros(size, np.int64), np.zeros(size, np.int64)
    label_of, seen = np.zeros(size, np.int64), np.zeros(size, np.int64)
    granules = new_starts[0] = 0
    for g in range(len(starts) - 1):
        n_seen = 0
        for i in range(starts[g], starts[g + 1]):
            code, label = codes[rows[i]], labels[rows[i]]
            if counts[code] == 0:
                seen[n_seen], label_of[code] = code, label
                n_seen += 1
            counts[code] += 1
            label_of[code] = label if label_of[code] == label else -1
        for code in seen[:n_seen]:
            places[code] = new_starts[granules]
            if label_of[code] < 0:
                new_starts[granules + 1] = new_starts[granules] + counts[code]
                granules += 1
            counts[code] = 0
        for i in range(starts[g], starts[g + 1]):
            code = codes[rows[i]]
            if label_of[code] < 0:
                new_rows[places[code]] = rows[i]
                places[code] += 1
    return granules


@inner
def _steady_surprise(excess: Array, variance: Array, size: int) -> float:
    """Bennett's bound for the most surprising group and class, corrected for how many there are."""
    most, tests = 0.0, 0
    for code in range(size):
        for c in range(excess.shape[1]):
            v, d = variance[code, c], abs(excess[code, c])
            if v > 1e-9:
                most, tests = max(most, (v + d) * math.log(1 + d / v) - d), tests + 1
    return most - math.log(max(tests / 2, 1.0))


@kernel
def score_attributes(
    rows: Array, starts: Array, codes: Array, sizes: Array, labels: Array, n_classes: int, candidates: Array
) -> Array:
    """For each candidate, its Gini gain beyond chance and its surprise.

    Rows must stand by class within each granule, which `refine` preserves.
    """
    n_granules, scores = len(starts) - 1, np.zeros((len(candidates), 2))
    # A run is the rows of one class in one granule. Unsigned indexes spare a test for wrapping round.
    run_starts, run_classes = np.zeros(len(rows) + 1, np.int64), np.zeros(len(rows), np.uint64)
    first_run, moments = np.zeros(n_granules + 1, np.int64), np.zeros((n_granules, 4))
    run_sizes, runs = np.zeros(len(rows)), 0
    for g in range(n_granules):
        n = float(starts[g + 1] - starts[g])
        pairs = squares = 0.0
        for i in range(starts[g], starts[g + 1]):
            if i + 1 == starts[g + 1] or labels[rows[i + 1]] != labels[rows[i]]:
                alike = float(i - run_starts[runs])
                pairs, squares = pairs + (alike + 1) * alike, squares + (alike + 1) * alike * alike
                run_classes[runs], run_sizes[runs], run_starts[runs + 1] = labels[rows[i]], alike + 1, i + 1
                runs += 1
        first_run[g + 1] = runs
        moments[g, 0] = pairs / (n * (n - 1))
        moments[g, 3] = 1 / (n - 2) if n > 2 else 0.0
        spread = (squares - pairs * pairs / n) * moments[g, 3]
        moments[g, 1] = 4 * spread / (n - 1)
        moments[g, 2] = 2 * (pairs - pairs * moments[g, 0] - 2 * spread) / (n * (n - 3)) if n > 3 else 0.0

    widest = 1
    for attribute in candidates:
        widest = max(widest, sizes[attribute])
    counts, totals = np.zeros((n_classes, widest), np.int32), np.zeros(widest, np.int32)
    excess, variance = np.zeros((widest, n_classes)), np.zeros((widest, n_classes))
    seen = np.zeros(widest + 1, np.uint64)
    for k in range(len(candidates)):
        column, size = codes[candidates[k]], sizes[candidates[k]]
        for code in range(size):
            for c in range(n_classes):
                excess[code, c] = variance[code, c] = 0.0
        gain = mean = spread = 0.0
        for g in range(n_granules):
            cells = 0
            for run in range(first_run[g], first_run[g + 1]):
                c = run_classes[run]
                for i in range(np.uint64(run_starts[run]), np.uint64(run_starts[run + 1])):
                    code = column[rows[i]]
                    seen[np.uint64(cells)] = code
                    cells += totals[code] == 0
                    totals[code] += 1
                    counts[c, code] += 1
            n = float(starts[g + 1] - starts[g])
            per_row, per_pair = 1 / n, 1 / (n - 1)
            inverses = 0.0
            for cell in range(cells):
                code = seen[cell]
                share, inverse = totals[code] * per_row, 1 / totals[code]
                inverses += inverse
                for run in range(np.uint64(first_run[g]), np.uint64(first_run[g + 1])):
                    c, in_class = run_classes[run], run_sizes[run]
                    more = counts[c, code] - share * in_class
                    gain += more * more * inverse
                    excess[code, c] += more
                    variance[code, c] += share * (1 - share) * in_class * (n - in_class) * per_pair
                    counts[c, code] = 0
                totals[code] = 0
            mean += (cells - 1) * (1 - moments[g, 0])
            row_spread = (inverses - cells * cells * per_row) * moments[g, 3]
            rest = cells - inverses - (n - cells) * (n - cells) * per_row * per_pair - 2 * row_spread
            spread += row_spread * moments[g, 1] + rest * moments[g, 2]
        surprise = _steady_surprise(excess, variance, size)
        if gain > mean and spread > 1e-9:
            surprise = max(surprise, mean * mean / spread * (gain / mean - 1 - math.log(gain / mean)))
        scores[k, 0], scores[k, 1] = gain - mean, surprise
    return scores


@kernel
def screen_pairs(codes: Array, residuals: Array, scores: Array) -> None:
    """scores[a, b] for a < b = how far the pair's cells explain the residuals, as a z-score. Codes are below 8."""
    sums, squares = np.zeros(64), np.zeros(64)
    for a in range(len(codes)):
        for b in range(a + 1, len(codes)):
            for i in range(len(residuals)):
                cell = codes[a, i] * 8 + codes[b, i]
                sums[cell] += residuals[i]
                squares[cell] += residuals[i] * residuals[i]
            total, cells = 0.0, 0
            for cell in range(64):
                if squares[cell] > 0:
                    total, cells = total + sums[cell] * sums[cell] / squares[cell], cells + 1
                sums[cell] = squares[cell] = 0.0
            scores[a, b] = (total - cells) / math.sqrt(2.0 * max(cells, 1))
