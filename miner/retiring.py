"""Which rules of an earlier run fail on the rows that its table has gained. The older rows would keep them alive.

What has come since is told by subtracting the run's own counts, so the order of the rows does not matter.
"""

from dataclasses import replace
from itertools import compress

import numpy as np

from miner import tuning
from miner.figures.measurement import count_mined, with_figures
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.model.ruleset import Rule, RuleSet
from miner.rules.carried import Start
from miner.tables.table import DecisionTable
from miner.targets import target_of


def with_growth(start: Start, table: DecisionTable) -> Start:
    """The start with what is known of the added rows. Unless rows were only added, it forgets the retired rules."""
    earlier = start.earlier
    if not earlier:
        return start
    if not (earlier.figures and earlier.deciding and (earlier.is_numeric or earlier.classes == table.decision.classes)):
        return replace(start, earlier=replace(earlier, retired=()))
    before, n_before = _counts(earlier), _rows_before(earlier, table)
    added = table.take(np.arange(n_before, table.n_rows)) if n_before else None
    gained = _counted(earlier, added) if added else _counted(earlier, table) - before
    if (gained < -tuning.PLAIN_ERRORS * np.sqrt((before + 1) * table.class_weights.max())).any():
        return replace(start, earlier=replace(earlier, retired=()))
    fixed = {frozenset(rule.conditions) for rule in start.fixed}
    if not earlier.is_numeric:
        failed = [_has_failed(earlier, rank, before, gained, table) for rank in range(len(earlier.deciding))]
    else:
        failed = _have_faded(earlier, added) if added else []
    dead = tuple(rule for rule in compress(earlier.deciding, failed) if frozenset(rule.conditions) not in fixed)
    while dead and n_before and added and not earlier.is_numeric and _is_in_place(earlier):
        if not (heirs := _failed_heirs(earlier, dead, table.take(np.arange(n_before)), added, fixed)):
            break
        dead += heirs
    new_share = max(float(gained[-1, 0] / (before + gained)[-1, 0]), 0)
    return replace(start, dead=dead, new_share=new_share, n_before=n_before)


def _failed_heirs(
    earlier: RuleSet,
    dead: tuple[Rule, ...],
    older: DecisionTable,
    added: DecisionTable,
    fixed: set[frozenset[Condition]],
) -> tuple[Rule, ...]:
    """Rules further down a list that had too few rows to be judged, until those of the dead ones fell to them."""
    rest = replace(earlier, rules=tuple(rule for rule in earlier.deciding if rule not in dead))
    before, gained = _counted(rest, older), _counted(rest, added)
    open_rules = ((rank, rule) for rank, rule in enumerate(rest.deciding) if frozenset(rule.conditions) not in fixed)
    return tuple(rule for rank, rule in open_rules if _has_failed(rest, rank, before, gained, added))


def _counts(model: RuleSet) -> Array:
    """The rows and the positive or right ones of each rule, in its place if it has one, and last of the table."""
    alone = [(each.strength, each.support) for each in model.figures[: len(model.deciding)]]
    whole = sum(model.class_rows), model.class_rows[model.positive or 0] * model.predicts.ranks
    return np.array([*(model.places[1:] if _is_in_place(model) else alone), whole])


def _is_in_place(model: RuleSet) -> bool:
    return bool(model.places) and model.predicts.is_list


def _counted(earlier: RuleSet, table: DecisionTable) -> Array:
    again = with_figures(earlier, count_mined(earlier, table, decisions=_is_in_place(earlier)))
    return _counts(again if earlier.places else replace(again, places=()))


def _has_failed(earlier: RuleSet, rank: int, before: Array, gained: Array, table: DecisionTable) -> bool:
    rule, (rows_before, own_before), (rows, own) = earlier.deciding[rank], before[rank], gained[rank]
    (other_rows_before, others_before), (other_rows, others) = before[-1] - before[rank], gained[-1] - gained[rank]
    # Young rows often have had fewer events all round, which is no fault of one rule.
    usual = other_rows * others_before / max(other_rows_before, 1)
    level = max(others, 0) / usual if others < usual - tuning.PLAIN_ERRORS * np.sqrt(abs(usual)) and usual > 0 else 1
    rate, sign = level * own_before / max(rows_before, 1), -1 if (rule.weight or 0) < 0 else 1
    # On a pool, the gains are known only roughly.
    blur = np.sqrt(max(table.class_weights[rule.label] - 1, 0) * own_before)
    noise = np.sqrt((max(rows, 1) + rows**2 / max(rows_before, 1)) * rate * (1 - rate) + 1) + blur
    if sign * (rows * rate - own) <= tuning.DEAD_ERRORS * noise:
        return False
    # A rule that still does better than no rule has a part that holds, and is mended instead.
    idle = rows * level * _rate_without(earlier, rule, table)
    return bool(sign * (own - idle) < tuning.IDLE_ERRORS * (np.sqrt(max(idle, 0) + 1) + blur))


def _have_faded(earlier: RuleSet, added: DecisionTable) -> list[bool]:
    """`_has_failed` for each rule of a number or a time. The added rows that a rule leaves alone set the level."""
    assert added.outcomes is not None
    model, weights = earlier.with_readings({}), np.ones(added.n_rows) if added.weights is None else added.weights
    outcomes, predicted = added.outcomes, model.numbers(added.frame)

    def has_faded(rank: int) -> bool:
        without = replace(model, rules=(*model.rules[:rank], *model.rules[rank + 1 :])).numbers(added.frame)
        own, others = weights * (without != predicted), weights * (without == predicted)
        if not (own.any() and others.any()):
            return False
        seen, expected, idle, noise = target_of(model).weighed_up(outcomes, own, others, predicted, without)
        sign = np.sign(expected - idle)
        return bool(
            sign * (expected - seen) > tuning.DEAD_ERRORS * noise and sign * (seen - idle) < tuning.IDLE_ERRORS * noise
        )

    return list(map(has_faded, range(len(model.rules))))


def _rate_without(earlier: RuleSet, rule: Rule, table: DecisionTable) -> float:
    """The probability of a rule's class that the other rules give its rows."""
    # The rows are converted already.
    model, rank = earlier.with_readings({}), earlier.deciding.index(rule)
    rules = model.deciding
    alone = replace(model, rules=rules[: rank + 1] if _is_in_place(model) else (rules[rank],))
    own = np.flatnonzero(alone.decide(table.frame)[1] == len(alone.rules))
    others = replace(model, rules=(*rules[:rank], *rules[rank + 1 :]))
    chances = others.probabilities(table.frame[own])[:, rule.label]
    weights = np.ones(len(own)) if table.row_weights is None else table.row_weights[own]
    return float(chances @ weights / max(weights.sum(), 1e-9))


def _rows_before(earlier: RuleSet, table: DecisionTable) -> int | None:
    """How many first rows are those of the earlier run, as its own figures tell. None unless more follow."""
    total = sum(earlier.class_rows)
    n = round(total) if table.weights is None else int(np.searchsorted(table.weights.cumsum(), total, "right"))
    if table.is_sample or not 0 < n <= table.n_rows - tuning.FEWEST_ADDED:
        return None
    return n if np.array_equal(_counted(earlier, table.take(np.arange(n))), _counts(earlier)) else None
