"""Ziarko's approximate reducts: sets with the gamma of all attributes, of which no proper subset has it.

With beta above 0, gamma is not monotone, so nothing short of trying every subset proves a set minimal.

The gamma may be reached through other rows. For (a, b; d) = (0, 0; 0), (0, 1; 1), (1, 0; 1) at beta 1/3, the only
reduct is the empty set, which labels the first row 1. The distribution reduct is {a, b}.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from miner.reducts.cells import Cells, Trail
from miner.workbench.exact.budget import CELLS_IN_A_STEP, Budget

Attributes = tuple[int, ...]


def reducts_by_size(
    cells: Cells, within: Sequence[int], beta: float, unlabelled: int, budget: Budget
) -> Iterator[list[Attributes]]:
    """For each size from 0, the minimal subsets of `within` that leave exactly `unlabelled` rows without a label.

    A set is tried only if all its subsets are *open*: no reducts, and with no attribute that splits no mixed block,
    as any superset could do without that one. If the budget runs out, the last list is incomplete.
    """
    trail, within = Trail(cells, cells.whole), sorted(within)
    candidates: Iterator[Attributes] = iter([()])
    smaller: dict[Attributes, tuple[int, int]] = {}
    while True:
        found, still_open = [], {}
        for candidate in candidates:
            if not budget.allows():
                break
            shapes = [smaller.get(candidate[:i] + candidate[i + 1 :]) for i in range(len(candidate))]
            if None in shapes:
                continue
            partition, passed = trail.walk(candidate)
            budget.charge(passed + len(partition.cells) + 2 * CELLS_IN_A_STEP)
            shape = len(partition.cells), len(partition.starts)
            if shape in shapes:
                continue
            if cells.unlabelled(partition, beta) == unlabelled:
                found.append(candidate)
            else:
                still_open[candidate] = shape
        yield found
        if budget.ran_out or not still_open:
            return
        smaller = still_open
        candidates = ((*start, a) for start in smaller for a in within if not start or a > start[-1])


def trimmed(cells: Cells, attributes: Sequence[int], beta: float, unlabelled: int) -> list[int]:
    """Attributes less those that can go one at a time. Each that goes halves the subsets to try."""
    kept, measure = list(attributes), partial(cells.unlabelled, beta=beta)
    while unlabelled in (left := cells.without_each(kept, measure, cells.whole)):
        del kept[left.index(unlabelled)]
    return kept


def possible_core(without_each: Sequence[int], unlabelled: int) -> set[int]:
    """If gamma is the same without an attribute, some reduct lacks it. Otherwise one still may."""
    return {a for a, left in enumerate(without_each) if left != unlabelled}
