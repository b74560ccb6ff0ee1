"""How much the rules lean on each column."""

import math
from collections import defaultdict

from miner.model.ruleset import RuleSet


def importances(model: RuleSet) -> dict[str, float]:
    """Shares that add up to 1, for the columns that deciding rules read. The model must have been measured.

    A rule counts by how far it moves a row, times the spread of the share of rows that it moves. Its columns share it.
    """
    found, n_rows = defaultdict[str, float](float), sum(model.class_rows)
    for rule_id, (rule, figures) in enumerate(zip(model.deciding, model.figures, strict=False), 1):
        rows, effect = figures.strength, float(rule.weight or 0)
        if rule.value is not None and model.predicts.is_list:
            rows, effect = model.places[rule_id][0], abs(rule.value - (model.default_value or 0))
        elif rule.value is not None:
            effect = abs(rule.value)
        elif rule.weight is None:
            effect = abs((figures.accuracy or 0) - model.rows_for(rule) / n_rows)
        for condition in rule.conditions:
            found[condition.attribute] += effect * math.sqrt(rows * max(n_rows - rows, 0)) / len(rule.conditions)
    total = sum(found.values())
    return {name: each / total for name, each in found.items()} if total else {}
