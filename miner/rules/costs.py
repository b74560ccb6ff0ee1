"""What mistakes and deferring cost, and the cheapest decision for some rows."""

import math
from dataclasses import dataclass

import numpy as np

from miner import tuning
from miner.kernels import Array
from miner.model.rules import ABSTAIN
from miner.options import MineOptions
from miner.tables.table import DecisionTable


@dataclass(frozen=True)
class Costs:
    """Predicting another class for a row of class k costs `mistakes[k]`, and predicting none `deferring`."""

    mistakes: Array
    deferring: float | None = None

    @classmethod
    def of(cls, table: DecisionTable, options: MineOptions) -> Costs:
        rows = table.class_rows
        mistakes = rows.max() / np.maximum(rows, 1) if options.balance else np.ones(len(rows))
        for name, cost in options.cost.items():
            mistakes[table.decision.class_of(name)] = cost
        return cls(mistakes, options.defer)

    @property
    def are_equal(self) -> bool:
        return bool((self.mistakes == self.mistakes[0]).all())

    @property
    def break_even(self) -> float:
        """The most that the best class can cost a row, whatever its chances. Deferring at this price never pays."""
        dearest = np.sort(self.mistakes)[::-1]
        return float((np.arange(len(dearest)) / np.cumsum(1 / dearest)).max())

    @property
    def may_defer(self) -> bool:
        return self.deferring is not None and self.deferring < self.break_even * (1 - 1e-12)

    def of_answer(self, counts: Array, label: int) -> float:
        """The cost of one answer for rows with these class counts. Without a price, abstaining is a mistake."""
        if label == ABSTAIN:
            return float(counts @ self.mistakes if self.deferring is None else counts.sum() * self.deferring)
        return float(np.delete(counts * self.mistakes, label).sum())

    def decide(self, counts: Array) -> int:
        """The cheapest class, or ABSTAIN if deferring is cheaper still."""
        label = int((counts * self.mistakes).argmax())
        return label if self.pays(counts, label) else ABSTAIN

    def pays(self, counts: Array, label: int) -> bool:
        """Whether answering `label` costs no more than deferring, if that is allowed."""
        return not self.may_defer or self.of_answer(counts, label) <= self.of_answer(counts, ABSTAIN) * (1 + 1e-12)

    def lead(self) -> tuple[Array, float]:
        """For a vote on cost-weighted log-odds: what to add to each class, and the lead that the winner then needs.

        These are Yao's thresholds for two classes, and hold between the two leaders among classes of equal cost.
        """
        if self.deferring is None or not self.may_defer:
            return np.zeros(len(self.mistakes)), 0.0
        saved, risked = np.log(self.mistakes / self.deferring), np.log(self.beyond_deferring() / self.mistakes)
        return (risked - saved) / 2, max(math.fsum(risked + saved) / len(saved), 0.0)

    def beyond_deferring(self) -> Array:
        """What mistakes each class costs more than deferring, and a little where it costs less."""
        deferring = self.deferring or 0.0
        return np.maximum(self.mistakes - deferring, np.minimum(self.mistakes, deferring) * tuning.LEAST_EXCESS)
