"""From masks over bins to conditions on values."""

from collections.abc import Mapping
from itertools import compress

from miner.cuts.discretise import Bins
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.rules.search import Draft, Search
from miner.tables.ladders import in_own_order
from miner.tables.thresholds import Threshold
from miner.values import NUMBERS, from_number


def conditions_of(search: Search, rule: Draft) -> tuple[Condition, ...]:
    if rule.known:
        return rule.known.conditions
    space = search.space

    def condition(a: int) -> Condition:
        admitted, moved = rule.mask[space.span(a)], {i: at for (b, i), at in rule.moved.items() if b == a}
        if (key := (a, admitted.tobytes(), *moved.items())) not in space.worded:
            bins, is_listable = space.bins[a], search.listable[space.span(a)][:-2][admitted[:-2]].all()
            found = condition_of(bins, admitted, moved, may_list=bool(is_listable))
            # A monotone column must stay so beyond the values that were seen.
            space.worded[key] = found if any(search.signs[a : a + 1]) else _as_equality(bins, found)
        return space.worded[key]

    return tuple(map(condition, space.conditioned(rule.mask).tolist()))


def condition_of(
    bins: Bins, admitted: Array, moved: Mapping[int, Threshold] = {}, *, negation: bool = True, may_list: bool = True
) -> Condition:
    """The condition that admits these bins. `moved` holds thresholds to use in place of some cuts."""
    name, type = bins.attribute.name, bins.attribute.type
    if admitted[-1]:
        return Condition(name, type, "is null")
    if not bins.attribute.ordered:
        return _value_set(bins, admitted, negation, may_list)
    ends = [None if i is None else moved.get(i) or Threshold(bins.cuts[i]) for i in cut_indexes(admitted)]
    lo, hi = (end and from_number(end.at, type) for end in ends)
    lo_open, hi_closed = (bool(end and end.is_below) for end in ends)
    return Condition.interval(name, type, lo, hi, lo_closed=not lo_open, hi_closed=hi_closed)


def _as_equality(bins: Bins, c: Condition) -> Condition:
    """`year = 1995` for a range of one whole number, `= 0` for a count below 1, and `= 1` for a flag that is set."""
    if not (bins.ends and c.bounds and c.type in NUMBERS) or bins.attribute.reading.is_scale:
        return c
    if c.operator == "between" and c.lo_closed and not c.hi_closed and c.hi - c.lo == 1:
        value = c.lo
    elif (c.operator, c.hi, bins.ends[0]) == ("<", 1, 0):
        value = c.hi - 1
    elif (c.operator, c.lo, bins.ends) == (">=", 1, (0, 1)):
        value = c.lo
    else:
        return c
    return Condition(c.attribute, c.type, "=", values=(value,))


def cut_indexes(admitted: Array) -> tuple[int | None, int | None]:
    """The cuts below and above a run of bins, None at an open end."""
    inside = admitted.tolist()
    first = inside.index(True)
    last = first + inside.count(True) - 1
    return first - 1 if first else None, last if last < len(inside) - 2 else None


def _value_set(bins: Bins, admitted: Array, negation: bool, may_list: bool) -> Condition:
    attribute, named = bins.attribute, admitted[:-2]
    assert attribute.values is not None
    negated = bool(admitted[-2]) and (negation or not named.any())
    if negated and named.all():
        return Condition(attribute.name, attribute.type, "is not null")
    # Where every value has a bin, say what it is if that is no longer than saying what it is not.
    if negated and may_list and len(named) == len(attribute.values) and 0 < 2 * named.sum() <= len(named):
        negated = False
    values = tuple(compress(bins.names, named != negated))
    values = in_own_order(values) if attribute.type == "text" and len(values) > 1 else values
    if len(values) == 1:
        return Condition(attribute.name, attribute.type, "!=" if negated else "=", values=values)
    return Condition(attribute.name, attribute.type, "not in" if negated else "in", values=values)
