"""Whether rules that were mined afresh should replace mended ones.

Mending changes one rule at a time, so it cannot reach a better set that lies further off, or rules of another kind.
"""

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.ruleset import RuleSet
from miner.tables.table import DecisionTable
from miner.targets import target_of

# No row is called less likely than this, or one surprise would decide.
_LEAST_PROBABILITY = 1e-4


def outdoes(fresh: RuleSet, mended: RuleSet, table: DecisionTable) -> bool:
    """Whether the fresh rules fit the table clearly better, once both have paid for their length."""
    weights = np.ones(table.n_rows) if table.row_weights is None else table.row_weights.astype(np.float64)
    # A pool is no more evidence than the rows that it holds.
    weights = weights * (table.rows_held().sum() / weights.sum())

    new, old = _told(fresh, table, weights), _told(mended, table, weights)
    told = max(new, old, 0)
    longer = sum(rule.length for rule in fresh.deciding) - sum(rule.length for rule in mended.deciding)
    price = max(tuning.REPLACING_PRICE, tuning.REPLACING_PRICE_SHARE * told)
    price *= 1 if fresh.predicts.ranks or fresh.is_numeric else tuning.REPLACING_LIST_FACTOR
    return bool(new - old - longer * price > max(tuning.REPLACING_BAR, tuning.REPLACING_BAR_SHARE * told))


def _told(model: RuleSet, table: DecisionTable, weights: Array) -> float:
    """The log-likelihood that the rules gain over having none."""
    # The rows are converted already.
    model, outcomes = model.with_readings({}), table.outcomes
    if outcomes is None:
        chances = _chances(model, table, weights)
        usual = (table.class_rows / table.class_rows.sum())[table.labels]
        return float(weights @ np.log(np.maximum(chances, _LEAST_PROBABILITY) / usual))
    return target_of(model).likelihood(outcomes, weights, model.numbers(table.frame))


def _chances(model: RuleSet, table: DecisionTable, weights: Array) -> Array:
    """The probability of each row's class. A list's are counted here, as its own may or may not have been shrunk."""
    if not model.predicts.is_list:
        return np.asarray(model.probabilities(table.frame)[np.arange(table.n_rows), table.labels])
    places = model.decide(table.frame)[1].astype(np.int64)
    cells = places * len(table.class_rows) + table.labels
    return np.asarray(np.bincount(cells, weights)[cells] / np.maximum(np.bincount(places, weights)[places], 1e-12))
