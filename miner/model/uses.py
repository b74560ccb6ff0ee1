"""Which columns the rules use."""

from collections import Counter

from miner.model.rules import Rules


def uses(model: Rules) -> dict[str, int]:
    """How many deciding rules read each column, the most first."""
    names = (name for rule in model.deciding for name in dict.fromkeys(c.attribute for c in rule.conditions))
    return dict(Counter(names).most_common())
