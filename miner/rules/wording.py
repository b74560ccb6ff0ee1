"""From masks over bins to conditions on values."""

from itertools import compress

from miner.conditions import Condition
from miner.discretise import Bins
from miner.kernels import Array
from miner.rules.search import Draft
from miner.rules.space import Space
from miner.values import from_number


def conditions_of(space: Space, rule: Draft) -> tuple[Condition, ...]:
    conditions = []
    for a in space.conditioned(rule.mask).tolist():
        bins, admitted = space.bins[a], rule.mask[space.span(a)]
        name, type = bins.attribute.name, bins.attribute.type
        if admitted[-1]:
            conditions.append(Condition(name, type, "is null"))
        elif bins.attribute.ordered:
            cuts = [None if i is None else rule.moved.get((a, i), bins.cuts[i]) for i in cut_indexes(admitted)]
            lo, hi = (None if cut is None else from_number(cut, type) for cut in cuts)
            conditions.append(Condition.interval(name, type, lo, hi))
        else:
            conditions.append(_value_set(bins, admitted))
    return tuple(conditions)


def cut_indexes(admitted: Array) -> tuple[int | None, int | None]:
    """The cuts below and above a run of bins, None at an open end."""
    inside = admitted.tolist()
    first = inside.index(True)
    last = first + inside.count(True) - 1
    return first - 1 if first else None, last if last < len(inside) - 2 else None


def _value_set(bins: Bins, admitted: Array) -> Condition:
    attribute, named = bins.attribute, admitted[:-2]
    assert attribute.values is not None
    negated = bool(admitted[-2])
    if negated and named.all():
        return Condition(attribute.name, attribute.type, "is not null")
    # Where every value has a bin, say what it is if that is no longer than saying what it is not.
    if negated and len(named) == len(attribute.values) and 0 < 2 * named.sum() <= len(named):
        negated = False
    values = tuple(compress(bins.names, named != negated))
    if len(values) == 1:
        return Condition(attribute.name, attribute.type, "!=" if negated else "=", values=values)
    return Condition(attribute.name, attribute.type, "not in" if negated else "in", values=values)
