"""The search for one rule, within the user's limits. `miner.rules.reduction` has its steps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from miner import tuning
from miner.kernels import Array, Floats, floats
from miner.model.rules import Rule
from miner.options import MineOptions
from miner.rules.bitsets import pick
from miner.rules.reduction import ENDS, ROUNDING, STARTS, Limits, Stage, improve
from miner.rules.space import Space
from miner.tables.thresholds import Threshold


class Draft(NamedTuple):
    """A rule in terms of bins. Its `cost` is its length, with a little more for each further value of a set.

    `moved` holds the thresholds that were refitted, by attribute and index of the cut that they replace.
    A rule that is `known` has its words already, and its mask only comes near them. One that `is_fixed` never changes.
    """

    mask: Array
    label: int
    cover: Array
    cost: float
    moved: Mapping[tuple[int, int], Threshold] = MappingProxyType({})
    known: Rule | None = None
    is_fixed: bool = False


class Gains(NamedTuple):
    """All that the search sees of an objective: covering entry i of groups[k] gains weights[i] * factors[k]."""

    groups: Array
    weights: Array
    factors: Floats = (1, -1)


@dataclass(frozen=True)
class Search:
    """A space to search, the attributes of its best reduct, and the least accuracy that a rule may have.

    With `costs`, the space's weights are in proportion to each class's. `default` fixes the default class.
    `signs` is 1 for an attribute that may only raise the chance of the `positive` class, and -1 if only lower it.
    A nominal value is listed only if it has the weight `least_value`.
    Unless the target `has_classes`, a rule's label is 1 if it raises the target, and 0 if it lowers it.
    """

    space: Space
    reduct: tuple[int, ...]
    options: MineOptions
    accuracy: float
    rng: np.random.Generator = field(compare=False)
    prior: float = tuning.PRIOR
    costs: Array | None = None
    default: int | None = None
    positive: int | None = None
    signs: tuple[int, ...] = ()
    least_value: float = 0.0
    has_classes: bool = True

    @cached_property
    def stakes(self) -> Array:
        """What missing all of each class costs."""
        return self.space.class_rows * (1 if self.costs is None else self.costs)

    @property
    def majority(self) -> int:
        return int(self.stakes.argmax())

    @cached_property
    def _accuracies(self) -> Array:
        """The least accuracy by class. A beta is a share of rows; otherwise a dear class may be right less often."""
        rows = self.space.class_rows
        if self.costs is None or self.options.beta is not None:
            return np.full(len(rows), self.accuracy)
        against = self.accuracy * (self.stakes.sum() - self.stakes) / np.maximum(rows.sum() - rows, 1)
        return np.asarray(against / (against + (1 - self.accuracy) * self.costs))

    @cached_property
    def _limits(self) -> list[Floats]:
        o = self.options
        length = o.max_length or math.inf
        return [floats(*Limits(least, o.min_strength, length, o.negation, self.prior)) for least in self._accuracies]

    @cached_property
    def labels(self) -> list[int]:
        """The classes that a list's rules may name. An exception to a monotone list would undo it."""
        return [self.positive or 0] if any(self.signs) else list(range(self.space.n_classes))

    @cached_property
    def _edges(self) -> tuple[Array, Array]:
        """Each bin's edges for rules of other classes, and for those of the positive one."""
        space, edges = self.space, np.full((2, self.space.offsets[-1]), STARTS | ENDS, np.uint8)
        for a in np.flatnonzero(self.signs).tolist():
            upward = int(self.signs[a] > 0)
            edges[upward, space.span(a)][:-2] ^= ENDS
            edges[1 - upward, space.span(a)][1:] ^= STARTS
        for a in np.flatnonzero(~space.ordered).tolist() if self.least_value else ():
            weights = np.bincount(space.codes[:, a], space.weights, space.offsets[a + 1])[space.span(a)]
            edges[:, space.span(a)] *= weights >= self.least_value
        return edges[0], edges[1]

    @property
    def listable(self) -> Array:
        """For each bin of a nominal attribute, whether its value may be named."""
        return self._edges[0] > 0

    @cached_property
    def _every_attribute(self) -> Array:
        return np.ones(len(self.space.bins), bool)

    def improve(
        self, start: Array | None, label: int, gains: Gains, *stages: Stage, allowed: Array | None = None
    ) -> Draft:
        """The rule that the stages make of the mask `start`, with new conditions only on `allowed` attributes."""
        space, arrays = self.space, (gains.groups, gains.weights, np.array(gains.factors, np.float64))
        mask, cover = space.unconditioned() if start is None else start.copy(), np.empty_like(space.everything)
        allowed = self._every_attribute if allowed is None else allowed
        of_class, plan = (space.true_members[label], self._edges[label == self.positive]), np.array(stages, np.float64)
        cost = improve(space.index, arrays, of_class, plan, self._limits[label], allowed, mask, cover)
        return Draft(mask, label, cover, cost)

    def draft(self, mask: Array, label: int) -> Draft:
        """The shortest rule that covers just what the mask does."""
        cover = self.space.cover(mask)
        gains = Gains(np.array([cover, self.space.everything & ~cover]), self.space.weights)
        return self.improve(mask, label, gains, Stage(ROUNDING))

    @property
    def has_limits(self) -> bool:
        return self.accuracy > 0 or self.options.min_strength > 1

    def admits(self, rule: Draft) -> bool:
        """Whether the rule, standing alone, is accurate and strong enough."""
        strength, support = self.space.counts(rule.cover, rule.label)
        is_accurate = not self.has_classes or (
            support > 0 and support >= self._accuracies[rule.label] * strength - ROUNDING
        )
        return bool(rule.cost > 0 and is_accurate and strength >= self.options.min_strength - ROUNDING)

    def seed(self, among: Array, uniform: float, label: int) -> Array:
        """The conditions of one granule of the reduct, which a `uniform` number picks from `among`."""
        space = self.space
        entry, mask = pick(among, uniform), space.unconditioned()
        room = self.options.max_length or math.inf
        for a in self.reduct:
            bins = space.bins[a]
            group = bins.groups == bins.groups[space.codes[entry, a] - space.offsets[a]]
            edges = self._edges[label == self.positive][space.span(a)][group]
            if not group[-1] and not (edges[0] & STARTS and edges[-1] & ENDS):
                continue
            length = 2 if bins.attribute.ordered and not (group[0] or group[-2] or group[-1]) else 1
            is_unnamed = group[-2] and (group[0] or not bins.attribute.ordered)
            if length <= room and not is_unnamed:
                mask[space.span(a)], room = group, room - length
        return mask

    def some_attributes(self, share: float) -> Array:
        n = len(self.space.bins)
        return self.rng.permutation(n) < max(min(tuning.LEAST_ATTRIBUTES, n), round(share * n))
