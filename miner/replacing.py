"""Whether rules that were mined afresh should replace mended ones.

Mending changes one rule at a time, so it cannot reach a better set that lies further off, or rules of another kind.
"""

import numpy as np

from miner.model.ruleset import RuleSet
from miner.tables.table import DecisionTable

# What a comparison costs: in nats, about what one gains by luck, and as a share of all that the rules tell.
_PRICE, _PRICE_SHARE = 2, 0.005
# What replacing every rule must gain beyond that, in the same two units.
_BAR, _BAR_SHARE = 8, 0.03
# No row is called less likely than this, or one surprise would decide.
_LEAST_PROBABILITY = 1e-4


def outdoes(fresh: RuleSet, mended: RuleSet, table: DecisionTable) -> bool:
    """Whether the fresh rules fit the table's classes better beyond chance, once both have paid for their length."""
    weights = np.ones(table.n_rows) if table.row_weights is None else table.row_weights.astype(np.float64)
    # A pool is no more evidence than the rows that it holds.
    weights = weights * (table.rows_held().sum() / weights.sum())

    def likelihood(model: RuleSet) -> float:
        # The rows are converted already.
        chances = model.with_readings({}).probabilities(table.frame)[np.arange(table.n_rows), table.labels]
        return float(weights @ np.log(np.maximum(chances, _LEAST_PROBABILITY)))

    new, old = likelihood(fresh), likelihood(mended)
    told = max(max(new, old) - weights @ np.log(table.class_rows / table.class_rows.sum())[table.labels], 0)
    longer = sum(rule.length for rule in fresh.deciding) - sum(rule.length for rule in mended.deciding)
    return bool(new - old - longer * max(_PRICE, _PRICE_SHARE * told) > max(_BAR, _BAR_SHARE * told))
