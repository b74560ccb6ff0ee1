"""The five fuzzy-rough models that D'eer, Verbiest, Cornelis and Godo compare, behind one interface.

`related` is [rows x, rows y] and holds R(y, x). `members` holds A(y), in any shape that broadcasts to it.

Tolerance of noise costs properties. Y holds always, P under the conditions below, and N not in general:

                                                  ic  beta-precision  fvprs  vqrs  owa
    duality: lower(A) = 1 - upper(1 - A)          P   P               P      N     P
    inclusion: lower <= A <= upper                P   N               N      N     N
    both grow with A                              Y   Y               Y      Y     Y
    a larger R shrinks lower and grows upper      Y   Y               Y      N     Y
    lower keeps intersections, upper unions       Y   N               Y      N     N
    idempotence                                   P   N               P      N     N
    the empty set and the universe stay fixed     P   N               N      P     N
    constant sets stay fixed                      P   N               N      N     N

Duality needs the induced conjunctor, and the same weights on both sides. Inclusion and constant sets need a reflexive
R. Idempotence needs a reflexive, T-transitive R with the t-norm's residual implicator (for `ic`, or its S-implicator).
The empty set and the universe need some y with R(y, x) = 1 for every x; the survey has this the wrong way round.

>>> related, members = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]]), np.array([1, 0.6, 0])
>>> MODELS["ic"](ModelOptions()).lower(related, members).round(4).tolist()
[0.7, 0.5, 0.0]
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from miner.errors import InputError
from miner.kernels import Array
from miner.options.fuzzy import WEIGHTS, ModelOptions, numbers
from miner.workbench.fuzzy.connectives import (
    IMPLICATORS,
    S_IMPLICATORS,
    SLACK,
    T_NORMS,
    T_NORMS_OF_ROWS,
    named_weights,
    quantifier,
)


@dataclass(frozen=True)
class Model:
    """The implicator-conjunctor model: the least I(R(y, x), A(y)) and the greatest C(R(y, x), A(y))."""

    options: ModelOptions
    counts_rows: ClassVar[bool] = False
    """Whether every row y has a say, so that far ones drown the near. Otherwise only the extreme values do."""

    @property
    def neighbours(self) -> int:
        return self.options.neighbours

    def lower(self, related: Array, members: Array) -> Array:
        return self._least(self._implies(related, members))

    def upper(self, related: Array, members: Array) -> Array:
        t_norm = self.options.t_norm
        both = 1 - self._implies(related, 1 - members) if t_norm == "induced" else T_NORMS[t_norm](related, members)
        return self._greatest(both)

    def _implies(self, related: Array, members: Array) -> Array:
        name = self.options.implicator
        dual = S_IMPLICATORS.get(self.options.t_norm, "lukasiewicz")
        return IMPLICATORS[dual if name == "auto" else name](related, members)

    def _least(self, values: Array) -> Array:
        return np.asarray(values.min(axis=1))

    def _greatest(self, values: Array) -> Array:
        return 1 - self._least(1 - values)


class BetaPrecision(Model):
    """A t-norm over the values, without the floor((1 - precision) * their sum) smallest."""

    counts_rows = True

    def _least(self, values: Array) -> Array:
        values = np.sort(values, axis=1)
        dropped = np.floor((1 - self.options.precision) * values.sum(axis=1, keepdims=True) + SLACK)
        values[np.arange(values.shape[1]) < dropped] = 1
        return T_NORMS_OF_ROWS[self.options.precision_t_norm](values)


class VariablePrecision(Model):
    """FVPRS: memberships below alpha, or above 1 - alpha, count as that."""

    def lower(self, related: Array, members: Array) -> Array:
        return super().lower(related, np.maximum(members, self.options.alpha))

    def upper(self, related: Array, members: Array) -> Array:
        return super().upper(related, np.minimum(members, 1 - self.options.alpha))


class VaguelyQuantified(Model):
    """VQRS: whether most, or some, of the related rows are members."""

    counts_rows = True

    def lower(self, related: Array, members: Array) -> Array:
        return quantifier(self._share(related, members), *numbers(self.options.lower_quantifier))

    def upper(self, related: Array, members: Array) -> Array:
        return quantifier(self._share(related, members), *numbers(self.options.upper_quantifier))

    def _share(self, related: Array, members: Array) -> Array:
        total = related.sum(axis=1)
        inside = np.minimum(related, members).sum(axis=1)
        return np.asarray(np.divide(inside, total, out=np.ones_like(total), where=total > 0))


class OrderedWeightedAverage(Model):
    """OWA: a weighted mean of the most extreme values."""

    @property
    def neighbours(self) -> int:
        options = self.options
        given = (options.weights, options.upper_weights or options.weights)
        return max(len(numbers(weights)) or options.neighbours for weights in given)

    def _least(self, values: Array) -> Array:
        return self._average(np.sort(values, axis=1), self.options.weights)

    def _greatest(self, values: Array) -> Array:
        return self._average(np.sort(values, axis=1)[:, ::-1], self.options.upper_weights or self.options.weights)

    def _average(self, ordered: Array, given: str) -> Array:
        if given in WEIGHTS:
            weights = named_weights(given, min(self.options.neighbours, ordered.shape[1]))
        elif not (weights := np.array(numbers(given)[: ordered.shape[1]])).any():
            raise InputError(f"The weights {given} skip all {len(weights)} rows that count. Begin with fewer zeros.")
        return np.asarray(np.minimum((ordered[:, : len(weights)] * weights).sum(axis=1) / weights.sum(), 1))


MODELS: dict[str, type[Model]] = {
    "ic": Model,
    "beta-precision": BetaPrecision,
    "fvprs": VariablePrecision,
    "vqrs": VaguelyQuantified,
    "owa": OrderedWeightedAverage,
}
