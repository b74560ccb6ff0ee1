"""From masks over bins to conditions on values."""

from collections.abc import Mapping
from itertools import compress

from miner.cuts.discretise import Bins
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.rules.search import Draft
from miner.rules.space import Space
from miner.values import from_number


def conditions_of(space: Space, rule: Draft) -> tuple[Condition, ...]:
    def condition(a: int) -> Condition:
        admitted, moved = rule.mask[space.span(a)], {i: at for (b, i), at in rule.moved.items() if b == a}
        if (key := (a, admitted.tobytes(), *moved.items())) not in space.worded:
            space.worded[key] = condition_of(space.bins[a], admitted, moved)
        return space.worded[key]

    return tuple(map(condition, space.conditioned(rule.mask).tolist()))


def condition_of(bins: Bins, admitted: Array, moved: Mapping[int, float] = {}, *, negation: bool = True) -> Condition:
    """The condition that admits these bins. `moved` holds thresholds to use in place of some cuts."""
    name, type = bins.attribute.name, bins.attribute.type
    if admitted[-1]:
        return Condition(name, type, "is null")
    if not bins.attribute.ordered:
        return _value_set(bins, admitted, negation)
    lo, hi = (None if i is None else from_number(moved.get(i, bins.cuts[i]), type) for i in cut_indexes(admitted))
    return Condition.interval(name, type, lo, hi)


def cut_indexes(admitted: Array) -> tuple[int | None, int | None]:
    """The cuts below and above a run of bins, None at an open end."""
    inside = admitted.tolist()
    first = inside.index(True)
    last = first + inside.count(True) - 1
    return first - 1 if first else None, last if last < len(inside) - 2 else None


def _value_set(bins: Bins, admitted: Array, negation: bool) -> Condition:
    attribute, named = bins.attribute, admitted[:-2]
    assert attribute.values is not None
    negated = bool(admitted[-2]) and (negation or not named.any())
    if negated and named.all():
        return Condition(attribute.name, attribute.type, "is not null")
    # Where every value has a bin, say what it is if that is no longer than saying what it is not.
    if negated and len(named) == len(attribute.values) and 0 < 2 * named.sum() <= len(named):
        negated = False
    values = tuple(compress(bins.names, named != negated))
    if len(values) == 1:
        return Condition(attribute.name, attribute.type, "!=" if negated else "=", values=values)
    return Condition(attribute.name, attribute.type, "not in" if negated else "in", values=values)
