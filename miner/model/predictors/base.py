"""What all predictors share. NumPy is imported on use, as commands that only write SQL start sooner without it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

lazy import numpy as np
lazy from numpy.typing import NDArray

from miner.model.conditions import words
from miner.model.rules import ABSTAIN, Rule, Rules
from miner.model.sql import Dialect
lazy from miner.model.matching import Block

type Array = NDArray[Any]
type Matches = Iterable[tuple[slice, Block]]
"""Blocks of rows, each with a premise for every deciding rule."""

RANK_INSTEAD = "Rank the rows by `probability`, or mine with --flag 10% to flag the riskiest tenth."


@dataclass(frozen=True)
class Predictor:
    model: Rules
    is_list: ClassVar[bool]
    """Whether the order of the rules counts, so that one rule alone decides each row."""
    ranks: ClassVar[bool] = False
    """Whether the rules rank the rows by their chance of the positive class, and a cut says which are flagged."""
    score: ClassVar[str] = "accuracy"
    """The name of the score that such rules are judged by."""

    def in_words(self) -> str:
        """A sentence or two that tell a reader how to apply the rules."""
        model = self.model
        default = None if model.default_text is None else f"{model.target} is {words(model.default_decision)}"
        if not model.deciding:
            return f"No rule decides, so {f'for every row {default}' if default else 'no row gets a prediction'}."
        return self._how(default)

    def _how(self, default: str | None) -> str:
        raise NotImplementedError

    def reason(self, matching: Sequence[int], decider: int) -> tuple[str, dict[str, int]]:
        """Why a row that matches the deciding rules with these ids gets its prediction, and any totals of classes."""
        raise NotImplementedError

    def then(self, rule: Rule) -> str:
        """What a rule says after THEN."""
        relation = f"is {rule.kind}" if rule.beyond else "="
        return f"{self.model.target} {relation} {words(self.model.classes[rule.label])}"

    def numbers(self, matches: Matches, n_rows: int) -> Array:
        """Each row's number or relative hazard, where the target has no classes."""
        raise NotImplementedError

    @property
    def predictions(self) -> list[float]:
        """The same at each place."""
        return []

    def decide(self, matches: Matches, n_rows: int) -> tuple[Array, Array]:
        """Each row's class index or ABSTAIN, and the id of the rule that decided it, 0 for none."""
        raise NotImplementedError

    def probabilities(self, matches: Matches, n_rows: int) -> Array:
        raise NotImplementedError

    @property
    def labels(self) -> list[int]:
        """The prediction at each place. See `Rules.places`. A vote has none."""
        return []

    @property
    def values(self) -> list[float | None]:
        """The probability at each place: of the positive class, or else of the predicted one."""
        return []

    @property
    def ranking(self) -> list[int]:
        """The places in the order in which they are read."""
        return []

    def places(self, matches: Matches, n_rows: int) -> Array:
        raise NotImplementedError

    def prediction_sql(self, dialect: Dialect) -> str:
        return self.outputs_sql(self.steps_sql(dialect), dialect)[0]

    def rule_id_sql(self, dialect: Dialect) -> str:
        return self.outputs_sql(self.steps_sql(dialect), dialect)[1]

    def probability_sql(self, dialect: Dialect) -> str:
        return self.outputs_sql(self.steps_sql(dialect), dialect)[2]

    def steps_sql(self, dialect: Dialect) -> list[str]:
        """What the outputs share. A query that gives them all names these, so that each is worked out once."""
        raise NotImplementedError

    def outputs_sql(self, steps: Sequence[str], dialect: Dialect) -> tuple[str, str, str]:
        """The prediction, the rule id and the probability."""
        raise NotImplementedError

    def _label_sql(self, label: int, dialect: Dialect) -> str:
        if label == ABSTAIN:
            # A bare NULL would leave the column without a type where no rule decides.
            return f"CASE WHEN false THEN {self._label_sql(0, dialect)} END"
        return dialect.label(self.model.classes[label], self.model.target_type)

    def _first_match_sql(self, outcomes: dict[int, str], otherwise: str, dialect: Dialect) -> str:
        rules = self.model.deciding
        arms = [f"  WHEN {rules[i - 1].sql(dialect, any_rows=True)} THEN {then}" for i, then in outcomes.items()]
        return "\n".join(["CASE", *(arms or [f"  WHEN false THEN {otherwise}"]), f"  ELSE {otherwise}", "END"])

    def _first_rule_sql(self, dialect: Dialect) -> str:
        return self._first_id_sql(range(1, len(self.model.deciding) + 1), dialect)

    def _first_id_sql(self, ids: Iterable[int], dialect: Dialect) -> str:
        return self._first_match_sql({i: str(i) for i in ids}, "CAST(NULL AS INTEGER)", dialect)


def first_matches(matches: Matches, n_rows: int) -> Array:
    """The id of the first rule that each row matches, 0 for none."""
    rule_ids = np.zeros(n_rows, np.int64)
    for rows, block in matches:
        rule_ids[rows] = block.first()
    return rule_ids


def of_two(values: Sequence[float | None], positive: int | None) -> Array:
    """[places, 2] probabilities, from those of the positive class."""
    rates = np.array(values, np.float64)
    return np.column_stack([1 - rates, rates] if positive else [rates, 1 - rates])


def weights_sql(start: int, rules: Iterable[Rule], dialect: Dialect) -> str:
    terms = (f"CASE WHEN {rule.sql(dialect, any_rows=True)} THEN {rule.weight} ELSE 0 END" for rule in rules)
    return sum_sql([str(start), *terms])


def sum_sql(terms: Sequence[str]) -> str:
    """A sum in nested groups, as engines limit the depth of an expression."""
    while len(terms) > 32:
        terms = [f"({sum_sql(terms[i : i + 32])})" for i in range(0, len(terms), 32)]
    return "\n    + ".join(terms)


def percent(share: float) -> str:
    """A rate for people. A small one keeps two digits."""
    return f"{share:.1%}" if share >= 0.01 or not share else f"{share:.2%}" if share >= 1e-4 else "<0.01%"
