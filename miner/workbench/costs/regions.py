"""The regions into which costs put blocks, by their mean membership, and what each region costs."""

from dataclasses import dataclass

import numpy as np

from miner.errors import InputError
from miner.granules.blocks import as_written
from miner.kernels import Array
from miner.options.costs import CostOptions

REGIONS = ("positive", "boundary_i", "boundary_ii", "negative")
"""The first two make the approximation set."""


@dataclass(frozen=True)
class Prices:
    """The costs of wrong inclusion and exclusion, and the thresholds reject <= threshold <= accept.

    Each threshold is the double nearest to an exact fraction, as is a block's mean, so equal ones compare equal.
    `losses` has rows for members and others, and columns for accepting, deferring and rejecting.
    """

    inclusion: float
    exclusion: float
    threshold: float
    accept: float
    reject: float
    losses: Array | None = None

    @classmethod
    def of(cls, options: CostOptions) -> Prices:
        if options.loss_table is None:
            inclusion, exclusion = as_written(options.inclusion_cost), as_written(options.exclusion_cost)
            accept, reject = (float(as_written(share)) for share in (options.accept, options.reject))
            threshold = float(inclusion / (inclusion + exclusion))
            if not reject < threshold <= accept:
                raise InputError(
                    f"The costs put the border of the set at a membership of {threshold:.6g}. "
                    "--reject must be below that, and --accept at least that."
                )
            return cls(float(inclusion), float(exclusion), threshold, accept, reject)
        pp, bp, np_, pn, bn, nn = map(as_written, options.loss_table)
        alpha = beta = middle = (pn - nn) / (pn - nn + np_ - pp)
        if bp < np_ and bn < pn:
            alpha, beta = max((pn - bn) / (pn - bn + bp - pp), middle), min((bn - nn) / (bn - nn + np_ - bp), middle)
        losses = np.reshape(options.loss_table, (2, 3))
        return cls(float(pn - nn), float(np_ - pp), float(middle), float(alpha), float(beta), losses)

    def regions(self, means: Array) -> Array:
        """Indexes into REGIONS."""
        return np.select([means >= self.accept, means >= self.threshold, means > self.reject], [0, 1, 2], 3)

    def least(self, rows: Array, means: Array) -> Array:
        """What each block costs, included or excluded as is cheaper."""
        return np.asarray(rows * np.minimum(self.inclusion * (1 - means), self.exclusion * means))

    def totals(self, rows: Array, means: Array) -> dict[str, float | None]:
        """The figures of one level."""
        regions, three_way = self.regions(means), None
        sizes = np.bincount(regions, rows, len(REGIONS)).astype(np.int64).tolist()
        costs = np.bincount(regions, self.least(rows, means), len(REGIONS)).tolist()
        if self.losses is not None:
            member, other = self.losses[:, (regions + 1) // 2]
            three_way = _tidy(rows @ (means * member + (1 - means) * other))
        return {
            "n_blocks": len(rows),
            "set_rows": sum(sizes[:2]),
            "cost": _tidy(sum(costs)),
            **{f"{region}_rows": size for region, size in zip(REGIONS, sizes, strict=True)},
            **{f"{region}_cost": _tidy(cost) for region, cost in zip(REGIONS, costs, strict=True)},
            "three_way_cost": three_way,
        }


def _tidy(total: float) -> float:
    """A sum without the rounding errors in its last digits."""
    return float(f"{total:.12g}")
